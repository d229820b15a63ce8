//! The console's `eval`, `trace` and `profile`.

use rekindle::Opaque;

use crate::rig::{Game, Project, assert_says, harness};

const MAIN: &str = r#"import "sums" as sums;
const RATE = 3;
fn cost(n) { n * RATE }
fn nap(n) { task::wait_for("a:buy"); store::remove("bought"); }
on("a:buy", |ev| { store::set("bought", cost(ev.n)); ask("a:tax") });
on("a:tax", || sums::all(100));
on("a:fail", || { throw "boom" });
on("tick", || store::set("ticked", sums::all(3)));"#;

fn project() -> Project {
    let sums = "fn all(n) { if n == 0 { 0 } else { n + all(n - 1) } }";
    Project::new(&[("packs/a/main.rhai", MAIN), ("packs/a/sums.rhai", sums)])
}

#[test]
fn eval_keeps_its_variables_functions_and_imports() {
    let project = project();
    let mut live = project.live();
    for line in [
        r#"let n = 1; let handle = on("a:x", || n += 10);"#,
        r#"import "a:sums" as s; const K = 4; fn twice(x) { x * 2 }"#,
        "n += 1",
    ] {
        assert_eq!(live.send(&format!("eval {line}")), "");
    }
    assert_says(&live.send("eval let lost = 1; throw 1"), &["console:1"]);
    live.send(r#"eval emit("a:x")"#);
    assert_eq!(live.send("eval [twice(n), s::all(K), is_def_var(\"lost\")]"), "= [24, 10, false]\n");
    live.send("reload");
    live.until("reloaded");
    live.send(r#"eval emit("a:x")"#);
    assert_eq!(live.send("eval n"), "= 12\n", "a reload ends its handlers, but not its variables");
}

#[test]
fn eval_can_enter_a_pack() {
    let project = project();
    let mut live = project.live();
    assert_says(&live.send("eval in a"), &["now in a"]);
    live.send(r#"eval store::set("k", cost(RATE) + sums::all(2)); task::start("nap", nap, [1])"#);
    assert_says(&live.send("tasks"), &["nap at packs/a/main.rhai:4"]);
    assert_eq!(live.send(r#"eval in a:sums all(store::get("k"))"#), "= 78\n");
    assert_says(&live.send("eval in a:sum"), &["did you mean `sums`"]);
    assert_says(&live.send("eval in b"), &["unknown pack `b`"]);
    assert_says(&live.send("eval in"), &["outside the packs"]);
    assert_says(&live.send("eval RATE"), &["variable not found: RATE"]);
    assert_says(&live.send(r#"eval store::get("k")"#), &["belongs to no pack"]);
}

#[test]
fn a_trace_shows_events_with_their_handlers_and_writes() {
    let project = project();
    let mut live = project.live();
    live.send(r#"eval in a task::start("nap", nap, [1])"#);
    live.send("trace a:*");
    assert_eq!(live.ticks(1), "");
    let expected = [
        "trace: a:buy #{n: 2}, at 0.10 s\n",
        "trace:   handler of a at packs/a/main.rhai:5",
        "trace:     store/a/bought = 6 (packs/a/main.rhai:5",
        "trace:     a:tax #{}\n",
        "trace:         gave 5050 in",
        "trace:   task a:nap wakes on a:buy",
        "store/a/bought is removed",
        "failed after",
        "a:none #{}, which nothing handles",
    ];
    assert_says(&live.send(r#"eval emit("a:buy", #{ n: 2 }); emit("a:fail"); emit("a:none")"#), &expected);
    live.send("trace store/a/tick*");
    assert_says(&live.ticks(1), &["trace: store/a/ticked = 6"]);
    live.send("trace off");
    assert_eq!(live.ticks(1), "");
}

#[test]
fn a_trace_follows_tasks_and_scheduled_events_in_the_worlds_time() {
    let main = r#"fn tale() { schedule(1, "a:bell", #{ n: 1 }, "k"); schedule(9, "a:bell", #{}, "late");
        task::wait_for("a:bell", 5);
        unschedule("late"); task::cancel("idle"); task::wait(0.5); }
        fn idle() { task::wait(99); }
        action("go", "", || { task::start("idle", idle); task::start("tale", tale); });"#;
    let mut live = Project::new(&[("packs/a/main.rhai", main)]).live();
    live.ticks(2);
    live.send("trace task/a/t*");
    let expected = [
        "trace: task a:tale starts, at 0.20 s\n",
        "trace:   schedule a:bell #{n: 1} in 1.00 s, as \"k\" (packs/a/main.rhai:1",
        "trace:   waits for a:bell or 5.00 s at packs/a/main.rhai:2",
        "trace: task a:tale wakes on a:bell, at 1.20 s\n",
        "trace:   unschedule a:bell (packs/a/main.rhai:3",
        "trace:   task a:idle is cancelled",
        "trace: task a:tale wakes, as its time is up, at 1.70 s\n",
        "trace:   ends",
    ];
    assert_says(&(live.send("go") + live.ticks(20).as_str()), &expected);
    live.send("trace a:*");
    let expected = ["task a:idle starts", "the scheduled a:bell is due, at 3.20 s", "a:bell #{n: 1}", "  task a:tale"];
    assert_says(&(live.send("go") + live.ticks(20).as_str()), &expected);
}

#[test]
fn a_trace_refuses_a_pattern_that_nothing_can_fit() {
    let project = project();
    let mut live = project.live();
    for pattern in ["*", "tick", "a:*", "?:x*", "*:buy", "store/*", "store/a/x", "task/a/*", "world.*", "a:made_up"] {
        assert_eq!(live.send(&format!("trace {pattern}")), format!("tracing {pattern}, until `trace off`\n"));
    }
    for pattern in ["a", "a:", "b:*", "store/a", "store/b/*", "wrold.*", "buy", "tick tock"] {
        assert_says(&live.send(&format!("trace {pattern}")), &["no event, task or key of a store can fit"]);
    }
    assert_says(&live.send("trace tik"), &["did you mean `tick`"]);
    assert_says(&live.send("trace a:byu"), &["did you mean `a:buy`", "tracing"]);
}

#[test]
fn a_hosts_type_goes_by_the_name_that_it_was_declared_with() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct InternalId(u64);

    let project =
        Project::new(&[("packs/a/main.rhai", r#"on("pack.init", || schedule(9, "a:x", #{ who: player() }));"#)]);
    let builder = project.builder().function("player", |_: &mut Game| Opaque(InternalId(7)));
    let builder = builder.function("heal", |_: &mut Game, _: Opaque<InternalId>| ()).saved_opaque::<InternalId>("Unit");
    let mut live = project.live_on(builder, harness().debug());
    assert_says(&live.send("scheduled"), &["#{who: Unit(7)}"]);
    for code in ["heal(1)", "pay(player())", "player().hp", "[player(), 1].sort()", "[player()]", "type_of(player())"] {
        let said = live.send(&format!("eval {code}"));
        assert!(said.contains("Unit") && !said.contains("InternalId"), "{said}");
    }
}

#[test]
fn a_profile_counts_each_functions_calls_and_writes_their_stacks() {
    let project = project();
    let mut live = project.live();
    assert_says(&live.send("profile 0.5"), &["profiling the next 0.5 s"]);
    let log = live.ticks(5);
    assert_says(&log, &["profile: 2 functions ran in 0.50 s", "worst call", "profile.folded"]);
    let calls = |name: &str| log.lines().find(|line| line.contains(name)).unwrap().split_whitespace().nth(6).unwrap();
    assert_eq!([calls(" all "), calls(" closure ")], ["20", "5"]);
    let folded = std::fs::read_to_string(project.0.path().join(".rekindle/profile.folded")).unwrap();
    let stacks = Vec::from_iter(folded.lines().map(|line| line.rsplit_once(' ').unwrap()));
    assert_eq!((stacks.len(), stacks[1].0), (5, "closure (packs/a/main.rhai:8);all (packs/a/sums.rhai:1)"));
    assert!(stacks.iter().all(|(_, microseconds)| microseconds.parse::<u64>().is_ok()));
    live.send("profile 60");
    assert_says(&live.send("profile"), &["0 functions"]);
}
