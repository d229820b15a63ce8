//! What a file's name says about it, and where in a folder or a zip a pack is.

use std::borrow::Cow;

use rekindle_sorted::Order;

use super::pack_file::has_ending;

pub(super) const DEEPEST_FOLDER: usize = 32;

/// What a file inside a pack is to the kernel.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The manifest or a script.
    Code,
    /// Only an extension reads it.
    Test,
    /// Data, a translation or an asset.
    Other,
    Ignored,
}

/// Whether editors and file managers, not authors, make files of this name.
pub(super) fn is_clutter(name: &str) -> bool {
    name.starts_with(['.', '#']) || name.ends_with('~') || name == "__MACOSX"
}

/// Whether it is what a save, a download or a file manager leaves beside the real files.
pub(super) fn is_scratch(name: &str) -> bool {
    // The last is the file with which Vim tries whether it may write.
    has_ending(name, &["bak", "crdownload", "orig", "part", "swp", "tmp"])
        || name.contains(".tmp.")
        || name.ends_with("___")
        || ["Thumbs.db", "desktop.ini", "4913"].contains(&name)
}

/// Whether Windows takes a file of this name, with any ending, for a device.
pub fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ').to_ascii_lowercase();
    match stem.strip_prefix("com").or(stem.strip_prefix("lpt")) {
        Some(number) => matches!(number.parse(), Ok('1'..='9' | '¹' | '²' | '³')),
        None => ["con", "conin$", "conout$", "prn", "aux", "nul"].contains(&stem.as_str()),
    }
}

pub(super) fn is_zip(name: &str) -> bool {
    has_ending(name, &["zip"])
}

fn is_other_archive(name: &str) -> bool {
    has_ending(name, &["7z", "bz2", "gz", "rar", "tar", "tgz", "xz", "zst"])
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// macOS writes `ö` as two characters, and everyone else as one.
pub(super) fn composed(name: &str) -> Cow<'_, str> {
    #[cfg(feature = "archives")]
    if !name.is_ascii() {
        return Cow::Owned(unicode_normalization::UnicodeNormalization::nfc(name).collect());
    }
    Cow::Borrowed(name)
}

/// A near miss such as `Test/a.RHAI` counts, so that the extension can say why it is not run.
pub(super) fn may_be_a_test(inside: &str) -> bool {
    let folder = inside.split('/').next().unwrap_or_default();
    ["test", "tests"].iter().any(|name| folder.eq_ignore_ascii_case(name)) && has_ending(inside, &["rhai"])
}

pub(super) fn role(inside: &str) -> Role {
    let is_in_tests = inside.starts_with("tests/");
    if inside == "pack.ron" || inside.ends_with(".rhai") && !is_in_tests {
        Role::Code
    } else if may_be_a_test(inside) {
        Role::Test
    } else if is_in_tests || is_scratch(file_name(inside)) {
        Role::Ignored
    } else {
        Role::Other
    }
}

/// What to tell a player about the plain file `shown`, which lies directly in a folder of packs.
pub(super) fn advice_on_loose_file(shown: &str) -> Option<String> {
    let (root, name) = shown.rsplit_once('/').unwrap_or((".", shown));
    let (why, help) = if name.eq_ignore_ascii_case("pack.ron") || has_ending(name, &["rhai"]) {
        ("it lies directly in the folder of packs", format!("give the pack's files a folder of their own in {root}"))
    } else if is_other_archive(name) {
        ("it is an archive, but no zip", format!("unpack it into {root}"))
    } else if is_zip(name) {
        ("this program does not read zips", format!("unzip it into {root}"))
    } else {
        return None;
    };
    Some(format!("{shown} is not loaded: {why}\nhelp: {help}"))
}

/// What to tell a player about the folder or zip `shown`, which holds these files and is no pack.
/// `None` if nothing in it looks like one.
pub(super) fn advice_on_contents(shown: &str, paths: &[&str]) -> Option<String> {
    let root = shown.rsplit_once('/').map_or(".", |(root, _)| root);
    let named = |is_it: &dyn Fn(&str) -> bool| {
        let mut found: Vec<&str> = paths.iter().copied().filter(|path| is_it(file_name(path))).collect();
        found.order_by_key(|path| (path.matches('/').count(), *path));
        found
    };
    let manifests = named(&|name| name == "pack.ron");
    let folders = Vec::from_iter(manifests.iter().map(|path| path.trim_end_matches("/pack.ron")));
    let (why, help) = if let [only] = folders[..] {
        (format!("its pack lies too deep, in {only}"), format!("move the folder that holds pack.ron into {root}"))
    } else if !folders.is_empty() {
        let some = folders[..folders.len().min(8)].join(", ");
        (format!("it holds {} packs ({some})", folders.len()), format!("move each of those folders into {root}"))
    } else if let Some(misnamed) = named(&|name| name.to_lowercase().starts_with("pack.ron")).first() {
        (format!("it has {misnamed}, but no pack.ron"), "rename that file to pack.ron".to_owned())
    } else if let Some(archive) = named(&is_zip).first() {
        (format!("it holds another zip, {archive}"), format!("move that zip into {root}"))
    } else if named(&|name| has_ending(name, &["rhai"])).is_empty() {
        return None;
    } else {
        let help = "a pack needs one, such as `(id: \"my_pack\", version: \"1.0.0\")`";
        ("it has scripts, but no pack.ron".to_owned(), help.to_owned())
    };
    Some(format!("{shown} is not loaded: {why}\nhelp: {help}"))
}

#[cfg(test)]
mod tests {
    use super::is_device_name;

    #[test]
    fn only_the_name_before_the_first_dot_makes_a_device() {
        for name in ["AUX.png", "com1", "COM¹.txt", "lpt³", "CONIN$", "conout$.ron", "nul .txt"] {
            assert!(is_device_name(name), "{name}");
        }
        for name in ["auxiliary", "com", "com10", "a.aux", "conin"] {
            assert!(!is_device_name(name), "{name}");
        }
    }
}
