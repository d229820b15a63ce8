//! Counts steps, reads the clock now and then, and stops a call that has had its time.

use std::cell::RefMut;
use std::time::Duration;

use super::usage::{self, FEWEST_IN_A_LOOP, Usage};
use super::{FUEL, Meter, Overrun};
use crate::Outcome;
use crate::diagnostic::with_help;

/// Being handed this many bytes counts as a step, since not every function on a string reads all of it.
const BYTES_SCANNED_A_STEP: usize = 1_024;

impl Meter {
    /// The platform's clock.
    pub fn now(&self) -> Duration {
        self.last_reading.set((self.clock)());
        self.last_reading.get()
    }

    /// What [`now`](Self::now) last gave. No script runs for long without a reading.
    #[inline]
    pub fn last_reading(&self) -> Duration {
        self.last_reading.get()
    }

    /// The earliest that is known of the last outermost call. `None` if it ended before anyone read the clock.
    #[inline]
    pub fn first_reading(&self) -> Option<Duration> {
        self.usage.borrow().as_ref()?.first_reading
    }

    pub(super) fn usage(&self) -> RefMut<'_, Usage> {
        RefMut::map(self.usage.borrow_mut(), Option::get_or_insert_default)
    }

    #[cold]
    pub(super) fn note_reading(&self, now: Duration) {
        self.usage().note_reading(now, &self.host_calls, self.allowance.get());
    }

    #[cold]
    pub(super) fn read_the_clock(&self) {
        self.note_reading(self.now());
    }

    pub(super) fn used(&self) -> f64 {
        self.usage.borrow().as_ref().map_or(0.0, |usage| match self.counts_time() {
            true => usage.used(&self.host_calls, self.allowance.get()),
            false => usage.steps_used(self.allowance.get()),
        })
    }

    /// A watched script runs slower, and may stand still for minutes.
    #[inline]
    pub(super) fn counts_time(&self) -> bool {
        if self.is_watched() {
            return false;
        }
        self.counts_time
    }

    /// Counts steps, and says whether a [`checkpoint`](Self::checkpoint) is due.
    #[inline(always)]
    pub(crate) fn burn(&self, steps: usize) -> bool {
        self.fuel.set(self.fuel.get() - steps as i64);
        self.fuel.get() < 0
    }

    /// Whether so many steps can be counted before a checkpoint is due.
    #[inline(always)]
    pub(crate) fn has_fuel_for(&self, steps: usize) -> bool {
        self.fuel.get() >= steps as i64
    }

    /// Starts measuring work that spans several calls. What it returns gives the time since `began`
    /// or, if budgets count only steps, the time that the steps since then stand for.
    pub fn stopwatch(&self, began: Duration) -> impl Fn(Duration) -> Duration {
        let steps_before = (!self.counts_time()).then(|| self.steps());
        move |now| match steps_before {
            Some(before) => Duration::from_secs_f64((self.steps() - before) as f64 / usage::STEPS_A_SECOND),
            None => now.saturating_sub(began),
        }
    }

    /// Of all calls so far.
    #[inline]
    pub fn steps(&self) -> u64 {
        (self.steps_when_empty.get() - self.fuel.get()) as u64
    }

    /// Moves the next checkpoint.
    #[inline]
    pub(super) fn refuel(&self, fuel: i64) {
        self.steps_when_empty.update(|steps| steps + fuel - self.fuel.replace(fuel));
    }

    /// Counts the steps that stand for this much time.
    pub fn spend_time(&self, time: Duration) -> Outcome<()> {
        self.work((time.as_secs_f64() * usage::STEPS_A_SECOND).min(1e12) as usize)
    }

    /// Counts a pass over a string or a blob of this length.
    #[inline(always)]
    pub fn scan(&self, bytes: usize) {
        self.burn(bytes / BYTES_SCANNED_A_STEP);
    }

    /// Counts steps, and stops a call that has had its time.
    #[inline(always)]
    pub fn work(&self, steps: usize) -> Outcome<()> {
        if self.burn(steps) { self.checkpoint() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn checkpoint(&self) -> Outcome<()> {
        let (steps, allowance) = (self.steps() - self.first_step.get(), self.allowance.get());
        self.refuel(FUEL);
        self.usage().steps = steps;
        let may_be_held_up = !self.counts_time && !self.is_watched() && self.host_calls.count.get() >= FEWEST_IN_A_LOOP;
        if self.counts_time() || may_be_held_up {
            self.read_the_clock();
        } else {
            self.usage().first_reading.get_or_insert_with(|| self.now());
        }
        let has_steps_left = self.usage().steps_used(allowance) < 1.0;
        let used = self.used();
        let help = if !has_steps_left {
            "look for an endless loop, or spread long work over several ticks; a budget also limits the number of \
             steps, which a fast machine uses up before the time"
        } else if self.has_run_out(used, steps) {
            "look for an endless loop, or spread long work over several ticks"
        } else if may_be_held_up && self.usage().is_held_up_by(&self.host_calls, allowance) {
            "the clock has ended this loop around a slow function of the host's, so this game may now differ from \
             other players'; the host can prevent that by declaring what the function `costs`"
        } else {
            if used < 0.5 {
                self.files.borrow_mut().iter_mut().rev().take_while(|it| !it.is_long).for_each(|it| it.is_long = true);
            }
            return Ok(());
        };
        // One that was entered before half of the time was gone, and is still running, has used the most.
        let spender = self.files.borrow().iter().rfind(|it| it.is_long).map(|it| it.file.pack.clone());
        self.spender.set(spender);
        let message = format!("stopped after running for more than its budget of {allowance:?}");
        Err(self.latch(Overrun::Time, with_help(message, help)))
    }

    /// Runs the host's own code, or a wait for the disk, whose time is not the script's.
    #[inline(always)]
    pub fn without_timing<T>(&self, run: impl FnOnce() -> T) -> T {
        let was_in_host = self.set_in_host(true);
        let result = run();
        self.set_in_host(was_in_host);
        self.host_calls.count.update(|count| count + 1);
        if self.host_calls.count.get().is_multiple_of(32) {
            self.expect_delay();
        }
        result
    }

    /// Brings the next checkpoint forward, since it cannot wait for thousands of slow steps. Where only
    /// steps count, those that are left until then stand for the delay.
    #[cold]
    pub fn expect_delay(&self) {
        if self.counts_time { self.refuel(-1) } else { self.fuel.update(|fuel| fuel.min(-1)) }
    }

    /// Returns what it was before.
    #[inline(always)]
    pub(super) fn set_in_host(&self, is_in_host: bool) -> bool {
        if self.host_calls.are_timed.get() {
            self.read_the_clock();
        }
        self.host_calls.is_inside.replace(is_in_host)
    }
}
