//! Budgets hold across calls, and charge a script only for what is its own.

use std::time::Duration;

use rekindle::{Budgets, Kernel, Packs};

use crate::rig::{Item, Rig, Said, assert_holds, manifest, with};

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
    budgets.events = 100;
    let main = r#"define("item", #{ id: "x", name: "X", on_use: || emit("a:used") }); on("a:used", || say(1));"#;
    let use_all = |said: &mut Said, packs: Packs<Said>, _| {
        for _ in 0..2_000 {
            packs.call::<Item, ()>(said, "a:x", "on_use", ()).unwrap();
        }
    };
    let mut rig = with(main, |builder| builder.budgets(budgets).deterministic().on_tick(use_all));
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

/// `a` to `f`, which may hold 4 MiB each and 8 MiB together.
fn crowd(main: &str) -> Rig {
    let mut budgets = Budgets::default();
    (budgets.memory, budgets.total_memory) = (4 * MEMORY, 8 * MEMORY);
    let builder = ["a", "b", "c", "d", "e"].iter().fold(Kernel::in_memory().budgets(budgets), |builder, id| {
        builder.pack(id, [("pack.ron", &*manifest(id, "")), ("main.rhai", main)])
    });
    let small = r#"let seen = []; on("tick", |ev| { seen.push(ev.count); say("f"); });"#;
    Rig::new(builder.pack("f", [("pack.ron", &*manifest("f", "")), ("main.rhai", small)]))
}

#[test]
fn packs_that_would_exceed_the_total_memory_are_left_out_and_a_small_one_is_not() {
    let rig = crowd(r#"let map = blob(3000000); on("tick", || map.len());"#);
    assert_eq!(crate::contents::running(&rig), ["a", "b", "f"]);
    assert_holds(&rig.log(), &["[c]", "8 MiB"]);
}

#[test]
fn packs_that_grow_are_stopped_at_the_total_and_a_small_one_goes_on() {
    let mut rig = crowd(r#"let held = []; on("tick", || held.push(blob(50000)));"#);
    assert_eq!((0..200).flat_map(|_| rig.pass(0.01)).count(), 200);
    let held: usize = rig.kernel.status().packs.iter().map(|pack| pack.memory).sum();
    assert!((6 * MEMORY..12 * MEMORY).contains(&held), "{held}");
    assert_holds(&rig.log(), &["8 MiB"]);
}

#[test]
fn memory_that_a_script_does_not_see_counts_too() {
    for growth in [
        "let line = text + ev.count; line.truncate(4); held.push(line)",
        "let bytes = blob(100000); bytes.truncate(4); held.push(bytes)",
        "let list = []; list.pad(10000, 1); list.truncate(1); held.push(list)",
        "held.push((text + ev.count).chars())",
        "held.push(text.split(\"x\", 1000000000))",
    ] {
        let main = format!(r#"let text = ""; text.pad(100000, 'x'); let held = []; on("tick", |ev| {{ {growth}; }});"#);
        let mut rig = limited(&main, |budgets| budgets.memory = MEMORY);
        (0..100).for_each(|_| drop(rig.pass(0.01)));
        let is_stopped = rig.log().contains("memory budget");
        assert_eq!(is_stopped, !growth.contains("truncate"), "{growth}");
    }
}

#[test]
fn a_kernel_call_pays_for_what_it_goes_through() {
    let fill = r#"fn idle() { task::wait(99); } let key = ""; key.pad(200000, 'k');
        on("a:fill", || for n in 0..100 { let key = `${time::ticks()}/${n}`; store::set(key, n); task::start(key, idle); });"#;
    for call in [
        "store::keys()",
        "task::keys()",
        "store::get(key)",
        "store::set(key, 1)",
        "print(key)",
        r#"try { content::get("itme", "a:x") } catch {}"#,
    ] {
        let mut budgets = Budgets::default();
        budgets.call_time = Duration::from_millis(2);
        let main = format!(r#"{fill} on("a:go", || loop {{ {call}; say(1); }});"#);
        let mut rig = with(&main, |builder| builder.budgets(budgets).deterministic());
        rig.kernel.restore_world(&mut rig.said, rekindle::SavedWorld::default()).unwrap();
        (0..10).for_each(|_| drop((rig.emit("a:fill"), rig.pass(0.01))));
        let turns = rig.emit("a:go").len();
        assert!((1..1_100).contains(&turns), "{call}: {turns}");
    }
}
