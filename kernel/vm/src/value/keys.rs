//! The keys of a map, kept apart from its values.
//!
//! All maps that one literal makes share one [`Keys`], so making a map copies no name, and a field is
//! at the same position in each of them. A [`Field`] remembers that position.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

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
    /// Has the [`bits`](Key::bits) of each key that has been in `list`.
    filter: u64,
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

/// It differs from run to run, so that no pack can bring keys that collide. Nothing that a script sees depends on it.
#[inline]
fn hash(text: &str) -> u32 {
    static SEEDED: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
    SEEDED.hash_one(text.as_bytes()) as u32
}

/// As a number that orders texts as they are ordered, unless it is equal for both.
fn first_bytes(text: &str) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0)))
}

/// The table takes some bits from the top of a hash, and some from the bottom.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline(always)]
fn address_of(text: &ImmutableString) -> usize {
    std::ptr::from_ref::<rhai::Identifier>(text.as_ref()).addr()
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

    /// Keys with one address are equal.
    #[inline(always)]
    pub(crate) fn address(&self) -> usize {
        address_of(&self.text)
    }

    #[inline(always)]
    fn bits(&self) -> u64 {
        1 << (self.hash % 64) | 1 << (self.hash / 64 % 64)
    }

    /// Names in one file are interned, so mostly the addresses settle it.
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        self.text.ptr_eq(&other.text) || self.hash == other.hash && self.text == other.text
    }
}

impl Keys {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { list: Vec::with_capacity(capacity), ..Self::default() }
    }

    #[inline(always)]
    pub fn in_order_of_arrival(&self) -> &[Key] {
        &self.list
    }

    pub(crate) fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// Whether [`by_name`](Self::by_name) would not have to sort them.
    #[inline]
    pub(crate) fn knows_its_order(&self) -> bool {
        self.by_name.get().is_some()
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        let hash = hash(text);
        self.search(hash, |key| key.hash == hash && key.text.as_str() == text)
    }

    /// As [`find`](Self::find), but `None` for a text of more than `longest` bytes that would have to be hashed.
    /// A string from a script's own text is mostly the key itself, and then need not be.
    #[inline(always)]
    pub(crate) fn find_text(&self, text: &ImmutableString, longest: usize) -> Option<Option<usize>> {
        let few = if self.table.is_none() { &*self.list } else { &[] };
        if let Some(position) = few.iter().position(|key| key.text.ptr_eq(text)) {
            return Some(Some(position));
        }
        let name = Some(text.as_str()).filter(|name| name.len() <= longest)?;
        let hash = hash(name);
        Some(self.search(hash, |key| key.hash == hash && (key.text.ptr_eq(text) || key.text.as_str() == name)))
    }

    /// `false` for most keys that a small map does not have, and for none that it has.
    #[inline(always)]
    pub(crate) fn may_hold(&self, key: &Key) -> bool {
        self.filter & key.bits() == key.bits()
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
            // Most comparisons are settled by the first bytes, with no look at the texts.
            let mut order = Vec::from_iter(self.list.iter().zip(0..).map(|(key, at)| (first_bytes(&key.text), at)));
            let text = |at: u32| self.list[at as usize].text.as_str();
            order.sort_unstable_by(|one, other| one.0.cmp(&other.0).then_with(|| text(one.1).cmp(text(other.1))));
            Some(order.into_iter().map(|(_, at)| at).collect())
        });
        (0..self.list.len()).map(move |nth| order.as_ref().map_or(nth, |order| order[nth] as usize))
    }

    /// Adds a key that is not there yet, or whose twin is about to be removed.
    pub fn push(&mut self, key: Key) {
        self.by_name.take();
        self.text_bytes += key.text.len();
        self.filter |= key.bits();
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
        if self.list.capacity() > 4 * self.list.len() + 2 * FEW {
            let (list, room) = (&mut self.list, 2 * table.len());
            list.shrink_to(room);
            table.shrink_to(room, |at| widen(list[*at as usize].hash));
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
        let mut all = Self::with_capacity(keys.size_hint().0);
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
        self.where_it_was(keys).or_else(|| self.search(keys, self.hint.load(Relaxed) as usize))
    }

    /// Its last position, if this very key is there.
    #[inline(always)]
    pub(crate) fn where_it_was(&self, keys: &Keys) -> Option<usize> {
        let hint = self.hint.load(Relaxed) as usize;
        keys.list.get(hint)?.text.ptr_eq(&self.key.text).then_some(hint)
    }

    /// The address of a text that is equal to `found`'s, and lasts as long as this field does. If it can, that is `found`'s own.
    pub(crate) fn lasting_address(&self, found: &Key) -> usize {
        address_of(self.twin.get().filter(|twin| twin.ptr_eq(&found.text)).unwrap_or(&self.key.text))
    }

    #[inline(never)]
    fn search(&self, keys: &Keys, hint: usize) -> Option<usize> {
        match (keys.list.get(hint), self.twin.get()) {
            _ if !keys.may_hold(&self.key) => None,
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
