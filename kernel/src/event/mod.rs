//! What scripts register to be called later: subscriptions, timers, actions, keys and live values.
//!
//! These are only the records and their order. `runtime` does the calling.

mod key;
mod registration;
mod timers;

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

pub use key::split_line;
pub(crate) use key::{ESCAPE, key_name};
pub(crate) use registration::{Action, Binding, Exposed, Handle, Registered, Registration, Subscription, Timer};
pub(crate) use timers::{Armed, Timers};

use crate::script::Callback;

pub(crate) const TICK: &str = "tick";
pub(crate) const WORLD_READY: &str = "world.ready";
pub(crate) const WORLD_LEFT: &str = "world.left";
pub(crate) const PACK_INIT: &str = "pack.init";
pub(crate) const PACK_RELOADED: &str = "pack.reloaded";
pub(crate) const KERNEL: [&str; 5] = [TICK, WORLD_READY, WORLD_LEFT, PACK_INIT, PACK_RELOADED];

/// Whether `name` has the form `pack:name`.
pub(crate) fn is_pack_event(name: &str) -> bool {
    name.split_once(':').is_some_and(|(pack, name)| crate::pack::is_pack_id(pack) && crate::pack::is_name(name))
}

/// A callback with its record of service.
pub(crate) struct Handler {
    pub callback: Callback,
    failures_in_a_row: AtomicU32,
    off: AtomicBool,
    /// Nanoseconds spent in it.
    busy: AtomicU64,
    calls: AtomicU64,
}

// Only the host's thread writes these. They are atomic so that a generation can be shared.
impl Handler {
    pub fn new(callback: Callback) -> Self {
        let (failures_in_a_row, off, busy, calls) = Default::default();
        Self { callback, failures_in_a_row, off, busy, calls }
    }

    pub fn is_off(&self) -> bool {
        self.off.load(Relaxed)
    }

    pub fn switch_off(&self) {
        self.off.store(true, Relaxed);
    }

    /// Forgets its failures, and switches it on again.
    pub fn forgive(&self) {
        self.failures_in_a_row.store(0, Relaxed);
        self.off.store(false, Relaxed);
    }

    pub fn succeeded(&self) {
        self.failures_in_a_row.store(0, Relaxed);
    }

    /// Returns how many calls in a row have now failed.
    pub fn failed(&self) -> u32 {
        self.failures_in_a_row.fetch_add(1, Relaxed) + 1
    }

    pub fn charge(&self, nanoseconds: u64) {
        self.busy.store(self.busy.load(Relaxed) + nanoseconds, Relaxed);
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
    }

    /// Nanoseconds and calls so far.
    pub fn usage(&self) -> (u64, u64) {
        (self.busy.load(Relaxed), self.calls.load(Relaxed))
    }
}
