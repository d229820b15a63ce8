//! The machine's main loop.

use std::sync::Arc;

use super::row::{self, Row};
use super::{Entry, Here, Machine, NONE, iterate, numbers};
use crate::script::op::{NOWHERE, Op, Operator, Register, Shortcut, Test, Unary};
use crate::script::program::{Method, Root, StepKey};
use crate::script::{Fault, FaultKind, File, Meter, Outcome, Value};

impl Machine<'_> {
    /// Runs the topmost frame, which is `file`'s, until it returns or a fault leaves it.
    pub(super) fn run(&mut self, file: &Arc<File>) -> Outcome {
        let floor = self.stack.frames.len() - 1;
        loop {
            match self.execute(file, floor) {
                Ok(result) => return Ok(result),
                Err(fault) => self.unwind(file, floor, fault)?,
            }
        }
    }

    #[inline(always)]
    fn execute(&mut self, file: &Arc<File>, floor: usize) -> Outcome {
        let (program, meter) = (&*file.program, self.meter);
        let (code, ops) = (&program.code, program.code.ops.as_slice());
        loop {
            let frame = self.stack.frames.last_mut().expect("a frame is running");
            let (below, registers) = self.stack.registers.split_at_mut(frame.base as usize);
            let mut pc = frame.pc as usize;
            let mut row = Row { below, registers, frame };

            // The quick loop. Each arm gives `Some(())` once it has carried its instruction out.
            let op = loop {
                let op = &ops[pc];
                pc += 1;
                let mut jump_if = |condition: bool, target: u32| {
                    if condition {
                        // Keeps this a branch, which the processor predicts, and not a conditional move.
                        std::hint::cold_path();
                        pc = target as usize;
                    }
                };
                let done = match *op {
                    Op::Unit { to } => Some(row.put(to, Value::Unit)),
                    Op::Bool { to, value } => Some(row.put(to, value.into())),
                    Op::Int { to, value } => Some(row.put(to, Value::Int(value.into()))),
                    Op::Float { to, bits: [low, high] } => {
                        Some(row.put(to, f64::from_bits(u64::from(high) << 32 | u64::from(low)).into()))
                    }
                    Op::Literal { to, literal } => Some(row.put(to, code.literals[literal as usize].copy())),
                    Op::Copy { to, from } => Some(row.put(to, row.at(from).copy())),
                    Op::Move { to, from } => {
                        let value = row.take(from);
                        Some(row.put(to, value))
                    }
                    Op::Clear { first, count } => Some((first..first + count).for_each(|it| row.put(it, Value::Unit))),

                    Op::Add { to, left, right, .. } => row.arithmetic(Operator::Add, to, left, right),
                    Op::Subtract { to, left, right, .. } => row.arithmetic(Operator::Subtract, to, left, right),
                    Op::Multiply { to, left, right, .. } => row.arithmetic(Operator::Multiply, to, left, right),
                    Op::Divide { to, left, right, .. } => row.arithmetic(Operator::Divide, to, left, right),
                    Op::Remainder { to, left, right, .. } => row.arithmetic(Operator::Remainder, to, left, right),
                    Op::AddInt { to, left, right, .. } => row.arithmetic_with_int(Operator::Add, to, left, right),
                    Op::SubtractInt { to, left, right, .. } => {
                        row.arithmetic_with_int(Operator::Subtract, to, left, right)
                    }
                    Op::MultiplyInt { to, left, right, .. } => {
                        row.arithmetic_with_int(Operator::Multiply, to, left, right)
                    }
                    Op::DivideInt { to, left, right, .. } => row.arithmetic_with_int(Operator::Divide, to, left, right),
                    Op::RemainderInt { to, left, right, .. } => {
                        row.arithmetic_with_int(Operator::Remainder, to, left, right)
                    }
                    Op::Binary { operator: Operator::Contains, to, left, right, .. } => {
                        row::contains(row.at(left), row.at(right)).map(|found| {
                            row.release(left);
                            row.put(to, found.into());
                        })
                    }
                    Op::Binary { operator, to, left, right, .. } => row.arithmetic(operator, to, left, right),
                    Op::Unary { operator, to, from } => unary(operator, row.at(from)).map(|value| row.put(to, value)),

                    Op::Jump { target } => Some(pc = target as usize),
                    Op::Loop { target, steps } => (!meter.burn(steps.into())).then(|| pc = target as usize),
                    Op::JumpIf { condition, when, target, .. } => {
                        row.at(condition).as_bool().map(|truth| jump_if(truth == when, target))
                    }
                    Op::JumpUnlessUnit { value, target } => Some(jump_if(!row.at(value).is_unit(), target)),
                    Op::Compare { test, left, right, target } => numbers::pass(test, row.at(left), row.at(right))
                        .or_else(|| compare_others(&mut row, test, left, right))
                        .map(|passes| jump_if(passes, target)),
                    Op::CompareInt { test, left, right, target } => match row.at(left) {
                        Value::Int(left) => Some(jump_if(test.passes(left.cmp(&right.into())), target)),
                        Value::Float(left) => {
                            Some(jump_if(numbers::floats_pass(test, left.get(), right.into()), target))
                        }
                        _ => None,
                    },
                    Op::CompareLiteral { test, left, literal, target } => {
                        let right = &code.literals[usize::from(literal)];
                        let others =
                            |row: &mut Row| row::others_pass(test, row.at(left), right).inspect(|_| row.release(left));
                        let passes = numbers::pass(test, row.at(left), right).or_else(|| others(&mut row));
                        passes.map(|passes| jump_if(passes, target))
                    }
                    Op::Switch { value, cases } => {
                        super::general::quick_case(&code.cases[cases as usize], row.at(value))
                            .map(|target| pc = target.map_or(pc, |target| target as usize))
                    }
                    Op::Next { .. } if meter.burn(0) => None,
                    Op::Next { state, item, steps, target } => {
                        iterate::quick_next(&mut row, state, item).map(|goes_on| {
                            if goes_on {
                                meter.burn(steps.into());
                                pc = target as usize;
                            }
                        })
                    }

                    Op::Constant { to, slot } => file.constants[slot as usize].get().map(|it| row.put(to, it.copy())),
                    Op::Get { to, path } => {
                        let path = &code.paths[path as usize];
                        row.read(file, path, &path.steps, |value| Some(value.copy())).map(|value| {
                            if let Root::Temporary(root) = path.root {
                                row.put(root, Value::Unit);
                            }
                            row.put(to, value);
                        })
                    }
                    Op::GetField { to, from, path } => {
                        let key = &code.paths[path as usize].steps[0].key;
                        field(row.at(from), key, row.registers).map(|value| row.put(to, value))
                    }
                    Op::GetIndex { to, from, index, .. } => {
                        row::item(row.at(from), row.at(index)).map(Value::copy).map(|value| row.put(to, value))
                    }
                    Op::SetIndex { array, index, value, .. } if row.assign_item(array, index, value).is_some() => {
                        Some(())
                    }
                    Op::Set { path, value } | Op::SetIndex { path, value, .. } => {
                        row.assign(meter, &code.paths[path as usize], value)
                    }
                    Op::Update { operator, path, value } => row.update(&code.paths[path as usize], operator, value),
                    Op::Method { to, method, shortcut } if shortcut != Shortcut::None => {
                        take_shortcut(&mut row, file, meter, shortcut, &code.methods[method as usize], to)
                    }
                    _ => None,
                };
                if done.is_none() {
                    break op;
                }
            };
            frame.pc = pc as u32;

            match *op {
                Op::Call { to, first, function, lends_scope } => {
                    let result = if to == NOWHERE { NONE } else { frame.base + u32::from(to) };
                    let entry = Entry::plain(function, frame.base as usize + usize::from(first));
                    self.push_frame(program, Entry { sees_caller: lends_scope, ..entry }, result)?;
                }
                Op::Return { from } => {
                    let (base, start, end, slot) = (frame.base, frame.start, frame.end, frame.result);
                    let result = match from {
                        NOWHERE => Value::Unit,
                        _ => self.at_mut(base as usize + usize::from(from)).take(),
                    };
                    self.stack.frames.pop();
                    self.clear(start as usize, end as usize);
                    if self.stack.frames.len() == floor {
                        return Ok(result);
                    } else if slot != NONE {
                        self.at_mut(slot as usize).set(result);
                    }
                }
                _ => {
                    let here = Here { file, frame: *frame };
                    self.general(&here, op)?;
                    self.mind_budgets()?;
                }
            }
        }
    }

    /// Leaves frames until one catches the fault, and then has that go on in its `catch` block.
    #[cold]
    fn unwind(&mut self, file: &Arc<File>, floor: usize, mut fault: Fault) -> Outcome<()> {
        while let Some(frame) = self.stack.frames[floor..].last().copied() {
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
        _ => None,
    }
}

#[inline(always)]
fn field(within: &Value, key: &StepKey, registers: &[Value]) -> Option<Value> {
    match (row::child(within, key, registers), key) {
        (Some(value), _) => Some(value.copy()),
        (None, StepKey::Field(field)) if field.key.text() == "len" => row::length(within).map(Value::from),
        _ => None,
    }
}

#[inline(never)]
fn compare_others(row: &mut Row, test: Test, left: Register, right: Register) -> Option<bool> {
    let passes = row::others_pass(test, row.at(left), row.at(right))?;
    row.release(left);
    row.release(right);
    Some(passes)
}

/// A map may hold a closure under any method's name, so only other values take these.
#[inline(always)]
fn take_shortcut(
    row: &mut Row,
    file: &File,
    meter: &Meter,
    shortcut: Shortcut,
    method: &Method,
    to: Register,
) -> Option<()> {
    let path = &method.receiver;
    let result = match shortcut {
        Shortcut::Push => row.push(meter, path, method.first).map(Value::from)?,
        Shortcut::Len => row.read(file, path, &path.steps, row::length)?.into(),
        Shortcut::Contains => {
            let has_method = |within: &Value| within.as_map().is_some_and(|map| map.field(&method.field).is_some());
            let look = |within: &Value| row::contains(within, row.at(method.first)).filter(|_| !has_method(within));
            row.read(file, path, &path.steps, look)?.into()
        }
        Shortcut::Call | Shortcut::None => return None,
    };
    if let Root::Temporary(root) = path.root {
        row.put(root, Value::Unit);
    }
    if to != NOWHERE {
        row.put(to, result);
    }
    Some(())
}
