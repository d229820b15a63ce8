//! Every instruction in full: whatever the quick loop has left, because it allocates, calls out or fails.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Weak};

use rhai::{EvalAltResult, ImmutableString, Position};

use super::operators::SHORT_TEXT;
use super::place::{Location, Storage};
use super::{Entry, Here, Machine, numbers};

use crate::meter::{HEADER_BYTES, ITEM_BYTES};
use crate::op::{NOWHERE, Op, Operator, Register, Test, Unary};
use crate::program::{CaptureSource, Cases, Piece, Root};
use crate::value::{Cell, Closure, Code, Map};
use crate::{Fault, FaultKind, File, Outcome, Value};

/// Where a `switch` goes on, for the types that a table is kept for.
#[inline(always)]
pub fn quick_case(cases: &Cases, value: &Value) -> Option<Option<u32>> {
    match value {
        Value::Int(number) => {
            Some(cases.ints.binary_search_by_key(number, |(case, _)| *case).ok().map(|index| cases.ints[index].1))
        }
        Value::Text(text) => text_case(cases, text, SHORT_TEXT),
        Value::Char(_) | Value::Unit | Value::True | Value::False => Some(plain_case(cases, value)),
        _ => None,
    }
}

#[inline(never)]
fn plain_case(cases: &Cases, value: &Value) -> Option<u32> {
    let is_it = |case: &Value| match (case, value) {
        (Value::Char(case), Value::Char(letter)) => case.get() == letter.get(),
        _ => std::mem::discriminant(case) == std::mem::discriminant(value),
    };
    cases.others.iter().find(|(case, _)| is_it(case)).map(|(_, target)| *target)
}

/// `None` if that would take hashing more than `longest` bytes.
#[inline(never)]
fn text_case(cases: &Cases, text: &ImmutableString, longest: usize) -> Option<Option<u32>> {
    let position = cases.texts.keys().find_text(text, longest)?;
    Some(position.and_then(|position| cases.texts.values()[position].as_int()).map(|target| target as u32))
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn general(&mut self, here: &Here, op: &Op) -> Outcome<()> {
        let (file, code) = (here.file, &here.file.program.code);
        match *op {
            Op::Unit { to } => self.put(here, to, Value::Unit),
            Op::Bool { to, value } => self.put(here, to, value.into()),
            Op::Int { to, value } => self.put(here, to, Value::Int(value.into())),
            Op::Float { to, bits } => self.put(here, to, Op::float(bits).into()),
            Op::Literal { to, literal } => self.put(here, to, code.literals[literal as usize].clone()),
            Op::Copy { to, from } => self.put(here, to, self.at(here.slot(from)).clone()),
            Op::Move { to, from } => {
                let value = self.at_mut(here.slot(from)).take();
                self.put(here, to, value);
            }
            Op::Clear { first, count } => self.clear(here.slot(first), here.slot(first + count)),

            Op::Call { to, first, function, lends_scope } => {
                let entry = Entry { sees_caller: lends_scope, ..Entry::plain(function, here.slot(first)) };
                self.push_frame(&file.program, entry, here.result_slot(to))?;
            }
            Op::Return { from } => {
                let given_back = self.end_loan(file);
                let result = self.leave_with(from);
                given_back?;
                if let Some(register) = self.stack.registers[..here.slot(0)].get_mut(here.frame.result as usize) {
                    register.set(result);
                }
            }
            Op::CallNative { to, first, count, native } => {
                let (name, arguments) = (&code.natives[native as usize], self.values(here.slot(first), count.into()));
                let native =
                    self.find_native(file, name, arguments).ok_or_else(|| self.not_found(&name.name, arguments))?;
                self.call_as_function(file, native, here.slot(0), [to, first])?;
            }
            Op::Method { to, method, shortcut } => self.method(here, method, shortcut, to)?,
            Op::CallImported { to, first, count, route } => {
                let route = &code.routes[route as usize];
                let imported = file.follow(route)?;
                let function = imported.program.find_public(&route.name, count.into());
                let function = function.map_err(|message| {
                    self.meter.burn(imported.program.steps_to_suggest());
                    Fault::new(FaultKind::NotFound, message)
                })?;
                let result = self.call(Some(file), imported, Entry::plain(function, here.slot(first)))?;
                self.put(here, to, result);
            }

            Op::Array { to, first, count } => {
                let items = self.gather(here.slot(first), count.into())?;
                self.put(here, to, items.into());
            }
            Op::Extend { array, first, count } => {
                let more = self.gather(here.slot(first), count.into())?;
                if let Value::Array(items) = self.at_mut(here.slot(array)) {
                    more.into_iter().for_each(|item| items.push(item));
                }
            }
            Op::Map { to, first, keys } => {
                let keys = &code.keys[keys as usize];
                let values = self.gather(here.slot(first), keys.in_order_of_arrival().len())?;
                self.put(here, to, Map::with_keys(keys.clone(), values).into());
            }
            Op::Text { to, template }
                if let Some(Piece::Value(first)) = code.templates[template as usize].first()
                    && self.grow_in_place(here, *first, to)? => {}
            Op::Text { to, template } => {
                let text = self.interpolate(here, &code.templates[template as usize])?;
                self.put(here, to, text);
            }
            Op::Closure { to, function } => {
                let closure = self.close_over(here, function)?;
                self.put(here, to, closure);
            }

            Op::Add { to, left, .. } | Op::AddInt { to, left, .. } if self.grow_in_place(here, left, to)? => {}
            Op::Add { assigns, .. }
            | Op::Subtract { assigns, .. }
            | Op::Multiply { assigns, .. }
            | Op::Divide { assigns, .. }
            | Op::Remainder { assigns, .. }
            | Op::Binary { assigns, .. } => {
                let (operator, [to, left, right]) = op.operation().expect("these are operations");
                let right = self.consume(here, right);
                self.operate(here, operator, [to, left], right, assigns)?;
            }
            Op::AddInt { assigns, .. }
            | Op::SubtractInt { assigns, .. }
            | Op::MultiplyInt { assigns, .. }
            | Op::DivideInt { assigns, .. }
            | Op::RemainderInt { assigns, .. } => {
                let (operator, registers, right) = op.operation_with_int().expect("these are operations");
                self.operate(here, operator, registers, Value::Int(right.into()), assigns)?;
            }
            Op::Unary { operator, to, from } => {
                let operand = self.consume(here, from);
                let result = self.unary(file, operator, operand)?;
                self.put(here, to, result);
            }

            Op::Jump { target } => self.jump(target),
            Op::JumpUnlessUnit { value, target } => {
                if !self.at(here.slot(value)).is_unit() {
                    self.jump(target);
                }
            }
            Op::Loop { target, steps } => {
                self.meter.work(steps.into())?;
                self.jump(target);
            }
            Op::JumpIf { condition, when, negated, target } => {
                let mut value = self.consume(here, condition);
                if negated {
                    value = self.unary(file, Unary::Not, value)?;
                }
                if (self.truth(&value)? != negated) == when {
                    self.jump(target);
                }
            }
            Op::Compare { test, left, right, target } => {
                let right = self.consume(here, right);
                self.compare(here, test, left, right, target)?;
            }
            Op::CompareInt { test, left, right, target } => {
                self.compare(here, test, left, Value::Int(right.into()), target)?
            }
            Op::CompareLiteral { test, left, literal, target } => {
                self.compare(here, test, left, code.literals[usize::from(literal)].clone(), target)?;
            }
            Op::Switch { value, cases } => {
                if let Some(target) = self.case(&code.cases[cases as usize], self.at(here.slot(value))) {
                    self.jump(target);
                }
            }
            Op::JumpUnlessWithin { value, literal, target } => {
                if !is_within(self.at(here.slot(value)), &code.literals[literal as usize]) {
                    self.jump(target);
                }
            }
            Op::Iterate { state } => self.iterate(here.slot(state))?,
            Op::IterateRange { state, inclusive } => self.iterate_range(file, here.slot(state), inclusive)?,
            Op::Next { state, item, steps, target } => {
                self.mind_budgets()?;
                if let Some(value) = self.next(here.slot(state)) {
                    self.meter.burn(steps.into());
                    if matches!(value, Value::Foreign(_)) {
                        self.meter.spend(HEADER_BYTES);
                    }
                    self.put(here, item, value);
                    self.jump(target);
                }
            }

            Op::Constant { to, slot } => self.put(here, to, file.constant(slot)?.clone()),
            Op::SetConstant { slot, from } => {
                let value = self.consume(here, from);
                file.owner.keep(&value);
                file.constants[slot as usize].get_or_init(|| value);
            }
            Op::Get { to, path } => {
                let path = &code.paths[path as usize];
                let location = self.locate(here, path)?;
                let found = self.read(here, &location, &path.steps);
                let value = found.map_err(|it| self.explain_path(here, path, &location, it))?.map(|found| found.value);
                if let Root::Temporary(root) = path.root {
                    self.put(here, root, Value::Unit);
                }
                self.put(here, to, value.unwrap_or_default());
            }
            Op::Set { path, value } => {
                let value = self.consume(here, value);
                self.prepare_to_assign(here, &code.paths[path as usize], false);
                self.assign(here, &code.paths[path as usize], None, value)?;
            }
            Op::Update { operator, path, value } => {
                let value = self.consume(here, value);
                self.prepare_to_assign(here, &code.paths[path as usize], true);
                self.assign(here, &code.paths[path as usize], Some(operator), value)?;
            }
            Op::IsShared { to, path } => {
                let is_shared = self.locate(here, &code.paths[path as usize])?.cell().is_some();
                self.put(here, to, is_shared.into());
            }

            Op::Throw { value, caught } => {
                let value = self.consume(here, value);
                let is_rethrow = value.is_unit() && caught != NOWHERE;
                let earlier = is_rethrow.then(|| self.at(here.slot(caught)).as_foreign::<Fault>()).flatten();
                return Err(earlier.map_or_else(|| Fault::thrown(value), Fault::again));
            }
            Op::Import { slot, name } => {
                let (path, environment) = (self.consume(here, name), self.environment);
                let path =
                    path.as_text().ok_or_else(|| format!("`import` needs a string, not {}", path.type_name()))?;
                let imported = self.parked(|| environment.import(file, path))?;
                file.imports[slot as usize].get_or_init(|| imported);
            }
            Op::Export { slot, path } => {
                let location = self.locate(here, &code.paths[path as usize])?;
                let loaded = self.read(here, &location, &[])?.map(|found| found.value).unwrap_or_default();
                file.export(slot, loaded, location.cell().filter(|cell| !cell.is_constant).cloned());
            }
            Op::Count { line } => {
                file.program.lines[line as usize].1.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            }
            Op::Witness { operator, left, right } => {
                let (left, right) = (self.at(here.slot(left)), self.at(here.slot(right)));
                self.environment.witness(left, operator.name(), right);
            }
            Op::Settle => {
                let environment = self.environment;
                self.parked(|| {
                    environment.settle();
                    Ok(())
                })?;
            }
        }
        self.mind_budgets()
    }

    /// The parts of a new array or map.
    #[inline]
    fn gather(&mut self, first: usize, count: usize) -> Outcome<Vec<Value>> {
        let parts = &mut self.stack.registers[first..first + count];
        parts.iter().try_for_each(|part| self.meter.check_depth(part, 1))?;
        self.meter.spend(HEADER_BYTES + count * ITEM_BYTES);
        Ok(parts.iter_mut().map(Value::take).collect())
    }

    fn interpolate(&mut self, here: &Here, pieces: &[Piece]) -> Outcome {
        // In `` text = `${text}more` ``, the old text is the new one's to grow.
        let (start, pieces) = match pieces {
            [Piece::Value(first), rest @ ..]
                if self.at(here.slot(*first)).as_text().is_some_and(|text| text.len() > SHORT_TEXT) =>
            {
                (Some(*first), rest)
            }
            _ => (None, pieces),
        };
        let mut text = rhai::Identifier::default();
        for piece in pieces {
            match piece {
                Piece::Text(piece) => text.push_str(piece),
                Piece::Value(register) => {
                    let value = self.consume(here, *register);
                    self.show(here.file, &value, &mut text)?;
                }
            }
        }
        let Some(start) = start else {
            self.meter.afford(HEADER_BYTES + text.len(), text.len())?;
            return Ok(Value::Text(text.into()));
        };
        let mut whole =
            if self.is_last_use(here) { self.at_mut(here.slot(start)).take() } else { self.consume(here, start) };
        if let Value::Text(whole) = &mut whole {
            self.meter.splice_text(whole, whole.len()..whole.len(), &text)?;
        }
        Ok(whole)
    }

    /// Makes a closure. A variable that it is the first to capture moves into a cell.
    fn close_over(&mut self, here: &Here, function: u32) -> Outcome {
        let mut closure = self.pointer(here.file, Code::Function(function));
        let captures = &here.file.program.function(function).captures;
        self.meter.spend(captures.len() * size_of::<Arc<Cell>>());
        self.meter.burn(captures.len() / 2);
        for capture in captures {
            closure.cells.push(match capture.source {
                CaptureSource::Capture(index) => self.captured(&here.frame, index).clone(),
                CaptureSource::Register(register) => match self.at(here.slot(register)) {
                    Value::Shared(cell) => cell.clone(),
                    value => {
                        let cell = self.new_cell(here.file, value.clone(), capture.is_constant)?;
                        self.put(here, register, Value::Shared(cell.clone()));
                        cell
                    }
                },
            });
        }
        Ok(Value::Closure(Arc::new(closure)))
    }

    /// A closure that has captured nothing yet.
    pub fn pointer(&self, file: &Arc<File>, code: Code) -> Closure {
        self.meter.spend(HEADER_BYTES);
        let born = self.loading.map_or_else(Weak::new, Arc::downgrade);
        let (file, cells) = (Arc::downgrade(file), Default::default());
        Closure { file, code, cells, curried: 0, ignores_spare_argument: false, tag: 0, born }
    }

    pub(super) fn new_cell(&self, file: &File, value: Value, is_constant: bool) -> Outcome<Arc<Cell>> {
        let (mut cell, owner) = (Cell::new(value, is_constant), self.loading.unwrap_or(&file.owner));
        cell.is_of_a_script = file.is_script();
        cell.set_round(self.meter.writes.round());
        let (cell, limit) = (Arc::new(cell), self.meter.limits_of(owner).captures);
        self.meter.spend(HEADER_BYTES);
        if owner.adopt(&cell, limit) {
            return Ok(cell);
        }
        Err(self.meter.stop(format!("closures hold more than {limit} variables")))
    }

    /// In `text = text + more`, as in `text += more`, the old value is the new one's to grow.
    fn operate(
        &mut self,
        here: &Here,
        operator: Operator,
        [to, left]: [Register; 2],
        right: Value,
        assigns: bool,
    ) -> Outcome<()> {
        if operator == Operator::Add && (to == left || self.is_last_use(here)) && self.at(here.slot(left)).is_shared() {
            let variable = Location { storage: Storage::Stack(here.slot(left)), is_constant: false };
            self.prepare_to_change(here, &variable, &[]);
        }
        let is_used_up = to == left || self.is_last_use(here);
        let mut value = if is_used_up { self.at_mut(here.slot(left)).take() } else { self.consume(here, left) };
        let result = match assigns {
            true => self.apply_assignment(here.file, operator, &mut value, right, 0),
            false => self.apply(here.file, operator, &mut value, right),
        };
        if result.is_ok() || to == left {
            self.put(here, to, value);
        }
        result
    }

    fn unary(&mut self, file: &Arc<File>, operator: Unary, operand: Value) -> Outcome {
        let operand = operand.untagged().unwrap_or(operand);
        match (numbers::unary(operator, &operand), operator, &operand) {
            (Some(result), ..) => Ok(result),
            (None, Unary::Minus, Value::Int(_)) => {
                Err(EvalAltResult::ErrorArithmetic("integer overflow".into(), Position::NONE).into())
            }
            _ => self.call_with(file, operator.name(), &mut [operand]),
        }
    }

    fn truth(&self, value: &Value) -> Outcome<bool> {
        value.as_bool().or_else(|| value.untagged()?.as_bool()).ok_or_else(|| self.mismatch("bool", value))
    }

    fn compare(&mut self, here: &Here, test: Test, left: Register, right: Value, target: u32) -> Outcome<()> {
        let mut value = self.consume(here, left);
        self.apply(here.file, test.operator, &mut value, right)?;
        if self.truth(&value)? == test.when {
            self.jump(target);
        }
        Ok(())
    }

    fn case(&self, cases: &Cases, value: &Value) -> Option<u32> {
        match (value.untagged(), value) {
            (Some(plain), _) => self.case(cases, &plain),
            (_, Value::Text(text)) => {
                self.meter.scan(text.len());
                text_case(cases, text, usize::MAX).flatten()
            }
            (_, Value::Float(number)) => {
                let is_it =
                    |case: &Value| matches!(case, Value::Float(it) if it.get().to_bits() == number.get().to_bits());
                cases.others.iter().find(|(case, _)| is_it(case)).map(|(_, target)| *target)
            }
            _ => quick_case(cases, value).unwrap_or_else(|| {
                cases.others.iter().find(|(case, _)| case.is_same_data(value)).map(|(_, target)| *target)
            }),
        }
    }

    /// Rhai's error for a value of the wrong type.
    pub fn mismatch(&self, wanted: &str, found: &Value) -> Fault {
        EvalAltResult::ErrorMismatchDataType(wanted.into(), self.engine.type_of(found).into(), Position::NONE).into()
    }
}

fn is_within(value: &Value, range: &Value) -> bool {
    match (value, range.as_foreign::<Range<i64>>(), range.as_foreign::<RangeInclusive<i64>>()) {
        (Value::Int(number), Some(range), _) => range.contains(number),
        (Value::Int(number), _, Some(range)) => range.contains(number),
        (Value::Float(number), Some(range), _) => (range.start as f64..range.end as f64).contains(&number.get()),
        (Value::Float(number), _, Some(range)) => (*range.start() as f64..=*range.end() as f64).contains(&number.get()),
        _ => value.untagged().is_some_and(|plain| is_within(&plain, range)),
    }
}
