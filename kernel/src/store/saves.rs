//! The folder that holds the worlds, and what can be known about one without opening it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rekindle_saves::{Folder, Problem, SavesStorage, Text, WORLD, read_pack_version, read_record};
use rekindle_sorted::{Order, SortedMap};
use rekindle_vm::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use super::{Record, Value, World, diagnose};
use crate::error::Error;
use crate::pack::is_pack_id;
use crate::platform;
use crate::source::is_device_name;

/// What a saved world says about itself: enough for a menu, or to tell which packs it needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorldInfo {
    /// The name that opens it. Empty for a [`SavedWorld`].
    pub name: String,
    /// When it was last written. `None` for a [`SavedWorld`].
    pub saved_at: Option<SystemTime>,
    /// How much time has passed in it.
    pub clock: Duration,
    /// How many ticks have passed in it.
    pub ticks: u64,
    /// The seed of its `random::`. A save of format 1 has none.
    pub seed: Option<u64>,
    /// The id and version of each pack that it was last played with. For a save of format 1, these
    /// are the packs that have saved something.
    pub packs: BTreeMap<String, String>,
    /// Which of the host's [`Versions`](crate::Versions) it holds, if it holds a state of the host's.
    pub host_state_version: Option<u32>,
    /// Why it cannot be opened: it is damaged, or from a later release. Other fields may then be empty.
    pub problem: Option<Diagnostic>,
}

/// All of a world's state as one value, for a host that keeps it inside its own save file.
///
/// It serialises as a map of strings, each the text of one save file, so it survives any serde
/// format exactly. The state of packs that are absent travels along. The default is a new world.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedWorld(pub(super) SortedMap<String, String>);

impl SavedWorld {
    /// What it says about itself, such as the packs that it was played with.
    pub fn info(&self) -> WorldInfo {
        let record = self.file(WORLD).map(|file| read_record(&file).map_err(Problem::from));
        let pack_files = self.0.keys().filter_map(|name| Some((name.clone(), self.file(name)?)));
        describe(record.unwrap_or_else(|| Ok(Record::default())), pack_files)
    }

    /// The names and the texts of the files that it would have in a world's folder.
    pub fn files(&self) -> Vec<(String, &str)> {
        // The names may be a stranger's.
        let saved = self.0.iter().filter(|(name, _)| *name == WORLD || is_pack_id(name));
        saved.map(|(name, text)| (format!("{name}.ron"), text.as_str())).collect()
    }

    pub(super) fn file(&self, name: &str) -> Option<Text> {
        Some(Text::new(format!("saved world/{name}"), self.0.get(name)?.as_bytes()))
    }

    pub(crate) fn with(mut self, name: &str, text: Option<String>) -> Self {
        self.0.extend(text.map(|text| (name.to_owned(), text)));
        self
    }
}

/// All saved worlds.
#[derive(Clone)]
pub(crate) struct Saves {
    pub storage: Arc<dyn SavesStorage>,
    /// As messages show it.
    pub shown: String,
}

impl Saves {
    /// Opens a world, or starts it.
    pub fn open(&self, name: &str) -> Result<World, Error> {
        check_world_name(name)?;
        World::in_folder(name, self.folder(name, false))
    }

    /// Opens a world without locking it, and never writes it.
    pub fn inspect(&self, name: &str) -> Result<World, Error> {
        check_world_name(name)?;
        if self.folder(name, true).files().is_empty() {
            return Err(Error::NoSuchWorld(name.to_owned()));
        }
        World::in_folder(name, self.folder(name, true))
    }

    /// Writes `saved` as a world that does not exist yet. It appears whole, or not at all.
    pub fn add(&self, name: &str, saved: &SavedWorld) -> Result<(), Error> {
        check_world_name(name)?;
        self.storage.add(name, &saved.files()).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Error::File(format!("there is a world `{name}` already, which was left as it is"))
            }
            _ => Error::Save(format!("cannot write {}/{name}: {error}", self.shown)),
        })
    }

    /// Only what [`list`](Self::list) has is a world.
    pub fn delete(&self, name: &str) -> Result<(), Error> {
        check_world_name(name)?;
        if self.folder(name, true).files().is_empty() {
            return Err(Error::NoSuchWorld(name.to_owned()));
        }
        self.storage.delete(name).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => Error::WorldInUse(name.to_owned()),
            _ => Error::File(format!("cannot delete {}/{name}: {error}", self.shown)),
        })
    }

    /// All of the world in `path`, which is neither locked nor written.
    pub fn read_copy(path: &std::path::Path) -> Result<SavedWorld, Error> {
        let shown = path.display().to_string();
        let folder = Folder { storage: platform::storage(path.to_owned()), shown: shown.clone(), read_only: true };
        if folder.files().is_empty() {
            return Err(Error::NoSuchWorld(shown));
        }
        let world = World::in_folder(&shown, folder)?;
        world.export((world.record(), Default::default()), &SortedMap::new())
    }

    /// The worlds that have been saved, by name.
    pub fn list(&self) -> Vec<WorldInfo> {
        let mut names = self.storage.worlds();
        names.order();
        names.iter().filter_map(|name| self.info(name)).collect()
    }

    /// `None` if no such world has been saved.
    pub fn info(&self, name: &str) -> Option<WorldInfo> {
        check_world_name(name).ok()?;
        let folder = self.folder(name, true);
        let files = folder.files();
        if files.is_empty() {
            return None;
        }
        let modified = |file: &String| self.storage.last_change(name, file);
        let pack_files = folder
            .names()
            .into_iter()
            .filter_map(|name| Some((name.clone(), folder.text(&format!("{name}.ron")).ok()??)));
        let info = describe(folder.last_record::<Value>(), pack_files);
        Some(WorldInfo { name: name.to_owned(), saved_at: files.iter().filter_map(modified).max(), ..info })
    }

    fn folder(&self, name: &str, read_only: bool) -> Folder {
        Folder { storage: self.storage.world(name), shown: format!("{}/{name}", self.shown), read_only }
    }
}

/// Refuses a name that is not one plain folder name on every system.
pub(crate) fn check_world_name(name: &str) -> Result<(), Error> {
    let is_plain = (1..=100).contains(&name.len())
        && !name.starts_with(['.', ' '])
        && !name.ends_with(['.', ' '])
        && !name.contains(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter));
    if is_plain && !is_device_name(name) { Ok(()) } else { Err(Error::WorldName(name.to_owned())) }
}

/// `pack_files` are only read if the record names no packs, as in format 1.
fn describe(record: Result<Record, Problem>, pack_files: impl Iterator<Item = (String, Text)>) -> WorldInfo {
    let record = match record {
        Ok(record) => record,
        Err(problem) => return WorldInfo { problem: Some(diagnose(problem)), ..WorldInfo::default() },
    };
    let mut packs = BTreeMap::from_iter(SortedMap::clone(&record.packs));
    if record.seed.is_none() {
        let of_packs = pack_files.filter(|(name, _)| is_pack_id(name));
        packs.extend(of_packs.filter_map(|(name, file)| Some((name, read_pack_version(&file)?))));
    }
    WorldInfo {
        clock: record.clock,
        ticks: record.ticks,
        seed: record.seed,
        packs,
        host_state_version: record.host.map(|host| host.version()),
        ..WorldInfo::default()
    }
}
