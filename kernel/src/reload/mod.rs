//! Turns sources into generations, away from the host's thread.
//!
//! A [`Generation`] is immutable, and always equals a cold load of the sources that it has
//! accepted. The next one shares every pack that a change does not reach, so a reload costs what
//! it rebuilds. Nothing here can touch the running game: `runtime` makes the swap.

mod build;
mod generation;
mod import;
mod load;
mod migrate;
mod observer;
mod report;
mod veto;
mod worker;

pub(crate) use build::{Built, cold};
pub(crate) use generation::{Generation, Pack};
pub(crate) use import::{Importer, Target};
pub(crate) use load::Load;
pub(crate) use migrate::{Migrated, migrate, needs_migration};
pub(crate) use observer::Observers;
pub use observer::{Observer, ObserverStatus};
pub use report::{DefinitionId, Reload};
pub(crate) use veto::Staged;
pub(crate) use worker::{Order, Reloader};

use crate::host::Declared;
use crate::script::Compiler;

/// What every build of one host needs.
pub(crate) struct Kit {
    pub declared: std::sync::Arc<Declared>,
    pub compiler: Compiler,
}
