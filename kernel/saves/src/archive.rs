//! A world in its storage: its RON files, and the journal of the commits that they do not hold yet.
//!
//! A *commit* appends one line to the journal, and syncs it. A *checkpoint* brings the files up to
//! date one by one, and removes the journal only when all are safe. *Recovery* applies the journal
//! to the files. Wherever one of the three is cut short, files and journal together are one commit.

use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};

use crate::journal::{self, JOURNAL, PackLine};
use crate::problem::with_help;
use crate::{Change, Folder, PackSave, Problem, Record, Value, WORLD, format};

/// A journal that is shorter than this is not worth a checkpoint, however small the world.
const SHORT_JOURNAL: u64 = 1 << 20;

pub(crate) struct Archive<V> {
    pub folder: Folder,
    /// As of the last commit.
    pub record: Record,
    /// Those that have been read or written, as of the last commit.
    pub packs: SortedMap<Arc<str>, PackSave<V>>,
    /// The packs that are ahead of their files.
    ahead: SortedSet<Arc<str>>,
    /// The length of the journal's whole lines. `None` if there is no journal.
    journal: Option<u64>,
    /// The journal is known to be on the disk, under its name, and to end after those lines.
    is_synced: bool,
    /// The journal's length when it was last written as a single line.
    compacted: u64,
}

impl<V: Value> Archive<V> {
    /// Reads the last commit. What is worth telling goes into `notes`.
    pub fn recover(folder: Folder, notes: &mut Vec<Problem>) -> Result<Self, Problem> {
        let path = format!("{}/{JOURNAL}", folder.shown);
        let bytes = folder.bytes(JOURNAL)?;
        let journal = journal::read(&path, bytes.as_deref().unwrap_or_default())?;
        let length = bytes.map(|_| journal.length);
        let mut losses = Vec::new();
        if journal.is_damaged {
            losses
                .push(format!("line {} is damaged, so the world opens as it was before that", journal.lines.len() + 1));
        }

        let record = journal.record(&folder, notes)?;
        let mut changes: SortedMap<Arc<str>, Vec<PackLine<V>>> = SortedMap::new();
        for line in journal.lines {
            for (pack, change) in line.stores {
                let of_pack = changes.entry(pack).or_default();
                if change.whole {
                    of_pack.clear();
                }
                of_pack.push(change);
            }
        }
        let mut packs = SortedMap::new();
        for (pack, changes) in changes {
            let (mut save, version) = match &changes[0] {
                first if first.whole => (Some(PackSave::default()), Some(first.state_version)),
                _ => {
                    let save = folder.read(&pack, format::read_pack, notes)?;
                    let version = save.as_ref().map(|save| save.header.state_version);
                    (save, version)
                }
            };
            // Only a whole store changes the version. So the file has been deleted or replaced by hand.
            let (fitting, skipped): (Vec<_>, Vec<_>) =
                changes.into_iter().partition(|it| Some(it.state_version) == version);
            if let Some(save) = &mut save {
                PackLine::apply_all(fitting, save)
                    .map_err(|why| Problem::error(format!("cannot use {path}: {why}")))?;
            }
            if !skipped.is_empty() {
                losses.push(format!(
                    "its changes to `{pack}` are left out, as {pack}.ron is not the file that they are for"
                ));
            }
            packs.extend(save.map(|save| (pack, save)));
        }

        if !losses.is_empty() {
            let mut message = format!("{path} cannot be used whole: {}", losses.join("; "));
            if !folder.read_only {
                let kept =
                    folder.keep_copy(JOURNAL, "kept").map_err(|why| Problem::error(format!("{message}; {why}")))?;
                message = with_help(message, format!("it is kept as {}/{kept}", folder.shown));
            }
            notes.push(Problem::warning(message));
        }
        let ahead = packs.keys().cloned().collect();
        Ok(Self { folder, record, packs, ahead, journal: length, is_synced: false, compacted: 0 })
    }

    /// A pack's save, whose file is read the first time.
    pub fn load(&mut self, pack: &Arc<str>, notes: &mut Vec<Problem>) -> Result<Option<&PackSave<V>>, Problem> {
        if !self.packs.contains_key(pack) {
            self.packs.extend(self.folder.read(pack, format::read_pack, notes)?.map(|save| (pack.clone(), save)));
        }
        Ok(self.packs.get(pack))
    }

    /// Returns once the storage holds `record` and the changes, which are then taken.
    pub fn commit(&mut self, record: &Record, changes: &mut SortedMap<Arc<str>, Change<V>>) -> Result<(), String> {
        self.folder.claim()?;
        self.make_sure_of_the_journal()?;
        let is_wanted = |(pack, change): &(&Arc<str>, &Change<V>)| change.needs_file || self.packs.contains_key(*pack);
        let lines = changes.iter().filter(is_wanted).map(|(pack, change)| (pack.clone(), self.line_for(pack, change)));
        let lines = SortedMap::from_iter(lines);
        if lines.is_empty() && *record == self.record {
            return Ok(());
        }
        let changed = Vec::from_iter(lines.keys().cloned());
        let has_base = self.journal.is_some_and(|length| length > 0) || self.folder.has(&format!("{WORLD}.ron"));
        self.append(&journal::write(has_base.then_some(&self.record), record, lines)?)?;
        self.record = record.clone();
        for (pack, change) in changed.iter().filter_map(|pack| changes.remove_entry(pack)) {
            self.packs.entry(pack.clone()).or_default().apply(change);
            self.ahead.insert(pack);
        }
        Ok(())
    }

    /// All of the pack's save, if there is nothing that the change could be applied to.
    fn line_for(&self, pack: &Arc<str>, change: &Change<V>) -> PackLine<V> {
        let known = self.packs.get(pack);
        let is_same_version = known.is_some_and(|known| known.header.state_version == change.header.state_version);
        if is_same_version && (self.ahead.contains(pack) || self.folder.has(&format!("{pack}.ron"))) {
            return PackLine::of_change(change);
        }
        let mut whole = known.cloned().unwrap_or_default();
        whole.apply(change.clone());
        PackLine::of_whole(whole)
    }

    /// Waiting until the journal is as long as the files keeps the cost of a save in proportion to
    /// what has changed, and the cost of recovery in proportion to the world.
    pub fn is_checkpoint_due(&self) -> bool {
        self.journal.is_some_and(|length| length > SHORT_JOURNAL && length > self.size_of_files())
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
        self.folder.storage.remove(JOURNAL).map_err(|error| self.folder.cannot_write(JOURNAL, &error))?;
        // Once the world is closed, a journal that came back would undo edits made by hand.
        self.folder.sync_names()?;
        self.journal = None;
        self.compacted = 0;
        self.ahead.clear();
        Ok(())
    }

    /// While checkpoints fail for the sake of some file, this keeps the journal from growing for ever.
    pub fn compact_if_overgrown(&mut self) {
        let half = self.journal.unwrap_or(0) / 2;
        if half > self.compacted.max(SHORT_JOURNAL) && half > self.size_of_files() {
            // The failed checkpoint has been reported, and the journal is sound either way.
            let _ = self.compact();
        }
    }

    fn write_files(&self) -> Result<(), String> {
        if self.journal == Some(0) {
            return Ok(());
        }
        self.folder.write(WORLD, &format::write_record(&self.record)?)?;
        for pack in &self.ahead {
            self.folder.write(pack, &format::write_pack(&self.packs[pack])?)?;
        }
        self.folder.sync_names()
    }

    /// Cuts off what a crash or a failed commit has left at its end, and writes it again if it is gone.
    fn make_sure_of_the_journal(&mut self) -> Result<(), String> {
        let Some(length) = self.journal else { return Ok(()) };
        let found = self.folder.storage.length(JOURNAL).map_err(|error| self.folder.cannot_write(JOURNAL, &error))?;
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
        let written = self.folder.storage.open(JOURNAL, length).and_then(|mut file| {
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
        let whole = |pack: &Arc<str>| (pack.clone(), PackLine::of_whole(self.packs[pack].clone()));
        let line = journal::write(None, &self.record, self.ahead.iter().map(whole).collect())?;
        self.folder.replace(JOURNAL, line.as_bytes())?;
        self.compacted = line.len() as u64;
        self.journal = Some(self.compacted);
        self.is_synced = false;
        self.append("")
    }

    /// Of those that a checkpoint would replace.
    fn size_of_files(&self) -> u64 {
        let names = self.ahead.iter().map(|pack| &**pack).chain([WORLD]);
        names.filter_map(|name| self.folder.storage.length(&format!("{name}.ron")).ok()?).sum()
    }
}
