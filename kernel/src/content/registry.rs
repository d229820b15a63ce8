//! One pack's content, and the view that a script has of everyone's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Definition, Kind, Name, Patch};
use crate::diagnostic::unknown;
use crate::event::Handler;
use crate::script::Array;

/// What one pack has declared, defined and patched.
#[derive(Clone, Default)]
pub(crate) struct Content {
    pub kinds: BTreeMap<Name, Arc<Kind>>,
    by_kind: BTreeMap<Name, OfKind>,
    /// By kind and id.
    pub patches: BTreeMap<(Name, Name), Vec<Arc<Patch>>>,
}

#[derive(Clone, Default)]
struct OfKind {
    in_order: Vec<Arc<Definition>>,
    by_id: HashMap<Name, usize>,
}

/// What `content::all` has given, by kind, so that asking again costs nothing.
#[derive(Default)]
pub(crate) struct Lists(Mutex<HashMap<Name, Array>>);

/// The content that can be seen from somewhere, with the patches that apply there.
pub(crate) trait Catalog {
    fn kind(&self, name: &str) -> Option<Arc<Kind>>;
    fn kinds(&self) -> Vec<Arc<Kind>>;
    fn get(&self, kind: &str, id: &str) -> Option<Arc<Definition>>;
    /// In load order, and within a pack in the order of definition.
    fn all(&self, kind: &str) -> Vec<Arc<Definition>>;
    /// As [`all`](Self::all), for a script.
    fn list(&self, kind: &Name) -> Array;

    fn need_kind(&self, name: &str) -> Result<Arc<Kind>, String> {
        self.kind(name).ok_or_else(|| unknown("kind", name, self.kinds().iter().map(|kind| &*kind.name)))
    }

    fn need(&self, kind: &str, id: &str) -> Result<Arc<Definition>, String> {
        self.get(kind, id).ok_or_else(|| unknown(kind, id, self.all(kind).iter().map(|definition| &*definition.id)))
    }

    /// `None` if the definition has left that handler out.
    fn handler(&self, kind: &str, id: &str, name: &str) -> Result<Option<Arc<Handler>>, String> {
        let (kind, definition) = (self.need_kind(kind)?, self.need(kind, id)?);
        if !kind.handlers.iter().any(|known| known == name) {
            return Err(unknown("handler", name, kind.handlers.iter().map(String::as_str)));
        }
        Ok(definition.handler(name).cloned())
    }
}

impl Lists {
    pub fn make(catalog: &dyn Catalog, kind: &str) -> Array {
        catalog.all(kind).iter().map(|definition| definition.fields.clone().into()).collect()
    }

    pub fn get_or_make(&self, catalog: &dyn Catalog, kind: &Name) -> Array {
        self.0.lock().entry(kind.clone()).or_insert_with(|| Self::make(catalog, kind)).clone()
    }

    pub fn clear(&mut self) {
        self.0.get_mut().clear();
    }
}

/// Content is copied in order to be changed, so a copy starts with no lists.
impl Clone for Lists {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Content {
    pub fn get(&self, kind: &str, id: &str) -> Option<&Arc<Definition>> {
        let of_kind = self.by_kind.get(kind)?;
        Some(&of_kind.in_order[*of_kind.by_id.get(id)?])
    }

    pub fn of_kind(&self, kind: &str) -> &[Arc<Definition>] {
        self.by_kind.get(kind).map_or(&[], |of_kind| &of_kind.in_order)
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.by_kind.values().flat_map(|of_kind| &of_kind.in_order)
    }

    pub fn len(&self) -> usize {
        self.by_kind.values().map(|of_kind| of_kind.in_order.len()).sum()
    }

    pub fn add(&mut self, definition: Arc<Definition>) {
        let of_kind = self.by_kind.entry(definition.kind.clone()).or_default();
        of_kind.by_id.insert(definition.id.clone(), of_kind.in_order.len());
        of_kind.in_order.push(definition);
    }

    pub fn patches_to(&self, definition: &Definition) -> &[Arc<Patch>] {
        if self.patches.is_empty() {
            return &[];
        }
        self.patches.get(&(definition.kind.clone(), definition.id.clone())).map_or(&[], Vec::as_slice)
    }
}
