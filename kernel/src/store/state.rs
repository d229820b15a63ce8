//! One pack's state in one world.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::size;
use rekindle_vm::{self as vm, Key, Map};

use super::schedule::{Booking, Schedule, Scheduled, Slot};
use super::tracked::Tracked;
use super::{HostTypes, Tasks, Value};

/// A clone shares its data, and is not affected by later changes.
#[derive(Clone, Default)]
pub(crate) struct Store {
    pub pack_version: String,
    /// 0 for a store that has never been opened.
    pub state_version: u32,
    pub initialised: bool,
    /// It has held something, or its pack has a `pack.init`, so it is saved even while it is empty.
    pub recorded: bool,
    /// Goes up with every change.
    pub revision: u64,
    /// The number of the save from which its changes are counted. 0 if it has never been saved.
    pub(super) saved_as: u64,
    /// The state version in that save. The journal takes a change of version only with the whole store.
    saved_version: u32,
    pub(super) data: Tracked<String, Value>,
    data_bytes: usize,
    pub(super) schedule: Schedule,
    pub(super) tasks: Tasks,
}

impl Store {
    pub fn get(&self, key: &str) -> Option<vm::Value> {
        self.data.entries().get(key).map(|value| value.to_script())
    }

    /// Refuses a value that could not be read back exactly, or that takes the store past `limit`.
    pub fn set(&mut self, key: &str, value: &vm::Value, limit: usize, types: &HostTypes) -> Result<(), String> {
        let others = self.bytes() - self.size_of(key) + key.len();
        let check_size = |bytes: usize| {
            if others.saturating_add(bytes) <= limit {
                return Ok(());
            }
            let key = &key[..key.floor_char_boundary(120)];
            Err(format!("cannot store \"{key}\": too large, as a pack's store may hold {}", size(limit)))
        };
        // Before it is walked, and again with the text of the host's values.
        check_size(value.size())?;
        let value = Value::of(value, types).map_err(|flaw| {
            let path = &flaw.path[..flaw.path.floor_char_boundary(120)];
            let help = "a store holds (), bools, numbers, characters, strings, blobs, and arrays and maps of those";
            format!("cannot store \"{key}\": `{key}{path}` {}\nhelp: {help}", flaw.why)
        })?;
        check_size(value.size())?;
        self.insert(key.to_owned(), value);
        Ok(())
    }

    pub(super) fn insert(&mut self, key: String, value: Value) {
        self.data_bytes = self.data_bytes - self.size_of(&key) + key.len() + value.size();
        self.data.insert(key, value);
        self.recorded = true;
        self.revision += 1;
    }

    pub fn remove(&mut self, key: &str) -> Option<vm::Value> {
        self.take(key).map(|old| old.to_script())
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Arc<Value>> {
        let old = self.data.remove(key)?;
        self.data_bytes -= key.len() + old.size();
        self.revision += 1;
        Some(old)
    }

    /// What counts against its limit.
    pub fn bytes(&self) -> usize {
        self.data_bytes + self.schedule.bytes() + self.tasks.bytes()
    }

    fn size_of(&self, key: &str) -> usize {
        self.data.entries().get(key).map_or(0, |value| key.len() + value.size())
    }

    /// In order.
    pub fn keys<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a String> {
        let from_prefix = self.data.entries().range(prefix.to_owned()..);
        from_prefix.map(|(key, _)| key).take_while(move |key| key.starts_with(prefix))
    }

    pub fn to_map(&self) -> Map {
        self.data.entries().iter().map(|(key, value)| (Key::new(key), value.to_script())).collect()
    }

    /// A copy that holds `map` instead of this one's data.
    pub fn with_data(&self, map: &Map, limit: usize, types: &HostTypes) -> Result<Self, String> {
        let mut store = Self { data: Tracked::default(), data_bytes: 0, revision: self.revision + 1, ..self.clone() };
        map.iter().try_for_each(|(key, value)| store.set(key.text(), value, limit, types))?;
        Ok(store)
    }

    /// A copy to take the place of `heir`, another pack's store. `new_name` may rename the events that
    /// it has scheduled, and those that its tasks wait for.
    pub fn handed_to(&self, heir: &Self, new_name: impl Fn(&str) -> Option<String>) -> Self {
        let mut store = Self { revision: heir.revision + 1, saved_as: heir.saved_as, ..self.clone() };
        store.mark_all_new();
        for (slot, booking) in self.schedule.iter() {
            if let Some(event) = new_name(&booking.scheduled.event) {
                let scheduled = Scheduled { event, payload: booking.scheduled.payload.clone() };
                store.schedule.insert(slot, Booking { key: booking.key.clone(), scheduled });
            }
        }
        for (ticket, task) in self.tasks.iter() {
            if let Some(event) = task.wait.event.as_ref().and_then(|event| new_name(event)) {
                store.tasks.wait_for_instead(ticket, event.into());
            }
        }
        store
    }

    /// What a migration did to this store, in words.
    pub fn describe_change(&self, migrated: &Self) -> String {
        const NAMED: usize = 5;
        let gone = self.keys("").filter(|key| !migrated.data.entries().contains_key(*key)).take(NAMED + 1);
        let shown = |(index, key): (usize, &String)| match index {
            NAMED => "more".to_owned(),
            _ => format!("{:?}", &key[..key.floor_char_boundary(60)]),
        };
        let gone = Vec::from_iter(gone.enumerate().map(shown)).join(", ");
        let dropping = if gone.is_empty() { "" } else { ", dropping " };
        format!("from state version {} to {}{dropping}{gone}", self.state_version, migrated.state_version)
    }

    /// Whether there is anything to save, or to migrate.
    pub fn needs_file(&self) -> bool {
        let is_empty = self.data.entries().is_empty() && self.schedule.is_empty() && self.tasks.is_empty();
        self.recorded && self.initialised || !is_empty
    }
}

/// Scheduled events.
impl Store {
    pub fn scheduled(&self) -> &Schedule {
        &self.schedule
    }

    /// Adds an event, in place of the one with its key. `false` if that would make more than `most`
    /// events, or take the store past `limit`.
    pub fn book(&mut self, at: Duration, booking: Booking, most: usize, limit: usize) -> bool {
        let replaced = booking.key.as_ref().and_then(|key| self.schedule.slot_of(key));
        let freed = replaced.and_then(|slot| self.schedule.get(slot)).map_or(0, |old| old.size());
        if replaced.is_none() && self.schedule.len() >= most || self.bytes() - freed + booking.size() > limit {
            return false;
        }
        self.schedule.insert(self.schedule.free_slot(at), booking);
        self.recorded = true;
        self.revision += 1;
        true
    }

    pub fn unbook(&mut self, slot: Slot) -> Option<Arc<Booking>> {
        let booking = self.schedule.remove(slot)?;
        self.revision += 1;
        Some(booking)
    }
}

/// Tasks.
impl Store {
    pub fn tasks(&self) -> &Tasks {
        &self.tasks
    }

    #[inline]
    pub fn edit_tasks<T>(&mut self, edit: impl FnOnce(&mut Tasks) -> T) -> T {
        let stamps = self.tasks.stamps();
        let result = edit(&mut self.tasks);
        if self.tasks.stamps() != stamps {
            self.recorded = true;
            self.revision += 1;
        }
        result
    }
}

/// What has changed since the last save.
impl Store {
    /// Whether the next save has to write all of it.
    pub(super) fn is_all_new(&self) -> bool {
        self.data.is_all_new() || self.schedule.bookings.is_all_new() || self.state_version != self.saved_version
    }

    pub(super) fn mark_all_new(&mut self) {
        self.data.mark_all_new();
    }

    /// Counts changes afresh, from the save with this number.
    pub(super) fn mark_saved(&mut self, number: u64) {
        self.saved_as = number;
        self.saved_version = self.state_version;
        self.data.mark_saved();
        self.schedule.bookings.mark_saved();
        self.tasks.mark_saved();
    }

    /// Becomes equal to the copy that the next save was made from, without sharing its tree of keys.
    ///
    /// The writer keeps each store as it was last saved. If that were the host's own tree, each write
    /// after a save would copy a path through it, and freeing all those would stall the host's allocator.
    pub(super) fn catch_up_with(&mut self, mut next: Self) {
        if !next.is_all_new() {
            self.data.catch_up_with(&next.data);
            next.data = std::mem::take(&mut self.data);
        }
        *self = next;
    }

    /// Takes over the changes of an earlier copy that never reached the disk.
    pub(super) fn add_changes_of(&mut self, earlier: &Self) {
        self.saved_version = earlier.saved_version;
        self.data.add_changes_of(&earlier.data);
        self.schedule.bookings.add_changes_of(&earlier.schedule.bookings);
        self.tasks.add_changes_of(&earlier.tasks);
    }
}
