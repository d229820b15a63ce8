//! Script values as JSON and back, and JSON files as people save them.

use std::fmt::Display;
use std::io::{Read, Write};
use std::path::Path;

use rekindle::extension::{SourceFile, render, replace_file};
use rekindle::rhai;
use rekindle::rhai::Dynamic;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::strict_json::UniqueKeys;

/// Well inside the depth that a JSON parser will read back.
const DEEPEST: usize = 70;
/// A replay's context holds a whole world.
const LARGEST_FILE: u64 = 512 << 20;

/// A vector becomes an array. What JSON has no form for becomes the text that a script would print.
pub(crate) fn from_script(value: &Dynamic) -> Value {
    fn convert(value: &Dynamic, room: usize) -> Value {
        if let Some(items) = value.as_array_ref().ok().filter(|_| room > 0) {
            items.iter().map(|item| convert(item, room - 1)).collect()
        } else if let Some(map) = value.as_map_ref().ok().filter(|_| room > 0) {
            map.iter().map(|(key, item)| (key.to_string(), convert(item, room - 1))).collect()
        } else if let Some(parts) = parts_of_vector(value) {
            parts
        } else if let Ok(text) = value.as_immutable_string_ref() {
            text.as_str().into()
        } else {
            let simple = value.as_int().map(Value::from).or_else(|_| value.as_bool().map(Value::from));
            let simple = simple.or_else(|_| value.as_char().map(|letter| letter.to_string().into()));
            let float = || value.as_float().ok().filter(|number| number.is_finite()).map(Value::from);
            let nothing = || value.is_unit().then_some(Value::Null);
            simple.ok().or_else(float).or_else(nothing).unwrap_or_else(|| render(value, crate::text::LONGEST).into())
        }
    }
    convert(value, DEEPEST)
}

/// Each has the fewest digits that give the same `f32` again.
fn parts_of_vector(value: &Dynamic) -> Option<Value> {
    let flat = value.read_lock::<[f32; 2]>().map(|parts| parts.to_vec());
    let parts = flat.or_else(|| value.read_lock::<[f32; 3]>().map(|parts| parts.to_vec()))?;
    parts.iter().map(|part| part.to_string().parse().ok().and_then(serde_json::Number::from_f64)).collect()
}

pub(crate) fn to_script(value: &Value) -> Dynamic {
    rhai::serde::to_dynamic(value).unwrap_or_default()
}

pub(crate) fn of(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// A file's text, decoded as a pack's is. `None` if there is no such file.
pub(crate) fn read_text(path: &Path, shown: &str) -> Result<Option<SourceFile>, Error> {
    let failed = |error| Error::io("read", path, error);
    let file = match std::fs::File::open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        file => file.map_err(failed)?,
    };
    if file.metadata().map_err(failed)?.len() > LARGEST_FILE {
        return Err(Error::io("read", path, format!("it is larger than the limit of {} MiB", LARGEST_FILE >> 20)));
    }
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE).read_to_end(&mut bytes).map_err(failed)?;
    Ok(Some(SourceFile::decode(shown.to_owned(), &bytes)))
}

/// `None` if there is no such file.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, shown: &str) -> Result<Option<T>, Error> {
    let Some(file) = read_text(path, shown)? else { return Ok(None) };
    let parsed = crate::parse_json(file.text()?.as_bytes());
    parsed.map(Some).map_err(|error| malformed(&file, &error, error.is_data(), (error.line(), error.column())))
}

/// As [`read`], with comments and trailing commas. It is for files that the harness never writes back.
pub(crate) fn read_handwritten(path: &Path, shown: &str) -> Result<Option<Value>, Error> {
    let Some(file) = read_text(path, shown)? else { return Ok(None) };
    let text = file.text()?;
    let parsed = serde_json_lenient::from_str::<UniqueKeys>(text).and_then(|_| serde_json_lenient::from_str(text));
    parsed.map(Some).map_err(|error| malformed(&file, &error, error.is_data(), (error.line(), error.column())))
}

fn malformed(file: &SourceFile, error: &dyn Display, is_json: bool, (line, bytes): (usize, usize)) -> Error {
    let text = error.to_string();
    let why = text.rsplit_once(" at line ").map_or(&*text, |(why, _)| why);
    let column = file.place(line, 1).text.char_indices().take_while(|(at, _)| *at < bytes).count();
    let message = if is_json { why.to_owned() } else { format!("not valid JSON: {why}") };
    Error::File(file.syntax_error(message, line, column))
}

/// Replaces the file in one step.
pub(crate) fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    replace_file(path, |file| file.write_all(&serde_json::to_vec_pretty(value)?))
        .map_err(|error| Error::io("write", path, error))
}
