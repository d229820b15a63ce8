//! An open world: its record and every pack's store, as they are read and played.

mod saving;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rekindle_vm::diagnostic::Diagnostic;

use super::archive::Archive;
use super::folder::{Folder, WORLD};
use super::format::{self, Unreadable};
use super::record::Record;
use super::schedule::{Booking, Slot};
use super::writer::{Earlier, Writer};
use super::{SavedWorld, Store, Tasks};
use crate::dice::seeded;
use crate::error::Error;
use crate::pack::PackId;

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

/// The stores of a new world for one set of packs. Each test has a world of its own, and with these
/// it pays only for the stores that it uses.
#[cfg(feature = "extension")]
pub(crate) struct BlankStores {
    stores: Arc<BTreeMap<PackId, Store>>,
    versions: Arc<BTreeMap<String, String>>,
}

#[cfg(feature = "extension")]
impl BlankStores {
    pub fn new(stores: BTreeMap<PackId, Store>) -> Self {
        let versions = stores.iter().map(|(pack, store)| (pack.to_string(), store.pack_version.clone())).collect();
        Self { stores: Arc::new(stores), versions: Arc::new(versions) }
    }

    /// Lets all of the packs into `world`, if that is new and in memory, and says whether it is.
    pub fn admit_to(&self, world: &World) -> bool {
        let is_blank = world.is_new && matches!(world.home, Home::Memory(_));
        if is_blank {
            let mut state = world.state.lock();
            state.blank = self.stores.clone();
            state.record.packs = self.versions.clone();
        }
        is_blank
    }
}

#[derive(Default)]
struct State {
    record: Record,
    stores: BTreeMap<PackId, Store>,
    /// What a store is until it is first used. Empty, unless the world was given `BlankStores`.
    blank: Arc<BTreeMap<PackId, Store>>,
    /// The stores that have changed since the last snapshot.
    changed: BTreeSet<PackId>,
    /// For each store that the disk has or will get, the `saved_as` of that copy.
    saved: BTreeMap<PackId, u64>,
    /// By file name, the states that migrations have replaced since the last snapshot.
    earlier: BTreeMap<String, Earlier>,
    /// The host has a state, so a snapshot without that would be a mixture.
    needs_host: bool,
    /// The disk has refused a save, which the writer is trying again.
    is_retrying: bool,
    /// No scheduled event is due before this.
    next_due: Option<Duration>,
    /// No task's time is up before this.
    next_wake: Option<Duration>,
    /// What has been found out about the files, and not yet reported.
    notes: Vec<Diagnostic>,
}

/// Opening.
impl World {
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
        let state = self.state.lock();
        state.stores.get(pack).or_else(|| state.blank.get(pack)).cloned()
    }

    pub fn copy_all(&self) -> BTreeMap<PackId, Store> {
        let state = self.state.lock();
        state.blank.iter().chain(&state.stores).map(|(pack, store)| (pack.clone(), store.clone())).collect()
    }

    /// Gives access to a store that has been loaded, and notes whether it changed.
    pub fn with<T>(&self, pack: &PackId, access: impl FnOnce(&mut Store) -> T) -> Option<T> {
        let state = &mut *self.state.lock();
        let store = match state.stores.get_mut(pack) {
            Some(store) => store,
            None => state.stores.entry(pack.clone()).or_insert(state.blank.get(pack)?.clone()),
        };
        let revision = store.revision;
        let result = access(store);
        if store.revision != revision && !state.changed.contains(pack) {
            state.changed.insert(pack.clone());
        }
        state.next_due = state.next_due.into_iter().chain(store.schedule.next_due()).min();
        state.next_wake = state.next_wake.into_iter().chain(store.tasks.next_due()).min();
        Some(result)
    }

    /// Shows the tasks of each pack that has some, in the order of their ids. `visit` may not use the world.
    pub fn visit_tasks(&self, mut visit: impl FnMut(&PackId, &Tasks)) {
        for (pack, store) in self.state.lock().stores.iter().filter(|(_, store)| !store.tasks.is_empty()) {
            visit(pack, &store.tasks);
        }
    }

    /// As [`visit_tasks`](Self::visit_tasks), with the time, if any task's may be up. `visit` says whether
    /// the pack takes part. One that does not is left out until its store is used again.
    pub fn visit_due_tasks(&self, mut visit: impl FnMut(&PackId, Duration, &Tasks) -> bool) {
        let state = &mut *self.state.lock();
        let now = state.record.clock;
        if state.next_wake.take_if(|next| *next <= now).is_none() {
            return;
        }
        for (pack, store) in state.stores.iter().filter(|(_, store)| !store.tasks.is_empty()) {
            if visit(pack, now, &store.tasks) {
                state.next_wake = state.next_wake.into_iter().chain(store.tasks.next_due()).min();
            }
        }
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

    /// Rolls with `pack`'s generator.
    pub fn roll<T>(&self, pack: &PackId, roll: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let Record { seed, random, .. } = &mut self.state.lock().record;
        let saved = random.entry(pack.clone()).or_insert_with(|| seeded(seed.unwrap_or(0), pack).get_seed());
        let mut generator = fastrand::Rng::with_seed(*saved);
        let result = roll(&mut generator);
        *saved = generator.get_seed();
        result
    }

    /// Records the version of each pack that the world is being played with.
    pub fn set_packs(&self, packs: BTreeMap<String, String>) {
        self.state.lock().record.packs = Arc::new(packs);
    }

    /// The id and version of each pack that it was last played with.
    pub fn packs(&self) -> Arc<BTreeMap<String, String>> {
        self.state.lock().record.packs.clone()
    }
}

impl State {
    /// Takes on a store as the disk has it.
    fn adopt_saved(&mut self, pack: &PackId, mut store: Store) {
        store.mark_saved(1);
        self.saved.insert(pack.clone(), 1);
        self.stores.insert(pack.clone(), store);
    }
}
