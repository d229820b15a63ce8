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
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub use console::Console;
use rekindle_vm::{File, Outcome};
pub use scripts::Script;
pub use values::ValueInfo;
pub use watching::Moment;

use super::{Backstage, Extension, Happening};
use crate::Error;
use crate::reload::Importer;
use crate::runtime::{Runtime, Sign, Tooling, full_key};
use crate::source::ExtensionFiles;

#[derive(Default)]
pub(super) struct Tools {
    pub extension: Option<RefCell<Box<dyn Extension>>>,
    happenings: RefCell<Vec<Happening>>,
    pub files: RefCell<ExtensionFiles>,
    pub worlds_closed: Cell<u64>,
    is_opening_a_world: Cell<bool>,
    /// By the handlers that ran while the open world opened.
    settings_read_on_opening: RefCell<BTreeSet<String>>,
    /// Of the script whose top level is running.
    importer: RefCell<Option<Arc<Importer>>>,
    watching: watching::Watching,
    tracing: tracing::Tracing,
    pausable: RefCell<Option<pausing::Pausable>>,
    /// The last comparisons in its scripts, while it wants to know them.
    comparisons: RefCell<Option<Vec<pausing::Comparison>>>,
}

impl Runtime {
    pub(super) fn tools(&self) -> &Tools {
        let tooling: &dyn Any = &**self.attached.tooling.get_or_init(|| Box::new(Tools::default()));
        tooling.downcast_ref().expect("there is no other tooling")
    }

    /// Runs one request of the extension's, which has the budgets of a call from the host.
    pub(super) fn serve<T>(&self, run: impl FnOnce() -> T) -> T {
        if !self.meter.is_nested() {
            self.calls.spending.borrow_mut().reset();
        }
        let result = run();
        self.deliver_queued();
        result
    }
}

impl Tools {
    pub fn new(extension: Box<dyn Extension>) -> Self {
        Self { extension: Some(extension.into()), ..Self::default() }
    }

    fn record(&self, happening: impl FnOnce() -> Happening) {
        self.happenings.borrow_mut().extend(self.extension.as_ref().map(|_| happening()));
    }

    fn adopt_files(&self, new: ExtensionFiles) {
        let old = self.files.replace(new.clone());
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
            Sign::Notice(notice) => self.record(|| Happening::Notice(notice.clone())),
            Sign::WorldOpens => {
                self.is_opening_a_world.set(true);
                self.settings_read_on_opening.borrow_mut().clear();
            }
            Sign::WorldHasOpened => {
                self.is_opening_a_world.set(false);
                self.record(|| Happening::WorldOpened);
            }
            Sign::WorldHasClosed => {
                self.worlds_closed.update(|closed| closed + 1);
                self.record(|| Happening::WorldClosed);
            }
            Sign::FirstFiles(files) => drop(self.files.replace(files)),
            Sign::Files(files) => self.adopt_files(files),
            Sign::SettingRead(name) if self.is_opening_a_world.get() => {
                self.settings_read_on_opening.borrow_mut().insert(name.to_owned());
            }
            Sign::SettingRead(_) => {}
            Sign::TaskEnded(ticket) if runtime.meter.is_watched() => {
                let strand = full_key(ticket);
                runtime.tell_debugger(|| Moment::End(&strand));
            }
            Sign::TaskEnded(_) => {}
            Sign::Sight(sight) => runtime.see(sight),
            Sign::Compared(left, operator, right) => runtime.note_comparison(left, operator, right),
            Sign::Traced(traced) => self.tracing.follow(runtime, traced),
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
        runtime.import_into_script(from, path)
    }

    fn is_loading_a_script(&self, runtime: &Runtime) -> bool {
        self.importer.borrow().is_some() && runtime.meter.is_in_scripts_only()
    }
}
