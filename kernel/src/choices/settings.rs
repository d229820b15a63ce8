//! `settings.ron`.

use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Key, Map, Value};

use super::edit::{List, quoted};
use super::{is_blank, text_or};
use crate::data;
use crate::source::{Choices, SourceFile};
use crate::store::{self, HostTypes, tokens};

/// The values that a player has chosen, by full name. They need not fit their settings.
#[derive(Clone, Default)]
pub(crate) struct ChosenSettings {
    pub values: Map,
    file: Option<Arc<SourceFile>>,
}

impl ChosenSettings {
    pub fn read(choices: &Choices) -> Result<Self, Box<Diagnostic>> {
        let mut values = read(choices.settings.as_deref())?;
        for (name, text) in &*choices.unsaved_settings {
            values.insert(&Key::new(name), data::ron(&SourceFile::new(name, text))?);
        }
        Ok(Self { values, file: choices.settings.clone() })
    }

    /// A warning at the place where the file has `name`.
    pub fn warning(&self, name: &str, message: String) -> Diagnostic {
        Diagnostic::warning(message).with_place(self.file.as_ref().map(|file| file.place_of_quoted(name).into()))
    }

    /// Whether the choice for `name` is another in `other`.
    pub fn differs(&self, other: &Self, name: &str) -> bool {
        match (self.values.get(name), other.values.get(name)) {
            (Some(one), Some(another)) => !one.is_identical(another),
            (one, another) => one.is_some() != another.is_some(),
        }
    }
}

fn read(file: Option<&SourceFile>) -> Result<Map, Box<Diagnostic>> {
    let Some(file) = file.filter(|file| !is_blank(file)) else { return Ok(Map::new()) };
    let help = "this file holds names and values in curly brackets: `{ \"caravan:hard\": true }`";
    let value = data::ron(file).map_err(|mut problem| {
        problem.help.get_or_insert_with(|| help.into());
        problem
    })?;
    let first = tokens(file.text()?).next();
    match value {
        Value::Map(values) if first.is_some_and(|first| first.text == "{") => Ok(values),
        _ => {
            let place = file.place_at(first.map_or(0, |first| first.offset));
            Err(Diagnostic::error(with_help("expected `{`", help)).at(place).into())
        }
    }
}

pub(crate) fn to_ron(value: &Value) -> Result<String, String> {
    let value = store::Value::of(value, &HostTypes::default()).map_err(|unsavable| format!("it {}", unsavable.why))?;
    ron::to_string(&value).map_err(|error| error.to_string())
}

/// The text of `file` with the setting `name` set to `value`, which is in RON.
pub(crate) fn with_setting(file: Option<&SourceFile>, name: &str, value: &str) -> Result<String, Box<Diagnostic>> {
    read(file)?;
    let mut text = text_or(file, "{\n}\n");
    let entries = List::at(&text, 0);
    match entries.find(&text, name) {
        Some(entry) => text.replace_range(entry.value.clone(), value),
        None => entries.push(&mut text, &format!("{}: {value}", quoted(name)), None),
    }
    Ok(text)
}
