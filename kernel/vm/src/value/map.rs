//! A map that is copied when it is first written to.

use triomphe::Arc;

use super::extent::Extent;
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

    /// The values, for a write that puts in nothing deeper than `depth`.
    pub fn edit(&mut self, depth: usize) -> &mut [Value] {
        &mut self.body(depth).values
    }

    /// As [`edit`](Self::edit), unless that takes a copy.
    #[inline(always)]
    pub fn edit_in_place(&mut self, depth: usize) -> Option<&mut [Value]> {
        let body = Arc::get_mut(&mut self.0)?;
        body.extent.hold(depth);
        Some(&mut body.values)
    }

    fn body(&mut self, depth: usize) -> &mut Body {
        let body = Arc::make_mut(&mut self.0);
        body.extent.hold(depth);
        body
    }

    pub fn insert(&mut self, key: &Key, value: Value) {
        let body = self.body(value.depth());
        match body.keys.find_key(key) {
            Some(position) => body.values[position] = value,
            None => {
                Arc::make_mut(&mut body.keys).push(key.clone());
                body.values.push(value);
            }
        }
    }

    /// Has its key of this name count as written where this one is.
    pub fn note_written_at(&mut self, key: &Key) {
        let is_elsewhere = |position: &usize| self.keys().in_order_of_arrival()[*position].written_at != key.written_at;
        if let Some(position) = self.keys().find_key(key).filter(is_elsewhere) {
            Arc::make_mut(&mut self.body(0).keys).set_written_at(position, key.written_at);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let position = self.keys().find(name)?;
        let body = self.body(0);
        Arc::make_mut(&mut body.keys).swap_remove(position);
        Some(body.values.swap_remove(position))
    }

    pub fn set_tag(&mut self, tag: i32) {
        self.body(0).extent.tag = tag;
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
