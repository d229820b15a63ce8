//! A value that can be written to a save and read back exactly.

use std::fmt;
use std::sync::Arc;

use rekindle_saves::DEEPEST;
use rekindle_vm::{self as vm, Key, Map, SavedHostValue, Vector};
use rhai::Dynamic;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer, ser};

use super::host_types::HostTypes;

/// Stands where a value of the host's has the name of its type.
const VECTOR: &str = "$vec";

/// A script's value that holds nothing but data, and the host's values as text. It shares its parts with the script's own copy.
#[derive(Clone, Debug)]
pub(crate) struct Value(vm::Value);

/// Why a value cannot be saved, and the path to the part that is to blame.
pub(crate) struct Unsavable {
    pub path: String,
    pub why: String,
}

impl Value {
    pub fn of(value: &vm::Value, types: &HostTypes) -> Result<Self, Unsavable> {
        savable(value, DEEPEST, types).map(Self)
    }

    /// The host's values in it have yet to be [revived](HostTypes::revive).
    #[inline]
    pub fn to_script(&self) -> vm::Value {
        self.0.copy()
    }

    pub fn as_script(&self) -> &rekindle_vm::Value {
        &self.0
    }

    pub fn into_script(self) -> vm::Value {
        self.0
    }

    /// For a value that has come from [`into_script`](Self::into_script).
    pub(super) fn kept(value: vm::Value) -> Self {
        Self(value)
    }

    /// For a file that people edit.
    pub fn without_vectors(&self) -> Self {
        Self(self.0.without_vectors())
    }

    /// What it counts as against a store's limit.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size() + if self.0.is_data() { 0 } else { text_of_host_values(&self.0) }
    }
}

pub(super) fn has_a_vector(value: &vm::Value) -> bool {
    match value {
        vm::Value::Array(items) => items.iter().any(has_a_vector),
        vm::Value::Map(map) => map.values().iter().any(has_a_vector),
        other => other.as_vector().is_some(),
    }
}

fn text_of_host_values(value: &vm::Value) -> usize {
    match value {
        _ if value.is_data() => 0,
        vm::Value::Array(items) => items.iter().map(text_of_host_values).sum(),
        vm::Value::Map(map) => map.values().iter().map(text_of_host_values).sum(),
        _ => value.as_foreign::<SavedHostValue>().map_or(0, |saved| saved.text.len()),
    }
}

/// The value itself, or a copy with the host's values as text, and without tags, for which a save has no room.
fn savable(value: &vm::Value, levels: usize, types: &HostTypes) -> Result<vm::Value, Unsavable> {
    use vm::Value::{Array, Foreign, Map};
    let refuse = |why| Err(Unsavable { path: String::new(), why });
    let inside = |item, step: fmt::Arguments| {
        savable(item, levels - 1, types).map_err(|inner| Unsavable { path: format!("{step}{}", inner.path), ..inner })
    };
    match value {
        _ if value.is_data() && !value.is_deeper_than(levels) => Ok(value.clone()),
        Array(_) | Map(_) if levels == 0 => refuse(format!("is nested more than {DEEPEST} deep")),
        Array(items) => {
            let items = items.iter().enumerate().map(|(index, item)| inside(item, format_args!("[{index}]")));
            items.collect::<Result<_, _>>().map(Array)
        }
        Map(map) => {
            let entries =
                map.iter().map(|(key, item)| Ok((key.clone(), inside(item, format_args!(".{}", key.text()))?)));
            entries.collect::<Result<_, _>>().map(Map)
        }
        Foreign(foreign) if let Ok(bytes) = foreign.get().as_blob_ref() => Ok(Dynamic::from_blob(bytes.clone()).into()),
        Foreign(foreign) if let Some(saved) = types.save(foreign.get()) => match saved {
            Ok(saved) => Ok(vm::Value::foreign(saved)),
            Err(why) => refuse(format!("is a {} that cannot be saved: {why}", value.type_name())),
        },
        _ => value.untagged().map_or_else(|| refuse(format!("is a {}, which cannot be saved", value.type_name())), Ok),
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Part(&self.0).serialize(serializer)
    }
}

struct Part<'a>(&'a vm::Value);

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use vm::Value::{Array, Char, False, Float, Foreign, Int, Map, Text, True, Unit, Vec2, Vec3};
        match self.0 {
            Unit => serializer.serialize_unit(),
            False => serializer.serialize_bool(false),
            True => serializer.serialize_bool(true),
            Int(number) => serializer.serialize_i64(*number),
            Float(number) => serializer.serialize_f64(number.get()),
            Char(letter) => serializer.serialize_char(letter.get()),
            Vec2(parts) => serializer.serialize_some(&(VECTOR, &parts[..])),
            Vec3(parts) => serializer.serialize_some(&(VECTOR, &parts[..])),
            Text(text) => serializer.serialize_str(text),
            Array(items) => serializer.collect_seq(items.iter().map(Part)),
            Map(map) => serializer.collect_map(map.iter().map(|(key, item)| (key.text().as_str(), Part(item)))),
            Foreign(foreign) if let Ok(bytes) = foreign.get().as_blob_ref() => serializer.serialize_bytes(&bytes),
            // Only this and a vector are options, so neither can be taken for a script's own data.
            other if let Some(saved) = other.as_foreign::<SavedHostValue>() => {
                serializer.serialize_some(&(saved.type_name, saved.text))
            }
            other => Err(ser::Error::custom(format!("a {} cannot be saved", other.type_name()))),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

/// A vector or a value of the host's.
struct TypedValue;

impl<'de> Visitor<'de> for TypedValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a type, and a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Value, A::Error> {
        let missing = |length| de::Error::invalid_length(length, &self);
        let type_name: Arc<str> = pair.next_element()?.ok_or_else(|| missing(0))?;
        if *type_name == *VECTOR {
            let vector = Vector::new(&pair.next_element::<Vec<f32>>()?.ok_or_else(|| missing(1))?);
            return Ok(Value(vector.ok_or_else(|| de::Error::custom("a vector has two or three parts"))?.into()));
        }
        let text = pair.next_element()?.ok_or_else(|| missing(1))?;
        Ok(Value(vm::Value::foreign(SavedHostValue { type_name, text })))
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(), a bool, number, character, string, byte string, list or map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value(().into()))
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(Value(truth.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value(number.into()))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        self.visit_i64(number.try_into().map_err(|_| E::custom(format!("{number} is too large")))?)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value(number.into()))
    }

    fn visit_char<E>(self, letter: char) -> Result<Value, E> {
        Ok(Value(letter.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value(text.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value(Dynamic::from_blob(bytes.to_vec()).into()))
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_tuple(2, TypedValue)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Value(item)) = items.next_element()? {
            list.push(item);
        }
        list.shrink_to_fit();
        Ok(Value(list.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if map.contains(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            map.insert(&Key::new(key), entries.next_value::<Value>()?.0);
        }
        // Without spare room it is as large as its copies, so one that replaces it can reuse its memory.
        Ok(Value(Map::with_keys(map.keys().clone(), map.values().to_vec()).into()))
    }
}
