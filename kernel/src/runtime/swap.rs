//! Makes a built generation the running one. This is all that a reload costs the host's thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::SortedMap;
use rekindle_vm::{Map, Site, Value};

use super::tasks::Settled;
use super::world::{Opened, ready};
use super::{Runtime, Sign, with_host};
use crate::event::{CONTENT_CHANGED, Handle, PACK_RELOADED, Registration, WORLD_READY};
use crate::pack::PackId;
use crate::reload::{Built, Generation, Handover, Observers, Order, Pack, Reloader, Staged};
use crate::state::{Living, Span};
use crate::{Diagnostic, Notice, Place, Reload, platform};

/// Where new code comes from, and when it came.
#[derive(Default)]
pub(crate) struct Reloads {
    /// A headless twin has none.
    pub reloader: Option<Reloader>,
    pub observers: Observers,
    pub last: RefCell<Option<Reload>>,
    /// The generation in which each pack was last rebuilt, for a snapshot from before that.
    packs: RefCell<HashMap<PackId, u64>>,
    /// Likewise, in which each kind last changed.
    kinds: RefCell<SortedMap<String, u64>>,
}

/// A generation that may go live, with the stores of its rebuilt packs.
struct Accepted {
    generation: Arc<Generation>,
    staged: Staged,
    stores: SortedMap<PackId, Opened>,
}

impl Runtime {
    /// Starts running a cold load, and reports on it.
    pub fn install(&self, built: Built) {
        let (packs, failed) = (built.rebuilt(), built.failed());
        self.start_over(built.generation);
        built.said.into_iter().for_each(|(_, notice)| self.notify(notice));
        for problem in failed.into_iter().flat_map(|(_, problems)| problems) {
            self.notify(Notice::Problem(problem));
        }
        self.warn_of_clashing_controls(&packs);
    }

    /// Runs `generation` in place of all that ran before.
    pub fn start_over(&self, generation: Generation) {
        self.replace_generation(Arc::new(generation)).in_order().for_each(|pack| pack.retire());
        let packs = Vec::from_iter(self.generation().in_order().cloned());
        packs.iter().for_each(|pack| pack.go_live());
        self.replace_registrations(&packs, true);
    }

    pub fn order(&self, order: Order) {
        if let Some(reloader) = &self.reloads.reloader {
            reloader.order(order);
        }
    }

    pub fn finish_reload(&self) {
        let Some(reloader) = &self.reloads.reloader else { return };
        // The second round takes up a build without a pack whose migration failed, and the third lets old code be freed.
        for _ in 0..3 {
            reloader.wait();
            self.commit_pending_reload();
        }
    }

    /// Passes on what the build thread has to say, and swaps in what it has built, if that may go live.
    pub fn commit_pending_reload(&self) {
        let Some(reloader) = &self.reloads.reloader else { return };
        let began = platform::now();
        let news = reloader.take_news(|handover| {
            let (mut notices, files) = (handover.take_notices(), handover.take_extension_files());
            let accepted = self.accept_pending(handover, &mut notices);
            (notices, files, accepted)
        });
        let Some((notices, files, accepted)) = news else { return };
        files.into_iter().for_each(|files| self.tell(Sign::Files(files)));
        for notice in notices {
            self.notify(notice);
        }
        if let Some(accepted) = accepted {
            self.swap(accepted, began);
        }
    }

    fn accept_pending(&self, handover: &mut Handover, notices: &mut Vec<Notice>) -> Option<Accepted> {
        let staged = handover.pending().candidate()?;
        // A change to a pack that stays left out replaces no code, so no observer minds it.
        if !staged.report.packs.is_empty() {
            let observers = self.reloads.observers.alive();
            if !observers.is_empty() {
                notices.extend(handover.pending().block().then_some(Notice::ReloadRefused(observers)));
                return None;
            }
            self.end_rehearsal();
        }
        let mut stores = SortedMap::new();
        if let Some(world) = self.world() {
            for pack in staged.built.rebuilt() {
                let (id, opened) = (pack.id().clone(), self.open_store(&world, &staged.built.generation, &pack));
                // Only a pack that is playing holds its change back. Any other sits out.
                if let Some(problem) = opened.as_ref().err().filter(|_| self.takes_part(&id)) {
                    staged.failed_migrations.push((id.clone(), Diagnostic::clone(problem)));
                }
                stores.insert(id, opened);
            }
        }
        if !staged.failed_migrations.is_empty() {
            handover.pending().reject();
            self.order(Order::BuildAgain);
            return None;
        }
        handover.accept().map(|(generation, staged)| Accepted { generation, staged, stores })
    }

    fn swap(&self, Accepted { generation, mut staged, stores }: Accepted, began: Duration) {
        let (number, old) = (generation.number, self.replace_generation(generation));
        let retired = Vec::from_iter(staged.built.affected.iter().filter_map(|id| old.packs.get(id)).cloned());
        let rebuilt = staged.built.rebuilt();
        retired.iter().for_each(|pack| pack.retire());
        rebuilt.iter().for_each(|pack| pack.go_live());
        self.reloads.packs.borrow_mut().extend(rebuilt.iter().map(|pack| (pack.id().clone(), number)));
        self.reloads.kinds.borrow_mut().extend(staged.report.kinds.iter().map(|kind| (kind.clone(), number)));
        for event in retired.iter().chain(&rebuilt).flat_map(|pack| pack.registered.subscriptions.keys()) {
            self.state.borrow_mut().forget_listeners(event);
        }
        self.outbox.borrow_mut().forget_problems();
        self.tasks.borrow_mut().forget_old_code();

        let ended = self.replace_registrations(&rebuilt, staged.built.replanned);
        staged.report.dropped_timers = places_of_pending(&ended);
        staged.built.said.drain(..).for_each(|(_, notice)| self.notify(notice));
        if staged.report.is_news() {
            self.warn_of_clashing_controls(&rebuilt);
            let mut settled = self.admit_rebuilt(&rebuilt, stores);
            staged.report.tasks = std::mem::take(&mut settled.going_on);
            staged.report.lost_tasks = settled.lost.iter().map(|lost| lost.name.clone()).collect();
            staged.report.took += platform::now() - began;
            self.reloads.last.replace(Some(staged.report.clone()));
            self.notify(Notice::Reloaded(staged.report.clone()));
            self.show_content_to_the_host();
            self.tell_host_of_reload(&staged.report);
            rebuilt.iter().for_each(|pack| self.tell_of_a_late_init(&old, pack));
            self.greet(&rebuilt, settled, staged.report.kinds.clone());
        }
        self.order(Order::Free(Box::new((staged, ended, retired, old))));
    }

    /// Has an `old` generation be the running one for a while, for a game that is put back into its time.
    pub fn in_old_code<T>(&self, old: &Arc<Generation>, run: impl FnOnce() -> T) -> T {
        let today = self.replace_generation(old.clone());
        let only_in = |one: &Generation, other: &Generation| {
            let is_shared = |pack: &Arc<Pack>| other.packs.get(pack.id()).is_some_and(|it| Arc::ptr_eq(it, pack));
            Vec::from_iter(one.in_order().filter(|pack| !is_shared(pack)).cloned())
        };
        let (revived, set_aside) = (only_in(old, &today), only_in(&today, old));
        // Today's packs do not retire, since a build may be using them.
        set_aside.iter().flat_map(|pack| &pack.mutes).for_each(Handle::unmute);
        for pack in &revived {
            pack.owner.revive();
            pack.go_live();
        }
        self.state.borrow_mut().forget_all_listeners();
        let result = run();
        revived.iter().for_each(|pack| pack.retire());
        set_aside.iter().for_each(|pack| pack.go_live());
        self.replace_generation(today);
        self.state.borrow_mut().forget_all_listeners();
        self.tasks.borrow_mut().forget_old_code();
        result
    }

    /// Does to a game that has been put back what the reloads after this generation would have done to it.
    pub fn catch_up_with_reloads_since(&self, number: u64) {
        let (generation, packs) = (self.generation(), self.reloads.packs.borrow().clone());
        let is_rebuilt = |pack: &&Arc<Pack>| packs.get(pack.id()).is_some_and(|rebuilt_in| *rebuilt_in > number);
        let rebuilt = Vec::from_iter(generation.in_order().filter(is_rebuilt).cloned());
        let kinds = self.reloads.kinds.borrow().clone().into_iter().filter(|(_, changed_in)| *changed_in > number);
        self.replace_registrations(&rebuilt, true);
        let settled = self.admit_rebuilt(&rebuilt, SortedMap::new());
        self.show_content_to_the_host();
        self.greet(&rebuilt, settled, kinds.map(|(kind, _)| kind).collect());
    }

    /// Returns those of the old code that were still to run.
    fn replace_registrations(&self, rebuilt: &[Arc<Pack>], is_replanned: bool) -> Vec<Living> {
        let (generation, mut state) = (self.generation(), self.state.borrow_mut());
        let is_off =
            |it: &&Living| it.registration.handler().and_then(|handler| state.off_reason(handler, it.span)).is_some();
        let pending = Vec::from_iter(state.expired().filter(|it| it.handle().is_active() && !is_off(it)).cloned());
        state.forget_old_code();
        // A pack that comes or goes can change the order of the others.
        if is_replanned {
            state.reorder(|pack| generation.plan.rank(pack));
        }
        drop(state);
        rebuilt.iter().for_each(|pack| self.arm_declared_timers(pack));
        self.pace.borrow_mut().forget(rebuilt.iter().map(|pack| pack.id()));
        rebuilt.iter().for_each(|pack| self.meter.welcome(&pack.owner, pack.bytes.fixed));
        pending
    }

    /// Lets the packs into the open world, with those of their `stores` that have been opened already.
    fn admit_rebuilt(&self, rebuilt: &[Arc<Pack>], mut stores: SortedMap<PackId, Opened>) -> Settled {
        if let Some(world) = self.world() {
            rebuilt.iter().for_each(|pack| self.admit(&world, pack, stores.remove(pack.id())));
            self.pass_on_notes(&world);
        }
        self.settle_tasks()
    }

    fn tell_host_of_reload(&self, reload: &Reload) {
        for on_reload in &self.host.on_reload {
            if let Err(panic) = with_host(|host| on_reload(host, self, reload)) {
                self.report(Diagnostic::error(format!("the host's `on_reload` {panic}")), None);
            }
        }
    }

    /// Raises `pack.init`, `task.lost`, `pack.reloaded` and `world.ready` for the rebuilt packs alone, and
    /// then `content.changed` for all.
    fn greet(&self, rebuilt: &[Arc<Pack>], settled: Settled, kinds: Vec<String>) {
        let mut events = vec![(PACK_RELOADED, Map::new().into())];
        if self.has_world() {
            for pack in rebuilt {
                self.initialise(pack);
            }
            self.tell_of_lost_tasks(settled.lost);
            events.push((WORLD_READY, ready(true)));
        }
        for (event, payload) in events {
            for pack in rebuilt {
                self.deliver_to(pack, event, &payload);
            }
            self.deliver_queued();
        }
        if !kinds.is_empty() {
            let kinds = Vec::from_iter(kinds.into_iter().map(Value::from));
            self.deliver(CONTENT_CHANGED, &Map::from([("kinds", kinds.into())]).into());
            self.deliver_queued();
        }
    }

    /// Before any handler runs, so that none meets the host's state with ids that are out of date.
    pub(super) fn show_content_to_the_host(&self) {
        for callback in &self.host.on_content {
            if let Err(why) = with_host(|host| callback(host, self, &())) {
                self.notify(Notice::Problem(Diagnostic::error(format!("the host's `on_content` {why}"))));
            }
        }
    }

    fn warn_of_clashing_controls(&self, rebuilt: &[Arc<Pack>]) {
        let new: Vec<&Registration> = rebuilt.iter().flat_map(|pack| &pack.registered.controls).collect();
        if !new.is_empty() {
            self.warn_of_action_clashes(|it| {
                new.iter().any(|new| matches!(new, Registration::Action(new) if Arc::ptr_eq(new, it)))
            });
            self.warn_of_key_clashes(|it| {
                new.iter().any(|new| matches!(new, Registration::KeyBinding(new) if Arc::ptr_eq(new, it)))
            });
        }
    }
}

/// Where those of the ended timers were written that the new load does not declare again.
fn places_of_pending(ended: &[Living]) -> Vec<Place> {
    let site = |living: &Living| match &living.registration {
        Registration::Timer(timer) if !(living.span == Span::Code && timer.repeats) => timer.handler.callback.site(),
        _ => None,
    };
    Site::places(&mut Vec::from_iter(ended.iter().filter_map(site)))
}
