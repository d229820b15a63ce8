//! Packs that combine, as they come, change and go, and as the host asks them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use rekindle::{Error, Kernel, SavedWorld};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::rig::{Item, Project, Rig, assert_holds, with};

const NEEDS_A: &str = r#"depends: { "a": "*" }"#;

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Hit {
    amount: f32,
    armor: u8,
}

fn item(id: &str, price: u32) -> String {
    format!(r#"define("item", #{{ id: "{id}", name: "X", price: {price} }});"#)
}

fn price(rig: &Rig, id: &str) -> u32 {
    rig.kernel.get::<Item>(id).unwrap().price
}

#[test]
fn a_save_runs_a_late_patch_only_on_what_it_reaches_and_restarts_no_stranger() {
    let late = r#"let factor = 2;
        patch_all("item", |old| { count(); #{ price: old.price * factor + (content::get("item", `${old.id}_tax`)?.price ?? 0) } });
        on("t:grow", || { factor += 1; say(factor) });"#;
    let project =
        Project::new(&[("a", "", &item("x", 1)), ("b", "", &(item("x", 2) + &*item("y", 3))), ("late", "", late)]);
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let mut rig = Rig::new(Kernel::builder(project.0.path()).pure("count", move || counter.fetch_add(1, SeqCst)));
    assert_eq!((runs.swap(0, SeqCst), rig.emit("t:grow")), (3, vec!["3".into()]));

    project.write("packs/a/main.rhai", item("x", 5));
    assert_holds(&rig.sync(), &["reloaded: a in", "changed: item a:x"]);
    assert_eq!((runs.swap(0, SeqCst), price(&rig, "a:x"), rig.emit("t:grow")), (1, 10, vec!["4".into()]));

    std::fs::remove_dir_all(project.path("packs/late")).unwrap();
    assert_holds(&rig.sync(), &["changed: item a:x, item b:x, item b:y"]);
    assert_eq!((price(&rig, "a:x"), price(&rig, "b:y")), (5, 3));
}

#[test]
fn a_change_that_a_running_patch_fails_on_waits_and_holds_up_no_other() {
    let project = Project::new(&[
        ("a", "", &item("x", 2)),
        ("b", "", ""),
        ("late", "", r#"patch_all("item", |old| #{ price: 12 / old.price });"#),
    ]);
    let mut rig = project.start();
    project.write("packs/a/main.rhai", item("x", 0));
    project.write("packs/b/main.rhai", item("x", 3));
    assert_holds(&rig.sync(), &["`late` cannot patch the item `a:x`", "packs/late/main.rhai:1", "reloaded: b in"]);
    assert_eq!((price(&rig, "a:x"), price(&rig, "b:x"), rig.kernel.status().stale), (6, 4, vec!["packs/a".into()]));

    project.write("packs/b/main.rhai", r#"patch_all("item", |old| #{ price: old.price + 1 });"#);
    assert_holds(&rig.sync(), &["reloaded: a, b in"]);
    assert_eq!(price(&rig, "a:x"), 12);
}

#[test]
fn a_pack_that_was_left_out_comes_back_when_a_stranger_is_mended() {
    let project = Project::new(&[
        ("a", "", &item("x", 0)),
        ("b", "", ""),
        ("fan", r#"optional: { "late": "*" }"#, ""),
        ("late", "", r#"patch_all("item", |old| #{ price: 12 / old.price });"#),
    ]);
    let mut rig = project.start();
    assert_holds(&rig.log(), &["`late` cannot patch"]);
    project.write("packs/b/main.rhai", "1;");
    let log = rig.sync();
    assert!(log.starts_with("reloaded: b in") && !log.contains("late"), "{log}");
    project.write("packs/a/main.rhai", item("x", 4));
    assert_holds(&rig.sync(), &["reloaded: a, late, fan in"]);
    assert_eq!(price(&rig, "a:x"), 3);
}

#[test]
fn of_two_patches_that_the_hosts_type_refuses_together_the_later_is_left_out() {
    #[derive(Deserialize, JsonSchema)]
    struct Bounds {
        low: u8,
        high: u8,
    }
    #[derive(Deserialize, JsonSchema)]
    #[serde(try_from = "Bounds")]
    struct Span(u8);
    impl TryFrom<Bounds> for Span {
        type Error = &'static str;
        fn try_from(bounds: Bounds) -> Result<Self, Self::Error> {
            bounds.high.checked_sub(bounds.low).map(Self).ok_or("it ends before it starts")
        }
    }
    let project = Project::new(&[
        ("a", "", r#"define("span", #{ id: "x", low: 1, high: 9 });"#),
        ("b", NEEDS_A, r#"patch("span", "a:x", #{ low: 6 });"#),
        ("c", NEEDS_A, r#"patch("span", "a:x", #{ high: 4 });"#),
    ]);
    let rig = Rig::new(Kernel::builder(project.0.path()).kind::<Span>("span", &[]));
    assert_holds(&rig.log(), &["`c` cannot patch the span `a:x`: it ends before it starts", "last patched by `b`"]);
    assert_eq!((rig.kernel.get::<Span>("a:x").unwrap().0, rig.kernel.status().left_out), (3, vec!["c".into()]));
}

#[test]
fn every_pack_hears_which_kinds_a_reload_has_changed() {
    let handled = r#"define("item", #{ id: "x", name: "X", price: 1, on_use: || 1 });"#;
    let project = Project::new(&[("a", "", &item("x", 1)), ("z", "", r#"on("content.changed", |ev| say(ev.kinds));"#)]);
    let mut rig = project.start();
    let mut save = |main: String| {
        project.write("packs/a/main.rhai", main);
        rig.sync();
        std::mem::take(&mut rig.said).join("")
    };
    assert_eq!(save(item("x", 1) + "1;"), "");
    assert_eq!(save(handled.into()), r#"["item"]"#);
    assert_eq!(save(format!("{handled} 1;")), r#"["item"]"#);
    assert_eq!(save(r#"kind("k", #{}); define("a:k", #{ id: "x" });"#.into()), r#"["a:k", "item"]"#);
}

#[test]
fn the_host_adjusts_and_asks_with_its_own_types_and_learns_who_answered() {
    let project = Project::new(&[
        ("a", "", r#"on("hit", |ev| #{ amount: ev.amount / 2 }); on("hit", || #{ armor: 300 }); on("heal", || 1.5);"#),
        (
            "b",
            "",
            r#"on("hit", #{ priority: 1 }, || #{ amount: 5 }); on("heal", || "no"); on("heal", || say("never"));"#,
        ),
    ]);
    let mut rig = Rig::new(Kernel::builder(project.0.path()).event::<Hit>("hit").event::<Hit>("heal"));
    let (packs, said, hit) = (rig.kernel.packs(), &mut rig.said, || Hit { amount: 1.0, armor: 2 });

    let adjusted = packs.event("hit").unwrap().adjust(said, hit()).unwrap();
    assert_eq!((adjusted.value, adjusted.packs), (Hit { amount: 2.5, armor: 2 }, vec!["b".into(), "a".into()]));
    let answer = packs.event("heal").unwrap().ask_first::<_, String>(said, &hit()).unwrap().unwrap();
    assert_eq!((&*answer.value, &*answer.pack, said.len()), ("no", "b", 0));

    assert_holds(
        &packs.emit(said, &hit()).unwrap_err().to_string(),
        &["several events: hit, heal", "packs.event(name)"],
    );
    assert!(matches!(packs.event("hit").unwrap().emit(said, &5), Err(Error::Declaration(_))));
    assert_holds(&rig.log(), &["field `armor`: expected u8, not 300", "expected a string, not 1.5"]);
}

#[test]
fn a_handler_is_looked_up_once_and_its_payload_is_checked() {
    let main = r#"define("item", #{ id: "x", name: "X", on_hit: |ev| ev.armor * 2 }); event("ping", #{ fields: #{ n: "int" } });"#;
    let mut rig = with(main, |it| it.handler::<Item, Hit>("on_hit"));
    let (packs, said) = (rig.kernel.packs(), &mut rig.said);
    let handler = packs.handler::<Item>("a:x", "on_hit").unwrap().unwrap();
    let results = [1, 2].map(|armor| handler.call::<i64>(said, Hit { amount: 0.0, armor }).unwrap());
    assert_eq!((results, handler.pack()), ([Some(2), Some(4)], "a"));
    assert_eq!(handler.call::<i64>(said, json!({ "amount": 1, "armor": 4 })).unwrap(), Some(8));
    assert_holds(
        &handler.call::<i64>(said, json!({ "amount": 1, "armour": 4 })).unwrap_err().to_string(),
        &["`armor`?"],
    );
    assert!(packs.handler::<Item>("a:x", "on_use").unwrap().is_none());
    assert_holds(&packs.emit_named(said, "a:ping", ()).unwrap_err().to_string(), &["missing field `n`"]);
    assert!(Kernel::<()>::in_memory().handler::<Item, Hit>("on_hit").build().is_err());
}

#[test]
fn the_host_brings_its_ids_up_to_date_before_any_handler_runs() {
    let ready = r#"on("world.ready", || say("ready"));"#;
    let project = Project::new(&[("a", "", &(item("old", 1) + ready))]);
    let mut rig = Rig::new(Kernel::builder(project.0.path()).on_content(|said: &mut Vec<String>, packs| {
        said.push(format!("{:?}", packs.resolve::<Item>("a:old")));
    }));
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    project.write("packs/a/main.rhai", item("new", 1) + r#"content::rename("item", "old", "new");"# + ready);
    rig.sync();
    assert_eq!(rig.said, [r#"Some("a:old")"#, "ready", r#"Some("a:new")"#, "ready"]);
    assert!(rig.kernel.find::<Item>("a:old").is_some());
}

#[test]
fn variables_that_a_late_patch_makes_start_afresh_with_a_deterministic_world() {
    let main = item("x", 1) + r#"patch_all("item", |old| { let uses = 0; #{ on_use: || { uses += 1; uses } } });"#;
    let mut rig = with(&main, |it| it.deterministic());
    for _ in 0..2 {
        rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
        let uses = [(); 2].map(|()| rig.kernel.call::<Item, i64>(&mut rig.said, "a:x", "on_use", ()).unwrap());
        assert_eq!(uses, [Some(1), Some(2)]);
    }
}

#[test]
fn a_setting_that_a_late_patch_reads_has_it_run_again() {
    let late = r#"setting("factor", #{ type: "int", fallback: 2 });
        patch_all("item", |old| #{ price: old.price * settings::get("factor") });"#;
    let project = Project::new(&[("a", "", &item("x", 3)), ("late", "", late)]);
    let mut rig = project.start();
    assert_eq!(price(&rig, "a:x"), 6);
    project.write("settings.ron", r#"{ "late:factor": 5 }"#);
    assert_holds(&rig.sync(), &["reloaded: late in"]);
    assert_eq!(price(&rig, "a:x"), 15);
}

#[test]
fn a_task_that_waits_for_an_event_gets_it_as_it_was_adjusted() {
    let main = r#"fn watch() { say(task::wait_for("a:hit").n); }
        on("pack.init", || task::start("watch", watch));
        on("a:hit", |ev| #{ n: ev.n + 1 });
        on("t:go", || adjust("a:hit", #{ n: 1 }));"#;
    let mut rig = with(main, |it| it);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert_eq!(rig.emit("t:go"), ["2"]);
}
