//! Whether a comparison jumps. Its temporaries are used up if that can be said.

use super::Window;
use crate::Value;
use crate::machine::numbers;
use crate::machine::operators::others_pass;
use crate::op::{Operator, Register, Test};

impl Window<'_, '_> {
    /// `for_ints` says it of two ints.
    #[inline(always)]
    pub fn passes(
        &mut self,
        test: &Test,
        (left, right): (Register, Register),
        for_ints: impl Fn(i64, i64) -> bool,
    ) -> Option<bool> {
        match (self.at(left), self.at(right)) {
            (Value::Int(left), Value::Int(right)) => Some(for_ints(*left, *right)),
            (Value::Float(left), Value::Float(right)) => Some(numbers::floats_pass(*test, left.get(), right.get())),
            _ => self.lent().others_pass(*test, left, right),
        }
    }

    #[inline(never)]
    fn others_pass(mut self, test: Test, left: Register, right: Register) -> Option<bool> {
        let (one, other) = (self.at(left), self.at(right));
        let passes = numbers::pass(test, one, other).or_else(|| others_pass(test, one, other))?;
        self.release(left);
        self.release(right);
        Some(passes)
    }

    #[inline(always)]
    pub fn passes_with_int(
        &self,
        test: &Test,
        (left, right): (Register, i16),
        for_ints: impl Fn(i64, i64) -> bool,
    ) -> Option<bool> {
        match self.at(left) {
            Value::Int(left) => Some(for_ints(*left, right.into())),
            Value::Float(left) => Some(numbers::floats_pass(*test, left.get(), right.into())),
            Value::Unit => others_pass(*test, &Value::Unit, &Value::Int(0)),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn passes_with_literal(&mut self, test: Test, left: Register, right: &Value) -> Option<bool> {
        numbers::pass(test, self.at(left), right).or_else(|| self.lent().passes_with_other(test, left, right))
    }

    #[inline(never)]
    fn passes_with_other(mut self, test: Test, left: Register, right: &Value) -> Option<bool> {
        others_pass(test, self.at(left), right).inspect(|_| self.release(left))
    }

    /// `to = left operator right`, for a comparison of two values that are not both numbers.
    #[inline(never)]
    pub fn compare(mut self, operator: Operator, to: Register, left: Register, right: Register) -> Option<()> {
        let holds = self.lent().others_pass(Test::new(operator, true)?, left, right)?;
        self.put(to, holds.into());
        Some(())
    }

    /// `left == ()`
    #[inline(always)]
    pub fn is_unit(&mut self, left: Register, is_temporary: bool) -> Option<bool> {
        match self.at(left) {
            Value::Unit => Some(true),
            // The host may have its own `==`.
            Value::Foreign(_) => None,
            _ if is_temporary => {
                self.at_mut(left).let_go();
                Some(false)
            }
            _ => Some(false),
        }
    }
}
