//! Compiles and runs Rhai. `docs/evaluator.md` is the tour.
//!
//! ```text
//! text → parse (Rhai's parser) → resolve (names, captures) → compile → Program → machine
//! ```
//!
//! - A [`Program`] is a compiled file. It holds no state, and is shared by every run of its text.
//! - A [`File`] is one run of a program, with its own imports and constants.
//! - A [`Value`] is what scripts compute with. A copy of one costs nothing until it is written to.
//! - A closure carries a weak reference to its file from the moment it is made, so it is right
//!   however it travels, and never keeps old code alive.
//! - A task's calls can be [`Paused`], saved, and found again in edited code.
//! - The [`Meter`] holds each call, and each pack's variables, to the budgets.
//!
//! Only this folder uses Rhai's `internals`. It knows nothing of content, events or stores.

mod callback;
#[cfg(feature = "extension")]
mod captures;
mod compile;
mod engine;
mod fault;
mod file;
mod library;
mod machine;
mod meter;
mod op;
mod owner;
mod parse;
mod pause;
mod program;
mod replay;
mod resolve;
#[cfg(feature = "extension")]
pub(crate) mod syntax;
mod trail;
mod value;
#[cfg(feature = "extension")]
mod watch;

use std::sync::Arc;

pub(crate) use crate::diagnostic::FaultKind;
pub use callback::Callback;
pub(crate) use callback::WeakCallback;
pub(crate) use engine::{Compiler, Engine};
pub use fault::Fault;
#[cfg(feature = "extension")]
pub use fault::message_of;
pub(crate) use file::{File, Site};
pub(crate) use library::{Call, Native, show_as_text};
pub(crate) use meter::{FailedCall, Meter};
pub(crate) use owner::{Owner, SavedVariables};
#[cfg(feature = "extension")]
pub use pause::Suspended;
pub(crate) use pause::{Fate, FileSearch, Outline, Paused, Relocator, SavedCall};
pub(crate) use program::{Flavour, Program};
pub(crate) use replay::{Frozen, Replay};
pub(crate) use trail::Trail;
pub use value::type_name;
pub(crate) use value::{Array, Key, Keys, Map, Type, Value, bare_name, handle};
#[cfg(feature = "extension")]
pub use value::{render, same};
#[cfg(feature = "extension")]
pub use watch::{FunctionTime, Inspected, Profile};
#[cfg(feature = "extension")]
pub(crate) use watch::{Guest, Kept, Profiler, Sight, WatchedCall, stop_line};

pub(crate) type Outcome<T = Value> = Result<T, Fault>;

/// What surrounds the scripts that run on this thread: a pack being loaded, or a running kernel.
pub(crate) trait Scene: std::any::Any {
    fn engine(&self) -> &Engine;
    fn meter(&self) -> &Meter;
    /// The load in progress, if this is one.
    fn loading(&self) -> Option<&Arc<Owner>>;
    /// If this load only runs a closure of a pack that has loaded before.
    fn replay(&self) -> Option<&Replay> {
        None
    }
    /// The file that `path` names, or `None` if it is in an optional dependency that is absent.
    fn import(&self, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>>;
    /// Called between the statements of an extension's script.
    #[cfg(feature = "extension")]
    fn settle(&self) {}
    /// Called before each comparison in an extension's script.
    #[cfg(feature = "extension")]
    fn witness(&self, _left: &Value, _operator: &'static str, _right: &Value) {}
    /// Called while the meter [is watched](Meter::is_watched).
    #[cfg(feature = "extension")]
    fn watch(&self, _: Sight) {}
    /// What a save knows a file by.
    fn name_of(&self, file: &Arc<File>) -> String {
        file.path().to_owned()
    }
}

// For the functions that Rhai calls, which cannot be handed the scene.
scoped_tls_hkt::scoped_thread_local!(pub(crate) static SCENE: for<'a> &'a dyn Scene);
