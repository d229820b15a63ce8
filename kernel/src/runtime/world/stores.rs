//! Scripts' way to the open world and its stores.

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Fault, FaultKind, Outcome};

use super::admission::stamp;
use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::state::{Clock, StoreMut};
use crate::store::{Store, World};

impl Runtime {
    pub fn world(&self) -> Option<Arc<World>> {
        self.worlds.borrow().open().cloned()
    }

    pub fn has_world(&self) -> bool {
        self.worlds.borrow().open().is_some()
    }

    /// The clocks, for the function `what`, which needs the world's.
    #[inline]
    pub fn need_world(&self, what: &str) -> Outcome<Clock> {
        if self.has_world() {
            return Ok(self.state.borrow().clock());
        }
        let help = match self.calls.cause().filter(|cause| cause.is_test()) {
            Some(_) => "start the test with `t.need(\"world\");`",
            None => "use it between `world.ready` and `world.left`",
        };
        Err(Fault::new(FaultKind::NoWorld, with_help(format!("`{what}` needs a world, and no world is open"), help)))
    }

    /// Tests and hooks that belong to no pack have the empty id, and always do.
    pub(in crate::runtime) fn takes_part(&self, pack: &str) -> bool {
        pack.is_empty() || self.generation.borrow().packs.get(pack).is_some_and(|pack| !pack.owner.is_sitting_out())
    }

    pub fn with_store<T>(&self, pack: &PackId, what: &str, access: impl FnOnce(StoreMut) -> T) -> Outcome<T> {
        self.need_world(what)?;
        if !self.takes_part(pack) {
            return Err(format!("`{pack}` sits out in this world, so its store is closed").into());
        }
        let mut state = self.state.borrow_mut();
        if state.store(pack).is_none() {
            let mut blank = Store::default();
            self.generation.borrow().packs.get(pack).into_iter().for_each(|pack| stamp(&mut blank.heading, pack));
            state.adopt_store(pack, blank);
        }
        Ok(access(state.store_mut(pack)))
    }
}
