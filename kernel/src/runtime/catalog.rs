//! The content that the running game sees: the generation's, and that of the tests which are open.

use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::{Array, Value};

use super::Runtime;
use crate::content::{Catalog, Content, Definition, Kind, Lists, Name, Patch};
use crate::event::Cause;

/// What an open test has laid over the generation.
#[derive(Default)]
pub(crate) struct Overlay {
    /// Its throwaway definitions and patches.
    pub content: Content,
    /// How many of those it has tried to make, and their size.
    pub declarations: usize,
    pub bytes: usize,
    /// By full name.
    pub settings: SortedMap<String, Value>,
}

impl Runtime {
    /// That of the test which has brought about what is running, if one has.
    pub fn with_overlay<T>(&self, access: impl FnOnce(&mut Overlay) -> T) -> Option<T> {
        let test = self.calls.cause().filter(|cause| cause.is_test() && cause.is_open())?;
        let overlays = &mut *self.overlays.borrow_mut();
        let index = overlays.iter().position(|(cause, _)| *cause == test).unwrap_or_else(|| {
            overlays.push((test, Overlay::default()));
            overlays.len() - 1
        });
        Some(access(&mut overlays[index].1))
    }

    /// Ends what a test or hook has made for itself. What it has done to the game stays.
    pub fn close_cause(&self, cause: &Cause) {
        cause.close();
        self.overlays.borrow_mut().retain(|(test, _)| test != cause);
        let (mut state, no_pack) = (self.state.borrow_mut(), Default::default());
        state.end(crate::state::Ending::Expired);
        for ticket in state.store_mut(&no_pack).tickets() {
            if state.task(&ticket).is_some_and(|task| task.cause.as_ref() == Some(cause)) {
                state.end_task(&ticket);
            }
        }
    }

    fn with_patches_of_tests(&self, mut definition: Arc<Definition>) -> Arc<Definition> {
        for (_, overlay) in self.overlays.borrow().iter() {
            for patch in overlay.content.patches_to(&definition).to_vec() {
                if let Some(Ok(patched)) = self.kind(&definition.kind).map(|kind| kind.apply(&definition, &patch)) {
                    definition = Arc::new(patched);
                }
            }
        }
        definition
    }
}

impl Catalog for Runtime {
    fn kind(&self, name: &str) -> Option<Arc<Kind>> {
        self.generation.borrow().kind(&self.context, name).cloned()
    }

    fn kinds(&self) -> Vec<Arc<Kind>> {
        let generation = self.generation.borrow();
        let of_packs = generation.in_order().flat_map(|pack| pack.content.kinds.values());
        let all = self.declared().kinds.values().chain(of_packs);
        all.filter_map(|kind| generation.kind(&self.context, &kind.name)).cloned().collect()
    }

    fn get(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        let of_a_test = || self.overlays.borrow().iter().find_map(|(_, it)| it.content.get(kind, id).cloned());
        let found = self.generation.borrow().get(kind, id).cloned();
        found.or_else(of_a_test).map(|it| self.with_patches_of_tests(it))
    }

    fn renamed(&self, kind: &str, id: &str) -> Option<Name> {
        self.generation.borrow().renamed(kind, id)
    }

    fn removal(&self, kind: &str, id: &str) -> Option<Arc<Patch>> {
        let generation = self.generation.borrow();
        generation.standing(generation.find_plain(kind, id)?).removal().cloned()
    }

    fn all(&self, kind: &str) -> Vec<Arc<Definition>> {
        let (generation, overlays) = (self.generation.borrow(), self.overlays.borrow());
        let of_packs = generation.all_plain(kind).filter_map(|plain| generation.with_patches(plain).cloned());
        let of_tests = overlays.iter().flat_map(|(_, overlay)| overlay.content.of_kind(kind).to_vec());
        of_packs.chain(of_tests).map(|it| self.with_patches_of_tests(it)).collect()
    }

    fn list(&self, kind: &Name) -> Array {
        if self.overlays.borrow().iter().any(|(_, overlay)| overlay.declarations > 0) {
            return Lists::make(self, kind);
        }
        self.generation.borrow().lists.get_or_make(self, kind)
    }
}
