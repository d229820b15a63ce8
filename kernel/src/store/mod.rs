//! Saved state: what each pack keeps in a world, and the way from there to `rekindle-saves`.
//!
//! The stores that are being played are part of the game's `State`. A [`World`] is only the place
//! that they came from, and takes what has changed in them as [`Changes`]. Turning those into text
//! is left to the thread in `writer`. No script runs here: `reload` does the migrating.

mod changes;
mod contents;
mod host_digest;
mod host_types;
mod name_map;
mod saves;
mod table;
mod task;
mod value;
mod world;
mod writer;

pub(crate) use changes::Changes;
pub(crate) use contents::{Booking, Heading, Store};
pub(crate) use host_digest::{FieldVisitor, digest_of, visit_fields};
pub(crate) use host_types::HostTypes;
pub(crate) use name_map::NameMap;
pub(crate) use rekindle_saves::{HostState, HostText, Record, Slot, tokens};
use rekindle_vm::{Diagnostic, Place};
pub use saves::{SavedWorld, WorldInfo};
pub(crate) use saves::{Saves, check_world_name};
pub(crate) use task::{Awaited, Task, Ticket, Wait};
pub(crate) use value::Value;
pub(crate) use world::World;
pub(crate) use writer::HostParts;

fn diagnose(problem: impl Into<rekindle_saves::Problem>) -> Diagnostic {
    let rekindle_saves::Problem { is_warning, message, place } = problem.into();
    let problem = if is_warning { Diagnostic::warning(message) } else { Diagnostic::error(message) };
    let Some(spot) = place else { return problem };
    let mut place = Place::start_of(spot.file);
    (place.line, place.column, place.text) = (spot.line, spot.column, spot.text);
    problem.at(place)
}
