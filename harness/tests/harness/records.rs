//! What the record of a scenario says beside its verdict.

use serde_json::{Value, json};

use crate::rig::{Project, assert_says};
use crate::scenarios::play;

fn record_of(steps: Value) -> Value {
    play(&mut Project::new(&[]).live(), json!({ "name": "n", "steps": steps }))
}

fn of_each_step(record: &Value, field: &str) -> Value {
    record["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
}

#[test]
fn the_evidence_counts_required_steps_and_the_first_that_fails_ends_the_run() {
    let expect = |debts, optional| json!({ "do": "expect", "target": "debts", "equals": debts, "optional": optional });
    let record = record_of(json!([
        { "do": "set", "target": "gold", "value": 1 },
        expect(0, false),
        expect(0, true),
        expect(1, true),
        expect(2, true),
        { "do": "emit", "target": "a:unheard" },
        expect(1, false),
        expect(0, false),
    ]));
    let evidence = json!({
        "required": 5, "passed": 2, "failed": 1, "unobservable": 1, "checks_passed": 1, "optional_not_passed": 2,
    });
    assert_eq!(record["evidence"], evidence);
    assert_eq!(record["steps"][7]["status"], "not_run");
}

#[test]
fn a_step_waits_until_its_time_is_up_and_no_longer() {
    let steps = json!([
        { "do": "wait", "seconds": 0.3 },
        { "do": "expect", "target": "debts", "near": 1, "timeout": 0.2, "optional": true },
        { "do": "click", "target": "shop/disabled", "optional": true },
        { "do": "wait_for_ui", "target": "shop/hidden" },
    ]);
    let mut live = Project::new(&[]).live();
    let run = live.ask(json!({ "op": "scenario_start", "scenario": { "name": "n", "steps": steps } })).unwrap();
    live.ticks(70);
    let record = live.ask(json!({ "op": "scenario_status", "run": run["id"] })).unwrap();
    assert_eq!(of_each_step(&record, "seconds"), json!([0.3, 0.2, 0.5, 5.0]));
    assert_eq!(record["steps"][1]["expected"], json!({ "near": 1, "tolerance": 0.001 }));
}

#[test]
fn a_raw_run_records_the_time_that_its_tests_waited() {
    let mut live = Project::new(&[]).live();
    let code = r#"test("x", |t| { t.advance(0.2); t.eq(1, 1); });"#;
    let run = live.ask(json!({ "op": "raw_test", "code": code })).unwrap();
    live.ticks(5);
    assert_eq!(live.ask(json!({ "op": "scenario_status", "run": run["id"] })).unwrap()["seconds"], 0.2);
}

#[test]
fn a_raw_run_is_named_after_its_test_and_is_cancelled_by_a_forced_reload() {
    let mut live = Project::new(&[]).live();
    let run = live.ask(json!({ "op": "raw_test", "code": r#"test("waits", |t| t.advance(9));"# })).unwrap();
    live.ticks(1);
    live.send("reload --force");
    live.ticks(2);
    let record = live.ask(json!({ "op": "scenario_status", "run": run["id"] })).unwrap();
    assert_eq!(json!([record["name"], record["status"]]), json!(["waits", "cancelled"]));
}

#[test]
fn a_snapshot_has_what_is_below_its_target_which_has_to_exist() {
    let targets = ["shop", "shop/buy", "shop/b"].map(|target| json!({ "do": "snapshot_ui", "target": target }));
    let record = record_of(json!([{ "do": "snapshot_ui" }, targets[0], targets[1], targets[2]]));
    let counts = [0, 1, 2, 3].map(|step| record["steps"][step]["observed"].as_array().unwrap().len());
    assert_eq!(counts, [6, 6, 1, 0]);
    assert_eq!(of_each_step(&record, "status"), json!(["passed", "passed", "passed", "failed"]));
}

#[test]
fn the_record_has_the_mode_in_which_the_scenario_really_ran() {
    for (of_the_host, of_the_scenario) in [("run", "play"), ("play", "run")] {
        let mut live = Project::new(&[]).live();
        live.ask(json!({ "op": "play_stop" })).unwrap();
        live.ask(json!({ "op": "play_start", "mode": of_the_host })).unwrap();
        let steps = json!([{ "do": "click", "target": "shop/buy" }]);
        let record = play(&mut live, json!({ "name": "n", "mode": of_the_scenario, "steps": steps }));
        assert_eq!(json!([record["mode"], record["status"]]), json!(["run", "insufficient_evidence"]));
    }
}

#[test]
fn only_a_run_that_has_not_passed_is_an_error() {
    for debts in [0, 1] {
        let mut live = Project::new(&[]).live();
        let scenario = json!({ "name": "n", "steps": [{ "do": "expect", "target": "debts", "equals": debts }] });
        live.ask(json!({ "op": "scenario_start", "scenario": scenario })).unwrap();
        live.kernel.idle(&mut live.game);
        assert_eq!(live.take_errors().contains("scenario: "), debts == 1);
    }
}

#[test]
fn a_click_that_is_lost_for_no_known_reason_is_given_none() {
    let record = record_of(json!([{ "do": "click", "target": "shop/stuck" }]));
    assert_eq!(record["reason"], "step 1: the input was sent, but the element was not activated");
}

#[test]
fn a_run_has_no_verdict_until_it_has_the_final_one() {
    for debts in [0, 1] {
        let mut live = Project::new(&[("packs/b/main.rhai", "let = ;")]).live();
        let scenario = json!({ "name": "n", "steps": [{ "do": "expect", "target": "debts", "equals": debts }] });
        let start = json!({ "op": "scenario_start", "scenario": scenario, "idempotency_key": "k" });
        // Sent together, so that the second is answered in the very turn in which the last step ends.
        live.control.request(serde_json::from_value(start.clone()).unwrap(), drop);
        let early = live.ask(start.clone()).unwrap();
        assert_ne!(early["steps"][0]["status"], "not_run");
        assert_eq!(json!([early["status"], early["reason"]]), json!(["running", null]));
        assert_eq!(live.ask(start).unwrap()["status"], "failed");
    }
}

#[test]
fn a_run_says_how_soon_it_will_end() {
    let mut live = Project::new(&[]).live();
    let scenario = json!({ "name": "n", "timeout": 8, "steps": [{ "do": "wait", "seconds": 5 }] });
    live.ask(json!({ "op": "scenario_start", "scenario": scenario })).unwrap();
    live.ticks(20);
    assert_says(&live.send("observers"), &["ends within 6"]);
}
