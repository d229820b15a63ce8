//! The parts that a running kernel's state is kept in.
//!
//! Each part has private fields and one job. None calls a script or the host, so none can be
//! entered again while it is borrowed, and each is tested without a script. `runtime` owns one of
//! each, and does the calling.

mod calls;
#[cfg(feature = "extension")]
mod failures;
mod lifetime;
mod outbox;
mod queue;
mod registrations;
#[cfg_attr(not(feature = "extension"), path = "no_sandbox.rs")]
mod sandbox;
mod tasks;
mod timers;
mod worlds;

pub(crate) use calls::{CallNotes, Calls, Spending};
pub(crate) use lifetime::{Ending, Lifetime, Living, Span};
#[cfg(feature = "extension")]
pub use outbox::Happening;
pub(crate) use outbox::{Outbox, Repeats, Sink};
pub(crate) use queue::{Charge, EventQueue, Queued};
pub(crate) use registrations::Registrations;
pub(crate) use sandbox::{Sandbox, Sandboxes};
pub(crate) use tasks::{Home, Running, RunningTasks};
pub(crate) use timers::{Clock, Slot, Timers};
pub(crate) use worlds::{WorldSettings, Worlds};
