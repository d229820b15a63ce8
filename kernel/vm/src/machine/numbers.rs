//! Arithmetic and comparison of numbers, as Rhai does them, except that infinities and NaN compare as
//! IEEE 754 has it, and that `**` gives the same bits on every system.
//!
//! `None` means that the operands are no numbers, or that the result is an error.

use std::cmp::Ordering;

use crate::Value;
use crate::op::{Operator, Test, Unary};

#[inline(always)]
pub fn apply(operator: Operator, left: &Value, right: &Value) -> Option<Value> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => on_ints(operator, *left, *right),
        (Value::Float(left), Value::Float(right)) => on_floats(operator, left.get(), right.get()),
        _ => on_floats(operator, left.as_number()?, right.as_number()?),
    }
}

#[inline(always)]
pub fn on_ints(operator: Operator, left: i64, right: i64) -> Option<Value> {
    // Many processors divide 32 bits several times faster than 64.
    let both_small = || u32::try_from(left).ok().zip(u32::try_from(right).ok());
    Some(Value::Int(match operator {
        Operator::Add => left.checked_add(right)?,
        Operator::Subtract => left.checked_sub(right)?,
        Operator::Multiply => left.checked_mul(right)?,
        Operator::Divide => match both_small() {
            Some((left, right)) => left.checked_div(right)?.into(),
            None => left.checked_div(right)?,
        },
        Operator::Remainder => match both_small() {
            Some((left, right)) => left.checked_rem(right)?.into(),
            None => left.checked_rem(right)?,
        },
        Operator::Power => left.checked_pow(u32::try_from(right).ok()?)?,
        Operator::ShiftLeft => left.checked_shl(u32::try_from(right).ok()?)?,
        Operator::ShiftRight => left.checked_shr(u32::try_from(right).ok()?)?,
        Operator::And => left & right,
        Operator::Or => left | right,
        Operator::Xor => left ^ right,
        _ => return Some(Test::new(operator, true)?.passes(left.cmp(&right)).into()),
    }))
}

#[inline(always)]
pub fn on_floats(operator: Operator, left: f64, right: f64) -> Option<Value> {
    Some(Value::from(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        Operator::Remainder => left % right,
        Operator::Power => libm::pow(left, right),
        _ => return Some(floats_pass(Test::new(operator, true)?, left, right).into()),
    }))
}

/// `+ - * /`, `==` and `!=` of two vectors of one kind, and the first four of a vector and a number.
#[inline]
pub fn on_vectors(operator: Operator, left: &Value, right: &Value) -> Option<Value> {
    let (left, right) = match (left.as_vector(), right.as_vector()) {
        (Some(left), Some(right)) if operator == Operator::Equal => return Some((left == right).into()),
        (Some(left), Some(right)) if operator == Operator::NotEqual => return Some((left != right).into()),
        (Some(left), Some(right)) => (left, right),
        (Some(left), None) => (left, left.filled_with(right.as_number()?)),
        (None, Some(right)) => (right.filled_with(left.as_number()?), right),
        (None, None) => return None,
    };
    let result = match operator {
        Operator::Add => left.zip(right, |left, right| left + right),
        Operator::Subtract => left.zip(right, |left, right| left - right),
        Operator::Multiply => left.zip(right, |left, right| left * right),
        Operator::Divide => left.zip(right, |left, right| left / right),
        _ => None,
    };
    result.map(Value::from)
}

#[inline(always)]
pub fn unary(operator: Unary, operand: &Value) -> Option<Value> {
    match (operator, operand) {
        (Unary::Not, _) => Some((!operand.as_bool()?).into()),
        (Unary::Minus, Value::Int(number)) => number.checked_neg().map(Value::Int),
        (Unary::Minus, Value::Float(number)) => Some((-number.get()).into()),
        (Unary::Minus, _) => Some(operand.as_vector()?.map(|part| -part).into()),
        (Unary::Plus, _) => operand.as_vector().map(Value::from),
    }
}

#[inline(always)]
pub fn pass(test: Test, left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(test.passes(left.cmp(right))),
        _ => Some(floats_pass(test, left.as_number()?, right.as_number()?)),
    }
}

/// Rhai takes floats for equal if they differ by no more than a rounding error. That needs a
/// division, which two finite ones that are clearly apart can do without.
#[inline(always)]
pub fn floats_pass(test: Test, left: f64, right: f64) -> bool {
    if (left - right).abs() > 2.0 * f64::EPSILON * (left.abs() + right.abs() + 1.0) {
        test.passes(if left < right { Ordering::Less } else { Ordering::Greater })
    } else {
        holds_for_close_floats(test.operator, left, right) == test.when
    }
}

#[inline(never)]
fn holds_for_close_floats(operator: Operator, left: f64, right: f64) -> bool {
    if !left.is_finite() || !right.is_finite() {
        let holds = |ordering| Test::new(operator, true).is_some_and(|test| test.passes(ordering));
        return left.partial_cmp(&right).map_or(operator == Operator::NotEqual, holds);
    }
    let excess = (left - right) / if left * right == 0.0 { 1.0 } else { left.abs().max(right.abs()) };
    match operator {
        Operator::Equal => excess.abs() <= f64::EPSILON,
        Operator::NotEqual => excess.abs() > f64::EPSILON,
        Operator::Greater => excess > f64::EPSILON,
        Operator::GreaterOrEqual => excess > -f64::EPSILON,
        Operator::Less => -excess > f64::EPSILON,
        _ => -excess > -f64::EPSILON,
    }
}
