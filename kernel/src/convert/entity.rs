//! An entity as the host names it to scripts.

use std::borrow::Cow;
use std::fmt;

use rekindle_vm::{Entity, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Opaque, PARKED};

/// Marks an entity in a schema.
pub(crate) const ENTITY: &str = "x-rekindle-entity";

/// An entity that packs can see, in a host that has declared an [ECS](crate::ecs).
///
/// Unlike the ECS's own handle, it means the same entity after a load, a restore and a replay. It may be a
/// parameter, a result, or a field of an event or an input. Entities are ordered by their age.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(pub(crate) u64);

impl EntityId {
    /// No entity ever has it. It is the default.
    pub const NOBODY: Self = Self(0);

    /// The entity that a script's value is, if it is one.
    #[inline]
    pub fn from_script(value: &Value) -> Option<Self> {
        value.as_entity().map(|entity| Self(entity.0))
    }

    /// As scripts hold it.
    pub fn to_script(self) -> Value {
        Value::foreign(Entity(self.0))
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Entity(self.0).fmt(f)
    }
}

/// To scripts it goes as an entity, and anywhere else as a number.
impl Serialize for EntityId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if PARKED.is_set() { Opaque(Entity(self.0)).serialize(serializer) } else { self.0.serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for EntityId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match PARKED.is_set() {
            true => Opaque::deserialize(deserializer).map(|Opaque(Entity(number))| Self(number)),
            false => u64::deserialize(deserializer).map(Self),
        }
    }
}

impl JsonSchema for EntityId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "entity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ ENTITY: true })
    }
}
