//! Holds each pack's variables to the memory budget, however slowly they grow.
//!
//! Whatever makes or grows a value pays for it out of one running balance, `room`: how much could
//! be allocated before *some* pack might be over its budget. Freeing pays nothing back. When the
//! room is used up, the packs that have run meanwhile are measured, which sets it afresh. So ordinary
//! packs are measured once for each 256 MiB that all of them allocate, and one that does nothing but
//! grow is measured as it gets near its limit, whichever call or tick takes it there.
//!
//! Each measurement also shares out the total. While that is exceeded, a pack may keep what it had
//! before, and a little more. So it is those that grow which are stopped.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::footprint::{Footprint, HEADER_BYTES};
use crate::{Environment, Limits, Owner, Value};

/// An owner that is over its budget may allocate no more than this at once. That is enough to
/// have it measured again, in case it has let go of something since.
const ALLOWANCE_OVER_BUDGET: usize = 4 << 10;

/// In bytes.
pub(crate) struct MemoryAccount {
    /// What its variables held when they were last measured, or more.
    measured: AtomicUsize,
    /// What it held in all, when the total was last kept to.
    granted: AtomicUsize,
    /// What the total leaves for its variables.
    ceiling: AtomicUsize,
    /// The running game's meter will measure it next time.
    is_watched: AtomicBool,
}

pub(super) struct Memory {
    /// Of an owner that has none of its own.
    budget: usize,
    total: usize,
    room: Cell<isize>,
    /// The most that one value may grow by.
    largest: Cell<usize>,
    /// Every owner that has run may hold `budget`.
    is_alike_for_all: Cell<bool>,
    /// Those whose code has run since the last measurement.
    watched: RefCell<Vec<Weak<Owner>>>,
}

/// What the caller of the code of an owner that is over its budget gets back afterwards.
pub(super) struct SetAside {
    room: isize,
    largest: usize,
}

impl Default for MemoryAccount {
    fn default() -> Self {
        Self { measured: 0.into(), granted: usize::MAX.into(), ceiling: usize::MAX.into(), is_watched: false.into() }
    }
}

impl Owner {
    fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::default();
        self.for_each_value(|value| {
            footprint.bytes += HEADER_BYTES;
            footprint.add(value);
        });
        footprint
    }

    /// The bytes that its variables hold. This walks them, and changes nothing.
    pub fn bytes_in_variables(&self) -> usize {
        self.footprint().bytes
    }

    /// As [`bytes_in_variables`](Self::bytes_in_variables), for the end of its load. It starts out with that.
    pub fn measure_after_loading(&self) -> usize {
        let bytes = self.bytes_in_variables();
        self.memory.measured.store(bytes.min(self.memory.measured.load(Relaxed)), Relaxed);
        bytes
    }
}

impl Limits {
    /// So much an owner can have, or add, however much the others hold.
    pub fn memory_for_anyone(&self) -> usize {
        self.total_memory / 256
    }
}

/// Measuring again and again for the last few bytes would take longer than the script itself.
fn without_margin(budget: usize) -> usize {
    budget - budget / 16
}

fn as_room(bytes: usize) -> isize {
    bytes.min(isize::MAX as usize) as isize
}

impl Memory {
    pub fn new(limits: &Limits) -> Self {
        Self {
            budget: limits.memory,
            total: limits.total_memory,
            room: Cell::new(as_room(limits.memory.min(limits.total_memory))),
            largest: Cell::new(usize::MAX),
            is_alike_for_all: Cell::new(true),
            watched: RefCell::default(),
        }
    }

    #[inline(always)]
    pub fn spend(&self, bytes: usize) {
        self.room.set(self.room.get().saturating_sub_unsigned(bytes));
    }

    #[inline(always)]
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.room.get() >= as_room(bytes)
    }

    pub fn allows_a_value_of(&self, bytes: usize) -> bool {
        bytes <= self.largest.get()
    }

    #[inline]
    pub fn is_alike_for_all(&self) -> bool {
        self.is_alike_for_all.get()
    }

    pub fn allowed_to(&self, owner: &Owner) -> usize {
        owner.limits.map_or(self.budget, |limits| limits.memory).min(owner.memory.ceiling.load(Relaxed))
    }

    pub fn expect_measurement(&self) {
        self.room.set(-1);
    }

    /// Notes that code of `owner` starts to run in the game.
    #[inline]
    pub fn enter(&self, owner: &Arc<Owner>) -> Option<SetAside> {
        if owner.memory.is_watched.load(Relaxed) { None } else { self.watch(owner) }
    }

    #[cold]
    fn watch(&self, owner: &Arc<Owner>) -> Option<SetAside> {
        let (bytes, allowed) = (owner.memory.measured.load(Relaxed), self.allowed_to(owner));
        self.is_alike_for_all.update(|is_alike| is_alike && allowed == self.budget);
        if bytes > without_margin(allowed) {
            return Some(SetAside { room: self.room.replace(0), largest: self.largest.replace(ALLOWANCE_OVER_BUDGET) });
        }
        owner.memory.is_watched.store(true, Relaxed);
        self.room.set(self.room.get().min(as_room(allowed - bytes)));
        let watched = &mut *self.watched.borrow_mut();
        if watched.len() == watched.capacity() {
            watched.retain(|owner| owner.strong_count() > 0);
        }
        watched.push(Arc::downgrade(owner));
        None
    }

    pub fn leave(&self, set_aside: SetAside) {
        let has_recovered = self.largest.replace(set_aside.largest) != ALLOWANCE_OVER_BUDGET;
        self.room.set(if has_recovered { self.room.get().min(set_aside.room) } else { set_aside.room });
    }

    /// Has a load's owner start out with all that the load may have left in its variables.
    pub fn hand_over(&self, owner: &Owner) {
        let spent = as_room(self.budget).saturating_sub(self.room.get()).unsigned_abs();
        owner.memory.measured.fetch_max(spent.min(without_margin(self.budget)), Relaxed);
    }

    /// It only brings the next measurement nearer, so that a reload need not go through all owners.
    pub fn welcome(&self, owner: &Owner, beside: usize) {
        let held = owner.memory.measured.load(Relaxed).saturating_add(beside);
        self.room.update(|room| room.saturating_sub(as_room(held)).max(-1));
    }

    /// Sets each owner's ceiling, while running calls hold `in_calls` bytes of their own.
    fn share_out(&self, environment: &dyn Environment, in_calls: usize) {
        let held_by = |owner: &Owner, beside: usize| owner.memory.measured.load(Relaxed).saturating_add(beside);
        let mut sum = 0_usize;
        environment.for_each_owner(&mut |owner, beside| sum = sum.saturating_add(held_by(owner, beside)));
        let slack = environment.meter().limits.memory_for_anyone();
        environment.for_each_owner(&mut |owner, beside| {
            let (account, held) = (&owner.memory, held_by(owner, beside));
            if sum <= self.total || account.granted.load(Relaxed) > held {
                account.granted.store(held, Relaxed);
            }
            let kept = account.granted.load(Relaxed).saturating_add(slack);
            let ceiling = self.total.saturating_sub(sum - held).max(kept).saturating_sub(beside);
            account.ceiling.store(ceiling.saturating_add(ceiling / 15), Relaxed);
            self.is_alike_for_all.update(|is_alike| is_alike && self.allowed_to(owner) == self.budget);
        });
        let left = self.total.saturating_sub(sum.saturating_add(in_calls)).max(4 * slack);
        self.room.set(self.room.get().min(as_room(left)));
    }

    /// Measures the watched owners, and each of those that are `running` together with the variables of
    /// its own calls. Returns the innermost of the running ones that holds more than it may.
    #[cold]
    pub fn measure_memory<'a>(
        &self,
        environment: &dyn Environment,
        running: &'a [(Arc<Owner>, &[Value])],
    ) -> Option<&'a Arc<Owner>> {
        let is_load = environment.loading().is_some();
        let measure = |owner: &Arc<Owner>| {
            let mut footprint = owner.footprint();
            let in_variables = footprint.bytes;
            if !is_load {
                owner.memory.measured.store(in_variables, Relaxed);
                owner.memory.is_watched.store(false, Relaxed);
            }
            let own_calls = running.iter().filter(|(it, _)| Arc::ptr_eq(it, owner));
            own_calls.flat_map(|(_, registers)| *registers).for_each(|value| footprint.add(value));
            (footprint.bytes, footprint.bytes - in_variables)
        };
        let (mut held, mut in_calls) = (Vec::<(&Arc<Owner>, usize)>::new(), 0);
        for (owner, _) in running.iter().rev() {
            if !held.iter().any(|(known, _)| Arc::ptr_eq(known, owner)) {
                let (bytes, in_its_calls) = measure(owner);
                held.push((owner, bytes));
                in_calls += in_its_calls;
            }
        }
        for owner in self.watched.take().iter().filter_map(Weak::upgrade) {
            if owner.memory.is_watched.load(Relaxed) {
                measure(&owner);
            }
        }
        self.room.set(as_room(self.budget));
        if !is_load {
            self.share_out(environment, in_calls);
        }
        let allowed = |owner: &Owner| if is_load { self.budget } else { self.allowed_to(owner) };
        if let Some((owner, _)) = held.iter().find(|(owner, bytes)| *bytes > without_margin(allowed(owner))) {
            // The call ends, and gives up its variables. Each owner is heard again as its code is entered.
            return Some(owner);
        }
        self.largest.set(usize::MAX);
        for (owner, bytes) in held {
            self.room.set(self.room.get().min(as_room(allowed(owner) - bytes)));
            if !is_load {
                self.enter(owner);
            }
        }
        None
    }
}
