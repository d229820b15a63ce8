//! A definition, the patches to it, and who made them.

use std::sync::Arc;

use serde::Serialize;

use super::Name;
use super::kind::{Handlers, Typed};
use crate::diagnostic::Place;
use crate::event::Handler;
use crate::pack::PackId;
use crate::script::{Map, Site, Value};

#[derive(Clone)]
pub(crate) struct Definition {
    pub kind: Name,
    pub id: Name,
    /// As scripts read it: with the id, the fallbacks and the handlers.
    pub fields: Map,
    pub(super) handlers: Handlers,
    pub(super) typed: Option<Typed>,
    pub site: Site,
    pub patches: Vec<Arc<Patch>>,
}

pub(crate) struct Patch {
    pub pack: PackId,
    /// `()` takes a field or handler away.
    pub fields: Map,
    pub(super) handlers: Handlers,
    pub site: Site,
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

/// One `patch` of a definition.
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

    /// Records patches that could not be applied, so that they are tried again with the next one.
    pub fn remembering(self, patches: Vec<Arc<Patch>>) -> Self {
        Self { patches, ..self }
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
            patches: self.patches.iter().map(patch).collect(),
        }
    }
}
