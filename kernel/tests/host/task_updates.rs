//! What a pack can do about its tasks: migrate them, and hear of those that fail or are lost.

use crate::rig::{Project, Rig, Said, assert_holds};
use crate::task_edits::edit;
use crate::tasks::{playing, restart, telling};

const JOB: &str = r#"
    fn travel(id, days) { task::wait(days); say(`back from ${id}`); }
    fn job(id) { let days = 9; for place in [id, "b:mill"] { travel(id, 1); say(place); } }
    on("pack.init", || {
        task::start("job/b:rats", job, ["b:rats"]);
        task::start("spare", job, ["b:none"]);
        schedule(1.5, "a:late", #{ id: "b:rats" }, "late/b:rats");
        schedule(1.5, "a:spare");
    });"#;

const UPDATE: &str = r#"
    fn journey(id, days) { task::wait(days); say(`back from ${id}`); }
    fn contract(id) { let days = 9; let bonus = random::int(1, 3); for place in [id, "b:barn"] { journey(id, 1); say(place + bonus); } }
    on("a:overdue", |ev| say(`${ev.id} overdue, ${task::keys("job/")} ${time_left("late/b:mice")}`));
    migrate_tasks(2, |task| {
        if task.key == "spare" { return; }
        task.key = "job/b:mice";
        task.function = "contract";
        task.calls = ["journey"];
        task.variables.id = "b:mice";
        task.variables.place = "b:mice";
        task.variables.bonus = 7;
        task.pending[0].items[1] = "b:barn";
        task
    });
    migrate_events(2, |event| if event.key != () {
        #{ key: "late/b:mice", event: "a:overdue", payload: #{ id: "b:mice" }, seconds: event.seconds + 0.25 }
    });"#;

const AFTER_THE_UPDATE: [&[&str]; 3] =
    [&["back from b:mice", "b:mice7"], &[], &[r#"b:mice overdue, ["job/b:mice"] "#, "back from b:mice", "b:barn7"]];

fn play_on(rig: &mut Rig) -> [Said; 3] {
    [1.0, 0.5, 0.5].map(|seconds| rig.pass(seconds))
}

#[test]
fn steps_reach_tasks_and_events_on_a_reload_in_a_snapshot_and_in_a_save() {
    let mut rig = playing(JOB);
    let (saved, snapshot) = (rig.kernel.export_world(&mut rig.said).unwrap(), rig.kernel.snapshot(&rig.said));
    assert_holds(&edit(&mut rig, UPDATE), &["ending 1 task, ending 1 scheduled event", "go on: a:job/b:mice"]);
    assert_eq!(play_on(&mut rig), AFTER_THE_UPDATE);

    rig.kernel.restore(&mut rig.said, &snapshot).unwrap();
    assert_eq!(play_on(&mut rig), AFTER_THE_UPDATE);

    rig.kernel.restore_world(&mut rig.said, saved).unwrap();
    restart(&mut rig);
    assert_eq!(play_on(&mut rig), AFTER_THE_UPDATE);
    assert!(!rig.log().contains("warning"));
}

#[test]
fn a_step_that_changes_nothing_keeps_times_turns_and_every_calls_own_variables() {
    let main = r#"fn inner(n) { task::wait(0.3); say(n); } fn tale() { let n = 1; inner(2); say(n); }
        on("pack.init", || for n in [5, 3, 4] { schedule(0.3, "a:due", #{ n: n }) }); on("a:due", |ev| say(ev.n));"#;
    let mut rig = telling(main);
    rig.pass(0.1);
    let steps = "migrate_tasks(2, |task| { print(task.variables); task }); migrate_events(2, |event| event);";
    assert_holds(&edit(&mut rig, &format!("{main} {steps}")), &[r#"#{"inner.n": 2, "n": 1}"#]);
    assert_eq!(rig.pass(0.2), ["5", "3", "4", "2", "1"]);
}

#[test]
fn a_step_can_follow_a_renamed_event_and_a_function_into_another_file() {
    let project = Project::new(&[(
        "a",
        "",
        r#"fn tale() { say(task::wait_for("a:reply").n); } on("pack.init", || task::start("t", tale));"#,
    )]);
    let mut rig = project.start_in("w");
    project.write("packs/a/tales.rhai", r#"fn tale() { say(task::wait_for("a:answer").n); }"#);
    let main = r#"import "tales"; on("a:go", || emit("a:answer", #{ n: 4 }));
        migrate_tasks(2, |task| #{ file: "a:tales", event: "a:answer" });"#;
    project.pack("a", "", main);
    assert_holds(&rig.sync(), &["tasks that go on: a:t"]);
    assert_eq!(rig.emit("a:go"), ["4"]);
}

#[test]
fn a_step_that_returns_nonsense_fails_and_leaves_all_as_it_was() {
    let cases = [
        ("tasks(2, |task| 5)", "for the task \"job/b:rats\", and the save is untouched: it returned"),
        ("tasks(2, |task| #{ key: \"one\" })", "another task has got the key \"one\""),
        ("tasks(2, |task| #{ varaibles: #{} })", "`variables`"),
        ("tasks(2, |task| #{ key: 1 })", "`key` must be a string, not 1"),
        ("tasks(2, |task| #{ variables: #{ f: || 1 } })", "cannot be saved"),
        ("tasks(2, |task| #{ seconds: () })", "neither an event nor a time"),
        ("tasks(2, |task| #{ event: \"a:x\" })", "must stay ()"),
        ("tasks(2, |task| #{ calls: [] })", "as many functions"),
        ("tasks(2, |task| #{ pending: [1] })", "no `for` in `job` can be at 1"),
        ("tasks(2, |task| { throw \"oops\" })", "oops"),
        ("events(2, |event| #{ event: \"tick\" })", "a pack cannot schedule `tick`"),
        ("events(2, |event| #{ key: \"one\" })", "two scheduled events have got the key"),
        ("events(2, |event| #{ seconds: -1 })", "seconds must be a number"),
        ("events(2, |it| it); migrate_events(2, |it| it)", "declared twice"),
    ];
    let mut rig = playing(JOB);
    for (step, error) in cases {
        assert_holds(&edit(&mut rig, &format!("{JOB} migrate_{step};")), &["reload FAILED", error]);
    }
    assert_eq!(rig.pass(1.0), ["back from b:rats", "b:rats", "back from b:none", "b:none"]);
}

#[test]
fn only_its_pack_hears_that_a_task_has_thrown_and_the_problem_stays_until_a_reload() {
    let main = r#"fn fight(foe) { let round = 2; throw "no " + foe; }
        fn saga(stage) { task::wait(1); stage += "!"; fight("wolf"); }
        on("pack.init", || task::start("k", saga, ["bandits"]));
        on("task.failed", |ev| say(`${ev.key} ${ev.function} ${ev.variables} ${ev.error} ${task::running("k")}`));"#;
    let project = Project::new(&[("a", "", main), ("b", "", r#"on("task.failed", || say("b"));"#)]);
    let mut rig = project.start_in("w");
    let before = rig.kernel.snapshot(&rig.said);
    for _ in 0..2 {
        rig.kernel.restore(&mut rig.said, &before).unwrap();
        assert_eq!(rig.kernel.status().problems, []);
        assert_eq!(rig.pass(1.0), [r#"k saga #{"foe": "wolf", "round": 2, "stage": "bandits!"} no wolf false"#]);
        let help = r#"the task "k" has ended, with foe = "wolf", round = 2, stage = "bandits!""#;
        assert_holds(&rig.log(), &["no wolf", help]);
        assert_holds(&rig.kernel.status().problems[0].to_string(), &["no wolf", help]);
    }
    project.pack("a", "", &format!("{main} "));
    rig.sync();
    assert_eq!(rig.kernel.status().problems, []);
}

#[test]
fn a_task_that_fails_at_once_is_told_of_after_the_handler_that_started_it() {
    let mut rig = playing(
        r#"fn tale(tries) { if tries < 2 { throw "again"; } say("works"); }
        on("a:go", || { task::start("t", tale, [0]); say("started"); });
        on("task.failed", |ev| task::start("t", tale, [ev.variables.tries + 1]));"#,
    );
    assert_eq!(rig.emit("a:go"), ["started", "works"]);
}

#[test]
fn a_task_that_is_started_again_only_to_fail_again_is_a_storm() {
    let main = r#"fn tale() { throw "again"; } on("a:go", || task::start("t", tale)); on("task.failed", || task::start("t", tale));"#;
    let mut budgets = rekindle::Budgets::default();
    budgets.events = 50;
    let mut rig = crate::rig::with(main, |builder| builder.budgets(budgets));
    rig.kernel.restore_world(&mut rig.said, Default::default()).unwrap();
    rig.emit("a:go");
    assert_holds(&rig.log(), &["again", "event storm"]);
}

#[test]
fn a_lost_task_tells_how_far_it_had_got() {
    let lost = r#"on("task.lost", |ev| say([ev.line, ev.event, ev.seconds]));"#;
    let waits = [
        ("wait(3)", "[2, (), 2.0]"),
        (r#"wait_for("a:x")"#, r#"[2, "a:x", ()]"#),
        (r#"wait_for_any(["a:x", "a:y"], 5)"#, r#"[2, ["a:x", "a:y"], 4.0]"#),
    ];
    for (wait, expected) in waits {
        let mut rig = telling(&format!("fn tale() {{\n task::{wait}; }}"));
        rig.pass(1.0);
        edit(&mut rig, lost);
        assert_eq!(rig.said, [expected]);
    }
}

#[test]
fn a_wait_for_any_gives_the_first_event_or_nothing() {
    let mut rig = telling(
        r#"fn tale() { loop { say([task::wait_for_any(["a:yes", "a:no", "a:no"], 2)]); } }
        on("a:both", || { emit("a:no", #{ why: 1 }); emit("a:yes"); });"#,
    );
    restart(&mut rig);
    let expected = [r#"[#{"event": "a:no", "payload": #{"why": 1}}]"#, r#"[#{"event": "a:yes", "payload": #{}}]"#];
    assert_eq!(rig.emit("a:both"), expected);
    assert_eq!(rig.pass(2.0), ["[()]"]);
    for (events, error) in [("[]", "1 to 100 events"), ("[1]", "a string, not 1"), (r#"["tik"]"#, "`tick`")] {
        assert_holds(&telling(&format!("fn tale() {{ task::wait_for_any({events}); }}")).log(), &[error]);
    }
}

#[test]
fn an_imported_function_can_be_a_task() {
    let main = r#"import "b:waves" as waves; let loading = has_world();
        on("a:go", || { say([loading, has_world()]); if has_world() { task::start("w", waves::run, [3]); } });
        on("a:secret", || task::start("s", waves::secret));"#;
    let project = Project::new(&[("a", r#"depends: {"b": "*"}"#, main), ("b", "", "")]);
    project.write("packs/b/waves.rhai", "fn run(n) { task::wait(1); say(n); } private fn secret() {}");
    let mut rig = project.start();
    assert_eq!(rig.emit("a:go"), ["[false, false]"]);
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_eq!(rig.emit("a:go"), ["[false, true]"]);
    restart(&mut rig);
    assert_eq!(rig.pass(1.0), ["3"]);
    rig.emit("a:secret");
    assert_holds(&rig.log(), &["`secret` is private to"]);
}

#[test]
fn a_statement_is_followed_into_another_packs_file() {
    let main = |tale: &str| {
        format!(r#"import "b:shop" as shop; fn tale() {{ {tale} }} on("pack.init", || task::start("t", tale));"#)
    };
    let project =
        Project::new(&[("a", r#"depends: {"b": "*"}"#, &main("shop::pay(5); task::wait(1);")), ("b", "", "")]);
    project.write("packs/b/shop.rhai", r#"fn pay(n) { book(n); } fn book(n) { store::set("paid", n); }"#);
    let mut rig = project.start_in("w");
    restart(&mut rig);
    project.pack("a", r#"depends: {"b": "*"}"#, &main("task::wait(1); shop::book(6);"));
    assert_holds(&rig.sync(), &["`shop::pay(5)` seems to have become `shop::book(6)`", "would run again"]);
}

#[test]
fn only_a_hosts_function_that_reads_may_cross_a_wait() {
    for (function, outcome) in [("look", "tasks that go on"), ("take", "would run again")] {
        let main = |tale: &str| format!(r#"fn tale() {{ {tale} }} on("pack.init", || task::start("t", tale));"#);
        let mut rig = crate::rig::with(&main(&format!("let n = {function}(); task::wait(1);")), |builder| {
            let look = |said: &Said, _: rekindle::Packs<Said>| said.len();
            builder.function("look", look).function("take", |said: &mut Said| said.pop())
        });
        rig.kernel.restore_world(&mut rig.said, Default::default()).unwrap();
        assert_holds(&edit(&mut rig, &main(&format!("task::wait(1); let n = {function}();"))), &[outcome]);
    }
}

#[test]
fn a_world_that_skips_a_release_ends_as_one_that_had_each() {
    let release = |variable: &str, later: &str, steps: &str| {
        format!(
            r#"fn leg() {{ {variable} task::wait(1); {later} }} fn route() {{ leg(); }}
            on("pack.init", || task::start("route", route)); {steps}"#
        )
    };
    let (computed, said) = ("let pay = random::int(7, 9);", "say(pay);");
    let second = "migrate_tasks(2, |task| { task.variables.pay = 2; task });";
    for first in [release("", "", ""), release("let pay = time::ticks();", said, "")] {
        for (change, expected) in [("task.variables.pay *= 10;", "20"), ("", "2")] {
            let third = release(computed, said, &format!("{second} migrate_tasks(3, |task| {{ {change} task }});"));
            let (mut patient, mut hasty) = (playing(&first), playing(&first));
            edit(&mut patient, &release(computed, said, second));
            for rig in [&mut patient, &mut hasty] {
                let log = edit(rig, &third);
                assert_eq!(rig.pass(1.0), [expected], "{first}\n{third}\n{log}");
            }
        }
    }
}

#[test]
fn an_older_release_sits_out_if_it_would_lose_what_a_newer_one_has_left_waiting() {
    let older = r#"on("t:here", || say("here")); on("a:gift_box", || 1);
        on("world.ready", || for crop in ["wheat"] { on(`a:ripe_${crop}`, || 1); });"#;
    let cases = [
        (
            r#"fn quest() { task::wait(1); say("done"); } on("pack.init", || task::start("q", quest));"#,
            "the task \"q\"",
        ),
        (r#"on("a:gift", || say("done")); on("pack.init", || schedule(1, "a:gift"));"#, "the scheduled event `a:gift`"),
        (r#"on("pack.init", || { store::set("n", 1); schedule(1, "a:ripe_wheat"); });"#, ""),
    ];
    for ((newer, loss), is_live) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let project = Project::new(&[]);
        let install = |version: &str, main: &str| {
            project.write("packs/a/main.rhai", main);
            project.write("packs/a/pack.ron", format!(r#"(id: "a", version: "{version}")"#));
        };
        install("1.1.0", newer);
        let mut rig = project.start_in("w");
        install("1.0.0", older);
        if !is_live {
            drop(rig);
            rig = project.start_in("w");
        }
        let log = rig.sync();
        rig.pass(2.0);
        assert_eq!(rig.emit("t:here").is_empty(), !loss.is_empty(), "{log}");
        drop(rig);
        if !loss.is_empty() {
            assert_holds(&log, &[&format!("1.0.0 would lose {loss} of a 1.1.0"), "sit out"]);
            install("1.1.0", newer);
            assert_eq!(project.start_in("w").pass(1.0), ["done"]);
        }
    }
}
