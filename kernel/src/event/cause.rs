//! The test, hook or scenario that has brought something about.
//!
//! A hook that may not write emits an event, whose handler starts a timer. That timer may not write
//! either, and if it fails, the hook has failed. So events and timers carry the cause that was
//! active when they were made. A cause holds nothing of the game: a test changes that for real,
//! and it is put back afterwards.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use super::failures::Failures;
use crate::Diagnostic;

/// Stands for a test, a hook or a scenario. Handlers that fail because of it are collected here, and
/// that does not count against them. Only its clones are equal to it.
#[derive(Clone)]
pub struct Cause(Arc<Inner>);

struct Inner {
    is_test: bool,
    write_refusal: Option<String>,
    is_closed: AtomicBool,
    failures: Mutex<Failures>,
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Cause {
    /// With a `write_refusal`, nothing that it causes may change the save, even after it has closed.
    pub(crate) fn new(is_test: bool, write_refusal: Option<String>) -> Self {
        Self(Arc::new(Inner { is_test, write_refusal, is_closed: false.into(), failures: Mutex::default() }))
    }

    /// The failures of handlers since this was last called.
    pub fn take_failures(&self) -> Vec<Diagnostic> {
        self.failures().take()
    }

    pub(crate) fn close(&self) {
        self.0.is_closed.store(true, Relaxed);
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.0.is_closed.load(Relaxed)
    }

    pub(crate) fn is_test(&self) -> bool {
        self.0.is_test
    }

    pub(crate) fn write_refusal(&self) -> Option<&str> {
        self.0.write_refusal.as_deref()
    }

    pub(crate) fn failures(&self) -> MutexGuard<'_, Failures> {
        self.0.failures.lock()
    }
}
