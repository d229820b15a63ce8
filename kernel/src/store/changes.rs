//! What has happened to one store since the last commit.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use rekindle_saves::{Change, Header, Slot};

use super::task::SavedOutlines;
use super::{Booking, Store, Task, Value};

/// It holds the new values themselves, so that handing it to the writer costs the host's thread nothing.
#[derive(Default)]
pub(crate) struct Changes {
    header: Header,
    needs_file: bool,
    pub data: Latest<Arc<str>, Value>,
    pub scheduled: Latest<Slot, Arc<Booking>>,
    pub tasks: Latest<Arc<str>, Task>,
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
    /// Ends it, with the store as it now is.
    pub fn finish(&mut self, store: &Store) {
        (self.header, self.needs_file) = (store.heading.saved.clone(), store.needs_file());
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
