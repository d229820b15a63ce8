//! Lets waiting tasks go on, when their time or their event has come.

use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Map, Value};

use crate::runtime::Runtime;
use crate::state::Woken;
use crate::store::{Awaited, Ticket};

impl Runtime {
    /// Those of the tasks whose packs do. Any of them may be cancelled before its turn.
    #[inline]
    pub(in crate::runtime) fn taking_part<'a>(&self, tickets: impl Iterator<Item = &'a Ticket>) -> Vec<Ticket> {
        tickets.filter(|ticket| self.takes_part(&ticket.pack)).cloned().collect()
    }

    pub(in crate::runtime) fn wake_due_tasks(&self, due: Vec<Ticket>) {
        if due.is_empty() {
            return;
        }
        let time_until = self.meter.stopwatch(self.meter.now());
        for (woken, ticket) in due.into_iter().enumerate() {
            // They are a player's progress, so none is dropped. Being overdue, they come first next time.
            if self.is_storm(woken, time_until(self.meter.last_reading())) {
                let message =
                    format!("task storm: {woken} tasks have held up one update, so the rest wait for the next");
                let help = "have fewer of them wake at once, or have each do less";
                return self.report(Diagnostic::error(with_help(message, help)).in_pack(&ticket.pack), None);
            }
            self.wake(ticket, |_| Value::Unit);
            if !self.state.borrow().queue.is_empty() {
                self.deliver_queued();
                self.meter.now();
            }
        }
    }

    pub(in crate::runtime) fn wake_for_event(&self, waiting: &[Ticket], event: &str, payload: &Value) {
        let cause = self.calls.cause();
        if let Some((why, first)) = cause.as_ref().and_then(|cause| cause.write_refusal()).zip(waiting.first()) {
            let message = format!("`{event}` would wake a task, which changes the save, and is refused: {why}");
            return self.report(Diagnostic::error(message).in_pack(&first.pack), cause.as_ref());
        }
        // To the task, `()` would mean that its time ran out.
        let payload = if payload.is_unit() { Map::new().into() } else { payload.clone() };
        let result = |awaited: &Awaited| {
            let Awaited::Any(events) = awaited else { return payload.clone() };
            // The task knows the event of a pack that has been renamed by the name that it has asked for.
            let synonyms = self.generation.borrow().plan.synonyms(event);
            let asked = events.iter().find(|asked| *asked == event || synonyms.iter().any(|it| *asked == it));
            Map::from([("event", asked.map_or(event, |it| it).into()), ("payload", payload.clone())]).into()
        };
        for ticket in waiting {
            if self.meter.check().is_ok() {
                self.wake(ticket.clone(), result);
            }
        }
    }

    fn wake(&self, ticket: Ticket, result: impl FnOnce(&Awaited) -> Value) {
        let woken = self.state.borrow_mut().wake_task(&ticket);
        let Some(Woken { mut paused, awaited, cause }) = woken.or_else(|| self.wake_in_other_code(&ticket)) else {
            return;
        };
        let result = result(&awaited);
        let handler = paused.function_id().and_then(|id| self.tasks.borrow_mut().handler(id, || paused.callback()));
        let revive = |value| self.declared().host_types.revive_what_fits(value);
        let run = || self.run_task(ticket, false, handler, || Arc::make_mut(&mut paused).resume(self, result, revive));
        if cause.is_some() { self.calls.with_cause(cause, run) } else { run() }
    }

    /// No reload tells of a hook's or a test's code going, so a task in it has yet to be settled.
    #[cold]
    fn wake_in_other_code(&self, ticket: &Ticket) -> Option<Woken> {
        if self.state.borrow().task(ticket)?.paused.as_ref()?.is_current() {
            return None;
        }
        self.tell_of_lost_tasks(self.settle_tasks_of(std::slice::from_ref(&ticket.pack)).lost);
        self.state.borrow_mut().wake_task(ticket)
    }
}
