//! The keys of a map, kept apart from its values.
//!
//! All maps that one literal makes share one [`Keys`], so making a map copies no name, and a field is
//! at the same position in each of them. A [`Field`] remembers that position.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::HashTable;
use rhai::{ImmutableString, Position};

/// Up to this many keys are searched one by one.
const FEW: usize = 8;

#[derive(Clone)]
pub struct Key {
    text: ImmutableString,
    hash: u32,
    /// Where a script spelt it, so that a mistake in a definition can be shown at its field.
    pub written_at: Position,
}

/// Keys in the order of their arrival. Scripts see them in the order of their names.
#[derive(Clone, Default)]
pub struct Keys {
    list: Vec<Key>,
    /// The length of all of them together.
    text_bytes: usize,
    /// Positions in `list`, once there are more than a few.
    table: Option<Box<HashTable<u32>>>,
    /// Positions by name, worked out when first needed. `None` if that is the order of `list`.
    by_name: OnceLock<Option<Box<[u32]>>>,
}

/// A key in a script's code, with the position at which it was last found.
pub struct Field {
    pub key: Key,
    hint: AtomicU32,
    /// The same name as another file or the host has it, so that addresses settle that too.
    twin: OnceLock<ImmutableString>,
}

#[inline]
fn hash(text: &str) -> u32 {
    foldhash::fast::FixedState::default().hash_one(text.as_bytes()) as u32
}

/// The table takes some bits from the top of a hash, and some from the bottom.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Key {
    pub fn new(text: impl Into<ImmutableString>) -> Self {
        let text = text.into();
        Self { hash: hash(&text), text, written_at: Position::NONE }
    }

    #[inline(always)]
    pub fn text(&self) -> &ImmutableString {
        &self.text
    }

    /// Names in one file are interned, so mostly the addresses settle it.
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        self.text.ptr_eq(&other.text) || self.hash == other.hash && self.text == other.text
    }
}

impl Keys {
    pub fn in_order_of_arrival(&self) -> &[Key] {
        &self.list
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        let hash = hash(text);
        self.search(hash, |key| key.hash == hash && key.text.as_str() == text)
    }

    pub fn find_key(&self, wanted: &Key) -> Option<usize> {
        self.search(wanted.hash, |key| key.is(wanted))
    }

    #[inline(always)]
    fn search(&self, hash: u32, is_it: impl Fn(&Key) -> bool) -> Option<usize> {
        match &self.table {
            Some(table) => table.find(widen(hash), |at| is_it(&self.list[*at as usize])).map(|at| *at as usize),
            None => self.list.iter().position(is_it),
        }
    }

    /// The positions, in the order of the names.
    pub fn by_name(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        let order = self.by_name.get_or_init(|| {
            if self.list.is_sorted_by(|one, other| one.text <= other.text) {
                return None;
            }
            let mut order: Box<[u32]> = (0..self.list.len() as u32).collect();
            order.sort_by_key(|at| self.list[*at as usize].text.as_str());
            Some(order)
        });
        (0..self.list.len()).map(move |nth| order.as_ref().map_or(nth, |order| order[nth] as usize))
    }

    /// Adds a key that is not there yet, or whose twin is about to be removed.
    pub fn push(&mut self, key: Key) {
        self.by_name.take();
        self.text_bytes += key.text.len();
        self.list.push(key);
        let list = &self.list;
        if self.table.is_none() && list.len() <= FEW {
            return;
        }
        let table = self.table.get_or_insert_default();
        for at in table.len()..list.len() {
            table.insert_unique(widen(list[at].hash), at as u32, |at| widen(list[*at as usize].hash));
        }
    }

    /// Takes a key out, and puts the last one in its place.
    pub fn swap_remove(&mut self, position: usize) {
        self.by_name.take();
        let removed = self.list.swap_remove(position);
        self.text_bytes -= removed.text.len();
        let Some(table) = &mut self.table else { return };
        if let Ok(entry) = table.find_entry(widen(removed.hash), |at| *at as usize == position) {
            entry.remove();
        }
        if let Some(moved) = self.list.get(position)
            && let Some(at) = table.find_mut(widen(moved.hash), |at| *at as usize == self.list.len())
        {
            *at = position as u32;
        }
    }

    pub fn set_written_at(&mut self, position: usize, written_at: Position) {
        self.list[position].written_at = written_at;
    }
}

/// The keys have to differ.
impl FromIterator<Key> for Keys {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        let keys = keys.into_iter();
        let mut all = Self { list: Vec::with_capacity(keys.size_hint().0), ..Self::default() };
        keys.for_each(|key| all.push(key));
        all
    }
}

impl Field {
    pub fn new(key: Key) -> Self {
        Self { key, hint: AtomicU32::new(0), twin: OnceLock::new() }
    }

    #[inline(always)]
    pub fn find_in(&self, keys: &Keys) -> Option<usize> {
        let hint = self.hint.load(Relaxed) as usize;
        match keys.list.get(hint) {
            Some(key) if key.text.ptr_eq(&self.key.text) => Some(hint),
            _ => self.search(keys, hint),
        }
    }

    #[inline(never)]
    fn search(&self, keys: &Keys, hint: usize) -> Option<usize> {
        match (keys.list.get(hint), self.twin.get()) {
            (Some(key), Some(twin)) if key.text.ptr_eq(twin) => Some(hint),
            _ => self.search_by_name(keys, hint),
        }
    }

    #[inline(never)]
    fn search_by_name(&self, keys: &Keys, hint: usize) -> Option<usize> {
        if let Some(key) = keys.list.get(hint).filter(|key| key.is(&self.key)) {
            self.twin.get_or_init(|| key.text.clone());
            return Some(hint);
        }
        let position = keys.find_key(&self.key)?;
        self.hint.store(position as u32, Relaxed);
        Some(position)
    }
}
