//! What a reload changed.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::Generation;
use crate::Place;
use crate::pack::PackId;

/// A reload that went live.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reload {
    /// The generation that is now running. The first load is 1.
    pub generation: u64,
    /// The packs that were rebuilt, added or removed, in load order.
    pub packs: Vec<String>,
    /// Those of them that are gone.
    pub removed_packs: Vec<String>,
    /// Definitions that are new.
    pub added: Vec<DefinitionId>,
    /// Definitions whose fields differ. The code of handlers is not compared.
    pub changed: Vec<DefinitionId>,
    /// Definitions that are gone.
    pub removed: Vec<DefinitionId>,
    /// Where each pending timer that ended with the old code was written. A repeating timer that
    /// a pack declares while loading is not counted, since the new load declares its own.
    pub dropped_timers: Vec<Place>,
    /// From reading the files to the end of the swap, without any wait for observers.
    pub took: Duration,
}

/// Names a definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DefinitionId {
    /// The kind's name.
    pub kind: String,
    /// The full id.
    pub id: String,
}

impl Reload {
    pub(super) fn between(old: &Generation, new: &Generation, affected: &BTreeSet<PackId>) -> Self {
        let mut ids: Vec<&PackId> =
            affected.iter().filter(|id| old.packs.contains_key(*id) || new.packs.contains_key(*id)).collect();
        ids.sort_by_key(|id| if new.packs.contains_key(*id) { (new.plan.rank(id), 1) } else { (old.plan.rank(id), 0) });
        let mut report = Self { generation: new.number, ..Self::default() };
        let mut touched = BTreeSet::new();
        for id in ids {
            report.packs.push(id.to_string());
            report.removed_packs.extend((!new.packs.contains_key(id)).then(|| id.to_string()));
            for pack in old.packs.get(id).into_iter().chain(new.packs.get(id)) {
                touched.extend(pack.content.definitions().map(|it| (&it.kind, &it.id)));
                touched.extend(pack.content.patches.keys().map(|(kind, id)| (kind, id)));
            }
        }
        for (kind, id) in touched {
            let list = match (old.get(kind, id), new.get(kind, id)) {
                (None, Some(_)) => &mut report.added,
                (Some(_), None) => &mut report.removed,
                (Some(old), Some(new)) if !old.has_same_data(new) => &mut report.changed,
                _ => continue,
            };
            list.push(DefinitionId { kind: kind.to_string(), id: id.to_string() });
        }
        report
    }
}

impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 8;
        write!(f, "reloaded: {} in {:.1} ms", self.packs.join(", "), self.took.as_secs_f64() * 1e3)?;
        let named = |all: &[DefinitionId]| Vec::from_iter(all.iter().map(|it| format!("{} {}", it.kind, it.id)));
        let lists = [
            ("unloaded", self.removed_packs.clone()),
            ("added", named(&self.added)),
            ("changed", named(&self.changed)),
            ("removed", named(&self.removed)),
            ("pending timers dropped", self.dropped_timers.iter().map(Place::to_string).collect()),
        ];
        for (label, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            write!(f, "\n  {label}: {}", list[..list.len().min(LISTED)].join(", "))?;
            if list.len() > LISTED {
                write!(f, " and {} more", list.len() - LISTED)?;
            }
        }
        Ok(())
    }
}
