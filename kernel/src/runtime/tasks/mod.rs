//! Tasks: functions that wait, and are saved with the world meanwhile.
//!
//! A task lives in its pack's store, so whatever saves, copies or undoes a store does so to its
//! tasks too. This file starts and pauses them, `wake` lets them go on, and `settle` finds their
//! places again when the code has changed.

#[cfg(feature = "extension")]
mod inspect;
mod settle;
mod wake;

use std::sync::Arc;
use std::time::{Duration, Instant};

#[cfg(feature = "extension")]
pub use inspect::{ScheduledInfo, TaskInfo};
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::size;
use rekindle_vm::{Callback, Fault, File, Outcome, Paused, Value};
use rhai::ImmutableString;
pub(super) use settle::Lost;
pub(super) use wake::Waking;

use super::Runtime;
use super::call::blame;
use crate::event::Handler;
use crate::pack::PackId;
use crate::state::{Home, Running};
use crate::store::{self, Store, Tasks, Ticket, Wait};

impl Runtime {
    /// Where the tasks are that `file` means when it says `task::`.
    fn home_of(&self, file: &File, what: &str) -> Outcome<Home> {
        let pack = file.pack.clone();
        #[cfg(feature = "extension")]
        if let Some(sandbox) = self.sandbox().filter(|it| it.is_open() && (it.has_copies() || pack.is_empty())) {
            self.sandboxes.borrow_mut().note_tasks(&sandbox);
            return Ok(Home::Sandbox(sandbox, pack));
        }
        if pack.is_empty() {
            let help = "call a pack's function that does";
            return Err(with_help(format!("this script belongs to no pack, so it cannot use `{what}`"), help).into());
        }
        self.with_store(&pack, what, |_| ())?;
        Ok(Home::World(pack))
    }

    /// `None` if the home is no more.
    #[inline]
    fn with_home<T>(&self, home: &Home, access: impl FnOnce(&mut Store) -> T) -> Option<T> {
        match home {
            Home::World(pack) => self.worlds.borrow().open()?.with(pack, access),
            #[cfg(feature = "extension")]
            Home::Sandbox(sandbox, pack) => {
                let world = self.world()?;
                Some(sandbox.with_store(pack, || world.copy(pack), access))
            }
        }
    }

    #[inline]
    fn edit_tasks<T>(&self, home: &Home, edit: impl FnOnce(&mut Tasks) -> T) -> Option<T> {
        self.with_home(home, |store| store.edit_tasks(edit))
    }

    /// The tasks of `file`'s pack, for the function `what`.
    pub fn with_tasks<T>(&self, file: &File, what: &str, access: impl FnOnce(&mut Tasks) -> T) -> Outcome<T> {
        Ok(self.edit_tasks(&self.home_of(file, what)?, access).ok_or("the world has closed")?)
    }

    /// Runs `function` up to its first wait. Its failure is its own, as a handler's is.
    pub fn start_task(&self, file: &File, key: &str, function: &Callback, arguments: &[Value]) -> Outcome<()> {
        let Some(name) = function.name() else {
            let help = "a closure cannot be saved; write `fn visit(town) { … }`, and pass `visit` and its arguments";
            return Err(with_help("a task has to be a named function, and not a closure", help).into());
        };
        let (home, budgets) = (self.home_of(file, "task::start")?, self.budgets());
        let start = |store: &mut Store| {
            let has_room = store.tasks().len() < budgets.timers && store.bytes() + key.len() <= budgets.store_size;
            (has_room || store.tasks().contains(key)).then(|| store.edit_tasks(|tasks| tasks.start(key, name)))
        };
        let Some(ticket) = self.with_home(&home, start).flatten() else {
            self.note_storm();
            let message = format!("a pack may have {} tasks, within its store's size", budgets.timers);
            return Err(self.meter.stop(with_help(message, "look for a task or a handler that keeps starting more")));
        };
        let handler = self.running_tasks.borrow_mut().handler(function.function_id(), || Some(function.clone()));
        self.run_task(&home, ticket, handler, &mut Instant::now(), || function.call_with(self, arguments));
        self.meter.check()
    }

    /// Runs a task until it waits, ends or fails. `now` is as for [`run_metered`](Self::run_metered).
    #[inline]
    fn run_task(
        &self,
        home: &Home,
        ticket: Ticket,
        handler: Option<Arc<Handler>>,
        now: &mut Instant,
        run: impl FnOnce() -> Outcome,
    ) {
        let running = Running { home: home.clone(), ticket, floor: self.meter.frame_count() };
        self.running_tasks.borrow_mut().begin(running);
        #[cfg(feature = "extension")]
        if let Some(handler) = handler.as_ref().filter(|_| self.is_tracing()) {
            self.trace_call("task", &handler.callback);
        }
        let (result, notes) = self.run_metered(now, self.budgets().call_time, || match run() {
            Err(fault) if fault.is_pause() => Ok(true),
            other => other.map(|_| false),
        });
        let ticket = self.running_tasks.borrow_mut().end().map_or(ticket, |running| running.ticket);
        let has_paused = matches!(result, Ok(true));
        let ended = if has_paused { None } else { self.edit_tasks(home, |tasks| tasks.end(ticket)).flatten() };

        #[cfg(feature = "extension")]
        if let Some(task) = ended.as_ref().filter(|_| self.meter.is_watched()) {
            let strand = full_key(home.pack(), &task.key);
            self.tell_debugger(|| super::Moment::End(&strand));
        }

        let Some(handler) = handler else { return };
        let own_time = notes.own_time();
        #[cfg(feature = "extension")]
        if self.is_tracing() {
            self.trace_return(result.as_ref().map(|_| &Value::Unit).map_err(|it| &*it.problem.message), own_time);
        }
        handler.vitals.count_call(own_time);
        match result {
            Ok(_) => self.warn_if_slow(&handler.callback, own_time),
            // The call around this one has been stopped too, and will report it.
            Err(_) if self.meter.check().is_err() => {}
            Err(failed) => {
                let mut problem = blame(&handler.callback, *failed.problem);
                if let Some(task) = ended {
                    let outcome = format!("the task {:?} has ended", shortened(&task.key));
                    problem.help =
                        Some(problem.help.map_or_else(|| outcome.clone(), |help| format!("{help}; {outcome}")));
                }
                self.report(problem, self.sandbox().as_ref());
            }
        }
    }

    /// For the native function `what`: has the running task wait. The fault that it returns leaves the task's calls.
    pub fn wait(&self, what: &str, seconds: Option<Duration>, event: Option<ImmutableString>) -> Fault {
        match self.pause_running_task(what, seconds, event) {
            Ok(_) => Fault::pause(),
            Err(refusal) => refusal,
        }
    }

    /// Says whether the task is still wanted. One that was cancelled or replaced while it ran ends here.
    fn pause_running_task(
        &self,
        what: &str,
        seconds: Option<Duration>,
        event: Option<ImmutableString>,
    ) -> Outcome<bool> {
        let Some(Running { home, ticket, floor }) = self.running_tasks.borrow().innermost().cloned() else {
            return Err(self.outside_a_task(what));
        };
        let limit = self.budgets().store_size;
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
        let now = self.worlds.borrow().open().map(|world| world.clock()).unwrap_or_default();
        if let Some(event) = &event {
            self.running_tasks.borrow_mut().note_awaited(event);
        }
        let wait = Wait { until: seconds.map(|seconds| now.saturating_add(seconds)), event };
        let pause = |store: &mut Store| match store.bytes().saturating_add(paused.size()) <= limit {
            true => Ok(store.edit_tasks(|tasks| tasks.pause(ticket, wait, paused))),
            false => {
                Err(format!("the task cannot wait here: with its variables, the store would be over {}", size(limit)))
            }
        };
        let waiting = self.with_home(&home, pause).transpose()?.flatten();
        if let Some(ticket) = waiting {
            self.running_tasks.borrow_mut().renew_ticket(ticket);
        }
        Ok(waiting.is_some())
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
        let is_paused = self.pause_running_task("store::save", Some(Duration::ZERO), None).unwrap_or(false);
        let result = save();
        let running = self.running_tasks.borrow().innermost().cloned();
        if let Some(Running { home, ticket, .. }) = running.filter(|_| is_paused) {
            self.edit_tasks(&home, |tasks| tasks.wake(ticket));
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
        self.running_tasks.borrow_mut().note_script(file);
        format!(":{}", file.path())
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(120)]
}

/// Such as `caravan:merchant`.
fn full_key(pack: &PackId, key: &str) -> String {
    format!("{pack}:{}", shortened(key))
}
