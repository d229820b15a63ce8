//! The open world's stores, with what comes due in them, and what the next commit has to save.

use std::mem::take;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Paused, size};
use rhai::ImmutableString;

use super::due_tasks::DueTasks;
use super::{Entry, Place, State};
use crate::Budgets;
use crate::event::Cause;
use crate::pack::PackId;
use crate::store::{Awaited, Booking, Changes, Heading, HostTypes, NameMap, Slot, Store, Task, Ticket, Value, Wait};

/// Tests and hooks that belong to no pack keep their tasks and events under the empty id, which is never saved.
#[derive(Default)]
pub(super) struct Stores {
    by_pack: NameMap<Store>,
    /// Of all of them.
    bytes: usize,
    /// What a pack that has none sees.
    empty: Store,
    due_events: SortedSet<(Duration, PackId, u64)>,
    due_tasks: DueTasks,
    awaited: HashMap<ImmutableString, SortedSet<Ticket>>,
    /// `None` in a world that is never written.
    unsaved: Option<NameMap<Changes>>,
}

/// A scheduled event whose time has come. It stays in its store until it is delivered.
pub(crate) struct Due {
    pub pack: PackId,
    pub slot: Slot,
    pub booking: Arc<Booking>,
}

/// A task that is about to go on.
pub(crate) struct Woken {
    pub paused: Arc<Paused>,
    pub awaited: Awaited,
    pub cause: Option<Cause>,
}

/// The bytes that one store may hold, and that all may.
#[derive(Clone, Copy)]
pub(crate) struct StoreRoom {
    own: usize,
    total: usize,
}

impl Budgets {
    #[inline]
    pub(crate) fn store_room(&self) -> StoreRoom {
        StoreRoom { own: self.store_size, total: self.total_store_size }
    }
}

impl StoreRoom {
    /// For a store of `bytes`, among those of `all` bytes. It can always keep its size, and a small one can always grow.
    #[inline]
    fn limit(self, bytes: usize, all: usize) -> usize {
        self.own.min(self.total.saturating_sub(all - bytes).max(self.total / 256)).max(bytes)
    }

    /// Adds the cause to a refusal, if that may be the total.
    #[cold]
    fn explain(self, limit: usize, refusal: String) -> String {
        if limit >= self.own || refusal.contains("\nhelp: ") {
            return refusal;
        }
        with_help(refusal, format!("that is what is left of the {} for all packs' stores", size(self.total)))
    }
}

/// One pack's store, to be changed.
pub(crate) struct StoreMut<'a> {
    state: &'a mut State,
    pack: &'a PackId,
}

fn changes_of<'a>(unsaved: &'a mut NameMap<Changes>, pack: &PackId) -> &'a mut Changes {
    let changes = unsaved.get_or_default(pack);
    changes.is_touched = true;
    changes
}

impl Stores {
    pub fn new(is_written: bool) -> Self {
        Self { unsaved: is_written.then(NameMap::default), ..Self::default() }
    }

    #[inline]
    pub fn get(&self, pack: &str) -> &Store {
        self.by_pack.get(pack).unwrap_or(&self.empty)
    }

    fn open(&mut self, pack: &PackId) -> (&mut Store, Option<&mut Changes>) {
        let unsaved = self.unsaved.as_mut().filter(|_| !pack.is_empty());
        (self.by_pack.get_or_default(pack), unsaved.map(|unsaved| changes_of(unsaved, pack)))
    }

    /// Keeps the sum of their sizes up to date.
    #[inline]
    fn resize<T>(&mut self, pack: &PackId, change: impl FnOnce(&mut Store, Option<&mut Changes>) -> T) -> T {
        let (store, changes) = self.open(pack);
        let before = store.bytes();
        let result = change(store, changes);
        self.bytes = store.bytes() + self.bytes - before;
        result
    }

    pub fn swap_heading(&mut self, pack: &PackId, heading: &mut Heading) {
        std::mem::swap(&mut self.open(pack).0.heading, heading);
    }

    pub fn swap_value(&mut self, pack: &PackId, key: &Arc<str>, value: &mut Option<Value>) {
        self.resize(pack, |store, changes| {
            let changes = changes.map(|changes| (changes, value.clone()));
            store.swap_value(key, value);
            if let Some((changes, new)) = changes {
                changes.note_value(key, value.as_ref(), new);
            }
        });
    }

    pub fn swap_booking(&mut self, pack: &PackId, slot: Slot, booking: &mut Option<Arc<Booking>>) {
        let (new, due) = (booking.clone(), (slot.at, pack.clone(), slot.turn));
        match new {
            Some(_) => self.due_events.insert(due),
            None => self.due_events.remove(&due),
        };
        self.resize(pack, |store, changes| {
            store.swap_booking(slot, booking);
            if let Some(changes) = changes {
                changes.scheduled.note(slot, booking.is_some(), new);
            }
        });
    }

    pub fn swap_task(&mut self, pack: &PackId, key: &Arc<str>, task: &mut Option<Task>) {
        let waits = |task: &Option<Task>| task.as_ref().filter(|it| it.is_ready).map(|it| (it.turn, it.wait.clone()));
        let new_wait = waits(task);
        self.resize(pack, |store, changes| {
            let changes = changes.map(|changes| (changes, task.clone()));
            store.swap_task(key, task);
            if let Some((changes, new)) = changes {
                changes.tasks.note(key.clone(), task.is_some(), new);
            }
        });
        for (wait, is_new) in [(waits(task), false), (new_wait, true)] {
            if let Some((turn, wait)) = wait {
                self.index(&Ticket { pack: pack.clone(), turn, key: key.clone() }, &wait, is_new);
            }
        }
    }

    fn index(&mut self, ticket: &Ticket, &Wait { until, ref awaited }: &Wait, is_waiting: bool) {
        for event in awaited.events() {
            let waiting = self.awaited.entry(event.clone()).or_default();
            _ = if is_waiting { waiting.insert(ticket.clone()) } else { waiting.remove(ticket) };
            if waiting.is_empty() {
                self.awaited.remove(event);
            }
        }
        match until {
            Some(until) if is_waiting => self.due_tasks.insert(until, ticket),
            Some(until) => self.due_tasks.remove(until, ticket),
            None => {}
        }
    }
}

/// Whole stores.
impl State {
    /// `None` until it is [adopted](Self::adopt_store).
    #[inline]
    pub fn store(&self, pack: &str) -> Option<&Store> {
        self.stores.by_pack.get(pack)
    }

    pub fn store_mut<'a>(&'a mut self, pack: &'a PackId) -> StoreMut<'a> {
        StoreMut { state: self, pack }
    }

    /// By id.
    pub fn stores(&self) -> SortedMap<&PackId, &Store> {
        self.stores.by_pack.iter().collect()
    }

    /// In no particular order.
    pub fn packs_with_tasks(&self) -> impl Iterator<Item = &PackId> {
        self.stores.by_pack.iter().filter(|(_, store)| !store.tasks().is_empty()).map(|(pack, _)| pack)
    }

    /// Takes on a store as the save has it. That is no change: it has been so at every mark.
    pub fn adopt_store(&mut self, pack: &PackId, store: Store) {
        // One that has been saved may be in the checksum, and one that is blank adds nothing to it.
        self.checksum.take_if(|_| store.heading.is_recorded);
        self.stores.due_events.extend(store.scheduled().keys().map(|slot| (slot.at, pack.clone(), slot.turn)));
        self.stores.bytes = self.stores.bytes + store.bytes() - self.stores.get(pack).bytes();
        *self.stores.by_pack.get_or_default(pack) = store;
    }

    /// Makes a pack's store equal to `new`.
    pub fn replace_store(&mut self, pack: &PackId, new: &Store) {
        let old = self.stores.get(pack);
        let keys = old.data().keys("").filter(|key| new.data().get(key).is_none());
        let mut gone = Vec::from_iter(keys.map(|key| Entry::Value(pack.clone(), key.clone(), None)));
        gone.extend(old.scheduled().keys().map(|slot| Entry::Booking(pack.clone(), *slot, None)));
        gone.extend(old.tasks().keys("").map(|key| Entry::Task(pack.clone(), key.clone(), None)));
        for entry in gone.into_iter().chain(Entry::of_store(pack, new)) {
            self.put(entry);
        }
    }

    /// What has changed since this was last called.
    pub fn take_unsaved(&mut self) -> Vec<(PackId, Changes)> {
        let Stores { by_pack, empty, unsaved: Some(unsaved), .. } = &mut self.stores else { return Vec::new() };
        let mut taken = Vec::new();
        for (pack, changes) in unsaved.iter_mut() {
            if changes.is_touched {
                taken.push((pack.clone(), changes.take(by_pack.get(pack).unwrap_or(empty))));
            } else {
                *changes = Changes::default();
            }
        }
        taken
    }
}

/// What comes due.
impl State {
    /// By their times, then by their packs' ids, and then by their turns.
    pub fn due_events(&self) -> Vec<Due> {
        let due = self.stores.due_events.iter().take_while(|(at, ..)| *at <= self.clock.world_now);
        let with_booking = |(at, pack, turn): &(Duration, PackId, u64)| {
            let slot = Slot { at: *at, turn: *turn };
            Due { pack: pack.clone(), slot, booking: self.stores.get(pack).scheduled()[&slot].clone() }
        };
        due.map(with_booking).collect()
    }

    /// See [`DueTasks::until`].
    pub fn due_tasks(&self, takes_part: impl Fn(&PackId) -> bool) -> Vec<Ticket> {
        self.stores.due_tasks.until(self.clock.world_now, takes_part)
    }

    /// By their packs' ids, and then by how long they have waited.
    #[inline]
    pub fn tasks_waiting_for(&self, event: &str) -> impl Iterator<Item = &Ticket> {
        self.stores.awaited.get(event).into_iter().flatten()
    }
}

/// Tasks. A ticket that is out of date does nothing.
impl State {
    pub fn task(&self, ticket: &Ticket) -> Option<&Task> {
        self.stores.get(&ticket.pack).tasks().get(&ticket.key).filter(|task| task.turn == ticket.turn)
    }

    fn put_task(&mut self, ticket: &Ticket, task: Option<Task>) -> Option<Task> {
        match self.put(Entry::Task(ticket.pack.clone(), ticket.key.clone(), task)) {
            Entry::Task(.., old) => old,
            _ => None,
        }
    }

    /// The caller keeps the indexes up to date.
    #[inline]
    fn change_task<T>(&mut self, ticket: &Ticket, change: impl FnOnce(&mut Task, &mut Heading) -> T) -> Option<T> {
        self.before_change(|| Place::Heading(ticket.pack.clone()));
        self.before_change(|| Place::Task(ticket.pack.clone(), ticket.key.clone()));
        let store = self.stores.by_pack.get_mut(&ticket.pack)?;
        let before = store.bytes();
        let result = store.change_task(ticket, change)?;
        self.stores.bytes = self.stores.bytes + store.bytes() - before;
        if let Some(unsaved) = self.stores.unsaved.as_mut().filter(|_| !ticket.pack.is_empty()) {
            changes_of(unsaved, &ticket.pack).tasks.note(
                ticket.key.clone(),
                true,
                store.tasks().get(&ticket.key).cloned(),
            );
        }
        Some(result)
    }

    /// Takes a waiting task's calls out, in order to run it, unless they are in code that has gone.
    #[inline]
    pub fn wake_task(&mut self, ticket: &Ticket) -> Option<Woken> {
        let (wait, paused, cause) = self.change_task(ticket, |task, _| {
            let paused = task.paused.take_if(|paused| task.is_ready && paused.is_current())?;
            task.is_ready = false;
            Some((take(&mut task.wait), paused, task.cause.clone()))
        })??;
        self.stores.index(ticket, &wait, false);
        Some(Woken { paused, awaited: wait.awaited, cause })
    }

    /// Lets a running task wait, and brings its ticket up to date. Says whether the task is still there.
    #[inline]
    pub fn pause_task(&mut self, ticket: &mut Ticket, wait: Wait, paused: Arc<Paused>) -> bool {
        let turn = self.change_task(ticket, |task, heading| {
            (task.turn, task.wait) = (heading.next_turn(), wait.clone());
            (task.paused, task.is_ready) = (Some(paused), true);
            task.turn
        });
        let Some(turn) = turn else { return false };
        ticket.turn = turn;
        self.stores.index(ticket, &wait, true);
        true
    }

    /// Gives a waiting task its calls in the loaded code or, without any, keeps it from waking. Unless
    /// `is_edited`, no save needs to hear of it.
    pub fn relocate_task(&mut self, ticket: &Ticket, paused: Option<Paused>, is_edited: bool) {
        let Some(old) = self.task(ticket).cloned() else { return };
        let task = Task { is_ready: paused.is_some(), paused: paused.map(Arc::new).or(old.paused.clone()), ..old };
        let set_aside = self.stores.unsaved.take_if(|_| !is_edited);
        self.put_task(ticket, Some(task));
        self.stores.unsaved = self.stores.unsaved.take().or(set_aside);
    }

    pub fn end_task(&mut self, ticket: &Ticket) -> Option<Task> {
        self.task(ticket)?;
        self.put_task(ticket, None)
    }
}

impl Deref for StoreMut<'_> {
    type Target = Store;

    #[inline]
    fn deref(&self) -> &Store {
        self.state.stores.get(self.pack)
    }
}

impl StoreMut<'_> {
    pub fn change_heading(&mut self, change: impl FnOnce(&mut Heading)) {
        let mut heading = self.heading.clone();
        change(&mut heading);
        if heading != self.heading {
            self.state.put(Entry::Heading(self.pack.clone(), heading));
        }
    }

    fn note_use(&mut self) {
        if !self.heading.is_recorded {
            self.change_heading(|heading| heading.is_recorded = true);
        }
    }

    /// The bytes that it may hold now.
    #[inline]
    pub fn limit(&self, room: StoreRoom) -> usize {
        room.limit(self.bytes(), self.state.stores.bytes)
    }

    /// Refuses a value that does not [fit](Store::fit).
    pub fn set(
        &mut self,
        key: &str,
        value: &rekindle_vm::Value,
        room: StoreRoom,
        types: &HostTypes,
    ) -> Result<(), String> {
        if !self.overwrite(key, value, room, types)? {
            let limit = self.limit(room);
            let value = self.fit(key, value, limit, types).map_err(|why| room.explain(limit, why))?;
            self.note_use();
            self.state.put(Entry::Value(self.pack.clone(), self.data().key(key), Some(value)));
        }
        Ok(())
    }

    /// As [`set`](Self::set), for a key that is there. Says whether it is.
    #[inline(always)]
    pub fn overwrite(
        &mut self,
        key: &str,
        value: &rekindle_vm::Value,
        room: StoreRoom,
        types: &HostTypes,
    ) -> Result<bool, String> {
        let State { stores, history, checksum, written_keys, changes, .. } = self.state;
        let Some(store) = stores.by_pack.get_mut(self.pack) else { return Ok(false) };
        let (before, limit) = (store.bytes(), room.limit(store.bytes(), stores.bytes));
        let overwritten = store.overwrite(key, value, limit, types, history.round());
        let Some((old, is_noted)) = overwritten.map_err(|why| room.explain(limit, why))? else { return Ok(false) };
        stores.bytes = stores.bytes + store.bytes() - before;
        *changes += 1;
        if stores.unsaved.is_some()
            || history.is_recording() && !is_noted
            || checksum.is_some()
            || written_keys.is_some()
        {
            self.note_overwritten(key, &old, is_noted);
        }
        if old.as_script().depth() > 0 {
            value.succeed(old.into_script());
        }
        Ok(true)
    }

    /// Tells those who listen, as [`State::put`] would have.
    fn note_overwritten(&mut self, key: &str, old: &Value, is_noted: bool) {
        let State { stores: Stores { by_pack, unsaved, .. }, history, checksum, written_keys, .. } = self.state;
        let Some((key, new)) = by_pack.get(self.pack).and_then(|store| store.data().entry(key)) else { return };
        if let Some(unsaved) = unsaved.as_mut().filter(|_| !self.pack.is_empty()) {
            changes_of(unsaved, self.pack).note_value(key, Some(old), Some(new.clone()));
        }
        written_keys.iter_mut().for_each(|keys| _ = keys.insert((self.pack.clone(), key.clone())));
        if history.is_recording() && !is_noted || checksum.is_some() {
            let old = Entry::Value(self.pack.clone(), key.clone(), Some(old.clone()));
            checksum.iter_mut().for_each(|checksum| checksum.take_out(&old, false));
            history.record(old.place(), &old, false);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let old = self.data().get(key)?.clone();
        self.state.put(Entry::Value(self.pack.clone(), self.data().key(key), None));
        Some(old)
    }

    /// Adds an event, in place of the one with its key.
    pub fn book(&mut self, at: Duration, booking: Booking) {
        let slot = Slot::after(self.scheduled(), at);
        if let Some(replaced) = booking.key.as_ref().and_then(|key| self.slot_of(key)) {
            self.unbook(replaced);
        }
        self.note_use();
        self.state.put(Entry::Booking(self.pack.clone(), slot, Some(booking.into())));
    }

    pub fn unbook(&mut self, slot: Slot) {
        self.state.put(Entry::Booking(self.pack.clone(), slot, None));
    }

    /// Adds one that is running, in place of any with that key.
    pub fn start_task(&mut self, key: &str, function: ImmutableString, cause: Option<Cause>) -> Ticket {
        let mut turn = 0;
        self.change_heading(|heading| turn = heading.next_turn());
        let ticket = Ticket { pack: self.pack.clone(), turn, key: self.tasks().key(key) };
        let task = Task { function, turn: ticket.turn, wait: Wait::default(), paused: None, is_ready: false, cause };
        self.state.put_task(&ticket, Some(task));
        ticket
    }

    pub fn tickets(&self) -> Vec<Ticket> {
        let ticket =
            |(key, task): (&Arc<str>, &Task)| Ticket { pack: self.pack.clone(), turn: task.turn, key: key.clone() };
        self.tasks().iter().map(ticket).collect()
    }

    /// Says whether there was one.
    pub fn cancel_task(&mut self, key: &str) -> bool {
        let is_there = self.tasks().get(key).is_some();
        if is_there {
            self.state.put(Entry::Task(self.pack.clone(), self.tasks().key(key), None));
        }
        is_there
    }
}
