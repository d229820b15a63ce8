//! A picture of the running kernel.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;

use super::Runtime;
use crate::event::{Handler, Registration};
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
    /// Why packs are left out, and why changes are held back. A problem stays until it is fixed.
    pub problems: Vec<Diagnostic>,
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

/// The time that one handler has used since its pack loaded, with all that it calls.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HandlerStatus {
    /// Whose it is.
    pub pack: String,
    /// Its event, `timer`, its action, or its definition and name.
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

impl Runtime {
    pub fn status(&self) -> Status {
        let (generation, later, timers) = (self.generation(), self.later.borrow(), self.timers.borrow());
        let pending = || timers.iter().map(|armed| &armed.timer).filter(|timer| !timer.has_ended());
        let of_packs = generation.in_order().flat_map(|pack| pack.registered.subscriptions.values().flatten());
        let subscriptions: Vec<_> = of_packs.filter(|it| !it.has_ended()).chain(later.subscriptions()).collect();

        let mut handlers: Vec<([&str; 2], &Handler)> =
            subscriptions.iter().map(|it| ([&*it.event, ""], &it.handler)).collect();
        handlers
            .extend(timers.iter().filter(|armed| !armed.declared).map(|armed| (["timer", ""], &armed.timer.handler)));
        for pack in generation.in_order() {
            handlers.extend(pack.registered.timers.iter().map(|timer| (["timer", ""], &timer.handler)));
            for control in &pack.registered.controls {
                if let Registration::Action(action) = control {
                    handlers.push((["action", &action.name], &action.handler));
                }
            }
            for definition in pack.content.definitions().map(|it| generation.with_patches(it)) {
                handlers.extend(definition.handlers().map(|(name, handler)| ([&*definition.id, &**name], &**handler)));
            }
        }
        handlers.retain(|(_, handler)| handler.usage().1 > 0);
        handlers.sort_by_key(|(_, handler)| std::cmp::Reverse(handler.usage().0));
        let busiest = handlers.iter().take(BUSIEST_LISTED).map(|(duty, handler)| HandlerStatus {
            pack: handler.callback.owner.name.to_string(),
            duty: duty.join(" ").trim_end().to_owned(),
            place: handler.callback.place(),
            calls: handler.usage().1,
            busy: Duration::from_nanos(handler.usage().0),
            off: handler.is_off(),
        });
        let mut busy: HashMap<&str, u64> = HashMap::new();
        handlers.iter().for_each(|(_, it)| *busy.entry(&it.callback.owner.name).or_default() += it.usage().0);
        let packs = generation.in_order().map(|pack| PackStatus {
            id: pack.id().to_string(),
            version: pack.manifest.version.to_string(),
            description: pack.manifest.description.clone(),
            folder: pack.source.folder.to_string(),
            definitions: pack.content.len(),
            sitting_out: pack.owner.is_sitting_out(),
            busy: Duration::from_nanos(busy.get(&**pack.id()).copied().unwrap_or(0)),
        });

        let (mut problems, mut stale) = (Vec::new(), Vec::new());
        if let Some(desk) = self.reloader.as_ref().map(|reloader| reloader.desk()) {
            problems.extend(desk.held.iter().flat_map(|held| &held.problems).cloned());
            let refused = desk.staged.iter().filter(|staged| staged.refused).flat_map(|staged| &staged.folders);
            stale.extend(desk.held.iter().flat_map(|held| &held.folders).chain(refused).map(ToString::to_string));
        }
        problems.extend(generation.left_out.values().flatten().cloned());
        Status {
            generation: generation.number,
            packs: packs.collect(),
            left_out: generation.left_out.keys().map(ToString::to_string).collect(),
            problems,
            stale,
            last_reload: self.last_reload.borrow().clone(),
            observers: self.observers.alive(),
            busiest: busiest.collect(),
            subscriptions: subscriptions.len(),
            timers: pending().count(),
        }
    }
}
