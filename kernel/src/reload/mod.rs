//! Turns sources into generations, away from the host's thread.
//!
//! A [`Generation`] is immutable, and always equals a cold load of the sources that it has
//! accepted. The next one shares every pack that a change does not reach, so a reload costs what
//! it rebuilds. Nothing here can touch the running game: `runtime` makes the swap.

mod advice;
mod assets;
mod build;
mod combined;
mod data_files;
mod generation;
mod handover;
mod import;
mod index;
mod load;
mod migrate;
mod names;
mod observer;
mod patching;
mod permissions;
mod preferences;
mod removals;
mod rerun;
mod settle;
mod transaction;
mod view;
mod worker;

pub(crate) use build::{Built, cold};
pub(crate) use generation::{Generation, Pack};
pub(crate) use handover::Handover;
pub(crate) use import::{Importer, Target};
pub(crate) use load::{Load, Mention};
pub(crate) use migrate::{Migrated, Migration, migrate, needs_migration};
pub use observer::Observer;
pub(crate) use observer::Observers;
pub(crate) use patching::skipped_patch;
pub(crate) use transaction::Staged;
pub(crate) use worker::{Order, Reloader, Trial};

use rekindle_vm::Compiler;

use crate::declared::Declared;

/// What every build of one host needs.
pub(crate) struct BuildContext {
    pub declared: std::sync::Arc<Declared>,
    pub compiler: Compiler,
}
