//! Queues events, and delivers them to their handlers.

use std::sync::Arc;

use rekindle_sorted::Order;
use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Caller, Outcome, Owner, Value};

use super::call::Duty;
use super::{Runtime, with_host};
use crate::input::Input;
use crate::pack::{Name, PackId};
use crate::state::{Charge, Heard, Listener, Queued, Rest, Work};
use crate::store::Ticket;

/// For the kernel's own part in an event that a pack has set off, beside one for each listener.
pub(super) const STEPS_OF_AN_EVENT: u64 = 30;
/// Going through more takes longer than the clock can wait.
const MANY_LISTENERS: usize = 64;

/// Takes a handler's result, or says why it will not do.
pub(crate) type Answers<'a> = &'a mut dyn FnMut(Value) -> Result<(), String>;

/// An event on its way.
#[derive(Clone, Copy)]
pub(super) struct Delivery<'a> {
    pub event: &'a str,
    pub payload: &'a Value,
    /// The pack that has set it off, and the one that pays for that. `None` for the host and the kernel.
    pub from: Option<(&'a PackId, &'a Owner)>,
    /// The pack whose backlog it comes from, or would have waited in.
    pub turn: Option<&'a PackId>,
}

impl<'a> Delivery<'a> {
    pub fn new(event: &'a str, payload: &'a Value) -> Self {
        Self { event, payload, from: None, turn: None }
    }
}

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
            self.deliver(event, payload);
        } else {
            let (event, payload) = (event.clone(), payload.clone());
            self.state.borrow_mut().queue.push(Queued { event, payload, charge: None, cause: self.calls.cause() });
        }
    }

    /// Queues an event that the running script has set off, unless that makes a storm.
    pub fn enqueue(&self, event: Name, payload: Value) -> Outcome<()> {
        let file = self.meter.running().ok_or("no script is running")?;
        let (pack, bytes) = (&file.owner.name, payload.size());
        let (budgets, waiting) = (self.budgets_of(pack), self.state.borrow().backlog(pack).map_or(0, |it| it.emitted));
        let storm = self.spend(pack, |spent| {
            spent.events += 1;
            spent.bytes = spent.bytes.saturating_add(bytes);
            spent.stormed |= spent.events.max(waiting + 1) > budgets.events || spent.bytes > budgets.memory;
            spent.stormed.then_some((spent.events - 1).max(waiting))
        });
        if let Some(events) = storm {
            self.state.borrow_mut().queue.drop_emitted_by(pack);
            self.state.borrow_mut().drop_from_backlog(pack, |work| matches!(work, Work::Emitted(_)));
            self.note_storm();
            let message =
                format!("event storm: stopped at `{event}`, after {events} events in one go; the rest were dropped");
            let help = "look for a handler that sets off the event that it handles";
            return Err(self.meter.stop(with_help(message, help)));
        }
        let (owner, sender, earlier_waits) = (file.owner.clone(), file.pack.clone(), self.calls.earlier_waits.get());
        let charge = Some(Charge { owner, sender, earlier_waits, bytes, is_its_own: false });
        self.state.borrow_mut().queue.push(Queued { event, payload, charge, cause: self.calls.cause() });
        Ok(())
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
            let Some(queued) = self.state.borrow_mut().queue.pop() else { return };
            let Some(Charge { owner, bytes, earlier_waits, .. }) = &queued.charge else {
                self.deliver_emitted(&queued, None);
                continue;
            };
            self.after_waits(*earlier_waits, || {
                // Only its own earlier events hold a pack's event up, and not those that it has yet to hear.
                let has_none_waiting = || self.state.borrow().backlog(&owner.name).is_none_or(|it| it.emitted == 0);
                if self.is_anyone_late() && self.has_to_wait(owner, Some(&owner.name).filter(|_| has_none_waiting())) {
                    self.postpone(&owner.name, Work::Emitted(queued.clone()), false);
                } else {
                    self.deliver_emitted(&queued, None);
                }
            });
            self.spend(&owner.name, |spent| spent.bytes = spent.bytes.saturating_sub(*bytes));
        }
    }

    pub(super) fn deliver_emitted(&self, Queued { event, payload, charge, cause }: &Queued, turn: Option<&PackId>) {
        self.calls.with_cause(cause.clone(), || match charge {
            Some(Charge { owner, is_its_own: true, .. }) => self.tell_pack(&owner.name, event, payload),
            _ => {
                let from = charge.as_ref().map(|charge| (&charge.sender, &*charge.owner));
                self.deliver_from(Delivery { event, payload, from, turn });
            }
        });
    }

    /// As [`deliver_from`](Self::deliver_from), for an event of the host's or the kernel's.
    pub fn deliver(&self, event: &str, payload: &Value) {
        self.deliver_from(Delivery::new(event, payload));
    }

    /// Calls every handler of an event, by priority and load order, then the tasks that wait for it, and
    /// then the host's own. A pack that has no time left gets its part later.
    pub(super) fn deliver_from(&self, delivery @ Delivery { event, payload, from, turn }: Delivery) {
        self.trace_event(event, payload, || {
            let (mut waiting, listeners) = (self.waiting_for(event), self.listeners(event));
            // Each with the position of its first handler that has to wait. One that is behind gets the
            // event even if it is not listening, since it may be by the time that it has got so far.
            let mut late = Vec::new();
            if !self.state.borrow().backlogs().is_empty() {
                late.extend(
                    self.packs_behind().into_iter().filter(|it| turn != Some(&it.name)).map(|owner| (owner, 0)),
                );
            }
            let has_to_wait = |index: usize, listener: &Listener| {
                if late.is_empty() && !self.meter.is_anyone_late() {
                    return false;
                }
                let owner = &listener.subscription.handler.callback.owner;
                late.iter().rev().any(|(known, _)| Arc::ptr_eq(known, owner))
                    || self.has_to_wait(owner, turn).then(|| late.push((owner.clone(), index))).is_some()
            };
            self.call_listeners(&listeners, payload, None, has_to_wait);
            for (owner, next) in late {
                let is_its_own = |it: &Listener| Arc::ptr_eq(&it.subscription.handler.callback.owner, &owner);
                let tasks = waiting.extract_if(.., |ticket| ticket.pack == owner.name).collect();
                let has_begun = listeners[..next].iter().any(is_its_own);
                self.postpone_part(
                    &owner.name,
                    delivery,
                    has_begun.then(|| Rest { listeners: listeners.clone(), next, tasks }),
                );
            }
            self.tell_the_rest(waiting, delivery);
            if let Some((_, owner)) = from {
                self.charge(owner, 0, STEPS_OF_AN_EVENT + listeners.len() as u64);
            }
        });
    }

    fn postpone_part(&self, pack: &PackId, delivery: Delivery, rest: Option<Rest>) {
        let (event, payload, cause) = (delivery.event.into(), delivery.payload.clone(), self.calls.cause());
        self.postpone(pack, Work::Heard(Heard { event, payload, cause, rest }), delivery.turn == Some(pack));
    }

    /// Calls every handler of `event` now, and gives their results to `answers`.
    pub fn ask(&self, event: &str, payload: &Value, answers: Answers) {
        self.trace_event(event, payload, || {
            let waiting = self.waiting_for(event);
            self.call_listeners(&self.listeners(event), payload, Some(answers), |_, _| false);
            self.tell_the_rest_of_a_question(waiting, event, payload);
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

    /// As [`tell_the_rest`](Self::tell_the_rest), for what the running code has asked.
    pub(super) fn tell_the_rest_of_a_question(&self, waiting: Vec<Ticket>, event: &str, payload: &Value) {
        let asker = self.meter.running();
        let from = asker.as_ref().map(|file| (&file.pack, &*file.owner));
        self.tell_the_rest(waiting, Delivery { from, ..Delivery::new(event, payload) });
    }

    /// Passes an event on, after the packs' handlers have had it.
    #[inline]
    fn tell_the_rest(&self, waiting: Vec<Ticket>, delivery @ Delivery { event, payload, from, turn }: Delivery) {
        if !waiting.is_empty() {
            let has_to_wait = |pack: &PackId| self.owner_of(pack).is_some_and(|owner| self.has_to_wait(&owner, turn));
            let left = self.wake_for_event(&waiting, event, payload, has_to_wait);
            for tasks in left.chunk_by(|one, other| one.pack == other.pack) {
                self.postpone_part(&tasks[0].pack, delivery, Some(Rest { tasks: tasks.to_vec(), ..Rest::default() }));
            }
        }
        let synonyms = self.generation.borrow().plan.synonyms(event);
        let names = [event].into_iter().chain(synonyms.iter().map(String::as_str));
        for subscriber in names.filter_map(|name| self.host.subscribers.get(name)).flatten() {
            // What a subscriber raises waits its turn, so that every handler sees one order.
            let (outer, began) = (self.calls.in_host_subscriber.replace(true), self.meter.now());
            let result =
                self.on_behalf_of(from.map(|(pack, _)| pack), || with_host(|host| subscriber(host, self, payload)));
            self.calls.in_host_subscriber.set(outer);
            if let Some((_, owner)) = from.filter(|_| !self.meter.is_nested()) {
                self.charge(owner, self.meter.now().saturating_sub(began).as_nanos() as u64, 0);
            }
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
        all.order_by_cached_key(rank);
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

    /// Says whether all of them ran without failing. `is_left_out` is asked just before each, with its position.
    #[inline]
    pub(super) fn call_listeners(
        &self,
        listeners: &[Listener],
        payload: &Value,
        mut answers: Option<Answers>,
        mut is_left_out: impl FnMut(usize, &Listener) -> bool,
    ) -> bool {
        if listeners.len() > MANY_LISTENERS && self.meter.is_nested() {
            self.meter.expect_delay();
        }
        let (mut caller, mut all_well) = (Caller::new(self), true);
        for (index, listener @ Listener { subscription, span, cause }) in listeners.iter().enumerate() {
            if !self.is_listening(listener) || is_left_out(index, listener) {
                continue;
            } else if self.is_exhausted(&subscription.handler.callback.owner) {
                all_well = false;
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
