//! Holds a call to its budgets, and keeps track of which file is running.
//!
//! Rhai lets `catch` and `map` swallow or soften its own limit errors. So an overrun is
//! latched here, thrown again at every later checkpoint, and judged by the latch.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rhai::{EvalContext, Position};

use super::file::{File, Site};
use super::program::Function;
use super::trace::{self, throw};
use super::value::Scales;
use super::{Outcome, Scene, Thrown};
use crate::budgets::{Budgets, size};
use crate::diagnostic::{Diagnostic, panic_text, with_help};

/// A call is weighed only once it has run this long: nothing grows large in less.
const FIRST_WEIGHING: Duration = Duration::from_millis(4);
/// Stack that one script function may need for its most deeply nested expression.
const RED_ZONE: usize = if cfg!(debug_assertions) { 1536 << 10 } else { 512 << 10 };
const STACK_SEGMENT: usize = 8 << 20;
/// How many runaway handlers one outer call can outlive, so that a loop around them still ends.
const PARDONS: u32 = 5;
/// Waiting for the disk is not a script's fault, up to a point.
const LONGEST_EXCUSE: Duration = Duration::from_secs(30);

pub(crate) struct Meter {
    pub budgets: Budgets,
    allowance: Cell<Duration>,
    started: Cell<Instant>,
    /// When the time is up or the next weighing is due, whichever is first.
    alarm: Cell<Instant>,
    /// Goes up with each weighing. A frame that is behind is weighed at its next checkpoint.
    round: Cell<u32>,
    frames: RefCell<Vec<Weight>>,
    /// The files that are running, innermost last, each with the position that called it.
    files: RefCell<Vec<(Arc<File>, Position)>>,
    /// The files that an error has passed through, for its backtrace.
    failed_in: RefCell<Vec<Arc<File>>>,
    latch: RefCell<Option<Latch>>,
    nesting: Cell<u32>,
    pardons: Cell<u32>,
    excused: Cell<Duration>,
}

#[derive(Clone, Copy)]
struct Weight {
    round: u32,
    bytes: usize,
}

struct Latch {
    message: String,
    file: Option<Arc<File>>,
    at: Position,
    cause: Overrun,
}

#[derive(Clone, Copy, PartialEq)]
enum Overrun {
    Time,
    /// Ends the outermost call, since each inner one would only run into it again.
    Depth,
    Other,
}

impl Meter {
    pub fn new(budgets: Budgets) -> Self {
        let now = Instant::now();
        let (allowance, round, frames, files, failed_in, latch, nesting, pardons, excused) = Default::default();
        let (started, alarm) = (Cell::new(now), Cell::new(now));
        Self { budgets, allowance, started, alarm, round, frames, files, failed_in, latch, nesting, pardons, excused }
    }

    /// The file whose code is running, if any is.
    pub fn running(&self) -> Option<Arc<File>> {
        self.files.borrow().last().map(|(file, _)| file.clone())
    }

    /// The file that reached a linked node.
    pub(super) fn file(&self) -> Arc<File> {
        self.running().expect("linked code only runs inside `within`")
    }

    /// The innermost place in `pack`'s own files that led to position `at` of the running one.
    pub fn site_in(&self, pack: &str, mut at: Position) -> Option<Site> {
        let files = self.files.borrow();
        let innermost = Site(files.last()?.0.program.source.clone(), at);
        for (file, called_at) in files.iter().rev() {
            if *file.pack == *pack && !at.is_none() {
                return Some(Site(file.program.source.clone(), at));
            }
            at = *called_at;
        }
        Some(innermost)
    }

    /// Whether a script is in the middle of a call.
    pub fn is_nested(&self) -> bool {
        !self.files.borrow().is_empty()
    }

    /// Whether all the files in the middle of a call are an extension's.
    pub fn is_in_scripts_only(&self) -> bool {
        self.files.borrow().iter().all(|(file, _)| file.extras.is_some())
    }

    /// Runs a call from Rust that starts at `now`, and turns whatever ends it into a diagnostic.
    /// Inside another such call it shares that one's `allowance`.
    pub fn run<T>(
        &self,
        scene: &dyn Scene,
        now: Instant,
        allowance: Duration,
        call: impl FnOnce() -> Outcome<T>,
    ) -> Result<T, Box<Diagnostic>> {
        let nesting = self.nesting.replace(self.nesting.get() + 1);
        if nesting == 0 {
            self.allowance.set(allowance);
            self.pardons.set(0);
            self.excused.set(Duration::ZERO);
            self.restart(now);
        }
        let (files, frames) = (self.files.borrow().len(), self.frames.borrow().len());
        let result = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
            let error = self.stop(format!("the script made Rhai panic: {}", panic_text(&*panic)), Position::NONE);
            self.files.borrow_mut().drain(files..).for_each(|(file, _)| file.owner.recover());
            self.frames.borrow_mut().truncate(frames);
            Err(error)
        });
        self.nesting.set(nesting);
        match result {
            Ok(value) if self.latch.borrow().is_none() => {
                if nesting == 0 {
                    self.failed_in.borrow_mut().clear();
                }
                Ok(value)
            }
            result => Err(self.diagnose(scene, result.err(), now, nesting == 0)),
        }
    }

    #[cold]
    fn diagnose(&self, scene: &dyn Scene, error: Option<Thrown>, began: Instant, outermost: bool) -> Box<Diagnostic> {
        let mut found = error.map(|error| trace::diagnose(scene.engine(), &error, &self.failed_in.borrow()));
        if outermost {
            self.failed_in.borrow_mut().clear();
        }
        if let Some(latch) = self.latch.take() {
            let mut latched = Diagnostic::error(&latch.message);
            // The error has the better backtrace, unless the script swallowed it and failed anew.
            if found.as_ref().is_none_or(|found| found.message != latched.message || found.place.is_none()) {
                if let Some(file) = &latch.file {
                    latched = latched.in_pack(&file.pack).at(trace::place(&file.program.source, latch.at));
                }
                found = Some(latched);
            }
            if !outermost && !self.pardon(latch.cause, began) {
                self.latch.replace(Some(latch));
            }
        }
        Box::new(found.unwrap_or_else(|| Diagnostic::error("the call was stopped")))
    }

    /// Whether the calls around an inner one that `began` then, and was stopped, may go on.
    fn pardon(&self, cause: Overrun, began: Instant) -> bool {
        match cause {
            Overrun::Other => true,
            Overrun::Time if began.elapsed() > self.allowance.get() / 2 && self.pardons.get() < PARDONS => {
                self.pardons.set(self.pardons.get() + 1);
                self.restart(Instant::now());
                true
            }
            Overrun::Time | Overrun::Depth => false,
        }
    }

    fn restart(&self, now: Instant) {
        self.started.set(now);
        self.alarm.set(now + FIRST_WEIGHING.min(self.allowance.get()));
    }

    /// Ends the running call in a way that no script can catch.
    pub fn stop(&self, message: String, at: Position) -> Thrown {
        self.latch(Overrun::Other, message, at)
    }

    fn latch(&self, cause: Overrun, message: String, at: Position) -> Thrown {
        let mut latch = self.latch.borrow_mut();
        throw(latch.get_or_insert_with(|| Latch { message, file: self.running(), at, cause }).message.clone(), at)
    }

    /// Fails if the running call has been stopped, so that it can have no further effect.
    pub fn check(&self) -> Outcome<()> {
        self.latch.borrow().as_ref().map_or(Ok(()), |latch| Err(throw(latch.message.clone(), Position::NONE)))
    }

    /// Runs `wait` without counting a long one against the running call.
    pub fn excuse<T>(&self, wait: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = wait();
        let waited = began.elapsed();
        if waited > self.allowance.get() / 10 && self.excused.get() < LONGEST_EXCUSE {
            self.excused.set(self.excused.get() + waited);
            self.started.set(self.started.get() + waited);
        }
        result
    }

    pub(super) fn within(&self, file: &Arc<File>, called_at: Position, call: impl FnOnce() -> Outcome) -> Outcome {
        self.files.borrow_mut().push((file.clone(), called_at));
        let result = call();
        self.files.borrow_mut().pop();
        if result.is_err() {
            let mut failed_in = self.failed_in.borrow_mut();
            if !failed_in.iter().any(|known| Arc::ptr_eq(known, file)) {
                failed_in.push(file.clone());
            }
        }
        result
    }

    /// Evaluates a function's body, whose parameters are in the context's scope.
    pub(super) fn frame(&self, context: &mut EvalContext, function: &Function) -> Outcome {
        let depth = self.frames.borrow().len();
        if depth >= self.budgets.call_depth {
            let message = format!("calls nest more than {depth} deep");
            return Err(self.latch(
                Overrun::Depth,
                with_help(message, "look for endless recursion"),
                function.position,
            ));
        }
        self.frames.borrow_mut().push(Weight { round: self.round.get(), bytes: 0 });
        // The outermost frame has only just been given the time.
        let result = if depth == 0 { Ok(()) } else { self.checkpoint(context, function.position) }.and_then(|()| {
            stacker::maybe_grow(RED_ZONE, STACK_SEGMENT, || {
                // The scope is not rewound, so that a top level's variables can be exported.
                #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
                context.eval_expression_tree_raw(&(&function.body).into(), false)
            })
        });
        self.frames.borrow_mut().pop();
        result.map(rhai::Dynamic::flatten).or_else(|error| match *error {
            rhai::EvalAltResult::Return(value, _) => Ok(value),
            _ => Err(error),
        })
    }

    pub(super) fn checkpoint(&self, context: &mut EvalContext, at: Position) -> Outcome<()> {
        self.check().map_err(|error| trace::placed(error, at))?;
        let now = Instant::now();
        if now >= self.alarm.get() {
            let allowance = self.allowance.get();
            if now.duration_since(self.started.get()) >= allowance {
                let message = format!("stopped after running for more than its budget of {allowance:?}");
                let help = "look for an endless loop, or spread long work over several ticks";
                return Err(self.latch(Overrun::Time, with_help(message, help), at));
            }
            self.round.set(self.round.get().wrapping_add(1));
            self.alarm.set(now + FIRST_WEIGHING);
        }
        let behind = self.frames.borrow().last().is_some_and(|frame| frame.round != self.round.get());
        if behind { self.weigh(context, now, at) } else { Ok(()) }
    }

    /// Adds up the running function's variables. Rhai's own size limits would do this on every
    /// `push`, which makes honest loops quadratic.
    #[cold]
    fn weigh(&self, context: &mut EvalContext, began: Instant, at: Position) -> Outcome<()> {
        let mut scales = Scales::new(&self.budgets);
        context.this_ptr().into_iter().for_each(|this| scales.add(this));
        let mut too_deep = Vec::new();
        for (name, _, value) in context.scope().iter_raw() {
            scales.add(value);
            too_deep.extend(std::mem::take(&mut scales.too_deep).then(|| name.to_owned()));
        }
        // Weighing takes at most a quarter of the time.
        self.alarm.set(self.alarm.get() + began.elapsed() * 4);

        if let Some(name) = too_deep.first() {
            for name in &too_deep {
                context.scope_mut().get_mut(name).into_iter().for_each(super::value::dismantle);
            }
            return Err(self.stop(format!("`{name}` is nested more than {} deep", self.budgets.value_depth), at));
        }
        let mut frames = self.frames.borrow_mut();
        if let Some(frame) = frames.last_mut() {
            *frame = Weight { round: self.round.get(), bytes: scales.bytes };
        }
        // Frames often hold the same value, as `this` or as a captured variable.
        let mut sizes: Vec<usize> = frames.iter().map(|frame| frame.bytes).collect();
        sizes.dedup();
        if sizes.into_iter().sum::<usize>() > self.budgets.memory {
            return Err(self.out_of_memory(at));
        }
        Ok(())
    }

    pub(super) fn out_of_memory(&self, at: Position) -> Thrown {
        let message = format!("stopped for needing more than its memory budget of {}", size(self.budgets.memory));
        self.stop(with_help(message, "look for a string, array or map that grows without end"), at)
    }
}
