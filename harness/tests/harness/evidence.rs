//! What has measured nothing, or the wrong code, does not pass.

use rekindle_harness::{Outcome, read_scenario};
use serde_json::{Value, json};

use crate::rig::{Live, Project, assert_says, harness};

const PASSES: &str = r#"test("x", |t| t.eq(1, 1));"#;

fn hook(body: &str) -> String {
    format!("hook(#{{ about: \"About\" }}, |h| {{ {body} }});")
}

fn finish(live: &mut Live, request: Value) -> Value {
    let run = live.ask(request).unwrap();
    live.ticks(3);
    live.ask(json!({ "op": "scenario_status", "run": run["id"] })).unwrap()
}

fn play_a_check(live: &mut Live) -> Value {
    let steps = json!([{ "do": "expect", "target": "debts", "equals": 0 }]);
    finish(live, json!({ "op": "scenario_start", "scenario": { "name": "s", "steps": steps } }))
}

fn save(project: &Project, live: &mut Live, main: &str) {
    project.write("packs/a/main.rhai", main);
    live.kernel.reload();
    live.kernel.finish_reload(&mut live.game);
}

#[test]
fn a_hook_has_to_check_or_record_something_with_its_observers() {
    let cases = [
        ("h.note(\"only talk\");", "not_measured"),
        ("h.observe(\"w\", 1, |o| { if o.last { o.fail(\"never reached\"); } true });", "not_measured"),
        ("h.value(\"gold\", gold());", "passed"),
        ("h.observe(\"w\", 1, |o| { o.pass(\"seen\"); true });", "passed"),
    ];
    for (body, outcome) in cases {
        let mut live = Project::new(&[("hooks/h.rhai", &hook(body)), ("hooks/good.rhai", &hook("h.pass(1);"))]).live();
        let answer = live.send("hook good h --json") + live.ticks(2).as_str();
        assert_eq!(serde_json::from_str::<Value>(&answer).unwrap()["outcome"], outcome, "{body}");
        let log = live.send("hook h") + live.ticks(2).as_str();
        assert_eq!(log.contains("NOT MEASURED h: it checked nothing"), outcome != "passed", "{log}");
    }
}

#[test]
fn nothing_passes_on_code_that_a_broken_save_has_outdated() {
    let project = Project::new(&[("harness/cases/s.rhai", PASSES), ("hooks/h.rhai", &hook("h.pass(1);"))]);
    let mut live = project.live();
    let verdicts = |live: &mut Live| {
        let tests = live.ask(json!({ "op": "test" })).unwrap();
        let hooks = live.ask(json!({ "op": "hook_run", "ids": ["h"] })).unwrap();
        let raw = finish(live, json!({ "op": "raw_test", "code": PASSES }));
        json!([tests["ok"], tests["outcome"], hooks["outcome"], raw["status"], play_a_check(live)["status"]])
    };
    save(&project, &mut live, "let = ;");
    let no_evidence = json!([false, "not_measured", "not_measured", "insufficient_evidence", "insufficient_evidence"]);
    assert_eq!(verdicts(&mut live), no_evidence);
    assert_says(&live.send("test"), &["STALE", "1 passed", "NO EVIDENCE"]);
    save(&project, &mut live, "1");
    assert_eq!(verdicts(&mut live), json!([true, "passed", "passed", "passed", "passed"]));
}

#[test]
fn a_live_scenario_fails_for_a_failed_init_until_that_is_mended_but_not_for_an_old_slip() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("pack.init", || throw "bug");"#)]);
    let mut live = project.live();
    let record = play_a_check(&mut live);
    assert_eq!(record["status"], "failed");
    assert_says(record["reason"].as_str().unwrap(), &["bug", "packs/a/main.rhai:1"]);
    save(&project, &mut live, r#"on("a:slip", || throw "slip");"#);
    live.kernel.packs().emit_named(&mut live.game, "a:slip", ()).unwrap();
    assert_eq!(play_a_check(&mut live)["status"], "passed");
}

#[test]
fn a_live_scenario_fails_while_a_handler_is_switched_off() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("tick", || throw "bug");"#)]);
    let mut live = project.live();
    assert_says(&live.ticks(12), &["switched off"]);
    let record = play_a_check(&mut live);
    assert_eq!(record["status"], "failed");
    assert_says(record["reason"].as_str().unwrap(), &["switched off", "packs/a/main.rhai:1"]);
    save(&project, &mut live, "1");
    assert_eq!(play_a_check(&mut live)["status"], "passed");
}

#[test]
fn tests_that_are_all_skipped_have_neither_failed_nor_passed() {
    let project = Project::new(&[("harness/cases/s.rhai", r#"test("x", |t| t.skip("no"));"#)]);
    let report = project.live().ask(json!({ "op": "test" })).unwrap();
    assert_eq!(json!([report["ok"], report["outcome"]]), json!([true, "not_measured"]));
}

#[test]
fn the_status_keeps_a_failed_suite_and_a_failure_on_leaving_in_sight() {
    let project = Project::new(&[
        ("packs/a/main.rhai", r#"on("world.left", || throw "on the way out");"#),
        ("harness/cases/bad.rhai", r#"test("x", |t| t.eq(1, 2));"#),
        ("harness/cases/good.rhai", PASSES),
    ]);
    let mut live = project.live();
    for line in ["test bad", "test good", "world close"] {
        live.send(line);
    }
    let status = live.ask(json!({ "op": "status" })).unwrap();
    assert_eq!(json!([status["failing_tests"], status["failures"][0]["message"]]), json!([1, "on the way out"]));
}

#[test]
fn a_pack_that_did_not_load_fails_live_tests_and_headless_hooks() {
    let files =
        [("packs/b/main.rhai", "let = ;"), ("harness/cases/s.rhai", PASSES), ("hooks/h.rhai", &hook("h.pass(1);"))];
    let project = Project::new(&files);
    let mut live = project.live();
    assert_eq!(live.ask(json!({ "op": "test" })).unwrap()["outcome"], "failed");
    assert_eq!(finish(&mut live, json!({ "op": "raw_test", "code": PASSES }))["status"], "failed");
    let mut headless = project.live_with(harness().headless().debug());
    assert_eq!(headless.ask(json!({ "op": "hook_run", "ids": ["h"] })).unwrap()["outcome"], "failed");
}

#[test]
fn a_broken_tool_is_in_the_report_and_not_only_in_the_log() {
    let report = Project::new(&[("harness/tools/t.rhai", "let = ;"), ("harness/cases/s.rhai", PASSES)]).run(|_| {});
    assert_eq!(report.unwrap().outcome, Outcome::Failed);
}

#[test]
fn a_suite_in_the_wrong_place_is_run_or_fails_the_run() {
    for path in ["packs/a/test/t.rhai", "packs/a/Tests/t.RHAI", "harness/tests/t.rhai", "harness/Cases/deep/t.rhai"] {
        let report = Project::new(&[(path, PASSES)]).run(|_| {}).unwrap();
        assert_says(&report.to_string(), &[&format!("{path} declares tests"), "move it to", "the run FAILED"]);
    }
    let files = [
        ("packs/a/tests/t.RHAI", PASSES),
        ("packs/a/test/dummies.rhai", "fn test(x) { latest(x) } // test(…)"),
        ("harness/tests/shared.rhai", PASSES),
        ("harness/cases/s.rhai", r#"import "tests/shared";"#),
    ];
    let report = Project::new(&files).run(|_| {}).unwrap();
    assert_eq!((report.ok, report.totals.passed), (true, 2), "{report}");
}

#[test]
fn an_after_each_that_needs_a_world_gets_one() {
    let suite = format!(r#"after_each(|t| {{ t.need("world"); t.eq(store::get("k", 0), 1, "after"); }}); {PASSES}"#);
    let project = Project::new(&[("packs/a/tests/s.rhai", &suite)]);
    assert_says(&project.run(|_| {}).unwrap().to_string(), &["FAIL [a/s] x: after: expected 1"]);
    assert_says(&project.run(|it| it.no_world = true).unwrap().to_string(), &["SKIP [a/s] x (world)"]);
}

#[test]
fn junit_has_unique_names_a_class_and_a_file_for_each_case_and_only_what_xml_allows() {
    let suite = format!(r#"{PASSES} test("x (2)", |t| t.fail("\uFFFF\uFFFE")); {PASSES}"#);
    let project = Project::new(&[("harness/cases/s.rhai", &suite), ("packs/b/main.rhai", "let = ;")]);
    let xml = project.run(|_| {}).unwrap().junit();
    let cases: Vec<&str> = xml.lines().filter(|line| line.contains("<testcase ")).collect();
    assert_eq!(cases.len(), 4, "{xml}");
    for (case, name) in cases.iter().zip(["\"x\"", "\"x (2)\"", "\"x (3)\""]) {
        assert_says(case, &[name, "classname=\"s\"", "file=\"harness/cases/s.rhai\""]);
    }
    assert_says(cases[3], &["name=\"b\"", "classname=\"packs\"", "file=\"packs/b/main.rhai\""]);
    assert!(!xml.contains(['\u{fffe}', '\u{ffff}']));
}

#[test]
fn a_mistake_in_a_scenarios_json_is_named_with_its_file() {
    let cases = [
        ("{ \"name\": \"s\",\n\"steps\": [{ \"do\": 1, \"do\": 2 }] }", "\"do\" is given twice"),
        ("{\n]", "not valid"),
    ];
    for (text, says) in cases {
        let project = Project::new(&[("harness/scenarios/s.json", text)]);
        let error = read_scenario(project.0.path(), "s".as_ref()).unwrap_err();
        assert_says(&error.to_string(), &[says, "--> harness/scenarios/s.json:2:"]);
    }
}

#[test]
fn a_whole_number_may_be_written_with_a_point() {
    let mut live = Project::new(&[("packs/a/main.rhai", r#"on("pack.init", || store::set("n", 1));"#)]).live();
    for name in ["gold", "store/a/n"] {
        let mut set = |value: Value| live.ask(json!({ "op": "set_value", "name": name, "value": value }));
        assert_eq!(set(json!(10.0)).unwrap()["value"], json!(10));
        assert!(set(json!(10.5)).is_err() && set(json!(1e17)).is_err());
    }
}
