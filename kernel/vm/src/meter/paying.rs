//! Has a running call pay for what it allocates, and stops one whose owner holds too much.

use std::sync::Arc;

use super::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES, Meter, Overrun, RunningFile};
use crate::diagnostic::with_help;
use crate::limits::size;
use crate::machine::Stack;
use crate::{Environment, Fault, FaultKind, Outcome, Owner, Value};

/// Filling this many new bytes counts as a step.
const BYTES_FILLED_A_STEP: usize = 64;

impl Meter {
    /// Pays for memory that has been allocated, and for the time that it took to fill.
    #[inline(always)]
    pub(crate) fn spend(&self, bytes: usize) {
        self.memory.spend(bytes);
        self.burn(bytes / BYTES_FILLED_A_STEP);
    }

    /// Pays for the copy that a write to a shared value takes. A snapshot of the game shares every
    /// value, and must not change the step at which a call is stopped. So copies have a count of their own.
    #[inline]
    pub(crate) fn spend_on_a_copy(&self, bytes: usize) {
        if self.counts_time() && self.noting.borrow().is_none() {
            return self.spend(bytes);
        }
        self.memory.spend(bytes);
        if self.usage().count_copy((bytes / BYTES_FILLED_A_STEP) as u64, self.allowance.get()) {
            self.expect_delay();
        }
    }

    /// As [`spend_on_a_copy`](Self::spend_on_a_copy), before the copy is made, and unless it is too large.
    pub(crate) fn afford_a_copy(&self, bytes: usize) -> Outcome<()> {
        self.allows_a_value_of(bytes).then(|| self.spend_on_a_copy(bytes)).ok_or_else(|| self.out_of_memory())
    }

    /// As [`spend`](Self::spend), unless a checkpoint or a measurement would then be due.
    #[inline(always)]
    pub(crate) fn spend_if_nothing_is_due(&self, bytes: usize) -> bool {
        let has_room = self.memory.has_room_for(bytes) && self.has_fuel_for(bytes / BYTES_FILLED_A_STEP);
        if has_room {
            self.spend(bytes);
        }
        has_room
    }

    /// Whether this much can be spent before a measurement is due.
    #[inline(always)]
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.memory.has_room_for(bytes)
    }

    /// As [`spend`](Self::spend), unless that would make a measurement due.
    #[inline(always)]
    pub(crate) fn try_spend(&self, bytes: usize) -> bool {
        let has_room = self.memory.has_room_for(bytes);
        if has_room {
            self.memory.spend(bytes);
        }
        has_room
    }

    /// Pays for `growth` before it is allocated, unless the value would then be too large at `total`, or time is up.
    pub fn afford(&self, growth: usize, total: usize) -> Outcome<()> {
        if !self.allows_a_value_of(growth) || total > self.memory_left() {
            return Err(self.out_of_memory());
        }
        self.spend(growth);
        self.work(0)
    }

    /// Pays for a value that has come from Rust, unless it is a copy of one that was paid for.
    #[inline]
    pub(crate) fn receive(&self, value: &Value) -> Outcome<()> {
        let is_new = match value {
            Value::Text(text) => text.strong_count() == 1,
            Value::Array(items) => !items.is_shared(),
            // The usual payload needs no measuring.
            Value::Map(map) if !map.is_shared() && map.len() <= 8 && map.values().iter().all(Value::is_plain) => {
                self.memory.spend(2 * HEADER_BYTES + 8 * (ITEM_BYTES + KEY_BYTES));
                return self.check_depth(value, 0);
            }
            Value::Map(map) => !map.is_shared(),
            Value::Foreign(_) => true,
            _ => return Ok(()),
        };
        if is_new {
            self.memory.spend(HEADER_BYTES.saturating_add(value.size_as_dynamic()).min(self.limits.memory));
        }
        self.check_depth(value, 0)
    }

    /// Refuses a value that Rust could not copy within the memory budget, since it repeats its parts so often.
    #[inline]
    pub fn check_size(&self, value: &Value) -> Outcome<()> {
        self.measure(value)?;
        match value {
            Value::Array(_) | Value::Map(_) if value.size_as_dynamic() > self.memory_left() => {
                Err(self.out_of_memory())
            }
            _ => Ok(()),
        }
    }

    /// Refuses a value that would be too deep inside this many arrays and maps.
    #[inline(always)]
    pub(crate) fn check_depth(&self, value: &Value, levels: usize) -> Outcome<()> {
        if value.depth() + levels <= self.limits.value_depth { Ok(()) } else { self.check_exact_depth(value, levels) }
    }

    #[cold]
    fn check_exact_depth(&self, value: &Value, levels: usize) -> Outcome<()> {
        // It may have lost its deepest part since. Measuring finds that out.
        self.measure(value)?;
        value.size();
        if value.depth() + levels <= self.limits.value_depth {
            return Ok(());
        }
        let message = format!("a value is nested more than {} deep, which is its budget", self.limits.value_depth);
        Err(self.stop(with_help(message, "look for an array or a map that is put inside itself, again and again")))
    }

    #[inline(always)]
    pub(crate) fn is_anything_due(&self) -> bool {
        self.fuel.get() < 0 || !self.memory.has_room_for(0)
    }

    /// Looks at the clock and measures, as far as either is due. All of the calls' values have to be on the stack.
    #[cold]
    pub(crate) fn catch_up(&self, environment: &dyn Environment, stack: &Stack) -> Outcome<()> {
        if self.fuel.get() < 0 {
            self.checkpoint()?;
        }
        if self.memory.has_room_for(0) {
            return Ok(());
        }
        self.forget_letters();
        let files = self.files.borrow();
        let part = |(index, it): (usize, &RunningFile)| {
            (it.file.owner.clone(), stack.registers_of(it.first_frame, files.get(index + 1).map(|it| it.first_frame)))
        };
        let running = match environment.loading() {
            Some(owner) => vec![(owner.clone(), stack.registers_of(0, None))],
            None => files.iter().enumerate().map(part).collect(),
        };
        match self.memory.measure_memory(environment, &running) {
            None => Ok(()),
            Some(owner) if running.last().is_some_and(|(last, _)| Arc::ptr_eq(last, owner)) => {
                Err(self.out_of_memory())
            }
            Some(owner) => {
                self.memory.expect_measurement();
                let message =
                    format!("stopped, since `{}`, which has called it, is over its memory budget", owner.name);
                Err(self.latch_fault(Overrun::Other, Fault::new(FaultKind::Stopped, message).passed_on()))
            }
        }
    }

    /// Counts a new owner towards the total, with the bytes that it holds beside its variables.
    pub fn welcome(&self, owner: &Owner, beside: usize) {
        self.memory.welcome(owner, beside);
    }

    /// The most that the running code's owner may hold.
    #[inline]
    fn memory_left(&self) -> usize {
        if self.memory.is_alike_for_all() { self.limits.memory } else { self.memory_of_the_running().1 }
    }

    /// Its budget, and how much of that the total leaves to it.
    #[cold]
    fn memory_of_the_running(&self) -> (usize, usize) {
        let files = self.files.borrow();
        let owner = files.last().map(|running| &running.file.owner).filter(|_| !self.memory.is_alike_for_all());
        let budget = owner.map_or(self.limits.memory, |owner| self.limits_of(owner).memory);
        (budget, owner.map_or(budget, |owner| self.memory.allowed_to(owner)))
    }

    fn allows_a_value_of(&self, bytes: usize) -> bool {
        self.memory.allows_a_value_of(bytes) && bytes <= self.memory_left()
    }

    pub(crate) fn out_of_memory(&self) -> Fault {
        let (budget, left) = self.memory_of_the_running();
        if left < budget {
            // Others may have let go of something since they were measured.
            self.memory.expect_measurement();
            let total = size(self.limits.total_memory);
            let message =
                format!("stopped for needing more than is left of the memory budget of {total} for all packs");
            return self.stop(with_help(message, "`status` shows what each pack holds"));
        }
        let message = format!("stopped for needing more than its memory budget of {}", size(budget));
        self.stop(with_help(message, "look for a string, array or map that grows without end"))
    }
}
