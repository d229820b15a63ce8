//! Random tasks, with restarts and with random edits.

use fastrand::Rng;

use crate::rig::{Rig, Said};
use crate::task_edits::edit;
use crate::tasks::{playing, restart, telling};

const HELPERS: &str = "fn twice(n) { let half = pause(n); half + pause(n) } fn bump() { pause(0); this += 1; this }";
const VARIABLES: [&str; 3] = ["a", "b", "c"];

fn expression(rng: &mut Rng, depth: u32) -> String {
    let variable = rng.choice(VARIABLES).unwrap();
    if depth == 0 {
        return if rng.bool() { variable.into() } else { rng.u8(..9).to_string() };
    }
    let form = rng.u8(..10);
    let [one, other] = [(); 2].map(|()| expression(rng, depth - 1));
    match form {
        0 | 1 => format!("pause({one})"),
        2 => format!("({one} + {other}) % 100"),
        3 => format!("twice({one}) % 100"),
        4 => format!("[{one}, {other}, 1].get(pause(1))"),
        5 => format!("(if {one} > 3 && pause(true) {{ {other} }} else {{ pause(2) }})"),
        6 => format!("`${{{one}}} ${{{other}}}`.len()"),
        7 => format!("(switch {one} {{ 0..5 => pause({other}), _ => 7 }})"),
        8 => format!("#{{ x: {one}, y: pause({other}) }}.x"),
        _ => format!("(pause(()) ?? {one})"),
    }
}

fn statements(rng: &mut Rng, depth: u32) -> String {
    let statement = |rng: &mut Rng| {
        let (variable, value) = (rng.choice(VARIABLES).unwrap(), expression(rng, 2));
        let form = rng.u8(..if depth == 0 { 5 } else { 11 });
        let body = if form < 5 { String::new() } else { statements(rng, depth - 1) };
        match form {
            0 | 1 => format!("say([{value}, a, b, c]);"),
            2 => format!("{variable} = {value};"),
            3 => format!("let {variable} = {value};"),
            4 => format!("say({variable}.bump());"),
            5 => format!("{{ let all = [a, b]; all[pause(1)].bump(); say(all); }} for {variable} in 0..2 {{ {body} }}"),
            6 => format!("for (c, b) in [{value}, 1] {{ {body} if b == pause(0) {{ continue; }} say(c); }}"),
            7 => format!("if {value} < 5 {{ {body} }} else {{ pause(0); }}"),
            8 => format!("try {{ {body} throw {value}; }} catch ({variable}) {{ say(pause({variable})); }}"),
            9 => format!("{{ let n = 0; while pause(n) < 2 {{ n += 1; {body} }} }}"),
            _ => format!("{{ let f = || {variable}; say(f.call()); {body} }}"),
        }
    };
    Vec::from_iter((0..rng.u8(1..4)).map(|_| statement(rng))).join("\n")
}

fn to_the_end(rig: &mut Rig, mut before_each_tick: impl FnMut(&mut Rig)) -> Said {
    let mut said = std::mem::take(&mut rig.said);
    while said.last().is_none_or(|last| last != "end") {
        before_each_tick(rig);
        said.extend(rig.pass(1.0));
        assert_eq!(rig.log(), "");
    }
    said
}

#[test]
fn a_restart_at_every_wait_changes_nothing_and_nor_do_the_waits() {
    for seed in 0..40 {
        let body = statements(&mut Rng::with_seed(seed), 2);
        let tale = format!("{HELPERS} fn tale() {{ let a = 1; let b = 2; let c = 3;\n{body}\n say(\"end\"); }}");
        let waiting = format!("fn pause(result) {{ task::wait(0); result }} {tale}");
        let without_waits = to_the_end(&mut telling(&format!("fn pause(result) {{ result }} {tale}")), |_| {});
        assert_eq!(to_the_end(&mut telling(&waiting), |_| {}), without_waits, "seed {seed}:\n{body}");
        assert_eq!(to_the_end(&mut telling(&waiting), restart), without_waits, "seed {seed}:\n{body}");
    }
}

/// Statements, with one loop from the line `for` to the line `}`.
#[derive(Clone)]
struct Story(Vec<String>);

impl Story {
    fn line(rng: &mut Rng) -> String {
        match rng.u8(..6) {
            0..3 => format!("say(`s{} ${{turn}}`);", rng.u32(..)),
            3 => format!("line(\"s{}\", turn);", rng.u32(..)),
            _ => format!("task::wait({});", rng.u8(..2)),
        }
    }

    fn new(rng: &mut Rng) -> Self {
        let mut lines = Vec::from_iter((0..10).map(|_| Self::line(rng)));
        let start = rng.usize(..8);
        lines.insert(rng.usize(start..=10), "}".into());
        lines.insert(start, "for turn in 1..3 {".into());
        Self(lines)
    }

    fn edit(&mut self, rng: &mut Rng) {
        let (from, lines) = (rng.usize(..self.0.len()), &mut self.0);
        match rng.u8(..4) {
            0 => lines.insert(from, Self::line(rng)),
            _ if !lines[from].ends_with(';') => {}
            1 => drop(lines.remove(from)),
            2 => lines[from] = lines[from].replace("wait(1)", "wait(0)"),
            _ => {
                let moved = lines.remove(from);
                lines.insert(rng.usize(..=lines.len()), moved);
            }
        }
    }

    fn program(&self) -> String {
        format!(
            r#"fn line(name, turn) {{ say(`${{name}} ${{turn}}`); task::wait(1); }}
            fn tale(turn) {{ {} task::wait(9); say("end"); }}
            on("t:start", || task::start("tale", tale, [0])); on("task.lost", || say("lost"));"#,
            self.0.join("\n")
        )
    }
}

#[test]
fn after_a_random_edit_a_task_is_lost_or_repeats_nothing() {
    let (mut rig, mut lost, mut went_on) = (playing(""), 0, 0);
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let old = Story::new(rng);
        let mut new = old.clone();
        (0..rng.u8(1..4)).for_each(|_| new.edit(rng));
        edit(&mut rig, &old.program());
        let mut before = rig.emit("t:start");
        (0..rng.u8(..5)).for_each(|_| before.extend(rig.pass(1.0)));
        edit(&mut rig, &new.program());
        let after = Vec::from_iter((0..40).flat_map(|_| rig.pass(1.0)));

        let context = format!("seed {seed}: {before:?}, then {after:?}\n{}\n{}", old.program(), new.program());
        if after == ["lost"] {
            lost += 1;
            continue;
        }
        went_on += 1;
        assert_eq!(after.last().map(String::as_str), Some("end"), "{context}");
        for (name, turn) in before.iter().filter_map(|said| said.split_once(' ')) {
            // Only another turn of the loop may run a statement again.
            let is_repeat = |(again, later): (&str, &str)| again == name && (later <= turn || turn == "0");
            assert!(!after.iter().filter_map(|said| said.split_once(' ')).any(is_repeat), "{name} in {context}");
        }
    }
    assert!(lost > 20 && went_on > 150, "{lost} were lost, and {went_on} went on");
}
