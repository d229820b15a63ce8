//! `settings.ron`.

use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Key, Map, Value};
use serde::de::IgnoredAny;

use super::edit::{List, quoted};
use super::{is_blank, text_or};
use crate::data;
use crate::pack::{Name, read_ron};
use crate::source::{Choices, SourceFile};
use crate::store::{self, HostTypes, tokens};

/// The values that a player has chosen, by full name. They need not fit their settings.
#[derive(Clone, Default)]
pub(crate) struct ChosenSettings {
    pub values: Map,
    file: Option<Arc<SourceFile>>,
}

impl ChosenSettings {
    /// Those in `file`, and those of `choices` that are in no file.
    pub fn read(file: Option<&Arc<SourceFile>>, choices: &Choices) -> Result<Self, Box<Diagnostic>> {
        let mut values = read(file.map(Arc::as_ref))?;
        for (name, text) in choices.settings_of_this_run.iter().chain(&*choices.unsaved_settings) {
            values.insert(&Key::new(name), data::ron(&SourceFile::new(name, text))?);
        }
        Ok(Self { values, file: file.cloned() })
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

pub(super) fn read(file: Option<&SourceFile>) -> Result<Map, Box<Diagnostic>> {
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

/// A host may have a file of this name for itself. One that holds a struct has no setting of a pack in it.
pub(crate) fn is_the_hosts_own(file: &SourceFile) -> bool {
    let opening = file.text().ok().and_then(|text| tokens(text).find(|token| token.opens()));
    opening.is_some_and(|token| token.text == "(") && read_ron::<IgnoredAny>(file).is_ok()
}

pub(crate) fn to_ron(value: &Value) -> Result<String, String> {
    let value = store::Value::of(value, &HostTypes::default()).map_err(|unsavable| format!("it {}", unsavable.why))?;
    ron::to_string(&value.without_vectors()).map_err(|error| error.to_string())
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

/// The text of `file` without the settings that have these names.
pub(crate) fn without_settings<'a>(
    file: Option<&SourceFile>,
    names: impl Iterator<Item = &'a Name>,
) -> Result<String, Box<Diagnostic>> {
    read(file)?;
    let mut text = text_or(file, "{\n}\n");
    for name in names {
        if let Some(entry) = List::at(&text, 0).find(&text, name) {
            entry.remove(&mut text);
        }
    }
    Ok(text)
}
