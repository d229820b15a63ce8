//! The pending timers, and all else that scripts register after their packs have loaded. The
//! subscriptions and controls that a pack registers while it loads are part of the generation.

use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use rekindle_sorted::{Order, SortedMap};

use super::{Ending, Entry, Living, Span, State, Turn, swap_in};
use crate::event::{Cause, Handle, Registration, Subscription};
use crate::pack::{Name, PackId};

/// Events can be named freely, so the lists of those that were raised cannot be kept for ever.
const LISTS_KEPT: usize = 10_000;

/// A subscription, as a delivery needs it.
#[derive(Clone)]
pub(crate) struct Listener {
    pub subscription: Arc<Subscription>,
    pub span: Span,
    pub cause: Option<Cause>,
}

/// All but `all` is worked out from that.
#[derive(Default)]
pub(super) struct Registrations {
    all: HashMap<Handle, Living>,
    /// An update looks only at the first, so timers that are not due cost nothing.
    timers: SortedMap<(Duration, Turn), Handle>,
    subscriptions: SortedMap<(Name, Turn), Handle>,
    controls: SortedMap<Turn, Handle>,
    /// By pack, and by whether they are timers.
    counts: HashMap<(PackId, bool), usize>,
    /// For each event, the packs' own listeners and the later ones, in the order in which they run.
    lists: HashMap<Name, Arc<[Listener]>>,
    /// Only the order of turns matters, so this never goes back.
    last_number: u64,
}

impl Listener {
    pub fn declared(subscription: &Arc<Subscription>) -> Self {
        Self { subscription: subscription.clone(), span: Span::Code, cause: None }
    }
}

fn counted_as(registration: &Registration) -> (PackId, bool) {
    (registration.owner().name.clone(), matches!(registration, Registration::Timer(_)))
}

impl Registrations {
    pub fn get(&self, handle: &Handle) -> Option<&Living> {
        self.all.get(handle)
    }

    pub fn handles(&self) -> impl Iterator<Item = &Handle> {
        self.all.keys()
    }

    /// Soonest first.
    pub fn timers(&self) -> impl Iterator<Item = &Living> {
        self.timers.values().map(|handle| &self.all[handle])
    }

    pub fn swap(&mut self, handle: &Handle, living: &mut Option<Living>) {
        let new = living.clone();
        swap_in(&mut self.all, handle, living);
        if let Some(old) = living {
            self.index(old, None);
        }
        if let Some(new) = &new {
            self.index(new, Some(handle.clone()));
        }
        if let (Some(it), None) | (None, Some(it)) = (&new, &*living) {
            let count = self.counts.entry(counted_as(&it.registration)).or_default();
            *count = if new.is_some() { *count + 1 } else { *count - 1 };
            // A delivery that is under way holds a list of its own, and has to skip this one too.
            if !handle.is_declared() {
                handle.set_cancelled(new.is_none());
            }
        }
    }

    /// Adds it to its index or, without a handle, takes it out.
    fn index(&mut self, living: &Living, handle: Option<Handle>) {
        fn set<K: Ord>(index: &mut SortedMap<K, Handle>, key: K, handle: Option<Handle>) {
            match handle {
                Some(handle) => index.insert(key, handle),
                None => index.remove(&key),
            };
        }
        match &living.registration {
            Registration::Timer(_) => set(&mut self.timers, (living.due, living.turn), handle),
            Registration::Subscription(subscription) => {
                self.lists.remove(&subscription.event);
                set(&mut self.subscriptions, (subscription.event.clone(), living.turn), handle);
            }
            _ => set(&mut self.controls, living.turn, handle),
        }
    }
}

/// Coming and going.
impl State {
    /// With a `rank`, it is a timer that the pack at that place in the load order made while it loaded.
    pub fn register(&mut self, registration: Registration, span: Span, cause: Option<Cause>, rank: Option<usize>) {
        self.registrations.last_number += 1;
        let number = self.registrations.last_number;
        let turn = rank.map_or(Turn::Later { number }, |rank| Turn::Declared { rank, number });
        let delay = if let Registration::Timer(timer) = &registration { timer.delay } else { Duration::ZERO };
        let (handle, due) = (registration.handle().clone(), self.clock.now.saturating_add(delay));
        self.put(Entry::Registration(handle, Some(Living { registration, span, cause, turn, due })));
    }

    /// Whether its pack has fewer than `limit` of its sort.
    pub fn has_room_for(&mut self, registration: &Registration, limit: usize) -> bool {
        let has_room = |all: &Registrations| all.counts.get(&counted_as(registration)).copied().unwrap_or(0) < limit;
        if !has_room(&self.registrations) {
            self.end(Ending::Expired);
        }
        has_room(&self.registrations)
    }

    /// How many a pack has made since it loaded, with its pending timers.
    pub fn registrations_of(&self, pack: &PackId) -> usize {
        [false, true].iter().filter_map(|is_a_timer| self.registrations.counts.get(&(pack.clone(), *is_a_timer))).sum()
    }

    pub fn cancel(&mut self, handle: &Handle) {
        self.put(Entry::Registration(handle.clone(), None));
        if handle.is_declared() {
            self.put(Entry::Cancelled(handle.clone(), true));
        }
    }

    /// Those that packs made while they loaded, and that have been cancelled since.
    pub fn cancelled(&self) -> impl Iterator<Item = &Handle> {
        self.cancelled.iter()
    }

    /// Drops all that ends with `ending`.
    pub fn end(&mut self, ending: Ending) {
        let ended = self.registrations.all.iter().filter(|(_, living)| living.ends_with(ending));
        for handle in Vec::from_iter(ended.map(|(handle, _)| handle.clone())) {
            self.put(Entry::Registration(handle, None));
        }
    }

    /// Those that are over, and have yet to be dropped.
    pub fn expired(&self) -> impl Iterator<Item = &Living> {
        self.registrations.all.values().filter(|living| living.is_over())
    }

    /// In no particular order.
    pub fn registrations(&self) -> impl Iterator<Item = &Living> {
        self.registrations.all.values().filter(|living| !living.is_over())
    }

    /// Actions, keys and live values, oldest first.
    pub fn controls(&self) -> impl Iterator<Item = &Living> {
        self.registrations.controls.values().map(|handle| &self.registrations.all[handle])
    }
}

/// Timers.
impl State {
    /// The last turn so far. Timers that are armed from here on come after it, and so wait for the
    /// next update, however short they are.
    pub fn last_turn(&self) -> Turn {
        Turn::Later { number: self.registrations.last_number }
    }

    /// The first timer behind the one with the time and turn `after`, if it is due, and does not come after `last`.
    pub fn due_timer(&self, after: Option<(Duration, Turn)>, last: Turn) -> Option<&Living> {
        let timers = &self.registrations.timers;
        let first = match after {
            None => timers.first_key_value(),
            Some(after) => timers.range((Bound::Excluded(after), Bound::Unbounded)).next(),
        };
        self.registrations.get(first.filter(|(first, _)| **first <= (self.clock.now, last))?.1)
    }

    /// Has a timer fire at `due`, with the turn that it has, or else no more.
    pub fn set_due(&mut self, handle: &Handle, due: Option<Duration>) {
        let living = due.and_then(|due| Some(Living { due, ..self.registrations.get(handle)?.clone() }));
        self.put(Entry::Registration(handle.clone(), living));
    }

    /// Follows a change of the load order.
    pub fn reorder(&mut self, rank_of: impl Fn(&PackId) -> usize) {
        self.registrations.lists.clear();
        let reordered = |living: &Living| {
            let Turn::Declared { number, .. } = living.turn else { return None };
            Some(Living { turn: Turn::Declared { rank: rank_of(&living.owner().name), number }, ..living.clone() })
        };
        for living in Vec::from_iter(self.registrations.timers().filter_map(reordered)) {
            self.put(Entry::Registration(living.handle().clone(), Some(living)));
        }
    }
}

/// Subscriptions.
impl State {
    /// All listeners of `event`: the `declared` ones and then the later ones, sorted by `rank`.
    pub fn listeners<Rank: Ord>(
        &mut self,
        event: &str,
        declared: impl FnOnce() -> Vec<Listener>,
        rank: impl Fn(&Listener) -> Rank,
    ) -> Arc<[Listener]> {
        let Registrations { all, subscriptions, lists, .. } = &mut self.registrations;
        if let Some(list) = lists.get(event) {
            return list.clone();
        }
        let (event, mut list) = (Name::from(event), declared());
        let turn = |number| (event.clone(), Turn::Later { number });
        for living in subscriptions.range(turn(0)..=turn(u64::MAX)).map(|(_, handle)| &all[handle]) {
            if let Living { registration: Registration::Subscription(subscription), span, cause, .. } = living.clone() {
                list.push(Listener { subscription, span, cause });
            }
        }
        list.order_by_cached_key(rank);
        if lists.len() >= LISTS_KEPT {
            lists.clear();
        }
        lists.entry(event).or_insert(list.into()).clone()
    }

    pub fn forget_all_listeners(&mut self) {
        self.registrations.lists.clear();
    }

    /// The packs' own listeners to `event` have changed.
    pub fn forget_listeners(&mut self, event: &str) {
        self.registrations.lists.remove(event);
    }
}
