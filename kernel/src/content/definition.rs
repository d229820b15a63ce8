//! A definition, the patches to it, and who made them.

use std::sync::Arc;

use rekindle_vm::diagnostic::Place;
use rekindle_vm::{Key, Map, Site, Value};
use rpds::ListSync;
use serde::Serialize;

use super::kind::{Handlers, Typed};
use super::{Name, Patch};
use crate::event::Handler;

#[derive(Clone)]
pub(crate) struct Definition {
    pub kind: Name,
    pub id: Name,
    /// As scripts read it: with the id, the fallbacks and the handlers.
    pub fields: Map,
    pub(super) handlers: Handlers,
    pub(super) typed: Option<Typed>,
    pub site: Site,
    /// The newest first. A list, so that one more patch does not copy all before it.
    pub patches: ListSync<Arc<Patch>>,
}

/// What has become of a definition, after some packs' patches.
#[derive(Clone)]
pub(crate) enum Standing {
    Present(Arc<Definition>),
    Removed(Arc<Patch>),
}

impl Standing {
    pub fn present(&self) -> Option<&Arc<Definition>> {
        if let Self::Present(definition) = self { Some(definition) } else { None }
    }

    pub fn removal(&self) -> Option<&Arc<Patch>> {
        if let Self::Removed(removal) = self { Some(removal) } else { None }
    }
}

/// Who made a definition, and who changed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// The kind's name.
    pub kind: String,
    /// The full id.
    pub id: String,
    /// The pack that defined it.
    pub pack: String,
    /// Its `define`.
    pub place: Place,
    /// In the order in which they apply.
    pub patches: Vec<PatchOrigin>,
}

/// One `patch` or `patch_all` of a definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PatchOrigin {
    /// The pack that made it.
    pub pack: String,
    /// The fields and handlers that it sets.
    pub fields: Vec<String>,
    /// Where it is written.
    pub place: Place,
}

impl Definition {
    pub fn typed<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.typed.clone()?.downcast().ok()
    }

    /// Applies a patch to the fields and handlers. The kind still has to rebuild the host's value.
    pub fn take_on(&mut self, patch: &Arc<Patch>) {
        for (field, value) in patch.fields.iter() {
            self.handlers.retain(|(name, _)| **name != **field.text());
            if value.is_unit() {
                self.fields.remove(field.text());
            } else {
                self.fields.insert(field, value.clone());
                self.fields.note_written_at(field);
            }
        }
        self.handlers.extend(patch.handlers.iter().cloned());
        self.patches.push_front_mut(patch.clone());
    }

    /// In the order in which they apply.
    pub fn patches_in_order(&self) -> Vec<&Arc<Patch>> {
        let mut patches = Vec::from_iter(&self.patches);
        patches.reverse();
        patches
    }

    /// The fields that a patch's closure changes, given its result.
    pub(super) fn changes_in(&self, result: Value) -> Result<Map, String> {
        let fields = match result {
            Value::Unit => return Ok(Map::new()),
            Value::Map(fields) => fields,
            other => return Err(format!("a patch's closure must return a map of fields, not {}", other.type_name())),
        };
        if fields.get("id").and_then(Value::as_text).is_none_or(|id| **id != *self.id) {
            return Ok(fields);
        }
        // A closure that edits `old` and returns it has changed only what differs.
        let differs = |(key, new): &(&Key, &Value)| self.fields.get(key.text()).is_none_or(|old| !is_kept(old, new));
        Ok(fields.iter().filter(differs).map(|(key, new)| (key.clone(), new.clone())).collect())
    }

    /// Whether both also hold the very same closures.
    pub fn has_same_code(&self, other: &Self) -> bool {
        self.fields.iter().all(|(key, mine)| other.fields.get(key.text()).is_some_and(|theirs| is_kept(mine, theirs)))
    }

    pub fn handler(&self, name: &str) -> Option<&Arc<Handler>> {
        self.handlers.iter().find(|(known, _)| **known == *name).map(|(_, handler)| handler)
    }

    pub fn handlers(&self) -> impl Iterator<Item = &(Name, Arc<Handler>)> {
        self.handlers.iter()
    }

    pub fn has_same_data(&self, other: &Self) -> bool {
        Value::from(self.fields.clone()).is_same_data(&other.fields.clone().into())
    }

    pub fn origin(&self) -> Origin {
        let patch = |patch: &Arc<Patch>| PatchOrigin {
            pack: patch.pack.to_string(),
            fields: patch.fields.names().map(ToString::to_string).collect(),
            place: patch.site.place(),
        };
        Origin {
            kind: self.kind.to_string(),
            id: self.id.to_string(),
            pack: self.id.split(':').next().unwrap_or_default().to_owned(),
            place: self.site.place(),
            patches: self.patches_in_order().into_iter().map(patch).collect(),
        }
    }
}

/// Whether `new` is the same data as `old`, with the very same closures in it.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Closure(old), Value::Closure(new)) => Arc::ptr_eq(old, new),
        (Value::Array(old), Value::Array(new)) => {
            old.address() == new.address()
                || old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| is_kept(old, new))
        }
        (Value::Map(old), Value::Map(new)) => {
            let has = |(key, old): (&Key, &Value)| new.get(key.text()).is_some_and(|new| is_kept(old, new));
            old.address() == new.address() || old.len() == new.len() && old.iter().all(has)
        }
        _ => old.is_same_data(new),
    }
}
