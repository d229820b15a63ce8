//! Choosing suites, keeping them apart, and reporting on them.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rekindle_harness::{Error, Report, Selection};
use serde_json::json;

use crate::rig::{Game, Project, assert_says, harness};

const PACK: &str = r#"let calls = 0;
on("a:call", || { calls += 1; calls });
on("pack.init", || store::set("n", 10));
on("a:add", || after(0.1, || store::update("n", 0, |n| n + 1)));
on("a:picky", |ev| if ev.bad == true {
    throw "picky";
} else { print("still on") });"#;

const FRESH: &str = r#"test("variables are fresh", |t| t.eq(ask("a:call"), [1]));
    for name in ["one", "two"] {
        test(name, |t| {
            t.need("world");
            t.eq([gold(), store::of("a").get("n"), time::now()], [0, 10, 0]);
            pay(5);
            emit("a:add");
            t.eventually(1, || store::of("a").get("n") == 11);
        });
    }"#;

fn project() -> Project {
    let suites = ["packs/a/tests/x.rhai", "harness/cases/z.rhai", "harness/units/m.rhai", "harness/cases/deep/b.rhai"];
    Project::new(&Vec::from_iter(suites.map(|path| (path, FRESH)).into_iter().chain([("packs/a/main.rhai", PACK)])))
}

fn names(report: &Report) -> Vec<String> {
    report.tests().map(|test| format!("{} {}", test.suite, test.name)).collect()
}

#[test]
fn suites_run_in_a_fixed_order_and_neither_they_nor_their_tests_meet() {
    let report = project().run(|_| {}).unwrap();
    assert_eq!(Vec::from_iter(report.suites.iter().map(|suite| &*suite.name)), ["deep/b", "m", "z", "a/x"]);
    assert_eq!((report.totals.passed, report.totals.total), (12, 12), "{report}");
}

#[test]
fn every_test_is_in_exactly_one_shard() {
    let project = project();
    let mut all = names(&project.run(|_| {}).unwrap());
    all.sort();
    for parts in [1, 3, 7] {
        let reports = (1..=parts).map(|part| project.run(|it| it.shard = Some((part, parts))).unwrap());
        let mut sharded =
            Vec::from_iter(reports.inspect(|report| assert!(report.ok)).flat_map(|report| names(&report)));
        sharded.sort();
        assert_eq!(sharded, all);
    }
    for shard in [(0, 2), (3, 2)] {
        assert!(matches!(project.run(|it| it.shard = Some(shard)), Err(Error::Request(_))));
    }
}

#[test]
fn a_selection_picks_by_suite_pack_or_text_and_one_that_picks_nothing_is_refused() {
    let project = project();
    let pick = |suites: &[&str], filter: &str| {
        project
            .run(|it| (it.suites, it.filter) = (suites.iter().map(ToString::to_string).collect(), Some(filter.into())))
    };
    assert_eq!(names(&pick(&["a", "z"], "tw").unwrap()), ["z two", "a/x two"]);
    assert!(matches!(pick(&["a/y"], ""), Err(Error::Request(why)) if why.contains("did you mean `a/x`")));
    assert!(matches!(pick(&[], "three"), Err(Error::Request(why)) if why.contains("no test matches")));
    assert!(matches!(Project::new(&[]).run(|_| {}), Err(Error::Request(_))));
    let listing = harness().tests(project.builder()).unwrap().list(&Selection::default()).unwrap();
    assert_says(&listing.to_string(), &["[m] one", "12 tests in 4 suites"]);
}

#[test]
fn coverage_counts_the_lines_that_ran_and_junit_keeps_names_as_text() {
    let suite = r#"test("<b>&\"", |t| { emit("a:picky"); t.eq(1, 2); }); test("later", |t| t.skip("no"));"#;
    let report = Project::new(&[("packs/a/main.rhai", PACK), ("harness/cases/s.rhai", suite)])
        .run(|it| it.coverage = true)
        .unwrap();
    assert_says(&report.lcov(), &["SF:packs/a/main.rhai\n", "DA:6,0\n", "DA:7,1\n", "LF:7\nLH:6\nend_of_record"]);
    assert_eq!(report.coverage_lines(), ["coverage: a 85% (6 of 7 lines)"]);
    assert_says(&report.junit(), &["tests=\"2\"", "name=\"&lt;b&gt;&amp;&quot;\"", "<failure", "still on", "<skipped"]);
    assert_eq!(json!(report)["suites"][0]["tests"][0]["place"]["line"], 1);
}

#[test]
fn a_hundred_live_runs_leave_the_store_the_content_and_the_handlers_as_they_were() {
    let suite = r#"on("tick", || 1);
        test("messy", |t| {
            define("item", #{ id: t.id("item") });
            on("tick", || 1);
            every(5, || 1);
            schedule(9, "a:add");
            store::set("n", 0);
            emit("a:add");
            t.eventually(1, || store::get("n") == 1);
        });
        test("provokes", |t| emit("a:picky", #{ bad: true }));"#;
    let project = Project::new(&[("packs/a/main.rhai", PACK), ("packs/a/tests/s.rhai", suite)]);
    let mut live = project.live();
    let picture = |live: &mut crate::rig::Live| {
        let status = live.kernel.status();
        (
            status.subscriptions,
            status.timers,
            status.observers.len(),
            live.send("catalog"),
            live.send("value store/a/n"),
        )
    };
    let before = picture(&mut live);
    for _ in 0..100 {
        live.send("test");
        assert_says(&live.send("observers"), &["1 observer alive", "test [a/s] \"messy\""]);
        assert_says(&live.ticks(2), &["picky", "1 passed, 1 failed"]);
    }
    live.ticks(100);
    assert_eq!(picture(&mut live), before);
    assert_says(&live.send("eval emit(\"a:picky\")"), &["still on"]);
}

#[test]
fn a_forced_reload_cancels_a_waiting_test_and_a_run_on_stale_code_says_so() {
    let suite = r#"test("waits", |t| t.eventually(100, || false)); test("next", |t| t.eq(1, 1));"#;
    let project = Project::new(&[("packs/b/main.rhai", ""), ("packs/b/tests/s.rhai", suite)]);
    let mut live = project.live();
    live.send("test");
    assert_says(&live.send("reload --force"), &["FAIL [b/s] waits: cancelled", "0 passed, 1 failed, 1 skipped"]);
    live.until("reloaded: a, b");
    project.write("packs/a/main.rhai", "let = ;");
    live.until("reload FAILED");
    assert_says(&live.send("test --filter next"), &["STALE: files on disk are newer than the running code", "packs/a"]);
}

#[test]
fn a_live_run_fails_while_a_pack_sits_out() {
    let main = r#"on("pack.init", || { throw "oops"; }); on("tick", || pay(1));"#;
    let suite = r#"test("pays nothing", |t| t.eq(gold(), 0));"#;
    let mut live = Project::new(&[("packs/b/main.rhai", main), ("packs/b/tests/s.rhai", suite)]).live();
    assert_says(&live.send("test"), &["sits out", "1 passed", "the run FAILED"]);
}

#[test]
fn a_failure_stands_until_its_test_has_run_again() {
    let suite = r#"test("waits", |t| { t.advance(0.1); t.eq(1, 1); });
test("rich", |t| t.eq(gold(), 5));
test("fine", |t| t.eq(1, 1));"#;
    let project = Project::new(&[("harness/cases/s.rhai", suite)]);
    let mut live = project.live();
    let mut failing_after = |lines: &[&str]| {
        lines.iter().for_each(|line| drop(live.send(line)));
        let count = live.ask(json!({ "op": "status" })).unwrap()["failing_tests"].as_u64().unwrap();
        (count, live.control.failing_suites())
    };
    let file = || vec!["harness/cases/s.rhai".to_owned()];
    assert_eq!(failing_after(&["test --filter rich"]), (1, file()));
    assert_eq!(failing_after(&["test --filter fine"]), (1, file()));
    assert_eq!(failing_after(&["eval pay(5)", "test --filter rich"]), (0, vec![]));

    // Closing the world fails the test that waits, and the run never comes to `rich`.
    assert_eq!(failing_after(&["eval pay(1)", "test --filter rich"]), (1, file()));
    assert_eq!(failing_after(&["test", "world close"]), (2, file()));
}

#[test]
fn units_run_at_start_up_and_a_save_reruns_what_it_affects_on_another_host() {
    let passes = r#"test("x", |t| { t.need("world"); pay(1); t.eq(gold(), 1); });"#;
    let files = [
        ("packs/b/main.rhai", ""),
        ("packs/a/tests/one.rhai", passes),
        ("packs/b/tests/two.rhai", &format!("import \"tests/aid\" as aid; {passes}")),
        ("packs/b/tests/aid.rhai", ""),
        ("harness/cases/case.rhai", passes),
        ("harness/units/unit.rhai", r#"test("x", |t| { t.need_not("world"); t.eq(1, 1); });"#),
    ];
    let project = Project::new(&files);
    let mut live = project.live();
    assert_says(&live.log(), &["loaded 4 suites", "suites: unit\n", "tests: 1 passed, 0 failed, 0 skipped"]);
    project.write("packs/a/main.rhai", "1;");
    assert_says(&live.until("tests: "), &["reloaded: a", "suites: case, a/one\n", "tests: 2 passed"]);
    project.write("packs/b/tests/aid.rhai", "1;");
    assert_says(&live.until("tests: "), &["generation 2; suites: b/two\n", "tests: 1 passed"]);
    assert_eq!(live.game.gold, 0);
}

#[test]
fn a_newer_save_cancels_a_rerun_and_watching_runs_the_last_failures_first() {
    let suite = |wanted| format!(r#"test("x", |t| t.eq(ask("a:x"), [{wanted}]));"#);
    let endless =
        r#"test("x", |t| { on("tick", || for i in 0..20000 { }); t.eventually(86400, || ask("a:x") != [0]); });"#;
    let files = [
        ("packs/a/main.rhai", "on(\"a:x\", || 1);"),
        ("harness/cases/one.rhai", &suite(1)),
        ("harness/cases/two.rhai", &suite(2)),
    ];
    let project = Project::new(&[&files[..], &[("harness/cases/wait.rhai", endless)]].concat());
    let mut live = project.live_with(harness().watch_tests(Selection::default()));
    assert_says(&live.until("tests: "), &["suites: one, two, wait", "FAIL [two]"]);
    project.write("packs/a/main.rhai", "on(\"a:x\", || 0);");
    live.until("reloaded");
    project.write("packs/a/main.rhai", "on(\"a:x\", || 2);");
    assert_says(&live.until("tests: "), &["generation 3; suites: two, one, wait", "FAIL [one]", "2 passed"]);
}

#[test]
fn a_waiting_test_says_how_soon_it_will_end() {
    let suite = r#"test("x", |t| { t.eventually(7, || false); t.advance(5); });"#;
    let mut live = Project::new(&[("harness/cases/s.rhai", suite)]).live();
    live.send("test");
    live.ticks(10);
    assert_says(&live.send("observers"), &["ends within 6"]);
}

#[test]
fn a_rerun_that_is_waiting_ends_with_its_host() {
    let endless = r#"test("x", |t| { began(); on("tick", || for i in 0..20000 { }); t.advance(86400); });"#;
    let (project, (sender, began)) = (Project::new(&[("harness/cases/s.rhai", endless)]), channel());
    let builder = project.builder().function("began", move |_: &mut Game| sender.send(()).unwrap());
    let mut kernel = harness().watch_tests(Selection::default()).attach(builder).build().unwrap();
    kernel.idle(&mut Game::default());
    let patience = Duration::from_secs(30);
    began.recv_timeout(patience).unwrap();
    drop(kernel);
    assert_eq!(began.recv_timeout(patience), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_report_keeps_the_first_two_hundred_lines_of_a_test() {
    let suite = r#"test("x", |t| { for n in 0..210 { print(n); t.advance(0.01); } t.eq(1, 1); });"#;
    let report = Project::new(&[("harness/cases/s.rhai", suite)]).run(|_| {}).unwrap();
    assert_says(report.suites[0].tests[0].output.last().unwrap(), &["199"]);
}
