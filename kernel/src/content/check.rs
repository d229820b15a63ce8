//! The check that a script's value has a shape.

use std::fmt;

use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::{nearest, unknown, with_help};
use rekindle_vm::{Array, Key, Map, Value};
use rhai::Position;

use super::Name;
use super::effort::Effort;
use super::shape::{LARGEST_F32, Shape};
use super::variant::as_shape_has_it;
use crate::convert::{Named, parts_of, vector_from};

/// No more keys than this are tried as aliases at once.
const MOST_STRAYS: usize = 32;
/// A check ends at this many.
const MOST_PROBLEMS: usize = 50;
/// Of a shape or a key in a message, in bytes.
const LONGEST_QUOTED: usize = 2_000;
/// What a part of a value takes once it has been copied or filled in, and a reference besides its texts.
const PART_BYTES: usize = 64;
const REFERENCE_BYTES: usize = 160;
/// So many names are compared in a step.
const NAMES_A_STEP: usize = 4;
/// A pattern is tried at each byte, in many states at once.
const STEPS_FOR_A_MATCHED_BYTE: usize = 8;
/// In bytes. A match cannot be interrupted.
const LONGEST_MATCHED: usize = 64 << 10;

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

impl Reference {
    pub fn size(&self) -> usize {
        REFERENCE_BYTES + self.id.len() + self.field.len()
    }
}

/// A key that its map has no field for. It may be a serde alias, which no schema tells of.
pub(super) struct Stray {
    /// The address of its map.
    pub map: usize,
    pub key: Key,
    /// The fields that the map lacks.
    pub absent: Vec<String>,
}

/// What a check does about fields that have a fallback.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fallbacks {
    /// Fills in those that are absent.
    Fill,
    /// As `Fill`, and also looks into those that were filled in earlier.
    Visit,
    /// Takes out those that were filled in. Serde has its own defaults, and must not convert them again.
    Strip,
}

/// Gives today's id for a kind and an id, if that differs.
pub(crate) type Renamed<'a> = &'a dyn Fn(&str, &str) -> Option<Name>;

/// Gives an asset's path with its pack, or says why there is no such file.
pub(crate) type Locate<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// A key that was filled in counts as written here, where no file reaches.
const FILLED_IN: Position = Position::new(u16::MAX, u16::MAX);

/// Checks values, turns whole numbers into decimal ones where those are wanted, and fills in fallbacks.
///
/// Its methods return the value as it should be or, if it needs no change, `None`. So what
/// definitions share stays shared.
pub(super) struct Checker<'a> {
    named: &'a SortedMap<String, Shape>,
    /// Valid keys of the outermost map that are not fields.
    others: &'a [&'a str],
    /// The outermost map is a patch, so its fields may be absent.
    partial: bool,
    pub fallbacks: Fallbacks,
    /// With this, references are brought up to date.
    pub renamed: Option<Renamed<'a>>,
    /// Without this, any string passes for an asset.
    pub locate: Option<Locate<'a>>,
    /// The value is one that the host has had, so its numbers are taken whatever they are.
    pub takes_any_number: bool,
    pub problems: Vec<Problem>,
    pub references: Vec<Reference>,
    pub strays: Vec<Stray>,
    /// How many of the problems are unknown variants, which may be aliases too.
    pub unknown_variants: usize,
    effort: Effort,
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
    pub fn new(named: &'a SortedMap<String, Shape>, others: &'a [&'a str], partial: bool) -> Self {
        let (problems, references, strays) = (Vec::new(), Vec::new(), Vec::new());
        let fallbacks = Fallbacks::Fill;
        Self {
            named,
            others,
            partial,
            fallbacks,
            renamed: None,
            locate: None,
            takes_any_number: false,
            problems,
            references,
            strays,
            unknown_variants: 0,
            effort: Effort::default(),
        }
    }

    fn trial(&self) -> Self {
        Self {
            fallbacks: self.fallbacks,
            renamed: self.renamed,
            locate: self.locate,
            effort: self.effort.clone(),
            takes_any_number: self.takes_any_number,
            ..Self::new(self.named, self.others, self.partial)
        }
    }

    fn adopt(&mut self, mut trial: Self) {
        let is_more_of_the_same =
            self.unknown_variants >= MOST_PROBLEMS && trial.problems.len() == trial.unknown_variants;
        if !is_more_of_the_same {
            self.problems.append(&mut trial.problems);
            self.unknown_variants += trial.unknown_variants;
        }
        self.references.append(&mut trial.references);
        self.strays.extend(trial.strays.into_iter().take(MOST_STRAYS.saturating_sub(self.strays.len())));
    }

    /// Counts work, and says whether to do it. If not, there is a problem that tells why.
    #[inline]
    fn goes_on(&mut self, steps: usize, bytes: usize) -> bool {
        let has_budget = self.effort.add(steps, bytes);
        if !has_budget && self.problems.len() == self.unknown_variants {
            self.problems.extend(self.effort.stop.clone().map(Problem::from));
        }
        has_budget && self.problems.len() < self.unknown_variants + MOST_PROBLEMS
    }

    /// Serde may know it as an alias, and then the check has to have seen all the rest. So this does not end it.
    fn note_unknown_variant(&mut self, path: Path, problem: impl FnOnce() -> String) {
        if self.unknown_variants < MOST_PROBLEMS {
            self.complain(path, path.key(), problem());
            self.unknown_variants += 1;
        }
    }

    fn complain(&mut self, path: Path, key: Option<&Key>, problem: String) {
        let message = if let Path::Top = path { problem } else { format!("in `{path}`: {problem}") };
        self.problems.push(Problem { message, field: key.cloned() });
    }

    /// Returns today's id, if that is another.
    fn refer(&mut self, kind: &Name, id: &str, path: Path, key: Option<&Key>) -> Option<Name> {
        if !self.goes_on(id.len() / 64, 0) {
            return None;
        }
        let renamed = self.renamed.and_then(|renamed| renamed(kind, id));
        let (id, field, key) = (renamed.as_deref().unwrap_or(id).to_owned(), path.to_string(), key.cloned());
        let reference = Reference { kind: kind.clone(), id, field, key };
        self.goes_on(8, reference.size());
        self.references.push(reference);
        renamed
    }

    pub fn value(&mut self, shape: &Shape, value: &Value, path: Path) -> Option<Value> {
        if !self.goes_on(1, 0) {
            return None;
        }
        let fits = match (shape, value) {
            (Shape::Any, _) | (Shape::Optional(_), Value::Unit) => true,
            (Shape::Optional(inner), _) => return self.value(inner, value, path),
            (Shape::Named(name), _) => return self.value(self.named.get(name).unwrap_or(&Shape::Any), value, path),
            (_, Value::Map(_)) if let Some(plain) = Named::of(value).and_then(|it| as_shape_has_it(shape, it)) => {
                return self.value(shape, &plain, path).or(Some(plain));
            }
            (Shape::Either(choices), _) => return self.either(shape, choices, value, path),
            (_, Value::Foreign(_)) if let Some(plain) = value.untagged() => {
                return self.value(shape, &plain, path).or(Some(plain));
            }
            (Shape::Limited(inner, _), _) if let Some((vector, parts)) = value.as_vector().zip(shape.floats()) => {
                self.value(inner, &parts_of(vector), path);
                vector.parts().len() == parts
            }
            (Shape::Limited(inner, limits), _) => {
                let before = self.problems.len();
                let changed = self.value(inner, value, path);
                let letters = value.as_text().map_or(0, |text| text.len());
                let steps =
                    if limits.pattern.is_some() { STEPS_FOR_A_MATCHED_BYTE * letters.min(LONGEST_MATCHED) } else { 0 };
                if limits.pattern.is_some() && letters > LONGEST_MATCHED {
                    let limit = rekindle_vm::size(LONGEST_MATCHED);
                    self.complain(path, path.key(), format!("a string that has to match a pattern may have {limit}"));
                } else if self.problems.len() == before
                    && self.goes_on(steps + letters / 64, 0)
                    && !limits.admit(changed.as_ref().unwrap_or(value))
                {
                    self.misfit(shape, value, path);
                }
                return changed;
            }
            (Shape::Bool, Value::True | Value::False) | (Shape::Text, Value::Text(_)) => true,
            (Shape::Text, Value::Char(letter)) => return Some(letter.get().to_string().into()),
            (Shape::Entity, _) => value.as_entity().is_some(),
            // A `u64` that is too large for a script is saved as the `i64` with the same bits.
            (Shape::Int(0, i64::MAX), Value::Int(_)) | (Shape::Float(..), Value::Float(_)) if self.takes_any_number => {
                true
            }
            (Shape::Int(low, high), Value::Int(number)) => (low..=high).contains(&number),
            (Shape::Float(low, high), Value::Float(number)) => {
                let as_f32 = number.get().clamp(-LARGEST_F32, LARGEST_F32);
                if !(*low..=*high).contains(&number.get()) && (*low..=*high).contains(&as_f32) {
                    if number.get().is_finite() {
                        self.complain(
                            path,
                            path.key(),
                            format!("{:e} is too large: the most is {:e}", number.get(), f32::MAX),
                        );
                    }
                    return None;
                }
                (*low..=*high).contains(&number.get())
            }
            (Shape::Float(..), Value::Int(whole)) => {
                let number = Value::from(*whole as f64);
                return self.value(shape, &number, path).or(Some(number));
            }
            (Shape::Vector(parts), _) if let Some(vector) = vector_from(value, *parts) => {
                return value.as_vector().is_none().then(|| vector.into());
            }
            (Shape::Word(words), Value::Text(word)) => {
                if self.goes_on(words.len() / NAMES_A_STEP, 0) && !words.iter().any(|known| *known == **word) {
                    self.note_unknown_variant(path, || unknown("value", shortened(word), words.iter().map(|it| &**it)));
                }
                true
            }
            (Shape::Ref(kind), Value::Text(id)) => {
                return self.refer(kind, id, path, path.key()).map(|id| (&*id).into());
            }
            (Shape::Asset, Value::Text(written)) => match self.locate?(written) {
                Ok(asset) => return self.goes_on(32, PART_BYTES + asset.len()).then(|| asset.into()),
                Err(why) => {
                    self.problems
                        .push(Problem { message: format!("field `{path}`: {why}"), field: path.key().cloned() });
                    true
                }
            },
            (Shape::List(item), Value::Array(items)) => return self.items(std::iter::repeat(&**item), items, path),
            (Shape::Tuple(shapes), Value::Array(items)) if shapes.len() == items.len() => {
                return self.items(shapes.iter(), items, path);
            }
            (Shape::Dictionary(kind, item), Value::Map(map)) => {
                let mut changed = None;
                for entry in map.iter() {
                    self.entry((kind.as_ref(), item), entry, path, map, &mut changed);
                }
                return changed.map(Value::Map);
            }
            (Shape::Record(_) | Shape::Loose(..), Value::Map(map)) => return self.record(shape, map, path),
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
        let wanted = shape.to_string();
        self.effort.add(64 + wanted.len() / 8, 0);
        let message = format!("{what} must be {}, not {found}", shortened(&wanted));
        self.problems.push(Problem { message, field: path.key().cloned() });
    }

    fn items<'s>(&mut self, shapes: impl Iterator<Item = &'s Shape>, items: &Array, path: Path) -> Option<Value> {
        let mut changed: Option<Array> = None;
        for (index, (shape, item)) in shapes.zip(items.iter()).enumerate() {
            if let Some(new) = self.value(shape, item, Path::Index(&path, index)) {
                if changed.is_none() && !self.goes_on(0, items.len() * size_of::<Value>()) {
                    return None;
                }
                let depth = new.depth();
                changed.get_or_insert_with(|| items.clone()).edit(depth)[index] = new;
            }
        }
        changed.map(Value::Array)
    }

    /// Checks one entry of `map`, whose keys may be the ids of a kind. `changed` is the map as it should be.
    fn entry(
        &mut self,
        (kind, item): (Option<&Name>, &Shape),
        (key, value): (&Key, &Value),
        path: Path,
        map: &Map,
        changed: &mut Option<Map>,
    ) {
        let renamed = kind.and_then(|kind| self.refer(kind, key.text(), path, Some(key)));
        let new = self.value(item, value, Path::Key(&path, key));
        if changed.is_none() && (renamed.is_some() || new.is_some()) && !self.goes_on(0, map.len() * PART_BYTES) {
            return;
        }
        if let Some(id) = renamed {
            let changed = changed.get_or_insert_with(|| map.clone());
            changed.remove(key.text());
            changed.insert(&Key::new(&*id), new.unwrap_or_else(|| value.clone()));
        } else if let Some(new) = new {
            changed.get_or_insert_with(|| map.clone()).insert(key, new);
        }
    }

    fn record(&mut self, shape: &Shape, map: &Map, path: Path) -> Option<Value> {
        let (others, whole) = if let Path::Top = path { (self.others, !self.partial) } else { (&[][..], true) };
        let fields = shape.fields();
        let valid = || fields.iter().map(|field| field.name.as_str()).chain(others.iter().copied());
        let (mut misspelt, mut changed) = (Vec::new(), None::<Map>);
        let keys = map.keys().in_order_of_arrival();
        for (key, value) in keys.iter().zip(map.values()) {
            if !self.goes_on((fields.len() + others.len()) / NAMES_A_STEP, 0) {
                return None;
            } else if valid().any(|name| name == *key.text()) {
                continue;
            }
            if self.strays.len() < MOST_STRAYS {
                let absent = fields.iter().map(|field| field.name.clone()).filter(|name| !map.contains(name)).collect();
                self.strays.push(Stray { map: map.address(), key: key.clone(), absent });
            }
            match shape {
                Shape::Loose(_, rest) => {
                    // In a patch, `()` takes the entry away.
                    if let Shape::Dictionary(kind, item) = &**rest
                        && (whole || !value.is_unit())
                    {
                        self.entry((kind.as_ref(), item), (key, value), path, map, &mut changed);
                    }
                }
                _ => {
                    misspelt.extend(nearest(key.text(), valid()));
                    self.complain(path, Some(key), unknown("field", shortened(key.text()), valid()));
                }
            }
        }
        for field in fields {
            if !self.goes_on(1 + field.name.len() / 64, 0) {
                return None;
            }
            let found = map.keys().find(&field.name).map(|at| (&keys[at], &map.values()[at]));
            let is_as_filled_in = (found.zip(field.fallback.as_ref()))
                .is_some_and(|((key, value), fallback)| is_filled_in(key) && value.is_identical(fallback));
            match (found, &field.fallback) {
                _ if is_as_filled_in && self.fallbacks == Fallbacks::Fill => {}
                _ if is_as_filled_in && self.fallbacks == Fallbacks::Strip => {
                    changed.get_or_insert_with(|| map.clone()).remove(&field.name);
                }
                (Some((key, value)), _) if field.required || !value.is_unit() => {
                    if let Some(new) = self.value(&field.shape, value, Path::Key(&path, key)) {
                        changed.get_or_insert_with(|| map.clone()).insert(key, new);
                    }
                }
                (None, _) if !whole => {}
                (_, Some(_)) if self.fallbacks == Fallbacks::Strip => {}
                (_, Some(fallback)) => fill_in(changed.get_or_insert_with(|| map.clone()), &field.name, fallback),
                (None, None) if field.required && !misspelt.contains(&field.name.as_str()) => {
                    let message = format!("missing field `{}`", Path::Key(&path, &Key::new(&field.name)));
                    let message = with_help(message, format!("it takes {}", shortened(&field.shape.to_string())));
                    self.problems.push(Problem { message, field: path.key().cloned() });
                }
                (Some(_), None) if whole => drop(changed.get_or_insert_with(|| map.clone()).remove(&field.name)),
                _ => {}
            }
        }
        let changed = changed?;
        self.goes_on(
            0,
            4 * PART_BYTES + changed.len() * PART_BYTES + fields.iter().map(|it| it.name.len()).sum::<usize>(),
        );
        Some(changed.into())
    }

    /// Takes the first choice that fits or, failing that, the complaints of the one that was meant.
    fn either(&mut self, shape: &Shape, choices: &[Shape], value: &Value, path: Path) -> Option<Value> {
        let (mut closest, partial) = (None, self.partial && matches!(path, Path::Top));
        // Trying the other variants too would take exponential time on an enum that contains itself.
        let is_tagged =
            |choice: &&Shape| choice.tags().all(|(tag, name)| word_at(value, tag).map_or(partial, |word| word == name));
        for choice in choices.iter().filter(is_tagged) {
            let mut trial = self.trial();
            let changed = trial.value(choice, value, path);
            self.effort = trial.effort.clone();
            if trial.problems.is_empty() || trial.effort.stop.is_some() {
                self.adopt(trial);
                return changed;
            }
            let has_all = |map: &Map| choice.fields().iter().all(|it| !it.required || map.contains(&it.name));
            let is_meant =
                choice.tags().next().is_some() || !choice.fields().is_empty() && value.as_map().is_some_and(has_all);
            closest = closest.or(is_meant.then_some(trial));
        }
        match (closest, unknown_variant(choices, value)) {
            (Some(trial), _) => self.adopt(trial),
            (None, Some(problem)) => self.note_unknown_variant(path, || problem),
            (None, None) => self.misfit(shape, value, path),
        }
        None
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_QUOTED)]
}

pub(super) fn fill_in(map: &mut Map, name: &str, fallback: &Value) {
    let mut key = Key::new(name);
    key.written_at = FILLED_IN;
    map.insert(&key, fallback.clone());
    map.note_written_at(&key);
}

pub(crate) fn is_filled_in(key: &Key) -> bool {
    key.written_at == FILLED_IN
}

/// Whether a fallback has been filled in anywhere in `value`.
pub(super) fn has_fallbacks(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_fallbacks),
        Value::Map(map) => {
            map.keys().in_order_of_arrival().iter().any(is_filled_in) || map.values().iter().any(has_fallbacks)
        }
        _ => false,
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
    (!names.contains(&typed)).then(|| unknown("value", shortened(typed), names))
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
            Self::Key(Self::Top, key) => f.write_str(shortened(key.text())),
            Self::Key(outer, key) => write!(f, "{outer}.{}", shortened(key.text())),
            Self::Index(outer, index) => write!(f, "{outer}[{index}]"),
        }
    }
}
