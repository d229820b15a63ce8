//! The register machine.
//!
//! All running calls share one [`Stack`] on the heap: a window of registers and a [`Frame`] for each.
//! [`execute`](Machine::execute) carries out the instructions of one file. It takes the usual case of
//! each at once, such as adding two ints, and leaves all else to [`general`](Machine::general).
//! A call within a file only pushes a frame. One into another file, or from the library, starts the
//! loop again further up the same stack.

mod call;
mod execute;
mod general;
mod iterate;
mod method;
mod missing;
mod native;
mod numbers;
mod operators;
mod pause;
mod place;
mod shortcut;
mod watched;
mod window;

use std::sync::Arc;

pub(crate) use call::{Entry, RED_ZONE, This};
pub(crate) use native::Receiver;
pub(crate) use pause::{OpenCall, Reopened};

use super::fault::TracedCall;
use super::op::{NOWHERE, Register};
use super::program::Function;
use super::{Engine, Environment, File, Meter, Outcome, Owner, Value};

/// In place of an index into the stack.
const NONE: u32 = u32::MAX;

pub(crate) struct Machine<'a> {
    pub environment: &'a dyn Environment,
    pub engine: &'a Engine,
    pub meter: &'a Meter,
    loading: Option<&'a Arc<Owner>>,
    stack: Stack,
}

#[derive(Default)]
pub(crate) struct Stack {
    registers: Vec<Value>,
    frames: Vec<Frame>,
    /// The end of the registers that Rust code has reserved above the frames.
    reserved: usize,
}

/// One call. Its numbers other than `function` and `pc` are indexes into the stack's registers.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    function: u32,
    /// The next instruction. Only up to date while the frame is not in the quick loop.
    pc: u32,
    /// Where its register 0 is.
    base: u32,
    /// The registers from `start` to `end` are cleared when it ends.
    start: u32,
    end: u32,
    /// Where the caller wants the result.
    result: u32,
    /// Where the closure that is running is held.
    closure: u32,
    /// Where `this` is. Often that is the caller's own variable.
    this: u32,
    first_temporary: Register,
    this_is_constant: bool,
    /// It was called as `f!()`.
    sees_caller: bool,
}

/// The running call.
pub(crate) struct Here<'a> {
    file: &'a Arc<File>,
    frame: Frame,
}

/// How high the stack was at some moment.
pub(crate) struct Height {
    pub frames: usize,
    reserved: usize,
}

impl Stack {
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    pub fn height(&self) -> Height {
        Height { frames: self.frames.len(), reserved: self.reserved }
    }

    /// Forgets the calls that a panic has left behind.
    pub fn cut_back(&mut self, height: Height) {
        self.frames.truncate(height.frames);
        self.reserved = height.reserved;
        let first_free = self.first_free();
        self.registers.iter_mut().skip(first_free).for_each(|register| register.set(Value::Unit));
    }

    #[inline]
    fn first_free(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.end as usize).max(self.reserved)
    }
}

impl Frame {
    /// The instruction that is running.
    fn instruction(&self, function: &Function) -> u32 {
        self.pc.saturating_sub(1).max(function.entry)
    }

    pub fn call_in(&self, file: &Arc<File>) -> TracedCall {
        let instruction = self.instruction(file.program.function(self.function));
        TracedCall {
            file: file.clone(),
            function: self.function,
            at: file.program.code.positions[instruction as usize],
        }
    }
}

impl Here<'_> {
    #[inline(always)]
    fn slot(&self, register: Register) -> usize {
        self.frame.base as usize + usize::from(register)
    }

    #[inline(always)]
    fn result_slot(&self, register: Register) -> u32 {
        if register == NOWHERE { NONE } else { self.frame.base + u32::from(register) }
    }
}

impl<'a> Machine<'a> {
    /// Takes up the environment's stack, on which outer calls may be waiting for a native function.
    #[inline]
    pub fn new(environment: &'a dyn Environment) -> Self {
        let meter = environment.meter();
        let mut stack = meter.parked.take();
        stack.frames.reserve(1);
        Self { environment, engine: environment.engine(), meter, loading: environment.loading(), stack }
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    #[inline(always)]
    pub fn at(&self, slot: usize) -> &Value {
        &self.stack.registers[slot]
    }

    #[inline(always)]
    pub fn at_mut(&mut self, slot: usize) -> &mut Value {
        &mut self.stack.registers[slot]
    }

    #[inline(always)]
    fn values(&self, first: usize, count: usize) -> &[Value] {
        &self.stack.registers[first..first + count]
    }

    #[inline(always)]
    pub fn values_mut(&mut self, first: usize, count: usize) -> &mut [Value] {
        &mut self.stack.registers[first..first + count]
    }

    #[inline(always)]
    pub fn clear(&mut self, first: usize, end: usize) {
        for register in &mut self.stack.registers[first..end] {
            if !register.is_plain() {
                register.set(Value::Unit);
            }
        }
    }

    #[inline(always)]
    fn put(&mut self, here: &Here, to: Register, value: Value) {
        if to != NOWHERE {
            self.at_mut(here.slot(to)).set(value);
        }
    }

    /// An operand's value: a temporary's is moved out, and a variable's is copied.
    #[inline]
    fn consume(&mut self, here: &Here, register: Register) -> Value {
        let value = self.at_mut(here.slot(register));
        if register >= here.frame.first_temporary { value.take() } else { value.copy() }
    }

    #[inline(always)]
    fn grow_to(&mut self, end: usize) -> Outcome<()> {
        if end > self.stack.registers.len() { self.grow(end) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, end: usize) -> Outcome<()> {
        self.meter.afford(0, end * size_of::<Value>())?;
        self.stack.registers.resize(end, Value::Unit);
        Ok(())
    }

    /// Lends Rust code `count` registers. Values are kept there, and not in Rust's own variables,
    /// whenever a script may run, so that a measurement sees them.
    #[inline]
    pub fn with_registers<T>(&mut self, count: usize, run: impl FnOnce(&mut Self, usize) -> Outcome<T>) -> Outcome<T> {
        let first = self.stack.first_free();
        self.grow_to(first + count)?;
        let reserved = std::mem::replace(&mut self.stack.reserved, first + count);
        let result = run(self, first);
        self.stack.reserved = reserved;
        self.clear(first, first + count);
        result
    }

    /// Leaves the stack with the meter while Rust code runs, which may start other scripts on it.
    #[inline]
    pub fn parked<T>(&mut self, run: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        std::mem::swap(&mut self.stack, &mut self.meter.parked.borrow_mut());
        let result = run();
        std::mem::swap(&mut self.stack, &mut self.meter.parked.borrow_mut());
        self.meter.check().and(result)
    }

    /// Looks at the clock, and measures the variables, if either is due.
    #[inline(always)]
    pub fn mind_budgets(&self) -> Outcome<()> {
        if self.meter.is_anything_due() { self.meter.catch_up(self.loading, &self.stack.registers) } else { Ok(()) }
    }
}

impl Drop for Machine<'_> {
    #[inline]
    fn drop(&mut self) {
        // After a panic in a native function, the stack is parked already.
        if self.stack.frames.capacity() > 0 {
            std::mem::swap(&mut self.stack, &mut self.meter.parked.borrow_mut());
        }
    }
}
