//! Calls that wait, and go on later: in this code, after a restart, or in code that has been edited.
//!
//! - `machine/pause.rs` lists the calls that are open at a wait, and opens them again.
//! - A [`Paused`] holds a task's calls as data. Each is at a [`Stop`], which names its values.
//! - A stop knows its place in its function's [`Outline`]: the statements, one to a line. That is
//!   all that is saved of the code, so no save depends on the instructions.
//! - A [`Relocator`] finds a place again in today's code, by way of `align`.
//!
//! A test or a hook is never saved or edited while it waits, so its `Suspended` is only its registers.

mod align;
mod call_site;
mod chart;
mod liveness;
mod outline;
mod paused;
mod print;
mod relocate;
mod saved;
mod stop;
mod suspended;

pub(crate) use call_site::{CallSite, ThisPlace};
pub(crate) use chart::{Chart, Charting, Held};
pub use outline::Outline;
pub use paused::Paused;
pub use relocate::{Fate, FileSearch, Relocator};
pub use saved::SavedCall;
pub(crate) use stop::Stop;
pub use suspended::Suspended;
