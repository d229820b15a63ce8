//! What a field may hold.

#![allow(missing_docs, reason = "outside the kernel, only the harness and the adapter of an ECS see these")]

use std::fmt;
use std::ops::RangeInclusive;

use rekindle_vm::Value;

use super::Name;
use super::pattern::Pattern;

#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    Bool,
    Int(i64, i64),
    Float(f64, f64),
    /// With two parts or three.
    Vector(usize),
    Text,
    Word(Vec<String>),
    /// The id of a definition of this kind.
    Ref(Name),
    /// The path of a pack's file.
    Asset,
    Entity,
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    /// A map, with the kind whose ids are its keys, if they are ids.
    Dictionary(Option<Name>, Box<Shape>),
    Record(Vec<Field>),
    /// A record whose other keys make up a map of this shape.
    Loose(Vec<Field>, Box<Shape>),
    /// A string or an array with further conditions.
    Limited(Box<Shape>, Limits),
    Optional(Box<Shape>),
    Either(Vec<Shape>),
    /// A Rust type that may contain itself, or an opaque one.
    Named(String),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub required: bool,
    pub fallback: Option<Value>,
    pub about: String,
}

#[derive(Clone, Debug)]
pub struct Limits {
    /// In letters or in items.
    pub length: RangeInclusive<usize>,
    /// With one that cannot be checked, the kernel is not built.
    pub pattern: Option<Result<Pattern, String>>,
}

/// What an `f32` can hold, apart from infinity.
pub(super) const LARGEST_F32: f64 = f32::MAX as f64;

impl Limits {
    pub fn admit(&self, value: &Value) -> bool {
        let admits_text = |text: &str| {
            self.length.contains(&text.chars().count()) && self.pattern.iter().flatten().all(|it| it.is_match(text))
        };
        match value {
            Value::Text(text) => admits_text(text),
            Value::Array(items) => self.length.contains(&items.len()),
            _ => true,
        }
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self.length.start(), *self.length.end()) {
            (0, usize::MAX) => {}
            (least, usize::MAX) => write!(f, " of length {least} or more")?,
            (least, most) if least == most => write!(f, " of length {least}")?,
            (least, most) => write!(f, " of length {least} to {most}")?,
        }
        self.pattern.iter().flatten().try_for_each(|pattern| write!(f, " that matches `{pattern}`"))
    }
}

impl Shape {
    /// Those of a record; other shapes have none.
    pub fn fields(&self) -> &[Field] {
        if let Self::Record(fields) | Self::Loose(fields, _) = self { fields } else { &[] }
    }

    /// The `N` of a host's `[f32; N]`, if a vector has so many parts. That is how glam's types are described too.
    pub fn floats(&self) -> Option<usize> {
        let Self::Limited(inner, Limits { length, .. }) = self else { return None };
        let is_of_floats = matches!(&**inner, Self::List(item) if matches!(**item, Self::Float(..)));
        (2..=3).find(|parts| is_of_floats && *length == (*parts..=*parts))
    }

    /// What is wrong with the first pattern in it that cannot be checked.
    pub(super) fn flaw(&self) -> Option<&str> {
        let of_fields = || self.fields().iter().find_map(|field| field.shape.flaw());
        match self {
            Self::Limited(_, Limits { pattern: Some(Err(why)), .. }) => Some(why),
            Self::List(inner) | Self::Dictionary(_, inner) | Self::Limited(inner, _) | Self::Optional(inner) => {
                inner.flaw()
            }
            Self::Tuple(parts) | Self::Either(parts) => parts.iter().find_map(Self::flaw),
            Self::Loose(_, rest) => of_fields().or_else(|| rest.flaw()),
            _ => of_fields(),
        }
    }

    /// The fields that say which variant of a tagged enum this is, each with the variant's name.
    pub(super) fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields().iter().filter(|field| field.required).filter_map(|field| match &field.shape {
            Self::Word(words) if words.len() == 1 => Some((&*field.name, &*words[0])),
            _ => None,
        })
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
            Self::Float(low, high) => match (*low <= -LARGEST_F32, *high >= LARGEST_F32) {
                (true, true) => f.write_str("a number"),
                (false, true) => write!(f, "a number of at least {low}"),
                (true, false) => write!(f, "a number of at most {high}"),
                (false, false) => write!(f, "a number from {low} to {high}"),
            },
            Self::Vector(parts) => write!(f, "a vec{parts}"),
            Self::Text => f.write_str("a string"),
            Self::Word(words) if words.len() == 1 => write!(f, "{:?}", words[0]),
            Self::Word(words) => write!(f, "one of {}", list(words.iter().map(|it| format!("{it:?}")).collect(), ", ")),
            Self::Asset => f.write_str("the path of a file in the pack"),
            Self::Entity => f.write_str("an entity"),
            Self::Ref(kind) => write!(f, "the id of some `{kind}`"),
            Self::List(item) => write!(f, "an array (each {item})"),
            Self::Tuple(items) => write!(f, "an array [{}]", list(items.iter().map(Self::to_string).collect(), ", ")),
            Self::Dictionary(None, item) => write!(f, "a map (each value {item})"),
            Self::Dictionary(Some(kind), item) => {
                write!(f, "a map (each key the id of some `{kind}`, each value {item})")
            }
            Self::Record(fields) | Self::Loose(fields, _) => {
                let field = |it: &Field| format!("{}{}: {}", it.name, if it.required { "" } else { "?" }, it.shape);
                write!(f, "a map #{{ {} }}", list(fields.iter().map(field).collect(), ", "))
            }
            Self::Limited(inner, limits) => write!(f, "{inner}{limits}"),
            Self::Optional(inner) => inner.fmt(f),
            Self::Either(choices) => f.write_str(&list(choices.iter().map(Self::to_string).collect(), " or ")),
            Self::Named(name) if name == "#" => f.write_str("a map like this one"),
            Self::Named(name) => write!(f, "a {name}"),
        }
    }
}
