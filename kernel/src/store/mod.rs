//! Saved state: one [`Store`] for each pack in each [`World`]. It outlives every generation.
//!
//! A store holds [`Value`]s in a persistent map. Handing a copy to the writer, to a migration or
//! to a test therefore costs nothing, and none of them can be affected by later writes. No script
//! runs here: `reload` does the migrating.
//!
//! A save goes down these layers, of which only the first is on the host's thread:
//!
//! - `world` takes a snapshot: copies of the stores that have changed, and the host's state.
//! - `writer` checks the host's state, and keeps a snapshot until the disk has taken it.
//! - `archive` makes it one atomic commit, in the text of `journal`, and later of `format`.
//! - `folder` replaces files, through `disk`.

mod archive;
#[cfg(test)]
mod crash_tests;
mod disk;
mod folder;
mod format;
mod host;
mod host_types;
mod journal;
mod record;
mod saves;
mod schedule;
#[cfg(test)]
mod simulated_disk;
mod state;
mod task_format;
mod tasks;
mod tokens;
mod tracked;
mod value;
mod world;
mod writer;

pub(crate) use host::{HostSnapshot, HostText};
pub(crate) use host_types::HostTypes;
pub use saves::{SavedWorld, WorldInfo};
pub(crate) use saves::{Saves, check_world_name};
pub(crate) use schedule::{Booking, Scheduled};
pub(crate) use state::Store;
pub(crate) use tasks::{Task, Tasks, Ticket, Wait};
pub(crate) use tokens::tokens;
pub(crate) use value::Value;
#[cfg(feature = "extension")]
pub(crate) use world::BlankStores;
pub(crate) use world::{Due, World};
