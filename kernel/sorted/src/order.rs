//! Sorting, with one copy of the algorithm for all types.

use std::cmp::Ordering;

/// Stable sorts. They sort positions and then move the items, so code that runs in every tick uses std's.
///
/// A dev build takes the sort from the first crate that calls it, so a crate that is not optimised there must not.
pub trait Order<T> {
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|left, right| key(left).cmp(&key(right)));
    }

    /// Works out each item's key once.
    fn order_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let sources = sources(self.len(), &mut |left, right| compare(&self[*left], &self[*right]));
        arrange(self, sources);
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = Vec::from_iter(self.iter().map(key));
        arrange(self, sources(keys.len(), &mut |left, right| keys[*left].cmp(&keys[*right])));
    }
}

/// For each position, where the item that belongs there is now.
// Inline, so that the sort is compiled with the crate that calls it, which a dev build optimises.
#[inline]
fn sources(count: usize, compare: &mut dyn FnMut(&usize, &usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..count);
    sources.sort_by(compare);
    sources
}

/// Follows each cycle of the permutation. A position that is done is its own source.
fn arrange<T>(items: &mut [T], mut sources: Vec<usize>) {
    for start in 0..items.len() {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            items.swap(at, source);
            at = source;
        }
    }
}
