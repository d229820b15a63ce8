//! What the wall clock has decided for scripts, so that it can be decided alike when they run again.

use super::Meter;

/// A loop that watches the clock is followed this far.
const MOST_INTERVALS: usize = 1 << 20;
/// Where the clock is not to decide, it still ends what has taken this many times its budget.
const LENIENCE: f64 = 20.0;

/// All that the clock had to say within one stretch of play. Mostly that is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// Each time that it ran out: how often that had been asked, and how far the work had got.
    pub overruns: Vec<(u64, u64)>,
    /// The nanoseconds between two timestamps, each time that a script has looked.
    pub intervals: Vec<i64>,
}

#[derive(Default)]
pub(super) struct Noting {
    noted: Timing,
    /// What stands in for the clock.
    given: Option<Timing>,
}

impl Timing {
    pub fn is_empty(&self) -> bool {
        self.overruns.is_empty() && self.intervals.is_empty()
    }
}

impl Meter {
    /// Notes what the clock decides from here on. With `given`, that decides in its place.
    pub fn begin_timing(&self, given: Option<Timing>) {
        self.questions.set(0);
        self.is_clock_given.set(given.is_some());
        self.noting.replace(Some(Noting { given, ..Noting::default() }));
    }

    pub fn end_timing(&self) -> Timing {
        self.is_clock_given.set(false);
        self.noting.take().map(|noting| noting.noted).unwrap_or_default()
    }

    /// Whether work has run out of time, when it has `used` this share of it. `progress` is a count that
    /// does not depend on the clock, so that edited code is not stopped in place of what once overran.
    pub(super) fn has_run_out(&self, used: f64, progress: u64) -> bool {
        self.questions.update(|asked| asked + 1);
        let mut noting = self.noting.borrow_mut();
        let Some(noting) = noting.as_mut().filter(|_| self.counts_time) else { return used >= 1.0 };
        let question = (self.questions.get(), progress);
        let has_run_out = match &noting.given {
            Some(given) => used >= LENIENCE || given.overruns.binary_search(&question).is_ok(),
            None => used >= 1.0,
        };
        noting.noted.overruns.extend(has_run_out.then_some(question));
        has_run_out
    }

    /// What a script is told of two timestamps that are `nanos` apart. It can learn nothing else of one.
    pub(crate) fn interval(&self, nanos: i128) -> i128 {
        let mut noting = self.noting.borrow_mut();
        let (Some(Noting { noted, given, .. }), Ok(measured)) = (&mut *noting, i64::try_from(nanos)) else {
            return nanos;
        };
        if noted.intervals.len() == MOST_INTERVALS {
            return nanos;
        }
        let interval = given.as_ref().and_then(|it| it.intervals.get(noted.intervals.len())).unwrap_or(&measured);
        noted.intervals.push(*interval);
        i128::from(*interval)
    }
}
