//! Every call from the running game into a script goes through here, where it is timed and charged to its pack.

use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Callback, Caller, FailedCall, Outcome, Owner, Standing, Value};

use super::blame::{blame, switched_off};
use super::calls::CallNotes;
use super::{Runtime, Traced};
use crate::Notice;
use crate::event::{Cause, Handle, Handler};
use crate::platform;
use crate::state::{HandlerKey, Span};

/// Three frames at 60 a second.
pub(super) const SLOW_CALL: Duration = Duration::from_millis(50);
/// For the kernel's own part in a call.
const STEPS_OF_A_CALL: u64 = 10;

const OUT_OF_TIME: &str = "this handler was not called, since its pack has used up its time in this update";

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

    pub(super) fn span(self) -> Span {
        if self == Self::Passing { Span::World } else { Span::Code }
    }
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

    /// Whether its pack has so far outrun its time that not even what cannot wait is called.
    #[inline]
    pub(super) fn is_exhausted(&self, owner: &Owner) -> bool {
        self.meter.standing(owner) == Standing::Exhausted
    }

    /// Runs one of the extension's scripts, with this much time for all that it brings about.
    pub fn run_unowned<T>(&self, allowance: Duration, call: impl FnOnce() -> Outcome<T>) -> Result<T, FailedCall> {
        let (stack, meter) = (&self.calls.stack, &self.meter);
        let (outer, began, steps) = (stack.begin(), meter.now(), meter.steps());
        let result = meter.run(self, Some(began), (None, allowance), call);
        stack.end(outer, Some(meter.now().saturating_sub(began)), meter.steps() - steps);
        result
    }

    /// Runs script code on the time of `owner`, and counts it as a call to `handler`.
    #[inline(always)]
    pub fn run_metered<T>(
        &self,
        handler: &Handler,
        owner: &Owner,
        call: impl FnOnce() -> Outcome<T>,
    ) -> (Result<T, FailedCall>, CallNotes) {
        let (stack, meter) = (&self.calls.stack, &self.meter);
        let (outer, steps, mut began) = (stack.begin(), meter.steps(), None);
        // An inner call's time has to be taken off the one around it.
        if outer.is_some()
            || handler.is_worth_timing()
            || meter.wants_all_calls_timed()
            || self.attached.is_tracing.get()
        {
            began = Some(meter.now());
        }
        let result = meter.run(self, began, (Some(owner), meter.limits_of(owner).call_time), call);
        // One that was expected to be quick, and is not, has had the clock read for its budget.
        let took = began.or_else(|| meter.first_reading()).map(|began| meter.now().saturating_sub(began));
        let notes = stack.end(outer, took, meter.steps() - steps);
        self.charge(owner, handler.count_call(notes.own_time), notes.own_steps + STEPS_OF_A_CALL);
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
        } else if self.is_exhausted(&handler.callback.owner) {
            OUT_OF_TIME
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
        } else if self.is_exhausted(&handler.callback.owner) {
            return Err(self.refuse_call(handler, OUT_OF_TIME));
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
        self.trace(|| Traced::Call("handler", callback));
        let mut value = Value::Unit;
        let (result, notes) = self.run_metered(handler, &callback.owner, || caller.call(callback, payload, &mut value));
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
                self.state.borrow_mut().note_success(|| HandlerKey::of(handler, duty.span()));
                notes.own_time.inspect(|took| self.warn_if_slow(callback, *took));
                Ok(value)
            }
            Err(failed) => Err(self.call_has_failed(handler, duty, failed, notes.stormed)),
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
        // Where only steps count, it takes the host's time to end such a loop.
        if !self.calls.stack.begin_disk_wait() && !self.declared().deterministic {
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
