//! One call from the host gives each pack its time once, and what has not run by then waits.

use std::time::Duration;

use rekindle::{Budgets, Builder, Function, Kernel, SavedWorld};

use crate::rig::{Rig, Said, assert_holds, manifest};

/// Each pack has 10 ms, and `work()` counts as 4 of them. So a pack gets through three calls in each update.
fn game(packs: &[(&str, &str)], declare: impl FnOnce(Builder<Said>) -> Builder<Said>) -> Rig {
    let mut budgets = Budgets::default();
    budgets.call_time = Duration::from_millis(10);
    let work = Function::new("work").costs(Duration::from_millis(4));
    let builder = Kernel::in_memory().deterministic().budgets(budgets).function(work, |_: &mut Said| ());
    let add = |builder: Builder<Said>, (id, main): &(&str, &str)| {
        builder.pack(id, [("pack.ron", &*manifest(id, "")), ("main.rhai", main)])
    };
    let mut rig = Rig::new(declare(packs.iter().fold(builder, add)));
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    rig
}

/// What is said in each of so many updates.
fn updates(rig: &mut Rig, count: usize) -> Vec<String> {
    (0..count).map(|_| rig.pass(0.1).join(" ")).collect()
}

const PUNCTUAL: (&str, &str) = ("b", r#"on("tick", || say("b"));"#);

#[test]
fn work_that_is_spread_out_waits_in_its_order_and_holds_up_no_other_pack() {
    for spread in [
        r#"for n in 0..8 { let own = n; on("tick", |ev| if ev.count == 1 { work(); say(own); }); }"#,
        r#"for n in 0..8 { let own = n; after(0.05, || { work(); say(own); }); }"#,
        r#"on("a:x", |n| { work(); say(n); }); after(0.05, || for n in 0..8 { emit("a:x", n); });"#,
        r#"on("a:x", |n| { work(); say(n); }); on("world.ready", || for n in 0..8 { schedule(0.05, "a:x", n); });"#,
        r#"fn job(n) { task::wait(0.05); work(); say(n); } on("world.ready", || for n in 0..8 { task::start(`${n}`, job, [n]); });"#,
    ] {
        let mut rig = game(&[("a", spread), PUNCTUAL], |it| it);
        let said = updates(&mut rig, 4);
        assert!(said.iter().all(|update| update.matches('b').count() == 1), "{spread}: {said:?}");
        let own = Vec::from_iter(said.iter().map(|update| update.replace(['b', ' '], "")));
        assert_eq!(own, ["012", "345", "67", ""], "{spread}");
        let log = rig.log();
        assert_eq!(log.matches("a slow pack: `a`").count(), 1, "{log}");
        assert!(!log.contains("error"), "{log}");
    }
}

#[test]
fn a_pack_that_is_behind_hears_each_later_event_after_the_earlier_ones() {
    let main = r#"on("a:x", |n| { work(); say(n); }); on("a:flood", || for n in 0..5 { emit("a:x", n); }); on("a:y", || say("y"));"#;
    let mut rig = game(&[("a", main)], |it| it);
    assert_eq!(rig.emit("a:flood"), ["0", "1", "2"]);
    assert_eq!(rig.kernel.status().packs[0].behind, 2);
    let later = [rig.emit("a:y"), rig.pass(0.1)].concat();
    assert_eq!(later, ["3", "4", "y"]);
    assert_eq!(rig.kernel.status().packs[0].behind, 0);
}

#[test]
fn ticks_that_pile_up_are_merged_and_keep_their_time() {
    let main = r#"
        let total = 0.0;
        for n in 0..9 { on("tick", |ev| if ev.count <= 60 { work(); }); }
        on("tick", |ev| { total += ev.dt; say(`${ev.count}:${(total * 10.0).round()}`); });"#;
    let mut rig = game(&[("a", main)], |it| it);
    let heard = Vec::from_iter((0..200).flat_map(|_| rig.pass(0.1)));
    assert!(heard.len() < 190, "{}", heard.len());
    assert_eq!(heard.last().unwrap(), "200:200.0");
}

#[test]
fn what_waits_is_part_of_a_snapshot() {
    let main = r#"on("a:x", |n| { work(); say(n); }); on("a:flood", || for n in 0..7 { emit("a:x", n); });"#;
    let mut rig = game(&[("a", main)], |it| it);
    rig.emit("a:flood");
    let snapshot = rig.kernel.snapshot(&rig.said);
    assert_eq!(updates(&mut rig, 2), ["3 4 5", "6"]);
    rig.kernel.restore(&mut rig.said, &snapshot).unwrap();
    assert_eq!(rig.kernel.snapshot(&rig.said).checksum(), snapshot.checksum());
    assert_eq!(updates(&mut rig, 2), ["3 4 5", "6"]);
}

#[test]
fn a_world_that_closes_lets_a_pack_catch_up_first() {
    let main = r#"
        on("a:x", || { work(); store::update("done", 0, |n| n + 1); });
        on("a:flood", || for n in 0..20 { emit("a:x"); });
        on("world.left", || say(store::get("done")));"#;
    let mut rig = game(&[("a", main)], |it| it);
    rig.emit("a:flood");
    rig.kernel.close_world(&mut rig.said).unwrap();
    assert_eq!(rig.said, ["20"]);
}

#[test]
fn a_handler_or_a_task_that_runs_out_of_time_stalls_the_host_once() {
    for main in [
        r#"on("tick", || { say("begins"); loop {} });"#,
        r#"every(0.1, || { say("begins"); loop { work(); } });"#,
        r#"fn spin() { say("begins"); loop {} } on("tick", |ev| task::start(`${ev.count}`, spin));"#,
    ] {
        let mut rig = game(&[("a", main), PUNCTUAL], |it| it);
        let said = updates(&mut rig, 10).join(" ");
        assert_eq!((said.matches("begins").count(), said.matches('b').count()), (1, 11), "{main}: {said}");
        assert_holds(&rig.log(), &["budget of 10ms", "switched off"]);
    }
}

#[test]
fn asking_a_slow_stranger_takes_none_of_the_askers_time() {
    let asker = r#"on("tick", || { work(); let answers = ask("a:price"); work(); say(answers.len()); });"#;
    let mut rig = game(&[("a", asker), ("b", r#"on("a:price", || { work(); work(); 1 });"#)], |it| it);
    assert_eq!(updates(&mut rig, 3), ["1", "1", "1"]);

    let mut rig = game(&[("a", asker), ("b", r#"on("a:price", || loop {});"#)], |it| it);
    assert_eq!(updates(&mut rig, 3), ["0", "0", "0"]);
    let off = rig.kernel.status().problems;
    assert_eq!(Vec::from_iter(off.iter().map(|it| it.pack.as_deref())), [Some("b")]);
}

#[test]
fn a_pack_can_have_other_budgets_while_its_id_is_its_own() {
    let main = |id| format!(r#"on("tick", || {{ for n in 0..5 {{ work(); }} say("{id}"); }});"#);
    let mut rig = game(&[("a", &main("a")), ("b", &main("b"))], |it| it.pack_budgets("b", Budgets::default()));
    assert_eq!(updates(&mut rig, 2), ["b", "b"]);
    assert_holds(&rig.log(), &["[a]", "budget of 10ms"]);
}

#[test]
fn events_that_set_each_other_off_slowly_are_a_storm_in_the_end() {
    let main = r#"on("a:x", || { work(); say(1); emit("a:x"); });"#;
    let mut rig = game(&[("a", main)], |it| it);
    rig.emit("a:x");
    assert_eq!(updates(&mut rig, 1_100).last().unwrap(), "");
    assert_holds(&rig.log(), &["event storm: `a:x`"]);
}

#[test]
fn status_has_each_packs_memory_and_store() {
    let main = r#"let held = blob(3000000); on("world.ready", || store::set("k", blob(50000 + held.len() * 0)));"#;
    let packs = game(&[("a", main), PUNCTUAL], |it| it).kernel.status().packs;
    assert!((3_000_000..3_100_000).contains(&packs[0].memory) && (50_000..51_000).contains(&packs[0].stored));
    assert!(packs[1].memory < 10_000 && packs[1].stored == 0);
}
