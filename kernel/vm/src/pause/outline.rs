//! A function's statements as text, and what can be read from that.

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use crate::Value;

/// What each level of nesting puts before a line.
pub(super) const INDENT: &str = "  ";

/// A function without its layout and comments. The first line is its head, such as `fn visit(town)`.
/// Each statement is one line, and those of a block follow their `if` or `for`, indented.
pub struct Outline {
    pub lines: Vec<String>,
    /// Of the lines. Saves know an outline by it.
    pub hash: u64,
}

/// A call in a line.
pub(super) struct Written<'a> {
    /// With any `module::`.
    pub callee: &'a str,
    /// What is between its brackets.
    pub arguments: Range<usize>,
}

impl Outline {
    pub fn new(lines: Vec<String>) -> Self {
        let mut hasher = Xxh3::new();
        for line in &lines {
            hasher.update(line.as_bytes());
            hasher.update(b"\n");
        }
        Self { lines, hash: hasher.digest() }
    }

    /// Without its indentation.
    pub(super) fn statement(&self, index: usize) -> &str {
        self.lines[index].trim_start()
    }

    pub(super) fn statements(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.trim_start())
    }

    pub(super) fn depth_of(&self, index: usize) -> usize {
        self.lines[index].len() - self.statement(index).len()
    }
}

impl<'a> Written<'a> {
    /// Without any `module::`.
    pub fn name(&self) -> &'a str {
        self.callee.rsplit("::").next().unwrap_or_default()
    }

    /// The offset of its name.
    pub fn start(&self) -> usize {
        self.arguments.start - self.callee.len() - 1
    }
}

pub(super) fn is_in_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// With their offsets, and without those in strings and characters.
fn letters_of_code(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.char_indices().filter(move |(_, letter)| {
        let was_quoted = quote.is_some();
        match quote {
            _ if is_escaped => is_escaped = false,
            Some(_) if *letter == '\\' => is_escaped = true,
            Some(open) => quote = quote.filter(|_| *letter != open),
            None => quote = Some(*letter).filter(|letter| matches!(letter, '"' | '\'')),
        }
        !was_quoted && quote.is_none()
    })
}

/// Splits it at each `separator` that is in no bracket and no string.
pub(super) fn split_outside(text: &str, separator: char) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in letters_of_code(text) {
        depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
        if letter == separator && depth == 0 {
            parts.push(&text[start..at]);
            start = at + separator.len_utf8();
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Each word outside of strings, between the text before it and the text after it.
pub(super) fn words_in(text: &str) -> Vec<(&str, &str, &str)> {
    let starts = letters_of_code(text).filter(|(at, it)| is_in_a_name(*it) && !text[..*at].ends_with(is_in_a_name));
    let word = |(at, _): (usize, char)| {
        let end = text.len() - text[at..].trim_start_matches(is_in_a_name).len();
        (&text[..at], &text[at..end], &text[end..])
    };
    starts.map(word).collect()
}

/// `replace` is given each of its [words](words_in).
pub(super) fn replace_words<'a>(text: &str, replace: impl Fn(&str, &str, &str) -> Option<&'a str>) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (before, word, after) in words_in(text) {
        if let Some(new) = replace(before, word, after) {
            replaced.extend([&before[copied..], new]);
            copied = before.len() + word.len();
        }
    }
    replaced + &text[copied..]
}

/// A number, a bool or a string without escapes, as an outline has it.
pub(super) fn literal(text: &str) -> Option<Value> {
    match text {
        "true" | "false" => Some((text == "true").into()),
        _ if let Ok(number) = text.parse::<i64>() => Some(number.into()),
        _ if let Some(inside) = text.strip_prefix('"').and_then(|it| it.strip_suffix('"')) => {
            (!inside.contains(['"', '\\'])).then(|| inside.into())
        }
        _ => text.parse::<f64>().ok().filter(|_| text.contains('.')).map(Value::from),
    }
}

/// The word that a line starts with, if that opens a block.
pub(super) fn keyword(statement: &str) -> Option<&str> {
    let word = statement.split(' ').next()?;
    ["if", "for", "while", "loop", "do", "switch"].contains(&word).then_some(word)
}

/// In the order in which they begin.
pub(super) fn calls_in(statement: &str) -> Vec<Written<'_>> {
    let is_in_a_path = |letter: char| is_in_a_name(letter) || letter == ':';
    let mut calls: Vec<Written> = Vec::new();
    // For each open bracket: the call that it belongs to, if any.
    let mut open = Vec::new();
    for (at, letter) in letters_of_code(statement) {
        match letter {
            '(' => {
                let callee = &statement[statement[..at].trim_end_matches(is_in_a_path).len()..at];
                open.push((!callee.is_empty()).then_some(calls.len()));
                if !callee.is_empty() {
                    calls.push(Written { callee, arguments: at + 1..statement.len() });
                }
            }
            ')' => {
                if let Some(Some(call)) = open.pop() {
                    calls[call].arguments.end = at;
                }
            }
            _ => {}
        }
    }
    calls
}

/// What a statement calls before and after the call with this number. Its arguments are left out.
pub(super) fn calls_around<'a>(calls: &[Written<'a>], call: usize) -> (Vec<&'a str>, Vec<&'a str>) {
    let end = calls[call].arguments.end;
    let after = calls[call + 1..].iter().filter(|later| later.arguments.start > end);
    (calls[..call].iter().map(|it| it.callee).collect(), after.map(|it| it.callee).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_and_around_operands_are_no_calls() {
        let line = r#"let x = say("a(\")", '(') + (task::wait_for(name(1)).len() * 2)"#;
        let calls = calls_in(line);
        let found = Vec::from_iter(calls.iter().map(|call| (call.callee, &line[call.arguments.clone()])));
        assert_eq!(found, [("say", r#""a(\")", '('"#), ("task::wait_for", "name(1)"), ("name", "1"), ("len", "")]);
        assert_eq!(calls_around(&calls, 1), (vec!["say"], vec!["len"]));
    }
}
