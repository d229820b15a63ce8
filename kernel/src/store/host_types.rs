//! Values of the host's types inside stores.
//!
//! A store never holds the host's value itself, but its text. So what a script gets back is the same
//! before and after a restart, and a save keeps a value that today's host cannot read.

use std::any::TypeId;
use std::panic::catch_unwind;
use std::sync::Arc;

use rekindle_vm::diagnostic::{panic_text, with_help};
use rekindle_vm::{SavedHostValue, Value};
use rhai::Dynamic;
use serde::Serialize;
use serde::de::DeserializeOwned;

use rekindle_saves::{bare_newtypes, read_whole};

/// The host's types that scripts may store.
#[derive(Default)]
pub(crate) struct HostTypes(Vec<HostType>);

struct HostType {
    id: TypeId,
    /// What saves know it by.
    name: Arc<str>,
    write: fn(&Dynamic) -> Result<String, String>,
    read: fn(&str) -> Result<Value, String>,
}

impl HostTypes {
    /// `false` if the name or the type is taken.
    pub fn add<T: Serialize + DeserializeOwned + PartialEq + Clone + Send + Sync + 'static>(
        &mut self,
        name: &str,
    ) -> bool {
        let id = TypeId::of::<T>();
        let is_free = !self.0.iter().any(|known| known.id == id || *known.name == *name);
        if is_free {
            let read = |text: &str| read::<T>(text).map(Value::foreign);
            self.0.push(HostType { id, name: name.into(), write: write::<T>, read });
        }
        is_free
    }

    /// What a store holds in place of `value`. `None` if it is of none of these types.
    pub(super) fn save(&self, value: &Dynamic) -> Option<Result<SavedHostValue, String>> {
        // A migration passes on what the host could not read.
        if let Some(saved) = value.read_lock::<SavedHostValue>() {
            return Some(Ok(saved.clone()));
        }
        let known = self.0.iter().find(|known| known.id == value.type_id())?;
        Some((known.write)(value).map(|text| SavedHostValue { type_name: known.name.clone(), text: text.into() }))
    }

    /// What stands for a value of one of these types in a checksum, whether a store holds it or a variable.
    pub fn text_of(&self, value: &Dynamic) -> Option<String> {
        self.save(value)?.ok().map(|saved| format!("{} {}", saved.type_name, saved.text))
    }

    /// As [`text_of`](Self::text_of), for a value in a store.
    pub fn saved_text_of(value: &Dynamic) -> Option<String> {
        Self::default().text_of(value)
    }

    /// A value from a store, with the host's own values in it. It fails for one that the host cannot read.
    pub fn revive(&self, stored: Value) -> Result<Value, String> {
        let mut problem = None;
        let value = self.revive_parts(stored, &mut problem);
        problem.map_or(Ok(value), Err)
    }

    /// As [`revive`](Self::revive), but what the host cannot read stays as it is saved.
    pub fn revive_what_fits(&self, stored: Value) -> Value {
        self.revive_parts(stored, &mut None)
    }

    fn revive_parts(&self, stored: Value, problem: &mut Option<String>) -> Value {
        match &stored {
            _ if stored.is_data() => stored,
            Value::Array(items) => {
                Value::Array(items.iter().map(|item| self.revive_parts(item.clone(), problem)).collect())
            }
            Value::Map(map) => Value::Map(
                map.iter().map(|(key, item)| (key.clone(), self.revive_parts(item.clone(), problem))).collect(),
            ),
            _ => {
                let Some(SavedHostValue { type_name, text }) = stored.as_foreign() else { return stored };
                let known = self.0.iter().find(|known| known.name == type_name);
                let read =
                    known.ok_or_else(|| "this host has no such type".to_owned()).and_then(|known| (known.read)(&text));
                read.unwrap_or_else(|why| {
                    let help = "it stays in the save until it is replaced or removed";
                    problem
                        .get_or_insert_with(|| with_help(format!("a saved {type_name} cannot be read: {why}"), help));
                    stored
                })
            }
        }
    }
}

fn write<T: Serialize + DeserializeOwned + PartialEq + Clone + 'static>(value: &Dynamic) -> Result<String, String> {
    let value = value.read_lock::<T>().ok_or("it is in use")?;
    let text = bare_newtypes().to_string(&*value).map_err(|error| error.to_string())?;
    match read::<T>(&text) {
        Ok(back) if back == *value => Ok(text),
        Ok(_) => Err("it would not read back as the same value".into()),
        Err(why) => Err(format!("it would not read back: {why}")),
    }
}

fn read<T: Serialize + DeserializeOwned>(text: &str) -> Result<T, String> {
    let read = catch_unwind(|| read_whole(text).map_err(|error| error.code.to_string()));
    read.unwrap_or_else(|panic| Err(format!("serde panicked: {}", panic_text(&*panic))))
}
