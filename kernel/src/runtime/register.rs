//! Takes on what running scripts register.

use std::sync::Arc;

use rekindle_vm::Owner;

use super::Runtime;
use crate::event::{Cause, Registration};
use crate::state::{Ending, Living, Span};

impl Runtime {
    /// `false` if its pack has too many, which is a storm: all that the pack has registered since it
    /// loaded is then dropped.
    pub fn register(&self, registration: Registration) -> bool {
        let (owner, cause) = (registration.owner().clone(), self.calls.cause());
        let span = self.span_of_new(&owner, cause.as_ref());
        let has_stormed = matches!(registration, Registration::Timer(_)) && self.spend(&owner.name, |it| it.stormed);
        let mut state = self.state.borrow_mut();
        if has_stormed || !state.has_room_for(&registration, self.budgets_of(&owner.name).timers) {
            state.end(Ending::Storm(&owner, &cause));
            self.note_storm();
            return false;
        }
        if registration.is_a_control() {
            // Saying the same thing again, as each `world.ready` does, doubles nothing.
            let is_repeated = |old: &&Living| old.registration.repeats(&registration) && old.span == span;
            for old in Vec::from_iter(state.controls().filter(is_repeated).cloned()) {
                state.cancel(old.handle());
            }
        }
        state.register(registration.clone(), span, cause, None);
        drop(state);
        if let Registration::KeyBinding(binding) = &registration {
            self.warn_of_key_clashes(|it| Arc::ptr_eq(it, binding));
        }
        true
    }

    fn span_of_new(&self, owner: &Arc<Owner>, cause: Option<&Cause>) -> Span {
        let Some(cause) = cause else {
            let is_loading = self.attached.tooling.get().is_some_and(|tooling| tooling.is_loading_a_script(self));
            return if is_loading { Span::Code } else { Span::World };
        };
        let may_watch_worlds = cause.is_test() || cause.write_refusal().is_some();
        if may_watch_worlds && !self.is_a_packs(owner) { Span::Cause } else { Span::World }
    }

    /// Whether it is a running pack, and not one of the extension's scripts.
    pub fn is_a_packs(&self, owner: &Arc<Owner>) -> bool {
        self.generation.borrow().packs.get(&owner.name).is_some_and(|it| Arc::ptr_eq(&it.owner, owner))
    }

    /// The actions, keys and live values: the packs' in load order, and then the later ones.
    pub fn controls(&self) -> Vec<Registration> {
        let (generation, state) = (self.generation.borrow(), self.state.borrow());
        let later = state.controls().map(|living| &living.registration);
        let all = generation.in_order().flat_map(|pack| &pack.registered.controls).chain(later);
        all.filter(|it| !it.owner().is_retired() && !it.owner().is_sitting_out()).cloned().collect()
    }
}
