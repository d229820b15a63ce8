//! Runs Rhai so that a function or closure always means what it meant in its own file.
//!
//! Rhai's function pointers are bare names, resolved wherever they happen to be called, and its
//! limits miss whatever runs inside a callback. So each file is parsed by Rhai and then *linked*:
//! a pass over the syntax tree replaces closures, imports, constants and loop heads with nodes
//! that call back into this module.
//!
//! - A [`Program`] is a linked file. It holds no state, and is shared by every run of its text.
//! - A [`File`] is one run of a program, with its own imports, constants and resolution caches.
//! - A closure carries a weak reference to its file from the moment it is made, so it is right
//!   however it travels, and never keeps old code alive.
//! - The [`Meter`] is consulted on each call and each turn of a loop.
//!
//! Only this folder uses Rhai's `internals`. It knows nothing of content, events or stores.

mod chain;
mod closure;
mod engine;
mod file;
mod formula;
mod guards;
mod link;
mod lint;
mod lookup;
mod meter;
mod ops;
mod owner;
mod program;
mod sorting;
mod trace;
mod value;

use std::sync::Arc;

use rhai::{Dynamic, EvalAltResult};

pub use closure::Callback;
pub(crate) use closure::HANDLE_TAG;
pub(crate) use engine::{Compiler, Engine, register_raw};
pub(crate) use file::{File, Site};
pub(crate) use lint::{first_call, lint};
pub(crate) use meter::Meter;
pub(crate) use owner::Owner;
pub(crate) use program::{Flavour, Program};
pub use trace::message_of;
pub(crate) use trace::placed;
pub(crate) use value::{bare_name, check_depth, identical, weigh};
pub use value::{render, same, type_name};

pub(crate) type Thrown = Box<EvalAltResult>;
pub(crate) type Outcome<T = Dynamic> = Result<T, Thrown>;

/// What surrounds the scripts that run on this thread: a pack being loaded, or a running kernel.
pub(crate) trait Scene: std::any::Any {
    fn engine(&self) -> &Engine;
    fn meter(&self) -> &Meter;
    /// The load in progress, if this is one.
    fn loading(&self) -> Option<&Arc<Owner>>;
    /// The file that `path` names, or `None` if it is in an optional dependency that is absent.
    fn import(&self, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>>;
    /// Called between the statements of an extension's script.
    fn settle(&self) {}
}

scoped_tls_hkt::scoped_thread_local!(pub(crate) static SCENE: for<'a> &'a dyn Scene);
