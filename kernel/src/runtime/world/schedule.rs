//! Events that are saved with the world until they are due.

use std::time::Duration;

use crate::diagnostic::{Diagnostic, with_help};
use crate::runtime::Runtime;
use crate::script::{File, Outcome, Value};
use crate::state::{Queued, Sandbox};
use crate::store::Scheduled;

fn queued(event: &Scheduled, sandbox: Option<Sandbox>) -> Queued<Value> {
    Queued { event: event.event.as_str().into(), payload: event.payload.to_script(), charge: None, sandbox }
}

impl Runtime {
    /// Moves the world's clock on, and takes the events that are then due out of their stores.
    pub(in crate::runtime) fn advance_world(&self, dt: Duration) -> Vec<Queued<Value>> {
        let Some(world) = self.world() else { return Vec::new() };
        let mut due = Vec::new();
        for pack in &world.advance(dt, |pack| self.takes_part(pack)) {
            let Some(event) = world.with(pack, |store| store.take_next_scheduled()).flatten() else { continue };
            if !self.is_heard(&event.event) {
                let message = format!("the scheduled event `{}` came due, and nothing handles it", event.event);
                let help = "when an event is renamed, keep a handler for the old name, which saves may still hold";
                self.report(Diagnostic::warning(with_help(message, help)).in_pack(pack), None);
            }
            due.push(queued(&event, None));
        }
        #[cfg(feature = "extension")]
        for test in self.sandboxes.borrow().open_tests() {
            due.extend(test.take_due(world.clock()).iter().map(|event| queued(event, Some(test.clone()))));
        }
        due
    }

    pub fn schedule(&self, file: &File, wait: Duration, event: Scheduled) -> Outcome<()> {
        let due = self.need_world("schedule")?.clock().saturating_add(wait);
        let name = event.event.clone();
        if self.keep_scheduled(file, due, event)? {
            return Ok(());
        }
        self.note_storm();
        let limit = self.meter.budgets.timers;
        let message =
            format!("cannot schedule `{name}`: a pack may have {limit} scheduled events, within its store's size");
        Err(self.meter.stop(message))
    }

    /// Says whether there was room for it.
    fn keep_scheduled(&self, file: &File, due: Duration, event: Scheduled) -> Outcome<bool> {
        let budgets = &self.meter.budgets;
        #[cfg(feature = "extension")]
        if let Some(test) = self.test().filter(|test| test.has_copies() || file.pack.is_empty()) {
            test.schedule(due, event);
            return Ok(test.scheduled_count() <= budgets.timers);
        }
        if file.pack.is_empty() {
            let help = "use `after(seconds, || emit(…))`";
            return Err(with_help("this script belongs to no pack, so it cannot save an event", help).into());
        }
        self.with_store(&file.pack, "schedule", |store| {
            let has_room = store.has_room_for(&event, budgets.timers, budgets.store_size);
            if has_room {
                store.schedule(due, event);
            }
            has_room
        })
    }
}
