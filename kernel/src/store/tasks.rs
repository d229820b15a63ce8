//! One pack's tasks, and the order in which they wake.
//!
//! Tasks change far more often than they are saved. So they are kept in ordinary maps, which a
//! clone shares until the next change copies them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::Paused;
use rhai::ImmutableString;
use rpds::RedBlackTreeSetSync;

/// What a task counts as against a store's limit, besides its key and its values.
const TASK_BYTES: usize = 200;
/// Once this many more tasks have ended since a save than are left, the next writes all afresh.
const SLACK: usize = 1_024;

#[derive(Clone)]
pub(crate) struct Task {
    pub key: Arc<str>,
    /// The function that it was started with.
    pub function: ImmutableString,
    /// Counts the pack's waits. Of tasks that wake together, the one that has waited longest is first.
    pub turn: u64,
    pub wait: Wait,
    /// `None` while it runs. A save that has it so was made in the middle of the task.
    pub paused: Option<Arc<Paused>>,
    /// It can be woken. One from a save cannot, until its place has been found in the loaded code.
    is_ready: bool,
    bytes: usize,
    /// When it last changed, by [`Tasks::stamps`].
    stamp: u64,
}

/// Whichever comes first wakes the task.
#[derive(Clone, Default)]
pub(crate) struct Wait {
    /// On the world's clock.
    pub until: Option<Duration>,
    pub event: Option<ImmutableString>,
}

/// Stands for a task until it waits again, ends or is replaced.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ticket {
    slot: usize,
    turn: u64,
}

/// A clone costs nothing, and is not affected by later changes.
#[derive(Clone, Default)]
pub(crate) struct Tasks {
    table: Arc<Table>,
    /// The last turn that was given out.
    pub(super) turns: u64,
    /// Counts changes.
    stamps: u64,
    /// In a test's copy of a store: up to this turn, the tasks are the game's own.
    inherited: u64,
    /// `None` if all of them have to be written.
    unsaved: Option<Unsaved>,
}

#[derive(Clone, Default)]
struct Table {
    slots: Vec<Option<Task>>,
    free: Vec<usize>,
    by_key: BTreeMap<Arc<str>, usize>,
    by_time: BTreeMap<(Duration, u64), usize>,
    by_event: BTreeMap<(ImmutableString, u64), usize>,
    bytes: usize,
}

#[derive(Clone)]
struct Unsaved {
    /// Tasks with a later stamp have changed.
    stamp: u64,
    ended: RedBlackTreeSetSync<Arc<str>>,
}

impl Task {
    pub fn new(key: Arc<str>, function: ImmutableString, turn: u64, wait: Wait, paused: Option<Paused>) -> Self {
        let bytes = size_of_task(&key, paused.as_ref());
        Self { key, function, turn, wait, paused: paused.map(Arc::new), is_ready: false, bytes, stamp: 0 }
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready
    }
}

fn size_of_task(key: &str, paused: Option<&Paused>) -> usize {
    (TASK_BYTES + key.len()).saturating_add(paused.map_or(0, Paused::size))
}

impl Table {
    /// Changes the task in `slot`, and keeps the indexes and the size right.
    fn change<T>(&mut self, slot: usize, change: impl FnOnce(&mut Task) -> T) -> Option<T> {
        let task = self.slots[slot].as_mut()?;
        if task.is_ready {
            if let Some(until) = task.wait.until {
                self.by_time.remove(&(until, task.turn));
            }
            if let Some(event) = &task.wait.event {
                self.by_event.remove(&(event.clone(), task.turn));
            }
        }
        self.bytes -= task.bytes;
        let result = change(task);
        self.bytes += task.bytes;
        if task.is_ready {
            if let Some(until) = task.wait.until {
                self.by_time.insert((until, task.turn), slot);
            }
            if let Some(event) = &task.wait.event {
                self.by_event.insert((event.clone(), task.turn), slot);
            }
        }
        Some(result)
    }
}

/// Reading.
impl Tasks {
    pub fn len(&self) -> usize {
        self.table.by_key.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes
    }

    pub fn contains(&self, key: &str) -> bool {
        self.table.by_key.contains_key(key)
    }

    pub fn get(&self, ticket: Ticket) -> Option<&Task> {
        self.table.slots.get(ticket.slot)?.as_ref().filter(|task| task.turn == ticket.turn)
    }

    /// By key.
    pub fn iter(&self) -> impl Iterator<Item = (Ticket, &Task)> {
        let with_ticket = |slot: &usize| {
            let task = self.table.slots[*slot].as_ref()?;
            Some((Ticket { slot: *slot, turn: task.turn }, task))
        };
        self.table.by_key.values().filter_map(with_ticket)
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.table.by_time.first_key_value().map(|((until, _), _)| *until)
    }

    /// Those whose time has come, in order, each with that time. The game's own are left out of a test's copy.
    pub fn due(&self, now: Duration) -> impl Iterator<Item = (Duration, Ticket)> {
        let due = self.table.by_time.range(..=(now, u64::MAX)).filter(|((_, turn), _)| *turn > self.inherited);
        due.map(|(&(until, turn), &slot)| (until, Ticket { slot, turn }))
    }

    /// In order.
    pub fn waiting_for(&self, event: &str, with_inherited: bool) -> Vec<Ticket> {
        if self.table.by_event.is_empty() {
            return Vec::new();
        }
        let (event, first) = (ImmutableString::from(event), if with_inherited { 0 } else { self.inherited + 1 });
        let waiting = self.table.by_event.range((event.clone(), first)..=(event, u64::MAX));
        waiting.map(|(&(_, turn), &slot)| Ticket { slot, turn }).collect()
    }
}

/// Changing. The store counts each of these as a revision, by way of [`stamps`](Self::stamps).
impl Tasks {
    pub fn stamps(&self) -> u64 {
        self.stamps
    }

    fn change<T>(&mut self, ticket: Ticket, change: impl FnOnce(&mut Task) -> T) -> Option<T> {
        self.get(ticket)?;
        self.stamps += 1;
        Arc::make_mut(&mut self.table).change(ticket.slot, |task| {
            task.stamp = self.stamps;
            change(task)
        })
    }

    /// Adds one that is running, in place of any with that key.
    pub fn start(&mut self, key: &str, function: ImmutableString) -> Ticket {
        self.insert(Task::new(key.into(), function, self.turns + 1, Wait::default(), None))
    }

    pub(super) fn insert(&mut self, mut task: Task) -> Ticket {
        self.cancel(&task.key);
        self.stamps += 1;
        self.turns = self.turns.max(task.turn);
        task.stamp = self.stamps;
        let table = Arc::make_mut(&mut self.table);
        let slot = table.free.pop().unwrap_or_else(|| {
            table.slots.push(None);
            table.slots.len() - 1
        });
        let ticket = Ticket { slot, turn: task.turn };
        table.bytes += task.bytes;
        table.by_key.insert(task.key.clone(), slot);
        table.slots[slot] = Some(task);
        ticket
    }

    /// Takes a waiting task's calls out, in order to run it.
    pub fn wake(&mut self, ticket: Ticket) -> Option<Paused> {
        self.get(ticket).filter(|task| task.is_ready)?;
        let paused = self.change(ticket, |task| {
            (task.is_ready, task.wait, task.bytes) = (false, Wait::default(), size_of_task(&task.key, None));
            task.paused.take()
        });
        paused.flatten().map(Arc::unwrap_or_clone)
    }

    /// Lets a running task wait. `None` if it has been cancelled or replaced meanwhile.
    pub fn pause(&mut self, ticket: Ticket, wait: Wait, paused: Paused) -> Option<Ticket> {
        let turn = self.turns + 1;
        self.change(ticket, |task| {
            (task.is_ready, task.wait, task.turn) = (true, wait, turn);
            task.bytes = size_of_task(&task.key, Some(&paused));
            task.paused = Some(Arc::new(paused));
        })?;
        self.turns = turn;
        Some(Ticket { turn, ..ticket })
    }

    /// Gives a waiting task its calls in the loaded code. Unless `is_edited`, no save needs to hear of it.
    pub fn relocate(&mut self, ticket: Ticket, paused: Paused, is_edited: bool) {
        if is_edited {
            self.change(ticket, |_| {});
        }
        if self.get(ticket).is_some() {
            Arc::make_mut(&mut self.table).change(ticket.slot, |task| {
                (task.is_ready, task.bytes) = (true, size_of_task(&task.key, Some(&paused)));
                task.paused = Some(Arc::new(paused));
            });
        }
    }

    pub(super) fn wait_for_instead(&mut self, ticket: Ticket, event: ImmutableString) {
        self.change(ticket, |task| task.wait.event = Some(event));
    }

    /// Keeps a task from waking, until it is relocated.
    pub fn put_aside(&mut self, ticket: Ticket) {
        if self.get(ticket).is_some_and(|task| task.is_ready) {
            Arc::make_mut(&mut self.table).change(ticket.slot, |task| task.is_ready = false);
        }
    }

    pub fn cancel(&mut self, key: &str) -> bool {
        let slot = self.table.by_key.get(key).copied();
        let ticket = slot.and_then(|slot| Some(Ticket { slot, turn: self.table.slots[slot].as_ref()?.turn }));
        ticket.and_then(|ticket| self.end(ticket)).is_some()
    }

    pub fn end(&mut self, ticket: Ticket) -> Option<Task> {
        self.change(ticket, |task| (task.is_ready, task.bytes) = (false, 0))?;
        let table = Arc::make_mut(&mut self.table);
        let task = table.slots[ticket.slot].take()?;
        table.by_key.remove(&task.key);
        table.free.push(ticket.slot);
        self.note_ended(&task.key);
        Some(task)
    }

    /// Makes it a test's copy, in which time wakes only the tasks that the test has set off.
    #[cfg(feature = "extension")]
    pub fn inherit(&mut self) {
        self.inherited = self.turns;
    }
}

/// What has changed since the last save.
impl Tasks {
    pub(super) fn is_all_new(&self) -> bool {
        self.unsaved.is_none()
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = &Task> {
        let saved = self.unsaved.as_ref().map_or(0, |unsaved| unsaved.stamp);
        self.iter().map(|(_, task)| task).filter(move |task| task.stamp > saved)
    }

    pub(super) fn ended(&self) -> impl Iterator<Item = &Arc<str>> {
        self.unsaved.iter().flat_map(|unsaved| &unsaved.ended)
    }

    pub(super) fn mark_saved(&mut self) {
        self.unsaved = Some(Unsaved { stamp: self.stamps, ended: RedBlackTreeSetSync::new_sync() });
    }

    /// Takes over the changes of an earlier copy that never reached the disk.
    pub(super) fn add_changes_of(&mut self, earlier: &Self) {
        match (&mut self.unsaved, &earlier.unsaved) {
            (Some(unsaved), Some(before)) => unsaved.stamp = unsaved.stamp.min(before.stamp),
            _ => self.unsaved = None,
        }
        earlier.ended().for_each(|key| self.note_ended(key));
    }

    fn note_ended(&mut self, key: &Arc<str>) {
        let most = self.len() + SLACK;
        self.unsaved.take_if(|unsaved| unsaved.ended.size() > most);
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.ended.insert_mut(key.clone());
        }
    }
}
