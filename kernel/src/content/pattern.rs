//! The `pattern` of a host's schema.
//!
//! `regex-lite` knows no Unicode classes, so they are spelt out for it. The crate `regex` has them,
//! but would add half a megabyte to every player's program.

use std::fmt::{self, Write};

use regex_lite::Regex;
use unicode_general_category::get_general_category;
use unicode_script::{Script, UnicodeScript};

#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    regex: Regex,
}

impl Pattern {
    pub fn new(written: &str) -> Result<Self, String> {
        let regex = spelt_out(written).and_then(|plain| Regex::new(&plain).map_err(|error| error.to_string()));
        let regex = regex.map_err(|why| format!("the pattern `{written}` cannot be checked: {why}"))?;
        Ok(Self { written: written.to_owned(), regex })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

/// `pattern` with ranges in the place of each `\p{…}` and `\P{…}`.
fn spelt_out(pattern: &str) -> Result<String, String> {
    let (mut plain, mut letters, mut brackets) = (String::new(), pattern.chars(), 0_usize);
    while let Some(letter) = letters.next() {
        match (letter, (letter == '\\').then(|| letters.next()).flatten()) {
            (_, Some(sign @ ('p' | 'P'))) => {
                let name: String = match letters.next() {
                    Some('{') => letters.by_ref().take_while(|letter| *letter != '}').collect(),
                    single => single.into_iter().collect(),
                };
                let ranges = ranges(&name, sign == 'p')?;
                plain += &if brackets > 0 { ranges } else { format!("[{ranges}]") };
                continue;
            }
            (_, Some(escaped)) => {
                plain.extend([letter, escaped]);
                continue;
            }
            ('[', _) => brackets += 1,
            (']', _) => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        plain.push(letter);
    }
    Ok(plain)
}

/// The characters that are, or are not, in a general category such as `Lu` or a script such as `Script=Greek`.
fn ranges(name: &str, are_in: bool) -> Result<String, String> {
    let value = name.strip_prefix("Script=").or(name.strip_prefix("sc=")).unwrap_or(name);
    let script = Script::from_full_name(value).or(Script::from_short_name(value));
    let is_in = |letter: char| match script {
        Some(script) => letter.script() == script,
        None => get_general_category(letter).abbreviation().starts_with(name),
    };
    if !('\0'..=char::MAX).any(is_in) {
        return Err(format!("`{name}` is neither a short name of a category, such as `L`, nor a script"));
    }
    let (mut ranges, mut letters) = (String::new(), ('\0'..=char::MAX).peekable());
    while let Some(first) = letters.find(|letter| is_in(*letter) == are_in) {
        let last = std::iter::from_fn(|| letters.next_if(|letter| is_in(*letter) == are_in)).last().unwrap_or(first);
        let _ = write!(ranges, r"\x{{{:x}}}-\x{{{:x}}}", u32::from(first), u32::from(last));
    }
    Ok(ranges)
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
