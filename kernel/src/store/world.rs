//! The place that an open world's stores came from, and that what changes in them goes to.

use std::sync::Arc;

use parking_lot::Mutex;
use rekindle_saves::{
    Earlier, Folder, Goal, NotOpened, Problem, WORLD, read_pack, read_record, write_pack, write_record,
};
use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::writer::{Files, HostParts, Unsaved, Writer};
use super::{Changes, HostState, HostText, Record, SavedWorld, Store, Value, diagnose};
use crate::error::Error;
use crate::pack::PackId;

/// One on the disk holds its folder until it is dropped.
pub(crate) struct World {
    pub name: Option<String>,
    /// Nothing of it had been saved when it opened.
    pub is_new: bool,
    /// `None` if it is never written.
    writer: Option<Writer>,
    origin: Origin,
    pending: Mutex<Pending>,
}

enum Origin {
    Disk { files: Files, shown: String },
    Memory(SavedWorld, Record),
}

#[derive(Default)]
struct Pending {
    /// By file name, the states that migrations have replaced since the last commit.
    earlier: SortedMap<String, Earlier<Value>>,
    /// Every pack that the world has been played with.
    packs: SortedSet<String>,
    /// What has been found out about the files, and not yet reported.
    notes: Vec<Problem>,
    /// The disk has refused a save, which the writer is trying again.
    is_retrying: bool,
}

impl Pending {
    fn note_packs(&mut self, record: &Record) {
        self.packs.extend(record.packs.keys().chain(&*record.earlier_packs).cloned());
    }

    fn with_earlier_packs(&mut self, record: Record) -> Record {
        self.note_packs(&record);
        let earlier = SortedSet::from_iter(self.packs.iter().filter(|id| !record.packs.contains_key(*id)).cloned());
        Record { earlier_packs: earlier.into(), ..record }
    }
}

fn unreadable(problem: impl Into<Problem>) -> Error {
    Error::Unreadable(diagnose(problem).into())
}

/// Reading.
impl World {
    pub(super) fn in_folder(name: &str, folder: Folder) -> Result<Self, Error> {
        let (shown, read_only, mut pending) = (folder.shown.clone(), folder.read_only, Pending::default());
        let files = rekindle_saves::World::open(folder, &mut pending.notes).map_err(|why| match why {
            NotOpened::InUse => Error::WorldInUse(name.to_owned()),
            NotOpened::Unreadable(problem) => unreadable(problem),
        })?;
        pending.note_packs(&files.record());
        let (is_new, files) = (files.is_new(), Arc::new(Mutex::new(files)));
        let writer = (!read_only).then(|| Writer::start(files.clone())).transpose();
        let (writer, origin) = (writer.map_err(|error| Error::Save(error.to_string()))?, Origin::Disk { files, shown });
        Ok(Self { name: Some(name.to_owned()), is_new, writer, origin, pending: pending.into() })
    }

    pub fn in_memory(saved: SavedWorld) -> Result<Self, Error> {
        let record = saved.file(WORLD).map(|file| read_record(&file)).transpose().map_err(unreadable)?;
        let (record, mut pending) = (record.unwrap_or_default(), Pending::default());
        pending.note_packs(&record);
        let (is_new, origin) = (saved.0.is_empty(), Origin::Memory(saved, record));
        Ok(Self { name: None, is_new, writer: None, origin, pending: pending.into() })
    }

    pub fn is_written(&self) -> bool {
        self.writer.is_some()
    }

    /// Whether no pack has anything to find in it, not even a spare copy.
    pub fn is_blank(&self) -> bool {
        self.is_new && matches!(self.origin, Origin::Memory(..))
    }

    /// As it was last saved.
    pub fn record(&self) -> Record {
        match &self.origin {
            Origin::Disk { files, .. } => files.lock().record(),
            Origin::Memory(_, record) => record.clone(),
        }
    }

    /// A pack's store as it was last saved.
    pub fn load(&self, pack: &PackId) -> Result<Store, Box<Diagnostic>> {
        let save = match &self.origin {
            Origin::Disk { files, .. } => files.lock().load(pack, &mut self.pending.lock().notes),
            Origin::Memory(saved, _) => saved.file(pack).map(|file| read_pack(&file)).transpose().map_err(Into::into),
        };
        let save = save.map_err(|error| diagnose(error).in_pack(pack))?;
        let store = save.map(Store::from_save).transpose().map_err(|why| Diagnostic::error(why).in_pack(pack))?;
        Ok(store.unwrap_or_default())
    }

    /// The text under this name in the export that it was opened from.
    pub fn exported(&self, name: &str) -> Option<&str> {
        let Origin::Memory(saved, _) = &self.origin else { return None };
        saved.0.get(name).map(String::as_str)
    }

    pub fn read_host<S: Serialize + DeserializeOwned>(&self, host: &HostText) -> Result<S, Error> {
        let own_file = || match &self.origin {
            Origin::Disk { files, .. } => files.lock().folder().text(&format!("{WORLD}.ron")).ok()?,
            Origin::Memory(saved, _) => saved.file(WORLD),
        };
        host.read(own_file).map_err(unreadable)
    }

    pub fn take_notes(&self) -> Vec<Diagnostic> {
        let notes = std::mem::take(&mut self.pending.lock().notes);
        notes.into_iter().chain(self.writer.iter().flat_map(Writer::take_notes)).map(diagnose).collect()
    }
}

/// Saving. `host` is what the host has at that moment.
impl World {
    /// Has a store that a migration replaces written beside its file, before the next commit. Returns where.
    pub fn keep_earlier(&self, pack: &PackId, store: &Store) -> Option<String> {
        self.keep(format!("{pack}.ron.v{}", store.state_version()), || Earlier::Pack(store.to_save()))
    }

    /// As [`keep_earlier`](Self::keep_earlier), for the host's state as it was read.
    pub fn keep_earlier_host(&self) -> Option<String> {
        let record = self.record();
        self.keep(format!("{WORLD}.ron.v{}", record.host.as_ref()?.version()), || Earlier::Record(record))
    }

    fn keep(&self, file: String, earlier: impl FnOnce() -> Earlier<Value>) -> Option<String> {
        let Origin::Disk { shown, .. } = &self.origin else { return None };
        let path = format!("{shown}/{file}");
        self.pending.lock().earlier.insert(file, earlier());
        Some(path)
    }

    /// Has the changes committed. With a `goal`, it returns once that is reached.
    pub fn commit(
        &self,
        (record, host): (Record, HostParts),
        changes: Vec<(PackId, Changes)>,
        goal: Option<Goal>,
    ) -> Result<(), Error> {
        // A world that is never written still tells its host of a state that could not be.
        let Some(writer) = &self.writer else { return self.with_host(record, host).map(drop) };
        let record = self.pending.lock().with_earlier_packs(record);
        let unsaved = Unsaved { record, host, changes, earlier: std::mem::take(&mut self.pending.lock().earlier) };
        match goal {
            Some(goal) => self.wait(Some(unsaved), goal),
            None => {
                writer.queue(unsaved);
                Ok(())
            }
        }
    }

    /// Leaves only RON files, with all that has been committed.
    pub fn finish(&self) -> Result<(), Error> {
        self.wait(None, Goal::Checkpoint)
    }

    fn wait(&self, unsaved: Option<Unsaved>, goal: Goal) -> Result<(), Error> {
        let Some(writer) = &self.writer else { return Ok(()) };
        let outcome = writer.wait(unsaved, goal);
        let outcome = outcome.ok_or_else(|| Error::Save("the thread that writes saves has ended".into()))?;
        // A refused state is gone for good, and the stores must not be played on without it.
        self.pending.lock().is_retrying = outcome.failure.is_some() && outcome.refusal.is_none();
        outcome.refusal.or(outcome.failure).map_or(Ok(()), |why| Err(Error::Save(why)))
    }

    /// Whether the last wait failed for the disk's sake, so that the writer is still trying.
    pub fn is_retrying(&self) -> bool {
        self.pending.lock().is_retrying
    }

    /// `record` with the host's parts, which are checked on this thread, or else with those that were saved.
    fn with_host(&self, record: Record, host: HostParts) -> Result<Record, Error> {
        let text_of = |state: Option<HostState>, saved: Option<HostText>| {
            state.map_or(Ok(saved.clone()), |state| state.into_text(saved.as_ref()).map(Some).map_err(Error::Save))
        };
        let saved = self.record();
        Ok(Record {
            host: text_of(host.state, saved.host)?,
            entities: text_of(host.entities, saved.entities)?,
            ..record
        })
    }

    /// All of it, as it was last saved.
    pub fn as_saved(&self) -> Result<SavedWorld, Error> {
        match &self.origin {
            Origin::Memory(saved, _) => Ok(saved.clone()),
            Origin::Disk { .. } if self.is_new => Ok(SavedWorld::default()),
            Origin::Disk { .. } => self.export((self.record(), HostParts::default()), &SortedMap::new()),
        }
    }

    /// With these stores in place of the saved ones.
    pub fn export(
        &self,
        (record, host): (Record, HostParts),
        stores: &SortedMap<&str, &Store>,
    ) -> Result<SavedWorld, Error> {
        let is_kept = |name: &str| !name.starts_with('_') && !stores.contains_key(name);
        let mut texts = match &self.origin {
            Origin::Disk { files, .. } => files.lock().texts(is_kept).map_err(unreadable)?,
            Origin::Memory(saved, _) => saved.0.clone().into_iter().filter(|(name, _)| is_kept(name)).collect(),
        };
        let record = self.pending.lock().with_earlier_packs(record);
        let record = self.with_host(record, host)?;
        texts.insert(WORLD.to_owned(), write_record(&record).map_err(Error::Save)?);
        for (pack, store) in stores.iter().filter(|(_, store)| store.needs_file()) {
            texts.insert(pack.to_string(), write_pack(&store.to_save()).map_err(Error::Save)?);
        }
        Ok(SavedWorld(texts))
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            log::error!("{error}");
        }
    }
}
