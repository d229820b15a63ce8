//! A player's choices as a generation holds them, and the packs that a change to them reaches.

use std::collections::BTreeSet;
use std::sync::Arc;

use rekindle_vm::diagnostic::Diagnostic;

use super::Generation;
use crate::Severity;
use crate::choices::{ChosenSettings, PackList};
use crate::pack::{Name, PackId};
use crate::source::{Choice, Choices, Folder, PackSource, Snapshot};
use crate::texts::{ENGLISH, Texts, locale_files};

/// [`Choices`], parsed. A file that does not parse counts as an empty one.
#[derive(Clone, Default)]
pub(crate) struct Preferences {
    pub given: Choices,
    pub list: PackList,
    pub list_problem: Option<Diagnostic>,
    pub settings: ChosenSettings,
    pub settings_problem: Option<Diagnostic>,
    /// Of every pack that the plan lets load.
    pub texts: Texts,
}

/// What a pack has asked for while it loaded, beside its own files and its dependencies.
#[derive(Default)]
pub(crate) struct Uses {
    pub settings: BTreeSet<Name>,
    /// Whose texts.
    pub texts: BTreeSet<PackId>,
    /// As `pack:key`, those that it has been warned of.
    pub flawed_texts: BTreeSet<String>,
    /// As `pack:path`.
    pub assets: BTreeSet<String>,
}

impl Preferences {
    pub fn language(&self) -> &str {
        if self.given.language.is_empty() { ENGLISH } else { &self.given.language }
    }

    /// These, with those of the choices on `disk` that are among `folders`.
    pub(super) fn adopting(self: &Arc<Self>, disk: &Snapshot, folders: &BTreeSet<Folder>) -> Arc<Self> {
        let mut new = self.clone();
        for choice in Choice::ALL {
            if folders.contains(choice.name()) && self.given.differs(&disk.choices, choice) {
                Arc::make_mut(&mut new).adopt(&disk.choices, choice);
            }
        }
        new
    }

    fn adopt(&mut self, choices: &Choices, choice: Choice) {
        self.given.adopt(choices, choice);
        match choice {
            Choice::PackList => (self.list, self.list_problem) = or_empty(PackList::read(choices.pack_list.as_deref())),
            Choice::Settings => (self.settings, self.settings_problem) = or_empty(ChosenSettings::read(choices)),
            Choice::Language => {}
        }
    }
}

fn or_empty<T: Default>(read: Result<T, Box<Diagnostic>>) -> (T, Option<Diagnostic>) {
    read.map_or_else(|problem| (T::default(), Some(*problem)), |read| (read, None))
}

impl Generation {
    /// Why the file of `choice` on `disk` cannot take the place of the one that is in use.
    pub(super) fn refusal_of(&self, choice: Choice, disk: &Snapshot) -> Option<Box<Diagnostic>> {
        match choice {
            _ if !self.preferences.given.differs(&disk.choices, choice) => None,
            Choice::PackList => PackList::read(disk.choices.pack_list.as_deref()).err(),
            // Where no pack has a setting, a file of that name is the host's own.
            Choice::Settings if self.packs.values().any(|pack| !pack.settings.is_empty()) => {
                ChosenSettings::read(&disk.choices).err()
            }
            _ => None,
        }
    }

    /// Brings the texts up to date, and returns the packs that have to load again because of the
    /// player's choices, or because of a translation in another pack.
    pub(super) fn follow_choices(&mut self, old: &Self, folders: &BTreeSet<Folder>, size_limit: usize) -> Vec<PackId> {
        let has_texts = |it: &Self, folder| it.sources.get(folder).is_some_and(|it| locale_files(it).next().is_some());
        let mut retranslated = BTreeSet::new();
        if !Arc::ptr_eq(&self.plan, &old.plan) || folders.iter().any(|it| has_texts(self, it) || has_texts(old, it)) {
            let mut texts = self.preferences.texts.clone();
            let loading = self.plan.order.iter().filter_map(|id| self.plan.packs[id].manifest.as_deref().ok());
            let with_sources = loading.filter_map(|manifest| Some((manifest, self.source_of(&manifest.id)?)));
            retranslated = texts.gather(&self.plan, with_sources, size_limit);
            Arc::make_mut(&mut self.preferences).texts = texts;
        }
        let (now, before) = (&self.preferences, &old.preferences);
        let mut reached =
            if now.list.order == before.list.order { Vec::new() } else { self.plan.moved_since(&old.plan) };
        let has_new_language = now.language() != before.language();
        if has_new_language || !retranslated.is_empty() || now.given.differs(&before.given, Choice::Settings) {
            let is_reached = |uses: &Uses| {
                uses.settings.iter().any(|name| now.settings.differs(&before.settings, name))
                    || uses.texts.iter().any(|id| has_new_language || retranslated.contains(id))
            };
            reached.extend(old.packs.values().filter(|pack| is_reached(&pack.uses.lock())).map(|it| it.id().clone()));
            // Nothing is known of what these had read when they failed.
            reached.extend(old.left_out.keys().cloned());
        }
        reached
    }

    /// Whether all that has changed in `folder` since `old` is files that no load has looked at, such
    /// as a sprite that was painted over. Its pack then runs on.
    pub(super) fn has_only_new_assets(&self, old: &Self, folder: &Folder) -> bool {
        let (Some(before), Some(now)) = (old.sources.get(folder), self.sources.get(folder)) else { return false };
        let Some(id) = old.plan.folders.get(folder).map(|candidate| &candidate.id) else { return false };
        let has_same_code = before.manifest == now.manifest && before.scripts == now.scripts && before.flaw == now.flaw;
        if !has_same_code || Arc::ptr_eq(before, now) || self.rebuilds != old.rebuilds {
            return false;
        }
        let is_missed = |path: &str| {
            let may_miss = |user: &PackId| match old.packs.get(user) {
                Some(pack) => pack.uses.lock().assets.contains(&format!("{id}:{path}")),
                None => true,
            };
            before.files.contains_key(path) != now.files.contains_key(path)
                && old.plan.with_dependants([id.clone()]).iter().any(may_miss)
        };
        let reads_files = reads_files(now);
        !before.changed_files(now).any(|path| reads_files || path.starts_with("locale/") || is_missed(path))
    }

    /// The problem with `settings.ron`, which is only a warning: all packs load, with their fallbacks.
    pub fn settings_warning(&self) -> Option<Diagnostic> {
        let mut problem = self.preferences.settings_problem.clone()?;
        problem.message =
            format!("every setting has its fallback, since this file cannot be read: {}", problem.message);
        Some(problem.with_severity(Severity::Warning))
    }
}

/// A handler may keep what it has read, so it is not enough to know what the load has.
fn reads_files(source: &PackSource) -> bool {
    source.scripts.values().any(|script| script.text().is_ok_and(|text| text.contains("files::")))
}
