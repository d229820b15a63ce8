//! The machine's main loop.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::window::{self, Window};
use super::{Entry, Here, Machine, NONE, iterate, native, numbers, shortcut};

use crate::op::{NOWHERE, Op, Operator, Register, Shortcut, Test, Unary};
use crate::program::StepKey;
use crate::watch::Sight;
use crate::{Fault, FaultKind, File, Outcome, Value};

impl Machine<'_> {
    /// Runs the topmost frame, which is `file`'s, until it returns or a fault leaves it.
    #[inline(always)]
    pub(super) fn run(&mut self, file: &Arc<File>) -> Outcome {
        self.run_down_to(file, self.stack.frames.len() - 1)
    }

    /// As [`run`](Self::run), for all frames from `floor` up.
    pub(super) fn run_down_to(&mut self, file: &Arc<File>, floor: usize) -> Outcome {
        if self.meter.is_watched() {
            return self.run_watched(file, floor);
        }
        loop {
            match self.execute::<false>(file, floor) {
                Ok(result) => return Ok(result),
                Err(fault) => self.unwind(file, floor, fault)?,
            }
        }
    }

    #[inline(never)]
    fn run_watched(&mut self, file: &Arc<File>, floor: usize) -> Outcome {
        let result = loop {
            let fault = match self.execute::<true>(file, floor) {
                Ok(result) => break Ok(result),
                Err(fault) => fault,
            };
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

    #[inline(always)]
    #[expect(clippy::unit_arg, reason = "an arm is `Some` of what it does")]
    fn execute<const WATCHED: bool>(&mut self, file: &Arc<File>, floor: usize) -> Outcome {
        let (program, meter) = (&*file.program, self.meter);
        let (code, ops) = (&program.code, program.code.ops.as_slice());
        // Under watch: the environment has been told of the line that starts at the next instruction.
        let mut has_told = false;
        'calls: loop {
            if WATCHED && !has_told {
                self.tell(Sight::Calls);
            }
            let frame = self.stack.frames.last_mut().expect("a frame is running");
            let (below, registers) = self.stack.registers.split_at_mut(frame.base as usize);
            let from = |target: u32| ops[target as usize..].iter();
            let mut next = from(frame.pc);
            let mut window = Window { below, registers, frame };

            // The quick loop. Each arm gives `Some(())` once it has carried its instruction out.
            let op = loop {
                if WATCHED
                    && !std::mem::take(&mut has_told)
                    && let pc = ops.len() - next.len()
                    && let Some(sight) = program.stop_lines().sight_at(file, pc)
                {
                    // A frame is shown at the instruction before its `pc`.
                    self.jump(pc as u32 + 1);
                    self.tell(sight);
                    self.jump(pc as u32);
                    has_told = true;
                    continue 'calls;
                }
                let op = next.next().expect("a function ends with a return");
                let mut jump_if = |condition: bool, target: u32| {
                    if condition {
                        next = from(target);
                    }
                };
                let done = match *op {
                    Op::Unit { to } => Some(window.put(to, Value::Unit)),
                    Op::Bool { to, value } => Some(window.put(to, value.into())),
                    Op::Int { to, value } => Some(window.put(to, Value::Int(value.into()))),
                    Op::Float { to, bits: [low, high] } => {
                        Some(window.put(to, f64::from_bits(u64::from(high) << 32 | u64::from(low)).into()))
                    }
                    Op::Literal { to, literal } => Some(window.put(to, code.literals[literal as usize].copy())),
                    Op::Copy { to, from } => Some(window.put(to, window.at(from).copy())),
                    Op::Move { to, from } => {
                        let value = window.take(from);
                        Some(window.put(to, value))
                    }
                    Op::Clear { first, count } => {
                        Some((first..first + count).for_each(|it| window.put(it, Value::Unit)))
                    }

                    Op::Add { to, left, right, .. } => window.arithmetic(Operator::Add, to, left, right),
                    Op::Subtract { to, left, right, .. } => window.arithmetic(Operator::Subtract, to, left, right),
                    Op::Multiply { to, left, right, .. } => window.arithmetic(Operator::Multiply, to, left, right),
                    Op::Divide { to, left, right, .. } => window.arithmetic(Operator::Divide, to, left, right),
                    Op::Remainder { to, left, right, .. } => window.arithmetic(Operator::Remainder, to, left, right),
                    Op::AddInt { to, left, right, .. } => window.arithmetic_with_int(Operator::Add, to, left, right),
                    Op::SubtractInt { to, left, right, .. } => {
                        window.arithmetic_with_int(Operator::Subtract, to, left, right)
                    }
                    Op::MultiplyInt { to, left, right, .. } => {
                        window.arithmetic_with_int(Operator::Multiply, to, left, right)
                    }
                    Op::DivideInt { to, left, right, .. } => {
                        window.arithmetic_with_int(Operator::Divide, to, left, right)
                    }
                    Op::RemainderInt { to, left, right, .. } => {
                        window.arithmetic_with_int(Operator::Remainder, to, left, right)
                    }
                    Op::Binary { operator, to, left, right, .. } => window.arithmetic(operator, to, left, right),
                    Op::Unary { operator, to, from } => {
                        unary(operator, window.at(from)).map(|value| window.put(to, value))
                    }

                    Op::Jump { target } => Some(jump_if(true, target)),
                    Op::Loop { target, steps } => (!meter.burn(steps.into())).then(|| jump_if(true, target)),
                    Op::JumpIf { condition, when, target, .. } => {
                        window.at(condition).as_bool().map(|truth| jump_if(truth == when, target))
                    }
                    Op::JumpUnlessUnit { value, target } => Some(jump_if(!window.at(value).is_unit(), target)),
                    Op::Compare { test, left, right, target } => numbers::pass(test, window.at(left), window.at(right))
                        .or_else(|| compare_others(window.lent(), test, left, right))
                        .map(|passes| jump_if(passes, target)),
                    Op::CompareInt { test, left, right, target } => match window.at(left) {
                        Value::Int(left) => Some(jump_if(test.passes(left.cmp(&right.into())), target)),
                        Value::Float(left) => {
                            Some(jump_if(numbers::floats_pass(test, left.get(), right.into()), target))
                        }
                        _ => None,
                    },
                    Op::CompareLiteral { test, left, literal, target } => {
                        let right = &code.literals[usize::from(literal)];
                        let passes = numbers::pass(test, window.at(left), right)
                            .or_else(|| compare_with_literal(window.lent(), test, left, right));
                        passes.map(|passes| jump_if(passes, target))
                    }
                    Op::Switch { value, cases } => {
                        super::general::quick_case(&code.cases[cases as usize], window.at(value))
                            .map(|target| jump_if(target.is_some(), target.unwrap_or(0)))
                    }
                    Op::Next { .. } if meter.burn(0) => None,
                    Op::Next { state, item, steps, target } => {
                        iterate::quick_next(&mut window, state, item).map(|goes_on| {
                            if goes_on {
                                meter.burn(steps.into());
                                jump_if(true, target);
                            }
                        })
                    }

                    Op::Constant { to, slot } => {
                        file.constants[slot as usize].get().map(|it| window.put(to, it.copy()))
                    }
                    Op::Get { to, path } => window.lent().get(file, &code.paths[path as usize], to),
                    Op::GetField { to, from, path } => {
                        let key = &code.paths[path as usize].steps[0].key;
                        field(window.at(from), key, window.registers).map(|value| window.put(to, value))
                    }
                    Op::GetIndex { to, from, index, .. } => window::item(window.at(from), window.at(index))
                        .map(Value::copy)
                        .map(|value| window.put(to, value)),
                    Op::SetIndex { array, index, value, .. } if window.assign_item(array, index, value).is_some() => {
                        Some(())
                    }
                    Op::Set { path, value } | Op::SetIndex { path, value, .. } => {
                        window.lent().assign(meter, &code.paths[path as usize], value)
                    }
                    Op::Update { operator, path, value } => {
                        window.lent().update(meter, &code.paths[path as usize], operator, value)
                    }
                    Op::Method { shortcut: Shortcut::None | Shortcut::Call | Shortcut::Script, .. } => None,
                    Op::Method { to, method, shortcut } => {
                        shortcut::apply(window.lent(), file, meter, shortcut, &code.methods[method as usize], to)
                    }
                    Op::CallNative { to, first, count, native }
                        if !WATCHED && let Some(leaf) = &code.natives[native as usize].leaf =>
                    {
                        native::call_leaf(
                            &mut window,
                            (self.environment, meter, file),
                            &**leaf,
                            [to, first, count.into()],
                        )
                    }
                    Op::CallNative { to, first, native, .. } if let Some(math) = code.natives[native as usize].math => {
                        let second = window.registers.get(usize::from(first) + 1);
                        math.apply(window.at(first), second)
                            .filter(|_| to != NOWHERE)
                            .map(|value| window.put(to, value))
                    }
                    Op::CallNative { to, first, native, .. } if code.natives[native as usize].is_contains => {
                        window::contains(window.at(first), window.at(first + 1)).filter(|_| to != NOWHERE).map(
                            |found| {
                                window.put(first, Value::Unit);
                                window.put(first + 1, Value::Unit);
                                window.put(to, found.into());
                            },
                        )
                    }
                    _ => None,
                };
                if done.is_none() {
                    break op;
                }
            };
            frame.pc = (ops.len() - next.len()) as u32;

            match *op {
                Op::Call { to, first, function, lends_scope } => {
                    let result = if to == NOWHERE { NONE } else { frame.base + u32::from(to) };
                    let entry = Entry::plain(function, frame.base as usize + usize::from(first));
                    self.push_frame(program, Entry { sees_caller: lends_scope, ..entry }, result)?;
                }
                Op::CallNative { .. } if let Some(fault) = meter.left_by_a_leaf.take() => return Err(fault),
                Op::CallNative { to, first, count, native }
                    if let Some(native) = &code.natives[native as usize].first_choice
                        && native.accepts(&registers[usize::from(first)..][..usize::from(count)]) =>
                {
                    let base = frame.base as usize;
                    self.call_as_function(file, native, base, [to, first])?;
                }
                Op::Return { from } => {
                    let (start, end, slot) = (frame.start, frame.end, frame.result);
                    // As in `Window::put`.
                    let result = ManuallyDrop::new(match from {
                        NOWHERE => Value::Unit,
                        _ => registers[usize::from(from)].take(),
                    });
                    self.stack.frames.pop();
                    self.clear(start as usize, end as usize);
                    if self.stack.frames.len() == floor {
                        return Ok(ManuallyDrop::into_inner(result));
                    }
                    match self.stack.registers.get_mut(slot as usize) {
                        Some(register) => register.set(ManuallyDrop::into_inner(result)),
                        None if result.is_plain() => {}
                        None => drop(ManuallyDrop::into_inner(result)),
                    }
                }
                Op::Method { to, method, shortcut: shortcut @ (Shortcut::Call | Shortcut::Script) }
                    if self.call_quickly(file, &code.methods[method as usize], shortcut, to)? => {}
                _ => {
                    let here = Here { file, frame: *self.stack.frames.last().expect("a frame is running") };
                    self.general(&here, op)?;
                    self.mind_budgets()?;
                }
            }
        }
    }

    /// Leaves frames until one catches the fault, and then has that go on in its `catch` block.
    #[cold]
    pub(super) fn unwind(&mut self, file: &Arc<File>, floor: usize, mut fault: Fault) -> Outcome<()> {
        while let Some(frame) = self.stack.frames[floor..].last().copied() {
            if fault.is_pause() {
                self.stack.frames.pop();
                self.clear(frame.start as usize, frame.end as usize);
                continue;
            }
            let (function, call) = (file.program.function(frame.function), frame.call_in(file));
            let catch = function.catches.iter().find(|catch| catch.covers.contains(&frame.instruction(function)));
            if let Some(catch) = catch.filter(|_| fault.kind() != FaultKind::Stopped) {
                let here = Here { file, frame };
                self.clear(here.slot(catch.fault), frame.end as usize);
                fault = fault.at(call.at);
                if catch.variable != NOWHERE {
                    let caught = fault.caught(file);
                    self.meter.spend(caught.size().min(4 << 10));
                    self.put(&here, catch.variable, caught);
                }
                self.put(&here, catch.fault, Value::foreign(fault));
                self.jump(catch.target);
                // A fault takes as long as many instructions.
                self.meter.burn(32);
                return Ok(());
            }
            if self.environment.wants_variables() {
                let window = &self.stack.registers[frame.base as usize..frame.end as usize];
                fault.keep_variables(function, frame.instruction(function), window);
            }
            fault.leave(call);
            self.stack.frames.pop();
            self.clear(frame.start as usize, frame.end as usize);
        }
        Err(fault)
    }

    pub(super) fn jump(&mut self, target: u32) {
        self.stack.frames.last_mut().expect("a frame is running").pc = target;
    }
}

#[inline(always)]
pub(super) fn unary(operator: Unary, operand: &Value) -> Option<Value> {
    match (operator, operand) {
        (Unary::Not, _) => Some((!operand.as_bool()?).into()),
        (Unary::Minus, Value::Int(number)) => number.checked_neg().map(Value::Int),
        (Unary::Minus, Value::Float(number)) => Some((-number.get()).into()),
        (Unary::Minus, _) => Some(operand.as_vector()?.map(|part| -part).into()),
        (Unary::Plus, _) => operand.as_vector().map(Value::from),
    }
}

#[inline(always)]
fn field(within: &Value, key: &StepKey, registers: &[Value]) -> Option<Value> {
    match (window::child(within, key, registers), key) {
        (Some(value), _) => Some(value.copy()),
        (None, StepKey::Field(field)) if field.key.text() == "len" => window::length(within).map(Value::from),
        _ => None,
    }
}

#[inline(never)]
fn compare_with_literal(mut window: Window, test: Test, left: Register, right: &Value) -> Option<bool> {
    window::others_pass(test, window.at(left), right).inspect(|_| window.release(left))
}

#[inline(never)]
fn compare_others(mut window: Window, test: Test, left: Register, right: Register) -> Option<bool> {
    let passes = window::others_pass(test, window.at(left), window.at(right))?;
    window.release(left);
    window.release(right);
    Some(passes)
}
