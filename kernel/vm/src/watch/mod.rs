//! Lets a debugger or a profiler follow the machine. A release has none of this.
//!
//! While the meter [is watched](super::Meter::is_watched), the machine runs another loop, which tells the
//! environment of each change of the open calls, each fault and, for a debugger, each line. So the usual
//! loop costs nothing for it.

mod guest;
mod inspect;
mod lines;
mod profiler;

pub use guest::{Guest, Kept};
pub use inspect::Inspected;
pub use inspect::{WatchedCall, WatchedVariable};
pub use lines::stop_line;
pub(crate) use lines::{Lines, Statement};
pub use profiler::Profiler;
pub use profiler::{FunctionTime, Profile};

use super::{Fault, File};

/// What a watched machine tells its environment.
pub enum Sight<'a> {
    /// The first statement of a line is about to run. A breakpoint on any of `lines` means it.
    Line { file: &'a File, lines: std::ops::RangeInclusive<usize> },
    /// A loop is about to take another turn, perhaps without coming to a new line.
    Turn,
    /// A call may have begun or ended.
    Calls,
    /// It has just arisen, and has left no call yet.
    Fault(&'a Fault),
}
