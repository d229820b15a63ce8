//! How much of its time and steps one call from the host has used.
//!
//! Reading the time costs as much as a dozen instructions, so it is read only every few thousand
//! steps. The gap since the last reading is then put down to the script or to the host's functions.
//! A call that has run for a while is worth more care: from then on, each host function is timed.

use std::time::Duration;

/// A step is one turn of a loop, one call, or a few items of work in the library. A fast machine
/// takes about this many in a second.
pub(super) const STEPS_A_SECOND: f64 = 1e8;
/// A loop around a slow host function has to end too. It may take this long, or twice the allowance
/// if that is more, on top of the allowance.
const PATIENCE: Duration = Duration::from_secs(2);
/// Fewer calls to the host than this are no loop, however long they take.
const FEWEST_IN_A_LOOP: u64 = 32;

pub(super) struct Usage {
    clock: fn() -> Duration,
    pub allowance: Duration,
    pub steps: u64,
    /// Those of copies, if they are not among the others.
    copy_steps: u64,
    host_calls: u64,
    /// A host function is running, and no script inside it.
    is_in_host: bool,
    times_host_calls: bool,
    has_been_read: bool,
    last_reading: Duration,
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

impl Usage {
    pub fn start(clock: fn() -> Duration, now: Duration, allowance: Duration) -> Self {
        Self {
            clock,
            allowance,
            steps: 0,
            copy_steps: 0,
            host_calls: 0,
            is_in_host: false,
            times_host_calls: false,
            has_been_read: false,
            last_reading: now,
            host_calls_at_reading: 0,
            own: Tally::default(),
            wall: Tally::default(),
        }
    }

    /// As [`start`](Self::start). Most calls end before the time is ever read, and leave little to reset.
    #[inline]
    pub fn restart(&mut self, now: Duration, allowance: Duration) {
        if self.has_been_read {
            *self = Self::start(self.clock, now, allowance);
        } else {
            (self.allowance, self.last_reading) = (allowance, now);
            (self.steps, self.copy_steps, self.host_calls, self.is_in_host) = (0, 0, 0, false);
        }
    }

    /// Returns what it was before.
    #[inline]
    pub fn set_in_host(&mut self, is_in_host: bool) -> bool {
        if self.times_host_calls {
            self.read();
        }
        std::mem::replace(&mut self.is_in_host, is_in_host)
    }

    /// Returns how many there have been.
    #[inline]
    pub fn end_host_call(&mut self, was_in_host: bool) -> u64 {
        self.set_in_host(was_in_host);
        self.host_calls += 1;
        self.host_calls
    }

    #[cold]
    pub fn read(&mut self) {
        let now = (self.clock)();
        self.has_been_read = true;
        let gap = now.saturating_sub(std::mem::replace(&mut self.last_reading, now));
        let has_untimed_calls = !self.times_host_calls && self.host_calls != self.host_calls_at_reading;
        if !self.is_in_host && !has_untimed_calls {
            self.own.add(gap);
        }
        self.wall.add(gap);
        self.host_calls_at_reading = self.host_calls;
        self.times_host_calls |= self.wall.sum > self.allowance / 8;
    }

    /// Says whether copies alone have now used up the budget.
    pub fn count_copy(&mut self, steps: u64) -> bool {
        self.copy_steps += steps;
        self.copy_steps as f64 >= self.allowance.as_secs_f64() * STEPS_A_SECOND
    }

    /// How much of the budget is gone, where 1 is all of it.
    pub fn used(&self) -> f64 {
        let steps = self.steps.max(self.copy_steps) as f64 / (self.allowance.as_secs_f64() * STEPS_A_SECOND);
        let with_patience = self.allowance.saturating_add(self.allowance.saturating_mul(2).max(PATIENCE));
        let waiting = if self.host_calls >= FEWEST_IN_A_LOOP { self.wall.share_of(with_patience) } else { 0.0 };
        steps.max(self.own.share_of(self.allowance)).max(waiting)
    }
}
