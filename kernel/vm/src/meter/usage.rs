//! How much of its time and steps one call from the host has used.
//!
//! Reading the time costs as much as a dozen instructions, so it is read only every few thousand
//! steps. The gap since the last reading is then put down to the script or to the host's functions.
//! A call that has run for a while is worth more care: from then on, each host function is timed.
//! Most calls end before the first reading, and never have a [`Usage`] at all.

use std::cell::Cell;
use std::time::Duration;

/// A step is one turn of a loop, one call, or a few items of work in the library. A fast machine
/// takes about this many in a second.
pub(crate) const STEPS_A_SECOND: f64 = 1e8;
/// A loop around a slow host function has to end too. It may take this long, or twice the allowance
/// if that is more, on top of the allowance.
pub(super) const PATIENCE: Duration = Duration::from_millis(100);
/// Fewer calls to the host than this are no loop, however long they take.
pub(super) const FEWEST_IN_A_LOOP: u64 = 32;
/// Where only steps count, those end a loop around a quicker host function soon enough, and alike on all machines.
const SLOW_HOST_CALL: Duration = Duration::from_micros(10);

/// What changes with each call to a host function.
#[derive(Clone, Default)]
pub(super) struct HostCalls {
    pub count: Cell<u64>,
    /// One is running, and no script inside it.
    pub is_inside: Cell<bool>,
    pub are_timed: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Usage {
    pub steps: u64,
    /// Those of copies, if they are not among the others.
    copy_steps: u64,
    pub first_reading: Option<Duration>,
    last_reading: Option<Duration>,
    host_calls_at_reading: u64,
    /// The script's own time, and the longest gap in it.
    own: Tally,
    /// The same, with the host's time.
    wall: Tally,
}

/// The longest gap does not count: that is where a breakpoint or a suspended machine would show.
#[derive(Default)]
struct Tally {
    sum: Duration,
    longest: Duration,
}

impl Tally {
    fn add(&mut self, gap: Duration) {
        self.sum += gap;
        self.longest = self.longest.max(gap);
    }

    fn share_of(&self, allowance: Duration) -> f64 {
        (self.sum - self.longest).div_duration_f64(allowance)
    }
}

impl HostCalls {
    #[inline]
    pub fn set(&self, other: Self) {
        self.count.set(other.count.get());
        self.is_inside.set(other.is_inside.get());
        self.are_timed.set(other.are_timed.get());
    }
}

impl Usage {
    pub fn note_reading(&mut self, now: Duration, host: &HostCalls, allowance: Duration) {
        self.first_reading.get_or_insert(now);
        let calls_before = std::mem::replace(&mut self.host_calls_at_reading, host.count.get());
        let Some(before) = self.last_reading.replace(now) else { return };
        let gap = now.saturating_sub(before);
        let has_untimed_calls = !host.are_timed.get() && host.count.get() != calls_before;
        if !host.is_inside.get() && !has_untimed_calls {
            self.own.add(gap);
        }
        self.wall.add(gap);
        if self.wall.sum > allowance / 8 {
            host.are_timed.set(true);
        }
    }

    /// Leaves out the time since the last reading, which has gone to another owner's call.
    pub fn skip_to(&mut self, now: Duration) {
        self.last_reading = Some(now);
    }

    /// Says whether copies alone have now used up the budget.
    pub fn count_copy(&mut self, steps: u64, allowance: Duration) -> bool {
        self.copy_steps += steps;
        self.copy_steps as f64 >= allowance.as_secs_f64() * STEPS_A_SECOND
    }

    /// As [`used`](Self::used), whatever the clock says.
    pub fn steps_used(&self, allowance: Duration) -> f64 {
        self.steps.max(self.copy_steps) as f64 / (allowance.as_secs_f64() * STEPS_A_SECOND)
    }

    /// How much of the budget is gone, where 1 is all of it.
    pub fn used(&self, host: &HostCalls, allowance: Duration) -> f64 {
        let steps = self.steps_used(allowance);
        let is_a_loop = host.count.get() >= FEWEST_IN_A_LOOP;
        let waiting = if is_a_loop { self.wall.share_of(with_patience(allowance)) } else { 0.0 };
        steps.max(self.own.share_of(allowance)).max(waiting)
    }

    /// Whether a loop around slow functions of the host's has to be ended by the clock, although only steps count.
    pub fn is_held_up_by(&self, host: &HostCalls, allowance: Duration) -> bool {
        let in_host = self.wall.sum.saturating_sub(self.own.sum).saturating_sub(self.wall.longest);
        let calls = u32::try_from(host.count.get()).unwrap_or(u32::MAX);
        in_host >= with_patience(allowance) && in_host >= SLOW_HOST_CALL.saturating_mul(calls)
    }
}

fn with_patience(allowance: Duration) -> Duration {
    allowance.saturating_add(allowance.saturating_mul(2).max(PATIENCE))
}
