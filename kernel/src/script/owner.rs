//! The lifetime of one load of a pack, or of an extension's script.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

use parking_lot::Mutex;
use rhai::Dynamic;

use crate::pack::PackId;

/// A variable that closures share.
type Cell = Arc<RwLock<Dynamic>>;

/// What code, variables, timers and subscriptions belong to, and end with.
pub(crate) struct Owner {
    pub name: PackId,
    retired: AtomicBool,
    /// Its save could not be opened, so none of its handlers run in this world.
    sitting_out: AtomicBool,
    cells: Mutex<Cells>,
}

/// Every captured variable, oldest first. Holding them here lets cycles be cut when the owner
/// goes, and lets a long chain of closures be freed one link at a time instead of by recursion.
#[derive(Default)]
struct Cells {
    all: Vec<Cell>,
    prune_at: usize,
}

impl Owner {
    pub fn new(name: PackId) -> Arc<Self> {
        let (retired, sitting_out, cells) = Default::default();
        Arc::new(Self { name, retired, sitting_out, cells })
    }

    pub fn retire(&self) {
        self.retired.store(true, Relaxed);
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Relaxed)
    }

    pub fn sit_out(&self, out: bool) {
        self.sitting_out.store(out, Relaxed);
    }

    pub fn is_sitting_out(&self) -> bool {
        self.sitting_out.load(Relaxed)
    }

    /// Turns `variable` into one that closures can share, unless there are `limit` already.
    pub(super) fn share(&self, variable: &mut Dynamic, limit: usize) -> bool {
        let mut cells = self.cells.lock();
        if cells.all.len() >= cells.prune_at {
            cells.prune();
            if cells.all.len() >= limit {
                return false;
            }
        }
        let cell = Arc::new(RwLock::new(variable.take()));
        cells.all.push(cell.clone());
        *variable = cell.into();
        true
    }

    /// Makes variables usable again that a panic left locked.
    pub(super) fn recover(&self) {
        self.cells.lock().all.iter().for_each(|cell| cell.clear_poison());
    }
}

impl Cells {
    fn prune(&mut self) {
        let mut kept = Vec::new();
        while let Some(cell) = self.all.pop() {
            if Arc::strong_count(&cell) > 1 {
                kept.push(cell);
            }
        }
        kept.reverse();
        self.prune_at = kept.len() + (kept.len() / 2).max(16);
        self.all = kept;
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        for cell in &self.all {
            cell.clear_poison();
            let emptied = cell.try_write().map(|mut value| value.take());
            drop(emptied);
        }
    }
}
