//! Makes a built generation the running one. This is all that a reload costs the host's thread.

use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use rhai::Map;

use super::world::ready;
use super::{Happening, Runtime};
use crate::Notice;
use crate::event::{Armed, PACK_RELOADED, Registration, Timers, WORLD_READY};
use crate::reload::{Built, Generation, Migrated, Order, Pack, Staged, migrate, needs_migration};
use crate::script::Site;
use crate::source::Extras;
use crate::store::World;

impl Runtime {
    /// Starts running a cold load, and reports on it.
    pub fn install(&self, built: Built) {
        let failed = built.failed();
        self.start_over(built.generation);
        built.said.into_iter().for_each(|(_, notice)| self.notify(notice));
        failed.into_iter().flat_map(|(_, problems)| problems).for_each(|problem| self.notify(Notice::Problem(problem)));
        self.warn_of_clashing_controls(&self.generation().in_order().cloned().collect::<Vec<_>>());
    }

    /// Whatever ran before is forgotten, with its world.
    pub fn start_over(&self, generation: Generation) {
        self.generation.replace(Arc::new(generation)).in_order().for_each(|pack| pack.owner.retire());
        self.rewind();
    }

    /// Puts everything but the packs' variables back as it was when they had just loaded.
    pub fn rewind(&self) {
        self.set_world(None);
        self.later.borrow_mut().prune(|_, _, cause| cause.is_none());
        self.later.borrow_mut().forget_lists();
        self.queue.take();
        self.record.take();
        let confined = self.timers.replace(Timers::new()).remove(|armed| armed.cause.is_some());
        self.clock.take();
        self.ticks.take();
        self.reseed(self.declared().seed);
        for pack in self.generation().in_order() {
            pack.owner.sit_out(false);
            let subscriptions = pack.registered.subscriptions.values().flatten().map(|it| (&it.handler, &it.handle));
            for (handler, handle) in
                subscriptions.chain(pack.registered.timers.iter().map(|it| (&it.handler, &it.handle)))
            {
                handler.forgive();
                handle.set_cancelled(false);
            }
            let patches = pack.content.patches.values().flatten().flat_map(|patch| patch.handlers());
            pack.content
                .definitions()
                .flat_map(|it| it.handlers())
                .chain(patches)
                .for_each(|(_, handler)| handler.forgive());
            self.arm_declared_timers(pack);
        }
        confined.into_iter().for_each(|(_, armed)| self.timers.borrow_mut().arm(armed.timer.delay, armed));
    }

    pub fn order(&self, order: Order) {
        self.reloader.iter().zip([order]).for_each(|(reloader, order)| reloader.order(order));
    }

    pub fn finish_reload(&self) {
        // The second round takes up an objection, and lets the old code be freed.
        for reloader in self.reloader.iter().chain(&self.reloader) {
            reloader.wait();
            self.take_news();
        }
    }

    /// Passes on what the worker has to say, and swaps in what it has built, unless that is refused.
    pub fn take_news(&self) {
        let Some(reloader) = self.reloader.as_ref().filter(|it| it.has_news.load(SeqCst)) else { return };
        let began = Instant::now();
        let mut desk = reloader.desk();
        let (mut notices, extras, mut accepted) = (std::mem::take(&mut desk.notices), desk.extras.take(), None);
        let mut is_waiting = false;
        if let Some(mut staged) = desk.staged.take_if(|staged| !staged.vetoed) {
            let observers = if staged.report.packs.is_empty() { Vec::new() } else { self.observers.alive() };
            if !observers.is_empty() {
                notices.extend((!staged.refused).then_some(Notice::ReloadRefused(observers)));
                (staged.refused, is_waiting) = (true, true);
                desk.staged = Some(staged);
            } else if let Err(problem) = self.bring_migrations_up_to_date(&mut staged) {
                staged.vetoed = true;
                desk.staged = Some(staged);
                reloader.order(Order::Object(*problem));
            } else {
                staged.built.generation.number -= u64::from(staged.report.packs.is_empty());
                let rebuilt = staged.built.rebuilt();
                desk.current = Arc::new(std::mem::take(&mut staged.built.generation));
                accepted = Some((staged, rebuilt, desk.current.clone()));
            }
        }
        reloader.has_news.store(is_waiting, SeqCst);
        drop(desk);

        notices.into_iter().for_each(|notice| self.notify(notice));
        extras.into_iter().for_each(|extras| self.adopt_extras(extras));
        if let Some((staged, rebuilt, generation)) = accepted {
            let old = self.generation.replace(generation);
            let retired: Vec<_> = staged.built.affected.iter().filter_map(|id| old.packs.get(id)).cloned().collect();
            let leftovers = self.swap(staged, &retired, &rebuilt, began);
            reloader.order(Order::Free(Box::new((leftovers, retired, old))));
        }
    }

    /// Handlers have gone on writing since the trial, and the world may be another by now.
    fn bring_migrations_up_to_date(&self, staged: &mut Staged) -> Result<(), Box<crate::Diagnostic>> {
        let Some(world) = self.world() else { return Ok(()) };
        if !std::ptr::eq(staged.world.as_ptr(), Arc::as_ptr(&world)) {
            staged.migrated.clear();
        }
        for pack in staged.built.rebuilt().iter().filter(|pack| self.takes_part(pack.id())) {
            let Some(store) = world.copy(pack.id()).filter(|store| needs_migration(pack, store)) else { continue };
            if let Entry::Vacant(untried) = staged.migrated.entry((pack.id().clone(), store.revision)) {
                untried.insert(migrate(&self.kit, pack, &store)?);
            }
        }
        Ok(())
    }

    /// Returns what is left of the old code, for the worker to free.
    fn swap(
        &self,
        mut staged: Staged,
        retired: &[Arc<Pack>],
        rebuilt: &[Arc<Pack>],
        began: Instant,
    ) -> impl Send + use<> {
        retired.iter().for_each(|pack| pack.owner.retire());
        let timers = self.timers.borrow_mut().remove(|armed| armed.timer.owner.is_retired());
        let was_pending = |it: &&Armed<_>| {
            !(it.timer.handle.is_cancelled() || it.timer.handler.is_off() || it.declared && it.timer.repeats)
        };
        let dropped = timers.iter().map(|(_, armed)| armed).filter(was_pending);
        staged.report.dropped_timers =
            Site::places(&mut Vec::from_iter(dropped.filter_map(|it| it.timer.handler.callback.site())));
        {
            let mut later = self.later.borrow_mut();
            later.prune(|_, _, _| false);
            retired
                .iter()
                .chain(rebuilt)
                .flat_map(|pack| pack.registered.subscriptions.keys())
                .for_each(|it| later.forget_list(it));
            // A pack that comes or goes can change the order of the others.
            if staged.built.replanned {
                later.forget_lists();
            }
        }
        self.record.borrow_mut().turn_page();
        rebuilt.iter().for_each(|pack| self.arm_declared_timers(pack));
        std::mem::take(&mut staged.built.said).into_iter().for_each(|(_, notice)| self.notify(notice));
        if staged.report.packs.is_empty() {
            return (staged, timers);
        }
        self.warn_of_clashing_controls(rebuilt);
        let world = self.world();
        if let Some(world) = &world {
            rebuilt.iter().for_each(|pack| self.admit(world, pack, take_migrated(&mut staged, world, pack)));
            self.pass_on_notes(world);
        }
        staged.report.took += began.elapsed();
        self.last_reload.replace(Some(staged.report.clone()));
        self.notify(Notice::Reloaded(std::mem::take(&mut staged.report)));

        world.iter().for_each(|world| rebuilt.iter().for_each(|pack| self.initialise(world, pack)));
        let events = [(PACK_RELOADED, Map::new().into())].into_iter().chain(world.map(|_| (WORLD_READY, ready(true))));
        for (event, payload) in events {
            for pack in rebuilt.iter().filter(|pack| !pack.registered.subscribers(event).is_empty()) {
                self.deliver_to(pack, event, payload.clone());
            }
            self.settle_outside_scripts();
        }
        (staged, timers)
    }

    fn adopt_extras(&self, new: Extras) {
        let old = self.extras.replace(new.clone());
        let differs = |path: &&String| old.get(*path) != new.get(*path);
        let changed = new.keys().chain(old.keys().filter(|path| !new.contains_key(*path))).filter(differs);
        let changed: Vec<String> = changed.cloned().collect();
        if !changed.is_empty() {
            self.happened(Happening::FilesChanged(changed));
        }
    }

    fn warn_of_clashing_controls(&self, rebuilt: &[Arc<Pack>]) {
        let new: Vec<&Registration> = rebuilt.iter().flat_map(|pack| &pack.registered.controls).collect();
        if !new.is_empty() {
            self.warn_of_action_clashes(|it| {
                new.iter().any(|new| matches!(new, Registration::Action(new) if Arc::ptr_eq(new, it)))
            });
            self.warn_of_key_clashes(|it| {
                new.iter().any(|new| matches!(new, Registration::Binding(new) if Arc::ptr_eq(new, it)))
            });
        }
    }
}

fn take_migrated(staged: &mut Staged, world: &World, pack: &Pack) -> Option<Migrated> {
    if staged.migrated.is_empty() {
        return None;
    }
    staged.migrated.remove(&(pack.id().clone(), world.copy(pack.id())?.revision))
}
