//! Key names, and the command lines that keys and the console give.

use rekindle_vm::diagnostic::{nearest, with_help};

pub(crate) const ESCAPE: &str = "Escape";

const MODIFIERS: [&str; 3] = ["Ctrl", "Alt", "Shift"];
const NAMED: [&str; 15] = [
    ESCAPE,
    "Space",
    "Enter",
    "Tab",
    "Backspace",
    "Delete",
    "Insert",
    "Home",
    "End",
    "PageUp",
    "PageDown",
    "Up",
    "Down",
    "Left",
    "Right",
];

/// The one spelling of a key, such as `Ctrl+K` for `k + CTRL`.
pub(crate) fn key_name(written: &str) -> Result<String, String> {
    let (mut held, mut keys) = ([false; MODIFIERS.len()], Vec::new());
    let written = written.trim();
    let (others, plus) = match written.strip_suffix('+').filter(|rest| rest.is_empty() || rest.ends_with('+')) {
        Some(rest) => (rest, Some("+")),
        None => (written, None),
    };
    for part in others.split_terminator('+').map(str::trim).chain(plus) {
        match MODIFIERS.iter().position(|name| name.eq_ignore_ascii_case(part)) {
            Some(index) => held[index] = true,
            None => keys.push(part),
        }
    }
    let key = match keys[..] {
        [key] if key.eq_ignore_ascii_case("esc") => Some(ESCAPE.to_owned()),
        [key] if key.chars().count() == 1 && !key.contains(char::is_control) => {
            Some(Some(key.to_uppercase()).filter(|upper| upper.chars().count() == 1).unwrap_or_else(|| key.to_owned()))
        }
        [key] => {
            let mut names = NAMED.into_iter().map(str::to_owned).chain((1..=24).map(|number| format!("F{number}")));
            names.find(|name| name.eq_ignore_ascii_case(key))
        }
        _ => None,
    };
    let key = key.ok_or_else(|| {
        let meant = nearest(written, NAMED).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        let help =
            format!("a key is one character, F1 to F24, or {}, after any of Ctrl+ Alt+ Shift+", NAMED[1..].join(", "));
        with_help(format!("unknown key `{written}`{meant}"), help)
    })?;
    Ok(MODIFIERS.iter().zip(held).filter(|(_, held)| *held).map(|(name, _)| format!("{name}+")).collect::<String>()
        + key.as_str())
}

/// The words of a command line. A word that starts with `"` runs to the next one, and `\"` and
/// `\\` stand for themselves inside it.
///
/// # Errors
/// A quote is not closed.
pub fn split_line(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut letters) = (Vec::new(), line.chars().peekable());
    while let Some(first) = letters.find(|letter| !letter.is_whitespace()) {
        let mut word = String::new();
        if first == '"' {
            loop {
                match letters.next().ok_or("a quote is not closed")? {
                    '"' => break,
                    '\\' => word.push(letters.next_if(|next| matches!(next, '"' | '\\')).unwrap_or('\\')),
                    letter => word.push(letter),
                }
            }
        } else {
            word.push(first);
            word.extend(std::iter::from_fn(|| letters.next_if(|letter| !letter.is_whitespace())));
        }
        words.push(word);
    }
    Ok(words)
}
