//! Estimates the memory that values really hold, counting what they share once.

use std::sync::Arc;

use foldhash::HashSet;
use rhai::ImmutableString;

use crate::library::Items;
use crate::value::{Foreign, Key, Keys, Value, capacity_of};
use crate::{Fault, Meter, Outcome, Owner};

/// The bytes of an item in an array or a map, besides what it points to.
pub const ITEM_BYTES: usize = size_of::<Value>();
/// Of a key, with its place in the table.
pub const KEY_BYTES: usize = size_of::<Key>() + 8;
/// Of a string, an array, a map, a closure or a captured variable, besides its contents.
pub const HEADER_BYTES: usize = 80;
/// A shorter string or closure is not worth remembering. Each of its holders is charged a share of it.
const LONG_TEXT: usize = 256;

/// Stands, among an owner's values, for so many bytes that are held for it in another form.
#[derive(Clone, Copy)]
struct Bytes(usize);

/// Growing doubles the room, and half of that is not held against a pack. So it holds at most twice what is counted.
fn counted(length: usize, capacity: usize) -> usize {
    length.max(capacity / 2)
}

/// What these values hold together.
pub(crate) fn footprint_of(values: &[Value]) -> usize {
    let mut footprint = Footprint::default();
    footprint.add_parts(values, 0);
    footprint.bytes
}

impl Meter {
    /// Pays for bytes that Rust keeps for as long as `owner` lasts, such as its code, and has them count as its memory.
    pub fn keep_for(&self, owner: &Owner, bytes: usize) -> Outcome<()> {
        owner.keep(&Value::foreign(Bytes(bytes)));
        self.work_as_for_a_copy(bytes)
    }
}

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
            Value::Array(items) if !items.is_shared() || self.seen.insert(items.address()) => {
                self.add_parts(items, items.room())
            }
            Value::Map(map) if !map.is_shared() || self.seen.insert(map.address()) => {
                self.add_keys(map.keys());
                self.add_parts(map.values(), map.room());
            }
            Value::Closure(closure) if closure.bytes() < LONG_TEXT => {
                self.bytes += closure.bytes().div_ceil(Arc::strong_count(closure));
            }
            Value::Closure(closure) if self.seen.insert(Arc::as_ptr(closure).addr()) => self.bytes += closure.bytes(),
            Value::Foreign(foreign)
                if !foreign.is_shared() || self.seen.insert(std::ptr::from_ref(foreign.get()).addr()) =>
            {
                self.add_foreign(foreign);
            }
            _ => {}
        }
    }

    fn add_foreign(&mut self, foreign: &Foreign) {
        let value = foreign.get();
        self.bytes += HEADER_BYTES;
        if let Ok(bytes) = value.as_blob_ref() {
            self.bytes += counted(bytes.len(), bytes.capacity());
        } else if let Ok(tagged) = value.as_immutable_string_ref() {
            self.add_text(&tagged);
        } else if let Some(items) = value.read_lock::<Items>() {
            self.add(&items.0);
        } else if let Some(fault) = value.read_lock::<Fault>() {
            fault.values().for_each(|value| self.add(value));
        } else if let Some(bytes) = value.read_lock::<Bytes>() {
            self.bytes += bytes.0;
        }
    }

    fn add_parts(&mut self, parts: &[Value], room: usize) {
        self.bytes += HEADER_BYTES + counted(parts.len(), room) * ITEM_BYTES;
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
        let length = counted(text.len(), capacity_of(text));
        if length < LONG_TEXT {
            self.bytes += (HEADER_BYTES + length).div_ceil(text.strong_count());
        } else if self.seen.insert(text.as_ptr().addr()) {
            self.bytes += HEADER_BYTES + length;
        }
    }
}
