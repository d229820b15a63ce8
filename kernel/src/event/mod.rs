//! What scripts register to be called later: subscriptions, timers, actions, keys and live values.
//!
//! These are only the records. `state` keeps them in order, and `runtime` does the calling.

use rekindle_vm::Callback;

mod handle;
mod health;
mod key;
mod registration;

pub(crate) use handle::Handle;
pub(crate) use health::{Failure, Health, OffReason, RecordKey, Vitals};
pub use key::split_line;
pub(crate) use key::{ESCAPE, key_name};
pub(crate) use registration::{Action, Exposed, KeyBinding, Registered, Registration, Subscription, Timer};

pub(crate) const TICK: &str = "tick";
pub(crate) const WORLD_READY: &str = "world.ready";
pub(crate) const WORLD_LEFT: &str = "world.left";
pub(crate) const PACK_INIT: &str = "pack.init";
pub(crate) const PACK_RELOADED: &str = "pack.reloaded";
/// A host may have an event of this name, which then stays its own.
pub(crate) const TASK_LOST: &str = "task.lost";
pub(crate) const KERNEL: [&str; 5] = [TICK, WORLD_READY, WORLD_LEFT, PACK_INIT, PACK_RELOADED];
/// The kernel's too, unless the host has declared an event of this name.
pub(crate) const CONTENT_CHANGED: &str = "content.changed";

/// Whether `name` has the form `pack:name`.
pub(crate) fn is_pack_event(name: &str) -> bool {
    name.split_once(':').is_some_and(|(pack, name)| crate::pack::is_pack_id(pack) && crate::pack::is_name(name))
}

/// A script's closure that the kernel calls, with how it has fared so far.
pub(crate) struct Handler {
    pub callback: Callback,
    pub vitals: Vitals,
}

impl Handler {
    pub fn new(callback: Callback) -> Self {
        Self { callback, vitals: Vitals::default() }
    }

    pub fn is_off(&self) -> bool {
        self.vitals.off_reason().is_some()
    }
}

impl health::Code for Callback {
    fn is_same(&self, other: &Self) -> bool {
        self.is_same_code(other)
    }
}
