//! A player's choices as a generation holds them, and the packs that a change to them reaches.

use std::sync::Arc;

use rekindle_sorted::SortedSet;
use rekindle_vm::diagnostic::{Diagnostic, Place, with_help};

use super::Generation;
use crate::Severity;
use crate::budgets::Budgets;
use crate::choices::{ChosenSettings, PackList, is_the_hosts_own};
use crate::pack::{Name, PackId};
use crate::source::{Choice, Choices, Folder, PackSource, Snapshot, SourceFile, is_wiped};
use crate::texts::{ENGLISH, Texts, locale_files};

/// [`Choices`], parsed. For a file that is damaged, its last good copy counts.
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
    pub settings: SortedSet<Name>,
    /// Whose permissions.
    pub permissions: SortedSet<PackId>,
    /// Whose texts.
    pub texts: SortedSet<PackId>,
    /// As `pack:key`, those that it has been warned of.
    pub flawed_texts: SortedSet<String>,
    /// As `pack:path`.
    pub assets: SortedSet<String>,
}

impl Preferences {
    pub fn language(&self) -> &str {
        if self.given.language.is_empty() { ENGLISH } else { &self.given.language }
    }

    /// These, with those of the choices on `disk` that are among `folders`.
    pub(super) fn adopting(self: &Arc<Self>, disk: &Snapshot, folders: &SortedSet<Folder>) -> Arc<Self> {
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
            Choice::PackList => {
                (self.list, self.list_problem) =
                    or_last_good(choices, choice, |it| PackList::read(it.map(Arc::as_ref)));
            }
            Choice::Settings => {
                (self.settings, self.settings_problem) =
                    or_last_good(choices, choice, |it| ChosenSettings::read(it, choices));
            }
            Choice::Language => {}
        }
    }
}

/// What the file of `choice` says. If it is damaged, what its last good copy says or else nothing, and the problem.
fn or_last_good<T: Default>(
    choices: &Choices,
    choice: Choice,
    read: impl Fn(Option<&Arc<SourceFile>>) -> Result<T, Box<Diagnostic>>,
) -> (T, Option<Diagnostic>) {
    let (file, copy) = (choices.file(choice), choices.last_good(choice));
    let wiped = |how: &str| {
        let message = with_help(format!("{} is {how}", choice.name()), "delete it to start from the defaults");
        Diagnostic::warning(message).at(Place::start_of(file.map_or(choice.name(), |file| file.path())))
    };
    let mut problem = match read(file) {
        Ok(read) if copy.is_none() => return (read, None),
        Ok(_) => wiped("empty"),
        Err(_) if file.is_some_and(|file| is_wiped(file)) => wiped("full of zeros").with_severity(Severity::Error),
        Err(problem) => *problem,
    };
    if let Some(copy) = copy {
        problem.message += &format!("; its last good copy, {}, is used instead", copy.path());
    }
    (read(copy).unwrap_or_default(), Some(problem))
}

impl Generation {
    /// Why the file of `choice` on `disk` cannot take the place of the one that is in use.
    pub(super) fn refusal_of(&self, choice: Choice, disk: &Snapshot) -> Option<Box<Diagnostic>> {
        match choice {
            _ if !self.preferences.given.differs(&disk.choices, choice) => None,
            Choice::PackList => PackList::read(disk.choices.pack_list.as_deref()).err(),
            // Where no pack has a setting, a file of that name is the host's own.
            Choice::Settings if self.has_settings() => {
                ChosenSettings::read(disk.choices.settings.as_ref(), &disk.choices).err()
            }
            _ => None,
        }
    }

    fn has_settings(&self) -> bool {
        self.packs.values().any(|pack| !pack.settings.is_empty())
    }

    /// Refuses if it is not known what the player has chosen. Packs that they have switched off, or
    /// settings that are not theirs, would leave their marks in a saved world.
    pub fn check_choices_are_known(&self) -> Result<(), Box<Diagnostic>> {
        let Preferences { given, list_problem, settings_problem, .. } = &*self.preferences;
        let are_read = self.has_settings() && !given.settings.as_deref().is_some_and(is_the_hosts_own);
        let problems = [list_problem.as_ref(), settings_problem.as_ref().filter(|_| are_read)];
        for (choice, problem) in Choice::FILES.into_iter().zip(problems) {
            if let Some(problem) = problem.filter(|_| given.last_good(choice).is_none()) {
                let mut refusal = problem.clone();
                refusal.message =
                    format!("no saved world is opened while {} is damaged: {}", choice.name(), problem.message);
                refusal.help = Some("mend the file, or delete it to start from the defaults".into());
                return Err(refusal.into());
            }
        }
        Ok(())
    }

    /// Brings the texts up to date, and returns the packs that have to load again because of the
    /// player's choices, or because of a translation in another pack.
    pub(super) fn follow_choices(&mut self, old: &Self, folders: &SortedSet<Folder>, budgets: &Budgets) -> Vec<PackId> {
        let has_texts = |it: &Self, folder| it.sources.get(folder).is_some_and(|it| locale_files(it).next().is_some());
        let mut retranslated = SortedSet::new();
        if !Arc::ptr_eq(&self.plan, &old.plan) || folders.iter().any(|it| has_texts(self, it) || has_texts(old, it)) {
            let mut texts = self.preferences.texts.clone();
            let loading = self.plan.order.iter().filter_map(|id| self.plan.packs[id].manifest.as_deref().ok());
            let with_sources = loading.filter_map(|manifest| Some((manifest, self.source_of(&manifest.id)?)));
            retranslated = texts.gather(&self.plan, with_sources, budgets);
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

    /// The problem with `settings.ron`, which is only a warning, since all packs load.
    pub fn settings_warning(&self) -> Option<Diagnostic> {
        let mut problem = self.preferences.settings_problem.clone()?;
        if self.preferences.given.last_good(Choice::Settings).is_none() {
            problem.message = format!("every setting has its fallback: {}", problem.message);
        }
        Some(problem.with_severity(Severity::Warning))
    }
}

/// A handler may keep what it has read, so it is not enough to know what the load has.
fn reads_files(source: &PackSource) -> bool {
    source.scripts.values().any(|script| script.text().is_ok_and(|text| text.contains("files::")))
}
