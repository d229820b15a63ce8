//! Scripts' way to the stores, and the writing of the open world.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Runtime;
use super::failure::NO_WORLD;
use crate::diagnostic::with_help;
use crate::pack::PackId;
use crate::script::Outcome;
use crate::store::{Store, World};
use crate::{Diagnostic, Error, Notice};

const SAVE_INTERVAL: Duration = Duration::from_secs(2);

impl Runtime {
    pub fn world(&self) -> Option<Arc<World>> {
        self.world.borrow().clone()
    }

    /// The open world, for the function `what`.
    pub fn need_world(&self, what: &str) -> Outcome<Arc<World>> {
        self.world().ok_or_else(|| {
            let help = match self.test() {
                Some(_) => "start the test with `t.need(\"world\");`",
                None => "use it between `world.ready` and `world.left`",
            };
            with_help(format!("`{what}` needs a world, and {NO_WORLD}"), help).into()
        })
    }

    pub(super) fn takes_part(&self, pack: &str) -> bool {
        self.generation.borrow().packs.get(pack).is_some_and(|pack| !pack.owner.is_sitting_out())
    }

    /// `pack`'s store, or a running test's copy of it.
    pub fn with_store<T>(
        &self,
        pack: &PackId,
        what: &str,
        writes: bool,
        access: impl FnOnce(&mut Store) -> T,
    ) -> Outcome<T> {
        let world = self.need_world(what)?;
        if writes {
            self.permit_write(what)?;
        }
        let result = match self.cause.borrow().as_ref().and_then(|cause| cause.stores.as_ref()) {
            _ if !self.takes_part(pack) => None,
            Some(copies) => {
                Some(access(copies.lock().entry(pack.clone()).or_insert_with(|| world.copy(pack).unwrap_or_default())))
            }
            None => world.with(pack, access),
        };
        result.ok_or_else(|| format!("`{pack}` sits out in this world, so its store is closed").into())
    }

    pub fn save_for_script(&self) -> Outcome<()> {
        self.need_world("store::save")?;
        self.permit_write("store::save")?;
        if self.test().is_some_and(|test| test.stores.is_some()) {
            return Ok(());
        }
        self.meter.excuse(|| self.save()).map_err(|error| error.to_string().into())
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
        let Some(saved_state) = &self.declared().saved_state else { return Ok(()) };
        let captured = crate::host::borrow(|host| (saved_state.capture)(host, self, world));
        captured.map_err(|panic| Error::Save(format!("taking the host's state {panic}")))?
    }

    pub fn save_if_due(&self) {
        if self.world.borrow().is_none() && self.unsaved.borrow().is_empty()
            || self.last_saved.get().elapsed() < SAVE_INTERVAL
        {
            return;
        }
        self.last_saved.set(Instant::now());
        if let Some(world) = self.world().filter(|world| world.is_written()) {
            if let Err(error) = self.capture_host_state(&world) {
                self.report(Diagnostic::error(error.to_string()), &None);
            }
            world.save_later();
            self.pass_on_notes(&world);
        }
        // A closed world's writer has something to say only when it has got through at last.
        for world in self.unsaved.take() {
            if !self.pass_on_notes(&world) || world.close().is_err() {
                self.unsaved.borrow_mut().push(world);
            }
        }
    }

    /// Says whether there were any.
    pub(super) fn pass_on_notes(&self, world: &World) -> bool {
        world.take_notes().into_iter().map(|note| self.notify(Notice::Problem(note))).count() > 0
    }
}
