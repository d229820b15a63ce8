//! The check that a script's value has a shape.

use std::collections::BTreeMap;
use std::fmt;

use rhai::{Dynamic, Map};

use super::Name;
use super::shape::Shape;
use crate::diagnostic::{unknown, with_help};
use crate::script::{render, type_name};

/// A field's claim that a definition exists, which is checked when its pack has finished loading.
pub(crate) struct Reference {
    pub kind: Name,
    pub id: String,
    pub field: String,
}

/// Checks values, turns whole numbers into decimal ones where those are wanted, and fills in fallbacks.
pub(super) struct Checker<'a> {
    named: &'a BTreeMap<String, Shape>,
    /// Valid keys of the outermost map that are not fields.
    others: &'a [&'a str],
    /// The outermost map is a patch, so its fields may be absent.
    partial: bool,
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
    pub fn new(named: &'a BTreeMap<String, Shape>, others: &'a [&'a str], partial: bool) -> Self {
        Self { named, others, partial, problems: Vec::new(), references: Vec::new() }
    }

    fn complain(&mut self, path: Path, problem: String) {
        self.problems.push(if let Path::Top = path { problem } else { format!("in `{path}`: {problem}") });
    }

    fn refer(&mut self, kind: &Name, id: &str, path: Path) {
        self.references.push(Reference { kind: kind.clone(), id: id.to_owned(), field: path.to_string() });
    }

    fn record(&mut self, shape: &Shape, map: &mut Map, path: Path) {
        let (others, whole) = if let Path::Top = path { (self.others, !self.partial) } else { (&[][..], true) };
        let (fields, is_closed) = (shape.fields(), matches!(shape, Shape::Record(_)));
        let valid = || fields.iter().map(|field| field.name.as_str()).chain(others.iter().copied());
        let mut misspelt = Vec::new();
        for key in map.keys().filter(|key| is_closed && !valid().any(|name| name == *key)) {
            misspelt.extend(crate::diagnostic::nearest(key, valid()));
            self.complain(path, unknown("field", key, valid()));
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
            Shape::Text => {
                if let Ok(letter) = value.as_char() {
                    *value = letter.to_string().into();
                }
                value.is_string()
            }
            Shape::Int(low, high) => value.as_int().is_ok_and(|number| (*low..=*high).contains(&number)),
            Shape::Float(low, high) => {
                if let Ok(whole) = value.as_int() {
                    *value = Dynamic::from_float(whole as f64);
                }
                value.as_float().is_ok_and(|number| (*low..=*high).contains(&number))
            }
            Shape::Word(words) => value.as_immutable_string_ref().is_ok_and(|word| {
                if !words.iter().any(|known| *known == **word) {
                    self.complain(path, unknown("value", &word, words.iter().map(|it| &**it)));
                }
                true
            }),
            Shape::Ref(kind) => value.as_immutable_string_ref().map(|id| self.refer(kind, &id, path)).is_ok(),
            Shape::List(item) => value.as_array_mut().is_ok_and(|mut items| {
                items.iter_mut().enumerate().for_each(|(at, value)| self.value(item, value, Path::Index(&path, at)));
                true
            }),
            Shape::Tuple(shapes) => value.as_array_mut().is_ok_and(|mut items| {
                for (at, (shape, item)) in shapes.iter().zip(items.iter_mut()).enumerate() {
                    self.value(shape, item, Path::Index(&path, at));
                }
                items.len() == shapes.len()
            }),
            Shape::Dictionary(kind, item) => value.as_map_mut().is_ok_and(|mut map| {
                for (key, value) in map.iter_mut() {
                    kind.iter().for_each(|kind| self.refer(kind, key, path));
                    self.value(item, value, Path::Key(&path, key));
                }
                true
            }),
            Shape::Record(_) | Shape::Loose(_) => {
                value.as_map_mut().map(|mut map| self.record(shape, &mut map, path)).is_ok()
            }
            Shape::Optional(_) if value.is_unit() => true,
            Shape::Optional(inner) => return self.value(inner, value, path),
            Shape::Named(name) => return self.value(self.named.get(name).unwrap_or(&Shape::Any), value, path),
            Shape::Either(choices) => self.either(choices, value, path),
        };
        if !fits {
            let found = format!("{} ({})", render(value, 60), type_name(value));
            let what = if let Path::Top = path { "it".into() } else { format!("field `{path}`") };
            self.problems.push(format!("{what} must be {shape}, not {found}"));
        }
    }

    /// Takes the first choice that fits or, failing that, the complaints of the one that was meant.
    fn either(&mut self, choices: &[Shape], value: &mut Dynamic, path: Path) -> bool {
        let (mut closest, partial) = (None, self.partial && matches!(path, Path::Top));
        // Trying the other variants too would take exponential time on an enum that contains itself.
        let is_tagged = |choice: &Shape, value: &Dynamic| {
            choice.tags().all(|(tag, name)| word_at(value, tag).map_or(partial, |word| word == name))
        };
        for choice in choices {
            if !is_tagged(choice, value) {
                continue;
            }
            let (mut trial, mut copy) = (Checker::new(self.named, self.others, self.partial), value.clone());
            trial.value(choice, &mut copy, path);
            if trial.problems.is_empty() {
                self.references.append(&mut trial.references);
                *value = copy;
                return true;
            }
            let has_all = |map: &Map| choice.fields().iter().all(|it| !it.required || map.contains_key(&*it.name));
            let is_meant = choice.tags().next().is_some()
                || !choice.fields().is_empty() && value.as_map_ref().is_ok_and(|map| has_all(&map));
            closest = closest.or(is_meant.then_some(trial.problems));
        }
        let problems = closest.map(|problems| self.problems.extend(problems));
        problems.or_else(|| unknown_variant(choices, value).map(|problem| self.complain(path, problem))).is_some()
    }
}

fn word_at(value: &Dynamic, key: &str) -> Option<String> {
    Some(value.as_map_ref().ok()?.get(key)?.as_immutable_string_ref().ok()?.to_string())
}

/// If `value` names a variant that the enum lacks: as a string, by a tag, or as a map's only key.
fn unknown_variant(choices: &[Shape], value: &Dynamic) -> Option<String> {
    let mut names = Vec::new();
    for choice in choices {
        match (choice, choice.tags().next(), choice.fields()) {
            (Shape::Word(words), ..) => names.extend(words.iter().map(String::as_str)),
            (_, Some((_, name)), _) => names.push(name),
            (_, _, [only]) => names.push(&only.name),
            _ => return None,
        }
    }
    let typed = match (choices.iter().flat_map(Shape::tags).next(), value.as_map_ref()) {
        (Some((tag, _)), Ok(_)) => word_at(value, tag)?,
        (None, Ok(map)) if map.len() == 1 => map.keys().next()?.to_string(),
        _ => value.as_immutable_string_ref().ok()?.to_string(),
    };
    (!names.contains(&&*typed)).then(|| unknown("value", &typed, names))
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
