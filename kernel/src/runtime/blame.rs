//! Holds each failure against the code that has failed, and never against its caller.

use std::sync::Arc;

use rekindle_sorted::Order;
use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Callback, Culprit, FailedCall, Fault, File, Outcome, Owner};

use super::{Duty, Runtime};
use crate::Notice;
use crate::event::{Cause, Handler};
use crate::state::{Failure, HandlerKey, HealthRecord, OffReason, Span};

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

/// `None` unless it is switched off.
pub(super) fn warning_of(HealthRecord { callback, caller, track }: &HealthRecord) -> Option<Diagnostic> {
    let (reason, Some(caller)) = (track.off?, caller) else { return Some(switched_off(callback, track.off?)) };
    let message = format!(
        "this function {reason} when `{}` called it, and is switched off for that pack until either reloads or a \
         world opens",
        caller.name
    );
    Some(blame(callback, Diagnostic::warning(message)))
}

pub(super) fn in_order_of_the_files(mut problems: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place = |it: &Diagnostic| it.place.as_ref().map(|place| (place.file.clone(), place.line, place.column));
    problems.order_by_cached_key(|it| (place(it), it.message.clone()));
    problems
}

impl Failure {
    pub(super) fn of(failed: &FailedCall, has_stormed: bool) -> Self {
        match failed.is_overrun {
            _ if has_stormed => Self::Storm,
            true => Self::Overrun,
            false => Self::Error,
        }
    }
}

impl Runtime {
    #[cold]
    pub(super) fn call_has_failed(
        &self,
        handler: &Handler,
        duty: Duty,
        failed: FailedCall,
        stormed: bool,
    ) -> Box<Diagnostic> {
        // The call around this one has been stopped too, and will report it.
        if self.meter.check().is_err() {
            return failed.problem;
        }
        let failure = Failure::of(&failed, stormed);
        let problem = blame(&handler.callback, *failed.problem);
        if duty == Duty::Polled && failure == Failure::Error {
            self.state.borrow_mut().note_success(|| HandlerKey::of(handler, duty.span()));
            return problem.into();
        }
        self.report(problem.clone(), self.calls.cause().as_ref());
        if duty != Duty::Requested && !problem.is_for_want_of_a_world() {
            self.hold_against(failed.culprit, (handler, duty.span()), failure);
        }
        problem.into()
    }

    /// For a call of `handler` that has failed. What a test has brought about is nobody's fault.
    pub(super) fn hold_against(&self, culprit: Culprit, (handler, span): (&Handler, Span), failure: Failure) {
        if self.calls.cause().as_ref().is_some_and(Cause::is_open) {
            return;
        }
        let mut state = self.state.borrow_mut();
        let off = match culprit {
            Culprit::Itself => {
                let key = state.key_for(handler, span);
                state.note_failure(key, (&handler.callback, None), failure)
            }
            Culprit::Called { function, by } => {
                let key = HandlerKey::of_calls(function.function_id(), &by);
                state.note_failure(key, (&function, Some(by)), failure)
            }
            Culprit::Elsewhere => None,
        };
        drop(state);
        off.iter().filter_map(warning_of).for_each(|warning| self.notify(Notice::Problem(warning)));
    }

    /// Ends an update, and switches off the handlers that have now failed too often.
    pub fn finish_update(&self) {
        let mut state = self.state.borrow_mut();
        state.forget_released_marks(&self.meter.writes);
        let verdicts = state.judge_handlers(self.budgets().failures);
        drop(state);
        for warning in in_order_of_the_files(verdicts.iter().filter_map(warning_of).collect()) {
            self.notify(Notice::Problem(warning));
        }
    }

    /// See [`Environment::admit_call_across`](rekindle_vm::Environment::admit_call_across).
    #[inline]
    pub(super) fn admit_call(&self, caller: &File, called: &Arc<File>, function: u32) -> Outcome<bool> {
        match self.state.borrow().health_of(|| key_of_calls(&caller.owner, called, function)) {
            Some(record) if let Some(reason) = record.track.off => Err(refusal(&record.callback, reason)),
            record => Ok(record.is_some()),
        }
    }

    /// Notes that the running host function has been told of a handler's failure, which it may well pass on.
    pub fn give_to_host(&self, problem: &Diagnostic) {
        self.calls.host_knows_of_a_failure.set(true);
        self.calls.cause().inspect(|cause| cause.failures().give_to_host(problem));
    }
}

pub(super) fn key_of_calls(caller: &Arc<Owner>, called: &Arc<File>, function: u32) -> HandlerKey {
    HandlerKey::of_calls((Arc::as_ptr(called).addr(), function), caller)
}

/// For a script that calls a function which is switched off.
#[cold]
pub(super) fn refusal(function: &Callback, reason: OffReason) -> Fault {
    let name = function.name().map_or_else(|| "a closure".into(), |name| format!("`{name}`"));
    let message = format!("{name} of `{}` {reason}, and is switched off", function.owner.name);
    Fault::from(with_help(message, "it is switched on again when its pack reloads or a world opens")).passed_on()
}
