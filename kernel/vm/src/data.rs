//! Values out of JSON, and out of any other format that serde reads.

use std::fmt;

use rhai::ImmutableString;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::meter::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES};
use crate::{Key, Map, Meter, Outcome, Value};

/// A file's arrays and maps may be this deep. RON's reader has the same limit.
const DEEPEST_IN_A_FILE: usize = 128;

/// Reads whatever its deserializer has, as a value.
#[derive(Clone, Copy)]
pub struct DataReader<'a> {
    /// How many arrays and maps are open.
    depth: usize,
    is_a_file: bool,
    /// Whatever a script asks for is read under its budgets.
    meter: Option<&'a Meter>,
    /// What has been read so far takes this many bytes.
    bytes: Option<&'a std::cell::Cell<usize>>,
    /// Gives the name, if it has one, of each unit, array and map in turn.
    names: Option<&'a dyn Fn() -> Option<&'a str>>,
    /// Makes each key in turn, and may know where it is written.
    keys: Option<&'a dyn Fn(ImmutableString) -> Key>,
}

/// Why a text is no JSON, and where.
pub struct JsonError {
    pub message: String,
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
}

impl<'a> DataReader<'a> {
    pub const FOR_A_FILE: Self = Self { depth: 0, is_a_file: true, meter: None, bytes: None, names: None, keys: None };
    /// The key under which a map keeps its name.
    pub const NAME: &'static str = "$name";
    /// An array with a name becomes a map, with its items under this key.
    pub const ITEMS: &'static str = "$items";

    /// For a format whose values can have names, which serde has no way to pass. A unit with one becomes a string.
    pub fn with_names(self, next_name: &'a dyn Fn() -> Option<&'a str>) -> Self {
        Self { names: Some(next_name), ..self }
    }

    /// For a file, whose keys should know their places.
    pub fn with_keys(self, next_key: &'a dyn Fn(ImmutableString) -> Key) -> Self {
        Self { keys: Some(next_key), ..self }
    }

    /// For a script, which is stopped once `bytes` have grown beyond its memory budget.
    pub fn metered(self, meter: &'a Meter, bytes: &'a std::cell::Cell<usize>) -> Self {
        Self { meter: Some(meter), bytes: Some(bytes), ..self }
    }

    fn next_name(self) -> Option<&'a str> {
        self.names.and_then(|next| next())
    }

    /// Comments and trailing commas are allowed.
    pub fn json(self, text: &str) -> Result<Value, JsonError> {
        let mut parser = serde_json_lenient::Deserializer::from_str(text);
        parser.disable_recursion_limit();
        let value = self.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
        value.map_err(|error| {
            let message = error.to_string();
            let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message).to_owned();
            // Its column counts bytes.
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let column = line[..line.ceil_char_boundary(error.column())].chars().count();
            JsonError { message, line: error.line(), column }
        })
    }

    fn pay<E: de::Error>(self, more: usize) -> Result<(), E> {
        let Some((meter, bytes)) = self.meter.zip(self.bytes) else { return Ok(()) };
        bytes.set(bytes.get() + more);
        meter.afford(more, bytes.get()).and_then(|()| meter.work(1)).map_err(|fault| E::custom(fault.message()))
    }

    /// The reader for the parts of an array or a map.
    fn inside<E: de::Error>(self) -> Result<Self, E> {
        match self.meter.filter(|_| !self.is_a_file) {
            Some(meter) => meter.check_depth(&Value::Unit, self.depth + 1).map_err(|it| E::custom(it.message()))?,
            None if self.depth == DEEPEST_IN_A_FILE => return Err(E::custom("recursion limit exceeded")),
            None => {}
        }
        self.pay(HEADER_BYTES).map(|()| Self { depth: self.depth + 1, ..self })
    }
}

/// `parse_json(text)`
pub(crate) fn parse_json(meter: &Meter, text: &str) -> Outcome {
    let parsed = DataReader { is_a_file: false, ..DataReader::FOR_A_FILE }.metered(meter, &0.into()).json(text);
    meter.check()?;
    parsed.map_err(|JsonError { message, line, column }| {
        format!("parse_json: {message}, in line {line} of the text, at column {column}").into()
    })
}

impl<'de> DeserializeSeed<'de> for DataReader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for DataReader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a bool, a number of at most 64 bits, a string, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(self.next_name().map_or(Value::Unit, Value::from))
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
        match i64::try_from(number) {
            Ok(number) => Ok(number.into()),
            // As in a script's own text, it becomes a float. A file's author can be told instead.
            Err(_) if !self.is_a_file => Ok((number as f64).into()),
            Err(_) => Err(E::custom(format!("{number} is too large for a script"))),
        }
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_char<E>(self, letter: char) -> Result<Value, E> {
        Ok(letter.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.pay(HEADER_BYTES + text.len()).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let (name, inside, mut list) = (self.next_name(), self.inside()?, Vec::new());
        while let Some(item) = items.next_element_seed(inside)? {
            self.pay(ITEM_BYTES)?;
            list.push(item);
        }
        Ok(match name {
            Some(name) => Map::from([(Self::NAME, name.into()), (Self::ITEMS, list.into())]).into(),
            None => list.into(),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let (inside, mut map) = (self.inside()?, Map::new());
        if let Some(name) = self.next_name() {
            map.insert(&Key::new(Self::NAME), name.into());
        }
        while let Some(key) = entries.next_key_seed(inside)? {
            self.pay(ITEM_BYTES + KEY_BYTES)?;
            let key = match key {
                Value::Text(text) => text,
                Value::Int(_) | Value::Char(_) | Value::True | Value::False => key.to_dynamic().to_string().into(),
                other => return Err(de::Error::custom(format!("a map cannot have {} keys", other.type_name()))),
            };
            if map.contains(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            let key = self.keys.unwrap_or(&Key::new)(key);
            map.insert(&key, entries.next_value_seed(inside)?);
        }
        Ok(map.into())
    }
}
