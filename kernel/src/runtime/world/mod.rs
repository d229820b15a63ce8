//! Opening and closing a world, and each pack's entry into it.

mod dice;
mod migration;
mod saving;
mod schedule;
mod stores;
mod takeover;

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Map, Value};

use super::Runtime;
use super::dispatch::declared_listener;
use crate::event::{PACK_INIT, WORLD_LEFT, WORLD_READY};
use crate::reload::{Migrated, Pack, migrate, needs_migration};
use crate::state::Ending;
use crate::store::{Store, World, check_world_name};
use crate::{Diagnostic, Error, Notice};

impl Runtime {
    pub fn open_named_world(&self, name: &str) -> Result<(), Error> {
        check_world_name(name)?;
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

    pub fn open_world(&self, world: Arc<World>) -> Result<(), Error> {
        self.check_host_version(&world)?;
        self.close_world_aloud();
        if let Some(change) = self.restore_host_state(Some(&world))? {
            self.tell_of_migration("the host's state", &change, world.keep_earlier_host());
        }
        #[cfg(feature = "extension")]
        self.note_world_opening();
        self.warn_of_missing_packs(&world);
        self.seed_world(&world);
        self.set_world(Some(world.clone()));
        if self.declared().deterministic {
            self.start_packs_afresh();
        }
        self.health.borrow_mut().reset_failures();
        let packs = self.admit_all(&world);
        self.pass_on_notes(&world);
        self.show_content_to_the_host();
        let settled = self.settle_tasks();
        for pack in &packs {
            self.initialise(&world, pack);
        }
        self.tell_of_lost_tasks(settled.lost);
        self.deliver(WORLD_READY, &ready(false), None);
        self.deliver_queued();
        #[cfg(feature = "extension")]
        self.note_world_opened();
        Ok(())
    }

    fn close_world_aloud(&self) {
        if let Err(error) = self.close_world() {
            self.notify(Notice::Problem(Diagnostic::error(error.to_string())));
        }
    }

    /// Returns the packs that may need their `pack.init`, in load order.
    fn admit_all(&self, world: &World) -> Vec<Arc<Pack>> {
        #[cfg(feature = "extension")]
        if let Some(packs) = self.admit_to_a_blank_world(world) {
            return packs;
        }
        let packs: Vec<Arc<Pack>> = self.generation().in_order().cloned().collect();
        for pack in &packs {
            self.admit(world, pack, None);
        }
        self.record_packs(world);
        packs
    }

    /// The world is closed even if it cannot be written, and is then kept until it can.
    pub fn close_world(&self) -> Result<(), Error> {
        let Some(world) = self.world() else { return Ok(()) };
        self.deliver(WORLD_LEFT, &Map::new().into(), None);
        self.deliver_queued();
        let (host, captured) = match self.capture_host_state() {
            Ok(host) => (host, Ok(())),
            Err(error) => (None, Err(error)),
        };
        self.set_world(None);
        self.end(Ending::World);
        self.generation().in_order().for_each(|pack| pack.owner.sit_out(false));
        self.pass_on_notes(&world);
        let closed = world.close(host);
        if world.is_retrying() {
            self.worlds.borrow_mut().keep_unsaved(world);
        }
        #[cfg(feature = "extension")]
        self.note_world_closed();
        closed.and(captured).and(self.restore_host_state(None).map(drop))
    }

    pub(super) fn set_world(&self, world: Option<Arc<World>>) {
        if let Some(reloader) = &self.reloader {
            reloader.handover().set_world(world.as_ref());
        }
        self.forget_problems_of_old_code();
        self.worlds.borrow_mut().set_open(world);
    }

    fn record_packs(&self, world: &World) {
        let generation = self.generation();
        let playing = generation.in_order().filter(|pack| !pack.owner.is_sitting_out());
        world.set_packs(playing.map(|pack| (pack.id().to_string(), pack.manifest.version.to_string())).collect());
    }

    /// Leaves nothing of earlier worlds in the packs, so that a kernel which joins from a save has
    /// all that the others have.
    fn start_packs_afresh(&self) {
        self.timers.borrow_mut().drop_declared();
        self.generation().restore_variables_of_patches();
        for pack in self.generation().in_order() {
            if let Some(variables) = &pack.fresh_variables {
                variables.restore();
            }
            for handle in pack.registered.handles() {
                handle.undo_cancel();
            }
            self.arm_declared_timers(pack);
        }
    }

    /// Opens a pack's store, migrating it unless that is done. If it cannot, the pack sits out.
    fn admit(&self, world: &World, pack: &Arc<Pack>, migrated: Option<Result<Migrated, Box<Diagnostic>>>) {
        let id = pack.id();
        if let Some(out) = pack.visible.iter().find(|it| it.owner.is_sitting_out()) {
            pack.owner.sit_out(true);
            let message = format!("`{id}` sits out in this world, because `{}` does", out.id());
            return self.notify(Notice::Problem(Diagnostic::warning(message).in_pack(id)));
        }
        let opened = migrated.unwrap_or_else(|| self.open_store(world, pack));
        match opened {
            Ok(Migrated { mut store, said, change }) => {
                said.into_iter().for_each(|notice| self.notify(notice));
                if let Some(change) = change {
                    let kept =
                        world.copy(id).filter(Store::needs_file).and_then(|earlier| world.keep_earlier(id, earlier));
                    self.tell_of_migration(&format!("the save of `{id}`"), &change, kept);
                }
                let version = pack.manifest.version.to_string();
                store.revision += u64::from(store.pack_version != version);
                (store.pack_version, store.state_version) = (version, pack.state_version());
                world.with(id, |open| *open = store);
            }
            Err(mut problem) => {
                pack.owner.sit_out(true);
                let outcome = format!("`{id}` and the packs that depend on it sit out in this world");
                problem.help =
                    Some(problem.help.map_or_else(|| outcome.clone(), |help| format!("{help}; until then, {outcome}")));
                self.notify(Notice::Problem(*problem));
            }
        }
    }

    /// `kept` is where the earlier state will be. The writer has yet to put it there.
    fn tell_of_migration(&self, what: &str, change: &str, kept: Option<String>) {
        let mut line = format!("{what} went {change}");
        if let Some(path) = kept {
            line += &format!("; the earlier state will be kept as {path} before the new one is saved");
        }
        self.notify(Notice::line(log::Level::Info, line));
    }

    pub fn open_store(&self, world: &World, pack: &Arc<Pack>) -> Result<Migrated, Box<Diagnostic>> {
        let (mut store, mut said) = (world.load(pack.id())?, Vec::new());
        if !store.needs_file()
            && let Some((earlier, inherited)) = takeover::inherited_store(world, pack)?
        {
            store = inherited;
            said.push(Notice::line(log::Level::Info, format!("`{}` takes over the save of `{earlier}`", pack.id())));
        }
        if !needs_migration(pack, &store) {
            return Ok(Migrated { store, said, change: None });
        }
        let mut migrated = migrate(&self.context, &self.generation(), pack, &store)?;
        migrated.said.splice(..0, said);
        Ok(migrated)
    }

    /// Runs `pack.init` unless this world has a record of it. One that fails leaves no trace in the store.
    pub(super) fn initialise(&self, world: &World, pack: &Arc<Pack>) {
        let id = pack.id();
        let has_run = |store: &Store| store.initialised && store.needs_file();
        let Some(before) = world.copy(id).filter(|store| !pack.owner.is_sitting_out() && !has_run(store)) else {
            return;
        };
        let has_handler = !pack.registered.subscribers(PACK_INIT).is_empty();
        let all_well = self.deliver_to(pack, PACK_INIT, &Map::new().into());
        world.with(id, |store| {
            let revision = store.revision + 1;
            if all_well {
                (store.initialised, store.recorded) = (true, store.recorded || has_handler);
            } else {
                *store = before;
                store.initialised = false;
            }
            store.revision = revision;
        });
        if !all_well {
            let message = with_help(
                format!("`pack.init` of `{id}` failed"),
                "its writes were undone, and it runs again next time",
            );
            self.notify(Notice::Problem(Diagnostic::warning(message).in_pack(id)));
        }
        self.deliver_queued();
    }

    /// Says whether all of the pack's handlers ran without failing.
    pub(super) fn deliver_to(&self, pack: &Pack, event: &str, payload: &Value) -> bool {
        let subscribers = pack.registered.subscribers(event);
        if subscribers.is_empty() {
            return true;
        }
        let listeners: Vec<_> = subscribers.iter().map(declared_listener).collect();
        let all_on = !subscribers.iter().any(|it| it.handler.is_off());
        self.trace_event(event, payload, || self.call_listeners(&listeners, payload, None)) && all_on
    }
}

/// The payload of `world.ready`.
pub(super) fn ready(reloaded: bool) -> Value {
    Map::from([("reloaded", reloaded.into())]).into()
}
