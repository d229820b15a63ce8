//! How long a subscription, timer, action, key or live value lasts.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::Owner;

use crate::event::{Cause, Handle, Registration};

/// A registration in the running game. [`ends_with`](Self::ends_with) is the only rule by which one
/// is dropped without having been cancelled.
#[derive(Clone)]
pub(crate) struct Living {
    pub registration: Registration,
    pub span: Span,
    /// What was active when it was made, and is again when its handler runs.
    pub cause: Option<Cause>,
    pub turn: Turn,
    /// When it fires, if it is a timer.
    pub due: Duration,
}

/// The longest that something can last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Span {
    /// It was made while its owner loaded, and lasts as long as that code.
    Code,
    /// It was made later, and must not reach the save of the next world.
    World,
    /// A test or a read-only hook made it for itself, and may watch worlds come and go.
    Cause,
}

/// The order of timers that are due together. It does not depend on which pack was reloaded last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Turn {
    /// Declared by the pack of this rank in the load order.
    Declared {
        rank: usize,
        number: u64,
    },
    Later {
        number: u64,
    },
}

/// What has come to an end.
#[derive(Clone, Copy)]
pub(crate) enum Ending<'a> {
    /// Nothing new: only what is over already goes, such as that of code which has been replaced.
    Expired,
    World,
    /// This owner has set off a storm, with this cause or none.
    Storm(&'a Arc<Owner>, &'a Option<Cause>),
    /// The timers that packs made while they loaded are to start afresh.
    DeclaredTimers,
}

impl Living {
    pub fn handle(&self) -> &Handle {
        self.registration.handle()
    }

    pub fn owner(&self) -> &Arc<Owner> {
        self.registration.owner()
    }

    pub fn is_over(&self) -> bool {
        self.owner().is_retired() || self.span == Span::Cause && !self.cause.as_ref().is_some_and(Cause::is_open)
    }

    pub(super) fn is_of_a_script(&self) -> bool {
        self.span != Span::World && matches!(self.turn, Turn::Later { .. })
    }

    pub(super) fn ends_with(&self, ending: Ending) -> bool {
        let ends_now = match ending {
            Ending::Expired => false,
            Ending::World => self.span == Span::World,
            Ending::Storm(owner, cause) => {
                self.span != Span::Code && Arc::ptr_eq(self.owner(), owner) && self.cause == *cause
            }
            Ending::DeclaredTimers => matches!(self.turn, Turn::Declared { .. }),
        };
        ends_now || self.is_over()
    }

    /// Keeps the time that it has left, while the clock is set from one time to another.
    pub(super) fn follow_clock(&mut self, from: Duration, to: Duration) {
        self.due = to.saturating_add(self.due.saturating_sub(from));
    }
}
