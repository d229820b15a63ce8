//! Reads packs from bytes that the host has handed over.

use std::sync::Arc;

use rekindle_sorted::SortedMap;

use super::folder::{Reading, Tree};
use super::names::{Role, advice_on_contents, advice_on_loose_file, is_clutter, role};
use super::{PackFile, SourceFile};

/// By path, with `/` between its parts.
pub(crate) type Files = SortedMap<String, Arc<[u8]>>;

pub(crate) fn files(files: impl IntoIterator<Item = (impl Into<String>, impl Into<Vec<u8>>)>) -> Files {
    files.into_iter().map(|(path, bytes)| (path.into(), bytes.into().into())).collect()
}

/// What lies in a project's `packs`, by its own path. A file that lies directly in there has the empty path inside it.
pub(super) fn installed_in(project: &Files) -> SortedMap<String, Files> {
    let mut installed = SortedMap::<_, Files>::new();
    for (path, bytes) in project.iter().filter(|(path, _)| !path.split('/').any(is_clutter)) {
        if let Some(below) = path.strip_prefix("packs/") {
            let (name, inside) = below.split_once('/').unwrap_or((below, ""));
            installed.entry(format!("packs/{name}")).or_default().insert(inside.to_owned(), bytes.clone());
        }
    }
    installed
}

/// The start of the paths of the pack's files: nothing, or one folder and a `/`.
pub(super) fn find_pack<T>(files: &SortedMap<String, T>) -> Option<&str> {
    if files.contains_key("pack.ron") {
        return Some("");
    }
    let folders = files.keys().filter_map(|path| path.strip_suffix("pack.ron"));
    let mut folders = folders.filter(|folder| folder.find('/').is_some_and(|at| at + 1 == folder.len()));
    folders.next().filter(|_| folders.next().is_none())
}

impl Reading<'_> {
    /// One of [`installed_in`]. Returns the pack's folder too, which is `shown` or lies inside it.
    pub fn installed_in_memory(self, shown: &str, files: &Files) -> (String, Tree) {
        match files.get("") {
            #[cfg(feature = "archives")]
            Some(bytes) if super::names::is_zip(shown) => {
                let (folder, tree) = self.archive(super::archive::Origin::Memory(bytes.clone()), shown, None);
                return (folder, Tree { remoteness: 2, ..tree });
            }
            Some(_) => return (shown.to_owned(), Tree::stray(advice_on_loose_file(shown))),
            None => {}
        }
        let Some(top) = files.contains_key("main.rhai").then_some("").or(find_pack(files)) else {
            let paths = Vec::from_iter(files.keys().map(String::as_str));
            return (shown.to_owned(), Tree::stray(advice_on_contents(shown, &paths)));
        };
        let folder = format!("{shown}/{top}").trim_end_matches('/').to_owned();
        let tree = self.pack_in_memory(&folder, files, top);
        (folder, Tree { remoteness: u8::from(!top.is_empty()), ..tree })
    }

    /// Of the files whose paths start with `top`.
    pub fn pack_in_memory(self, folder: &str, files: &Files, top: &str) -> Tree {
        let files = files.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(top)?, bytes)));
        let mut tree = match self.admit(files.clone().map(|(inside, bytes)| (inside, role(inside), bytes.len() as u64)))
        {
            Ok(tree) => tree,
            Err(refused) => return *refused,
        };
        let limit = self.budgets.file_size;
        for (inside, bytes) in files {
            let shown = format!("{folder}/{inside}");
            if self.is_code(role(inside)) {
                let file = match bytes.len() > limit {
                    true => SourceFile::too_large(shown, limit),
                    false => SourceFile::decode(shown, bytes),
                };
                tree.code.push((inside.to_owned(), file));
            } else if role(inside) == Role::Other {
                tree.others.push((inside.to_owned(), PackFile::held(shown, bytes.clone(), None)));
            }
        }
        tree
    }
}
