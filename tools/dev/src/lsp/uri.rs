//! File URIs, as editors spell them on each system.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// `None` for what is no file, such as a new tab or a version in Git.
pub(crate) fn to_path(uri: &str) -> Option<PathBuf> {
    decode(uri, cfg!(windows)).map(PathBuf::from)
}

pub(crate) fn of_path(path: &Path) -> Option<String> {
    Some(encode(path.to_str()?, cfg!(windows)))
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
