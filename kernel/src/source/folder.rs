//! Reads the files below a folder.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rekindle_sorted::Order;
use rekindle_vm::size;
use walkdir::WalkDir;

use super::kept::{Kept, Share};
use super::limits::{check_path, too_deep};
use super::names::{DEEPEST_FOLDER, Role, advice_on_contents, composed, is_clutter, role};
use super::pack_file::{Content, PackFile, Stamp, is_data};
use super::{PackSource, SourceFile};
use crate::budgets::Budgets;

/// Bytes of one pack's data files that a snapshot holds. The rest are read when they are asked for.
pub(super) const MOST_DATA_HELD: u64 = 32 << 20;
/// How far a folder that is no pack is searched for something that looks like one.
const SEARCHED_DEPTH: usize = 6;
const SEARCHED_FILES: usize = 2_000;
const LEADS_OUT: &str = "it is a link that leads out of its pack";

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
    /// What it counts as against [`Budgets::installed_size`].
    pub size: usize,
    /// It was refused only for that.
    pub lacks_room: bool,
}

/// A file below a folder, which has yet to be read.
struct Listed {
    inside: String,
    path: PathBuf,
    role: Role,
    /// The error is why it cannot be read.
    metadata: Result<Metadata, String>,
}

/// What a reading of one folder or zip needs to know.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub budgets: &'a Budgets,
    pub with_tests: bool,
    /// What was there the last time.
    pub old: Option<&'a PackSource>,
    /// The largest [`Tree::size`] that there is room for.
    pub room: usize,
    pub kept: &'a Kept,
}

impl From<String> for Box<Tree> {
    fn from(why: String) -> Self {
        Box::new(Tree { flaw: Some(why), ..Tree::default() })
    }
}

impl Tree {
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

/// The folder itself if that is a pack, or the only pack directly inside it.
pub(super) fn find_pack(folder: &Path) -> Option<PathBuf> {
    if has(folder, "pack.ron") || has(folder, "main.rhai") {
        return Some(folder.to_owned());
    }
    let children = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    let mut packs =
        children.filter(|child| is_no_clutter(child) && has(child, "pack.ron") && !leads_out(child, folder));
    packs.next().filter(|_| packs.next().is_none())
}

/// For a folder in which [`find_pack`] has found none.
pub(super) fn advice_on_folder(folder: &Path, shown: &str) -> Option<String> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(SEARCHED_DEPTH).into_iter();
    let entries = walk.filter_entry(|entry| is_no_clutter(entry.path())).take(SEARCHED_FILES).flatten();
    let paths = Vec::from_iter(entries.filter(|it| it.file_type().is_file()).map(|it| inside(folder, it.path())));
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
        let listed = self.list(root, role, |link| !leads_out(link, root));
        self.tree(listed, shown).unwrap_or_else(|refused| *refused)
    }

    /// A folder of the project's own, whose links may lead anywhere.
    pub fn own_folder(self, root: &Path, shown: &str, role_of: impl Fn(&str) -> Role) -> Tree {
        self.tree(self.list(root, role_of, |_| true), shown).unwrap_or_else(|refused| *refused)
    }

    /// By path. Only plain files are listed, since opening a pipe or a device may never return.
    fn list(
        self,
        root: &Path,
        role_of: impl Fn(&str) -> Role,
        may_follow: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Listed>, String> {
        let Budgets { folder_files, folder_size, .. } = *self.budgets;
        let mut walk = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
        let (mut listed, mut met, mut bytes) = (Vec::new(), 0, 0_u64);
        while let Some(entry) = walk.next() {
            met += 1;
            if met > folder_files {
                return Err(format!("it has more than the limit of {folder_files} files and folders"));
            }
            let (path, is_folder, is_link) = match &entry {
                Ok(entry) => (entry.path(), entry.file_type().is_dir(), entry.path_is_symlink()),
                Err(error) if let Some(path) = error.path().filter(|path| *path != root) => (path, false, false),
                Err(_) => continue,
            };
            let (is_wanted, is_barred) = (is_no_clutter(path), is_link && !may_follow(path));
            if is_folder && (!is_wanted || is_barred) {
                walk.skip_current_dir();
            }
            let inside = inside(root, path);
            check_path(inside.as_bytes())?;
            let role = role_of(&inside);
            let metadata = match &entry {
                _ if !is_wanted => continue,
                Ok(entry) if entry.depth() > DEEPEST_FOLDER => return Err(too_deep()),
                _ if role == Role::Ignored => continue,
                _ if is_barred => Err(LEADS_OUT.to_owned()),
                Ok(entry) if entry.file_type().is_file() => path.metadata().map_err(|error| error.to_string()),
                // Such as a dangling link in place of a script, which is reported when the script is needed.
                Err(error)
                    if role != Role::Other
                        && let Some(error) = error.io_error() =>
                {
                    Err(error.to_string())
                }
                _ => continue,
            };
            bytes = bytes.saturating_add(metadata.as_ref().map_or(0, Metadata::len));
            if bytes > folder_size {
                let limit = size(folder_size.try_into().unwrap_or(usize::MAX));
                return Err(format!("with {inside}, its files are larger than the limit of {limit}"));
            }
            listed.push(Listed { inside, path: path.to_owned(), role, metadata });
        }
        // Which files are held must not depend on the order in which the system lists them.
        listed.order_by(|one, other| one.inside.cmp(&other.inside));
        Ok(listed)
    }

    fn tree(self, listed: Result<Vec<Listed>, String>, shown: &str) -> Result<Tree, Box<Tree>> {
        let (listed, limit) = (listed?, self.budgets.file_size);
        let sizes = listed.iter().map(|it| (&*it.inside, it.role, it.metadata.as_ref().map_or(0, Metadata::len)));
        let (mut tree, mut room) = (self.admit(sizes)?, MOST_DATA_HELD);
        for Listed { inside, path, role, metadata } in listed {
            if self.is_code(role) {
                let shown = format!("{shown}/{inside}");
                let file = match metadata {
                    Ok(metadata) if metadata.len() > limit as u64 => SourceFile::too_large(shown, limit),
                    Ok(_) => read_text(&path, shown, limit),
                    Err(why) => SourceFile::unreadable(shown, format!("cannot read the file: {why}")),
                };
                tree.code.push((inside, file));
            } else if role == Role::Other {
                let name = composed(&inside).into_owned();
                let shown = format!("{shown}/{name}");
                let file = match metadata {
                    Ok(metadata) => self.other_file(&name, path, shown, &metadata, &mut room),
                    Err(why) => PackFile::refused(shown, why),
                };
                tree.others.push((name, file));
            }
        }
        Ok(tree)
    }

    /// Whether a file of this name and size is worth holding, in the `room` that its pack has left for that.
    pub fn wants_to_hold(self, name: &str, size: u64, room: &mut u64) -> bool {
        let is_wanted = is_data(name) && size <= (*room).min(self.budgets.file_size as u64);
        *room -= if is_wanted { size } else { 0 };
        is_wanted
    }

    /// For its bytes, and for its text.
    pub fn room_to_hold(self, size: u64) -> Option<Share> {
        self.kept.share(2 * size as usize)
    }

    fn other_file(self, name: &str, path: PathBuf, shown: String, metadata: &Metadata, room: &mut u64) -> PackFile {
        let (bytes, stamp, largest) = (metadata.len(), Stamp::of(metadata), self.budgets.archive_size);
        if bytes > largest as u64 {
            return PackFile::refused(shown, format!("it is larger than the limit of {}", size(largest)));
        }
        if self.wants_to_hold(name, bytes, room) {
            let old = self.old.and_then(|old| old.files.get(name));
            if let Some(old) = old.filter(|old| old.path() == shown && old.is_held() && old.is_current(&stamp)) {
                return old.clone();
            }
            if let Some(share) = self.room_to_hold(bytes) {
                return match read_up_to(&path, self.budgets.file_size) {
                    Ok(bytes) => PackFile::held(shown, bytes, Some(stamp)).with_share(share),
                    Err(error) => PackFile::refused(shown, error.to_string()),
                };
            }
        }
        PackFile::unread(shown, bytes, Content::OnDisk(path), Some(stamp), self.kept)
    }
}

fn leads_out(link: &Path, root: &Path) -> bool {
    !matches!((link.canonicalize(), root.canonicalize()), (Ok(target), Ok(root)) if target.starts_with(&root))
}
