//! Passes on what a watched machine tells: to a debugger, and to a profiler.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::{FaultKind, Profile, Profiler, Sight};

use crate::platform;
use crate::runtime::Runtime;

/// Hears of a kernel's scripts, on their thread, which stands still until it returns.
pub(crate) type Listener = Arc<dyn Fn(&Runtime, Moment) + Send + Sync>;

/// What a debugger is told of.
#[derive(Debug)]
#[non_exhaustive]
pub enum Moment<'a> {
    /// A line is about to run.
    #[non_exhaustive]
    Line {
        /// Its file, from the project's root.
        path: &'a str,
        /// It is the last of these. A breakpoint on any of them means it.
        lines: RangeInclusive<usize>,
    },
    /// A loop is about to take another turn.
    Turn,
    /// A script has failed, and none of its calls has been left yet.
    #[non_exhaustive]
    Error {
        /// What went wrong.
        message: String,
        /// A `try` will catch it.
        is_caught: bool,
    },
    /// The task, test or hook with this strand has ended.
    End(&'a str),
}

#[derive(Default)]
pub(super) struct Watching {
    debugger: RefCell<Option<Listener>>,
    profiler: RefCell<Option<Profiler>>,
    /// The debugger is being told of something, and must not hear of what it runs itself.
    is_telling: Cell<bool>,
    last_fault: Cell<Option<u64>>,
    stood_still: Cell<Duration>,
}

/// The strand of a test or a hook, of which only one runs at a time.
pub(super) const SCRIPT: &str = "script";

impl Runtime {
    pub fn set_debugger(&self, debugger: Option<Listener>) {
        self.tools().watching.debugger.replace(debugger);
        self.update_watching();
    }

    /// Starts a profile afresh or, with `false`, ends it. Returns the one that was being made.
    pub fn set_profiling(&self, is_on: bool) -> Option<Profile> {
        let made = self.tools().watching.profiler.replace(is_on.then(Profiler::default));
        self.update_watching();
        made.map(Profiler::finish)
    }

    fn update_watching(&self) {
        let Watching { debugger, profiler, .. } = &self.tools().watching;
        self.meter.set_watched(debugger.borrow().is_some() || profiler.borrow().is_some());
    }

    pub(super) fn see(&self, sight: Sight) {
        let watching = &self.tools().watching;
        match sight {
            Sight::Calls => watching.profiler.borrow_mut().iter_mut().for_each(|profiler| profiler.follow(&self.meter)),
            Sight::Line { file, lines } => self.tell_debugger(|| Moment::Line { path: file.path(), lines }),
            Sight::Turn => self.tell_debugger(|| Moment::Turn),
            Sight::Fault(fault) => {
                // It is told again by each file that it passes through. A skip ends a test in this way too.
                let is_new = watching.last_fault.replace(Some(fault.id())) != Some(fault.id());
                let is_stopped = fault.kind() == FaultKind::Stopped;
                if is_new && !(is_stopped && self.meter.running().is_some_and(|file| file.is_script())) {
                    let is_caught = !is_stopped && self.meter.would_catch();
                    self.tell_debugger(|| Moment::Error { message: fault.message(), is_caught });
                }
            }
        }
    }

    pub(super) fn tell_debugger<'a>(&self, moment: impl FnOnce() -> Moment<'a>) {
        let watching = &self.tools().watching;
        let Some(debugger) = watching.debugger.borrow().clone() else { return };
        if !watching.is_telling.replace(true) {
            debugger(self, moment());
            watching.is_telling.set(false);
        }
    }

    /// The running tasks, and the running test or hook, outermost first: each with the index of its first frame.
    pub fn strands(&self) -> Vec<(String, usize)> {
        let of_a_script = self.tools().pausable.borrow().as_ref().map(|it| (SCRIPT.to_owned(), it.floor));
        let mut strands = Vec::from_iter(of_a_script.into_iter().chain(self.strands_of_tasks()));
        strands.sort_by_key(|(_, floor)| *floor);
        strands
    }

    /// Runs `wait`, whose time counts against no observer's deadline.
    pub fn stand_still<T>(&self, wait: impl FnOnce() -> T) -> T {
        let (began, stood_still) = (platform::now(), &self.tools().watching.stood_still);
        let result = wait();
        self.reloads.observers.put_off_deadlines(platform::now().saturating_sub(began));
        stood_still.set(stood_still.get() + platform::now().saturating_sub(began));
        result
    }

    pub fn time_stood_still(&self) -> Duration {
        self.tools().watching.stood_still.get()
    }
}
