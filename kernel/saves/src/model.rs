//! What a save holds, as plain data.

use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::{SortedMap, SortedSet};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::HostText;

/// What packs put into their stores, events and tasks. It has to read back as it was written.
pub trait Value: Serialize + DeserializeOwned + Clone + Send + 'static {
    /// Whether a release that knows only format 2 would misread it, or take it for damage.
    fn needs_format_3(&self) -> bool;

    /// Refuses tasks that no code could have left so, which makes their file a damaged one.
    ///
    /// # Errors
    /// The key of such a task, and what is wrong with it.
    fn check_tasks(tasks: &SortedMap<Arc<str>, Task<Self>>) -> Result<(), (Arc<str>, String)>;
}

/// All of a world that belongs to no pack: what `_world.ron` holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// How much time has passed in it.
    pub clock: Duration,
    /// How many ticks have.
    pub ticks: u64,
    /// `None` until the world is first played, and in format 1.
    pub seed: Option<u64>,
    /// The state of the generator of each pack that has rolled since the world got its seed.
    pub random: SortedMap<Arc<str>, u64>,
    /// The version of each pack that the world was last played with.
    pub packs: Arc<SortedMap<String, String>>,
    /// The ids of the others that it has ever been played with, whose content its stores may still name.
    pub earlier_packs: Arc<SortedSet<String>>,
    /// `None` if the host saves no state.
    pub host: Option<HostText>,
    /// The host's entities and resources. `None` if it has declared none.
    pub entities: Option<HostText>,
}

/// What one pack's file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct PackSave<V> {
    /// What it says about itself.
    pub header: Header,
    /// The store.
    pub data: SortedMap<Arc<str>, V>,
    /// In the order in which they come due.
    pub scheduled: SortedMap<Slot, Booking<V>>,
    /// By key.
    pub tasks: SortedMap<Arc<str>, Task<V>>,
}

/// What one commit does to a [`PackSave`]. `None` removes an entry.
#[derive(Clone, Debug)]
pub struct Change<V> {
    /// As it now is.
    pub header: Header,
    /// If not, a pack that has no file yet gets none.
    pub needs_file: bool,
    /// New values, never differences.
    pub data: SortedMap<Arc<str>, Option<V>>,
    /// Likewise.
    pub scheduled: SortedMap<Slot, Option<Booking<V>>>,
    /// Likewise.
    pub tasks: SortedMap<Arc<str>, Option<Task<V>>>,
}

/// What a pack's file says about itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// Of the pack that wrote it.
    pub pack_version: Arc<str>,
    /// 0 for a store that has never been opened.
    pub state_version: u32,
    /// `pack.init` has run to its end.
    pub initialised: bool,
    /// A hash of the pack's files, if `pack.init` has failed in them, and may not be run again.
    pub init_failed_in: Option<u64>,
    /// How often the pack's tasks have begun to wait.
    pub task_turns: u64,
}

/// An event's place in its schedule, by which the journal knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    /// On the world's clock.
    pub at: Duration,
    /// Among the events that are due at the same time.
    pub turn: u64,
}

/// A scheduled event.
#[derive(Clone, Debug, PartialEq)]
pub struct Booking<V> {
    /// No two of a pack's events have the same.
    pub key: Option<String>,
    /// Its name.
    pub event: String,
    /// What its handlers get.
    pub payload: V,
}

/// A function that waits. `docs/reference/formats.md` describes the fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Task<V> {
    /// The one that it was started with.
    pub function: String,
    /// Of tasks that wake together, the lowest is first.
    pub turn: u64,
    /// On the world's clock.
    pub until: Option<Duration>,
    /// The one that it waits for.
    pub event: Option<String>,
    /// Those of which it waits for any, in place of an `event`.
    pub any_of: Vec<String>,
    /// Outermost first. None if it was saved while it ran.
    pub calls: Vec<TaskCall<V>>,
}

/// One open call of a [`Task`].
#[derive(Clone, Debug, PartialEq)]
pub struct TaskCall<V> {
    /// As `pack:file`.
    pub file: String,
    /// Its name.
    pub function: String,
    /// For people.
    pub line: usize,
    /// The function as it was.
    pub code: Arc<Code>,
    /// An index into the code's lines.
    pub statement: usize,
    /// Which of that statement's calls is open.
    pub call: usize,
    /// `None` for one that was not needed, and could not be saved.
    pub variables: Vec<(String, Option<V>)>,
    /// Loops, and the parts of a statement that have been worked out, outermost first.
    pub pending: Vec<(String, V)>,
}

/// A function's outline, which a file holds once for all the calls in it.
#[derive(Debug, PartialEq)]
pub struct Code {
    /// The same for the same code, and different for others.
    pub name: String,
    /// One for each statement.
    pub lines: Vec<String>,
    /// Likewise, of the functions that it calls.
    pub called: Vec<String>,
}

impl Slot {
    /// The slot after all of `taken` that are due at `at`. It follows from the events alone, so a
    /// schedule that has been saved and read back goes on in the same way.
    pub fn after<T>(taken: &SortedMap<Self, T>, at: Duration) -> Self {
        let last = taken.range(Self { at, turn: 0 }..=Self { at, turn: u64::MAX }).next_back();
        Self { at, turn: last.map_or(0, |(slot, _)| slot.turn.saturating_add(1)) }
    }
}

impl<V> Default for PackSave<V> {
    fn default() -> Self {
        Self { header: Header::default(), data: SortedMap::new(), scheduled: SortedMap::new(), tasks: SortedMap::new() }
    }
}

impl<V> PackSave<V> {
    /// Makes the change. An event replaces the one that has its key.
    pub fn apply(&mut self, change: Change<V>) {
        self.apply_all([change]);
    }

    /// As [`apply`](Self::apply) for each, but the schedule is gone through only once.
    pub(crate) fn apply_all(&mut self, changes: impl IntoIterator<Item = Change<V>>) {
        fn apply<K: Ord, T>(entries: &mut SortedMap<K, T>, changes: SortedMap<K, Option<T>>) {
            for (key, entry) in changes {
                match entry {
                    Some(entry) => entries.insert(key, entry),
                    None => entries.remove(&key),
                };
            }
        }
        let mut latest = SortedMap::new();
        for change in changes {
            latest.extend(change.scheduled.iter().filter_map(|(slot, new)| Some((new.as_ref()?.key.clone()?, *slot))));
            self.header = change.header;
            apply(&mut self.data, change.data);
            apply(&mut self.scheduled, change.scheduled);
            apply(&mut self.tasks, change.tasks);
        }
        if !latest.is_empty() {
            self.scheduled
                .retain(|slot, old| old.key.as_ref().and_then(|key| latest.get(key)).is_none_or(|it| it == slot));
        }
    }
}

impl<V> Change<V> {
    /// One that changes nothing but the header.
    pub fn new(header: Header, needs_file: bool) -> Self {
        Self { header, needs_file, data: SortedMap::new(), scheduled: SortedMap::new(), tasks: SortedMap::new() }
    }

    /// Makes it stand for a later one too.
    pub(crate) fn extend(&mut self, later: Self) {
        (self.header, self.needs_file) = (later.header, later.needs_file);
        self.data.extend(later.data);
        self.scheduled.extend(later.scheduled);
        self.tasks.extend(later.tasks);
    }
}
