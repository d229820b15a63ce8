//! An open world: its record, every pack's store, and the moments at which they are saved.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::archive::Archive;
use super::folder::{Folder, WORLD};
use super::format::{self, Unreadable};
use super::host::{HostSnapshot, HostText};
use super::record::Record;
use super::schedule::{Booking, Slot};
use super::writer::{Earlier, Goal, Snapshot, Writer};
use super::{SavedWorld, Saves, Store};
use crate::diagnostic::{Diagnostic, with_help};
use crate::error::Error;
use crate::pack::PackId;
use crate::source::SourceFile;

/// Shared with the thread that builds reloads, which migrates copies of its stores.
pub(crate) struct World {
    pub name: Option<String>,
    /// Nothing of it had been saved when it opened.
    pub is_new: bool,
    home: Home,
    writer: Mutex<Option<Writer>>,
    state: Mutex<State>,
}

enum Home {
    Disk(Arc<Folder>),
    Memory(SavedWorld),
}

/// A scheduled event whose time has come. It stays in its store until it is delivered.
pub(crate) struct Due {
    pub pack: PackId,
    pub slot: Slot,
    pub booking: Arc<Booking>,
}

#[derive(Default)]
struct State {
    record: Record,
    stores: BTreeMap<PackId, Store>,
    /// The stores that have changed since the last snapshot.
    changed: BTreeSet<PackId>,
    /// For each store that the disk has or will get, the `saved_as` of that copy.
    saved: BTreeMap<PackId, u64>,
    /// By file name, the states that migrations have replaced since the last snapshot.
    earlier: BTreeMap<String, Earlier>,
    /// The host has a state, so a snapshot without that would be a mixture.
    needs_host: bool,
    /// The host's state for the next snapshot.
    host: Option<HostSnapshot>,
    /// The disk has refused a save, which the writer is trying again.
    is_retrying: bool,
    /// No scheduled event is due before this.
    next_due: Option<Duration>,
    /// What has been found out about the files, and not yet reported.
    notes: Vec<Diagnostic>,
}

/// Opening.
impl World {
    /// Opens `saves/name` below `root`. Opened `read_only`, it is neither locked nor ever written.
    pub fn on_disk(root: &Path, name: &str, read_only: bool) -> Result<Self, Error> {
        let saves = Saves { path: root.join("saves"), shown: "saves".into() };
        if read_only { saves.inspect(name) } else { saves.open(name) }
    }

    pub(super) fn in_folder(name: &str, folder: Folder) -> Result<Self, Error> {
        let folder = Arc::new(folder);
        // Any other failure is the writer's to report, and to get over if the disk recovers.
        if !folder.read_only && folder.disk.claim().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return Err(Error::WorldInUse(name.to_owned()));
        }
        let mut state = State::default();
        let mut archive = Archive::recover(folder.clone(), &mut state.notes).map_err(|problem| {
            folder.disk.release();
            Error::Unreadable(problem)
        })?;
        state.record = archive.record.clone();
        let is_new = state.record == Record::default() && archive.stores.is_empty() && folder.names().is_empty();
        for (pack, store) in &archive.stores {
            state.adopt_saved(pack, store.clone());
        }
        let mut writer = None;
        if !folder.read_only {
            // If this fails, the journal is carried on, and the next checkpoint reports the cause.
            let _ = archive.checkpoint();
            writer = Some(Writer::start(folder.clone(), archive).map_err(|error| Error::Save(error.to_string()))?);
        }
        Ok(Self {
            name: Some(name.to_owned()),
            is_new,
            home: Home::Disk(folder),
            writer: writer.into(),
            state: state.into(),
        })
    }

    pub fn in_memory(saved: SavedWorld) -> Result<Self, Error> {
        let record = saved.file(WORLD).map(|file| format::read_world(&file)).transpose();
        let record = record.map_err(|why| Error::Unreadable(why.problem()))?.unwrap_or_default();
        let state = State { record, ..State::default() }.into();
        Ok(Self { name: None, is_new: saved.0.is_empty(), home: Home::Memory(saved), writer: Mutex::default(), state })
    }

    /// A copy of `pack`'s store, whose file is read the first time.
    pub fn load(&self, pack: &PackId) -> Result<Store, Box<Diagnostic>> {
        if let Some(store) = self.copy(pack) {
            return Ok(store);
        }
        let mut notes = Vec::new();
        let read = match &self.home {
            Home::Disk(folder) => folder.read(pack, format::read_store, &mut notes),
            Home::Memory(saved) => {
                saved.file(pack).map(|file| format::read_store(&file)).transpose().map_err(Unreadable::problem)
            }
        };
        let read = read.map_err(|problem| problem.in_pack(pack))?;
        let state = &mut *self.state.lock();
        state.notes.append(&mut notes);
        // Another thread may have been quicker.
        if !state.stores.contains_key(pack) {
            match (read, &self.home) {
                (Some(store), Home::Disk(_)) => state.adopt_saved(pack, store),
                (read, _) => drop(state.stores.insert(pack.clone(), read.unwrap_or_default())),
            }
        }
        Ok(state.stores[pack].clone())
    }

    pub fn take_notes(&self) -> Vec<Diagnostic> {
        let mut notes = std::mem::take(&mut self.state.lock().notes);
        notes.extend(self.writer.lock().iter().flat_map(|writer| writer.notes.try_iter()));
        notes
    }
}

/// Playing.
impl World {
    pub fn copy(&self, pack: &str) -> Option<Store> {
        self.state.lock().stores.get(pack).cloned()
    }

    pub fn copy_all(&self) -> BTreeMap<PackId, Store> {
        self.state.lock().stores.clone()
    }

    /// Gives access to a store that has been loaded, and notes whether it changed.
    pub fn with<T>(&self, pack: &PackId, access: impl FnOnce(&mut Store) -> T) -> Option<T> {
        let state = &mut *self.state.lock();
        let store = state.stores.get_mut(pack)?;
        let revision = store.revision;
        let result = access(store);
        if store.revision != revision && !state.changed.contains(pack) {
            state.changed.insert(pack.clone());
        }
        state.next_due = state.next_due.into_iter().chain(store.schedule.next_due()).min();
        Some(result)
    }

    pub fn clock(&self) -> Duration {
        self.state.lock().record.clock
    }

    pub fn ticks(&self) -> u64 {
        self.state.lock().record.ticks
    }

    /// Moves the clock on by one tick. Returns the scheduled events that are then due, in order.
    pub fn tick(&self, dt: Duration, takes_part: impl Fn(&str) -> bool) -> Vec<Due> {
        let state = &mut *self.state.lock();
        state.record.clock = state.record.clock.saturating_add(dt);
        state.record.ticks = state.record.ticks.saturating_add(1);
        let now = state.record.clock;
        let mut due = Vec::new();
        if state.next_due.take_if(|next| *next <= now).is_none() {
            return due;
        }
        for (pack, store) in state.stores.iter().filter(|(pack, store)| !store.schedule.is_empty() && takes_part(pack))
        {
            for (slot, booking) in store.schedule.iter().take_while(|(slot, _)| slot.at <= now) {
                due.push(Due { pack: pack.clone(), slot, booking: booking.clone() });
            }
            state.next_due = state.next_due.into_iter().chain(store.schedule.next_due()).min();
        }
        // The sort is stable, so ties stay in the order of the packs' ids, and then of their turns.
        due.sort_by_key(|due| due.slot.at);
        due
    }

    pub fn advance(&self, dt: Duration, takes_part: impl Fn(&str) -> bool) -> Vec<PackId> {
        self.tick(dt, takes_part).into_iter().map(|due| due.pack).collect()
    }

    /// `None` until the world has been given one.
    pub fn seed(&self) -> Option<u64> {
        self.state.lock().record.seed
    }

    /// Starts every pack's generator afresh.
    pub fn reseed(&self, seed: u64) {
        let record = &mut self.state.lock().record;
        record.seed = Some(seed);
        record.random.clear();
    }

    /// Rolls with `pack`'s generator, which `start` makes from the world's seed the first time.
    pub fn roll<T>(
        &self,
        pack: &PackId,
        start: impl FnOnce(u64) -> fastrand::Rng,
        roll: impl FnOnce(&mut fastrand::Rng) -> T,
    ) -> T {
        let record = &mut self.state.lock().record;
        let saved = record.random.entry(pack.clone()).or_insert_with(|| start(record.seed.unwrap_or(0)).get_seed());
        let mut generator = fastrand::Rng::with_seed(*saved);
        let result = roll(&mut generator);
        *saved = generator.get_seed();
        result
    }

    /// Records the version of each pack that the world is being played with.
    pub fn set_packs(&self, packs: BTreeMap<String, String>) {
        self.state.lock().record.packs = Arc::new(packs);
    }
}

/// The host's state.
impl World {
    /// The state as it was saved. From now on, no snapshot is taken without the host's state.
    pub fn host_text(&self) -> Option<HostText> {
        let state = &mut *self.state.lock();
        state.needs_host = true;
        state.record.host.clone()
    }

    pub fn read_host<S: Serialize + DeserializeOwned>(&self, host: &HostText) -> Result<S, Error> {
        host.read().map_err(|error| {
            let message =
                format!("the host's state in {WORLD}.ron does not fit this version of the host: {}", error.code);
            let help = "the file is untouched; correct it, or in the host add a migration or `#[serde(default)]`";
            let mut problem = Diagnostic::error(with_help(message, help));
            problem.place = self.own_file().and_then(|file| {
                let text = file.text().ok()?;
                let start = format::place_at(&file, text, text.rfind(&*host.text)?);
                let within = error.span.start;
                let column = if within.line == 1 { start.column + within.col - 1 } else { within.col };
                Some(file.place(start.line + within.line - 1, column).into())
            });
            Error::Unreadable(problem.into())
        })
    }

    pub fn host_state<S: Serialize + DeserializeOwned>(&self) -> Result<Option<S>, Error> {
        self.host_text().map(|host| self.read_host(&host)).transpose()
    }

    pub fn set_host_state<S: Serialize + DeserializeOwned>(&self, host: &S) -> Result<(), Error> {
        self.set_host(HostSnapshot::written_now(host));
        Ok(())
    }

    /// Gives the host's state for the save or export that follows.
    pub fn set_host(&self, host: HostSnapshot) {
        self.state.lock().host = Some(host);
    }

    fn own_file(&self) -> Option<SourceFile> {
        match &self.home {
            Home::Disk(folder) => folder.text(&format!("{WORLD}.ron")).ok()?,
            Home::Memory(saved) => saved.file(WORLD),
        }
    }

    /// The record with the host's state that was last given, which is checked on this thread.
    fn record_with_host(&self) -> Result<Record, Error> {
        let (mut record, host) = {
            let state = &mut *self.state.lock();
            (state.record.clone(), state.host.take())
        };
        if let Some(host) = host {
            record.host = Some(host.into_text(record.host.as_ref()).map_err(Error::Save)?);
            self.state.lock().record.host.clone_from(&record.host);
        }
        Ok(record)
    }
}

/// Saving.
impl World {
    pub fn is_written(&self) -> bool {
        self.writer.lock().is_some()
    }

    /// Whether the last save or close failed for the disk's sake, so that the writer is still trying.
    pub fn is_retrying(&self) -> bool {
        self.state.lock().is_retrying
    }

    /// Has a store that a migration replaces written beside its file, before the next commit. Returns where.
    pub fn keep_earlier(&self, pack: &PackId, store: Store) -> Option<String> {
        self.keep(format!("{pack}.ron.v{}", store.state_version), Earlier::Store(store))
    }

    /// As [`keep_earlier`](Self::keep_earlier), for the host's state as it was read.
    pub fn keep_earlier_host(&self) -> Option<String> {
        let record = self.state.lock().record.clone();
        self.keep(format!("{WORLD}.ron.v{}", record.host.as_ref()?.version()), Earlier::World(record))
    }

    fn keep(&self, file: String, earlier: Earlier) -> Option<String> {
        let Home::Disk(folder) = &self.home else { return None };
        let path = format!("{}/{file}", folder.shown);
        self.state.lock().earlier.insert(file, earlier);
        Some(path)
    }

    /// Has the world committed in the background.
    pub fn save_later(&self) {
        if let Some(writer) = &*self.writer.lock()
            && let Some(snapshot) = self.state.lock().snapshot()
        {
            writer.queue(snapshot);
        }
    }

    /// Returns once the world is on the disk.
    pub fn save(&self) -> Result<(), Error> {
        self.write(Goal::Commit)
    }

    /// Saves, leaves only RON files, and lets go of the folder, unless it [is retrying](Self::is_retrying).
    pub fn close(&self) -> Result<(), Error> {
        let result = self.write(Goal::Checkpoint);
        if !self.is_retrying() {
            self.release();
        }
        result
    }

    fn write(&self, goal: Goal) -> Result<(), Error> {
        let writer = self.writer.lock();
        // A world that is never written still tells its host of a state that could not be.
        let Some(writer) = &*writer else { return self.record_with_host().map(drop) };
        let snapshot = self.state.lock().snapshot();
        let outcome = writer.wait(snapshot, goal);
        let outcome = outcome.ok_or_else(|| Error::Save("the thread that writes saves has ended".into()))?;
        let state = &mut *self.state.lock();
        state.record.host = outcome.host;
        // A refused state is gone for good, and the stores in memory must not be played on without it.
        state.is_retrying = outcome.failure.is_some() && outcome.refusal.is_none();
        outcome.refusal.or(outcome.failure).map_or(Ok(()), |why| Err(Error::Save(why)))
    }

    fn release(&self) {
        *self.writer.lock() = None;
        if let Home::Disk(folder) = &self.home {
            folder.disk.release();
        }
    }

    pub fn export(&self) -> Result<SavedWorld, Error> {
        let record = self.record_with_host()?;
        let stores = self.copy_all();
        let mut files = BTreeMap::new();
        match &self.home {
            Home::Memory(saved) => files.clone_from(&saved.0),
            Home::Disk(folder) => {
                for name in
                    folder.names().into_iter().filter(|name| name != WORLD && !stores.contains_key(name.as_str()))
                {
                    if let Some(file) = folder.text(&format!("{name}.ron")).map_err(Error::Unreadable)? {
                        files.insert(name, file.text().map_err(Error::Unreadable)?.to_owned());
                    }
                }
            }
        }
        files.insert(WORLD.to_owned(), format::write_world(&record).map_err(Error::Save)?);
        for (pack, store) in &stores {
            if store.needs_file() {
                files.insert(pack.to_string(), format::write_store(store).map_err(Error::Save)?);
            } else {
                files.remove(&**pack);
            }
        }
        Ok(SavedWorld(files))
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.is_written() {
            if let Err(error) = self.write(Goal::Checkpoint) {
                log::error!("{error}");
            } else if !self.state.lock().changed.is_empty() {
                log::warn!("a world was dropped without `close_world`, and stays as it was last saved");
            }
        }
        self.release();
    }
}

impl State {
    /// Takes on a store as the disk has it.
    fn adopt_saved(&mut self, pack: &PackId, mut store: Store) {
        store.mark_saved(1);
        self.saved.insert(pack.clone(), 1);
        self.stores.insert(pack.clone(), store);
    }

    /// Costs the number of stores that have changed, whatever their size. `None` for want of the host's state.
    fn snapshot(&mut self) -> Option<Snapshot> {
        let host = self.host.take();
        if self.needs_host && host.is_none() {
            return None;
        }
        let mut stores = BTreeMap::new();
        for pack in std::mem::take(&mut self.changed) {
            let saved_as = self.saved.get(&pack).copied().unwrap_or(0);
            let Some(store) = self.stores.get_mut(&pack).filter(|store| store.needs_file() || saved_as > 0) else {
                continue;
            };
            // A copy from before the last save has been put back, and does not know what that save wrote.
            if store.saved_as != saved_as {
                store.mark_all_new();
            }
            stores.insert(pack.clone(), store.clone());
            store.mark_saved(saved_as + 1);
            self.saved.insert(pack, saved_as + 1);
        }
        Some(Snapshot { record: self.record.clone(), host, stores, earlier: std::mem::take(&mut self.earlier) })
    }
}
