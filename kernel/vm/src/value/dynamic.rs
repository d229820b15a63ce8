//! To and from Rhai's `Dynamic`, which is what the public API and Rhai's own library speak.

use std::sync::{Arc, LazyLock};

use rhai::{Dynamic, FnPtr, NativeCallContext};

use super::{Array, Closure, Foreign, Key, Map, Value, Vector};
use crate::library::CALL_CLOSURE;

/// Marks a value whose clones all stand for one thing, so that its methods need not borrow it.
/// Rhai's tags have 16 bits on 32-bit targets.
const HANDLE_TAG: i16 = 0x726b;

/// To Rhai, each of our closures is this native function, curried with the closure itself.
static POINTER: LazyLock<FnPtr> = LazyLock::new(|| {
    let call = |context: NativeCallContext, arguments: &mut [&mut Dynamic]| {
        let mut arguments = arguments.iter().map(|argument| (**argument).clone());
        let (mut closure, mut rest) = (arguments.next().unwrap_or_default(), Dynamic::from_array(arguments.collect()));
        context.call_native_fn_raw(CALL_CLOSURE, false, &mut [&mut closure, &mut rest])
    };
    #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
    FnPtr::from_fn("closure", call).expect("`closure` is a valid name")
});

#[allow(clippy::useless_conversion, reason = "the tag's type depends on the target")]
pub fn handle(value: impl Clone + Send + Sync + 'static) -> Dynamic {
    let mut value = Dynamic::from(value);
    value.set_tag(HANDLE_TAG.into());
    value
}

impl Closure {
    /// The closure behind a pointer that a script has handed over, and what has been curried since.
    pub fn behind(pointer: &FnPtr) -> Option<(Arc<Self>, &[Dynamic])> {
        let (first, more) = pointer.curry().split_first()?;
        Some((first.read_lock::<Arc<Self>>()?.clone(), more))
    }
}

impl Value {
    /// Writes every shared part out, so ask [`size_as_dynamic`](Self::size_as_dynamic) first.
    pub fn to_dynamic(&self) -> Dynamic {
        let tagged = |mut value: Dynamic, tag: i32| {
            value.set_tag(tag as _);
            value
        };
        match self {
            Self::Unit => Dynamic::UNIT,
            Self::False => Dynamic::FALSE,
            Self::True => Dynamic::TRUE,
            Self::Int(number) => (*number).into(),
            Self::Float(number) => number.get().into(),
            Self::Char(letter) => letter.get().into(),
            Self::Vec2(parts) => Dynamic::from(*parts),
            Self::Vec3(parts) => Dynamic::from(*parts),
            Self::Text(text) => text.clone().into(),
            Self::Array(items) => {
                tagged(Dynamic::from_array(items.iter().map(Self::to_dynamic).collect()), items.extent().tag)
            }
            Self::Map(map) => tagged(map.to_dynamic().into(), map.extent().tag),
            Self::Closure(closure) => {
                let mut pointer = POINTER.clone();
                pointer.add_curry(Dynamic::from(closure.clone()));
                pointer.into()
            }
            Self::Foreign(foreign) => foreign.get().clone(),
            Self::Shared(cell) => cell.get().unwrap_or_default().to_dynamic(),
        }
    }

    /// As [`to_dynamic`](Self::to_dynamic). A string or a blob that nothing else holds is not copied.
    #[inline]
    pub fn into_dynamic(self) -> Dynamic {
        match self {
            Self::Int(number) => number.into(),
            Self::Float(number) => number.get().into(),
            Self::Text(text) => text.into(),
            Self::Foreign(foreign) => triomphe::Arc::unwrap_or_clone(foreign.0),
            other => other.to_dynamic(),
        }
    }

    #[allow(clippy::useless_conversion, reason = "the tag's type depends on the target")]
    pub(crate) fn tag(&self) -> i32 {
        match self {
            Self::Array(items) => items.extent().tag,
            Self::Map(map) => map.extent().tag,
            Self::Closure(closure) => closure.tag,
            Self::Foreign(foreign) => foreign.get().tag().into(),
            _ => 0,
        }
    }

    #[must_use]
    pub(crate) fn with_tag(mut self, tag: i32) -> Self {
        match &mut self {
            Self::Array(items) => items.set_tag(tag),
            Self::Map(map) => map.set_tag(tag),
            Self::Closure(closure) => Arc::make_mut(closure).tag = tag,
            _ => {
                let mut value = self.into_dynamic();
                value.set_tag(tag as _);
                return value.into();
            }
        }
        self
    }

    /// A number, a bool, a character, a vector or a string has no room for a tag, so with one it is foreign.
    /// This gives it back without.
    pub fn untagged(&self) -> Option<Self> {
        let Self::Foreign(foreign) = self else { return None };
        let value = foreign.get();
        if value.tag() == 0 || value.is_variant() && vector_in(value).is_none() || value.is_blob() {
            return None;
        }
        let mut value = value.clone();
        value.set_tag(0);
        Some(Self::from(value)).filter(|plain| !matches!(plain, Self::Foreign(_)))
    }

    #[allow(clippy::useless_conversion, reason = "the tag's type depends on the target")]
    pub fn is_handle(&self) -> bool {
        matches!(self, Self::Foreign(foreign) if i32::from(foreign.get().tag()) == i32::from(HANDLE_TAG))
    }

    #[allow(clippy::useless_conversion, reason = "the tag's type depends on the target")]
    fn from_any(value: Dynamic) -> Self {
        let (value, foreign) = (value.flatten(), |value| Self::Foreign(Foreign(triomphe::Arc::new(value))));
        let tag = i32::from(value.tag());
        if value.is_variant() {
            vector_in(&value).filter(|_| tag == 0).map_or_else(|| foreign(value), Self::from)
        } else if value.is_array() {
            let mut items: Array = value.cast::<rhai::Array>().into_iter().map(Self::from).collect();
            items.set_tag(tag);
            Self::Array(items)
        } else if value.is_map() {
            let entries = value.cast::<rhai::Map>().into_iter();
            let mut map: Map = entries.map(|(name, value)| (Key::new(name), value.into())).collect();
            map.set_tag(tag);
            Self::Map(map)
        } else if let Some(closure) = value.read_lock::<FnPtr>().and_then(|pointer| Closure::of(&pointer)) {
            Self::Closure(closure)
        } else if tag != 0 {
            foreign(value)
        } else if value.is_string() {
            Self::Text(value.cast())
        } else {
            let plain = value.as_int().map(Self::from).or_else(|_| value.as_float().map(Self::from));
            let plain = plain.or_else(|_| value.as_bool().map(Self::from)).or_else(|_| value.as_char().map(Self::from));
            plain.or_else(|_| value.as_unit().map(Self::from)).unwrap_or_else(|_| foreign(value))
        }
    }
}

/// To Rhai, a vector is an array of Rust's.
pub(super) fn vector_in(value: &Dynamic) -> Option<Vector> {
    if !value.is_variant() {
        return None;
    }
    let flat = value.read_lock::<[f32; 2]>().map(|parts| Vector::from(*parts));
    flat.or_else(|| value.read_lock::<[f32; 3]>().map(|parts| Vector::from(*parts)))
}

impl Closure {
    pub fn of(pointer: &FnPtr) -> Option<Arc<Self>> {
        let (mut closure, more) = Self::behind(pointer)?;
        for argument in more {
            let closure = Arc::make_mut(&mut closure);
            closure.cells.push(Arc::new(super::Cell::new(argument.clone().into(), true)));
            closure.curried += 1;
        }
        Some(closure)
    }
}

impl Map {
    pub fn to_dynamic(&self) -> rhai::Map {
        self.iter().map(|(key, value)| (key.text().into(), value.to_dynamic())).collect()
    }
}

impl From<Dynamic> for Value {
    #[inline]
    fn from(value: Dynamic) -> Self {
        if value.tag() == 0 && !value.is_shared() {
            if value.is_unit() {
                return Self::Unit;
            } else if value.is_bool() {
                return value.as_bool().unwrap_or_default().into();
            } else if value.is_string() {
                return Self::Text(value.into_immutable_string().unwrap_or_default());
            } else if value.is_int() {
                return Self::Int(value.as_int().unwrap_or_default());
            } else if value.is_float() {
                return value.as_float().unwrap_or_default().into();
            }
        }
        Self::from_any(value)
    }
}
