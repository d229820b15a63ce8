//! Writes a Rust value as a script's.
//!
//! Rhai's own serializer rounds a large `u64` to a float, and takes no number as a key.

use std::fmt::Display;

use rhai::{Array, Dynamic, Map};
use serde::ser::{self, Serialize, Serializer};

use super::read::Misfit;
use crate::script::type_name;

pub(super) struct ValueWriter;

/// An array or a map in the making, with the name of the variant that it is the content of.
pub(super) struct Parts<T>(T, Option<&'static str>);

type Written<T = Dynamic> = Result<T, Misfit>;

impl ser::Error for Misfit {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

fn in_variant(name: Option<&str>, content: Dynamic) -> Dynamic {
    match name {
        Some(name) => Map::from([(name.into(), content)]).into(),
        None => content,
    }
}

macro_rules! integers {
    ($($method:ident $rust:ty)*) => {$(
        fn $method(self, number: $rust) -> Written {
            i64::try_from(number).map(Dynamic::from_int).map_err(|_| Misfit(format!("{number} is too large for a script")))
        }
    )*};
}

macro_rules! plain {
    ($($method:ident($($name:tt: $rust:ty),*) -> $result:ty = $value:expr;)*) => {$(
        fn $method(self, $($name: $rust),*) -> Written<$result> {
            Ok($value)
        }
    )*};
}

impl Serializer for ValueWriter {
    type Ok = Dynamic;
    type Error = Misfit;
    type SerializeSeq = Parts<Array>;
    type SerializeTuple = Parts<Array>;
    type SerializeTupleStruct = Parts<Array>;
    type SerializeTupleVariant = Parts<Array>;
    type SerializeMap = Entries;
    type SerializeStruct = Parts<Map>;
    type SerializeStructVariant = Parts<Map>;

    integers! {
        serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128
        serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128
    }

    plain! {
        serialize_bool(flag: bool) -> Dynamic = flag.into();
        serialize_f32(number: f32) -> Dynamic = f64::from(number).into();
        serialize_f64(number: f64) -> Dynamic = number.into();
        serialize_char(letter: char) -> Dynamic = letter.into();
        serialize_str(text: &str) -> Dynamic = super::redeem(text).unwrap_or_else(|| text.into());
        serialize_bytes(bytes: &[u8]) -> Dynamic = Dynamic::from_blob(bytes.to_vec());
        serialize_none() -> Dynamic = Dynamic::UNIT;
        serialize_unit() -> Dynamic = Dynamic::UNIT;
        serialize_unit_struct(_: &str) -> Dynamic = Dynamic::UNIT;
        serialize_unit_variant(_: &str, _: u32, name: &str) -> Dynamic = name.into();
        serialize_seq(_: Option<usize>) -> Parts<Array> = Parts(Array::new(), None);
        serialize_tuple(_: usize) -> Parts<Array> = Parts(Array::new(), None);
        serialize_tuple_struct(_: &str, _: usize) -> Parts<Array> = Parts(Array::new(), None);
        serialize_tuple_variant(_: &str, _: u32, name: &'static str, _: usize) -> Parts<Array> =
            Parts(Array::new(), Some(name));
        serialize_map(_: Option<usize>) -> Entries = Entries::default();
        serialize_struct(_: &str, _: usize) -> Parts<Map> = Parts(Map::new(), None);
        serialize_struct_variant(_: &str, _: u32, name: &'static str, _: usize) -> Parts<Map> =
            Parts(Map::new(), Some(name));
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, name: &str, value: &T) -> Written {
        Ok(in_variant(Some(name), value.serialize(self)?))
    }
}

macro_rules! parts {
    ($($serde:ident for $whole:ty: $method:ident($($key:ident)?) by $add:ident;)*) => {$(
        impl ser::$serde for Parts<$whole> {
            type Ok = Dynamic;
            type Error = Misfit;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Written<()> {
                self.0.$add($($key.into(),)? value.serialize(ValueWriter)?);
                Ok(())
            }

            fn end(self) -> Written {
                Ok(in_variant(self.1, self.0.into()))
            }
        }
    )*};
}

parts! {
    SerializeSeq for Array: serialize_element() by push;
    SerializeTuple for Array: serialize_element() by push;
    SerializeTupleStruct for Array: serialize_field() by push;
    SerializeTupleVariant for Array: serialize_field() by push;
    SerializeStruct for Map: serialize_field(key) by insert;
    SerializeStructVariant for Map: serialize_field(key) by insert;
}

#[derive(Default)]
pub(super) struct Entries {
    map: Map,
    key: String,
}

impl ser::SerializeMap for Entries {
    type Ok = Dynamic;
    type Error = Misfit;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written<()> {
        let key = key.serialize(ValueWriter)?;
        if !(key.is_string() || key.is_int() || key.is_char() || key.is_bool()) {
            return Err(Misfit(format!("a script's map cannot have {} keys", type_name(&key))));
        }
        self.key = key.to_string();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written<()> {
        self.map.insert(self.key.as_str().into(), value.serialize(ValueWriter)?);
        Ok(())
    }

    fn end(self) -> Written {
        Ok(self.map.into())
    }
}
