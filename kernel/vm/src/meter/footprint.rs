//! Estimates the memory that values really hold, counting what they share once.

use foldhash::HashSet;
use rhai::ImmutableString;

use crate::value::{Key, Keys, Value};

/// The bytes of an item in an array or a map, besides what it points to.
pub const ITEM_BYTES: usize = size_of::<Value>();
/// Of a key, with its place in the table.
pub const KEY_BYTES: usize = size_of::<Key>() + 8;
/// Of a string, an array, a map, a closure or a captured variable, besides its contents.
pub const HEADER_BYTES: usize = 80;
/// A shorter string is not worth remembering. Each of its holders is charged a share of it.
const LONG_TEXT: usize = 256;

#[derive(Default)]
pub(super) struct Footprint {
    pub bytes: usize,
    seen: HashSet<usize>,
}

impl Footprint {
    /// Captured variables are not followed: their owner lists them.
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Text(text) => self.add_text(text),
            Value::Array(items) if !items.is_shared() || self.seen.insert(items.address()) => self.add_parts(items),
            Value::Map(map) if !map.is_shared() || self.seen.insert(map.address()) => {
                self.add_keys(map.keys());
                self.add_parts(map.values());
            }
            Value::Closure(closure) => {
                self.bytes += (HEADER_BYTES + 8 * closure.cells.len()).div_ceil(std::sync::Arc::strong_count(closure));
            }
            Value::Foreign(foreign) if self.seen.insert(std::ptr::from_ref(foreign.get()).addr()) => {
                self.bytes += HEADER_BYTES + value.size();
            }
            _ => {}
        }
    }

    fn add_parts(&mut self, parts: &[Value]) {
        self.bytes += HEADER_BYTES + size_of_val(parts);
        parts.iter().filter(|part| !part.is_plain()).for_each(|part| self.add(part));
    }

    fn add_keys(&mut self, keys: &triomphe::Arc<Keys>) {
        if keys.is_unique() || self.seen.insert(keys.as_ptr().addr()) {
            let keys = keys.in_order_of_arrival();
            self.bytes += HEADER_BYTES + keys.len() * KEY_BYTES;
            keys.iter().for_each(|key| self.add_text(key.text()));
        }
    }

    fn add_text(&mut self, text: &ImmutableString) {
        if text.len() < LONG_TEXT {
            self.bytes += (HEADER_BYTES + text.len()).div_ceil(text.strong_count());
        } else if self.seen.insert(text.as_ptr().addr()) {
            self.bytes += HEADER_BYTES + text.len();
        }
    }
}
