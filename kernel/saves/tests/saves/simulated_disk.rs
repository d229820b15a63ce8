//! A disk in memory that fails when it is told to, and loses what was not synced when the power is cut.
//!
//! It is as strict as Windows about files that are open.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use rekindle_saves::{OpenFile, Storage};

/// A clone is the same disk.
#[derive(Clone, Default)]
pub(super) struct SimulatedDisk(Arc<Mutex<Machine>>);

/// Names, each with the index of its file.
type Names = BTreeMap<String, usize>;

#[derive(Clone, Default)]
struct Machine {
    files: Vec<Contents>,
    names: Names,
    synced_names: Names,
    unsynced_names: Vec<NameChange>,
    /// How many changes have been asked for.
    steps: usize,
    failing: Range<usize>,
    /// The file that cannot be opened for writing.
    refused: Option<&'static str>,
    is_claimed: bool,
    is_locked_by_another: bool,
}

#[derive(Clone, Default)]
struct Contents {
    bytes: Vec<u8>,
    synced: Vec<u8>,
    is_open: bool,
}

/// A creation, a removal, or both at once, which is a rename.
#[derive(Clone)]
struct NameChange {
    removed: Option<String>,
    added: Option<(String, usize)>,
}

struct Handle<'a> {
    disk: &'a SimulatedDisk,
    file: usize,
}

impl SimulatedDisk {
    pub fn steps(&self) -> usize {
        self.0.lock().steps
    }

    pub fn is_claimed(&self) -> bool {
        self.0.lock().is_claimed
    }

    pub fn lock_for_another(&self) {
        self.0.lock().is_locked_by_another = true;
    }

    pub fn refuse(&self, file: Option<&'static str>) {
        self.0.lock().refused = file;
    }

    /// Has these steps fail, counted from now. To the disk, a process that dies is one whose every step fails.
    pub fn fail(&self, steps: Range<usize>) {
        let mut machine = self.0.lock();
        machine.steps = 0;
        machine.failing = steps;
    }

    /// Another disk, as the next process finds this one: what is unsynced is there, and still unsynced.
    pub fn after_a_kill(&self) -> Self {
        Self(Arc::new(Mutex::new(Machine { steps: 0, failing: 0..0, ..self.0.lock().clone() })))
    }

    /// Another disk, on which each unsynced change has been kept, lost or torn.
    pub fn after_a_power_cut(&self, dice: &mut Rng) -> Self {
        let machine = self.0.lock();
        let mut names = machine.synced_names.clone();
        for change in machine.unsynced_names.iter().filter(|_| dice.bool()) {
            change.apply_to(&mut names);
        }
        let mut files = Vec::new();
        for file in &machine.files {
            let bytes = file.after_a_power_cut(dice);
            files.push(Contents { synced: bytes.clone(), bytes, is_open: false });
        }
        Self(Arc::new(Mutex::new(Machine { files, synced_names: names.clone(), names, ..Machine::default() })))
    }

    fn step(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let mut machine = self.0.lock();
        machine.steps += 1;
        if machine.failing.contains(&(machine.steps - 1)) { Err(ErrorKind::StorageFull.into()) } else { Ok(machine) }
    }
}

impl Contents {
    fn after_a_power_cut(&self, dice: &mut Rng) -> Vec<u8> {
        let safe = self.bytes.iter().zip(&self.synced).take_while(|(new, old)| new == old).count();
        let somewhere = dice.usize(safe..=self.bytes.len());
        let mut bytes = self.bytes.clone();
        match dice.u8(..4) {
            0 => bytes.clone_from(&self.synced),
            1 => bytes.truncate(somewhere),
            // The length and the last block have reached the disk, and a block before them has not.
            2 => bytes[safe..somewhere].fill(0),
            _ => {}
        }
        bytes
    }
}

impl NameChange {
    fn apply_to(&self, names: &mut Names) {
        if let Some(name) = &self.removed {
            names.remove(name);
        }
        names.extend(self.added.clone());
    }
}

impl Machine {
    fn change_names(&mut self, change: NameChange) {
        for name in change.removed.iter().chain(change.added.iter().map(|(name, _)| name)) {
            assert!(!self.names.get(name).is_some_and(|file| self.files[*file].is_open), "{name} is open");
        }
        change.apply_to(&mut self.names);
        self.unsynced_names.push(change);
    }
}

impl Storage for SimulatedDisk {
    fn claim(&self) -> io::Result<()> {
        let mut machine = self.0.lock();
        machine.is_claimed = !machine.is_locked_by_another;
        if machine.is_claimed { Ok(()) } else { Err(ErrorKind::WouldBlock.into()) }
    }

    fn release(&self) {
        self.0.lock().is_claimed = false;
    }

    fn names(&self) -> Vec<String> {
        self.0.lock().names.keys().cloned().collect()
    }

    fn length(&self, name: &str) -> io::Result<Option<u64>> {
        let machine = self.0.lock();
        Ok(machine.names.get(name).map(|file| machine.files[*file].bytes.len() as u64))
    }

    fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let machine = self.0.lock();
        Ok(machine.names.get(name).map(|file| machine.files[*file].bytes.clone()))
    }

    fn open(&self, name: &str, keep: u64) -> io::Result<Box<dyn OpenFile + '_>> {
        let mut machine = self.step()?;
        if machine.refused == Some(name) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if !machine.names.contains_key(name) {
            machine.files.push(Contents::default());
            let added = Some((name.to_owned(), machine.files.len() - 1));
            machine.change_names(NameChange { removed: None, added });
        }
        let file = machine.names[name];
        machine.files[file].bytes.resize(keep as usize, 0);
        machine.files[file].is_open = true;
        Ok(Box::new(Handle { disk: self, file }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut machine = self.step()?;
        let file = *machine.names.get(from).ok_or(ErrorKind::NotFound)?;
        machine.change_names(NameChange { removed: Some(from.to_owned()), added: Some((to.to_owned(), file)) });
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.step()?.change_names(NameChange { removed: Some(name.to_owned()), added: None });
        Ok(())
    }

    fn sync_names(&self) -> io::Result<()> {
        let mut machine = self.step()?;
        machine.synced_names = machine.names.clone();
        machine.unsynced_names.clear();
        Ok(())
    }
}

impl OpenFile for Handle<'_> {
    /// Two steps, so that it can fail halfway.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (first, second) = bytes.split_at(bytes.len() / 2);
        for half in [first, second] {
            let mut machine = self.disk.step()?;
            machine.files[self.file].bytes.extend(half);
        }
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let file = &mut self.disk.step()?.files[self.file];
        file.synced.clone_from(&file.bytes);
        Ok(())
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        self.disk.0.lock().files[self.file].is_open = false;
    }
}
