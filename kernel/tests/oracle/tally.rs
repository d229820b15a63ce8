//! Counts what the programs did in plain Rhai. Agreement means little if they all fail at once.

use std::collections::BTreeMap;
use std::fmt;

use crate::outcome::{Event, Outcome};
use crate::plain::NoVerdict;

const KINDS_OF_ERROR: [&str; 11] = [
    "ErrorArithmetic",
    "ErrorArrayBounds",
    "ErrorAssignmentToConstant",
    "ErrorBitFieldBounds",
    "ErrorDotExpr",
    "ErrorFor",
    "ErrorFunctionNotFound",
    "ErrorIndexingType",
    "ErrorMismatchDataType",
    "ErrorNonPureMethodCallOnConstant",
    "ErrorStringBounds",
];

#[derive(Default)]
pub struct Tally {
    pub programs: usize,
    lines: usize,
    /// Values, errors and lines of output that were compared.
    observations: usize,
    finished: usize,
    failed: usize,
    caught: BTreeMap<String, usize>,
    without_verdict: BTreeMap<NoVerdict, Vec<u64>>,
}

impl Tally {
    pub fn add(&mut self, seed: u64, program: &str, expected: &Result<Outcome, NoVerdict>) {
        self.programs += 1;
        self.lines += program.lines().count();
        let outcome = match expected {
            Ok(outcome) => outcome,
            Err(reason) => {
                self.without_verdict.entry(reason.clone()).or_default().push(seed);
                return;
            }
        };
        self.observations += outcome.events.len() + outcome.printed.len();
        match outcome.events.last() {
            Some(Event::Failed(_)) => self.failed += 1,
            _ => self.finished += 1,
        }
        for event in &outcome.events {
            if let Event::Caught(failure) = event {
                let kind = failure.kind.as_deref().unwrap_or("inside a call");
                *self.caught.entry(kind.to_owned()).or_default() += 1;
            }
        }
    }

    pub fn assert_the_programs_were_worth_running(&self) {
        let percent = |part: usize| part * 100 / self.programs;
        assert!(percent(self.finished) >= 80, "too few programs run to their end");
        assert!(percent(self.failed) >= 3, "too few programs end with an error");
        assert!(percent(self.finished + self.failed) >= 98, "too many programs have no verdict");
        assert!(self.observations >= 10 * self.programs, "the programs show too little of what they do");
        for kind in KINDS_OF_ERROR {
            assert!(self.caught.contains_key(kind), "no program caught an {kind}");
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} programs of {} lines, with {} observations", self.programs, self.lines, self.observations)?;
        writeln!(f, "{} ran to their end, and {} ended with an error", self.finished, self.failed)?;
        for (reason, seeds) in &self.without_verdict {
            writeln!(f, "{} without a verdict, such as seed {}: {reason:?}", seeds.len(), seeds[0])?;
        }
        write!(f, "caught: {:?}", self.caught)
    }
}
