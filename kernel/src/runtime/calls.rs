//! The calls that are under way, and what packs have used within them.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use foldhash::HashMap;

use super::Atomic;
use crate::budgets::Spent;
use crate::convert::Record;
use crate::event::Cause;
use crate::pack::PackId;

/// None of it outlasts a call from the host, so none of it is part of the game's state.
#[derive(Default)]
pub(crate) struct Calls {
    pub stack: CallStack,
    pub spending: RefCell<Spending>,
    /// Calls from the host that have not returned.
    pub entered: Cell<u32>,
    pub in_host_subscriber: Cell<bool>,
    /// While a closure of the host's runs that no script has called: whose event it has, and how many files were running.
    pub sender: RefCell<Option<(Option<PackId>, usize)>>,
    /// The running host function has been given a handler's failure.
    pub host_knows_of_a_failure: Cell<bool>,
    /// See [`Waiting::earlier_waits`](crate::state::Waiting::earlier_waits). It is that of the event which is being delivered.
    pub earlier_waits: Cell<u32>,
    /// Innermost last.
    pub atomic: RefCell<Vec<Atomic>>,
    /// A `pack.init` has asked for a save, which has to wait for its end.
    pub init_wants_a_save: Cell<bool>,
    cause: RefCell<Option<Cause>>,
    /// That of the host's last call. One inside another makes its own.
    record: RefCell<Record>,
}

impl Calls {
    /// The test or hook that has brought about what is running.
    #[inline]
    pub fn cause(&self) -> Option<Cause> {
        self.cause.borrow().clone()
    }

    /// Whether what is running may change the save.
    #[inline]
    pub fn may_write(&self) -> bool {
        self.cause.borrow().as_ref().is_none_or(|cause| cause.write_refusal().is_none())
    }

    pub fn with_cause<T>(&self, cause: Option<Cause>, run: impl FnOnce() -> T) -> T {
        let outer = self.cause.replace(cause);
        let result = run();
        self.cause.replace(outer);
        result
    }

    /// Lends a record for the payload of a call from the host.
    #[inline]
    pub fn with_record<T>(&self, run: impl FnOnce(&mut Record) -> T) -> T {
        let (mut kept, mut fresh) = (self.record.try_borrow_mut().ok(), None);
        let record = kept.as_deref_mut().unwrap_or_else(|| fresh.insert(Record::default()));
        let result = run(record);
        record.release();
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
    steps_elsewhere: u64,
    /// Once it has ended: all of its steps but those.
    pub own_steps: u64,
    /// Once it has ended: all of its time but that. `None` if it was not timed, since it is known to be quick.
    pub own_time: Option<Duration>,
}

/// The notes of the innermost call into a script. Each call keeps those of the one around it.
#[derive(Default)]
pub(crate) struct CallStack {
    is_in_a_call: Cell<bool>,
    stormed: Cell<bool>,
    elsewhere: Cell<Duration>,
    steps_elsewhere: Cell<u64>,
    has_waited_for_disk: Cell<bool>,
}

impl Spending {
    pub fn of(&mut self, pack: &PackId) -> &mut Spent {
        let (chain, spent) = self.by_pack.entry(pack.clone()).or_default();
        if std::mem::replace(chain, self.chain) != self.chain {
            spent.events = 0;
        }
        spent
    }

    /// Every event has been delivered, so those that follow have another cause, and are no part of a storm with them.
    pub fn end_chain(&mut self) {
        self.chain += 1;
    }

    #[inline]
    pub fn reset(&mut self) {
        // Clearing even an empty map takes time in proportion to its capacity.
        if !self.by_pack.is_empty() {
            self.by_pack.clear();
        }
    }
}

impl CallStack {
    /// Returns the notes of the call around the new one, if there is one, for [`end`](Self::end) to put back.
    #[inline]
    pub fn begin(&self) -> Option<CallNotes> {
        let (stormed, elsewhere, steps_elsewhere) =
            (self.stormed.take(), self.elsewhere.take(), self.steps_elsewhere.take());
        let outer = CallNotes { stormed, elsewhere, steps_elsewhere, ..CallNotes::default() };
        if self.is_in_a_call.replace(true) {
            return Some(outer);
        }
        self.has_waited_for_disk.set(false);
        None
    }

    /// Ends the innermost call, which `took` that long and so many `steps` in all.
    #[inline]
    pub fn end(&self, outer: Option<CallNotes>, took: Option<Duration>, steps: u64) -> CallNotes {
        let (stormed, elsewhere, steps_elsewhere) =
            (self.stormed.get(), self.elsewhere.get(), self.steps_elsewhere.get());
        self.is_in_a_call.set(outer.is_some());
        if let Some(outer) = outer {
            self.stormed.set(outer.stormed);
            self.elsewhere.set(outer.elsewhere.saturating_add(took.unwrap_or_default()));
            self.steps_elsewhere.set(outer.steps_elsewhere + steps);
        }
        let (own_time, own_steps) =
            (took.map(|took| took.saturating_sub(elsewhere)), steps.saturating_sub(steps_elsewhere));
        CallNotes { stormed, elsewhere, steps_elsewhere, own_steps, own_time }
    }

    pub fn note_storm(&self) {
        self.stormed.set(true);
    }

    pub fn note_time_elsewhere(&self, time: Duration) {
        self.elsewhere.update(|sum| sum.saturating_add(time));
    }

    /// Notes a wait for the disk, and says whether it is the first in the outermost call.
    pub fn begin_disk_wait(&self) -> bool {
        !self.has_waited_for_disk.replace(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_storm_stays_with_its_call_and_time_is_taken_off_the_caller() {
        let calls = CallStack::default();
        calls.note_storm();
        let (first, second) = (calls.begin(), calls.begin());
        calls.note_storm();
        let (inner, outer) = (calls.end(second, Some(SECOND), 10), calls.end(first, Some(SECOND * 3), 15));
        assert_eq!((inner.own_steps, outer.own_steps), (10, 5));
        assert_eq!((inner.stormed, inner.own_time), (true, Some(SECOND)));
        assert_eq!((outer.stormed, outer.own_time), (false, Some(SECOND * 2)));
    }

    #[test]
    fn each_outermost_call_has_one_first_wait() {
        let calls = CallStack::default();
        for _ in 0..2 {
            let first = calls.begin();
            assert!(calls.begin_disk_wait());
            let second = calls.begin();
            assert!(!calls.begin_disk_wait());
            calls.end(second, None, 0);
            calls.end(first, None, 0);
        }
    }
}
