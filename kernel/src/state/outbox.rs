//! What the kernel has to tell the host and its extension.

use std::collections::{HashMap, VecDeque};

use crate::{Diagnostic, Notice};

/// Announcements that the host has not taken are dropped, oldest first, beyond this.
const ANNOUNCEMENTS_KEPT: usize = 256;
/// From here on, one problem is reported only each time its count has doubled.
const REPORTS_IN_FULL: u32 = 8;
const PROBLEMS_REMEMBERED: usize = 1_000;

/// Takes the host's notices.
pub(crate) type Sink = Box<dyn FnMut(Notice) + Send>;

/// What an extension is told, in the order in which it happened.
#[cfg(feature = "extension")]
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "nearly all of them are notices")]
pub enum Happening {
    /// The kernel has told the host this.
    Notice(Notice),
    /// A world has opened, and every pack has had its `world.ready`.
    WorldOpened,
    /// The world has closed.
    WorldClosed,
    /// These of the extension's files, or of the packs' tests, are new, changed or gone.
    FilesChanged(Vec<String>),
}

/// What waits to be fetched. Notices do not wait: they go straight to the [`Sink`].
#[derive(Default)]
pub(crate) struct Outbox {
    announcements: VecDeque<String>,
    /// `None` until an extension is there to take them.
    #[cfg(feature = "extension")]
    happenings: Option<Vec<Happening>>,
}

/// Counts how often each problem comes up, so that one on every tick does not flood the log.
#[derive(Default)]
pub(crate) struct Repeats {
    counts: HashMap<String, u32>,
}

impl Outbox {
    pub fn announce(&mut self, text: String) {
        if self.announcements.len() == ANNOUNCEMENTS_KEPT {
            self.announcements.pop_front();
        }
        self.announcements.push_back(text);
    }

    pub fn take_announcements(&mut self) -> Vec<String> {
        std::mem::take(&mut self.announcements).into()
    }

    #[cfg(feature = "extension")]
    pub fn record(&mut self, happening: impl FnOnce() -> Happening) {
        if let Some(happenings) = &mut self.happenings {
            happenings.push(happening());
        }
    }

    /// Nothing is recorded before this is first called.
    #[cfg(feature = "extension")]
    pub fn take_happenings(&mut self) -> Vec<Happening> {
        self.happenings.replace(Vec::new()).unwrap_or_default()
    }
}

impl Repeats {
    /// Counts a problem, and returns how often it has now come up.
    pub fn count(&mut self, problem: &Diagnostic) -> u32 {
        if self.counts.len() >= PROBLEMS_REMEMBERED {
            self.counts.clear();
        }
        let key = problem.place.as_ref().map_or_else(|| problem.message.clone(), ToString::to_string);
        let times = self.counts.entry(key).or_default();
        *times = times.saturating_add(1);
        *times
    }

    /// The report for a problem that has come up `times`, if it gets one.
    pub fn thin_out(mut problem: Diagnostic, times: u32) -> Option<Diagnostic> {
        if times <= REPORTS_IN_FULL {
            return Some(problem);
        }
        problem.message += &format!(" ({times} failures here so far)");
        times.is_power_of_two().then_some(problem)
    }

    pub fn clear(&mut self) {
        self.counts.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_that_keeps_coming_is_reported_ever_more_rarely() {
        let (mut repeats, problem) = (Repeats::default(), Diagnostic::error("no"));
        let reports: Vec<_> =
            (0..40).filter_map(|_| Repeats::thin_out(problem.clone(), repeats.count(&problem))).collect();
        assert_eq!(reports.len(), 10);
        assert_eq!((&*reports[7].message, &*reports[9].message), ("no", "no (32 failures here so far)"));
    }

    #[test]
    fn the_oldest_announcements_make_way() {
        let mut outbox = Outbox::default();
        for number in 0..=ANNOUNCEMENTS_KEPT {
            outbox.announce(number.to_string());
        }
        let kept = outbox.take_announcements();
        assert_eq!((kept.len(), &*kept[0]), (ANNOUNCEMENTS_KEPT, "1"));
    }
}
