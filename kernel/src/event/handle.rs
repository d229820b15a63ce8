//! What `on`, `every` and `after` return.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use rekindle_vm::Owner;

/// Stands for one registration, and is its switch.
///
/// A handler that cancels it ends it for good. Another pack that cancels it while loading only
/// *mutes* it, from when that load goes live until it is replaced. So a load that fails changes
/// nothing, and taking the `cancel` out again gives what a cold load would.
#[derive(Clone)]
pub(crate) struct Handle(Arc<Switch>);

struct Switch {
    /// Weak, since the owner's variables may hold this handle.
    owner: Weak<Owner>,
    /// A pack made it while it loaded.
    is_declared: bool,
    /// In a running game, this follows the state.
    cancelled: AtomicBool,
    /// How many running packs mute it.
    muted_by: AtomicU32,
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Handle {}

impl std::hash::Hash for Handle {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        Arc::as_ptr(&self.0).hash(hasher);
    }
}

impl Handle {
    pub fn new(owner: &Arc<Owner>, is_declared: bool) -> Self {
        Self(Arc::new(Switch {
            owner: Arc::downgrade(owner),
            is_declared,
            cancelled: false.into(),
            muted_by: 0.into(),
        }))
    }

    pub fn belongs_to(&self, owner: &Arc<Owner>) -> bool {
        std::ptr::eq(self.0.owner.as_ptr(), Arc::as_ptr(owner))
    }

    pub fn is_declared(&self) -> bool {
        self.0.is_declared
    }

    pub fn is_of_old_code(&self) -> bool {
        self.0.owner.upgrade().is_none_or(|owner| owner.is_retired())
    }

    pub fn set_cancelled(&self, is_cancelled: bool) {
        self.0.cancelled.store(is_cancelled, Relaxed);
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Relaxed)
    }

    pub fn mute(&self) {
        self.0.muted_by.fetch_add(1, Relaxed);
    }

    pub fn unmute(&self) {
        self.0.muted_by.fetch_sub(1, Relaxed);
    }

    /// Whether it is neither cancelled nor muted.
    pub fn is_active(&self) -> bool {
        !self.is_cancelled() && self.0.muted_by.load(Relaxed) == 0
    }
}
