//! What an open world hands to its writer, or exports, and the host's state that goes with it.

use std::collections::BTreeMap;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Home, State, World};
use crate::error::Error;
use crate::pack::PackId;
use crate::source::SourceFile;
use crate::store::folder::WORLD;
use crate::store::record::Record;
use crate::store::writer::{Earlier, Goal, Snapshot};
use crate::store::{HostSnapshot, HostText, SavedWorld, Store, format};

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

    fn own_file(&self) -> Option<SourceFile> {
        match &self.home {
            Home::Disk(folder) => folder.text(&format!("{WORLD}.ron")).ok()?,
            Home::Memory(saved) => saved.file(WORLD),
        }
    }

    /// The record with the host's state, which is checked on this thread.
    fn record_with(&self, host: Option<HostSnapshot>) -> Result<Record, Error> {
        let mut record = self.state.lock().record.clone();
        if let Some(host) = host {
            record.host = Some(host.into_text(record.host.as_ref()).map_err(Error::Save)?);
            self.state.lock().record.host.clone_from(&record.host);
        }
        Ok(record)
    }
}

/// Saving. `host` is the host's state at that moment, if it has one.
impl World {
    fn is_written(&self) -> bool {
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
    pub fn save_later(&self, host: Option<HostSnapshot>) {
        if let Some(writer) = &*self.writer.lock()
            && let Some(snapshot) = self.state.lock().snapshot(host)
        {
            writer.queue(snapshot);
        }
    }

    /// Returns once the world is on the disk.
    pub fn save(&self, host: Option<HostSnapshot>) -> Result<(), Error> {
        self.write(host, Goal::Commit)
    }

    /// Saves, leaves only RON files, and lets go of the folder, unless it [is retrying](Self::is_retrying).
    pub fn close(&self, host: Option<HostSnapshot>) -> Result<(), Error> {
        let result = self.write(host, Goal::Checkpoint);
        if !self.is_retrying() {
            self.release();
        }
        result
    }

    fn write(&self, host: Option<HostSnapshot>, goal: Goal) -> Result<(), Error> {
        let writer = self.writer.lock();
        // A world that is never written still tells its host of a state that could not be.
        let Some(writer) = &*writer else { return self.record_with(host).map(drop) };
        let snapshot = self.state.lock().snapshot(host);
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

    pub fn export(&self, host: Option<HostSnapshot>) -> Result<SavedWorld, Error> {
        let record = self.record_with(host)?;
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
            if let Err(error) = self.write(None, Goal::Checkpoint) {
                log::error!("{error}");
            } else if !self.state.lock().changed.is_empty() {
                log::warn!("a world was dropped without `close_world`, and stays as it was last saved");
            }
        }
        self.release();
    }
}

impl State {
    /// Costs the number of stores that have changed, whatever their size. `None` for want of the host's state.
    fn snapshot(&mut self, host: Option<HostSnapshot>) -> Option<Snapshot> {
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
