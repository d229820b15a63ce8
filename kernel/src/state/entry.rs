//! The parts that a game is made of. Each can be swapped for another without regard to the rest.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::{Diagnostic, Variable};

use super::history::Content;
use super::{FailedTasks, HandlerKey, HealthRecord, Living, Waiting};
use crate::event::Handle;
use crate::pack::PackId;
use crate::store::{Booking, Heading, Slot, Store, Task, Value};

/// The sums of the host's updates.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    /// Since the kernel started. Timers go by it.
    pub now: Duration,
    pub ticks: u64,
    /// Since the open world began. It is saved, and scheduled events and tasks go by it.
    pub world_now: Duration,
    pub world_ticks: u64,
}

/// One part of the game, with its place. `None` stands for nothing being there.
#[derive(Clone)]
pub(crate) enum Entry {
    Clock(Clock),
    Seed(u64),
    /// The state of a pack's generator.
    Dice(PackId, Option<u64>),
    Heading(PackId, Heading),
    Value(PackId, Arc<str>, Option<Value>),
    Booking(PackId, Slot, Option<Arc<Booking>>),
    Task(PackId, Arc<str>, Option<Task>),
    Variable(Variable, rekindle_vm::Value),
    /// A timer, or anything else that was registered after its pack had loaded.
    Registration(Handle, Option<Living>),
    /// Of a subscription or timer that a pack made while it loaded.
    Cancelled(Handle, bool),
    Health(HandlerKey, Option<Arc<HealthRecord>>),
    FailedTasks(PackId, Option<Arc<FailedTasks>>),
    SitsOut(PackId, Option<Arc<SittingOut>>),
    /// At this position of a pack's backlog.
    Waiting(PackId, i64, Option<Arc<Waiting>>),
}

/// Why one load of a pack takes no part in the open world.
pub(crate) struct SittingOut {
    pub owner: Arc<rekindle_vm::Owner>,
    pub problem: Diagnostic,
    /// Its `pack.init` has failed. Otherwise a save cannot be opened, or a dependency sits out.
    pub is_uninitialised: bool,
}

/// Where an [`Entry`] belongs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Clock,
    Seed,
    Dice(PackId),
    Heading(PackId),
    Value(PackId, Arc<str>),
    Booking(PackId, Slot),
    Task(PackId, Arc<str>),
    Variable(Variable),
    Registration(Handle),
    Cancelled(Handle),
    Health(HandlerKey),
    FailedTasks(PackId),
    SitsOut(PackId),
    Waiting(PackId, i64),
}

impl Entry {
    pub(super) fn place(&self) -> Place {
        match self {
            Self::Clock(_) => Place::Clock,
            Self::Seed(_) => Place::Seed,
            Self::Dice(pack, _) => Place::Dice(pack.clone()),
            Self::Heading(pack, _) => Place::Heading(pack.clone()),
            Self::Value(pack, key, _) => Place::Value(pack.clone(), key.clone()),
            Self::Booking(pack, slot, _) => Place::Booking(pack.clone(), *slot),
            Self::Task(pack, key, _) => Place::Task(pack.clone(), key.clone()),
            Self::Variable(variable, _) => Place::Variable(variable.clone()),
            Self::Registration(handle, _) => Place::Registration(handle.clone()),
            Self::Cancelled(handle, _) => Place::Cancelled(handle.clone()),
            Self::Health(key, _) => Place::Health(*key),
            Self::FailedTasks(pack, _) => Place::FailedTasks(pack.clone()),
            Self::SitsOut(pack, _) => Place::SitsOut(pack.clone()),
            Self::Waiting(pack, position, _) => Place::Waiting(pack.clone(), *position),
        }
    }

    /// All that is in a pack's store.
    pub(super) fn of_store<'a>(pack: &'a PackId, store: &'a Store) -> impl Iterator<Item = Self> {
        let values = store.data().iter().map(|(key, it)| Self::Value(pack.clone(), key.clone(), Some(it.clone())));
        let bookings = store.scheduled().iter().map(|(slot, it)| Self::Booking(pack.clone(), *slot, Some(it.clone())));
        let tasks = store.tasks().iter().map(|(key, it)| Self::Task(pack.clone(), key.clone(), Some(it.clone())));
        [Self::Heading(pack.clone(), store.heading.clone())].into_iter().chain(values).chain(bookings).chain(tasks)
    }

    /// Whether it is a test's, a hook's or a tool's own, and so no part of the game.
    pub fn is_of_a_script(&self) -> bool {
        match self {
            Self::Variable(variable, _) => variable.is_of_a_script(),
            Self::Registration(_, Some(living)) => living.is_of_a_script(),
            _ => false,
        }
    }
}

impl Place {
    pub fn is_in_a_store(&self) -> bool {
        matches!(self, Self::Heading(_) | Self::Value(..) | Self::Booking(..) | Self::Task(..))
    }
}

impl Content for Entry {
    fn is_absent(&self) -> bool {
        matches!(
            self,
            Self::Dice(_, None)
                | Self::Value(_, _, None)
                | Self::Booking(_, _, None)
                | Self::Task(_, _, None)
                | Self::Registration(_, None)
                | Self::Cancelled(_, false)
                | Self::Health(_, None)
                | Self::FailedTasks(_, None)
                | Self::SitsOut(_, None)
                | Self::Waiting(_, _, None)
        )
    }

    fn is_gone(&self) -> bool {
        matches!(self, Self::Variable(variable, _) if variable.is_freed())
    }
}
