//! Single edits, each with what the task does after it.

use rekindle_vm::Key;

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
fn a_task_does_not_wake_in_a_branch_that_has_taken_the_place_of_its_own() {
    let caught = "try { throw 1; } catch { w1; $5; }";
    check(&[
        ("if flag(0) { w1; $9; } else { w1; $1; }", 0, "w1; $1;", "lost: its branch is gone"),
        ("if flag(0) { w1; $9; } else { w1; $1; }", 0, "w1; $9;", "gold 9"),
        (caught, 0, "try { w1; $9; } catch { $5; }", "lost: out of a `catch`"),
        (caught, 0, "try { throw 1; } catch (why) { a; w1; $6; }", "gold 6"),
    ]);
}

#[test]
fn a_payment_that_crosses_the_wait_in_another_shape_is_noticed() {
    let (turns, hit) = ("for n in 0..3 { w1; $5; }", "let e = #{ hp: 3 }; e.hit(); print(e.hp); } fn hit() {");
    check(&[
        ("a; w1; $5;", 0, r#"a; emit("paid"); w1;"#, "lost: would be skipped"),
        (r#"emit("paid"); a; w1;"#, 0, "a; w1; $5;", "lost: would run again"),
        ("a; w1; $5;", 0, r#"a; emit("begun"); w1; $6;"#, "gold 6"),
        ("a; w1; $5;", 0, r#"a; emit("begun"); w1; emit("paid");"#, "paid"),
        ("a; w1; $5;", 0, "a; [5].map(p); w1; } fn p(n) { $n;", "lost: would be skipped"),
        ("$10; a; w1; $90;", 0, "a; w1; $100;", "lost: would run again"),
        ("$10; a; w1; $90;", 0, "$40; a; w1; $60;", "lost: has moved"),
        ("a; w1; $100;", 0, "$30; a; w1; $70;", "lost: would be skipped"),
        ("a; w1; $100;", 0, "$30; a; w1; $120;", "gold 120"),
        (turns, 0, "for n in 0..2 { w1; $5; } $5;", "lost: of a loop"),
        ("for n in [1, 2] { w1; $n; } $3;", 0, "for n in [1, 2, 3] { w1; $n; }", "lost: of a loop"),
        (turns, 2, "for n in 0..=3 { w1; $5; } $50;", "gold 5, gold 50"),
        (&format!("{turns} $7;"), 2, "for n in 0..2 { w1; $5; } $8;", "gold 5, gold 8"),
        (
            &format!("{hit} this.hp -= 1; w1;"),
            0,
            &(hit.replace("print", "e.hp -= 1; print") + " w1;"),
            "lost: run again",
        ),
        (&format!("{hit} w1; this.hp -= 1;"), 0, &(hit.replace("print", "e.hp -= 1; print") + " w1;"), "2"),
    ]);
}

#[test]
fn an_old_value_does_not_go_into_a_variable_that_means_something_else() {
    let (plain, unfit) = ("let n = 100; w1; $n;", "lost: `n` is now both made and used");
    let job = "job(1, 2); } fn job(n, m) { w1; $n; print(m);";
    check(&[
        (plain, 0, "let n = 10; w1; $n*10;", unfit),
        (plain, 0, "let n = #{ gold: 100 }; w1; $n.gold;", unfit),
        ("let n = 100; w1; $2*n;", 0, "let n = 200; w1; $n;", unfit),
        ("let n = #{ a: 1 }; w1; $n.a;", 0, "let n = #{ a: 1, b: 2 }; w1; $n.a; $n.b;", unfit),
        ("for n in 0..2 { w1; $n+1; }", 0, "for n in 1..3 { w1; $n; }", unfit),
        ("let n = 2; while n > 0 { w1; n -= 1; }", 0, "let n = 0; while n < 2 { w1; n += 1; }", unfit),
        (job, 0, "job(1, 2); } fn job(m, n) { w1; $m; print(n);", "lost: is now both made and used"),
        (job, 0, "job(10, 2); } fn job(n, m) { w1; $n/10; print(m);", unfit),
        (job, 0, "job(2, 1); } fn job(m, n) { w1; $n; print(m);", "gold 1, 2"),
        (plain, 0, "let n = 100; w1; $n*2;", "gold 200"),
        (plain, 0, "let n = 150; w1; $n; print(n / 2);", "gold 100, 50"),
        ("let n = 1; w1; print(n);", 0, "let n = 2; w1; print(`now:${n}${n}!`);", "now:11!"),
    ]);
}

#[test]
fn a_migration_says_what_such_a_variable_holds() {
    let game = Game::new();
    let task = game.play_from_the_start(&game.load(&program("let n = 100; w1; $n;"))).1.remove(0).0;
    let new = game.load(&program("let n = 10; w1; $n*10;"));
    assert!(game.go_on_as_it_is(&task.revised(task.to_revision()).unwrap(), &new).is_err());
    let mut revision = task.to_revision();
    revision.variables.insert(&Key::new("n"), 10_i64.into());
    assert_eq!(game.go_on_as_it_is(&task.revised(revision).unwrap(), &new).unwrap(), ["gold 100"]);
}

#[test]
fn a_wait_is_followed_into_a_new_function_and_out_of_one() {
    let loops = "for n in 1..3 { for m in [10, 20] { w1; $n+m; } }";
    let pairs = [
        ("$1; a; w1; b; $2;", "$1; trip(); $2; } fn trip() { a; w1; b;", "b, gold 2"),
        ("let n = 2 + 3; w1; $n; $n;", "let n = 2 + 3; trip(n); $n; } fn trip(m) { w1; $m;", "gold 5, gold 5"),
        ("a; w1; $5; print(\"x y\");", "a; trip(5, \"x y\"); } fn trip(n, t) { w1; $n; print(t);", "gold 5, x y"),
        ("let n = flag(0); w1; print(n);", "trip(); } fn trip() { let n = flag(0); w1; print(n);", "true"),
        ("a; let r = task::wait(1); print([r]);", "let r = ask(); print([r]); } fn ask() { a; task::wait(1)", "[()]"),
        ("a; say(\"x\"); $5;", "trip(); } fn trip() { a; say(\"x\"); $5;", "gold 5"),
        (
            "if flag(0) { w1; $9; } else { w1; l; }",
            "bet(); } fn bet() { if flag(0) { w1; $9; } else { w1; l; }",
            "gold 9",
        ),
        (
            loops,
            "for n in 1..3 { row(n); } } fn row(n) { for m in [10, 20] { w1; $n+m; }",
            "gold 11, gold 21, gold 12, gold 22",
        ),
    ];
    for (whole, divided, expected) in pairs {
        check(&[(whole, 0, divided, expected), (divided, 0, whole, expected)]);
    }
    check(&[
        ("$1; a; w1; b;", 0, "trip(); } fn trip() { a; w1; b; $1;", "lost: would run again"),
        ("trip(); $2; } fn trip() { a; w1; b;", 0, "$2; a; w1; b;", "lost: would be skipped"),
        ("a; w1; b;", 0, "a; trip(); trip(); b; } fn trip() { w1;", "lost: is gone"),
        ("a; w1; say(\"x\");", 0, "a; say(\"y\");", "lost: is gone"),
        ("a; w1; b;", 0, "a; trip(flag(0)); } fn trip(n) { w1; b; print(n);", "lost: needs the variable `n`"),
        ("a; w1; b;", 0, "a; trip(1); } fn trip(n) { n += 1; w1; b; print(n);", "lost: needs the variable `n`"),
        (
            "let n = [0].len(); trip(n + 1); $n; } fn trip(n) { w1; $n;",
            0,
            "let n = [0].len(); w1; $n+1; $n;",
            "lost: needs the variable `n`",
        ),
    ]);
}

#[test]
fn a_new_parameter_has_its_argument_if_that_is_a_literal() {
    let (old, lacking) = ("job(1); } fn job(n) { w1; $n;", "lost: needs the variable `m`");
    check(&[
        (old, 0, "job(1, 20); } fn job(n, m) { w1; $n; print(m);", "gold 1, 20"),
        (old, 0, r#"job("Ana", 1); } fn job(m, n) { w1; $n; print(m);"#, "gold 1, Ana"),
        (old, 0, "job(1, flag(0)); } fn job(n, m) { w1; $n; print(m);", lacking),
        (old, 0, "job(1, 20); } fn job(n, m) { m += 1; w1; $n; print(m);", lacking),
        (old, 0, "job(1, 20); } fn job(n, m) { let m = flag(m); w1; $n; print(m);", lacking),
        (old, 0, "job(2); } fn job(m) { w1; $m;", lacking),
    ]);
}

#[test]
fn a_long_story_with_many_branches_is_compared() {
    let scenes =
        String::from_iter((0..150).map(|n| format!("if flag({n}) {{ say(\"yes {n}\"); }} else {{ w1; ${n}; }} ")));
    let new = format!("x; {scenes}").replace("$149;", "$7;");
    check_with(&[(&scenes, 149, &new, "gold 7")], false);
}

#[test]
fn what_starts_a_task_is_behind_it() {
    let with =
        |tale: &str, starter: &str| format!("{tale} }} fn on_go() {{ || {{ {starter} task::start(\"k\", tale); }}");
    let (paid_at_the_start, paid_at_the_end) = (with("a; w1; b;", "$5;"), with("a; w1; $5; b;", ""));
    let cases = [
        (&*paid_at_the_start, 0, &*paid_at_the_end, "lost: would run again"),
        (&paid_at_the_end, 0, &paid_at_the_start, "lost: would be skipped"),
        (&paid_at_the_start, 0, &with("$5; a; w1; b;", ""), "b"),
        (&paid_at_the_start, 0, &with("a; w1; $2; b;", "$6; x;"), "gold 2, b"),
        (&paid_at_the_end, 0, &with("a; w1; $7; b;", "$1;"), "gold 7, b"),
    ];
    check_with(&cases, false);
    check_with(&[(&with("a; w1; $2;", "$5;"), 0, &with("a; w1; b;", "$5;"), "b")], true);
}
