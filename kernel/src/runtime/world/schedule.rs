//! Events that are saved with the world until they are due.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{File, Outcome};

use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::state::{Queued, Sandbox};
use crate::store::{Booking, Due, Scheduled, Store};

impl Runtime {
    /// Moves the world's clock on, and returns the events that are then due.
    pub(in crate::runtime) fn advance_world(&self, dt: Duration) -> Vec<Due> {
        self.world().map(|world| world.tick(dt, |pack| self.takes_part(pack))).unwrap_or_default()
    }

    /// Each event leaves its store only when its turn comes, so a handler that saves loses none of the rest.
    pub(in crate::runtime) fn deliver_scheduled(&self, events: Vec<Due>) {
        let Some(world) = self.world() else { return };
        for Due { pack, slot, booking } in events {
            let event = &booking.scheduled.event;
            if self.has_to_wait(&pack, event) {
                continue;
            }
            // An earlier handler may have called it off, or replaced it.
            let take = |store: &mut Store| {
                store.scheduled().get(slot).is_some_and(|now| Arc::ptr_eq(now, &booking))
                    && store.unbook(slot).is_some()
            };
            if world.with(&pack, take) != Some(true) {
                continue;
            }
            if !self.is_heard(event) {
                let message = format!("the scheduled event `{event}` came due, and nothing handles it");
                let help = "when an event is renamed, keep a handler for the old name, which saves may still hold";
                self.report(Diagnostic::warning(with_help(message, help)).in_pack(&pack), None);
            }
            self.deliver_one(&booking.scheduled, None);
        }
        #[cfg(feature = "extension")]
        {
            let tests = self.sandboxes.borrow().open_tests().to_vec();
            for test in tests {
                for _ in 0..test.count_due(world.clock()) {
                    let Some(scheduled) = test.take_due(world.clock()) else { break };
                    self.deliver_one(&scheduled, Some(test.clone()));
                }
            }
        }
    }

    fn deliver_one(&self, Scheduled { event, payload }: &Scheduled, sandbox: Option<Sandbox>) {
        let payload = self.declared().host_types.revive_what_fits(payload.to_script());
        self.queue.borrow_mut().push(Queued { event: event.as_str().into(), payload, charge: None, sandbox });
        self.deliver_queued();
    }

    /// An event stays in the save while the handler that it is meant for is out of action: one of
    /// its own pack's or, if nothing else would hear it, another pack's.
    fn has_to_wait(&self, pack: &PackId, event: &str) -> bool {
        self.listeners(event).iter().any(|listener| {
            let subscription = &listener.item;
            let is_out = subscription.handler.is_off() || subscription.owner.is_sitting_out();
            is_out && subscription.handle.is_active() && (subscription.owner.name == *pack || !self.is_heard(event))
        })
    }

    pub fn schedule(&self, file: &File, wait: Duration, booking: Booking) -> Outcome<()> {
        let due = self.need_world("schedule")?.clock().saturating_add(wait);
        let name = booking.scheduled.event.clone();
        if self.keep_scheduled(file, due, booking)? {
            return Ok(());
        }
        self.note_storm();
        let limit = self.budgets().timers;
        let message =
            format!("cannot schedule `{name}`: a pack may have {limit} scheduled events, within its store's size");
        Err(self.meter.stop(message))
    }

    /// Says whether there was room for it.
    fn keep_scheduled(&self, file: &File, due: Duration, booking: Booking) -> Outcome<bool> {
        let budgets = self.budgets();
        #[cfg(feature = "extension")]
        if let Some(test) = self.test_with_own_schedule(file) {
            if let Some(key) = &booking.key {
                self.unschedule(file, key)?;
            }
            test.schedule(due, file.pack.clone(), booking);
            return Ok(test.scheduled_count() <= budgets.timers);
        }
        if file.pack.is_empty() {
            let help = "use `after(seconds, || emit(…))`";
            return Err(with_help("this script belongs to no pack, so it cannot save an event", help).into());
        }
        self.with_store(&file.pack, "schedule", |store| store.book(due, booking, budgets.timers, budgets.store_size))
    }

    /// Calls off the event with this key, and says whether there was one.
    pub fn unschedule(&self, file: &File, key: &str) -> Outcome<bool> {
        #[cfg(feature = "extension")]
        if self.test_with_own_schedule(file).is_some_and(|test| test.unschedule(&file.pack, key)) {
            return Ok(true);
        }
        if file.pack.is_empty() {
            return Ok(false);
        }
        self.with_store(&file.pack, "unschedule", |store| {
            store.scheduled().slot_of(key).and_then(|slot| store.unbook(slot)).is_some()
        })
    }

    /// Until the event with this key is due. Zero if it is overdue.
    pub fn time_left(&self, file: &File, key: &str) -> Outcome<Option<Duration>> {
        let now = self.need_world("time_left")?.clock();
        #[cfg(feature = "extension")]
        if let Some(due) = self.test_with_own_schedule(file).and_then(|test| test.due_time(&file.pack, key)) {
            return Ok(Some(due.saturating_sub(now)));
        }
        if file.pack.is_empty() {
            return Ok(None);
        }
        let slot = self.with_store(&file.pack, "time_left", |store| store.scheduled().slot_of(key))?;
        Ok(slot.map(|slot| slot.at.saturating_sub(now)))
    }

    /// The running test, if what `file` schedules is kept there and not in the world.
    #[cfg(feature = "extension")]
    fn test_with_own_schedule(&self, file: &File) -> Option<Sandbox> {
        self.test().filter(|test| test.has_copies() || file.pack.is_empty())
    }
}
