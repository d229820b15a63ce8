use rekindle_harness::{Error, Results};
use serde_json::{Value, json};

use crate::rig::{Live, Project, assert_says, harness};

const PACK: &str = r#"on("a:rain", |ev| after(0.5, || store::set("wet", ev.hours))); on("a:boom", || { throw "boom"; });
    on("a:fuse", || after(0.5, || emit("a:boom"))); action("say", "", |words| store::set("said", words));"#;

fn start(live: &mut Live, scenario: Value) -> Result<Value, Error> {
    live.ask(json!({ "op": "scenario_start", "scenario": scenario })).map(|mut run| run["id"].take())
}

fn status(live: &mut Live, run: &Value) -> Value {
    live.ask(json!({ "op": "scenario_status", "run": run })).unwrap()
}

pub fn play(live: &mut Live, scenario: Value) -> Value {
    let run = start(live, scenario).unwrap();
    live.ticks(40);
    assert_eq!(live.kernel.status().observers, []);
    status(live, &run)
}

#[test]
fn the_verdict_follows_the_evidence() {
    let (rain, holds) = (
        json!({ "do": "emit", "target": "a:rain", "value": { "hours": 2 } }),
        json!({ "do": "expect", "target": "debts", "equals": 0 }),
    );
    let click = |name: &str| json!({ "do": "click", "target": format!("shop/{name}") });
    let cases = [
        ("play", json!([rain, { "do": "expect", "target": "store/a/wet", "equals": 2, "timeout": 1 }]), "passed", ""),
        ("play", json!([rain, { "do": "expect", "target": "store/a/wet", "equals": 2 }]), "failed", "observed null"),
        ("play", json!([{ "do": "expect", "target": "debts", "equals": 1, "optional": true }, holds]), "passed", ""),
        (
            "play",
            json!([{ "do": "expect", "target": "debts", "equals": 0, "optional": true }]),
            "insufficient_evidence",
            "no required step",
        ),
        ("play", json!([rain, { "do": "snapshot_ui" }]), "insufficient_evidence", "no required step"),
        ("run", json!([holds, { "do": "snapshot_ui", "target": "shop" }]), "insufficient_evidence", "no UI"),
        (
            "run",
            json!([click("buy"), { "do": "expect", "target": "gold", "equals": -1 }]),
            "insufficient_evidence",
            "no UI",
        ),
        (
            "play",
            json!([holds, { "do": "expect", "target": "weather.wind", "equals": 1 }]),
            "insufficient_evidence",
            "unknown value",
        ),
        ("play", json!([click("buy"), { "do": "expect", "target": "gold", "less_than": 0 }]), "passed", ""),
        ("play", json!([click("hidden")]), "failed", "input was sent, but the element was not activated: it is hidden"),
        ("play", json!([click("disabled")]), "failed", "it is disabled"),
        ("play", json!([click("covered")]), "failed", "covered by `shop/lid`"),
        ("play", json!([{ "do": "wait_for_ui", "target": "shop/hidden", "timeout": 1 }]), "failed", "hidden"),
        ("play", json!([{ "do": "emit", "target": "a:boom" }, holds]), "failed", "boom"),
        ("play", json!([{ "do": "emit", "target": "a:boom", "optional": true }, holds]), "passed", ""),
        (
            "play",
            json!([{ "do": "emit", "target": "a:fuse" }, { "do": "wait", "seconds": 1, "optional": true }, holds]),
            "failed",
            "boom",
        ),
        ("play", json!([{ "do": "emit", "target": "a:rian" }, holds]), "insufficient_evidence", "nothing handles"),
        ("play", json!([{ "do": "set", "target": "gold", "value": "much" }, holds]), "failed", "gold"),
        ("play", json!([holds, { "do": "wait", "seconds": 9 }]), "timed_out", "3 s"),
        (
            "play",
            json!([{ "do": "action", "target": "world open w" }, { "do": "wait", "seconds": 1 }, holds]),
            "passed",
            "",
        ),
        (
            "play",
            json!([{ "do": "action", "target": "say a", "value": ["b\" c", 1] }, { "do": "expect", "target": "store/a/said", "equals": ["a", "b\" c", "1"] }]),
            "passed",
            "",
        ),
    ];
    for (mode, steps, verdict, reason) in cases {
        let project = Project::new(&[("packs/a/main.rhai", PACK)]);
        let run = play(&mut project.live(), json!({ "name": "n", "mode": mode, "timeout": 3, "steps": steps }));
        assert_eq!(run["status"], verdict, "{run:#}");
        assert_says(run["reason"].as_str().unwrap_or_default(), &[reason]);
    }
}

#[test]
fn a_handler_that_fails_meanwhile_fails_the_run_though_no_step_set_it_off() {
    let project = Project::new(&[("packs/a/main.rhai", r#"after(0.5, || { throw "on its own"; });"#)]);
    let steps = json!([{ "do": "wait", "seconds": 1 }, { "do": "expect", "target": "debts", "equals": 0 }]);
    let mut live = project.live();
    let runs = [(); 2].map(|()| play(&mut live, json!({ "name": "n", "steps": steps })));
    assert_eq!([&runs[0]["status"], &runs[1]["status"]], ["failed", "passed"]);
    assert_says(runs[0]["reason"].as_str().unwrap(), &["a handler failed: on its own (packs/a/main.rhai:1:"]);
}

#[test]
fn an_action_takes_on_the_verdict_of_the_hook_or_tests_that_it_runs() {
    let suite = r#"test("good", |t| t.eventually(1, || true)); test("bad", |t| t.eq(1, 2));
        test("skipped", |t| t.need("rich"));"#;
    let hook = |options: &str, check: &str| {
        format!(r#"hook(#{{ about: "", {options} }}, |h| h.observe("o", 0.5, |o| {{ {check}; o.last }}));"#)
    };
    let project = Project::new(&[
        ("harness/cases/s.rhai", suite),
        ("hooks/good.rhai", &hook("", "o.pass(1)")),
        ("hooks/late.rhai", &hook("", "o.check(!o.last, 1)")),
        ("hooks/rich.rhai", &hook(r#"needs: ["rich"]"#, "o.pass(1)")),
    ]);
    let cases = [
        ("hook good", "passed"),
        ("hook late", "failed"),
        ("hook rich", "insufficient_evidence"),
        ("test s --filter good", "passed"),
        ("test s", "failed"),
        ("test s --filter skipped", "insufficient_evidence"),
        ("test --list", "passed"),
    ];
    let mut live = project.live();
    for (line, verdict) in cases {
        let steps = json!([{ "do": "action", "target": line }, { "do": "expect", "target": "debts", "equals": 0 }]);
        let run = play(&mut live, json!({ "name": "n", "steps": steps }));
        assert_eq!(run["status"], verdict, "{run:#}");
    }
}

#[test]
fn a_run_fails_while_a_pack_is_broken_or_sits_out() {
    let newer = r#"(format: 1, pack_version: "1.0.0", state_version: 9, initialised: true, data: {})"#;
    for (code, world) in [("let = ;", "empty"), ("", "newer")] {
        let project = Project::new(&[("packs/b/main.rhai", code), ("saves/newer/b.ron", newer)]);
        let live = &mut project.live();
        live.send(&format!("world open {world}"));
        let run = play(live, json!({ "name": "n", "steps": [{ "do": "expect", "target": "debts", "equals": 0 }] }));
        assert_eq!(run["status"], "failed");
        assert_says(run["reason"].as_str().unwrap(), &["did not load, or sit out in this world: b"]);
    }
}

#[test]
fn what_a_run_sets_going_does_not_reach_the_next_world() {
    let pack = r#"on("a:go", || { every(1, || pay(1)); on("world.ready", || pay(1)); });"#;
    let project = Project::new(&[("packs/a/main.rhai", pack)]);
    let mut live = project.live();
    play(&mut live, json!({ "name": "n", "steps": [{ "do": "emit", "target": "a:go" }] }));
    let paid = live.game.gold;
    live.send("world open other");
    live.ticks(20);
    assert_eq!((paid, live.game.gold), (4, 4));
}

#[test]
fn a_waiting_test_does_not_go_on_in_another_world() {
    let project = Project::new(&[("harness/cases/s.rhai", r#"test("x", |t| t.eventually(1, || true));"#)]);
    let mut live = project.live();
    live.send("test s");
    assert_says(&(live.send("world open other") + live.ticks(1).as_str()), &["FAIL", "the world was closed"]);
}

#[test]
fn a_host_without_a_ui_gives_no_evidence_of_one() {
    let project = Project::new(&[]);
    let run = play(
        &mut project.live_with(harness().dev()),
        json!({ "name": "n", "steps": [{ "do": "click", "target": "shop/buy" }] }),
    );
    assert_eq!((&run["status"], &run["capabilities"]["ui"]), (&json!("insufficient_evidence"), &json!(false)));
    assert_eq!(run["dimensions"]["interaction"]["unobservable"], 1);
}

#[test]
fn a_bad_scenario_is_refused_whole_with_its_step_and_a_suggestion() {
    let project = Project::new(&[("packs/a/main.rhai", PACK)]);
    let mut live = project.live();
    let cases = [
        (json!({ "do": "expcet" }), "did you mean `expect`"),
        (json!({ "do": "expect", "target": "gold", "equal": 1 }), "did you mean `equals`"),
        (json!({ "do": "expect", "target": "gold" }), "needs a comparison"),
        (json!({ "do": "expect", "target": "glod", "equals": 1 }), "did you mean `gold`"),
        (json!({ "do": "expect", "target": "gold", "equals": 1, "tolerance": 1 }), "belongs to `near`"),
        (json!({ "do": "expect", "target": "gold", "at_most": "1" }), "must be a number"),
        (json!({ "do": "expect", "target": "gold", "between": [2, 1] }), "must be [low, high]"),
        (json!({ "do": "expect", "target": "gold", "between": [1, 2, 3] }), "must be [low, high]"),
        (json!({ "do": "wait", "seconds": -1 }), "`seconds` must be"),
        (json!({ "do": "action", "target": "sya" }), "did you mean `say`"),
        (json!({ "do": "action", "target": " eval pay(1)" }), "`eval` is refused"),
        (json!({ "do": "emit", "target": "world.redy" }), "did you mean `world.ready`"),
    ];
    for (step, says) in cases {
        let refusal =
            start(&mut live, json!({ "name": "n", "steps": [{ "do": "set", "target": "gold", "value": 5 }, step] }));
        assert_says(&refusal.unwrap_err().to_string(), &["step 2: ", says]);
    }
    assert_eq!((live.game.gold, Results::of(project.0.path()).ids().len()), (0, 0));
}

#[test]
fn a_run_is_an_observer_and_is_saved_and_torn_down_however_it_is_cancelled() {
    let project = Project::new(&[]);
    let long = json!({ "name": "long", "steps": [{ "do": "wait", "seconds": 50 }] });
    for way in ["scenario_stop", "reload --force", "world close", "quit"] {
        let mut live = project.live();
        live.ask(json!({ "op": "play_stop" })).unwrap();
        let run = start(&mut live, long.clone()).unwrap();
        assert_eq!(live.kernel.status().observers[0].holder, "scenario");
        assert!(matches!(start(&mut live, long.clone()), Err(Error::Conflict(_))));
        match way {
            "scenario_stop" => drop(live.ask(json!({ "op": way, "run": run }))),
            line => drop(live.send(line)),
        }
        live.ticks(1);
        let saved = Results::of(project.0.path()).record(run.as_str().unwrap()).unwrap();
        assert_eq!(
            (&saved["status"], &saved["steps"][0]["status"]),
            (&json!("cancelled"), &json!("interrupted")),
            "{way}"
        );
        assert!(live.kernel.status().observers.is_empty() && !live.kernel.packs().has_world());
    }
}

#[test]
fn a_key_returns_the_same_run_and_its_steps_come_in_pages() {
    let project = Project::new(&[]);
    let mut live = project.live();
    let steps = vec![json!({ "do": "expect", "target": "gold", "equals": 0 }); 120];
    let request =
        json!({ "op": "scenario_start", "scenario": { "name": "n", "steps": steps }, "idempotency_key": "k" });
    let run = live.ask(request.clone()).unwrap();
    live.ticks(1);
    assert_eq!(
        (live.ask(request).unwrap()["id"].as_str(), run["steps"].as_array().unwrap().len()),
        (run["id"].as_str(), 20)
    );
    let (mut cursor, mut pages) = (Value::Null, Vec::new());
    while pages.is_empty() || !cursor.is_null() {
        let mut page =
            live.ask(json!({ "op": "scenario_status", "run": run["id"], "cursor": cursor, "limit": 999 })).unwrap();
        pages.push(page["steps"][0]["number"].take());
        cursor = page["next_cursor"].take();
    }
    assert_eq!(pages, [1, 51, 101]);
    assert!(live.ask(json!({ "op": "scenario_status", "run": run["id"], "cursor": "20" })).is_err());
}

#[test]
fn the_files_of_a_run_keep_text_as_text_and_its_context_replays_it() {
    let project = Project::new(&[("packs/a/main.rhai", PACK)]);
    let (mut live, results) = (project.live(), Results::of(project.0.path()));
    live.send("say before");
    let steps = json!([{ "do": "expect", "target": "store/a/said", "contains": "before" }]);
    let run = play(&mut live, json!({ "name": "../<img src=x> [a](b) |\n# h", "steps": steps }));
    let file = |name| results.artifact(run["id"].as_str().unwrap(), name).unwrap();
    assert!(
        file("test-report.md").starts_with("# ../&lt;img src=x&gt; \\[a\\](b) \\|\\\\n\\# h\n"),
        "{}",
        file("test-report.md")
    );
    assert_says(&file("test-log.txt"), &["step 1 expect", "scenario: passed"]);

    live.ask(json!({ "op": "play_stop" })).unwrap();
    assert_eq!(play(&mut live, serde_json::from_str(&file("test-context.json")).unwrap())["status"], "passed");
    let ids = results.ids();
    project.write(&format!(".rekindle/results/{}/test-result.json", ids[0]), "{ \"status\": \"passed\"");
    assert_eq!(
        Vec::from_iter(ids.iter().map(|id| results.record(id).unwrap()["status"].take())),
        ["damaged", "passed"]
    );
    assert!(results.record("..").is_err() && results.artifact(&ids[1], "../../../dev.ron").is_err());
}

#[test]
fn a_raw_test_is_isolated_and_recorded_as_raw() {
    let project = Project::new(&[]);
    let mut live = project.live();
    let code = r#"test("x", |t| { store::of("a").set("k", 1); on("tick", || 1); t.eventually(1, || true); });"#;
    let run = live.ask(json!({ "op": "raw_test", "code": code })).unwrap()["id"].take();
    live.ticks(2);
    let run = status(&mut live, &run);
    assert_eq!(
        (&run["kind"], &run["status"], live.kernel.status().subscriptions),
        (&json!("raw"), &json!("passed"), 0)
    );
    assert_eq!(live.send("eval store::of(\"a\").keys()"), "= []\n");
}

#[test]
fn a_run_is_running_for_every_reader_and_damaged_only_once_its_host_is_gone() {
    let project = Project::new(&[]);
    let mut live = project.live();
    let scenario = json!({ "name": "a wait", "steps": [{ "do": "wait", "seconds": 50 }] });
    let run = live.ask(json!({ "op": "scenario_start", "scenario": scenario })).unwrap();
    let read = || Results::of(project.0.path()).record(run["id"].as_str().unwrap()).unwrap();
    assert_eq!((&read()["status"], &read()["name"]), (&json!("running"), &json!("a wait")));
    drop(live);
    assert_eq!(read()["status"], "damaged");
}

#[test]
fn a_headless_run_takes_the_verdict_of_tests_while_the_clock_is_paused() {
    let project = Project::new(&[("harness/cases/s.rhai", r#"test("x", |t| t.eq(1, 1));"#)]);
    let actions = ["pause", "test"].map(|line| json!({ "do": "action", "target": line }));
    let steps = json!([actions[0], actions[1], { "do": "expect", "target": "debts", "equals": 0 }]);
    let run = play(&mut project.live_with(harness().headless().debug()), json!({ "name": "n", "steps": steps }));
    assert_eq!(run["status"], "passed", "{run:#}");
}
