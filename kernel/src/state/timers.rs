//! The host's clock, and the pending timers in the order in which they fall due.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::{Ending, Living};
use crate::pack::PackId;

/// The sum of the host's updates. A world has a clock of its own, which is saved.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    pub now: Duration,
    pub ticks: i64,
}

/// When a timer fires.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub due: Duration,
    pub turn: Turn,
}

/// The order of timers that are due together. It does not depend on which pack was reloaded last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Turn {
    /// Declared by the pack of this rank in the load order.
    Declared {
        rank: usize,
        number: u64,
    },
    Later {
        number: u64,
    },
}

/// An update looks only at the first entry, so timers that are not due cost nothing.
pub(crate) struct Timers<T> {
    pending: BTreeMap<Slot, Living<T>>,
    /// Of the timer that was armed last.
    number: u64,
    /// Cancelled ones count until they are swept.
    count_by_pack: HashMap<PackId, usize>,
}

impl Clock {
    pub fn after(self, dt: Duration) -> Self {
        Self { now: self.now.saturating_add(dt), ticks: self.ticks + 1 }
    }
}

impl<T> Timers<T> {
    pub fn new() -> Self {
        Self { pending: BTreeMap::new(), number: 0, count_by_pack: HashMap::new() }
    }

    pub fn arm_declared(&mut self, due: Duration, rank: usize, timer: Living<T>) {
        self.number += 1;
        self.put(Slot { due, turn: Turn::Declared { rank, number: self.number } }, timer);
    }

    pub fn arm(&mut self, due: Duration, timer: Living<T>) {
        self.number += 1;
        self.put(Slot { due, turn: Turn::Later { number: self.number } }, timer);
    }

    /// A repeating timer is put back with the turn that it had.
    pub fn put(&mut self, slot: Slot, timer: Living<T>) {
        *self.count_by_pack.entry(timer.lifetime.owner.name.clone()).or_default() += 1;
        self.pending.insert(slot, timer);
    }

    /// The last slot of an update at `now`. Timers that are armed from here on come after it, and so
    /// wait for the next update, however short they are.
    pub fn last_slot(&self, now: Duration) -> Slot {
        Slot { due: now, turn: Turn::Later { number: self.number } }
    }

    /// Takes out the first timer, unless it comes after `last`.
    pub fn pop_due(&mut self, last: Slot) -> Option<(Slot, Living<T>)> {
        let (slot, timer) = self.pending.first_entry().filter(|first| *first.key() <= last)?.remove_entry();
        self.count_out(&timer);
        Some((slot, timer))
    }

    pub fn has_room(&mut self, pack: &str, limit: usize) -> bool {
        if self.count(pack) >= limit {
            self.sweep(Ending::Expired);
        }
        self.count(pack) < limit
    }

    fn count(&self, pack: &str) -> usize {
        self.count_by_pack.get(pack).copied().unwrap_or(0)
    }

    fn count_out(&mut self, timer: &Living<T>) {
        if let Some(count) = self.count_by_pack.get_mut(&timer.lifetime.owner.name) {
            *count -= 1;
        }
    }

    /// Takes out the timers that end with `ending`.
    pub fn sweep(&mut self, ending: Ending) -> Vec<Living<T>> {
        let ended = self.pending.extract_if(.., |_, timer| timer.lifetime.ends_with(ending));
        let ended: Vec<_> = ended.map(|(_, timer)| timer).collect();
        for timer in &ended {
            self.count_out(timer);
        }
        ended
    }

    /// Takes out the timers that packs made while they loaded.
    pub fn drop_declared(&mut self) {
        let declared: Vec<_> =
            self.pending.extract_if(.., |slot, _| matches!(slot.turn, Turn::Declared { .. })).collect();
        for (_, timer) in &declared {
            self.count_out(timer);
        }
    }

    /// Follows a change of the load order.
    pub fn reorder(&mut self, rank_of: impl Fn(&PackId) -> usize) {
        for (mut slot, timer) in std::mem::take(&mut self.pending) {
            if let Turn::Declared { rank, .. } = &mut slot.turn {
                *rank = rank_of(&timer.lifetime.owner.name);
            }
            self.pending.insert(slot, timer);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Living<T>> {
        self.pending.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::Span;
    use crate::state::lifetime::tests::living;
    use rekindle_vm::Owner;

    const SECOND: Duration = Duration::from_secs(1);

    fn due(timers: &mut Timers<&'static str>, last: Slot) -> Vec<&'static str> {
        std::iter::from_fn(|| timers.pop_due(last)).map(|(_, timer)| timer.item).collect()
    }

    #[test]
    fn timers_that_are_due_together_go_by_load_order_and_then_by_age() {
        let (a, b) = (Owner::new("a".into()), Owner::new("b".into()));
        let mut timers = Timers::new();
        timers.arm(SECOND, living("later", &a, Span::World));
        timers.arm_declared(SECOND, 0, living("b", &b, Span::Code));
        timers.arm_declared(SECOND, 1, living("a1", &a, Span::Code));
        timers.arm_declared(SECOND, 1, living("a2", &a, Span::Code));
        timers.arm(SECOND * 2, living("not yet", &a, Span::World));
        timers.reorder(|pack| usize::from(**pack == *"b"));
        let last = timers.last_slot(SECOND);
        timers.arm(SECOND, living("armed meanwhile", &a, Span::World));
        assert_eq!(due(&mut timers, last), ["a1", "a2", "b", "later"]);
    }

    #[test]
    fn a_cancelled_timer_makes_room() {
        let (owner, mut timers) = (Owner::new("a".into()), Timers::new());
        let timer = living("x", &owner, Span::World);
        timers.arm(SECOND, timer.clone());
        assert!(!timers.has_room("a", 1));
        timer.lifetime.handle.unwrap().cancel();
        assert!(timers.has_room("a", 1));
    }
}
