//! A persistent map that knows which of its keys have changed since it was last saved.

use std::borrow::Borrow;
use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

/// The list of changed keys may be this much longer than the map, before the map counts as all new.
const SLACK: usize = 1_024;

/// A clone costs nothing, and is not affected by later changes.
pub(super) struct Tracked<K: Ord, V> {
    entries: RedBlackTreeMapSync<K, Arc<V>>,
    /// `None` if all of it has to be written. A world that is never written stays so, and pays nothing.
    changed: Option<RedBlackTreeSetSync<K>>,
}

impl<K: Ord + Clone, V> Tracked<K, V> {
    pub fn entries(&self) -> &RedBlackTreeMapSync<K, Arc<V>> {
        &self.entries
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.note_change(&key);
        self.entries.insert_mut(key, Arc::new(value));
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<Arc<V>>
    where
        K: Borrow<Q>,
    {
        let (key, value) = self.entries.get_key_value(key).map(|(key, value)| (key.clone(), value.clone()))?;
        self.note_change(&key);
        self.entries.remove_mut::<K>(&key);
        Some(value)
    }

    pub fn is_all_new(&self) -> bool {
        self.changed.is_none()
    }

    /// Each key that has changed, with its value unless it was removed.
    pub fn changes(&self) -> impl Iterator<Item = (&K, Option<&V>)> {
        self.changed.iter().flatten().map(|key| (key, self.entries.get(key).map(Arc::as_ref)))
    }

    pub fn mark_saved(&mut self) {
        self.changed = Some(RedBlackTreeSetSync::new_sync());
    }

    pub fn mark_all_new(&mut self) {
        self.changed = None;
    }

    /// Takes over the changes of an earlier copy that never reached the disk.
    pub fn add_changes_of(&mut self, earlier: &Self) {
        match &earlier.changed {
            Some(keys) => keys.iter().for_each(|key| self.note_change(key)),
            None => self.mark_all_new(),
        }
    }

    /// Makes the changes that a later copy has had since this one.
    pub fn catch_up_with(&mut self, later: &Self) {
        for key in later.changed.iter().flatten() {
            match later.entries.get(key) {
                Some(value) => self.entries.insert_mut(key.clone(), value.clone()),
                None => drop(self.entries.remove_mut(key)),
            }
        }
    }

    fn note_change(&mut self, key: &K) {
        let Some(changed) = &mut self.changed else { return };
        if changed.size() > self.entries.size() + SLACK {
            self.mark_all_new();
        } else if !changed.contains(key) {
            changed.insert_mut(key.clone());
        }
    }
}

impl<K: Ord, V> Default for Tracked<K, V> {
    fn default() -> Self {
        Self { entries: RedBlackTreeMapSync::new_sync(), changed: None }
    }
}

impl<K: Ord, V> Clone for Tracked<K, V> {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), changed: self.changed.clone() }
    }
}
