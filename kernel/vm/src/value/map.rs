//! A map that is copied when it is first written to.

use triomphe::Arc;

use super::extent::Extent;
use super::revision::{Edits, Write, draft_of};
use super::{Field, Key, Keys, Value};

#[derive(Clone)]
pub struct Map(Arc<Body>);

#[derive(Clone)]
struct Body {
    keys: Arc<Keys>,
    /// Each at its key's position.
    values: Vec<Value>,
    extent: Extent,
}

impl Map {
    pub fn new() -> Self {
        Self::with_keys(Arc::default(), Vec::new())
    }

    /// A map with one value for each of `keys`.
    pub fn with_keys(keys: Arc<Keys>, values: Vec<Value>) -> Self {
        Self(Arc::new(Body { keys, extent: Extent::around(&values), values }))
    }

    #[inline(always)]
    pub fn keys(&self) -> &Arc<Keys> {
        &self.0.keys
    }

    /// Each at its key's position.
    #[inline(always)]
    pub fn values(&self) -> &[Value] {
        &self.0.values
    }

    #[inline(always)]
    pub fn extent(&self) -> &Extent {
        &self.0.extent
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.values.is_empty()
    }

    /// Whether a write would have to copy it first.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        !self.0.is_unique()
    }

    /// The same for all copies that still share their values.
    pub fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values().get(self.keys().find(name)?)
    }

    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys().in_order_of_arrival().get(self.keys().find(name)?)
    }

    #[inline(always)]
    pub fn field(&self, field: &Field) -> Option<&Value> {
        self.values().get(field.find_in(self.keys())?)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.keys().find(name).is_some()
    }

    /// In the order of the names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Key, &Value)> {
        self.keys().by_name().map(|at| (&self.keys().in_order_of_arrival()[at], &self.values()[at]))
    }

    /// In order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.iter().map(|(key, _)| key.text().as_str())
    }

    /// Gives it values that no other holder has, and says how many had to be copied for that.
    #[inline]
    pub fn make_own(&mut self) -> usize {
        if self.is_shared() { self.unshare() } else { 0 }
    }

    fn unshare(&mut self) -> usize {
        let (draft, is_a_copy) = draft_of(self.extent(), self.len(), || Self(Arc::new(Body::clone(&self.0))).into());
        if let Value::Map(draft) = draft {
            *self = draft;
        }
        if is_a_copy { self.len() } else { 0 }
    }

    #[inline]
    fn body(&mut self, write: Write, depth: usize) -> &mut Body {
        self.make_own();
        let body = Arc::make_mut(&mut self.0);
        body.extent.hold(depth);
        body.extent.revision.note(write);
        body
    }

    /// The values, for a write that puts in nothing deeper than `depth`.
    pub fn edit(&mut self, depth: usize) -> &mut [Value] {
        &mut self.body(Write::From(0), depth).values
    }

    /// As [`edit`](Self::edit), for one value.
    pub fn value_mut(&mut self, position: usize, depth: usize) -> &mut Value {
        &mut self.body(Write::At(position), depth).values[position]
    }

    /// As [`edit`](Self::edit), unless that takes a copy or a note.
    #[inline(always)]
    pub fn edit_in_place(&mut self, depth: usize) -> Option<&mut [Value]> {
        let body = Arc::get_mut(&mut self.0).filter(|body| !body.extent.revision.is_followed())?;
        body.extent.hold(depth);
        Some(&mut body.values)
    }

    /// One value, for a write that puts in nothing deeper than `depth`, unless that takes a copy or a note.
    #[inline(always)]
    pub(crate) fn value_in_place(&mut self, position: usize, depth: usize) -> Option<&mut Value> {
        let body = Arc::get_mut(&mut self.0).filter(|body| !body.extent.revision.is_followed())?;
        body.extent.hold_in_place(depth);
        body.values.get_mut(position)
    }

    pub fn insert(&mut self, key: &Key, value: Value) {
        if let Some(position) = self.keys().find_key(key) {
            let depth = value.depth();
            *self.value_mut(position, depth) = value;
            return;
        }
        let body = self.body(Write::From(self.len()), value.depth());
        Arc::make_mut(&mut body.keys).push(key.clone());
        body.values.push(value);
    }

    /// Has its key of this name count as written where this one is.
    pub fn note_written_at(&mut self, key: &Key) {
        let is_elsewhere = |position: &usize| self.keys().in_order_of_arrival()[*position].written_at != key.written_at;
        if let Some(position) = self.keys().find_key(key).filter(is_elsewhere) {
            Arc::make_mut(&mut self.body(Write::From(0), 0).keys).set_written_at(position, key.written_at);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let position = self.keys().find(name)?;
        // The last entry takes its place.
        self.body(Write::At(position), 0);
        let body = self.body(Write::From(self.len() - 1), 0);
        let (keys, removed) = (Arc::make_mut(&mut body.keys), body.values.swap_remove(position));
        keys.swap_remove(position);
        // A map that was large must not hold on to its room, which a store would not count.
        if body.values.capacity() > 4 * body.values.len() + 16 {
            body.values.shrink_to(2 * body.values.len());
        }
        Some(removed)
    }

    pub fn set_tag(&mut self, tag: i32) {
        self.body(Write::From(0), 0).extent.tag = tag;
    }

    pub(crate) fn room(&self) -> usize {
        self.0.values.capacity()
    }

    /// Becomes equal to its own `draft`. The values that were written have been seen to.
    pub(super) fn catch_up(&mut self, draft: &Self, edits: &Edits) {
        let (body, kept) = (self.body(Write::From(0), draft.extent().depth() - 1), edits.kept.end);
        body.values.truncate(kept);
        body.values.extend_from_slice(&draft.values()[kept..]);
        if Arc::ptr_eq(&body.keys, draft.keys()) {
            return;
        }
        // With keys of its own, it will take a new one without a copy.
        let (keys, wanted) = (Arc::make_mut(&mut body.keys), draft.keys().in_order_of_arrival());
        (kept..keys.in_order_of_arrival().len()).rev().for_each(|last| keys.swap_remove(last));
        for (position, _) in edits.written() {
            keys.push(wanted[position].clone());
            keys.swap_remove(position);
        }
        wanted[kept..].iter().for_each(|key| keys.push(key.clone()));
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

/// Of two entries with one key, the later counts.
impl FromIterator<(Key, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Key, Value)>>(entries: I) -> Self {
        let (mut keys, mut values) = (Keys::default(), Vec::new());
        for (key, value) in entries {
            match keys.find_key(&key) {
                Some(position) => values[position] = value,
                None => {
                    keys.push(key);
                    values.push(value);
                }
            }
        }
        Self::with_keys(Arc::new(keys), values)
    }
}

impl<const N: usize> From<[(&str, Value); N]> for Map {
    fn from(entries: [(&str, Value); N]) -> Self {
        entries.into_iter().map(|(name, value)| (Key::new(name), value)).collect()
    }
}
