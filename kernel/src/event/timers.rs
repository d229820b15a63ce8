//! Pending timers, in the order in which they fall due.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::Timer;
use crate::pack::PackId;

/// A timer that is waiting, with whatever the runtime wants back when it fires.
pub(crate) struct Armed<C> {
    pub timer: Arc<Timer>,
    /// Made while its pack loaded, so that it outlives the world.
    pub declared: bool,
    pub cause: C,
}

/// An update looks only at the first entry, so timers that are not due cost nothing.
pub(crate) struct Timers<C> {
    /// By due time, then by the order of arming.
    pending: BTreeMap<(Duration, u64), Armed<C>>,
    armed: u64,
    by_pack: HashMap<PackId, usize>,
}

impl<C> Timers<C> {
    pub fn new() -> Self {
        Self { pending: BTreeMap::new(), armed: 0, by_pack: HashMap::new() }
    }

    pub fn arm(&mut self, due: Duration, armed: Armed<C>) {
        self.armed += 1;
        self.arm_again((due, self.armed), armed);
    }

    /// Arms a repeating timer under the number that it had, so that it keeps its turn.
    pub fn arm_again(&mut self, slot: (Duration, u64), armed: Armed<C>) {
        *self.by_pack.entry(armed.timer.owner.name.clone()).or_default() += 1;
        self.pending.insert(slot, armed);
    }

    /// The number of the timer that was armed last.
    pub fn newest(&self) -> u64 {
        self.armed
    }

    /// How many timers `pack` has, cancelled ones included until they are removed.
    pub fn count(&self, pack: &str) -> usize {
        self.by_pack.get(pack).copied().unwrap_or(0)
    }

    /// Takes out the first timer, unless its due time and number come after `until`.
    pub fn pop_due(&mut self, until: (Duration, u64)) -> Option<((Duration, u64), Armed<C>)> {
        let (slot, armed) = self.pending.first_entry().filter(|first| *first.key() <= until)?.remove_entry();
        self.forget(&armed);
        Some((slot, armed))
    }

    /// Takes out the timers that `which` picks, with their due times.
    pub fn remove(&mut self, mut which: impl FnMut(&Armed<C>) -> bool) -> Vec<(Duration, Armed<C>)> {
        let removed: Vec<_> =
            self.pending.extract_if(.., |_, armed| which(armed)).map(|((due, _), it)| (due, it)).collect();
        removed.iter().for_each(|(_, armed)| self.forget(armed));
        removed
    }

    pub fn iter(&self) -> impl Iterator<Item = &Armed<C>> {
        self.pending.values()
    }

    fn forget(&mut self, armed: &Armed<C>) {
        if let Some(count) = self.by_pack.get_mut(&armed.timer.owner.name) {
            *count -= 1;
        }
    }
}
