//! Keeps up with the packs and projects that a host hands over in memory.

use std::sync::Arc;

use rekindle_sorted::SortedSet;

use super::{Installed, Reader};
use crate::source::folder::{Reading, Tree};
use crate::source::memory::{Files, installed_in};
use crate::source::{Choice, Chosen, Folder, SourceFile};

impl Reader {
    pub(super) fn read_given_pack(&mut self, name: &str, files: &Files, changed: &mut SortedSet<Folder>) {
        let read = |reading: Reading, shown: &str| (shown.to_owned(), reading.pack_in_memory(shown, files, ""));
        self.read_from_memory(format!("memory/{name}"), files, read, changed);
    }

    pub(super) fn read_project(&mut self, project: &Files, changed: &mut SortedSet<Folder>) {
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
        changed: &mut SortedSet<Folder>,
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
}
