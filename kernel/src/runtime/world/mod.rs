//! Opening and closing a world.

mod admission;
mod downgrade;
mod joining;
mod saving;
mod schedule;
mod stores;
mod takeover;

use std::sync::Arc;

use rekindle_saves::Goal;
use rekindle_sorted::{Order, SortedMap};
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Map, Value};

pub(super) use self::admission::Opened;
use super::{Runtime, Sign};
use crate::event::{PACK_INIT, WORLD_LEFT, WORLD_READY};
use crate::input::Input;
use crate::state::{Ending, Entry};
use crate::store::{Record, World, check_world_name};
use crate::{Diagnostic, Error, Notice, SavedWorld, platform};

impl Runtime {
    pub fn open_named_world(&self, name: &str) -> Result<(), Error> {
        check_world_name(name)?;
        self.generation().check_choices_are_known().map_err(Error::Unreadable)?;
        let no_folder =
            || with_help("a kernel without a project has no `saves` folder", "give it one with `saves_folder`");
        let saves = self.saves().ok_or_else(|| Error::Save(no_folder()))?;
        if self.world().is_some_and(|world| world.name.as_deref() == Some(name)) {
            // If the disk fails, the world is among the unsaved ones, and is taken up again below.
            self.close_world_aloud();
        }
        let unsaved = self.worlds.borrow_mut().take_unsaved(name);
        self.open_world(unsaved.map_or_else(|| saves.open(name).map(Arc::new), Ok)?)
    }

    pub fn delete_world(&self, name: &str) -> Result<(), Error> {
        let saves = self.saves().ok_or_else(|| Error::NoSuchWorld(name.to_owned()))?;
        if self.world().is_some_and(|world| world.name.as_deref() == Some(name)) {
            let message = format!("the world `{name}` is open, so it was not deleted");
            return Err(Error::File(with_help(message, "call `close_world` first")));
        }
        // Its writer would go on trying, and bring it back.
        let was_unsaved = self.worlds.borrow_mut().take_unsaved(name).is_some();
        match saves.delete(name) {
            Err(Error::NoSuchWorld(_)) if was_unsaved => Ok(()),
            result => result,
        }
    }

    pub fn open_world_in_memory(&self, saved: SavedWorld) -> Result<(), Error> {
        let displaced = self.world().and_then(|open| open.name.clone().or(self.worlds.borrow().displaced.clone()));
        self.open_world(Arc::new(World::in_memory(saved)?))?;
        self.worlds.borrow_mut().displaced = displaced;
        Ok(())
    }

    fn open_world(&self, world: Arc<World>) -> Result<(), Error> {
        let record = world.record();
        self.check_host_version(&record)?;
        self.close_world_aloud();
        let seed = record.seed.unwrap_or_else(|| self.seed_for_new(&world));
        let input = || Some(Input::Open(world.as_saved().ok()?, seed));
        self.as_input(input, || self.enter_world(&world, Record { seed: Some(seed), ..record }))
    }

    fn seed_for_new(&self, world: &World) -> u64 {
        let worlds = self.worlds.borrow();
        let wants_its_own = world.is_new && world.name.is_some() && worlds.settings.fresh_seeds;
        // Short enough to type, and for JSON to carry exactly.
        if wants_its_own { platform::entropy() >> 24 } else { worlds.seed }
    }

    fn enter_world(&self, world: &Arc<World>, record: Record) -> Result<(), Error> {
        if let Some(change) = self.restore_host_state(Some(world))? {
            self.tell_of_migration("the host's state", &change, world.keep_earlier_host());
        }
        self.tell(Sign::WorldOpens);
        self.warn_of_missing_packs(&record);
        self.set_world(Some((world, &record)));
        if self.declared().deterministic {
            self.start_packs_afresh(&record);
        }
        self.state.borrow_mut().forget_failures();
        let generation = self.generation();
        // In a blank world each store is as it will be made when it is first used.
        for pack in generation.in_order().filter(|_| !world.is_blank()) {
            self.admit(world, pack, None);
        }
        self.join_as_exported(world);
        self.pass_on_notes(world);
        self.show_content_to_the_host();
        let settled = self.settle_tasks();
        let mut packs = Vec::from_iter(generation.audience(PACK_INIT));
        packs.order_by_key(|pack| generation.plan.rank(pack.id()));
        packs.into_iter().for_each(|pack| self.initialise(pack));
        self.tell_of_lost_tasks(settled.lost);
        self.deliver(WORLD_READY, &ready(false));
        self.deliver_queued();
        self.tell(Sign::WorldHasOpened);
        Ok(())
    }

    fn close_world_aloud(&self) {
        if let Err(error) = self.close_world() {
            self.notify(Notice::Problem(Diagnostic::error(error.to_string())));
        }
    }

    /// The world is closed even if it cannot be written, and is then kept until it can.
    pub fn close_world(&self) -> Result<(), Error> {
        self.close_world_after(|| Ok(()))
    }

    /// `last` is called when the packs have had their `world.left`.
    pub fn close_world_after<T>(&self, last: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        self.end_rehearsal();
        let Some(world) = self.world() else { return last() };
        self.as_input(|| Some(Input::Close), || self.leave_world(world, last))
    }

    fn leave_world<T>(&self, world: Arc<World>, last: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        self.finish_backlogs();
        self.deliver(WORLD_LEFT, &Map::new().into());
        self.deliver_queued();
        self.finish_backlogs();
        let result = last();
        self.pass_on_notes(&world);
        let closed = self.commit(&world, Some(Goal::Checkpoint));
        self.forget_world();
        if world.is_retrying() {
            self.worlds.borrow_mut().keep_unsaved(world);
        }
        self.tell(Sign::WorldHasClosed);
        closed.and(self.restore_host_state(None)).and(result)
    }

    /// Lets go of the open world without a word to anyone, and without saving it.
    pub fn forget_world(&self) {
        self.set_world(None);
        self.state.borrow_mut().end(Ending::World);
        self.state.borrow_mut().drop_backlogs();
    }

    fn set_world(&self, new: Option<(&Arc<World>, &Record)>) {
        self.outbox.borrow_mut().forget_problems();
        let (mut worlds, mut state) = (self.worlds.borrow_mut(), self.state.borrow_mut());
        worlds.set_open(new.map(|(world, _)| world.clone()));
        let Some((world, record)) = new else {
            state.change_world(false, Default::default());
            return state.set_dice(worlds.seed, &SortedMap::new());
        };
        state.change_world(world.is_written(), (record.clock, record.ticks));
        state.set_dice(record.seed.unwrap_or(worlds.seed), &record.random);
    }

    /// Leaves nothing of earlier worlds in the packs, so that a kernel which joins from a save has
    /// all that the others have.
    fn start_packs_afresh(&self, record: &Record) {
        let (generation, mut state) = (self.generation(), self.state.borrow_mut());
        state.end(Ending::DeclaredTimers);
        state.drop_backlogs();
        state.set_clock(record.clock, record.ticks);
        state.note_written(self.meter.writes.take());
        for (variable, value) in generation.variables().flat_map(|(_, variables)| variables) {
            state.put(Entry::Variable(variable, value));
        }
        for handle in Vec::from_iter(state.cancelled().cloned()) {
            state.put(Entry::Cancelled(handle, false));
        }
        drop(state);
        generation.in_order().for_each(|pack| self.arm_declared_timers(pack));
    }

    pub fn reseed(&self, seed: u64) {
        let mut worlds = self.worlds.borrow_mut();
        (worlds.seed, worlds.settings.fresh_seeds) = (seed, false);
        self.state.borrow_mut().set_dice(seed, &SortedMap::new());
    }

    /// `kept` is where the earlier state will be. The writer has yet to put it there.
    fn tell_of_migration(&self, what: &str, change: &str, kept: Option<String>) {
        let mut line = format!("{what} went {change}");
        if let Some(path) = kept {
            line += &format!("; the earlier state will be kept as {path} before the new one is saved");
        }
        self.notify(Notice::line(log::Level::Info, line));
    }
}

/// The payload of `world.ready`.
pub(super) fn ready(reloaded: bool) -> Value {
    Map::from([("reloaded", reloaded.into())]).into()
}
