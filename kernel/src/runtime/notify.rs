//! Tells the host, or the test that caused it, what has happened.

use super::Runtime;
#[cfg(feature = "extension")]
use crate::state::Happening;
use crate::state::{Repeats, Sandbox};
use crate::{Diagnostic, Notice};

impl Runtime {
    pub fn notify(&self, notice: Notice) {
        if let Notice::Announcement { text, .. } = &notice {
            self.announce(text.clone());
        }
        #[cfg(feature = "extension")]
        self.outbox.borrow_mut().record(|| Happening::Notice(notice.clone()));
        (self.sink.borrow_mut())(notice);
    }

    pub fn announce(&self, text: String) {
        self.outbox.borrow_mut().announce(text);
    }

    pub fn take_announcements(&self) -> Vec<String> {
        self.outbox.borrow_mut().take_announcements()
    }

    /// Hands a problem to `sandbox` if that is still open, or else to the host.
    pub(super) fn report(&self, problem: Diagnostic, sandbox: Option<&Sandbox>) {
        if let Some(sandbox) = sandbox.filter(|sandbox| sandbox.is_open()) {
            return sandbox.note_failure(problem);
        }
        let times = self.repeats.borrow_mut().count(&problem);
        if times > 1 && problem.is_for_want_of_a_world() {
            return;
        }
        if let Some(problem) = Repeats::thin_out(problem, times) {
            self.notify(Notice::Problem(problem));
        }
    }
}
