//! Cuts any text into Rhai's tokens. Rhai's own lexer needs its parser to get through a string in
//! backticks, and does not say where a token ends.

use crate::Span;

/// A piece of a text. Only spaces lie between two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// With any quotes.
    pub span: Span,
    /// What it is.
    pub sort: TokenSort,
    /// The text ends inside it.
    pub is_unfinished: bool,
}

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenSort {
    /// A word, a number, or one letter of punctuation. `#{` and `${` are one bracket each.
    Code,
    /// Of either style.
    Comment,
    /// A string or a letter in quotes, or a raw string. Quotes that are left open end with their line.
    Quoted,
    /// A string in backticks, or the piece of one that lies before, between or after its `${…}`.
    Template {
        /// It has the opening backtick.
        is_first: bool,
        /// It has the closing one.
        is_last: bool,
    },
}

/// Whether a name or a number can have this letter.
pub fn is_of_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The tokens of a text, which need not parse.
pub fn lex(text: &str) -> impl Iterator<Item = Token> {
    // For each open brace, whether it is a `${`.
    let (mut at, mut braces, mut is_in_template) = (0, Vec::new(), false);
    std::iter::from_fn(move || {
        if !is_in_template {
            at = text.len() - text[at..].trim_start().len();
        }
        let (rest, first) = (&text[at..], text[at..].chars().next()?);
        let (sort, length) = match rest.as_bytes() {
            [b'$', b'{', ..] if is_in_template => (TokenSort::Code, Some(2)),
            bytes if is_in_template || first == '`' => template(bytes, !is_in_template),
            [b'/', b'/', ..] => (TokenSort::Comment, rest.find('\n')),
            bytes @ [b'/', b'*', ..] => (TokenSort::Comment, block_comment(bytes)),
            bytes @ [b'"' | b'\'', ..] => (TokenSort::Quoted, quoted(bytes)),
            [b'#', b'{', ..] => (TokenSort::Code, Some(2)),
            [b'#', ..] => hashes(rest),
            _ if is_of_a_name(first) => {
                (TokenSort::Code, Some(rest.len() - rest.trim_start_matches(is_of_a_name).len()))
            }
            _ => (TokenSort::Code, Some(first.len_utf8())),
        };
        let span = at..at + length.unwrap_or(rest.len());
        is_in_template = match (sort, &text[span.clone()]) {
            (TokenSort::Template { is_last, .. }, _) => !is_last,
            (TokenSort::Code, "}") => braces.pop().unwrap_or(false),
            (TokenSort::Code, brace @ ("{" | "#{" | "${")) => {
                braces.push(brace == "${");
                false
            }
            _ => false,
        };
        at = span.end;
        Some(Token { span, sort, is_unfinished: length.is_none() })
    })
}

// Each of these gives the length of the token at the start of `rest`, or `None` if it does not end.

fn quoted(rest: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match rest.get(at..)? {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            [b'\n', ..] => return Some(at),
            [quote, ..] if *quote == rest[0] => return Some(at + 1),
            _ => 1,
        };
    }
}

fn template(rest: &[u8], is_first: bool) -> (TokenSort, Option<usize>) {
    let mut at = usize::from(is_first);
    let (is_last, length) = loop {
        at += match &rest[at..] {
            [] => break (false, None),
            [b'$', b'{', ..] => break (false, Some(at)),
            [b'`', b'`', ..] | [b'\\', b'$', ..] => 2,
            [b'`', ..] => break (true, Some(at + 1)),
            _ => 1,
        };
    };
    (TokenSort::Template { is_first, is_last }, length)
}

/// Comments nest.
fn block_comment(rest: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match rest.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

/// They may start a string such as `#"…"#`.
fn hashes(rest: &str) -> (TokenSort, Option<usize>) {
    let count = rest.len() - rest.trim_start_matches('#').len();
    match rest[count..].strip_prefix('"') {
        Some(body) => (TokenSort::Quoted, body.find(&format!("\"{}", &rest[..count])).map(|end| end + 2 * (count + 1))),
        None => (TokenSort::Code, Some(count)),
    }
}
