//! Scripts' way to the open world and its stores.

use std::sync::{Arc, Weak};

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Fault, FaultKind, Outcome};

use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::store::{Store, World};

impl Runtime {
    pub fn world(&self) -> Option<Arc<World>> {
        self.worlds.borrow().open().cloned()
    }

    /// Can be upgraded for as long as the world that is open now stays so.
    pub fn world_lifetime(&self) -> Option<Weak<()>> {
        self.worlds.borrow().lifetime()
    }

    pub fn has_world(&self) -> bool {
        self.worlds.borrow().open().is_some()
    }

    /// The open world, for the function `what`.
    pub fn need_world(&self, what: &str) -> Outcome<Arc<World>> {
        self.world().ok_or_else(|| {
            let help = match self.test() {
                Some(_) => "start the test with `t.need(\"world\");`",
                None => "use it between `world.ready` and `world.left`",
            };
            Fault::new(FaultKind::NoWorld, with_help(format!("`{what}` needs a world, and no world is open"), help))
        })
    }

    pub(in crate::runtime) fn takes_part(&self, pack: &str) -> bool {
        self.generation.borrow().packs.get(pack).is_some_and(|pack| !pack.owner.is_sitting_out())
    }

    /// `pack`'s store, or a running test's copy of it.
    pub fn with_store<T>(&self, pack: &PackId, what: &str, access: impl FnOnce(&mut Store) -> T) -> Outcome<T> {
        let world = self.need_world(what)?;
        let closed = || format!("`{pack}` sits out in this world, so its store is closed").into();
        if !self.takes_part(pack) {
            return Err(closed());
        }
        #[cfg(feature = "extension")]
        if let Some(test) = self.sandboxes.borrow().active().filter(|sandbox| sandbox.has_copies()) {
            return Ok(test.with_store(pack, || world.copy(pack), access));
        }
        world.with(pack, access).ok_or_else(closed)
    }
}
