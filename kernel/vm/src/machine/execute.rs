//! The machine's main loop.

use std::sync::Arc;

use super::quick::{self, Context};
use super::{Entry, Frame, Here, Machine, NONE};
use crate::fault::STEPS_A_FAULT;
use crate::flow::catch_for;
use crate::meter::MOST_RUNS;
use crate::op::{NOWHERE, Op, Register};
use crate::watch::Sight;
use crate::{Fault, FaultKind, File, Outcome, Value};

impl<'e> Machine<'e> {
    /// Runs the topmost frame, which is `file`'s, until it returns or a fault leaves it.
    #[inline(always)]
    pub(super) fn run(&mut self, file: &Arc<File>) -> Outcome {
        self.run_down_to(file, self.stack.frames.len() - 1)
    }

    /// As [`run`](Self::run). A value that is handed up through several results is slow to read back.
    #[inline(always)]
    pub(super) fn run_into(&mut self, file: &Arc<File>, result: &mut Value) -> Outcome<()> {
        if self.meter.is_watched() {
            return self.run(file).map(|value| result.set(value));
        }
        let context = self.context(file, self.stack.frames.len(), self.meter.limits.call_depth);
        match quick::run(&mut self.stack, &context) {
            Some(slot) => result.set(self.at_mut(slot).pass_on()),
            None => result.set(self.counted(|it| it.go_on_in_full(&context).unwrap_or_else(|| it.run_in(&context)))?),
        }
        Ok(())
    }

    /// As [`run`](Self::run), for all frames from `floor` up.
    pub(super) fn run_down_to(&mut self, file: &Arc<File>, floor: usize) -> Outcome {
        if self.meter.is_watched() {
            return self.counted(|it| it.run_watched(file, floor));
        }
        let context = self.context(file, floor + 1, self.meter.limits.call_depth);
        self.counted(|it| it.run_in(&context))
    }

    /// For whatever may start another run inside this one.
    #[inline(always)]
    fn counted(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if MOST_RUNS.is_none() {
            return run(self);
        }
        self.meter.runs.update(|runs| runs + 1);
        let result = run(self);
        self.meter.runs.update(|runs| runs - 1);
        result
    }

    #[inline(always)]
    fn run_in(&mut self, context: &Context) -> Outcome {
        loop {
            if let Some(slot) = quick::run(&mut self.stack, context) {
                return Ok(self.at_mut(slot).pass_on());
            }
            if let Some(result) = self.go_on_in_full(context) {
                return result;
            }
        }
    }

    /// Carries out the instruction that the quick loop has left. `Some` if that ends the lowest call.
    #[inline(never)]
    fn go_on_in_full(&mut self, context: &Context) -> Option<Outcome> {
        if let Op::Return { from } = context.code.ops[self.frame().pc as usize - 1]
            && self.stack.frames.len() == context.fewest_frames
        {
            return Some(Ok(self.leave_with(from)));
        }
        let fault = self.in_full(context.file).err()?;
        self.unwind(context.file, context.fewest_frames - 1, fault).err().map(Err)
    }

    /// Calls a function of `file`, which is running, for Rust code that has seen to Rust's stack.
    #[inline(always)]
    pub fn call_again(&mut self, file: &Arc<File>, entry: Entry) -> Outcome {
        let floor = self.stack.frames.len();
        self.push_frame(&file.program, entry, NONE)?;
        if self.meter.is_watched() {
            return self.counted(|it| it.run_watched(file, floor));
        }
        let context = self.context(file, floor + 1, self.meter.limits.call_depth);
        self.counted(|it| it.run_in(&context))
    }

    #[inline(always)]
    fn context<'f>(&self, file: &'f Arc<File>, fewest_frames: usize, most_frames: usize) -> Context<'f>
    where
        'e: 'f,
    {
        let Self { environment, meter, may_move, .. } = *self;
        let (code, functions, is_loading) = (&file.program.code, &*file.program.functions, self.is_loading());
        Context { environment, meter, file, code, functions, is_loading, may_move, fewest_frames, most_frames }
    }

    /// For a profiler, the quick loop leaves each call and return to this. For a debugger it does not run at all.
    #[inline(never)]
    fn run_watched(&mut self, file: &Arc<File>, floor: usize) -> Outcome {
        let (context, mut told_of) = (self.context(file, usize::MAX, 0), floor);
        let result = loop {
            if std::mem::replace(&mut told_of, self.stack.frames.len()) != told_of {
                self.tell(Sight::Calls);
            }
            if self.meter.is_debugged() {
                // A frame is shown at the instruction before its `pc`.
                let pc = self.frame().pc;
                self.jump(pc + 1);
                file.program.stop_lines().sight_at(file, pc as usize).into_iter().for_each(|sight| self.tell(sight));
            } else {
                quick::run(&mut self.stack, &context);
            }
            if let Op::Return { from } = context.code.ops[self.frame().pc as usize - 1]
                && self.stack.frames.len() == floor + 1
            {
                break Ok(self.leave_with(from));
            }
            let Err(fault) = self.in_full(file) else { continue };
            if !fault.is_pause() {
                self.tell(Sight::Fault(&fault));
            }
            if let Err(fault) = self.unwind(file, floor, fault) {
                break Err(fault);
            }
        };
        self.tell(Sight::Calls);
        result
    }

    /// Carries out the instruction before the topmost frame's `pc`.
    #[inline(always)]
    fn in_full(&mut self, file: &Arc<File>) -> Outcome<()> {
        let (code, frame) = (&file.program.code, *self.frame());
        match code.ops[frame.pc as usize - 1] {
            Op::CallNative { .. } if let Some(fault) = self.meter.left_by_a_leaf.take() => Err(fault),
            Op::CallNative { to, first, count, native }
                if let Some(native) = &code.natives[native as usize].first_choice
                    && native.accepts(self.values(frame.base as usize + usize::from(first), count.into())) =>
            {
                self.call_as_function(file, native, frame.base as usize, [to, first])
            }
            Op::Method { to, method, .. }
                if !self.meter.is_debugged()
                    && let here = (Here { file, frame })
                    && let Some(called) = self.call_method_again(&here, &code.methods[method as usize], to) =>
            {
                called.and_then(|()| self.mind_budgets())
            }
            ref op => self.general(&Here { file, frame }, op),
        }
    }

    /// Ends the topmost call, and gives the value in its register `from`.
    #[inline(always)]
    pub(super) fn leave_with(&mut self, from: Register) -> Value {
        let frame = self.stack.frames.pop().expect("a frame is running");
        let result = std::mem::ManuallyDrop::new(match from {
            NOWHERE => Value::Unit,
            _ => self.at_mut(frame.base as usize + usize::from(from)).pass_on(),
        });
        self.clear(frame.start as usize, frame.end as usize);
        std::mem::ManuallyDrop::into_inner(result)
    }

    /// If the topmost call has its receiver on loan, puts that back.
    pub(super) fn end_loan(&mut self, file: &Arc<File>) -> Outcome<()> {
        let [.., caller, frame] = self.stack.frames[..] else { return Ok(()) };
        if frame.loan == NONE {
            return Ok(());
        }
        let (here, path) = (Here { file, frame: caller }, &file.program.code.methods[frame.loan as usize].receiver);
        let (location, part) = (self.locate(&here, path)?, self.at_mut(frame.this as usize).take());
        self.give_back(&here, &location, &path.steps, part)
    }

    /// Leaves frames until one catches the fault, and then has that go on in its `catch` block.
    #[cold]
    pub(super) fn unwind(&mut self, file: &Arc<File>, floor: usize, mut fault: Fault) -> Outcome<()> {
        while let Some(frame) = self.stack.frames[floor..].last().copied() {
            if fault.is_pause() {
                fault = self.end_loan(file).err().unwrap_or(fault);
                self.leave_with(NOWHERE);
                continue;
            }
            let (function, call) = (file.program.function(frame.function), frame.call_in(file));
            let catch = catch_for(function, frame.instruction(function));
            if let Some(catch) = catch.filter(|_| fault.kind() != FaultKind::Stopped) {
                let here = Here { file, frame };
                self.clear(here.slot(catch.fault), frame.end as usize);
                fault = fault.at(call.at);
                if catch.variable != NOWHERE {
                    let caught = fault.caught(file);
                    if fault.kind() != FaultKind::Thrown {
                        self.meter.spend(caught.size());
                    }
                    self.put(&here, catch.variable, caught);
                }
                self.meter.burn(STEPS_A_FAULT);
                if fault.kind() != FaultKind::Thrown {
                    // Its message may have taken a search.
                    self.meter.expect_delay();
                }
                self.put(&here, catch.fault, Value::foreign(fault));
                self.jump(catch.target);
                let Err(stop) = self.mind_budgets() else { return Ok(()) };
                fault = stop.at(call.at);
                continue;
            }
            if self.environment.wants_variables() {
                let window = &self.stack.registers[frame.base as usize..frame.end as usize];
                fault.keep_variables(function, frame.instruction(function), window);
            }
            fault.leave(call);
            fault = self.end_loan(file).err().unwrap_or(fault);
            self.leave_with(NOWHERE);
        }
        Err(fault)
    }

    #[inline(always)]
    fn frame(&self) -> &Frame {
        self.stack.frames.last().expect("a frame is running")
    }

    pub(super) fn jump(&mut self, target: u32) {
        self.stack.frames.last_mut().expect("a frame is running").pc = target;
    }
}
