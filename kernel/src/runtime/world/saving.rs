//! The moments at which the open world is saved, and the host's part in them.

use std::sync::Arc;

use rekindle_saves::Goal;
use rekindle_sorted::SortedMap;
use rekindle_vm::Outcome;
use rekindle_vm::diagnostic::with_help;

use super::joining::PLAY;
use crate::runtime::{Atomic, Runtime, Silence, with_host};
use crate::store::{HostParts, Record, Saves, World};
use crate::{Diagnostic, Error, Notice, SavedWorld, platform};

impl Runtime {
    pub fn saves(&self) -> Option<Saves> {
        self.worlds.borrow().settings.saves.clone()
    }

    pub fn save_for_script(&self) -> Outcome<()> {
        if self.calls.atomic.borrow().contains(&Atomic::Call) {
            let help = "half of it could be saved; call `store::save()` once it has returned";
            return Err(with_help("`store::save` cannot be used inside `atomically`", help).into());
        }
        self.calls.init_wants_a_save.set(self.calls.is_atomic());
        let Some(world) = self.world().filter(|_| !self.calls.is_atomic() && !self.is_rehearsing()) else {
            return Ok(());
        };
        let is_a_repeat = self.inputs.silence.get() != Silence::None;
        let save = || self.wait_for_disk(|| if is_a_repeat { Ok(()) } else { self.commit(&world, Some(Goal::Commit)) });
        self.with_task_paused(save).map_err(|error| error.to_string().into())
    }

    pub fn save(&self) -> Result<(), Error> {
        let world = self.world().ok_or(Error::NoWorld)?;
        if let Some(name) = &self.worlds.borrow().displaced {
            let message = format!("nothing was saved: `restore_world` has closed `{name}`, for a world in memory");
            let help = "keep this one with `export_world`; to take a saved world back in time, use `restore`";
            return Err(Error::Save(with_help(message, help)));
        }
        self.without_rehearsal(|| self.commit(&world, Some(Goal::Commit)))
    }

    pub fn export_world(&self) -> Result<SavedWorld, Error> {
        let world = self.world().ok_or(Error::NoWorld)?;
        self.without_rehearsal(|| {
            let (now, state) = ((self.record(), self.capture_host_state()?), self.state.borrow());
            let stores = state.stores().into_iter().filter(|(pack, _)| !pack.is_empty());
            let saved = world.export(now, &stores.map(|(pack, store)| (&**pack, store)).collect())?;
            Ok(saved.with(PLAY, self.declared().deterministic.then(|| self.play_for_a_joiner()).flatten()))
        })
    }

    /// Hands what has changed to the writer. With a `goal`, it returns once that is reached.
    pub(super) fn commit(&self, world: &World, goal: Option<Goal>) -> Result<(), Error> {
        let now = (self.record(), self.capture_host_state()?);
        self.with_recorder(|recorder| recorder.flush(self, true));
        let changes = self.state.borrow_mut().take_unsaved();
        world.commit(now, changes, goal)
    }

    /// Without the host's state.
    fn record(&self) -> Record {
        let (generation, state) = (self.generation.borrow(), self.state.borrow());
        let playing = generation.in_order().filter(|pack| !pack.owner.is_sitting_out());
        let packs =
            SortedMap::from_iter(playing.map(|pack| (pack.id().to_string(), pack.manifest.version.to_string())));
        let (clock, seed, random) = (state.clock(), Some(state.seed()), state.generators());
        Record {
            clock: clock.world_now,
            ticks: clock.world_ticks,
            seed,
            random,
            packs: packs.into(),
            ..Record::default()
        }
    }

    fn capture_host_state(&self) -> Result<HostParts, Error> {
        let state = self.host.saved_state.as_ref().map(|saved_state| with_host(|host| (saved_state.capture)(host)));
        let state = state.transpose().map_err(|panic| Error::Save(format!("taking the host's state {panic}")))?;
        Ok(HostParts { state, entities: self.capture_entities()? })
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

    pub(super) fn check_host_version(&self, record: &Record) -> Result<(), Error> {
        let refusal = self.refusal_of_host_version(record.host.as_ref().map(|saved| saved.version()));
        refusal.map_or(Ok(()), |problem| Err(Error::Unreadable(problem.into())))
    }

    /// Gives the host the state that `world` holds, or none. Says in words what migrations did to it.
    pub fn restore_host_state(&self, world: Option<&Arc<World>>) -> Result<Option<String>, Error> {
        self.restore_entities(world)?;
        self.restore_own_state(world).or_else(|refusal| self.restore_entities(None).and(Err(refusal)))
    }

    fn restore_own_state(&self, world: Option<&Arc<World>>) -> Result<Option<String>, Error> {
        let Some(saved_state) = &self.host.saved_state else { return Ok(None) };
        let record = world.map(|world| world.record()).unwrap_or_default();
        self.check_host_version(&record)?;
        let saved = world.cloned().zip(record.host);
        let restored = with_host(|host| (saved_state.restore)(host, self, &saved));
        restored.map_err(|panic| {
            Error::Unreadable(Diagnostic::error(format!("restoring the host's state {panic}")).into())
        })??;
        let from = saved.map(|(_, saved)| saved.version()).filter(|from| *from != saved_state.version);
        Ok(from.map(|from| format!("from version {from} to {}", saved_state.version)))
    }

    /// Has the world committed in the background, unless the host saves only when it says so.
    pub(in crate::runtime) fn autosave(&self) {
        let is_wanted = self.worlds.borrow().settings.autosave.is_some() && !self.is_rehearsing();
        if let Some(world) = self.world().filter(|world| is_wanted && world.is_written())
            && let Err(error) = self.commit(&world, None)
        {
            self.report(Diagnostic::error(error.to_string()), None);
        }
    }

    /// Starts an autosave if one is due, and passes on what the writers have to say.
    pub fn save_if_due(&self) {
        self.with_recorder(|recorder| recorder.flush(self, false));
        if let Some(world) = self.world().filter(|world| world.is_written()) {
            if self.worlds.borrow_mut().begin_autosave(platform::now, !self.state.borrow().backlogs().is_empty()) {
                self.autosave();
            }
            self.pass_on_notes(&world);
        }
        let unsaved = self.worlds.borrow_mut().take_all_unsaved();
        for world in unsaved {
            // A closed world's writer has something to say when it has got through at last.
            if !self.pass_on_notes(&world) || world.finish().is_err() {
                self.worlds.borrow_mut().keep_unsaved(world);
            }
        }
    }

    /// Says whether there were any.
    pub(in crate::runtime) fn pass_on_notes(&self, world: &World) -> bool {
        let notes = world.take_notes();
        let has_notes = !notes.is_empty();
        for note in notes {
            self.notify(Notice::Problem(note));
        }
        has_notes
    }

    /// For a kernel that is being dropped, when the host can lend no state.
    pub fn abandon_world(&self) {
        let Some(world) = self.world().filter(|world| world.is_written()) else { return };
        if let Some(rehearsal) = self.rehearsal.take() {
            self.go_back_without_the_host(&rehearsal, |_| false);
        }
        if self.host_saves_state() {
            // The stores without the host's state would be a mixture.
            let message = "the kernel was dropped with its world open, so whatever changed since the last save is lost";
            let help = "call `close_world` first, which can take the host's state";
            self.notify(Notice::Problem(Diagnostic::warning(with_help(message, help))));
        } else if let Err(error) = self.commit(&world, Some(Goal::Checkpoint)) {
            self.notify(Notice::Problem(Diagnostic::error(error.to_string())));
        }
    }
}
