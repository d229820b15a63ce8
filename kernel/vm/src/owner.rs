//! The lifetime of one load of a pack, or of an extension's script, and the variables that it holds.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use spin::Yield;
use spin::mutex::SpinMutex;

use super::meter::{MemoryAccount, TimeAccount};
use super::value::{Cell, Value};
use crate::{Limits, Variable};

/// The name of an owner: for a pack, its id.
pub type OwnerName = Arc<str>;

/// What code, variables, timers and subscriptions belong to, and end with.
pub struct Owner {
    pub name: OwnerName,
    retired: AtomicBool,
    /// Its save could not be opened, so none of its handlers run in this world.
    sitting_out: AtomicBool,
    /// `None` if they are the meter's. How deep calls and values nest is always the meter's to say.
    pub(crate) limits: Option<Limits>,
    pub(crate) time: TimeAccount,
    pub(crate) memory: MemoryAccount,
    /// Bytes in the outlines of the functions that its waiting ones call.
    pub(crate) outlined: AtomicUsize,
    held: SpinMutex<Held, Yield>,
}

/// All that outlives a call. It is listed so that it can be measured, and so that the cycles
/// which closures form can be cut when the owner goes.
#[derive(Default)]
struct Held {
    /// Weak, so that a variable is freed with its last closure. Dead ones stay until the next pruning.
    cells: Vec<Weak<Cell>>,
    prune_at: usize,
    /// Constants and exports.
    fixed: Vec<Value>,
    /// What Rust code is holding for it.
    counted: Vec<Weak<Value>>,
}

/// The values that an owner's variables had at one moment. It keeps the variables alive.
pub struct SavedVariables(pub(crate) Vec<(Arc<Cell>, Value)>);

impl SavedVariables {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In the order in which they were made.
    pub fn iter(&self) -> impl Iterator<Item = (Variable, Value)> {
        self.0.iter().map(|(cell, value)| (Variable::of(cell), value.clone()))
    }

    /// Keeps the variables, and lets go of their values.
    #[must_use]
    pub fn without_values(self) -> Self {
        Self(self.0.into_iter().map(|(cell, _)| (cell, Value::Unit)).collect())
    }
}

impl Owner {
    pub fn new(name: OwnerName) -> Arc<Self> {
        Self::with_limits(name, None)
    }

    /// With time, memory and captures of its own.
    pub fn with_limits(name: OwnerName, limits: Option<Limits>) -> Arc<Self> {
        Arc::new(Self {
            name,
            retired: AtomicBool::new(false),
            sitting_out: AtomicBool::new(false),
            limits,
            time: TimeAccount::default(),
            memory: MemoryAccount::default(),
            outlined: AtomicUsize::new(0),
            held: SpinMutex::new(Held::default()),
        })
    }

    pub fn retire(&self) {
        self.retired.store(true, Relaxed);
    }

    /// Undoes [`retire`](Self::retire), in order to play its time again.
    pub fn revive(&self) {
        self.retired.store(false, Relaxed);
    }

    #[inline]
    pub fn is_retired(&self) -> bool {
        self.retired.load(Relaxed)
    }

    pub fn sit_out(&self, out: bool) {
        self.sitting_out.store(out, Relaxed);
    }

    #[inline]
    pub fn is_sitting_out(&self) -> bool {
        self.sitting_out.load(Relaxed)
    }

    /// Every variable that outlives a call and can still change. It copies no array or map.
    pub fn save_variables(&self) -> SavedVariables {
        let held = self.held.lock();
        let variables = held.cells.iter().filter_map(Weak::upgrade).filter(|cell| !cell.is_constant);
        SavedVariables(variables.filter_map(|cell| Some((cell.clone(), cell.get()?))).collect())
    }

    /// Takes on a variable that closures share, unless there are `limit` already.
    pub(crate) fn adopt(&self, cell: &Arc<Cell>, limit: usize) -> bool {
        let held = &mut *self.held.lock();
        if held.cells.len() >= held.prune_at {
            held.cells.retain(|cell| cell.strong_count() > 0);
            if held.cells.len() >= limit {
                return false;
            }
            held.prune_at = (held.cells.len() * 2).max(16).min(limit);
            // Just below the limit, there would otherwise be a pruning for each new one.
            held.prune_at = held.prune_at.max(held.cells.len() + held.cells.len() / 16);
        }
        held.cells.push(Arc::downgrade(cell));
        true
    }

    /// Makes all of its variables those of `heir`, and returns them.
    pub(crate) fn hand_over_to(&self, heir: &Self) -> Vec<Arc<Cell>> {
        let cells = std::mem::take(&mut self.held.lock().cells);
        let cells = Vec::from_iter(cells.iter().filter_map(Weak::upgrade));
        for cell in &cells {
            heir.adopt(cell, usize::MAX);
        }
        cells
    }

    /// Takes on a constant or an export.
    pub(crate) fn keep(&self, value: &Value) {
        if !value.is_plain() {
            self.held.lock().fixed.push(value.clone());
        }
    }

    /// Has a value that Rust code holds count as this owner's memory, until the result is dropped.
    #[must_use]
    pub fn count(&self, value: Value) -> Arc<Value> {
        let (value, counted) = (Arc::new(value), &mut self.held.lock().counted);
        if counted.len() == counted.capacity() {
            counted.retain(|value| value.strong_count() > 0);
            counted.reserve(counted.len());
        }
        counted.push(Arc::downgrade(&value));
        value
    }

    pub(crate) fn for_each_value(&self, mut visit: impl FnMut(&Value)) {
        let held = self.held.lock();
        held.fixed.iter().for_each(&mut visit);
        held.counted.iter().filter_map(Weak::upgrade).for_each(|value| visit(&value));
        for cell in held.cells.iter().filter_map(Weak::upgrade) {
            visit(&cell.contents());
        }
    }
}

/// Every cycle passes through a variable that was written to after its closure was made.
impl Drop for Held {
    fn drop(&mut self) {
        for cell in self.cells.iter().filter_map(Weak::upgrade).filter(|cell| !cell.is_constant) {
            cell.set(Value::Unit);
        }
    }
}
