//! What the runtime does only for an extension. A release build has none of this.

mod console;
mod pausing;
mod scripts;
mod settings;
mod testing;
mod tracing;
mod values;
mod watching;

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use console::Console;
pub use scripts::Script;
pub use testing::Swept;
pub use values::ValueInfo;
pub use watching::Moment;

use super::{HostCallbacks, Runtime};
use crate::reload::{BuildContext, Importer};
use crate::source::ExtensionFiles;
use crate::state::Happening;
use crate::store::BlankStores;

#[derive(Default)]
pub(super) struct ExtensionState {
    controls: ExtensionControls,
    is_headless: bool,
    is_paused: Cell<bool>,
    worlds_closed: Cell<u64>,
    is_opening_a_world: Cell<bool>,
    /// By the handlers that ran while the open world opened.
    settings_read_on_opening: RefCell<BTreeSet<String>>,
    files: RefCell<ExtensionFiles>,
    /// Only a twin has them, since its packs never change.
    blank_stores: RefCell<Option<BlankStores>>,
    /// Of the script whose top level is running.
    importer: RefCell<Option<Arc<Importer>>>,
    watching: watching::Watching,
    tracing: tracing::Tracing,
    pausable: RefCell<Option<pausing::Pausable>>,
    /// The last comparisons in its scripts, while it wants to know them.
    comparisons: RefCell<Option<Vec<pausing::Comparison>>>,
}

/// What an extension adds to the tables of actions and keys.
#[derive(Default)]
pub(crate) struct ExtensionControls {
    /// Each with what it does.
    pub actions: BTreeMap<String, String>,
    /// Those of the actions that give way to a host's or a pack's of the same name.
    pub yielding: Vec<String>,
    /// Each with its command line.
    pub keys: BTreeMap<String, String>,
}

impl Runtime {
    /// From here on, happenings are kept for the extension.
    pub fn attach_extension(&mut self, controls: ExtensionControls) {
        self.extension.controls = controls;
        self.outbox.get_mut().take_happenings();
    }

    pub fn make_headless(&mut self) {
        self.extension.is_headless = true;
    }

    pub fn context(&self) -> &Arc<BuildContext> {
        &self.context
    }

    pub fn host_callbacks(&self) -> &Arc<HostCallbacks> {
        &self.host
    }

    pub fn take_happenings(&self) -> Vec<Happening> {
        self.outbox.borrow_mut().take_happenings()
    }

    /// Runs one request of the extension's, which has the budgets of a call from the host.
    pub fn serve<T>(&self, run: impl FnOnce() -> T) -> T {
        if !self.meter.is_nested() {
            self.spending.borrow_mut().reset();
        }
        let result = run();
        self.deliver_queued();
        result
    }

    pub(super) fn is_live(&self) -> bool {
        !self.extension.is_headless
    }

    pub fn is_paused(&self) -> bool {
        self.extension.is_paused.get()
    }

    pub fn set_paused(&self, paused: bool) {
        self.extension.is_paused.set(paused);
    }

    pub fn worlds_closed(&self) -> u64 {
        self.extension.worlds_closed.get()
    }

    pub(super) fn note_world_opening(&self) {
        self.extension.is_opening_a_world.set(true);
        self.extension.settings_read_on_opening.borrow_mut().clear();
    }

    pub(super) fn note_world_opened(&self) {
        self.extension.is_opening_a_world.set(false);
        self.outbox.borrow_mut().record(|| Happening::WorldOpened);
    }

    pub(super) fn note_world_closed(&self) {
        self.extension.worlds_closed.set(self.worlds_closed() + 1);
        self.outbox.borrow_mut().record(|| Happening::WorldClosed);
    }

    pub(super) fn extension_actions(&self) -> impl Iterator<Item = (&String, &String)> {
        let ExtensionControls { actions, yielding, .. } = &self.extension.controls;
        actions.iter().filter(|(name, _)| !(yielding.contains(name) && self.has_own_action(name)))
    }

    pub(super) fn extension_keys(&self) -> impl Iterator<Item = (&String, &String)> {
        self.extension.controls.keys.iter()
    }

    pub fn extension_files(&self) -> Ref<'_, ExtensionFiles> {
        self.extension.files.borrow()
    }

    pub fn adopt_extension_files(&self, new: ExtensionFiles) {
        let old = self.extension.files.replace(new.clone());
        let paths = new.keys().chain(old.keys().filter(|path| !new.contains_key(*path)));
        let changed: Vec<String> = paths.filter(|path| old.get(*path) != new.get(*path)).cloned().collect();
        if !changed.is_empty() {
            self.outbox.borrow_mut().record(|| Happening::FilesChanged(changed));
        }
    }
}
