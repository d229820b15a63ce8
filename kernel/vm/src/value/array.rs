//! An array that is copied when it is first written to.

use std::ops::Deref;

use triomphe::Arc;

use super::Value;
use super::extent::Extent;
use super::revision::{Edits, Write, draft_of};

/// Reads as a slice of values.
#[derive(Clone)]
pub struct Array(Arc<Body>);

#[derive(Clone)]
struct Body {
    items: Vec<Value>,
    extent: Extent,
}

impl Array {
    #[inline(always)]
    pub fn extent(&self) -> &Extent {
        &self.0.extent
    }

    /// Whether a write would have to copy it first.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        !self.0.is_unique()
    }

    /// The same for all copies that still share their items.
    pub fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// Gives it items that no other holder has, and says how many had to be copied for that.
    #[inline]
    pub fn make_own(&mut self) -> usize {
        if self.is_shared() { self.unshare() } else { 0 }
    }

    fn unshare(&mut self) -> usize {
        let (draft, is_a_copy) =
            draft_of(self.extent(), self.len(), || Value::Array(Self(Arc::new(Body::clone(&self.0)))));
        if let Value::Array(draft) = draft {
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

    /// The items, for a write that puts in nothing deeper than `depth`.
    pub fn edit(&mut self, depth: usize) -> &mut Vec<Value> {
        self.edit_from(0, depth)
    }

    /// As [`edit`](Self::edit), for one that leaves the items before `position` as they are.
    pub fn edit_from(&mut self, position: usize, depth: usize) -> &mut Vec<Value> {
        &mut self.body(Write::From(position), depth).items
    }

    /// As [`edit`](Self::edit), for one item.
    pub fn item_mut(&mut self, position: usize, depth: usize) -> &mut Value {
        &mut self.body(Write::At(position), depth).items[position]
    }

    /// As [`edit`](Self::edit), unless that takes a copy or a note.
    #[inline(always)]
    pub fn edit_in_place(&mut self, depth: usize) -> Option<&mut Vec<Value>> {
        let body = Arc::get_mut(&mut self.0).filter(|body| !body.extent.revision.is_followed())?;
        body.extent.hold(depth);
        Some(&mut body.items)
    }

    pub fn push(&mut self, item: Value) {
        self.edit_from(self.len(), item.depth()).push(item);
    }

    pub fn remove(&mut self, position: usize) -> Value {
        self.body(if position == 0 { Write::Shift } else { Write::From(position) }, 0).items.remove(position)
    }

    pub fn set_tag(&mut self, tag: i32) {
        self.body(Write::From(0), 0).extent.tag = tag;
    }

    pub(super) fn room(&self) -> usize {
        self.0.items.capacity()
    }

    /// Becomes equal to its own `draft`. The items that were written have been seen to.
    pub(super) fn catch_up(&mut self, draft: &Self, edits: &Edits) {
        self.edit(0).truncate(edits.kept.end);
        for _ in 0..edits.kept.start {
            self.remove(0);
        }
        self.edit(draft.extent().depth() - 1).extend_from_slice(&draft[edits.kept.len()..]);
    }

    /// The position that an index means. A negative one counts from the end.
    #[inline(always)]
    pub fn position(length: usize, index: i64) -> Option<usize> {
        let from_start = if index < 0 { index + length as i64 } else { index };
        usize::try_from(from_start).ok().filter(|position| *position < length)
    }
}

impl Deref for Array {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

impl From<Vec<Value>> for Array {
    fn from(items: Vec<Value>) -> Self {
        Self(Arc::new(Body { extent: Extent::around(&items), items }))
    }
}

impl FromIterator<Value> for Array {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}
