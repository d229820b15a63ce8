//! Scripts' way to the stores, and the writing of the open world.

use std::sync::Arc;
use std::time::Instant;

use crate::diagnostic::with_help;
use crate::pack::PackId;
use crate::runtime::{Runtime, with_host};
use crate::script::{Fault, FaultKind, Outcome};
use crate::store::{Store, World};
use crate::{Diagnostic, Error, Notice};

const NO_WORLD: &str = "no world is open";

impl Runtime {
    pub fn world(&self) -> Option<Arc<World>> {
        self.worlds.borrow().open().cloned()
    }

    pub fn has_world(&self) -> bool {
        self.worlds.borrow().open().is_some()
    }

    pub(in crate::runtime) fn is_for_want_of_a_world(&self, problem: &Diagnostic) -> bool {
        !self.has_world() && problem.message.contains(NO_WORLD)
    }

    /// The open world, for the function `what`.
    pub fn need_world(&self, what: &str) -> Outcome<Arc<World>> {
        self.world().ok_or_else(|| {
            let help = match self.test() {
                Some(_) => "start the test with `t.need(\"world\");`",
                None => "use it between `world.ready` and `world.left`",
            };
            Fault::new(FaultKind::NoWorld, with_help(format!("`{what}` needs a world, and {NO_WORLD}"), help))
        })
    }

    pub(super) fn takes_part(&self, pack: &str) -> bool {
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
        if let Some(mut copies) = self.sandboxes.borrow().active().and_then(|sandbox| sandbox.copies()) {
            return Ok(access(
                copies.stores.entry(pack.clone()).or_insert_with(|| world.copy(pack).unwrap_or_default()),
            ));
        }
        world.with(pack, access).ok_or_else(closed)
    }

    pub fn save_for_script(&self) -> Outcome<()> {
        #[cfg(feature = "extension")]
        if self.test().is_some_and(|test| test.has_copies()) {
            return Ok(());
        }
        self.wait_for_disk(|| self.save()).map_err(|error| error.to_string().into())
    }

    pub fn save(&self) -> Result<(), Error> {
        let world = self.world().ok_or(Error::NoWorld)?;
        let captured = self.capture_host_state(&world);
        world.save().and(captured)
    }

    pub fn export_world(&self) -> Result<crate::SavedWorld, Error> {
        let world = self.world().ok_or(Error::NoWorld)?;
        self.capture_host_state(&world)?;
        world.export()
    }

    pub fn capture_host_state(&self, world: &World) -> Result<(), Error> {
        let Some(saved_state) = &self.host.saved_state else { return Ok(()) };
        let captured = with_host(|host| (saved_state.capture)(host, self, world));
        captured.map_err(|panic| Error::Save(format!("taking the host's state {panic}")))?
    }

    pub fn save_if_due(&self) {
        if !self.worlds.borrow_mut().begin_autosave(Instant::now) {
            return;
        }
        if let Some(world) = self.world().filter(|world| world.is_written()) {
            if let Err(error) = self.capture_host_state(&world) {
                self.report(Diagnostic::error(error.to_string()), None);
            }
            world.save_later();
            self.pass_on_notes(&world);
        }
        let unsaved = self.worlds.borrow_mut().take_all_unsaved();
        // A closed world's writer has something to say only when it has got through at last.
        for world in unsaved {
            if !self.pass_on_notes(&world) || world.close().is_err() {
                self.worlds.borrow_mut().keep_unsaved(world);
            }
        }
    }

    /// Says whether there were any.
    pub(super) fn pass_on_notes(&self, world: &World) -> bool {
        world.take_notes().into_iter().map(|note| self.notify(Notice::Problem(note))).count() > 0
    }
}
