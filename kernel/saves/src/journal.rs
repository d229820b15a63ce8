//! The text of the journal: a line for each commit, with a checksum and what has changed.
//!
//! A line gives new values, never differences. So the journal leads to the same state whether it
//! is applied to a file from before it, or to one that a checkpoint has since brought up to date.

use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use serde::{Deserialize, Serialize};

use crate::format::{self, Event, Seconds, format_for, format_for_record, is_default};
use crate::problem::with_help;
use crate::task_format::{self, LAST_TURN, TaskCode, TaskEntries};
use crate::{Change, Folder, Header, HostText, PackSave, Problem, Record, Slot, Text, Value, WORLD};

pub(crate) const JOURNAL: &str = "_journal";

/// One commit. An optional field is left out if it has not changed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "V: Value")]
pub(crate) struct Line<V> {
    format: u32,
    /// It needs no `_world.ron` to start from.
    #[serde(default, skip_serializing_if = "is_default")]
    whole: bool,
    clock: Seconds,
    ticks: u64,
    seed: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    random: Option<SortedMap<Arc<str>, u64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    packs: Option<Arc<SortedMap<String, String>>>,
    /// It counts only beside `packs`.
    #[serde(default, skip_serializing_if = "is_default")]
    earlier_packs: Arc<SortedSet<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<HostText>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entities: Option<HostText>,
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    pub stores: SortedMap<Arc<str>, PackLine<V>>,
}

/// The part of a line that is about one pack.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "V: Value")]
pub(crate) struct PackLine<V> {
    /// It starts from an empty store.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole: bool,
    pack_version: Arc<str>,
    pub state_version: u32,
    initialised: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    init_failed_in: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    remove: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    set: SortedMap<Arc<str>, V>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unschedule: Vec<(Seconds, u64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    schedule: Vec<Event<V>>,
    #[serde(default, skip_serializing_if = "is_default")]
    task_turns: u64,
    /// `tasks` are all that there are. Journals in players' saves may have it.
    #[serde(default, skip_serializing)]
    all_tasks: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    end_tasks: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    tasks: TaskEntries<V>,
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    task_code: TaskCode,
}

/// What has been read of a journal.
pub(crate) struct Journal<V> {
    pub lines: Vec<Line<V>>,
    /// Of those lines, in bytes.
    pub length: u64,
    /// Sound lines follow a bad one. A crash does not do that: it can only tear the last line.
    pub is_damaged: bool,
}

/// The line that leads from the record `before`, or from any, to `record` and these stores.
pub(crate) fn write<V: Value>(
    before: Option<&Record>,
    record: &Record,
    stores: SortedMap<Arc<str>, PackLine<V>>,
) -> Result<String, String> {
    let has_other_packs = before.is_none_or(|it| it.packs != record.packs || it.earlier_packs != record.earlier_packs);
    let format_of = |line: &PackLine<V>| format_for(&line.header(), &line.set, &line.schedule, &line.tasks);
    let line = Line {
        format: stores.values().map(format_of).fold(format_for_record(record), u32::max),
        whole: before.is_none(),
        clock: Seconds(record.clock),
        ticks: record.ticks,
        seed: record.seed,
        random: before.is_none_or(|before| before.random != record.random).then(|| record.random.clone()),
        packs: has_other_packs.then(|| record.packs.clone()),
        earlier_packs: if has_other_packs { record.earlier_packs.clone() } else { Arc::default() },
        host: record.host.clone().filter(|_| before.is_none_or(|before| before.host != record.host)),
        entities: record.entities.clone().filter(|_| before.is_none_or(|before| before.entities != record.entities)),
        stores,
    };
    let text = format::escape_line_breaks(format::options().to_string(&line).map_err(|error| error.to_string())?);
    Ok(format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes())))
}

/// Reads up to the first line that is not whole. `path` is for messages.
pub(crate) fn read<V: Value>(path: &str, bytes: &[u8]) -> Result<Journal<V>, Problem> {
    let mut journal = Journal { lines: Vec::new(), length: 0, is_damaged: false };
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    for line in lines.by_ref() {
        let Some(text) = verified(line) else { break };
        // The checksum is right, so this is what some program meant to write, and is not ours to drop.
        let refuse = |why: &str| {
            let message = format!("cannot use line {} of {path}: {why}", journal.lines.len() + 1);
            Problem::error(with_help(message, "the world is untouched; open it with the program that wrote it"))
        };
        let parsed = format::parse(&Text::new(path, text.as_bytes()), |line: &Line<V>| line.format);
        let parsed = parsed.map_err(|why| refuse(&Problem::from(why).message))?;
        // Each of these becomes the name of a file.
        if let Some(name) = parsed.stores.keys().find(|name| !is_pack_id(name)) {
            return Err(refuse(&format!("{name:?} is no pack's id")));
        } else if let Some((name, _)) = parsed.stores.iter().find(|(_, it)| it.state_version == 0) {
            // A pack's file with that would count as damaged.
            return Err(refuse(&format!("the `state_version` of `{name}` is 0")));
        }
        journal.lines.push(parsed);
        journal.length += line.len() as u64;
    }
    journal.is_damaged = lines.any(|line| verified(line).is_some());
    Ok(journal)
}

fn is_pack_id(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

fn verified(line: &[u8]) -> Option<&str> {
    let line = str::from_utf8(line).ok()?.strip_suffix('\n')?;
    let (checksum, text) = line.trim_end_matches('\r').split_once(' ')?;
    (checksum == format!("{:08x}", crc32fast::hash(text.as_bytes())) && !text.is_empty()).then_some(text)
}

impl<V> Journal<V> {
    /// The world's record as of the last line.
    pub fn record(&self, folder: &Folder, notes: &mut Vec<Problem>) -> Result<Record, Problem> {
        let mut record = Record::default();
        if !self.lines.iter().any(|line| line.whole) {
            record = folder.read(WORLD, format::read_record, notes)?.unwrap_or_default();
        }
        for line in &self.lines {
            line.apply_to(&mut record);
        }
        Ok(record)
    }
}

impl<V> Line<V> {
    fn apply_to(&self, record: &mut Record) {
        record.clock = self.clock.0;
        record.ticks = self.ticks;
        record.seed = self.seed;
        if let Some(random) = &self.random {
            record.random.clone_from(random);
        }
        if let Some(packs) = &self.packs {
            (record.packs, record.earlier_packs) = (packs.clone(), self.earlier_packs.clone());
        }
        if let Some(host) = &self.host {
            record.host = Some(host.clone());
        }
        if let Some(entities) = &self.entities {
            record.entities = Some(entities.clone());
        }
    }
}

impl<V: Value> PackLine<V> {
    pub fn of_change(change: &Change<V>) -> Self {
        fn present<K, T>(entries: &SortedMap<K, Option<T>>) -> impl Iterator<Item = (&K, &T)> {
            entries.iter().filter_map(|(key, entry)| Some((key, entry.as_ref()?)))
        }
        fn removed<K: Clone, T>(entries: &SortedMap<K, Option<T>>) -> impl Iterator<Item = K> {
            entries.iter().filter(|(_, entry)| entry.is_none()).map(|(key, _)| key.clone())
        }
        let Header { pack_version, state_version, initialised, init_failed_in, task_turns } = change.header.clone();
        let (tasks, task_code) = task_format::write(present(&change.tasks));
        Self {
            whole: false,
            pack_version,
            state_version,
            initialised,
            init_failed_in,
            remove: removed(&change.data).collect(),
            set: present(&change.data).map(|(key, value)| (key.clone(), value.clone())).collect(),
            unschedule: removed(&change.scheduled).map(|slot| (Seconds(slot.at), slot.turn)).collect(),
            schedule: present(&change.scheduled).map(Event::of).collect(),
            task_turns,
            all_tasks: false,
            end_tasks: removed(&change.tasks).collect(),
            tasks,
            task_code,
        }
    }

    pub fn of_whole(save: PackSave<V>) -> Self {
        let (tasks, task_code) = task_format::write(save.tasks.iter());
        let (set, schedule) = (save.data, save.scheduled.iter().map(Event::of).collect());
        Self { whole: true, set, schedule, tasks, task_code, ..Self::of_change(&Change::new(save.header, true)) }
    }

    fn header(&self) -> Header {
        let Self { state_version, initialised, init_failed_in, task_turns, .. } = *self;
        let (pack_version, task_turns) = (self.pack_version.clone(), task_turns.min(LAST_TURN));
        Header { pack_version, state_version, initialised, init_failed_in, task_turns }
    }

    /// Only the first of `lines` may be whole, and then `save` has to be empty.
    pub fn apply_all(lines: Vec<Self>, save: &mut PackSave<V>) -> Result<(), String> {
        let last_with_all_tasks = lines.iter().rposition(|line| line.all_tasks);
        let mut changes = lines.into_iter().map(Self::into_change).collect::<Result<Vec<_>, _>>()?;
        if let Some(last) = last_with_all_tasks {
            save.tasks.clear();
            changes[..last].iter_mut().for_each(|change| change.tasks.clear());
        }
        save.apply_all(changes);
        Ok(())
    }

    fn into_change(self) -> Result<Change<V>, String> {
        let mut change = Change::new(self.header(), true);
        change.data.extend(self.remove.into_iter().map(|key| (key, None)));
        change.data.extend(self.set.into_iter().map(|(key, value)| (key, Some(value))));
        change.scheduled.extend(self.unschedule.into_iter().map(|(at, turn)| (Slot { at: at.0, turn }, None)));
        change.scheduled.extend(self.schedule.into_iter().map(Event::into_booking).map(|(slot, it)| (slot, Some(it))));
        let tasks = task_format::read(self.tasks, self.task_code).map_err(|(_, why)| why)?;
        change.tasks.extend(self.end_tasks.into_iter().map(|key| (key, None)));
        change.tasks.extend(tasks.into_iter().map(|(key, task)| (key, Some(task))));
        Ok(change)
    }
}
