//! A world on a disk: its RON files, and the journal of the commits that they do not hold yet.
//!
//! A *commit* appends one line to the journal, and syncs it. A *checkpoint* brings the files up to
//! date one by one, and removes the journal only when all are safe. *Recovery* applies the journal
//! to the files. Wherever one of the three is cut short, files and journal together are one commit.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};

use super::folder::{Folder, WORLD};
use super::journal::{self, Change, JOURNAL};
use super::record::Record;
use super::{Store, format};
use crate::pack::PackId;

/// A journal that is shorter than this is not worth a checkpoint, however small the world.
const SHORT_JOURNAL: u64 = 1 << 20;

pub(super) struct Archive {
    folder: Arc<Folder>,
    /// As of the last commit.
    pub record: Record,
    /// The stores that are ahead of their files, as of the last commit.
    pub stores: BTreeMap<PackId, Store>,
    /// The length of the journal's whole lines. `None` if there is no journal.
    journal: Option<u64>,
    /// The journal is known to be on the disk, under its name, and to end after those lines.
    is_synced: bool,
    /// The journal's length when it was last written as a single line.
    compacted: u64,
}

impl Archive {
    /// Reads the last commit. What is worth telling goes into `notes`.
    pub fn recover(folder: Arc<Folder>, notes: &mut Vec<Diagnostic>) -> Result<Self, Box<Diagnostic>> {
        let path = format!("{}/{JOURNAL}", folder.shown);
        let found = folder.bytes(JOURNAL)?.map(|bytes| journal::read(&path, &bytes)).transpose()?;
        let length = found.as_ref().map(|journal| journal.length);
        let journal = found.unwrap_or_default();
        let mut losses = Vec::new();
        if journal.is_damaged {
            losses
                .push(format!("line {} is damaged, so the world opens as it was before that", journal.lines.len() + 1));
        }

        let record = journal.record(&folder, notes)?;
        let mut changes: BTreeMap<PackId, Vec<Change>> = BTreeMap::new();
        for line in journal.lines {
            for (pack, change) in line.stores {
                let of_pack = changes.entry(pack).or_default();
                if change.whole {
                    of_pack.clear();
                }
                of_pack.push(change);
            }
        }
        let mut stores = BTreeMap::new();
        for (pack, changes) in changes {
            let mut store = Store::default();
            if !changes[0].whole {
                store = folder.read(&pack, format::read_store, notes)?.unwrap_or_default();
            }
            // Only a whole store changes the version. So the file has been deleted or replaced by hand.
            let mut skipped = false;
            for change in changes {
                if change.whole || change.state_version == store.state_version {
                    change
                        .apply_to(&mut store)
                        .map_err(|why| Diagnostic::error(format!("cannot use {path}: {why}")))?;
                } else {
                    skipped = true;
                }
            }
            if skipped {
                losses.push(format!(
                    "its changes to `{pack}` are left out, as {pack}.ron is not the file that they are for"
                ));
            }
            if store.recorded {
                stores.insert(pack, store);
            }
        }

        if !losses.is_empty() {
            let mut message = format!("{path} cannot be used whole: {}", losses.join("; "));
            if !folder.read_only {
                let kept =
                    folder.keep_copy(JOURNAL, "kept").map_err(|why| Diagnostic::error(format!("{message}; {why}")))?;
                message = with_help(message, format!("it is kept as {}/{kept}", folder.shown));
            }
            notes.push(Diagnostic::warning(message));
        }
        Ok(Self { folder, record, stores, journal: length, is_synced: false, compacted: 0 })
    }

    /// Returns once the disk holds `record` and these stores, which know what has changed in them.
    pub fn commit(&mut self, record: &Record, changed: &BTreeMap<PackId, Store>) -> Result<(), String> {
        self.folder.claim()?;
        self.make_sure_of_the_journal()?;
        if changed.is_empty() && *record == self.record {
            return Ok(());
        }
        let mut changed = changed.clone();
        for (pack, store) in &mut changed {
            if !self.stores.contains_key(pack) && !self.folder.has(&format!("{pack}.ron")) {
                store.mark_all_new();
            }
        }
        let has_base = self.journal.is_some_and(|length| length > 0) || self.folder.has(&format!("{WORLD}.ron"));
        self.append(&journal::write(has_base.then_some(&self.record), record, &changed)?)?;
        self.record = record.clone();
        for (pack, store) in changed {
            match self.stores.entry(pack) {
                Entry::Occupied(mut kept) => kept.get_mut().catch_up_with(store),
                Entry::Vacant(place) => drop(place.insert(store)),
            }
        }
        Ok(())
    }

    /// Waiting until the journal is as long as the files keeps the cost of a save in proportion to
    /// what has changed, and the cost of recovery in proportion to the world.
    pub fn is_checkpoint_due(&self) -> bool {
        self.journal.unwrap_or(0) > self.size_of_files().max(SHORT_JOURNAL)
    }

    /// Brings the files up to the last commit, and removes the journal.
    pub fn checkpoint(&mut self) -> Result<(), String> {
        if self.journal.is_none() {
            return Ok(());
        }
        self.folder.claim()?;
        // A file must never be ahead of the journal that a power cut would leave.
        self.make_sure_of_the_journal()?;
        self.write_files()?;
        self.is_synced = false;
        self.folder.disk.remove(JOURNAL).map_err(|error| self.folder.cannot_write(JOURNAL, &error))?;
        // Once the world is closed, a journal that came back would undo edits made by hand.
        self.folder.sync_names()?;
        self.journal = None;
        self.compacted = 0;
        self.stores.clear();
        Ok(())
    }

    /// While checkpoints fail for the sake of some file, this keeps the journal from growing for ever.
    pub fn compact_if_overgrown(&mut self) {
        if self.journal.unwrap_or(0) > 2 * self.size_of_files().max(self.compacted).max(SHORT_JOURNAL) {
            // The failed checkpoint has been reported, and the journal is sound either way.
            let _ = self.compact();
        }
    }

    fn write_files(&self) -> Result<(), String> {
        if self.journal == Some(0) {
            return Ok(());
        }
        self.folder.write(WORLD, &format::write_world(&self.record)?)?;
        for (pack, store) in &self.stores {
            self.folder.write(pack, &format::write_store(store)?)?;
        }
        self.folder.sync_names()
    }

    /// Cuts off what a crash or a failed commit has left at its end, and writes it again if it is gone.
    fn make_sure_of_the_journal(&mut self) -> Result<(), String> {
        let Some(length) = self.journal else { return Ok(()) };
        let found = self.folder.disk.length(JOURNAL).map_err(|error| self.folder.cannot_write(JOURNAL, &error))?;
        if found.unwrap_or(0) < length {
            self.compact()
        } else if self.is_synced {
            Ok(())
        } else {
            self.append("")
        }
    }

    fn append(&mut self, line: &str) -> Result<(), String> {
        let length = *self.journal.get_or_insert(0);
        let has_safe_name = std::mem::take(&mut self.is_synced);
        let written = self.folder.disk.open(JOURNAL, length).and_then(|mut file| {
            file.append(line.as_bytes())?;
            file.sync()
        });
        written.map_err(|error| self.folder.cannot_write(JOURNAL, &error))?;
        if !has_safe_name {
            self.folder.sync_names()?;
        }
        self.journal = Some(length + line.len() as u64);
        self.is_synced = true;
        Ok(())
    }

    /// Replaces the journal by one line that leads to the same commit.
    fn compact(&mut self) -> Result<(), String> {
        self.stores.values_mut().for_each(Store::mark_all_new);
        let line = journal::write(None, &self.record, &self.stores)?;
        self.folder.replace(JOURNAL, line.as_bytes())?;
        self.compacted = line.len() as u64;
        self.journal = Some(self.compacted);
        self.is_synced = false;
        self.append("")
    }

    /// Roughly, of those that a checkpoint would write.
    fn size_of_files(&self) -> u64 {
        let host = self.record.host.as_ref().map_or(0, |host| host.text.len());
        (host + self.stores.values().map(Store::bytes).sum::<usize>()) as u64
    }
}
