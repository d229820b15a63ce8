//! Each limit stops a script, in a way that it cannot catch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rekindle_vm::{Additions, Limits, Native, Platform, Value};

use crate::rig::{PLATFORM, Rig};

fn stops(rig: &Rig, script: &str, why: &str) {
    let shown = rig.show(&format!("try {{ {script} }} catch {{}} \"it went on\""));
    assert!(shown.contains(why), "{script}: {shown}");
}

#[test]
fn no_function_makes_a_value_beyond_the_memory_budget() {
    let rig = Rig::new(Limits { memory: 1 << 20, ..Limits::default() }, PLATFORM, Additions::default());
    for script in [
        "s.split(',')",
        "s.split(\",\", 1000000)",
        "s.split_rev(',', 1000000)",
        "s.split(\"\")",
        "s.to_chars()",
        "s.to_blob().to_array()",
        "s.replace(',', s)",
        "s.pad(9223372036854775807, \"ab\")",
        "blob(9223372036854775807)",
        "blob(1).pad(2000000, 0)",
        "blob(600000).to_string()",
        "loop { s[0..1] = s; }",
        "s.replace(\",\", \"[],\"); parse_json(`[${s}]`)",
    ] {
        stops(&rig, &format!("let s = \"\"; s.pad(100000, ','); {script}"), "memory budget of 1 MiB");
    }
}

#[test]
fn json_is_read_under_the_depth_and_the_steps_of_the_call() {
    let limits = Limits { value_depth: 150, call_time: Duration::from_millis(1), ..Limits::default() };
    let rig = Rig::new(limits, PLATFORM, Additions::default());
    let nested = |depth: usize| format!("parse_json(\"{}{}\").len()", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(rig.show(&nested(150)), "1");
    stops(&rig, &nested(151), "nested more than 150 deep");
    stops(&rig, &nested(20_000), "nested more than 150 deep");

    // A millisecond stands for 100,000 steps, so the work for each key does not grow with their number.
    let object =
        |keys| format!("parse_json(`{{{}}}`).len()", String::from_iter((0..keys).map(|key| format!("\"{key}\":0,"))));
    assert_eq!(rig.show(&object(30_000)), "30000");
    stops(&rig, &object(120_000), "its budget of 1ms");
}

#[test]
fn time_is_what_the_handed_clock_says() {
    static MILLIS: AtomicU64 = AtomicU64::new(0);
    let platform = Platform { now: || Duration::from_millis(MILLIS.load(Relaxed)), ..PLATFORM };
    let pass = Native::new("pass", &[rekindle_vm::Type::Int], |call| {
        MILLIS.fetch_add(call.int(0) as u64, Relaxed);
        Ok(Value::Unit)
    });
    let rig = Rig::new(Limits::default(), platform, Additions { scopes: vec![vec![pass]], ..Additions::default() });
    for (script, expected) in [
        (
            "let t = timestamp(); pass(250); [t.elapsed, elapsed(t), timestamp() - t, t - timestamp()]",
            "[0.25, 0.25, 0.25, -0.25]",
        ),
        (
            "let t = timestamp(); let u = t + 2; u -= 0.5; [u - t, t < u, t == u - 1.5, t != t, u >= t]",
            "[1.5, true, true, false, true]",
        ),
        ("let t = timestamp() - 100000; [t.elapsed, type_of(t), `${t}`]", "[100000.0, \"timestamp\", \"<timestamp>\"]"),
        ("(timestamp() + 1).elapsed", "time-stamp is later than now"),
        ("timestamp() + 1.0 / 0.0", "timestamp overflow when adding inf second(s)"),
        ("for i in 0..20000 { pass(0); } 1", "1"),
        ("for i in 0..20000 { pass(1); } 1", "stopped after running for more than its budget of 1s"),
    ] {
        assert_eq!(rig.show(script), expected, "{script}");
    }
}

#[test]
fn calls_nest_only_so_deep_also_through_the_library() {
    let rig = Rig::plain();
    assert_eq!(rig.show("fn depth(n) { if n == 0 { 0 } else { [n].map(|n| depth(n - 1))[0] + 1 } } depth(450)"), "450");
    assert!(
        rig.show("fn down() { [1].map(|n| down()) } try { down() } catch {}")
            .contains("calls nest more than 1000 deep")
    );
}
