//! The usual cases of reading and writing along a path: through arrays and maps that are there,
//! with nothing to copy. Each function gives up, having changed nothing, if it meets anything else.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::{Frame, numbers};
use crate::meter::ITEM_BYTES;
use crate::op::{Operator, Register, Test};
use crate::program::{Path, Root, Step, StepKey};
use crate::value::{Array, Cell, Value};
use crate::{File, Meter};

/// Hashing or comparing a longer string takes long enough to be counted.
pub const SHORT_TEXT: usize = 256;

static UNIT: Value = Value::Unit;

/// The stack, split at the running call's first register.
pub struct Window<'a> {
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
fn walk_mut<'v, 'r>(
    mut value: &'v mut Value,
    steps: &[Step],
    register: impl Fn(usize) -> Option<&'r Value>,
    depth: usize,
) -> Option<&'v mut Value> {
    let mut levels_below = steps.len();
    for step in steps {
        levels_below -= 1;
        let position = match &step.key {
            StepKey::Index(index) => position_of(value, register(usize::from(*index))?)??,
            StepKey::Field(field) | StepKey::Quoted(field) => field.find_in(value.as_map()?.keys())?,
        };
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
        Value::Text(text) if text.len() <= SHORT_TEXT => Some(crate::library::count_letters(text)),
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

impl Window<'_> {
    /// For a function that is not inlined. A reference to this very window would keep it out of the processor's registers.
    #[inline(always)]
    pub fn lent(&mut self) -> Window<'_> {
        Window { below: self.below, registers: self.registers, frame: self.frame }
    }

    #[inline(always)]
    pub fn at(&self, register: Register) -> &Value {
        &self.registers[usize::from(register)]
    }

    #[inline(always)]
    pub fn put(&mut self, register: Register, value: Value) {
        // Otherwise it is first written to memory, to be dropped if the index should panic.
        let value = ManuallyDrop::new(value);
        self.registers[usize::from(register)].set(ManuallyDrop::into_inner(value));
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
    fn capture(&self, index: u16) -> Option<&Arc<Cell>> {
        let Value::Closure(closure) = self.below.get(self.frame.closure as usize)? else { return None };
        closure.cells.get(usize::from(index))
    }

    /// The variable at a path's root, if closures share it.
    #[inline(always)]
    fn cell(&self, root: Root) -> Option<&Arc<Cell>> {
        match root {
            Root::Capture(index) => self.capture(index),
            Root::Shareable(register) if let Value::Shared(cell) = self.at(register) => Some(cell),
            _ => None,
        }
    }

    /// Looks at what a path leads to. A temporary at its root is left as it is.
    #[inline(always)]
    pub fn read<T>(&self, file: &File, path: &Path, look: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let (number, guard);
        let root = match path.root {
            Root::Register(register) | Root::Temporary(register) => self.at(register),
            Root::This => self.below.get(self.frame.this as usize)?,
            Root::Constant(slot) => file.constants[slot as usize].get()?,
            Root::Shareable(register) if !matches!(self.at(register), Value::Shared(_)) => self.at(register),
            shared => {
                let cell = self.cell(shared)?;
                if let Some(value) = cell.number() {
                    number = ManuallyDrop::new(value);
                    &*number
                } else {
                    guard = cell.lock()?;
                    &*guard
                }
            }
        };
        look(walk(root, &path.steps, self.registers)?)
    }

    /// Changes what a path leads to, into something that is no deeper than `depth`.
    #[inline(always)]
    fn write(
        &mut self,
        meter: &Meter,
        path: &Path,
        depth: usize,
        change: impl FnOnce(&mut Value) -> Option<()>,
    ) -> Option<()> {
        if path.is_constant {
            return None;
        }
        let mut guard;
        let (root, before, after): (&mut Value, &[Value], &[Value]) = match path.root {
            Root::Register(register) | Root::Shareable(register) if !matches!(self.at(register), Value::Shared(_)) => {
                let (before, rest) = self.registers.split_at_mut(register.into());
                let (root, after) = rest.split_first_mut()?;
                (root, before, after)
            }
            Root::This if !self.frame.this_is_constant => {
                (self.below.get_mut(self.frame.this as usize)?, self.registers, &[])
            }
            shared => {
                let cell = self.cell(shared)?;
                meter.writes.prepare(cell);
                if let Some(mut number) = cell.number().filter(|_| path.steps.is_empty()) {
                    return change(&mut number).map(|()| cell.set(number));
                }
                guard = cell.lock()?;
                (&mut guard, self.registers, &[])
            }
        };
        // The indexes are in the registers on either side of the root's own.
        let register = |index: usize| before.get(index).or_else(|| after.get(index.checked_sub(before.len() + 1)?));
        change(walk_mut(root, &path.steps, register, depth)?)
    }

    /// Moves out what a path leads to, and leaves `()` there.
    #[inline(always)]
    pub fn take_part(&mut self, meter: &Meter, path: &Path) -> Option<Value> {
        let mut part = None;
        self.write(meter, path, 0, |target| {
            part = Some(target.take());
            Some(())
        })?;
        part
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
        if depth + path.steps.len() > meter.limits.value_depth {
            return None;
        }
        let is_temporary = operand >= self.frame.first_temporary;
        let mut value = if is_temporary { self.take(operand) } else { self.at(operand).copy() };
        let stored = self.write(meter, path, depth, |target| store(target, &mut value));
        if stored.is_none() && is_temporary {
            self.put(operand, value);
        } else {
            value.set(Value::Unit);
            std::mem::forget(value);
        }
        stored
    }

    /// `to = path`
    #[inline(never)]
    pub fn get(mut self, file: &File, path: &Path, to: Register) -> Option<()> {
        let value = ManuallyDrop::new(self.read(file, path, |value| Some(value.copy()))?);
        if let Root::Temporary(root) = path.root {
            self.put(root, Value::Unit);
        }
        self.put(to, ManuallyDrop::into_inner(value));
        Some(())
    }

    /// `path = operand`
    #[inline(never)]
    pub fn assign(mut self, meter: &Meter, path: &Path, operand: Register) -> Option<()> {
        self.store(meter, (path, 0), operand, |target, value| {
            std::mem::swap(target, value);
            Some(())
        })
    }

    /// `array[index] = operand`, for a value that is no array or map itself.
    #[inline(always)]
    pub fn assign_item(&mut self, array: Register, index: Register, operand: Register) -> Option<()> {
        let (Value::Int(index), true) = (self.at(index), self.at(operand).is_plain()) else { return None };
        let (index, value) = (*index, ManuallyDrop::new(self.at(operand).copy()));
        let Value::Array(items) = &mut self.registers[usize::from(array)] else { return None };
        let items = items.edit_in_place(0)?;
        let position = Array::position(items.len(), index)?;
        items[position].set(ManuallyDrop::into_inner(value));
        Some(())
    }

    /// `path operator= operand`, for numbers.
    #[inline(never)]
    pub fn update(mut self, meter: &Meter, path: &Path, operator: Operator, operand: Register) -> Option<()> {
        let right = ManuallyDrop::new(match self.at(operand) {
            Value::Int(number) => Value::Int(*number),
            Value::Float(number) => Value::Float(*number),
            _ => return None,
        });
        self.write(
            meter,
            path,
            0,
            #[inline(always)]
            |target| {
                let result = numbers::apply(operator, target, &right)?;
                std::mem::forget(std::mem::replace(target, result));
                Some(())
            },
        )
    }

    /// `path.push(operand)`
    #[inline(always)]
    pub fn push(&mut self, meter: &Meter, path: &Path, operand: Register) -> Option<()> {
        self.store(meter, (path, 1), operand, |target, value| {
            let Value::Array(items) = target else { return None };
            let items = items.edit_in_place(value.depth())?;
            meter.try_spend(ITEM_BYTES).then(|| items.push(value.take()))
        })
    }
}
