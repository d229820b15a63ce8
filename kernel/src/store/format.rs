//! The text of a world's RON files, as `docs/saves.md` describes it. It reads formats 1 and 2, and writes 2.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, Place};
use ron::ser::PrettyConfig;
use ron::value::RawValue;
use serde::de::{self, DeserializeOwned, MapAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::host::HostText;
use super::record::Record;
use super::schedule::{Booking, Slot};
use super::task_format::{self, TaskCode, TaskEntries};
use super::tokens::{Token, tokens};
use super::value::DEEPEST;
use super::{Scheduled, Store, Value};
use crate::source::SourceFile;

pub(super) const FORMAT: u32 = 2;

/// Why a file cannot be used.
pub(super) enum Unreadable {
    /// It is not a save. The spare copy may stand in.
    Damaged(Box<Diagnostic>),
    /// It may well be sound, so it has to be left alone.
    Foreign(Box<Diagnostic>),
}

impl Unreadable {
    pub fn problem(self) -> Box<Diagnostic> {
        let (Self::Damaged(problem) | Self::Foreign(problem)) = self;
        problem
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackFile<Data, Payload> {
    format: u32,
    pack_version: String,
    state_version: u32,
    initialised: bool,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    scheduled: Vec<Event<Payload>>,
    #[serde(default, skip_serializing_if = "is_default")]
    task_turns: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    tasks: TaskEntries,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    task_code: TaskCode,
    data: Data,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Event<Payload> {
    at: Seconds,
    #[serde(default, skip_serializing_if = "is_default")]
    turn: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    event: String,
    payload: Payload,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WorldFile {
    format: u32,
    clock: Seconds,
    #[serde(default)]
    ticks: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    random: BTreeMap<Arc<str>, u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    packs: Arc<BTreeMap<String, String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host_version: Option<u32>,
    /// [`write_world`] adds it as text, since RON would parse a raw value once more.
    #[serde(default, skip_serializing)]
    host: Option<Box<RawValue>>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn options() -> ron::Options {
    // RON counts more than one level for each array or map.
    ron::Options::default().with_recursion_limit(4 * DEEPEST + 32)
}

/// Deep values stay on one line, so that indentation cannot outgrow the data.
pub(super) fn pretty() -> PrettyConfig {
    PrettyConfig::new().new_line("\n").depth_limit(3).compact_arrays(true)
}

/// RON escapes a line break in a string, but writes one that is a character as it is.
pub(super) fn escape_line_breaks(text: String) -> String {
    if text.contains("'\n'") || text.contains("'\r'") {
        return text.replace("'\n'", "'\\n'").replace("'\r'", "'\\r'");
    }
    text
}

pub(super) fn write_store(store: &Store) -> Result<String, String> {
    let (tasks, task_code) = task_format::write(store.tasks.iter().map(|(_, task)| task));
    let file = PackFile {
        format: FORMAT,
        pack_version: store.pack_version.clone(),
        state_version: store.state_version,
        initialised: store.initialised,
        scheduled: store.schedule.iter().map(|(slot, booking)| Event::of(slot, booking)).collect(),
        task_turns: store.tasks.turns,
        tasks,
        task_code,
        data: store.data.entries().iter().collect::<BTreeMap<_, _>>(),
    };
    let text = options().to_string_pretty(&file, pretty()).map_err(|error| error.to_string())?;
    Ok(escape_line_breaks(text) + "\n")
}

pub(super) fn write_world(record: &Record) -> Result<String, String> {
    let file = WorldFile {
        format: FORMAT,
        clock: Seconds(record.clock),
        ticks: record.ticks,
        seed: record.seed,
        random: record.random.clone(),
        packs: record.packs.clone(),
        host_version: record.host.as_ref().and_then(|host| host.version),
        host: None,
    };
    let text = options().to_string_pretty(&file, pretty()).map_err(|error| error.to_string())?;
    Ok(match &record.host {
        Some(host) => format!("{}    host: Some({}),\n)\n", text.trim_end_matches(')'), host.text),
        None => text + "\n",
    })
}

pub(super) fn read_store(file: &SourceFile) -> Result<Store, Unreadable> {
    let read: PackFile<Entries, Value> = parse(file, |read: &PackFile<_, _>| read.format)?;
    let damaged = |why: String, place| Unreadable::Damaged(Diagnostic::error(why).at(place).into());
    let text = file.text().map_err(Unreadable::Damaged)?;
    if let Some(word) = stray_word(text) {
        let why = format!("`{}` is no value: write `true`, `false`, `()`, or a string in quotes", word.text);
        return Err(damaged(why, place_at(file, text, word.offset)));
    }
    if read.state_version == 0 {
        return Err(damaged("`state_version` is 0".into(), file.place(1, 1)));
    }
    let mut store = Store::default();
    store.pack_version = read.pack_version;
    store.state_version = read.state_version;
    store.initialised = read.initialised;
    store.recorded = true;
    for (key, value) in read.data.0 {
        store.insert(key, value);
    }
    for event in read.scheduled {
        let (slot, booking) = event.into_booking();
        if let Some(key) = booking.key.as_ref().filter(|key| store.schedule.slot_of(key).is_some()) {
            return Err(damaged(format!("two scheduled events have the key {key:?}"), file.place_of_quoted(key)));
        }
        // Format 1 has no turns, and an event that was added by hand need not have one.
        store.schedule.insert(slot.max(store.schedule.free_slot(slot.at)), booking);
    }
    task_format::read(read.tasks, read.task_code, read.task_turns, &mut store.tasks)
        .map_err(|(why, key)| damaged(why, file.place_of_quoted(&key)))?;
    Ok(store)
}

pub(super) fn read_world(file: &SourceFile) -> Result<Record, Unreadable> {
    let WorldFile { clock, ticks, seed, random, packs, host_version, host, .. } =
        parse(file, |read: &WorldFile| read.format)?;
    let host = host.map(|raw| HostText { version: host_version, text: raw.trim().get_ron().into() });
    Ok(Record { clock: clock.0, ticks, seed, random, packs, host })
}

/// The `pack_version` of a pack's file, without parsing its data.
pub(super) fn read_pack_version(file: &SourceFile) -> Option<String> {
    let mut from_the_field = tokens(file.text().ok()?).skip_while(|token| token.text != "pack_version");
    ron::from_str(from_the_field.nth(2)?.text).ok()
}

/// The place of the byte at `offset` in the file's `text`.
pub(super) fn place_at(file: &SourceFile, text: &str, offset: usize) -> Place {
    let before = &text[..offset];
    let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
    file.place(before.matches('\n').count() + 1, column)
}

/// RON takes any unknown word, such as `True` or `null`, for the name of a unit, and so for `()`.
fn stray_word(text: &str) -> Option<Token<'_>> {
    const KNOWN: [&str; 10] = ["true", "false", "Some", "None", "inf", "inff32", "inff64", "NaN", "NaNf32", "NaNf64"];
    let mut inside = tokens(text).skip_while(|token| !token.opens()).peekable();
    while let Some(token) = inside.next() {
        let is_field = inside.peek().is_some_and(|next| next.text == ":");
        if token.is_word() && !is_field && !KNOWN.contains(&token.text) || token.text == ".." {
            return Some(token);
        }
    }
    None
}

pub(super) fn parse<T: DeserializeOwned>(file: &SourceFile, format_of: impl Fn(&T) -> u32) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let text = file.text().map_err(Unreadable::Damaged)?;
    let (parsed, format) = stacker::maybe_grow(2 << 20, 4 << 20, || {
        let parsed = options().from_str::<T>(text);
        let format = match &parsed {
            Ok(read) => Some(format_of(read)),
            // A later format may have other fields.
            Err(_) => options().from_str::<Header>(text).ok().map(|header| header.format),
        };
        (parsed, format)
    });
    if let Some(format) = format.filter(|format| *format > FORMAT) {
        let message = format!("this save has format {format}, which is newer than this program's {FORMAT}");
        return Err(Unreadable::Foreign(Diagnostic::error(message).at(file.place(1, 1)).into()));
    }
    parsed.map_err(|error| {
        let place = file.place(error.span.start.line, error.span.start.col);
        Unreadable::Damaged(Diagnostic::error(error.code.to_string()).at(place).into())
    })
}

impl<'a> Event<&'a Value> {
    pub fn of(slot: Slot, booking: &'a Booking) -> Self {
        let Scheduled { event, payload } = &booking.scheduled;
        Self { at: Seconds(slot.at), turn: slot.turn, key: booking.key.clone(), event: event.clone(), payload }
    }
}

impl Event<Value> {
    pub fn into_booking(self) -> (Slot, Booking) {
        let scheduled = Scheduled { event: self.event, payload: self.payload };
        (Slot { at: self.at.0, turn: self.turn }, Booking { key: self.key, scheduled })
    }
}

/// A time as a decimal number of seconds. It is exact, whereas an `f64` loses nanoseconds within months.
#[derive(Clone, Copy)]
pub(super) struct Seconds(pub Duration);

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nanoseconds = format!("{:09}", self.0.subsec_nanos());
        let text = format!("{}.{:0<1}", self.0.as_secs(), nanoseconds.trim_end_matches('0'));
        RawValue::from_ron(&text).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let text = raw.trim().get_ron();
        let exact = || {
            let (whole, fraction) = text.split_once('.').filter(|(_, fraction)| fraction.len() <= 9)?;
            Some(Duration::new(whole.parse().ok()?, format!("{fraction:0<9}").parse().ok()?))
        };
        let rounded = || Duration::try_from_secs_f64(ron::from_str(text).ok()?).ok();
        exact().or_else(rounded).map(Self).ok_or_else(|| de::Error::custom(format!("{text} is not a time")))
    }
}

/// A store's data. Unlike a plain map, it refuses a key that is given twice.
struct Entries(BTreeMap<String, Value>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(BTreeMap::new()))
    }
}

impl<'de> de::Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            if self.0.contains_key(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            self.0.insert(key, entries.next_value()?);
        }
        Ok(self)
    }
}
