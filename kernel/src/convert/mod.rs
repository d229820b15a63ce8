//! Rust values as script values and back, by way of serde.

mod entity;
mod keys;
mod named;
mod read;
mod record;
mod vectors;
mod write;

use std::any::type_name;
use std::cell::RefCell;
use std::fmt;

use rekindle_vm::Value;
use rhai::Dynamic;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

pub(crate) use entity::ENTITY;
pub use entity::EntityId;
pub(crate) use named::Named;
pub(crate) use read::Spare;
use read::{Rules, ValueReader};
pub(crate) use record::Record;
pub(crate) use vectors::{parts_of, vector_from};

/// Serde recurses, on frames of the host's that may be large.
const DEEPEST: usize = 200;

/// A parameter or result of a host function that is converted with serde: a struct as a map, a
/// unit variant as a string, glam's `Vec2` and `Vec3` as vectors. A key that the struct has no field for is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Data<T>(pub T);

/// A host's value that scripts hold and pass on, but can look into only through the host's
/// functions. It may be a parameter, a result, or a field of a kind or an event. Declare its type
/// with [`Builder::opaque`](crate::Builder::opaque) or, so that scripts can store it, with
/// [`Builder::saved_opaque`](crate::Builder::saved_opaque).
///
/// As a field, an `Opaque<rhai::Dynamic>` carries any value of a script's there and back, closures too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opaque<T>(pub T);

/// Marks an opaque value in a schema, and holds the name of its type.
pub(crate) const OPAQUE: &str = "x-rekindle-opaque";

/// Serde has no room for a foreign value, so it is parked while a string that starts with this,
/// and ends with its index, makes the trip.
const TICKET: &str = "\0opaque ";

scoped_tls_hkt::scoped_thread_local!(static PARKED: RefCell<Vec<Dynamic>>);

fn park(value: Dynamic) -> Result<String, String> {
    if !PARKED.is_set() {
        return Err("an `Opaque` only goes to scripts: save the value inside it".into());
    }
    PARKED.with(|parked| {
        parked.borrow_mut().push(value);
        Ok(format!("{TICKET}{}", parked.borrow().len() - 1))
    })
}

fn redeem(ticket: &str) -> Option<Dynamic> {
    let index: usize = ticket.strip_prefix(TICKET)?.parse().ok()?;
    PARKED.is_set().then(|| PARKED.with(|parked| parked.borrow().get(index).cloned()))?
}

#[inline]
pub(crate) fn to_script(value: &(impl Serialize + ?Sized)) -> Result<Value, String> {
    PARKED.set(&RefCell::default(), || write::write(value)).map_err(|misfit| misfit.0)
}

/// Why a script's value is not a Rust type's.
pub(crate) struct Misread {
    pub message: String,
    /// The key of the outermost map under which it went wrong.
    pub key: Option<String>,
}

/// The value has to be of a size that can be written out: see `Meter::check_size`.
pub(crate) fn from_script<T: DeserializeOwned>(value: &Value, spare: Spare) -> Result<T, String> {
    read_script(value, spare).map_err(|misread| misread.message)
}

/// As [`from_script`].
pub(crate) fn read_script<T: DeserializeOwned>(value: &Value, spare: Spare) -> Result<T, Misread> {
    let whole = |message: String| Misread { message, key: None };
    if value.is_deeper_than(DEEPEST) {
        return Err(whole(format!("a value is nested more than {DEEPEST} deep")));
    }
    let read = |typed_keys: &[usize]| T::deserialize(ValueReader(value, &Rules { spare, typed_keys }));
    // Only a value that does not fit pays for further readings, the last of which finds the field.
    let try_harder = |_| {
        let guesses = keys::guesses(value);
        let typed_keys = match guesses.iter().find_map(|guess| read(guess).ok()) {
            Some(fitted) => return Ok(fitted),
            None => keys::likeliest(&guesses, |guess| read(guess).err()),
        };
        serde_path_to_error::deserialize(ValueReader(value, &Rules { spare, typed_keys }))
    };
    PARKED.set(&RefCell::default(), || read(&[]).or_else(try_harder)).map_err(|error| {
        let (path, why) = (error.path(), error.inner());
        match path.iter().next() {
            Some(first) => Misread { message: format!("field `{path}`: {why}"), key: Some(first.to_string()) },
            None => whole(why.to_string()),
        }
    })
}

impl<T: Clone + Send + Sync + 'static> Serialize for Opaque<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&park(Dynamic::from(self.0.clone())).map_err(ser::Error::custom)?)
    }
}

impl<'de, T: Clone + Send + Sync + 'static> Deserialize<'de> for Opaque<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if type_name::<T>() == type_name::<Dynamic>() {
            // Under `flatten` or `tag`, serde has read the value ahead, and holds only a ticket for it.
            let value = Dynamic::deserialize(deserializer)?;
            let parked = value.as_immutable_string_ref().ok().and_then(|ticket| redeem(&ticket));
            return Ok(Self(parked.unwrap_or(value).cast()));
        }
        let ticket = serde_json::Value::deserialize(deserializer).ok();
        let value = ticket.and_then(|ticket| redeem(ticket.as_str()?)?.try_cast());
        value.map(Self).ok_or_else(|| de::Error::custom(format!("expected a {}", short_name::<T>())))
    }
}

impl<T> schemars::JsonSchema for Opaque<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        short_name::<T>().into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ OPAQUE: short_name::<T>() })
    }
}

impl<T: fmt::Display> fmt::Display for Opaque<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(crate) fn short_name<T>() -> &'static str {
    rekindle_vm::declared_name(type_name::<T>())
}

/// How the reference names the `T` of a [`Data`].
pub(crate) fn data_name<T>() -> &'static str {
    let path = type_name::<T>();
    match path.split('<').next().and_then(|outer| outer.rsplit("::").next()).unwrap_or(path) {
        _ if path.starts_with(['(', '[']) => "array",
        "Vec" | "VecDeque" | "BTreeSet" | "HashSet" => "array",
        "BTreeMap" | "HashMap" => "map",
        "Option" | "Box" | "Arc" | "Dynamic" | "Value" => "?",
        "Vec2" if path.starts_with("glam::") => "vec2",
        "Vec3" | "Vec3A" if path.starts_with("glam::") => "vec3",
        name => name,
    }
}

/// `None` for a number that is too large, and would become infinite.
pub(crate) fn narrow(number: f64) -> Option<f32> {
    Some(number as f32).filter(|narrow| narrow.is_finite() || !number.is_finite())
}
