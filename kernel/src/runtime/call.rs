//! Every call from the running game into a script goes through here, where it is timed, and where
//! its failure is reported and held against its handler.

use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Callback, Caller, FailedCall, Outcome, Owner, Value};

use super::calls::CallNotes;
use super::{Runtime, Traced};
use crate::Notice;
use crate::event::{Cause, Handle, Handler};
use crate::platform;
use crate::state::{Failure, OffReason, Span};

/// Three frames at 60 a second.
const SLOW_CALL: Duration = Duration::from_millis(50);

/// Why a handler is called, which decides what its failure costs it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Duty {
    /// It was declared while loading, so it has a record of its own.
    Standing,
    /// It was made later, perhaps anew for each call, so its record is kept by its code.
    Passing,
    /// Someone asked for it by name, and may always ask again.
    Requested,
    /// It is a live value's getter. An error is only the reader's business, but tools read it over
    /// and over, so it may not keep stalling the host.
    Polled,
}

impl Duty {
    pub fn of(span: Span) -> Self {
        if span == Span::Code { Self::Standing } else { Self::Passing }
    }

    fn span(self) -> Span {
        if self == Self::Passing { Span::World } else { Span::Code }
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

pub(crate) fn switched_off(callback: &Callback, reason: OffReason) -> Diagnostic {
    let message = format!("this handler {reason}, and is switched off until its pack reloads or a world opens");
    blame(callback, Diagnostic::warning(message))
}

pub(super) fn in_order_of_the_files(mut problems: Vec<Diagnostic>) -> Vec<Diagnostic> {
    problems.sort_by_cached_key(|it| it.place.as_ref().map(|place| (place.file.clone(), place.line, place.column)));
    problems
}

impl Runtime {
    #[inline]
    pub(super) fn is_off(&self, handler: &Handler, span: Span) -> bool {
        self.state.borrow().off_reason(handler, span).is_some()
    }

    /// Whether the handler of a subscription or a timer is to be called now.
    #[inline]
    pub(super) fn is_on(&self, handler: &Handler, span: Span, owner: &Owner, handle: &Handle) -> bool {
        handle.is_active() && !owner.is_retired() && !owner.is_sitting_out() && !self.is_off(handler, span)
    }

    /// Runs script code under a time budget, and counts it as a call to `handler`.
    #[inline(always)]
    pub fn run_metered<T>(
        &self,
        handler: Option<&Handler>,
        allowance: Duration,
        call: impl FnOnce() -> Outcome<T>,
    ) -> (Result<T, FailedCall>, CallNotes) {
        let (stack, meter) = (&self.calls.stack, &self.meter);
        let (outer, mut began) = (stack.begin(), None);
        // An inner call's time has to be taken off the one around it.
        if outer.is_some() || handler.is_none_or(Handler::is_worth_timing) || self.attached.is_tracing.get() {
            began = Some(meter.now());
        }
        let result = meter.run(self, began, allowance, call);
        // One that was expected to be quick, and is not, has had the clock read for its budget.
        let took = began.or_else(|| meter.first_reading()).map(|began| meter.now().saturating_sub(began));
        let notes = stack.end(outer, took);
        handler.inspect(|handler| handler.count_call(notes.own_time));
        (result, notes)
    }

    /// Calls a definition's handler for its result, which `read` converts.
    #[inline]
    pub fn invoke<T>(
        &self,
        caller: &mut Caller,
        handler: &Handler,
        payload: &Value,
        read: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        let why = if self.is_off(handler, Span::Code) {
            "this handler is switched off until its pack reloads or a world opens"
        } else if handler.callback.owner.is_sitting_out() {
            "this handler's pack sits out in this world"
        } else {
            return self.call_in_turn(caller, handler, Duty::Standing, payload, read);
        };
        Err(self.refuse_call(handler, why))
    }

    #[cold]
    fn refuse_call(&self, handler: &Handler, why: &str) -> Box<Diagnostic> {
        let problem = blame(&handler.callback, Diagnostic::error(why));
        if let Some(test) = self.calls.cause().filter(Cause::is_test) {
            self.report(problem.clone(), Some(&test));
        }
        problem.into()
    }

    /// As [`invoke`](Self::invoke), for a closure that a script has handed to the host.
    pub fn invoke_closure<T>(
        &self,
        handler: &Handler,
        argument: &Value,
        read: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        if let Some(reason) = self.state.borrow().off_reason(handler, Span::World) {
            return Err(switched_off(&handler.callback, reason).into());
        }
        self.call_handler(handler, Duty::Passing, argument, read)
    }

    /// `read` converts the result.
    pub fn call_handler<T>(
        &self,
        handler: &Handler,
        duty: Duty,
        payload: &Value,
        read: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        self.call_in_turn(&mut Caller::new(self), handler, duty, payload, read)
    }

    /// As [`call_handler`](Self::call_handler), for one of many.
    #[inline(always)]
    pub(super) fn call_in_turn<T>(
        &self,
        caller: &mut Caller,
        handler: &Handler,
        duty: Duty,
        payload: &Value,
        read: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        let callback = &handler.callback;
        let budget = self.budgets().call_time;
        self.trace(|| Traced::Call("handler", callback));
        let mut value = Value::Unit;
        let (result, notes) = self.run_metered(Some(handler), budget, || caller.call(callback, payload, &mut value));
        self.trace(|| {
            Traced::Returned(
                result.as_ref().map(|()| &value).map_err(|failed| &*failed.problem.message),
                notes.own_time.unwrap_or_default(),
            )
        });

        let misfit = |why| FailedCall::from(format!("the handler's result does not fit: {why}"));
        let result = result.and_then(|()| read(&value).map_err(misfit));
        value.discard();
        match result {
            Ok(value) => {
                self.state.borrow_mut().note_success(handler, duty.span());
                notes.own_time.inspect(|took| self.warn_if_slow(callback, *took));
                Ok(value)
            }
            Err(failed) => Err(self.call_has_failed(handler, duty, failed, notes.stormed)),
        }
    }

    #[cold]
    fn call_has_failed(&self, handler: &Handler, duty: Duty, failed: FailedCall, stormed: bool) -> Box<Diagnostic> {
        // The call around this one has been stopped too, and will report it.
        if self.meter.check().is_err() {
            return failed.problem;
        }
        let failure = if stormed {
            Failure::Storm
        } else if failed.is_overrun {
            Failure::Overrun
        } else {
            Failure::Error
        };
        let problem = blame(&handler.callback, *failed.problem);
        self.handle_failure(handler, duty, failure, &problem);
        problem.into()
    }

    #[cold]
    fn handle_failure(&self, handler: &Handler, duty: Duty, failure: Failure, problem: &Diagnostic) {
        if duty == Duty::Polled && failure == Failure::Error {
            return self.state.borrow_mut().note_success(handler, duty.span());
        }
        let cause = self.calls.cause();
        self.report(problem.clone(), cause.as_ref());
        // Neither a test's doing nor the wait for a world is the handler's fault.
        let is_excused = cause.as_ref().is_some_and(Cause::is_open) || problem.is_for_want_of_a_world();
        if !is_excused && duty != Duty::Requested {
            self.hold_against(handler, duty, failure);
        }
    }

    pub(super) fn hold_against(&self, handler: &Handler, duty: Duty, failure: Failure) {
        let off = self.state.borrow_mut().note_failure(handler, duty.span(), failure, self.budgets().failures);
        if let Some(reason) = off {
            self.notify(Notice::Problem(switched_off(&handler.callback, reason)));
        }
    }

    /// Ends an update, and switches off the handlers that have now failed too often.
    pub fn finish_update(&self) {
        let mut state = self.state.borrow_mut();
        state.forget_released_marks(&self.meter.writes);
        let verdicts = state.judge_handlers(self.budgets().failures);
        drop(state);
        let warnings = verdicts.iter().map(|(callback, reason)| switched_off(callback, *reason));
        for warning in in_order_of_the_files(warnings.collect()) {
            self.notify(Notice::Problem(warning));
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
        if self.meter.is_watched() {
            return;
        }
        // A test or hook has no frames to keep.
        if self.calls.cause().is_none() && self.outbox.borrow_mut().note_slow(callback) {
            let message = format!("a slow call: this handler held the host for {} ms", took.as_millis());
            let help = "spread long work over several ticks; this is said once for each handler";
            self.notify(Notice::Problem(blame(callback, Diagnostic::warning(with_help(message, help)))));
        }
    }

    /// Waits for the disk on a script's behalf. The first wait of a call does not count against its
    /// budget, since a slow disk is not the script's fault. Further ones do, so that a loop ends.
    pub(super) fn wait_for_disk<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.meter.expect_delay();
        if !self.calls.stack.begin_disk_wait() {
            return wait();
        }
        let began = platform::now();
        let result = self.meter.without_timing(wait);
        self.calls.stack.note_time_elsewhere(platform::now().saturating_sub(began));
        result
    }

    /// Marks the running call as stopped for a storm, which switches its handler off at once.
    pub(super) fn note_storm(&self) {
        self.calls.stack.note_storm();
    }
}
