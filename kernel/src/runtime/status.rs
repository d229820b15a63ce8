//! A picture of the running kernel.

use std::time::Duration;

use rekindle_sorted::Order;
use serde::Serialize;

use super::Runtime;
use super::blame::{in_order_of_the_files, warning_of};
use crate::event::{Handler, Registration};
use crate::reload::Generation;
use crate::state::{Living, Span, Turn};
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
    /// Why packs are left out or sit out, why changes are held back, which tasks have thrown and, as warnings,
    /// which handlers are switched off. A problem stays until it is fixed.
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
    /// Its save could not be opened, or its `pack.init` has failed, so it takes no part in this world.
    pub sitting_out: bool,
    /// The time that its handlers have used since it loaded.
    pub busy: Duration,
    /// The same for one update, as the mean of the last 32 to 64. Calls between two updates count too.
    pub frame_time: Duration,
    /// That as a share of the `dt` of those updates, where 1 is all of a frame.
    pub frame_share: f64,
    /// How many events wait for it, since it has used its time. Its timers, scheduled events and tasks count as one each.
    pub behind: usize,
    /// An estimate of the bytes in its variables, definitions and code. While measuring takes long, it may be a moment old.
    pub memory: usize,
    /// The bytes in its store, in the open world.
    pub stored: usize,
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
pub(super) type Labelled<'a> = ([&'a str; 2], &'a Handler);

impl Runtime {
    pub fn status(&self) -> Status {
        let (generation, state, tasks) = (self.generation(), self.state.borrow(), self.tasks.borrow());
        let later = Vec::from_iter(state.registrations().filter(|it| matches!(it.turn, Turn::Later { .. })));
        let mut handlers = Vec::from_iter(declared_handlers(&generation).into_iter().map(|it| (it, Span::Code)));
        handlers.extend(later.iter().filter_map(|it| Some((labelled(&it.registration)?, it.span))));
        handlers.extend(tasks.handlers().map(|handler| ((["task", ""], handler), Span::World)));
        handlers.retain(|((_, handler), _)| handler.calls() > 0);
        handlers.order_by_key(|((_, handler), _)| std::cmp::Reverse(handler.busy()));
        let status_of = |((duty, handler), span): &(Labelled, Span)| HandlerStatus {
            pack: handler.callback.owner.name.to_string(),
            duty: duty.join(" ").trim_end().to_owned(),
            place: handler.callback.place(),
            calls: handler.calls(),
            busy: handler.busy(),
            off: self.is_off(handler, *span),
        };

        let (mut problems, mut stale) = (Vec::new(), Vec::new());
        if let Some(reloader) = &self.reloads.reloader {
            let handover = reloader.handover();
            problems = handover.problems();
            stale = handover.stale_folders().iter().map(ToString::to_string).collect();
        }
        problems.extend(generation.preferences.list_problem.clone());
        problems.extend(generation.left_out.values().flatten().cloned());
        problems.extend(state.sitting_out().values().map(|why| why.problem.clone()));
        problems.extend(state.failed_tasks());
        let failing = state.health_records().values().filter(|it| !it.is_of_old_code());
        let mut switched_off = in_order_of_the_files(failing.filter_map(|it| warning_of(it)).collect());
        switched_off.dedup();
        problems.extend(switched_off.clone());

        let declared = generation.in_order().flat_map(|pack| pack.registered.subscriptions.values().flatten());
        let is_a_subscription = |it: &&&Living| matches!(it.registration, Registration::Subscription(_));
        let is_pending = |living: &&Living| match &living.registration {
            Registration::Timer(timer) => timer.handle.is_active() && !self.is_off(&timer.handler, living.span),
            _ => false,
        };
        Status {
            generation: generation.number,
            packs: self.pack_statuses(&generation),
            left_out: generation.left_out.keys().map(ToString::to_string).collect(),
            problems,
            switched_off,
            stale,
            last_reload: self.reloads.last.borrow().clone(),
            observers: self.reloads.observers.alive(),
            busiest: handlers.iter().take(BUSIEST_LISTED).map(status_of).collect(),
            subscriptions: declared.filter(|it| it.handle.is_active()).count()
                + later.iter().filter(is_a_subscription).count(),
            timers: state.registrations().filter(is_pending).count(),
        }
    }

    fn pack_statuses(&self, generation: &Generation) -> Vec<PackStatus> {
        let (memory, state, pace) = (self.memory_of_packs(), self.state.borrow(), self.pace.borrow());
        let statuses = generation.in_order().zip(memory).map(|(pack, memory)| {
            let (frame_time, frame_share) = pace.of(pack);
            PackStatus {
                id: pack.id().to_string(),
                version: pack.manifest.version.to_string(),
                description: pack.manifest.description.clone(),
                folder: pack.source.folder.to_string(),
                definitions: pack.content.len(),
                sitting_out: pack.owner.is_sitting_out(),
                busy: pack.owner.busy(),
                frame_time,
                frame_share,
                behind: state.backlog(pack.id()).map_or(0, |backlog| backlog.len()),
                memory,
                stored: state.store(pack.id()).map_or(0, |store| store.bytes()),
            }
        });
        statuses.collect()
    }
}

/// Those of the packs' subscriptions, timers, controls and definitions, in the same order in every kernel.
pub(crate) fn declared_handlers(generation: &Generation) -> Vec<Labelled<'_>> {
    let mut handlers = Vec::new();
    for pack in generation.in_order() {
        handlers.extend(pack.registered.subscriptions.values().flatten().map(|it| ([&*it.event, ""], &it.handler)));
        handlers.extend(pack.registered.timers.iter().map(|timer| (["timer", ""], &timer.handler)));
        handlers.extend(pack.registered.controls.iter().filter_map(labelled));
        for definition in pack.content.definitions().filter_map(|it| generation.with_patches(it)) {
            handlers.extend(definition.handlers().map(|(name, handler)| ([&*definition.id, &**name], &**handler)));
        }
    }
    handlers
}

fn labelled(registration: &Registration) -> Option<Labelled<'_>> {
    let label = match registration {
        Registration::Subscription(it) => [&*it.event, ""],
        Registration::Timer(_) => ["timer", ""],
        Registration::Action(it) => ["action", &it.name],
        Registration::KeyBinding(_) => return None,
        Registration::Exposed(it) => ["value", &it.name],
    };
    Some((label, registration.handler()?))
}
