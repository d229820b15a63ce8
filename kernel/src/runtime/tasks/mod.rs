//! Tasks: functions that wait, and are saved with the world meanwhile.
//!
//! A task lives in its pack's store, so it is saved and put back with that.
//! This file starts and pauses them, `wake` lets them go on, `settle` finds their places again
//! when the code has changed, and `failure` tells of those that throw.

mod failure;
mod running;
mod settle;
mod wake;

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Callback, Fault, File, Outcome, Paused, Value, size};

use self::running::Running;
pub(super) use self::running::RunningTasks;
pub(super) use self::settle::Settled;
pub(crate) use self::settle::{fate_of, warning_of_loss};
use super::blame::{blame, refusal};
use super::{Runtime, Sign, Traced};
use crate::event::{Cause, Handler};
use crate::state::{Failure, Span, StoreMut};
use crate::store::{self, Awaited, Ticket, Wait};

impl Runtime {
    /// The store that `file` means when it says `task::`, for the function `what`.
    pub fn with_tasks<T>(&self, file: &File, what: &str, access: impl FnOnce(StoreMut) -> T) -> Outcome<T> {
        if file.pack.is_empty() && !self.calls.cause().as_ref().is_some_and(Cause::is_open) {
            let help = "call a pack's function that does";
            return Err(with_help(format!("this script belongs to no pack, so it cannot use `{what}`"), help).into());
        }
        self.with_store(&file.pack, what, access)
    }

    /// Runs `function` up to its first wait. Its failure is its own, as a handler's is.
    pub fn start_task(&self, file: &File, key: &str, function: &Callback, arguments: &[Value]) -> Outcome<()> {
        let Some(name) = function.name() else {
            let help = "a closure cannot be saved; write `fn visit(town) { … }`, and pass `visit` and its arguments";
            return Err(with_help("a task has to be a named function, and not a closure", help).into());
        };
        let handler = self.tasks.borrow_mut().handler(function.function_id(), || Some(function.clone()));
        let handler = handler.expect("it has just been given its function");
        if let Some(reason) = self.state.borrow().off_reason(&handler, Span::World) {
            return Err(refusal(function, reason));
        } else if self.is_exhausted(&file.owner) {
            let message = format!("no task is started, since `{}` has used up its time in this update", file.pack);
            return Err(Fault::from(message).passed_on());
        }
        let (budgets, cause) = (self.budgets_of(&file.pack), self.calls.cause().filter(|_| file.pack.is_empty()));
        let start = |mut store: StoreMut| {
            let has_room =
                store.tasks().len() < budgets.timers && store.bytes() + key.len() <= store.limit(budgets.store_room());
            (has_room || store.tasks().get(key).is_some()).then(|| store.start_task(key, name, cause))
        };
        let Some(ticket) = self.with_tasks(file, "task::start", start)? else {
            self.note_storm();
            let message = format!("a pack may have {} tasks, within its store's size", budgets.timers);
            return Err(self.meter.stop(with_help(message, "look for a task or a handler that keeps starting more")));
        };
        self.run_task(ticket, true, &handler, || function.call_with(self, arguments));
        self.meter.check()
    }

    /// Runs a task until it waits, ends or fails.
    #[inline]
    fn run_task(&self, ticket: Ticket, is_new: bool, handler: &Handler, run: impl FnOnce() -> Outcome) {
        self.trace(|| Traced::Task { ticket: &ticket, is_new });
        // A function that is imported runs on the time of the pack whose task it is.
        let starter = (handler.callback.owner.name != ticket.pack).then(|| self.owner_of(&ticket.pack)).flatten();
        let owner = starter.as_ref().unwrap_or(&handler.callback.owner);
        self.tasks.borrow_mut().stack.push(Running { ticket, floor: self.meter.frame_count() });
        let mut variables = None;
        let (result, notes) = self.run_metered(handler, owner, || match run() {
            Err(fault) if fault.is_pause() => Ok(true),
            other => other.map(|_| false).inspect_err(|fault| variables = Some(fault.variables())),
        });
        let ticket = self.tasks.borrow_mut().stack.pop().map(|running| running.ticket);
        let has_paused = matches!(result, Ok(true));
        let ended = ticket.filter(|ticket| !has_paused && self.state.borrow_mut().end_task(ticket).is_some());
        ended.iter().for_each(|ticket| self.tell(Sign::TaskEnded(ticket)));

        let own_time = notes.own_time.unwrap_or_default();
        self.trace(|| {
            Traced::Returned(result.as_ref().map(|_| &Value::Unit).map_err(|it| &*it.problem.message), own_time)
        });
        let Err(failed) = result else { return self.warn_if_slow(&handler.callback, own_time) };
        let failure = Failure::of(&failed, notes.stormed);
        let mut problem = blame(&handler.callback, *failed.problem);
        if let Some(task) = ended {
            problem = self.note_failed_task(&task, &handler.callback, variables.unwrap_or_default(), problem);
        }
        // If the call around this one has been stopped too, that will report it.
        if self.meter.check().is_ok() {
            self.report(problem, self.calls.cause().as_ref());
            // One that throws has only ended itself, and its pack hears of that.
            if failure != Failure::Error {
                self.hold_against(failed.culprit, (handler, Span::World), failure);
            }
        }
    }

    /// Raises one of the kernel's events for that pack alone.
    pub(super) fn tell_pack(&self, pack: &str, event: &str, payload: &Value) {
        let pack = self.generation.borrow().packs.get(pack).cloned();
        if let Some(pack) = pack {
            self.deliver_to(&pack, event, payload);
        }
    }

    /// For the native function `what`: has the running task wait. The fault that it returns leaves the task's calls.
    pub fn wait(&self, what: &str, seconds: Option<Duration>, awaited: Awaited) -> Fault {
        match self.pause_running_task(what, seconds, awaited) {
            Ok(_) => Fault::pause(),
            Err(refusal) => refusal,
        }
    }

    /// Says whether the task is still wanted. One that was cancelled or replaced while it ran ends here.
    fn pause_running_task(&self, what: &str, seconds: Option<Duration>, awaited: Awaited) -> Outcome<bool> {
        let running = |it: &Running| (it.floor, self.budgets_of(&it.ticket.pack));
        let Some((floor, budgets)) = self.tasks.borrow().stack.last().map(running) else {
            return Err(self.outside_a_task(what));
        };
        let limit = budgets.store_size;
        let keep = |value: &Value| match value {
            _ if value.is_plain() => Ok(value.copy()),
            _ if value.size() > limit => Err(format!(" is larger than a pack's store may be: {}", size(limit))),
            _ => match store::Value::of(value, &self.declared().host_types) {
                Ok(saved) => Ok(saved.into_script()),
                Err(flaw) if flaw.path.is_empty() => Err(format!(" {}", flaw.why)),
                Err(flaw) => Err(format!(", at `{}`, {}", shortened(&flaw.path), flaw.why)),
            },
        };
        let paused = Paused::take(self, floor, what, &keep)?;
        let (mut state, mut tasks) = (self.state.borrow_mut(), self.tasks.borrow_mut());
        let Some(Running { ticket, .. }) = tasks.stack.last_mut() else { return Ok(false) };
        let store = state.store_mut(&ticket.pack);
        let limit = store.limit(budgets.store_room());
        if store.bytes().saturating_add(paused.size()).saturating_add(awaited.size()) > limit {
            let why = format!("with its variables, the store would be over {}", size(limit));
            return Err(format!("the task cannot wait here: {why}").into());
        }
        let wait = Wait { until: seconds.map(|seconds| state.clock().world_now.saturating_add(seconds)), awaited };
        Ok(state.pause_task(ticket, wait, paused))
    }

    #[cold]
    fn outside_a_task(&self, what: &str) -> Fault {
        let help = match self.meter.running().is_some_and(|file| file.is_script()) {
            true => "a test lets time pass with `t.advance(seconds)`, and a hook with `h.advance(seconds)`",
            false => {
                "a handler or another closure cannot wait; write a named function, and start it with `task::start(key, function)`"
            }
        };
        with_help(format!("`{what}` is used outside a task"), help).into()
    }

    /// Saves for a script. A task that asks is saved as waiting just there, so that after a crash it
    /// repeats nothing. If it cannot wait there, it is saved as cut short, and would be lost aloud.
    pub(super) fn with_task_paused<T>(&self, save: impl FnOnce() -> T) -> T {
        let is_paused = self.pause_running_task("store::save", Some(Duration::ZERO), Awaited::Nothing).unwrap_or(false);
        let result = save();
        if let Some(running) = self.tasks.borrow().stack.last().filter(|_| is_paused) {
            self.state.borrow_mut().wake_task(&running.ticket);
        }
        result
    }

    /// As `pack:file`, which stays when a pack's folder is renamed or zipped.
    pub(super) fn saved_name_of(&self, file: &Arc<File>) -> String {
        let generation = self.generation.borrow();
        let scripts = generation.packs.get(&file.pack).into_iter().flat_map(|pack| &pack.source.scripts);
        if let Some((name, _)) = scripts.into_iter().find(|(_, source)| source.path() == file.path()) {
            return format!("{}:{name}", file.pack);
        }
        self.tasks.borrow_mut().note_script(file);
        format!(":{}", file.path())
    }
}

pub(crate) fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(120)]
}

/// Such as `caravan:merchant`.
pub(crate) fn full_key(ticket: &Ticket) -> String {
    format!("{}:{}", ticket.pack, shortened(&ticket.key))
}
