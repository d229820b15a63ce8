//! Each pack's entry into the open world: its store, its migrations and its `pack.init`.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Map, Value};

use super::downgrade::is_a_downgrade;
use super::takeover::inherited_store;
use crate::event::PACK_INIT;
use crate::pack::PackId;
use crate::reload::{Generation, Migrated, Pack, migrate, needs_migration};
use crate::runtime::{Atomic, Runtime};
use crate::state::{Entry, Listener, SittingOut, Span};
use crate::store::{Heading, Store, World};
use crate::{Diagnostic, Notice};

/// What has to take the place of a pack's store, if anything has, or why it cannot be opened.
pub(crate) type Opened = Result<Option<Migrated>, Box<Diagnostic>>;

/// Makes a store that of this load of its pack.
pub(super) fn stamp(heading: &mut Heading, pack: &Pack) {
    heading.saved.pack_version = pack.manifest.version.to_string().into();
    heading.saved.state_version = pack.state_version();
    heading.saved.initialised |= pack.registered.subscribers(PACK_INIT).is_empty();
}

fn has_had_init(store: &Store) -> bool {
    store.heading.saved.initialised && store.needs_file()
}

impl Runtime {
    /// Reads a pack's store from the save, unless that has been done.
    fn load_store(&self, world: &World, pack: &PackId) -> Result<(), Box<Diagnostic>> {
        if self.state.borrow().store(pack).is_none() {
            let store = world.load(pack)?;
            self.state.borrow_mut().adopt_store(pack, store);
        }
        Ok(())
    }

    /// Works out what a pack's store has to become. Of the game, only the pack's own variables may change.
    pub(in crate::runtime) fn open_store(&self, world: &World, generation: &Generation, pack: &Arc<Pack>) -> Opened {
        self.load_store(world, pack.id())?;
        let state = self.state.borrow();
        let saved = |id: &PackId| state.store(id).map_or_else(|| world.load(id), |store| Ok(store.clone()));
        let Some(store) = state.store(pack.id()) else { return Ok(None) };
        // The steps run on a meter of their own, which notes no writes.
        let variables = pack.owner.save_variables();
        let opened = self.fit_store(generation, pack, world, (store, state.clock().world_now), saved);
        drop(state);
        if !matches!(opened, Ok(None)) {
            let mut state = self.state.borrow_mut();
            state.note_written(self.meter.writes.take());
            state.note_written(variables.iter());
        }
        opened
    }

    /// `now` is the time on the world's clock, and `saved` gives the store of any other pack.
    pub fn fit_store(
        &self,
        generation: &Generation,
        pack: &Arc<Pack>,
        world: &World,
        (store, now): (&Store, Duration),
        saved: impl Fn(&PackId) -> Result<Store, Box<Diagnostic>>,
    ) -> Opened {
        let inherited = if store.needs_file() { None } else { inherited_store(pack, world, saved)? };
        let (store, said) = match inherited {
            Some((earlier, store)) => {
                let line = format!("`{}` takes over the save of `{earlier}`", pack.id());
                (store, vec![Notice::line(log::Level::Info, line)])
            }
            None if needs_migration(pack, store) => (store.clone(), Vec::new()),
            None => return Ok(None),
        };
        if !needs_migration(pack, &store) {
            return Ok(Some(Migrated { store, said, change: None }));
        }
        let mut migrated = migrate(&self.context, generation, pack, &store, now)?;
        migrated.said.splice(..0, said);
        Ok(Some(migrated))
    }

    /// Lets a pack in, with its store `opened` unless that has yet to be done. If it cannot be, the pack sits out.
    pub(in crate::runtime) fn admit(&self, world: &World, pack: &Arc<Pack>, opened: Option<Opened>) {
        let id = pack.id();
        if self.follow_dependency_out(pack) {
            return;
        }
        let opened = match opened.unwrap_or_else(|| self.open_store(world, &self.generation(), pack)) {
            Ok(None) => {
                // A copy, since the state must not be borrowed meanwhile.
                let newer = self.state.borrow().store(id).filter(|store| is_a_downgrade(pack, store)).cloned();
                newer.map_or(Ok(()), |store| self.refuse_a_harmful_downgrade(pack, &store)).map(|()| None)
            }
            other => other,
        };
        match opened {
            Ok(None) => {}
            Ok(Some(Migrated { store, said, change })) => {
                said.into_iter().for_each(|notice| self.notify(notice));
                if let Some(change) = change {
                    let state = self.state.borrow();
                    let kept = state.store(id).filter(|it| it.needs_file()).and_then(|it| world.keep_earlier(id, it));
                    drop(state);
                    self.tell_of_migration(&format!("the save of `{id}`"), &change, kept);
                }
                self.state.borrow_mut().replace_store(id, &store);
            }
            Err(mut problem) => {
                let outcome = format!("`{id}` and the packs that depend on it sit out in this world");
                problem.help =
                    Some(problem.help.map_or_else(|| outcome.clone(), |help| format!("{help}; until then, {outcome}")));
                return self.sit_out(pack, *problem, false);
            }
        }
        self.state.borrow_mut().store_mut(id).change_heading(|heading| stamp(heading, pack));
    }

    /// Has a pack sit out if one that it depends on does, and says whether it does now.
    fn follow_dependency_out(&self, pack: &Pack) -> bool {
        let (id, out) = (pack.id(), pack.visible.iter().find(|it| it.owner.is_sitting_out()));
        if let Some(out) = out.filter(|_| !pack.owner.is_sitting_out()) {
            let message = format!("`{id}` sits out in this world, because `{}` does", out.id());
            self.sit_out(pack, Diagnostic::warning(message).in_pack(id), false);
        }
        pack.owner.is_sitting_out()
    }

    fn sit_out(&self, pack: &Pack, problem: Diagnostic, is_uninitialised: bool) {
        let why = SittingOut { owner: pack.owner.clone(), problem: problem.clone(), is_uninitialised };
        self.state.borrow_mut().put(Entry::SitsOut(pack.id().clone(), Some(why.into())));
        self.notify(Notice::Problem(problem));
    }

    /// An author who has just written a pack's first `pack.init` would wait for it in vain.
    pub(in crate::runtime) fn tell_of_a_late_init(&self, old: &Generation, pack: &Pack) {
        let (id, has_init) = (pack.id(), |pack: &Pack| !pack.registered.subscribers(PACK_INIT).is_empty());
        let is_new = has_init(pack) && old.packs.get(id).is_some_and(|old| !has_init(old));
        if is_new && self.has_world() && self.state.borrow().store(id).is_some_and(has_had_init) {
            let text = format!("{id} is not new to this world, so its new `pack.init` will only run in other worlds");
            self.notify(Notice::line(log::Level::Info, text));
        }
    }

    /// Runs `pack.init` unless this world has a record of it. One that fails is undone, and its pack sits out.
    pub(in crate::runtime) fn initialise(&self, pack: &Arc<Pack>) {
        let id = pack.id();
        let found = self.with_store(id, PACK_INIT, |store| (has_had_init(&store), store.heading.saved.init_failed_in));
        let Ok((false, failed_in)) = found.as_ref().map_err(drop) else { return };
        if pack.registered.subscribers(PACK_INIT).is_empty() {
            return;
        }
        // What the host's functions did cannot be undone then, and would be done again at every opening.
        let files = || (!self.host_has_state()).then(|| pack.hash_of_scripts());
        if failed_in.is_some() && *failed_in == files() {
            return self.keep_out_uninitialised(pack, "has failed before");
        }
        let run = || if self.deliver_to(pack, PACK_INIT, &Map::new().into()) { Ok(()) } else { Err("".into()) };
        let is_done = self.atomically(Atomic::Init, run).is_ok();
        self.state.borrow_mut().store_mut(id).change_heading(|heading| {
            heading.is_recorded |= is_done;
            (heading.saved.initialised, heading.saved.init_failed_in) = (is_done, files().filter(|_| !is_done));
        });
        if !is_done {
            self.keep_out_uninitialised(pack, "failed");
        }
        if self.calls.init_wants_a_save.take()
            && let Err(error) = self.save_for_script()
        {
            self.report(Diagnostic::error(error.message()).in_pack(id), None);
        }
        self.deliver_queued();
    }

    /// `fate` continues "`pack.init` of …".
    pub(super) fn keep_out_uninitialised(&self, pack: &Pack, fate: &str) {
        let help = match self.host_has_state() {
            true => "all that it did was undone; it runs again when the pack reloads, or the world opens",
            false => "this host cannot undo its own part of it, so it runs again only once the pack has changed",
        };
        let message = format!("`pack.init` of `{}` {fate}, so the pack sits out in this world", pack.id());
        self.sit_out(pack, Diagnostic::error(with_help(message, help)).in_pack(pack.id()), true);
        for other in self.generation().in_order() {
            self.follow_dependency_out(other);
        }
    }

    /// Says whether all of the pack's handlers ran without failing.
    pub(in crate::runtime) fn deliver_to(&self, pack: &Pack, event: &str, payload: &Value) -> bool {
        let subscribers = pack.registered.subscribers(event);
        if subscribers.is_empty() {
            return true;
        }
        let listeners = Vec::from_iter(subscribers.iter().map(Listener::declared));
        let all_on = !subscribers.iter().any(|it| self.is_off(&it.handler, Span::Code));
        self.trace_event(event, payload, || self.call_listeners(&listeners, payload, None, |_, _| false)) && all_on
    }
}
