//! The oracle: random programs have to do in a pack what they do in plain Rhai.
//!
//! A seed gives a program (`generate`, from the forms in `forms/`). It runs in a bare Rhai engine
//! (`plain`) and in a kernel (`pack`), and the two outcomes are compared (`outcome`). A program on
//! which they differ is cut down (`shrink`) and shown.
//!
//! ```sh
//! ORACLE_COUNT=1000000 ORACLE_SEED=0 cargo test -p rekindle --test oracle -- --nocapture
//! ```
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `ORACLE_COUNT` | how many programs to run; with 1, the program is printed too |
//! | `ORACLE_SEED` | the seed of the first; each next program has the next seed |
//! | `ORACLE_MISMATCHES` | how many mismatches to show before giving up |
//!
//! What differs on purpose is in the table of `docs/reference/language.md`. Plain Rhai is taught some of it
//! (`differences`), and the forms steer round the rest: the names of closures, comparers that fail, JSON,
//! `eval`, a callback that uses the variable whose method is running, and the writes that Rhai gets wrong.

mod differences;
mod generate;
mod grammar;
mod layout;
mod outcome;
mod pack;
mod plain;
mod scope;
mod shrink;
mod tally;

use pack::Pack;
use plain::Plain;
use tally::Tally;

const DEFAULT_COUNT: u64 = 2_000;

fn setting(name: &str, default: u64) -> u64 {
    match std::env::var(name) {
        Ok(text) => text.parse().unwrap_or_else(|_| panic!("{name} has to be a whole number, not {text:?}")),
        Err(_) => default,
    }
}

#[test]
fn a_program_does_what_it_does_in_plain_rhai() {
    let first = setting("ORACLE_SEED", 0);
    let count = setting("ORACLE_COUNT", DEFAULT_COUNT);
    let most_mismatches = setting("ORACLE_MISMATCHES", 3);

    let plain = Plain::new();
    let mut pack = Pack::new();
    let mut tally = Tally::default();
    let mut mismatches = Vec::new();
    for seed in first..first + count {
        let program = generate::program(seed);
        let expected = plain.run(&program);
        if count == 1 {
            println!("{}\n{expected:#?}", layout::numbered(&program));
        }
        tally.add(seed, &program, &expected);
        let Ok(expected) = expected else { continue };
        if !expected.allows(&pack.run(&program)) {
            println!("seed {seed} differs\n{}", explain(&program, &plain, &mut pack));
            mismatches.push(seed);
            if mismatches.len() as u64 >= most_mismatches {
                break;
            }
        }
        if tally.programs % 50_000 == 0 {
            println!("{} programs so far", tally.programs);
        }
    }
    println!("{tally}");
    assert!(mismatches.is_empty(), "these seeds differ from plain Rhai: {mismatches:?}");
    if count >= DEFAULT_COUNT {
        tally.assert_the_programs_were_worth_running();
    }
}

/// The least of `program` on which the two sides still differ, and what each makes of that.
fn explain(program: &str, plain: &Plain, pack: &mut Pack) -> String {
    let small = shrink::shrink(program, |candidate| {
        plain.run(candidate).is_ok_and(|expected| !expected.allows(&pack.run(candidate)))
    });
    let expected = plain.run(&small).expect("it ran while it was shrunk");
    format!("{}\nplain Rhai:\n{expected}\nours:\n{}", layout::numbered(&small), pack.run(&small))
}

#[test]
fn a_difference_in_a_value_a_line_of_output_or_an_error_is_noticed() {
    let program = |body: &str| format!("on(\"a:go\", || {{\n{body}\n}});");
    let (plain, mut pack) = (Plain::new(), Pack::new());
    for (one, other) in [
        ("note([1]);", "note([1.0]);"),
        ("print(1);", "print(2);"),
        ("note(1);", "note(1); note(1);"),
        ("[1][1];", "[1][2];"),
        ("[1][1];", "\n[1][1];"),
        ("try { 1 / 0 } catch (e) { caught(e) }", "try {\n1 / 0 } catch (e) { caught(e) }"),
        ("try { (|| 1 / 0).call() } catch (e) { caught(e) }", "try { (|| 2 / 0).call() } catch (e) { caught(e) }"),
    ] {
        let expected = plain.run(&program(one)).unwrap();
        assert!(expected.allows(&pack.run(&program(one))), "{one} should agree with itself");
        assert!(!expected.allows(&pack.run(&program(other))), "{one} should differ from {other}");
    }
}
