//! One pack's content, and the view that a script has of everyone's.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Array, Site};

use super::{Definition, Field, Kind, LatePatch, Name, Patch, Payload, Problem, Renamed, Source};
use crate::event::Handler;
use crate::pack::Manifest;

/// A definition's kind and id.
pub(crate) type Address = (Name, Name);

/// What one pack has declared, defined and patched.
#[derive(Clone, Default)]
pub(crate) struct Content {
    pub kinds: SortedMap<Name, Arc<Kind>>,
    by_kind: SortedMap<Name, OfKind>,
    /// Removals too.
    pub patches: SortedMap<Address, Vec<Arc<Patch>>>,
    /// By kind.
    pub late_patches: SortedMap<Name, Vec<LatePatch>>,
    /// The fields that it adds, by kind.
    pub extensions: SortedMap<Name, Vec<Field>>,
    /// By kind and old id. Once the pack has loaded, each leads straight to a definition.
    pub renames: SortedMap<Name, SortedMap<Name, Rename>>,
    pub events: SortedMap<Name, Arc<Payload>>,
    pub components: SortedMap<Name, Arc<Payload>>,
}

#[derive(Clone)]
pub(crate) struct Rename {
    pub new: Name,
    pub site: Site,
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
    /// An id that has been renamed finds its definition too.
    fn get(&self, kind: &str, id: &str) -> Option<Arc<Definition>>;
    /// Today's id, if `id` is an earlier one.
    fn renamed(&self, kind: &str, id: &str) -> Option<Name>;
    /// What has taken the definition away, if anything has.
    fn removal(&self, kind: &str, id: &str) -> Option<Arc<Patch>>;
    /// In load order, and within a pack in the order of definition.
    fn all(&self, kind: &str) -> Vec<Arc<Definition>>;
    /// As [`all`](Self::all), for a script.
    fn list(&self, kind: &Name) -> Array;

    fn need_kind(&self, name: &str) -> Result<Arc<Kind>, String> {
        self.kind(name).ok_or_else(|| unknown("kind", name, self.kinds().iter().map(|kind| &*kind.name)))
    }

    fn need(&self, kind: &str, id: &str) -> Result<Arc<Definition>, String> {
        self.get(kind, id).ok_or_else(|| match self.removal(kind, id) {
            Some(removal) => with_help(
                format!("unknown {kind} `{id}`, which {} has removed", removal.author()),
                "ask `content::has` first",
            ),
            None => unknown(kind, id, self.all(kind).iter().map(|definition| &*definition.id)),
        })
    }

    /// `None` if the definition has left that handler out.
    fn handler(&self, kind: &Kind, id: &str, name: &str) -> Result<Option<Arc<Handler>>, String> {
        let definition = self.need(&kind.name, id)?;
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

    /// One step from an earlier id towards today's. `id` is in the namespace of this pack, whose
    /// manifest is given, or in one that it replaces.
    pub fn next_id(&self, manifest: &Manifest, kind: &str, id: &str) -> Option<Name> {
        let renamed = |id: &str| Some(self.renames.get(kind)?.get(id)?.new.clone());
        renamed(id).or_else(|| {
            let (_, name) = id.split_once(':').filter(|(pack, _)| **pack != *manifest.id)?;
            let own = format!("{}:{name}", manifest.id);
            renamed(&own).or_else(|| Some(self.get(kind, &own)?.id.clone()))
        })
    }

    /// Has every reference in its definitions and patches hold today's id.
    pub fn update_references(
        &mut self,
        kind_named: impl Fn(&str) -> Option<Arc<Kind>>,
        renamed: Renamed,
    ) -> Vec<(Site, Problem)> {
        let mut problems = Vec::new();
        for (kind, of_kind) in self.by_kind.iter_mut() {
            let Some(kind) = kind_named(kind) else { continue };
            for definition in &mut of_kind.in_order {
                if let Some(fields) = kind.with_todays_ids(&definition.fields, renamed) {
                    let definition = Arc::make_mut(definition);
                    definition.fields = fields;
                    problems.extend(kind.rebuild(definition).err().map(|problem| (definition.site.clone(), problem)));
                }
            }
        }
        for ((kind, _), patches) in self.patches.iter_mut() {
            let Some(kind) = kind_named(kind) else { continue };
            for patch in patches {
                if let Some(fields) = kind.with_todays_ids(&patch.fields, renamed) {
                    Arc::make_mut(patch).fields = fields;
                }
            }
        }
        problems
    }

    /// Whether it has a patch whose closure may have to run after the load.
    pub fn has_closures(&self) -> bool {
        let is_closure = |patch: &Arc<Patch>| matches!(patch.source, Source::Closure { .. });
        !self.late_patches.is_empty() || self.patches.values().flatten().any(is_closure)
    }

    pub fn patches_to(&self, definition: &Definition) -> &[Arc<Patch>] {
        if self.patches.is_empty() {
            return &[];
        }
        self.patches.get(&(definition.kind.clone(), definition.id.clone())).map_or(&[], Vec::as_slice)
    }
}
