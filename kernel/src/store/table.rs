//! A map that finds a key in the same time however many there are, and can still list them in order.

use std::ops::Bound;
use std::sync::Arc;

use rekindle_sorted::SortedSet;

use super::NameMap;

#[derive(Clone)]
pub(crate) struct Table<V> {
    /// Each with a stamp for its owner's use, which is 0 when it is put in.
    entries: NameMap<(V, u64)>,
    /// Only touched when a key comes or goes.
    order: SortedSet<Arc<str>>,
}

impl<V> Table<V> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&V> {
        self.entries.get(key).map(|(value, _)| value)
    }

    pub fn entry(&self, key: &str) -> Option<(&Arc<str>, &V)> {
        self.entries.entry(key).map(|(key, (value, _))| (key, value))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        self.entries.get_mut(key).map(|(value, _)| value)
    }

    #[inline]
    pub(super) fn with_stamp(&mut self, key: &str) -> Option<&mut (V, u64)> {
        self.entries.get_mut(key)
    }

    /// The table's own copy of `key` if it has one, so that a write allocates nothing.
    pub fn key(&self, key: &str) -> Arc<str> {
        self.entries.entry(key).map_or_else(|| key.into(), |(key, _)| key.clone())
    }

    /// In order.
    pub fn keys<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Arc<str>> {
        let from_prefix = self.order.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from_prefix.take_while(move |key| key.starts_with(prefix))
    }

    /// By key.
    pub fn iter(&self) -> impl Iterator<Item = (&Arc<str>, &V)> {
        self.order.iter().map(|key| (key, self.get(key).expect("each key in order has an entry")))
    }

    /// Puts `value` under `key`, and leaves what was there in its place.
    pub(super) fn swap(&mut self, key: &Arc<str>, value: &mut Option<V>) {
        let old = match value.take() {
            Some(new) => self.entries.insert(key, (new, 0)).or_else(|| {
                self.order.insert(key.clone());
                None
            }),
            None => self.entries.remove(key).inspect(|_| _ = self.order.remove(key)),
        };
        *value = old.map(|(value, _)| value);
    }
}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Self { entries: NameMap::default(), order: SortedSet::new() }
    }
}
