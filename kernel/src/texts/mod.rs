//! Packs' texts in Fluent, and the choice between their languages.
//!
//! The texts are gathered from the sources before any script runs, so a pack that calls `tr` while
//! it loads already has the translations of packs that load after it.

#[cfg(not(feature = "translations"))]
mod absent;
#[cfg(feature = "translations")]
mod fluent;

#[cfg(not(feature = "translations"))]
pub(crate) use absent::Texts;
#[cfg(feature = "translations")]
pub(crate) use fluent::Texts;

use rekindle_vm::diagnostic::with_help;

use crate::source::{PackFile, PackSource};

/// The language that every other falls back to.
pub(crate) const ENGLISH: &str = "en";
/// Of one pack's texts, so many are warned of. More would only flood the log, and each costs a search.
pub(crate) const MOST_FLAWS_TOLD: usize = 100;
const FOLDER: &str = "locale/";

/// What `tr` gives. There is a text whatever has gone wrong, since a game is better than no game.
pub(crate) struct Translated {
    pub text: String,
    pub flaw: Option<Flaw>,
    /// What it has taken to put it together, in bytes written.
    pub work: usize,
}

/// As much of a key as a message shows, and as is remembered of one that has gone wrong.
pub(crate) fn shortened(key: &str) -> &str {
    &key[..key.floor_char_boundary(300)]
}

/// Why a text is not as it should be. `Texts::describe` puts it into words.
pub(crate) enum Flaw {
    /// Finding the key that was meant takes a search, so that waits until it is told.
    UnknownKey,
    #[cfg(feature = "translations")]
    Malformed(String),
}

/// A language's tag in its usual spelling: `de-AT` for `de_at`, or for the system's `de_AT.UTF-8`.
///
/// # Errors
/// It is no such tag.
pub fn language_tag(written: &str) -> Result<String, String> {
    let lower = written.trim().to_ascii_lowercase();
    let tag = lower.split(['.', '@']).next().unwrap_or_default();
    if ["c", "posix"].contains(&tag) {
        return Ok(ENGLISH.to_owned());
    }
    // Systems add the user's units and calendar, as in `en-US-u-mu-celsius`.
    let mut parts = Vec::from_iter(tag.split(['-', '_']).take_while(|part| !["u", "t", "x"].contains(part)));
    match lower.split_once('@') {
        Some((_, "latin")) if !parts.is_empty() => parts.insert(1, "latn"),
        Some((_, "cyrillic")) if !parts.is_empty() => parts.insert(1, "cyrl"),
        _ => {}
    }
    let spell = |(index, part): (usize, &str)| match (index, part.len()) {
        _ if !part.bytes().all(|byte| byte.is_ascii_lowercase() || index > 0 && byte.is_ascii_digit()) => None,
        (0, 2 | 3) | (1.., 3 | 5..=8) => Some(part.to_owned()),
        (1.., 2) => Some(part.to_ascii_uppercase()),
        (1.., 4) => Some(part[..1].to_ascii_uppercase() + &part[1..]),
        _ => None,
    };
    let parts: Option<Vec<String>> = parts.into_iter().enumerate().map(spell).collect();
    let help = "write a tag such as `en`, `de` or `pt-BR`";
    parts
        .filter(|parts| !parts.is_empty())
        .map(|parts| parts.join("-"))
        .ok_or_else(|| with_help(format!("{written:?} names no language"), help))
}

/// The files in a pack's `locale/`, each with its path from there.
pub(crate) fn locale_files(source: &PackSource) -> impl Iterator<Item = (&str, &PackFile)> {
    let from_folder = source.files.range::<str, _>((std::ops::Bound::Included(FOLDER), std::ops::Bound::Unbounded));
    from_folder.map_while(|(path, file)| Some((path.strip_prefix(FOLDER)?, file)))
}

#[cfg(test)]
mod tests {
    use super::language_tag;

    #[test]
    fn a_language_is_known_however_it_is_spelt() {
        for (written, tag) in [
            ("DE", "de"),
            ("de_at", "de-AT"),
            ("de_AT.UTF-8", "de-AT"),
            ("zh-hans-cn", "zh-Hans-CN"),
            ("C.UTF-8", "en"),
            ("POSIX", "en"),
            ("sr_RS@latin", "sr-Latn-RS"),
            ("de_DE@euro", "de-DE"),
            ("en-US-u-mu-celsius", "en-US"),
        ] {
            assert_eq!(language_tag(written).as_deref(), Ok(tag));
        }
        for wrong in ["", "german", "de-", "d3", "de-ÄT", "../de", "x", "u@latin"] {
            assert!(language_tag(wrong).is_err(), "{wrong}");
        }
    }
}
