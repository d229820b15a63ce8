//! Holds a call from the host to its budgets, and keeps track of what is running.
//!
//! A script cannot catch being stopped, but a host function can ignore an error. So an overrun is
//! latched here, and the machine asks again whenever a native function has returned.

mod footprint;
mod letters;
mod memory;
mod shares;
mod timing;
mod turns;
mod usage;

use std::cell::{Cell, RefCell, RefMut};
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
use usage::{FEWEST_IN_A_LOOP, HostCalls, Usage};

use super::machine::Stack;
use super::{Callback, Engine, Environment, Fault, FaultKind, File, Outcome, Owner, Trail, Value};
use crate::diagnostic::{Diagnostic, panic_text, with_help};
use crate::limits::{Limits, size};
use crate::{OwnerName, Writes};

/// Steps between two looks at the clock.
const FUEL: i64 = 4_096;
/// Filling this many new bytes counts as a step.
const BYTES_FILLED_A_STEP: usize = 64;
/// And so does being handed this many, since not every function on a string reads all of it.
const BYTES_SCANNED_A_STEP: usize = 1_024;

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

/// Time and steps.
impl Meter {
    /// The platform's clock.
    pub fn now(&self) -> Duration {
        self.last_reading.set((self.clock)());
        self.last_reading.get()
    }

    /// What [`now`](Self::now) last gave. No script runs for long without a reading.
    #[inline]
    pub fn last_reading(&self) -> Duration {
        self.last_reading.get()
    }

    /// The earliest that is known of the last outermost call. `None` if it ended before anyone read the clock.
    #[inline]
    pub fn first_reading(&self) -> Option<Duration> {
        self.usage.borrow().as_ref()?.first_reading
    }

    fn usage(&self) -> RefMut<'_, Usage> {
        RefMut::map(self.usage.borrow_mut(), Option::get_or_insert_default)
    }

    #[cold]
    fn note_reading(&self, now: Duration) {
        self.usage().note_reading(now, &self.host_calls, self.allowance.get());
    }

    #[cold]
    fn read_the_clock(&self) {
        self.note_reading(self.now());
    }

    fn used(&self) -> f64 {
        self.usage.borrow().as_ref().map_or(0.0, |usage| match self.counts_time() {
            true => usage.used(&self.host_calls, self.allowance.get()),
            false => usage.steps_used(self.allowance.get()),
        })
    }

    /// A watched script runs slower, and may stand still for minutes.
    #[inline]
    fn counts_time(&self) -> bool {
        if self.is_watched() {
            return false;
        }
        self.counts_time
    }

    /// Counts steps, and says whether a [`checkpoint`](Self::checkpoint) is due.
    #[inline(always)]
    pub(crate) fn burn(&self, steps: usize) -> bool {
        self.fuel.set(self.fuel.get() - steps as i64);
        self.fuel.get() < 0
    }

    /// Whether so many steps can be counted before a checkpoint is due.
    #[inline(always)]
    pub(crate) fn has_fuel_for(&self, steps: usize) -> bool {
        self.fuel.get() >= steps as i64
    }

    /// Starts measuring work that spans several calls. What it returns gives the time since `began`
    /// or, if budgets count only steps, the time that the steps since then stand for.
    pub fn stopwatch(&self, began: Duration) -> impl Fn(Duration) -> Duration {
        let steps_before = (!self.counts_time()).then(|| self.steps());
        move |now| match steps_before {
            Some(before) => Duration::from_secs_f64((self.steps() - before) as f64 / usage::STEPS_A_SECOND),
            None => now.saturating_sub(began),
        }
    }

    /// Of all calls so far.
    #[inline]
    pub fn steps(&self) -> u64 {
        (self.steps_when_empty.get() - self.fuel.get()) as u64
    }

    /// Moves the next checkpoint.
    #[inline]
    fn refuel(&self, fuel: i64) {
        self.steps_when_empty.update(|steps| steps + fuel - self.fuel.replace(fuel));
    }

    /// Counts the steps that stand for this much time.
    pub fn spend_time(&self, time: Duration) -> Outcome<()> {
        self.work((time.as_secs_f64() * usage::STEPS_A_SECOND).min(1e12) as usize)
    }

    /// Counts a pass over a string or a blob of this length.
    #[inline(always)]
    pub fn scan(&self, bytes: usize) {
        self.burn(bytes / BYTES_SCANNED_A_STEP);
    }

    /// Counts steps, and stops a call that has had its time.
    #[inline(always)]
    pub fn work(&self, steps: usize) -> Outcome<()> {
        if self.burn(steps) { self.checkpoint() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn checkpoint(&self) -> Outcome<()> {
        let (steps, allowance) = (self.steps() - self.first_step.get(), self.allowance.get());
        self.refuel(FUEL);
        self.usage().steps = steps;
        let may_be_held_up = !self.counts_time && !self.is_watched() && self.host_calls.count.get() >= FEWEST_IN_A_LOOP;
        if self.counts_time() || may_be_held_up {
            self.read_the_clock();
        } else {
            self.usage().first_reading.get_or_insert_with(|| self.now());
        }
        let has_steps_left = self.usage().steps_used(allowance) < 1.0;
        let used = self.used();
        let help = if !has_steps_left || self.has_run_out(used, steps) {
            "look for an endless loop, or spread long work over several ticks"
        } else if may_be_held_up && self.usage().is_held_up_by(&self.host_calls, allowance) {
            "the clock has ended this loop around a slow function of the host's, so this game may now differ from \
             other players'; the host can prevent that by declaring what the function `costs`"
        } else {
            if used < 0.5 {
                self.files.borrow_mut().iter_mut().rev().take_while(|it| !it.is_long).for_each(|it| it.is_long = true);
            }
            return Ok(());
        };
        // One that was entered before half of the time was gone, and is still running, has used the most.
        let spender = self.files.borrow().iter().rfind(|it| it.is_long).map(|it| it.file.pack.clone());
        self.spender.set(spender);
        let message = format!("stopped after running for more than its budget of {allowance:?}");
        Err(self.latch(Overrun::Time, with_help(message, help)))
    }

    /// Runs the host's own code, or a wait for the disk, whose time is not the script's.
    #[inline(always)]
    pub fn without_timing<T>(&self, run: impl FnOnce() -> T) -> T {
        let was_in_host = self.set_in_host(true);
        let result = run();
        self.set_in_host(was_in_host);
        self.host_calls.count.update(|count| count + 1);
        if self.host_calls.count.get().is_multiple_of(32) {
            self.expect_delay();
        }
        result
    }

    /// Brings the next checkpoint forward, since it cannot wait for thousands of slow steps. Where only
    /// steps count, those that are left until then stand for the delay.
    #[cold]
    pub fn expect_delay(&self) {
        if self.counts_time { self.refuel(-1) } else { self.fuel.update(|fuel| fuel.min(-1)) }
    }

    /// Returns what it was before.
    #[inline(always)]
    fn set_in_host(&self, is_in_host: bool) -> bool {
        if self.host_calls.are_timed.get() {
            self.read_the_clock();
        }
        self.host_calls.is_inside.replace(is_in_host)
    }
}

/// Memory.
impl Meter {
    /// Pays for memory that has been allocated, and for the time that it took to fill.
    #[inline(always)]
    pub(crate) fn spend(&self, bytes: usize) {
        self.memory.spend(bytes);
        self.burn(bytes / BYTES_FILLED_A_STEP);
    }

    /// Pays for the copy that a write to a shared value takes. A snapshot of the game shares every
    /// value, and must not change the step at which a call is stopped. So copies have a count of their own.
    #[inline]
    pub(crate) fn spend_on_a_copy(&self, bytes: usize) {
        if self.counts_time() && self.noting.borrow().is_none() {
            return self.spend(bytes);
        }
        self.memory.spend(bytes);
        if self.usage().count_copy((bytes / BYTES_FILLED_A_STEP) as u64, self.allowance.get()) {
            self.expect_delay();
        }
    }

    /// As [`spend_on_a_copy`](Self::spend_on_a_copy), before the copy is made, and unless it is too large.
    pub(crate) fn afford_a_copy(&self, bytes: usize) -> Outcome<()> {
        self.allows_a_value_of(bytes).then(|| self.spend_on_a_copy(bytes)).ok_or_else(|| self.out_of_memory())
    }

    /// As [`spend`](Self::spend), unless a checkpoint or a measurement would then be due.
    #[inline(always)]
    pub(crate) fn spend_if_nothing_is_due(&self, bytes: usize) -> bool {
        let has_room = self.memory.has_room_for(bytes) && self.has_fuel_for(bytes / BYTES_FILLED_A_STEP);
        if has_room {
            self.spend(bytes);
        }
        has_room
    }

    /// Whether this much can be spent before a measurement is due.
    #[inline(always)]
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.memory.has_room_for(bytes)
    }

    /// As [`spend`](Self::spend), unless that would make a measurement due.
    #[inline(always)]
    pub(crate) fn try_spend(&self, bytes: usize) -> bool {
        let has_room = self.memory.has_room_for(bytes);
        if has_room {
            self.memory.spend(bytes);
        }
        has_room
    }

    /// Pays for `growth` before it is allocated, unless the value would then be too large at `total`, or time is up.
    pub fn afford(&self, growth: usize, total: usize) -> Outcome<()> {
        if !self.allows_a_value_of(growth) || total > self.memory_left() {
            return Err(self.out_of_memory());
        }
        self.spend(growth);
        self.work(0)
    }

    /// Pays for a value that has come from Rust, unless it is a copy of one that was paid for.
    #[inline]
    pub(crate) fn receive(&self, value: &Value) -> Outcome<()> {
        let is_new = match value {
            Value::Text(text) => text.strong_count() == 1,
            Value::Array(items) => !items.is_shared(),
            // The usual payload needs no measuring.
            Value::Map(map) if !map.is_shared() && map.len() <= 8 && map.values().iter().all(Value::is_plain) => {
                self.memory.spend(2 * HEADER_BYTES + 8 * (ITEM_BYTES + KEY_BYTES));
                return self.check_depth(value, 0);
            }
            Value::Map(map) => !map.is_shared(),
            Value::Foreign(_) => true,
            _ => return Ok(()),
        };
        if is_new {
            self.memory.spend(HEADER_BYTES.saturating_add(value.size_as_dynamic()).min(self.limits.memory));
        }
        self.check_depth(value, 0)
    }

    /// Refuses a value that Rust could not copy within the memory budget, since it repeats its parts so often.
    #[inline]
    pub fn check_size(&self, value: &Value) -> Outcome<()> {
        self.measure(value)?;
        match value {
            Value::Array(_) | Value::Map(_) if value.size_as_dynamic() > self.memory_left() => {
                Err(self.out_of_memory())
            }
            _ => Ok(()),
        }
    }

    /// Refuses a value that would be too deep inside this many arrays and maps.
    #[inline(always)]
    pub(crate) fn check_depth(&self, value: &Value, levels: usize) -> Outcome<()> {
        if value.depth() + levels <= self.limits.value_depth { Ok(()) } else { self.check_exact_depth(value, levels) }
    }

    #[cold]
    fn check_exact_depth(&self, value: &Value, levels: usize) -> Outcome<()> {
        // It may have lost its deepest part since. Measuring finds that out.
        self.measure(value)?;
        value.size();
        if value.depth() + levels <= self.limits.value_depth {
            return Ok(());
        }
        let message = format!("a value is nested more than {} deep, which is its budget", self.limits.value_depth);
        Err(self.stop(with_help(message, "look for an array or a map that is put inside itself, again and again")))
    }

    #[inline(always)]
    pub(crate) fn is_anything_due(&self) -> bool {
        self.fuel.get() < 0 || !self.memory.has_room_for(0)
    }

    /// Looks at the clock and measures, as far as either is due. All of the calls' values have to be on the stack.
    #[cold]
    pub(crate) fn catch_up(&self, environment: &dyn Environment, stack: &Stack) -> Outcome<()> {
        if self.fuel.get() < 0 {
            self.checkpoint()?;
        }
        if self.memory.has_room_for(0) {
            return Ok(());
        }
        self.forget_letters();
        let files = self.files.borrow();
        let part = |(index, it): (usize, &RunningFile)| {
            (it.file.owner.clone(), stack.registers_of(it.first_frame, files.get(index + 1).map(|it| it.first_frame)))
        };
        let running = match environment.loading() {
            Some(owner) => vec![(owner.clone(), stack.registers_of(0, None))],
            None => files.iter().enumerate().map(part).collect(),
        };
        match self.memory.measure_memory(environment, &running) {
            None => Ok(()),
            Some(owner) if running.last().is_some_and(|(last, _)| Arc::ptr_eq(last, owner)) => {
                Err(self.out_of_memory())
            }
            Some(owner) => {
                self.memory.expect_measurement();
                let message =
                    format!("stopped, since `{}`, which has called it, is over its memory budget", owner.name);
                Err(self.latch_fault(Overrun::Other, Fault::new(FaultKind::Stopped, message).passed_on()))
            }
        }
    }

    /// Counts a new owner towards the total, with the bytes that it holds beside its variables.
    pub fn welcome(&self, owner: &Owner, beside: usize) {
        self.memory.welcome(owner, beside);
    }

    /// The most that the running code's owner may hold.
    #[inline]
    fn memory_left(&self) -> usize {
        if self.memory.is_alike_for_all() { self.limits.memory } else { self.memory_of_the_running().1 }
    }

    /// Its budget, and how much of that the total leaves to it.
    #[cold]
    fn memory_of_the_running(&self) -> (usize, usize) {
        let files = self.files.borrow();
        let owner = files.last().map(|running| &running.file.owner).filter(|_| !self.memory.is_alike_for_all());
        let budget = owner.map_or(self.limits.memory, |owner| self.limits_of(owner).memory);
        (budget, owner.map_or(budget, |owner| self.memory.allowed_to(owner)))
    }

    fn allows_a_value_of(&self, bytes: usize) -> bool {
        self.memory.allows_a_value_of(bytes) && bytes <= self.memory_left()
    }

    pub(crate) fn out_of_memory(&self) -> Fault {
        let (budget, left) = self.memory_of_the_running();
        if left < budget {
            // Others may have let go of something since they were measured.
            self.memory.expect_measurement();
            let total = size(self.limits.total_memory);
            let message =
                format!("stopped for needing more than is left of the memory budget of {total} for all packs");
            return self.stop(with_help(message, "`status` shows what each pack holds"));
        }
        let message = format!("stopped for needing more than its memory budget of {}", size(budget));
        self.stop(with_help(message, "look for a string, array or map that grows without end"))
    }
}
