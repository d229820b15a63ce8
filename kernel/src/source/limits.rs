//! What a pack may contain. A folder or a zip is held to it by its list of files, before any of them is read.

use rekindle_vm::size;

use super::folder::{Reading, Tree};
use super::names::{DEEPEST_FOLDER, Role};

/// In bytes.
const LONGEST_PATH: usize = 1_024;
/// What it takes to know of a file, besides its path. That is held three times.
const FILE_BYTES: usize = 400;

pub(super) fn check_path(path: &[u8]) -> Result<(), String> {
    if path.len() <= LONGEST_PATH {
        return Ok(());
    }
    Err(format!(
        "the path {:?}… is longer than the limit of {LONGEST_PATH} bytes",
        String::from_utf8_lossy(&path[..60])
    ))
}

pub(super) fn too_deep() -> String {
    format!("folders nest more than {DEEPEST_FOLDER} deep")
}

impl Reading<'_> {
    pub fn is_code(self, role: Role) -> bool {
        role == Role::Code || role == Role::Test && self.with_tests
    }

    /// An empty tree that knows its size, for the files with these paths and sizes. The error is the refused one.
    pub fn admit<'a>(self, files: impl Iterator<Item = (&'a str, Role, u64)>) -> Result<Tree, Box<Tree>> {
        let budgets = self.budgets;
        let (mut scripts, mut code, mut listing) = (0, 0_usize, 0_usize);
        for (inside, role, bytes) in files {
            if inside.matches('/').count() >= DEEPEST_FOLDER {
                return Err(too_deep().into());
            }
            listing = listing.saturating_add(FILE_BYTES + 3 * inside.len());
            if self.is_code(role) {
                scripts += usize::from(inside != "pack.ron");
                // A script over the limit is never read.
                code = code.saturating_add(if bytes <= budgets.file_size as u64 { bytes as usize } else { 0 });
            }
        }
        let tree = Tree { size: code.saturating_add(listing), ..Tree::default() };
        if scripts > budgets.files {
            Err(format!("it has more than the limit of {} scripts", budgets.files).into())
        } else if code > budgets.scripts_size {
            Err(format!("its scripts together are larger than the limit of {}", size(budgets.scripts_size)).into())
        } else if tree.size > self.room {
            let (own, limit) = (size(tree.size), size(budgets.installed_size));
            let why = format!(
                "its scripts and its list of files take {own}, and all packs' together are over the limit of {limit}\n\
                 help: remove the packs that you do not play with"
            );
            Err(Tree { flaw: Some(why), lacks_room: true, ..tree }.into())
        } else {
            Ok(tree)
        }
    }
}
