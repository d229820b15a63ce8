//! Earlier and other versions of a map, each kept as its difference from a neighbour.
//!
//! The present is an ordinary map, and is not in here. The versions form a tree, in which each
//! points towards the present, and holds what has to be swapped in on the way back to it:
//!
//! ```text
//! a → b → d → the present
//!     c ↗
//! ```
//!
//! Going to `c` swaps in `d`'s differences and then `c`'s. What is swapped out leads forward again,
//! so `d` then points at `c`. A version that nobody holds is merged into its neighbour.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

/// What is under one key.
pub(super) trait Content: Clone {
    /// It stands for there being nothing.
    fn is_absent(&self) -> bool;
    /// No version can reach it any more.
    fn is_gone(&self) -> bool;
}

/// Holds one version.
#[derive(Clone)]
pub(crate) struct Mark(Arc<Held>);

struct Held {
    id: u64,
    released: Released,
}

/// The ids of the marks that have been dropped, perhaps on another thread.
type Released = Arc<Mutex<Vec<u64>>>;

impl Drop for Held {
    fn drop(&mut self) {
        self.released.lock().push(self.id);
    }
}

pub(super) struct History<K, V> {
    versions: HashMap<u64, Version<K, V>>,
    /// The one that points at the present. `None` if no version is held.
    latest: Option<u64>,
    last_id: u64,
    round: u64,
    released: Released,
}

struct Version<K, V> {
    differences: HashMap<K, Difference<V>>,
    /// How many there were when those that are gone were last dropped.
    pruned_at: usize,
    next: Option<u64>,
    previous: Vec<u64>,
    is_held: bool,
}

struct Difference<V> {
    content: V,
    /// If the content is absent too, then something has come and gone, and need not be remembered.
    is_absent_in_next: bool,
}

impl<K: Hash + Eq, V: Content> History<K, V> {
    pub fn new() -> Self {
        Self { versions: HashMap::default(), latest: None, last_id: 0, round: 1, released: Arc::default() }
    }

    #[inline]
    pub fn is_recording(&self) -> bool {
        self.latest.is_some()
    }

    /// Within one round, only the first change of a key has to be recorded. No round is 0.
    #[inline]
    pub fn round(&self) -> u64 {
        self.round
    }

    pub fn has(&self, mark: &Mark) -> bool {
        Arc::ptr_eq(&mark.0.released, &self.released)
    }

    fn version(&mut self, id: u64) -> &mut Version<K, V> {
        self.versions.get_mut(&id).expect("a version stays while it is held or pointed at")
    }

    /// Notes that `old` has been replaced in the present.
    pub fn record(&mut self, key: K, old: &V, is_absent_now: bool) {
        if let Some(latest) = self.latest {
            self.version(latest).add(key, || old.clone(), is_absent_now);
        }
    }

    /// Holds the present as a version.
    pub fn mark(&mut self) -> Mark {
        self.forget_released();
        self.last_id += 1;
        self.round += 1;
        let (id, previous) = (self.last_id, self.latest.replace(self.last_id));
        if let Some(previous) = previous {
            self.version(previous).next = Some(id);
        }
        let (differences, previous) = (HashMap::default(), Vec::from_iter(previous));
        self.versions.insert(id, Version { differences, pruned_at: 0, next: None, previous, is_held: true });
        Mark(Arc::new(Held { id, released: self.released.clone() }))
    }

    /// Makes the present equal to one of [its own](Self::has) versions. `swap` exchanges a content with the present's.
    pub fn go_to(&mut self, mark: &Mark, mut swap: impl FnMut(&mut V)) {
        let path = Vec::from_iter(std::iter::successors(Some(mark.0.id), |id| self.versions[id].next));
        let mut outer = None;
        for &id in path.iter().rev() {
            let version = self.version(id);
            let mut differences = std::mem::take(&mut version.differences);
            version.next = None;
            version.previous.extend(outer);
            for Difference { content, is_absent_in_next } in differences.values_mut() {
                *is_absent_in_next = content.is_absent();
                swap(content);
            }
            // Nobody holds the present, so the way back there is dropped.
            if let Some(outer) = outer.replace(id) {
                let outer = self.version(outer);
                outer.previous.retain(|previous| *previous != id);
                (outer.differences, outer.next) = (differences, Some(id));
            }
        }
        self.latest = Some(mark.0.id);
        self.round += 1;
        path.into_iter().rev().for_each(|id| self.drop_if_needless(id));
    }

    /// Forgets all that it knows of the keys which `is_unwanted` picks.
    pub fn forget(&mut self, is_unwanted: impl Fn(&K) -> bool) {
        for version in self.versions.values_mut() {
            version.differences.retain(|key, _| !is_unwanted(key));
        }
    }

    /// Lets go of the versions whose marks have been dropped.
    pub fn forget_released(&mut self) {
        let released = std::mem::take(&mut *self.released.lock());
        for id in released {
            self.version(id).is_held = false;
            self.drop_if_needless(id);
        }
    }

    /// A version that is not held is needed only where two others meet.
    fn drop_if_needless(&mut self, mut id: u64) {
        while let Entry::Occupied(found) = self.versions.entry(id)
            && !found.get().is_held
            && found.get().previous.len() < 2
        {
            let Version { differences, next, previous, .. } = found.remove();
            let heir = previous.first().copied();
            if let Some(heir) = heir {
                let heir = self.version(heir);
                heir.next = next;
                for (key, Difference { content, is_absent_in_next }) in differences {
                    heir.add(key, || content, is_absent_in_next);
                }
            }
            let Some(next) = next else {
                self.latest = heir;
                return;
            };
            let neighbours = &mut self.version(next).previous;
            neighbours.retain(|previous| *previous != id);
            neighbours.extend(heir);
            id = next;
        }
    }
}

impl<K: Hash + Eq, V: Content> Version<K, V> {
    /// Adds a later change. The content from before the first one is what counts.
    fn add(&mut self, key: K, content: impl FnOnce() -> V, is_absent_in_next: bool) {
        match self.differences.entry(key) {
            Entry::Occupied(known) if is_absent_in_next && known.get().content.is_absent() => drop(known.remove()),
            Entry::Occupied(mut known) => known.get_mut().is_absent_in_next = is_absent_in_next,
            Entry::Vacant(place) => drop(place.insert(Difference { content: content(), is_absent_in_next })),
        }
        if self.differences.len() > 2 * self.pruned_at + 1_024 {
            self.differences.retain(|_, difference| !difference.content.is_gone());
            self.pruned_at = self.differences.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    type Map = BTreeMap<u32, u32>;
    type Pair = (u32, Option<u32>);

    impl Content for Pair {
        fn is_absent(&self) -> bool {
            self.1.is_none()
        }

        fn is_gone(&self) -> bool {
            false
        }
    }

    fn swap(map: &mut Map, (key, value): &mut Pair) {
        *value = match *value {
            Some(value) => map.insert(*key, value),
            None => map.remove(key),
        };
    }

    fn put(history: &mut History<u32, Pair>, map: &mut Map, mut pair: Pair) {
        let is_absent = pair.is_absent();
        swap(map, &mut pair);
        history.record(pair.0, &pair, is_absent);
    }

    #[test]
    fn every_held_version_comes_back_in_any_order() {
        for seed in 0..200 {
            let mut dice = fastrand::Rng::with_seed(seed);
            let (mut history, mut map, mut held) = (History::new(), Map::new(), Vec::<(Mark, Map)>::new());
            for _ in 0..300 {
                match dice.u8(..8) {
                    0 | 1 => held.push((history.mark(), map.clone())),
                    2 if !held.is_empty() => drop(held.swap_remove(dice.usize(..held.len()))),
                    3 if !held.is_empty() => {
                        let (mark, then) = &held[dice.usize(..held.len())];
                        history.go_to(mark, |pair| swap(&mut map, pair));
                        assert_eq!(map, *then, "seed {seed}");
                    }
                    _ => put(&mut history, &mut map, (dice.u32(..6), dice.bool().then(|| dice.u32(..)))),
                }
                history.forget_released();
                assert!(history.versions.len() <= 2 * held.len(), "seed {seed}");
            }
        }
    }

    #[test]
    fn an_old_version_does_not_collect_what_has_come_and_gone() {
        let (mut history, mut map) = (History::new(), Map::new());
        let (_oldest, mut recent) = (history.mark(), std::collections::VecDeque::new());
        for key in 1..1_000 {
            put(&mut history, &mut map, (key, Some(0)));
            put(&mut history, &mut map, (key - 1, None));
            recent.push_front(history.mark());
            recent.truncate(8);
        }
        assert!(history.versions.values().map(|version| version.differences.len()).sum::<usize>() < 25);
    }
}
