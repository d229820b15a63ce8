//! Single edits, each with what the task does after it.

use super::{Game, without_called_functions};

/// The text is the body of `tale`, which may end early and define more. In it, `a;` stands for
/// `print("a");`, `w1;` for `task::wait(1);` and `$5;` for `pay("gold", 5);`.
fn program(body: &str) -> String {
    let word = |word: &str| match word.strip_suffix(';') {
        Some(letter) if letter.len() == 1 && letter.starts_with(char::is_alphabetic) => format!("print(\"{letter}\");"),
        Some(wait) if wait.len() == 2 && wait.starts_with('w') => format!("task::wait({});", &wait[1..]),
        Some(amount) if amount.starts_with('$') => format!("pay(\"gold\", {});", &amount[1..]),
        _ => word.to_owned(),
    };
    let body = Vec::from_iter(body.split_whitespace().map(word)).join(" ");
    format!("const START = #{{ morale: 3 }}; fn say(line) {{ print(line); task::wait(1); }} fn tale() {{ {body} }}")
}

/// Each case has the old text, which of its waits the task is at, the new text, and what the task then
/// does. That is `lost: ` and a part of the reason if it does not go on.
fn check_with(cases: &[(&str, usize, &str, &str)], is_an_old_save: bool) {
    let (game, mut wrong) = (Game::new(), Vec::new());
    for (old, wait, new, expected) in cases {
        let task = game.play_from_the_start(&game.load(&program(old))).1.remove(*wait).0;
        let task = if is_an_old_save { without_called_functions(&task) } else { task };
        let outcome = game.go_on(&task, &game.load(&program(new)));
        let is_right = match (&outcome, expected.strip_prefix("lost: ")) {
            (Ok(done), None) => done.join(", ") == *expected,
            (Err(why), Some(part)) => why.contains(part),
            _ => false,
        };
        wrong.extend((!is_right).then(|| format!("{old}\n  to {new}\n  gave {outcome:?}, not {expected}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn check(cases: &[(&str, usize, &str, &str)]) {
    check_with(cases, false);
    check_with(cases, true);
}

#[test]
fn a_task_goes_on_after_the_same_wait() {
    check(&[
        ("a; w1; b;", 0, "a; w1; c; d;", "c, d"),
        ("a; w1; b;", 0, "a; w5; b;", "b"),
        ("a; w1; b;", 0, "x; w1; a; w1; b;", "b"),
        ("a; w1; b; w1; c;", 1, "b; w1; c;", "c"),
        ("a; w1; b; w1; c;", 0, "a; w1; c;", "c"),
        ("a; w1; b; w1; c;", 0, "a; w2; b; w1; c;", "b, c"),
        ("a; w1; b;", 0, "a; w1; n; w1; b;", "n, b"),
        ("a; w1;", 0, "a; w1; n; w1; m;", "n, m"),
        ("a; w1; b;", 0, "a; w1; a; b;", "a, b"),
        ("a; w1; b;", 0, "x; w1; y;", "y"),
        ("a; w1; b;", 0, "w1; b; y;", "b, y"),
        ("$1; w1; $2;", 0, "$3; w1; $4;", "gold 4"),
        ("a; w1; b;", 0, "a; if flag(0) { n; w1; } w1; b;", "b"),
        ("a; w1; b;", 0, "a; if false { try { w1; c; } catch {} } b;", "c, b"),
        ("for n in [1, 2] { w1; print(n); }", 0, "for n in [7] { x; w1; print(-n); } y;", "-1, x, -2, y"),
        ("let n = 3; w1; a;", 0, "let m = 1; let n = 4; w1; print(n);", "3"),
        ("let n = flag(0); w1; print(n);", 0, "w1; let n = flag(0); print(n);", "true"),
    ]);
}

#[test]
fn a_place_that_is_gone_or_unclear_is_not_guessed() {
    check(&[
        ("a; w1; b;", 0, "a; b;", "lost: is gone"),
        ("a; w1; b; w2; c;", 0, "a; b; w2; c;", "lost: is gone"),
        ("a; w1; w2; c;", 0, "a; w2; c;", "lost: is gone"),
        ("a; w1; b; w1; c;", 1, "a; w1; c;", "lost: cannot be told"),
        ("w1; w1; c;", 0, "w1; c;", "lost: cannot be told"),
        ("a; w1; b;", 0, "a; w1; w1; b;", "lost: cannot be told"),
        ("a; w1; b;", 0, "a; w1; a; w1; b;", "lost: cannot be told"),
        ("a; w1; b;", 0, "loop { a; w1; b; }", "lost: into or out of a loop"),
        ("for n in 0..2 { w1; }", 0, "for (n, turn) in 0..2 { w1; }", "lost: for: turns"),
        ("line(); } fn line() { w1;", 0, "other(); } fn other() { w1;", "lost: is gone"),
        ("let p = 1; p.walk(); } fn walk() { w1;", 0, "let q = 2; q.walk(); } fn walk() { w1;", "lost: is gone"),
    ]);
}

#[test]
fn a_typo_is_mended_beside_a_new_line() {
    let old = r#"say("Good mroning."); say("Goodbye.");"#;
    let long = |word: &str| format!("say(\"{word} {}\");", "and so on ".repeat(30));
    check(&[
        (old, 0, r#"say("Good morning."); say("What a day!"); say("Goodbye.");"#, "What a day!, Goodbye."),
        (old, 0, r#"say("What a day!"); say("Good morning."); say("Goodbye.");"#, "Goodbye."),
        (old, 0, r#"say("Good evening."); say("Good morning."); say("Hm."); say("Goodbye.");"#, "Hm., Goodbye."),
        (old, 0, r#"say("Hello there."); say("What a day!"); say("Goodbye.");"#, "lost: cannot be told"),
        (r#"print("Helo"); w1; b;"#, 0, r#"print("Hello"); w1; n; w1; b;"#, "n, b"),
        (r#"print("Helo"); w1; b;"#, 0, r#"n; w1; print("Hello"); w1; b;"#, "b"),
        (&long("Helo"), 0, &format!("{} say(\"Bye\");", long("Hello")), "Bye"),
    ]);
}

#[test]
fn a_task_stays_in_its_branch() {
    let old = "if flag(0) { w1; $9; } else { w1; l; }";
    let ladder = "if flag(1) { w1; a; } else if flag(2) { w1; b; } else { w1; c; }";
    let switch = "let n = 1; switch n { 1 => { w1; $1; }, 2 => { w1; $2; } }";
    check(&[
        (old, 0, "if !flag(0) { w1; l; } else { w1; $9; }", "gold 9"),
        (old, 0, "if flag(0) == false { w1; x; } else { w1; $8; }", "gold 8"),
        (old, 0, "if flag(1) { w1; l; } else { w1; $9; }", "gold 9"),
        (old, 0, "if flag(0) && flag(1) { w1; $9; } else { w1; l; }", "gold 9"),
        (old, 0, "if !flag(0) { w1; l; return; } w1; $9;", "gold 9"),
        (old, 0, "if !flag(0) { w1; $9; } else { w1; l; }", "lost: another branch"),
        (old, 0, "if flag(0) { w1; l; } else { w1; $9; }", "lost: another branch"),
        (old, 0, "if flag(0) { $9; } else { w1; l; }", "lost: is gone"),
        ("if flag(0) { w1; $9; } else { w1; $1; }", 0, "if 1 > 2 { w1; $2; } else { w1; $8; }", "lost: cannot be told"),
        ("if !flag(1) { w1; l; return; } w1; $9;", 0, "if flag(1) { w1; $9; return; } w1; l;", "l"),
        ("if flag(0) { w1; l; } w1; $9;", 0, "if flag(0) { w1; l; return; } w1; $9;", "l"),
        ("if flag(0) { w1; $9; b; } else { w1; b; }", 0, "if flag(0) { w1; $9; } else { w1; } b;", "gold 9, b"),
        ("if flag(0) { w1; $9; return; } $9;", 0, "if flag(0) { $9; w1; return; } $9;", "lost: "),
        ("if flag(0) { w1; } if flag(1) { a; }", 0, "if flag(0) { } if flag(1) { w1; a; }", "lost: another branch"),
        (ladder, 0, "if flag(2) { w1; b; } else if flag(1) { w1; a; } else { w1; c; }", "b"),
        (switch, 0, "let n = 1; switch n { 2 => { w1; $2; }, 1 => { w1; $1; } }", "gold 1"),
        (
            "let won = flag(0); print(if won { w1; true } else { w1; false });",
            0,
            "let won = flag(0); print(if !won { w1; false } else { w1; true });",
            "true",
        ),
    ]);
}

#[test]
fn a_statement_that_crosses_the_wait_is_noticed() {
    let walk = "walk(); $5; d; } fn walk() { w1;";
    check(&[
        ("a; b; c; w1; d;", 0, "b; c; w1; d; a;", "lost: would run again"),
        ("a; w1; b; c; $5;", 0, "$5; a; w1; b; c;", "lost: would be skipped"),
        ("$5; a; w1; b;", 0, "a; w1; b; $60;", "lost: seems to have become"),
        ("a; for n in 0..2 { b; w1; c; }", 0, "for n in 0..2 { a; b; w1; c; }", "lost: of a loop"),
        ("for n in 0..2 { b; w1; c; $5; }", 1, "for n in 0..2 { b; w1; c; } $5;", "lost: of a loop"),
        ("let n = 0; n += 1; a; w1; print(n);", 0, "let n = 0; a; w1; n += 2; print(n);", "lost: would run again"),
        ("let l = []; l.push(1); a; w1; b;", 0, "let l = []; a; w1; b; push(l, 1);", "lost: would run again"),
        ("$5; a; w1; b;", 0, "a; w1; b; [1].for_each(|| { $5; });", "lost: would run again"),
        (r#"print("paid"); a; w1; b;"#, 0, r#"a; w1; b; print("paid in full, and more");"#, "lost: would run again"),
        ("a; w1; for n in 0..2 { $5; }", 0, "p(); a; w1; p(); } fn p() { $5;", "lost: would be skipped"),
        ("a; w1; for n in 0..2 { $5; }", 0, "p(); a; w1; p(); } fn p() { $6;", "lost: would be skipped"),
        (walk, 0, "walk(); d; } fn walk() { $5; w1;", "lost: would be skipped"),
        (walk, 0, "walk(); d; } fn walk() { $7; w1;", "lost: would be skipped"),
        (walk, 0, "walk(); d; } fn walk() { w1; $5;", "gold 5, d"),
        ("$5; walk(); } fn walk() { w1;", 0, "walk(); } fn walk() { w1; $6;", "lost: would run again"),
        ("walk(); } fn walk() { $5; w1;", 0, "walk(); $6; } fn walk() { w1;", "lost: would run again"),
        ("$5; a; w1; b;", 0, "a; w1; b; thank(5); } fn thank(n) { pay(\"gold\", n);", "lost: would run again"),
        ("thank(); a; w1; b; } fn thank() { $5;", 0, "a; w1; b; $5;", "lost: would run again"),
        ("$5; a; w1; $6;", 0, "thank(5); a; w1; thank(6); } fn thank(n) { pay(\"gold\", n);", "gold 6"),
        ("thank(); a; w1; b; } fn thank() { $5;", 0, "$5; a; w1; b;", "b"),
    ]);
}

#[test]
fn a_save_knows_the_functions_that_are_not_open() {
    let old = "greet(); w1; part(); } fn greet() { a; $5; } fn part() { b;";
    let talk = r#"} fn talk(line) { show("a blip"); show(line);"#;
    let cases = [
        (old, 0, "greet(); w1; part(); } fn greet() { a; } fn part() { b; $5;", "lost: would run again"),
        (old, 0, "greet(); w1; $5; part(); } fn greet() { a; } fn part() { b;", "lost: would run again"),
        (old, 0, "greet(); w1; part(); } fn greet() { x; $6; } fn part() { y;", "y"),
        ("[1].for_each(|| { $5; }); a; w1; b;", 0, "a; w1; b; $5;", "lost: would run again"),
        (
            &format!(r#"talk("Who goes there?"); a; w1; b; {talk}"#),
            0,
            &format!(r#"a; w1; b; talk("Safe travels!"); {talk}"#),
            "b, a blip, Safe travels!",
        ),
    ];
    check_with(&cases, false);
}

#[test]
fn a_new_variable_has_its_starting_value_if_nothing_could_have_changed_it() {
    let (plain, turns, lacking) = ("a; w1; b;", "for n in 0..2 { w1; }", "lost: needs the variable `m`");
    check(&[
        (plain, 0, "let m = 3; a; w1; print(m);", "3"),
        (plain, 0, "let m = -1.5; a; w1; m += 1; print(m);", "-0.5"),
        (plain, 0, "let m = [START.morale, `x`, #{}]; m.len(); a; w1; print(m);", "[3, x, #{}]"),
        (plain, 0, "let m = 3; if flag(1) { m = 4; } a; w1; print(m);", lacking),
        (plain, 0, "let m = []; m.push(1); a; w1; print(m);", lacking),
        (plain, 0, "let m = 3; [1].for_each(|| m += 1); a; w1; print(m);", lacking),
        (plain, 0, "let m = flag(0); a; w1; print(m);", lacking),
        (plain, 0, "{ let m = 3; } let m = flag(0); a; w1; print(m);", lacking),
        (turns, 1, "let m = 3; for n in 0..2 { w1; print(m); }", "3"),
        (turns, 1, "for n in 0..2 { let m = 3; w1; m -= 1; print(m); }", "2"),
        (turns, 0, "let m = 3; for n in 0..2 { w1; m -= 1; } print(m);", "1"),
        (turns, 1, "let m = 3; for n in 0..2 { w1; m -= 1; } print(m);", lacking),
        ("for n in [5, 6] { w1; }", 0, "let m = 3; for n in [5, 6] { w1; m -= 1; } print(m);", "1"),
        ("for n in [5, 6] { w1; }", 1, "let m = 3; for n in [5, 6] { w1; m -= 1; } print(m);", lacking),
        ("loop { w1; break; }", 0, "let m = 3; loop { w1; m -= 1; break; } print(m);", lacking),
        ("if flag(1) { a; } else { w1; }", 0, "let m = 3; if flag(1) { m = 1; } else { w1; } print(m);", "3"),
    ]);
}

#[test]
fn a_long_story_with_many_branches_is_compared() {
    let scenes =
        String::from_iter((0..150).map(|n| format!("if flag({n}) {{ say(\"yes {n}\"); }} else {{ w1; ${n}; }} ")));
    let new = format!("x; {scenes}").replace("$149;", "$7;");
    check_with(&[(&scenes, 149, &new, "gold 7")], false);
}
