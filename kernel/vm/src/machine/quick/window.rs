//! The running call's registers, and arithmetic on them.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::THIS;
use crate::Value;
use crate::machine::{Frame, numbers};
use crate::op::{NOWHERE, Operator, Register};
use crate::value::Cell;

/// The stack always has this many registers from a call's first on, so a byte picks one with no check.
/// A function that needs more has no quick forms.
pub const WINDOW: usize = 256;

/// The stack, split at the running call's first register. Two words, so that it is passed in the processor's registers.
pub struct Window<'a, 's> {
    pub registers: &'a mut [Value; WINDOW],
    pub around: &'a mut Surroundings<'s>,
}

pub struct Surroundings<'s> {
    pub below: &'s mut [Value],
    pub frame: &'s Frame,
}

impl<'s> Surroundings<'s> {
    /// With the registers of the call, which start at `base`.
    #[inline(always)]
    pub fn of(stack: &'s mut [Value], frame: &'s Frame, base: u32) -> (Self, &'s mut [Value; WINDOW]) {
        let used = &mut stack[..base as usize + WINDOW];
        let (below, registers) = used.split_last_chunk_mut().expect("each call has made room for a window");
        (Self { below, frame }, registers)
    }
}

#[inline(always)]
pub fn slot(register: Register) -> usize {
    usize::from(register as u8)
}

impl<'s> Window<'_, 's> {
    /// For a function that is not inlined. A reference to this very window would keep it out of the processor's registers.
    #[inline(always)]
    pub fn lent(&mut self) -> Window<'_, 's> {
        Window { registers: self.registers, around: self.around }
    }

    #[inline(always)]
    pub fn at(&self, register: Register) -> &Value {
        &self.registers[slot(register)]
    }

    #[inline(always)]
    pub fn at_mut(&mut self, register: Register) -> &mut Value {
        &mut self.registers[slot(register)]
    }

    #[inline(always)]
    pub fn put(&mut self, register: Register, value: Value) {
        self.at_mut(register).set(value);
    }

    /// As [`put`](Self::put), for a result that may not be wanted.
    #[inline(always)]
    pub fn put_result(&mut self, register: Register, value: Value) {
        if register == NOWHERE { value.discard() } else { self.put(register, value) }
    }

    #[inline(always)]
    pub fn is_temporary(&self, register: Register) -> bool {
        register >= self.around.frame.first_temporary
    }

    /// Lets go of an operand, if it is a temporary.
    #[inline(always)]
    pub fn release(&mut self, register: Register) {
        if self.is_temporary(register) {
            self.at_mut(register).let_go();
        }
    }

    /// An operand's value. The register is used up if `moves`.
    #[inline(always)]
    pub fn operand(&mut self, register: Register, moves: bool) -> ManuallyDrop<Value> {
        ManuallyDrop::new(if moves { self.at_mut(register).pass_on() } else { self.at(register).copy() })
    }

    #[inline(always)]
    pub fn root(&self, root: Register) -> Option<&Value> {
        if root == THIS { self.around.below.get(self.around.frame.this as usize) } else { Some(self.at(root)) }
    }

    #[inline(always)]
    pub fn root_mut(&mut self, root: Register) -> Option<&mut Value> {
        if root == THIS {
            self.around.below.get_mut(self.around.frame.writable_this as usize)
        } else {
            Some(self.at_mut(root))
        }
    }

    #[inline(always)]
    pub fn capture(&self, index: u16) -> Option<&Arc<Cell>> {
        let Value::Closure(closure) = self.around.below.get(self.around.frame.closure as usize)? else { return None };
        closure.cells.get(usize::from(index))
    }

    /// `to = left operator right`
    #[inline(always)]
    pub fn arithmetic(&mut self, operator: Operator, to: Register, left: Register, right: Register) -> Option<()> {
        match *self.at(right) {
            Value::Int(right) => self.arithmetic_with_int(operator, to, left, right),
            Value::Float(right) => self.arithmetic_with_float(operator, to, left, right.get()),
            Value::Vec2(_) | Value::Vec3(_) => {
                std::hint::cold_path();
                with_vector(self.registers, operator, to, left, right)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn arithmetic_with_int(&mut self, operator: Operator, to: Register, left: Register, right: i64) -> Option<()> {
        match *self.at(left) {
            Value::Int(left) => self.put(to, numbers::on_ints(operator, left, right)?),
            _ => return self.arithmetic_with_float(operator, to, left, right as f64),
        }
        Some(())
    }

    #[inline(always)]
    pub fn arithmetic_with_float(
        &mut self,
        operator: Operator,
        to: Register,
        left: Register,
        right: f64,
    ) -> Option<()> {
        let Some(number) = self.at(left).as_number() else {
            std::hint::cold_path();
            return scale(self.registers, operator, to, left, right);
        };
        self.put(to, numbers::on_floats(operator, number, right)?);
        Some(())
    }
}

#[inline(never)]
fn with_vector(
    registers: &mut [Value; WINDOW],
    operator: Operator,
    to: Register,
    left: Register,
    right: Register,
) -> Option<()> {
    let result = numbers::on_vectors(operator, &registers[slot(left)], &registers[slot(right)])?;
    registers[slot(to)].set(result);
    Some(())
}

#[inline(never)]
fn scale(registers: &mut [Value; WINDOW], operator: Operator, to: Register, left: Register, right: f64) -> Option<()> {
    let result = numbers::on_vectors(operator, &registers[slot(left)], &ManuallyDrop::new(right.into()))?;
    registers[slot(to)].set(result);
    Some(())
}
