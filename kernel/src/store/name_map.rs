//! A map by names that needs no hashing for the one that it was last asked for, or for the one after that.
//!
//! A call asks for its own pack again and again, `store::set` follows `store::get`, and tasks
//! mostly wake in the order in which they were started.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

#[derive(Clone)]
pub(crate) struct NameMap<V> {
    entries: IndexMap<Arc<str>, V, RandomState>,
    last: Cell<usize>,
}

impl<V> NameMap<V> {
    #[inline(always)]
    fn position(&self, name: &str) -> Option<usize> {
        match self.entries.get_index(self.last.get()) {
            Some((known, _)) if std::ptr::eq(&**known, name) => Some(self.last.get()),
            _ => self.search(name),
        }
    }

    #[inline(never)]
    fn search(&self, name: &str) -> Option<usize> {
        let (last, name_at) = (self.last.get(), |position| Some(&**self.entries.get_index(position)?.0));
        let position = match name_at(last + 1) {
            Some(next) if std::ptr::eq(next, name) => last + 1,
            _ if name_at(last) == Some(name) => last,
            _ => self.entries.get_index_of(name)?,
        };
        self.last.set(position);
        Some(position)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn entry(&self, name: &str) -> Option<(&Arc<str>, &V)> {
        self.entries.get_index(self.position(name)?)
    }

    #[inline(always)]
    pub fn get(&self, name: &str) -> Option<&V> {
        Some(self.entry(name)?.1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, name: &str) -> Option<&mut V> {
        self.position(name).map(|position| &mut self.entries[position])
    }

    #[inline]
    pub fn get_or_default(&mut self, name: &Arc<str>) -> &mut V
    where
        V: Default,
    {
        let position = self.position(name).unwrap_or_else(|| self.entries.insert_full(name.clone(), V::default()).0);
        &mut self.entries[position]
    }

    pub fn insert(&mut self, name: &Arc<str>, value: V) -> Option<V> {
        self.entries.insert(name.clone(), value)
    }

    pub fn remove(&mut self, name: &str) -> Option<V> {
        self.entries.swap_remove(name)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&Arc<str>, &V)> {
        self.entries.iter()
    }

    /// In no particular order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Arc<str>, &mut V)> {
        self.entries.iter_mut()
    }
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        Self { entries: IndexMap::default(), last: Cell::new(0) }
    }
}
