//! Lets waiting tasks go on, when their time or their event has come.

use std::sync::Arc;

use rekindle_vm::diagnostic::Diagnostic;
use rekindle_vm::{Map, Value};

use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::state::{Chore, HandlerKey, Woken};
use crate::store::{Awaited, Ticket};

impl Runtime {
    /// Those of the tasks whose packs do. Any of them may be cancelled before its turn.
    #[inline]
    pub(in crate::runtime) fn taking_part<'a>(&self, tickets: impl Iterator<Item = &'a Ticket>) -> Vec<Ticket> {
        tickets.filter(|ticket| self.takes_part(&ticket.pack)).cloned().collect()
    }

    pub(in crate::runtime) fn wake_due_tasks(&self, due: Vec<Ticket>, turn: Option<&PackId>) {
        let mut waiting_pack = None;
        for ticket in due {
            if waiting_pack.as_ref() == Some(&ticket.pack) {
                continue;
            }
            let passes_over = |owner| self.passes_over(&owner, Chore::Tasks, turn);
            // A ticket is out of date if the task has had its turn in the backlog.
            let may_wait = self.is_anyone_late() && self.state.borrow().task(&ticket).is_some();
            if may_wait && self.owner_of(&ticket.pack).is_some_and(passes_over) {
                waiting_pack = Some(ticket.pack);
                continue;
            }
            self.wake(ticket, |_| Value::Unit);
            self.deliver_queued();
        }
    }

    /// Returns the tasks that it has not woken, since their pack `has_to_wait`.
    pub(in crate::runtime) fn wake_for_event(
        &self,
        waiting: &[Ticket],
        event: &str,
        payload: &Value,
        has_to_wait: impl Fn(&PackId) -> bool,
    ) -> Vec<Ticket> {
        let cause = self.calls.cause();
        if let Some((why, first)) = cause.as_ref().and_then(|cause| cause.write_refusal()).zip(waiting.first()) {
            let message = format!("`{event}` would wake a task, which changes the save, and is refused: {why}");
            self.report(Diagnostic::error(message).in_pack(&first.pack), cause.as_ref());
            return Vec::new();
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
        let mut left = Vec::<Ticket>::new();
        for ticket in waiting {
            if left.last().is_some_and(|last| last.pack == ticket.pack)
                || self.is_anyone_late() && has_to_wait(&ticket.pack)
            {
                left.push(ticket.clone());
            } else if self.meter.check().is_ok() {
                self.wake(ticket.clone(), result);
            }
        }
        left
    }

    /// It goes on waiting while its function is switched off, so that a mended pack still has it.
    #[inline]
    fn is_held_back(&self, ticket: &Ticket) -> bool {
        let state = self.state.borrow();
        let function = || state.task(ticket)?.paused.as_ref()?.function_id();
        state.health_of(|| HandlerKey::Code(function().unwrap_or_default())).is_some_and(|it| it.track.off.is_some())
    }

    fn wake(&self, ticket: Ticket, result: impl FnOnce(&Awaited) -> Value) {
        if self.is_held_back(&ticket) {
            return;
        }
        let woken = self.state.borrow_mut().wake_task(&ticket);
        let Some(Woken { mut paused, awaited, cause }) = woken.or_else(|| self.wake_in_other_code(&ticket)) else {
            return;
        };
        let result = result(&awaited);
        let handler = paused.function_id().and_then(|id| self.tasks.borrow_mut().handler(id, || paused.callback()));
        let handler = handler.expect("a task wakes only in code that is loaded");
        let revive = |value| self.declared().host_types.revive_what_fits(value);
        let run = || self.run_task(ticket, false, &handler, || Arc::make_mut(&mut paused).resume(self, result, revive));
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
