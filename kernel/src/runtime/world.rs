//! Opening and closing a world, and each pack's entry into it.

use std::sync::Arc;

use rhai::{Dynamic, Map};

use super::later::Listener;
use super::{Cause, Happening, Runtime};
use crate::diagnostic::with_help;
use crate::event::{PACK_INIT, WORLD_LEFT, WORLD_READY};
use crate::reload::{Migrated, Pack, migrate, needs_migration};
use crate::script::Owner;
use crate::store::{Store, World, check_world_name};
use crate::{Diagnostic, Error, Notice};

impl Runtime {
    pub fn open_named_world(&self, name: &str) -> Result<(), Error> {
        check_world_name(name)?;
        let root =
            self.root.as_ref().ok_or_else(|| Error::Save("a kernel without a project has no `saves` folder".into()))?;
        let is_it = |world: &Arc<World>| world.name.as_deref() == Some(name);
        if self.world().is_some_and(|world| is_it(&world)) {
            // If that fails, the world is among the unsaved ones.
            let _ = self.close_world();
        }
        let unsaved = self.unsaved.borrow_mut().extract_if(.., |world| is_it(world)).next();
        self.open_world(unsaved.map_or_else(|| World::on_disk(root, name, false).map(Arc::new), Ok)?)
    }

    pub fn open_world(&self, world: Arc<World>) -> Result<(), Error> {
        if let Err(error) = self.close_world() {
            self.notify(Notice::Problem(Diagnostic::error(error.to_string())));
        }
        self.restore_host_state(Some(world.clone()))?;
        self.set_world(Some(world.clone()));
        let packs: Vec<Arc<Pack>> = self.generation().in_order().cloned().collect();
        packs.iter().for_each(|pack| self.admit(&world, pack, None));
        self.pass_on_notes(&world);
        packs.iter().for_each(|pack| self.initialise(&world, pack));
        self.deliver(WORLD_READY, &mut ready(false), None);
        self.settle_outside_scripts();
        self.happened(Happening::WorldOpened);
        Ok(())
    }

    /// The world is closed even if it cannot be written, and is then kept until it can.
    pub fn close_world(&self) -> Result<(), Error> {
        let Some(world) = self.world() else { return Ok(()) };
        self.deliver(WORLD_LEFT, &mut Map::new().into(), None);
        self.settle_outside_scripts();
        let captured = self.capture_host_state(&world);
        self.set_world(None);
        self.worlds_closed.set(self.worlds_closed.get() + 1);
        self.later.borrow_mut().prune(|owner, declared, cause| !declared && !self.outlives_the_world(owner, cause));
        self.timers.borrow_mut().remove(|it| !it.declared && !self.outlives_the_world(&it.timer.owner, &it.cause));
        self.generation().in_order().for_each(|pack| pack.owner.sit_out(false));
        self.pass_on_notes(&world);
        let closed = world.close().inspect_err(|_| self.unsaved.borrow_mut().push(world));
        self.happened(Happening::WorldClosed);
        closed.and(captured).and(self.restore_host_state(None))
    }

    /// What a script has set going belongs to the world, and must not reach the next one's save. But
    /// a running test or read-only hook keeps its own, so that it can watch a world come and go.
    fn outlives_the_world(&self, owner: &Arc<Owner>, cause: &Cause) -> bool {
        cause.as_ref().is_some_and(|cause| cause.is_open() && (cause.is_test || cause.refusal.is_some()))
            && !self.generation().packs.get(&owner.name).is_some_and(|pack| Arc::ptr_eq(&pack.owner, owner))
    }

    pub(super) fn set_world(&self, world: Option<Arc<World>>) {
        if let Some(reloader) = &self.reloader {
            reloader.desk().world = world.as_ref().map(Arc::downgrade).unwrap_or_default();
        }
        self.record.borrow_mut().turn_page();
        self.world.replace(world);
    }

    pub fn restore_host_state(&self, world: Option<Arc<World>>) -> Result<(), Error> {
        let Some(saved_state) = &self.declared().saved_state else { return Ok(()) };
        let restored = crate::host::borrow(|host| (saved_state.restore)(host, self, &world));
        restored.map_err(|panic| {
            Error::Unreadable(Diagnostic::error(format!("restoring the host's state {panic}")).into())
        })?
    }

    /// Opens a pack's store, migrating it unless that is done. If it cannot, the pack sits out.
    pub(super) fn admit(&self, world: &World, pack: &Arc<Pack>, migrated: Option<Migrated>) {
        let id = pack.id();
        if let Some(out) = pack.visible.iter().find(|it| it.owner.is_sitting_out()) {
            pack.owner.sit_out(true);
            let message = format!("`{id}` sits out in this world, because `{}` does", out.id());
            return self.notify(Notice::Problem(Diagnostic::warning(message).in_pack(id)));
        }
        let opened = migrated.map_or_else(|| self.open_store(world, pack), Ok);
        match opened {
            Ok(Migrated { mut store, said, change }) => {
                said.into_iter().for_each(|notice| self.notify(notice));
                if let Some(change) = change {
                    let kept = world.copy(id).and_then(|earlier| world.keep_earlier(id, earlier));
                    let kept = kept.map(|path| format!("; the earlier state is kept as {path}")).unwrap_or_default();
                    self.notify(Notice::line(log::Level::Info, format!("the save of `{id}` went {change}{kept}")));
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

    pub fn open_store(&self, world: &World, pack: &Arc<Pack>) -> Result<Migrated, Box<Diagnostic>> {
        let store = world.load(pack.id())?;
        if needs_migration(pack, &store) {
            return migrate(&self.kit, pack, &store);
        }
        Ok(Migrated { store, said: Vec::new(), change: None })
    }

    /// Runs `pack.init` unless this world has a record of it. One that fails leaves no trace in the store.
    pub(super) fn initialise(&self, world: &World, pack: &Arc<Pack>) {
        let id = pack.id();
        let has_run = |store: &Store| store.initialised && store.needs_file();
        let Some(before) = world.copy(id).filter(|store| !pack.owner.is_sitting_out() && !has_run(store)) else {
            return;
        };
        let has_handler = !pack.registered.subscribers(PACK_INIT).is_empty();
        let all_well = self.deliver_to(pack, PACK_INIT, Map::new().into());
        world.with(id, |store| {
            let revision = store.revision + 1;
            if all_well {
                (store.initialised, store.recorded) = (true, store.recorded || has_handler);
            } else {
                // A `store::save()` on the way may have made a file, which has to be put right.
                let recorded = store.recorded;
                *store = before;
                (store.initialised, store.recorded) = (false, recorded);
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
        self.settle_outside_scripts();
    }

    /// Says whether all of the pack's handlers ran without failing.
    pub(super) fn deliver_to(&self, pack: &Pack, event: &str, mut payload: Dynamic) -> bool {
        let subscribers = pack.registered.subscribers(event);
        let listeners: Vec<Listener> = subscribers.iter().map(Listener::of_a_pack).collect();
        let all_on = !subscribers.iter().any(|it| it.handler.is_off());
        listeners.is_empty() || self.call_listeners(&listeners, &mut payload, None) && all_on
    }
}

/// The payload of `world.ready`.
pub(super) fn ready(reloaded: bool) -> Dynamic {
    Map::from([("reloaded".into(), reloaded.into())]).into()
}
