//! Lets the work of a pack wait once it has used its time, and takes it up again in the next update.
//!
//! A pack with a backlog is *behind*, and all that comes for it goes to the back, so it hears events in
//! their order. Timers, scheduled events and tasks stay where they are kept, and only take a turn there.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, count, with_help};
use rekindle_vm::{Map, Owner, Standing, Value};

use super::Runtime;
use super::clock::DueNow;
use super::dispatch::STEPS_OF_AN_EVENT;
use crate::Notice;
use crate::pack::PackId;
use crate::state::{Chore, Heard, Listener, Queued, Rest, Waiting, Work};

/// Further ticks reach a pack as one.
const MOST_TICKS_BEHIND: usize = 20;
/// Events that have set each other off through so many updates, and have had this much time, are a storm.
const ENDLESS_CHAIN: (u32, Duration) = (10, Duration::from_secs(10));
/// A world that closes gives a pack about this long to catch up, and two updates' time at least.
const TIME_TO_FINISH: Duration = Duration::from_secs(2);

impl Runtime {
    /// Charges a pack with so many nanoseconds and steps.
    #[inline]
    pub(super) fn charge(&self, owner: &Owner, nanoseconds: u64, steps: u64) {
        if self.meter.charge(owner, nanoseconds, steps) && self.is_exhausted(owner) {
            self.tell_of_exhaustion(owner);
        }
    }

    #[cold]
    fn tell_of_exhaustion(&self, owner: &Owner) {
        let message = format!(
            "`{}` has gone on far beyond its budget of {:?}, so its handlers are not called for the rest of this update",
            owner.name,
            self.meter.limits_of(owner).call_time
        );
        let help = "a handler that is asked for a result cannot wait for the next update; have those do less";
        self.report(Diagnostic::error(with_help(message, help)).in_pack(&owner.name), self.calls.cause().as_ref());
    }

    /// Unless this holds, nothing has to wait.
    #[inline]
    pub(super) fn is_anyone_late(&self) -> bool {
        self.meter.is_anyone_late() || !self.state.borrow().backlogs().is_empty()
    }

    /// Whether work for `owner` has to wait. While it is a pack's `turn`, its backlog holds nothing up.
    pub(super) fn has_to_wait(&self, owner: &Arc<Owner>, turn: Option<&PackId>) -> bool {
        let is_behind = || turn != Some(&owner.name) && self.state.borrow().backlog(&owner.name).is_some();
        (self.meter.standing(owner) != Standing::InTime || is_behind()) && self.is_a_packs(owner)
    }

    pub(super) fn owner_of(&self, pack: &str) -> Option<Arc<Owner>> {
        self.generation.borrow().packs.get(pack).map(|pack| pack.owner.clone())
    }

    pub(super) fn packs_behind(&self) -> Vec<Arc<Owner>> {
        self.state.borrow().backlogs().keys().filter_map(|pack| self.owner_of(pack)).collect()
    }

    /// Whether something that is due for `owner` is to be passed over. While it is a pack's `turn`, all
    /// other packs' is.
    pub(super) fn passes_over(&self, owner: &Arc<Owner>, chore: Chore, turn: Option<&PackId>) -> bool {
        if turn.is_some_and(|pack| *pack != owner.name) {
            return true;
        }
        let has_to_wait = self.has_to_wait(owner, turn);
        if has_to_wait && !self.state.borrow().backlog(&owner.name).is_some_and(|backlog| backlog.has(chore)) {
            self.postpone(&owner.name, Work::Due(chore), false);
        }
        has_to_wait
    }

    /// Adds to a pack's backlog. The rest of what was just taken from it goes to the front.
    #[cold]
    pub(super) fn postpone(&self, pack: &PackId, mut work: Work, at_the_front: bool) {
        let (budgets, earlier_waits) = (self.budgets_of(pack), self.calls.earlier_waits.get());
        self.merge_ticks(pack, &mut work);
        let bytes = match &work {
            Work::Emitted(Queued { payload, .. }) => payload.size(),
            Work::Heard(Heard { payload, rest, .. }) => {
                payload.size().saturating_add(rest.as_ref().map_or(0, |rest| size_of_val(&*rest.tasks)))
            }
            Work::Due(_) => 0,
        };
        let mut state = self.state.borrow_mut();
        let (events, held) = state.backlog(pack).map_or((0, 0), |backlog| (backlog.len(), backlog.bytes));
        let is_endless =
            earlier_waits >= ENDLESS_CHAIN.0 && budgets.call_time.saturating_mul(earlier_waits) >= ENDLESS_CHAIN.1;
        let refusal = match work.event().filter(|_| !at_the_front) {
            Some(event) if is_endless => Some(with_help(
                format!(
                    "event storm: `{event}` was dropped, as the events before it have set each other off without end"
                ),
                "look for a handler that sets off the event that it handles",
            )),
            Some(event) if events >= budgets.events || held.saturating_add(bytes) > budgets.memory => Some(with_help(
                format!("`{pack}` is too far behind to take another `{event}`, so that was dropped"),
                "its handlers are too slow for the events that it gets; `status` shows which",
            )),
            _ => None,
        };
        let Some(refusal) = refusal else {
            let waiting = Waiting { work, since: state.clock().ticks, earlier_waits, bytes };
            state.add_to_backlog(pack, waiting, at_the_front);
            drop(state);
            return self.warn_of_pace(pack, "has used its budget, so the rest of its work waits for the next update");
        };
        drop(state);
        if !matches!(&work, Work::Heard(Heard { event, .. }) if !self.is_heard_by(pack, event)) {
            self.report(Diagnostic::error(refusal).in_pack(pack), self.calls.cause().as_ref());
        }
    }

    fn is_heard_by(&self, pack: &PackId, event: &str) -> bool {
        self.listeners(event).iter().any(|it| it.subscription.handler.callback.owner.name == *pack)
            || self.waiting_for(event).iter().any(|ticket| ticket.pack == *pack)
    }

    /// If the pack is many ticks behind, takes out the last of them, and adds its time to `work`.
    fn merge_ticks(&self, pack: &PackId, work: &mut Work) {
        let mut state = self.state.borrow_mut();
        let backlog =
            state.backlog(pack).filter(|backlog| backlog.ticks >= MOST_TICKS_BEHIND && work.is_a_whole_tick());
        let last =
            backlog.and_then(|backlog| backlog.iter().rfind(|(_, it)| it.work.is_a_whole_tick())).map(|(at, _)| at);
        let Some(last) = last.and_then(|position| state.take_from_backlog(pack, position)) else { return };
        if let (Work::Heard(earlier), Work::Heard(tick)) = (&last.work, work) {
            let field =
                |tick: &Heard, name| tick.payload.as_map().and_then(|it| it.get(name)).cloned().unwrap_or_default();
            let dt: f64 = [earlier, tick].iter().filter_map(|tick| field(tick, "dt").as_number()).sum();
            tick.payload = Map::from([("dt", Value::from(dt)), ("count", field(tick, "count"))]).into();
        }
    }

    /// Has each pack that is behind go on while it has time. Without `due`, only its events are delivered.
    pub(super) fn catch_up(&self, due: Option<&DueNow>) {
        let behind = Vec::from_iter(self.state.borrow().backlogs().keys().cloned());
        for pack in &behind {
            let Some(owner) = self.owner_of(pack) else {
                self.state.borrow_mut().drop_from_backlog(pack, |_| true);
                continue;
            };
            while self.meter.standing(&owner) == Standing::InTime {
                let mut state = self.state.borrow_mut();
                let first = state.backlog(pack).and_then(|backlog| backlog.iter().next()).map(|(position, _)| position);
                let Some(waiting) = first.and_then(|position| state.take_from_backlog(pack, position)) else { break };
                let waits = waiting.earlier_waits + u32::from(waiting.since != state.clock().ticks);
                drop(state);
                match (&waiting.work, due) {
                    (Work::Emitted(queued), _) => self.after_waits(waits, || self.deliver_emitted(queued, Some(pack))),
                    (Work::Heard(heard), _) => self.after_waits(waits, || self.deliver_late(&owner, heard)),
                    (Work::Due(chore), Some(due)) => self.do_chore(*chore, due, Some(pack)),
                    (Work::Due(_), None) => {}
                }
                self.deliver_queued();
            }
        }
    }

    pub(super) fn after_waits(&self, earlier_waits: u32, deliver: impl FnOnce()) {
        let outer = self.calls.earlier_waits.replace(earlier_waits);
        deliver();
        self.calls.earlier_waits.set(outer);
    }

    /// Gives a pack its part of an event.
    fn deliver_late(&self, owner: &Arc<Owner>, Heard { event, payload, cause, rest }: &Heard) {
        let all = || Rest { listeners: self.listeners(event), next: 0, tasks: self.waiting_for(event) };
        let Rest { listeners, next, mut tasks } = rest.clone().unwrap_or_else(all);
        let steps = STEPS_OF_AN_EVENT + (listeners.len() + tasks.len()) as u64;
        tasks.retain(|ticket| ticket.pack == owner.name);
        self.calls.with_cause(cause.clone(), || {
            let (is_late, mut stopped_at) = (|| self.meter.standing(owner) != Standing::InTime, None);
            let is_left_out = |index: usize, listener: &Listener| {
                let is_its_own = Arc::ptr_eq(&listener.subscription.handler.callback.owner, owner);
                stopped_at = stopped_at.or((is_its_own && is_late()).then_some(next + index));
                !is_its_own || stopped_at.is_some()
            };
            self.trace_event(event, payload, || self.call_listeners(&listeners[next..], payload, None, is_left_out));
            let tasks = self.wake_for_event(&tasks, event, payload, |_| is_late());
            if stopped_at.is_some() || !tasks.is_empty() {
                let rest =
                    Some(Rest { next: stopped_at.unwrap_or(listeners.len()), listeners: listeners.clone(), tasks });
                let heard = Heard { event: event.clone(), payload: payload.clone(), cause: cause.clone(), rest };
                self.postpone(&owner.name, Work::Heard(heard), true);
            }
        });
        self.charge(owner, 0, steps);
    }

    /// For a world that closes, after which there is no next update. It leaves each pack its time afresh.
    pub(super) fn finish_backlogs(&self) {
        let updates = TIME_TO_FINISH.div_duration_f64(self.budgets().call_time).clamp(2.0, 10_000.0) as usize;
        for _ in (0..updates).take_while(|_| !self.state.borrow().backlogs().is_empty()) {
            self.meter.begin_round();
            self.catch_up(None);
        }
        let mut warnings = Vec::new();
        for (pack, backlog) in self.state.borrow().backlogs() {
            let mut events = backlog.iter().filter_map(|(_, waiting)| waiting.work.event());
            let Some(first) = events.next() else { continue };
            let events = count(1 + events.count(), "event");
            let message = format!("the world has closed before `{pack}` got to {events}, from `{first}` on");
            let help = "what must not be lost belongs in `schedule` or in a task, which are saved";
            warnings.push(Diagnostic::warning(with_help(message, help)).in_pack(pack));
        }
        self.state.borrow_mut().drop_backlogs();
        warnings.into_iter().for_each(|warning| self.notify(Notice::Problem(warning)));
        self.meter.begin_round();
    }
}
