//! An open world: its clock, the host's state, every pack's store, and where they are kept.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use super::disk::{Folder, check_world_name};
use super::format::{self, Unreadable, WorldState};
use super::writer::{Contents, Writer};
use crate::diagnostic::{Diagnostic, with_help};
use crate::error::Error;
use crate::pack::PackId;
use crate::source::SourceFile;

/// The name of the world's own file, which no pack can have.
const WORLD: &str = "_world";

/// All of a world's state as one value, for a host that keeps it inside its own save file.
///
/// It serialises as a map of strings, each the text of one save file, so it survives any serde
/// format exactly. The state of packs that are absent travels along. The default is a new world.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedWorld(BTreeMap<String, String>);

/// Shared with the thread that builds reloads, which tries migrations on copies of its stores.
pub(crate) struct World {
    pub name: Option<String>,
    home: Home,
    writer: Mutex<Option<Writer>>,
    state: Mutex<State>,
}

enum Home {
    Disk(Arc<Folder>),
    Memory(SavedWorld),
}

#[derive(Default)]
struct State {
    own: WorldState,
    own_changed: bool,
    stores: BTreeMap<PackId, Store>,
    changed: BTreeSet<PackId>,
    /// No scheduled event is due before this.
    next_due: Option<Duration>,
    /// What has been found out about the files, and not yet reported.
    notes: Vec<Diagnostic>,
}

impl World {
    /// Opens `saves/name` below `root`. Opened `read_only`, it is neither locked nor ever written.
    pub fn on_disk(root: &Path, name: &str, read_only: bool) -> Result<Self, Error> {
        check_world_name(name)?;
        let folder = Arc::new(Folder::new(root.join("saves").join(name), format!("saves/{name}"), read_only));
        if read_only && !folder.exists() {
            return Err(Error::NoSuchWorld(name.to_owned()));
        }
        let mut writer = None;
        if !read_only {
            // Any other failure is the writer's to report, and to get over if the disk recovers.
            if folder.claim().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                return Err(Error::WorldInUse(name.to_owned()));
            }
            writer = Some(Writer::start(folder.clone()).map_err(|error| Error::Save(error.to_string()))?);
        }
        Self::open(Some(name.to_owned()), Home::Disk(folder), writer)
    }

    pub fn in_memory(saved: SavedWorld) -> Result<Self, Error> {
        Self::open(None, Home::Memory(saved), None)
    }

    fn open(name: Option<String>, home: Home, writer: Option<Writer>) -> Result<Self, Error> {
        let world = Self { name, home, writer: Mutex::new(writer), state: Mutex::default() };
        let own = world.read(WORLD, format::read_world).map_err(Error::Unreadable)?;
        world.state.lock().own = own.unwrap_or_default();
        Ok(world)
    }

    fn read<T>(
        &self,
        name: &str,
        parse: fn(&SourceFile) -> Result<T, Unreadable>,
    ) -> Result<Option<T>, Box<Diagnostic>> {
        match &self.home {
            Home::Disk(folder) => {
                let mut notes = Vec::new();
                let read = folder.read(name, parse, &mut notes);
                self.state.lock().notes.append(&mut notes);
                read
            }
            Home::Memory(saved) => {
                let read = saved.0.get(name).map(|text| parse(&SourceFile::new(format!("saved world/{name}"), text)));
                read.transpose().map_err(|(Unreadable::Damaged(problem) | Unreadable::Foreign(problem))| problem)
            }
        }
    }

    /// A copy of `pack`'s store, whose file is read the first time.
    pub fn load(&self, pack: &PackId) -> Result<Store, Box<Diagnostic>> {
        if let Some(store) = self.copy(pack) {
            return Ok(store);
        }
        let store = self.read(pack, format::read_store).map_err(|problem| problem.in_pack(pack))?;
        Ok(self.state.lock().stores.entry(pack.clone()).or_insert(store.unwrap_or_default()).clone())
    }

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
        state.next_due = state.next_due.into_iter().chain(store.next_due()).min();
        Some(result)
    }

    pub fn clock(&self) -> Duration {
        self.state.lock().own.clock
    }

    /// Moves the clock on. Returns the pack of each scheduled event that is then due, in order.
    pub fn advance(&self, dt: Duration, takes_part: impl Fn(&str) -> bool) -> Vec<PackId> {
        let state = &mut *self.state.lock();
        state.own.clock = state.own.clock.saturating_add(dt);
        state.own_changed |= !dt.is_zero();
        let now = state.own.clock;
        if state.next_due.take_if(|due| *due <= now).is_none() {
            return Vec::new();
        }
        let mut due = Vec::new();
        for (pack, store) in state.stores.iter().filter(|(pack, store)| store.next_due().is_some() && takes_part(pack))
        {
            let times = store.scheduled.keys().map(|(time, _)| *time);
            due.extend(times.take_while(|time| *time <= now).map(|time| (time, pack.clone())));
            state.next_due = state.next_due.into_iter().chain(store.next_due()).min();
        }
        due.sort();
        due.into_iter().map(|(_, pack)| pack).collect()
    }

    pub fn host_state<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let read = self.state.lock().own.host.as_ref().map(|raw| raw.into_rust()).transpose();
        read.map_err(|error| {
            let message =
                format!("the host's state in {WORLD}.ron does not fit this version of the host: {}", error.code);
            let help = "the file is untouched; correct it, or in the host give a new field `#[serde(default)]`";
            let mut problem = Diagnostic::error(with_help(message, help));
            let place = self.read(WORLD, |file| Ok(format::misfit::<T>(file)));
            problem.place = place.ok().flatten().flatten().map(Into::into);
            Error::Unreadable(problem.into())
        })
    }

    /// Not every type survives RON, and one that did not would replace a save that opens.
    pub fn set_host_state<T: Serialize + DeserializeOwned>(&self, host: &T) -> Result<(), Error> {
        let refusal = |why| Error::Save(format!("cannot save the host's state: {why}"));
        let text = format::write_host(host).map_err(refusal)?;
        if self.state.lock().own.host.as_ref() != Some(&text) {
            text.into_rust::<T>().map_err(|error| refusal(format!("it would not read back: {}", error.code)))?;
            let state = &mut *self.state.lock();
            (state.own.host, state.own_changed) = (Some(text), true);
        }
        Ok(())
    }

    pub fn is_written(&self) -> bool {
        self.writer.lock().is_some()
    }

    /// Has whatever changed written in the background.
    pub fn save_later(&self) {
        if let Some(writer) = &*self.writer.lock() {
            writer.queue(self.take_changes());
        }
    }

    /// Has a store that a migration replaces written beside its file. Returns where.
    pub fn keep_earlier(&self, pack: &PackId, store: Store) -> Option<String> {
        let path = format!("saves/{}/{pack}.ron.v{}", self.name.as_ref()?, store.state_version);
        self.writer.lock().as_ref()?.queue(vec![(pack.to_string(), Contents::Earlier(store))]);
        Some(path)
    }

    /// Returns once every change is on the disk.
    pub fn save(&self) -> Result<(), Error> {
        self.writer.lock().as_ref().map_or(Ok(()), |writer| writer.write(self.take_changes()).map_err(Error::Save))
    }

    /// Saves, and on success lets go of the folder. On failure the writer keeps trying.
    pub fn close(&self) -> Result<(), Error> {
        self.save()?;
        *self.writer.lock() = None;
        if let Home::Disk(folder) = &self.home {
            folder.release();
        }
        Ok(())
    }

    fn take_changes(&self) -> Vec<(String, Contents)> {
        let state = &mut *self.state.lock();
        let mut files = Vec::from_iter(
            std::mem::take(&mut state.own_changed).then(|| (WORLD.to_owned(), Contents::World(state.own.clone()))),
        );
        for pack in std::mem::take(&mut state.changed) {
            if let Some(store) = state.stores.get_mut(&pack).filter(|store| store.needs_file()) {
                store.recorded = true;
                files.push((pack.to_string(), Contents::Pack(store.clone())));
            }
        }
        files
    }

    pub fn take_notes(&self) -> Vec<Diagnostic> {
        let mut notes = std::mem::take(&mut self.state.lock().notes);
        notes.extend(self.writer.lock().iter().flat_map(|writer| writer.notes.try_iter()));
        notes
    }

    pub fn export(&self) -> Result<SavedWorld, Error> {
        let mut files = BTreeMap::new();
        let stores = self.copy_all();
        let own = self.state.lock().own.clone();
        match &self.home {
            Home::Memory(saved) => files.clone_from(&saved.0),
            Home::Disk(folder) => {
                for name in
                    folder.names().into_iter().filter(|name| name != WORLD && !stores.contains_key(name.as_str()))
                {
                    if let Some(file) = folder.text(&name, "").map_err(Error::Unreadable)? {
                        files.insert(name, file.text().map_err(Error::Unreadable)?.to_owned());
                    }
                }
            }
        }
        let unwritable = |error: ron::Error| Error::Save(error.to_string());
        files.insert(WORLD.to_owned(), format::write_world(&own).map_err(unwritable)?);
        for (pack, store) in stores.iter().filter(|(_, store)| store.needs_file()) {
            files.insert(pack.to_string(), format::write_store(store).map_err(unwritable)?);
        }
        Ok(SavedWorld(files))
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            log::error!("{error}");
        }
    }
}
