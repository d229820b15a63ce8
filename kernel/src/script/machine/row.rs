//! The usual cases of reading and writing along a path: through arrays and maps that are there,
//! with nothing to copy. Each function gives up, having changed nothing, if it meets anything else.

use super::{Frame, numbers};
use crate::script::meter::SLOT_BYTES;
use crate::script::op::{Operator, Register, Test};
use crate::script::program::{Path, Root, Step, StepKey};
use crate::script::value::{Array, Cell, Value};
use crate::script::{File, Meter};

/// Hashing or comparing a longer string takes long enough to be counted.
pub const SHORT_TEXT: usize = 256;

static UNIT: Value = Value::Unit;

/// The stack, split at the running call's first register.
pub struct Row<'a> {
    pub below: &'a mut [Value],
    pub registers: &'a mut [Value],
    pub frame: &'a Frame,
}

/// Where a step leads in an array or a map. `Some(None)` is a key that the map does not have.
#[inline(always)]
pub fn position(within: &Value, key: &StepKey, registers: &[Value]) -> Option<Option<usize>> {
    match (within, key) {
        (Value::Map(map), StepKey::Field(field) | StepKey::Quoted(field)) => Some(field.find_in(map.keys())),
        (_, StepKey::Index(index)) => position_of(within, &registers[usize::from(*index)]),
        _ => None,
    }
}

#[inline(always)]
fn position_of(within: &Value, index: &Value) -> Option<Option<usize>> {
    match (within, index) {
        (Value::Array(items), Value::Int(index)) => Some(Some(Array::position(items.len(), *index)?)),
        (Value::Map(map), Value::Text(name)) if name.len() <= SHORT_TEXT => Some(map.keys().find(name)),
        _ => None,
    }
}

/// `within[index]`
#[inline(always)]
pub fn item<'v>(within: &'v Value, index: &Value) -> Option<&'v Value> {
    match (within, index) {
        (Value::Array(items), Value::Int(index)) => items.get(Array::position(items.len(), *index)?),
        (Value::Map(map), Value::Text(name)) if name.len() <= SHORT_TEXT => Some(map.get(name).unwrap_or(&UNIT)),
        _ => None,
    }
}

#[inline(always)]
pub fn child<'v>(within: &'v Value, key: &StepKey, registers: &[Value]) -> Option<&'v Value> {
    match (key, within) {
        (StepKey::Index(index), _) => item(within, &registers[usize::from(*index)]),
        (StepKey::Field(field) | StepKey::Quoted(field), Value::Map(map)) => Some(map.field(field).unwrap_or(&UNIT)),
        _ => None,
    }
}

#[inline(always)]
fn walk<'v>(mut value: &'v Value, steps: &[Step], registers: &[Value]) -> Option<&'v Value> {
    for step in steps {
        value = child(value, &step.key, registers)?;
    }
    Some(value)
}

/// For a write that leaves nothing deeper than `depth` at the end of the path.
#[inline(always)]
fn walk_mut<'v>(mut value: &'v mut Value, steps: &[Step], registers: &[Value], depth: usize) -> Option<&'v mut Value> {
    let mut levels_below = steps.len();
    for step in steps {
        levels_below -= 1;
        let position = position(value, &step.key, registers)??;
        value = match value {
            Value::Array(items) => items.edit_in_place(depth + levels_below)?.get_mut(position)?,
            Value::Map(map) => map.edit_in_place(depth + levels_below)?.get_mut(position)?,
            _ => return None,
        };
    }
    Some(value)
}

/// `key in within`
#[inline(always)]
pub fn contains(within: &Value, key: &Value) -> Option<bool> {
    match (within, key) {
        (Value::Map(map), Value::Text(name)) if name.len() <= SHORT_TEXT => Some(map.contains(name)),
        _ => None,
    }
}

#[inline(always)]
pub fn length(of: &Value) -> Option<usize> {
    match of {
        Value::Array(items) => Some(items.len()),
        Value::Text(text) if text.len() <= SHORT_TEXT => Some(crate::script::library::count_letters(text)),
        _ => None,
    }
}

/// A test of two values that are not both numbers.
#[inline]
pub fn others_pass(test: Test, left: &Value, right: &Value) -> Option<bool> {
    let are_equal = match (left, right) {
        (Value::Char(left), Value::Char(right)) => return Some(test.passes(left.get().cmp(&right.get()))),
        _ if !matches!(test.operator, Operator::Equal | Operator::NotEqual) => return None,
        (Value::Text(left), Value::Text(right)) if left.len() <= SHORT_TEXT => left.ptr_eq(right) || left == right,
        (Value::Foreign(_), _) | (_, Value::Foreign(_)) => return None,
        (Value::Unit, other) | (other, Value::Unit) => other.is_unit(),
        _ => left.as_bool()? == right.as_bool()?,
    };
    Some((are_equal == (test.operator == Operator::Equal)) == test.when)
}

impl Row<'_> {
    #[inline(always)]
    pub fn at(&self, register: Register) -> &Value {
        &self.registers[usize::from(register)]
    }

    #[inline(always)]
    pub fn put(&mut self, register: Register, value: Value) {
        self.registers[usize::from(register)].set(value);
    }

    #[inline(always)]
    pub fn take(&mut self, register: Register) -> Value {
        self.registers[usize::from(register)].take()
    }

    /// Lets go of an operand, if it is a temporary.
    #[inline(always)]
    pub fn release(&mut self, register: Register) {
        if register >= self.frame.first_temporary {
            self.put(register, Value::Unit);
        }
    }

    /// `to = left operator right`
    #[inline(always)]
    pub fn arithmetic(&mut self, operator: Operator, to: Register, left: Register, right: Register) -> Option<()> {
        let result = numbers::apply(operator, self.at(left), self.at(right))?;
        self.put(to, result);
        Some(())
    }

    #[inline(always)]
    pub fn arithmetic_with_int(&mut self, operator: Operator, to: Register, left: Register, right: i32) -> Option<()> {
        let result = numbers::apply_to_int(operator, self.at(left), right.into())?;
        self.put(to, result);
        Some(())
    }

    #[inline(always)]
    fn capture(&self, index: u16) -> Option<&Cell> {
        let Value::Closure(closure) = self.below.get(self.frame.closure as usize)? else { return None };
        closure.cells.get(usize::from(index)).map(|cell| &**cell)
    }

    /// The variable at a path's root, if closures share it.
    #[inline(always)]
    fn cell(&self, root: Root) -> Option<&Cell> {
        match root {
            Root::Capture(index) => self.capture(index),
            Root::Shareable(register) if let Value::Shared(cell) = self.at(register) => Some(cell),
            _ => None,
        }
    }

    /// Looks at what a path leads to. A temporary at its root is left as it is.
    #[inline(always)]
    pub fn read<T>(
        &self,
        file: &File,
        path: &Path,
        steps: &[Step],
        look: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let (number, guard);
        let root = match path.root {
            Root::Register(register) | Root::Temporary(register) => self.at(register),
            Root::This => self.below.get(self.frame.this as usize)?,
            Root::Constant(slot) => file.constants[slot as usize].get()?,
            Root::Shareable(register) if !matches!(self.at(register), Value::Shared(_)) => self.at(register),
            shared => {
                let cell = self.cell(shared)?;
                if let Some(value) = cell.number() {
                    number = std::mem::ManuallyDrop::new(value);
                    &*number
                } else {
                    guard = cell.lock()?;
                    &*guard
                }
            }
        };
        look(walk(root, steps, self.registers)?)
    }

    /// Changes what a path leads to, into something that is no deeper than `depth`.
    #[inline(always)]
    fn write(&mut self, path: &Path, depth: usize, change: impl FnOnce(&mut Value) -> Option<()>) -> Option<()> {
        if path.is_constant {
            return None;
        }
        match path.root {
            Root::This if !self.frame.this_is_constant => {
                change(walk_mut(self.below.get_mut(self.frame.this as usize)?, &path.steps, self.registers, depth)?)
            }
            Root::Register(register) | Root::Shareable(register) if !matches!(self.at(register), Value::Shared(_)) => {
                // Out of its register for the moment, since the indexes are read from the others.
                let mut root = self.take(register);
                let changed = walk_mut(&mut root, &path.steps, self.registers, depth).and_then(change);
                std::mem::forget(std::mem::replace(&mut self.registers[usize::from(register)], root));
                changed
            }
            shared => {
                let cell = self.cell(shared)?;
                match cell.number().filter(|_| path.steps.is_empty()) {
                    Some(mut number) => change(&mut number).map(|()| cell.set(number)),
                    None => change(walk_mut(&mut *cell.lock()?, &path.steps, self.registers, depth)?),
                }
            }
        }
    }

    /// Has `store` move an operand to where a path leads, `levels` further in.
    #[inline(always)]
    fn store(
        &mut self,
        meter: &Meter,
        (path, levels): (&Path, usize),
        operand: Register,
        store: impl FnOnce(&mut Value, &mut Value) -> Option<()>,
    ) -> Option<()> {
        let depth = self.at(operand).depth() + levels;
        if depth + path.steps.len() > meter.budgets.value_depth {
            return None;
        }
        let is_temporary = operand >= self.frame.first_temporary;
        let mut value = if is_temporary { self.take(operand) } else { self.at(operand).copy() };
        let stored = self.write(path, depth, |target| store(target, &mut value));
        if stored.is_none() && is_temporary {
            self.put(operand, value);
        } else {
            value.set(Value::Unit);
            std::mem::forget(value);
        }
        stored
    }

    /// `path = operand`
    #[inline(always)]
    pub fn assign(&mut self, meter: &Meter, path: &Path, operand: Register) -> Option<()> {
        self.store(meter, (path, 0), operand, |target, value| {
            std::mem::swap(target, value);
            Some(())
        })
    }

    /// `array[index] = operand`, for a value that is no array or map itself.
    #[inline(always)]
    pub fn assign_item(&mut self, array: Register, index: Register, operand: Register) -> Option<()> {
        let (Value::Int(index), true) = (self.at(index), self.at(operand).is_plain()) else { return None };
        let (index, value) = (*index, std::mem::ManuallyDrop::new(self.at(operand).copy()));
        let Value::Array(items) = &mut self.registers[usize::from(array)] else { return None };
        let items = items.edit_in_place(0)?;
        let position = Array::position(items.len(), index)?;
        items[position].set(std::mem::ManuallyDrop::into_inner(value));
        Some(())
    }

    /// `path operator= operand`, for numbers.
    #[inline(always)]
    pub fn update(&mut self, path: &Path, operator: Operator, operand: Register) -> Option<()> {
        let right = std::mem::ManuallyDrop::new(match self.at(operand) {
            Value::Int(number) => Value::Int(*number),
            Value::Float(number) => Value::Float(*number),
            _ => return None,
        });
        self.write(path, 0, |target| {
            let result = numbers::apply(operator, target, &right)?;
            std::mem::forget(std::mem::replace(target, result));
            Some(())
        })
    }

    /// `path.push(operand)`
    #[inline(always)]
    pub fn push(&mut self, meter: &Meter, path: &Path, operand: Register) -> Option<()> {
        self.store(meter, (path, 1), operand, |target, value| {
            let Value::Array(items) = target else { return None };
            let items = items.edit_in_place(value.depth())?;
            meter.try_spend(SLOT_BYTES).then(|| items.push(value.take()))
        })
    }
}
