//! Tasks in code that stays as it is.

use rekindle::{Budgets, Kernel, Opaque, SavedWorld};

use crate::rig::{Project, Rig, Said, assert_holds, with};

/// The one pack `a` in a new world, in which `fn tale()` has been started.
pub fn telling(main: &str) -> Rig {
    playing(&format!("{main}\non(\"pack.init\", || task::start(\"tale\", tale));"))
}

pub fn playing(main: &str) -> Rig {
    let mut rig = with(main, |builder| builder);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    rig
}

/// Goes through the text of a save.
pub fn restart(rig: &mut Rig) {
    let saved = rig.kernel.export_world(&mut rig.said).unwrap();
    rig.kernel.restore_world(&mut rig.said, saved).unwrap();
}

/// What is said in so many seconds, with a restart before each.
fn with_restarts(rig: &mut Rig, seconds: usize) -> Said {
    let mut said = Said::new();
    for _ in 0..seconds {
        restart(rig);
        said.extend(rig.pass(1.0));
    }
    assert_eq!(rig.log(), "");
    said
}

#[test]
fn tasks_wake_by_time_then_by_pack_and_then_by_how_long_they_have_waited() {
    let main = |pack: &str| {
        format!(
            r#"fn nap(key, seconds) {{ task::wait(seconds); say("{pack} " + key); }}
            on("pack.init", || for it in [["z", 1], ["y", 1], ["early", 0.5], ["now", 0]] {{ task::start(it[0], nap, it) }});"#
        )
    };
    let project = Project::new(&[("b", "", &main("b")), ("a", r#"depends: {"b": "*"}"#, &main("a"))]);
    let mut rig = project.start_in("w");
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_eq!(rig.pass(0.0), ["a now", "b now"]);
    assert_eq!(rig.pass(1.0), ["a early", "b early", "a z", "a y", "b z", "b y"]);
}

#[test]
fn a_wait_of_no_time_lasts_until_the_next_tick_whoever_began_it() {
    let mut rig = playing(
        r#"fn count(name) { for n in 0..2 { task::wait(0); say(`${name} ${time::ticks()}`); } }
        on("tick", || if time::ticks() == 1 { task::start("t", count, ["tick"]) });
        after(0, || task::start("a", count, ["timer"]));"#,
    );
    assert_eq!([rig.pass(0.1), rig.pass(0.1), rig.pass(0.1)].concat(), ["timer 2", "tick 2", "timer 3", "tick 3"]);
}

#[test]
fn an_event_wakes_the_tasks_that_were_waiting_after_its_handlers() {
    let mut rig = telling(
        r#"fn tale() { say(task::wait_for("a:x")); say(task::wait_for("a:x", 5)); say(task::wait_for("a:x", 1) == ()); }
        fn late() { task::wait_for("a:x"); say("late"); }
        on("a:x", || { say("handler"); if !task::running("late") && store::remove("once") == 1 { task::start("late", late) } });
        on("pack.init", || store::set("once", 1));
        on("t:ask", || ask("a:x", #{ n: 2 }));"#,
    );
    assert_eq!(rig.emit("a:x"), ["handler", "#{}"]);
    restart(&mut rig);
    assert_eq!(rig.emit("t:ask"), ["handler", "late", r#"#{"n": 2}"#]);
    assert_eq!((rig.pass(1.0), rig.emit("a:x")), (vec!["true".into()], vec!["handler".into()]));
}

#[test]
fn ticks_and_scheduled_events_can_be_waited_for_without_any_handler() {
    let mut rig =
        telling(r#"fn tale() { say(task::wait_for("tick").dt); schedule(1, "a:x", 7); say(task::wait_for("a:x")); }"#);
    assert_eq!(with_restarts(&mut rig, 3), ["1.0", "7"]);
}

#[test]
fn a_key_replaces_cancels_and_lists() {
    let mut rig = playing(
        r#"fn nap(name) { task::wait(1); say(name); task::cancel("victim"); }
        fn quit() { task::cancel("quit"); say("goes on to its wait"); task::wait(1); say("never"); }
        on("t:go", || {
            for it in [["k", "old"], ["k", "new"], ["victim", "victim"], ["c", "c"]] { task::start(it[0], nap, [it[1]]); }
            task::start("quit", quit);
            say([task::cancel("c"), task::cancel("c"), task::running("k"), task::keys()]);
        });
        on("t:keys", || say(task::keys()));"#,
    );
    assert_eq!(rig.emit("t:go"), ["goes on to its wait", r#"[true, false, true, ["k", "victim"]]"#]);
    assert_eq!([rig.pass(2.0), rig.emit("t:keys")].concat(), ["new", "[]"]);
}

#[test]
fn a_wait_can_stand_anywhere_in_named_functions() {
    let cases = [
        ("for (it, n) in [5, 6] { one(); say(it + n); }", "5 7"),
        ("for x in range(0.0, 1.0, 0.5) { one(); say(x); } for c in \"äb\" { one(); say(c); }", "0.0 0.5 ä b"),
        ("say(`${one()} ${one() + one() * 2}`); say([one(), #{ a: one(), b: 2 }]);", r#"1 3 [1, #{"a": 1, "b": 2}]"#),
        ("let x = 1; { let x = 2; one(); say(x); } say(x); let x = 3; one(); say(x);", "2 1 3"),
        ("let x = 1 + switch one() { 1 => if one() == 1 { one() }, _ => 5 }; say(x);", "2"),
        ("try { try { one(); throw 4; } catch { one(); throw; } } catch (e) { one(); say(e); }", "4"),
        ("let n = 0; while n < one() + 1 { n += 1; } do { n += 1 } until one() == 1; say(n);", "3"),
        ("let hero = #{ x: 0 }; hero.walk(); hero.walk(); say(hero.x); say(#{ x: 5 }.walk());", "4 7"),
        ("let all = [#{ x: 3 }]; say(all[0].look()); let f = one; say(f.call());", "3 1"),
        (
            "let all = [#{ x: 0 }, #{ x: 5 }]; for i in 0..2 { all[one() * i].walk(); } say(all.map(|it| it.x));",
            "[2, 7]",
        ),
        ("let all = #{ hero: #{ x: 0 } }; let f = || all; try { all.hero.trip() } catch {} say(all.hero.x);", "1"),
        ("let n = 0; [1, 2].for_each(|| n += this); let f = || n; one(); say(n);", "3"),
        ("let list = [1]; list = grown(list); list.push(one()); say(list);", "[1, 2, 1]"),
        ("let deep = 1; for n in 0..64 { deep = [deep]; } one(); say(deep.len());", "1"),
    ];
    let helpers = "fn one() { task::wait(1); 1 } fn look() { one(); this.x } fn grown(list) { one(); list + [2] }
        fn trip() { this.step(); throw 1; } fn step() { one(); this.x += 1; } fn walk() { this.step(); this.step(); this.x }";
    for (body, expected) in cases {
        let mut rig = telling(&format!("{helpers} fn tale() {{ {body} }}"));
        assert_eq!(with_restarts(&mut rig, 8).join(" "), expected, "{body}");
    }
}

#[test]
fn a_task_waits_across_files_and_packs_and_its_fault_has_the_whole_backtrace() {
    let project = Project::new(&[
        ("lib", "", ""),
        (
            "a",
            r#"depends: {"lib": "*"}"#,
            r#"import "lib:talk" as talk;
            fn tale() { try { talk::line("one", true) } catch (e) { say(e) } talk::line("two", true); say("never"); }
            on("pack.init", || task::start("tale", tale)); on("t:keys", || say(task::keys()));"#,
        ),
    ]);
    project.write("packs/lib/talk.rhai", "fn line(text, fails) {\n task::wait(1);\n if fails { throw text }\n}");
    let mut rig = project.start_in("w");
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_eq!([rig.pass(1.0), rig.pass(1.0), rig.emit("t:keys")].concat(), ["one", "[]"]);
    assert_holds(
        &rig.log(),
        &["two", "packs/lib/talk.rhai:3", "tale", "packs/a/main.rhai:2", "the task \"tale\" has ended"],
    );
}

#[test]
fn a_wait_that_could_not_be_saved_is_an_error_at_its_line() {
    let cases = [
        ("let greet = || 1;\n task::wait(1); greet.call();", "needs `greet`, and that is a closure"),
        ("let bag = #{ it: [0..2] };\n task::wait(1); say(bag);", "`bag`, and that, at `.it[0]`, is a range"),
        ("for f in [|| 1, || 2] {\n task::wait(1); }", "what its `for` goes through"),
        ("let f = ||\n task::wait(1); f.call();", "inside a closure"),
        ("[1].map(nap); } fn nap(n) {\n task::wait(n);", "a function that another calls back"),
        ("on(\"a:x\", ||\n task::wait(1)); ask(\"a:x\");", "a handler"),
        ("after(0, ||\n task::wait(1));", "outside a task"),
        ("switch 1 { 1 if\n task::wait(1) == () => 1 };", "in the middle of this expression"),
        ("let a = [1]; for n in 0..60 { a = [a, a]; }\n task::wait(1); say(a.len());", "larger than a pack's store"),
        ("\n task::wait(-1);", "seconds must be"),
        ("\n task::wait_for(\"tik\");", "did you mean `tick`"),
        ("\n task::start(\"k\", || 1);", "has to be a named function"),
        ("\n task::start(\"k\", tale, [1]);", "takes 0 arguments"),
    ];
    for (body, why) in cases {
        let mut rig = telling(&format!("fn tale() {{ {body} }}"));
        rig.pass(1.0);
        assert_holds(&rig.log(), &[why, "main.rhai:2:"]);
    }
    let mut rig = telling("fn tale() { let f = || 1; if f.call() == 1 { task::wait(1); say(1) } else { f.call() } }");
    assert_eq!(with_restarts(&mut rig, 1), ["1"], "what is not needed any more does no harm");
}

#[test]
fn a_closure_goes_on_sharing_a_waiting_tasks_variable() {
    let mut rig = telling(r#"fn tale() { let n = 0; on("a:x", || n += 1); task::wait(1); task::wait(1); say(n); }"#);
    assert_eq!([rig.emit("a:x"), rig.pass(1.0), rig.emit("a:x"), rig.pass(1.0)].concat(), ["2"]);
}

#[test]
fn a_task_holds_the_hosts_saved_types() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Entity(u64);
    let main =
        r#"fn tale(it) { task::wait(1); say(number(it)); } on("pack.init", || task::start("t", tale, [boss()]));"#;
    let mut rig = with(main, |builder| {
        let builder = builder.saved_opaque::<Entity>("Entity").pure("boss", || Opaque(Entity(7)));
        builder.pure("number", |entity: Opaque<Entity>| entity.0.0)
    });
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert_eq!(with_restarts(&mut rig, 1), ["7"]);
}

#[test]
fn tasks_are_held_to_the_budgets() {
    let mut budgets = Budgets::default();
    (budgets.timers, budgets.store_size, budgets.call_time) = (50, 20_000, std::time::Duration::from_millis(5));
    budgets.events = 100;
    let cases = [
        ("fn tale() { task::wait(0); loop {} }", "stopped after running"),
        ("fn nap() { task::wait(9) } fn tale() { for n in 0..99 { task::start(`${n}`, nap) } }", "may have 50 tasks"),
        ("fn tale() { let s = \"x\"; loop { s += s; task::wait(0); s.len(); } }", "store"),
        ("fn tale() { task::start(\"again\", tale); }", "calls nest more than"),
        ("fn tale() { loop { emit(\"a:x\"); task::wait_for(\"a:x\"); } }", "event storm"),
    ];
    for (main, why) in cases {
        let main = format!("{main} on(\"pack.init\", || task::start(\"tale\", tale));");
        let mut rig = with(&main, |builder| builder.budgets(budgets).deterministic());
        rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
        (0..20).for_each(|_| drop(rig.pass(0.1)));
        assert_holds(&rig.log(), &[why]);
        assert!(rig.pass(0.1).is_empty() && rig.log().is_empty(), "{main}");
    }
}

/// The world as a crash would leave it at this moment.
fn crash(project: &Project) -> Rig {
    for file in std::fs::read_dir(project.path("saves/w")).unwrap().flatten().filter(|it| it.file_name() != ".lock") {
        project.write(&format!("saves/crashed/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    project.start_in("crashed")
}

#[test]
fn a_save_from_inside_a_task_repeats_nothing_after_a_crash() {
    let main = |save: &str| {
        format!(
            r#"fn tale() {{ task::wait(1); say("reward"); {save} say("after"); }}
            on("pack.init", || task::start("tale", tale)); on("task.lost", |ev| say(`lost ${{ev.function}}`));"#
        )
    };
    for (save, expected) in [("store::save();", "after"), ("[1].for_each(|| store::save());", "lost tale")] {
        let project = Project::new(&[("a", "", &main(save))]);
        let mut rig = Rig::new(Kernel::builder(project.0.path()).autosave(None));
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        assert_eq!([rig.pass(1.0), rig.pass(1.0)].concat(), ["reward", "after"]);
        assert_eq!(crash(&project).pass(1.0), [expected]);
    }
}

#[test]
fn the_journal_has_what_tasks_did_since_the_last_commit_and_no_other_task() {
    let main = r#"fn nap(key, seconds) { loop { task::wait(seconds); say(key); } }
        on("pack.init", || for it in [["idle", 9], ["busy", 1], ["gone", 9]] { task::start(it[0], nap, it) });
        on("t:x", || task::cancel("gone"));"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start_in("w");
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_eq!([rig.pass(1.0), rig.emit("t:x")].concat(), ["busy"]);
    rig.kernel.save(&mut rig.said).unwrap();
    let journal = project.read("saves/w/_journal");
    assert!(journal.contains(r#""busy":"#) && !journal.contains(r#""idle":"#), "{journal}");
    let mut recovered = crash(&project);
    assert_eq!([recovered.pass(0.5), recovered.pass(7.5)].concat(), ["busy", "idle"]);
}

#[test]
fn a_failed_init_leaves_no_task_and_an_absent_packs_tasks_wait_for_it() {
    let main = r#"fn tale() { task::wait(1); say("woke"); } on("pack.init", || { task::start("tale", tale); FAULT });"#;
    assert_eq!(playing(&main.replace("FAULT", "throw 1")).pass(1.0), Said::new());

    let project = Project::new(&[("a", "", &main.replace("FAULT", "")), ("b", "", "")]);
    let mut rig = project.start_in("w");
    std::fs::rename(project.path("packs/a"), project.path("a")).unwrap();
    rig.sync();
    assert_eq!(rig.pass(5.0), Said::new());
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    std::fs::rename(project.path("a"), project.path("packs/renamed")).unwrap();
    rig.sync();
    assert_eq!(rig.pass(0.0), ["woke"]);
}

#[test]
fn a_packs_own_module_may_be_called_task() {
    let project = Project::new(&[("a", "", r#"import "jobs" as task; on("t:go", || say(task::wait(2)));"#)]);
    project.write("packs/a/jobs.rhai", "fn wait(n) { n * 2 }");
    assert_eq!(project.start().emit("t:go"), ["4"]);
}

#[test]
fn saved_tasks_of_format_2_go_on_and_a_spoilt_one_is_refused_with_its_key() {
    let saved = include_str!("../fixtures/tasks/a.ron");
    let open = |saved: &str| {
        let project = Project::new(&[("a", "", include_str!("../fixtures/tasks/main.rhai"))]);
        project.write("saves/w/_world.ron", include_str!("../fixtures/tasks/_world.ron"));
        project.write("saves/w/a.ron", saved);
        project.start_in("w")
    };
    let mut rig = open(saved);
    let exported = serde_json::to_value(rig.kernel.export_world(&mut rig.said).unwrap()).unwrap();
    for outline in saved.lines().filter_map(|line| Some(line.split_once(r#"": ["fn "#)?.1)) {
        assert_holds(exported["a"].as_str().unwrap(), &[outline]);
    }
    assert_eq!([rig.pass(1.0), rig.pass(1.0)].concat(), ["Ann: 11", "Ann: 12", "done"]);
    for (from, to) in [("statement: 1,", "statement: 99,"), ("\"next\": 1", "\"next\": -1"), ("turn: 2,", "turn: 0,")] {
        assert!(saved.contains(from));
        assert_holds(&open(&saved.replace(from, to)).log(), &["the task \"tale\" cannot be read"]);
    }
}
