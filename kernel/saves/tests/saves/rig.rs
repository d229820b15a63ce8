//! A world of words, and the means to change it and its files.

use std::sync::Arc;
use std::time::Duration;

use rekindle_saves::{Change, Commit, Folder, Goal, Header, NotOpened, Problem, Record, Storage, Task, Value, World};
use rekindle_sorted::SortedMap;

use crate::simulated_disk::SimulatedDisk;

pub const JOURNAL: &str = "_journal";

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Word(pub String);

impl Value for Word {
    fn needs_format_3(&self) -> bool {
        self.0 == "newfangled"
    }

    fn check_tasks(_: &SortedMap<Arc<str>, Task<Self>>) -> Result<(), (Arc<str>, String)> {
        Ok(())
    }
}

pub fn folder(disk: &SimulatedDisk, read_only: bool) -> Folder {
    Folder { storage: Box::new(disk.clone()), shown: "w".into(), read_only }
}

pub fn try_open(disk: &SimulatedDisk, read_only: bool) -> Result<(World<Word>, Vec<Problem>), NotOpened> {
    let mut notes = Vec::new();
    World::open(folder(disk, read_only), &mut notes).map(|world| (world, notes))
}

/// Nothing is worth telling.
#[track_caller]
pub fn open(disk: &SimulatedDisk) -> World<Word> {
    let (world, notes) = try_open(disk, false).unwrap();
    assert_eq!(notes, []);
    world
}

/// Says whether the goal was reached.
pub fn write(world: &mut World<Word>, commit: Option<Commit<Word>>, goal: Goal) -> bool {
    let mut is_written = false;
    world.commit(commit, Some(goal), Duration::ZERO, |outcome| is_written = outcome.failure.is_none());
    is_written
}

pub fn change(state_version: u32, data: impl IntoIterator<Item = (String, Option<String>)>) -> Change<Word> {
    let data = data.into_iter().map(|(key, value)| (key.into(), value.map(Word))).collect();
    Change { data, ..Change::new(Header { state_version, ..Header::default() }, true) }
}

pub fn commit(ticks: u64, changes: impl IntoIterator<Item = (&'static str, Change<Word>)>) -> Commit<Word> {
    let changes = changes.into_iter().map(|(pack, change)| (pack.into(), change)).collect();
    Commit {
        record: Record { ticks, ..Record::default() },
        host: None,
        entities: None,
        changes,
        earlier: SortedMap::new(),
    }
}

/// Sets one key of the pack `bank`.
pub fn setting(ticks: u64, key: &str, value: &str) -> Option<Commit<Word>> {
    Some(commit(ticks, [("bank", change(1, [(key.into(), Some(value.into()))]))]))
}

/// The store of `bank`, as `a=1 b=2`.
pub fn bank(world: &mut World<Word>, notes: &mut Vec<Problem>) -> String {
    let data = world.load(&"bank".into(), notes).unwrap().unwrap_or_default().data;
    Vec::from_iter(data.iter().map(|(key, value)| format!("{key}={}", value.0))).join(" ")
}

pub fn put(disk: &SimulatedDisk, file: &str, text: &str) {
    disk.open(file, 0).unwrap().append(text.as_bytes()).unwrap();
}

/// Empty if there is no such file.
pub fn text(disk: &SimulatedDisk, file: &str) -> String {
    String::from_utf8(disk.read(file).unwrap().unwrap_or_default()).unwrap()
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}
