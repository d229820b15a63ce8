//! The text of the journal: a line for each commit, with a checksum and what has changed.
//!
//! A line gives new values, never differences. So the journal leads to the same state whether it
//! is applied to a file from before it, or to one that a checkpoint has since brought up to date.

use std::collections::BTreeMap;
use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use serde::{Deserialize, Serialize};

use super::folder::{Folder, WORLD};
use super::format::{self, Event, FORMAT, Seconds, is_default};
use super::host::HostText;
use super::record::Record;
use super::schedule::Slot;
use super::task_format::{self, TaskCode, TaskEntries};
use super::{Store, Tasks, Value};
use crate::pack::{PackId, is_pack_id};
use crate::source::SourceFile;

pub(super) const JOURNAL: &str = "_journal";

/// One commit. An optional field is left out if it has not changed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "V: Deserialize<'de>"))]
pub(super) struct Line<V = Value> {
    format: u32,
    /// It needs no `_world.ron` to start from.
    #[serde(default, skip_serializing_if = "is_default")]
    whole: bool,
    clock: Seconds,
    ticks: u64,
    seed: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    random: Option<BTreeMap<Arc<str>, u64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    packs: Option<Arc<BTreeMap<String, String>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<HostText>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub stores: BTreeMap<PackId, Change<V>>,
}

/// What a commit does to one store.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "V: Deserialize<'de>"))]
pub(super) struct Change<V = Value> {
    /// It starts from an empty store.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole: bool,
    pack_version: String,
    pub state_version: u32,
    initialised: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    remove: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    set: BTreeMap<String, V>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unschedule: Vec<(Seconds, u64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    schedule: Vec<Event<V>>,
    #[serde(default, skip_serializing_if = "is_default")]
    task_turns: u64,
    /// `tasks` are all that there are.
    #[serde(default, skip_serializing_if = "is_default")]
    all_tasks: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    end_tasks: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    tasks: TaskEntries,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    task_code: TaskCode,
}

/// What has been read of a journal.
#[derive(Default)]
pub(super) struct Journal {
    pub lines: Vec<Line>,
    /// Of those lines, in bytes.
    pub length: u64,
    /// Sound lines follow a bad one. A crash does not do that: it can only tear the last line.
    pub is_damaged: bool,
}

/// The line that leads from the record `before`, or from any, to `record` and these stores.
pub(super) fn write(
    before: Option<&Record>,
    record: &Record,
    stores: &BTreeMap<PackId, Store>,
) -> Result<String, String> {
    let line = Line {
        format: FORMAT,
        whole: before.is_none(),
        clock: Seconds(record.clock),
        ticks: record.ticks,
        seed: record.seed,
        random: before.is_none_or(|before| before.random != record.random).then(|| record.random.clone()),
        packs: before.is_none_or(|before| before.packs != record.packs).then(|| record.packs.clone()),
        host: record.host.clone().filter(|_| before.is_none_or(|before| before.host != record.host)),
        stores: stores.iter().map(|(pack, store)| (pack.clone(), Change::of(store))).collect(),
    };
    let text = format::escape_line_breaks(format::options().to_string(&line).map_err(|error| error.to_string())?);
    Ok(format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes())))
}

/// Reads up to the first line that is not whole. `path` is for messages.
pub(super) fn read(path: &str, bytes: &[u8]) -> Result<Journal, Box<Diagnostic>> {
    let mut journal = Journal::default();
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    for line in lines.by_ref() {
        let Some(text) = verified(line) else { break };
        // The checksum is right, so this is what some program meant to write, and is not ours to drop.
        let refuse = |why: &str| {
            let message = format!("cannot use line {} of {path}: {why}", journal.lines.len() + 1);
            Diagnostic::error(with_help(message, "the world is untouched; open it with the program that wrote it"))
        };
        let parsed = format::parse(&SourceFile::new(path, text), |line: &Line| line.format);
        let parsed = parsed.map_err(|why| refuse(&why.problem().message))?;
        // Each of these becomes the name of a file.
        if let Some(name) = parsed.stores.keys().find(|name| !is_pack_id(name)) {
            return Err(refuse(&format!("{name:?} is no pack's id")).into());
        }
        journal.lines.push(parsed);
        journal.length += line.len() as u64;
    }
    journal.is_damaged = lines.any(|line| verified(line).is_some());
    Ok(journal)
}

fn verified(line: &[u8]) -> Option<&str> {
    let line = str::from_utf8(line).ok()?.strip_suffix('\n')?;
    let (checksum, text) = line.trim_end_matches('\r').split_once(' ')?;
    (checksum == format!("{:08x}", crc32fast::hash(text.as_bytes())) && !text.is_empty()).then_some(text)
}

impl Journal {
    /// The world's record as of the last line.
    pub fn record(&self, folder: &Folder, notes: &mut Vec<Diagnostic>) -> Result<Record, Box<Diagnostic>> {
        let mut record = Record::default();
        if !self.lines.iter().any(|line| line.whole) {
            record = folder.read(WORLD, format::read_world, notes)?.unwrap_or_default();
        }
        for line in &self.lines {
            line.apply_to(&mut record);
        }
        Ok(record)
    }
}

impl Line {
    fn apply_to(&self, record: &mut Record) {
        record.clock = self.clock.0;
        record.ticks = self.ticks;
        record.seed = self.seed;
        if let Some(random) = &self.random {
            record.random.clone_from(random);
        }
        if let Some(packs) = &self.packs {
            record.packs = packs.clone();
        }
        if let Some(host) = &self.host {
            record.host = Some(host.clone());
        }
    }
}

impl<'a> Change<&'a Value> {
    fn of(store: &'a Store) -> Self {
        let whole = store.is_all_new();
        let (tasks, task_code) = match whole {
            true => task_format::write(store.tasks.iter().map(|(_, task)| task)),
            false => task_format::write(store.tasks.changed()),
        };
        let mut change = Self {
            whole,
            pack_version: store.pack_version.clone(),
            state_version: store.state_version,
            initialised: store.initialised,
            remove: Vec::new(),
            set: BTreeMap::new(),
            unschedule: Vec::new(),
            schedule: Vec::new(),
            task_turns: store.tasks.turns,
            all_tasks: !whole && store.tasks.is_all_new(),
            end_tasks: store.tasks.ended().filter(|_| !whole).cloned().collect(),
            tasks,
            task_code,
        };
        if change.whole {
            change.set = store.data.entries().iter().map(|(key, value)| (key.clone(), &**value)).collect();
            change.schedule = store.schedule.iter().map(|(slot, booking)| Event::of(slot, booking)).collect();
            return change;
        }
        for (key, value) in store.data.changes() {
            match value {
                Some(value) => drop(change.set.insert(key.clone(), value)),
                None => change.remove.push(key.clone()),
            }
        }
        for (slot, booking) in store.schedule.bookings.changes() {
            match booking {
                Some(booking) => change.schedule.push(Event::of(*slot, booking)),
                None => change.unschedule.push((Seconds(slot.at), slot.turn)),
            }
        }
        change
    }
}

impl Change {
    pub fn apply_to(self, store: &mut Store) -> Result<(), String> {
        if self.whole {
            *store = Store::default();
        }
        store.pack_version = self.pack_version;
        store.state_version = self.state_version;
        store.initialised = self.initialised;
        store.recorded = true;
        for key in &self.remove {
            store.take(key);
        }
        for (key, value) in self.set {
            store.insert(key, value);
        }
        for (at, turn) in self.unschedule {
            store.schedule.remove(Slot { at: at.0, turn });
        }
        for event in self.schedule {
            let (slot, booking) = event.into_booking();
            store.schedule.insert(slot, booking);
        }
        if self.all_tasks {
            store.tasks = Tasks::default();
        }
        for key in &self.end_tasks {
            store.tasks.cancel(key);
        }
        task_format::read(self.tasks, self.task_code, self.task_turns, &mut store.tasks).map_err(|(why, _)| why)
    }
}
