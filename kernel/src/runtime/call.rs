//! Every call from the running game into a script goes through here, where it is timed, and where
//! its failure is reported and held against its handler.

use std::time::{Duration, Instant};

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Callback, FailedCall, Outcome, Value};

use super::Runtime;
use crate::Notice;
use crate::event::{Failure, Handler, OffReason, RecordKey};
use crate::state::{CallNotes, Lifetime, Sandbox, Span};

/// Three frames at 60 a second.
const SLOW_CALL: Duration = Duration::from_millis(50);

/// Why a handler is called, which decides what its failure costs it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    /// It was declared while loading, so it has a record of its own.
    Standing,
    /// It was made later, perhaps anew for each call, so its record is kept by its code.
    Passing,
    /// Someone asked for it by name, and may always ask again.
    Requested,
    /// It is a live value's getter. An error is only the reader's business, but tools read it over
    /// and over, so it may not keep stalling the host.
    #[cfg(feature = "extension")]
    Polled,
}

impl Duty {
    pub fn of(lifetime: &Lifetime) -> Self {
        if lifetime.span == Span::Code { Self::Standing } else { Self::Passing }
    }

    fn record_key(self) -> RecordKey {
        if self == Self::Passing { RecordKey::Code } else { RecordKey::Handler }
    }
}

/// A problem that is charged to a closure's pack, at the place where the closure is written.
pub(super) fn blame(callback: &Callback, mut problem: Diagnostic) -> Diagnostic {
    problem.pack.get_or_insert_with(|| callback.owner.name.to_string());
    if problem.place.is_none() {
        problem.place = callback.place().map(Box::new);
    }
    problem
}

pub(super) fn switched_off(callback: &Callback, reason: OffReason) -> Diagnostic {
    let message = format!("this handler {reason}, and is switched off until its pack reloads or a world opens");
    blame(callback, Diagnostic::warning(message))
}

impl Runtime {
    /// Runs script code under a time budget. `now` is the time, and is again afterwards, so that a
    /// row of handlers reads the clock once each.
    #[inline]
    pub(super) fn run_metered<T>(
        &self,
        now: &mut Instant,
        allowance: Duration,
        call: impl FnOnce() -> Outcome<T>,
    ) -> (Result<T, FailedCall>, CallNotes) {
        let began = *now;
        self.calls.borrow_mut().begin();
        let result = self.meter.run(self, crate::platform::reading(began), allowance, call);
        *now = Instant::now();
        (result, self.calls.borrow_mut().end(now.duration_since(began)))
    }

    /// Calls a definition's handler for its result, which `read` converts.
    pub fn invoke<T>(
        &self,
        handler: &Handler,
        payload: &Value,
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        let why = if handler.is_off() {
            "this handler is switched off until its pack reloads or a world opens"
        } else if handler.callback.owner.is_sitting_out() {
            "this handler's pack sits out in this world"
        } else {
            return self.call_handler(handler, Duty::Standing, payload, &mut Instant::now(), read);
        };
        let problem = blame(&handler.callback, Diagnostic::error(why));
        if let Some(test) = self.test() {
            self.report(problem.clone(), Some(&test));
        }
        Err(problem.into())
    }

    /// As [`invoke`](Self::invoke), for a closure that a script has handed to the host.
    pub fn invoke_closure<T>(
        &self,
        handler: &Handler,
        argument: &Value,
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        self.call_handler(handler, Duty::Passing, argument, &mut Instant::now(), read)
    }

    /// `now` is as for [`run_metered`](Self::run_metered), and `read` converts the result.
    #[inline]
    pub(super) fn call_handler<T>(
        &self,
        handler: &Handler,
        duty: Duty,
        payload: &Value,
        now: &mut Instant,
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        let callback = &handler.callback;
        if duty == Duty::Passing {
            self.health.borrow().share_record(&handler.vitals, callback);
            if let Some(reason) = handler.vitals.off_reason() {
                return Err(switched_off(callback, reason).into());
            }
        }
        let budget = self.budgets().call_time;
        #[cfg(feature = "extension")]
        if self.is_tracing() {
            self.trace_call("handler", callback);
        }
        let (result, notes) = self.run_metered(now, budget, || callback.call(self, payload));
        let own_time = notes.own_time();
        #[cfg(feature = "extension")]
        if self.is_tracing() {
            self.trace_return(result.as_ref().map_err(|failed| &*failed.problem.message), own_time);
        }
        handler.vitals.count_call(own_time);

        let misfit = |why| FailedCall::from(format!("the handler's result does not fit: {why}"));
        match result.and_then(|value| read(value).map_err(misfit)) {
            Ok(value) => {
                self.health.borrow().succeeded(&handler.vitals);
                self.warn_if_slow(callback, own_time);
                Ok(value)
            }
            // The call around this one has been stopped too, and will report it.
            Err(failed) if self.meter.check().is_err() => Err(failed.problem),
            Err(failed) => {
                let failure = if notes.stormed {
                    Failure::Storm
                } else if failed.is_overrun {
                    Failure::Overrun
                } else {
                    Failure::Error
                };
                let problem = blame(callback, *failed.problem);
                self.handle_failure(handler, duty, failure, &problem);
                Err(problem.into())
            }
        }
    }

    #[cold]
    fn handle_failure(&self, handler: &Handler, duty: Duty, failure: Failure, problem: &Diagnostic) {
        #[cfg(feature = "extension")]
        if duty == Duty::Polled && failure == Failure::Error {
            return self.health.borrow().succeeded(&handler.vitals);
        }
        let sandbox = self.sandbox();
        self.report(problem.clone(), sandbox.as_ref());
        // Neither a test's doing nor the wait for a world is the handler's fault.
        let is_excused = sandbox.as_ref().is_some_and(Sandbox::is_open) || problem.is_for_want_of_a_world();
        if !is_excused && duty != Duty::Requested {
            self.hold_against(handler, duty, failure);
        }
    }

    pub(super) fn hold_against(&self, handler: &Handler, duty: Duty, failure: Failure) {
        let off = self.health.borrow_mut().failed(&handler.vitals, &handler.callback, duty.record_key(), failure);
        if let Some(reason) = off {
            self.notify(Notice::Problem(switched_off(&handler.callback, reason)));
        }
    }

    /// Ends an update, and switches off the handlers that have now failed too often.
    pub fn judge_handlers(&self) {
        let verdicts = self.health.borrow_mut().finish_update();
        for (callback, reason) in verdicts {
            self.notify(Notice::Problem(switched_off(&callback, reason)));
        }
    }

    #[inline]
    pub(super) fn warn_if_slow(&self, callback: &Callback, took: Duration) {
        if took > SLOW_CALL {
            self.warn_of_slow_call(callback, took);
        }
    }

    #[cold]
    fn warn_of_slow_call(&self, callback: &Callback, took: Duration) {
        #[cfg(feature = "extension")]
        if self.meter.is_watched() {
            return;
        }
        // A test or hook has no frames to keep.
        if self.sandbox().is_none() && self.health.borrow_mut().note_slow(callback) {
            let message = format!("a slow call: this handler held the host for {} ms", took.as_millis());
            let help = "spread long work over several ticks; this is said once for each handler";
            self.notify(Notice::Problem(blame(callback, Diagnostic::warning(with_help(message, help)))));
        }
    }

    /// Waits for the disk on a script's behalf. The first wait of a call does not count against its
    /// budget, since a slow disk is not the script's fault. Further ones do, so that a loop ends.
    pub(super) fn wait_for_disk<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.meter.expect_delay();
        if !self.calls.borrow_mut().begin_disk_wait() {
            return wait();
        }
        let began = Instant::now();
        let result = self.meter.without_timing(wait);
        self.calls.borrow_mut().note_time_elsewhere(began.elapsed());
        result
    }

    /// Marks the running call as stopped for a storm, which switches its handler off at once.
    pub(super) fn note_storm(&self) {
        self.calls.borrow_mut().note_storm();
    }
}
