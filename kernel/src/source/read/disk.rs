//! Keeps up with the packs, choices and extension's files that lie on a disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rekindle_sorted::SortedSet;
use rekindle_vm::diagnostic::Diagnostic;

use super::{Installed, Reader};
use crate::platform::{cores, side_by_side};
use crate::source::folder::{Tree, advice_on_folder, find_pack};
use crate::source::names::{Role, advice_on_loose_file, file_name, is_clutter};
use crate::source::pack_file::{Stamp, has_ending};
use crate::source::{Choice, Chosen, Folder, is_wiped};

impl Reader {
    /// Reads these packs once more, adds what has changed since to them, and says whether anything has.
    pub fn read_again(&mut self, folders: &mut SortedSet<Folder>) -> bool {
        // A pack that was gone may be back.
        let path_of = |folder: &Folder| {
            let by_name = || self.layout.root.clone().unwrap_or_default().join(&**folder);
            self.paths.get(folder).cloned().or_else(|| self.pack_of(&by_name()))
        };
        let paths = SortedSet::from_iter(folders.iter().filter_map(path_of));
        let mut changed = SortedSet::new();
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

    pub(super) fn read_everything(&mut self, changed: &mut SortedSet<Folder>) {
        let mut gone: SortedSet<PathBuf> = self.installed.keys().cloned().collect();
        // Only the first reading keeps the host waiting.
        let threads = if gone.is_empty() { cores() } else { 1 };
        let mut large = SortedSet::new();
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

    pub(super) fn read_around(&mut self, paths: &[PathBuf], changed: &mut SortedSet<Folder>) {
        let (mut packs, mut roots) = (SortedSet::new(), SortedSet::new());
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

    fn read_choice(&mut self, choice: Choice, changed: &mut SortedSet<Folder>) {
        // The folder vanishes while it is being replaced, which must not undo the choices.
        let Some(folder) = self.layout.choices.as_ref().filter(|folder| folder.path.is_dir()) else { return };
        let (choices, limit) = (&mut self.snapshot.choices, self.budgets.file_size);
        let (file, known) = (folder.read(choice, limit), choices.file(choice));
        let last_good = match &file {
            Some(file) if known.is_some_and(|known| **known == *file) => return,
            // One that is emptied while the game runs was emptied on purpose.
            Some(file) if !(folder.is_sound)(choice, file) || known.is_none() && is_wiped(file) => {
                folder.last_good(choice, limit).filter(|copy| !is_wiped(copy))
            }
            _ => {
                folder.keep_copy(choice, file.as_ref().and_then(|file| file.text().ok()));
                None
            }
        };
        changed.extend(choices.choose(&Chosen::file(choice, file)).map(Choice::folder));
        choices.set_last_good(choice, last_good.map(Arc::new));
    }

    fn read_pack(&mut self, path: &Path, changed: &mut SortedSet<Folder>) {
        if let Some((installed, tree)) = self.look_into(path, self.room()) {
            self.keep_installed(path, installed, tree, changed);
        }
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
            Some(_) if crate::source::names::is_zip(&shown) => {
                reading.archive(crate::source::archive::Origin::File(path.into()), &shown, stamp)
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

    fn keep_installed(&mut self, path: &Path, installed: Installed, tree: Tree, changed: &mut SortedSet<Folder>) {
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
}
