//! RON and JSON files as script values.

mod ron;

use std::fmt;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Key, Map, Value};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

pub(crate) use self::ron::ron;
use crate::source::SourceFile;

/// By the file's ending.
pub(crate) fn read(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    match file.path().rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).as_deref() {
        Some("ron") => ron(file),
        Some("json") => json(file),
        _ => {
            let message = format!("{} is neither a .ron nor a .json file", file.path());
            Err(Diagnostic::error(with_help(message, "read it with `files::text`")).into())
        }
    }
}

/// For an error whose own place is the call that reads the file.
pub(crate) fn with_its_place(problem: &Diagnostic) -> String {
    let place = problem.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    let message = format!("{place}{}", problem.message);
    problem.help.as_ref().map_or_else(|| message.clone(), |help| with_help(&message, help))
}

fn json(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    let text = file.text()?;
    serde_json::from_str(text).map(|Data(value)| value).map_err(|error| {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        // Its column counts bytes.
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let column = line[..line.ceil_char_boundary(error.column())].chars().count();
        file.syntax_error(message.to_owned(), error.line(), column)
    })
}

struct Data(Value);

struct AnyData;

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyData).map(Self)
    }
}

impl<'de> Visitor<'de> for AnyData {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a bool, a number of at most 64 bits, a string, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Unit)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Unit)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        self.visit_i64(number.try_into().map_err(|_| E::custom(format!("{number} is too large for a script")))?)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_char<E>(self, letter: char) -> Result<Value, E> {
        Ok(letter.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Data(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(Data(key)) = entries.next_key()? {
            let key = match key {
                Value::Text(text) => text,
                Value::Int(_) | Value::Char(_) | Value::True | Value::False => key.to_dynamic().to_string().into(),
                other => return Err(de::Error::custom(format!("a map cannot have {} keys", other.type_name()))),
            };
            if map.contains(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            map.insert(&Key::new(key), entries.next_value::<Data>()?.0);
        }
        Ok(map.into())
    }
}
