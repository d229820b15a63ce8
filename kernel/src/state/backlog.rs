//! What waits for a pack that has used its time.

use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::Value;

use super::{Entry, Listener, Queued, State};
use crate::event::{Cause, TICK};
use crate::pack::{Name, PackId};
use crate::store::Ticket;

/// One piece of a pack's backlog.
pub(crate) struct Waiting {
    pub work: Work,
    /// The kernel's count of ticks when it began to wait.
    pub since: u64,
    /// How many of the events that have led to it have had to wait for another update.
    pub earlier_waits: u32,
    pub bytes: usize,
}

pub(crate) enum Work {
    /// An event that the pack has emitted, and that nobody has heard yet.
    Emitted(Queued),
    Heard(Heard),
    /// They stay where they are, and this only keeps their turn.
    Due(Chore),
}

/// The pack's part of an event that the others have had.
#[derive(Clone)]
pub(crate) struct Heard {
    pub event: Name,
    pub payload: Value,
    pub cause: Option<Cause>,
    /// `None` if nothing of the pack has had it. Who listens is then looked up when its turn comes.
    pub rest: Option<Rest>,
}

/// What is left of a delivery that has begun.
#[derive(Clone, Default)]
pub(crate) struct Rest {
    /// Of all packs. The pack's own from the position `next` on have yet to be called.
    pub listeners: Arc<[Listener]>,
    pub next: usize,
    pub tasks: Vec<Ticket>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Chore {
    Timers,
    ScheduledEvents,
    Tasks,
}

/// All but `waiting` is worked out from that.
#[derive(Default)]
pub(crate) struct Backlog {
    waiting: SortedMap<i64, Arc<Waiting>>,
    pub bytes: usize,
    pub emitted: usize,
    pub ticks: usize,
    chores: [usize; 3],
}

/// No backlog is empty.
pub(super) type Backlogs = SortedMap<PackId, Backlog>;

impl Work {
    pub fn event(&self) -> Option<&Name> {
        match self {
            Self::Emitted(Queued { event, .. }) | Self::Heard(Heard { event, .. }) => Some(event),
            Self::Due(_) => None,
        }
    }

    /// One that none of the pack's handlers has had.
    pub fn is_a_whole_tick(&self) -> bool {
        matches!(self, Self::Heard(Heard { event, rest: None, .. }) if **event == *TICK)
    }
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn has(&self, chore: Chore) -> bool {
        self.chores[chore as usize] > 0
    }

    /// Each with its position, first to last.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (i64, &Arc<Waiting>)> {
        self.waiting.iter().map(|(position, waiting)| (*position, waiting))
    }

    fn count(&mut self, waiting: &Waiting, change: fn(usize, usize) -> usize) {
        self.bytes = change(self.bytes, waiting.bytes);
        let counter = match &waiting.work {
            Work::Emitted(_) => &mut self.emitted,
            Work::Due(chore) => &mut self.chores[*chore as usize],
            tick if tick.is_a_whole_tick() => &mut self.ticks,
            Work::Heard(_) => return,
        };
        *counter = change(*counter, 1);
    }
}

impl State {
    pub(super) fn swap_waiting(&mut self, pack: &PackId, position: i64, waiting: &mut Option<Arc<Waiting>>) {
        let backlog = self.backlogs.entry(pack.clone()).or_default();
        if let Some(new) = std::mem::replace(waiting, backlog.waiting.remove(&position)) {
            backlog.count(&new, usize::wrapping_add);
            backlog.waiting.insert(position, new);
        }
        waiting.iter().for_each(|old| backlog.count(old, usize::wrapping_sub));
        if backlog.waiting.is_empty() {
            self.backlogs.remove(pack);
        }
    }

    pub(super) fn waiting_at(&self, pack: &PackId, position: i64) -> Option<Arc<Waiting>> {
        self.backlog(pack)?.waiting.get(&position).cloned()
    }

    #[inline]
    pub fn backlogs(&self) -> &SortedMap<PackId, Backlog> {
        &self.backlogs
    }

    #[inline]
    pub fn backlog(&self, pack: &str) -> Option<&Backlog> {
        self.backlogs.get(pack)
    }

    pub fn add_to_backlog(&mut self, pack: &PackId, waiting: Waiting, at_the_front: bool) {
        let mut positions = self.backlog(pack).into_iter().flat_map(Backlog::iter).map(|(position, _)| position);
        let position =
            if at_the_front { positions.next().map(|it| it - 1) } else { positions.next_back().map(|it| it + 1) };
        drop(positions);
        self.put(Entry::Waiting(pack.clone(), position.unwrap_or(0), Some(waiting.into())));
    }

    pub fn take_from_backlog(&mut self, pack: &PackId, position: i64) -> Option<Arc<Waiting>> {
        match self.put(Entry::Waiting(pack.clone(), position, None)) {
            Entry::Waiting(.., waiting) => waiting,
            _ => None,
        }
    }

    pub fn drop_from_backlog(&mut self, pack: &PackId, is_dropped: impl Fn(&Work) -> bool) {
        let dropped = self.backlog(pack).into_iter().flat_map(Backlog::iter).filter(|(_, it)| is_dropped(&it.work));
        for position in Vec::from_iter(dropped.map(|(position, _)| position)) {
            self.take_from_backlog(pack, position);
        }
    }

    pub fn drop_backlogs(&mut self) {
        for pack in Vec::from_iter(self.backlogs.keys().cloned()) {
            self.drop_from_backlog(&pack, |_| true);
        }
    }
}
