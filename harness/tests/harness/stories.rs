//! Tests and hooks that let time pass, and the tasks that they meet.

use rekindle_harness::Verdict;

use crate::rig::{Project, assert_says};

const PACK: &str = r#"let visits = 0;
fn tale(coins) {
    task::wait(2);
    store::set("done", coins);
    store::set("reply", task::wait_for("a:reply").n);
}
fn begin() { task::start("tale", tale, [3]); }
action("begin", "", || { visits += 1; begin() });
action("dud", "", || throw "no such luck");
action("typo", "", || nothing());
on("a:visits", || visits);
on("world.left", || store::set("left", true));
migrate(2, |data| #{ gold: data.coins * 2 });"#;

fn project(suite: &str) -> Project {
    Project::new(&[("packs/a/main.rhai", PACK), ("packs/a/tests/t.rhai", suite)])
}

/// `None` if the one test passes.
fn failure(project: &Project) -> Option<String> {
    let report = project.run(|_| {}).unwrap();
    match &report.suites[0].tests[0].verdict {
        Verdict::Passed => None,
        Verdict::Failed(failure) => Some(failure.to_string()),
        skipped => panic!("{skipped:?}"),
    }
}

fn in_a_world(body: &str) -> String {
    format!("test(\"t\", |t| {{ t.need(\"world\");\n{body} }});")
}

#[test]
fn a_test_reads_like_the_story() {
    let stories = [
        in_a_world(
            r#"t.perform("begin"); t.advance(1.99); t.eq([time::now(), store::get("done")], [1.99, ()]);
            pay(5); t.restart();
            t.eq([ask("a:visits"), gold(), store::get("left"), task::keys()], [[0], 0, true, ["tale"]]);
            for n in 0..2 { t.advance(0.005); } t.eq(store::get("done"), 3);
            emit("a:reply", #{ n: 7 }); t.eq(store::get("reply"), 7);"#,
        ),
        r#"fn pass(t, s) { t.advance(s); s } before_each(|t| { t.need("world"); pass(t, 1); });
        test("t", |t| { let f = |s| pass(t, s); t.eq(1 + f.call(2), time::now()); });"#
            .into(),
        in_a_world(r#"t.errors(|| t.perform("dud"), "no such luck");"#),
        in_a_world(r#"after(1, || t.eq(1, 1)); on("a:never", || t.fail()); t.advance(1);"#),
        in_a_world(r#"let forbid = |it| it.fail(); on("a:never", forbid.curry(t)); t.assert(true);"#),
        in_a_world(r#"let spy = #{ t: t, hits: 0 }; on("a:never", || spy.hits += 1); t.eq(spy.hits, 0);"#),
        in_a_world(
            r#"let spy = #{ seen: [], check: || t.eq(this.seen, []) };
            on("a:never", |ev| spy.seen.push(ev)); spy.check();"#,
        ),
        format!(
            "fn own() {{ task::wait(1); store::set(\"x\", 1); }} {}",
            in_a_world(r#"task::start("own", own); t.restart(); t.advance(1); t.eq(store::get("x"), 1);"#)
        ),
        r#"test("t", |t| { t.open_save("old"); t.eq([store::get("gold"), time::now()], [8, 2.5]); });"#.into(),
    ];
    for story in stories {
        let project = project(&story);
        project.write("packs/a/tests/old/_world.ron", "(format: 1, clock: 2.5)");
        let old = r#"(format: 1, pack_version: "0.1.0", state_version: 1, initialised: true, data: {"coins": 4})"#;
        project.write("packs/a/tests/old/a.ron", old);
        assert_eq!(failure(&project), None, "{story}");
        assert_eq!(project.0.path().join("packs/a/tests/old").read_dir().unwrap().count(), 2);
    }
}

#[test]
fn a_story_that_goes_wrong_says_where() {
    let cases = [
        ("t.advance(1); t.eq(1, 2);", "expected 2"),
        ("t.advance(1);", "asserts nothing"),
        ("t.assert(true); after(4, || t.eq(1, 1));", "still pending"),
        ("t.assert(true); let check = || t.eq(1, 1); after(4, || check.call());", "still pending"),
        ("t.assert(true); let check = || t.eq(1, 1); on(\"a:never\", || check.call());", "still pending"),
        ("t.assert(true); let check = |it| it.eq(1, 1); after(4, check.curry(t));", "still pending"),
        ("t.assert(true); let all = [|| t.eq(1, 1)]; after(4, || for it in all { it.call(); });", "still pending"),
        ("t.assert(true); let spy = #{ check: || t.eq(1, 1) }; after(4, || spy.check());", "still pending"),
        ("t.assert(true); let all = [#{ a: 1, ok: || t.eq(1, 1) }]; after(4, || all[0].ok.call());", "still pending"),
        ("t.assert(true); on(\"a:never\", |ev| t.eq(ev.n, 1));", "still pending"),
        ("let n = 2; t.eventually(1, || n > 1 && n + 1 == 4);", "compared: 3 == 4"),
        ("t.assert(true); try { [1].map(|n| t.advance(n)); } catch {}", "cannot do from here"),
        ("t.assert(true); after(0, || t.advance(1)); t.advance(1);", "cannot do from here"),
        ("t.assert(true); t.perform(\"dud\");", "no such luck"),
        ("t.errors(|| t.perform(\"typo\"), \"nothing\");", "function not found"),
        ("t.errors(|| t.perform(\"begn\"), \"begn\");", "did you mean `begin`"),
        ("t.open_save(\"none\");", "cannot open the save"),
        ("t.assert(true); task::wait(1);", "t.advance"),
        ("t.perform(\"begin\"); t.advance(2); emit(\"a:reply\", 1); t.assert(true);", "a handler of `a` failed"),
    ];
    for (body, why) in cases {
        assert_says(&failure(&project(&in_a_world(body))).expect(body), &[why]);
    }
}

#[test]
fn a_live_test_has_its_own_tasks_and_leaves_the_games_alone() {
    let suite = in_a_world(
        r#"emit("a:reply", #{ n: 7 }); t.eq([store::remove("reply"), task::keys()], [7, []]);
        store::remove("done"); t.perform("begin"); t.advance(2); t.eq(store::get("done"), 3); t.restart();"#,
    );
    let mut live = project(&suite).live();
    live.send("begin");
    live.ticks(20);
    live.send("value store/a/done 1");
    live.send("test");
    assert_says(&live.send("observers"), &["test [a/t]"]);
    assert_says(&live.ticks(20), &["the host is live", "0 passed, 0 failed, 1 skipped"]);
    assert_says(&live.send("values"), &["store/a/done", " 1"]);
    assert_says(
        &live.send("tasks"),
        &["1 task", "a:tale", "waits for a:reply", "tale at packs/a/main.rhai:5", "coins"],
    );
}

#[test]
fn a_hook_waits_as_an_observer_and_may_not_move_tasks_unless_it_writes() {
    let hook = |body: &str| format!("import \"a:main\" as a; hook(#{{ about: \"About\" }}, |h| {{ {body} }});");
    let project = project("");
    project.write("hooks/wait.rhai", &hook(r#"let was = time::now(); h.advance(1); h.value("s", time::now() - was);"#));
    project.write("hooks/quit.rhai", &hook(r#"h.perform("quit");"#));
    project.write("hooks/start.rhai", &hook("a::begin();"));
    project.write("hooks/wake.rhai", &hook(r#"emit("a:reply", #{ n: 1 });"#));
    let mut live = project.live();
    assert_eq!(live.send("hook wait"), "");
    live.send("reload");
    assert_says(&live.until("REFUSED"), &["wait \"About\""]);
    assert_says(&live.ticks(10), &["BEGIN wait", "VALUE s = 1.0", "END wait"]);
    assert_says(&live.send("hook start"), &["`task::start` changes the save"]);
    assert_says(&live.send("hook quit"), &["the harness's own action"]);
    live.send("begin");
    live.ticks(20);
    assert_says(&live.send("hook wake"), &["would wake a task"]);
    assert_says(&live.send("tasks"), &["a:tale"]);
}

#[test]
fn the_console_steps_a_paused_world_and_gives_way_to_a_packs_action() {
    let main = r#"on("pack.init", || schedule(1, "a:x", #{ n: 1 }, "k")); on("a:x", || print("due"));
        action("tasks", "", || print("my own list"));"#;
    let mut live = Project::new(&[("packs/a/main.rhai", main)]).live();
    live.send("pause");
    assert_says(&live.send("step 4"), &["4 ticks passed"]);
    assert_says(&live.send("scheduled"), &["1 scheduled event", "in 0.80 s", "a:x", "\"k\""]);
    assert_says(&live.send("advance 0.8"), &["due"]);
    for (line, why) in
        [("step -1", "no whole number"), ("advance soon", "no number"), ("advance 1e9", "at most an hour")]
    {
        assert_says(&live.send(line), &[why]);
    }
    assert_eq!(live.send("tasks"), "[a] my own list\n");
}

#[test]
fn a_test_that_skips_itself_has_not_been_mended() {
    let project = project(r#"test("t", |t| { t.need("world"); t.eq(gold(), 1); });"#);
    let mut live = project.live();
    for (line, is_failing) in
        [("world open", true), ("world close", true), ("world open", true), ("eval pay(1)", false)]
    {
        live.send(line);
        live.send("test");
        assert_eq!(live.control.failing_suites().len(), usize::from(is_failing), "after `{line}`");
    }
}
