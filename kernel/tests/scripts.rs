//! Runs the cases in `scripts/*.txt`, with default budgets, on a thread with an ordinary stack.
//!
//! `=== name` starts a case. `--- pack/path` starts a file, and `--- b needs a` gives `b` a manifest
//! that depends on `a`. The packs are loaded, a world is opened, and three seconds pass. Then
//! `--- prints` has to be all that they printed, and the lines of `--- reports` have to occur, in
//! order, in the problems that were reported. Without that section there must be none.

use std::collections::BTreeMap;
use std::time::Duration;

use libtest_mimic::{Arguments, Failed, Trial};
use rekindle::{Function, Kernel, Notice, Packs, Ref, SavedWorld};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code, reason = "scripts read the fields")]
struct Item {
    name: String,
    #[serde(default)]
    price: u32,
    size: Option<Size>,
    made_of: Option<Ref<Item>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Size {
    Small,
    Large,
}

#[derive(Serialize, JsonSchema)]
struct Paid {
    amount: i64,
}

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts")).unwrap() {
        let path = entry.unwrap().path();
        for case in format!("\n{}", std::fs::read_to_string(&path).unwrap()).replace('\r', "").split("\n=== ").skip(1) {
            let (name, case) = (case.lines().next().unwrap(), case.to_owned());
            let on_a_small_stack = || std::thread::Builder::new().stack_size(2 << 20).spawn(move || run(&case));
            let name = format!("{}: {name}", path.file_stem().unwrap().display());
            trials.push(Trial::test(name, move || on_a_small_stack()?.join().map_err(|_| "it panicked")?));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn run(case: &str) -> Result<(), Failed> {
    let (mut packs, mut prints, mut reports) = (BTreeMap::<&str, BTreeMap<&str, String>>::new(), "", "");
    for section in case.split("\n--- ").skip(1) {
        let (head, text) = section.split_once('\n').unwrap_or((section, ""));
        match (head, head.split_once(" needs "), head.split_once('/')) {
            ("prints", ..) => prints = text.trim(),
            ("reports", ..) => reports = text.trim(),
            (_, Some((id, needed)), _) => {
                let manifest = format!(r#"(id: "{id}", version: "1.0.0", depends: {{ "{needed}": "*" }})"#);
                packs.entry(id).or_default().insert("pack.ron", manifest);
            }
            (_, _, Some((id, path))) => drop(packs.entry(id).or_default().insert(path, text.to_owned())),
            _ => return Err(format!("`{head}` starts no section").into()),
        }
    }
    assert!(!prints.is_empty() || !reports.is_empty(), "the case expects nothing");

    let (sender, notices) = std::sync::mpsc::channel();
    let mut builder = Kernel::<i64>::in_memory()
        .host("test-host", "0.3.0")
        .kind::<Item>("item", &["on_use"])
        .event::<Paid>("paid")
        .function(Function::new("pay").needs("world"), |gold: &mut i64, packs: Packs<i64>, amount: i64| {
            *gold += amount;
            packs.emit(gold, &Paid { amount })
        })
        .function("gold", |gold: &mut i64| *gold)
        .function("use_item", |gold: &mut i64, packs: Packs<i64>, id: &str| {
            packs.call::<Item, i64>(gold, id, "on_use", ())
        })
        .function("explode", |_: &mut i64| -> i64 { std::panic::resume_unwind(Box::new("the boiler burst")) })
        .pure("double", |number: i64| number * 2)
        .on_notice(move |notice| drop(sender.send(notice)));
    // On a slow machine, a pack would use up its time before it meets one of these limits.
    let counted = ["event storm", "timers", "subscriptions", "scheduled events"];
    if counted.iter().any(|limit| reports.starts_with(limit)) {
        builder = builder.deterministic();
    }
    for (id, mut files) in packs {
        files.entry("pack.ron").or_insert_with(|| format!(r#"(id: "{id}", version: "1.0.0")"#));
        files.entry("main.rhai").or_default();
        builder = builder.pack(id, files);
    }
    let (mut kernel, mut gold) = (builder.build()?, 0);
    kernel.restore_world(&mut gold, SavedWorld::default())?;
    (0..6).for_each(|_| kernel.update(&mut gold, Duration::from_millis(500)));
    drop(kernel);

    let (mut printed, mut reported) = (Vec::new(), String::new());
    for notice in notices.try_iter() {
        match notice {
            Notice::Log { text, .. } if text != "flood" => printed.push(text),
            Notice::Log { .. } => {}
            // Whether a call or a pack is slow depends on the machine.
            Notice::Problem(warning) if warning.message.starts_with("a slow ") => {}
            other => reported += &format!("{other}\n"),
        }
    }
    let in_order = reports.lines().try_fold(&*reported, |rest, wanted| Some(rest.split_once(wanted)?.1)).is_some();
    match printed.join("\n") == prints && in_order && reports.is_empty() == reported.is_empty() {
        true => Ok(()),
        false => Err(format!("it printed:\n{:.2000}\nand reported:\n{reported:.3000}", printed.join("\n")).into()),
    }
}
