//! An array that is copied when it is first written to.

use std::ops::Deref;

use triomphe::Arc;

use super::Value;
use super::extent::Extent;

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

    /// The items, for a write that puts in nothing deeper than `depth`.
    pub fn edit(&mut self, depth: usize) -> &mut Vec<Value> {
        let body = Arc::make_mut(&mut self.0);
        body.extent.hold(depth);
        &mut body.items
    }

    /// As [`edit`](Self::edit), unless that takes a copy.
    #[inline(always)]
    pub fn edit_in_place(&mut self, depth: usize) -> Option<&mut Vec<Value>> {
        let body = Arc::get_mut(&mut self.0)?;
        body.extent.hold(depth);
        Some(&mut body.items)
    }

    pub fn push(&mut self, item: Value) {
        self.edit(item.depth()).push(item);
    }

    pub fn set_tag(&mut self, tag: i32) {
        let extent = &mut Arc::make_mut(&mut self.0).extent;
        extent.hold(0);
        extent.tag = tag;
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
