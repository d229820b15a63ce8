//! Rust values as script values and back, by way of serde.

use std::cell::RefCell;
use std::fmt;

use rhai::{Dynamic, EvalAltResult};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A parameter or result of a host function that is converted with serde: a struct as a map, a
/// unit variant as a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Data<T>(pub T);

/// A host's value that scripts hold and pass on, but can look into only through the host's
/// functions. It may be a parameter, a result, or a field of a kind or an event. Declare its type
/// with [`Builder::opaque`](crate::Builder::opaque).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Opaque<T>(pub T);

/// Serde has no room for a foreign value, so it is parked while a string that starts with this,
/// and ends with its index, makes the trip.
const TICKET: &str = "\0opaque ";

thread_local!(static PARKED: RefCell<Vec<Dynamic>> = const { RefCell::new(Vec::new()) });

fn park(value: Dynamic) -> String {
    PARKED.with_borrow_mut(|parked| {
        parked.push(value);
        format!("{TICKET}{}", parked.len() - 1)
    })
}

fn redeem(ticket: &str) -> Option<Dynamic> {
    let index: usize = ticket.strip_prefix(TICKET)?.parse().ok()?;
    PARKED.with_borrow(|parked| parked.get(index).cloned())
}

fn each_leaf(value: &mut Dynamic, visit: fn(&mut Dynamic)) {
    if value.is_array() {
        value.as_array_mut().into_iter().for_each(|mut items| items.iter_mut().for_each(|it| each_leaf(it, visit)));
    } else if value.is_map() {
        value.as_map_mut().into_iter().for_each(|mut map| map.values_mut().for_each(|it| each_leaf(it, visit)));
    } else {
        visit(value);
    }
}

pub(crate) fn to_script(value: &(impl Serialize + ?Sized)) -> Result<Dynamic, String> {
    let mut converted = rhai::serde::to_dynamic(value).map_err(|error| error.to_string());
    if !PARKED.with_borrow(Vec::is_empty) {
        converted.iter_mut().for_each(|value| {
            each_leaf(value, |leaf| {
                let parked = leaf.as_immutable_string_ref().ok().and_then(|text| redeem(&text));
                parked.into_iter().for_each(|parked| *leaf = parked);
            });
        });
        PARKED.take();
    }
    converted
}

pub(crate) fn from_script<T: DeserializeOwned>(value: &Dynamic) -> Result<T, String> {
    crate::script::check_depth(value, 200)?;
    if let Ok(read) = rhai::serde::from_dynamic(value) {
        return Ok(read);
    }
    // The slower way lets opaque values through, and names the field that is wrong.
    let mut value = value.flatten_clone();
    each_leaf(&mut value, |leaf| {
        if leaf.is_variant() {
            *leaf = park(leaf.take()).into();
        }
    });
    let read = serde_path_to_error::deserialize(rhai::serde::DynamicDeserializer::new(&value));
    PARKED.take();
    read.map_err(|error| {
        let why = match &**error.inner() {
            EvalAltResult::ErrorMismatchOutputType(wanted, found, _) => {
                format!("expected {}, not {found}", wanted.rsplit("::").next().unwrap_or(wanted))
            }
            EvalAltResult::ErrorParsing(why, _) => why.to_string(),
            other => other.to_string(),
        };
        if error.path().iter().next().is_some() { format!("field `{}`: {why}", error.path()) } else { why }
    })
}

impl<T: Clone + Send + Sync + 'static> Serialize for Opaque<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&park(Dynamic::from(self.0.clone())))
    }
}

impl<'de, T: Clone + Send + Sync + 'static> Deserialize<'de> for Opaque<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = String::deserialize(deserializer).ok().and_then(|ticket| redeem(&ticket)?.try_cast());
        value.map(Self).ok_or_else(|| de::Error::custom(format!("expected a {}", short_name::<T>())))
    }
}

impl<T> schemars::JsonSchema for Opaque<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        short_name::<T>().into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}

impl<T: fmt::Display> fmt::Display for Opaque<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(super) fn short_name<T>() -> &'static str {
    let path = std::any::type_name::<T>();
    path.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(path)
}
