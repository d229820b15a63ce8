//! What becomes of a handler that fails: one report, and after a few in a row, silence.

use std::collections::HashMap;

use super::{Cause, Runtime};
use crate::Notice;
use crate::diagnostic::Diagnostic;
use crate::event::Handler;
use crate::script::Callback;

/// From here on, one problem is reported only each time its count has doubled.
const REPORTS_IN_FULL: u32 = 8;
const PROBLEMS_REMEMBERED: usize = 1_000;
pub(super) const NO_WORLD: &str = "no world is open";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    /// Declared while loading, so it has a record of its own.
    Standing,
    /// Made later, perhaps anew for each call, so its record is kept by its code.
    Passing,
    /// Someone asked for it by name, and may always ask again.
    Requested,
}

#[derive(Default)]
pub(super) struct Record {
    /// The running handler has been stopped for a storm.
    pub storm: bool,
    pub in_subscriber: bool,
    /// Failures in a row, of code that is on [`Duty::Passing`].
    by_code: Vec<(Callback, u32)>,
    /// How often each problem has come up since the last reload or change of world.
    seen: HashMap<String, u32>,
}

impl Record {
    pub fn turn_page(&mut self) {
        self.seen.clear();
        self.by_code.retain(|(callback, _)| !callback.owner.is_retired());
    }
}

impl Runtime {
    pub(super) fn is_banned(&self, callback: &Callback) -> bool {
        let most = self.meter.budgets.failures;
        self.record.borrow().by_code.iter().any(|(known, failures)| *failures >= most && known.is_same_code(callback))
    }

    pub(super) fn succeeded(&self, handler: &Handler, duty: Duty) {
        match duty {
            Duty::Passing => {
                self.record.borrow_mut().by_code.retain(|(known, _)| !known.is_same_code(&handler.callback))
            }
            _ => handler.succeeded(),
        }
    }

    #[cold]
    pub(super) fn failed(&self, handler: &Handler, duty: Duty, mut problem: Box<Diagnostic>) -> Box<Diagnostic> {
        // The call around this one has been stopped too, and will report it.
        if self.meter.check().is_err() {
            return problem;
        }
        let (callback, cause) = (&handler.callback, self.cause());
        problem.pack.get_or_insert_with(|| callback.owner.name.to_string());
        problem.place = problem.place.take().or_else(|| callback.place().map(Box::new));
        let storm = std::mem::take(&mut self.record.borrow_mut().storm);
        self.report((*problem).clone(), &cause);

        // Neither a test's doing nor the wait for a world is the handler's fault.
        let excused = cause.as_ref().is_some_and(|cause| cause.is_open()) || self.is_for_want_of_a_world(&problem);
        if excused || duty == Duty::Requested {
            return problem;
        }
        let most = self.meter.budgets.failures;
        let mut failures = if storm { most } else { handler.failed() };
        if duty == Duty::Passing {
            let by_code = &mut self.record.borrow_mut().by_code;
            let before = by_code.extract_if(.., |(known, _)| known.is_same_code(callback)).next();
            failures = failures.max(before.map_or(0, |(_, failures)| failures) + 1);
            by_code.push((callback.clone(), failures));
        }
        if failures >= most {
            handler.switch_off();
            let why = if storm { "set off a storm".to_owned() } else { format!("failed {most} times running") };
            let mut warning =
                Diagnostic::warning(format!("this handler {why}, and is switched off until its pack reloads"));
            warning.place = callback.place().map(Box::new);
            self.notify(Notice::Problem(warning.in_pack(&callback.owner.name)));
        }
        problem
    }

    fn is_for_want_of_a_world(&self, problem: &Diagnostic) -> bool {
        self.world.borrow().is_none() && problem.message.contains(NO_WORLD)
    }

    /// Hands a problem to the test or hook that caused it, or else to the host.
    pub(super) fn report(&self, mut problem: Diagnostic, cause: &Cause) {
        if let Some(cause) = cause.as_ref().filter(|cause| cause.is_open()) {
            return cause.note(problem);
        }
        let times = {
            let seen = &mut self.record.borrow_mut().seen;
            if seen.len() >= PROBLEMS_REMEMBERED {
                seen.clear();
            }
            let times = seen
                .entry(problem.place.as_ref().map_or_else(|| problem.message.clone(), ToString::to_string))
                .or_default();
            *times = times.saturating_add(1);
            *times
        };
        if times > 1 && self.is_for_want_of_a_world(&problem) || times > REPORTS_IN_FULL && !times.is_power_of_two() {
            return;
        }
        if times > REPORTS_IN_FULL {
            problem.message += &format!(" ({times} failures here so far)");
        }
        self.notify(Notice::Problem(problem));
    }
}
