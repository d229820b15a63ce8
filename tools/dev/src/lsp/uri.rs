//! File URIs, as editors spell them on each system.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// No URI may have these in its path, but editors such as Helix leave some of them as they are.
const NEVER_BARE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Mends the URIs that an editor sends, and gives them back as it spelt them.
#[derive(Default)]
pub(super) struct Spellings {
    /// The editor's, by ours.
    theirs: HashMap<String, String>,
}

impl Spellings {
    pub fn mend(&mut self, params: &mut Value) {
        respell(params, &mut |theirs| {
            let ours = utf8_percent_encode(theirs, NEVER_BARE).to_string();
            if ours != theirs {
                self.theirs.insert(ours.clone(), theirs.to_owned());
            }
            ours
        });
    }

    pub fn give_back(&self, message: &mut Value) {
        if !self.theirs.is_empty() {
            respell(message, &mut |ours| self.theirs.get(ours).map_or(ours, String::as_str).to_owned());
        }
    }
}

fn respell(value: &mut Value, spell: &mut impl FnMut(&str) -> String) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| respell(item, spell)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("uri" | "rootUri", Value::String(uri)) => *uri = spell(uri),
                    // The edits of a quick fix, by file.
                    ("changes", Value::Object(edits)) => {
                        *edits = std::mem::take(edits).into_iter().map(|(uri, edit)| (spell(&uri), edit)).collect();
                    }
                    (_, field) => respell(field, spell),
                }
            }
        }
        _ => {}
    }
}

/// `None` for what is no file, such as a new tab or a version in Git.
pub(super) fn to_path(uri: &Uri) -> Option<PathBuf> {
    text_to_path(uri.as_str())
}

pub(crate) fn text_to_path(uri: &str) -> Option<PathBuf> {
    decode(uri, cfg!(windows)).map(PathBuf::from)
}

pub(crate) fn of_path(path: &Path) -> Option<Uri> {
    encode(path.to_str()?, cfg!(windows)).parse().ok()
}

fn decode(uri: &str, is_windows: bool) -> Option<String> {
    let (_, rest) = uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let (machine, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", rest),
    };
    let path = percent_decode_str(path).decode_utf8().ok()?;
    match (matches!(machine, "" | "localhost"), is_windows) {
        (true, false) => Some(path.into_owned()),
        (true, true) => Some(path.strip_prefix('/')?.replace('/', r"\")),
        (false, true) => Some(format!(r"\\{machine}{}", path.replace('/', r"\"))),
        (false, false) => None,
    }
}

fn encode(path: &str, is_windows: bool) -> String {
    let mut path = path.to_owned();
    if is_windows {
        // `canonicalize` gives paths that start with `\\?\`.
        path = path.replace(r"\\?\UNC\", r"\\").replace(r"\\?\", "").replace('\\', "/");
        path = path.strip_prefix("//").map_or_else(|| format!("/{path}"), str::to_owned);
    }
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_there_and_back() {
        for (path, uri, is_windows) in [
            ("/my möhre/#1 100%?.rhai", "file:///my%20m%C3%B6hre/%231%20100%25%3F.rhai", false),
            (r"C:\my game\a.rhai", "file:///C:/my%20game/a.rhai", true),
            (r"\\server\games\a.rhai", "file://server/games/a.rhai", true),
        ] {
            assert_eq!(encode(path, is_windows), uri);
            assert_eq!(decode(uri, is_windows).as_deref(), Some(path));
        }
    }

    #[test]
    fn other_spellings_are_understood() {
        assert_eq!(decode("file:///c%3A/a.rhai", true).as_deref(), Some(r"c:\a.rhai"));
        assert_eq!(decode("file:/a.rhai", false).as_deref(), Some("/a.rhai"));
        assert_eq!(decode("FILE://localhost/a.rhai", false).as_deref(), Some("/a.rhai"));
        assert_eq!(decode("git:/a.rhai", false), None);
        assert_eq!(encode(r"\\?\C:\game\packs/a.rhai", true), "file:///C:/game/packs/a.rhai");
        assert_eq!(encode(r"\\?\UNC\server\games", true), "file://server/games");
    }
}
