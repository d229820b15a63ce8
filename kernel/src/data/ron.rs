//! RON as script values.
//!
//! `ron` reads the file, but serde has no way to pass a name such as the `Mend` of `Mend(amount: 3)`.
//! So the names are noted beforehand, in the order in which `ron` will come to their values.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;

use rekindle_vm::diagnostic::Diagnostic;
use rekindle_vm::{Key, Map, Value};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::convert::Named;
use crate::pack::read_ron_with;
use crate::source::SourceFile;
use crate::store::tokens;

/// The words that mean something in RON when they stand alone.
const WORDS: [&str; 9] = ["true", "false", "None", "inf", "inff32", "inff64", "NaN", "NaNf32", "NaNf64"];

/// A struct becomes a map, a tuple an array, and a bare name such as `Goblin` a string. See [`Named`] for other names.
pub(crate) fn ron(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    read_ron_with(file, Reader(&names(file.text()?).into()))
}

/// An entry for each value that `ron` reports as a unit, a sequence or a map.
fn names(text: &str) -> VecDeque<Option<&str>> {
    let (mut names, mut brackets, mut tokens) = (VecDeque::new(), Vec::new(), tokens(text).peekable());
    while let Some(token) = tokens.next() {
        let is_field = tokens.peek().is_some_and(|next| next.text == ":") && brackets.last() == Some(&"(");
        if token.opens() {
            brackets.push(token.text);
            names.push_back(None);
        } else if token.closes() {
            brackets.pop();
        } else if token.text.contains("..") && !token.text.ends_with(['"', '#']) {
            // A range, which is a map.
            names.push_back(None);
        } else if token.is_word() && !is_field && !WORDS.contains(&token.text) {
            brackets.extend(tokens.next_if(|next| next.text == "(").map(|open| open.text));
            names.extend((token.text != "Some").then(|| Some(token.text.trim_start_matches("r#"))));
        }
    }
    names
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a RefCell<VecDeque<Option<&'a str>>>);

impl<'a> Reader<'a> {
    fn next_name(self) -> Option<&'a str> {
        self.0.borrow_mut().pop_front().flatten()
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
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
        let (name, mut list) = (self.next_name(), Vec::new());
        while let Some(item) = items.next_element_seed(self)? {
            list.push(item);
        }
        Ok(match name {
            Some(name) => Map::from([(Named::NAME, name.into()), (Named::ITEMS, list.into())]).into(),
            None => list.into(),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        if let Some(name) = self.next_name() {
            map.insert(&Key::new(Named::NAME), name.into());
        }
        while let Some(key) = entries.next_key_seed(self)? {
            let key = match key {
                Value::Text(text) => text,
                Value::Int(_) | Value::Char(_) | Value::True | Value::False => key.to_dynamic().to_string().into(),
                other => return Err(de::Error::custom(format!("a map cannot have {} keys", other.type_name()))),
            };
            if map.contains(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            map.insert(&Key::new(key), entries.next_value_seed(self)?);
        }
        Ok(map.into())
    }
}
