//! A map from keys to sets, whose clones share all that has not changed.

use std::borrow::Borrow;
use std::hash::Hash;

use rpds::{HashTrieMapSync, RedBlackTreeSetSync};

#[derive(Clone)]
pub(super) struct Index<K: Eq + Hash, V: Ord>(HashTrieMapSync<K, RedBlackTreeSetSync<V>>);

impl<K: Eq + Hash, V: Ord> Default for Index<K, V> {
    fn default() -> Self {
        Self(HashTrieMapSync::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone + Ord> Index<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> impl Iterator<Item = &V> + use<'_, K, V, Q>
    where
        K: Borrow<Q>,
    {
        self.0.get(key).into_iter().flatten()
    }

    /// Puts `value` into the set of each key, or takes it out.
    pub fn set<'a>(&mut self, keys: impl IntoIterator<Item = &'a K>, value: &V, is_in: bool)
    where
        K: 'a,
    {
        for key in keys {
            let values = self.0.get(key).cloned().unwrap_or_default();
            match if is_in { values.insert(value.clone()) } else { values.remove(value) } {
                none if none.is_empty() => drop(self.0.remove_mut(key)),
                values => self.0.insert_mut(key.clone(), values),
            }
        }
    }
}
