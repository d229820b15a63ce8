//! The console's `eval`, `trace` and `profile`.

use crate::rig::{Project, assert_says};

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
        "trace: a:buy #{n: 2}\n",
        "trace:   handler of a at packs/a/main.rhai:5",
        "trace:     store/a/bought = 6 (packs/a/main.rhai:5",
        "trace:     a:tax #{}\n",
        "trace:         gave 5050 in",
        "trace:   task of a at packs/a/main.rhai:4",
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
