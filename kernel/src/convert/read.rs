//! Reads a script's value as a Rust type.
//!
//! Rhai's own deserializer takes no number as an `f32`, no int as a float and no key as a number,
//! and drops what a tuple has too much of.

use std::any::type_name as rust_name;
use std::fmt::Display;
use std::marker::PhantomData;

use rekindle_vm::diagnostic::unknown;
use rekindle_vm::{Map, Value};
use rhai::Dynamic;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Error as _, IntoDeserializer, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::Named;

/// What becomes of a key that a struct has no field for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spare {
    Refused,
    Ignored,
}

pub(super) struct Rules<'a> {
    pub spare: Spare,
    /// The addresses of the maps whose keys are numbers or bools even where serde does not say so. Sorted.
    pub typed_keys: &'a [usize],
}

#[derive(Clone, Copy)]
pub(super) struct ValueReader<'a>(pub &'a Value, pub &'a Rules<'a>);

/// A map's key, which is read as a number or a bool where one is wanted.
struct Key<'a> {
    text: &'a str,
    is_typed: bool,
}

/// Rhai hands a value over whole, closures and all, to any visitor whose result is a `Dynamic`.
struct Whole<T>(T);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Misfit(pub String);

type Read<T> = Result<T, Misfit>;

impl de::Error for Misfit {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn invalid_type(found: Unexpected, wanted: &dyn de::Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "()".into(),
            Unexpected::Seq => "an array".into(),
            Unexpected::Map => "a map".into(),
            Unexpected::Str(text) if text.starts_with(super::TICKET) => "a value of the host's".into(),
            Unexpected::Str(text) => format!("{:?}", &text[..text.floor_char_boundary(60)]),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            other => other.to_string(),
        };
        Self(format!("expected {wanted}, not {found}"))
    }

    fn invalid_value(found: Unexpected, wanted: &dyn de::Expected) -> Self {
        Self::invalid_type(found, wanted)
    }

    fn unknown_variant(typed: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("value", typed, known.iter().copied()))
    }

    fn unknown_field(typed: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("field", typed, known.iter().copied()))
    }
}

impl<'de> Deserializer<'de> for ValueReader<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let Self(value, rules) = self;
        if rust_name::<V::Value>() == rust_name::<Dynamic>() {
            return rhai::serde::from_dynamic(&value.to_dynamic()).map(|Whole(it)| it).map_err(Misfit::custom);
        }
        match value {
            Value::Unit => visitor.visit_unit(),
            Value::False => visitor.visit_bool(false),
            Value::True => visitor.visit_bool(true),
            Value::Int(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(number.get()),
            Value::Char(letter) => visitor.visit_char(letter.get()),
            Value::Vec2(parts) => SeqDeserializer::new(parts.iter().copied()).deserialize_any(visitor),
            Value::Vec3(parts) => SeqDeserializer::new(parts.iter().copied()).deserialize_any(visitor),
            Value::Text(text) => visitor.visit_str(text),
            Value::Array(items) => {
                SeqDeserializer::new(items.iter().map(|item| ValueReader(item, rules))).deserialize_any(visitor)
            }
            Value::Map(map) => {
                let is_typed = rules.typed_keys.binary_search(&map.address()).is_ok();
                let entries =
                    map.iter().map(|(key, item)| (Key { text: key.text(), is_typed }, ValueReader(item, rules)));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
            Value::Foreign(foreign) => {
                if let Ok(bytes) = foreign.get().as_blob_ref() {
                    visitor.visit_bytes(&bytes)
                } else if let Some(plain) = value.untagged() {
                    ValueReader(&plain, rules).deserialize_any(visitor)
                } else if foreign.get().is_variant() {
                    visitor.visit_string(super::park(foreign.get().clone()).map_err(Misfit)?)
                } else {
                    self.refuse(&visitor)
                }
            }
            Value::Closure(_) | Value::Shared(_) => self.refuse(&visitor),
        }
    }

    /// Only an `Opaque` may be handed a ticket, and that asks for any value.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.0 {
            Value::Foreign(foreign) if foreign.get().is_variant() => self.refuse(&visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.0 {
            Value::Float(number) if super::narrow(number.get()).is_none() => {
                Err(Misfit(format!("{:e} is too large: the most is {:e}", number.get(), f32::MAX)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.0 {
            Value::Foreign(foreign) if let Ok(bytes) = foreign.get().as_blob_ref() => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.0.is_unit() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Read<V::Value> {
        // Any other name belongs to what it wraps.
        match Named::of(self.0).filter(|named| named.name == name) {
            Some(named) => visitor.visit_newtype_struct(ValueReader(&named.content(), self.1)),
            None => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Read<V::Value> {
        self.unnamed(|content| content.deserialize_any(visitor))
    }

    /// A struct with a `flatten` asks for a map.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.unnamed(|content| content.deserialize_any(visitor))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &'static [&str], visitor: V) -> Read<V::Value> {
        if let Some(named) = Named::of(self.0).filter(|_| !fields.contains(&Named::NAME)) {
            return ValueReader(&named.content(), self.1).deserialize_struct("", fields, visitor);
        }
        let Some(map) = self.0.as_map() else { return self.refuse(&"a map") };
        if self.1.spare == Spare::Refused
            && let Some(key) = map.names().find(|key| !fields.contains(key))
        {
            return Err(Misfit::unknown_field(key, fields));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        if let Some(name) = self.0.as_text() {
            return visitor.visit_enum(name.as_str().into_deserializer());
        }
        if let Some(named) = Named::of(self.0) {
            let variant = Map::from([(named.name, named.content())]).into();
            return ValueReader(&variant, self.1).deserialize_enum("", &[], visitor);
        }
        let Some(map) = self.0.as_map().filter(|map| map.len() == 1) else { return self.refuse(&visitor) };
        let entry = map
            .iter()
            .map(|(name, content)| (Key { text: name.text(), is_typed: false }, ValueReader(content, self.1)));
        visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entry)))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f64 char str bytes byte_buf unit unit_struct tuple
        identifier
    }
}

impl ValueReader<'_> {
    fn unnamed<T>(self, read: impl FnOnce(ValueReader) -> T) -> T {
        let content = Named::of(self.0).map(Named::content);
        read(ValueReader(content.as_ref().unwrap_or(self.0), self.1))
    }

    fn refuse<T>(self, wanted: &dyn de::Expected) -> Read<T> {
        Err(Misfit(format!("expected {wanted}, not {}", self.0.type_name())))
    }
}

impl<'de, T> de::Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any<T>(PhantomData<T>);
        impl<T> Visitor<'_> for Any<T> {
            type Value = T;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("any value")
            }
        }
        deserializer.deserialize_any(Any(PhantomData)).map(Self)
    }
}

macro_rules! parsed {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
            Self { is_typed: true, ..self }.deserialize_any(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.is_typed.then(|| super::keys::typed(self.text)).flatten() {
            Some(Value::Int(number)) => visitor.visit_i64(number),
            Some(flag) => visitor.visit_bool(matches!(flag, Value::True)),
            None => visitor.visit_str(self.text),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_str(self.text)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        visitor.visit_enum(self.text.into_deserializer())
    }

    parsed! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_u8 deserialize_u16
        deserialize_u32 deserialize_u64
    }

    forward_to_deserialize_any! {
        i128 u128 f32 f64 char str bytes byte_buf option unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}

impl IntoDeserializer<'_, Misfit> for ValueReader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl IntoDeserializer<'_, Misfit> for Key<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
