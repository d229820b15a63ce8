//! One step of time: timers, scheduled events, tasks, the host's own tick, and `tick`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rekindle_vm::{Diagnostic, Map, Value};

use super::{Duty, Runtime, with_host};
use crate::event::{Registration, TICK, Timer};
use crate::pack::PackId;
use crate::reload::Pack;
use crate::state::{Chore, Clock, Due, Entry, Span, Turn};
use crate::store::Ticket;

/// Every tick's payload has these same keys, so that handlers find `ev.dt` where it was the last time.
static TICK_FIELDS: LazyLock<Map> = LazyLock::new(|| Map::from([("dt", Value::Unit), ("count", Value::Unit)]));

/// A repeating timer fires once for each period that has passed, up to this often in one update.
const LONGEST_CATCH_UP: u32 = 1_000;
/// For the kernel's own part in a timer.
const STEPS_OF_A_TIMER: u64 = 50;

/// What has come due as an update begins. What is set up within it waits for the next, however short its time is.
pub(super) struct DueNow {
    last_timer: Turn,
    scheduled: Vec<Due>,
    tasks: Vec<Ticket>,
}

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
        let due = DueNow { last_timer: state.last_turn(), scheduled, tasks };
        drop(state);
        self.attached.is_advancing.set(true);
        self.catch_up(Some(&due));
        self.fire_timers(due.last_timer, None);
        self.deliver_scheduled(&due.scheduled, None);
        self.wake_due_tasks(due.tasks, None);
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
            let tick = Map::with_keys(TICK_FIELDS.keys().clone(), vec![dt.as_secs_f64().into(), count.into()]);
            self.deliver(TICK, &tick.into());
        }
        self.deliver_queued();
        self.attached.is_advancing.set(false);
        self.keep_pace(dt);
    }

    /// Does what is due for the pack whose `turn` it is.
    pub(super) fn do_chore(&self, chore: Chore, due: &DueNow, turn: Option<&PackId>) {
        match chore {
            Chore::Timers => self.fire_timers(due.last_timer, turn),
            Chore::ScheduledEvents => self.deliver_scheduled(&due.scheduled, turn),
            Chore::Tasks => {
                self.wake_due_tasks(due.tasks.iter().filter(|it| turn == Some(&it.pack)).cloned().collect(), turn);
            }
        }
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

    fn fire_timers(&self, last: Turn, turn: Option<&PackId>) {
        let (now, mut periods_caught_up) = (self.state.borrow().clock().now, HashMap::new());
        let (mut passed, mut waiting_owner) = (None, None);
        loop {
            let Some(armed) = self.state.borrow().due_timer(passed, last).cloned() else { return };
            let Registration::Timer(timer) = &armed.registration else { return };
            let owner = &timer.handler.callback.owner;
            let may_wait = turn.is_some() || self.is_anyone_late();
            if waiting_owner == Some(Arc::as_ptr(owner)) || may_wait && self.passes_over(owner, Chore::Timers, turn) {
                (passed, waiting_owner) = (Some((armed.due, armed.turn)), Some(Arc::as_ptr(owner)));
                continue;
            }
            // A declared timer that is switched off keeps its beat, since the next world switches it on.
            let is_over = armed.is_over() || armed.span != Span::Code && self.is_off(&timer.handler, armed.span);
            let is_on = !is_over && self.is_on(&timer.handler, armed.span, &timer.owner, &timer.handle);
            // Only an extension's script gets this far without any time, since its timers never wait.
            let is_on = is_on && !self.is_exhausted(owner);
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
                let call = || self.call_handler(&timer.handler, Duty::of(armed.span), &Value::Unit, |_| Ok(()));
                // A failure has been reported.
                let _ = self.calls.with_cause(armed.cause.clone(), call);
            }
            self.charge(owner, 0, STEPS_OF_A_TIMER);
            self.deliver_queued();
        }
    }
}
