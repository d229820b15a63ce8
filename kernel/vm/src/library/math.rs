//! The commonest of Rhai's functions on numbers, which the machine works out without a call.
//!
//! Each gives what Rhai's own would. For other types, and for an error, that one is called after all.

use crate::Value;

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
    Sin,
    Cos,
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
            ("sin", 1) => Self::Sin,
            ("cos", 1) => Self::Cos,
            _ => return None,
        })
    }

    /// Only `min` and `max` look at `second`.
    #[inline(never)]
    pub fn apply(self, first: &Value, second: Option<&Value>) -> Option<Value> {
        Some(match (self, first, second) {
            (Self::Min, Value::Int(one), Some(Value::Int(other))) => Value::Int(*one.min(other)),
            (Self::Max, Value::Int(one), Some(Value::Int(other))) => Value::Int(*one.max(other)),
            (Self::Min, ..) => {
                let (one, other) = (first.as_number()?, second?.as_number()?);
                (if one <= other { one } else { other }).into()
            }
            (Self::Max, ..) => {
                let (one, other) = (first.as_number()?, second?.as_number()?);
                (if one >= other { one } else { other }).into()
            }
            (Self::Abs, Value::Int(number), _) => Value::Int(number.checked_abs()?),
            (Self::ToFloat, Value::Int(number), _) => (*number as f64).into(),
            (Self::ToInt, Value::Float(number), _) if number.get().abs() < 1e18 => Value::Int(number.get() as i64),
            (Self::Abs, Value::Float(number), _) => number.get().abs().into(),
            (Self::Sqrt, Value::Float(number), _) => number.get().sqrt().into(),
            (Self::Floor, Value::Float(number), _) => number.get().floor().into(),
            (Self::Ceiling, Value::Float(number), _) => number.get().ceil().into(),
            (Self::Round, Value::Float(number), _) => number.get().round().into(),
            (Self::Sin, Value::Float(number), _) => number.get().sin().into(),
            (Self::Cos, Value::Float(number), _) => number.get().cos().into(),
            _ => return None,
        })
    }
}
