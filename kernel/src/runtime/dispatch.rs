//! Queues events, and delivers them to their handlers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Outcome, Value};

use super::call::Duty;
use super::tasks::Waking;
use super::{Runtime, with_host};
use crate::event::Subscription;
use crate::pack::Name;
use crate::state::{Charge, Lifetime, Living, Queued};

/// Events or timers that keep coming are a storm once they have taken this many call budgets.
const STORM_BUDGETS: u32 = 2;
/// So few of them are slow handlers, which have a budget of their own.
const FEWEST_IN_A_STORM: usize = 5;

pub(super) type Listener = Living<Arc<Subscription>>;

/// Takes a handler's result, or says why it will not do.
pub(crate) type Answers<'a> = &'a mut dyn FnMut(Value) -> Result<(), String>;

pub(super) fn declared_listener(subscription: &Arc<Subscription>) -> Listener {
    Living { item: subscription.clone(), lifetime: Lifetime::of_code(&subscription.owner, &subscription.handle) }
}

impl Runtime {
    /// Raises an event of the host's or the kernel's.
    pub fn raise(&self, event: Name, payload: Value) {
        if self.meter.is_nested() {
            // A refusal is latched, and ends the script that called the host.
            let _ = self.enqueue(event, payload);
        } else if self.queue.borrow().is_empty() && self.entered.get() <= 1 {
            self.deliver(&event, &payload, None);
        } else {
            self.queue.borrow_mut().push(Queued { event, payload, charge: None, sandbox: self.sandbox() });
        }
    }

    /// Queues an event that the running script has set off, unless that makes a storm.
    pub fn enqueue(&self, event: Name, payload: Value) -> Outcome<()> {
        let (budgets, file) = (self.budgets(), self.meter.running().ok_or("no script is running")?);
        let (pack, bytes) = (&file.owner.name, payload.size());
        let storm = self.spend(pack, |spent| {
            spent.events += 1;
            spent.bytes = spent.bytes.saturating_add(bytes);
            spent.stormed |= spent.events > budgets.events
                || spent.bytes > budgets.memory
                || self.is_storm(spent.events, spent.event_time);
            spent.stormed.then_some(spent.events - 1)
        });
        if let Some(events) = storm {
            self.queue.borrow_mut().drop_emitted_by(pack);
            self.note_storm();
            let message =
                format!("event storm: stopped at `{event}`, after {events} events in one go; the rest were dropped");
            let help = "look for a handler that sets off the event that it handles";
            return Err(self.meter.stop(with_help(message, help)));
        }
        let charge = Some(Charge { pack: pack.clone(), bytes });
        self.queue.borrow_mut().push(Queued { event, payload, charge, sandbox: self.sandbox() });
        Ok(())
    }

    pub(super) fn is_storm(&self, calls: usize, time: Duration) -> bool {
        calls > FEWEST_IN_A_STORM && time > self.budgets().call_time.saturating_mul(STORM_BUDGETS)
    }

    /// Delivers what is queued, unless a handler or a subscriber of the host's is still running.
    pub fn deliver_queued(&self) {
        if !self.queue.borrow().is_empty() && !self.meter.is_nested() && !self.in_host_subscriber.get() {
            self.drain_queue();
            self.spending.borrow_mut().end_chain();
        }
    }

    pub(super) fn drain_queue(&self) {
        while self.meter.check().is_ok() {
            let Some(Queued { event, payload, charge, sandbox }) = self.queue.borrow_mut().pop() else { return };
            let Some(Charge { pack, bytes }) = charge else {
                self.in_sandbox(sandbox, || self.deliver(&event, &payload, None));
                continue;
            };
            let (events, time) = self.spend(&pack, |spent| (spent.events, spent.event_time));
            if self.is_storm(events, time.saturating_sub(self.budgets().call_time)) {
                self.queue.borrow_mut().drop_emitted_by(&pack);
                let message = format!(
                    "event storm: `{event}` and the events after it were dropped, {time:.1?} into {events} of them"
                );
                self.report(Diagnostic::error(message).in_pack(&pack), sandbox.as_ref());
                continue;
            }
            let time_until = self.meter.stopwatch(crate::platform::reading(Instant::now()));
            self.in_sandbox(sandbox, || self.deliver(&event, &payload, None));
            let took = time_until(crate::platform::reading(Instant::now()));
            self.spend(&pack, |spent| {
                spent.time += took;
                spent.event_time += took;
                spent.bytes = spent.bytes.saturating_sub(bytes);
            });
        }
    }

    /// Calls every handler of `event` now, by priority and load order, then the tasks that wait for it, and
    /// then the host's own.
    pub fn deliver(&self, event: &str, payload: &Value, answers: Option<Answers>) {
        self.trace_event(event, payload, || {
            let waiting = self.waiting_for(event);
            self.call_listeners(&self.listeners(event), payload, answers);
            self.tell_the_rest(waiting, event, payload);
        });
    }

    /// It is asked before the handlers run, since a task that begins to wait meanwhile waits for the next one.
    #[inline]
    pub(super) fn waiting_for(&self, event: &str) -> Option<Waking> {
        self.is_awaited(event).then(|| self.tasks_waiting_for(event))
    }

    /// Passes an event on, after the packs' handlers have had it.
    #[inline]
    pub(super) fn tell_the_rest(&self, waiting: Option<Waking>, event: &str, payload: &Value) {
        if let Some(waiting) = waiting {
            self.wake_for_event(waiting, event, payload);
        }
        for subscriber in self.host.subscribers.get(event).into_iter().flatten() {
            // What a subscriber raises waits its turn, so that every handler sees one order.
            let outer = self.in_host_subscriber.replace(true);
            let result = with_host(|host| subscriber(host, self, payload));
            self.in_host_subscriber.set(outer);
            if let Err(why) = result.and_then(|result| result) {
                let problem = Diagnostic::error(format!("the host's subscriber to `{event}` {why}"));
                self.report(problem, self.sandbox().as_ref());
            }
        }
    }

    pub(super) fn listeners(&self, event: &str) -> Arc<[Listener]> {
        let generation = self.generation.borrow();
        let declared = || {
            let subscriptions = generation.audience(event).flat_map(|pack| pack.registered.subscribers(event));
            subscriptions.map(declared_listener).collect()
        };
        let rank = |it: &Listener| (std::cmp::Reverse(it.item.priority), generation.plan.rank(&it.lifetime.owner.name));
        self.registrations.borrow_mut().listeners(event, declared, rank)
    }

    pub fn is_heard(&self, event: &str) -> bool {
        self.listeners(event).iter().any(|listener| listener.item.is_on())
            || self.host.subscribers.contains_key(event)
            || self.is_awaited(event) && !self.tasks_waiting_for(event).is_empty()
    }

    /// Says whether all of them ran without failing.
    pub(super) fn call_listeners(&self, listeners: &[Listener], payload: &Value, mut answers: Option<Answers>) -> bool {
        let (mut now, mut all_well) = (Instant::now(), true);
        for Living { item: subscription, lifetime } in listeners {
            if !subscription.is_on() {
                continue;
            }
            let take = |result: Value| match &mut answers {
                Some(take) if !result.is_unit() => take(result),
                _ => Ok(()),
            };
            let call = || self.call_handler(&subscription.handler, Duty::of(lifetime), payload, &mut now, take);
            // A subscription that was made outside any sandbox runs in that of the event.
            let result =
                if lifetime.sandbox.is_some() { self.in_sandbox(lifetime.sandbox.clone(), call) } else { call() };
            all_well &= result.is_ok();
            if result.is_err() && self.meter.check().is_err() {
                break;
            }
        }
        all_well
    }
}
