//! Reads pack folders into a snapshot, all of them or only those that a hint points into.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::{Folder, PackSource, Snapshot, SourceFile};
use crate::budgets::{Budgets, size};
use crate::diagnostic::Diagnostic;
use crate::threads::{cores, side_by_side};

const DEEPEST_FOLDER: usize = 32;

/// The files below a folder, by their path inside it, and why it was refused if it was.
type Tree = (Vec<(String, SourceFile)>, Option<String>);

/// Where a project's files are. All paths are absolute.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub root: Option<PathBuf>,
    pub pack_roots: Vec<PathBuf>,
    /// Folders of an extension's own files. `None` without an extension: tests are then not read.
    pub extension_roots: Option<Vec<PathBuf>>,
}

/// A reason to look at the files again.
#[derive(Debug)]
pub(crate) enum Hint {
    Everything,
    Paths(Vec<PathBuf>),
    /// The files, by path inside the pack, of a pack that lives in memory. None removes it.
    Memory(String, Vec<(String, String)>),
}

/// Holds the newest snapshot, and reports which packs each reading changed.
pub(crate) struct Reader {
    layout: Layout,
    budgets: Budgets,
    pub snapshot: Snapshot,
    in_memory: BTreeSet<Folder>,
    /// Folders that could not be listed, since this was last emptied.
    pub warnings: Vec<Diagnostic>,
    unlisted: BTreeSet<PathBuf>,
}

/// Whether editors and file managers, not authors, make files of this name.
pub(super) fn is_clutter(name: &str) -> bool {
    name.starts_with(['.', '#']) || name.ends_with('~') || name == "__MACOSX"
}

fn is_rhai_in_any_case(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("rhai"))
}

fn is_pack_script(inside: &str) -> bool {
    inside.ends_with(".rhai") && !inside.starts_with("tests/")
}

/// A near miss such as `Test/a.RHAI` counts, so that the extension can say why it is not run.
fn may_be_a_test(inside: &str) -> bool {
    let folder = inside.split('/').next().unwrap_or_default();
    ["test", "tests"].iter().any(|name| folder.eq_ignore_ascii_case(name)) && is_rhai_in_any_case(inside)
}

impl Hint {
    pub fn memory(name: &str, files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        Self::Memory(name.to_owned(), files.into_iter().map(|(path, text)| (path.into(), text.into())).collect())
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
}

impl Reader {
    pub fn new(layout: Layout, budgets: Budgets) -> Self {
        Self {
            layout,
            budgets,
            snapshot: Snapshot::default(),
            in_memory: BTreeSet::new(),
            warnings: Vec::new(),
            unlisted: BTreeSet::new(),
        }
    }

    /// Reads what `hint` points at, and adds the folders of the packs that differ to `changed`.
    pub fn read(&mut self, hint: &Hint, changed: &mut BTreeSet<Folder>) {
        match hint {
            Hint::Everything => self.read_everything(changed),
            Hint::Paths(paths) => self.read_around(paths, changed),
            Hint::Memory(name, files) => {
                let folder: Folder = format!("memory/{name}").into();
                let file =
                    |(path, text): &(String, String)| (path.clone(), SourceFile::new(format!("{folder}/{path}"), text));
                let files = files.iter().map(file).collect();
                self.in_memory.insert(folder.clone());
                self.keep_pack(folder, files, None, changed);
            }
        }
    }

    /// Reads these packs once more, and says whether any of them has changed since.
    pub fn read_again(&mut self, folders: &BTreeSet<Folder>) -> bool {
        // A name that is not Unicode cannot be turned back into its path.
        let on_disk = folders.iter().filter(|folder| !self.in_memory.contains(*folder) && !folder.contains('\u{fffd}'));
        let paths: Vec<PathBuf> =
            on_disk.map(|folder| self.layout.root.clone().unwrap_or_default().join(&**folder)).collect();
        let mut changed = BTreeSet::new();
        for path in paths.iter().filter(|path| path.parent().is_some_and(Path::is_dir)) {
            self.read_pack(path, &mut changed);
        }
        !changed.is_empty()
    }

    fn read_everything(&mut self, changed: &mut BTreeSet<Folder>) {
        let mut gone: BTreeSet<Folder> = self.snapshot.packs.keys().cloned().collect();
        gone.retain(|folder| !self.in_memory.contains(folder));
        // Only the first reading keeps the host waiting.
        let threads = if gone.is_empty() { cores() } else { 1 };
        for root in self.layout.pack_roots.clone() {
            match root.read_dir() {
                Ok(entries) => {
                    self.unlisted.remove(&root);
                    let paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
                    for (path, (files, flaw)) in side_by_side(&paths, threads, |path| self.pack_files(path)) {
                        let folder: Folder = self.layout.show(path).into();
                        gone.remove(&folder);
                        self.keep_pack(folder, files, flaw, changed);
                    }
                }
                // A root vanishes while it is being replaced, which must not unload its packs.
                Err(error) => {
                    let shown = self.layout.show(&root);
                    gone.retain(|folder| folder.rsplit_once('/').is_none_or(|(parent, _)| parent != shown));
                    if self.unlisted.insert(root) {
                        self.warnings.push(Diagnostic::warning(format!("cannot list {shown}: {error}")));
                    }
                }
            }
        }
        for folder in gone {
            self.keep_pack(folder, Vec::new(), None, changed);
        }
        for root in self.layout.extension_roots().to_vec() {
            self.read_extension_files(&root);
        }
    }

    fn read_around(&mut self, paths: &[PathBuf], changed: &mut BTreeSet<Folder>) {
        let (mut packs, mut roots) = (BTreeSet::new(), BTreeSet::new());
        for path in paths {
            let pack_of = |root: &PathBuf| Some(root.join(path.strip_prefix(root).ok()?.iter().next()?));
            if let Some(pack) = self.layout.pack_roots.iter().find_map(pack_of) {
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

    fn read_pack(&mut self, folder: &Path, changed: &mut BTreeSet<Folder>) {
        let (files, flaw) = self.pack_files(folder);
        self.keep_pack(self.layout.show(folder).into(), files, flaw, changed);
    }

    fn pack_files(&self, folder: &Path) -> Tree {
        let is_pack = !is_clutter(&folder.file_name().unwrap_or_default().to_string_lossy())
            && ["pack.ron", "main.rhai"].iter().any(|name| folder.join(name).symlink_metadata().is_ok());
        let with_tests = self.layout.extension_roots.is_some();
        let wanted =
            |inside: &str| inside == "pack.ron" || is_pack_script(inside) || with_tests && may_be_a_test(inside);
        if is_pack { self.read_tree(folder, wanted) } else { Tree::default() }
    }

    fn read_extension_files(&mut self, root: &Path) {
        let (files, flaw) = self.read_tree(root, |inside| is_rhai_in_any_case(inside) || inside.ends_with(".txt"));
        let shown = self.layout.show(root);
        self.warnings.extend(flaw.map(|flaw| Diagnostic::warning(format!("{shown}: {flaw}"))));
        self.keep_extension_files(&format!("{shown}/"), files.into_iter().map(|(_, file)| file));
    }

    fn read_tree(&self, root: &Path, wanted: impl Fn(&str) -> bool) -> Tree {
        let (mut files, shown) = (Vec::new(), self.layout.show(root));
        let walk = WalkDir::new(root).follow_links(true).min_depth(1).max_depth(DEEPEST_FOLDER + 1);
        for entry in walk.into_iter().filter_entry(|entry| !is_clutter(&entry.file_name().to_string_lossy())) {
            let path = match &entry {
                Ok(entry) if entry.depth() > DEEPEST_FOLDER => {
                    return (Vec::new(), Some(format!("folders nest more than {DEEPEST_FOLDER} deep")));
                }
                Ok(entry) if entry.file_type().is_file() => entry.path(),
                // A dangling link in place of a script is reported when the script is read.
                Err(error) => match error.path() {
                    Some(path) if !is_clutter(&path.file_name().unwrap_or_default().to_string_lossy()) => path,
                    _ => continue,
                },
                Ok(_) => continue,
            };
            let inside = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            let inside = inside.replace(std::path::MAIN_SEPARATOR, "/");
            if wanted(&inside) {
                let file = self.read_file(path, format!("{shown}/{inside}"));
                files.push((inside, file));
            }
            if files.len() > self.budgets.files + 1 {
                return (Vec::new(), Some(format!("it has more than the limit of {} scripts", self.budgets.files)));
            }
        }
        (files, None)
    }

    fn read_file(&self, path: &Path, shown: String) -> SourceFile {
        let limit = self.budgets.file_size;
        let mut bytes = Vec::with_capacity(8 << 10);
        match File::open(path).and_then(|file| file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)) {
            Ok(length) if length > limit => {
                let why = format!("the file is larger than the limit of {}\nhelp: split it up", size(limit));
                SourceFile::unreadable(shown, why)
            }
            Ok(_) => SourceFile::decode(shown, &bytes),
            Err(error) => SourceFile::unreadable(shown, format!("cannot read the file: {error}")),
        }
    }

    fn keep_pack(
        &mut self,
        folder: Folder,
        mut files: Vec<(String, SourceFile)>,
        flaw: Option<String>,
        changed: &mut BTreeSet<Folder>,
    ) {
        if self.layout.extension_roots.is_some() {
            let tests = files.iter().filter(|(path, _)| may_be_a_test(path));
            self.keep_extension_files(&format!("{folder}/"), tests.map(|(_, file)| file.clone()));
        }
        files.retain(|(path, _)| path == "pack.ron" || is_pack_script(path));

        let old = self.snapshot.packs.get(&folder);
        let exists = !files.is_empty() || flaw.is_some();
        let mut pack = PackSource { folder: folder.clone(), flaw, ..PackSource::default() };
        for (path, file) in files {
            if let Some(name) = path.strip_suffix(".rhai") {
                pack.scripts.insert(name.to_owned(), reuse(old.and_then(|old| old.scripts.get(name)), file));
            } else if path == "pack.ron" {
                pack.manifest = Some(reuse(old.and_then(|old| old.manifest.as_ref()), file));
            }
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
            if old.remove(&file.path).is_none_or(|old| *old != file) {
                known.insert_mut(file.path.clone(), Arc::new(file));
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
