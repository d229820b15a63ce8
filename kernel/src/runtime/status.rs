//! A picture of the running kernel.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::Runtime;
use super::call::switched_off;
use crate::event::{Handler, Registration, Subscription, Timer};
use crate::reload::Generation;
use crate::state::Span;
use crate::{Diagnostic, ObserverStatus, Place, Reload};

const BUSIEST_LISTED: usize = 10;

/// The kernel at one moment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// 1 after the first load, and one more after each reload.
    pub generation: u64,
    /// The running packs, in load order.
    pub packs: Vec<PackStatus>,
    /// The packs that are on disk and not running.
    pub left_out: Vec<String>,
    /// Why packs are left out, why changes are held back and, as warnings, which handlers are
    /// switched off. A problem stays until it is fixed.
    pub problems: Vec<Diagnostic>,
    /// Those of the problems that are handlers which have been switched off.
    pub switched_off: Vec<Diagnostic>,
    /// The folders of the packs whose files are newer than the running code, because a reload
    /// failed or was refused.
    pub stale: Vec<String>,
    /// The last reload that went live.
    pub last_reload: Option<Reload>,
    /// Oldest first.
    pub observers: Vec<ObserverStatus>,
    /// The handlers that have used most time, busiest first.
    pub busiest: Vec<HandlerStatus>,
    /// How many subscriptions there are.
    pub subscriptions: usize,
    /// How many timers are pending.
    pub timers: usize,
}

/// A running pack.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PackStatus {
    /// From its manifest.
    pub id: String,
    /// From its manifest.
    pub version: String,
    /// From its manifest.
    pub description: String,
    /// Its folder, from the project's root.
    pub folder: String,
    /// How many definitions it has made.
    pub definitions: usize,
    /// Its save could not be opened, so it takes no part in this world.
    pub sitting_out: bool,
    /// The time that its handlers have used since it loaded.
    pub busy: Duration,
}

/// The time that one handler has used since its pack loaded. That includes the functions which it
/// calls, but not other handlers, such as those that answer its `ask`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HandlerStatus {
    /// Whose it is.
    pub pack: String,
    /// Its event, `timer`, `task`, its action, or its definition and name.
    pub duty: String,
    /// Where it is written.
    pub place: Option<Place>,
    /// How often it has run.
    pub calls: u64,
    /// For how long, in all.
    pub busy: Duration,
    /// It kept failing, and is switched off.
    pub off: bool,
}

/// A handler, with the one or two words that say what it is for.
type Labelled<'a> = ([&'a str; 2], &'a Handler);

impl Runtime {
    pub fn status(&self) -> Status {
        let (generation, registrations, timers) =
            (self.generation(), self.registrations.borrow(), self.timers.borrow());
        let declared = generation.in_order().flat_map(|pack| pack.registered.subscriptions.values().flatten());
        let subscriptions: Vec<&Arc<Subscription>> =
            declared.filter(|it| it.handle.is_active()).chain(registrations.subscriptions()).collect();

        let mut handlers = declared_handlers(&generation);
        handlers.extend(subscriptions.iter().map(|it| ([&*it.event, ""], &it.handler)));
        handlers.extend(registrations.controls().filter_map(handler_of_control));
        let later_timers = timers.iter().filter(|timer| timer.lifetime.span != Span::Code);
        handlers.extend(later_timers.map(|timer| (["timer", ""], &timer.item.handler)));
        let running_tasks = self.running_tasks.borrow();
        handlers.extend(running_tasks.handlers().map(|handler| (["task", ""], handler)));
        handlers.retain(|(_, handler)| handler.vitals.calls() > 0);
        handlers.sort_by_key(|(_, handler)| std::cmp::Reverse(handler.vitals.busy()));

        let (mut problems, mut stale) = (Vec::new(), Vec::new());
        if let Some(reloader) = &self.reloader {
            let handover = reloader.handover();
            problems = handover.problems();
            stale = handover.stale_folders().iter().map(ToString::to_string).collect();
        }
        problems.extend(generation.preferences.list_problem.clone());
        problems.extend(generation.left_out.values().flatten().cloned());
        let switched_off = self.warnings_of_switched_off(&handlers);
        problems.extend(switched_off.clone());
        let is_pending =
            |timer: &Timer| timer.handle.is_active() && !timer.owner.is_retired() && !timer.handler.is_off();
        Status {
            generation: generation.number,
            packs: pack_statuses(&generation, &handlers),
            left_out: generation.left_out.keys().map(ToString::to_string).collect(),
            problems,
            switched_off,
            stale,
            last_reload: self.last_reload.borrow().clone(),
            observers: self.observers.alive(),
            busiest: handlers.iter().take(BUSIEST_LISTED).map(handler_status).collect(),
            subscriptions: subscriptions.len(),
            timers: timers.iter().filter(|timer| is_pending(&timer.item)).count(),
        }
    }

    /// One for each place in the code, in the order of the files.
    fn warnings_of_switched_off(&self, handlers: &[Labelled]) -> Vec<Diagnostic> {
        let health = self.health.borrow();
        let off = handlers.iter().filter_map(|(_, handler)| Some((&handler.callback, handler.vitals.off_reason()?)));
        let off = off.chain(health.code_switched_off()).filter(|(callback, _)| !callback.owner.is_retired());
        let mut warnings: Vec<Diagnostic> = off.map(|(callback, reason)| switched_off(callback, reason)).collect();
        warnings.sort_by_cached_key(|it| it.place.as_ref().map(|place| (place.file.clone(), place.line, place.column)));
        warnings.dedup();
        warnings
    }
}

/// Those of the packs' timers, controls and definitions.
fn declared_handlers(generation: &Generation) -> Vec<Labelled<'_>> {
    let mut handlers = Vec::new();
    for pack in generation.in_order() {
        handlers.extend(pack.registered.timers.iter().map(|timer| (["timer", ""], &timer.handler)));
        handlers.extend(pack.registered.controls.iter().filter_map(handler_of_control));
        for definition in pack.content.definitions().filter_map(|it| generation.with_patches(it)) {
            handlers.extend(definition.handlers().map(|(name, handler)| ([&*definition.id, &**name], &**handler)));
        }
    }
    handlers
}

fn handler_of_control(control: &Registration) -> Option<Labelled<'_>> {
    match control {
        Registration::Action(action) => Some((["action", &action.name], &action.handler)),
        Registration::Exposed(exposed) => Some((["value", &exposed.name], &exposed.getter)),
        _ => None,
    }
}

fn handler_status((duty, handler): &Labelled) -> HandlerStatus {
    HandlerStatus {
        pack: handler.callback.owner.name.to_string(),
        duty: duty.join(" ").trim_end().to_owned(),
        place: handler.callback.place(),
        calls: handler.vitals.calls(),
        busy: handler.vitals.busy(),
        off: handler.is_off(),
    }
}

fn pack_statuses(generation: &Generation, handlers: &[Labelled]) -> Vec<PackStatus> {
    let mut busy: HashMap<&str, Duration> = HashMap::new();
    for (_, handler) in handlers {
        *busy.entry(&handler.callback.owner.name).or_default() += handler.vitals.busy();
    }
    let statuses = generation.in_order().map(|pack| PackStatus {
        id: pack.id().to_string(),
        version: pack.manifest.version.to_string(),
        description: pack.manifest.description.clone(),
        folder: pack.source.folder.to_string(),
        definitions: pack.content.len(),
        sitting_out: pack.owner.is_sitting_out(),
        busy: busy.get(&**pack.id()).copied().unwrap_or_default(),
    });
    statuses.collect()
}
