//! A map by packs' ids that is quickest when it is asked for the same pack again, as a call does.

use std::cell::Cell;

use foldhash::HashMap;

use crate::pack::PackId;

pub(super) struct ByPack<T> {
    all: Vec<(PackId, T)>,
    positions: HashMap<PackId, usize>,
    last: Cell<usize>,
}

impl<T> ByPack<T> {
    #[inline]
    fn position(&self, pack: &str) -> Option<usize> {
        match self.all.get(self.last.get()) {
            Some((id, _)) if std::ptr::eq(&**id, pack) || **id == *pack => Some(self.last.get()),
            _ => self.search(pack),
        }
    }

    #[inline(never)]
    fn search(&self, pack: &str) -> Option<usize> {
        self.positions.get(pack).copied().inspect(|position| self.last.set(*position))
    }

    #[inline]
    pub fn get(&self, pack: &str) -> Option<&T> {
        Some(&self.all[self.position(pack)?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, pack: &str) -> Option<&mut T> {
        self.position(pack).map(|position| &mut self.all[position].1)
    }

    #[inline]
    pub fn get_or_default(&mut self, pack: &PackId) -> &mut T
    where
        T: Default,
    {
        let position = self.position(pack).unwrap_or_else(|| {
            self.positions.insert(pack.clone(), self.all.len());
            self.all.push((pack.clone(), T::default()));
            self.all.len() - 1
        });
        &mut self.all[position].1
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&PackId, &T)> {
        self.all.iter().map(|(pack, it)| (pack, it))
    }

    /// In no particular order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&PackId, &mut T)> {
        self.all.iter_mut().map(|(pack, it)| (&*pack, it))
    }
}

impl<T> Default for ByPack<T> {
    fn default() -> Self {
        Self { all: Vec::new(), positions: HashMap::default(), last: Cell::new(0) }
    }
}
