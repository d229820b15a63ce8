//! Holds a call from the host to its budgets, and keeps track of what is running.
//!
//! A script cannot catch being stopped, but a host function can ignore an error. So an overrun is
//! latched here, and the machine asks again whenever a native function has returned.

mod footprint;
mod letters;
mod memory;
mod timing;
mod usage;

use std::cell::{Cell, RefCell, RefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use footprint::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES, footprint_of};
use memory::Memory;
use timing::Noting;
pub use timing::Timing;
pub(crate) use usage::STEPS_A_SECOND;
use usage::{HostCalls, Usage};

use super::machine::Stack;
use super::{Engine, Environment, Fault, FaultKind, File, Outcome, Owner, Trail, Value};
use crate::diagnostic::{Diagnostic, panic_text, with_help};
use crate::limits::{Limits, size};
use crate::{OwnerName, Writes};

/// Steps between two looks at the clock.
const FUEL: i64 = 4_096;
/// Filling this many new bytes counts as a step.
const BYTES_FILLED_A_STEP: usize = 64;
/// And so does being handed this many, since not every function on a string reads all of it.
const BYTES_SCANNED_A_STEP: usize = 1_024;
/// How many runaway handlers one outer call can outlive, so that a loop around them still ends.
const MOST_RESUMPTIONS: u32 = 5;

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
    clock: fn() -> Duration,
    last_reading: Cell<Duration>,
    allowance: Cell<Duration>,
    usage: RefCell<Option<Usage>>,
    host_calls: HostCalls,
    /// Of the calls before the one that `usage` is for.
    earlier_steps: Cell<u64>,
    noting: RefCell<Option<Noting>>,
    memory: Memory,
    strings: letters::KnownStrings,
    pub writes: Writes,
    /// Where a short string is put together.
    pub(crate) scratch: RefCell<String>,
    /// The machine's registers and frames, while a native function runs or nothing does.
    pub(crate) parked: RefCell<Stack>,
    /// The files that are running, innermost last, each with the index of its first frame.
    files: RefCell<Vec<(Arc<File>, usize)>>,
    latch: RefCell<Option<(Fault, Overrun)>>,
    /// Whether the latch holds anything, which is asked after every native function.
    is_latched: Cell<bool>,
    /// The fault that was last handed to one of Rhai's native functions, which may hand it back.
    pub(crate) handed_to_rhai: RefCell<Option<Fault>>,
    /// On its way from the machine's quick loop to the code just after it.
    pub(crate) left_by_a_leaf: Cell<Option<Fault>>,
    nesting: Cell<u32>,
    resumptions: Cell<u32>,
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
    /// It was stopped for using up its time or its steps.
    pub is_overrun: bool,
}

/// For a call whose result Rust refuses.
impl From<String> for FailedCall {
    fn from(message: String) -> Self {
        Self { problem: Diagnostic::error(message).into(), is_overrun: false }
    }
}

/// Calls from Rust.
impl Meter {
    /// Without `counts_time`, a call is stopped at the same step on every machine.
    pub fn new(engine: &Engine, counts_time: bool) -> Self {
        let (limits, clock) = (engine.limits, engine.platform.now);
        Self {
            limits,
            counts_time,
            is_watched: Cell::new(false),
            is_debugged: Cell::new(false),
            call_floor: Cell::new(0),
            fuel: Cell::new(FUEL),
            clock,
            last_reading: Cell::default(),
            allowance: Cell::new(limits.call_time),
            usage: RefCell::default(),
            host_calls: HostCalls::default(),
            earlier_steps: Cell::new(0),
            noting: RefCell::default(),
            memory: Memory::new(limits.memory),
            strings: Default::default(),
            scratch: RefCell::default(),
            writes: Writes::default(),
            parked: RefCell::default(),
            files: RefCell::default(),
            latch: RefCell::default(),
            is_latched: Cell::new(false),
            handed_to_rhai: RefCell::default(),
            left_by_a_leaf: Cell::default(),
            nesting: Cell::new(0),
            resumptions: Cell::new(0),
        }
    }

    /// Runs a call from Rust. Inside another such call it shares that one's `allowance`. Its time counts
    /// from `began` or, if the caller has not read the clock, from the first checkpoint.
    #[inline(always)]
    pub fn run<T>(
        &self,
        environment: &dyn Environment,
        began: Option<Duration>,
        allowance: Duration,
        call: impl FnOnce() -> Outcome<T>,
    ) -> Result<T, FailedCall> {
        let nesting = self.nesting.replace(self.nesting.get() + 1);
        let (mut used_before, mut was_in_host) = (0.0, false);
        if nesting == 0 {
            self.resumptions.set(0);
            self.restart(began, allowance);
        } else {
            was_in_host = self.set_in_host(false);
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
            Ok(_) => Err(self.fail(environment, self.latched(), used_before)),
            Err(fault) => Err(self.fail(environment, fault, used_before)),
        };
        if nesting > 0 {
            self.set_in_host(was_in_host);
        } else if let Some(owner) = environment.loading() {
            self.memory.hand_over(owner);
        }
        result
    }

    #[cold]
    fn fail(&self, environment: &dyn Environment, fault: Fault, used_before: f64) -> FailedCall {
        self.handed_to_rhai.take();
        self.burn(fault.steps_to_diagnose());
        let overrun = self.replace_latch(None).map(|(_, overrun)| overrun);
        if let Some(overrun) = overrun
            && self.nesting.get() > 0
            && !self.resume_outer_call(overrun, used_before)
        {
            self.replace_latch(Some((fault.clone(), overrun)));
        }
        FailedCall { problem: fault.diagnose(environment.engine()).into(), is_overrun: overrun == Some(Overrun::Time) }
    }

    /// After a nested handler is stopped, may its caller continue? Yes if the nested one used over
    /// half the time, and then the caller's time starts afresh.
    fn resume_outer_call(&self, overrun: Overrun, used_before: f64) -> bool {
        match overrun {
            Overrun::Other => true,
            Overrun::Time if !self.has_run_out(2.0 * used_before, 0) && self.resumptions.get() < MOST_RESUMPTIONS => {
                self.resumptions.set(self.resumptions.get() + 1);
                self.restart(Some(self.now()), self.allowance.get());
                true
            }
            Overrun::Time | Overrun::Depth => false,
        }
    }

    #[inline]
    fn restart(&self, began: Option<Duration>, allowance: Duration) {
        if !self.counts_time() {
            self.earlier_steps.set(self.all_steps());
        }
        self.fuel.set(FUEL);
        self.allowance.set(allowance);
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
        self.is_latched.set(true);
        self.latch.borrow_mut().get_or_insert_with(|| (Fault::new(FaultKind::Stopped, message), overrun)).0.clone()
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
        self.files.borrow().last().map(|(file, _)| file.clone())
    }

    /// Outermost first, each with the index of its first frame.
    pub(crate) fn running_files(&self) -> std::cell::Ref<'_, Vec<(Arc<File>, usize)>> {
        self.files.borrow()
    }

    /// Whether a script is in the middle of a call.
    #[inline]
    pub fn is_nested(&self) -> bool {
        !self.files.borrow().is_empty()
    }

    /// Whether all the files in the middle of a call are an extension's.
    pub fn is_in_scripts_only(&self) -> bool {
        self.files.borrow().iter().all(|(file, _)| file.is_script())
    }

    /// For a native function: the script's calls that led to it, as they concern `pack`.
    pub fn trail(&self, pack: &OwnerName) -> Trail {
        let (stack, mut calls) = (self.parked.borrow(), Vec::new());
        let mut frames = stack.frames();
        for (file, first) in self.files.borrow().iter().rev() {
            let (outer, own) = frames.split_at(frames.len().min(*first));
            calls.extend(own.iter().rev().map(|frame| frame.call_in(file)));
            frames = outer;
        }
        Trail::new(calls, pack)
    }

    /// Runs code of `file`, whose first frame will have the index `frame`.
    #[inline(always)]
    pub(crate) fn within<T>(&self, file: &Arc<File>, frame: usize, is_load: bool, run: impl FnOnce() -> T) -> T {
        let set_aside = if is_load { None } else { self.memory.enter(&file.owner) };
        self.files.borrow_mut().push((file.clone(), frame));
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
        let (usage, host_calls, allowance) = (self.usage.take(), self.host_calls.clone(), self.allowance.get());
        let (latch, fuel, steps) = (self.replace_latch(None), self.fuel.replace(FUEL), self.earlier_steps.get());
        let (nesting, resumptions, noting) = (self.nesting.replace(0), self.resumptions.get(), self.noting.take());
        let result = run();
        self.noting.replace(noting);
        self.usage.replace(usage);
        self.host_calls.set(host_calls);
        self.allowance.set(allowance);
        self.replace_latch(latch);
        self.fuel.set(fuel);
        self.earlier_steps.set(steps);
        self.nesting.set(nesting);
        self.resumptions.set(resumptions);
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
        self.usage.borrow().as_ref().map_or(0.0, |usage| usage.used(&self.host_calls, self.allowance.get()))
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
        let steps_before = (!self.counts_time()).then(|| self.all_steps());
        move |now| match steps_before {
            Some(before) => Duration::from_secs_f64((self.all_steps() - before) as f64 / usage::STEPS_A_SECOND),
            None => now.saturating_sub(began),
        }
    }

    fn all_steps(&self) -> u64 {
        let counted = self.usage.borrow().as_ref().map_or(0, |usage| usage.steps);
        self.earlier_steps.get() + counted + (FUEL - self.fuel.get()) as u64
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
        self.usage().steps += (FUEL - self.fuel.replace(FUEL)) as u64;
        if self.counts_time() {
            self.read_the_clock();
        } else {
            self.usage().first_reading.get_or_insert_with(|| self.now());
        }
        let has_steps_left = self.usage().steps_used(self.allowance.get()) < 1.0;
        let steps = self.usage().steps;
        if has_steps_left && !self.has_run_out(self.used(), steps) {
            return Ok(());
        }
        let message = format!("stopped after running for more than its budget of {:?}", self.allowance.get());
        let help = "look for an endless loop, or spread long work over several ticks";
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

    /// Brings the next checkpoint forward, since it cannot wait for thousands of slow steps.
    #[cold]
    pub fn expect_delay(&self) {
        self.usage().steps += (FUEL - self.fuel.replace(-1)) as u64;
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
        self.memory.allows_a_value_of(bytes).then(|| self.spend_on_a_copy(bytes)).ok_or_else(|| self.out_of_memory())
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
        if !self.memory.allows_a_value_of(growth) || total > self.limits.memory {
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
            Value::Array(_) | Value::Map(_) if value.size_as_dynamic() > self.limits.memory => {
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

    /// Looks at the clock and measures, as far as either is due. All of the calls' values have to be in `registers`.
    #[cold]
    pub(crate) fn catch_up(&self, loading: Option<&Arc<Owner>>, registers: &[Value]) -> Outcome<()> {
        if self.fuel.get() < 0 {
            self.checkpoint()?;
        }
        if self.memory.has_room_for(0) {
            return Ok(());
        }
        self.forget_letters();
        let mut running = Vec::from_iter(loading.cloned());
        for (file, _) in self.files.borrow().iter().filter(|_| loading.is_none()) {
            if !running.iter().any(|owner| Arc::ptr_eq(owner, &file.owner)) {
                running.push(file.owner.clone());
            }
        }
        if self.memory.measure_memory(&running, registers, loading.is_some()) {
            Ok(())
        } else {
            Err(self.out_of_memory())
        }
    }

    pub(crate) fn out_of_memory(&self) -> Fault {
        let message = format!("stopped for needing more than its memory budget of {}", size(self.limits.memory));
        self.stop(with_help(message, "look for a string, array or map that grows without end"))
    }
}
