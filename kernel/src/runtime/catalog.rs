//! The content that the running game sees: the generation's, and that of the tests which are open.

use std::sync::Arc;

use super::Runtime;
use crate::content::{Catalog, Definition, Kind, Lists, Name};
use crate::script::Array;

impl Catalog for Runtime {
    fn kind(&self, name: &str) -> Option<Arc<Kind>> {
        self.generation.borrow().kind(&self.context, name).cloned()
    }

    fn kinds(&self) -> Vec<Arc<Kind>> {
        let generation = self.generation.borrow();
        let of_packs = generation.in_order().flat_map(|pack| pack.content.kinds.values());
        self.declared().kinds.values().chain(of_packs).cloned().collect()
    }

    fn get(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        let found = self.generation.borrow().get(kind, id).cloned();
        #[cfg(feature = "extension")]
        let found = found.or_else(|| self.defined_by_a_test(kind, id)).map(|it| self.with_patches_of_tests(it));
        found
    }

    fn all(&self, kind: &str) -> Vec<Arc<Definition>> {
        let generation = self.generation.borrow();
        let all = generation.in_order().flat_map(|pack| pack.content.of_kind(kind));
        let all = all.map(|definition| generation.with_patches(definition).clone());
        #[cfg(feature = "extension")]
        let all = all.chain(self.all_defined_by_tests(kind)).map(|it| self.with_patches_of_tests(it));
        all.collect()
    }

    fn list(&self, kind: &Name) -> Array {
        if self.has_content_of_tests() {
            return Lists::make(self, kind);
        }
        self.generation.borrow().lists.get_or_make(self, kind)
    }
}
