//! What the host is told about reloads.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::{Asset, Place};

/// A reload that went live.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reload {
    /// The generation that is now running. The first load is 1.
    pub generation: u64,
    /// The packs that were rebuilt, added or removed, in load order. A new sprite, setting or
    /// language may need none.
    pub packs: Vec<String>,
    /// Those of them that are gone.
    pub removed_packs: Vec<String>,
    /// Definitions that are new.
    pub added: Vec<DefinitionId>,
    /// Definitions whose fields differ. The code of handlers is not compared.
    pub changed: Vec<DefinitionId>,
    /// Definitions that are gone.
    pub removed: Vec<DefinitionId>,
    /// The kinds of all those, and of definitions whose handlers were made again. By name.
    pub kinds: Vec<String>,
    /// The files, other than scripts, that are new, changed or gone in packs that go on running.
    pub assets: Vec<Asset>,
    /// The full names of the settings for which the player has made another choice.
    pub settings: Vec<String>,
    /// The packs that have gained or lost a permission.
    pub permissions: Vec<String>,
    /// The new language, if it has changed.
    pub language: Option<String>,
    /// Where each pending timer that ended with the old code was written. A repeating timer that
    /// a pack declares while loading is not counted, since the new load declares its own.
    pub dropped_timers: Vec<Place>,
    /// The waiting tasks that go on in the new code, as `pack:key`.
    pub tasks: Vec<String>,
    /// Those whose place could not be found there. A warning says why, and their packs get `task.lost`.
    pub lost_tasks: Vec<String>,
    /// From reading the files to the end of the swap, without any wait for observers.
    pub took: Duration,
}

/// Names a definition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct DefinitionId {
    /// The kind's name.
    pub kind: String,
    /// The full id.
    pub id: String,
}

impl Reload {
    pub(crate) fn is_news(&self) -> bool {
        !self.packs.is_empty()
            || !self.assets.is_empty()
            || !self.settings.is_empty()
            || !self.permissions.is_empty()
            || self.language.is_some()
    }
}

impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 8;
        let what = match self {
            Self { packs, .. } if !packs.is_empty() => packs.join(", "),
            Self { settings, .. } if !settings.is_empty() => "settings".into(),
            Self { permissions, .. } if !permissions.is_empty() => "permissions".into(),
            Self { language: Some(_), .. } => "texts".into(),
            _ => "files".into(),
        };
        write!(f, "reloaded: {what} in {:.1} ms", self.took.as_secs_f64() * 1e3)?;
        let named = |all: &[DefinitionId]| Vec::from_iter(all.iter().map(|it| format!("{} {}", it.kind, it.id)));
        let lists = [
            ("unloaded", self.removed_packs.clone()),
            ("added", named(&self.added)),
            ("changed", named(&self.changed)),
            ("removed", named(&self.removed)),
            ("files", self.assets.iter().map(Asset::to_string).collect()),
            ("settings", self.settings.clone()),
            ("other permissions for", self.permissions.clone()),
            ("language", Vec::from_iter(self.language.clone())),
            ("pending timers dropped", self.dropped_timers.iter().map(Place::to_string).collect()),
            ("tasks that go on", self.tasks.clone()),
            ("tasks lost", self.lost_tasks.clone()),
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

/// A live observer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ObserverStatus {
    /// Who took it: `host`, a hook's id, and so on.
    pub holder: String,
    /// What it is watching.
    pub name: String,
    /// Wall time since it was taken.
    pub age: Duration,
    /// It ends within this.
    pub remaining: Duration,
}

impl fmt::Display for ObserverStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (age, remaining) = (self.age.as_secs_f64(), self.remaining.as_secs_f64());
        write!(f, "{} {:?} ({age:.1} s old, ends within {remaining:.1} s)", self.holder, self.name)
    }
}
