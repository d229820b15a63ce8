//! The text of save files, as `docs/saves.md` describes it.

use std::collections::BTreeMap;
use std::time::Duration;

use ron::ser::PrettyConfig;
use ron::value::RawValue;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::value::DEEPEST;
use super::{Scheduled, Store, Value};
use crate::diagnostic::{Diagnostic, Place};
use crate::source::SourceFile;

const FORMAT: u32 = 1;

/// Why a file cannot be used.
pub(super) enum Unreadable {
    /// It is not a save. The previous copy may stand in.
    Damaged(Box<Diagnostic>),
    /// It may well be sound, so it has to be left alone.
    Foreign(Box<Diagnostic>),
}

/// The world's own file.
#[derive(Clone, Default)]
pub(super) struct WorldState {
    pub clock: Duration,
    pub host: Option<Box<RawValue>>,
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
    data: Data,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Event<Payload> {
    at: f64,
    event: String,
    payload: Payload,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WorldFile {
    format: u32,
    clock: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

fn options() -> ron::Options {
    // RON counts more than one level for each array or map.
    ron::Options::default().with_recursion_limit(4 * DEEPEST + 16)
}

/// Deep values stay on one line, so that indentation cannot outgrow the data.
fn pretty() -> PrettyConfig {
    PrettyConfig::new().new_line("\n").depth_limit(3).compact_arrays(true)
}

pub(super) fn write_host<T: Serialize>(state: &T) -> Result<Box<RawValue>, String> {
    let text = options().to_string_pretty(state, pretty()).map_err(|error| error.to_string())?;
    RawValue::from_boxed_ron(text.replace('\n', "\n    ").into()).map_err(|error| error.to_string())
}

pub(super) fn write_store(store: &Store) -> Result<String, ron::Error> {
    let scheduled = store.scheduled.iter();
    let file = PackFile {
        format: FORMAT,
        pack_version: store.pack_version.clone(),
        state_version: store.state_version,
        initialised: store.initialised,
        scheduled: scheduled
            .map(|((at, _), it)| Event { at: at.as_secs_f64(), event: it.event.clone(), payload: &it.payload })
            .collect(),
        data: store.data.iter().collect::<BTreeMap<_, _>>(),
    };
    Ok(options().to_string_pretty(&file, pretty())? + "\n")
}

pub(super) fn write_world(state: &WorldState) -> Result<String, ron::Error> {
    let file = WorldFile { format: FORMAT, clock: state.clock.as_secs_f64(), host: state.host.clone() };
    Ok(options().to_string_pretty(&file, pretty())? + "\n")
}

pub(super) fn read_store(file: &SourceFile) -> Result<Store, Unreadable> {
    let read: PackFile<Value, Value> = parse(file, |read: &PackFile<_, _>| read.format)?;
    let damaged = |why: &str| Unreadable::Damaged(Diagnostic::error(why).at(file.place(1, 1)).into());
    let Value::Map(data) = read.data else { return Err(damaged("`data` is not a map")) };
    if read.state_version == 0 {
        return Err(damaged("`state_version` is 0"));
    }
    let mut store = Store::default();
    (store.pack_version, store.state_version) = (read.pack_version, read.state_version);
    (store.initialised, store.recorded) = (read.initialised, true);
    data.into_iter().for_each(|(key, value)| store.insert(key, value));
    for Event { at, event, payload } in read.scheduled {
        store.schedule(seconds(at, file)?, Scheduled { event, payload });
    }
    Ok(store)
}

pub(super) fn read_world(file: &SourceFile) -> Result<WorldState, Unreadable> {
    let read = parse(file, |read: &WorldFile| read.format)?;
    Ok(WorldState { clock: seconds(read.clock, file)?, host: read.host.map(RawValue::trim_boxed) })
}

/// Where in a world's own file the host's state stops fitting `T`.
pub(super) fn misfit<T: DeserializeOwned>(file: &SourceFile) -> Option<Place> {
    #[derive(Deserialize)]
    struct Typed<T> {
        #[serde(rename = "host")]
        _host: Option<T>,
    }
    let start = options().from_str::<Typed<T>>(file.text().ok()?).err()?.span.start;
    Some(file.place(start.line, start.col))
}

fn seconds(time: f64, file: &SourceFile) -> Result<Duration, Unreadable> {
    let damaged =
        |_| Unreadable::Damaged(Diagnostic::error(format!("{time} is not a time")).at(file.place(1, 1)).into());
    Duration::try_from_secs_f64(time).map_err(damaged)
}

fn parse<T: DeserializeOwned>(file: &SourceFile, format_of: impl Fn(&T) -> u32) -> Result<T, Unreadable> {
    let text = file.text().map_err(Unreadable::Damaged)?;
    let parsed = stacker::maybe_grow(2 << 20, 4 << 20, || options().from_str::<T>(text));
    let format = match &parsed {
        Ok(read) => Some(format_of(read)),
        // A later format may have other fields.
        Err(_) => options().from_str::<Header>(text).ok().map(|header| header.format),
    };
    if let Some(format) = format.filter(|format| *format > FORMAT) {
        let message = format!("this save has format {format}, which is newer than this program's {FORMAT}");
        return Err(Unreadable::Foreign(Diagnostic::error(message).at(file.place(1, 1)).into()));
    }
    parsed.map_err(|error| {
        let place = file.place(error.span.start.line, error.span.start.col);
        Unreadable::Damaged(Diagnostic::error(error.code.to_string()).at(place).into())
    })
}
