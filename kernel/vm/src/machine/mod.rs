//! The register machine.
//!
//! All running calls share one [`Stack`] on the heap: a window of registers and a [`Frame`] for each.
//! [`run`](Machine::run) carries out the instructions of one file. The [`quick`] loop takes the usual case
//! of each, such as adding two ints, and leaves all else to [`general`](Machine::general).
//! A call within a file only pushes a frame. One into another file, or from the library, starts the
//! loop again further up the same stack.
//!
//! A method that changes its receiver has it on loan: `rows[i].push(x)` moves the inner array out, calls `push`, and
//! moves it back. A closure that uses the variable meanwhile gets an error.
//!
//! A fault leaves frame after frame, and collects its backtrace, until a table says that a `try` covers the
//! instruction. So entering a `try` costs nothing.

mod call;
mod components;
mod execute;
mod general;
mod growing;
mod holders;
mod iterate;
mod method;
mod missing;
mod native;
mod numbers;
mod operators;
mod pause;
mod place;
mod quick;
mod watched;

use std::sync::Arc;

pub(crate) use call::{Entry, RED_ZONE, This};
pub(crate) use native::Receiver;
pub(crate) use operators::SHORT_TEXT;
pub(crate) use pause::{OpenCall, Reopened};
pub(crate) use quick::{Quick, lower};

use super::fault::TracedCall;
use super::op::{NOWHERE, Register};
use super::program::{Function, Method, Root};
use super::{Engine, Environment, File, Meter, Outcome, Owner, Value};

/// In place of an index into the stack.
const NONE: u32 = u32::MAX;

pub(crate) struct Machine<'a> {
    pub environment: &'a dyn Environment,
    pub engine: &'a Engine,
    pub meter: &'a Meter,
    loading: Option<&'a Arc<Owner>>,
    /// Whether a last use may move its value. A debugger shows variables that the code is done with, and a task saves them.
    may_move: bool,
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
    /// Where the caller wants the result, if that is below `base`.
    result: u32,
    /// Where the closure that is running is held.
    closure: u32,
    /// Where `this` is. Often that is the caller's own variable.
    this: u32,
    /// The same, unless it is a constant.
    writable_this: u32,
    /// The caller's method, if `this` is a part that has to be given back to that one's variable.
    loan: u32,
    first_temporary: Register,
    /// `this` is in a variable that a fault in this call would end, so nobody could see a hole in it then.
    this_dies_with_a_fault: bool,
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

    /// Those of the frames from the index `first` up to `end`. Without an end, also those that are above all frames.
    pub fn registers_of(&self, first: usize, end: Option<usize>) -> &[Value] {
        let start_of = |index: usize| self.frames.get(index).map_or(self.registers.len(), |frame| frame.start as usize);
        let start = if first == 0 { 0 } else { start_of(first) };
        &self.registers[start..end.map_or(self.registers.len(), start_of).max(start)]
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
    /// Of a plain call, whose result is not wanted.
    #[inline(always)]
    fn new(index: u32, function: &Function, base: u32) -> Self {
        Self {
            function: index,
            pc: function.entry,
            base,
            start: base,
            end: base + u32::from(function.registers),
            result: NONE,
            closure: NONE,
            this: NONE,
            writable_this: NONE,
            loan: NONE,
            first_temporary: function.first_temporary,
            this_dies_with_a_fault: false,
            sees_caller: false,
        }
    }

    /// Whether a fault in `method`, which this call is calling, would end the variable that its receiver is in.
    #[inline(always)]
    fn loses_with_a_fault(&self, method: &Method) -> bool {
        !method.is_in_a_try
            && match method.receiver.root {
                Root::Register(_) | Root::Temporary(_) => true,
                Root::This => self.this_dies_with_a_fault,
                _ => false,
            }
    }

    fn this_is_constant(&self) -> bool {
        self.writable_this != self.this
    }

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
    fn function(&self) -> &Function {
        self.file.program.function(self.frame.function)
    }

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
        let may_move = !meter.is_debugged() && !environment.wants_variables();
        Self { environment, engine: environment.engine(), meter, loading: environment.loading(), may_move, stack }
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
        self.stack.registers[first..end].iter_mut().for_each(Value::let_go);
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

    /// Whether the running instruction may move its operand.
    #[inline]
    fn is_last_use(&self, here: &Here) -> bool {
        self.may_move && here.file.program.code.last_uses[here.frame.pc as usize - 1]
    }

    #[inline(always)]
    fn grow_to(&mut self, end: usize) -> Outcome<()> {
        if end > self.stack.registers.len() { self.grow(end) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, end: usize) -> Outcome<()> {
        self.meter.afford(0, end.saturating_sub(quick::WINDOW) * size_of::<Value>())?;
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
        if self.meter.is_anything_due() { self.meter.catch_up(self.environment, &self.stack) } else { Ok(()) }
    }
}

impl Drop for Machine<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.stack.frames.is_empty() {
            self.meter.forget_letters();
        }
        // After a panic in a native function, the stack is parked already.
        if self.stack.frames.capacity() > 0 {
            std::mem::swap(&mut self.stack, &mut self.meter.parked.borrow_mut());
        }
    }
}
