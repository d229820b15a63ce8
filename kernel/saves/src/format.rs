//! The text of a world's RON files, as `docs/reference/formats.md` describes it. It reads every format so far.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::{SortedMap, SortedSet};
use ron::ser::PrettyConfig;
use ron::value::RawValue;
use serde::de::{self, DeserializeOwned, IgnoredAny, MapAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::task_format::{self, LAST_TURN, TaskCode, TaskEntries};
use crate::{Booking, Header, HostText, PackSave, Problem, Record, Slot, Text, Token, Unreadable, Value, tokens};

const NEWEST_FORMAT: u32 = 3;
/// What is written unless a file needs more, so that an earlier release can still open it.
pub(crate) const PLAIN_FORMAT: u32 = 2;
/// How many arrays and maps a value may have inside one another.
pub const DEEPEST: usize = 64;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(serialize = "Data: Serialize, V: Value"))]
#[serde(bound(deserialize = "Data: DeserializeOwned, V: Value"))]
struct PackFile<Data, V> {
    format: u32,
    pack_version: Arc<str>,
    state_version: u32,
    initialised: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    init_failed_in: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scheduled: Vec<Event<V>>,
    #[serde(default, skip_serializing_if = "is_default")]
    task_turns: u64,
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    tasks: TaskEntries<V>,
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    task_code: TaskCode,
    data: Data,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Event<Payload> {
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
    #[serde(default, skip_serializing_if = "SortedMap::is_empty")]
    random: SortedMap<Arc<str>, u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    packs: Arc<SortedMap<String, String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    earlier_packs: Arc<SortedSet<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host_version: Option<u32>,
    /// As `host`.
    #[serde(default, skip_serializing)]
    entities: Option<IgnoredAny>,
    /// It is written and taken as text, since RON would parse a raw value once more, and less deeply.
    #[serde(default, skip_serializing)]
    host: Option<IgnoredAny>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// RON counts more than one level for each array or map.
const MOST_LEVELS: usize = 4 * DEEPEST + 32;

pub(crate) fn options() -> ron::Options {
    ron::Options::default().with_recursion_limit(MOST_LEVELS)
}

/// Deep values stay on one line, so that indentation cannot outgrow the data.
pub(crate) fn pretty() -> PrettyConfig {
    PrettyConfig::new().new_line("\n").depth_limit(3).compact_arrays(true)
}

/// RON escapes a line break in a string, but writes one that is a character as it is.
pub(crate) fn escape_line_breaks(text: String) -> String {
    if text.contains("'\n'") || text.contains("'\r'") {
        return text.replace("'\n'", "'\\n'").replace("'\r'", "'\\r'");
    }
    text
}

/// The oldest format that has room for all of this.
pub(crate) fn format_for<V: Value>(
    header: &Header,
    data: &SortedMap<Arc<str>, V>,
    events: &[Event<V>],
    tasks: &TaskEntries<V>,
) -> u32 {
    let needs_more = header.init_failed_in.is_some()
        || data.values().chain(events.iter().map(|event| &event.payload)).any(V::needs_format_3)
        || tasks.values().any(|task| task.needs_format_3());
    if needs_more { 3 } else { PLAIN_FORMAT }
}

/// Likewise.
pub(crate) fn format_for_record(record: &Record) -> u32 {
    if record.earlier_packs.is_empty() && record.entities.is_none() { PLAIN_FORMAT } else { 3 }
}

/// The text of a pack's file.
///
/// # Errors
/// A value cannot be serialised.
pub fn write_pack<V: Value>(save: &PackSave<V>) -> Result<String, String> {
    let (tasks, task_code) = task_format::write(save.tasks.iter());
    let Header { pack_version, state_version, initialised, init_failed_in, task_turns } = save.header.clone();
    let scheduled = Vec::from_iter(save.scheduled.iter().map(Event::of));
    let file = PackFile {
        format: format_for(&save.header, &save.data, &scheduled, &tasks),
        pack_version,
        state_version,
        initialised,
        init_failed_in,
        scheduled,
        task_turns,
        tasks,
        task_code,
        data: &save.data,
    };
    let text = options().to_string_pretty(&file, pretty()).map_err(|error| error.to_string())?;
    Ok(escape_line_breaks(text) + "\n")
}

/// The text of a world's own file.
///
/// # Errors
/// RON refuses it.
pub fn write_record(record: &Record) -> Result<String, String> {
    let file = WorldFile {
        format: format_for_record(record),
        clock: Seconds(record.clock),
        ticks: record.ticks,
        seed: record.seed,
        random: record.random.clone(),
        packs: record.packs.clone(),
        earlier_packs: record.earlier_packs.clone(),
        host_version: record.host.as_ref().and_then(|host| host.version),
        entities: None,
        host: None,
    };
    let text = options().to_string_pretty(&file, pretty()).map_err(|error| error.to_string())?;
    let mut text = text.trim_end_matches(')').to_owned();
    for (field, state) in [("entities", &record.entities), ("host", &record.host)] {
        text.extend(state.iter().map(|state| format!("    {field}: Some({}),\n", state.text)));
    }
    Ok(text + ")\n")
}

/// What a pack's file holds.
///
/// # Errors
/// It is damaged, or of a later release.
pub fn read_pack<V: Value>(file: &Text) -> Result<PackSave<V>, Unreadable> {
    let read: PackFile<Entries<V>, V> = parse(file, |read: &PackFile<_, _>| read.format)?;
    let damaged = |why: String, place| Unreadable::Damaged(Problem::error(why).at(place));
    if let Some(word) = stray_word(file.get()?) {
        let why = format!("`{}` is no value: write `true`, `false`, `()`, or a string in quotes", word.text);
        return Err(damaged(why, file.place_at(word.offset)));
    }
    if read.state_version == 0 {
        return Err(damaged("`state_version` is 0".into(), file.place(1, 1)));
    }
    let (mut scheduled, mut keys) = (SortedMap::new(), SortedSet::new());
    for (slot, booking) in read.scheduled.into_iter().map(Event::into_booking) {
        if let Some(key) = booking.key.as_ref().filter(|key| !keys.insert(String::clone(key))) {
            return Err(damaged(format!("two scheduled events have the key {key:?}"), file.place_of_quoted(key)));
        }
        // Format 1 has no turns, and an event that was added by hand need not have one.
        scheduled.insert(slot.max(Slot::after(&scheduled, slot.at)), booking);
    }
    let tasks =
        task_format::read(read.tasks, read.task_code).map_err(|(key, why)| damaged(why, file.place_of_quoted(&key)))?;
    let task_turns = tasks.values().map(|task| task.turn).fold(read.task_turns.min(LAST_TURN), u64::max);
    let PackFile { pack_version, state_version, initialised, init_failed_in, .. } = read;
    let header = Header { pack_version, state_version, initialised, init_failed_in, task_turns };
    Ok(PackSave { header, data: read.data.0, scheduled, tasks })
}

/// What a world's own file holds.
///
/// # Errors
/// It is damaged, or of a later release.
pub fn read_record(file: &Text) -> Result<Record, Unreadable> {
    let WorldFile { clock, ticks, seed, random, packs, earlier_packs, host_version, host, entities, .. } =
        parse(file, |read: &WorldFile| read.format)?;
    let text = file.get()?;
    let state = |field, version| HostText { version, text: field_in(text, field).unwrap_or_default().into() };
    let (host, entities) = (host.map(|_| state("host", host_version)), entities.map(|_| state("entities", Some(1))));
    Ok(Record { clock: clock.0, ticks, seed, random, packs, earlier_packs, host, entities })
}

/// The value of a field, without its `Some`, in a world's file that has parsed.
fn field_in<'a>(text: &'a str, field: &str) -> Option<&'a str> {
    let mut levels = 0;
    let is_elsewhere = |token: &Token| {
        levels += i32::from(token.opens()) - i32::from(token.closes());
        levels != 1 || token.text.trim_start_matches("r#") != field
    };
    let mut value = tokens(text).skip_while(is_elsewhere).skip(2).peekable();
    if value.next_if(|token| token.text == "Some").is_some() {
        value.next();
    }
    let (start, mut depth) = (value.peek()?.offset, 0);
    let last = value.take_while(|token| {
        let is_inside = depth > 0 || !(token.closes() || token.text == ",");
        depth += i32::from(token.opens()) - i32::from(token.closes());
        is_inside
    });
    last.last().map(|last| &text[start..last.offset + last.text.len()])
}

/// The `pack_version` of a pack's file, without parsing its data.
pub fn read_pack_version(file: &Text) -> Option<String> {
    let mut from_the_field = tokens(file.get().ok()?).skip_while(|token| token.text != "pack_version");
    ron::from_str(from_the_field.nth(2)?.text).ok()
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

pub(crate) fn parse<T: DeserializeOwned>(file: &Text, format_of: impl Fn(&T) -> u32) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Start {
        format: u32,
    }
    let text = file.get()?;
    // The host's state is checked by itself, and then has a file around it.
    let options = options().with_recursion_limit(MOST_LEVELS + 8);
    let (parsed, format) = stacker::maybe_grow(2 << 20, 4 << 20, || {
        let parsed = options.from_str::<T>(text);
        let format = match &parsed {
            Ok(read) => Some(format_of(read)),
            // A later format may have other fields.
            Err(_) => options.from_str::<Start>(text).ok().map(|start| start.format),
        };
        (parsed, format)
    });
    if let Some(format) = format.filter(|format| *format > NEWEST_FORMAT) {
        let message = format!("this save has format {format}, which is newer than this program's {NEWEST_FORMAT}");
        return Err(Unreadable::Foreign(Problem::error(message).at(file.place(1, 1))));
    }
    parsed.map_err(|error| {
        let place = file.place(error.span.start.line, error.span.start.col);
        Unreadable::Damaged(Problem::error(error.code.to_string()).at(place))
    })
}

impl<V: Value> Event<V> {
    pub fn of((slot, booking): (&Slot, &Booking<V>)) -> Self {
        let Booking { key, event, payload } = booking.clone();
        Self { at: Seconds(slot.at), turn: slot.turn, key, event, payload }
    }

    pub fn into_booking(self) -> (Slot, Booking<V>) {
        let Self { at, turn, key, event, payload } = self;
        (Slot { at: at.0, turn }, Booking { key, event, payload })
    }
}

/// A time as a decimal number of seconds. It is exact, whereas an `f64` loses nanoseconds within months.
#[derive(Clone, Copy)]
pub(crate) struct Seconds(pub Duration);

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
struct Entries<V>(SortedMap<Arc<str>, V>);

impl<'de, V: Value> Deserialize<'de> for Entries<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(SortedMap::new()))
    }
}

impl<'de, V: Value> de::Visitor<'de> for Entries<V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(key) = entries.next_key::<Arc<str>>()? {
            if self.0.contains_key(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            self.0.insert(key, entries.next_value()?);
        }
        Ok(self)
    }
}
