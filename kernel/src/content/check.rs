//! The check that a script's value has a shape.

use std::collections::BTreeMap;
use std::fmt;

use super::Name;
use super::shape::Shape;
use crate::diagnostic::{nearest, unknown, with_help};
use crate::script::{Array, Key, Map, Value};

/// What is wrong with a definition.
pub(crate) struct Problem {
    pub message: String,
    /// The innermost key on the way to the mistake, which knows where it is written.
    pub field: Option<Key>,
}

/// A field's claim that a definition exists, which is checked when its pack has finished loading.
pub(crate) struct Reference {
    pub kind: Name,
    pub id: String,
    pub field: String,
    /// As in a [`Problem`].
    pub key: Option<Key>,
}

/// Checks values, turns whole numbers into decimal ones where those are wanted, and fills in fallbacks.
///
/// Its methods return the value as it should be or, if it needs no change, `None`. So what
/// definitions share stays shared.
pub(super) struct Checker<'a> {
    named: &'a BTreeMap<String, Shape>,
    /// Valid keys of the outermost map that are not fields.
    others: &'a [&'a str],
    /// The outermost map is a patch, so its fields may be absent.
    partial: bool,
    pub problems: Vec<Problem>,
    pub references: Vec<Reference>,
}

/// The way to a value, which is only spelt out if something is wrong there.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Top,
    Key(&'a Path<'a>, &'a Key),
    Index(&'a Path<'a>, usize),
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { message, field: None }
    }
}

impl<'a> Checker<'a> {
    pub fn new(named: &'a BTreeMap<String, Shape>, others: &'a [&'a str], partial: bool) -> Self {
        Self { named, others, partial, problems: Vec::new(), references: Vec::new() }
    }

    fn complain(&mut self, path: Path, key: Option<&Key>, problem: String) {
        let message = if let Path::Top = path { problem } else { format!("in `{path}`: {problem}") };
        self.problems.push(Problem { message, field: key.cloned() });
    }

    fn refer(&mut self, kind: &Name, id: &str, path: Path, key: Option<&Key>) {
        let (field, key) = (path.to_string(), key.cloned());
        self.references.push(Reference { kind: kind.clone(), id: id.to_owned(), field, key });
    }

    pub fn value(&mut self, shape: &Shape, value: &Value, path: Path) -> Option<Value> {
        let fits = match (shape, value) {
            (Shape::Any, _) | (Shape::Optional(_), Value::Unit) => true,
            (Shape::Optional(inner), _) => return self.value(inner, value, path),
            (Shape::Named(name), _) => return self.value(self.named.get(name).unwrap_or(&Shape::Any), value, path),
            (Shape::Either(choices), _) => return self.either(shape, choices, value, path),
            (_, Value::Foreign(_)) if let Some(plain) = value.untagged() => {
                return self.value(shape, &plain, path).or(Some(plain));
            }
            (Shape::Bool, Value::True | Value::False) | (Shape::Text, Value::Text(_)) => true,
            (Shape::Text, Value::Char(letter)) => return Some(letter.get().to_string().into()),
            (Shape::Int(low, high), Value::Int(number)) => (low..=high).contains(&number),
            (Shape::Float(low, high), Value::Float(number)) => (*low..=*high).contains(&number.get()),
            (Shape::Float(..), Value::Int(whole)) => {
                let number = Value::from(*whole as f64);
                return self.value(shape, &number, path).or(Some(number));
            }
            (Shape::Word(words), Value::Text(word)) => {
                if !words.iter().any(|known| *known == **word) {
                    self.complain(path, path.key(), unknown("value", word, words.iter().map(|it| &**it)));
                }
                true
            }
            (Shape::Ref(kind), Value::Text(id)) => {
                self.refer(kind, id, path, path.key());
                true
            }
            (Shape::List(item), Value::Array(items)) => return self.items(std::iter::repeat(&**item), items, path),
            (Shape::Tuple(shapes), Value::Array(items)) if shapes.len() == items.len() => {
                return self.items(shapes.iter(), items, path);
            }
            (Shape::Dictionary(kind, item), Value::Map(map)) => return self.dictionary(kind.as_ref(), item, map, path),
            (Shape::Record(_) | Shape::Loose(_), Value::Map(map)) => return self.record(shape, map, path),
            _ => false,
        };
        if !fits {
            self.misfit(shape, value, path);
        }
        None
    }

    fn misfit(&mut self, shape: &Shape, value: &Value, path: Path) {
        let found = format!("{} ({})", value.render(60), value.type_name());
        let what = if let Path::Top = path { "it".into() } else { format!("field `{path}`") };
        self.problems
            .push(Problem { message: format!("{what} must be {shape}, not {found}"), field: path.key().cloned() });
    }

    fn items<'s>(&mut self, shapes: impl Iterator<Item = &'s Shape>, items: &Array, path: Path) -> Option<Value> {
        let mut changed: Option<Array> = None;
        for (index, (shape, item)) in shapes.zip(items.iter()).enumerate() {
            if let Some(new) = self.value(shape, item, Path::Index(&path, index)) {
                let depth = new.depth();
                changed.get_or_insert_with(|| items.clone()).edit(depth)[index] = new;
            }
        }
        changed.map(Value::Array)
    }

    fn dictionary(&mut self, kind: Option<&Name>, item: &Shape, map: &Map, path: Path) -> Option<Value> {
        let mut changed: Option<Map> = None;
        for (key, value) in map.iter() {
            if let Some(kind) = kind {
                self.refer(kind, key.text(), path, Some(key));
            }
            if let Some(new) = self.value(item, value, Path::Key(&path, key)) {
                changed.get_or_insert_with(|| map.clone()).insert(key, new);
            }
        }
        changed.map(Value::Map)
    }

    fn record(&mut self, shape: &Shape, map: &Map, path: Path) -> Option<Value> {
        let (others, whole) = if let Path::Top = path { (self.others, !self.partial) } else { (&[][..], true) };
        let (fields, is_closed) = (shape.fields(), matches!(shape, Shape::Record(_)));
        let valid = || fields.iter().map(|field| field.name.as_str()).chain(others.iter().copied());
        let (mut misspelt, mut changed) = (Vec::new(), None::<Map>);
        let keys = map.keys().in_order_of_arrival();
        for key in keys.iter().filter(|key| is_closed && !valid().any(|name| name == key.text().as_str())) {
            misspelt.extend(nearest(key.text(), valid()));
            self.complain(path, Some(key), unknown("field", key.text(), valid()));
        }
        for field in fields {
            let found = map.keys().find(&field.name).map(|at| (&keys[at], &map.values()[at]));
            match (found, &field.fallback) {
                (Some((key, value)), _) if field.required || !value.is_unit() => {
                    if let Some(new) = self.value(&field.shape, value, Path::Key(&path, key)) {
                        changed.get_or_insert_with(|| map.clone()).insert(key, new);
                    }
                }
                (None, _) if !whole => {}
                (_, Some(fallback)) => {
                    changed.get_or_insert_with(|| map.clone()).insert(&Key::new(&field.name), fallback.clone());
                }
                (None, None) if field.required && !misspelt.contains(&field.name.as_str()) => {
                    let message = format!("missing field `{}`", Path::Key(&path, &Key::new(&field.name)));
                    let message = with_help(message, format!("it takes {}", field.shape));
                    self.problems.push(Problem { message, field: path.key().cloned() });
                }
                (Some(_), None) if whole => drop(changed.get_or_insert_with(|| map.clone()).remove(&field.name)),
                _ => {}
            }
        }
        changed.map(Value::Map)
    }

    /// Takes the first choice that fits or, failing that, the complaints of the one that was meant.
    fn either(&mut self, shape: &Shape, choices: &[Shape], value: &Value, path: Path) -> Option<Value> {
        let (mut closest, partial) = (None, self.partial && matches!(path, Path::Top));
        // Trying the other variants too would take exponential time on an enum that contains itself.
        let is_tagged =
            |choice: &&Shape| choice.tags().all(|(tag, name)| word_at(value, tag).map_or(partial, |word| word == name));
        for choice in choices.iter().filter(is_tagged) {
            let mut trial = Checker::new(self.named, self.others, self.partial);
            let changed = trial.value(choice, value, path);
            if trial.problems.is_empty() {
                self.references.append(&mut trial.references);
                return changed;
            }
            let has_all = |map: &Map| choice.fields().iter().all(|it| !it.required || map.contains(&it.name));
            let is_meant =
                choice.tags().next().is_some() || !choice.fields().is_empty() && value.as_map().is_some_and(has_all);
            closest = closest.or(is_meant.then_some(trial.problems));
        }
        match (closest, unknown_variant(choices, value)) {
            (Some(problems), _) => self.problems.extend(problems),
            (None, Some(problem)) => self.complain(path, path.key(), problem),
            (None, None) => self.misfit(shape, value, path),
        }
        None
    }
}

fn word_at<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    Some(value.as_map()?.get(key)?.as_text()?)
}

/// If `value` names a variant that the enum lacks: as a string, by a tag, or as a map's only key.
fn unknown_variant(choices: &[Shape], value: &Value) -> Option<String> {
    let mut names = Vec::new();
    for choice in choices {
        match (choice, choice.tags().next(), choice.fields()) {
            (Shape::Word(words), ..) => names.extend(words.iter().map(String::as_str)),
            (_, Some((_, name)), _) => names.push(name),
            (_, _, [only]) => names.push(&only.name),
            _ => return None,
        }
    }
    let typed = match (choices.iter().flat_map(Shape::tags).next(), value.as_map()) {
        (Some((tag, _)), Some(_)) => word_at(value, tag)?,
        (None, Some(map)) if map.len() == 1 => map.names().next()?,
        _ => value.as_text()?,
    };
    (!names.contains(&typed)).then(|| unknown("value", typed, names))
}

impl<'a> Path<'a> {
    fn key(self) -> Option<&'a Key> {
        match self {
            Self::Top => None,
            Self::Key(_, key) => Some(key),
            Self::Index(outer, _) => outer.key(),
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Key(Self::Top, key) => f.write_str(key.text()),
            Self::Key(outer, key) => write!(f, "{outer}.{}", key.text()),
            Self::Index(outer, index) => write!(f, "{outer}[{index}]"),
        }
    }
}
