//! The `pattern` of a host's schema, in the syntax of the crate `regex`.

use std::fmt;

use regex_automata::nfa::thompson::pikevm::PikeVM;

#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    /// It takes linear time, whatever text a pack brings.
    matcher: PikeVM,
}

impl Pattern {
    pub fn new(written: &str) -> Result<Self, String> {
        let matcher = PikeVM::new(&with_ascii_classes(written)).map_err(|error| {
            let why = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            format!("the pattern `{written}` cannot be checked: {}", why.rsplit("error: ").next().unwrap_or(&why))
        })?;
        Ok(Self { written: written.to_owned(), matcher })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.matcher.is_match(&mut self.matcher.create_cache(), text)
    }
}

/// In a JSON Schema, `\d` and `\w` take no digits and letters of other scripts.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut ascii, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            Some('d') => ascii += "[[:digit:]]",
            Some('D') => ascii += "[[:^digit:]]",
            Some('w') => ascii += "[[:word:]]",
            Some('W') => ascii += "[[:^word:]]",
            Some('s') => ascii += r"[[:space:]\pZ]",
            Some('S') => ascii += r"[^[:space:]\pZ]",
            Some('b') => ascii += r"(?-u:\b)",
            Some('B') => ascii += r"(?-u:\B)",
            escaped => ascii.extend([letter].into_iter().chain(escaped)),
        }
    }
    ascii
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
