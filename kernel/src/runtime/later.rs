//! What scripts register after their packs have loaded, and each event's list of listeners.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Cause, Runtime};
use crate::content::Name;
use crate::event::{Armed, Registration, Subscription};
use crate::pack::PackId;
use crate::script::Owner;

/// Events can be named freely, so the lists of those that were raised cannot be kept for ever.
const LISTS_KEPT: usize = 10_000;

#[derive(Clone)]
pub(super) struct Listener {
    pub subscription: Arc<Subscription>,
    /// Made while its pack or script loaded, so that it outlives the world.
    pub declared: bool,
    pub cause: Cause,
}

/// An action, a key or a live value.
pub(super) struct Control {
    pub registration: Registration,
    declared: bool,
    cause: Cause,
}

#[derive(Default)]
pub(super) struct Later {
    listeners: HashMap<Name, Vec<Listener>>,
    pub controls: Vec<Control>,
    /// Those that have ended count until the next pruning.
    by_pack: HashMap<PackId, usize>,
    added_since_pruning: usize,
    kept_at_pruning: usize,
    /// For each event, the packs' own listeners and the later ones, in load order.
    lists: HashMap<Name, Arc<[Listener]>>,
}

impl Later {
    /// Drops what has ended and what `unwanted` picks, and returns how many live ones that was.
    pub fn prune(&mut self, unwanted: impl Fn(&Arc<Owner>, bool, &Cause) -> bool) -> usize {
        let (mut dropped, by_pack) = (0, &mut self.by_pack);
        by_pack.clear();
        let mut keep = |ended: bool, owner: &Arc<Owner>, declared, cause: &Cause| {
            let picked = !ended && unwanted(owner, declared, cause);
            dropped += usize::from(picked);
            if !ended && !picked {
                *by_pack.entry(owner.name.clone()).or_default() += 1;
            }
            !ended && !picked
        };
        self.listeners.retain(|event, listeners| {
            let before = listeners.len();
            listeners.retain(|it| {
                let kept = keep(it.subscription.has_ended(), &it.subscription.owner, it.declared, &it.cause);
                // A delivery that is under way holds a list of its own.
                it.subscription.handle.set_cancelled(!kept);
                kept
            });
            if listeners.len() != before {
                self.lists.remove(event);
            }
            !listeners.is_empty()
        });
        self.controls
            .retain(|it| keep(it.registration.owner().is_retired(), it.registration.owner(), it.declared, &it.cause));
        (self.added_since_pruning, self.kept_at_pruning) = (0, self.by_pack.values().sum());
        dropped
    }

    pub fn forget_list(&mut self, event: &str) {
        self.lists.remove(event);
    }

    pub fn forget_lists(&mut self) {
        self.lists.clear();
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.listeners.values().flatten().map(|listener| &listener.subscription).filter(|it| !it.has_ended())
    }

    fn has_room(&mut self, pack: &PackId, limit: usize) -> bool {
        let count = |later: &Self| later.by_pack.get(pack).copied().unwrap_or(0);
        if self.added_since_pruning > self.kept_at_pruning.max(32) || count(self) >= limit {
            self.prune(|_, _, _| false);
        }
        self.added_since_pruning += 1;
        *self.by_pack.entry(pack.clone()).or_default() += 1;
        count(self) <= limit
    }
}

impl Runtime {
    pub(super) fn listeners(&self, event: &str) -> Arc<[Listener]> {
        let later = &mut *self.later.borrow_mut();
        if let Some(list) = later.lists.get(event) {
            return list.clone();
        }
        let generation = self.generation.borrow();
        let of_packs = generation.audience(event).flat_map(|pack| pack.registered.subscribers(event));
        let mut list: Vec<Listener> = of_packs.map(Listener::of_a_pack).collect();
        list.extend(
            later.listeners.get(event).into_iter().flatten().filter(|it| !it.subscription.has_ended()).cloned(),
        );
        list.sort_by_cached_key(|it| generation.plan.rank(&it.subscription.owner.name));
        if later.lists.len() >= LISTS_KEPT {
            later.lists.clear();
        }
        later.lists.entry(event.into()).or_insert(list.into()).clone()
    }

    /// Takes on a running script's registration. `false` if its pack has too many, which is a
    /// storm: all that the pack has registered since it loaded is then dropped.
    pub fn register(&self, registration: Registration) -> bool {
        let (owner, cause, limit) = (registration.owner().clone(), self.cause(), self.meter.budgets.timers);
        let declared = cause.is_none() && self.importing.borrow().is_some() && self.meter.is_in_scripts_only();
        let fits = match &registration {
            Registration::Timer(_) => self.has_room_for_a_timer(&owner.name),
            _ => self.later.borrow_mut().has_room(&owner.name, limit),
        };
        if !fits {
            self.quell(&owner, &cause);
            self.record.borrow_mut().storm = true;
            return false;
        }
        match registration {
            Registration::Timer(timer) => {
                self.timers
                    .borrow_mut()
                    .arm(self.clock.get().saturating_add(timer.delay), Armed { timer, declared, cause });
            }
            Registration::Subscription(subscription) => {
                let later = &mut *self.later.borrow_mut();
                later.lists.remove(&subscription.event);
                later.listeners.entry(subscription.event.clone()).or_default().push(Listener {
                    subscription,
                    declared,
                    cause,
                });
            }
            registration => {
                // Saying the same thing again, as each `world.ready` does, doubles nothing.
                let same =
                    |it: &Control| it.registration.repeats(&registration) && it.cause.is_some() == cause.is_some();
                self.later.borrow_mut().controls.retain(|it| !same(it));
                let binding = matches!(registration, Registration::Binding(_)).then(|| registration.clone());
                self.later.borrow_mut().controls.push(Control { registration, declared, cause });
                if let Some(Registration::Binding(binding)) = binding {
                    self.warn_of_key_clashes(|it| Arc::ptr_eq(it, &binding));
                }
            }
        }
        true
    }

    /// Drops what `owner` has registered since it loaded, as far as `cause` brought that about.
    pub(super) fn quell(&self, owner: &Arc<Owner>, cause: &Cause) {
        let is_part = |it: &Arc<Owner>, declared: bool, by: &Cause| {
            Arc::ptr_eq(it, owner) && !declared && by.as_ref().map(Arc::as_ptr) == cause.as_ref().map(Arc::as_ptr)
        };
        self.later.borrow_mut().prune(is_part);
        self.timers.borrow_mut().remove(|it| is_part(&it.timer.owner, it.declared, &it.cause));
    }

    /// The packs' registrations in load order, and then the later ones.
    pub(super) fn controls(&self) -> Vec<Registration> {
        let generation = self.generation.borrow();
        let mut all: Vec<_> = generation.in_order().flat_map(|pack| pack.registered.controls.iter().cloned()).collect();
        all.extend(self.later.borrow().controls.iter().map(|control| control.registration.clone()));
        all.retain(|it| !it.owner().is_retired() && !it.owner().is_sitting_out());
        all
    }
}

impl Listener {
    pub fn of_a_pack(subscription: &Arc<Subscription>) -> Self {
        Self { subscription: subscription.clone(), declared: true, cause: None }
    }

    pub fn is_on(&self) -> bool {
        let it = &self.subscription;
        !(it.has_ended() || it.handler.is_off() || it.owner.is_sitting_out())
    }
}
