//! What a host needs for its own mod screen, settings menu and choice of language.

use std::path::Path;

use serde::Serialize;

use super::{Builder, Kernel};
use crate::choices::{with_setting, without_settings};
use crate::convert::to_script;
use crate::host::typed;
use crate::source::{Choice, Chosen, SourceFile, is_wiped};
use crate::texts::language_tag;
use crate::{Diagnostic, Error, InstalledPack, MissingPack, PackList, Packs, Reload, SettingInfo, WorldInfo, input};

/// A player's choices, and what follows from them.
impl<H: 'static> Builder<H> {
    /// The language of the packs' texts, such as `de-AT`. Without this, it is `en`.
    pub fn language(mut self, tag: &str) -> Self {
        match language_tag(tag) {
            Ok(tag) => self.setup.language = tag.into(),
            Err(why) => self.mistake(why),
        }
        self
    }

    /// Is called when a reload has gone live, so that the host can read changed assets and texts again.
    /// Any reload can change texts. The first load is no reload.
    pub fn on_reload(mut self, hear: impl Fn(&mut H, Packs<H>, &Reload) + Send + Sync + 'static) -> Self {
        let callbacks = &mut self.setup.callbacks.on_reload;
        callbacks.push(Box::new(move |host, runtime, reload| hear(typed(host), Packs::new(runtime), reload)));
        self
    }

    /// Keeps `packs.ron` and `settings.ron` in this folder, and not in the project's root, where a
    /// relative path starts. A kernel that has neither keeps a player's choices in memory.
    pub fn choices_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.setup.choices_folder = Some(folder.as_ref().to_owned());
        self
    }
}

/// A player's choices. Each `set_` method waits for the packs that it concerns to be rebuilt, and
/// then changes all of them or none.
impl<H: 'static> Kernel<H> {
    /// Every folder and zip among the packs: the enabled ones in load order, and then the rest.
    ///
    /// This and the methods below see the packs as they were last read. A host that does not watch its files
    /// calls [`reload`](Self::reload) and [`finish_reload`](Self::finish_reload) when its mod screen opens.
    pub fn installed_packs(&self) -> Vec<InstalledPack> {
        self.runtime.installed_packs()
    }

    /// The list that the running packs were chosen by.
    pub fn pack_list(&self) -> PackList {
        self.runtime.generation().preferences.list.clone()
    }

    /// Why packs would fail with this list. It loads them to find out, and changes nothing.
    pub fn try_pack_list(&self, list: &PackList) -> Vec<Diagnostic> {
        match list.written_into(None) {
            Ok(text) => self.runtime.try_choice(self.chosen_file(Choice::PackList, &text)).problems,
            Err(problem) => vec![*problem],
        }
    }

    /// Switches and orders the running packs, grants their permissions, and writes the list to `packs.ron`. What the host has left
    /// out with [`Builder::disable`] stays out.
    ///
    /// # Errors
    /// [`Error::WouldBreak`], [`Error::Observed`], or the file cannot be read or written. Nothing has changed then.
    pub fn set_pack_list(&mut self, host: &mut H, list: &PackList) -> Result<(), Error> {
        let text = list.written_into(self.file_now(Choice::PackList).as_ref()).map_err(Error::Unreadable)?;
        self.choose_file(host, Choice::PackList, &text, list.into())
    }

    /// Only writes the list to `packs.ron`, whatever it breaks: for a launcher, or for the next start.
    /// A reload reads that file too.
    ///
    /// # Errors
    /// The file cannot be read or written.
    pub fn save_pack_list(&self, list: &PackList) -> Result<(), Error> {
        let text = list.written_into(self.file_now(Choice::PackList).as_ref()).map_err(Error::Unreadable)?;
        self.write(Choice::PackList, &text)
    }

    /// The packs that a world was last played with, and that do not run now or run in an older version.
    pub fn missing_packs(&self, world: &WorldInfo) -> Vec<MissingPack> {
        self.runtime.missing_packs(&world.packs)
    }

    /// The settings of the running packs, in load order and then by name.
    pub fn settings(&self) -> Vec<SettingInfo> {
        self.runtime.settings()
    }

    /// Changes the setting with this full name, and writes it to `settings.ron`.
    ///
    /// # Errors
    /// There is no such setting, the value does not fit it, [`Error::WouldBreak`], [`Error::Observed`], or the
    /// file cannot be read or written. Nothing has changed then.
    pub fn set_setting(&mut self, host: &mut H, name: &str, value: impl Serialize) -> Result<(), Error> {
        let name = &self.runtime.need_setting(name).map_err(Error::Unknown)?.name;
        let (_, value) = self.runtime.fit_setting(name, &to_script(&value).map_err(Error::Value)?)?;
        let text = with_setting(self.file_now(Choice::Settings).as_ref(), name, &value).map_err(Error::Unreadable)?;
        self.choose_file(host, Choice::Settings, &text, input::Choice::Setting { name: name.to_string(), value })
    }

    /// Takes the player's choice for the setting with this full name out of `settings.ron`. It then has its
    /// fallback, also if an update of its pack changes that.
    ///
    /// # Errors
    /// As for [`set_setting`](Self::set_setting).
    pub fn reset_setting(&mut self, host: &mut H, name: &str) -> Result<(), Error> {
        let setting = self.runtime.need_setting(name).map_err(Error::Unknown)?;
        let text = without_settings(self.file_now(Choice::Settings).as_ref(), setting.names());
        let value = self.runtime.text_of_setting(&setting, &rekindle_vm::Map::new());
        let input = input::Choice::Setting { name: name.into(), value };
        self.choose_file(host, Choice::Settings, &text.map_err(Error::Unreadable)?, input)
    }

    /// The language that was asked for, such as `de-AT`.
    pub fn language(&self) -> String {
        self.runtime.generation().preferences.language().to_owned()
    }

    /// The languages in which the packs have any text.
    pub fn languages(&self) -> Vec<String> {
        self.runtime.generation().preferences.texts.languages()
    }

    /// Changes the language. Packs that called `tr` while they loaded are rebuilt.
    ///
    /// # Errors
    /// The tag names no language, [`Error::WouldBreak`], or [`Error::Observed`].
    pub fn set_language(&mut self, host: &mut H, tag: &str) -> Result<(), Error> {
        let tag = language_tag(tag).map_err(Error::Value)?;
        let (chosen, input) = (Chosen::Language(tag.as_str().into()), input::Choice::Language(tag));
        let result = self.runtime.enter(host, || self.runtime.choose(chosen, input, || Ok(())));
        self.attend(host, None);
        result
    }

    /// From the disk, so that what a player has just typed there is kept.
    fn file_now(&self, choice: Choice) -> Option<SourceFile> {
        let limit = self.runtime.declared().budgets.file_size;
        match &self.choices {
            Some(folder) => match folder.read(choice, limit) {
                Some(file) if is_wiped(&file) => folder.last_good(choice, limit),
                file => file,
            },
            None => self.runtime.generation().preferences.given.file(choice).map(|file| (**file).clone()),
        }
    }

    fn chosen_file(&self, choice: Choice, text: &str) -> Chosen {
        let shown = self.choices.as_ref().map_or_else(|| choice.name().to_owned(), |folder| folder.show(choice));
        Chosen::file(choice, Some(SourceFile::new(shown, text)))
    }

    fn write(&self, choice: Choice, text: &str) -> Result<(), Error> {
        let no_folder = || Error::File(format!("a kernel without a project has no {}", choice.name()));
        let folder = self.choices.as_ref().ok_or_else(no_folder)?;
        folder
            .write(choice, text)
            .map_err(|error| Error::File(format!("cannot write {}: {error}", folder.show(choice))))
    }

    fn choose_file(&mut self, host: &mut H, choice: Choice, text: &str, input: input::Choice) -> Result<(), Error> {
        let keep = || if self.choices.is_some() { self.write(choice, text) } else { Ok(()) };
        let result = self.runtime.enter(host, || self.runtime.choose(self.chosen_file(choice, text), input, keep));
        self.attend(host, None);
        result
    }
}
