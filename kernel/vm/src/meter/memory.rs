//! Holds each pack's variables to the memory budget, however slowly they grow.
//!
//! Whatever makes or grows a value pays for it out of one running balance, `room`: how much could
//! be allocated before *some* pack might be over its budget. Freeing pays nothing back. When the
//! room is used up, the packs that have run meanwhile are measured, which sets it afresh. So ordinary
//! packs are measured once for each 256 MiB that all of them allocate, and one that does nothing but
//! grow is measured as it gets near its limit, whichever call or tick takes it there.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::footprint::{Footprint, HEADER_BYTES};
use crate::{Owner, Value};

/// An owner that is over its budget may allocate no more than this at once. That is enough to
/// have it measured again, in case it has let go of something since.
const ALLOWANCE_OVER_BUDGET: usize = 4 << 10;

pub(super) struct Memory {
    budget: usize,
    room: Cell<isize>,
    /// The most that one value may grow to.
    largest: Cell<usize>,
    /// Those whose code has run since the last measurement.
    watched: RefCell<Vec<Weak<Owner>>>,
}

/// What the caller of the code of an owner that is over its budget gets back afterwards.
pub(super) struct SetAside {
    room: isize,
    largest: usize,
}

impl Memory {
    pub fn new(budget: usize) -> Self {
        let budget = budget.min(isize::MAX as usize);
        Self { budget, room: Cell::new(budget as isize), largest: Cell::new(budget), watched: RefCell::default() }
    }

    #[inline(always)]
    pub fn spend(&self, bytes: usize) {
        self.room.set(self.room.get().saturating_sub_unsigned(bytes));
    }

    #[inline(always)]
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.room.get() >= bytes as isize
    }

    pub fn allows_a_value_of(&self, bytes: usize) -> bool {
        bytes <= self.largest.get()
    }

    /// Measuring again and again for the last few bytes would take longer than the script itself.
    fn is_too_much(&self, bytes: usize) -> bool {
        bytes > self.budget - self.budget / 16
    }

    /// Notes that code of `owner` starts to run in the game.
    #[inline]
    pub fn enter(&self, owner: &Arc<Owner>) -> Option<SetAside> {
        if owner.is_watched.load(Relaxed) {
            return None;
        }
        let bytes = owner.measured_bytes.load(Relaxed);
        if self.is_too_much(bytes) {
            return Some(SetAside { room: self.room.replace(0), largest: self.largest.replace(ALLOWANCE_OVER_BUDGET) });
        }
        owner.is_watched.store(true, Relaxed);
        self.room.set(self.room.get().min((self.budget - bytes) as isize));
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
        let spent = self.budget.saturating_sub_signed(self.room.get());
        owner.measured_bytes.store(spent.min(self.budget - self.budget / 16), Relaxed);
    }

    /// Measures the watched owners, and each of those that are `running` together with the calls'
    /// own variables. Says whether the running ones are within the budget.
    #[cold]
    pub fn measure_memory(&self, running: &[Arc<Owner>], registers: &[Value], is_load: bool) -> bool {
        let measure = |owner: &Owner, registers: &[Value]| {
            let mut footprint = Footprint::default();
            owner.for_each_value(|value| {
                footprint.bytes += HEADER_BYTES;
                footprint.add(value);
            });
            if !is_load {
                owner.measured_bytes.store(footprint.bytes, Relaxed);
                owner.is_watched.store(false, Relaxed);
            }
            registers.iter().for_each(|value| footprint.add(value));
            footprint.bytes
        };
        for owner in self.watched.take().iter().filter_map(Weak::upgrade) {
            if !running.iter().any(|it| Arc::ptr_eq(it, &owner)) {
                measure(&owner, &[]);
            }
        }
        let most = running.iter().map(|owner| measure(owner, registers)).max().unwrap_or(0);
        if self.is_too_much(most) {
            // The call ends, and gives up its variables. Each owner is heard again as its code is entered.
            self.room.set(self.budget as isize);
            return false;
        }
        self.room.set((self.budget - most) as isize);
        self.largest.set(self.budget);
        if !is_load {
            for owner in running {
                self.enter(owner);
            }
        }
        true
    }
}
