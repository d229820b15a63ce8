//! An array that is copied when it is first written to.

use std::ops::{Deref, Range};

use triomphe::Arc;

use super::Value;
use super::extent::Extent;
use super::revision::{Edits, Write, draft_of};

/// Moving this many items takes no time worth saving.
const FEW: usize = 16;
/// Even an empty array may keep room for this many.
const SPARE: usize = 64;

/// Reads as a slice of values.
#[derive(Clone)]
pub struct Array(Arc<Body>);

struct Body {
    items: Vec<Value>,
    /// So many of them are no items, but room at the front. So either end is as quick to change.
    start: usize,
    extent: Extent,
}

impl Clone for Body {
    fn clone(&self) -> Self {
        Self { items: self.items[self.start..].to_vec(), start: 0, extent: self.extent.clone() }
    }
}

impl Body {
    /// The position in `items` that an index means, if that is not before the first item.
    #[inline(always)]
    fn offset(&self, index: i64) -> Option<usize> {
        if index < 0 {
            std::hint::cold_path();
            return usize::try_from(self.items.len() as i64 + index).ok().filter(|offset| *offset >= self.start);
        }
        usize::try_from(self.start as u64 + index as u64).ok()
    }

    #[inline(always)]
    fn shift(&mut self) -> Option<Value> {
        let first = self.items.get_mut(self.start)?.take();
        self.start += 1;
        self.tidy();
        Some(first)
    }

    /// An array that was large must not hold on to its room, which a store would not count.
    #[inline(always)]
    fn tidy(&mut self) {
        let length = self.items.len() - self.start;
        if self.start > length + FEW || self.items.capacity() > 6 * length + SPARE {
            self.give_up_room();
        }
    }

    #[inline(never)]
    fn give_up_room(&mut self) {
        self.items.drain(..std::mem::take(&mut self.start));
        if self.items.capacity() > 4 * self.items.len() + SPARE {
            self.items.shrink_to(2 * self.items.len() + FEW);
        }
    }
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

    /// Whether [`make_own`](Self::make_own) would need no copy, though it is shared.
    pub(crate) fn has_a_spare(&self) -> bool {
        self.extent().revision.has_a_spare()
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
    pub fn edit(&mut self, depth: usize) -> &mut [Value] {
        let body = self.body(Write::From(0), depth);
        &mut body.items[body.start..]
    }

    /// As [`edit`](Self::edit), for one item.
    pub fn item_mut(&mut self, position: usize, depth: usize) -> &mut Value {
        let body = self.body(Write::At(position), depth);
        &mut body.items[body.start + position]
    }

    #[inline]
    pub fn push(&mut self, item: Value) {
        self.body(Write::From(self.len()), item.depth()).items.push(item);
    }

    pub fn insert(&mut self, position: usize, item: Value) {
        let body = self.body(Write::From(position), item.depth());
        if position == 0 && body.start == 0 && body.items.len() > FEW {
            body.start = body.items.len() / 2;
            body.items.splice(..0, std::iter::repeat_n(Value::Unit, body.start));
        }
        if position == 0 && body.start > 0 {
            body.start -= 1;
            body.items[body.start] = item;
        } else {
            body.items.insert(body.start + position, item);
        }
    }

    pub fn remove(&mut self, position: usize) -> Value {
        if position == 0 {
            return self.body(Write::Shift, 0).shift().unwrap_or_default();
        }
        let body = self.body(Write::From(position), 0);
        let item = body.items.remove(body.start + position);
        body.tidy();
        item
    }

    /// Takes these items out. No other has to move if they are at either end.
    pub fn cut(&mut self, span: Range<usize>) -> Vec<Value> {
        if span.start == 0 && span.end < self.len() {
            return span.map(|_| self.remove(0)).collect();
        }
        let body = self.body(Write::From(span.start), 0);
        let removed = body.items.drain(body.start + span.start..body.start + span.end).collect();
        body.tidy();
        removed
    }

    /// Puts items that are no deeper than `depth` in place of those in `span`.
    pub fn splice(&mut self, span: Range<usize>, new: impl IntoIterator<Item = Value>, depth: usize) {
        let body = self.body(Write::From(span.start), depth);
        body.items.splice(body.start + span.start..body.start + span.end, new);
        body.tidy();
    }

    /// Takes out the items of which `is_unwanted` says so, in their order.
    pub fn extract_if(&mut self, is_unwanted: impl FnMut(&mut Value) -> bool) -> Vec<Value> {
        let body = self.body(Write::From(0), 0);
        let removed = body.items.extract_if(body.start.., is_unwanted).collect();
        body.tidy();
        removed
    }

    /// `array[index]`
    #[inline(always)]
    pub(crate) fn item(&self, index: i64) -> Option<&Value> {
        self.0.items.get(self.0.offset(index)?)
    }

    /// For a write that puts in nothing deeper than `depth`, unless that takes a copy or a note.
    #[inline(always)]
    fn in_place(&mut self, depth: usize) -> Option<&mut Body> {
        let body = Arc::get_mut(&mut self.0).filter(|body| !body.extent.revision.is_followed())?;
        body.extent.hold_in_place(depth);
        Some(body)
    }

    #[inline(always)]
    pub(crate) fn item_in_place(&mut self, index: i64, depth: usize) -> Option<&mut Value> {
        let body = self.in_place(depth)?;
        let offset = body.offset(index)?;
        body.items.get_mut(offset)
    }

    /// What its items are at the end of, to be pushed onto.
    #[inline(always)]
    pub(crate) fn end_in_place(&mut self, depth: usize) -> Option<&mut Vec<Value>> {
        Some(&mut self.in_place(depth)?.items)
    }

    #[inline(always)]
    pub(crate) fn pop_in_place(&mut self) -> Option<Value> {
        let body = self.in_place(0)?;
        let last = body.items.get_mut(body.start..)?.last_mut()?.pass_on();
        std::mem::forget(body.items.pop());
        body.tidy();
        Some(last)
    }

    #[inline(always)]
    pub(crate) fn shift_in_place(&mut self) -> Option<Value> {
        self.in_place(0)?.shift()
    }

    pub fn set_tag(&mut self, tag: i32) {
        self.body(Write::From(0), 0).extent.tag = tag;
    }

    pub(crate) fn room(&self) -> usize {
        self.0.items.capacity()
    }

    /// Becomes equal to its own `draft`. The items that were written have been seen to.
    pub(super) fn catch_up(&mut self, draft: &Self, edits: &Edits) {
        self.edit(0);
        let new = draft[edits.kept.len()..].iter().cloned();
        self.splice(edits.kept.end..self.len(), new, draft.extent().depth() - 1);
        for _ in 0..edits.kept.start {
            self.remove(0);
        }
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
        self.0.items.get(self.0.start..).unwrap_or_default()
    }
}

impl From<Vec<Value>> for Array {
    fn from(items: Vec<Value>) -> Self {
        Self(Arc::new(Body { extent: Extent::around(&items), items, start: 0 }))
    }
}

impl FromIterator<Value> for Array {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}
