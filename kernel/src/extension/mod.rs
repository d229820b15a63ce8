//! The kernel's one extension point, which `rekindle-harness` plugs into.
//!
//! An [`Extension`] names folders of its own, which are read and watched with the packs, and is
//! called on the host's thread with a [`Backstage`]. There it can run scripts that see functions
//! which packs do not, follow what they bring about with a [`Cause`], and start a headless [`Twin`].
//!
//! Most hosts need nothing from here.

mod attach;
mod backstage;
mod debugging;
mod history;
mod inspect;
pub mod loaded;
mod pausing;
mod reference;
mod replays;
mod saved_ids;
mod scripting;
mod shipping;
mod tools;
mod trial;
mod twin;
mod waiting;

use std::any::Any;
use std::path::Path;
use std::time::Duration;

pub use backstage::Backstage;
pub use debugging::{Halt, OpenCall};
pub use history::{FieldChange, History};
pub use pausing::Progress;
pub use reference::{FieldInfo, FunctionInfo, LibraryInfo, Reference, ShapeInfo};
pub use replays::{
    Back, Comparison, Difference, Milestone, MilestoneKind, PlaySoFar, Playback, Player, Recording, Replayed, Rewound,
};
pub use scripting::handle;
pub use tools::{Moment, Script, ValueInfo};
pub use trial::{ListeningTask, WorldTrial};
pub use twin::{Blueprint, Twin};
pub use waiting::{ScheduledInfo, TaskInfo};

pub use crate::api::seconds;
pub use crate::choices::read_options;
pub use crate::event::{Cause, split_line};
pub use crate::platform::{patiently, replace_file, start_job, sync_file};
pub use crate::runtime::{ActionInfo, KeyUse};
pub use crate::source::{SourceFile, is_device_name};
pub use crate::texts::language_tag;
pub use rekindle_sorted::{SortedMap, SortedSet};
pub use rekindle_vm::diagnostic::{FaultKind, FaultMark, count, nearest, unknown};
pub use rekindle_vm::{
    Callback, FunctionTime, Inspected, Profile, Suspended, message_of, render, same, size, type_name,
};

use crate::store::Saves;
use crate::{Error, Notice, SavedWorld};

/// What an extension is told, in the order in which it happened.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "nearly all of them are notices")]
pub enum Happening {
    /// The kernel has told the host this.
    Notice(Notice),
    /// The host opens a world as soon as this has been heard.
    WorldIsWanted,
    /// A world has opened, and every pack has had its `world.ready`.
    WorldOpened,
    /// The world has closed.
    WorldClosed,
    /// These of the extension's files, or of the packs' tests, are new, changed or gone.
    FilesChanged(Vec<String>),
}

/// Code that lives inside a kernel, and is left out of a release by not being linked.
pub trait Extension: Any + Send {
    /// Folders below the project's root whose `.rhai` and `.txt` files it reads. Packs' `tests`
    /// folders are read for any extension.
    fn folders(&self) -> Vec<String>;

    /// Whether the host is a running one, which is the condition `live`, and not a headless tool.
    fn is_live(&self) -> bool;

    /// The names of its actions, each with what it does. A host's or a pack's action hides one of its name.
    fn actions(&self) -> Vec<(String, String)>;

    /// The keys that it binds, each with its command line.
    fn keys(&self) -> Vec<(String, String)>;

    /// Called around each of the host's updates, actions and changes of world, and so before any
    /// world opens, with what has happened since the last time. `tick` is the time that has passed.
    fn attend(&mut self, stage: Backstage, happenings: Vec<Happening>, tick: Option<Duration>);

    /// Carries out one of its actions, given the rest of the line as it was typed.
    ///
    /// # Errors
    /// Whatever the one who asked should be told.
    fn perform(&mut self, stage: Backstage, action: &str, rest: &str) -> Result<(), Error>;
}

/// A copy of the saved world in this folder, which is left as it is.
///
/// # Errors
/// There is none, or it cannot be read.
pub fn read_world(folder: &Path) -> Result<SavedWorld, Error> {
    Saves::read_copy(folder)
}
