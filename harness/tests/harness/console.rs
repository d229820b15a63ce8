use serde_json::json;

use crate::rig::{Project, assert_says, harness};

const GREETER: &str = r#"action("hello", "Greets", |words| print("hello " + words[0])); bind("F5", "hello key");"#;

#[test]
fn the_harness_is_off_unless_dev_ron_turns_it_on_and_says_so() {
    let project = Project::new(&[("packs/a/main.rhai", GREETER), ("harness/autorun.txt", "hello autorun")]);
    let mut off = project.live_with(harness());
    assert!(off.ticks(1).ends_with("is off: put `(dev: true)` in dev.ron to load it\n"));
    assert_says(&off.send("eval 1"), &["unknown action"]);
    assert_eq!(["F1", "F5"].map(|key| off.kernel.press(&mut off.game, key)), [false, true]);

    project.write("dev.ron", "\u{feff}// mine\r\n(dev: true,)\r\n");
    assert_says(&project.live_with(harness()).ticks(1), &["is on", "no hooks (`debug` is off", "hello autorun"]);
    project.write("dev.ron", "// (dev: true)\n");
    assert_eq!(rekindle_harness::Switches::read(project.0.path()).unwrap(), Default::default());
    project.write("dev.ron", "(\n  debg: true)");
    assert_says(&project.live_with(harness()).log(), &["did you mean `debug`", "dev.ron:2"]);
}

#[test]
fn one_table_holds_the_actions_of_the_harness_the_packs_and_the_tools() {
    let project = Project::new(&[
        ("packs/a/main.rhai", GREETER),
        ("harness/tools/cheats.rhai", r#"action("rich", "Pays", || pay(100));"#),
    ]);
    let mut live = project.live();
    assert_says(&live.send("help"), &["hello", "Greets (a)", "reload [--force]", "rich", "Pays (cheats)"]);
    assert_says(&live.send("hello"), &["packs/a/main.rhai:1"]);
    assert_says(&live.send("helo you"), &["did you mean `hello`"]);
    assert_says(&live.send("world"), &["usage: world open"]);
    assert_eq!(
        [live.send("hello \"you two\""), live.send("rich"), live.send("eval gold()")],
        ["[a] hello you two\n", "", "= 100\n"]
    );
}

#[test]
fn keys_are_shown_and_a_reload_neither_doubles_nor_loses_a_binding() {
    let project = Project::new(&[("packs/a/main.rhai", GREETER), ("packs/b/main.rhai", r#"bind("F5", "hello b");"#)]);
    let mut live = project.live();
    assert_says(&live.log(), &["F5 now performs `hello b` of `b`, which replaces `hello key` of `a`"]);
    assert_says(
        &live.send("keys"),
        &["F1", "ours: test", "F2", "unknown", "F5", "ours: hello b (bound by b)", "Escape", "refused"],
    );
    project.write("packs/b/main.rhai", "");
    live.until("reloaded: b");
    live.kernel.press(&mut live.game, "F5");
    assert_eq!(live.log(), "[a] hello key\n");
}

#[test]
fn autorun_is_read_for_each_world_runs_no_code_and_opens_no_gate() {
    let lines = "# comment\r\n0.3 hello later # why\r\n\r\nnonsense\r\neval pay(1)\r\nhook w\r\n-1 hello never\r\nhello now\r\n";
    let writer = r#"hook(#{ about: "", writes: true }, |h| pay(1));"#;
    let project =
        Project::new(&[("packs/a/main.rhai", GREETER), ("harness/autorun.txt", lines), ("hooks/w.rhai", writer)]);
    let mut live = project.live();
    for _ in 0..2 {
        let early = live.ticks(2);
        assert_says(
            &early,
            &["unknown action `nonsense`", "autorun.txt:4", "`eval` is refused", "CLOSED w", "hello now"],
        );
        assert_eq!((live.ticks(1), live.game.gold), ("[a] hello later\n".into(), 0));
        assert_says(&live.send("world open next"), &["`-1` is no delay"]);
    }
}

#[test]
fn an_autorun_that_opens_a_world_does_not_do_so_for_ever() {
    let project = Project::new(&[("packs/a/main.rhai", GREETER), ("harness/autorun.txt", "world open w\nhello there")]);
    let log = project.live().ticks(10);
    assert_eq!((log.matches("w is open").count(), log.matches("hello there").count()), (1, 1), "{log}");
}

#[test]
fn live_values_keep_their_types_and_a_profile_applies_its_defaults_when_play_starts() {
    let main = r#"let speed = 1.5; expose("speed", || speed, |given| speed = given); on("pack.init", || store::set("name", "x"));"#;
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    let mut live = project.live();
    assert_says(
        &live.send("values"),
        &["debts", "read-only", "gold", "a.speed", "float", "1.5", "store/a/name", "string"],
    );
    for wrong in ["gold \"9\"", "gold 1.5", "a.speed true", "store/a/name 1", "debts 1"] {
        assert!(live.kernel.perform(&mut live.game, &format!("value {wrong}")).is_err(), "{wrong}");
    }
    assert_says(&live.send("value a.speed 3"), &["3.0"]);

    let profile = |default| json!({ "op": "save_profile", "values": [{ "name": "gold", "default": default }], "apply_on_start": true });
    assert!(live.ask(profile(json!("many"))).is_err());
    live.ask(profile(json!(42))).unwrap();
    assert_eq!((live.game.gold, project.live().game.gold), (0, 42));
}

#[test]
fn play_starts_pauses_and_stops_and_says_what_is_possible() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("tick", || print("tick"));"#)]);
    let mut live = project.live();
    assert_eq!(
        live.ask(json!({ "op": "play_pause" })).unwrap()["possible"],
        json!(["play_resume", "play_stop", "scenario_start"])
    );
    assert!(!live.ticks(3).contains("tick") && live.ask(json!({ "op": "play_start" })).is_err());
    assert_eq!(live.ask(json!({ "op": "play_stop" })).unwrap()["state"], "stopped");
    assert_eq!(live.ask(json!({ "op": "play_start", "mode": "run" })).unwrap()["mode"], "run");
    assert!(live.ticks(1).contains("tick"));
}
