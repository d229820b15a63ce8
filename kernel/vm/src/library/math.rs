//! Functions on numbers that give the same bits on every system.
//!
//! IEEE 754 fixes the results of `sqrt` and of rounding, so those can be Rhai's. It leaves `sin`, `exp`
//! and the like to each system's library. Here they come from `libm`, which is the same code everywhere.

use super::Cost::Constant;
use super::{Native, NativeCall, reads, vectors};
use crate::Type::{Float, Int};
use crate::{Outcome, Type, Value};

type OfAFloat = fn(f64) -> f64;

const FROM_LIBM: [(&str, OfAFloat); 15] = [
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("tan", libm::tan),
    ("asin", libm::asin),
    ("acos", libm::acos),
    ("atan", libm::atan),
    ("sinh", libm::sinh),
    ("cosh", libm::cosh),
    ("tanh", libm::tanh),
    ("asinh", libm::asinh),
    ("acosh", libm::acosh),
    ("atanh", libm::atanh),
    ("exp", libm::exp),
    ("ln", libm::log),
    ("log", libm::log10),
];

pub fn all() -> Vec<Native> {
    let mut all = Vec::from_iter(
        FROM_LIBM
            .map(|(name, function)| reads(name, &[Float], Constant, move |call| Ok(function(call.number(0)).into()))),
    );
    let of_two = |name, params: [Type; 2], function: fn(f64, f64) -> f64| {
        reads(name, &params, Constant, move |call| Ok(function(call.number(0), call.number(1)).into()))
    };
    all.push(of_two("atan", [Float, Float], libm::atan2));
    all.push(of_two("hypot", [Float, Float], libm::hypot));
    all.push(of_two("log", [Float, Float], |number, base| libm::log(number) / libm::log(base)));
    for params in [[Float, Float], [Int, Float], [Float, Int]] {
        all.extend([of_two("min", params, least), of_two("max", params, greatest)]);
    }
    for choice in 0..8 {
        let params = [1, 2, 4].map(|bit| if choice & bit == 0 { Float } else { Int });
        all.push(reads("clamp", &params, Constant, clamp));
        all.push(reads("lerp", &params, Constant, |call| {
            Ok(lerp(call.number(0), call.number(1), call.number(2)).into())
        }));
    }
    // Only a host can hand a script an `f32`.
    let small = |call: &NativeCall, at| call.get(at).as_foreign().unwrap_or_else(|| call.number(at) as f32);
    for exponent in [Type::of::<f32>(), Int] {
        let power = move |call: &mut NativeCall| call.new_foreign(libm::powf(small(call, 0), small(call, 1)));
        all.push(reads("**", &[Type::of::<f32>(), exponent], Constant, power));
    }
    all
}

/// An int if all three are. `None` if the limits are the wrong way round.
#[inline(always)]
fn clamped(number: &Value, low: &Value, high: &Value) -> Option<Value> {
    if let (Value::Int(number), Value::Int(low), Value::Int(high)) = (number, low, high) {
        return (low <= high).then(|| Value::Int(*number.clamp(low, high)));
    }
    let (number, low, high) = (number.as_number()?, low.as_number()?, high.as_number()?);
    (low <= high).then(|| number.clamp(low, high).into())
}

fn clamp(call: &mut NativeCall) -> Outcome {
    clamped(call.get(0), call.get(1), call.get(2)).ok_or_else(|| {
        format!("clamp: the low limit, {:?}, is not at or below the high one, {:?}", call.get(1), call.get(2)).into()
    })
}

/// At 1, the formula alone can miss `to` by a rounding error.
pub(super) fn lerp(from: f64, to: f64, share: f64) -> f64 {
    if share == 1.0 { to } else { from + (to - from) * share }
}

/// A NaN is passed over, on either side. Unlike `f64::min`, it chooses between `0.0` and `-0.0` alike everywhere.
fn least(one: f64, other: f64) -> f64 {
    if one <= other || other.is_nan() { one } else { other }
}

fn greatest(one: f64, other: f64) -> f64 {
    if one >= other || other.is_nan() { one } else { other }
}

/// The commonest functions on numbers, which the machine works out without a call. Each gives what the
/// library's would. For other types, and for an error, that one is called after all.
#[derive(Clone, Copy)]
pub enum Math {
    Abs,
    Min,
    Max,
    ToInt,
    ToFloat,
    Sqrt,
    Floor,
    Ceiling,
    Round,
    Sign,
    IsOdd,
    IsEven,
    Clamp,
    Lerp,
    Vec2,
    Vec3,
    Length,
    Normalize,
    Dot,
    Distance,
    /// By its index in [`FROM_LIBM`].
    FromLibm(u8),
}

impl Math {
    pub fn named(name: &str, arguments: usize) -> Option<Self> {
        Some(match (name, arguments) {
            ("abs", 1) => Self::Abs,
            ("min", 2) => Self::Min,
            ("max", 2) => Self::Max,
            ("to_int", 1) => Self::ToInt,
            ("to_float", 1) => Self::ToFloat,
            ("sqrt", 1) => Self::Sqrt,
            ("floor", 1) => Self::Floor,
            ("ceiling", 1) => Self::Ceiling,
            ("round", 1) => Self::Round,
            ("sign", 1) => Self::Sign,
            ("is_odd", 1) => Self::IsOdd,
            ("is_even", 1) => Self::IsEven,
            ("clamp", 3) => Self::Clamp,
            ("lerp", 3) => Self::Lerp,
            ("vec2", 2) => Self::Vec2,
            ("vec3", 3) => Self::Vec3,
            ("length", 1) => Self::Length,
            ("normalize", 1) => Self::Normalize,
            ("dot", 2) => Self::Dot,
            ("distance", 2) => Self::Distance,
            (_, 1) => Self::FromLibm(FROM_LIBM.iter().position(|(known, _)| *known == name)? as u8),
            _ => return None,
        })
    }

    /// The other arguments are at the start of `rest`.
    #[inline(always)]
    pub fn apply(self, first: &Value, rest: &[Value]) -> Option<Value> {
        let (second, number) = (rest.first(), |index: usize| rest.get(index)?.as_number());
        let pair = || {
            first.as_vector().zip(second?.as_vector()).filter(|(one, other)| one.parts().len() == other.parts().len())
        };
        Some(match (self, first, second) {
            (Self::Min, Value::Int(one), Some(Value::Int(other))) => Value::Int(*one.min(other)),
            (Self::Max, Value::Int(one), Some(Value::Int(other))) => Value::Int(*one.max(other)),
            (Self::Min, ..) => least(first.as_number()?, second?.as_number()?).into(),
            (Self::Max, ..) => greatest(first.as_number()?, second?.as_number()?).into(),
            (Self::Abs, Value::Int(number), _) => Value::Int(number.checked_abs()?),
            (Self::ToFloat, Value::Int(number), _) => (*number as f64).into(),
            (Self::ToInt, Value::Float(number), _) if number.get().abs() < 1e18 => Value::Int(number.get() as i64),
            (Self::Abs, Value::Float(number), _) => number.get().abs().into(),
            (Self::Sqrt, Value::Float(number), _) => number.get().sqrt().into(),
            (Self::Floor, Value::Float(number), _) => number.get().floor().into(),
            (Self::Ceiling, Value::Float(number), _) => number.get().ceil().into(),
            (Self::Round, Value::Float(number), _) => number.get().round().into(),
            (Self::ToInt, Value::Char(letter), _) => Value::Int(u32::from(letter.get()).into()),
            (Self::ToInt, Value::Int(_), _) | (Self::ToFloat, Value::Float(_), _) => first.copy(),
            (Self::Sign, Value::Int(number), _) => Value::Int(number.signum()),
            (Self::IsOdd, Value::Int(number), _) => (number % 2 != 0).into(),
            (Self::IsEven, Value::Int(number), _) => (number % 2 == 0).into(),
            (Self::Clamp, ..) => clamped(first, second?, rest.get(1)?)?,
            (Self::Lerp, Value::Vec2(_) | Value::Vec3(_), _) => vectors::between(pair()?, number(1)?).into(),
            (Self::Lerp, ..) => lerp(first.as_number()?, number(0)?, number(1)?).into(),
            (Self::Vec2, ..) => Value::Vec2([first.as_number()? as f32, number(0)? as f32]),
            (Self::Vec3, ..) => Value::Vec3([first.as_number()? as f32, number(0)? as f32, number(1)? as f32]),
            (Self::Length, ..) => vectors::length(first.as_vector()?).into(),
            (Self::Normalize, ..) => vectors::normalize(first.as_vector()?).into(),
            (Self::Dot, ..) => vectors::dot(pair()?).into(),
            (Self::Distance, ..) => vectors::distance(pair()?).into(),
            (Self::FromLibm(index), Value::Float(number), _) => FROM_LIBM[usize::from(index)].1(number.get()).into(),
            _ => return None,
        })
    }
}
