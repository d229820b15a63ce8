//! Events that wait until the running handler has returned.

use std::collections::VecDeque;

use super::Sandbox;
use crate::pack::{Name, PackId};

/// An event with a payload of type `P`.
pub(crate) struct Queued<P> {
    pub event: Name,
    pub payload: P,
    /// `None` for an event of the host's or the kernel's.
    pub charge: Option<Charge>,
    pub sandbox: Option<Sandbox>,
}

/// The pack that emitted an event, and what its payload weighs.
pub(crate) struct Charge {
    pub pack: PackId,
    pub bytes: usize,
}

/// First in, first out.
pub(crate) struct EventQueue<P> {
    waiting: VecDeque<Queued<P>>,
}

impl<P> EventQueue<P> {
    pub fn new() -> Self {
        Self { waiting: VecDeque::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn push(&mut self, queued: Queued<P>) {
        self.waiting.push_back(queued);
    }

    pub fn pop(&mut self) -> Option<Queued<P>> {
        self.waiting.pop_front()
    }

    pub fn drop_emitted_by(&mut self, pack: &str) {
        self.waiting.retain(|queued| queued.charge.as_ref().is_none_or(|charge| *charge.pack != *pack));
    }

    #[cfg(feature = "extension")]
    pub fn drop_made_in(&mut self, sandbox: &Sandbox) {
        self.waiting.retain(|queued| queued.sandbox.as_ref() != Some(sandbox));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_one_packs_events_keeps_the_others_in_order() {
        let mut queue = EventQueue::new();
        for (payload, pack) in [Some("a"), None, Some("b"), Some("a"), None].into_iter().enumerate() {
            let charge = pack.map(|pack| Charge { pack: pack.into(), bytes: 0 });
            queue.push(Queued { event: "a:x".into(), payload, charge, sandbox: None });
        }
        queue.drop_emitted_by("a");
        let left: Vec<usize> = std::iter::from_fn(|| queue.pop()).map(|queued| queued.payload).collect();
        assert_eq!(left, [1, 2, 4]);
        assert!(queue.is_empty());
    }
}
