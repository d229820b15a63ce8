//! A sorted list that is cut into runs, so that an insertion moves only a few entries.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Bound, Index, RangeBounds};

use crate::iter::{At, IntoIter, Iter, Parts, Range};

/// A run is split when it is longer than this, and than a sixteenth of the number of runs. So an insertion moves
/// about √n entries at worst, which is a few hundred among a million.
const SHORT_RUN: usize = 32;

/// As `BTreeMap`.
#[derive(Clone)]
pub struct SortedMap<K, V> {
    /// None is empty.
    runs: Vec<Vec<(K, V)>>,
    len: usize,
}

/// The first index for which `is_before` is false. It knows no type, so that there is one copy of it.
#[inline]
fn partition_point(count: usize, is_before: &dyn Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// Or else a pack could keep a whole run's memory with each entry.
fn give_up_room<T>(run: &mut Vec<T>) {
    if run.len() * 4 < run.capacity() {
        run.shrink_to(run.len() * 2);
    }
}

impl<K, V> SortedMap<K, V> {
    pub const fn new() -> Self {
        Self { runs: Vec::new(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }

    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter { range: Range { runs: &self.runs, front: (0, 0), back: self.end() }, left: self.len }
    }

    pub fn keys<'a>(&'a self) -> Parts<'a, K, V, &'a K> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values<'a>(&'a self) -> Parts<'a, K, V, &'a V> {
        self.iter().map(|(_, value)| value)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.runs.iter_mut().flatten().map(|(key, value)| (&*key, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.iter_mut().map(|(_, value)| value)
    }

    pub fn into_keys(self) -> impl Iterator<Item = K> {
        self.into_iter().map(|(key, _)| key)
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.into_iter().map(|(_, value)| value)
    }

    pub fn first_key_value(&self) -> Option<(&K, &V)> {
        self.runs.first()?.first().map(|(key, value)| (key, value))
    }

    pub fn last_key_value(&self) -> Option<(&K, &V)> {
        self.runs.last()?.last().map(|(key, value)| (key, value))
    }

    pub fn pop_first(&mut self) -> Option<(K, V)> {
        (!self.is_empty()).then(|| self.remove_at((0, 0)))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.retain_dyn(&mut keep);
    }

    /// One copy for each type of map, and not for each closure.
    fn retain_dyn(&mut self, keep: &mut dyn FnMut(&K, &mut V) -> bool) {
        self.len = 0;
        self.runs.retain_mut(|run| {
            run.retain_mut(|(key, value)| keep(key, value));
            give_up_room(run);
            self.len += run.len();
            !run.is_empty()
        });
    }

    fn end(&self) -> At {
        (self.runs.len(), 0)
    }

    /// Returns where the entry has come to be.
    fn insert_at(&mut self, (mut run, mut index): At, key: K, value: V) -> At {
        let longest = SHORT_RUN.max(self.runs.len() / 16);
        if run == self.runs.len() {
            match self.runs.last() {
                Some(last) if last.len() < longest => (run, index) = (run - 1, last.len()),
                _ => self.runs.push(Vec::new()),
            }
        } else if self.runs[run].len() >= longest {
            let half = self.runs[run].len() / 2;
            let upper = self.runs[run].split_off(half);
            self.runs.insert(run + 1, upper);
            if index > half {
                (run, index) = (run + 1, index - half);
            }
        }
        self.runs[run].insert(index, (key, value));
        self.len += 1;
        (run, index)
    }

    fn remove_at(&mut self, (run, index): At) -> (K, V) {
        let entries = &mut self.runs[run];
        let entry = entries.remove(index);
        if entries.is_empty() {
            self.runs.remove(run);
        } else {
            give_up_room(entries);
        }
        self.len -= 1;
        entry
    }

    /// The first entry whose key is not below `key`, or the end, and whether it has that key.
    fn find<Q: Ord + ?Sized>(&self, key: &Q) -> (At, bool)
    where
        K: Borrow<Q>,
    {
        let compare = |entry: &(K, V)| entry.0.borrow().cmp(key);
        let run = partition_point(self.runs.len(), &|run| self.runs[run].last().map(compare) == Some(Ordering::Less));
        let Some(entries) = self.runs.get(run) else { return (self.end(), false) };
        let index = partition_point(entries.len() - 1, &|index| compare(&entries[index]).is_lt());
        ((run, index), compare(&entries[index]).is_eq())
    }

    fn position<Q: Ord + ?Sized>(&self, key: &Q) -> Option<At>
    where
        K: Borrow<Q>,
    {
        let (at, is_there) = self.find(key);
        is_there.then_some(at)
    }

    /// The first entry whose key is above `key`, or the end.
    fn after<Q: Ord + ?Sized>(&self, key: &Q) -> At
    where
        K: Borrow<Q>,
    {
        match self.find(key) {
            (at, false) => at,
            ((run, index), true) if index + 1 < self.runs[run].len() => (run, index + 1),
            ((run, _), true) => (run + 1, 0),
        }
    }

    pub fn get_key_value<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        let (run, index) = self.position(key)?;
        let (key, value) = &self.runs[run][index];
        Some((key, value))
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(self.get_key_value(key)?.1)
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let (run, index) = self.position(key)?;
        Some(&mut self.runs[run][index].1)
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key).1
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        Some(self.remove_entry(key)?.1)
    }

    pub fn remove_entry<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
    {
        Some(self.remove_at(self.position(key)?))
    }

    /// It is empty if its end is before its start.
    pub fn range<Q: Ord + ?Sized, R: RangeBounds<Q>>(&self, keys: R) -> Range<'_, K, V>
    where
        K: Borrow<Q>,
    {
        let front = match keys.start_bound() {
            Bound::Included(key) => self.find(key).0,
            Bound::Excluded(key) => self.after(key),
            Bound::Unbounded => (0, 0),
        };
        let back = match keys.end_bound() {
            Bound::Included(key) => self.after(key),
            Bound::Excluded(key) => self.find(key).0,
            Bound::Unbounded => self.end(),
        };
        Range { runs: &self.runs, front, back }
    }
}

impl<K: Ord, V> SortedMap<K, V> {
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            ((run, index), true) => Some(std::mem::replace(&mut self.runs[run][index].1, value)),
            (at, false) => {
                self.insert_at(at, key, value);
                None
            }
        }
    }

    pub fn append(&mut self, other: &mut Self) {
        if self.is_empty() {
            std::mem::swap(self, other);
        }
        self.extend(std::mem::take(other));
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        Entry { map: self, key }
    }
}

/// A key that may not be in its map yet.
pub struct Entry<'a, K, V> {
    map: &'a mut SortedMap<K, V>,
    key: K,
}

impl<'a, K: Ord, V> Entry<'a, K, V> {
    pub fn or_insert_with(self, value: impl FnOnce() -> V) -> &'a mut V {
        let (run, index) = match self.map.find(&self.key) {
            (at, true) => at,
            (at, false) => self.map.insert_at(at, self.key, value()),
        };
        &mut self.map.runs[run][index].1
    }

    pub fn or_insert(self, value: V) -> &'a mut V {
        self.or_insert_with(|| value)
    }

    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }
}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Borrow<Q>, Q: Ord + ?Sized, V> Index<&Q> for SortedMap<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K: Ord, V> Extend<(K, V)> for SortedMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SortedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for SortedMap<K, V> {
    fn from(entries: [(K, V); N]) -> Self {
        Self::from_iter(entries)
    }
}

impl<K, V> IntoIterator for SortedMap<K, V> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(self) -> IntoIter<K, V> {
        IntoIter { run: Default::default(), later: self.runs.into_iter() }
    }
}

impl<'a, K, V> IntoIterator for &'a SortedMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Iter<'a, K, V> {
        self.iter()
    }
}

// Equal maps can be cut into different runs, so these cannot be derived.
impl<K: PartialEq, V: PartialEq> PartialEq for SortedMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.iter().eq(other)
    }
}

impl<K: Eq, V: Eq> Eq for SortedMap<K, V> {}

impl<K: Hash, V: Hash> Hash for SortedMap<K, V> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.len);
        self.iter().for_each(|entry| entry.hash(state));
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for SortedMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}
