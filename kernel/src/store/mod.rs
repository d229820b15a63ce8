//! Saved state: one [`Store`] for each pack in each [`World`]. It outlives every generation.
//!
//! A store holds plain [`Value`]s, never script values, in a persistent map. Handing a copy to
//! the writer, to a migration or to a test therefore costs nothing, and none of them can be
//! affected by later writes. No script runs here: `reload` does the migrating.

mod disk;
mod format;
mod state;
mod value;
mod world;
mod writer;

pub(crate) use disk::check_world_name;
pub(crate) use state::{Scheduled, Store};
pub(crate) use value::Value;
pub use world::SavedWorld;
pub(crate) use world::World;
