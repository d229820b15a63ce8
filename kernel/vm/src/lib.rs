//! Compiles and runs Rhai. `docs/contributing/evaluator.md` is the tour.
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
//! - A [`Native`] is a function that is written in Rust. The embedder's hide the library's.
//!
//! It does not know what a pack, an event, a store or a save is: to it, code belongs to an [`Owner`],
//! and runs in an [`Environment`]. It has no clock, threads, files or thread-locals, and is handed a
//! [`Platform`] instead. It uses Rhai's parser and a list of Rhai's pure functions, and never Rhai's evaluator.
//!
//! It is a part of Rekindle, whose other crates depend on exactly this version. Hosts use `rekindle`.

#![allow(
    missing_docs,
    reason = "only the kernel and the harness use this crate, and they document what they re-export"
)]

mod allowance;
mod callback;
mod captures;
mod compile;
mod data;
pub mod diagnostic;
mod digest;
mod engine;
mod fault;
mod file;
mod flow;
mod library;
mod limits;
mod machine;
mod meter;
mod op;
mod owner;
mod parse;
mod pause;
mod platform;
mod program;
mod replay;
mod resolve;
mod source;
pub mod syntax;
mod trail;
mod value;
mod variable;
mod watch;

use std::sync::Arc;

pub use allowance::Allowance;
pub use callback::{Callback, Caller, WeakCallback};
pub use data::{DataReader, JsonError};
pub use diagnostic::{Diagnostic, FaultKind, Place};
pub use digest::Digest;
pub use engine::{Additions, Compiler, Engine};
pub use fault::{Fault, message_of};
pub use file::{File, Site};
pub use library::{Cost, ForeignType, Native, NativeCall, show_as_text};
pub use limits::{Limits, size};
pub use meter::{Culprit, FailedCall, Meter, Standing, Timing};
pub use owner::{Owner, OwnerName, SavedVariables};
pub use pause::Suspended;
pub use pause::{Effect, Fate, FileSearch, Outline, Paused, Relocator, Revision, SavedCall};
pub use platform::Platform;
pub use program::{Flavour, Program};
pub use replay::{Frozen, Replay};
pub use source::SourceFile;
pub use trail::Trail;
pub use value::{Array, Entity, Key, Keys, Map, Type, Value, Vector, bare_name, handle};
pub use value::{SavedHostValue, declare_name, declared_name, type_name};
pub use value::{render, same};
pub use variable::{Variable, Writes};
pub use watch::{FunctionTime, Inspected, Profile};
pub use watch::{Guest, Kept, Profiler, Sight, WatchedCall, stop_line};

pub type Outcome<T = Value> = Result<T, Fault>;

/// Is given how many names have been followed, and what they lead to.
pub type ComponentChange<'a> = &'a mut dyn FnMut(usize, Outcome) -> Outcome;

/// What surrounds the scripts that are running: a pack being loaded, or a running kernel.
pub trait Environment: std::any::Any {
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
    /// Called before code of one pack calls a function of another's, which it may refuse. With `true`, it
    /// wants to hear if the call [succeeds](Self::note_success_across).
    fn admit_call_across(&self, _caller: &File, _called: &Arc<File>, _function: u32) -> Outcome<bool> {
        Ok(false)
    }
    fn note_success_across(&self, _caller: &File, _called: &Arc<File>, _function: u32) {}
    /// Shows each owner that shares the total of memory, with the bytes that it holds beside its variables.
    fn for_each_owner(&self, _visit: &mut dyn FnMut(&Owner, usize)) {}
    /// Called between the statements of an extension's script.
    fn settle(&self) {}
    /// Called before each comparison in an extension's script.
    fn witness(&self, _left: &Value, _operator: &'static str, _right: &Value) {}
    /// Called while the meter [is watched](Meter::is_watched).
    fn watch(&self, _: Sight) {}
    /// What the embedder's functions of this name do. `None` if it has none, or does not say.
    fn effect_of(&self, _function: &str) -> Option<Effect> {
        None
    }
    /// Whether a fault takes along the [variables](Fault::variables) of the calls that it leaves.
    fn wants_variables(&self) -> bool {
        false
    }
    /// `entity.a.b`, for the `names` `a` and `b`. Also says how many of them it has followed: the first, and any more.
    fn read_component(&self, _: Entity, _names: &[&str]) -> Outcome<(usize, Value)> {
        Err("there are no entities here".into())
    }
    /// Replaces what [`read_component`](Self::read_component) gives with what `change` makes of that. A component
    /// that the entity lacks is an `Err` to `change`, which may not need it.
    fn change_component(&self, _: &File, _: Entity, _names: &[&str], _change: ComponentChange) -> Outcome<()> {
        Err("there are no entities here".into())
    }
    /// What a save knows a file by.
    fn name_of(&self, file: &Arc<File>) -> String {
        file.path().to_owned()
    }
}
