//! A hash of the host's state that is the same on every system, taken through serde.
//!
//! The order of a map or of a hash set differs from run to run, and so does not count. A list's does.

use rekindle_vm::Digest;
use serde::ser::{self, Serialize};

type Result<T = u64> = std::result::Result<T, std::fmt::Error>;

/// A state that cannot be serialised cannot be saved either, which is reported there.
pub(crate) fn digest_of(state: &impl Serialize) -> u64 {
    state.serialize(Hasher(None)).unwrap_or_default()
}

/// Is given a field's name, its hash, and a way to its text.
pub(crate) type FieldVisitor<'a> = &'a mut dyn FnMut(&'static str, u64, &dyn Fn() -> String);

/// A state that is no struct is one field, `state`.
pub(crate) fn visit_fields(state: &impl Serialize, visit: FieldVisitor) {
    let mut has_fields = false;
    let hash = state.serialize(Hasher(Some(&mut |name, hash, text| {
        has_fields = true;
        visit(name, hash, text);
    })));
    if !has_fields {
        visit("state", hash.unwrap_or_default(), &|| text_of(state));
    }
}

fn text_of(value: &(impl Serialize + ?Sized)) -> String {
    let one_line = ron::ser::PrettyConfig::new().depth_limit(0);
    rekindle_saves::bare_newtypes().to_string_pretty(value, one_line).unwrap_or_default()
}

/// Only that of the outermost value has a visitor.
struct Hasher<'a>(Option<FieldVisitor<'a>>);

struct Fields<'a>(Parts, Option<FieldVisitor<'a>>);

impl ser::SerializeStruct for Fields<'_> {
    type Ok = u64;
    type Error = std::fmt::Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, part: &T) -> Result<()> {
        let hash = part.serialize(Hasher(None))?;
        if let Some(visit) = &mut self.1 {
            visit(name, hash, &|| text_of(part));
        }
        self.0.add_hash(hash);
        Ok(())
    }

    fn end(self) -> Result {
        Ok(self.0.hash)
    }
}

/// The parts of one value so far.
struct Parts {
    hash: u64,
    is_ordered: bool,
    key: u64,
}

impl Parts {
    fn new(tag: u32, is_ordered: bool) -> Self {
        Self { hash: tag.into(), is_ordered, key: 0 }
    }

    fn add(&mut self, part: &(impl Serialize + ?Sized)) -> Result<()> {
        part.serialize(Hasher(None)).map(|hash| self.add_hash(hash))
    }

    #[inline]
    fn add_hash(&mut self, hash: u64) {
        self.hash = match self.is_ordered {
            true => Digest::mix(self.hash, hash),
            false => self.hash.wrapping_add(Digest::mix(self.key, hash)),
        };
    }
}

macro_rules! numbers {
    ($($method:ident: $number:ty),*) => {
        $(fn $method(self, number: $number) -> Result {
            self.serialize_u128(number as u128)
        })*
    };
}

impl<'a> ser::Serializer for Hasher<'a> {
    type Ok = u64;
    type Error = std::fmt::Error;
    type SerializeSeq = Parts;
    type SerializeTuple = Parts;
    type SerializeTupleStruct = Parts;
    type SerializeTupleVariant = Parts;
    type SerializeMap = Parts;
    type SerializeStruct = Fields<'a>;
    type SerializeStructVariant = Parts;

    numbers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    numbers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    numbers!(serialize_bool: bool, serialize_char: char);

    fn serialize_u128(self, number: u128) -> Result {
        Ok(number as u64 ^ ((number >> 64) as u64).rotate_left(32))
    }

    fn serialize_f32(self, number: f32) -> Result {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result {
        Ok(if number.is_nan() { u64::MAX } else { number.to_bits() })
    }

    fn serialize_str(self, text: &str) -> Result {
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        Ok(xxhash_rust::xxh3::xxh3_64(bytes))
    }

    fn serialize_none(self) -> Result {
        Ok(0)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, inner: &T) -> Result {
        Ok(Digest::mix(1, inner.serialize(self)?))
    }

    fn serialize_unit(self) -> Result {
        Ok(0)
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        Ok(0)
    }

    fn serialize_unit_variant(self, _: &str, variant: u32, _: &str) -> Result {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, inner: &T) -> Result {
        inner.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, variant: u32, _: &str, inner: &T) -> Result {
        Ok(Digest::mix(variant.into(), inner.serialize(self)?))
    }

    /// Serde has no sets, so only its type's name tells one from a list.
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result {
        let outermost = std::any::type_name::<I>().split('<').next().unwrap_or_default();
        let mut parts = Parts::new(0, !outermost.ends_with("HashSet"));
        items.into_iter().try_for_each(|item| parts.add(&item)).map(|()| parts.hash)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts> {
        Ok(Parts::new(0, true))
    }

    fn serialize_tuple(self, _: usize) -> Result<Parts> {
        Ok(Parts::new(0, true))
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Parts> {
        Ok(Parts::new(0, true))
    }

    fn serialize_tuple_variant(self, _: &str, variant: u32, _: &str, _: usize) -> Result<Parts> {
        Ok(Parts::new(variant, true))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Parts> {
        Ok(Parts::new(0, false))
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Fields<'a>> {
        Ok(Fields(Parts::new(0, true), self.0))
    }

    fn serialize_struct_variant(self, _: &str, variant: u32, _: &str, _: usize) -> Result<Parts> {
        Ok(Parts::new(variant, true))
    }
}

macro_rules! parts {
    ($($kind:ident { $method:ident($($name:ident)?) $($more:item)* })*) => {
        $(impl ser::$kind for Parts {
            type Ok = u64;
            type Error = std::fmt::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? part: &T) -> Result<()> {
                self.add(part)
            }

            fn end(self) -> Result {
                Ok(self.hash)
            }

            $($more)*
        })*
    };
}

parts! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeStructVariant { serialize_field(_name) }
    SerializeMap {
        serialize_value()
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
            key.serialize(Hasher(None)).map(|key| self.key = key)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::digest_of;

    #[test]
    fn order_counts_in_a_list_and_not_in_a_hash_map_or_set() {
        let state =
            |list: Vec<u8>| (HashMap::<_, _>::from_iter((0..99).zip(1..)), HashSet::<u8>::from_iter(0..99), list);
        assert_eq!(digest_of(&state(vec![1, 2])), digest_of(&state(vec![1, 2])));
        assert_ne!(digest_of(&state(vec![1, 2])), digest_of(&state(vec![2, 1])));
        assert_ne!(digest_of(&HashMap::from([(1, 2), (3, 4)])), digest_of(&HashMap::from([(1, 4), (3, 2)])));
        assert_ne!(digest_of(&Some(0)), digest_of(&None::<u8>));
    }
}
