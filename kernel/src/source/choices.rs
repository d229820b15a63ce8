//! What a player has chosen, as text: the list of packs, the settings and the language.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::read_text;
use super::{Folder, SourceFile};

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
    /// Settings that were set as live values, in RON. They last until the file changes.
    pub unsaved_settings: Arc<BTreeMap<String, String>>,
    /// Empty for none.
    pub language: Arc<str>,
}

/// A change to one choice.
#[derive(Clone, Debug)]
pub(crate) enum Chosen {
    PackList(Option<Arc<SourceFile>>),
    Settings(Option<Arc<SourceFile>>),
    #[cfg(feature = "extension")]
    UnsavedSetting(String, String),
    Language(Arc<str>),
}

/// The folder of `packs.ron` and `settings.ron`.
#[derive(Clone, Debug)]
pub(crate) struct ChoicesFolder {
    pub path: PathBuf,
    /// As messages show it, with a `/` at the end unless it is empty.
    pub shown: String,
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

    /// Returns what has changed, if anything has.
    pub fn choose(&mut self, chosen: &Chosen) -> Option<Choice> {
        let before = self.clone();
        match chosen {
            Chosen::PackList(file) => self.pack_list.clone_from(file),
            Chosen::Settings(file) if *file == self.settings => {}
            Chosen::Settings(file) => (self.settings, self.unsaved_settings) = (file.clone(), Arc::default()),
            #[cfg(feature = "extension")]
            Chosen::UnsavedSetting(name, value) => {
                Arc::make_mut(&mut self.unsaved_settings).insert(name.clone(), value.clone());
            }
            Chosen::Language(language) => self.language = language.clone(),
        }
        Some(chosen.choice()).filter(|choice| self.differs(&before, *choice))
    }

    pub fn differs(&self, other: &Self, choice: Choice) -> bool {
        match choice {
            Choice::PackList => self.pack_list != other.pack_list,
            Choice::Settings => self.settings != other.settings || self.unsaved_settings != other.unsaved_settings,
            Choice::Language => self.language != other.language,
        }
    }

    pub fn adopt(&mut self, other: &Self, choice: Choice) {
        match choice {
            Choice::PackList => self.pack_list.clone_from(&other.pack_list),
            Choice::Settings => {
                self.settings.clone_from(&other.settings);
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
        fs::create_dir_all(&self.path)?;
        // If it is a link, that stays one.
        let path = dunce::canonicalize(self.path_of(choice)).unwrap_or_else(|_| self.path_of(choice));
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        let has_crlf = fs::read(&path).is_ok_and(|old| old.contains(&b'\r'));
        let text = if has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let draft = path.with_file_name(format!(".{}.{}.new", choice.name(), std::process::id()));
        let written = write_through(&draft, &text).and_then(|()| fs::rename(&draft, &path));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

fn write_through(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(text.as_bytes())?;
    crate::platform::sync_file(&file)
}
