//! RON text as a row of tokens, for the checks that serde cannot make. The text has already parsed.

/// The smallest part of RON text that means something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// A bracket, a comma, a colon, a word, a number, or a string or character with its quotes.
    pub text: &'a str,
    /// In bytes, from the start of the text.
    pub offset: usize,
}

impl Token<'_> {
    /// Whether it is a name or a keyword.
    pub fn is_word(self) -> bool {
        self.text.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !self.text.ends_with(['"', '\'', '#'])
    }

    /// Whether it is an opening bracket.
    pub fn opens(self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    /// Whether it is a closing bracket.
    pub fn closes(self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }
}

/// Leaves out white space, comments and attributes.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            let ignored = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => length_through(rest, 0, "\n"),
                [b'/', b'*', ..] => length_of_comment(rest),
                [b'#', ..] => length_through(rest, 0, "]"),
                _ => break,
            };
            rest = &rest[ignored..];
        }
        let offset = text.len() - rest.len();
        let (token, after) = rest.split_at(length_of_token(rest));
        rest = after;
        Some(Token { text: token, offset })
    })
}

fn length_of_token(text: &str) -> usize {
    let ends_word = |letter: char| letter.is_whitespace() || "()[]{},:/\"'".contains(letter);
    let word = text.find(ends_word).unwrap_or(text.len());
    // A word that runs into a quote is the prefix of that literal: `b`, `r#` or `br##`.
    match text.as_bytes().get(word) {
        Some(b'"') if text[..word].contains('r') => {
            let hashes = text[..word].trim_start_matches(['b', 'r']);
            length_through(text, word + 1, &format!("\"{hashes}"))
        }
        Some(quote @ (b'"' | b'\'')) => {
            let mut end = word + 1;
            while let Some(byte) = text.as_bytes().get(end) {
                let is_quoted_quote = *quote == b'\'' && end == word + 1;
                if byte == quote && !is_quoted_quote {
                    return end + 1;
                }
                end += if *byte == b'\\' { 2 } else { 1 };
            }
            text.len()
        }
        _ => word.max(1),
    }
}

/// The length of `text` up to the end of the first `end` at or after `from`.
fn length_through(text: &str, from: usize, end: &str) -> usize {
    text[from..].find(end).map_or(text.len(), |found| from + found + end.len())
}

/// Block comments nest.
fn length_of_comment(text: &str) -> usize {
    let (mut depth, mut end) = (0, 0);
    while let Some(pair) = text.as_bytes().get(end..end + 2) {
        match pair {
            b"/*" => depth += 1,
            b"*/" if depth == 1 => return end + 2,
            b"*/" => depth -= 1,
            _ => {
                end += 1;
                continue;
            }
        }
        end += 2;
    }
    text.len()
}
