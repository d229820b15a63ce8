//! Gives each owner its `call_time` once in each *round*, however many calls it spreads that over.
//!
//! The meter only keeps the accounts. The embedder begins the rounds, and asks for an owner's
//! [`Standing`] before it makes a call. A call that has begun is never cut short for what others have used.

use std::cell::Cell;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Meter;
use super::usage::{PATIENCE, STEPS_A_SECOND};
use crate::Owner;

const NANOSECONDS_A_STEP: u64 = (1e9 / STEPS_A_SECOND) as u64;
/// After so many calls, to scripts or to the host, the clock is read to see whether they were as quick as expected.
const CALLS_BETWEEN_LOOKS: u64 = 128;
const QUICK_BETWEEN_LOOKS: Duration = Duration::from_millis(2);
/// A replay on a slow machine follows its recording, unless an owner takes this much longer than it may.
const LENIENT_NANOSECONDS: u64 = 10_000_000_000;

/// How an owner stands in this round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    InTime,
    /// It has used its time, so what can wait for the next round should.
    Late,
    /// It has used as much again, and 100 ms at least, so not even what cannot wait should be called.
    Exhausted,
}

/// In nanoseconds. Only the thread that runs the owner's code writes to it.
#[derive(Default)]
pub(crate) struct TimeAccount {
    /// The round that `used`, `limit` and `standing` are for.
    round: AtomicU64,
    used: AtomicU64,
    /// Where its standing gets worse.
    limit: AtomicU64,
    standing: AtomicU8,
    /// In all rounds.
    busy: AtomicU64,
}

#[derive(Default)]
pub(super) struct Round {
    number: Cell<u64>,
    is_anyone_late: Cell<bool>,
    calls_since_a_look: Cell<u64>,
    last_look: Cell<Option<Duration>>,
    times_all_calls: Cell<bool>,
}

#[inline]
fn nanoseconds(time: Duration) -> u64 {
    time.as_secs().saturating_mul(1_000_000_000).saturating_add(time.subsec_nanos().into())
}

impl Owner {
    /// The time that it has been [charged](Meter::charge) with.
    pub fn busy(&self) -> Duration {
        Duration::from_nanos(self.time.busy.load(Relaxed))
    }
}

impl Meter {
    /// Gives every owner its time afresh.
    #[inline]
    pub fn begin_round(&self) {
        let round = &self.round;
        round.number.update(|number| number + 1);
        round.is_anyone_late.set(false);
        round.last_look.set(None);
        round.times_all_calls.set(false);
    }

    #[inline]
    pub fn is_anyone_late(&self) -> bool {
        self.round.is_anyone_late.get()
    }

    #[inline]
    pub fn standing(&self, owner: &Owner) -> Standing {
        if !self.is_anyone_late() || owner.time.round.load(Relaxed) != self.round.number.get() {
            return Standing::InTime;
        }
        [Standing::InTime, Standing::Late, Standing::Exhausted][usize::from(owner.time.standing.load(Relaxed))]
    }

    /// Whether calls that were taken to be quick have proved slow in this round, so that no estimate will do.
    #[inline]
    pub fn wants_all_calls_timed(&self) -> bool {
        self.round.times_all_calls.get()
    }

    /// Charges an owner for work that took so many nanoseconds and steps. Says whether that has worsened its standing.
    /// What a call without an owner brings about is under that call's allowance instead.
    #[inline]
    pub fn charge(&self, owner: &Owner, time: u64, steps: u64) -> bool {
        let account = &owner.time;
        account.busy.store(account.busy.load(Relaxed).wrapping_add(time), Relaxed);
        if self.is_in_an_ownerless_call() {
            return false;
        }
        self.round.calls_since_a_look.update(|calls| calls + 1 + self.host_calls.count.get());
        if self.round.calls_since_a_look.get() > CALLS_BETWEEN_LOOKS {
            self.look_at_the_pace();
        }
        let (mut before, mut limit) = (account.used.load(Relaxed), account.limit.load(Relaxed));
        if account.round.load(Relaxed) != self.round.number.get() {
            (before, limit) = (0, nanoseconds(self.limits_of(owner).call_time));
            account.round.store(self.round.number.get(), Relaxed);
            account.limit.store(limit, Relaxed);
            account.standing.store(Standing::InTime as u8, Relaxed);
        }
        let used = before + (steps * NANOSECONDS_A_STEP).max(if self.counts_time() { time } else { 0 });
        account.used.store(used, Relaxed);
        if used < limit && !self.is_clock_given.get() {
            self.questions.update(|asked| asked + 1);
            return false;
        }
        self.judge(owner, steps)
    }

    /// One charge takes it one standing down at most, since a machine that has slept makes any call look long.
    #[cold]
    fn judge(&self, owner: &Owner, steps: u64) -> bool {
        let account = &owner.time;
        let (used, limit) = (account.used.load(Relaxed), account.limit.load(Relaxed));
        let is_given = self.is_clock_given.get() && self.counts_time;
        let is_over = used >= if is_given { limit.saturating_add(LENIENT_NANOSECONDS) } else { limit };
        let standing = account.standing.load(Relaxed);
        if !self.has_run_out(if is_over { f64::INFINITY } else { 0.0 }, steps) || standing == Standing::Exhausted as u8
        {
            return false;
        }
        let grace = nanoseconds(self.limits_of(owner).call_time.max(PATIENCE));
        account.used.store(0, Relaxed);
        account.limit.store(if standing == Standing::InTime as u8 { grace } else { u64::MAX }, Relaxed);
        account.standing.store(standing + 1, Relaxed);
        self.round.is_anyone_late.set(true);
        true
    }

    #[cold]
    fn look_at_the_pace(&self) {
        let (round, now) = (&self.round, self.now());
        round.calls_since_a_look.set(0);
        if round.last_look.replace(Some(now)).is_some_and(|last| now.saturating_sub(last) > QUICK_BETWEEN_LOOKS) {
            round.times_all_calls.set(true);
        }
    }
}
