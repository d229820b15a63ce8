//! A project's files as an in-memory [`Snapshot`], and the means to keep one current.
//!
//! Builds read snapshots and never the disk. File events are only hints about where to look
//! again: the text decides whether anything changed. Nothing here parses a file.

#[cfg(feature = "archives")]
mod archive;
mod choices;
mod folder;
mod kept;
mod limits;
mod memory;
mod names;
mod pack_file;
mod read;
#[cfg(feature = "watch")]
mod watch;

use std::ops::Bound;
use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::{unknown, with_help};
use rpds::RedBlackTreeMapSync;

pub(crate) use choices::{Choice, Choices, ChoicesFolder, Chosen, is_wiped};
pub(crate) use memory::files;
pub use names::is_device_name;
pub use pack_file::PackFile;
pub(crate) use read::{Hint, Layout, Reader};
#[cfg(feature = "watch")]
pub(crate) use watch::Watcher;

pub use rekindle_vm::SourceFile;

/// The path of a pack's folder from the project's root, which identifies its source. For a
/// zipped pack it goes on inside the zip.
pub(crate) type Folder = Arc<str>;

/// Files that only an extension reads, by path: packs' tests, and the extension's own folders.
pub(crate) type ExtensionFiles = RedBlackTreeMapSync<String, Arc<SourceFile>>;

/// A file that was meant is looked for among this many on either side of the one that was typed.
const NEIGHBOURS: usize = 500;

/// The files of one pack, without its tests.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct PackSource {
    pub folder: Folder,
    pub manifest: Option<Arc<SourceFile>>,
    /// By the name that `import` uses.
    pub scripts: SortedMap<String, Arc<SourceFile>>,
    /// Data, translations and assets, by their path inside the pack.
    pub files: SortedMap<String, PackFile>,
    /// Why the folder could not be read whole.
    pub flaw: Option<String>,
    /// It is no pack, but looks like one. This says what to do about it.
    pub advice: Option<String>,
    /// 0 for a plain folder, 1 for one that lies a folder deeper, and 2 for a zip.
    pub remoteness: u8,
}

/// Every file that matters, at one moment. A clone shares all of it.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub packs: RedBlackTreeMapSync<Folder, Arc<PackSource>>,
    pub extension_files: ExtensionFiles,
    pub choices: Choices,
    /// How often the host has asked that everything be built again.
    pub rebuilds: u64,
}

impl PackSource {
    /// The name of the folder itself, which stands in for the id when the manifest gives none.
    pub fn name(&self) -> &str {
        names::file_name(&self.folder)
    }

    /// The path under which [`files`](Self::files) has what a script or a manifest calls `written`.
    pub fn path_inside(written: &str) -> Result<String, String> {
        let path = written.strip_prefix("./").unwrap_or(written);
        limits::check_path(path.as_bytes())?;
        let help = "write the path from the pack's root, with `/` between its parts, as \"data/waves.csv\"";
        if path.contains(['\\', ':']) || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(with_help(format!("{written:?} is no path inside the pack"), help));
        }
        Ok(names::composed(path).into_owned())
    }

    /// The script that an `import` calls `name`.
    pub fn script(&self, name: &str) -> Option<&Arc<SourceFile>> {
        limits::check_path(name.as_bytes()).ok()?;
        self.scripts.get(&*names::composed(name))
    }

    /// Refuses a path on which a folder is a link that has not been followed.
    pub fn check_way_to(&self, path: &str) -> Result<(), String> {
        limits::check_path(path.as_bytes())?;
        let mut folders = path.match_indices('/').filter_map(|(end, _)| self.files.get(&path[..end]));
        folders.find_map(PackFile::refusal).map_or(Ok(()), Err)
    }

    /// Letter case counts on every system, so that a pack works on all or on none.
    pub fn file(&self, written: &str) -> Result<&PackFile, String> {
        let path = Self::path_inside(written)?;
        self.check_way_to(&path)?;
        self.files.get(&path).ok_or_else(|| {
            let (folder, lower) = (&self.folder, path.to_lowercase());
            let before = self.files.range::<str, _>((Bound::Unbounded, Bound::Excluded(&*path))).rev().take(NEIGHBOURS);
            let after = self.files.range::<str, _>((Bound::Included(&*path), Bound::Unbounded)).take(NEIGHBOURS);
            let near = before.chain(after).map(|(known, _)| known.as_str());
            let help = match near.clone().find(|known| known.to_lowercase() == lower) {
                Some(known) => format!("letter case counts: it is called `{known}`"),
                None if names::role(&path) == names::Role::Code => "scripts and the manifest are no data".into(),
                None if path.starts_with("tests/") => "what is in tests/ is no part of the pack".into(),
                None => return format!("in {folder}: {}", unknown("file", &path, near)),
            };
            with_help(format!("in {folder}: unknown file `{path}`"), help)
        })
    }

    /// The paths of the files, other than scripts, that are new, gone or different in `new`.
    pub fn changed_files<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = &'a str> {
        let is_same = |path: &String, old| new.files.get(path).is_some_and(|new| new.has_same_content(old));
        let changed = self.files.iter().filter(move |(path, old)| !is_same(path, old)).map(|(path, _)| path);
        changed.chain(new.files.keys().filter(|path| !self.files.contains_key(*path))).map(String::as_str)
    }
}
