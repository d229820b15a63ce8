//! One step of time: timers, scheduled events, the host's own tick, and `tick`.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rhai::{Dynamic, Map, Position};

use super::dispatch::Queued;
use super::failure::Duty;
use super::later::Listener;
use super::{Cause, Runtime};
use crate::diagnostic::{Diagnostic, with_help};
use crate::event::{Armed, TICK};
use crate::pack::PackId;
use crate::reload::Pack;
use crate::script::{File, Outcome};
use crate::store::Scheduled;

/// A repeating timer fires once for each period that has passed, up to this often in one update.
const LONGEST_CATCH_UP: u32 = 1_000;

impl Runtime {
    pub fn advance(&self, dt: Duration) {
        self.clock.set(self.clock.get().saturating_add(dt));
        self.ticks.set(self.ticks.get() + 1);
        let scheduled = self.take_scheduled(dt);
        self.fire_timers();
        self.queue.borrow_mut().extend(scheduled);
        self.settle_outside_scripts();
        for on_tick in &self.declared().on_tick {
            if let Err(panic) = crate::host::borrow(|host| on_tick(host, self, &dt)) {
                self.report(Diagnostic::error(format!("the host's tick {panic}")), &None);
            }
        }
        if !self.listeners(TICK).is_empty() || self.declared().subscribers.contains_key(TICK) {
            let tick = Map::from([("dt".into(), dt.as_secs_f64().into()), ("count".into(), self.ticks.get().into())]);
            self.deliver(TICK, &mut tick.into(), None);
        }
        self.settle_outside_scripts();
    }

    pub(super) fn arm_declared_timers(&self, pack: &Pack) {
        for timer in &pack.registered.timers {
            let armed = Armed { timer: timer.clone(), declared: true, cause: None };
            self.timers.borrow_mut().arm(self.clock.get().saturating_add(timer.delay), armed);
        }
    }

    pub(super) fn has_room_for_a_timer(&self, pack: &PackId) -> bool {
        let (timers, limit) = (&mut *self.timers.borrow_mut(), self.meter.budgets.timers);
        if timers.count(pack) >= limit {
            timers.remove(|armed| armed.timer.has_ended());
        }
        timers.count(pack) < limit && !self.spend(pack, |spent| spent.stormed)
    }

    fn fire_timers(&self) {
        // Timers that these ones make wait for the next update, however short they are.
        let until = (self.clock.get(), self.timers.borrow().newest());
        let mut catching_up: HashMap<u64, u32> = HashMap::new();
        loop {
            let Some(((due, number), armed)) = self.timers.borrow_mut().pop_due(until) else { return };
            let (timer, cause) = (armed.timer.clone(), armed.cause.clone());
            if timer.has_ended() {
                continue;
            }
            let duty = if armed.declared { Duty::Standing } else { Duty::Passing };
            if timer.repeats {
                let mut next = due.saturating_add(timer.delay);
                if next <= until.0
                    && *catching_up.entry(number).and_modify(|times| *times += 1).or_insert(1) >= LONGEST_CATCH_UP
                {
                    next = until.0.saturating_add(timer.delay);
                }
                if next > due && next < Duration::MAX {
                    self.timers.borrow_mut().arm_again((next, number), armed);
                }
            }
            if timer.owner.is_sitting_out() {
                continue;
            }
            let began = Instant::now();
            let mut now = began;
            let call = || self.call_handler(&timer.handler, duty, &mut Dynamic::default(), &mut now, |_| Ok(()));
            let _ = self.caused_by(cause.clone(), call);
            let (calls, time) = self.spend(&timer.owner.name, |spent| {
                (spent.timers, spent.time) = (spent.timers + 1, spent.time + now.duration_since(began));
                (spent.timers, spent.time)
            });
            if self.is_storm(calls, time) {
                timer.handler.switch_off();
                self.quell(&timer.owner, &cause);
                let message = format!("timer storm: {calls} timers took {time:.1?} in one update");
                let help = "this one, and those that the pack has made since it loaded, were dropped";
                let mut problem = Diagnostic::error(with_help(message, help)).in_pack(&timer.owner.name);
                problem.place = timer.handler.callback.place().map(Box::new);
                self.report(problem, &cause);
                self.spend(&timer.owner.name, |spent| (spent.timers, spent.time) = (0, Duration::ZERO));
            }
            self.settle_outside_scripts();
        }
    }

    pub fn is_heard(&self, event: &str) -> bool {
        self.listeners(event).iter().any(Listener::is_on) || self.declared().subscribers.contains_key(event)
    }

    /// Moves the world's clock on, and takes the events that are then due out of their stores.
    fn take_scheduled(&self, dt: Duration) -> Vec<Queued> {
        let Some(world) = self.world() else { return Vec::new() };
        let queued = |event: &Scheduled, cause: Cause| Queued {
            event: event.event.as_str().into(),
            payload: event.payload.to_script(),
            from: None,
            cause,
        };
        let packs = world.advance(dt, |pack| self.takes_part(pack));
        let mut due = Vec::new();
        for pack in &packs {
            let Some(event) = world.with(pack, |store| store.take_next_scheduled()).flatten() else { continue };
            if !self.is_heard(&event.event) {
                let message = format!("the scheduled event `{}` came due, and nothing handles it", event.event);
                let help = "when an event is renamed, keep a handler for the old name, which saves may still hold";
                self.report(Diagnostic::warning(with_help(message, help)).in_pack(pack), &None);
            }
            due.push(queued(&event, None));
        }
        for test in &*self.tests.borrow() {
            let (now, scheduled) = (world.clock(), &mut *test.scheduled.lock());
            let mut ready: Vec<_> = scheduled.extract_if(.., |(at, _)| *at <= now).collect();
            ready.sort_by_key(|(at, _)| *at);
            due.extend(ready.iter().map(|(_, event)| queued(event, Some(test.clone()))));
        }
        due
    }

    pub fn schedule(&self, file: &File, wait: Duration, event: Scheduled, at: Position) -> Outcome<()> {
        let (due, budgets) = (self.need_world("schedule")?.clock().saturating_add(wait), &self.meter.budgets);
        self.permit_write("schedule")?;
        let name = event.event.clone();
        let fits = match self.test() {
            Some(test) if test.stores.is_some() || file.pack.is_empty() => {
                let mut scheduled = test.scheduled.lock();
                scheduled.push((due, event));
                scheduled.len() <= budgets.timers
            }
            _ if file.pack.is_empty() => {
                let help = "use `after(seconds, || emit(…))`";
                return Err(with_help("this script belongs to no pack, so it cannot save an event", help).into());
            }
            _ => self.with_store(&file.pack, "schedule", true, |store| {
                store
                    .has_room_for(&event, budgets.timers, budgets.store_size)
                    .then(|| store.schedule(due, event))
                    .is_some()
            })?,
        };
        if fits {
            return Ok(());
        }
        self.record.borrow_mut().storm = true;
        let message = format!(
            "cannot schedule `{name}`: a pack may have {} scheduled events, within its store's size",
            budgets.timers
        );
        Err(self.meter.stop(message, at))
    }
}
