//! Budgets hold across calls, and charge a script only for what is its own.

use std::time::Duration;

use rekindle::{Budgets, Packs};

use crate::rig::{Item, Rig, Said, assert_holds, with};

const MEMORY: usize = 1 << 20;

fn limited(main: &str, limit: impl FnOnce(&mut Budgets)) -> Rig {
    let mut budgets = Budgets::default();
    limit(&mut budgets);
    with(main, |builder| builder.budgets(budgets))
}

/// The last number that the pack has said, in at most this many ticks.
fn last_said(rig: &mut Rig, ticks: usize) -> usize {
    (0..ticks).flat_map(|_| rig.pass(0.01)).last().unwrap().parse().unwrap()
}

#[test]
fn a_variable_that_grows_a_little_on_each_tick_is_capped() {
    let growths = [
        ("let held = [];", "held.push(`${ev.count} ${PADDING}`)"),
        ("let held = #{};", "held[`${ev.count}`] = PADDING + ev.count"),
        ("let held = [\"\"];", "held[0] += PADDING"),
        ("let held = || 0;", "let text = PADDING + ev.count; let before = held; held = || [text, before]"),
        ("", "let text = PADDING + ev.count; on(\"a:never\", || text)"),
    ];
    for (variable, growth) in growths {
        let padding = "x".repeat(1_000);
        let main =
            format!(r#"const PADDING = "{padding}"; {variable} on("tick", |ev| {{ {growth}; say(ev.count); }});"#);
        let mut rig = limited(&main, |budgets| budgets.memory = MEMORY);
        let held = last_said(&mut rig, 3_000) * 1_000;
        assert!((MEMORY / 2..2 * MEMORY).contains(&held), "{growth}: {held}");
        assert_holds(&rig.log(), &["memory budget", "a/main.rhai:1"]);
    }
}

#[test]
fn a_pack_that_frees_what_it_makes_is_never_stopped() {
    let main = r#"let held = []; on("tick", |ev| { held = []; held.pad(10000, ev.count); say(ev.count); });"#;
    let mut rig = limited(main, |budgets| budgets.memory = MEMORY);
    assert_eq!(last_said(&mut rig, 200), 200);
    assert_eq!(rig.log(), "");
}

#[test]
fn a_value_that_nests_a_level_deeper_on_each_tick_is_refused_at_its_budget() {
    for nesting in ["s = #{ prev: s }", "s = [s]", "s.prev = s", "s += #{ prev: s }", "s.set(\"prev\", s)"] {
        let main = format!(r#"let s = #{{}}; on("tick", |ev| {{ {nesting}; say(ev.count); }});"#);
        let mut rig = limited(&main, |budgets| budgets.value_depth = 20);
        assert_eq!(last_said(&mut rig, 50), 19, "{nesting}");
        assert_holds(&rig.log(), &["nested more than 20 deep"]);
    }
}

#[test]
fn no_more_variables_are_captured_than_the_budget_allows() {
    let main = r#"let all = []; on("tick", || { let one = 0; all.push(|| one); say(all.len()); });"#;
    let mut rig = limited(main, |budgets| budgets.captures = 100);
    assert_eq!(last_said(&mut rig, 300), 99);
    assert_holds(&rig.log(), &["closures hold more than 100 variables"]);
}

#[test]
fn the_time_of_a_hosts_function_is_not_the_scripts() {
    let mut budgets = Budgets::default();
    budgets.call_time = Duration::from_millis(100);
    let main = r#"on("a:go", || { for i in 0..3 { dawdle(); for j in 0..3000 {} } say("done"); });"#;
    let dawdle = |_: &mut Said| std::thread::sleep(Duration::from_millis(110));
    let mut rig = with(main, |builder| builder.budgets(budgets).function("dawdle", dawdle));
    assert_eq!(rig.emit("a:go"), ["done"]);
}

#[test]
fn unrelated_calls_that_each_emit_an_event_are_no_storm() {
    let mut budgets = Budgets::default();
    (budgets.call_time, budgets.events) = (Duration::from_millis(5), 100);
    let main = r#"define("item", #{ id: "x", name: "X", on_use: || emit("a:used") }); on("a:used", || say(1));"#;
    let use_all = |said: &mut Said, packs: Packs<Said>, _| {
        for _ in 0..2_000 {
            packs.call::<Item, ()>(said, "a:x", "on_use", ()).unwrap();
        }
    };
    let mut rig = with(main, |builder| builder.budgets(budgets).on_tick(use_all));
    assert_eq!(rig.pass(0.01).len(), 2_000);
}

#[test]
fn a_long_file_keeps_its_lines_its_functions_and_its_constants() {
    let mut main = String::from("on(\"a:go\", || { say(f0() + f2999()); [][0] });\n");
    for number in 0..3_000 {
        main += &format!("const C{number} = {number};\nfn f{number}() {{\n    C{number} + 1\n}}\n");
    }
    main += "on(\"a:go\", || missing());\n";
    let mut rig = with(&main, |builder| builder);
    assert_eq!(rig.emit("a:go"), ["3001"]);
    assert_holds(&rig.log(), &["a/main.rhai:1:", "a/main.rhai:12002:15"]);
}
