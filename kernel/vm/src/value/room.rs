//! The room that a string or a blob keeps after it has been cut short.
//!
//! Stores, queues and definitions count a value by its length. So no value may hold much more than that.

use rhai::{Blob, Identifier, ImmutableString};

use super::Value;

/// Growing doubles the room, so a value that grows and shrinks by turns stays below this.
fn is_wasteful(length: usize, capacity: usize) -> bool {
    capacity / 4 > length + 16
}

pub fn capacity_of(text: &ImmutableString) -> usize {
    AsRef::<Identifier>::as_ref(text).capacity()
}

#[inline]
pub fn give_up_room_in(text: &mut ImmutableString) {
    if is_wasteful(text.len(), capacity_of(text)) {
        *text = text.as_str().into();
    }
}

impl Value {
    /// Has a string or a blob hold no more than four times its length.
    #[inline]
    pub(crate) fn give_up_room(&mut self) {
        match self {
            Self::Text(text) => give_up_room_in(text),
            Self::Foreign(foreign) if foreign.get().is_blob() && !foreign.is_shared() => {
                if let Some(mut bytes) = foreign.get_mut().write_lock::<Blob>()
                    && is_wasteful(bytes.len(), bytes.capacity())
                {
                    // A copy, since an allocator may keep the whole of a block that is shrunk in place.
                    *bytes = bytes.to_vec();
                }
            }
            _ => {}
        }
    }
}
