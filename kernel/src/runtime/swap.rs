//! Makes a built generation the running one. This is all that a reload costs the host's thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rekindle_vm::{Map, Site, Value};

use super::tasks::Lost;
use super::world::ready;
use super::{Runtime, with_host};
use crate::event::{CONTENT_CHANGED, PACK_RELOADED, Registration, Timer, WORLD_READY};
use crate::reload::{Built, Generation, Handover, Order, Pack, Reloader, Staged};
use crate::state::{Ending, Living, Span};
use crate::{Diagnostic, Notice, Place, Reload};

/// What becomes of the staged generation in this update.
enum Decision {
    Swap(Arc<Generation>, Box<Staged>),
    /// A store has changed since it was migrated, by a build that took this long.
    BuildAgain(Duration),
    /// There is none, or observers hold it back.
    Nothing,
}

impl Runtime {
    /// Starts running a cold load, and reports on it.
    pub fn install(&self, built: Built) {
        let (packs, failed) = (built.rebuilt(), built.failed());
        self.generation.replace(Arc::new(built.generation));
        self.start_packs(&packs, built.said.into_iter().map(|(_, notice)| notice));
        for problem in failed.into_iter().flat_map(|(_, problems)| problems) {
            self.notify(Notice::Problem(problem));
        }
        self.warn_of_clashing_controls(&packs);
    }

    pub fn set_reloader(&mut self, reloader: Reloader) {
        self.reloader = Some(reloader);
    }

    pub fn order(&self, order: Order) {
        if let Some(reloader) = &self.reloader {
            reloader.order(order);
        }
    }

    pub fn finish_reload(&self) {
        let Some(reloader) = &self.reloader else { return };
        // The second round takes up a build that had to be done again, and the third lets old code be freed.
        for _ in 0..3 {
            reloader.wait();
            self.commit_pending_reload();
        }
    }

    /// Passes on what the build thread has to say, and swaps in what it has built, if that may go live.
    pub fn commit_pending_reload(&self) {
        let Some(reloader) = &self.reloader else { return };
        let news = reloader.take_news(|handover| {
            let (began, mut notices) = (Instant::now(), handover.take_notices());
            #[cfg(feature = "extension")]
            if let Some(files) = handover.take_extension_files() {
                self.adopt_extension_files(files);
            }
            let decision = self.decide_on_pending(handover, &mut notices);
            (began, notices, decision)
        });
        let Some((began, notices, decision)) = news else { return };
        for notice in notices {
            self.notify(notice);
        }
        match decision {
            Decision::Swap(generation, staged) => {
                self.builds_behind.set(0);
                self.swap(generation, *staged, began);
            }
            Decision::BuildAgain(took) => {
                reloader.order(Order::BuildAgain);
                if self.fall_behind(took) {
                    reloader.wait();
                    self.commit_pending_reload();
                }
            }
            Decision::Nothing => self.builds_behind.set(0),
        }
    }

    fn decide_on_pending(&self, handover: &mut Handover, notices: &mut Vec<Notice>) -> Decision {
        let Some(staged) = handover.pending().candidate() else { return Decision::Nothing };
        // A change to a pack that stays left out replaces no code, so no observer minds it.
        let observers = if staged.report.packs.is_empty() { Vec::new() } else { self.observers.alive() };
        if !observers.is_empty() {
            if handover.pending().block() {
                notices.push(Notice::ReloadRefused(observers));
            }
            return Decision::Nothing;
        }
        if !self.are_migrations_current(staged) {
            let took = staged.report.took;
            handover.pending().reject();
            return Decision::BuildAgain(took);
        }
        handover.accept().map_or(Decision::Nothing, |(generation, staged)| Decision::Swap(generation, staged.into()))
    }

    fn swap(&self, generation: Arc<Generation>, mut staged: Staged, began: Instant) {
        let old = self.generation.replace(generation);
        let retired: Vec<Arc<Pack>> =
            staged.built.affected.iter().filter_map(|id| old.packs.get(id)).cloned().collect();
        let rebuilt = staged.built.rebuilt();
        for pack in &retired {
            pack.retire();
        }
        let ended = self.end(Ending::Expired);
        staged.report.dropped_timers = places_of_pending(&ended.timers);
        self.follow_new_order(retired.iter().chain(&rebuilt), staged.built.replanned);
        self.forget_problems_of_old_code();
        self.start_packs(&rebuilt, staged.built.said.drain(..).map(|(_, notice)| notice));
        if staged.report.is_news() {
            self.warn_of_clashing_controls(&rebuilt);
            self.admit_rebuilt(&rebuilt, &staged);
            let settled = self.settle_tasks();
            staged.report.tasks = settled.going_on;
            staged.report.lost_tasks = settled.lost.iter().map(|lost| lost.name.clone()).collect();
            staged.report.took += began.elapsed();
            self.last_reload.replace(Some(staged.report.clone()));
            let kinds = staged.report.kinds.clone();
            self.notify(Notice::Reloaded(staged.report.clone()));
            self.show_content_to_the_host();
            self.tell_host_of_reload(&staged.report);
            self.greet(&rebuilt, settled.lost);
            self.tell_of_changed_content(kinds);
        }
        self.order(Order::Free(Box::new((staged, ended.timers, retired, old))));
    }

    fn tell_host_of_reload(&self, reload: &Reload) {
        for on_reload in &self.host.on_reload {
            if let Err(panic) = with_host(|host| on_reload(host, self, reload)) {
                self.report(Diagnostic::error(format!("the host's `on_reload` {panic}")), None);
            }
        }
    }

    fn start_packs(&self, packs: &[Arc<Pack>], said_while_loading: impl Iterator<Item = Notice>) {
        for pack in packs {
            pack.go_live();
            self.arm_declared_timers(pack);
        }
        for notice in said_while_loading {
            self.notify(notice);
        }
    }

    fn follow_new_order<'a>(&self, changed: impl Iterator<Item = &'a Arc<Pack>>, is_replanned: bool) {
        let mut registrations = self.registrations.borrow_mut();
        for event in changed.flat_map(|pack| pack.registered.subscriptions.keys()) {
            registrations.forget_list(event);
        }
        // A pack that comes or goes can change the order of the others.
        if is_replanned {
            registrations.forget_lists();
            let generation = self.generation();
            self.timers.borrow_mut().reorder(|pack| generation.plan.rank(pack));
        }
    }

    pub(super) fn forget_problems_of_old_code(&self) {
        self.repeats.borrow_mut().clear();
        self.health.borrow_mut().forget(|callback| callback.owner.is_retired());
        self.running_tasks.borrow_mut().forget_old_code();
    }

    /// Raises `pack.init`, `task.lost`, `pack.reloaded` and `world.ready` for the rebuilt packs alone.
    fn greet(&self, rebuilt: &[Arc<Pack>], lost_tasks: Vec<Lost>) {
        let mut events = vec![(PACK_RELOADED, Map::new().into())];
        if let Some(world) = self.world() {
            for pack in rebuilt {
                self.initialise(&world, pack);
            }
            self.tell_of_lost_tasks(lost_tasks);
            events.push((WORLD_READY, ready(true)));
        }
        for (event, payload) in events {
            for pack in rebuilt {
                self.deliver_to(pack, event, &payload);
            }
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

    fn tell_of_changed_content(&self, kinds: Vec<String>) {
        if !kinds.is_empty() && !self.declared().events.contains_key(CONTENT_CHANGED) {
            let kinds = Vec::from_iter(kinds.into_iter().map(Value::from));
            self.deliver(CONTENT_CHANGED, &Map::from([("kinds", kinds.into())]).into(), None);
            self.deliver_queued();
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

/// Where those of the ended timers were written that would still have fired, and that the new load
/// does not declare again.
fn places_of_pending(ended: &[Living<Arc<Timer>>]) -> Vec<Place> {
    let mut sites = Vec::new();
    for Living { item: timer, lifetime } in ended {
        let comes_back = lifetime.span == Span::Code && timer.repeats;
        if timer.handle.is_active() && !timer.handler.is_off() && !comes_back {
            sites.extend(timer.handler.callback.site());
        }
    }
    Site::places(&mut sites)
}
