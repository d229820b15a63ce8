//! A payload's map, filled again for each call, so that a struct costs no allocation and no search for its keys.

use rekindle_vm::{Map, Value};
use serde::ser::{self, Impossible, Serialize, Serializer};

use super::{PARKED, to_script, write};

/// Between calls it holds nothing but numbers, and so keeps nothing of the host's alive.
#[derive(Default)]
pub(crate) struct Record {
    /// `()` until there has been a payload.
    value: Value,
    /// The names by which its fields were last filled. A struct's are at the same addresses each time.
    names: Vec<&'static str>,
    /// The last one held nothing else, so the next is unlikely to hold an `Opaque`.
    was_plain: bool,
}

impl Record {
    /// `payload` as a script's value, with an empty map for `()`.
    #[inline]
    pub fn fill(&mut self, payload: &impl Serialize) -> Result<&Value, String> {
        if !self.refill(payload) {
            self.start_over(to_script(payload)?);
        }
        Ok(&self.value)
    }

    #[inline]
    fn refill(&mut self, payload: &impl Serialize) -> bool {
        let Value::Map(map) = &mut self.value else { return false };
        let refill = Refill { map, names: &mut self.names, filled: 0 };
        // A script may have kept the last one.
        match refill.map.is_shared() {
            true => false,
            false if self.was_plain => payload.serialize(refill).is_ok(),
            false => PARKED.set(&Default::default(), || payload.serialize(refill)).is_ok(),
        }
    }

    fn start_over(&mut self, value: Value) {
        self.names.clear();
        self.was_plain = value.as_map().is_some_and(|map| map.values().iter().all(Value::is_plain));
        self.value = if value.is_unit() { Map::new().into() } else { value };
    }

    /// Lets go of the strings, arrays and the like of a payload that has been used.
    #[inline]
    pub fn release(&mut self) {
        self.was_plain = self.value.as_map().is_some_and(|map| map.values().iter().all(Value::is_plain));
        match &mut self.value {
            Value::Map(map) if map.is_shared() => self.value = Value::Unit,
            Value::Map(_) if self.was_plain => {}
            Value::Map(map) => map.edit(0).fill(Value::Unit),
            other => other.set(Value::Unit),
        }
    }
}

/// Takes a struct with just the fields that the map has, in their order, and gives up on anything else.
struct Refill<'a> {
    map: &'a mut Map,
    names: &'a mut Vec<&'static str>,
    filled: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("it is of another form")]
struct OtherForm;

impl ser::Error for OtherForm {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

impl Refill<'_> {
    #[cold]
    fn learn(&mut self, name: &'static str) -> Result<(), OtherForm> {
        self.names.truncate(self.filled);
        self.map.keys().in_order_of_arrival().get(self.filled).filter(|key| key.text() == name).ok_or(OtherForm)?;
        self.names.push(name);
        Ok(())
    }
}

impl ser::SerializeStruct for Refill<'_> {
    type Ok = ();
    type Error = OtherForm;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), OtherForm> {
        if !self.names.get(self.filled).is_some_and(|known| std::ptr::eq(*known, name)) {
            self.learn(name)?;
        }
        let mut written = write::write(value);
        let value = written.as_mut().map_err(|_| OtherForm)?;
        self.map.edit_in_place(value.depth()).ok_or(OtherForm)?[self.filled].set(value.pass_on());
        self.filled += 1;
        Ok(())
    }

    #[inline]
    fn end(self) -> Result<(), OtherForm> {
        if self.filled == self.map.len() { Ok(()) } else { Err(OtherForm) }
    }
}

macro_rules! other_forms {
    ($($method:ident$(<$any:ident>)?($($rust:ty),*) -> $result:ty;)*) => {$(
        fn $method$(<$any: Serialize + ?Sized>)?(self, $(_: $rust),*) -> Result<$result, OtherForm> {
            Err(OtherForm)
        }
    )*};
}

type Never = Impossible<(), OtherForm>;

impl Serializer for Refill<'_> {
    type Ok = ();
    type Error = OtherForm;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Self;
    type SerializeStructVariant = Never;

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, OtherForm> {
        Ok(self)
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), OtherForm> {
        ser::SerializeStruct::end(self)
    }

    other_forms! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_f32(f32) -> (); serialize_f64(f64) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> ();
        serialize_str(&str) -> (); serialize_bytes(&[u8]) -> (); serialize_none() -> (); serialize_some<T>(&T) -> ();
        serialize_unit_struct(&str) -> (); serialize_unit_variant(&str, u32, &str) -> ();
        serialize_newtype_struct<T>(&str, &T) -> (); serialize_newtype_variant<T>(&str, u32, &str, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_tuple(usize) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_tuple_struct(&str, usize) -> Never; serialize_tuple_variant(&str, u32, &str, usize) -> Never;
        serialize_struct_variant(&str, u32, &str, usize) -> Never;
    }
}
