//! Warnings for a player, about what is installed and chosen. Each is given when it becomes true.

use rekindle_sorted::SortedSet;
use rekindle_vm::Value;
use rekindle_vm::diagnostic::{Diagnostic, nearest, unknown, with_help};

use super::{Built, Generation};
use crate::Notice;
use crate::pack::PackId;
use crate::source::{Choice, Folder};

impl Built {
    pub(super) fn advise(&mut self, old: &Generation, folders: &SortedSet<Folder>) {
        let new = &self.generation;
        let mut found = Vec::from_iter(folders.iter().filter_map(|folder| new.advice_on_stray(folder)));
        if self.replanned {
            let before = Vec::from_iter(old.advice_on_outdated());
            found.extend(new.advice_on_outdated().filter(|advice| !before.contains(advice)));
        }
        let has_changed = |choice| new.preferences.given.differs(&old.preferences.given, choice);
        if has_changed(Choice::PackList) {
            found.extend(new.preferences.list_problem.clone());
            found.extend(new.unknown_in_list());
        }
        let has_settings = |id| new.packs.get(id).is_some_and(|pack| !pack.settings.is_empty());
        if self.affected.iter().any(has_settings) {
            found.extend(new.settings_warning());
        }
        for (name, value) in new.preferences.settings.values.iter() {
            let (name, pack) = (name.text().as_str(), name.text().split(':').next().unwrap_or_default());
            if has_changed(Choice::Settings) || self.affected.contains(pack) {
                found.extend(new.warning_about(name, value).map(|why| new.preferences.settings.warning(name, why)));
            }
        }
        found.extend(self.affected.iter().flat_map(|id| new.advice_on_pack(id)));
        self.said.extend(found.into_iter().map(|problem| ("".into(), Notice::Problem(problem))));
    }
}

impl Generation {
    /// All that holds now, whenever it was given.
    pub fn advice(&self) -> Vec<Diagnostic> {
        let mut found = Vec::from_iter(self.sources.keys().filter_map(|folder| self.advice_on_stray(folder)));
        found.extend(self.advice_on_outdated().chain(self.unknown_in_list()));
        if self.packs.values().any(|pack| !pack.settings.is_empty()) {
            found.extend(self.settings_warning());
        }
        for (name, value) in self.preferences.settings.values.iter() {
            let name = name.text().as_str();
            found.extend(self.warning_about(name, value).map(|why| self.preferences.settings.warning(name, why)));
        }
        found.extend(self.plan.order.iter().flat_map(|id| self.advice_on_pack(id)));
        found
    }

    fn advice_on_stray(&self, folder: &Folder) -> Option<Diagnostic> {
        self.sources.get(folder)?.advice.as_ref().map(Diagnostic::warning)
    }

    fn advice_on_outdated(&self) -> impl Iterator<Item = Diagnostic> {
        let help = "remove the one that you do not want";
        let advice =
            move |(folder, why)| Diagnostic::warning(with_help(format!("{folder} is not loaded: {why}"), help));
        self.plan.outdated.iter().map(advice)
    }

    fn advice_on_pack(&self, id: &PackId) -> Vec<Diagnostic> {
        let Some((pack, source)) = self.packs.get(id).zip(self.source_of(id)) else { return Vec::new() };
        let mut found = Vec::from_iter(pack.manifest.warning_about_id());
        found.extend(self.preferences.texts.problems_in(source).cloned());
        // Another pack may have removed what a fallback refers to.
        for setting in pack.settings.values() {
            let misfit = setting.fit(&setting.fallback(), &|kind, id| self.get(kind, id).is_some()).err();
            found.extend(misfit.map(|why| Diagnostic::warning(format!("the fallback of {why}")).in_pack(id)));
        }
        if let Some(icon) = &pack.manifest.about.icon
            && let Err(why) = source.file(icon)
        {
            let place = pack.manifest.file.place_of_quoted(icon);
            found.push(Diagnostic::warning(format!("the icon: {why}")).in_pack(pack.id()).at(place));
        }
        found
    }

    fn unknown_in_list(&self) -> Vec<Diagnostic> {
        let (list, file) = (&self.preferences.list, &self.preferences.given.pack_list);
        let installed = SortedSet::from_iter(self.plan.folders.values().map(|candidate| &*candidate.id));
        let unknown = SortedSet::from_iter(
            list.disabled.iter().chain(&list.order).filter(|id| !installed.contains(self.plan.todays_id(id))),
        );
        let warning = |id: &String| {
            let meant = nearest(id, installed.iter().copied()).map(|meant| format!("; did you mean `{meant}`?"));
            let warning = Diagnostic::warning(format!("no pack `{id}` is installed{}", meant.unwrap_or_default()));
            Some(warning.at(file.as_ref()?.place_of_quoted(id)))
        };
        // What a pack was granted waits for its return, so only a name that looks like a slip is one.
        let is_a_slip =
            |id: &&String| !installed.contains(id.as_str()) && nearest(id, installed.iter().copied()).is_some();
        let mut warnings =
            Vec::from_iter(unknown.into_iter().chain(list.allowed.keys().filter(is_a_slip)).filter_map(warning));
        for (id, granted) in &list.allowed {
            let asked = self.asked_by(id);
            for name in granted.iter().filter(|name| !asked.contains(name)) {
                if let (Some(meant), Some(file)) = (nearest(name, asked.iter().map(String::as_str)), file) {
                    let message = format!("`{id}` does not ask for the permission `{name}`; did you mean `{meant}`?");
                    warnings.push(Diagnostic::warning(message).at(file.place_of_quoted(name)));
                }
            }
        }
        warnings
    }

    /// The settings of a pack that is absent wait for its return, unless their names look like a slip.
    fn warning_about(&self, name: &str, value: &Value) -> Option<String> {
        if let Some(setting) = self.setting(name) {
            let why = setting.fit(value, &|kind, id| self.get(kind, id).is_some()).err()?;
            return Some(with_help(why, format!("until that is mended, it is {}", setting.fallback().render(60))));
        }
        let known = Vec::from_iter(self.packs.values().flat_map(|pack| pack.settings.keys()).map(|name| &**name));
        let is_a_slip = match name.split_once(':') {
            None => !known.is_empty(),
            Some((pack, _)) if self.packs.contains_key(pack) => true,
            Some((pack, _)) if self.heir_of(pack).is_some() => false,
            Some((pack, _)) => {
                !self.plan.folders.values().any(|candidate| *candidate.id == *pack)
                    && nearest(name, known.iter().copied()).is_some()
            }
        };
        is_a_slip.then(|| unknown("setting", name, known))
    }
}
