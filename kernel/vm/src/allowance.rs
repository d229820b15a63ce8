//! The time and the memory that compiling may take.
//!
//! Time is counted in steps and memory is estimated, both from the text alone. So a pack loads or
//! does not on every machine alike, and whether or not its files have been compiled before.

use std::time::Duration;

use crate::diagnostic::with_help;
use crate::limits::size;
use crate::meter::STEPS_A_SECOND;

/// What compiling some files may take together, and what it has taken so far.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    time: Duration,
    most_steps: usize,
    memory: usize,
    steps: usize,
    bytes: usize,
    /// The most that `bytes` has been while the present file was compiled.
    peak: usize,
}

/// What one file has taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effort {
    steps: usize,
    peak: usize,
    /// What its program holds.
    pub kept: usize,
}

impl Allowance {
    pub fn new(time: Duration, memory: usize) -> Self {
        let most_steps = (time.as_secs_f64() * STEPS_A_SECOND) as usize;
        Self { time, most_steps, memory, steps: 0, bytes: 0, peak: 0 }
    }

    /// For a file that has been compiled within another.
    pub(crate) fn unlimited() -> Self {
        Self::new(Duration::MAX, usize::MAX)
    }

    /// Whether a file has been refused for want of it. So would any other be.
    #[inline]
    pub fn is_used_up(&self) -> bool {
        self.steps > self.most_steps || self.peak > self.memory
    }

    /// What the programs hold that have been compiled within it.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize, bytes: usize) {
        self.steps = self.steps.saturating_add(steps);
        self.bytes = self.bytes.saturating_add(bytes);
        self.peak = self.peak.max(self.bytes);
    }

    /// All but so many bytes have been freed.
    pub(crate) fn free_down_to(&mut self, bytes: usize) {
        self.bytes = bytes;
    }

    /// Runs the compilation of one file, which gives its result and the bytes that this holds.
    pub(crate) fn for_a_file<T, E>(
        &mut self,
        compile: impl FnOnce(&mut Self) -> Result<(T, usize), E>,
    ) -> Result<(T, Effort), E> {
        let before = *self;
        self.peak = if self.is_used_up() { self.peak } else { self.bytes };
        let compiled = compile(self);
        self.bytes = before.bytes;
        let (result, kept) = compiled?;
        self.bytes += kept;
        Ok((result, Effort { steps: self.steps - before.steps, peak: self.peak - before.bytes, kept }))
    }

    /// Spends what a file has taken before, if there is that much left.
    pub(crate) fn spend_again(&mut self, effort: Effort) -> bool {
        let mut after = *self;
        after.spend(effort.steps, effort.peak);
        if !after.is_used_up() {
            self.spend(effort.steps, effort.kept);
        }
        !after.is_used_up()
    }

    /// Why no more can be compiled.
    pub(crate) fn refusal(&self) -> String {
        let budget = match self.steps > self.most_steps {
            true => format!("take longer to compile than its budget of {:?}", self.time),
            false => format!("need more to compile than its memory budget of {}", size(self.memory)),
        };
        let help = "split up a statement or a function that has thousands of closures or names, and move large tables into data files";
        with_help(format!("stopped here, since the pack's scripts would {budget}"), help)
    }
}
