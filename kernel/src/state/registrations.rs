//! What scripts register after their packs have loaded. What a pack registers while it loads is part
//! of the generation.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Ending, Lifetime, Living};
use crate::pack::{Name, PackId};

/// Events can be named freely, so the lists of those that were raised cannot be kept for ever.
const LISTS_KEPT: usize = 10_000;
/// Fewer additions than this are not worth a sweep.
const FEWEST_BETWEEN_SWEEPS: usize = 32;

/// Subscriptions of type `S`, and controls (actions, keys and live values) of type `C`.
pub(crate) struct Registrations<S, C> {
    subscriptions: HashMap<Name, Vec<Living<S>>>,
    controls: Vec<Living<C>>,
    /// Those that are over count until the next sweep.
    count_by_pack: HashMap<PackId, usize>,
    added_since_sweep: usize,
    kept_at_sweep: usize,
    /// A cache. For each event, the packs' own listeners and the later ones, in load order.
    lists: HashMap<Name, Arc<[Living<S>]>>,
}

impl<S: Clone, C> Registrations<S, C> {
    pub fn new() -> Self {
        Self {
            subscriptions: HashMap::new(),
            controls: Vec::new(),
            count_by_pack: HashMap::new(),
            added_since_sweep: 0,
            kept_at_sweep: 0,
            lists: HashMap::new(),
        }
    }

    /// Whether `pack` has fewer than `limit`. This also sweeps now and then, so that subscribing and
    /// cancelling for ever takes no memory.
    pub fn has_room(&mut self, pack: &str, limit: usize) -> bool {
        if self.added_since_sweep > self.kept_at_sweep.max(FEWEST_BETWEEN_SWEEPS) || self.count(pack) >= limit {
            self.sweep(Ending::Expired);
        }
        self.count(pack) < limit
    }

    fn count(&self, pack: &str) -> usize {
        self.count_by_pack.get(pack).copied().unwrap_or(0)
    }

    fn count_in(&mut self, lifetime: &Lifetime) {
        self.added_since_sweep += 1;
        *self.count_by_pack.entry(lifetime.owner.name.clone()).or_default() += 1;
    }

    pub fn subscribe(&mut self, event: Name, subscription: Living<S>) {
        self.count_in(&subscription.lifetime);
        self.lists.remove(&event);
        self.subscriptions.entry(event).or_default().push(subscription);
    }

    /// Adds a control in place of those that `replaces` picks.
    pub fn add_control(&mut self, control: Living<C>, replaces: impl Fn(&Living<C>) -> bool) {
        self.count_in(&control.lifetime);
        self.controls.retain(|old| !replaces(old));
        self.controls.push(control);
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &S> {
        self.living_subscriptions().map(|it| &it.item)
    }

    pub fn living_subscriptions(&self) -> impl Iterator<Item = &Living<S>> {
        self.subscriptions.values().flatten().filter(|it| !it.lifetime.is_over())
    }

    /// Oldest first.
    pub fn controls(&self) -> impl Iterator<Item = &C> {
        self.controls.iter().map(|control| &control.item)
    }

    /// All listeners of `event`: the `declared` ones and then the later ones, sorted by `rank`.
    pub fn listeners<Rank: Ord>(
        &mut self,
        event: &str,
        declared: impl FnOnce() -> Vec<Living<S>>,
        rank: impl Fn(&Living<S>) -> Rank,
    ) -> Arc<[Living<S>]> {
        if let Some(list) = self.lists.get(event) {
            return list.clone();
        }
        let mut list = declared();
        list.extend(self.subscriptions.get(event).into_iter().flatten().filter(|it| !it.lifetime.is_over()).cloned());
        list.sort_by_cached_key(rank);
        if self.lists.len() >= LISTS_KEPT {
            self.lists.clear();
        }
        let list: Arc<[Living<S>]> = list.into();
        self.lists.insert(event.into(), list.clone());
        list
    }

    pub fn forget_list(&mut self, event: &str) {
        self.lists.remove(event);
    }

    pub fn forget_lists(&mut self) {
        self.lists.clear();
    }

    /// Drops what ends with `ending`, and returns how many of those were not over already.
    pub fn sweep(&mut self, ending: Ending) -> usize {
        let mut cut_short = 0;
        self.count_by_pack.clear();
        let mut keep = |lifetime: &Lifetime| {
            if !lifetime.ends_with(ending) {
                *self.count_by_pack.entry(lifetime.owner.name.clone()).or_default() += 1;
                return true;
            }
            cut_short += usize::from(!lifetime.is_over());
            // A delivery that is under way holds a list of its own, and has to skip this one too.
            if let Some(handle) = &lifetime.handle {
                handle.cancel();
            }
            false
        };
        self.subscriptions.retain(|event, subscriptions| {
            let before = subscriptions.len();
            subscriptions.retain(|subscription| keep(&subscription.lifetime));
            if subscriptions.len() != before {
                self.lists.remove(event);
            }
            !subscriptions.is_empty()
        });
        self.controls.retain(|control| keep(&control.lifetime));
        self.added_since_sweep = 0;
        self.kept_at_sweep = self.count_by_pack.values().sum();
        cut_short
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::Span;
    use crate::state::lifetime::tests::living;
    use rekindle_vm::Owner;

    #[test]
    fn listeners_are_in_load_order_and_a_sweep_reaches_a_list_that_is_in_use() {
        let (a, b) = (Owner::new("a".into()), Owner::new("b".into()));
        let mut all = Registrations::<&str, ()>::new();
        let list = |all: &mut Registrations<&'static str, ()>| {
            let declared = || vec![living("b's own", &b, Span::Code), living("a's own", &a, Span::Code)];
            all.listeners("x", declared, |listener| *listener.lifetime.owner.name == *"b")
        };
        assert_eq!(list(&mut all).len(), 2);
        all.subscribe("x".into(), living("a's later", &a, Span::World));
        let in_use = list(&mut all);
        assert_eq!(Vec::from_iter(in_use.iter().map(|it| it.item)), ["a's own", "a's later", "b's own"]);
        assert_eq!(all.sweep(Ending::World), 1);
        assert!(in_use[1].lifetime.is_over());
        assert_eq!(list(&mut all).len(), 2);
    }

    #[test]
    fn only_what_is_alive_counts_against_the_limit() {
        let owner = Owner::new("a".into());
        let mut all = Registrations::new();
        let subscription = living((), &owner, Span::World);
        all.subscribe("x".into(), subscription.clone());
        all.add_control(living(1, &owner, Span::World), |_| false);
        all.add_control(living(2, &owner, Span::World), |old| old.item == 1);
        assert!(!all.has_room("a", 2) && all.has_room("b", 2));
        subscription.lifetime.handle.unwrap().cancel();
        assert!(all.has_room("a", 2));
        assert_eq!(Vec::from_iter(all.controls()), [&2]);
    }
}
