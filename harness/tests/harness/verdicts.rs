//! Each way of failing does fail, headless and live, and stops no other test.

use crate::rig::{Project, assert_says};

const PACK: &str = r#"on("a:boom", || { throw "boom"; });
on("a:fuse", || after(0.2, || { throw "late boom"; }));
on("a:spin", || { loop {} });
on("a:fake", || { throw "the test is skipped"; });
define("item", #{ id: "dud", on_use: || { throw "boom"; } });
define("item", #{ id: "box", on_use: || use_item("a:dud") });
define("item", #{ id: "typo", on_use: || pya(1) });"#;

/// A test's body, and what its `FAIL` line and the lines under it say.
const FAILING: &[(&str, &[&str])] = &[
    ("t.assert(1)", &["expected true, got 1 (harness/cases/s.rhai:1)"]),
    ("t.eq(2, 3, \"sums\")", &["sums: expected 3, got 2 (harness/cases/s.rhai:2)"]),
    ("t.eq(\"1\", 1)", &["expected 1 (int), got \"1\" (string)"]),
    (
        "t.eq(#{ a: [1, 2], b: 1 }, #{ a: [1, 3, 4] })",
        &["at .a[1]: expected 3, got 2", "at .a[2]: missing", "at .b: unexpected 1"],
    ),
    ("let s = \"\"; s.pad(90, 'x'); t.eq(s + \"a\", s + \"b\")", &["they differ from character 91"]),
    (
        "let s = \"\"; s.pad(90, 'x'); t.eq(s + \"\\na\", s + \"\\nb\")",
        &["- expected line 2: \"b\"", "+ got line 2: \"a\""],
    ),
    ("t.eq(|| 1, || 2)", &["expected Fn"]),
    ("let adder = |n| |x| x + n; t.eq(adder.call(1), adder.call(2))", &["expected Fn"]),
    ("t.eq(9007199254740993, 9007199254740992)", &["expected 9007199254740992"]),
    (r#"let it = on("a:x", || 1); t.neq([it], [it])"#, &["values of the type Handle cannot be compared"]),
    ("t.neq(1..2, 1..2)", &["expected anything but 1..2"]),
    ("t.neq([1], [1.0])", &["expected anything but [1.0]"]),
    ("t.truthy(())", &["expected a truthy value"]),
    ("t.falsy(0)", &["expected () or false, got 0"]),
    ("t.type(1, \"string\")", &["expected the type string, got 1 (int)"]),
    ("t.eq([vec2(1, 2)], [vec2(1, 3)])", &["at [0]: expected vec2(1.0, 3.0), got vec2(1.0, 2.0)"]),
    ("t.neq(vec3(1, 2, 3), vec3(1, 2, 3))", &["vec3(1.0, 2.0, 3.0)"]),
    ("t.near(vec2(1, 2), vec2(1, 2.1))", &["within 0.001, got vec2(1.0, 2.0)"]),
    ("t.near(vec2(1, 2), vec3(1, 2, 0))", &["within 0.001, got vec2(1.0, 2.0)"]),
    ("t.near(9007199254740993, 9007199254740992, 0)", &["within 0, got 9007199254740993"]),
    ("t.near(1.0, 1.01)", &["expected 1.01 within 0.001, got 1.0"]),
    ("t.assert(0.0 / 0.0 == 0.0, \"nan is zero\")", &["nan is zero"]),
    ("t.assert(5.0 >= 1.0 / 0.0 || 1.0 / 0.0 != 1.0 / 0.0, \"not endless\")", &["not endless"]),
    ("t.eq([0.0 / 0.0], [0.0], \"nan inside\")", &["nan inside", "expected 0.0, got NaN"]),
    ("t.near(0.0 / 0.0, 0, 5, \"nan\")", &["nan: expected 0 within 5"]),
    ("t.errors(|| 1, \"x\")", &["nothing was thrown"]),
    ("t.errors(|| { throw \"abc\"; }, \"a.c\")", &["got \"abc\""]),
    ("t.errors(|| { throw 1; })", &["needs a part of the message"]),
    ("let f = |x| x; t.eq(f(1), 1)", &["called as `f.call(…)`"]),
    ("t.errors(|x| x, \"\")", &["takes 1 parameter"]),
    ("t.fail(\"line\\ntests: 9 passed\")", &["line\\ntests: 9 passed"]),
    ("t.eventually(0.5, || false)", &["did not hold within 0.5 s"]),
    ("t.eventually(86401, || true)", &["may wait for a day at most"]),
    ("for n in 0..1001 { t.eventually(1, || true); }", &["may wait for 1000 things at once"]),
    ("t.eventually(0.5, || ())", &["did not hold within 0.5 s"]),
    ("t.eventually(0.5, || 0)", &["has to be true or false, not 0"]),
    ("t.eventually(0.5, || true); t.eq(1, 2)", &["`t.eventually` does not pause the test"]),
    ("t.eventually(0.5, || { throw \"in the wait\"; })", &["in the wait"]),
    ("try { t.eq(1, 2); } catch { } t.eq(1, 1)", &["expected 2, got 1"]),
    ("let all = [2, 1]; all.sort(|a, b| { t.fail(); 0 }); t.eq(1, 1)", &["`t.fail` was reached"]),
    ("t.errors(|| t.eq(1, 2), \"expected\")", &["expected 2, got 1"]),
    ("try { t.eq(1, 2); } catch { } t.skip(\"hide it\")", &["expected 2, got 1"]),
    ("let x = 1;", &["asserts nothing"]),
    ("t.eq(1, 1); exit(); t.fail()", &["`exit` is not available"]),
    ("t.eq(1, 1); throw \"plain\"", &["plain"]),
    ("t.eq(1, 1); emit(\"a:boom\")", &["a handler of `a` failed: boom (packs/a/main.rhai:1)"]),
    ("let done = false; emit(\"a:fuse\"); after(0.3, || done = true); t.eventually(1, || done)", &["late boom"]),
    ("try { t.need(\"wrold\"); } catch { } t.eq(1, 1)", &["did you mean `world`"]),
    ("t.skip_hook(\"lok\", \"there\")", &["names no file in hooks/", "did you mean `look`"]),
    (r#"t.errors(|| { throw "a big boom"; }, "big"); emit("a:boom")"#, &["a handler of `a` failed: boom"]),
    (r#"t.errors(|| { ask("a:boom"); throw "boom"; }, "boom")"#, &["a handler of `a` failed: boom"]),
    (r#"t.errors(|| use_item("a:dud"), "boom"); try { use_item("a:dud"); } catch { }"#, &["`a` failed: boom"]),
    (r#"t.errors(|| sell("a:dud"), "shut")"#, &["a handler of `a` failed: boom"]),
    (r#"t.errors(|| use_item("a:typo"), "not found")"#, &["a handler of `a` failed: function not found"]),
    (r#"t.errors(|| use_itme("a:dud"), "not found")"#, &["could not be made", "did you mean `use_item`"]),
    (r#"t.eq(1, 1); throw "the test is skipped""#, &["the test is skipped"]),
    (r#"t.eq(1, 1); emit("a:fake")"#, &["a handler of `a` failed: the test is skipped"]),
    ("t.eq(1, 1); test(\"inner\", |t| t.fail())", &["belongs at the top level"]),
];

const PASSING: &str = r#"test("all that holds", |t| {
    t.assert(true); t.eq(#{ a: [1] }, #{ a: [1.0] }); t.neq('1', "1"); t.truthy(0); t.falsy(()); t.falsy(false, "why");
    t.type(1, "int"); t.type(1, "i64"); t.type(#{}, "map"); t.near(0.1 + 0.2, 0.3); t.near(1, 2, 1); t.near(1, 1, "why");
    t.eq(t.errors(|| { throw "a.c " + t.id("item").len().sign(); }, "a.c"), "a.c 1");
    t.errors(|| use_item("a:dud"), "boom"); t.errors(|| use_item("a:box"), "boom"); t.errors(|| [][1], "index");
    t.neq(t.id("item"), t.id("item")); t.neq(on("a:x", || 1), 1); t.neq(1..2, 1..3);
    t.eq(#{ at: vec2(1, 2) }, #{ at: vec2(1, 2) }); t.neq(vec2(1, 2), vec3(1, 2, 0)); t.near(vec3(1, 2, 3), vec3(1, 2, 3.0001));
    let ring = []; ring += [|| ring.len()]; let link = ring[0]; t.eq(link, link);
});"#;

#[test]
fn every_way_of_failing_fails() {
    assert_all_fail(FAILING);
}

#[test]
fn a_script_that_never_ends_fails_its_test() {
    assert_all_fail(&[
        ("t.eq(1, 1); t.errors(|| { loop {} }, \"\")", &["budget"]),
        ("emit(\"a:spin\"); t.eq(1, 1)", &["budget"]),
    ]);
}

fn assert_all_fail(failing: &[(&str, &[&str])]) {
    let tests: String = failing
        .iter()
        .zip(1..)
        .map(|((body, _), number)| format!("test(\"n{number}\", |t| {{ {body} }});\n"))
        .collect();
    let suite = format!("{tests}{PASSING}");
    let project =
        Project::new(&[("packs/a/main.rhai", PACK), ("harness/cases/s.rhai", &suite), ("hooks/look.rhai", "")]);
    let mut live = project.live();
    let log = live.send("test") + live.ticks(30).as_str();
    for report in [&project.run(|_| {}).unwrap(), &live.control.last_tests().unwrap()] {
        for (test, (_, says)) in report.tests().zip(failing) {
            assert_says(&test.to_string(), &[&[&*format!("FAIL [s] {}: ", test.name)], *says].concat());
        }
        assert_eq!((report.totals.passed, report.totals.failed, report.ok), (1, failing.len(), false));
    }
    assert_eq!(log.lines().filter(|line| line.starts_with("tests: ")).count(), 1);
    let screen = live.kernel.take_announcements();
    assert!(
        screen[0].starts_with("FAIL [s] n1") && screen.last().unwrap().starts_with("tests: 1 passed"),
        "{screen:?}"
    );
}

#[test]
fn each_skip_has_a_direction_a_line_and_a_remedy() {
    let suite = r#"test("in", |t| { t.need("world"); t.eq(1, 1); });
        test("in too", |t| { try { t.need("world"); } catch { } t.fail(); });
        test("out", |t| { t.need_not("world"); t.eq(1, 1); });
        test("rich", |t| t.need("rich"));
        test("live", |t| t.need("live"));
        test("hook", |t| t.skip_hook("look", "a"));
        test("opt", |t| t.skip_opt_in("b"));
        test("set", |t| t.skip_setup("c"));
        test("odd", |t| t.skip_unanswerable("d"));
        test("vague", |t| t.skip("e"));"#;
    let project = Project::new(&[("harness/cases/s.rhai", suite), ("hooks/look.rhai", "")]);
    let report = project.run(|it| it.no_world = true).unwrap();
    let says = [
        "run: build unstamped; dev on, debug off; purse 1.2.3; generation 1; suites: s",
        "SKIP [s] in (world): no world is open",
        "SKIP [s] hook (hook look): a",
        "(opt-in): b",
        "(set-up): c",
        "(unanswerable): d",
        "(unstated): e",
        "tests: 1 passed, 0 failed, 9 skipped (10 total)",
        "tests: 9 skipped (1 needs a live host, 1 needs `rich`, 2 need a world, ",
        "1 did not say which)",
        "earn 100 gold",
        "run `hook look`",
        "no single run can measure everything",
    ];
    assert_says(&report.to_string(), &says);
    assert!(report.ok);
    assert_says(&project.live().send("test"), &["SKIP [s] out (not world): a world is open", "no single run"]);
    assert!(!project.run(|_| {}).unwrap().to_string().contains("no single run"));
}

#[test]
fn before_each_and_after_each_surround_a_test_and_can_fail_it_but_not_pass_it() {
    let suite = r#"let trail = "";
        before_each(|t| { t.eq(1, 1); pay(1); trail += "<"; });
        after_each(|t| { trail += ">"; t.neq(gold(), 13, "unlucky"); });
        test("empty", |t| 1);
        test("sees", |t| t.eq(trail, "<><"));
        test("spoils", |t| { pay(12); t.eq(1, 1); });"#;
    let report = Project::new(&[("harness/cases/s.rhai", suite)]).run(|_| {}).unwrap();
    assert_says(
        &report.to_string(),
        &["FAIL [s] empty: the test asserts nothing", "FAIL [s] spoils: unlucky", "1 passed, 2 failed"],
    );
}

#[test]
fn a_test_that_reaches_for_a_broken_pack_is_told_that_it_did_not_load() {
    for suite in [r#"test("x", |t| { t.need("world"); store::of("b"); });"#, r#"import "b:main" as b;"#] {
        let project = Project::new(&[("packs/b/main.rhai", "let = ;"), ("harness/cases/s.rhai", suite)]);
        assert_says(&project.run(|_| {}).unwrap().to_string(), &["FAIL [s] ", ": the pack `b` did not load"]);
    }
}

#[test]
fn a_pack_or_suite_that_is_broken_fails_the_run_and_stops_no_other() {
    let good = ("harness/cases/good.rhai", r#"test("x", |t| { t.need("world"); t.eq(1, 1); });"#);
    let cases = [
        (("harness/cases/bad.rhai", "\nlet = ;"), "FAIL [bad] the suite did not load"),
        (("harness/cases/bad.rhai", "test(\"x\", |t| t.eq(1, 1)); throw 1;"), "FAIL [bad] the suite did not load"),
        (("packs/b/main.rhai", "let = ;"), "the run FAILED: 1 problem"),
        (("packs/b/main.rhai", "on(\"world.ready\", || { throw 1; });"), "the run FAILED: 1 problem"),
    ];
    for (broken, says) in cases {
        let report = Project::new(&[good, broken]).run(|_| {}).unwrap();
        assert_says(&report.to_string(), &[says]);
        assert_eq!((report.ok, report.totals.passed), (false, 1));
        assert!(report.junit().contains("<failure") || report.junit().contains("<error"));
    }
}

#[test]
fn the_lack_of_a_world_is_told_by_its_kind_and_satisfies_only_a_test_that_is_about_it() {
    let suite = r#"test("forgot", |t| t.errors(|| pay(-1), "pay"));
        test("about it", |t| { t.need_not("world"); t.errors(|| pay(1), "needs a world"); });
        test("skips inside", |t| { t.errors(|| t.skip("why"), "skipped"); t.fail(); });
        test("waits", |t| t.eventually(1, || true));"#;
    let after = r#"after_each(|t| { pay(1); t.eq(gold(), 2, "after"); }); test("x", |t| t.eq(1, 1));"#;
    let waiting = ("packs/a/main.rhai", r#"on("tick", || store::get("k"));"#);
    let report = Project::new(&[waiting, ("harness/cases/s.rhai", suite), ("harness/cases/t.rhai", after)]).run(|_| {});
    let says =
        ["FAIL [s] forgot", "t.need(\"world\")", "SKIP [s] skips inside", "FAIL [t] x: after: expected 2", "2 passed"];
    assert_says(&report.unwrap().to_string(), &says);

    let pretending = ("packs/a/main.rhai", r#"on("tick", || throw "no world is open");"#);
    let report = Project::new(&[pretending, ("harness/cases/s.rhai", suite)]).run(|_| {});
    assert_says(&report.unwrap().to_string(), &["FAIL [s] waits: a handler of `a` failed"]);
}

#[test]
fn each_suite_finds_the_variables_of_every_pack_as_they_loaded() {
    let main = r#"let seen = [0]; let count = || seen.len(); on("a:x", || { seen.push(1); count.call() });
        on("a:swap", || count = || 99); let timer = on("a:x", || "on"); on("a:swap", || timer.cancel());"#;
    let suite = r#"test("x", |t| { t.eq(ask("a:x"), [2, "on"]); emit("a:swap"); t.eq(ask("a:x"), [99]); });"#;
    let files = [
        ("packs/a/main.rhai", main),
        ("packs/b/main.rhai", ""),
        ("packs/a/tests/s.rhai", suite),
        ("packs/b/tests/s.rhai", suite),
    ];
    let report = Project::new(&files).run(|_| {}).unwrap();
    assert_eq!((report.ok, report.totals.passed), (true, 2), "{report}");
}

#[test]
fn a_headless_test_fails_if_its_world_cannot_be_left() {
    let pack = r#"on("world.left", || content::get("item", store::get("held", "a:axe")).id.len() / (7 - gold()));
        define("item", #{ id: "axe" });"#;
    let suite = r#"test("sound", |t| { t.need("world"); let id = t.id("item"); define("item", #{ id: id });
            store::set("held", id); t.eq(gold(), 0); });
        test("throws", |t| { t.need("world"); pay(7); t.eq(gold(), 7); });
        test("unsaved", |t| { t.need("world"); pay(1); t.eq(gold(), 1); });
        test("no world", |t| t.eq(1, 1));"#;
    let project = Project::new(&[("packs/a/main.rhai", pack), ("packs/a/tests/s.rhai", suite)]);
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Forgetful {
        #[serde(skip_deserializing)]
        has_one: bool,
    }
    let builder = project.builder().saved_state(|game| Forgetful { has_one: game.gold == 1 }, |_, _| {});
    let report = crate::rig::harness().tests(builder).unwrap().run(&Default::default(), |_| {}).unwrap();
    let expected = [
        "FAIL [a/s] throws: a handler of `a` failed",
        "as the world closed after the test (packs/a/main.rhai:1)",
        "FAIL [a/s] unsaved: the world did not close",
        "2 passed, 2 failed",
    ];
    assert_says(&report.to_string(), &expected);
}

#[test]
fn a_disabled_packs_suites_are_skipped_aloud() {
    let project = Project::new(&[
        ("packs/a/tests/s.rhai", r#"test("sums", |t| t.eq(1, 1));"#),
        ("packs/b/main.rhai", ""),
        ("packs/b/tests/s.rhai", r#"import "tests/helper"; test("prices", |t| t.fail());"#),
        ("packs/b/tests/helper.rhai", "fn price() { 1 }"),
        ("packs.ron", r#"(disabled: ["b"])"#),
    ]);
    let expected =
        ["SKIP [b/s] the whole suite (pack b): `b` is disabled", "1 passed, 0 failed, 1 skipped", "enable `b`"];
    assert_says(&project.run(|_| {}).unwrap().to_string(), &expected);
    assert_says(&project.live().send("test"), &expected);

    let totals = |filter: &str| {
        project.run(|it| it.filter = Some(filter.into())).map(|it| (it.totals.passed, it.totals.skipped))
    };
    assert_eq!(["sums", "prices", "nothing"].map(|filter| totals(filter).ok()), [Some((1, 0)), Some((0, 1)), None]);
    assert_eq!(project.run(|it| it.suites = vec!["b".into()]).unwrap().outcome, rekindle_harness::Outcome::NotMeasured);
}

#[test]
fn further_failures_are_listed_once_each_up_to_ten_in_all() {
    let suite = r#"test("many", |t| for n in 0..30 { try { t.fail(n / 2); } catch { } });
        test("own", |t| { on("a:x", || t.fail("own")); emit("a:x"); });
        test("and a pack's", |t| { emit("a:boom"); t.fail("own"); });
        test("skip inside", |t| { on("a:x", || t.skip("why")); emit("a:x"); });
        test("stopped", |t| t.errors(|| exit(), "exit"));"#;
    let report = Project::new(&[("packs/a/main.rhai", PACK), ("harness/cases/s.rhai", suite)]).run(|_| {}).unwrap();
    let further = report.tests().map(|test| test.to_string().matches("also: ").count());
    assert_eq!((Vec::from_iter(further), report.totals.skipped), (vec![9, 0, 1, 0, 0], 1), "{report}");
    assert_says(&report.to_string(), &["stopped: `exit` is not available"]);
}

#[test]
fn a_report_has_the_tests_own_assertions_whether_they_held_or_not_and_its_time() {
    let before = "before_each(|t| t.eq(1, 1)); after_each(|t| t.eq(1, 1));";
    let suite = format!(r#"{before} test("x", |t| {{ t.eq(1, 1); t.eq(1, 1); t.eq(1, 2); }});"#);
    let stuck = r#"before_each(|t| { t.eq(1, 1); after(0.1, || throw 1); t.advance(1); }); test("x", |t| 1);"#;
    let project = Project::new(&[("harness/cases/s.rhai", &suite), ("harness/cases/t.rhai", stuck)]);
    let report = project.run(|_| {}).unwrap();
    assert_eq!(Vec::from_iter(report.tests().map(|test| test.assertions)), [3, 0]);
    assert!(report.tests().all(|test| test.seconds > 0.0));
}

#[test]
fn a_before_each_gets_a_world_however_it_comes_to_miss_one() {
    let pack = ("packs/a/main.rhai", r#"on("a:pay", || pay(1));"#);
    let bodies = [
        r#"emit("a:pay")"#,
        r#"t.errors(|| { pay(1); throw "paid"; }, "paid")"#,
        "after(0.1, || pay(1)); t.advance(1)",
    ];
    for body in bodies {
        let suite = format!(r#"before_each(|t| {{ {body} }}); test("x", |t| t.eq(gold(), 1));"#);
        let report = Project::new(&[pack, ("harness/cases/s.rhai", &suite)]).run(|_| {}).unwrap();
        assert_eq!(report.totals.passed, 1, "{report}");
    }
}

#[test]
fn a_skipped_test_is_not_failed_by_an_after_each_that_misses_the_same() {
    let suite = r#"after_each(|t| t.eq(gold(), 100)); test("x", |t| t.need("rich"));"#;
    let report = Project::new(&[("harness/cases/s.rhai", suite)]).run(|_| {}).unwrap();
    assert_says(&report.to_string(), &["SKIP [s] x (rich)", "0 failed"]);
}

#[test]
fn a_diff_is_for_long_strings_and_has_twenty_lines_at_most() {
    let details = |empty: &str, length: usize| {
        let suite = format!(
            r#"test("x", |t| {{ let a = {empty}; let b = a; a.pad({length}, 'a'); b.pad({length}, 'b'); t.eq(a, b); }});"#
        );
        let report = Project::new(&[("harness/cases/s.rhai", &suite)]).run(|_| {}).unwrap();
        report.suites[0].tests[0].failure().unwrap().details.clone()
    };
    assert_eq!([40, 41].map(|length| details("\"\"", length).len()), [0, 3]);
    assert_eq!(details("[]", 20)[19..], ["at [19]: expected 'b', got 'a'"]);
    assert_eq!(details("[]", 30)[19..], ["at [19]: expected 'b', got 'a'", "and more"]);
}

#[test]
fn a_warning_fails_no_test() {
    let suite = r#"test("x", |t| { t.need("world"); schedule(0.1, "a:unheard"); t.advance(0.3); t.eq(1, 1); });"#;
    let project = Project::new(&[("packs/a/tests/s.rhai", suite)]);
    let report = project.run(|_| {}).unwrap();
    assert_says(&report.suites[0].tests[0].output.concat(), &["nothing handles it"]);
    assert_eq!(report.totals.passed, 1, "{report}");
    let mut live = project.live();
    assert_says(&(live.send("test") + live.ticks(5).as_str()), &["nothing handles it", "1 passed"]);
}

#[test]
fn a_live_test_fails_for_what_a_pack_does_while_it_waits_and_for_nothing_else() {
    let cases = [
        (r#"on("tick", || throw "bug");"#, "status", "FAIL [s] x: a handler of `a` failed: bug"),
        (r#"on("tick", || pay(1));"#, "status", "1 passed"),
        ("", r#"eval throw "slip""#, "1 passed"),
    ];
    for (pack, line, says) in cases {
        let suite = r#"test("x", |t| { t.advance(0.3); t.eq(1, 1); });"#;
        let mut live = Project::new(&[("packs/a/main.rhai", pack), ("harness/cases/s.rhai", suite)]).live();
        for line in ["world close", "test", line] {
            live.send(line);
        }
        assert_says(&live.ticks(5), &[says]);
    }
}

#[test]
fn a_value_of_the_hosts_equals_its_like_and_nothing_of_another_type() {
    #[derive(Clone, Debug, PartialEq)]
    struct Coin(i64);
    let suite = r#"test("x", |t| { t.eq(coin(1), coin(1)); t.neq(coin(1), coin(2)); t.neq(coin(1), 1); t.neq(coin(1), 1..2); });"#;
    let project = Project::new(&[("harness/cases/s.rhai", suite)]);
    let builder = project.builder().opaque::<Coin>().pure("coin", |worth: i64| rekindle::Opaque(Coin(worth)));
    let report = crate::rig::harness().tests(builder).unwrap().run(&Default::default(), |_| {}).unwrap();
    assert_eq!(report.totals.passed, 1, "{report}");
}
