//! How each field of a definition came by its value.

use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::unknown;
use rekindle_vm::{Key, Map, Site, Value};
use serde::Serialize;

use super::Backstage;
use crate::content::{Catalog, Definition, Kind, Standing, is_filled_in};
use crate::reload::Generation;
use crate::{Error, Origin, Place};

const LONGEST_VALUE: usize = 200;

/// What the running packs have made of one definition.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct History {
    /// With today's id.
    pub origin: Origin,
    /// The pack that has removed it, and where. Its patches are then not applied.
    pub removed_by: Option<(String, Place)>,
    /// By name. The last change of each is its value.
    pub fields: SortedMap<String, Vec<FieldChange>>,
}

/// One value that a pack has given a field.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// The pack's id.
    pub pack: String,
    /// As a script would write it.
    pub value: String,
    /// The pack has left the field out, and this is its fallback.
    pub is_fallback: bool,
    /// The field where it is written out, and otherwise the call.
    pub place: Place,
}

impl History {
    fn of(generation: &Generation, kind: &Kind, plain: &Arc<Definition>) -> Self {
        let standing = generation.standing(plain);
        let origin = standing.present().unwrap_or(plain).origin();
        let removed_by = standing.removal().map(|removal| (removal.pack.to_string(), removal.site.place()));
        let mut history = Self { removed_by, fields: SortedMap::new(), origin };
        history.note(&history.origin.pack.clone(), &plain.site, &kind.complete(plain).fields);
        if let Standing::Present(last) = &standing {
            for patch in last.patches_in_order() {
                history.note(&patch.pack, &patch.site, &patch.fields);
            }
        }
        history
    }

    fn note(&mut self, pack: &str, site: &Site, fields: &Map) {
        let change = |key: &Key, value: &Value| FieldChange {
            pack: pack.to_owned(),
            value: value.render(LONGEST_VALUE),
            is_fallback: is_filled_in(key),
            place: site.near(Some(key)).place(),
        };
        for (key, value) in fields.iter().filter(|(key, _)| key.text() != "id") {
            self.fields.entry(key.text().to_string()).or_default().push(change(key, value));
        }
    }
}

impl Backstage<'_> {
    /// One for each kind that has, or has had, a definition with this id.
    ///
    /// # Errors
    /// There is none. The error suggests kinds as well as ids.
    pub fn history(self, id: &str) -> Result<Vec<History>, Error> {
        let (generation, kinds) = (self.0.generation(), self.0.kinds());
        let of = |kind: &Arc<Kind>| Some(History::of(&generation, kind, generation.find_plain(&kind.name, id)?));
        let found = Vec::from_iter(kinds.iter().filter_map(of));
        if found.is_empty() {
            let ids = generation.in_order().flat_map(|pack| pack.content.definitions()).map(|it| &*it.id);
            let names = kinds.iter().map(|kind| &*kind.name);
            return Err(Error::Unknown(match id.contains(':') {
                true => unknown("kind or id", id, names.chain(ids)),
                false => unknown("kind", id, names),
            }));
        }
        Ok(found)
    }
}
