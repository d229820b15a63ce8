//! Events that wait until the running handler has returned.

use std::collections::VecDeque;
use std::sync::Arc;

use rekindle_vm::{Owner, Value};

use crate::event::Cause;
use crate::pack::{Name, PackId};

#[derive(Clone)]
pub(crate) struct Queued {
    pub event: Name,
    pub payload: Value,
    /// `None` for an event of the host's or the kernel's.
    pub charge: Option<Charge>,
    pub cause: Option<Cause>,
}

/// Who has emitted an event, and the size of its payload.
#[derive(Clone)]
pub(crate) struct Charge {
    /// Whose budgets it counts against.
    pub owner: Arc<Owner>,
    /// The pack in whose file the call is written.
    pub sender: PackId,
    /// See [`Waiting::earlier_waits`](super::Waiting::earlier_waits).
    pub earlier_waits: u32,
    pub bytes: usize,
    /// It is the kernel's word to that pack, and no other hears it.
    pub is_its_own: bool,
}

/// First in, first out.
#[derive(Default)]
pub(crate) struct EventQueue {
    /// Each with the position at which it was added.
    waiting: VecDeque<(u64, Queued)>,
    position: u64,
}

impl EventQueue {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn push(&mut self, queued: Queued) {
        self.waiting.push_back((self.position, queued));
        self.position += 1;
    }

    pub fn pop(&mut self) -> Option<Queued> {
        self.waiting.pop_front().map(|(_, queued)| queued)
    }

    /// How many have ever been added.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn drop_added_since(&mut self, position: u64) {
        self.waiting.truncate(self.waiting.partition_point(|(added_at, _)| *added_at < position));
    }

    pub fn drop_emitted_by(&mut self, pack: &str) {
        self.waiting.retain(|(_, queued)| queued.charge.as_ref().is_none_or(|charge| *charge.owner.name != *pack));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_some_events_keeps_the_others_in_order() {
        let mut queue = EventQueue::default();
        for (number, pack) in [Some("a"), None, Some("b"), Some("a"), None, None].into_iter().enumerate() {
            let charge = pack.map(|pack| Charge {
                owner: Owner::new(pack.into()),
                sender: pack.into(),
                earlier_waits: 0,
                bytes: 0,
                is_its_own: false,
            });
            queue.push(Queued { event: "a:x".into(), payload: number.into(), charge, cause: None });
        }
        queue.drop_emitted_by("a");
        queue.drop_added_since(5);
        let left = std::iter::from_fn(|| queue.pop()?.payload.as_int());
        assert_eq!(Vec::from_iter(left), [1, 2, 4]);
    }
}
