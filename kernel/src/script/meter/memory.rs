//! Holds each pack's variables to the memory budget, however slowly they grow.
//!
//! Whatever makes or grows a value pays for it out of one running balance, `room`: how much could
//! be allocated before *some* pack might be over its budget. Freeing pays nothing back. When the
//! room is used up, the packs that have run meanwhile are weighed, which sets it afresh. So ordinary
//! packs are weighed once for each 256 MiB that all of them allocate, and one that does nothing but
//! grow is weighed as it gets near its limit, whichever call or tick takes it there.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::scales::{HEADER_BYTES, Scales};
use crate::script::{Owner, Value};

/// An owner that is over its budget may allocate no more than this at once. That is enough to
/// have it weighed again, in case it has let go of something since.
const CRUMB: usize = 4 << 10;

pub(super) struct Memory {
    budget: usize,
    room: Cell<isize>,
    /// The most that one value may grow to.
    largest: Cell<usize>,
    /// Those whose code has run since the last weighing.
    watched: RefCell<Vec<Weak<Owner>>>,
}

/// What the caller of an overweight owner's code gets back afterwards.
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

    /// Weighing again and again for the last few bytes would take longer than the script itself.
    fn is_too_much(&self, weight: usize) -> bool {
        weight > self.budget - self.budget / 16
    }

    /// Notes that code of `owner` starts to run in the game.
    #[inline]
    pub fn enter(&self, owner: &Arc<Owner>) -> Option<SetAside> {
        if owner.is_watched.load(Relaxed) {
            return None;
        }
        let weight = owner.weight.load(Relaxed);
        if self.is_too_much(weight) {
            return Some(SetAside { room: self.room.replace(0), largest: self.largest.replace(CRUMB) });
        }
        owner.is_watched.store(true, Relaxed);
        self.room.set(self.room.get().min((self.budget - weight) as isize));
        let watched = &mut *self.watched.borrow_mut();
        if watched.len() == watched.capacity() {
            watched.retain(|owner| owner.strong_count() > 0);
        }
        watched.push(Arc::downgrade(owner));
        None
    }

    pub fn leave(&self, set_aside: SetAside) {
        let has_recovered = self.largest.replace(set_aside.largest) != CRUMB;
        self.room.set(if has_recovered { self.room.get().min(set_aside.room) } else { set_aside.room });
    }

    /// Has a load's owner start out with all that the load may have left in its variables.
    pub fn hand_over(&self, owner: &Owner) {
        let spent = self.budget.saturating_sub_signed(self.room.get());
        owner.weight.store(spent.min(self.budget - self.budget / 16), Relaxed);
    }

    /// Weighs the watched owners, and each of those that are `running` together with the calls'
    /// own variables. Says whether the running ones are within the budget.
    #[cold]
    pub fn weigh(&self, running: &[Arc<Owner>], registers: &[Value], is_load: bool) -> bool {
        let weigh = |owner: &Owner, registers: &[Value]| {
            let mut scales = Scales::default();
            owner.for_each_value(|value| {
                scales.bytes += HEADER_BYTES;
                scales.add(value);
            });
            if !is_load {
                owner.weight.store(scales.bytes, Relaxed);
                owner.is_watched.store(false, Relaxed);
            }
            registers.iter().for_each(|value| scales.add(value));
            scales.bytes
        };
        for owner in self.watched.take().iter().filter_map(Weak::upgrade) {
            if !running.iter().any(|it| Arc::ptr_eq(it, &owner)) {
                weigh(&owner, &[]);
            }
        }
        let heaviest = running.iter().map(|owner| weigh(owner, registers)).max().unwrap_or(0);
        if self.is_too_much(heaviest) {
            // The call ends, and gives up its variables. Each owner is heard again as its code is entered.
            self.room.set(self.budget as isize);
            return false;
        }
        self.room.set((self.budget - heaviest) as isize);
        self.largest.set(self.budget);
        if !is_load {
            for owner in running {
                self.enter(owner);
            }
        }
        true
    }
}
