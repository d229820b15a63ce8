//! How a host's Rust functions meet scripts, and how its own code reaches the running packs.

mod callable;
mod closure;
mod event;
mod files;
mod function;
mod handler;
mod packs;
mod signature;

use std::any::Any;

pub use closure::Closure;
pub use event::{Adjusted, Answer, Event};
pub use function::Function;
pub(crate) use function::Native;
pub use handler::{Handler, HandlerRef};
pub use packs::Packs;
pub use signature::{HostFunction, Param, Property, PureFunction, Return};

/// Gives the host's state its type back.
pub(crate) fn typed<H: 'static>(host: &mut dyn Any) -> &mut H {
    host.downcast_mut().expect("a kernel is only ever lent its own host's state")
}

pub(crate) fn typed_ref<H: 'static>(host: &dyn Any) -> &H {
    host.downcast_ref().expect("a kernel is only ever lent its own host's state")
}
