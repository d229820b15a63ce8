//! Reads the files in `forms/`, which say what programs are made of.
//!
//! A line `== name` starts a rule, and each statement below it is one form of that rule. `3* ` before
//! a form makes it three times as likely. `! ` marks one that often fails, and so is mostly used
//! inside `try`. A form is Rhai with holes:
//!
//! | Hole | Is filled with |
//! | --- | --- |
//! | `$int` | an expression of that type; the types are in `scope` |
//! | `#int` | a literal, a variable, or a part of a variable |
//! | `@int` | a variable, or a part of one, that may be changed |
//! | `&int` | a constant, or a part of one |
//! | `%int` | the name of a new variable, which the form can use from its next line on |
//! | `$T`, `@T`… | the same for one type, which is the same throughout the form |
//! | `$any` | an expression of any type that holds no closure |
//! | `$again` | the text of the last `@` or `%` hole |
//! | `$fn(int, int -> bool)` | a closure or a function pointer |
//! | `$fn(this int -> bool)` | one that reads `this`; with `mut` for `this`, it may change it too |
//! | `$body`, `$attempt` | statements; those of a `try` |
//! | `$turn(int)` | the statements of a loop that has a value of that type |
//! | `$break`, `$return` | a value for the loop, or the function, that the form is in |
//! | `$continue` | that word, so that the form is only chosen inside a loop |
//! | `$call(int)` | a call to a function or method that is generated too |
//! | `$name` | a form of the rule with that name |

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::layout::statement_length;

const FILES: [&str; 4] = [
    include_str!("forms/scalars.txt"),
    include_str!("forms/collections.txt"),
    include_str!("forms/functions.txt"),
    include_str!("forms/statements.txt"),
];

static RULES: LazyLock<HashMap<&str, Vec<Form>>> = LazyLock::new(read_rules);

pub struct Form {
    pub weight: u32,
    pub risky: bool,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Text(&'static str),
    Hole(Hole),
}

pub struct Hole {
    pub sigil: char,
    pub name: &'static str,
    /// What stands in brackets after `fn`, `turn` or `call`.
    pub argument: &'static str,
}

pub fn forms(rule: &str) -> &'static [Form] {
    RULES.get(rule).unwrap_or_else(|| panic!("there is no rule `{rule}`"))
}

fn read_rules() -> HashMap<&'static str, Vec<Form>> {
    let lines = FILES.iter().flat_map(|file| file.lines()).map(str::trim);
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
    let mut rules: HashMap<&str, Vec<Form>> = HashMap::new();
    let mut rule = "";
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let (statement, after) = rest.split_at(statement_length(rest));
        match statement[0].strip_prefix("== ") {
            Some(name) => rule = name,
            None => rules.entry(rule).or_default().push(read_form(statement.join("\n").leak())),
        }
        rest = after;
    }
    rules
}

fn read_form(text: &'static str) -> Form {
    let weighted = text.split_once("* ").and_then(|(weight, rest)| Some((weight.parse().ok()?, rest)));
    let (weight, text) = weighted.unwrap_or((1, text));
    let risky = text.starts_with("! ");
    let mut rest = text.strip_prefix("! ").unwrap_or(text);

    let mut pieces = Vec::new();
    while let Some(at) = next_hole(rest) {
        pieces.push(Piece::Text(&rest[..at]));
        let sigil = char::from(rest.as_bytes()[at]);
        rest = &rest[at + 1..];
        let name_length = rest.find(|letter: char| !letter.is_ascii_alphabetic() && letter != '_');
        let (name, after) = rest.split_at(name_length.unwrap_or(rest.len()));
        let (argument, after) = match name {
            "fn" | "turn" | "call" => after[1..].split_once(')').expect("the hole's bracket is closed"),
            _ => ("", after),
        };
        pieces.push(Piece::Hole(Hole { sigil, name, argument }));
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Form { weight, risky, pieces }
}

fn next_hole(text: &str) -> Option<usize> {
    text.as_bytes().windows(2).position(|pair| b"$#@&%".contains(&pair[0]) && pair[1].is_ascii_alphabetic())
}
