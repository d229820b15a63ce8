//! Random edits, breakages, arrivals, departures, observers and worlds. After each step the kernel
//! has to equal a cold load of the sources that it has accepted.

use std::collections::BTreeMap;

use fastrand::Rng;
use rekindle::{Kernel, SavedWorld};

use crate::rig::{Item, Rig, manifest};

const IDS: [&str; 5] = ["a", "b", "c", "d", "e"];

type Files = Vec<(&'static str, String)>;

/// Its manifest's description is the number of the step that wrote it.
fn pack(dice: &mut Rng, id: &str, step: usize) -> Files {
    let (mut depends, mut optional) = (String::new(), String::new());
    let item = if dice.u8(..6) == 0 { "y" } else { "x" };
    let mut main = format!("define(\"item\", #{{ id: \"{item}\", name: \"{step}\" }}); let seen = [];\n");
    for other in IDS.into_iter().filter(|other| *other != id) {
        // Now and then against the alphabet, which can make a cycle.
        if dice.u8(..if other < id { 3 } else { 25 }) == 0 {
            *(if dice.bool() { &mut depends } else { &mut optional }) += &format!("\"{other}\": \"^1\", ");
            let patch = format!("patch(\"item\", \"{other}:x\", |old| #{{ price: old.price + {step} }});");
            main += &format!(
                "if has_pack(\"{other}\") {{ seen += content::all(\"item\"); {} }}\n",
                if dice.bool() { &patch } else { "" }
            );
        }
    }
    main += &format!(
        "on(\"t:who\", || say(`{id} {step} ${{seen}}`)); every(1, || 1); on(\"world.ready\", || store::set(\"k\", 1));"
    );
    main += ["let = ;", "throw 1;"].get(dice.usize(..12)).unwrap_or(&"");
    let rest = format!("description: \"{step}\", depends: {{ {depends} }}, optional: {{ {optional} }}");
    vec![
        ("pack.ron", manifest(id, &rest).replace("1.0.0", if dice.u8(..15) == 0 { "2.0.0" } else { "1.0.0" })),
        ("main.rhai", main),
    ]
}

fn cold<'a>(packs: impl IntoIterator<Item = (&'a str, &'a Files)>) -> Rig {
    Rig::new(packs.into_iter().fold(Kernel::in_memory(), |builder, (id, files)| builder.pack(id, files.clone())))
}

/// What a host or a pack could see of it.
fn picture(rig: &mut Rig) -> String {
    let (status, mut answers) = (rig.kernel.status(), rig.emit("t:who"));
    let packs = rig.kernel.packs();
    let item = |(id, item): (String, std::sync::Arc<Item>)| {
        format!("{} {} {:?}", item.name, item.price, packs.origin("item", &id))
    };
    answers.extend(packs.all::<Item>().into_iter().map(item));
    format!("{answers:#?} {} {}", status.subscriptions, status.timers)
}

#[test]
fn the_kernel_always_equals_a_cold_load_of_what_it_has_accepted() {
    let (mut reloads, mut vetoes) = (0, 0);
    for seed in 0..12 {
        let (mut dice, mut rig, mut observer) = (Rng::with_seed(seed), cold([]), None);
        let (mut disk, mut history) = (BTreeMap::<&str, Files>::new(), BTreeMap::<String, Files>::new());
        let mut before = picture(&mut rig);
        for step in 0..60 {
            let id = IDS[dice.usize(..IDS.len())];
            match dice.u8(..12) {
                0 => observer = observer.xor(Some(rig.kernel.observe("model"))),
                1 => rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap(),
                2 => rig.kernel.close_world(&mut rig.said).unwrap(),
                3 => rig.kernel.reload(),
                4 => rig.kernel.set_pack(id, disk.remove(id).map(|_| Files::new()).unwrap_or_default()),
                _ => {
                    let files = pack(&mut dice, id, step);
                    rig.kernel.set_pack(id, files.clone());
                    history.insert(step.to_string(), files.clone());
                    disk.insert(id, files);
                }
            }
            rig.kernel.finish_reload(&mut rig.said);
            let (status, now, log) = (rig.kernel.status(), picture(&mut rig), rig.log());
            let context = format!("seed {seed}, step {step}\n{log}\n{disk:#?}");
            assert!(observer.is_none() || now == before, "it changed under an observer: {context}");

            // Packs that are left out have a say in the order, so those that are accepted count too.
            let is_accepted = |id: &str| !status.stale.contains(&format!("memory/{id}"));
            let mut accepted =
                BTreeMap::from_iter(disk.iter().filter(|(id, _)| is_accepted(id)).map(|(id, files)| (*id, files)));
            for pack in status.packs.iter().filter(|pack| !is_accepted(&pack.id)) {
                accepted.insert(&pack.id, &history[&pack.description]);
            }
            if status.left_out.iter().all(|id| is_accepted(id)) {
                assert_eq!(now, picture(&mut cold(accepted)), "{context}");
            }
            let mut whole = cold(disk.iter().map(|(id, files)| (*id, files)));
            if observer.is_none() && whole.kernel.status().left_out.is_empty() {
                assert_eq!(now, picture(&mut whole), "sound sources were held back: {context}");
            }
            (reloads, vetoes, before) = (reloads + log.matches("reloaded:").count(), vetoes + status.stale.len(), now);
        }
    }
    assert!(reloads > 100 && vetoes > 100, "the walk is too tame: {reloads} reloads, {vetoes} vetoes");
}
