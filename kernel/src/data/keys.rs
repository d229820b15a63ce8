//! Where the keys of a data file are written, so that a mistake in one is shown there.

use std::iter::Peekable;

use rekindle_vm::Key;
use rhai::{ImmutableString, Position};

use crate::store::tokens;

/// Goes through a file beside its parser, which tells of no places. RON's tokens serve for JSON too.
pub(super) struct KeyFinder<'a> {
    /// Each as it is written.
    keys: Peekable<std::vec::IntoIter<(&'a str, Position)>>,
}

impl<'a> KeyFinder<'a> {
    pub fn new(text: &'a str) -> Self {
        let (mut keys, mut tokens) = (Vec::new(), tokens(text).peekable());
        let (mut counted, mut line, mut column) = (0, 1, 1);
        while let Some(token) = tokens.next() {
            if tokens.peek().is_some_and(|next| next.text == ":") {
                for letter in text[counted..token.offset].chars() {
                    (line, column) = if letter == '\n' { (line + 1, 1) } else { (line, column + 1) };
                }
                counted = token.offset;
                keys.push((token.text, position(line, column)));
            }
        }
        Self { keys: keys.into_iter().peekable() }
    }

    /// For each key that the parser comes to, in turn.
    pub fn next(&mut self, name: ImmutableString) -> Key {
        // A range becomes a map with keys that nobody has written.
        let may_be_implied = ["start", "end", "last"].contains(&name.as_str());
        let written = self.keys.next_if(|(text, _)| !may_be_implied || text.trim_matches('"') == name.as_str());
        let mut key = Key::new(name);
        key.written_at = written.map_or(Position::NONE, |(_, position)| position);
        key
    }
}

/// A position has 16 bits for each.
fn position(line: usize, column: usize) -> Position {
    let line = u16::try_from(line).ok().filter(|line| *line < u16::MAX);
    line.map_or(Position::NONE, |line| Position::new(line, u16::try_from(column).unwrap_or(1)))
}
