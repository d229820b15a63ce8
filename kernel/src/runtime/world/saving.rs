//! The moments at which the open world is saved, and the host's part in them.

use std::sync::Arc;
use std::time::Instant;

use rekindle_vm::Outcome;
use rekindle_vm::diagnostic::with_help;

use crate::runtime::{Runtime, with_host};
use crate::store::{HostSnapshot, Saves, World};
use crate::{Diagnostic, Error, Notice, SavedWorld};

impl Runtime {
    pub fn saves(&self) -> Option<Saves> {
        self.worlds.borrow().settings.saves.clone()
    }

    pub fn save_for_script(&self) -> Outcome<()> {
        #[cfg(feature = "extension")]
        if self.test().is_some_and(|test| test.has_copies()) {
            return Ok(());
        }
        self.with_task_paused(|| self.wait_for_disk(|| self.save())).map_err(|error| error.to_string().into())
    }

    pub fn save(&self) -> Result<(), Error> {
        self.world().ok_or(Error::NoWorld)?.save(self.capture_host_state()?)
    }

    pub fn export_world(&self) -> Result<SavedWorld, Error> {
        self.world().ok_or(Error::NoWorld)?.export(self.capture_host_state()?)
    }

    /// `None` if the host saves no state.
    pub(super) fn capture_host_state(&self) -> Result<Option<HostSnapshot>, Error> {
        let Some(saved_state) = &self.host.saved_state else { return Ok(None) };
        let captured = with_host(|host| (saved_state.capture)(host, self, &()));
        captured.map(Some).map_err(|panic| Error::Save(format!("taking the host's state {panic}")))
    }

    /// Why the host cannot take a state of this version, which a later release of it has saved.
    pub fn refusal_of_host_version(&self, saved: Option<u32>) -> Option<Diagnostic> {
        let (saved, latest) = (saved?, self.host.saved_state.as_ref()?.version);
        if (1..=latest).contains(&saved) {
            return None;
        }
        let message = format!("the host's state in this save has version {saved}, and this host knows 1 to {latest}");
        Some(Diagnostic::error(with_help(message, "the save is untouched; open it with the newer program")))
    }

    pub(super) fn check_host_version(&self, world: &World) -> Result<(), Error> {
        let saved = self.host.saved_state.as_ref().and_then(|_| world.host_text());
        match self.refusal_of_host_version(saved.map(|saved| saved.version())) {
            Some(problem) => Err(Error::Unreadable(problem.into())),
            None => Ok(()),
        }
    }

    /// Gives the host the state that `world` holds, or none. Says in words what migrations did to it.
    pub fn restore_host_state(&self, world: Option<&Arc<World>>) -> Result<Option<String>, Error> {
        let Some(saved_state) = &self.host.saved_state else { return Ok(None) };
        world.map_or(Ok(()), |world| self.check_host_version(world))?;
        let saved = world.and_then(|world| Some((world.clone(), world.host_text()?)));
        let restored = with_host(|host| (saved_state.restore)(host, self, &saved));
        restored.map_err(|panic| {
            Error::Unreadable(Diagnostic::error(format!("restoring the host's state {panic}")).into())
        })??;
        let from = saved.map(|(_, saved)| saved.version()).filter(|from| *from != saved_state.version);
        Ok(from.map(|from| format!("from version {from} to {}", saved_state.version)))
    }

    /// Starts an autosave if one is due, and passes on what the writers have to say.
    pub fn save_if_due(&self) {
        if let Some(world) = self.world().filter(|world| world.name.is_some()) {
            if self.worlds.borrow_mut().begin_autosave(Instant::now) {
                match self.capture_host_state() {
                    Ok(host) => world.save_later(host),
                    Err(error) => self.report(Diagnostic::error(error.to_string()), None),
                }
            }
            self.pass_on_notes(&world);
        }
        let unsaved = self.worlds.borrow_mut().take_all_unsaved();
        for world in unsaved {
            // A closed world's writer has something to say when it has got through at last.
            if !self.pass_on_notes(&world) || world.close(None).is_err() {
                self.worlds.borrow_mut().keep_unsaved(world);
            }
        }
    }

    /// Says whether there were any.
    pub(super) fn pass_on_notes(&self, world: &World) -> bool {
        let notes = world.take_notes();
        let has_notes = !notes.is_empty();
        for note in notes {
            self.notify(Notice::Problem(note));
        }
        has_notes
    }
}
