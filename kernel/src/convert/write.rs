//! Writes a Rust value as a script's.
//!
//! Rhai's own serializer rounds a large `u64` to a float, and takes no number as a key.

use std::any::type_name;
use std::cell::RefCell;
use std::fmt::Display;

use foldhash::HashMap;
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Key, Keys, Map, Value, Vector};
use serde::ser::{self, Serialize, Serializer};
use smallvec::SmallVec;
use triomphe::Arc;

use super::read::Misfit;
use crate::platform::ENVIRONMENT;

/// Structs whose fields may be skipped have many forms, so there is a limit to how many are kept.
const MOST_FORMS: usize = 1_000;

thread_local! {
    /// The keys of the structs that have been written, so that a struct costs no more than its values.
    static FORMS: RefCell<HashMap<Box<[&'static str]>, Arc<Keys>>> = RefCell::default();
}

pub(super) struct ValueWriter;

/// An array or a map in the making, with the name of the variant that it is the content of.
pub(super) struct Parts<T>(T, Option<&'static str>);

type Written<T = Value> = Result<T, Misfit>;

impl ser::Error for Misfit {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

/// A `Dynamic` tells a serializer only the type's name of a closure or of a host's value. That must
/// not pass for the value.
#[inline(always)]
pub(super) fn write<T: Serialize + ?Sized>(value: &T) -> Written {
    let written = value.serialize(ValueWriter)?;
    if let Value::Text(text) = &written
        && type_name::<T>().ends_with(type_name::<rhai::Dynamic>())
        && ENVIRONMENT.is_set()
        && ENVIRONMENT.with(|environment| environment.engine().is_name_of_a_type(text))
    {
        let message = "a `Dynamic` that holds a closure, a vector or an opaque value cannot cross by serde";
        return Err(Misfit(with_help(message, "in the host, wrap it: `Opaque<Dynamic>` carries any value")));
    }
    Ok(written)
}

fn in_variant(name: Option<&str>, content: Value) -> Value {
    match name {
        Some(name) => Map::from([(name, content)]).into(),
        None => content,
    }
}

macro_rules! integers {
    ($($method:ident $rust:ty)*) => {$(
        #[inline]
        fn $method(self, number: $rust) -> Written {
            i64::try_from(number).map(Value::Int).map_err(|_| Misfit(format!("{number} is too large for a script")))
        }
    )*};
}

macro_rules! plain {
    ($($method:ident($($name:tt: $rust:ty),*) -> $result:ty = $value:expr;)*) => {$(
        #[inline]
        fn $method(self, $($name: $rust),*) -> Written<$result> {
            Ok($value)
        }
    )*};
}

impl Serializer for ValueWriter {
    type Ok = Value;
    type Error = Misfit;
    type SerializeSeq = Parts<Vec<Value>>;
    type SerializeTuple = Parts<Vec<Value>>;
    type SerializeTupleStruct = TupleStruct;
    type SerializeTupleVariant = Parts<Vec<Value>>;
    type SerializeMap = Entries;
    type SerializeStruct = Parts<Fields>;
    type SerializeStructVariant = Parts<Fields>;

    integers! {
        serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128
        serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128
    }

    plain! {
        serialize_bool(flag: bool) -> Value = flag.into();
        serialize_f32(number: f32) -> Value = f64::from(number).into();
        serialize_f64(number: f64) -> Value = number.into();
        serialize_char(letter: char) -> Value = letter.into();
        serialize_str(text: &str) -> Value = super::redeem(text).map_or_else(|| text.into(), Value::from);
        serialize_bytes(bytes: &[u8]) -> Value = rhai::Dynamic::from_blob(bytes.to_vec()).into();
        serialize_none() -> Value = Value::Unit;
        serialize_unit() -> Value = Value::Unit;
        serialize_unit_struct(_: &str) -> Value = Value::Unit;
        serialize_unit_variant(_: &str, _: u32, name: &str) -> Value = name.into();
        serialize_seq(_: Option<usize>) -> Parts<Vec<Value>> = Parts(Vec::new(), None);
        serialize_tuple(_: usize) -> Parts<Vec<Value>> = Parts(Vec::new(), None);
        serialize_tuple_struct(name: &str, _: usize) -> TupleStruct =
            TupleStruct { items: SmallVec::new(), is_a_vector: matches!(name, "Vec2" | "Vec3" | "Vec3A") };
        serialize_tuple_variant(_: &str, _: u32, name: &'static str, _: usize) -> Parts<Vec<Value>> =
            Parts(Vec::new(), Some(name));
        serialize_map(_: Option<usize>) -> Entries = Entries::default();
        serialize_struct(_: &str, count: usize) -> Parts<Fields> = Parts(Fields::with_room_for(count), None);
        serialize_struct_variant(_: &str, _: u32, name: &'static str, count: usize) -> Parts<Fields> =
            Parts(Fields::with_room_for(count), Some(name));
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        write(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        write(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, name: &str, value: &T) -> Written {
        Ok(in_variant(Some(name), write(value)?))
    }
}

macro_rules! parts {
    ($($serde:ident for $whole:ty: $method:ident($($key:ident)?) by $add:ident;)*) => {$(
        impl ser::$serde for Parts<$whole> {
            type Ok = Value;
            type Error = Misfit;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Written<()> {
                self.0.$add($($key,)? write(value)?);
                Ok(())
            }

            fn end(self) -> Written {
                Ok(in_variant(self.1, self.0.into()))
            }
        }
    )*};
}

parts! {
    SerializeSeq for Vec<Value>: serialize_element() by push;
    SerializeTuple for Vec<Value>: serialize_element() by push;
    SerializeTupleVariant for Vec<Value>: serialize_field() by push;
    SerializeStruct for Fields: serialize_field(key) by add;
    SerializeStructVariant for Fields: serialize_field(key) by add;
}

/// It becomes a vector if it is named as glam's are, and holds only `f32`s. Any other becomes an array.
pub(super) struct TupleStruct {
    items: SmallVec<[Value; 3]>,
    is_a_vector: bool,
}

impl ser::SerializeTupleStruct for TupleStruct {
    type Ok = Value;
    type Error = Misfit;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Written<()> {
        self.is_a_vector &= type_name::<T>() == type_name::<f32>();
        self.items.push(write(value)?);
        Ok(())
    }

    fn end(self) -> Written {
        let parts = || SmallVec::<[f32; 3]>::from_iter(self.items.iter().filter_map(|it| Some(it.as_number()? as f32)));
        let vector = self.is_a_vector.then(parts).and_then(|parts| Vector::new(&parts));
        Ok(vector.map_or_else(|| self.items.into_vec().into(), Value::from))
    }
}

pub(super) struct Fields {
    names: SmallVec<[&'static str; 8]>,
    values: Vec<Value>,
}

impl Fields {
    fn with_room_for(count: usize) -> Self {
        Self { names: SmallVec::new(), values: Vec::with_capacity(count) }
    }

    fn add(&mut self, name: &'static str, value: Value) {
        self.names.push(name);
        self.values.push(value);
    }
}

impl From<Fields> for Value {
    fn from(Fields { names, values }: Fields) -> Self {
        FORMS.with_borrow_mut(|forms| {
            if let Some(keys) = forms.get(&*names) {
                return Map::with_keys(keys.clone(), values).into();
            }
            let map: Map = names.iter().map(|name| Key::new(*name)).zip(values).collect();
            if map.len() == names.len() && forms.len() < MOST_FORMS {
                forms.insert(names.as_slice().into(), map.keys().clone());
            }
            map.into()
        })
    }
}

#[derive(Default)]
pub(super) struct Entries {
    map: Map,
    key: rhai::ImmutableString,
}

impl ser::SerializeMap for Entries {
    type Ok = Value;
    type Error = Misfit;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written<()> {
        self.key = match key.serialize(ValueWriter)? {
            Value::Text(text) => text,
            key @ (Value::Int(_) | Value::Char(_) | Value::True | Value::False) => key.to_dynamic().to_string().into(),
            other => return Err(Misfit(format!("a script's map cannot have {} keys", other.type_name()))),
        };
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written<()> {
        self.map.insert(&Key::new(self.key.clone()), write(value)?);
        Ok(())
    }

    fn end(self) -> Written {
        Ok(self.map.into())
    }
}
