//! What scripts register to be called later: subscriptions, timers, actions, keys and live values.
//!
//! These are only the records. `state` keeps them in order, and `runtime` does the calling.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rekindle_vm::{Callback, Value};

mod cause;
mod failures;
mod handle;
mod key;
mod registration;

pub use cause::Cause;
pub(crate) use handle::Handle;
pub use key::split_line;
pub(crate) use key::{ESCAPE, key_name};
pub(crate) use registration::{Action, Exposed, KeyBinding, Registered, Registration, Subscription, Timer};

pub(crate) const TICK: &str = "tick";
pub(crate) const WORLD_READY: &str = "world.ready";
pub(crate) const WORLD_LEFT: &str = "world.left";
pub(crate) const PACK_INIT: &str = "pack.init";
pub(crate) const PACK_RELOADED: &str = "pack.reloaded";
pub(crate) const TASK_LOST: &str = "task.lost";
pub(crate) const TASK_FAILED: &str = "task.failed";
pub(crate) const CONTENT_CHANGED: &str = "content.changed";
pub(crate) const KERNEL: [&str; 8] =
    [TICK, WORLD_READY, WORLD_LEFT, PACK_INIT, PACK_RELOADED, CONTENT_CHANGED, TASK_LOST, TASK_FAILED];

/// So many of a handler's first calls are timed, and then one in so many. It is a prime, so that a handler
/// which has more to do on every other tick is seen doing both.
const TIMED_EVERY: u64 = 61;
/// Beside a call that takes this long, two readings of the clock cost under a hundredth.
const WORTH_TIMING_NANOSECONDS: u64 = 10_000;

/// Whether `name` has the form `pack:name`.
pub(crate) fn is_pack_event(name: &str) -> bool {
    name.split_once(':').is_some_and(|(pack, name)| crate::pack::is_pack_id(pack) && crate::pack::is_name(name))
}

/// About three centuries, which still adds to any clock without overflow.
const LONGEST_WAIT: f64 = 1e10;

/// A time to wait, from a script's number of seconds.
pub(crate) fn duration(seconds: &Value) -> Result<Duration, String> {
    if let Value::Int(whole) = *seconds
        && (0.0..=LONGEST_WAIT).contains(&(whole as f64))
    {
        return Ok(Duration::from_secs(whole.unsigned_abs()));
    }
    let number = seconds.as_number().filter(|number| (0.0..=LONGEST_WAIT).contains(number));
    let time = number.map(|number| Duration::from_secs_f64(number.abs()));
    time.ok_or_else(|| format!("seconds must be a number from 0 to {LONGEST_WAIT:e}, not {}", seconds.render(40)))
}

/// A script's closure that the kernel calls, with how much it has run. Only the host's thread writes
/// that; it is atomic so that a generation can be shared with the build thread.
pub(crate) struct Handler {
    pub callback: Callback,
    /// What the game's state knows it by, once it has failed. 0 until then.
    number: AtomicU64,
    busy_nanoseconds: AtomicU64,
    /// Of the last call that was timed. It stands for those that are not.
    usual_nanoseconds: AtomicU64,
    calls: AtomicU64,
}

impl Handler {
    pub fn new(callback: Callback) -> Self {
        Self { callback, number: 0.into(), busy_nanoseconds: 0.into(), usual_nanoseconds: 0.into(), calls: 0.into() }
    }

    #[inline]
    pub fn number(&self) -> u64 {
        self.number.load(Relaxed)
    }

    pub fn set_number(&self, number: u64) {
        self.number.store(number, Relaxed);
    }

    /// Whether its next call is to be timed. Reading the clock twice takes as long as a small handler.
    #[inline]
    pub fn is_worth_timing(&self) -> bool {
        let calls = self.calls();
        calls < TIMED_EVERY
            || calls.is_multiple_of(TIMED_EVERY)
            || self.usual_nanoseconds.load(Relaxed) > WORTH_TIMING_NANOSECONDS
    }

    /// `took` is `None` for a call that was not timed. Returns the nanoseconds that it is counted as.
    #[inline]
    pub fn count_call(&self, took: Option<Duration>) -> u64 {
        if let Some(took) = took {
            self.usual_nanoseconds.store(took.as_nanos() as u64, Relaxed);
        }
        let counted = self.usual_nanoseconds.load(Relaxed);
        self.busy_nanoseconds.store(self.busy_nanoseconds.load(Relaxed) + counted, Relaxed);
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
        counted
    }

    pub fn busy(&self) -> Duration {
        Duration::from_nanos(self.busy_nanoseconds.load(Relaxed))
    }

    #[inline]
    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }
}
