//! Each command's exit code, and the output that accounts for it.

use std::io::Write;
use std::process::Stdio;

use crate::rig::{Project, assert_says};

const PACK: (&str, &str) = ("packs/a/main.rhai", "");
const SUITE: (&str, &str) = ("packs/a/tests/s.rhai", r#"test("x", |t| { print("noise"); t.eq(1, 1); });"#);

/// It passes for 0.
fn expecting(gold: u8) -> String {
    format!(r#"{{ "name": "s", "steps": [{{ "do": "expect", "target": "player.gold", "equals": {gold} }}] }}"#)
}

#[test]
fn check_fails_for_what_only_loading_shows_though_its_line_has_a_warning_too() {
    let project = Project::new(&[("packs/a/main.rhai", r#"fn heal(unit) { unit.hp += 5; } throw "broken";"#)]);
    assert_says(&project.run("check", 1), &["error: [a] broken", "1 error"]);
}

#[test]
fn a_listing_fails_for_a_suite_or_pack_that_does_not_load_and_names_it_once() {
    for path in ["packs/a/tests/bad.rhai", "packs/b/main.rhai"] {
        let said = Project::new(&[PACK, SUITE, (path, "let = ;")]).run("test --list", 1);
        assert_eq!(said.matches(&format!("--> {path}")).count(), 1, "{said}");
    }
}

#[test]
fn a_run_of_tests_says_what_it_ran_on_and_json_has_their_output_only_in_the_report() {
    let project = Project::new(&[PACK, SUITE]);
    assert_says(&project.run("test", 0), &["run: build unstamped", "suites: a/s", "noise", "1 passed"]);
    assert_eq!(project.run("test --json", 0).matches("noise").count(), 1);
}

#[test]
fn hooks_are_listed_as_text_and_a_broken_one_fails_the_listing() {
    let project = Project::new(&[PACK, ("hooks/good.rhai", r#"hook(#{ about: "Looks" }, |h| h.pass(1));"#)]);
    assert_eq!(project.run("hook list", 0), "1 hook\n  good  reads  Looks [open]\n");
    project.write("hooks/bad.rhai", "let = ;");
    assert_says(&project.run("hook list", 1), &["bad", "BROKEN"]);
}

#[test]
fn a_scenario_is_read_from_the_project_or_else_from_the_working_folder() {
    let (passes, fails) = (expecting(0), expecting(1));
    let project = Project::new(&[
        ("game/packs/a/pack.ron", r#"(id: "a", version: "1.0.0")"#),
        ("game/packs/a/main.rhai", ""),
        ("game/both.json", &passes),
        ("both.json", &fails),
        ("here.json", &fails),
    ]);
    project.run("-C game scenario run both.json", 0);
    project.run("-C game scenario run here.json", 1);
}

#[test]
fn a_replay_is_not_failed_by_a_world_other_than_its_own() {
    let project = Project::new(&[(PACK.0, r#"on("pack.init", || store::set("n", 1));"#), ("s.json", &expecting(0))]);
    let said = project.run("scenario run s.json --world w", 0);
    project.write(PACK.0, r#"on("pack.init", || throw "only in a new world");"#);
    let folder = said.split_once("saved in ").unwrap().1.trim_end();
    project.run(&format!("scenario run {folder}/test-context.json"), 0);
}

#[test]
fn a_file_that_cannot_be_used_is_a_failure_and_a_missing_project_is_a_wrong_request() {
    let project = Project::new(&[
        PACK,
        ("s.json", &expecting(0)),
        (".rekindle/results", ""),
        ("saves/w/_world.ron", "(format: 9)"),
    ]);
    assert_says(&project.run("scenario run s.json", 1), &["cannot make", "results"]);
    assert_says(&project.run("run --world w --ticks 1", 1), &["saves/w/_world.ron:1:1", "1 | (format: 9)", "^"]);
    assert_says(&project.run("-C nowhere test", 2), &["name the project's folder with -C"]);
}

#[test]
fn ctl_waits_for_a_suite_from_standard_input_and_exits_by_its_verdict() {
    let project = Project::new(&[PACK]);
    let _host = project.start("dev --serve");
    for (body, exit) in [("t.eq(1, 1)", 0), ("t.eq(1, 2)", 1), ("t.skip()", 3)] {
        let mut command = project.command("ctl scenario raw - --wait");
        let mut ctl = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        write!(ctl.stdin.take().unwrap(), "test(\"x\", |t| {body});").unwrap();
        let output = ctl.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(exit), "{output:?}");
    }
}
