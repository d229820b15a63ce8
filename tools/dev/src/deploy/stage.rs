//! The copy of a project that is about to be installed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::FOLDERS;
use crate::exit::{Outcome, cannot, write};

pub(super) struct Staging {
    pub folder: PathBuf,
    /// By their paths in the install.
    pub files: BTreeSet<PathBuf>,
}

/// With `/` on every system, so that the same files give the same manifest and the same stamp.
pub(crate) fn with_slashes(path: &Path) -> PathBuf {
    Vec::from_iter(path).join(OsStr::new("/")).into()
}

/// Whether editors and file managers, not authors, make it.
pub(crate) fn is_clutter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~') || name == "__MACOSX" || name == "Thumbs.db"
}

/// `path` starts with `packs`, and its pack may lie one folder too deep.
pub(crate) fn is_in_tests(root: &Path, path: &Path) -> bool {
    let outer = root.join(PathBuf::from_iter(path.iter().take(2)));
    let is_tests = |depth| path.iter().nth(depth).is_some_and(|part| part == "tests");
    is_tests(2) || is_tests(3) && !outer.join("pack.ron").exists()
}

pub(crate) fn is_a_zipped_pack(path: &Path) -> bool {
    path.parent() == Some("packs".as_ref()) && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip"))
}

fn belongs(root: &Path, path: &Path, release: bool) -> bool {
    if path.starts_with("packs") {
        !release || !is_in_tests(root, path)
    } else {
        !release
            && path
                .extension()
                .is_some_and(|ending| ["rhai", "txt", "json", "play"].iter().any(|known| ending == *known))
    }
}

impl Staging {
    /// Links are followed, so that the install stands alone.
    pub fn copy(root: &Path, folder: PathBuf, release: bool, binary: Option<&Path>) -> Outcome<Self> {
        std::fs::create_dir_all(folder.join("packs")).map_err(cannot("make", &folder))?;
        let mut staging = Self { folder, files: BTreeSet::new() };
        let is_wanted =
            |path: &Path| !is_clutter(path) && belongs(root, path.strip_prefix(root).unwrap_or(path), release);
        for top in FOLDERS.map(|top| root.join(top)).iter().filter(|top| top.is_dir()) {
            for entry in
                WalkDir::new(top).follow_links(true).into_iter().filter_entry(|entry| !is_clutter(entry.path()))
            {
                let entry = match entry {
                    // A link that leads nowhere, such as Emacs's lock, matters only if it would be installed.
                    Err(error) if error.path().is_some_and(|path| !path.exists() && !is_wanted(path)) => continue,
                    entry => entry.map_err(cannot("read", top))?,
                };
                let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
                if entry.file_type().is_file() && belongs(root, path, release) {
                    staging.copy_file(entry.path(), path)?;
                    if release && is_a_zipped_pack(path) {
                        staging.drop_tests_from(path)?;
                    }
                }
            }
        }
        // They are not among `files`, since they are the player's once they are installed.
        for name in super::choices::FILES.into_iter().filter(|name| root.join(name).is_file()) {
            std::fs::copy(root.join(name), staging.folder.join(name)).map_err(cannot("copy", &root.join(name)))?;
        }
        binary.map(|binary| staging.copy_file(binary, binary.file_name().unwrap_or_default().as_ref())).transpose()?;
        Ok(staging)
    }

    fn copy_file(&mut self, from: &Path, path: &Path) -> Outcome<()> {
        let to = self.folder.join(path);
        self.files.insert(with_slashes(path));
        to.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::copy(from, &to))
            .map(drop)
            .map_err(cannot("copy", from))
    }

    /// A zip that cannot be read stays as it is, for the check of the copy to say what is wrong with it.
    fn drop_tests_from(&self, zip: &Path) -> Outcome<()> {
        let path = self.folder.join(zip);
        let bytes = std::fs::read(&path).map_err(cannot("read", zip))?;
        let Ok(Some(smaller)) = super::zips::without_tests(&bytes) else { return Ok(()) };
        // The copy is read-only if the original is.
        std::fs::remove_file(&path).and_then(|()| std::fs::write(&path, smaller)).map_err(cannot("write", &path))
    }

    pub fn add(&mut self, path: &str, text: &str) -> Outcome<()> {
        self.files.insert(path.into());
        write(&self.folder.join(path), text)
    }

    /// The time, and a hash of every path and file.
    pub fn stamp(&self) -> Outcome<String> {
        let mut all = blake3::Hasher::new();
        for path in &self.files {
            let bytes = std::fs::read(self.folder.join(path)).map_err(cannot("read", path))?;
            all.update(path.as_os_str().as_encoded_bytes()).update(&[0]).update(blake3::hash(&bytes).as_bytes());
        }
        Ok(format!("{}+{}", chrono::Utc::now().format("%Y-%m-%dT%H:%M:%SZ"), &all.finalize().to_hex()[..12]))
    }
}
