//! Seeded properties of the small languages that the kernel reads: ids, command lines and keys.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rekindle::Kernel;

use crate::rig::{Item, Rig, Said, manifest};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() }
}

fn echo() -> std::cell::RefCell<Rig> {
    let builder = Kernel::<Said>::in_memory().action("echo", "", |said, _, words| {
        *said = words.to_vec();
        Ok(())
    });
    Rig::new(
        builder.pack("a", [("pack.ron", &*manifest("a", "")), ("main.rhai", r#"bind("Ctrl+Shift+K", "echo k");"#)]),
    )
    .into()
}

#[test]
fn quoted_words_come_back_as_they_were() {
    let rig = echo();
    proptest!(seeded(), |(words in prop::collection::vec("[ \"\\\\a#é\t]{0,6}", 0..5), gap in "[ \t]{1,3}")| {
        let quoted: String = words.iter().map(|word| format!("{gap}\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))).collect();
        let Rig { kernel, said, .. } = &mut *rig.borrow_mut();
        kernel.perform(said, &format!("{gap}echo{quoted}{gap}"))?;
        prop_assert_eq!(&*said, &words);
    });
}

#[test]
fn any_line_is_split_or_refused_for_its_open_quote() {
    let rig = echo();
    proptest!(seeded(), |(rest in "[ \"\\\\aé]{0,12}")| {
        let Rig { kernel, said, .. } = &mut *rig.borrow_mut();
        match kernel.perform(said, &format!("echo {rest}")) {
            Ok(()) if !rest.contains('"') => prop_assert_eq!(&*said, &Vec::from_iter(rest.split_whitespace())),
            Ok(()) => prop_assert!(said.concat().len() <= rest.len()),
            Err(error) => prop_assert!(rest.contains('"') && error.to_string().contains("quote")),
        }
    });
}

#[test]
fn a_key_is_the_same_in_any_case_and_order_and_no_other_is() {
    let rig = echo();
    let spelling = Just(vec!["ctrl", "SHIFT", "k"]).prop_shuffle().prop_map(|parts| parts.join(" + "));
    proptest!(seeded(), |(same in spelling, other in "[+ kßİ]{0,5}")| {
        let Rig { kernel, said, .. } = &mut *rig.borrow_mut();
        prop_assert!(kernel.press(said, &same) && !kernel.press(said, &other));
    });
}

#[test]
fn an_id_is_defined_in_its_own_packs_namespace_or_refused_at_its_line() {
    let rig = echo();
    proptest!(seeded(), |(id in "(a:|b:|:)?[a-cA9_:./ é-]{0,4}")| {
        let rig = &mut *rig.borrow_mut();
        let main = format!("\ndefine(\"item\", #{{ id: \"{id}\", name: \"{id}\" }});");
        rig.kernel.set_pack("a", [("pack.ron", manifest("a", "")), ("main.rhai", main)]);
        rig.kernel.finish_reload(&mut rig.said);
        let (name, status) = (id.strip_prefix("a:").unwrap_or(&id), rig.kernel.status());
        match status.problems.first() {
            None => prop_assert!(!name.contains([':', ' ']) && rig.kernel.get::<Item>(&format!("a:{name}"))?.name == id, "{}", id),
            Some(problem) => {
                prop_assert_eq!(problem.place.as_ref().map(|place| place.line), Some(2));
                prop_assert!(name.is_empty() || !name.chars().all(|letter| letter.is_ascii_lowercase()));
            }
        }
    });
}
