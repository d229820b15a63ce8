//! Holds a call from the host to its budgets, and keeps track of what is running.
//!
//! A script cannot catch being stopped, but a host function can ignore an error. So an overrun is
//! latched here, and the machine asks again whenever a native function has returned.

mod footprint;
mod letters;
mod memory;
mod paying;
mod shares;
mod steps;
mod timing;
mod turns;
mod usage;

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use footprint::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES, footprint_of};
use memory::Memory;
pub(crate) use memory::MemoryAccount;
pub use shares::Standing;
pub(crate) use shares::TimeAccount;
use timing::Noting;
pub use timing::Timing;
use turns::NOBODY;
pub(crate) use usage::STEPS_A_SECOND;
use usage::{HostCalls, Usage};

use super::machine::Stack;
use super::{Callback, Engine, Environment, Fault, FaultKind, File, Outcome, Owner, Trail};
use crate::diagnostic::{Diagnostic, panic_text, with_help};
use crate::limits::Limits;
use crate::{OwnerName, Writes};

/// Steps between two looks at the clock.
const FUEL: i64 = 4_096;

/// A browser keeps the calls of Rust's functions on a stack of its own, which can be neither measured nor grown,
/// and whose overflow ends the module. So what takes Rust to call a script may only nest this deep there.
pub(crate) const MOST_RUNS: Option<usize> = if cfg!(target_family = "wasm") { Some(120) } else { None };

pub struct Meter {
    pub limits: Limits,
    /// Whether budgets count wall time as well as steps.
    counts_time: bool,
    is_watched: Cell<bool>,
    is_debugged: Cell<bool>,
    /// The index of the first frame of the innermost call from Rust.
    call_floor: Cell<usize>,
    /// Steps until the next checkpoint.
    fuel: Cell<i64>,
    /// What [`steps`](Self::steps) will be when the fuel is used up.
    steps_when_empty: Cell<i64>,
    clock: fn() -> Duration,
    last_reading: Cell<Duration>,
    /// The address of the owner whose allowance is in use.
    owner: Cell<usize>,
    allowance: Cell<Duration>,
    usage: RefCell<Option<Usage>>,
    host_calls: HostCalls,
    /// The steps that do not count against the allowance.
    first_step: Cell<u64>,
    /// The allowance has started afresh, after a runaway handler of the same owner.
    has_resumed: Cell<bool>,
    suspended: RefCell<Vec<turns::Suspended>>,
    round: shares::Round,
    noting: RefCell<Option<Noting>>,
    /// How often it has been asked whether time has run out, since the noting began.
    questions: Cell<u64>,
    /// What was noted earlier answers that, in place of the clock.
    is_clock_given: Cell<bool>,
    memory: Memory,
    strings: letters::KnownStrings,
    pub writes: Writes,
    /// Where a short string is put together.
    pub(crate) scratch: RefCell<String>,
    /// The machine's registers and frames, while a native function runs or nothing does.
    pub(crate) parked: RefCell<Stack>,
    /// Innermost last.
    files: RefCell<Vec<RunningFile>>,
    /// The pack whose code has used up the time of the call that has just been stopped.
    spender: Cell<Option<OwnerName>>,
    latch: RefCell<Option<(Fault, Overrun)>>,
    /// Whether the latch holds anything, which is asked after every native function.
    is_latched: Cell<bool>,
    /// The fault that was last handed to one of Rhai's native functions, which may hand it back.
    pub(crate) handed_to_rhai: RefCell<Option<Fault>>,
    /// On its way from the machine's quick loop to the code just after it.
    pub(crate) left_by_a_leaf: Cell<Option<Fault>>,
    nesting: Cell<u32>,
    /// How many runs of the machine are inside one another. They are only counted on the web.
    pub(crate) runs: Cell<usize>,
}

pub(crate) struct RunningFile {
    pub file: Arc<File>,
    pub first_frame: usize,
    /// It was entered before half of the allowance was gone.
    is_long: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Overrun {
    Time,
    /// Ends the outermost call, since each inner one would only run into it again.
    Depth,
    Other,
}

/// A call from Rust that has failed.
pub struct FailedCall {
    pub problem: Box<Diagnostic>,
    /// It was stopped for using up its time or its steps, most of them by itself.
    pub is_overrun: bool,
    pub culprit: Culprit,
}

/// Whose code a call has failed in.
pub enum Culprit {
    /// In that of the pack whose function Rust has called.
    Itself,
    /// In or below a function of another pack.
    Called { function: Callback, by: Arc<Owner> },
    /// The fault was only [passed on](Fault::passed_on).
    Elsewhere,
}

/// For a call whose result Rust refuses.
impl From<String> for FailedCall {
    fn from(message: String) -> Self {
        Self { problem: Diagnostic::error(message).into(), is_overrun: false, culprit: Culprit::Itself }
    }
}

/// Calls from Rust.
impl Meter {
    /// Without `counts_time`, a call is stopped at the same step on every machine.
    pub fn new(engine: &Engine, counts_time: bool) -> Self {
        Self::with_limits(engine, engine.limits, counts_time)
    }

    pub fn with_limits(engine: &Engine, limits: Limits, counts_time: bool) -> Self {
        let meter = Self {
            limits,
            counts_time,
            is_watched: Cell::new(false),
            is_debugged: Cell::new(false),
            call_floor: Cell::new(0),
            fuel: Cell::new(FUEL),
            steps_when_empty: Cell::new(FUEL),
            clock: engine.platform.now,
            last_reading: Cell::default(),
            owner: Cell::new(NOBODY),
            allowance: Cell::new(limits.call_time),
            usage: RefCell::default(),
            host_calls: HostCalls::default(),
            first_step: Cell::new(0),
            has_resumed: Cell::new(false),
            suspended: RefCell::default(),
            round: Default::default(),
            noting: RefCell::default(),
            questions: Cell::new(0),
            is_clock_given: Cell::new(false),
            memory: Memory::new(&limits),
            strings: Default::default(),
            scratch: RefCell::default(),
            writes: Writes::default(),
            parked: RefCell::default(),
            files: RefCell::default(),
            spender: Cell::default(),
            latch: RefCell::default(),
            is_latched: Cell::new(false),
            handed_to_rhai: RefCell::default(),
            left_by_a_leaf: Cell::default(),
            nesting: Cell::new(0),
            runs: Cell::new(0),
        };
        meter.begin_round();
        meter
    }

    #[inline]
    pub fn limits_of<'a>(&'a self, owner: &'a Owner) -> &'a Limits {
        owner.limits.as_ref().unwrap_or(&self.limits)
    }

    /// Runs a call from Rust. Its time counts from `began` or, if the caller has not read the clock, from the
    /// first checkpoint. Inside another call it shares that one's allowance, unless the two have different owners.
    #[inline(always)]
    pub fn run<T>(
        &self,
        environment: &dyn Environment,
        began: Option<Duration>,
        (owner, allowance): (Option<&Owner>, Duration),
        call: impl FnOnce() -> Outcome<T>,
    ) -> Result<T, FailedCall> {
        let nesting = self.nesting.replace(self.nesting.get() + 1);
        let owner = owner.map_or(NOBODY, |owner| std::ptr::from_ref(owner).addr());
        let (mut used_before, mut was_in_host, mut switched) = (0.0, false, None);
        if nesting == 0 {
            self.begin(owner, began, allowance);
        } else {
            was_in_host = self.set_in_host(false);
            switched = self.switch_to(owner, began, allowance);
            used_before = self.used();
        }
        let (files, height) = (self.files.borrow().len(), self.parked.borrow().height());
        let outer_floor = self.call_floor.replace(height.frames);
        let result = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
            self.files.borrow_mut().truncate(files);
            self.parked.borrow_mut().cut_back(height);
            Err(self.stop(format!("the script made the evaluator panic: {}", panic_text(&*panic))))
        });
        self.nesting.set(nesting);
        self.call_floor.set(outer_floor);
        let result = match result {
            Ok(value) if !self.is_latched.get() => Ok(value),
            Ok(_) => Err(self.fail(environment, self.latched(), used_before, switched.is_some())),
            Err(fault) => Err(self.fail(environment, fault, used_before, switched.is_some())),
        };
        if nesting > 0 {
            switched.into_iter().for_each(|switched| self.switch_back(switched));
            self.set_in_host(was_in_host);
        } else if let Some(owner) = environment.loading() {
            self.memory.hand_over(owner);
        }
        result
    }

    #[cold]
    fn fail(&self, environment: &dyn Environment, fault: Fault, used_before: f64, has_own_time: bool) -> FailedCall {
        self.handed_to_rhai.take();
        self.burn(fault.steps_to_diagnose());
        let overrun = self.replace_latch(None).map(|(_, overrun)| overrun);
        let is_overrun = overrun == Some(Overrun::Time) && !self.has_run_out(2.0 * used_before, 0);
        let ends_the_outer_call = self.nesting.get() > 0
            && match overrun {
                Some(Overrun::Time) => !(has_own_time || is_overrun && self.resume_once()),
                overrun => overrun == Some(Overrun::Depth),
            };
        let spender = self.spender.take();
        let culprit = fault.culprit(spender.as_deref());
        if let Some(overrun) = overrun.filter(|_| ends_the_outer_call) {
            self.replace_latch(Some((fault.clone(), overrun)));
        }
        FailedCall { problem: fault.diagnose(environment.engine()).into(), is_overrun, culprit }
    }

    /// A call outlives one runaway handler that shares its allowance, which then starts afresh.
    fn resume_once(&self) -> bool {
        let is_the_first = !self.has_resumed.get();
        if is_the_first {
            self.begin(self.owner.get(), Some(self.now()), self.allowance.get());
            self.has_resumed.set(true);
        }
        is_the_first
    }

    /// Starts an allowance.
    #[inline]
    fn begin(&self, owner: usize, began: Option<Duration>, allowance: Duration) {
        self.first_step.set(self.steps());
        self.refuel(FUEL);
        self.owner.set(owner);
        self.allowance.set(allowance);
        self.has_resumed.set(false);
        self.host_calls.set(HostCalls::default());
        *self.usage.borrow_mut() = None;
        if let Some(began) = began {
            self.note_reading(began);
        }
    }

    /// Ends the running call in a way that no script can catch.
    pub fn stop(&self, message: String) -> Fault {
        self.latch(Overrun::Other, message)
    }

    #[cold]
    fn latch(&self, overrun: Overrun, message: String) -> Fault {
        self.latch_fault(overrun, Fault::new(FaultKind::Stopped, message))
    }

    fn latch_fault(&self, overrun: Overrun, fault: Fault) -> Fault {
        self.is_latched.set(true);
        self.latch.borrow_mut().get_or_insert((fault, overrun)).0.clone()
    }

    fn replace_latch(&self, new: Option<(Fault, Overrun)>) -> Option<(Fault, Overrun)> {
        self.is_latched.set(new.is_some());
        self.latch.replace(new)
    }

    #[cold]
    fn latched(&self) -> Fault {
        self.latch.borrow().as_ref().expect("the call has been stopped").0.clone()
    }

    /// Fails if the running call has been stopped, so that it can have no further effect.
    #[inline]
    pub fn check(&self) -> Outcome<()> {
        if self.is_latched.get() { Err(self.latched()) } else { Ok(()) }
    }
}

/// What is running.
impl Meter {
    /// The file whose code is running, if any is.
    pub fn running(&self) -> Option<Arc<File>> {
        self.files.borrow().last().map(|running| running.file.clone())
    }

    /// Outermost first.
    pub(crate) fn running_files(&self) -> std::cell::Ref<'_, Vec<RunningFile>> {
        self.files.borrow()
    }

    /// How many files are in the middle of a call.
    pub fn depth(&self) -> usize {
        self.files.borrow().len()
    }

    /// Whether this is inside [`run`](Self::run), and so under budgets.
    pub fn is_in_a_call(&self) -> bool {
        self.nesting.get() > 0
    }

    /// Whether a script is in the middle of a call.
    #[inline]
    pub fn is_nested(&self) -> bool {
        !self.files.borrow().is_empty()
    }

    /// Whether all the files in the middle of a call are an extension's.
    pub fn is_in_scripts_only(&self) -> bool {
        self.files.borrow().iter().all(|running| running.file.is_script())
    }

    /// For a native function: the script's calls that led to it, as they concern `pack`.
    pub fn trail(&self, pack: &OwnerName) -> Trail {
        let (stack, mut calls) = (self.parked.borrow(), Vec::new());
        let mut frames = stack.frames();
        for RunningFile { file, first_frame, .. } in self.files.borrow().iter().rev() {
            let (outer, own) = frames.split_at(frames.len().min(*first_frame));
            calls.extend(own.iter().rev().map(|frame| frame.call_in(file)));
            frames = outer;
        }
        Trail::new(calls, pack)
    }

    /// Runs code of `file`, whose first frame will have the index `frame`.
    #[inline(always)]
    pub(crate) fn within<T>(&self, file: &Arc<File>, frame: usize, is_load: bool, run: impl FnOnce() -> T) -> T {
        let set_aside = if is_load { None } else { self.memory.enter(&file.owner) };
        self.files.borrow_mut().push(RunningFile { file: file.clone(), first_frame: frame, is_long: false });
        let result = run();
        self.files.borrow_mut().pop();
        if let Some(set_aside) = set_aside {
            self.memory.leave(set_aside);
        }
        result
    }

    pub(crate) fn too_many_calls(&self) -> Fault {
        let message = format!("calls nest more than {} deep", self.limits.call_depth);
        self.latch(Overrun::Depth, with_help(message, "look for endless recursion"))
    }

    pub(crate) fn too_many_runs(&self) -> Fault {
        let most = self.runs.get();
        let message =
            format!("callbacks and calls between files nest more than {most} deep, which a browser has no room for");
        self.latch(Overrun::Depth, with_help(message, "look for endless recursion"))
    }
}

/// Debugging.
impl Meter {
    /// Whether the machine tells its environment of each call and each fault.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.is_watched.get()
    }

    /// Whether it tells of each line too.
    #[inline]
    pub(crate) fn is_debugged(&self) -> bool {
        self.is_debugged.get()
    }

    pub fn set_watched(&self, by_a_debugger: bool, by_a_profiler: bool) {
        self.is_debugged.set(by_a_debugger);
        self.is_watched.set(by_a_debugger || by_a_profiler);
    }

    pub(crate) fn call_floor(&self) -> usize {
        self.call_floor.get()
    }

    /// Runs calls with budgets of their own, as if the running one did not exist. That may have been stopped.
    pub fn apart<T>(&self, run: impl FnOnce() -> T) -> T {
        let (outer, steps, latch) = (self.suspend(), self.steps(), self.replace_latch(None));
        let (nesting, noting, questions) = (self.nesting.replace(0), self.noting.take(), self.questions.get());
        let result = run();
        self.nesting.set(nesting);
        self.noting.replace(noting);
        self.questions.set(questions);
        self.replace_latch(latch);
        self.steps_when_empty.set(steps as i64 + self.fuel.get());
        self.resume(outer);
        result
    }
}
