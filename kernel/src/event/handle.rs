//! What `on`, `every` and `after` return.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use rekindle_vm::Owner;

/// The switch of one subscription or timer.
///
/// A handler that cancels it ends it for good. Another pack that cancels it while loading only
/// *mutes* it, from when that load goes live until it is replaced. So a load that fails changes
/// nothing, and taking the `cancel` out again gives what a cold load would.
#[derive(Clone)]
pub(crate) struct Handle(Arc<Switch>);

struct Switch {
    /// Weak, since the owner's variables may hold this handle.
    owner: Weak<Owner>,
    cancelled: AtomicBool,
    /// How many running packs mute it.
    muted_by: AtomicU32,
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Handle {
    pub fn new(owner: &Arc<Owner>) -> Self {
        Self(Arc::new(Switch { owner: Arc::downgrade(owner), cancelled: false.into(), muted_by: 0.into() }))
    }

    pub fn belongs_to(&self, owner: &Arc<Owner>) -> bool {
        std::ptr::eq(self.0.owner.as_ptr(), Arc::as_ptr(owner))
    }

    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    pub fn undo_cancel(&self) {
        self.0.cancelled.store(false, Relaxed);
    }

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
