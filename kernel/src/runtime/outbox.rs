//! Tells the host, or the test or hook that caused it, what has happened.

use std::collections::{HashMap, HashSet, VecDeque};

use rekindle_vm::Callback;

use super::{Runtime, Sign};
use crate::event::Cause;
use crate::{Diagnostic, Notice};

/// Announcements that the host has not taken are dropped, oldest first, beyond this.
const ANNOUNCEMENTS_KEPT: usize = 256;
/// From here on, one problem is reported only each time its count has doubled.
const REPORTS_IN_FULL: u32 = 8;
const PROBLEMS_REMEMBERED: usize = 1_000;

/// Takes the host's notices.
pub(crate) type Sink = Box<dyn FnMut(Notice) + Send>;

pub(super) struct Outbox {
    sink: Sink,
    announcements: VecDeque<String>,
    /// An announcement that may yet be undone, and all that came after it.
    held: Vec<Notice>,
    /// How often each problem has come up, so that one on every tick does not flood the log.
    repeats: HashMap<String, u32>,
    known_as_slow: Vec<Callback>,
    /// By pack, the keys of the texts that have been warned of.
    pub flawed_texts: HashMap<String, HashSet<String>>,
}

impl Outbox {
    pub fn new(sink: Sink) -> Self {
        let (announcements, held, repeats, known_as_slow, flawed_texts) = Default::default();
        Self { sink, announcements, held, repeats, known_as_slow, flawed_texts }
    }

    fn announce(&mut self, text: String) {
        if self.announcements.len() == ANNOUNCEMENTS_KEPT {
            self.announcements.pop_front();
        }
        self.announcements.push_back(text);
    }

    pub fn held(&self) -> usize {
        self.held.len()
    }

    pub fn drop_announcements_since(&mut self, held: usize) {
        self.held.extract_if(held.., |notice| matches!(notice, Notice::Announcement { .. })).for_each(drop);
    }

    pub fn take_held(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.held)
    }

    /// Counts a problem, and returns how often it has now come up.
    fn count(&mut self, problem: &Diagnostic) -> u32 {
        if self.repeats.len() >= PROBLEMS_REMEMBERED {
            self.repeats.clear();
        }
        let key = problem.place.as_ref().map_or_else(|| problem.message.clone(), ToString::to_string);
        let times = self.repeats.entry(key).or_default();
        *times = times.saturating_add(1);
        *times
    }

    /// Counts a problem, and returns its report if it gets one.
    fn thin_out(&mut self, mut problem: Diagnostic) -> Option<Diagnostic> {
        let times = self.count(&problem);
        if problem.is_for_want_of_a_world() || times <= REPORTS_IN_FULL {
            return (times == 1 || !problem.is_for_want_of_a_world()).then_some(problem);
        }
        problem.message += &format!(" ({times} failures here so far)");
        times.is_power_of_two().then_some(problem)
    }

    /// Notes a slow call, and says whether it is the first of that code.
    pub fn note_slow(&mut self, callback: &Callback) -> bool {
        let is_first = !self.known_as_slow.iter().any(|known| known.is_same_code(callback));
        self.known_as_slow.extend(is_first.then(|| callback.clone()));
        is_first
    }

    /// The code or the world has changed, so an old problem is news again.
    pub fn forget_problems(&mut self) {
        self.repeats.clear();
        self.flawed_texts.clear();
        self.known_as_slow.retain(|callback| !callback.owner.is_retired());
    }
}

impl Runtime {
    pub fn notify(&self, notice: Notice) {
        if self.inputs.withholds(&notice) {
            return;
        }
        let is_announcement = matches!(notice, Notice::Announcement { .. });
        if self.calls.is_atomic() && (is_announcement || self.outbox.borrow().held() > 0) {
            return self.outbox.borrow_mut().held.push(notice);
        }
        if let (Notice::Announcement { text, .. }, Some(kept)) = (&notice, &mut *self.attached.announced.borrow_mut())
            && self.is_playing_for_a_test()
        {
            return kept.add(text);
        }
        self.tell(Sign::Notice(&notice));
        let outbox = &mut *self.outbox.borrow_mut();
        if let Notice::Announcement { text, .. } = &notice {
            outbox.announce(text.clone());
        }
        (outbox.sink)(notice);
    }

    /// While a live test waits, a player's own actions are answered as ever. Once it is cut off, so is all else.
    fn is_playing_for_a_test(&self) -> bool {
        let is_the_tests = || self.attached.is_advancing.get() || self.calls.cause().is_some_and(|it| it.is_test());
        self.attached.role.is_headless || self.is_rehearsing() && is_the_tests()
    }

    pub fn announce(&self, text: String) {
        self.outbox.borrow_mut().announce(text);
    }

    pub fn take_announcements(&self) -> Vec<String> {
        std::mem::take(&mut self.outbox.borrow_mut().announcements).into()
    }

    /// Hands a problem to `cause` if that is still open, or else to the host.
    pub(super) fn report(&self, problem: Diagnostic, cause: Option<&Cause>) {
        self.inputs.has_failed.update(|failed| failed || problem.is_error());
        if let Some(cause) = cause.filter(|cause| cause.is_open()) {
            return cause.failures().note(problem);
        }
        let Some(mut problem) = self.outbox.borrow_mut().thin_out(problem) else { return };
        if problem.is_error() {
            self.tell(Sign::Failure(&mut problem));
        }
        self.notify(Notice::Problem(problem));
    }

    /// Has each problem told in full again.
    pub fn forget_problems(&self) {
        self.outbox.borrow_mut().forget_problems();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_that_keeps_coming_is_reported_ever_more_rarely() {
        let mut outbox = Outbox::new(Box::new(drop));
        let reports = Vec::from_iter((0..40).filter_map(|_| outbox.thin_out(Diagnostic::error("no"))));
        assert_eq!(reports.len(), 10);
        assert_eq!((&*reports[7].message, &*reports[9].message), ("no", "no (32 failures here so far)"));
    }

    #[test]
    fn the_oldest_announcements_make_way() {
        let mut outbox = Outbox::new(Box::new(drop));
        (0..=ANNOUNCEMENTS_KEPT).for_each(|number| outbox.announce(number.to_string()));
        assert_eq!((outbox.announcements.len(), &*outbox.announcements[0]), (ANNOUNCEMENTS_KEPT, "1"));
    }
}
