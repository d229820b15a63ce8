//! Decides when a handler that keeps failing is switched off.
//!
//! One handler may serve a thousand entities, so it is judged by updates and not by calls: an update
//! counts against it only if every call in that update failed. A call that runs out of time is
//! different. Each one stalls the host, so each one counts, and is remembered for much longer.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

/// Overruns are forgotten once a handler has run in this many updates without one.
const OVERRUNS_FORGOTTEN_AFTER: u64 = 1_000;

/// The place in a script that a handler was made from.
pub(crate) trait Code: Clone {
    fn is_same(&self, other: &Self) -> bool;
}

/// How a call went wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    Error,
    /// It used up its time.
    Overrun,
    /// It set off events or timers without end.
    Storm,
}

/// Whose record a failure goes on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RecordKey {
    Handler,
    /// That of all handlers made from the same code. A closure that is made anew for each call
    /// would otherwise never fail twice.
    Code,
}

/// Why a handler is switched off. `Display` continues "this handler …".
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OffReason {
    Failed { times: u64, of_last: u64 },
    Overran { times: u32 },
    Storm,
}

/// How one handler has fared. Only the host's thread writes it; it is atomic so that a generation
/// can be shared with the build thread.
#[derive(Default)]
pub(crate) struct Vitals {
    /// Made at the first failure, so that a healthy handler costs no lock.
    record: OnceLock<Arc<Record>>,
    last_success: AtomicU64,
    busy_nanoseconds: AtomicU64,
    calls: AtomicU64,
}

type Record = Mutex<History>;

/// A *run* is an update in which the handler was called.
#[derive(Default)]
struct History {
    off: Option<OffReason>,
    runs: u64,
    /// The update of the latest run, and what has happened in it so far.
    update: u64,
    has_succeeded: bool,
    has_failed: bool,
    /// The recent runs in which every call failed, oldest first.
    failed_runs: VecDeque<u64>,
    overruns: u32,
    last_overrun: u64,
}

/// The records of all handlers that have failed.
pub(crate) struct Health<C> {
    /// [`Budgets::failures`](crate::Budgets::failures).
    limit: u32,
    /// Counted from 1. Calls between two updates belong to the later one.
    update: u64,
    records: Vec<Weak<Record>>,
    by_code: Vec<(C, Arc<Record>)>,
    failed_in_this_update: Vec<(C, Arc<Record>)>,
    known_as_slow: Vec<C>,
}

impl Vitals {
    pub fn off_reason(&self) -> Option<OffReason> {
        self.record.get()?.lock().off
    }

    pub fn count_call(&self, took: Duration) {
        self.busy_nanoseconds.store(self.busy_nanoseconds.load(Relaxed) + took.as_nanos() as u64, Relaxed);
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
    }

    pub fn busy(&self) -> Duration {
        Duration::from_nanos(self.busy_nanoseconds.load(Relaxed))
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }
}

impl History {
    fn note_call_in(&mut self, update: u64) {
        if self.update != update {
            self.update = update;
            self.runs += 1;
            self.has_succeeded = false;
            self.has_failed = false;
        }
    }

    fn note_overrun(&mut self, limit: u32) -> Option<OffReason> {
        if self.runs - self.last_overrun > OVERRUNS_FORGOTTEN_AFTER {
            self.overruns = 0;
        }
        self.overruns += 1;
        self.last_overrun = self.runs;
        (self.overruns >= limit).then_some(OffReason::Overran { times: self.overruns })
    }

    /// The window is twice the limit, so a handler goes off once it fails about half of the time.
    fn note_failed_run(&mut self, limit: u32) -> Option<OffReason> {
        let window = 2 * u64::from(limit);
        while self.failed_runs.front().is_some_and(|run| self.runs - run >= window) {
            self.failed_runs.pop_front();
        }
        self.failed_runs.push_back(self.runs);
        let times = self.failed_runs.len() as u64;
        let of_last = self.runs - self.failed_runs[0] + 1;
        (times >= limit.into()).then_some(OffReason::Failed { times, of_last })
    }
}

impl<C: Code> Health<C> {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            update: 1,
            records: Vec::new(),
            by_code: Vec::new(),
            failed_in_this_update: Vec::new(),
            known_as_slow: Vec::new(),
        }
    }

    /// Gives a handler that goes by [`RecordKey::Code`] the record of its code, if that has one.
    pub fn share_record(&self, vitals: &Vitals, code: &C) {
        if let Some((_, record)) = self.by_code.iter().find(|(known, _)| known.is_same(code)) {
            vitals.record.get_or_init(|| record.clone());
        }
    }

    pub fn succeeded(&self, vitals: &Vitals) {
        vitals.last_success.store(self.update, Relaxed);
        if let Some(record) = vitals.record.get() {
            let mut history = record.lock();
            history.note_call_in(self.update);
            history.has_succeeded = true;
        }
    }

    /// Returns the reason if this very failure switches the handler off.
    pub fn failed(&mut self, vitals: &Vitals, code: &C, key: RecordKey, failure: Failure) -> Option<OffReason> {
        let record = self.record_of(vitals, code, key);
        let mut history = record.lock();
        if history.off.is_some() {
            return None;
        }
        history.note_call_in(self.update);
        history.has_succeeded |= vitals.last_success.load(Relaxed) == self.update;
        if !history.has_failed {
            history.has_failed = true;
            self.failed_in_this_update.push((code.clone(), record.clone()));
        }
        history.off = match failure {
            Failure::Error => None,
            Failure::Overrun => history.note_overrun(self.limit),
            Failure::Storm => Some(OffReason::Storm),
        };
        history.off
    }

    fn record_of(&mut self, vitals: &Vitals, code: &C, key: RecordKey) -> Arc<Record> {
        if key == RecordKey::Code {
            self.share_record(vitals, code);
        }
        let record = vitals.record.get_or_init(|| {
            let record = Arc::<Record>::default();
            self.records.push(Arc::downgrade(&record));
            if key == RecordKey::Code {
                self.by_code.push((code.clone(), record.clone()));
            }
            record
        });
        record.clone()
    }

    /// Judges the update that has just ended, and returns the handlers that it switches off.
    pub fn finish_update(&mut self) -> Vec<(C, OffReason)> {
        self.update += 1;
        let mut switched_off = Vec::new();
        for (code, record) in self.failed_in_this_update.drain(..) {
            let mut history = record.lock();
            if history.off.is_none() && !history.has_succeeded {
                history.off = history.note_failed_run(self.limit);
                switched_off.extend(history.off.map(|reason| (code, reason)));
            }
        }
        switched_off
    }

    /// The code that is switched off as a whole.
    pub fn code_switched_off(&self) -> impl Iterator<Item = (&C, OffReason)> {
        self.by_code.iter().filter_map(|(code, record)| Some((code, record.lock().off?)))
    }

    /// Notes a slow call, and says whether it is the first of that code.
    pub fn note_slow(&mut self, code: &C) -> bool {
        let is_first = !self.known_as_slow.iter().any(|known| known.is_same(code));
        if is_first {
            self.known_as_slow.push(code.clone());
        }
        is_first
    }

    /// Forgets every failure, and switches every handler on again.
    pub fn reset_failures(&mut self) {
        self.failed_in_this_update.clear();
        for record in self.records.iter().filter_map(Weak::upgrade) {
            *record.lock() = History::default();
        }
    }

    /// Lets go of code that is no longer loaded.
    pub fn forget(&mut self, is_gone: impl Fn(&C) -> bool) {
        self.by_code.retain(|(code, _)| !is_gone(code));
        self.failed_in_this_update.retain(|(code, _)| !is_gone(code));
        self.known_as_slow.retain(|code| !is_gone(code));
        self.records.retain(|record| record.strong_count() > 0);
    }
}

impl fmt::Display for OffReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed { times, of_last } if times == of_last => write!(f, "failed {times} times running"),
            Self::Failed { times, of_last } => {
                write!(f, "failed in {times} of the last {of_last} updates that it ran in")
            }
            Self::Overran { times } => write!(f, "ran out of time {times} times"),
            Self::Storm => f.write_str("set off a storm"),
        }
    }
}

#[cfg(test)]
mod tests;
