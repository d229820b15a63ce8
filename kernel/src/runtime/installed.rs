//! Every pack that is installed, whether it runs or not: what a mod screen shows.

use std::fmt;

use rekindle_sorted::Order;
use rekindle_vm::diagnostic::with_help;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Runtime;
use crate::pack::Manifest;
use crate::reload::Generation;
use crate::source::{PackSource, SourceFile};
use crate::{Diagnostic, Error, Notice, PackFile};

/// A folder or a zip in `packs/`. What its manifest does not say, or cannot, is empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstalledPack {
    /// From its manifest or, if that cannot be read, the name of its folder.
    pub id: String,
    /// For people. It is the id if the manifest gives none.
    pub name: String,
    /// From its manifest.
    pub version: String,
    /// From its manifest.
    pub description: String,
    /// From its manifest.
    pub authors: Vec<String>,
    /// From its manifest.
    pub license: String,
    /// From its manifest, and not checked: it need not be a web address.
    pub homepage: String,
    /// The file that its manifest names. It can be read while the pack is disabled.
    pub icon: Option<PackFile>,
    /// Where it is, from the project's root.
    pub folder: String,
    /// By id.
    pub dependencies: Vec<PackDependency>,
    /// Those that it asks for, by name.
    pub permissions: Vec<PackPermission>,
    /// Whether it runs.
    pub state: PackState,
    /// Why it does not.
    pub reason: Option<String>,
    #[serde(skip)]
    extra: Option<String>,
}

/// A pack that another has under `depends` or `optional`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PackDependency {
    /// Its id.
    pub id: String,
    /// The versions that will do, as they are written.
    pub range: String,
    /// The other can do without it.
    pub optional: bool,
}

/// A permission that a pack asks for. [`PackList::set_allowed`](crate::PackList::set_allowed) grants it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PackPermission {
    /// As the manifest has it.
    pub name: String,
    /// What it lets the pack do, in the host's words. `None` if the host has no such permission.
    pub about: Option<String>,
    /// The player or the host has granted it.
    pub allowed: bool,
    /// The host has, so the player cannot take it away.
    pub by_the_host: bool,
}

/// Whether an installed pack runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PackState {
    /// It has loaded.
    Running,
    /// It has loaded, but takes no part in the open world.
    SittingOut,
    /// The player or the host has switched it off.
    Disabled,
    /// It, or a pack that it needs, is broken or does not fit.
    LeftOut,
    /// Another copy with its id takes its place.
    Superseded,
    /// It looks like a pack, but is not where or what a pack has to be.
    NotAPack,
}

/// A pack that a world was last played with, and that does not run now, or runs in an older version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MissingPack {
    /// Its id.
    pub id: String,
    /// The version that the world was played with.
    pub played_with: String,
    /// The older version that runs now, if one does.
    pub running: Option<String>,
    /// `None` if it is not installed.
    pub state: Option<PackState>,
}

impl InstalledPack {
    /// The map that its manifest has under `extra`, for the host's own use. Without one, that is `{}`.
    ///
    /// # Errors
    /// It is no `T`.
    pub fn extra<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let file = SourceFile::new("extra", self.extra.as_deref().unwrap_or("{}"));
        let value = crate::data::ron(&file).map_err(|problem| problem.message);
        let extra = value.and_then(|value| crate::convert::from_script(&value, crate::convert::Spare::Ignored));
        extra.map_err(|why| Error::Value(format!("`extra` in {}/pack.ron: {why}", self.folder)))
    }

    fn new(source: &PackSource, manifest: Option<&Manifest>, (state, reason): (PackState, Option<String>)) -> Self {
        let about = manifest.map(|manifest| manifest.about.clone()).unwrap_or_default();
        let id = manifest.map_or(source.name(), |manifest| &manifest.id).to_owned();
        let dependencies = manifest.iter().flat_map(|manifest| &manifest.dependencies).map(|(id, it)| PackDependency {
            id: id.to_string(),
            range: it.range.as_written().to_owned(),
            optional: it.optional,
        });
        Self {
            name: if about.name.is_empty() { id.clone() } else { about.name },
            id,
            version: manifest.map(|manifest| manifest.version.to_string()).unwrap_or_default(),
            description: manifest.map(|manifest| manifest.description.clone()).unwrap_or_default(),
            authors: about.authors,
            license: about.license,
            homepage: about.homepage,
            icon: about.icon.and_then(|icon| source.file(&icon).ok().cloned()),
            folder: source.folder.to_string(),
            dependencies: dependencies.collect(),
            permissions: Vec::new(),
            state,
            reason,
            extra: about.extra,
        }
    }
}

impl fmt::Display for PackState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::SittingOut => "sitting out",
            Self::Disabled => "disabled",
            Self::LeftOut => "left out",
            Self::Superseded => "superseded",
            Self::NotAPack => "not a pack",
        })
    }
}

impl fmt::Display for MissingPack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}, ", self.id, self.played_with)?;
        match (&self.running, self.state) {
            (Some(running), _) => write!(f, "of which the older {running} is installed"),
            (None, Some(state)) => write!(f, "which is {state}"),
            (None, None) => f.write_str("which is absent"),
        }
    }
}

impl Runtime {
    /// Those that are enabled in load order, and then the rest by folder.
    pub fn installed_packs(&self) -> Vec<InstalledPack> {
        let generation = self.generation();
        let mut all = Vec::new();
        for (folder, source) in &generation.sources {
            let candidate = generation.plan.folders.get(folder);
            let manifest = candidate.and_then(|candidate| candidate.manifest.as_deref().ok());
            let mut pack = InstalledPack::new(source, manifest, state_of(&generation, source));
            if let Some(candidate) = candidate {
                pack.id = candidate.id.to_string();
            }
            let permission = |name: &String| {
                let (declared, list) = (self.declared(), &generation.preferences.list);
                let (about, by_the_host) =
                    (declared.permissions.get(name).cloned(), declared.allows(&pack.id, name, &generation.plan));
                let allowed = about.is_some() && (by_the_host || list.allows(&pack.id, name));
                PackPermission { name: name.clone(), about, allowed, by_the_host }
            };
            pack.permissions = manifest.iter().flat_map(|manifest| &manifest.permissions).map(permission).collect();
            all.push(pack);
        }
        all.order_by_key(
            |it| if it.state == PackState::Superseded { usize::MAX } else { generation.plan.rank(&it.id) },
        );
        all
    }

    /// `played` has each id with its version.
    pub fn missing_packs<'a>(&self, played: impl IntoIterator<Item = (&'a String, &'a String)>) -> Vec<MissingPack> {
        let generation = self.generation();
        let missing = |(id, played_with): (&String, &String)| {
            let running = generation.packs.get(id.as_str()).map(|pack| &pack.manifest.version);
            let is_missing = match running {
                Some(now) => played_with.parse().is_ok_and(|then| now.cmp_precedence(&then).is_lt()),
                None => generation.heir_of(id).is_none(),
            };
            is_missing.then(|| {
                let installed = generation.plan.folders.values().filter(|candidate| *candidate.id == **id);
                let mut states =
                    installed.map(|candidate| state_of(&generation, &generation.sources[&candidate.folder]).0);
                let state = states.find(|state| *state != PackState::Superseded);
                MissingPack {
                    id: id.clone(),
                    played_with: played_with.clone(),
                    running: running.map(ToString::to_string),
                    state,
                }
            })
        };
        played.into_iter().filter_map(missing).collect()
    }

    pub fn warnings_of_missing_packs(&self, record: &crate::store::Record) -> Vec<Diagnostic> {
        let warning = |missing: &MissingPack| {
            let message = format!("this world was last played with {missing}");
            let kept = || with_help(&message, "what it has saved is kept for its return");
            Diagnostic::warning(if missing.running.is_some() { message.clone() } else { kept() })
        };
        self.missing_packs(&*record.packs).iter().map(warning).collect()
    }

    /// As lines of the log, and not as problems: a host with a mod screen leaves packs out on purpose.
    pub(super) fn warn_of_missing_packs(&self, record: &crate::store::Record) {
        for warning in self.warnings_of_missing_packs(record) {
            self.notify(Notice::line(log::Level::Warn, warning.to_string()));
        }
    }
}

fn state_of(generation: &Generation, source: &PackSource) -> (PackState, Option<String>) {
    let Some(id) = generation.plan.folders.get(&source.folder).map(|candidate| &candidate.id) else {
        return (PackState::NotAPack, source.advice.as_ref().map(|advice| advice.replace("\nhelp: ", "; ")));
    };
    let (state, reason) = if let Some(why) = generation.plan.outdated.get(&source.folder) {
        (PackState::Superseded, why.clone())
    } else if let Some(problem) = generation.left_out.get(id).and_then(|problems| problems.first()) {
        let place = problem
            .place
            .as_ref()
            .filter(|place| !place.file.ends_with("pack.ron") || source.flaw.is_none())
            .map(|place| format!(" ({place})"));
        (PackState::LeftOut, format!("{}{}", problem.message, place.unwrap_or_default()))
    } else if let Some(pack) = generation.packs.get(id) {
        if !pack.owner.is_sitting_out() {
            return (PackState::Running, None);
        }
        (
            PackState::SittingOut,
            "its save in this world cannot be opened, its `pack.init` has failed, or a dependency sits out".to_owned(),
        )
    } else if generation.preferences.list.disabled.iter().any(|disabled| **disabled == **id) {
        (PackState::Disabled, "it is switched off in packs.ron".to_owned())
    } else {
        (PackState::Disabled, "the program has switched it off".to_owned())
    };
    (state, Some(reason))
}
