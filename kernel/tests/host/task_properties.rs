//! Random tasks, with restarts. The machine's own tests edit them.

use fastrand::Rng;

use crate::rig::{Rig, Said};
use crate::tasks::{restart, telling};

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
