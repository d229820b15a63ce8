//! One step of time: timers, scheduled events, tasks, the host's own tick, and `tick`.

use std::collections::HashMap;
use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Map, Value};

use super::call::{Duty, blame};
use super::{Runtime, with_host};
use crate::event::{Registration, TICK, Timer};
use crate::platform;
use crate::reload::Pack;
use crate::state::{Clock, Ending, Entry, Failure, Living, Span};

/// A repeating timer fires once for each period that has passed, up to this often in one update.
const LONGEST_CATCH_UP: u32 = 1_000;

impl Runtime {
    pub fn advance(&self, dt: Duration) {
        let (mut state, in_world) = (self.state.borrow_mut(), self.has_world());
        let Clock { now, ticks, world_now, world_ticks } = state.clock();
        let clock = Clock {
            now: now.saturating_add(dt),
            ticks: ticks.saturating_add(1),
            world_now: if in_world { world_now.saturating_add(dt) } else { world_now },
            world_ticks: world_ticks.saturating_add(in_world.into()),
        };
        state.put(Entry::Clock(clock));
        let (scheduled, tasks) = (state.due_events(), state.due_tasks(|pack| self.takes_part(pack)));
        drop(state);
        self.attached.is_advancing.set(true);
        self.fire_timers();
        self.deliver_scheduled(scheduled);
        self.wake_due_tasks(tasks);
        for on_tick in &self.host.on_tick {
            if let Err(panic) = with_host(|host| on_tick(host, self, &dt)) {
                self.report(Diagnostic::error(format!("the host's tick {panic}")), None);
            }
        }
        if !self.listeners(TICK).is_empty()
            || self.host.subscribers.contains_key(TICK)
            || !self.waiting_for(TICK).is_empty()
        {
            let count = i64::try_from(clock.ticks).unwrap_or(i64::MAX);
            let tick = Map::from([("dt", dt.as_secs_f64().into()), ("count", count.into())]);
            self.deliver(TICK, &tick.into(), None);
        }
        self.deliver_queued();
        self.attached.is_advancing.set(false);
    }

    pub(super) fn arm_declared_timers(&self, pack: &Pack) {
        for timer in &pack.registered.timers {
            let Some(wait) = self.first_wait(timer) else { continue };
            let (rank, mut state) = (self.generation.borrow().plan.rank(pack.id()), self.state.borrow_mut());
            let due = state.clock().now.saturating_add(wait);
            state.register(Registration::Timer(timer.clone()), Span::Code, None, Some(rank));
            state.set_due(&timer.handle, Some(due));
        }
    }

    /// In a deterministic kernel, a declared timer goes as if its pack had loaded when the world
    /// began. `None` if it would have fired for the last time by now.
    fn first_wait(&self, timer: &Timer) -> Option<Duration> {
        let Clock { world_now: age, world_ticks, .. } = self.state.borrow().clock();
        if !self.declared().deterministic || world_ticks == 0 {
            return Some(timer.delay);
        }
        if timer.repeats {
            let into_period = age.as_nanos() % timer.delay.as_nanos().max(1);
            return Some(timer.delay - Duration::from_nanos_u128(into_period));
        }
        timer.delay.checked_sub(age).filter(|left| !left.is_zero())
    }

    fn fire_timers(&self) {
        let (now, last) = (self.state.borrow().clock().now, self.state.borrow().last_turn());
        let mut periods_caught_up = HashMap::new();
        loop {
            let Some(armed) = self.state.borrow().due_timer(last) else { return };
            let Registration::Timer(timer) = &armed.registration else { return };
            // A declared timer that is switched off keeps its beat, since the next world switches it on.
            let is_over = armed.is_over() || armed.span != Span::Code && self.is_off(&timer.handler, armed.span);
            let is_on = !is_over && self.is_on(&timer.handler, armed.span, &timer.owner, &timer.handle);
            let mut due = armed.due.saturating_add(timer.delay);
            if timer.repeats && due <= now {
                let periods = periods_caught_up.entry(armed.turn).or_insert(0);
                *periods += 1;
                if *periods >= LONGEST_CATCH_UP {
                    due = now.saturating_add(timer.delay);
                }
            }
            let fires_again = timer.repeats && !is_over && due > armed.due && due < Duration::MAX;
            self.state.borrow_mut().set_due(&timer.handle, fires_again.then_some(due));
            if is_on {
                self.fire(timer, &armed);
                self.deliver_queued();
            }
        }
    }

    fn fire(&self, timer: &Timer, Living { span, cause, .. }: &Living) {
        let (duty, pack) = (Duty::of(*span), &timer.owner.name);
        let time_until = self.meter.stopwatch(platform::now());
        let call = || self.call_handler(&timer.handler, duty, &Value::Unit, |_| Ok(()));
        // A failure has been reported.
        let _ = self.calls.with_cause(cause.clone(), call);
        let (calls, time) = self.spend(pack, |spent| {
            spent.timers += 1;
            spent.time += time_until(platform::now());
            (spent.timers, spent.time)
        });
        if self.is_storm(calls, time) {
            self.state.borrow_mut().end(Ending::Storm(&timer.owner, cause));
            let message = format!("timer storm: {calls} timers took {time:.1?} in one update");
            let help = "this one, and those that the pack has made since it loaded, were dropped";
            let problem = Diagnostic::error(with_help(message, help)).in_pack(pack);
            self.report(blame(&timer.handler.callback, problem), cause.as_ref());
            if duty == Duty::Standing {
                self.hold_against(&timer.handler, duty, Failure::Storm);
            }
            self.spend(pack, |spent| (spent.timers, spent.time) = (0, Duration::ZERO));
        }
    }
}
