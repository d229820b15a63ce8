//! Finds each waiting task's place in the loaded code, when a world opens and after a reload.

use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Fate, FileSearch, Map, Relocator};

use super::{full_key, shortened};
use crate::Notice;
use crate::event::TASK_LOST;
use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::state::Home;
use crate::store::{Task, Ticket};

/// What has become of the tasks whose code was not the loaded one.
#[derive(Default)]
pub(in crate::runtime) struct Settled {
    /// As `pack:key`.
    pub going_on: Vec<String>,
    pub lost: Vec<Lost>,
}

/// It stays in its store until its pack is told, so that a save in between forgets none.
pub(in crate::runtime) struct Lost {
    home: Home,
    ticket: Ticket,
    pub name: String,
    warning: Diagnostic,
}

/// Continues "the task …".
pub(super) fn warning_of_loss(
    pack: &PackId,
    task: &Task,
    verb: &str,
    why: &str,
    place: Option<crate::Place>,
) -> Diagnostic {
    let message = format!("the task {:?} {verb}: {why}", shortened(&task.key));
    let help = "nothing is guessed; the pack gets `task.lost` with the task's variables, and can start it afresh";
    Diagnostic::warning(with_help(message, help)).in_pack(pack).with_place(place.map(Box::new))
}

pub(super) fn fate_of(task: &Task, relocator: &mut Relocator) -> Fate {
    match &task.paused {
        Some(paused) => relocator.relocate(paused),
        None => Fate::Lost("the world was last saved while it was running".into(), None),
    }
}

impl Runtime {
    /// For all packs that take part in the open world.
    pub(in crate::runtime) fn settle_tasks(&self) -> Settled {
        let mut homes = Vec::new();
        if let Some(world) = self.world() {
            world.visit_tasks(|pack, _| homes.push(Home::World(pack.clone())));
        }
        homes.retain(|home| self.takes_part(home.pack()));
        self.settle_tasks_in(&homes)
    }

    pub(super) fn settle_tasks_in(&self, homes: &[Home]) -> Settled {
        let mut settled = Settled::default();
        for home in homes {
            let find_file = |name: &str| self.find_file(home.pack(), name);
            let mut relocator = Relocator::new(self, &find_file);
            let mut unsettled = Vec::new();
            self.with_home(home, |store| {
                let is_running = |ticket| self.running_tasks.borrow().is_running(home, ticket);
                for (ticket, task) in store.tasks().iter() {
                    let is_current = task.is_ready() && task.paused.as_ref().is_some_and(|paused| paused.is_current());
                    if !is_current && !is_running(ticket) {
                        unsettled.push((ticket, task.clone()));
                    }
                }
            });
            for (ticket, task) in unsettled {
                let name = full_key(home.pack(), &task.key);
                match fate_of(&task, &mut relocator) {
                    Fate::GoesOn(paused, is_edited) => {
                        if let Some(event) = &task.wait.event {
                            self.running_tasks.borrow_mut().note_awaited(event);
                        }
                        self.edit_tasks(home, |tasks| tasks.relocate(ticket, paused, is_edited));
                        settled.going_on.push(name);
                    }
                    Fate::WaitsForAPack => drop(self.edit_tasks(home, |tasks| tasks.put_aside(ticket))),
                    Fate::Lost(why, place) => {
                        self.edit_tasks(home, |tasks| tasks.put_aside(ticket));
                        let warning = warning_of_loss(home.pack(), &task, "is lost", &why, place);
                        settled.lost.push(Lost { home: home.clone(), ticket, name, warning });
                    }
                }
            }
        }
        settled
    }

    pub(in crate::runtime) fn tell_of_lost_tasks(&self, lost: Vec<Lost>) {
        const MOST_WARNINGS: usize = 20;
        let untold = lost.len().saturating_sub(MOST_WARNINGS);
        for (number, Lost { home, ticket, warning, .. }) in lost.into_iter().enumerate() {
            let Some(task) = self.edit_tasks(&home, |tasks| tasks.end(ticket)).flatten() else { continue };
            if number < MOST_WARNINGS {
                self.notify(Notice::Problem(warning));
            }
            let variables = task.paused.map(|paused| paused.variables()).unwrap_or_default();
            let variables = self.declared().host_types.revive_what_fits(variables.into());
            let payload =
                Map::from([("key", (*task.key).into()), ("function", task.function.into()), ("variables", variables)]);
            let pack = self.generation.borrow().packs.get(home.pack()).cloned();
            // A host that has an event of this name keeps it to itself.
            if let Some(pack) = pack.filter(|_| !self.declared().events.contains_key(TASK_LOST)) {
                self.in_sandbox(home.sandbox(), || self.deliver_to(&pack, TASK_LOST, &payload.into()));
                self.deliver_queued();
            }
        }
        if untold > 0 {
            self.notify(Notice::Problem(Diagnostic::warning(format!("{untold} more tasks are lost"))));
        }
    }

    /// The run of a file that a task of `pack` means by `name`, which is as [`saved_name_of`](Self::saved_name_of) gave it.
    pub(super) fn find_file(&self, pack: &PackId, name: &str) -> FileSearch {
        let Some((id, name)) = name.split_once(':') else { return FileSearch::Gone };
        if id.is_empty() {
            return self.running_tasks.borrow().script(name).map_or(FileSearch::Gone, FileSearch::Found);
        }
        let generation = self.generation.borrow();
        let home = generation.packs.get(id).or_else(|| generation.heir_of(id));
        let Some(home) = home.filter(|home| !home.owner.is_sitting_out()) else {
            return FileSearch::PackIsAbsent;
        };
        let Some(source) = home.source.scripts.get(name) else { return FileSearch::Gone };
        // A file that its own pack never imports is run by the dependants that do.
        let own = generation.packs.get(pack);
        let runners = [home].into_iter().chain(own.into_iter().flat_map(|own| own.visible.iter().chain([own])));
        let file = runners.chain(generation.in_order()).find_map(|runner| runner.files.get(source.path()));
        let of_a_script = || self.running_tasks.borrow().script(source.path());
        file.map(Arc::clone).or_else(of_a_script).map_or(FileSearch::Gone, FileSearch::Found)
    }
}
