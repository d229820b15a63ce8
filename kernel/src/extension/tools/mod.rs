//! What an extension has beside the game, and its answers to the [`Tooling`] that the runtime asks for.

mod console;
mod pausing;
mod scripts;
mod settings;
mod tracing;
mod values;
mod watching;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

pub(super) use console::{Console, evaluate_in};
use rekindle_vm::{File, Outcome};
pub use scripts::Script;
pub(super) use scripts::{idle_declaration, under_load_budget};
pub use values::ValueInfo;
pub(super) use values::Values;
pub use watching::Moment;
pub(super) use watching::SCRIPT;

use super::replays::{ApplyOwnInput, Timeline, Writers};
use super::{Backstage, Extension, Happening};
use crate::runtime::{Runtime, Sign, Silence, Tooling, full_key};
use crate::source::ExtensionFiles;
use crate::{Diagnostic, Error, Notice};

#[derive(Default)]
pub(super) struct Tools {
    pub extension: Option<RefCell<Box<dyn Extension>>>,
    happenings: RefCell<Vec<Happening>>,
    pub worlds_closed: Cell<u64>,
    /// Of tasks, since the world began to open.
    pub unhandled_losses: RefCell<Vec<Diagnostic>>,
    pub scripts: scripts::Scripts,
    pub console: RefCell<Console>,
    pub timeline: Timeline,
    pub own_inputs: RefCell<Option<ApplyOwnInput>>,
    pub writers: RefCell<Option<Writers>>,
    pub settings: settings::Settings,
    pub watching: watching::Watching,
    pub tracing: tracing::Tracing,
    pub pausing: pausing::Pausing,
}

impl Tools {
    pub fn new(extension: Box<dyn Extension>) -> Self {
        Self { extension: Some(extension.into()), ..Self::default() }
    }

    /// A kernel without an extension gets them when they are first needed.
    pub fn of(runtime: &Runtime) -> &Self {
        let tooling: &dyn Any = &**runtime.attached.tooling.get_or_init(|| Box::new(Self::default()));
        tooling.downcast_ref().expect("there is no other tooling")
    }

    fn record(&self, happening: impl FnOnce() -> Happening) {
        self.happenings.borrow_mut().extend(self.extension.as_ref().map(|_| happening()));
    }

    fn adopt_files(&self, new: ExtensionFiles) {
        let old = self.scripts.replace_files(new.clone());
        let paths = new.keys().chain(old.keys().filter(|path| !new.contains_key(*path)));
        let changed: Vec<String> = paths.filter(|path| old.get(*path) != new.get(*path)).cloned().collect();
        if !changed.is_empty() {
            self.record(|| Happening::FilesChanged(changed));
        }
    }
}

impl Tooling for Tools {
    fn folders(&self) -> Option<Vec<String>> {
        Some(self.extension.as_ref()?.borrow().folders())
    }

    fn hear(&self, runtime: &Runtime, sign: Sign) {
        match sign {
            Sign::Notice(notice) => {
                if let Notice::Reloaded(reload) = notice {
                    self.console.borrow_mut().forget_code();
                    self.timeline.note_reload(runtime, reload);
                }
                self.record(|| Happening::Notice(notice.clone()));
            }
            Sign::InputBegins(input) => self.timeline.begin_input(runtime, input),
            Sign::InputHasEnded(input, circumstances) => self.timeline.end_input(runtime, input, circumstances),
            Sign::Failure(problem) => self.timeline.note_failure(runtime, problem),
            Sign::WorldIsWanted => self.record(|| Happening::WorldIsWanted),
            Sign::WorldOpens => {
                self.settings.begin_opening();
                self.unhandled_losses.take();
            }
            Sign::WorldHasOpened => {
                self.settings.end_opening();
                self.timeline.note_opening(runtime);
                self.record(|| Happening::WorldOpened);
            }
            Sign::WorldHasClosed => {
                self.timeline.forget();
                self.worlds_closed.update(|closed| closed + 1);
                self.record(|| Happening::WorldClosed);
            }
            Sign::FirstFiles(files) => drop(self.scripts.replace_files(files)),
            Sign::Files(files) => self.adopt_files(files),
            Sign::SettingRead(name) => self.settings.note_read(name),
            Sign::TaskEnded(ticket) if runtime.meter.is_watched() => {
                let strand = full_key(ticket);
                self.watching.tell_debugger(runtime, || Moment::End(&strand));
            }
            Sign::TaskEnded(_) => {}
            Sign::TaskLost(ticket, warning) => {
                self.unhandled_losses.borrow_mut().extend(super::trial::unhandled_loss(runtime, &ticket.pack, warning));
            }
            Sign::Sight(_) if runtime.inputs.silence.get() == Silence::All => {}
            Sign::Sight(sight) => self.watching.see(runtime, sight),
            Sign::Compared(left, operator, right) => self.pausing.note_comparison(left, operator, right),
            Sign::Traced(traced) => {
                self.writers.borrow_mut().iter_mut().for_each(|writers| writers.follow(runtime, &traced));
                self.tracing.follow(runtime, traced);
            }
        }
    }

    fn attend(&self, runtime: &Runtime, tick: Option<Duration>) {
        if let Some(extension) = &self.extension {
            extension.borrow_mut().attend(Backstage(runtime), self.happenings.take(), tick);
        }
    }

    fn perform(&self, runtime: &Runtime, action: &str, rest: &str) -> Result<(), Error> {
        self.extension.as_ref().map_or(Ok(()), |it| it.borrow_mut().perform(Backstage(runtime), action, rest))
    }

    fn import(&self, runtime: &Runtime, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        self.scripts.import(runtime, from, path)
    }

    fn is_loading_a_script(&self, runtime: &Runtime) -> bool {
        self.scripts.is_loading() && runtime.meter.is_in_scripts_only()
    }
}
