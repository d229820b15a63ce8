//! A mistake is charged to its cause, and costs the rest of the game nothing.

use std::time::Duration;

use rekindle::{Budgets, Builder, Kernel, SavedWorld};

use crate::rig::{Item, Project, Rig, Said, assert_holds, manifest, with};

pub fn impatient(builder: Builder<Said>) -> Builder<Said> {
    let mut budgets = Budgets::default();
    (budgets.call_time, budgets.events) = (Duration::from_millis(200), 50);
    builder.budgets(budgets)
}

fn use_item(rig: &mut Rig, payload: i64) -> bool {
    rig.kernel.call::<Item, ()>(&mut rig.said, "a:x", "on_use", payload).is_ok()
}

fn with_a_wage() -> Project {
    let project = Project::new(&[("a", "", r#"import "rules";"#), ("b", r#"depends: { "a": "*" }"#, "")]);
    let rules = r#"export const wage = on("a:pay", || say("paid")); export const bell = every(1, || say("rung"));"#;
    project.write("packs/a/rules.rhai", rules);
    project
}

const CANCELS: &str = r#"import "a:rules" as rules; rules::wage.cancel(); rules::bell.cancel();"#;

#[test]
fn a_load_cancels_another_packs_handler_only_while_it_is_live() {
    let project = with_a_wage();
    let mut rig = project.start();
    let mut heard_after = |main: &str| {
        project.write("packs/b/main.rhai", main);
        rig.sync();
        [rig.emit("a:pay"), rig.pass(1.0)].concat()
    };
    assert_eq!(heard_after(&format!(r#"{CANCELS} throw "typo";"#)), ["paid", "rung"]);
    assert_eq!(heard_after(CANCELS), [""; 0]);
    assert_eq!(heard_after(r#"throw "typo";"#), [""; 0]);
    assert_eq!(heard_after(""), ["paid", "rung"]);
}

#[test]
fn a_pack_that_is_left_out_or_held_back_cancels_nothing() {
    let project = with_a_wage();
    project.write("packs/b/main.rhai", format!(r#"{CANCELS} throw "typo";"#));
    let mut rig = project.start();
    assert_eq!(rig.emit("a:pay"), ["paid"]);
    let observer = rig.kernel.observe("a measurement");
    project.write("packs/b/main.rhai", CANCELS);
    assert_holds(&rig.sync(), &["REFUSED"]);
    assert_eq!(rig.emit("a:pay"), ["paid"]);
    drop(observer);
    rig.sync();
    assert_eq!(rig.emit("a:pay"), [""; 0]);
    assert_eq!(project.start().emit("a:pay"), [""; 0]);
}

#[test]
fn bad_entities_do_not_switch_a_handler_off_for_the_good_ones() {
    let mut rig = with(r#"define("item", #{ id: "x", name: "X", on_use: |n| if n < 5 { throw "bad" } });"#, |it| it);
    for _ in 0..20 {
        let worked: Vec<bool> = (0..6).map(|entity| use_item(&mut rig, entity)).collect();
        assert_eq!(worked, [false, false, false, false, false, true]);
        rig.pass(0.1);
    }
    assert_eq!(rig.kernel.status().problems, []);
}

#[test]
fn what_is_switched_off_is_in_the_status_until_a_world_opens() {
    let main = r#"define("item", #{ id: "x", name: "X", on_use: |n| if n == 0 { throw "bad" } });
                  every(1, || { say("timer"); throw "bad" });
                  on("tick", || after(0, || { say("later"); throw "bad" }));"#;
    let mut rig = with(main, |it| it);
    for _ in 0..7 {
        use_item(&mut rig, 0);
        rig.pass(1.0);
    }
    assert!(!use_item(&mut rig, 1) && rig.pass(1.0).is_empty());
    let problems = rig.kernel.status().problems;
    assert_eq!(Vec::from_iter(problems.iter().map(|it| it.place.as_ref().unwrap().line)), [1, 2, 3]);
    assert_holds(&problems[0].message, &["failed 5 times running, and is switched off"]);

    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert!(use_item(&mut rig, 1));
    assert_eq!(rig.pass(1.0), ["later", "timer"]);
    assert_eq!(rig.kernel.status().problems, []);
}

#[test]
fn an_endless_loop_that_comes_only_now_and_then_is_switched_off() {
    let mut rig = with(r#"on("tick", |ev| if ev.count % 7 == 0 { say("loop"); loop { } });"#, impatient);
    let loops: usize = (0..100).map(|_| rig.pass(0.1).len()).sum();
    assert_eq!(loops, 1);
    assert_holds(&rig.log(), &["ran out of time, and is switched off"]);
}

#[test]
fn a_slow_call_is_warned_of_once_and_its_time_is_counted_once() {
    let main = r#"on("a:outer", || ask("a:inner"));
                  on("a:inner", || nap());"#;
    let mut rig = with(main, |it| it.function("nap", |_: &mut Said| std::thread::sleep(Duration::from_millis(150))));
    let began = std::time::Instant::now();
    rig.emit("a:outer");
    rig.emit("a:outer");
    let (took, log) = (began.elapsed(), rig.log_with_slow_calls());
    assert_eq!(log.matches("a slow call").count(), 1, "{log}");
    assert_holds(&log, &["main.rhai:2"]);
    let status = rig.kernel.status();
    assert!((Duration::from_millis(300)..=took).contains(&status.packs[0].busy), "{:?}", status.packs[0].busy);
    assert_eq!(status.busiest[0].duty, "a:inner");
}

#[test]
fn only_the_first_save_of_a_call_is_free_of_its_budget() {
    let project = Project::new(&[("a", "", r#"on("a:go", || loop { say("save"); store::save(); });"#)]);
    let slow_state = |_: &Said| std::thread::sleep(Duration::from_millis(110));
    let mut rig = Rig::new(impatient(Kernel::builder(project.path(""))).saved_state(slow_state, |_, _| {}));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    let saves = rig.emit("a:go").len();
    // One is free, the longest pause of a call never counts, and two use up its 200 ms.
    assert!((2..=4).contains(&saves), "{saves}");
    assert_holds(&rig.log(), &["more than its budget"]);
}

#[test]
fn timers_that_are_due_together_keep_the_load_order_through_reloads() {
    let timer = |name: &str| format!(r#"every(1, || say("{name}"));"#);
    let project = Project::new(&[("a", "", &timer("a")), ("b", "", &timer("b")), ("c", "", &timer("c"))]);
    let mut rig = project.start();
    project.write("packs/a/main.rhai", timer("A"));
    rig.sync();
    assert_eq!(rig.pass(1.0), ["A", "b", "c"]);
    project.pack("a", r#"depends: { "b": "*" }"#, &timer("A"));
    rig.sync();
    assert_eq!(rig.pass(1.0), project.start().pass(1.0));
}

#[test]
fn an_action_that_one_pack_declares_twice_is_no_clash_of_two() {
    let rig = with("action(\"home\", \"\", || 1);\naction(\"home\", \"\", || 2);", |it| it);
    let log = rig.log();
    assert_holds(&log, &["`home` is declared twice", "--> memory/a/main.rhai:2", "at memory/a/main.rhai:1"]);
    assert!(!log.contains("reach the other"), "{log}");
}

#[test]
fn find_is_get_without_the_explanation() {
    let rig = with(r#"define("item", #{ id: "coin", name: "Coin" });"#, |it| it);
    assert_eq!(rig.kernel.find::<Item>("a:coin").unwrap().name, "Coin");
    assert!(rig.kernel.find::<Item>("a:coni").is_none() && rig.kernel.find::<String>("a:coin").is_none());
    assert_holds(&rig.kernel.get::<Item>("a:coni").err().unwrap().to_string(), &["did you mean `a:coin`?"]);
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Halves {
    left: bool,
    right: bool,
}

/// Each patch is fine by itself. They meet outside any script, when the generation is put together.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(from = "Halves")]
struct Bomb;

impl From<Halves> for Bomb {
    fn from(halves: Halves) -> Self {
        if halves.left && halves.right {
            std::panic::resume_unwind(Box::new("both halves"));
        }
        Self
    }
}

#[test]
fn a_panic_on_the_build_thread_is_a_failed_reload_and_the_next_one_works() {
    let mut rig =
        with(r#"define("bomb", #{ id: "x", left: false, right: false });"#, |it| it.kind::<Bomb>("bomb", &[]));
    let mut save = |id: &str, fields: &str| {
        let main = format!(r#"patch("bomb", "a:x", #{{ {fields} }});"#);
        rig.kernel.set_pack(id, [("pack.ron", manifest(id, r#"depends: { "a": "*" }"#)), ("main.rhai", main)]);
        rig.kernel.finish_reload(&mut rig.said);
        (rig.log(), rig.kernel.status().stale)
    };
    save("b", "left: true");
    let (log, stale) = save("c", "right: true");
    assert_holds(&log, &["reload FAILED", "panicked while building: both halves"]);
    assert_eq!(stale, ["memory/c"]);
    let (log, stale) = save("c", "right: false");
    assert_holds(&log, &["reloaded: c"]);
    assert_eq!(stale, [""; 0]);
}
