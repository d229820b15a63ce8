//! The things that a script can register, while it loads or later.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::Handler;
use crate::content::Name;
use crate::script::{Callback, Owner, Site};

#[derive(Clone)]
pub(crate) enum Registration {
    Subscription(Arc<Subscription>),
    Timer(Arc<Timer>),
    Action(Arc<Action>),
    Binding(Arc<Binding>),
    Exposed(Arc<Exposed>),
}

/// All that one pack or script registered.
#[derive(Clone, Default)]
pub(crate) struct Registered {
    pub subscriptions: BTreeMap<Name, Vec<Arc<Subscription>>>,
    pub timers: Vec<Arc<Timer>>,
    /// Actions, keys and live values.
    pub controls: Vec<Registration>,
    pub len: usize,
}

/// What `on`, `every` and `after` return.
#[derive(Clone, Default)]
pub(crate) struct Handle(Arc<AtomicBool>);

pub(crate) struct Subscription {
    pub event: Name,
    pub handler: Handler,
    pub owner: Arc<Owner>,
    pub handle: Handle,
}

pub(crate) struct Timer {
    pub delay: Duration,
    pub repeats: bool,
    pub handler: Handler,
    pub owner: Arc<Owner>,
    pub handle: Handle,
}

pub(crate) struct Action {
    pub name: String,
    pub about: String,
    pub handler: Handler,
    pub owner: Arc<Owner>,
}

pub(crate) struct Binding {
    pub key: String,
    /// An action's name, and its arguments.
    pub line: String,
    /// It gives way if the key is held.
    pub yields: bool,
    pub owner: Arc<Owner>,
    pub site: Site,
}

pub(crate) struct Exposed {
    pub name: String,
    pub getter: Callback,
    pub setter: Option<Callback>,
    pub owner: Arc<Owner>,
}

impl Registration {
    pub fn owner(&self) -> &Arc<Owner> {
        match self {
            Self::Subscription(it) => &it.owner,
            Self::Timer(it) => &it.owner,
            Self::Action(it) => &it.owner,
            Self::Binding(it) => &it.owner,
            Self::Exposed(it) => &it.owner,
        }
    }

    /// Whether one owner has registered the same action, key or live value twice.
    pub fn repeats(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.owner(), other.owner())
            && match (self, other) {
                (Self::Action(one), Self::Action(other)) => one.name == other.name,
                (Self::Binding(one), Self::Binding(other)) => one.key == other.key && one.line == other.line,
                (Self::Exposed(one), Self::Exposed(other)) => one.name == other.name,
                _ => false,
            }
    }
}

impl Handle {
    pub fn set_cancelled(&self, cancelled: bool) {
        self.0.store(cancelled, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Subscription {
    pub fn has_ended(&self) -> bool {
        self.handle.is_cancelled() || self.owner.is_retired()
    }
}

impl Timer {
    pub fn has_ended(&self) -> bool {
        self.handle.is_cancelled() || self.owner.is_retired() || self.handler.is_off()
    }
}

impl Registered {
    pub fn add(&mut self, registration: Registration) {
        self.len += 1;
        match registration {
            Registration::Subscription(it) => self.subscriptions.entry(it.event.clone()).or_default().push(it),
            Registration::Timer(it) => self.timers.push(it),
            control => self.controls.push(control),
        }
    }

    pub fn subscribers(&self, event: &str) -> &[Arc<Subscription>] {
        self.subscriptions.get(event).map_or(&[], Vec::as_slice)
    }

    /// Drops what was cancelled while loading, so that all that remains starts out live.
    pub fn drop_cancelled(&mut self) {
        self.subscriptions.values_mut().for_each(|all| all.retain(|it| !it.has_ended()));
        self.timers.retain(|it| !it.has_ended());
    }
}
