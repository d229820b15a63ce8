//! Queues events, and delivers them to their handlers.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Caller, Outcome, Value};

use super::call::Duty;
use super::{Runtime, with_host};
use crate::input::Input;
use crate::pack::Name;
use crate::platform;
use crate::state::{Charge, Listener, Queued};
use crate::store::Ticket;

/// Events or timers that keep coming are a storm once they have taken this many call budgets.
const STORM_BUDGETS: u32 = 2;
/// So few of them are slow handlers, which have a budget of their own.
const FEWEST_IN_A_STORM: usize = 5;

/// Takes a handler's result, or says why it will not do.
pub(crate) type Answers<'a> = &'a mut dyn FnMut(Value) -> Result<(), String>;

impl Runtime {
    /// Raises an event of the host's or the kernel's.
    pub fn raise(&self, event: &Name, payload: &Value) {
        let input = || Some(Input::Emit { event: event.to_string(), payload: self.write_value(payload)? });
        self.as_input(input, || self.deliver_or_queue(event, payload));
    }

    #[inline]
    fn deliver_or_queue(&self, event: &Name, payload: &Value) {
        if self.meter.is_nested() {
            // A refusal is latched, and ends the script that called the host.
            let _ = self.enqueue(event.clone(), payload.clone());
        } else if self.state.borrow().queue.is_empty() && self.calls.entered.get() <= 1 {
            self.deliver(event, payload, None);
        } else {
            let (event, payload) = (event.clone(), payload.clone());
            self.state.borrow_mut().queue.push(Queued { event, payload, charge: None, cause: self.calls.cause() });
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
            self.state.borrow_mut().queue.drop_emitted_by(pack);
            self.note_storm();
            let message =
                format!("event storm: stopped at `{event}`, after {events} events in one go; the rest were dropped");
            let help = "look for a handler that sets off the event that it handles";
            return Err(self.meter.stop(with_help(message, help)));
        }
        let charge = Some(Charge { pack: pack.clone(), bytes, is_its_own: false });
        self.state.borrow_mut().queue.push(Queued { event, payload, charge, cause: self.calls.cause() });
        Ok(())
    }

    pub(super) fn is_storm(&self, calls: usize, time: Duration) -> bool {
        let used = || time.div_duration_f64(self.budgets().call_time.saturating_mul(STORM_BUDGETS));
        calls > FEWEST_IN_A_STORM && self.meter.has_run_out(used(), calls as u64)
    }

    /// Delivers what is queued, unless a handler or a subscriber of the host's is still running.
    #[inline]
    pub fn deliver_queued(&self) {
        let is_busy = || self.meter.is_nested() || self.calls.in_host_subscriber.get() || self.calls.is_atomic();
        if !self.state.borrow().queue.is_empty() && !is_busy() {
            self.drain_queue();
            self.calls.spending.borrow_mut().end_chain();
        }
    }

    pub(super) fn drain_queue(&self) {
        while self.meter.check().is_ok() {
            let Some(Queued { event, payload, charge, cause }) = self.state.borrow_mut().queue.pop() else { return };
            let Some(Charge { pack, bytes, is_its_own }) = charge else {
                self.calls.with_cause(cause, || self.deliver(&event, &payload, None));
                continue;
            };
            let (events, time) = self.spend(&pack, |spent| (spent.events, spent.event_time));
            if self.is_storm(events, time.saturating_sub(self.budgets().call_time)) {
                self.state.borrow_mut().queue.drop_emitted_by(&pack);
                let message = format!(
                    "event storm: `{event}` and the events after it were dropped, {time:.1?} into {events} of them"
                );
                self.report(Diagnostic::error(message).in_pack(&pack), cause.as_ref());
                continue;
            }
            let time_until = self.meter.stopwatch(platform::now());
            self.calls.with_cause(cause, || match is_its_own {
                true => self.tell_pack(&pack, &event, &payload),
                false => self.deliver(&event, &payload, None),
            });
            let took = time_until(platform::now());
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
    pub(super) fn waiting_for(&self, event: &str) -> Vec<Ticket> {
        let mut waiting = self.taking_part(self.state.borrow().tasks_waiting_for(event));
        for synonym in self.generation.borrow().plan.synonyms(event) {
            waiting.extend(self.taking_part(self.state.borrow().tasks_waiting_for(&synonym)));
        }
        waiting
    }

    /// Passes an event on, after the packs' handlers have had it.
    #[inline]
    pub(super) fn tell_the_rest(&self, waiting: Vec<Ticket>, event: &str, payload: &Value) {
        if !waiting.is_empty() {
            self.wake_for_event(&waiting, event, payload);
        }
        let synonyms = self.generation.borrow().plan.synonyms(event);
        let names = [event].into_iter().chain(synonyms.iter().map(String::as_str));
        for subscriber in names.filter_map(|name| self.host.subscribers.get(name)).flatten() {
            // What a subscriber raises waits its turn, so that every handler sees one order.
            let outer = self.calls.in_host_subscriber.replace(true);
            let result = with_host(|host| subscriber(host, self, payload));
            self.calls.in_host_subscriber.set(outer);
            if let Err(why) = result.and_then(|result| result) {
                let problem = Diagnostic::error(format!("the host's subscriber to `{event}` {why}"));
                self.report(problem, self.calls.cause().as_ref());
            }
        }
    }

    pub fn listeners(&self, event: &str) -> Arc<[Listener]> {
        let generation = self.generation.borrow();
        let declared = |event: &str| -> Vec<Listener> {
            let subscriptions = generation.audience(event).flat_map(|pack| pack.registered.subscribers(event));
            subscriptions.map(Listener::declared).collect()
        };
        let rank = |Listener { subscription: it, .. }: &Listener| {
            (std::cmp::Reverse(it.priority), generation.plan.rank(&it.owner.name))
        };
        let under = |name: &str| self.state.borrow_mut().listeners(name, || declared(name), rank);
        let synonyms = generation.plan.synonyms(event);
        if synonyms.is_empty() {
            return under(event);
        }
        let mut all = under(event).to_vec();
        synonyms.iter().for_each(|synonym| all.extend_from_slice(&under(synonym)));
        all.sort_by_cached_key(rank);
        all.into()
    }

    pub fn is_heard(&self, event: &str) -> bool {
        self.listeners(event).iter().any(|listener| self.is_listening(listener))
            || self.host.subscribers.contains_key(event)
            || !self.waiting_for(event).is_empty()
    }

    #[inline]
    fn is_listening(&self, Listener { subscription: it, span, .. }: &Listener) -> bool {
        self.is_on(&it.handler, *span, &it.owner, &it.handle)
    }

    /// Says whether all of them ran without failing.
    pub(super) fn call_listeners(&self, listeners: &[Listener], payload: &Value, mut answers: Option<Answers>) -> bool {
        let (mut caller, mut all_well) = (Caller::new(self), true);
        for listener @ Listener { subscription, span, cause } in listeners {
            if !self.is_listening(listener) {
                continue;
            }
            let take = |result: &Value| match &mut answers {
                Some(take) if !result.is_unit() => take(result.clone()),
                _ => Ok(()),
            };
            // A subscription without a cause of its own has that of the event.
            let (handler, duty) = (&subscription.handler, Duty::of(*span));
            let result = match cause {
                Some(_) => self.calls.with_cause(cause.clone(), || self.call_handler(handler, duty, payload, take)),
                None => self.call_in_turn(&mut caller, handler, duty, payload, take),
            };
            all_well &= result.is_ok();
            if result.is_err() && self.meter.check().is_err() {
                break;
            }
        }
        all_well
    }
}
