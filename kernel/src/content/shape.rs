//! What a field may hold, and the check that a script's value does.

use std::collections::BTreeMap;
use std::fmt;

use rhai::{Dynamic, Map};

use super::Name;
use crate::diagnostic::{unknown, with_help};
use crate::script::{render, type_name};

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Any,
    Bool,
    Int(i64, i64),
    Float(f64, f64),
    Text,
    Word(Vec<String>),
    /// The id of a definition of this kind.
    Ref(Name),
    List(Box<Shape>),
    Dictionary(Box<Shape>),
    Record(Vec<Field>),
    Optional(Box<Shape>),
    Either(Vec<Shape>),
    /// A Rust type that may contain itself.
    Named(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub shape: Shape,
    pub required: bool,
    pub fallback: Option<Dynamic>,
    pub about: String,
}

/// A field's claim that a definition exists, which is checked when its pack has finished loading.
pub(crate) struct Reference {
    pub kind: Name,
    pub id: String,
    pub field: String,
}

/// Checks values, turns whole numbers into decimal ones where those are wanted, and fills in fallbacks.
pub(super) struct Checker<'a> {
    pub named: &'a BTreeMap<String, Shape>,
    pub problems: Vec<String>,
    pub references: Vec<Reference>,
}

/// The way to a value, which is only spelt out if something is wrong there.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Top,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Checker<'a> {
    pub fn new(named: &'a BTreeMap<String, Shape>) -> Self {
        Self { named, problems: Vec::new(), references: Vec::new() }
    }

    /// `others` are valid keys that are not fields. With `whole`, no required field may be absent.
    pub fn record(&mut self, fields: &[Field], others: &[&str], map: &mut Map, path: Path, whole: bool) {
        let valid = || fields.iter().map(|field| field.name.as_str()).chain(others.iter().copied());
        let mut misspelt = Vec::new();
        for key in map.keys().filter(|key| !valid().any(|name| name == *key)) {
            misspelt.extend(crate::diagnostic::nearest(key, valid()));
            let problem = unknown("field", key, valid());
            self.problems.push(if let Path::Top = path { problem } else { format!("in `{path}`: {problem}") });
        }
        for field in fields {
            let at = Path::Key(&path, &field.name);
            match (map.get_mut(field.name.as_str()), &field.fallback) {
                (Some(value), _) if field.required || !value.is_unit() => self.value(&field.shape, value, at),
                (None, _) if !whole => {}
                (_, Some(fallback)) => drop(map.insert(field.name.as_str().into(), fallback.clone())),
                (None, None) if field.required && !misspelt.contains(&field.name.as_str()) => {
                    self.problems.push(with_help(format!("missing field `{at}`"), format!("it takes {}", field.shape)));
                }
                (Some(_), None) if whole => drop(map.remove(field.name.as_str())),
                _ => {}
            }
        }
    }

    pub fn value(&mut self, shape: &Shape, value: &mut Dynamic, path: Path) {
        let fits = match shape {
            Shape::Any => true,
            Shape::Bool => value.is_bool(),
            Shape::Text => value.is_string(),
            Shape::Int(low, high) => value.as_int().is_ok_and(|number| (*low..=*high).contains(&number)),
            Shape::Float(low, high) => {
                if let Ok(whole) = value.as_int() {
                    *value = Dynamic::from_float(whole as f64);
                }
                value.as_float().is_ok_and(|number| (*low..=*high).contains(&number))
            }
            Shape::Word(words) => value.as_immutable_string_ref().is_ok_and(|word| {
                if !words.iter().any(|known| *known == **word) {
                    self.problems
                        .push(format!("in `{path}`: {}", unknown("value", &word, words.iter().map(|it| &**it))));
                }
                true
            }),
            Shape::Ref(kind) => value.as_immutable_string_ref().is_ok_and(|id| {
                self.references.push(Reference { kind: kind.clone(), id: id.to_string(), field: path.to_string() });
                true
            }),
            Shape::List(item) => value.as_array_mut().is_ok_and(|mut items| {
                items.iter_mut().enumerate().for_each(|(at, value)| self.value(item, value, Path::Index(&path, at)));
                true
            }),
            Shape::Dictionary(item) => value.as_map_mut().is_ok_and(|mut map| {
                map.iter_mut().for_each(|(key, value)| self.value(item, value, Path::Key(&path, key)));
                true
            }),
            Shape::Record(fields) => value.as_map_mut().is_ok_and(|mut map| {
                self.record(fields, &[], &mut map, path, true);
                true
            }),
            Shape::Optional(_) if value.is_unit() => true,
            Shape::Optional(inner) => return self.value(inner, value, path),
            Shape::Named(name) => return self.value(self.named.get(name).unwrap_or(&Shape::Any), value, path),
            Shape::Either(choices) => self.either(choices, value, path),
        };
        if !fits {
            let found = format!("{} ({})", render(value, 60), type_name(value));
            self.problems.push(format!("field `{path}` must be {shape}, not {found}"));
        }
    }

    /// Takes the first choice that fits or, failing that, the complaints of the one that comes closest.
    fn either(&mut self, choices: &[Shape], value: &mut Dynamic, path: Path) -> bool {
        let mut closest = None;
        for choice in choices {
            let (mut trial, mut copy) = (Checker::new(self.named), value.clone());
            trial.value(choice, &mut copy, path);
            if trial.problems.is_empty() {
                self.references.append(&mut trial.references);
                *value = copy;
                return true;
            }
            let is_meant = match choice {
                Shape::Word(_) => value.is_string(),
                Shape::Record(fields) => value
                    .as_map_ref()
                    .is_ok_and(|map| fields.iter().all(|it| !it.required || map.contains_key(&*it.name))),
                _ => false,
            };
            closest = closest.or(is_meant.then_some(trial.problems));
        }
        closest.map(|problems| self.problems.extend(problems)).is_some()
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Key(Self::Top, key) => f.write_str(key),
            Self::Key(outer, key) => write!(f, "{outer}.{key}"),
            Self::Index(outer, index) => write!(f, "{outer}[{index}]"),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |parts: Vec<String>, between: &str| parts.join(between);
        match self {
            Self::Any => f.write_str("any value"),
            Self::Bool => f.write_str("a bool"),
            Self::Int(i64::MIN, i64::MAX) => f.write_str("an int (a whole number)"),
            Self::Int(low, i64::MAX) => write!(f, "an int (a whole number) of at least {low}"),
            Self::Int(i64::MIN, high) => write!(f, "an int (a whole number) of at most {high}"),
            Self::Int(low, high) => write!(f, "an int (a whole number) from {low} to {high}"),
            Self::Float(low, high) if low.is_infinite() && high.is_infinite() => f.write_str("a number"),
            Self::Float(low, high) => write!(f, "a number from {low} to {high}"),
            Self::Text => f.write_str("a string"),
            Self::Word(words) => write!(f, "one of {}", list(words.iter().map(|it| format!("{it:?}")).collect(), ", ")),
            Self::Ref(kind) => write!(f, "the id of some `{kind}`"),
            Self::List(item) => write!(f, "an array (each {item})"),
            Self::Dictionary(item) => write!(f, "a map (each value {item})"),
            Self::Record(fields) => {
                write!(f, "a map of {}", list(fields.iter().map(|it| it.name.clone()).collect(), ", "))
            }
            Self::Optional(inner) => inner.fmt(f),
            Self::Either(choices) => f.write_str(&list(choices.iter().map(Self::to_string).collect(), " or ")),
            Self::Named(name) => write!(f, "a {name}"),
        }
    }
}
