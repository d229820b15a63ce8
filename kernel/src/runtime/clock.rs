//! One step of time: timers, scheduled events, tasks, the host's own tick, and `tick`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Map, Value};

use super::call::{Duty, blame};
use super::{Runtime, with_host};
use crate::event::{Failure, TICK, Timer};
use crate::reload::Pack;
use crate::state::{Ending, Lifetime, Living, Slot, Span};

/// A repeating timer fires once for each period that has passed, up to this often in one update.
const LONGEST_CATCH_UP: u32 = 1_000;

impl Runtime {
    pub fn advance(&self, dt: Duration) {
        self.clock.set(self.clock.get().after(dt));
        let scheduled = self.advance_world(dt);
        let tasks = self.tasks_due();
        self.fire_timers();
        self.deliver_scheduled(scheduled);
        self.wake_due_tasks(tasks);
        for on_tick in &self.host.on_tick {
            if let Err(panic) = with_host(|host| on_tick(host, self, &dt)) {
                self.report(Diagnostic::error(format!("the host's tick {panic}")), None);
            }
        }
        if !self.listeners(TICK).is_empty() || self.host.subscribers.contains_key(TICK) || self.is_awaited(TICK) {
            let count = self.clock.get().ticks;
            let tick = Map::from([("dt", dt.as_secs_f64().into()), ("count", count.into())]);
            self.deliver(TICK, &tick.into(), None);
        }
        self.deliver_queued();
    }

    pub(super) fn arm_declared_timers(&self, pack: &Pack) {
        for timer in &pack.registered.timers {
            let Some(wait) = self.first_wait(timer) else { continue };
            let due = self.clock.get().now.saturating_add(wait);
            let rank = self.generation.borrow().plan.rank(pack.id());
            let lifetime = Lifetime::of_code(&timer.owner, &timer.handle);
            self.timers.borrow_mut().arm_declared(due, rank, Living { item: timer.clone(), lifetime });
        }
    }

    /// In a deterministic kernel, a declared timer goes as if its pack had loaded when the world
    /// began. `None` if it would have fired for the last time by now.
    fn first_wait(&self, timer: &Timer) -> Option<Duration> {
        let world = self.world().filter(|world| self.declared().deterministic && world.ticks() > 0);
        let Some(age) = world.map(|world| world.clock()) else { return Some(timer.delay) };
        if timer.repeats {
            let into_period = age.as_nanos() % timer.delay.as_nanos().max(1);
            return Some(timer.delay - Duration::from_nanos_u128(into_period));
        }
        timer.delay.checked_sub(age).filter(|left| !left.is_zero())
    }

    fn fire_timers(&self) {
        let now = self.clock.get().now;
        let last = self.timers.borrow().last_slot(now);
        let mut periods_caught_up = HashMap::new();
        loop {
            let Some((slot, armed)) = self.timers.borrow_mut().pop_due(last) else { return };
            let timer = &armed.item;
            // A declared timer that is switched off keeps its beat, since the next world switches it on.
            if armed.lifetime.is_over() || timer.handler.is_off() && armed.lifetime.span != Span::Code {
                continue;
            }
            if timer.repeats {
                let mut due = slot.due.saturating_add(timer.delay);
                if due <= now {
                    let periods = periods_caught_up.entry(slot.turn).or_insert(0);
                    *periods += 1;
                    if *periods >= LONGEST_CATCH_UP {
                        due = now.saturating_add(timer.delay);
                    }
                }
                if due > slot.due && due < Duration::MAX {
                    self.timers.borrow_mut().put(Slot { due, ..slot }, armed.clone());
                }
            }
            if timer.is_on() {
                self.fire(&armed);
                self.deliver_queued();
            }
        }
    }

    fn fire(&self, Living { item: timer, lifetime }: &Living<Arc<Timer>>) {
        let (duty, pack, began) = (Duty::of(lifetime), &timer.owner.name, Instant::now());
        let (mut now, time_until) = (began, self.meter.stopwatch(crate::platform::reading(began)));
        let call = || self.call_handler(&timer.handler, duty, &Value::Unit, &mut now, |_| Ok(()));
        // A failure has been reported.
        let _ = self.in_sandbox(lifetime.sandbox.clone(), call);
        let (calls, time) = self.spend(pack, |spent| {
            spent.timers += 1;
            spent.time += time_until(crate::platform::reading(now));
            (spent.timers, spent.time)
        });
        if self.is_storm(calls, time) {
            self.end(Ending::Storm(&timer.owner, &lifetime.sandbox));
            let message = format!("timer storm: {calls} timers took {time:.1?} in one update");
            let help = "this one, and those that the pack has made since it loaded, were dropped";
            let problem = Diagnostic::error(with_help(message, help)).in_pack(pack);
            self.report(blame(&timer.handler.callback, problem), lifetime.sandbox.as_ref());
            if duty == Duty::Standing {
                self.hold_against(&timer.handler, duty, Failure::Storm);
            }
            self.spend(pack, |spent| (spent.timers, spent.time) = (0, Duration::ZERO));
        }
    }
}
