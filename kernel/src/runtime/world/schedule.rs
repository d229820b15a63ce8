//! Events that are saved with the world until they are due.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{File, Outcome};

use crate::pack::PackId;
use crate::runtime::dispatch::Delivery;
use crate::runtime::{Runtime, Traced};
use crate::state::{Chore, Due, Listener};
use crate::store::Booking;

impl Runtime {
    /// Each event leaves its store only when its turn comes, so a handler that saves loses none of the rest.
    pub(in crate::runtime) fn deliver_scheduled(&self, events: &[Due], turn: Option<&PackId>) {
        let mut held_up = HashSet::default();
        for Due { pack, slot, booking } in events.iter().filter(|due| turn.is_none_or(|pack| due.pack == *pack)) {
            let (event, owner) = (&booking.event, self.owner_of(pack));
            let has_to_wait = || owner.as_ref().is_some_and(|it| self.passes_over(it, Chore::ScheduledEvents, turn));
            if !self.takes_part(pack) || held_up.contains(&(pack, event)) || has_to_wait() {
                continue;
            } else if self.is_held_up(pack, event) {
                held_up.insert((pack, event));
                continue;
            }
            let mut state = self.state.borrow_mut();
            // An earlier handler may have called it off, or replaced it.
            if !state.store_mut(pack).scheduled().get(slot).is_some_and(|now| Arc::ptr_eq(now, booking)) {
                continue;
            }
            state.store_mut(pack).unbook(*slot);
            drop(state);
            self.trace(|| Traced::Due(event));
            if !self.is_heard(event) && !pack.is_empty() {
                let message = format!("the scheduled event `{event}` came due, and nothing handles it");
                let help = "when an event is renamed, keep a handler for the old name, which saves may still hold";
                self.report(Diagnostic::warning(with_help(message, help)).in_pack(pack), None);
            }
            let payload = self.declared().host_types.revive_what_fits(booking.payload.to_script());
            let from = owner.as_deref().map(|owner| (pack, owner));
            self.calls
                .with_cause(None, || self.deliver_from(Delivery { event, payload: &payload, from, turn: Some(pack) }));
            self.deliver_queued();
        }
    }

    /// An event stays in the save while the handler that it is meant for is out of action: one of
    /// its own pack's or, if nothing else would hear it, another pack's.
    fn is_held_up(&self, pack: &PackId, event: &str) -> bool {
        self.listeners(event).iter().any(|Listener { subscription, span, .. }| {
            let is_out = self.is_off(&subscription.handler, *span) || subscription.owner.is_sitting_out();
            is_out && subscription.handle.is_active() && (subscription.owner.name == *pack || !self.is_heard(event))
        })
    }

    pub fn schedule(&self, file: &File, wait: Duration, booking: Booking) -> Outcome<()> {
        if file.pack.is_empty() && !self.calls.cause().is_some_and(|cause| cause.is_test()) {
            let help = "use `after(seconds, || emit(…))`";
            return Err(with_help("this script belongs to no pack, so it cannot save an event", help).into());
        }
        let (due, budgets) = (self.need_world("schedule")?.world_now.saturating_add(wait), self.budgets_of(&file.pack));
        self.trace(|| Traced::Scheduled(&booking, wait));
        self.with_store(&file.pack, "schedule", |mut store| {
            if store.has_room_for(&booking, budgets.timers, store.limit(budgets.store_room())) {
                store.book(due, booking);
                return Ok(());
            }
            self.note_storm();
            let (name, limit) = (&booking.event, budgets.timers);
            let message =
                format!("cannot schedule `{name}`: a pack may have {limit} scheduled events, within its store's size");
            Err(self.meter.stop(message))
        })?
    }

    /// Calls off the event with this key, and says whether there was one.
    pub fn unschedule(&self, file: &File, key: &str) -> Outcome<bool> {
        let booking = self.with_store(&file.pack, "unschedule", |mut store| {
            let slot = store.slot_of(key)?;
            let booking = store.scheduled().get(&slot).cloned();
            store.unbook(slot);
            booking
        })?;
        Ok(booking.inspect(|booking| self.trace(|| Traced::Unscheduled(&booking.event))).is_some())
    }

    /// Until the event with this key is due. Zero if it is overdue.
    pub fn time_left(&self, file: &File, key: &str) -> Outcome<Option<Duration>> {
        let now = self.need_world("time_left")?.world_now;
        self.with_store(&file.pack, "time_left", |store| store.slot_of(key).map(|slot| slot.at.saturating_sub(now)))
    }
}
