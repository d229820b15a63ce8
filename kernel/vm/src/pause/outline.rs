//! A function's statements as text, and what can be read from that.

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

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

    fn depth_of(&self, index: usize) -> usize {
        self.lines[index].len() - self.statement(index).len()
    }

    /// The first line after the block that this one opens.
    pub(super) fn end_of_block(&self, head: usize) -> usize {
        let is_outside = |line: &usize| self.depth_of(*line) <= self.depth_of(head);
        (head + 1..self.lines.len()).find(is_outside).unwrap_or(self.lines.len())
    }

    /// The loops around a statement, innermost first.
    pub(super) fn loops_around(&self, index: usize) -> Vec<usize> {
        let (mut loops, mut depth) = (Vec::new(), self.depth_of(index));
        for above in (0..index).rev() {
            if self.depth_of(above) < depth {
                depth = self.depth_of(above);
                if matches!(keyword(self.statement(above)), Some("for" | "while" | "loop" | "do")) {
                    loops.push(above);
                }
            }
        }
        loops
    }
}

/// The word that a line starts with, if that opens a block.
pub(super) fn keyword(statement: &str) -> Option<&str> {
    let word = statement.split(' ').next()?;
    ["if", "for", "while", "loop", "do", "switch"].contains(&word).then_some(word)
}

/// In the order in which they begin.
pub(super) fn calls_in(statement: &str) -> Vec<Written<'_>> {
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == ':';
    let mut calls: Vec<Written> = Vec::new();
    // For each open bracket: the call that it belongs to, if any.
    let mut open = Vec::new();
    let mut letters = statement.char_indices();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '"' | '\'' => loop {
                match letters.next() {
                    Some((_, '\\')) => drop(letters.next()),
                    Some((_, inside)) if inside != letter => {}
                    _ => break,
                }
            },
            '(' => {
                let callee = &statement[statement[..at].trim_end_matches(is_in_a_name).len()..at];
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
