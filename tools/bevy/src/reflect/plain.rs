//! The types that scripts have as one value.

use std::borrow::Cow;
use std::time::Duration;

use bevy_math::{Vec2, Vec3, Vec3A};
use bevy_reflect::{PartialReflect, TypeInfo};
use rekindle::ecs::{Shape, Value};

use crate::PackPath;

/// What [`Plain`] does, without its type.
pub(crate) struct Leaf {
    pub shape: Shape,
    pub read: fn(&dyn PartialReflect) -> Option<Value>,
    pub write: fn(&mut dyn PartialReflect, &Value) -> Option<()>,
    pub build: fn(&Value) -> Option<Box<dyn PartialReflect>>,
}

trait Plain: PartialReflect + Sized {
    fn shape() -> Shape;
    fn to_script(&self) -> Value;
    fn from_script(value: &Value) -> Option<Self>;
}

impl Leaf {
    fn new<T: Plain>() -> Self {
        Self {
            shape: T::shape(),
            read: |value| value.try_downcast_ref().map(T::to_script),
            write: |target, value| target.try_downcast_mut().zip(T::from_script(value)).map(|(old, new)| *old = new),
            build: |value| Some(Box::new(T::from_script(value)?)),
        }
    }
}

macro_rules! plain {
    ($($($rust:ty),+: $shape:expr, |$this:ident| $to:expr, |$value:ident| $from:expr;)*) => {
        $($(#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "one body serves several types")]
        impl Plain for $rust {
            fn shape() -> Shape {
                $shape
            }
            fn to_script(&self) -> Value {
                let $this = self;
                $to
            }
            fn from_script($value: &Value) -> Option<Self> {
                $from
            }
        })+)*

        impl Leaf {
            pub fn of(info: &TypeInfo) -> Option<Self> {
                $($(if info.is::<$rust>() {
                    return Some(Self::new::<$rust>());
                })+)*
                None
            }
        }
    };
}

plain! {
    bool: Shape::Bool, |flag| (*flag).into(), |value| value.as_bool();
    i8, i16, i32, i64, isize, u8, u16, u32: Shape::Int(Self::MIN as i64, Self::MAX as i64),
        |number| Value::Int(*number as i64), |value| value.as_int()?.try_into().ok();
    // One that is too large for a script keeps its bits, so that a seed or a hash is saved whole.
    u64, usize: Shape::Int(0, i64::MAX), |number| Value::Int(*number as i64), |value| (value.as_int()? as u64).try_into().ok();
    f32, f64: Shape::Float(Self::MIN.into(), Self::MAX.into()),
        |number| f64::from(*number).into(), |value| Some(value.as_number()? as Self);
    Duration: Shape::Float(0.0, Self::MAX.as_secs_f64()),
        |time| time.as_secs_f64().into(), |value| Some(Self::try_from_secs_f64(value.as_number()?).unwrap_or(Self::MAX));
    String, Cow<'static, str>: Shape::Text, |text| (**text).into(), |value| Some(value.as_text()?.to_string().into());
    PackPath: Shape::Asset, |path| path.as_str().into(), |value| Some(Self::new(value.as_text()?.as_str()));
    Vec2: Shape::Vector(2), |vector| Value::Vec2(vector.to_array()),
        |value| if let Value::Vec2(parts) = value { Some((*parts).into()) } else { None };
    Vec3, Vec3A: Shape::Vector(3), |vector| Value::Vec3(vector.to_array()),
        |value| if let Value::Vec3(parts) = value { Some((*parts).into()) } else { None };
}
