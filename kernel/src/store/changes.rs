//! What has happened to one store since the last commit.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use rekindle_saves::{Change, Header, Slot};

use super::task::SavedOutlines;
use super::{Booking, Store, Task, Value};

/// Of one commit's changes, so many are expected again before the next.
const MOST_EXPECTED: usize = 10_000;

/// It holds the new values themselves, so that handing it to the writer costs the host's thread nothing.
#[derive(Default)]
pub(crate) struct Changes {
    header: Header,
    needs_file: bool,
    /// Without it, there is nothing to commit.
    pub is_touched: bool,
    data: Latest<Arc<str>, Value>,
    pub scheduled: Latest<Slot, Arc<Booking>>,
    pub tasks: Latest<Arc<str>, Task>,
    /// The last commit's values for the keys in `data`. The writer would free them all at once, and the host's
    /// thread would then stall while the allocator tidied up. So they are kept, and freed here one by one.
    replaced: Vec<Value>,
    /// Those of the commit before. Each key that changes frees one.
    to_free: Vec<Value>,
}

/// For each key that has changed: whether the last commit has it, and what it now is.
pub(crate) struct Latest<K, V>(HashMap<K, (bool, Option<V>)>);

impl<K: Hash + Eq, V> Latest<K, V> {
    /// What has come and gone since the last commit is forgotten, so this is never larger than the store.
    pub fn note(&mut self, key: K, was_there: bool, now: Option<V>) {
        match self.0.entry(key) {
            Entry::Occupied(known) if !known.get().0 && now.is_none() => drop(known.remove()),
            Entry::Occupied(mut known) => known.get_mut().1 = now,
            Entry::Vacant(place) => drop(place.insert((was_there, now))),
        }
    }

    fn map<T, All: FromIterator<(K, Option<T>)>>(self, mut convert: impl FnMut(V) -> T) -> All {
        self.0.into_iter().map(|(key, (_, now))| (key, now.map(&mut convert))).collect()
    }
}

impl<K, V> Default for Latest<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl Changes {
    pub fn note_value(&mut self, key: &Arc<str>, old: Option<&Value>, now: Option<Value>) {
        let known = self.data.0.len();
        self.data.note(key.clone(), old.is_some(), now);
        if self.data.0.len() > known && self.replaced.len() < MOST_EXPECTED {
            self.replaced.extend(old.cloned());
            self.to_free.pop();
        }
    }

    /// Hands over what there is, with the store as it now is, and starts again with room for as much.
    pub fn take(&mut self, store: &Store) -> Self {
        let room = self.data.0.len().min(MOST_EXPECTED);
        let next = Self {
            data: Latest(HashMap::with_capacity_and_hasher(room, RandomState::default())),
            replaced: Vec::with_capacity(room),
            to_free: std::mem::take(&mut self.replaced),
            ..Self::default()
        };
        Self { header: store.heading.saved.clone(), needs_file: store.needs_file(), ..std::mem::replace(self, next) }
    }

    pub(super) fn into_saved(self) -> Change<Value> {
        let mut outlines = SavedOutlines::default();
        Change {
            header: self.header,
            needs_file: self.needs_file,
            data: self.data.map(|value| value),
            scheduled: self.scheduled.map(Arc::unwrap_or_clone),
            tasks: self.tasks.map(|task| task.to_saved(&mut outlines)),
        }
    }
}
