//! An entity: a number that stands for something which the environment keeps.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;

/// Its fields are its components. The machine asks its [`Environment`](crate::Environment) for them.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entity(pub u64);

impl Value {
    #[inline]
    pub fn as_entity(&self) -> Option<Entity> {
        let Self::Foreign(foreign) = self else { return None };
        foreign.get().read_lock::<Entity>().map(|entity| *entity)
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entity({})", self.0)
    }
}
