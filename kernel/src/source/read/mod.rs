//! Reads packs into a snapshot, all of them or only those that a hint points into.

mod disk;
mod given;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::Diagnostic;

use super::folder::{Reading, Tree};
use super::kept::Kept;
use super::memory::Files;
use super::names::{Role, composed, may_be_a_test, role};
use super::pack_file::Stamp;
use super::{Choice, ChoicesFolder, Chosen, Folder, PackSource, Snapshot, SourceFile};
use crate::budgets::Budgets;

/// Where a project's files are. All paths are absolute.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub root: Option<PathBuf>,
    pub pack_roots: Vec<PathBuf>,
    /// Folders of an extension's own files. `None` without an extension: tests are then not read.
    pub extension_roots: Option<Vec<PathBuf>>,
    /// Without one, a player's choices live in memory.
    pub choices: Option<ChoicesFolder>,
}

/// A reason to look at the files again.
#[derive(Debug)]
pub(crate) enum Hint {
    Everything,
    Paths(Vec<PathBuf>),
    /// The files, by path inside the pack, of a pack that lives in memory. None removes it.
    Memory(String, Files),
    /// All files of a project that lives in memory, by their paths from its root.
    Project(Files),
    Chosen(Chosen),
}

/// Holds the newest snapshot, and reports which packs each reading changed.
pub(crate) struct Reader {
    layout: Layout,
    budgets: Budgets,
    pub snapshot: Snapshot,
    /// By the path of each folder or file in a pack root that is a pack, or looks like one.
    installed: SortedMap<PathBuf, Installed>,
    /// The way back from a pack's folder to that path.
    paths: SortedMap<Folder, PathBuf>,
    /// By the path of each pack in memory, with the files that it was read from unless it has to be read again.
    in_memory: SortedMap<String, (Installed, Option<Files>)>,
    /// What [`Hint::Project`] last had for each of [`Choice::FILES`].
    given_choices: [Option<Arc<[u8]>>; 2],
    /// Folders that could not be listed, since this was last emptied.
    pub warnings: Vec<Diagnostic>,
    unlisted: SortedSet<PathBuf>,
    /// The sum of the sizes of `installed` and `in_memory`.
    size: usize,
    kept: Kept,
}

/// Where a pack was found: in the path itself, or one folder down.
struct Installed {
    folder: Folder,
    /// Of a zip.
    stamp: Option<Stamp>,
    /// See [`Tree::size`].
    size: usize,
}

impl Hint {
    pub fn memory(name: &str, files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        Self::Memory(name.to_owned(), super::files(files.into_iter().map(|(path, text)| (path, text.into()))))
    }
}

impl Layout {
    fn show(&self, path: &Path) -> String {
        let inside = self.root.as_ref().and_then(|root| path.strip_prefix(root).ok());
        inside.unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn extension_roots(&self) -> &[PathBuf] {
        self.extension_roots.as_deref().unwrap_or_default()
    }

    /// The choice whose file this is.
    pub(super) fn choice_at(&self, path: &Path) -> Option<Choice> {
        let folder = self.choices.as_ref().filter(|folder| path.parent() == Some(&folder.path))?;
        Choice::FILES.into_iter().find(|choice| folder.path_of(*choice) == path)
    }
}

impl Reader {
    pub fn new(layout: Layout, budgets: Budgets) -> Self {
        Self {
            layout,
            budgets,
            snapshot: Snapshot::default(),
            installed: SortedMap::new(),
            paths: SortedMap::new(),
            in_memory: SortedMap::new(),
            given_choices: Default::default(),
            warnings: Vec::new(),
            unlisted: SortedSet::new(),
            size: 0,
            kept: Kept::default(),
        }
    }

    /// Reads what `hint` points at, and adds the folders of the packs and choices that differ to `changed`.
    pub fn read(&mut self, hint: &Hint, changed: &mut SortedSet<Folder>) {
        match hint {
            Hint::Everything => self.read_everything(changed),
            Hint::Paths(paths) => self.read_around(paths, changed),
            Hint::Memory(name, files) => self.read_given_pack(name, files, changed),
            Hint::Project(files) => self.read_project(files, changed),
            Hint::Chosen(chosen) => changed.extend(self.snapshot.choices.choose(chosen).map(Choice::folder)),
        }
    }

    /// For more packs, or for larger ones.
    fn room(&self) -> usize {
        self.budgets.installed_size.saturating_sub(self.size)
    }

    fn reading<'a>(&'a self, old: Option<&'a PackSource>, room: usize) -> Reading<'a> {
        let with_tests = self.layout.extension_roots.is_some();
        Reading { budgets: &self.budgets, with_tests, old, room, kept: &self.kept }
    }

    fn keep_pack(&mut self, folder: Folder, tree: Tree, changed: &mut SortedSet<Folder>) {
        let Tree { mut code, others, flaw, advice, remoteness, .. } = tree;
        if self.layout.extension_roots.is_some() {
            let tests = code.iter().filter(|(path, _)| may_be_a_test(path));
            self.keep_extension_files(&format!("{folder}/"), tests.map(|(_, file)| file.clone()));
        }
        code.retain(|(path, _)| role(path) == Role::Code);

        let old = self.snapshot.packs.get(&folder);
        let exists = !code.is_empty() || !others.is_empty() || flaw.is_some() || advice.is_some();
        let mut pack = PackSource { folder: folder.clone(), flaw, advice, remoteness, ..PackSource::default() };
        let mut twice = None;
        for (path, file) in code {
            match composed(&path).strip_suffix(".rhai") {
                Some(name) => {
                    let file = reuse(old.and_then(|old| old.scripts.get(name)), file);
                    twice = twice.or(pack.scripts.insert(name.to_owned(), file).map(|_| format!("{name}.rhai")));
                }
                None => pack.manifest = Some(reuse(old.and_then(|old| old.manifest.as_ref()), file)),
            }
        }
        for (path, file) in others {
            let path = composed(&path).into_owned();
            let file = file.or_same(old.and_then(|old| old.files.get(&path)));
            twice = twice.or(pack.files.insert(path.clone(), file).map(|_| path));
        }
        if let Some(path) = twice {
            pack.flaw = Some(format!("it has {path} twice, with its accents encoded in two ways\nhelp: delete one"));
        }
        if old.map(Arc::as_ref) == exists.then_some(&pack) {
            return;
        }
        if exists {
            self.snapshot.packs.insert_mut(folder.clone(), Arc::new(pack));
        } else {
            self.snapshot.packs.remove_mut(&folder);
        }
        changed.insert(folder);
    }

    /// Replaces the extension's files below `prefix`. The map is left untouched if none differs.
    fn keep_extension_files(&mut self, prefix: &str, files: impl Iterator<Item = SourceFile>) {
        let known = &mut self.snapshot.extension_files;
        let below = known.range(prefix.to_owned()..).take_while(|(path, _)| path.starts_with(prefix));
        let mut old: SortedMap<_, _> = below.map(|(path, file)| (path.clone(), file.clone())).collect();
        for file in files {
            if old.remove(file.path()).is_none_or(|old| *old != file) {
                known.insert_mut(file.path().to_owned(), Arc::new(file));
            }
        }
        for path in old.keys() {
            known.remove_mut(path);
        }
    }
}

/// The old file if the new one reads the same, so that both share one text and one compiled form.
fn reuse(old: Option<&Arc<SourceFile>>, new: SourceFile) -> Arc<SourceFile> {
    old.filter(|old| ***old == new).cloned().unwrap_or_else(|| Arc::new(new))
}
