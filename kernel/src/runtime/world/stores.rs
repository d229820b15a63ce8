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

    #[inline]
    pub fn has_world(&self) -> bool {
        self.worlds.borrow().open().is_some()
    }

    /// The clocks, for the function `what`, which needs the world's.
    #[inline]
    pub fn need_world(&self, what: &str) -> Outcome<Clock> {
        if self.has_world() { Ok(self.state.borrow().clock()) } else { Err(self.no_world(what)) }
    }

    #[cold]
    fn no_world(&self, what: &str) -> Fault {
        let help = match self.calls.cause().filter(|cause| cause.is_test()) {
            Some(_) => "start the test with `t.need(\"world\");`",
            None => "use it between `world.ready` and `world.left`",
        };
        Fault::new(FaultKind::NoWorld, with_help(format!("`{what}` needs a world, and no world is open"), help))
    }

    #[inline]
    pub fn with_store<T>(&self, pack: &PackId, what: &str, access: impl FnOnce(StoreMut) -> T) -> Outcome<T> {
        if !self.has_world() || !self.takes_part(pack) || self.state.borrow().store(pack).is_none() {
            self.make_store(pack, what)?;
        }
        Ok(access(self.state.borrow_mut().store_mut(pack)))
    }

    /// Gives a pack its first store in this world, or says why it can have none.
    #[cold]
    fn make_store(&self, pack: &PackId, what: &str) -> Outcome<()> {
        self.need_world(what)?;
        if !self.takes_part(pack) {
            return Err(format!("`{pack}` sits out in this world, so its store is closed").into());
        }
        let mut blank = Store::default();
        self.generation.borrow().packs.get(pack).into_iter().for_each(|pack| stamp(&mut blank.heading, pack));
        self.state.borrow_mut().adopt_store(pack, blank);
        Ok(())
    }
}
