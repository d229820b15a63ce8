//! One pack's scheduled events, in the order in which they come due.

use std::sync::Arc;
use std::time::Duration;

use rpds::RedBlackTreeMapSync;

use super::Value;
use super::tracked::Tracked;

pub(crate) struct Scheduled {
    pub event: String,
    pub payload: Value,
}

/// An event's place in its schedule, by which the journal knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    /// On the world's clock.
    pub at: Duration,
    /// Among the events that are due at the same time.
    pub turn: u64,
}

pub(crate) struct Booking {
    pub key: Option<String>,
    pub scheduled: Scheduled,
}

/// A clone costs nothing, and is not affected by later changes.
#[derive(Clone, Default)]
pub(crate) struct Schedule {
    pub(super) bookings: Tracked<Slot, Booking>,
    by_key: RedBlackTreeMapSync<String, Slot>,
    bytes: usize,
}

impl Booking {
    /// What it counts as against a store's limit.
    pub fn size(&self) -> usize {
        self.key.as_ref().map_or(0, String::len) + self.scheduled.payload.size()
    }
}

impl Schedule {
    pub fn len(&self) -> usize {
        self.bookings.entries().size()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Arc<Booking>)> {
        self.bookings.entries().iter().map(|(slot, booking)| (*slot, booking))
    }

    pub fn get(&self, slot: Slot) -> Option<&Arc<Booking>> {
        self.bookings.entries().get(&slot)
    }

    pub fn slot_of(&self, key: &str) -> Option<Slot> {
        self.by_key.get(key).copied()
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.bookings.entries().first().map(|(slot, _)| slot.at)
    }

    /// The slot after all that are due at `at`. It follows from the events alone, so a schedule
    /// that has been saved and read back goes on in the same way.
    pub fn free_slot(&self, at: Duration) -> Slot {
        let same_time = Slot { at, turn: 0 }..=Slot { at, turn: u64::MAX };
        let last = self.bookings.entries().range(same_time).next_back();
        Slot { at, turn: last.map_or(0, |(slot, _)| slot.turn.saturating_add(1)) }
    }

    /// Replaces what is in that slot, and what has that key.
    pub fn insert(&mut self, slot: Slot, booking: Booking) {
        self.remove(slot);
        if let Some(key) = &booking.key {
            if let Some(replaced) = self.slot_of(key) {
                self.remove(replaced);
            }
            self.by_key.insert_mut(key.clone(), slot);
        }
        self.bytes += booking.size();
        self.bookings.insert(slot, booking);
    }

    pub fn remove(&mut self, slot: Slot) -> Option<Arc<Booking>> {
        let booking = self.bookings.remove(&slot)?;
        if let Some(key) = &booking.key {
            self.by_key.remove_mut(key);
        }
        self.bytes -= booking.size();
        Some(booking)
    }
}
