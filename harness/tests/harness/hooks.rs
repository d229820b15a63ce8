use serde_json::json;

use crate::rig::{Project, assert_says, harness};

fn hook(options: &str, body: &str) -> String {
    format!("hook(#{{ about: \"About\", {options} }}, |h| {{ {body} }});")
}

#[test]
fn a_block_has_its_parts_closes_when_the_hook_throws_and_cannot_be_forged() {
    let body = r#"h.note("a\nPASS forged"); h.value("v\n", "x\n#### END h"); h.check(true, "fine"); h.check(1, "odd"); throw "up\nPASS";"#;
    let mut live = Project::new(&[("hooks/h.rhai", &hook("", body))]).live();
    let expected = r#"#### BEGIN h
about: About
build unstamped; dev on, debug on; purse 1.2.3; generation 1
NOTE a\nPASS forged
VALUE v\n = "x\n#### END h"
PASS fine
FAIL odd (got 1, which is no bool)
FAIL it threw: up\nPASS (hooks/h.rhai:1:185)
tally: 1 passed, 2 failed
#### END h
"#;
    let column = hook("", body).find("throw").unwrap() + 1;
    assert_eq!(live.send("hook h"), expected.replace("185", &column.to_string()));
    let answer: serde_json::Value = serde_json::from_str(&live.send("hook h --json")).unwrap();
    assert_eq!(
        (&answer["outcome"], &answer["blocks"][0]["lines"][1]["value"]),
        (&json!("failed"), &json!("x\n#### END h"))
    );
}

#[test]
fn each_closed_gate_says_what_opens_it() {
    let files = [
        ("hooks/poke.rhai", &*hook("writes: true", "pay(100);")),
        ("hooks/rich.rhai", &hook(r#"needs: ["rich"]"#, "h.pass(\"rich\");")),
        ("hooks/typo.rhai", &hook(r#"needs: ["wrold"]"#, "")),
        ("hooks/void.rhai", &hook(r#"needs_not: ["world"]"#, "")),
    ];
    let project = Project::new(&files);
    assert_says(&project.live_with(harness().dev()).send("hook rich"), &["`debug` is off", "dev.ron"]);
    let mut live = project.live();
    assert_says(
        &live.send("hooks"),
        &["poke", "writes", "--allow-write poke", "earn 100 gold", "BROKEN", "`world`", "not to hold"],
    );
    assert_says(&live.send("hook --all"), &["CLOSED poke", "CLOSED rich", "FAIL it did not load", "CLOSED void"]);
    assert_says(&live.send("hook pok"), &["did you mean `poke`"]);
    assert_says(&live.send("hook poke --allow-write poke"), &["cannot be opened from here"]);
    assert_eq!(live.game.gold, 0);
    project.write("dev.ron", r#"(writes: ["poke"])"#);
    assert_says(&live.send("hook poke rich"), &["#### END poke", "PASS rich"]);
}

#[test]
fn a_hook_that_did_not_declare_writes_cannot_write_by_any_road() {
    let pack = r#"on("a:pay", || pay(1)); on("a:keep", || store::set("k", 1)); on("a:later", || after(1, || pay(1)));"#;
    let roads = [
        "pay(1);",
        "store::of(\"a\").set(\"k\", 1);",
        "emit(\"a:pay\");",
        "ask(\"a:keep\");",
        "emit(\"a:later\");",
        "h.observe(\"o\", 1, |o| { pay(1); true });",
        "h.on(\"tick\", || emit(\"a:keep\")); h.observe(\"o\", 0.2, |o| o.last);",
    ];
    for road in roads {
        let project = Project::new(&[("packs/a/main.rhai", pack), ("hooks/h.rhai", &hook("", road))]);
        let mut live = project.live_with(harness().debug().allow_writes(["h"]));
        assert_says(&(live.send("hook h") + live.ticks(20).as_str()), &["did not declare `writes: true`"]);
        assert_eq!(
            (
                live.game.gold,
                live.ask(json!({ "op": "values", "names": ["store/a/k"] })).unwrap()["values"][0]["value"].take()
            ),
            (0, json!(null))
        );
        assert_eq!(live.send("eval emit(\"a:pay\"); gold()"), "= 1\n");
    }
}

#[test]
fn observers_print_blocks_of_their_own_and_hold_a_save_back_until_they_end() {
    let body = r#"let ticks = 0; h.on("tick", || { ticks += 1; h.note("late"); });
        h.observe("slow", 1, |o| { if o.last { o.value("ticks", ticks); } o.last });
        h.observe("quick", 5, |o| { o.note(o.elapsed); o.elapsed >= 0.2 });"#;
    let project = Project::new(&[("hooks/h.rhai", &hook("", body)), ("hooks/w.rhai", &hook("writes: true", ""))]);
    let mut live = project.live_with(harness().debug().allow_writes(["w"]));
    assert_says(&live.send("hook --all"), &["still watching: h-1 \"slow\"", "still watching: h-2", "#### END h\n"]);
    assert_says(&live.ticks(4), &["#### BEGIN h-2", "NOTE late", "NOTE 0.1\nNOTE 0.2\n", "#### END h-2"]);
    project.write("packs/a/main.rhai", "1;");
    assert_says(&live.until("REFUSED"), &["1 observer alive: h \"slow\" (", "s old, ends within 0.6 s)"]);
    assert!(live.kernel.press(&mut live.game, "F9"));
    live.until("REFUSED");
    assert_says(&live.ticks(6), &["VALUE ticks = 10", "#### END h-1", "#### BEGIN w"]);
    live.until("reloaded: a");
    assert_eq!(live.kernel.status().subscriptions, 0);
}

#[test]
fn an_observer_lets_go_however_it_ends() {
    let endings = [
        ("{ throw \"up\"; }", "observers", "FAIL it threw: up"),
        ("false", "observers", "FAIL it ran out after 0.3 s"),
        ("false", "reload --force", "cut short: cancelled by a forced reload"),
        ("false", "world close", "cut short: it needs `world`"),
        ("false", "world open other", "cut short: the world was closed"),
        ("false", "quit", "cut short: the host is quitting"),
    ];
    for (watch, line, says) in endings {
        let body = format!("h.observe(\"o\", 0.3, |o| {watch});");
        let project = Project::new(&[("hooks/h.rhai", &hook(r#"needs: ["world"]"#, &body))]);
        let mut live = project.live();
        live.send("hook h");
        assert_says(&(live.send(line) + live.ticks(3).as_str()), &["#### BEGIN h-1", says, "#### END h-1"]);
        assert_eq!(live.kernel.status().observers, []);
    }
}

#[test]
fn only_a_hook_that_neither_needs_a_world_nor_writes_watches_on_in_the_next() {
    let watch = r#"h.on("world.ready", || h.note("next")); h.observe("o", 0.3, |o| o.last);"#;
    let pay = r#"h.on("world.ready", || pay(1)); h.observe("o", 0.3, |o| { pay(1); o.last });"#;
    let project = Project::new(&[("hooks/h.rhai", &hook("", watch)), ("hooks/w.rhai", &hook("writes: true", pay))]);
    let mut live = project.live_with(harness().debug().allow_writes(["w"]));
    ["hook w", "hook --all"].iter().for_each(|line| _ = live.send(line));
    let log = live.send("world open other") + live.ticks(3).as_str();
    assert_says(
        &log,
        &["#### BEGIN w-1", "cut short", "#### BEGIN h-1", "NOTE next\ntally", "CLOSED w: the world was"],
    );
    assert_eq!(live.game.gold, 0);
}

#[test]
fn a_new_hook_is_picked_up_and_a_probe_cannot_judge() {
    let probe = r#"probe(#{ about: "Dumps" }, |h| { h.value("gold", gold()); h.pass("good"); });"#;
    let project = Project::new(&[("harness/probes/p.rhai", probe), ("harness/cases/fence.rhai", "")]);
    let mut live = project.live();
    assert_says(&live.send("probe p"), &["VALUE gold = 0", "FAIL it threw: a probe dumps, and never judges"]);
    project.write("hooks/new.rhai", &hook("", "h.pass(\"new\");"));
    project.write("harness/cases/fence.rhai", r#"test("x", |t| t.eq(1, 1));"#);
    live.until("tests: ");
    assert_says(&live.send("hook new"), &["PASS new"]);
}

#[test]
fn a_check_that_never_ran_fails_its_hook() {
    let pending = [
        r#"after(4, || h.check(false, "no"));"#,
        r#"every(4, || h.value("y", 2)); h.advance(0.2);"#,
        r#"let look = || h.check(false, "no"); after(4, || look.call());"#,
        r#"h.on("a:never", |ev| h.check(ev.n == 1, "one")); h.observe("o", 0.2, |o| o.last);"#,
        r#"h.observe("o", 0.2, |o| { after(4, || o.pass("late")); true });"#,
    ];
    let complete = [
        r#"after(0.1, || h.check(true, "yes")); h.advance(0.3);"#,
        r#"after(0.2, || h.check(true, "yes")); h.observe("short", 1, |o| true); h.observe("o", 0.4, |o| o.last);"#,
        r#"h.on("a:never", || h.fail("it came")); h.on("a:never", |ev| h.value("n", ev.n));"#,
        r#"after(4, || h.note("slow")); after(4, || gold());"#,
        r#"let again = (); again = || { h.note("slow"); after(4, again); }; after(4, || again.call());"#,
    ];
    for body in pending.iter().chain(&complete) {
        let mut live = Project::new(&[("hooks/h.rhai", &hook("", &format!("h.value(\"x\", 1); {body}")))]).live();
        let log = live.send("hook h") + live.ticks(6).as_str();
        if pending.contains(body) {
            assert_says(&log, &["FAIL it ended with a check", "never ran (hooks/h.rhai:1:", "h.advance", "1 failed"]);
        } else {
            assert!(log.contains("#### END h") && !log.contains("FAIL"), "{body}\n{log}");
        }
    }

    let failing = hook("", &format!("{} h.fail(1);", pending[0]));
    assert_says(&Project::new(&[("hooks/h.rhai", &failing)]).live().send("hook h"), &["0 passed, 1 failed"]);

    let mut live = Project::new(&[("hooks/h.rhai", &hook("", &format!("{} h.advance(9);", pending[0])))]).live();
    live.send("hook h");
    assert_says(&(live.send("reload --force") + live.ticks(1).as_str()), &["cut short", "0 passed, 0 failed"]);
}

#[test]
fn only_a_block_with_a_failure_is_an_error() {
    let files = [("hooks/good.rhai", &*hook("", "h.pass(1);")), ("hooks/bad.rhai", &hook("", "h.fail(1);"))];
    let errors = Project::new(&files).live().send_for_errors("hook good bad");
    assert!(errors.contains("BEGIN bad") && !errors.contains("BEGIN good"), "{errors}");
}

#[test]
fn the_log_says_when_hooks_that_write_have_to_wait() {
    let watches = "h.observe(\"o\", 1, |o| o.last);";
    let cases = [
        (watches, true, "", true),
        (watches, true, "--json", false),
        (watches, false, "", false),
        ("", true, "", false),
    ];
    for (body, writes, flag, is_said) in cases {
        let other = hook(&format!("writes: {writes}"), "");
        let project = Project::new(&[("hooks/h.rhai", &hook("", body)), ("hooks/w.rhai", &other)]);
        let log = project.live_with(harness().debug().allow_writes(["w"])).send(&format!("hook --all {flag}"));
        assert_eq!(log.contains("the hooks that write follow"), is_said, "{log}");
    }
}

#[test]
fn a_long_block_is_cut_but_keeps_its_first_failure_and_its_tally() {
    let body = r#"for n in 0..5002 { h.pass(n); } h.fail("first"); h.fail("second");"#;
    let log = Project::new(&[("hooks/h.rhai", &hook("", body))]).live().send("hook h");
    assert_says(&log, &["PASS 4999\nFAIL first\nNOTE 3 more lines were dropped\ntally: 5002 passed, 2 failed"]);
}

#[test]
fn a_value_is_cut_in_the_json_when_it_is_in_the_text() {
    let body = r#"for length in [3998, 9000] { let s = ""; s.pad(length, 'x'); h.value("s", s); }"#;
    let answer =
        Project::new(&[("hooks/h.rhai", &hook("", body))]).live().ask(json!({ "op": "hook_run", "ids": ["h"] }));
    let lines = &answer.unwrap()["blocks"][0]["lines"];
    assert_eq!(lines[0]["value"], "x".repeat(3998));
    assert!(lines[1]["value"].as_str().unwrap().ends_with('…'), "{}", lines[1]);
}

#[test]
fn a_hook_may_have_a_hundred_observers_that_watch_for_a_day() {
    for (count, seconds, is_refused) in [(100, 86_400, false), (101, 1, true), (1, 86_401, true)] {
        let body = format!("for n in 0..{count} {{ h.observe(\"o\", {seconds}, |o| true); }}");
        let log = Project::new(&[("hooks/h.rhai", &hook("", &body))]).live().send("hook h");
        assert_eq!(log.contains("FAIL it threw: a hook may have 100 observers"), is_refused, "{log}");
    }
}

#[test]
fn whoever_waits_for_a_hook_is_answered_when_it_is_cancelled_or_the_host_ends() {
    let mut live = Project::new(&[("hooks/h.rhai", &hook("", "h.pass(1); h.advance(9);"))]).live();
    let [mine, other] =
        ["mine", "other"].map(|ticket| live.request(json!({ "op": "hook_run", "ids": ["h"], "ticket": ticket })));
    live.ask(json!({ "op": "cancel", "ticket": "mine" })).unwrap();
    assert_eq!(mine.try_recv().unwrap().unwrap()["outcome"], "not_measured");
    drop(live);
    assert_says(&other.try_recv().unwrap().unwrap_err().to_string(), &["the host has ended"]);
}
