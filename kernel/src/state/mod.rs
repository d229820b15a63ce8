//! All that play can change, apart from the host's own state.
//!
//! A [`State`] is a set of [`Entry`]s in ordinary maps, and [`put`](State::put) is how one
//! changes. That tells three listeners, each of which costs nothing until it is wanted:
//!
//! - `history` keeps what was replaced, so that the state can go back to any [`Mark`].
//! - `checksum` keeps a sum over the entries up to date.
//! - `stores` collects what the next commit has to save.
//!
//! The machine writes to variables by itself, and notes their old values in its [`Writes`], which
//! are collected whenever it matters. Nothing here calls a script or the host, so nothing can be
//! entered again while it is borrowed: `runtime` does the calling.

#![expect(clippy::mutable_key_type, reason = "handles and variables are hashed by their address")]

mod backlog;
mod checksum;
mod dice;
mod due_tasks;
mod entry;
mod failed_tasks;
mod health;
mod history;
mod lifetime;
mod queue;
mod registrations;
mod stores;

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use backlog::{Chore, Heard, Rest, Waiting, Work};
pub(crate) use checksum::Declarations;
pub(crate) use dice::seeded;
pub(crate) use entry::{Clock, Entry, SittingOut};
use foldhash::{HashMap, HashSet};
pub(crate) use health::{Failure, HandlerKey, HealthRecord, OffReason, Track};
pub(crate) use history::Mark;
pub(crate) use lifetime::{Ending, Living, Span, Turn};
pub(crate) use queue::{Charge, Queued};
pub(crate) use registrations::Listener;
use rekindle_sorted::SortedMap;
use rekindle_vm::{Variable, Writes};
pub(crate) use stores::{Due, StoreMut, Woken};

use self::checksum::Checksum;
use self::entry::Place;
use self::failed_tasks::FailedTasks;
use self::history::{Content, History};
use self::queue::EventQueue;
use self::registrations::Registrations;
use self::stores::Stores;
use crate::event::Handle;
use crate::pack::PackId;

pub(crate) struct State {
    clock: Clock,
    seed: u64,
    /// Each generator with the round of the history in which it was last rolled.
    dice: HashMap<PackId, (u64, u64)>,
    stores: Stores,
    registrations: Registrations,
    cancelled: HashSet<Handle>,
    health: health::Records,
    sitting_out: SortedMap<PackId, Arc<SittingOut>>,
    failed_tasks: HashMap<PackId, Arc<FailedTasks>>,
    backlogs: backlog::Backlogs,
    /// It is empty between two calls from the host, so a mark needs only its position.
    pub queue: EventQueue,

    history: History<Place, Entry>,
    /// `None` until one is asked for, and again when the code or the world changes.
    checksum: Option<Checksum>,
    /// The stores' keys that have been written to. `None` until they are asked for.
    written_keys: Option<HashSet<(PackId, Arc<str>)>>,
    /// Counts, while anyone listens, the changes that play could notice. That shows if one has come from outside.
    pub changes: u64,
}

fn swap_in<K: Hash + Eq + Clone, V>(map: &mut HashMap<K, V>, key: &K, value: &mut Option<V>) {
    *value = match value.take() {
        Some(new) => map.insert(key.clone(), new),
        None => map.remove(key),
    };
}

impl State {
    pub fn new(seed: u64) -> Self {
        Self {
            clock: Clock::default(),
            seed,
            dice: HashMap::default(),
            stores: Stores::default(),
            registrations: Registrations::default(),
            cancelled: HashSet::default(),
            health: health::Records::default(),
            sitting_out: SortedMap::new(),
            failed_tasks: HashMap::default(),
            backlogs: SortedMap::new(),
            queue: EventQueue::default(),
            history: History::new(),
            checksum: None,
            written_keys: None,
            changes: 0,
        }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// By id.
    pub fn sitting_out(&self) -> &SortedMap<PackId, Arc<SittingOut>> {
        &self.sitting_out
    }

    /// Puts an entry in its place, and returns the one that was there.
    #[inline]
    pub fn put(&mut self, mut entry: Entry) -> Entry {
        let (is_absent, is_of_a_script) = (entry.is_absent(), self.is_heard() && entry.is_of_a_script());
        self.swap(&mut entry);
        if self.is_heard() && !(is_absent && entry.is_absent()) {
            self.history.record(entry.place(), &entry, is_absent);
            self.changes +=
                u64::from(!is_of_a_script && !entry.is_of_a_script() && !matches!(entry, Entry::Health(..)));
        }
        entry
    }

    #[inline]
    fn is_heard(&self) -> bool {
        self.history.is_recording() || self.written_keys.is_some()
    }

    /// The stores' keys that have been written to since this was last called, in no particular order.
    pub fn take_written_keys(&mut self) -> Vec<(PackId, Arc<str>)> {
        let keys = self.written_keys.get_or_insert_default();
        let taken = Vec::from_iter(keys.drain());
        keys.shrink_to(4 * taken.len() + 64);
        taken
    }

    /// Tells the history and the checksum of an entry that is about to be changed where it is. Unlike
    /// `put`, this copies the entry only if one of them is listening.
    #[inline]
    fn before_change(&mut self, place: impl FnOnce() -> Place) {
        if !self.history.is_recording() && self.checksum.is_none() {
            return;
        }
        let old = self.get(&place());
        if old.is_absent() {
            return;
        }
        if let Some(checksum) = &mut self.checksum {
            checksum.take_out(&old, false);
        }
        if self.history.is_recording() {
            self.history.record(old.place(), &old, false);
        }
    }

    fn swap(&mut self, entry: &mut Entry) {
        let is_absent = entry.is_absent();
        match entry {
            Entry::Clock(clock) => std::mem::swap(&mut self.clock, clock),
            Entry::Seed(seed) => std::mem::swap(&mut self.seed, seed),
            Entry::Dice(pack, generator) => {
                let mut stamped = generator.map(|generator| (generator, 0));
                swap_in(&mut self.dice, pack, &mut stamped);
                *generator = stamped.map(|(generator, _)| generator);
            }
            Entry::Heading(pack, heading) => self.stores.swap_heading(pack, heading),
            Entry::Value(pack, key, value) => {
                self.written_keys.iter_mut().for_each(|keys| _ = keys.insert((pack.clone(), key.clone())));
                self.stores.swap_value(pack, key, value);
            }
            Entry::Booking(pack, slot, booking) => self.stores.swap_booking(pack, *slot, booking),
            Entry::Task(pack, key, task) => self.stores.swap_task(pack, key, task),
            Entry::Variable(variable, value) => variable.swap(value),
            Entry::Registration(handle, living) => self.registrations.swap(handle, living),
            Entry::Cancelled(handle, is_cancelled) => {
                handle.set_cancelled(*is_cancelled);
                let cancelled = &mut self.cancelled;
                *is_cancelled =
                    if *is_cancelled { !cancelled.insert(handle.clone()) } else { cancelled.remove(handle) };
            }
            Entry::Health(key, record) => swap_in(&mut self.health.by_key, key, record),
            Entry::FailedTasks(pack, failed) => swap_in(&mut self.failed_tasks, pack, failed),
            Entry::Waiting(pack, position, waiting) => self.swap_waiting(pack, *position, waiting),
            Entry::SitsOut(pack, why) => {
                let old = self.sitting_out.remove(pack).inspect(|old| old.owner.sit_out(false));
                if let Some(new) = std::mem::replace(why, old) {
                    new.owner.sit_out(true);
                    self.sitting_out.insert(pack.clone(), new);
                }
            }
        }
        if let Some(checksum) = &mut self.checksum {
            checksum.take_out(entry, is_absent);
        }
    }

    /// The entry that is in `place` now.
    fn get(&self, place: &Place) -> Entry {
        let store = |pack: &PackId| self.stores.get(pack);
        match place.clone() {
            Place::Clock => Entry::Clock(self.clock),
            Place::Seed => Entry::Seed(self.seed),
            Place::Dice(pack) => Entry::Dice(pack.clone(), self.dice.get(&pack).map(|(generator, _)| *generator)),
            Place::Heading(pack) => Entry::Heading(pack.clone(), store(&pack).heading.clone()),
            Place::Value(pack, key) => {
                let value = store(&pack).data().get(&key).cloned();
                Entry::Value(pack, key, value)
            }
            Place::Booking(pack, slot) => {
                Entry::Booking(pack.clone(), slot, store(&pack).scheduled().get(&slot).cloned())
            }
            Place::Task(pack, key) => Entry::Task(pack.clone(), key.clone(), store(&pack).tasks().get(&key).cloned()),
            Place::Variable(variable) => Entry::Variable(variable.clone(), variable.get()),
            Place::Registration(handle) => {
                Entry::Registration(handle.clone(), self.registrations.get(&handle).cloned())
            }
            Place::Cancelled(handle) => Entry::Cancelled(handle.clone(), self.cancelled.contains(&handle)),
            Place::Health(key) => Entry::Health(key, self.health.by_key.get(&key).cloned()),
            Place::FailedTasks(pack) => Entry::FailedTasks(pack.clone(), self.failed_tasks.get(&pack).cloned()),
            Place::SitsOut(pack) => Entry::SitsOut(pack.clone(), self.sitting_out.get(&pack).cloned()),
            Place::Waiting(pack, position) => Entry::Waiting(pack.clone(), position, self.waiting_at(&pack, position)),
        }
    }
}

/// Going back.
impl State {
    /// Holds the game as it is. What that costs is paid as it changes, once for each entry.
    pub fn mark(&mut self, writes: &Writes) -> Mark {
        self.note_written(writes.take());
        writes.watch(true);
        self.history.mark()
    }

    pub fn has(&self, mark: &Mark) -> bool {
        self.history.has(mark)
    }

    /// Makes the game what it was at one of [its own](Self::has) marks, except for the entries that `stays` picks.
    pub fn go_to(&mut self, mark: &Mark, writes: &Writes, stays: impl Fn(&Entry) -> bool) {
        self.note_written(writes.take());
        writes.watch(true);
        let (before, mut staying) = (self.clock.now, HashMap::default());
        let mut history = std::mem::replace(&mut self.history, History::new());
        history.go_to(mark, |entry| {
            let stays_as_it_is = stays(entry);
            self.swap(entry);
            if stays_as_it_is || stays(entry) {
                staying.entry(entry.place()).or_insert_with(|| entry.clone());
            }
        });
        self.history = history;
        for mut entry in staying.into_values() {
            if let Entry::Registration(_, Some(living)) = &mut entry {
                living.follow_clock(before, self.clock.now);
            }
            self.put(entry);
        }
    }

    /// Stops paying for the marks that have been dropped.
    #[inline]
    pub fn forget_released_marks(&mut self, writes: &Writes) {
        if self.history.is_recording() {
            self.note_written(writes.take());
            self.history.forget_released();
            if !self.history.is_recording() && self.checksum.is_none() {
                writes.watch(false);
            }
        }
    }

    /// Takes note of variables that have been written to, each with the value that it had.
    pub fn note_written(&mut self, written: impl IntoIterator<Item = (Variable, rekindle_vm::Value)>) {
        for (variable, value) in written {
            let old = Entry::Variable(variable, value);
            self.history.record(old.place(), &old, false);
            if let Some(checksum) = &mut self.checksum {
                checksum.take_out(&old, false);
            }
        }
    }

    /// Sets the kernel's clock. Every timer keeps the time that it has left.
    pub fn set_clock(&mut self, now: Duration, ticks: u64) {
        for mut living in Vec::from_iter(self.registrations.timers().cloned()) {
            living.follow_clock(self.clock.now, now);
            self.put(Entry::Registration(living.handle().clone(), Some(living)));
        }
        self.put(Entry::Clock(Clock { now, ticks, ..self.clock }));
    }

    /// Begins another world, or none, with empty stores. No mark leads back into the one before.
    pub fn change_world(&mut self, is_written: bool, (world_now, world_ticks): (Duration, u64)) {
        self.stores = Stores::new(is_written);
        self.history.forget(Place::is_in_a_store);
        self.checksum = None;
        self.put(Entry::Clock(Clock { world_now, world_ticks, ..self.clock }));
        self.forget_failed_tasks(|_| true);
        for pack in Vec::from_iter(self.sitting_out.keys().cloned()) {
            self.put(Entry::SitsOut(pack, None));
        }
    }

    /// Drops all that belongs to code which has been replaced.
    pub fn forget_old_code(&mut self) {
        let cancelled = self.cancelled.iter().filter(|handle| handle.is_of_old_code());
        let mut old = Vec::from_iter(cancelled.map(|handle| Entry::Cancelled(handle.clone(), false)));
        let failing = self.health.by_key.iter().filter(|(_, record)| record.is_of_old_code());
        old.extend(failing.map(|(key, _)| Entry::Health(*key, None)));
        let sitting_out = self.sitting_out.iter().filter(|(_, why)| why.owner.is_retired());
        old.extend(sitting_out.map(|(pack, _)| Entry::SitsOut(pack.clone(), None)));
        self.checksum = None;
        for entry in old {
            self.put(entry);
        }
        self.forget_failed_tasks(|failed| failed.owner.is_retired());
        self.end(Ending::Expired);
    }
}
