//! The content that the running game sees: the generation's, and that of the tests which are open.

use std::sync::Arc;

use rekindle_vm::Array;

use super::Runtime;
use crate::content::{Catalog, Definition, Kind, Lists, Name, Patch};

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
        let found = self.generation.borrow().get(kind, id).cloned();
        #[cfg(feature = "extension")]
        let found = found.or_else(|| self.defined_by_a_test(kind, id)).map(|it| self.with_patches_of_tests(it));
        found
    }

    fn renamed(&self, kind: &str, id: &str) -> Option<Name> {
        self.generation.borrow().renamed(kind, id)
    }

    fn removal(&self, kind: &str, id: &str) -> Option<Arc<Patch>> {
        let generation = self.generation.borrow();
        generation.standing(generation.find_plain(kind, id)?).removal().cloned()
    }

    fn all(&self, kind: &str) -> Vec<Arc<Definition>> {
        let generation = self.generation.borrow();
        let all = generation.all_plain(kind).filter_map(|plain| generation.with_patches(plain).cloned());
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
