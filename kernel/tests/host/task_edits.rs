//! Tasks in code that changes while they wait.

use crate::rig::{Rig, assert_holds, manifest};
use crate::tasks::{playing, restart};

const START: &str =
    r#"on("pack.init", || task::start("tale", tale)); on("task.lost", |ev| say(`lost ${ev.variables}`));"#;

/// In `body`, `a;` stands for `say("a");`, and `w1` for `task::wait(1)`.
fn program(body: &str) -> String {
    let word = |word: &str| match word.strip_suffix(';') {
        Some(letter) if letter.len() == 1 && letter.starts_with(char::is_alphabetic) => format!("say(\"{letter}\");"),
        Some(wait) if wait.len() == 2 && wait.starts_with('w') => format!("task::wait({});", &wait[1..]),
        _ => word.to_owned(),
    };
    format!("fn tale() {{ {} }}\n{START}", Vec::from_iter(body.split(' ').map(word)).join(" "))
}

/// Returns the log.
pub fn edit(rig: &mut Rig, main: &str) -> String {
    rig.kernel.set_pack("a", [("pack.ron", &*manifest("a", "")), ("main.rhai", main)]);
    rig.kernel.finish_reload(&mut rig.said);
    rig.log()
}

/// What is said after the edit, which comes so many seconds in, and the log.
fn after_edit(old: &str, seconds: usize, new: &str) -> (String, String) {
    let mut rig = playing(&program(old));
    (0..seconds).for_each(|_| drop(rig.pass(1.0)));
    restart(&mut rig);
    rig.said.clear();
    let log = edit(&mut rig, &program(new));
    (Vec::from_iter((0..12).flat_map(|_| rig.pass(1.0))).join(" "), log + rig.log().as_str())
}

#[test]
fn a_task_goes_on_after_the_same_wait() {
    let cases = [
        ("a; w1; b;", 0, "a; w1; c; d;", "c d"),
        ("a; w1; b;", 0, "/* now */ say ( `a` ) ;\n\n task::wait( 1 ) ; // later\n b;", "b"),
        ("for n in [1, 2] { w1; say(n); }", 0, "for n in [7] { x; w1; say(-n); } y;", "-1 x -2 y"),
        ("let n = time::ticks(); w1; say(n);", 0, "w1; let n = time::ticks(); say(n);", "1"),
        ("let n = 3; w1; a;", 0, "let m = 1; let n = 4; w1; say(n);", "3"),
        ("task::wait_for(\"a:x\", 1); a;", 0, "let r = task::wait_for(\"a:x\", 1); say(r == ());", "true"),
        ("say(\"x\" + line(1)); } fn line(n) { w1; n", 0, "say(\"y\" + line(2, 3)); } fn line(n, m) { w1; -n", "y-1"),
        (
            "line(1); line(2); } fn line(n) { say(n); w1;",
            0,
            "line(1); line(9); line(2); } fn line(n) { say(n); w1;",
            "9 2",
        ),
    ];
    for (old, seconds, new, expected) in cases {
        let (said, log) = after_edit(old, seconds, new);
        assert_eq!(said, expected, "from {old} to {new}\n{log}");
        assert_holds(&log, &["tasks that go on: a:tale"]);
    }
}

#[test]
fn nothing_is_guessed() {
    let cases = [
        ("a; w1; b;", 0, "a; b;", "is gone"),
        ("a; w1; b;", 0, "a; task::wait_for(\"a:x\"); b;", "is gone"),
        ("emit(\"a:x\"); w1; b;", 0, "w1; b; emit(\"a:y\");", "would run again"),
        ("a; b; c; w1; d;", 0, "b; c; w1; d; a;", "has moved to after"),
        ("a; b; line(); c; } fn line() { w1;", 0, "b; line(); c; } fn line() { w1; a;", "would run again"),
        ("a; w1; b;", 0, "loop { a; w1; b; }", "into or out of a loop"),
        ("a; w1; b;", 0, "let n = time::ticks(); a; w1; say(n);", "needs the variable `n`"),
        ("let f = || 1; w1; b;", 0, "let f = || 1; w1; f.call();", "needs the variable `f`"),
        ("let n = 1; { w1; say(n); } a;", 0, "let n = 1; { let n = n + 1; w1; say(n); } a;", "needs the variable `n`"),
    ];
    for (old, seconds, new, why) in cases {
        let (said, log) = after_edit(old, seconds, new);
        assert!(said.starts_with("lost #{") && said.ends_with('}'), "from {old} to {new}: {said}");
        assert_holds(&log, &["tasks lost: a:tale", "warning", "the task \"tale\" is lost", why]);
    }
    assert_eq!(after_edit("let n = 3; w1;", 0, "").0, r#"lost #{"n": 3}"#);
}

#[test]
fn a_variable_that_was_never_given_a_value_stays_missing_through_later_waits() {
    let mut rig = playing(&program("a; w1; w2; b;"));
    edit(&mut rig, &program("let n = time::ticks(); a; w1; w2; b;"));
    rig.pass(1.0);
    assert_holds(&edit(&mut rig, &program("let n = time::ticks(); a; w1; w2; say(n);")), &["needs the variable `n`"]);
}

#[test]
fn a_failed_reload_leaves_a_task_as_it_was() {
    let mut rig = playing(&program("w1; b;"));
    assert_holds(&edit(&mut rig, &(program("c;") + "throw 1;")), &["reload FAILED"]);
    assert_eq!(rig.pass(1.0), ["b"]);
}
