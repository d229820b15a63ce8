//! What the analysis knows of a value.

use std::sync::Arc;

use rekindle_vm::{Type, Value};
use rhai::ImmutableString;

use crate::TypeInfo;
use crate::model::Name;

/// A type with more parts than this forgets them. Literals can double it with each line.
const MOST_PARTS: usize = 256;

/// What is known of a value. Any of these may also stand for `()`, as an optional field or `content::get` does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the language's own types")]
pub enum Ty {
    #[default]
    Unknown,
    Unit,
    Bool,
    Int,
    Float,
    Char,
    Vec2,
    Vec3,
    Text(Text),
    Array(Arc<Ty>),
    /// A map with any keys, by the type of its values.
    Map(Arc<Ty>),
    Record(Arc<Record>),
    /// With its index among the file's functions, if it is known.
    Closure(Option<u32>),
    /// With the name that scripts know it by.
    Foreign(std::any::TypeId, Name),
}

/// What is known of a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text {
    /// Nothing.
    Any,
    /// It is this literal.
    Exactly(ImmutableString),
    /// It is one of these words.
    OneOf(Arc<[String]>),
    /// The id of a definition of this kind.
    Id(Name),
}

/// A map whose keys are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Such as ``event `tick` ``. A literal has none.
    pub(crate) name: Option<String>,
    /// The kind, if it is a definition.
    pub(crate) kind: Option<Name>,
    /// It may have further keys.
    pub is_open: bool,
    /// Its keys.
    pub members: Vec<Member>,
    pub(crate) parts: usize,
}

/// A field of a [`Record`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    /// As scripts write it.
    pub name: ImmutableString,
    /// What it holds.
    pub ty: Ty,
    /// It cannot be left out.
    pub is_required: bool,
    /// What it holds, in words. Empty for a literal's.
    pub takes: String,
    /// What it is when left out, as a script would write that.
    pub fallback: Option<String>,
    /// Its documentation.
    pub about: String,
}

impl Member {
    /// One that can be left out.
    pub fn new(name: impl Into<ImmutableString>, ty: Ty) -> Self {
        Self { name: name.into(), ty, ..Self::default() }
    }
}

impl Record {
    /// One with no further keys. Messages call it by its `name`, such as ``event `tick` ``.
    pub fn declared(name: String, members: Vec<Member>) -> Self {
        Self { name: Some(name), kind: None, is_open: false, members, parts: 1 }
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.name.as_str())
    }
}

impl From<Record> for Ty {
    fn from(record: Record) -> Self {
        Self::Record(record.into())
    }
}

impl Ty {
    /// Any string.
    pub const TEXT: Self = Self::Text(Text::Any);

    /// An array of these.
    pub fn array(item: Self) -> Self {
        Self::Array(Arc::new(if item.parts() < MOST_PARTS { item } else { Self::Unknown }))
    }

    /// An array of anything.
    pub fn any_array() -> Self {
        Self::array(Self::Unknown)
    }

    /// A map of anything.
    pub fn any_map() -> Self {
        Self::Map(Self::Unknown.into())
    }

    /// A definition of `kind`, which has its id and its handlers beside its `fields`.
    pub fn definition<'a>(kind: &str, mut fields: Record, handlers: impl IntoIterator<Item = &'a str>) -> Self {
        fields.members.insert(0, Member { is_required: true, ..Member::new("id", Self::Text(Text::Id(kind.into()))) });
        fields.members.extend(handlers.into_iter().map(|handler| Member::new(handler, Self::Closure(None))));
        Record { kind: Some(kind.into()), ..fields }.into()
    }

    pub(crate) fn literal_map(members: Vec<Member>) -> Self {
        let parts = 1 + members.iter().map(|member| member.ty.parts()).sum::<usize>();
        if parts > MOST_PARTS {
            return Self::any_map();
        }
        Record { name: None, kind: None, is_open: false, members, parts }.into()
    }

    pub(crate) fn of_value(value: &Value) -> Self {
        match value {
            Value::Unit => Self::Unit,
            Value::True | Value::False => Self::Bool,
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::Char(_) => Self::Char,
            Value::Text(text) => Self::Text(Text::Exactly(text.clone())),
            _ => Self::Unknown,
        }
    }

    /// As a signature spells it.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "()" => Self::Unit,
            "bool" => Self::Bool,
            "int" => Self::Int,
            "float" => Self::Float,
            "char" => Self::Char,
            "vec2" => Self::Vec2,
            "vec3" => Self::Vec3,
            "string" => Self::TEXT,
            "array" => Self::any_array(),
            "map" => Self::any_map(),
            "Fn" => Self::Closure(None),
            "entity" => Self::foreign::<rekindle_vm::Entity>(name),
            _ => Self::Unknown,
        }
    }

    pub(crate) fn foreign<T: 'static>(name: &str) -> Self {
        Self::Foreign(std::any::TypeId::of::<T>(), name.into())
    }

    pub(crate) fn is_range(&self) -> bool {
        matches!(self, Self::Foreign(_, name) if &**name == "range")
    }

    pub(crate) fn is_entity(&self) -> bool {
        matches!(self, Self::Foreign(id, _) if *id == std::any::TypeId::of::<rekindle_vm::Entity>())
    }

    fn parts(&self) -> usize {
        match self {
            Self::Array(item) | Self::Map(item) => 1 + item.parts(),
            Self::Record(record) => record.parts,
            _ => 1,
        }
    }

    /// What a value is that may be either.
    pub(crate) fn join(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Text(_), Self::Text(_)) => Self::TEXT,
            (Self::Closure(_), Self::Closure(_)) => Self::Closure(None),
            (Self::Array(one), Self::Array(other)) => Self::array(one.join(other)),
            (Self::Record(one), Self::Record(other)) if one.name.is_none() && other.name.is_none() => {
                let shared =
                    |it: &Member| other.member(&it.name).map_or(Self::Unknown, |theirs| it.ty.join(&theirs.ty));
                let mut members = Vec::from_iter(one.members.iter().map(|it| Member::new(it.name.clone(), shared(it))));
                let more = other.names().filter(|name| one.member(name).is_none());
                members.extend(more.map(|name| Member::new(name, Self::Unknown)));
                Self::literal_map(members)
            }
            (Self::Map(_) | Self::Record(_), Self::Map(_) | Self::Record(_)) => Self::any_map(),
            _ => Self::Unknown,
        }
    }

    pub(crate) fn join_all(types: impl IntoIterator<Item = Self>) -> Self {
        types.into_iter().reduce(|one, other| one.join(&other)).unwrap_or_default()
    }

    /// The same sort of value, with anything in it.
    pub(crate) fn loosened(&self) -> Self {
        match self {
            Self::Text(_) => Self::TEXT,
            Self::Array(_) => Self::any_array(),
            Self::Map(_) | Self::Record(_) => Self::any_map(),
            other => other.clone(),
        }
    }

    /// A `()` that is kept somewhere mostly holds the place of something else.
    pub(crate) fn unless_unit(self) -> Self {
        if self == Self::Unit { Self::Unknown } else { self }
    }

    /// What a call is matched by.
    pub(crate) fn script_type(&self) -> Type {
        match self {
            Self::Unknown => Type::Any,
            Self::Unit => Type::Unit,
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::Float => Type::Float,
            Self::Char => Type::Char,
            Self::Vec2 => Type::Vec2,
            Self::Vec3 => Type::Vec3,
            Self::Text(_) => Type::Text,
            Self::Array(_) => Type::Array,
            Self::Map(_) | Self::Record(_) => Type::Map,
            Self::Closure(_) => Type::Closure,
            Self::Foreign(id, _) => Type::Foreign(*id),
        }
    }

    pub(crate) fn may_be(&self, wanted: Type) -> bool {
        wanted == Type::Any || *self == Self::Unknown || self.script_type() == wanted
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float)
    }

    /// The names of a vector's parts. Other values have none.
    pub(crate) fn axes(&self) -> &'static [&'static str] {
        match self {
            Self::Vec2 => &["x", "y"],
            Self::Vec3 => &["x", "y", "z"],
            _ => &[],
        }
    }

    pub(crate) fn is_vector(&self) -> bool {
        !self.axes().is_empty()
    }

    /// Whether a field of the type `wanted` may take it.
    pub(crate) fn may_fill(&self, wanted: &Self) -> bool {
        matches!((self, wanted), (Self::Unit, _) | (Self::Int, Self::Float) | (Self::Char, Self::Text(_)))
            || wanted.is_vector() && matches!(self, Self::Array(_) | Self::Map(_) | Self::Record(_))
            || self.may_be(wanted.script_type())
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(Text::Exactly(text)) = self { Some(text) } else { None }
    }

    /// The name of its sort, such as `map`.
    pub(crate) fn word(&self) -> &str {
        if let Self::Foreign(_, name) = self { name } else { word_for(self.script_type()) }
    }

    /// Such as "an int".
    pub(crate) fn described(&self) -> String {
        match self.word() {
            "()" => "`()`".into(),
            "Fn" => "a closure".into(),
            word if word.starts_with(['a', 'i']) || self.is_entity() => format!("an {word}"),
            word => format!("a {word}"),
        }
    }

    pub(crate) fn info(&self) -> TypeInfo {
        let record = if let Self::Record(record) = self { Some(record) } else { None };
        let field = |member: &Member| Member {
            takes: if member.takes.is_empty() { member.ty.word().into() } else { member.takes.clone() },
            ..member.clone()
        };
        let axes = Vec::from_iter(self.axes().iter().map(|axis| Member::new(*axis, Self::Float)));
        TypeInfo {
            name: record.and_then(|record| record.name.clone()).unwrap_or_else(|| self.word().into()),
            fields: record.iter().flat_map(|record| &record.members).chain(&axes).map(field).collect(),
            ty: self.clone(),
        }
    }
}

/// As a signature spells it.
pub(crate) fn word_for(param: Type) -> &'static str {
    match param {
        Type::Any => "?",
        Type::Unit => "()",
        Type::Bool => "bool",
        Type::Int => "int",
        Type::Float => "float",
        Type::Char => "char",
        Type::Vec2 => "vec2",
        Type::Vec3 => "vec3",
        Type::Text => "string",
        Type::Array => "array",
        Type::Map => "map",
        Type::Closure => "Fn",
        range if range == Type::of::<std::ops::Range<i64>>() => "range",
        entity if entity == Type::of::<rekindle_vm::Entity>() => "entity",
        Type::Foreign(_) => "object",
    }
}
