//! Runs something so that it happens whole, or not at all.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rekindle_vm::Outcome;
use rekindle_vm::diagnostic::with_help;

use super::Runtime;
use crate::state::Entry;

/// What is running that may yet be undone.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Atomic {
    /// A script's call of `atomically`.
    Call,
    /// A pack's `pack.init`.
    Init,
}

impl Runtime {
    /// If `run` fails or is stopped, all that it did is undone. Its events are never delivered then, and
    /// its announcements never shown. What it has logged stays, and so do the failures of handlers.
    pub fn atomically<T>(&self, what: Atomic, run: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        let checkpoint = self.checkpoint_with_host()?;
        if let Some(scene) = checkpoint.scene.as_ref().filter(|_| what == Atomic::Call) {
            self.pay_for_scene(scene, self.calls.atomic.borrow().len())?;
        }
        let (queued, held) = (self.state.borrow().queue.position(), self.outbox.borrow().held());
        self.calls.atomic.borrow_mut().push(what);
        let result = catch_unwind(AssertUnwindSafe(|| run().and_then(|result| self.meter.check().map(|()| result))));
        self.calls.atomic.borrow_mut().pop();
        if !matches!(result, Ok(Ok(_))) {
            self.go_back(&checkpoint, |entry| matches!(entry, Entry::Health(..)));
            self.state.borrow_mut().queue.drop_added_since(queued);
            self.outbox.borrow_mut().drop_announcements_since(held);
        }
        drop(checkpoint);
        self.state.borrow_mut().forget_released_marks(&self.meter.writes);
        if !self.calls.is_atomic() {
            let held = self.outbox.borrow_mut().take_held();
            held.into_iter().for_each(|notice| self.notify(notice));
        }
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// As [`permit_write`](Self::permit_write), for a function of the host's.
    pub fn permit_host_write(&self, what: &str) -> Outcome<()> {
        if !self.host_has_state() && self.calls.atomic.borrow().contains(&Atomic::Call) {
            let message = format!("`{what}` cannot be used inside `atomically`: this host could not undo it");
            let help = "call it afterwards; or, in the host, declare its state with `snapshot_state`";
            return Err(with_help(message, help).into());
        }
        self.permit_write(what)
    }
}
