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
pub(crate) struct Watching {
    debugger: RefCell<Option<Listener>>,
    profiler: RefCell<Option<Profiler>>,
    /// The debugger is being told of something, and must not hear of what it runs itself.
    is_telling: Cell<bool>,
    last_fault: Cell<Option<u64>>,
    stood_still: Cell<Duration>,
}

/// The strand of a test or a hook, of which only one runs at a time.
pub(crate) const SCRIPT: &str = "script";

impl Watching {
    pub fn set_debugger(&self, runtime: &Runtime, debugger: Option<Listener>) {
        self.debugger.replace(debugger);
        self.update_meter(runtime);
    }

    /// Starts a profile afresh or, with `false`, ends it. Returns the one that was being made.
    pub fn set_profiling(&self, runtime: &Runtime, is_on: bool) -> Option<Profile> {
        let made = self.profiler.replace(is_on.then(Profiler::default));
        self.update_meter(runtime);
        made.map(Profiler::finish)
    }

    fn update_meter(&self, runtime: &Runtime) {
        runtime.meter.set_watched(self.debugger.borrow().is_some(), self.profiler.borrow().is_some());
    }

    pub fn see(&self, runtime: &Runtime, sight: Sight) {
        match sight {
            Sight::Calls => self.profiler.borrow_mut().iter_mut().for_each(|profiler| profiler.follow(&runtime.meter)),
            Sight::Line { file, lines } => self.tell_debugger(runtime, || Moment::Line { path: file.path(), lines }),
            Sight::Turn => self.tell_debugger(runtime, || Moment::Turn),
            Sight::Fault(fault) => {
                // It is told again by each file that it passes through. A skip ends a test in this way too.
                let is_new = self.last_fault.replace(Some(fault.id())) != Some(fault.id());
                let is_stopped = fault.kind() == FaultKind::Stopped;
                if is_new && !(is_stopped && runtime.meter.running().is_some_and(|file| file.is_script())) {
                    let is_caught = !is_stopped && runtime.meter.would_catch();
                    self.tell_debugger(runtime, || Moment::Error { message: fault.message(), is_caught });
                }
            }
        }
    }

    pub fn tell_debugger<'a>(&self, runtime: &Runtime, moment: impl FnOnce() -> Moment<'a>) {
        let Some(debugger) = self.debugger.borrow().clone() else { return };
        if !self.is_telling.replace(true) {
            debugger(runtime, moment());
            self.is_telling.set(false);
        }
    }

    /// Runs `wait`, whose time counts against no observer's deadline.
    pub fn stand_still<T>(&self, runtime: &Runtime, wait: impl FnOnce() -> T) -> T {
        let (began, result) = (platform::now(), wait());
        let took = platform::now().saturating_sub(began);
        runtime.reloads.observers.put_off_deadlines(took);
        self.stood_still.update(|so_far| so_far + took);
        result
    }

    pub fn time_stood_still(&self) -> Duration {
        self.stood_still.get()
    }
}
