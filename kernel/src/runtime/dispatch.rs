//! Delivers events, and calls handlers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rhai::{Dynamic, Position};

use super::failure::Duty;
use super::later::Listener;
use super::{Cause, Runtime};
use crate::content::Name;
use crate::diagnostic::{Diagnostic, with_help};
use crate::event::Handler;
use crate::pack::PackId;
use crate::script::{Outcome, weigh};

/// Events or timers that keep coming are a storm once they have taken this many call budgets.
const STORM_BUDGETS: u32 = 2;
/// So few of them are slow handlers, which have a budget of their own.
const FEWEST_IN_A_STORM: usize = 5;

pub(super) struct Queued {
    pub event: Name,
    pub payload: Dynamic,
    /// The pack that it is charged to, and what it weighs.
    pub from: Option<(PackId, usize)>,
    pub cause: Cause,
}

/// Takes a handler's result, or says why it will not do.
pub(crate) type Answers<'a> = &'a mut dyn FnMut(Dynamic) -> Result<(), String>;

impl Runtime {
    /// Raises an event of the host's or the kernel's.
    pub fn raise(&self, event: Name, mut payload: Dynamic) {
        if self.meter.is_nested() {
            // A refusal is latched, and ends the script that called the host.
            let _ = self.enqueue(event, payload, Position::NONE);
        } else if self.queue.borrow().is_empty() && self.entered.get() <= 1 {
            self.deliver(&event, &mut payload, None);
        } else {
            self.queue.borrow_mut().push_back(Queued { event, payload, from: None, cause: self.cause() });
        }
    }

    /// Queues an event that the running script has set off, unless that makes a storm.
    pub fn enqueue(&self, event: Name, payload: Dynamic, at: Position) -> Outcome<()> {
        let (budgets, file) = (&self.meter.budgets, self.meter.running().ok_or("no script is running")?);
        let (pack, bytes) = (&file.owner.name, weigh(&payload, budgets)?);
        let storm = self.spend(pack, |spent| {
            (spent.events, spent.bytes) = (spent.events + 1, spent.bytes + bytes);
            spent.stormed |= spent.events > budgets.events
                || spent.bytes > budgets.memory
                || self.is_storm(spent.events, spent.time);
            spent.stormed.then_some(spent.events - 1)
        });
        if let Some(events) = storm {
            self.queue.borrow_mut().retain(|queued| queued.from.as_ref().is_none_or(|(from, _)| from != pack));
            self.record.borrow_mut().storm = true;
            let message =
                format!("event storm: stopped at `{event}`, after {events} events in one go; the rest were dropped");
            return Err(self
                .meter
                .stop(with_help(message, "look for a handler that sets off the event that it handles"), at));
        }
        self.queue.borrow_mut().push_back(Queued {
            event,
            payload,
            from: Some((pack.clone(), bytes)),
            cause: self.cause(),
        });
        Ok(())
    }

    pub(super) fn is_storm(&self, calls: usize, time: Duration) -> bool {
        calls > FEWEST_IN_A_STORM && time > self.meter.budgets.call_time.saturating_mul(STORM_BUDGETS)
    }

    pub fn settle_outside_scripts(&self) {
        if !self.queue.borrow().is_empty() && !self.meter.is_nested() && !self.record.borrow().in_subscriber {
            self.drain();
        }
    }

    pub(super) fn drain(&self) {
        while self.meter.check().is_ok() {
            let Some(Queued { event, mut payload, from, cause }) = self.queue.borrow_mut().pop_front() else { return };
            let Some((pack, bytes)) = from else {
                self.caused_by(cause, || self.deliver(&event, &mut payload, None));
                continue;
            };
            let (events, time) = self.spend(&pack, |spent| (spent.events, spent.time));
            if self.is_storm(events, time.saturating_sub(self.meter.budgets.call_time)) {
                self.queue.borrow_mut().retain(|queued| queued.from.as_ref().is_none_or(|(from, _)| *from != pack));
                let message = format!(
                    "event storm: `{event}` and the events after it were dropped, {time:.1?} into {events} of them"
                );
                self.report(Diagnostic::error(message).in_pack(&pack), &cause);
                continue;
            }
            let began = Instant::now();
            self.caused_by(cause, || self.deliver(&event, &mut payload, None));
            self.spend(&pack, |spent| {
                (spent.time, spent.bytes) = (spent.time + began.elapsed(), spent.bytes.saturating_sub(bytes));
            });
        }
    }

    /// Calls every handler of `event` now, in load order, and then the host's own.
    pub fn deliver(&self, event: &str, payload: &mut Dynamic, answers: Option<Answers>) {
        self.call_listeners(&self.listeners(event), payload, answers);
        for subscriber in self.declared().subscribers.get(event).into_iter().flatten() {
            // What a subscriber raises waits its turn, so that every handler sees one order.
            let outer = std::mem::replace(&mut self.record.borrow_mut().in_subscriber, true);
            let result = crate::host::borrow(|host| subscriber(host, self, payload));
            self.record.borrow_mut().in_subscriber = outer;
            if let Err(why) = result.and_then(|result| result) {
                self.report(Diagnostic::error(format!("the host's subscriber to `{event}` {why}")), &self.cause());
            }
        }
    }

    /// Says whether all of them ran without failing.
    pub(super) fn call_listeners(
        &self,
        listeners: &[Listener],
        payload: &mut Dynamic,
        mut answers: Option<Answers>,
    ) -> bool {
        let (mut now, mut all_well) = (Instant::now(), true);
        for Listener { subscription, declared, cause } in listeners.iter().filter(|listener| listener.is_on()) {
            let take = |result: Dynamic| match &mut answers {
                Some(take) if !result.is_unit() => take(result),
                _ => Ok(()),
            };
            let duty = if *declared { Duty::Standing } else { Duty::Passing };
            let call = || self.call_handler(&subscription.handler, duty, payload, &mut now, take);
            let result = if cause.is_some() { self.caused_by(cause.clone(), call) } else { call() };
            all_well &= result.is_ok();
            if result.is_err() && self.meter.check().is_err() {
                break;
            }
        }
        all_well
    }

    /// Calls a definition's handler for its result, which `read` converts.
    pub fn invoke<T>(
        &self,
        handler: &Arc<Handler>,
        payload: &mut Dynamic,
        read: impl FnOnce(Dynamic) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        let owner = &handler.callback.owner;
        let why = match (handler.is_off(), owner.is_sitting_out()) {
            (false, false) => return self.call_handler(handler, Duty::Standing, payload, &mut Instant::now(), read),
            (true, _) => "this handler is switched off until its pack reloads",
            (_, true) => "this handler's pack sits out in this world",
        };
        let mut problem = Diagnostic::error(why).in_pack(&owner.name);
        problem.place = handler.callback.place().map(Box::new);
        if self.test().is_some() {
            self.report(problem.clone(), &self.cause());
        }
        Err(problem.into())
    }

    /// `now` is the time, and is again afterwards, so that a row of handlers reads the clock once each.
    pub(super) fn call_handler<T>(
        &self,
        handler: &Handler,
        duty: Duty,
        payload: &mut Dynamic,
        now: &mut Instant,
        read: impl FnOnce(Dynamic) -> Result<T, String>,
    ) -> Result<T, Box<Diagnostic>> {
        if duty == Duty::Passing && self.is_banned(&handler.callback) {
            handler.switch_off();
            return Err(Diagnostic::error("this closure is switched off until its pack reloads").into());
        }
        let began = *now;
        let result = self.meter.run(self, began, self.meter.budgets.call_time, || handler.callback.call(self, payload));
        *now = Instant::now();
        handler.charge(now.duration_since(began).as_nanos() as u64);
        let misfit = |why| {
            let mut problem = Diagnostic::error(format!("the handler's result does not fit: {why}"));
            problem.place = handler.callback.place().map(Box::new);
            Box::new(problem)
        };
        match result.and_then(|value| read(value).map_err(misfit)) {
            Ok(value) => {
                self.succeeded(handler, duty);
                Ok(value)
            }
            Err(problem) => Err(self.failed(handler, duty, problem)),
        }
    }
}
