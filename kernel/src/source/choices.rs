//! What a player has chosen, as text: the list of packs, the settings and the language.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rekindle_sorted::SortedMap;

use super::folder::read_text;
use super::{Folder, SourceFile};

/// Where a copy of each file is kept, inside the folder of the files.
const LAST_GOOD: &str = ".rekindle/last-good";

/// Something that a player chooses. A transaction takes a change to one as it takes a changed folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    PackList,
    Settings,
    Language,
}

/// All of a player's choices at one moment.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub pack_list: Option<Arc<SourceFile>>,
    pub settings: Option<Arc<SourceFile>>,
    /// For each of the two, if it is damaged: the file as it was when it could last be read.
    last_good: [Option<Arc<SourceFile>>; 2],
    /// Those that the program was started with, in RON. They go before the file.
    pub settings_of_this_run: Arc<SortedMap<String, String>>,
    /// Settings that were set as live values, in RON. They last until the file changes.
    pub unsaved_settings: Arc<SortedMap<String, String>>,
    /// Empty for none.
    pub language: Arc<str>,
}

/// A change to one choice.
#[derive(Clone, Debug)]
pub(crate) enum Chosen {
    PackList(Option<Arc<SourceFile>>),
    Settings(Option<Arc<SourceFile>>),
    UnsavedSetting(String, String),
    Language(Arc<str>),
}

/// The folder of `packs.ron` and `settings.ron`.
#[derive(Clone, Debug)]
pub(crate) struct ChoicesFolder {
    pub path: PathBuf,
    /// As messages show it, with a `/` at the end unless it is empty.
    pub shown: String,
    /// Whether a file says something that can be used.
    pub is_sound: fn(Choice, &SourceFile) -> bool,
}

impl Choice {
    pub const ALL: [Self; 3] = [Self::PackList, Self::Settings, Self::Language];
    pub const FILES: [Self; 2] = [Self::PackList, Self::Settings];

    pub fn name(self) -> &'static str {
        match self {
            Self::PackList => "packs.ron",
            Self::Settings => "settings.ron",
            Self::Language => "the language",
        }
    }

    /// What stands for it among changed folders.
    pub fn folder(self) -> Folder {
        self.name().into()
    }

    pub fn of_folder(folder: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|choice| choice.name() == folder)
    }
}

impl Chosen {
    pub fn choice(&self) -> Choice {
        match self {
            Self::PackList(_) => Choice::PackList,
            Self::Language(_) => Choice::Language,
            _ => Choice::Settings,
        }
    }

    /// `choice` is one of [`Choice::FILES`].
    pub fn file(choice: Choice, file: Option<SourceFile>) -> Self {
        let file = file.map(Arc::new);
        if choice == Choice::PackList { Self::PackList(file) } else { Self::Settings(file) }
    }
}

impl Choices {
    pub fn file(&self, choice: Choice) -> Option<&Arc<SourceFile>> {
        match choice {
            Choice::PackList => self.pack_list.as_ref(),
            Choice::Settings => self.settings.as_ref(),
            Choice::Language => None,
        }
    }

    /// What stands in for the file, which is damaged.
    pub fn last_good(&self, choice: Choice) -> Option<&Arc<SourceFile>> {
        self.last_good.get(choice as usize)?.as_ref()
    }

    pub(super) fn set_last_good(&mut self, choice: Choice, file: Option<Arc<SourceFile>>) {
        if let Some(last_good) = self.last_good.get_mut(choice as usize) {
            *last_good = file;
        }
    }

    /// Returns what has changed, if anything has.
    pub fn choose(&mut self, chosen: &Chosen) -> Option<Choice> {
        let before = self.clone();
        match chosen {
            Chosen::PackList(file) => self.pack_list.clone_from(file),
            Chosen::Settings(file) if *file == self.settings => {}
            Chosen::Settings(file) => (self.settings, self.unsaved_settings) = (file.clone(), Arc::default()),
            Chosen::UnsavedSetting(name, value) => {
                Arc::make_mut(&mut self.unsaved_settings).insert(name.clone(), value.clone());
            }
            Chosen::Language(language) => self.language = language.clone(),
        }
        let choice = chosen.choice();
        if self.file(choice) != before.file(choice) {
            self.set_last_good(choice, None);
        }
        Some(choice).filter(|choice| self.differs(&before, *choice))
    }

    pub fn differs(&self, other: &Self, choice: Choice) -> bool {
        match choice {
            Choice::PackList => self.pack_list != other.pack_list,
            Choice::Settings => {
                (&self.settings, &self.settings_of_this_run, &self.unsaved_settings)
                    != (&other.settings, &other.settings_of_this_run, &other.unsaved_settings)
            }
            Choice::Language => self.language != other.language,
        }
    }

    pub fn adopt(&mut self, other: &Self, choice: Choice) {
        self.set_last_good(choice, other.last_good(choice).cloned());
        match choice {
            Choice::PackList => self.pack_list.clone_from(&other.pack_list),
            Choice::Settings => {
                self.settings.clone_from(&other.settings);
                self.settings_of_this_run = other.settings_of_this_run.clone();
                self.unsaved_settings = other.unsaved_settings.clone();
            }
            Choice::Language => self.language = other.language.clone(),
        }
    }
}

impl ChoicesFolder {
    pub fn path_of(&self, choice: Choice) -> PathBuf {
        self.path.join(choice.name())
    }

    pub fn show(&self, choice: Choice) -> String {
        format!("{}{}", self.shown, choice.name())
    }

    /// `None` if there is no such file.
    pub fn read(&self, choice: Choice, limit: usize) -> Option<SourceFile> {
        let path = self.path_of(choice);
        path.is_file().then(|| read_text(&path, self.show(choice), limit))
    }

    /// Replaces the file in one step, and keeps its line ends. `text` has `\n` for them.
    pub fn write(&self, choice: Choice, text: &str) -> io::Result<()> {
        // If it is a link, that stays one.
        let path = dunce::canonicalize(self.path_of(choice)).unwrap_or_else(|_| self.path_of(choice));
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        let has_crlf = fs::read(&path).is_ok_and(|old| old.contains(&b'\r'));
        let text = if has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        replace(&path, &text)?;
        self.keep_copy(choice, Some(&text));
        Ok(())
    }

    /// The file as it was when it was last found sound.
    pub fn last_good(&self, choice: Choice, limit: usize) -> Option<SourceFile> {
        let shown = format!("{}{LAST_GOOD}/{}", self.shown, choice.name());
        Some(read_text(&self.path_of_copy(choice), shown, limit)).filter(|copy| (self.is_sound)(choice, copy))
    }

    /// `None` if the file is gone. A game may be installed where it cannot write, so a failure is no error.
    pub(super) fn keep_copy(&self, choice: Choice, text: Option<&str>) {
        let path = self.path_of_copy(choice);
        let _ = match text {
            Some(text) if fs::read(&path).is_ok_and(|kept| kept == text.as_bytes()) => Ok(()),
            Some(text) => replace(&path, text),
            None => fs::remove_file(&path),
        };
    }

    fn path_of_copy(&self, choice: Choice) -> PathBuf {
        self.path.join(LAST_GOOD).join(choice.name())
    }
}

/// Whether it is as a power cut leaves a file: empty, or full of zeros.
pub(crate) fn is_wiped(file: &SourceFile) -> bool {
    file.text().is_ok_and(|text| text.bytes().all(|byte| byte == 0))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    crate::platform::replace_file(path, |file| file.write_all(text.as_bytes()))
}
