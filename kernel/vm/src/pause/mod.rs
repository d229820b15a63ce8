//! Calls that wait, and go on later: in this code, after a restart, or in code that has been edited.
//!
//! - `machine/pause.rs` lists the calls that are open at a wait, and opens them again.
//! - A [`Paused`] holds a task's calls as data. Each is at a [`Stop`], which names its values.
//! - A stop knows its place in its function's [`Outline`]: the statements, one to a line. That is
//!   all that is saved of the code, with what `called` lists, so no save depends on the instructions.
//! - A [`Relocator`] finds a place again in today's code. `align` proposes one for each call, `moves`
//!   makes sure that nothing has crossed the wait, and `meaning` that the variables are what they
//!   were. `start` supplies new variables, and `inline` follows a wait into a function or out of it.
//!
//! A test or a hook is never saved or edited while it waits, so its `Suspended` is only its registers.
//!
//! A *chart* ties a function's instructions to its outline. A file is compiled a second time for its charts, and only
//! if it can wait.

mod acts;
mod align;
mod call_site;
mod called;
mod chart;
mod edits;
mod inline;
mod liveness;
mod meaning;
mod moves;
mod outline;
mod paused;
mod print;
mod relocate;
mod revise;
mod saved;
mod shares;
mod start;
mod starters;
mod stop;
mod suspended;
mod way;

pub use acts::Effect;
pub(crate) use call_site::{CallSite, ThisPlace};
pub(crate) use chart::{Chart, Charting, Held};
pub use outline::Outline;
pub use paused::Paused;
pub(crate) use paused::is_missing;
pub use relocate::{Fate, FileSearch, Relocator};
pub use revise::Revision;
pub(crate) use revise::add_variable;
pub use saved::SavedCall;
pub(crate) use starters::starters;
pub(crate) use stop::Stop;
pub use suspended::Suspended;
