//! A value that can be written to a save and read back exactly.

use std::collections::BTreeMap;
use std::fmt;

use rhai::{Array, Blob, Dynamic, ImmutableString, Map};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::script::type_name;

/// Arrays and maps inside one another.
pub(super) const DEEPEST: usize = 64;
/// What each value counts as, besides its text.
const OVERHEAD: usize = 16;

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Unit,
    Bool(bool),
    Int(i64),
    Float(f64),
    Char(char),
    Text(ImmutableString),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
}

/// Why a value cannot be saved, and the path to the part that is to blame.
pub(crate) struct Unsavable {
    pub path: String,
    pub why: String,
}

impl Value {
    pub fn of(value: &Dynamic) -> Result<Self, Unsavable> {
        Self::at_depth(value, 0)
    }

    fn at_depth(value: &Dynamic, depth: usize) -> Result<Self, Unsavable> {
        let refuse = |why| Err(Unsavable { path: String::new(), why });
        let inside = |item, step: &dyn Fn() -> String| {
            Self::at_depth(item, depth + 1).map_err(|inner| Unsavable { path: step() + inner.path.as_str(), ..inner })
        };
        if depth >= DEEPEST && (value.is_array() || value.is_map()) {
            return refuse(format!("is nested more than {DEEPEST} deep"));
        }
        Ok(if let Ok(number) = value.as_int() {
            Self::Int(number)
        } else if let Ok(text) = value.as_immutable_string_ref() {
            Self::Text(text.clone())
        } else if let Ok(number) = value.as_float() {
            Self::Float(number)
        } else if let Ok(truth) = value.as_bool() {
            Self::Bool(truth)
        } else if let Ok(letter) = value.as_char() {
            Self::Char(letter)
        } else if value.is_unit() {
            Self::Unit
        } else if let Some(bytes) = value.read_lock::<Blob>() {
            Self::Bytes(bytes.clone())
        } else if let Some(items) = value.read_lock::<Array>() {
            let mut list = Vec::with_capacity(items.len());
            for (index, item) in items.iter().enumerate() {
                list.push(inside(item, &|| format!("[{index}]"))?);
            }
            Self::List(list)
        } else if let Some(map) = value.read_lock::<Map>() {
            let mut entries = BTreeMap::new();
            for (key, item) in map.iter() {
                let item = Self::at_depth(item, depth + 1);
                entries.insert(
                    key.to_string(),
                    item.map_err(|it| Unsavable { path: format!(".{key}{}", it.path), ..it })?,
                );
            }
            Self::Map(entries)
        } else {
            return refuse(format!("is a {}, which cannot be saved", type_name(value)));
        })
    }

    pub fn to_script(&self) -> Dynamic {
        match self {
            Self::Unit => Dynamic::UNIT,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::Char(letter) => (*letter).into(),
            Self::Text(text) => text.clone().into(),
            Self::Bytes(bytes) => Dynamic::from_blob(bytes.clone()),
            Self::List(items) => Dynamic::from_array(items.iter().map(Self::to_script).collect()),
            Self::Map(map) => Dynamic::from_map(map.iter().map(|(key, item)| (key.into(), item.to_script())).collect()),
        }
    }

    /// What it counts as against a store's limit.
    pub fn size(&self) -> usize {
        OVERHEAD
            + match self {
                Self::Text(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Map(map) => map.iter().map(|(key, item)| key.len() + item.size()).sum(),
                _ => 0,
            }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unit => serializer.serialize_unit(),
            Self::Bool(truth) => serializer.serialize_bool(*truth),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Char(letter) => serializer.serialize_char(*letter),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Self::List(items) => items.serialize(serializer),
            Self::Map(map) => map.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(), a bool, number, character, string, byte string, list or map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Unit)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(Value::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Int(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        number.try_into().map(Value::Int).map_err(|_| E::custom(format!("{number} is too large")))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_char<E>(self, letter: char) -> Result<Value, E> {
        Ok(Value::Char(letter))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(bytes.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some(key) = entries.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            map.insert(key, entries.next_value()?);
        }
        Ok(Value::Map(map))
    }
}
