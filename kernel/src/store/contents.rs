//! All that one pack keeps in one world.

use std::sync::Arc;

use foldhash::HashMap;
use rekindle_saves::{Header, PackSave, Slot};
use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::count;
use rekindle_vm::{Key, Map, size};

use super::table::Table;
use super::task::{Outlines, SavedOutlines};
use super::{HostTypes, Task, Ticket, Value};

pub(crate) type Booking = rekindle_saves::Booking<Value>;

/// Each of its `swap_` methods undoes itself when it is called again.
#[derive(Clone, Default)]
pub(crate) struct Store {
    pub heading: Heading,
    data: Table<Value>,
    scheduled: SortedMap<Slot, Arc<Booking>>,
    slots_by_key: HashMap<String, Slot>,
    tasks: Table<Task>,
    bytes: usize,
}

/// What a store says about itself.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Heading {
    pub saved: Header,
    /// It has held something, or its pack has a `pack.init`, so it is saved even while it is empty.
    pub is_recorded: bool,
}

impl Heading {
    /// For a task that starts or waits.
    pub fn next_turn(&mut self) -> u64 {
        self.is_recorded = true;
        self.saved.task_turns += 1;
        self.saved.task_turns
    }
}

fn size_of_booking(booking: &Booking) -> usize {
    booking
        .key
        .as_ref()
        .map_or(0, String::len)
        .saturating_add(booking.event.len())
        .saturating_add(booking.payload.size())
}

/// As [`Store::fit`], where the rest of the store takes `others` bytes.
fn fit(key: &str, value: &rekindle_vm::Value, others: usize, limit: usize, types: &HostTypes) -> Result<Value, String> {
    let check_size = |bytes: usize| {
        if (others + key.len()).saturating_add(bytes) <= limit {
            return Ok(());
        }
        let key = &key[..key.floor_char_boundary(120)];
        Err(format!("cannot store \"{key}\": too large, as a pack's store may hold {}", size(limit)))
    };
    // Before it is walked, and again with the text of the host's values.
    check_size(value.size())?;
    if value.is_data() && value.depth() <= rekindle_saves::DEEPEST {
        return Ok(Value::kept(value.copy()));
    }
    let value = Value::of(value, types).map_err(|flaw| {
        let [key, path] = [key, &flaw.path].map(|text| &text[..text.floor_char_boundary(120)]);
        let help =
            "a store holds (), bools, numbers, vectors, characters, strings, blobs, and arrays and maps of those";
        format!("cannot store \"{key}\": `{key}{path}` {}\nhelp: {help}", flaw.why)
    })?;
    check_size(value.size()).map(|()| value)
}

/// Puts `value` in place of `kept`, in a store of this many `bytes`, and returns what was there.
fn replace(
    key: &str,
    (kept, bytes): (&mut Value, &mut usize),
    value: &rekindle_vm::Value,
    limit: usize,
    types: &HostTypes,
) -> Result<Value, String> {
    value.measure_as_a_change_of(kept.as_script());
    let others = *bytes - key.len() - kept.size();
    let new = fit(key, value, others, limit, types)?;
    *bytes = others + key.len() + new.size();
    Ok(std::mem::replace(kept, new))
}

/// Reading.
impl Store {
    pub fn data(&self) -> &Table<Value> {
        &self.data
    }

    /// In the order in which they come due.
    pub fn scheduled(&self) -> &SortedMap<Slot, Arc<Booking>> {
        &self.scheduled
    }

    pub fn slot_of(&self, key: &str) -> Option<Slot> {
        self.slots_by_key.get(key).copied()
    }

    pub fn tasks(&self) -> &Table<Task> {
        &self.tasks
    }

    /// What counts against its limit.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn state_version(&self) -> u32 {
        self.heading.saved.state_version
    }

    pub fn to_map(&self) -> Map {
        self.data.iter().map(|(key, value)| (Key::new(&**key), value.to_script())).collect()
    }

    /// Whether there is anything to save, or to migrate.
    pub fn needs_file(&self) -> bool {
        let Heading { saved, is_recorded } = &self.heading;
        let is_empty = self.data.is_empty() && self.scheduled.is_empty() && self.tasks.is_empty();
        *is_recorded && saved.initialised || saved.init_failed_in.is_some() || !is_empty
    }

    /// `value` as it would be kept under `key`, unless it could not be read back exactly, or would
    /// take the store past `limit`.
    pub fn fit(&self, key: &str, value: &rekindle_vm::Value, limit: usize, types: &HostTypes) -> Result<Value, String> {
        let others = self.bytes - self.data.get(key).map_or(0, |old| key.len() + old.size());
        fit(key, value, others, limit, types)
    }

    /// Whether it would have at most `most` events and `limit` bytes, with `booking` in place of the one with its key.
    pub fn has_room_for(&self, booking: &Booking, most: usize, limit: usize) -> bool {
        let replaced = booking.key.as_ref().and_then(|key| self.scheduled.get(&self.slot_of(key)?));
        let freed = replaced.map_or(0, |old| size_of_booking(old));
        (replaced.is_some() || self.scheduled.len() < most)
            && (self.bytes - freed).saturating_add(size_of_booking(booking)) <= limit
    }
}

/// Changing.
impl Store {
    /// Puts `value` in place of the one that `key` has, if it [fits](Self::fit), and returns that one.
    /// `None` if it has none, and then nothing has changed. It also says whether the key has been overwritten
    /// before in this `round`.
    #[inline(always)]
    pub fn overwrite(
        &mut self,
        key: &str,
        value: &rekindle_vm::Value,
        limit: usize,
        types: &HostTypes,
        round: u64,
    ) -> Result<Option<(Value, bool)>, String> {
        let Some((kept, stamp)) = self.data.with_stamp(key).filter(|_| self.heading.is_recorded) else {
            return Ok(None);
        };
        // One number is as large as another.
        if value.is_plain() && kept.as_script().is_plain() && self.bytes <= limit {
            return Ok(Some((
                std::mem::replace(kept, Value::kept(value.copy())),
                std::mem::replace(stamp, round) == round,
            )));
        }
        let old = replace(key, (kept, &mut self.bytes), value, limit, types)?;
        Ok(Some((old, std::mem::replace(stamp, round) == round)))
    }

    pub fn swap_value(&mut self, key: &Arc<str>, value: &mut Option<Value>) {
        let size = |value: &Option<Value>| value.as_ref().map_or(0, |value| key.len() + value.size());
        self.bytes += size(value);
        self.data.swap(key, value);
        self.bytes -= size(value);
    }

    pub fn swap_booking(&mut self, slot: Slot, booking: &mut Option<Arc<Booking>>) {
        let old = self.scheduled.remove(&slot);
        if let Some(old) = &old {
            self.bytes -= size_of_booking(old);
            // While a game is being put back, another slot may already have taken the key.
            if let Some(key) = old.key.as_ref().filter(|key| self.slot_of(key) == Some(slot)) {
                self.slots_by_key.remove(key);
            }
        }
        if let Some(new) = std::mem::replace(booking, old) {
            self.bytes += size_of_booking(&new);
            self.slots_by_key.extend(new.key.clone().map(|key| (key, slot)));
            self.scheduled.insert(slot, new);
        }
    }

    pub fn swap_task(&mut self, key: &Arc<str>, task: &mut Option<Task>) {
        let size = |task: &Option<Task>| task.as_ref().map_or(0, |task| key.len() + task.size());
        self.bytes += size(task);
        self.tasks.swap(key, task);
        self.bytes -= size(task);
    }

    /// `None` if the ticket is out of date.
    pub fn change_task<T>(&mut self, ticket: &Ticket, change: impl FnOnce(&mut Task, &mut Heading) -> T) -> Option<T> {
        let task = self.tasks.get_mut(&ticket.key).filter(|task| task.turn == ticket.turn)?;
        self.bytes -= task.size();
        let result = change(task, &mut self.heading);
        self.bytes += task.size();
        Some(result)
    }
}

/// Copies, for migrations and for the disk.
impl Store {
    /// Itself, holding `map` instead of its data.
    pub fn with_data(mut self, map: &Map, limit: usize, types: &HostTypes) -> Result<Self, String> {
        self.bytes -= std::mem::take(&mut self.data).iter().map(|(key, old)| key.len() + old.size()).sum::<usize>();
        for (key, value) in map.iter() {
            let value = self.fit(key.text(), value, limit, types)?;
            self.swap_value(&key.text().as_str().into(), &mut Some(value));
        }
        Ok(self)
    }

    /// Renames the events that it has scheduled, and those that its tasks wait for.
    pub fn rename_events(&mut self, new_name: impl Fn(&str) -> Option<String>) {
        for booking in self.scheduled.values_mut() {
            if let Some(event) = new_name(&booking.event) {
                Arc::make_mut(booking).event = event;
            }
        }
        for (key, mut task) in Vec::from_iter(self.tasks.iter().map(|(key, task)| (key.clone(), task.clone()))) {
            task.wait.awaited = task.wait.awaited.renamed(&new_name);
            self.swap_task(&key, &mut Some(task));
        }
    }

    /// What a migration did to this store, in words.
    pub fn describe_change(&self, migrated: &Self) -> String {
        let only_in = |one: &Self, other: &Self| one.name_keys(|key| other.data.get(key).is_none());
        let mut change = format!("from state version {} to {}", self.state_version(), migrated.state_version());
        if let Some(gone) = only_in(self, migrated) {
            // With the new keys beside them, a rename does not read as a loss.
            change += &format!(", dropping {gone}");
            change.extend(only_in(migrated, self).map(|new| format!(" and adding {new}")));
        }
        let counts = |store: &Self| [store.tasks.len(), store.scheduled.len()];
        for ((old, new), noun) in counts(self).into_iter().zip(counts(migrated)).zip(["task", "scheduled event"]) {
            change.extend((old > new).then(|| format!(", ending {}", count(old - new, noun))));
        }
        change
    }

    /// The first few that are wanted, for a message. `None` if there is none.
    pub fn name_keys(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        const NAMED: usize = 5;
        let shown = |(index, key): (usize, &Arc<str>)| match index {
            NAMED => "more".to_owned(),
            _ => format!("{:?}", &key[..key.floor_char_boundary(60)]),
        };
        let keys = self.data.keys("").filter(|key| is_wanted(key)).take(NAMED + 1);
        Some(Vec::from_iter(keys.enumerate().map(shown)).join(", ")).filter(|names| !names.is_empty())
    }

    pub(super) fn from_save(save: PackSave<Value>) -> Result<Self, String> {
        let mut store = Self { heading: Heading { saved: save.header, is_recorded: true }, ..Self::default() };
        for (key, value) in save.data {
            store.swap_value(&key, &mut Some(value));
        }
        for (slot, booking) in save.scheduled {
            store.swap_booking(slot, &mut Some(booking.into()));
        }
        let mut outlines = Outlines::default();
        for (key, task) in &save.tasks {
            store.swap_task(key, &mut Some(Task::from_saved(task, &mut outlines)?));
        }
        Ok(store)
    }

    pub(super) fn to_save(&self) -> PackSave<Value> {
        let mut outlines = SavedOutlines::default();
        PackSave {
            header: self.heading.saved.clone(),
            data: self.data.iter().map(|(key, value)| (key.clone(), value.clone())).collect(),
            scheduled: self.scheduled.iter().map(|(slot, booking)| (*slot, Booking::clone(booking))).collect(),
            tasks: self.tasks.iter().map(|(key, task)| (key.clone(), task.to_saved(&mut outlines))).collect(),
        }
    }
}
