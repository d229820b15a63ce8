//! A player's setting, as a pack declares it.

use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Map, Value};
use rhai::Dynamic;
use serde::Serialize;

use super::Name;
use super::check::{Checker, Path};
use super::declare::{Mentions, field};
use super::shape::{Field, Shape};
use crate::convert::{Spare, from_script};
use crate::pack::PackId;

/// Whether there is a definition of this kind with this id.
type Exists<'a> = &'a dyn Fn(&str, &str) -> bool;

pub(crate) struct Setting {
    /// With its pack: `caravan:hard`.
    pub name: Name,
    /// The same under each id that its pack replaces.
    earlier_names: Vec<Name>,
    field: Field,
}

/// A setting of a running pack, with all that a menu needs to show it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SettingInfo {
    /// With its pack: `caravan:hard`.
    pub name: String,
    /// What it does, as its author put it.
    pub about: String,
    /// What it can be set to.
    pub takes: SettingType,
    /// What it is now.
    pub value: serde_json::Value,
    /// What it is until the player chooses.
    pub fallback: serde_json::Value,
}

/// What a setting can be set to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SettingType {
    /// On or off.
    Bool,
    /// A whole number in this range.
    Int(std::ops::RangeInclusive<i64>),
    /// A number in this range, whose ends may be infinite.
    Float(std::ops::RangeInclusive<f64>),
    /// Any text.
    Text,
    /// One of these words.
    OneOf(Vec<String>),
    /// Something else, described in words.
    Other(String),
}

impl Setting {
    pub fn declare(
        name: Name,
        earlier_ids: &[PackId],
        declaration: &Dynamic,
    ) -> Result<(Self, Mentions<'static>), String> {
        let mut mentions = Mentions::default();
        let field = field(&name, declaration, &mut mentions)?;
        if field.required {
            return Err(with_help("it has no `fallback`", "that is its value until the player chooses another"));
        }
        let short = name.split_once(':').map_or(&*name, |(_, short)| short);
        let earlier_names = earlier_ids.iter().map(|id| format!("{id}:{short}").into()).collect();
        Ok((Self { name, earlier_names, field }, mentions))
    }

    /// Those under which a player's choice counts, the best first.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        std::iter::once(&self.name).chain(&self.earlier_names)
    }

    pub fn fallback(&self) -> Value {
        self.field.fallback.clone().unwrap_or_default()
    }

    /// `value` as the setting holds it, or why it cannot.
    pub fn fit(&self, value: &Value, exists: Exists) -> Result<Value, String> {
        if value.is_unit() && self.field.fallback.is_none() {
            return Ok(Value::Unit);
        }
        let value = match (&self.field.shape, value) {
            (Shape::Int(..), Value::Float(number)) if number.get() as i32 as f64 == number.get() => {
                &Value::Int(number.get() as i64)
            }
            _ => value,
        };
        let named = SortedMap::new();
        let mut checker = Checker::new(&named, &[], false);
        let fitted = checker.value(&self.field.shape, value, Path::Top);
        let misfit = checker.problems.into_iter().next().map(|problem| problem.message);
        let dangling = checker.references.iter().find(|it| !exists(&it.kind, &it.id));
        match misfit.or(dangling.map(|it| format!("there is no {} `{}`", it.kind, it.id))) {
            Some(why) => Err(format!("the setting `{}`: {why}", self.name)),
            None => Ok(fitted.unwrap_or_else(|| value.clone())),
        }
    }

    /// What scripts read, given the player's choices.
    pub fn value(&self, choices: &Map, exists: Exists) -> Value {
        let chosen = self.names().find_map(|name| choices.get(name));
        chosen.and_then(|chosen| self.fit(chosen, exists).ok()).unwrap_or_else(|| self.fallback())
    }

    pub fn info(&self, value: &Value) -> SettingInfo {
        let json = |value: &Value| from_script(&value.without_vectors(), Spare::Ignored).unwrap_or_default();
        let takes = match &self.field.shape {
            Shape::Bool => SettingType::Bool,
            Shape::Int(low, high) => SettingType::Int(*low..=*high),
            Shape::Float(low, high) => SettingType::Float(*low..=*high),
            Shape::Text => SettingType::Text,
            Shape::Word(words) => SettingType::OneOf(words.clone()),
            other => SettingType::Other(other.to_string()),
        };
        let (name, about) = (self.name.to_string(), self.field.about.clone());
        SettingInfo { name, about, takes, value: json(value), fallback: json(&self.fallback()) }
    }
}

impl std::fmt::Display for SettingType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool => Shape::Bool.fmt(f),
            Self::Int(range) => Shape::Int(*range.start(), *range.end()).fmt(f),
            Self::Float(range) => Shape::Float(*range.start(), *range.end()).fmt(f),
            Self::Text => Shape::Text.fmt(f),
            Self::OneOf(words) => Shape::Word(words.clone()).fmt(f),
            Self::Other(words) => f.write_str(words),
        }
    }
}
