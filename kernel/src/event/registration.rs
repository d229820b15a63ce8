//! The things that a script can register, while it loads or later.

use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::{Order, SortedMap};
use rekindle_vm::{Callback, Owner, Site};

use super::{Handle, Handler};
use crate::pack::Name;

#[derive(Clone)]
pub(crate) enum Registration {
    Subscription(Arc<Subscription>),
    Timer(Arc<Timer>),
    Action(Arc<Action>),
    KeyBinding(Arc<KeyBinding>),
    Exposed(Arc<Exposed>),
}

/// All that one pack or script registered.
#[derive(Clone, Default)]
pub(crate) struct Registered {
    pub subscriptions: SortedMap<Name, Vec<Arc<Subscription>>>,
    pub timers: Vec<Arc<Timer>>,
    /// Actions, keys and live values.
    pub controls: Vec<Registration>,
    pub len: usize,
}

pub(crate) struct Subscription {
    pub event: Name,
    /// Higher goes first.
    pub priority: i64,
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
    pub handle: Handle,
}

pub(crate) struct KeyBinding {
    pub key: String,
    /// An action's name, and its arguments.
    pub line: String,
    /// It gives way if the key is held.
    pub yields: bool,
    pub owner: Arc<Owner>,
    pub handle: Handle,
    pub site: Site,
}

pub(crate) struct Exposed {
    pub name: String,
    pub getter: Handler,
    pub setter: Option<Callback>,
    pub owner: Arc<Owner>,
    pub handle: Handle,
}

impl Registration {
    /// About what one takes, with its closure.
    pub const BYTES: usize = 400;

    pub fn owner(&self) -> &Arc<Owner> {
        match self {
            Self::Subscription(it) => &it.owner,
            Self::Timer(it) => &it.owner,
            Self::Action(it) => &it.owner,
            Self::KeyBinding(it) => &it.owner,
            Self::Exposed(it) => &it.owner,
        }
    }

    pub fn handle(&self) -> &Handle {
        match self {
            Self::Subscription(it) => &it.handle,
            Self::Timer(it) => &it.handle,
            Self::Action(it) => &it.handle,
            Self::KeyBinding(it) => &it.handle,
            Self::Exposed(it) => &it.handle,
        }
    }

    pub fn handler(&self) -> Option<&Handler> {
        match self {
            Self::Subscription(it) => Some(&it.handler),
            Self::Timer(it) => Some(&it.handler),
            Self::Action(it) => Some(&it.handler),
            Self::KeyBinding(_) => None,
            Self::Exposed(it) => Some(&it.getter),
        }
    }

    /// Whether it is an action, a key or a live value.
    pub fn is_a_control(&self) -> bool {
        !matches!(self, Self::Subscription(_) | Self::Timer(_))
    }

    /// Whether one owner has registered the same action, key or live value twice.
    pub fn repeats(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.owner(), other.owner())
            && match (self, other) {
                (Self::Action(one), Self::Action(other)) => one.name == other.name,
                (Self::KeyBinding(one), Self::KeyBinding(other)) => one.key == other.key && one.line == other.line,
                (Self::Exposed(one), Self::Exposed(other)) => one.name == other.name,
                _ => false,
            }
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

    pub fn handles(&self) -> impl Iterator<Item = &Handle> {
        let of_subscriptions = self.subscriptions.values().flatten().map(|subscription| &subscription.handle);
        of_subscriptions.chain(self.timers.iter().map(|timer| &timer.handle))
    }

    /// Drops what was cancelled while loading, so that all that remains starts out live, and puts it in order.
    pub fn finish(&mut self) {
        for subscriptions in self.subscriptions.values_mut() {
            subscriptions.retain(|it| !it.handle.is_cancelled());
            subscriptions.order_by_key(|it| std::cmp::Reverse(it.priority));
        }
        self.timers.retain(|it| !it.handle.is_cancelled());
    }
}
