//! The variables that outlive a call, as whoever copies a game and puts it back sees them.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use crate::Value;
use crate::value::Cell;

/// Stands for a variable that closures share, without keeping it alive.
#[derive(Clone)]
pub struct Variable(Weak<Cell>);

/// The values that variables had before they were written to, while that is watched.
///
/// Time is divided into rounds. Each variable knows the round in which it was made or last written
/// to, so all but the first write in a round cost one comparison, and a variable that is made and
/// freed within a round is never noted.
#[derive(Default)]
pub struct Writes {
    /// 0 while nothing is watched.
    round: std::cell::Cell<u64>,
    last_round: std::cell::Cell<u64>,
    noted: RefCell<Vec<(Variable, Value)>>,
}

impl Variable {
    pub(crate) fn of(cell: &Arc<Cell>) -> Self {
        Self(Arc::downgrade(cell))
    }

    pub fn is_freed(&self) -> bool {
        self.0.strong_count() == 0
    }

    /// Whether an extension's script has made it.
    pub fn is_of_a_script(&self) -> bool {
        self.0.upgrade().is_some_and(|cell| cell.is_of_a_script)
    }

    /// `()` once it is freed.
    pub fn get(&self) -> Value {
        self.0.upgrade().and_then(|cell| cell.get()).unwrap_or_default()
    }

    /// Gives it `value`, and leaves the one that it had in its place. [`Writes`] is not told.
    pub fn swap(&self, value: &mut Value) {
        if let Some(cell) = self.0.upgrade() {
            let old = cell.get().unwrap_or_default();
            cell.set(std::mem::replace(value, old));
        }
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Eq for Variable {}

impl Hash for Variable {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.as_ptr().addr().hash(hasher);
    }
}

impl Writes {
    /// Starts a new round, or stops watching.
    pub fn watch(&self, is_on: bool) {
        self.last_round.set(self.last_round.get() + 1);
        self.round.set(if is_on { self.last_round.get() } else { 0 });
    }

    /// What has been noted, oldest first. To hear of those variables again, start a new round.
    pub fn take(&self) -> Vec<(Variable, Value)> {
        self.noted.take()
    }

    #[inline(always)]
    pub(crate) fn round(&self) -> u64 {
        self.round.get()
    }

    /// Has to be called before each write to a cell.
    #[inline(always)]
    pub(crate) fn prepare(&self, cell: &Arc<Cell>) {
        if cell.round() != self.round() {
            self.note(cell);
        }
    }

    #[cold]
    fn note(&self, cell: &Arc<Cell>) {
        // One that is on loan cannot be written to, and was noted when it was lent.
        let Some(value) = cell.get() else { return };
        cell.set_round(self.round());
        if self.round() != 0 {
            self.noted.borrow_mut().push((Variable::of(cell), value));
        }
    }
}
