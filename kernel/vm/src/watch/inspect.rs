//! The open calls of a machine that stands still, and their values.

use std::sync::Arc;

use crate::diagnostic::Place;
use crate::{File, Site, Value};

/// A script's value, which can be looked into part by part, however large it is.
#[derive(Clone, Debug)]
pub struct Inspected(pub Value);

/// An open call.
pub struct WatchedCall {
    pub file: Arc<File>,
    pub(crate) function: u32,
    pub(crate) pc: u32,
    /// Those that are in sight, outermost first.
    pub variables: Vec<WatchedVariable>,
}

pub struct WatchedVariable {
    pub name: rhai::ImmutableString,
    /// A shared one is its cell.
    pub value: Value,
    /// Where in the machine's stack a new value would go. `None` if it cannot be given one there.
    pub(crate) slot: Option<usize>,
}

impl WatchedCall {
    pub fn name(&self) -> &str {
        &self.file.program.function(self.function).name
    }

    pub fn place(&self) -> Place {
        Site(self.file.program.source.clone(), self.file.program.code.positions[self.pc as usize]).place()
    }

    /// The top-level constants of its file that have run.
    pub fn constants(&self) -> Vec<(String, Inspected)> {
        let all = self.file.program.constants.iter().zip(&self.file.constants);
        all.filter_map(|(constant, value)| Some((constant.name.to_string(), Inspected(value.get()?.clone())))).collect()
    }
}

impl Inspected {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Shared(cell) => Self(cell.get().unwrap_or_else(|| cell.contents().clone())),
            other => Self(other.clone()),
        }
    }

    /// As a script would write it, cut off after about so many bytes.
    pub fn render(&self, longest: usize) -> String {
        self.0.render(longest)
    }

    /// As `print` shows it: a string has no quotes.
    pub fn text(&self, longest: usize) -> String {
        match self.0.as_text() {
            Some(text) => text[..text.floor_char_boundary(longest)].to_owned(),
            None => self.render(longest),
        }
    }

    /// Such as `int` or `map`.
    pub fn type_name(&self) -> &'static str {
        self.0.type_name()
    }

    /// `None` unless it is a bool.
    pub fn as_bool(&self) -> Option<bool> {
        self.0.as_bool()
    }

    /// Whether it is `()`.
    pub fn is_unit(&self) -> bool {
        self.0.is_unit()
    }

    /// How many items an array has, or how many fields a map or a vector. 0 for all else.
    pub fn count_parts(&self) -> usize {
        match &self.0 {
            Value::Array(items) => items.len(),
            Value::Map(map) => map.len(),
            other => other.as_vector().map_or(0, |vector| vector.parts().len()),
        }
    }

    /// Up to `count` of those, from the one at `start` on, each with its index or its name.
    pub fn parts(&self, start: usize, count: usize) -> Vec<(String, Self)> {
        match &self.0 {
            Value::Array(items) => {
                let items = items.iter().enumerate().skip(start).take(count);
                items.map(|(index, item)| (index.to_string(), Self(item.clone()))).collect()
            }
            Value::Map(map) => {
                let fields = map.iter().skip(start).take(count);
                fields.map(|(key, value)| (key.text().to_string(), Self(value.clone()))).collect()
            }
            other => {
                let parts = other.as_vector().map(|vector| vector.parts().to_vec()).unwrap_or_default();
                let parts = ["x", "y", "z"].into_iter().zip(parts).skip(start).take(count);
                parts.map(|(axis, part)| (axis.into(), Self(f64::from(part).into()))).collect()
            }
        }
    }
}
