//! Cuts a file into its entries, and hands Fluent's parser only those that it can take.

use fluent_syntax::ast::{Entry, Resource};
use fluent_syntax::parser::{self, ParserError};

/// The parser recurses for each bracket, and compares each named argument with all before it. Whether a closing
/// bracket closes anything, or is only text, cannot be told without parsing. So all that open something are counted.
/// A browser's stack cannot be grown, and has room for fewer.
pub(super) const MOST_MARKS: usize = if crate::platform::IS_WEB { 250 } else { 1_000 };
/// Enough for that many inside one another, in an unoptimised build.
pub(super) const STACK: usize = 12 << 20;

/// What a byte of the file takes in memory, with the copies that are made of it.
const BYTES_FOR_A_BYTE: usize = 3;
/// And so does each line, text, placeable, variant and argument.
const BYTES_FOR_A_PART: usize = 200;

fn is_mark(byte: &u8) -> bool {
    matches!(byte, b'{' | b'(' | b'[' | b':')
}

pub(super) fn has_too_many_marks(entry: &str) -> bool {
    entry.bytes().filter(is_mark).count() > MOST_MARKS
}

/// About what it takes to hold the texts of a file, at most.
pub(super) fn size_in_memory(text: &str) -> usize {
    let parts = text.bytes().filter(|byte| is_mark(byte) || matches!(byte, b'\n' | b'=')).count();
    (text.len().saturating_mul(BYTES_FOR_A_BYTE)).saturating_add(parts.saturating_mul(BYTES_FOR_A_PART))
}

/// Each with its offset. Inside a placeable, no line can start with `#` or with `name =`, so none is cut in two.
pub(super) fn entries(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts_one = |line: &str| {
        let rest = line.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        let has_a_name = line.starts_with(|first: char| first.is_ascii_alphabetic() || first == '-');
        line.starts_with('#') || has_a_name && rest.trim_start_matches(' ').starts_with('=')
    };
    let mut start = 0;
    std::iter::from_fn(move || {
        let mut lines = text[start..].split_inclusive('\n');
        let length = lines.next()?.len() + lines.take_while(|line| !starts_one(line)).map(str::len).sum::<usize>();
        start += length;
        Some((start - length, &text[start - length..start]))
    })
}

pub(super) fn parse(entry: &str) -> (Vec<Entry<&str>>, Vec<ParserError>) {
    // For an escape that is cut short, as in `"\u00é"`, the parser quotes half a character, and panics.
    if !entry.is_ascii() && (entry.contains("\\u") || entry.contains("\\U")) {
        let plain = String::from_iter(entry.bytes().map(|byte| if byte.is_ascii() { char::from(byte) } else { '?' }));
        if let Err((_, errors)) = parser::parse(&*plain) {
            return (Vec::new(), errors);
        }
    }
    match parser::parse(entry) {
        Ok(Resource { body }) => (body, Vec::new()),
        Err((Resource { body }, errors)) => (body, errors),
    }
}
