//! Reads the files below a folder.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::names::{DEEPEST_FOLDER, Role, advice_on_contents, composed, is_clutter, role};
use super::pack_file::{Content, PackFile, Stamp, is_data};
use super::{PackSource, SourceFile};
use crate::budgets::Budgets;

/// Bytes of one pack's data files that a snapshot holds. The rest are read when they are asked for.
pub(super) const MOST_DATA_HELD: u64 = 32 << 20;
/// How far a folder that is no pack is searched for something that looks like one.
const SEARCHED_DEPTH: usize = 6;
const SEARCHED_FILES: usize = 2_000;

/// The files of one pack, each with its path inside the pack.
#[derive(Default)]
pub(super) struct Tree {
    /// The manifest, the scripts and the tests.
    pub code: Vec<(String, SourceFile)>,
    pub others: Vec<(String, PackFile)>,
    /// Why it was refused.
    pub flaw: Option<String>,
    /// It is no pack, but looks like one. This says what to do.
    pub advice: Option<String>,
    pub remoteness: u8,
}

/// What a reading of one folder or zip needs to know.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub budgets: &'a Budgets,
    pub with_tests: bool,
    /// What was there the last time.
    pub old: Option<&'a PackSource>,
}

impl Tree {
    pub fn refused(why: String) -> Self {
        Self { flaw: Some(why), ..Self::default() }
    }

    pub fn stray(advice: Option<String>) -> Self {
        Self { advice, ..Self::default() }
    }
}

fn has(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

fn inside(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn is_no_clutter(path: &Path) -> bool {
    !is_clutter(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn walk(root: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let walk = WalkDir::new(root).follow_links(true).min_depth(1).max_depth(depth);
    walk.into_iter().filter_entry(|entry| is_no_clutter(entry.path()))
}

/// The folder itself if that is a pack, or the only pack directly inside it.
pub(super) fn find_pack(folder: &Path) -> Option<PathBuf> {
    if has(folder, "pack.ron") || has(folder, "main.rhai") {
        return Some(folder.to_owned());
    }
    let children = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    let mut packs = children.filter(|child| is_no_clutter(child) && has(child, "pack.ron"));
    packs.next().filter(|_| packs.next().is_none())
}

/// For a folder in which [`find_pack`] has found none.
pub(super) fn advice_on_folder(folder: &Path, shown: &str) -> Option<String> {
    let files = walk(folder, SEARCHED_DEPTH).flatten().filter(|entry| entry.file_type().is_file());
    let paths = Vec::from_iter(files.take(SEARCHED_FILES).map(|entry| inside(folder, entry.path())));
    advice_on_contents(shown, &Vec::from_iter(paths.iter().map(String::as_str)))
}

pub(super) fn read_text(path: &Path, shown: String, limit: usize) -> SourceFile {
    match read_up_to(path, limit) {
        Ok(bytes) if bytes.len() > limit => SourceFile::too_large(shown, limit),
        Ok(bytes) => SourceFile::decode(shown, &bytes),
        Err(error) => SourceFile::unreadable(shown, format!("cannot read the file: {error}")),
    }
}

/// One byte more than `limit`, if there is one.
fn read_up_to(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    File::open(path)?.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
}

impl Reading<'_> {
    pub fn pack_folder(self, root: &Path, shown: &str) -> Tree {
        self.tree(root, shown, |inside| match role(inside) {
            Role::Test if !self.with_tests => Role::Ignored,
            role => role,
        })
    }

    pub fn tree(self, root: &Path, shown: &str, role_of: impl Fn(&str) -> Role) -> Tree {
        let (mut tree, mut links, mut others) = (Tree::default(), Vec::new(), Vec::new());
        for entry in walk(root, DEEPEST_FOLDER + 1) {
            links.extend(entry.iter().filter(|entry| entry.path_is_symlink()).map(|link| link.path().to_owned()));
            let path = match &entry {
                Ok(entry) if entry.depth() > DEEPEST_FOLDER => {
                    return Tree::refused(format!("folders nest more than {DEEPEST_FOLDER} deep"));
                }
                Ok(entry) if entry.file_type().is_file() => entry.path(),
                // A dangling link in place of a script is reported when the script is read.
                Err(error) => match error.path() {
                    Some(path) if is_no_clutter(path) => path,
                    _ => continue,
                },
                Ok(_) => continue,
            };
            let inside = inside(root, path);
            match role_of(&inside) {
                Role::Code | Role::Test => {
                    let file = read_text(path, format!("{shown}/{inside}"), self.budgets.file_size);
                    tree.code.push((inside, file));
                }
                Role::Other => {
                    let metadata = entry.as_ref().ok().and_then(|entry| entry.metadata().ok());
                    others.extend(metadata.map(|metadata| (inside, path.to_owned(), metadata)));
                }
                Role::Ignored => {}
            }
            if tree.code.len() > self.budgets.files + 1 {
                return Tree::refused(format!("it has more than the limit of {} scripts", self.budgets.files));
            }
        }

        links.retain(|link| leads_out(link, root));
        // Which files are held must not depend on the order in which the system lists them.
        others.sort_by(|one, other| one.0.cmp(&other.0));
        let mut room = MOST_DATA_HELD;
        for (inside, path, metadata) in others {
            let name = composed(&inside).into_owned();
            let (shown, size, stamp) = (format!("{shown}/{name}"), metadata.len(), Stamp::of(&metadata));
            let file = if links.iter().any(|link| path.starts_with(link)) {
                PackFile::new(shown, 0, Content::Refused("it is a link that leads out of its pack".into()), None)
            } else if is_data(&name) && size <= room.min(self.budgets.file_size as u64) {
                room -= size;
                self.data_file(&name, &path, shown, stamp)
            } else {
                PackFile::new(shown, size, Content::OnDisk(path), Some(stamp))
            };
            tree.others.push((name, file));
        }
        tree
    }

    fn data_file(self, name: &str, path: &Path, shown: String, stamp: Stamp) -> PackFile {
        let old = self.old.and_then(|old| old.files.get(name));
        if let Some(old) = old.filter(|old| old.path() == shown && old.is_held() && old.is_current(&stamp)) {
            return old.clone();
        }
        match read_up_to(path, self.budgets.file_size) {
            Ok(bytes) => PackFile::held(shown, bytes, Some(stamp)),
            Err(error) => PackFile::new(shown, 0, Content::Refused(error.to_string()), None),
        }
    }
}

fn leads_out(link: &Path, root: &Path) -> bool {
    !matches!((link.canonicalize(), root.canonicalize()), (Ok(target), Ok(root)) if target.starts_with(&root))
}
