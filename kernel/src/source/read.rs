//! Reads packs into a snapshot, all of them or only those that a hint points into.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rekindle_vm::diagnostic::Diagnostic;

use super::folder::{Reading, Tree, advice_on_folder, find_pack};
use super::kept::Kept;
use super::memory::{Files, installed_in};
use super::names::{Role, advice_on_loose_file, composed, file_name, is_clutter, may_be_a_test, role};
use super::pack_file::{Stamp, has_ending};
use super::{Choice, ChoicesFolder, Chosen, Folder, PackSource, Snapshot, SourceFile};
use crate::budgets::Budgets;
use crate::platform::{cores, side_by_side};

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
    installed: BTreeMap<PathBuf, Installed>,
    /// The way back from a pack's folder to that path.
    paths: BTreeMap<Folder, PathBuf>,
    /// By the path of each pack in memory, with the files that it was read from unless it has to be read again.
    in_memory: BTreeMap<String, (Installed, Option<Files>)>,
    /// What [`Hint::Project`] last had for each of [`Choice::FILES`].
    given_choices: [Option<Arc<[u8]>>; 2],
    /// Folders that could not be listed, since this was last emptied.
    pub warnings: Vec<Diagnostic>,
    unlisted: BTreeSet<PathBuf>,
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
            installed: BTreeMap::new(),
            paths: BTreeMap::new(),
            in_memory: BTreeMap::new(),
            given_choices: Default::default(),
            warnings: Vec::new(),
            unlisted: BTreeSet::new(),
            size: 0,
            kept: Kept::default(),
        }
    }

    /// Reads what `hint` points at, and adds the folders of the packs and choices that differ to `changed`.
    pub fn read(&mut self, hint: &Hint, changed: &mut BTreeSet<Folder>) {
        match hint {
            Hint::Everything => self.read_everything(changed),
            Hint::Paths(paths) => self.read_around(paths, changed),
            Hint::Memory(name, files) => {
                let read = |reading: Reading, shown: &str| (shown.to_owned(), reading.pack_in_memory(shown, files, ""));
                self.read_from_memory(format!("memory/{name}"), files, read, changed);
            }
            Hint::Project(files) => self.read_project(files, changed),
            Hint::Chosen(chosen) => changed.extend(self.snapshot.choices.choose(chosen).map(Choice::folder)),
        }
    }

    /// Reads these packs once more, adds what has changed since to them, and says whether anything has.
    pub fn read_again(&mut self, folders: &mut BTreeSet<Folder>) -> bool {
        // A pack that was gone may be back.
        let path_of = |folder: &Folder| {
            let by_name = || self.layout.root.clone().unwrap_or_default().join(&**folder);
            self.paths.get(folder).cloned().or_else(|| self.pack_of(&by_name()))
        };
        let paths = BTreeSet::from_iter(folders.iter().filter_map(path_of));
        let mut changed = BTreeSet::new();
        for path in paths.iter().filter(|path| path.parent().is_some_and(Path::is_dir)) {
            self.read_pack(path, &mut changed);
        }
        for choice in Choice::FILES.into_iter().filter(|choice| folders.contains(choice.name())) {
            self.read_choice(choice, &mut changed);
        }
        let has_changed = !changed.is_empty();
        folders.append(&mut changed);
        has_changed
    }

    fn read_project(&mut self, project: &Files, changed: &mut BTreeSet<Folder>) {
        let installed = installed_in(project);
        // Those that are gone come first, since they make room.
        let gone = self.in_memory.keys().filter(|path| path.starts_with("packs/") && !installed.contains_key(*path));
        let gone = Vec::from_iter(gone.map(|path| (path.clone(), Files::new())));
        for (path, files) in gone.into_iter().chain(installed) {
            self.read_from_memory(path, &files, |reading, shown| reading.installed_in_memory(shown, &files), changed);
        }
        // A file that is as it was must not undo what the player has chosen since.
        for (choice, given) in Choice::FILES.into_iter().zip(&mut self.given_choices) {
            let bytes = project.get(choice.name());
            if std::mem::replace(given, bytes.cloned()).as_ref() != bytes {
                let file = bytes.map(|bytes| SourceFile::decode(choice.name().to_owned(), bytes));
                changed.extend(self.snapshot.choices.choose(&Chosen::file(choice, file)).map(Choice::folder));
            }
        }
    }

    /// `read` gives the pack's folder too.
    fn read_from_memory(
        &mut self,
        path: String,
        files: &Files,
        read: impl FnOnce(Reading, &str) -> (String, Tree),
        changed: &mut BTreeSet<Folder>,
    ) {
        if self.in_memory.get(&path).is_some_and(|(_, known)| known.as_ref() == Some(files)) {
            return;
        }
        let known = self.in_memory.remove(&path).map(|(known, _)| known);
        self.size -= known.as_ref().map_or(0, |known| known.size);
        let old = known.as_ref().and_then(|known| self.snapshot.packs.get(&known.folder)).map(Arc::as_ref);
        let (folder, tree) = read(self.reading(old, self.room()), &path);
        let (folder, size) = (Folder::from(folder), if tree.flaw.is_none() { tree.size } else { 0 });
        if let Some(known) = known.filter(|known| known.folder != folder) {
            self.keep_pack(known.folder, Tree::default(), changed);
        }
        if !files.is_empty() {
            let files = (!tree.lacks_room).then(|| files.clone());
            self.size += size;
            self.in_memory.insert(path, (Installed { folder: folder.clone(), stamp: None, size }, files));
        }
        self.keep_pack(folder, tree, changed);
    }

    fn read_everything(&mut self, changed: &mut BTreeSet<Folder>) {
        let mut gone: BTreeSet<PathBuf> = self.installed.keys().cloned().collect();
        // Only the first reading keeps the host waiting.
        let threads = if gone.is_empty() { cores() } else { 1 };
        let mut large = BTreeSet::new();
        for root in self.layout.pack_roots.clone() {
            match root.read_dir() {
                Ok(entries) => {
                    self.unlisted.remove(&root);
                    let paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
                    // The room is shared out, so that no pack's load depends on which is read first.
                    let share = self.room() / paths.len().max(1) / self.layout.pack_roots.len();
                    for (path, found) in side_by_side(&paths, threads, |path| self.look_into(path, share)) {
                        gone.remove(path);
                        match found {
                            Some((_, tree)) if tree.lacks_room => drop(large.insert((tree.size, path.clone()))),
                            Some((installed, tree)) => self.keep_installed(path, installed, tree, changed),
                            None => {}
                        }
                    }
                }
                // A root vanishes while it is being replaced, which must not unload its packs.
                Err(error) => {
                    gone.retain(|path| path.parent() != Some(&root));
                    let shown = self.layout.show(&root);
                    if self.unlisted.insert(root) {
                        self.warnings.push(Diagnostic::warning(format!("cannot list {shown}: {error}")));
                    }
                }
            }
        }
        for path in gone.into_iter().chain(large.into_iter().map(|(_, path)| path)) {
            self.read_pack(&path, changed);
        }
        for root in self.layout.extension_roots().to_vec() {
            self.read_extension_files(&root);
        }
        for choice in Choice::FILES {
            self.read_choice(choice, changed);
        }
    }

    /// The folder or file in a pack root that `path` is, or is inside.
    fn pack_of(&self, path: &Path) -> Option<PathBuf> {
        self.layout.pack_roots.iter().find_map(|root| Some(root.join(path.strip_prefix(root).ok()?.iter().next()?)))
    }

    fn read_around(&mut self, paths: &[PathBuf], changed: &mut BTreeSet<Folder>) {
        let (mut packs, mut roots) = (BTreeSet::new(), BTreeSet::new());
        for path in paths {
            if let Some(choice) = self.layout.choice_at(path) {
                self.read_choice(choice, changed);
            } else if let Some(pack) = self.pack_of(path) {
                if !pack.parent().is_some_and(Path::is_dir) {
                    return self.read_everything(changed);
                }
                packs.insert(pack);
            } else if let Some(root) = self.layout.extension_roots().iter().find(|root| path.starts_with(root)) {
                roots.insert(root.clone());
            } else {
                return self.read_everything(changed);
            }
        }
        packs.iter().for_each(|pack| self.read_pack(pack, changed));
        roots.iter().for_each(|root| self.read_extension_files(root));
    }

    fn read_choice(&mut self, choice: Choice, changed: &mut BTreeSet<Folder>) {
        // The folder vanishes while it is being replaced, which must not undo the choices.
        let Some(folder) = self.layout.choices.as_ref().filter(|folder| folder.path.is_dir()) else { return };
        let (choices, limit) = (&mut self.snapshot.choices, self.budgets.file_size);
        let (file, known) = (folder.read(choice, limit), choices.file(choice));
        let last_good = match &file {
            Some(file) if known.is_some_and(|known| **known == *file) => return,
            // One that is emptied while the game runs was emptied on purpose.
            Some(file) if !(folder.is_sound)(choice, file) || known.is_none() && super::is_wiped(file) => {
                folder.last_good(choice, limit).filter(|copy| !super::is_wiped(copy))
            }
            _ => {
                folder.keep_copy(choice, file.as_ref().and_then(|file| file.text().ok()));
                None
            }
        };
        changed.extend(choices.choose(&Chosen::file(choice, file)).map(Choice::folder));
        choices.set_last_good(choice, last_good.map(Arc::new));
    }

    fn read_pack(&mut self, path: &Path, changed: &mut BTreeSet<Folder>) {
        if let Some((installed, tree)) = self.look_into(path, self.room()) {
            self.keep_installed(path, installed, tree, changed);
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

    /// Reads one folder or file of a pack root, which may grow by `room`. `None` for a zip that has not changed.
    fn look_into(&self, path: &Path, room: usize) -> Option<(Installed, Tree)> {
        let (shown, known) = (self.layout.show(path), self.installed.get(path));
        let old = known.and_then(|known| self.snapshot.packs.get(&known.folder)).map(Arc::as_ref);
        let reading = self.reading(old, room + known.map_or(0, |known| known.size));
        let metadata = path.metadata().ok().filter(|_| !is_clutter(file_name(&shown)));
        let stamp = metadata.as_ref().filter(|metadata| metadata.is_file()).map(Stamp::of);
        let (folder, mut tree) = match stamp {
            Some(now) if known.and_then(|known| known.stamp).is_some_and(|old| old.vouches_for(&now)) => return None,
            #[cfg(feature = "archives")]
            Some(_) if super::names::is_zip(&shown) => {
                reading.archive(super::archive::Origin::File(path.into()), &shown, stamp)
            }
            Some(_) => (shown.clone(), Tree::stray(advice_on_loose_file(&shown))),
            None if metadata.is_none() => (shown.clone(), Tree::default()),
            None => match find_pack(path).map(|pack| (self.layout.show(&pack), pack)) {
                Some((shown, pack)) => (shown.clone(), reading.pack_folder(&pack, &shown)),
                None => (shown.clone(), Tree::stray(advice_on_folder(path, &shown))),
            },
        };
        tree.remoteness = if stamp.is_some() { 2 } else { u8::from(folder != shown) };
        // A zip that another program has locked is worth a second try, although it is the same.
        let (stamp, size) = if tree.flaw.is_none() { (stamp, tree.size) } else { (None, 0) };
        Some((Installed { folder: folder.into(), stamp, size }, tree))
    }

    fn read_extension_files(&mut self, root: &Path) {
        let role = |inside: &str| match has_ending(inside, &["rhai"]) || inside.ends_with(".txt") {
            true => Role::Code,
            false => Role::Ignored,
        };
        let shown = self.layout.show(root);
        let Tree { code, flaw, .. } = self.reading(None, usize::MAX).own_folder(root, &shown, role);
        self.warnings.extend(flaw.map(|flaw| Diagnostic::warning(format!("{shown}: {flaw}"))));
        self.keep_extension_files(&format!("{shown}/"), code.into_iter().map(|(_, file)| file));
    }

    fn keep_installed(&mut self, path: &Path, installed: Installed, tree: Tree, changed: &mut BTreeSet<Folder>) {
        if let Some(Installed { folder, size, .. }) = self.installed.remove(path) {
            self.size -= size;
            self.paths.remove(&folder);
            if folder != installed.folder {
                self.keep_pack(folder, Tree::default(), changed);
            }
        }
        self.keep_pack(installed.folder.clone(), tree, changed);
        if self.snapshot.packs.contains_key(&installed.folder) {
            self.paths.insert(installed.folder.clone(), path.to_owned());
            self.size += installed.size;
            self.installed.insert(path.to_owned(), installed);
        }
    }

    fn keep_pack(&mut self, folder: Folder, tree: Tree, changed: &mut BTreeSet<Folder>) {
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
        let mut old: BTreeMap<_, _> = below.map(|(path, file)| (path.clone(), file.clone())).collect();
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
