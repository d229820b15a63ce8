//! Finds each waiting task's place in the loaded code, when a world opens and after a reload.

use std::sync::Arc;

use rekindle_sorted::Order;
use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Fate, FileSearch, Map, Relocator, Value};

use super::{full_key, shortened};
use crate::Notice;
use crate::event::TASK_LOST;
use crate::pack::PackId;
use crate::runtime::{Runtime, Sign};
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
    ticket: Ticket,
    pub name: String,
    warning: Diagnostic,
}

/// Continues "the task …".
pub(crate) fn warning_of_loss(
    pack: &PackId,
    key: &str,
    verb: &str,
    why: &str,
    place: Option<crate::Place>,
) -> Diagnostic {
    let message = format!("the task {:?} {verb}: {why}", shortened(key));
    let help = "nothing is guessed; `migrate_tasks` can say what is meant, or else the pack gets `task.lost` with the task's variables";
    Diagnostic::warning(with_help(message, help)).in_pack(pack).with_place(place.map(Box::new))
}

pub(crate) fn fate_of(task: &Task, relocator: &mut Relocator) -> Fate {
    match &task.paused {
        Some(paused) => relocator.relocate(paused),
        None => Fate::Lost("the world was last saved while it was running".into(), None),
    }
}

impl Runtime {
    /// For all packs that take part in the open world.
    pub(in crate::runtime) fn settle_tasks(&self) -> Settled {
        let state = self.state.borrow();
        let packs = state.packs_with_tasks().filter(|pack| self.takes_part(pack));
        let mut packs = Vec::from_iter(packs.cloned());
        drop(state);
        packs.order();
        self.settle_tasks_of(&packs)
    }

    pub(super) fn settle_tasks_of(&self, packs: &[PackId]) -> Settled {
        let mut settled = Settled::default();
        for pack in packs {
            let find_file = |name: &str| self.find_file(pack, name);
            let mut relocator = Relocator::new(self, &find_file);
            let tickets = self.state.borrow_mut().store_mut(pack).tickets();
            for ticket in tickets {
                let is_current = |task: &&Task| task.is_ready && task.paused.as_ref().is_some_and(|it| it.is_current());
                let is_running = || self.tasks.borrow().stack.iter().any(|running| running.ticket == ticket);
                let task = self.state.borrow().task(&ticket).filter(|it| !is_current(it) && !is_running()).cloned();
                let Some(task) = task else { continue };
                let (paused, is_edited) = match fate_of(&task, &mut relocator) {
                    Fate::GoesOn(paused, is_edited) => {
                        settled.going_on.push(full_key(&ticket));
                        (Some(paused), is_edited)
                    }
                    Fate::WaitsForAPack => (None, false),
                    Fate::Lost(why, place) => {
                        let warning = warning_of_loss(pack, &ticket.key, "is lost", &why, place);
                        settled.lost.push(Lost { ticket: ticket.clone(), name: full_key(&ticket), warning });
                        (None, false)
                    }
                };
                self.state.borrow_mut().relocate_task(&ticket, paused, is_edited);
            }
        }
        settled
    }

    pub(in crate::runtime) fn tell_of_lost_tasks(&self, lost: Vec<Lost>) {
        const MOST_WARNINGS: usize = 20;
        let untold = lost.len().saturating_sub(MOST_WARNINGS);
        for (number, Lost { ticket, warning, .. }) in lost.into_iter().enumerate() {
            // It stays for the day that its pack can be told.
            let ended = self.takes_part(&ticket.pack).then(|| self.state.borrow_mut().end_task(&ticket));
            let Some(task) = ended.flatten() else { continue };
            self.tell(Sign::TaskLost(&ticket, &warning));
            if number < MOST_WARNINGS {
                self.notify(Notice::Problem(warning));
            }
            let line = task.paused.as_ref().map_or(Value::Unit, |paused| paused.line().into());
            let variables = task.paused.map(|paused| paused.variables()).unwrap_or_default();
            let variables = self.declared().host_types.revive_what_fits(variables.into());
            let payload = Map::from([
                ("key", (*ticket.key).into()),
                ("function", task.function.into()),
                ("variables", variables),
                ("line", line),
                ("event", task.wait.awaited.to_script()),
                ("seconds", task.wait.seconds_left(self.state.borrow().clock().world_now)),
            ]);
            self.tell_pack(&ticket.pack, TASK_LOST, &payload.into());
            self.deliver_queued();
        }
        if untold > 0 {
            self.notify(Notice::Problem(Diagnostic::warning(format!("{untold} more tasks are lost"))));
        }
    }

    /// The run of a file that a task of `pack` means by `name`, which is as [`saved_name_of`](Self::saved_name_of) gave it.
    pub fn find_file(&self, pack: &PackId, name: &str) -> FileSearch {
        let Some((id, name)) = name.split_once(':') else { return FileSearch::Gone };
        if id.is_empty() {
            return self.tasks.borrow().script(name).map_or(FileSearch::Gone, FileSearch::Found);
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
        let of_a_script = || self.tasks.borrow().script(source.path());
        file.map(Arc::clone).or_else(of_a_script).map_or(FileSearch::Gone, FileSearch::Found)
    }
}
