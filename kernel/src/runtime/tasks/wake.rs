//! Lets waiting tasks go on, when their time or their event has come.

use std::time::{Duration, Instant};

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Map, Value};

use crate::runtime::Runtime;
use crate::state::Home;
use crate::store::Ticket;

/// Tasks that are to be woken, in order. Any of them may be cancelled before its turn.
#[derive(Default)]
pub(in crate::runtime) struct Waking {
    homes: Vec<Home>,
    /// Each with the index of its home, and the time that it has waited for.
    tickets: Vec<(usize, Duration, Ticket)>,
}

impl Waking {
    fn add(&mut self, home: impl FnOnce() -> Home, tickets: impl Iterator<Item = (Duration, Ticket)>) {
        let (index, before) = (self.homes.len(), self.tickets.len());
        self.tickets.extend(tickets.map(|(until, ticket)| (index, until, ticket)));
        if self.tickets.len() > before {
            self.homes.push(home());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tickets.is_empty()
    }
}

impl Runtime {
    /// By their times, then by their packs' ids, and then by how long they have waited.
    pub(in crate::runtime) fn tasks_due(&self) -> Waking {
        let mut waking = Waking::default();
        let worlds = self.worlds.borrow();
        let Some(world) = worlds.open() else { return waking };
        world.visit_due_tasks(|pack, now, tasks| {
            let takes_part = self.takes_part(pack);
            if takes_part {
                waking.add(|| Home::World(pack.clone()), tasks.due(now));
            }
            takes_part
        });
        #[cfg(feature = "extension")]
        for sandbox in self.sandboxes.borrow().with_tasks() {
            let now = world.clock();
            sandbox
                .visit_tasks(|pack, tasks| waking.add(|| Home::Sandbox(sandbox.clone(), pack.clone()), tasks.due(now)));
        }
        waking.tickets.sort_by_key(|(_, until, _)| *until);
        waking
    }

    pub(in crate::runtime) fn wake_due_tasks(&self, due: Waking) {
        if due.is_empty() {
            return;
        }
        let began = Instant::now();
        let (mut now, time_until) = (began, self.meter.stopwatch(crate::platform::reading(began)));
        for (woken, (home, _, ticket)) in due.tickets.iter().enumerate() {
            let (home, time) = (&due.homes[*home], time_until(crate::platform::reading(now)));
            // They are a player's progress, so none is dropped. Being overdue, they come first next time.
            if self.is_storm(woken, time) {
                let message =
                    format!("task storm: {woken} tasks have held up one update, so the rest wait for the next");
                let help = "have fewer of them wake at once, or have each do less";
                return self.report(Diagnostic::error(with_help(message, help)).in_pack(home.pack()), None);
            }
            self.wake(home, *ticket, Value::Unit, &mut now);
            if !self.queue.borrow().is_empty() {
                self.deliver_queued();
                now = Instant::now();
            }
        }
    }

    /// Whether a task may be waiting for `event`.
    #[inline]
    pub(in crate::runtime) fn is_awaited(&self, event: &str) -> bool {
        self.running_tasks.borrow().is_awaited(event)
    }

    /// By their packs' ids, and then by how long they have waited.
    pub(in crate::runtime) fn tasks_waiting_for(&self, event: &str) -> Waking {
        let (mut waking, Some(world)) = (Waking::default(), self.world()) else { return Waking::default() };
        let at_once = |tickets: Vec<Ticket>| tickets.into_iter().map(|ticket| (Duration::ZERO, ticket));
        // What a live test sets off wakes its own copies of the game's tasks, and never those themselves.
        #[cfg(feature = "extension")]
        if let Some(test) = self.sandbox().filter(|sandbox| sandbox.has_copies()) {
            self.sandboxes.borrow_mut().note_tasks(&test);
            test.visit_tasks(|pack, tasks| {
                waking.add(|| Home::Sandbox(test.clone(), pack.clone()), at_once(tasks.waiting_for(event, true)));
            });
            return waking;
        }
        world.visit_tasks(|pack, tasks| {
            if self.takes_part(pack) {
                waking.add(|| Home::World(pack.clone()), at_once(tasks.waiting_for(event, false)));
            }
        });
        #[cfg(feature = "extension")]
        for sandbox in self.sandboxes.borrow().with_tasks() {
            sandbox.visit_tasks(|pack, tasks| {
                waking.add(|| Home::Sandbox(sandbox.clone(), pack.clone()), at_once(tasks.waiting_for(event, false)));
            });
        }
        if waking.is_empty() {
            self.running_tasks.borrow_mut().forget_awaited(event);
        }
        waking
    }

    pub(in crate::runtime) fn wake_for_event(&self, waiting: Waking, event: &str, payload: &Value) {
        let sandbox = self.sandbox();
        if let Some(why) = sandbox.as_ref().and_then(|sandbox| sandbox.write_refusal()).filter(|_| !waiting.is_empty())
        {
            let message = format!("`{event}` would wake a task, which changes the save, and is refused: {why}");
            return self.report(Diagnostic::error(message).in_pack(waiting.homes[0].pack()), sandbox.as_ref());
        }
        // To the task, `()` would mean that its time ran out.
        let payload = if payload.is_unit() { Map::new().into() } else { payload.clone() };
        let mut now = Instant::now();
        for (home, _, ticket) in &waiting.tickets {
            if self.meter.check().is_ok() {
                self.wake(&waiting.homes[*home], *ticket, payload.clone(), &mut now);
            }
        }
    }

    fn wake(&self, home: &Home, ticket: Ticket, result: Value, now: &mut Instant) {
        let wake = |tasks: &mut crate::store::Tasks| match tasks.get(ticket)?.paused.as_ref()?.is_current() {
            true => tasks.wake(ticket).map(Some),
            false => Some(None),
        };
        match self.edit_tasks(home, wake).flatten() {
            None => {}
            Some(Some(paused)) => {
                let id = paused.function_id();
                let handler = id.and_then(|id| self.running_tasks.borrow_mut().handler(id, || paused.callback()));
                let revive = |value| self.declared().host_types.revive_what_fits(value);
                let run = || self.run_task(home, ticket, handler, now, || paused.resume(self, result, revive));
                match home {
                    Home::World(_) => run(),
                    #[cfg(feature = "extension")]
                    Home::Sandbox(sandbox, _) => self.in_sandbox(Some(sandbox.clone()), run),
                }
            }
            // No reload tells of a hook's or a test's code going, nor of a pack's to a test's copy.
            Some(None) => {
                let settled = self.settle_tasks_in(std::slice::from_ref(home));
                self.tell_of_lost_tasks(settled.lost);
                if !settled.going_on.is_empty() {
                    self.wake(home, ticket, result, now);
                }
            }
        }
    }
}
