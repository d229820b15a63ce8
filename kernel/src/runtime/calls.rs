//! The calls that are under way, and what packs have used within them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use super::Atomic;
use crate::budgets::Spent;
use crate::event::Cause;
use crate::pack::PackId;

/// None of it outlasts a call from the host, so none of it is part of the game's state.
#[derive(Default)]
pub(crate) struct Calls {
    pub stack: RefCell<CallStack>,
    pub spending: RefCell<Spending>,
    /// Calls from the host that have not returned.
    pub entered: Cell<u32>,
    pub in_host_subscriber: Cell<bool>,
    /// Innermost last.
    pub atomic: RefCell<Vec<Atomic>>,
    /// A `pack.init` has asked for a save, which has to wait for its end.
    pub init_wants_a_save: Cell<bool>,
    cause: RefCell<Option<Cause>>,
}

impl Calls {
    /// The test or hook that has brought about what is running.
    #[inline]
    pub fn cause(&self) -> Option<Cause> {
        self.cause.borrow().clone()
    }

    pub fn with_cause<T>(&self, cause: Option<Cause>, run: impl FnOnce() -> T) -> T {
        let outer = self.cause.replace(cause);
        let result = run();
        self.cause.replace(outer);
        result
    }

    /// Whether what is running may yet be undone.
    #[inline]
    pub fn is_atomic(&self) -> bool {
        !self.atomic.borrow().is_empty()
    }
}

/// What each pack has used within one call from the host.
#[derive(Default)]
pub(crate) struct Spending {
    by_pack: HashMap<PackId, (u64, Spent)>,
    /// Counts the times that the queue has run dry. Each pack's entry has the number that it was last used at.
    chain: u64,
}

/// What has happened in one call into a script. It ends with that call, and so can never be held
/// against another.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallNotes {
    /// It was stopped for setting off a storm.
    pub stormed: bool,
    /// The time that went to handlers which it called, and to waiting for the disk.
    elsewhere: Duration,
    /// In all, once it has ended.
    took: Duration,
}

/// The calls into scripts that have not returned, innermost last.
#[derive(Default)]
pub(crate) struct CallStack {
    stack: Vec<CallNotes>,
    has_waited_for_disk: bool,
}

impl Spending {
    pub fn of(&mut self, pack: &PackId) -> &mut Spent {
        let (chain, spent) = self.by_pack.entry(pack.clone()).or_default();
        if std::mem::replace(chain, self.chain) != self.chain {
            (spent.events, spent.event_time) = (0, Duration::ZERO);
        }
        spent
    }

    /// Every event has been delivered, so those that follow have another cause, and are no part of a storm with them.
    pub fn end_chain(&mut self) {
        self.chain += 1;
    }

    pub fn reset(&mut self) {
        // Clearing even an empty map takes time in proportion to its capacity.
        if !self.by_pack.is_empty() {
            self.by_pack.clear();
        }
    }
}

impl CallNotes {
    #[inline]
    pub fn own_time(&self) -> Duration {
        self.took.saturating_sub(self.elsewhere)
    }
}

impl CallStack {
    #[inline]
    pub fn begin(&mut self) {
        if self.stack.is_empty() {
            self.has_waited_for_disk = false;
        }
        self.stack.push(CallNotes::default());
    }

    /// Ends the innermost call, which `took` that long in all.
    #[inline]
    pub fn end(&mut self, took: Duration) -> CallNotes {
        let notes = self.stack.pop().unwrap_or_default();
        self.note_time_elsewhere(took);
        CallNotes { took, ..notes }
    }

    pub fn note_storm(&mut self) {
        if let Some(innermost) = self.stack.last_mut() {
            innermost.stormed = true;
        }
    }

    pub fn note_time_elsewhere(&mut self, time: Duration) {
        if let Some(innermost) = self.stack.last_mut() {
            innermost.elsewhere += time;
        }
    }

    /// Notes a wait for the disk, and says whether it is the first in the outermost call.
    pub fn begin_disk_wait(&mut self) -> bool {
        !std::mem::replace(&mut self.has_waited_for_disk, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_storm_stays_with_its_call_and_time_is_taken_off_the_caller() {
        let mut calls = CallStack::default();
        calls.note_storm();
        calls.begin();
        calls.begin();
        calls.note_storm();
        let (inner, outer) = (calls.end(SECOND), calls.end(SECOND * 3));
        assert_eq!((inner.stormed, inner.elsewhere), (true, Duration::ZERO));
        assert_eq!((outer.stormed, outer.elsewhere), (false, SECOND));
    }

    #[test]
    fn each_outermost_call_has_one_first_wait() {
        let mut calls = CallStack::default();
        for _ in 0..2 {
            calls.begin();
            assert!(calls.begin_disk_wait());
            calls.begin();
            assert!(!calls.begin_disk_wait());
            calls.end(SECOND);
            calls.end(SECOND);
        }
    }
}
