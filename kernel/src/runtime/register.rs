//! Takes on what running scripts register, and drops it when its lifetime ends.

use std::sync::Arc;

use rekindle_vm::Owner;

use super::Runtime;
use crate::event::{Registration, Timer};
use crate::state::{Ending, Lifetime, Living, Sandbox, Span};

/// What one ending has swept away.
pub(super) struct Ended {
    /// Subscriptions, actions, keys and live values that were not over already.
    #[cfg_attr(not(feature = "extension"), expect(dead_code, reason = "only a test's are counted"))]
    pub registrations: usize,
    pub timers: Vec<Living<Arc<Timer>>>,
}

impl Runtime {
    /// Takes on a running script's registration. `false` if its pack has too many, which is a
    /// storm: all that the pack has registered since it loaded is then dropped.
    pub fn register(&self, registration: Registration) -> bool {
        let (owner, sandbox) = (registration.owner().clone(), self.sandbox());
        if !self.has_room_for(&registration) {
            self.end(Ending::Storm(&owner, &sandbox));
            self.note_storm();
            return false;
        }
        let span = self.span_of_new(&owner, sandbox.as_ref());
        let lifetime = Lifetime { owner, span, sandbox, handle: registration.handle().cloned() };
        match registration {
            Registration::Timer(timer) => {
                let due = self.clock.get().now.saturating_add(timer.delay);
                self.timers.borrow_mut().arm(due, Living { item: timer, lifetime });
            }
            Registration::Subscription(subscription) => {
                let event = subscription.event.clone();
                self.registrations.borrow_mut().subscribe(event, Living { item: subscription, lifetime });
            }
            control => {
                // Saying the same thing again, as each `world.ready` does, doubles nothing.
                let is_sandboxed = lifetime.sandbox.is_some();
                let replaces = |old: &Living<Registration>| {
                    old.item.repeats(&control) && old.lifetime.sandbox.is_some() == is_sandboxed
                };
                self.registrations.borrow_mut().add_control(Living { item: control.clone(), lifetime }, replaces);
                if let Registration::KeyBinding(binding) = &control {
                    self.warn_of_key_clashes(|it| Arc::ptr_eq(it, binding));
                }
            }
        }
        true
    }

    fn has_room_for(&self, registration: &Registration) -> bool {
        let (pack, limit) = (&registration.owner().name, self.budgets().timers);
        match registration {
            Registration::Timer(_) => {
                self.timers.borrow_mut().has_room(pack, limit) && !self.spend(pack, |spent| spent.stormed)
            }
            _ => self.registrations.borrow_mut().has_room(pack, limit),
        }
    }

    fn span_of_new(&self, owner: &Arc<Owner>, sandbox: Option<&Sandbox>) -> Span {
        let Some(sandbox) = sandbox else {
            return if self.is_loading_a_script() { Span::Code } else { Span::World };
        };
        let is_a_packs =
            self.generation.borrow().packs.get(&owner.name).is_some_and(|it| Arc::ptr_eq(&it.owner, owner));
        let may_watch_worlds = sandbox.is_test() || sandbox.write_refusal().is_some();
        if may_watch_worlds && !is_a_packs { Span::Sandbox } else { Span::World }
    }

    /// Drops everything whose lifetime ends with `ending`.
    pub(super) fn end(&self, ending: Ending) -> Ended {
        let registrations = self.registrations.borrow_mut().sweep(ending);
        Ended { registrations, timers: self.timers.borrow_mut().sweep(ending) }
    }

    /// The actions, keys and live values: the packs' in load order, and then the later ones.
    pub(super) fn controls(&self) -> Vec<Registration> {
        let (generation, registrations) = (self.generation.borrow(), self.registrations.borrow());
        let all = generation.in_order().flat_map(|pack| &pack.registered.controls).chain(registrations.controls());
        all.filter(|it| !it.owner().is_retired() && !it.owner().is_sitting_out()).cloned().collect()
    }
}
