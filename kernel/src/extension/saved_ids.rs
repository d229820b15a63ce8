//! Finds the ids in a saved world that lead to no definition any more.
//!
//! A save does not say which of its strings are ids, so every one of the form `pack:name` is tried.

use std::collections::BTreeSet;

use rekindle_vm::Value;

use super::Backstage;
use crate::content::Catalog;
use crate::event::is_pack_event;
use crate::pack::PackId;
use crate::store::{Record, Store};

/// `base:wood` of `base:wood`, and of a key such as `seen/base:wood`.
fn id_in(text: &str) -> Option<&str> {
    let (before, name) = text.split_once(':')?;
    let id = &text[before.rfind('/').map_or(0, |slash| slash + 1)..];
    (is_pack_event(id) && !name.starts_with('/')).then_some(id)
}

fn collect(value: &Value, ids: &mut BTreeSet<String>) {
    match value {
        Value::Text(text) => ids.extend(id_in(text).map(str::to_owned)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, ids)),
        Value::Map(map) => {
            ids.extend(map.names().filter_map(id_in).map(str::to_owned));
            map.values().iter().for_each(|item| collect(item, ids));
        }
        _ => {}
    }
}

impl Backstage<'_> {
    /// A line for each. `stores` are those of the running packs, after their migrations.
    pub(super) fn lost_ids(self, record: &Record, stores: &[(PackId, Store)]) -> Vec<String> {
        let (generation, kinds, played_with) = (self.0.generation(), self.0.kinds(), &record.packs);
        let fate = |id: &str| {
            let is_something_else = self.0.kind(id).is_some()
                || generation.event(id).is_some()
                || generation.setting(id).is_some()
                || self.0.is_heard(id);
            if is_something_else || kinds.iter().any(|kind| generation.get(&kind.name, id).is_some()) {
                return None;
            }
            let pack = id.split(':').next().unwrap_or_default();
            Some(match kinds.iter().find_map(|kind| self.0.removal(&kind.name, id)) {
                Some(removal) => format!("{} has removed it", removal.author()),
                None if generation.packs.contains_key(pack) => format!("`{pack}` neither defines nor renames it"),
                None => format!("`{pack}` is not running"),
            })
        };
        let mut lines = Vec::new();
        let mut list = |holder: &str, ids: BTreeSet<String>| {
            let line = |id: &String| Some(format!("{holder} holds `{id}`, which no longer exists: {}", fate(id)?));
            lines.extend(ids.iter().filter_map(line));
        };
        if let Some(host) = &record.host {
            list("the host's state", host.text().split('"').filter_map(id_in).map(str::to_owned).collect());
        }
        for (pack, store) in stores {
            let mut ids = BTreeSet::new();
            collect(&store.to_map().into(), &mut ids);
            store.scheduled().values().for_each(|booking| collect(booking.payload.as_script(), &mut ids));
            // Packs also make keys such as `level:3`.
            let is_a_pack = |name: &str| played_with.contains_key(name) || generation.plan.packs.contains_key(name);
            ids.retain(|id| id.split(':').next().is_some_and(is_a_pack));
            list(&format!("the save of `{pack}`"), ids);
        }
        lines
    }
}
