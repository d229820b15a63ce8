//! The tasks that wait for a time, in the order in which they will wake.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crate::pack::PackId;
use crate::store::Ticket;

/// Many tasks of a pack wait for one moment. They join its queue at the back, and wake from the front.
#[derive(Default)]
pub(super) struct DueTasks(BTreeMap<(Duration, PackId), Queue>);

#[derive(Default)]
struct Queue {
    /// By turn and key, and whether it still waits. One that leaves from the middle keeps its place for a while.
    places: VecDeque<(u64, Arc<str>, bool)>,
    waiting: usize,
}

impl Queue {
    #[inline]
    fn search(&self, ticket: &Ticket) -> Result<usize, usize> {
        match (self.places.front(), self.places.back()) {
            (_, Some((last, ..))) if *last < ticket.turn => Err(self.places.len()),
            (Some((first, key, _)), _) if *first == ticket.turn && Arc::ptr_eq(key, &ticket.key) => Ok(0),
            _ => self.places.binary_search_by(|(turn, key, _)| (*turn, key).cmp(&(ticket.turn, &ticket.key))),
        }
    }

    fn insert(&mut self, ticket: &Ticket) {
        match self.search(ticket) {
            Ok(position) if std::mem::replace(&mut self.places[position].2, true) => return,
            Ok(_) => {}
            Err(position) => self.places.insert(position, (ticket.turn, ticket.key.clone(), true)),
        }
        self.waiting += 1;
    }

    fn remove(&mut self, ticket: &Ticket) {
        let Ok(position) = self.search(ticket) else { return };
        self.waiting -= usize::from(std::mem::take(&mut self.places[position].2));
        if position == 0 {
            self.places.pop_front();
        }
        if self.places.len() > 2 * self.waiting + 8 {
            self.places.retain(|(.., is_waiting)| *is_waiting);
        }
    }
}

impl DueTasks {
    pub fn insert(&mut self, until: Duration, ticket: &Ticket) {
        match self.0.last_entry().filter(|last| is_for(last.key(), until, ticket)) {
            Some(last) => last.into_mut().insert(ticket),
            None => self.0.entry((until, ticket.pack.clone())).or_default().insert(ticket),
        }
    }

    pub fn remove(&mut self, until: Duration, ticket: &Ticket) {
        let queue = match self.0.first_entry().filter(|first| is_for(first.key(), until, ticket)) {
            Some(first) => Some(first.into_mut()),
            None => self.0.get_mut(&(until, ticket.pack.clone())),
        };
        let Some(queue) = queue else { return };
        queue.remove(ticket);
        if queue.waiting == 0 {
            self.0.remove(&(until, ticket.pack.clone()));
        }
    }

    /// By their times, then by their packs' ids, and then by how long they have waited.
    pub fn until(&self, now: Duration, takes_part: impl Fn(&PackId) -> bool) -> Vec<Ticket> {
        let mut due = Vec::new();
        for ((_, pack), queue) in self.0.iter().take_while(|((until, _), _)| *until <= now) {
            if takes_part(pack) {
                let waiting = queue.places.iter().filter(|(.., is_waiting)| *is_waiting);
                due.reserve(queue.waiting);
                due.extend(waiting.map(|(turn, key, _)| Ticket { pack: pack.clone(), turn: *turn, key: key.clone() }));
            }
        }
        due
    }
}

#[inline]
fn is_for((at, pack): &(Duration, PackId), until: Duration, ticket: &Ticket) -> bool {
    *at == until && (Arc::ptr_eq(pack, &ticket.pack) || *pack == ticket.pack)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_lists_what_a_sorted_set_would() {
        let (mut dice, mut due, mut model) = (fastrand::Rng::with_seed(1), DueTasks::default(), BTreeSet::new());
        for step in 0..5_000 {
            let (until, pack) = (Duration::from_secs(dice.u64(..3)), ["a", "b"][dice.usize(..2)]);
            let ticket = Ticket { pack: pack.into(), turn: dice.u64(..30), key: ["x", "y"][dice.usize(..2)].into() };
            // It fills up and runs empty by turns.
            if dice.u8(..20) < if step % 2_500 < 700 { 18 } else { 1 } {
                due.insert(until, &ticket);
                model.insert((until, ticket));
            } else {
                due.remove(until, &ticket);
                model.remove(&(until, ticket));
            }
            let expected = model.iter().filter(|(at, _)| *at <= until).map(|(_, ticket)| ticket);
            assert!(due.until(until, |_| true).iter().eq(expected), "step {step}");
        }
    }
}
