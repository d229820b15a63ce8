//! How the parts of a reflected type stand in a script's value.

use bevy_ecs::entity::Entity;
use bevy_reflect::enums::VariantInfo;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{GetTypeRegistration, NamedField, TypeInfo, TypeRegistry, Typed, UnnamedField};
use rekindle::ecs::{Key, Map, Value};

use super::plain::Leaf;

/// Only a type that contains itself gets further.
const DEEPEST: usize = 16;

pub(crate) enum Form {
    Plain(Leaf),
    Entity,
    /// A tuple struct with one field is that field.
    Newtype(Box<Form>),
    /// With its default, if that is reflected.
    Struct(Fields, Option<Value>),
    TupleStruct(Vec<Form>),
    Tuple(Vec<Form>),
    Array(Box<Form>, usize),
    List(Box<Form>),
    /// Its keys are strings.
    Map(Box<Form>),
    Option(Box<Form>),
    Enum(Vec<(&'static str, Variant)>),
}

pub(crate) struct Fields {
    pub(super) all: Vec<(&'static NamedField, Form)>,
    /// A map with those keys in that order, which every value of the type shares.
    pub(super) keys: Map,
}

/// As with serde: `"Stun"`, `#{ Slow: 0.5 }`, `#{ Push: [1, 2] }` and `#{ Burn: #{ heat: 3 } }`.
pub(crate) enum Variant {
    Unit,
    Tuple(Vec<Form>),
    Struct(Fields),
}

/// Where in a type it has got to.
#[derive(Clone, Copy)]
struct Place<'a> {
    registry: &'a TypeRegistry,
    path: &'a str,
    depth: usize,
}

impl Form {
    /// An error names the field that cannot cross.
    pub fn of<T: Typed + GetTypeRegistration>() -> Result<Self, String> {
        let mut registry = TypeRegistry::empty();
        registry.register::<T>();
        Place { registry: &registry, path: T::short_type_path(), depth: 0 }.form(T::type_info())
    }
}

impl Place<'_> {
    fn form(self, info: &'static TypeInfo) -> Result<Form, String> {
        Ok(match info {
            _ if self.depth > DEEPEST => return Err(self.refusal("contains itself")),
            _ if let Some(leaf) = Leaf::of(info) => Form::Plain(leaf),
            _ if info.is::<Entity>() => Form::Entity,
            TypeInfo::Struct(fields) => {
                let fields = self.named(fields.iter())?;
                let default =
                    self.registry.get_type_data::<ReflectDefault>(info.type_id()).map(ReflectDefault::default);
                let default = default.and_then(|it| fields.read_struct(it.as_partial_reflect(), &|_| None));
                Form::Struct(fields, default)
            }
            TypeInfo::TupleStruct(fields) => match <[Form; 1]>::try_from(self.unnamed(fields.iter())?) {
                Ok([only]) => Form::Newtype(only.into()),
                Err(several) => Form::TupleStruct(several),
            },
            TypeInfo::Tuple(fields) => Form::Tuple(self.unnamed(fields.iter())?),
            TypeInfo::Array(array) => Form::Array(self.inside("[]", array.item_info())?.into(), array.capacity()),
            TypeInfo::List(list) => Form::List(self.inside("[]", list.item_info())?.into()),
            TypeInfo::Map(map) if map.key_ty().is::<String>() => Form::Map(self.inside("[]", map.value_info())?.into()),
            TypeInfo::Enum(variants)
                if info.type_path().starts_with("core::option::Option<")
                    && let Some(VariantInfo::Tuple(some)) = variants.variant("Some") =>
            {
                Form::Option(self.inside("", some.field_at(0).and_then(UnnamedField::type_info))?.into())
            }
            TypeInfo::Enum(variants) => {
                Form::Enum(variants.iter().map(|it| Ok((it.name(), self.variant(it)?))).collect::<Result<_, String>>()?)
            }
            _ => return Err(self.refusal(&format!("is a `{}`", info.type_path_table().short_path()))),
        })
    }

    fn variant(self, variant: &'static VariantInfo) -> Result<Variant, String> {
        Ok(match variant {
            VariantInfo::Unit(_) => Variant::Unit,
            VariantInfo::Tuple(fields) => Variant::Tuple(self.unnamed(fields.iter())?),
            VariantInfo::Struct(fields) => Variant::Struct(self.named(fields.iter())?),
        })
    }

    fn named(self, fields: impl Iterator<Item = &'static NamedField>) -> Result<Fields, String> {
        let with_form = |it: &'static NamedField| Ok((it, self.inside(&format!(".{}", it.name()), it.type_info())?));
        let all = fields.map(with_form).collect::<Result<Vec<_>, String>>()?;
        Ok(Fields { keys: all.iter().map(|(field, _)| (Key::new(field.name()), Value::Unit)).collect(), all })
    }

    fn unnamed(self, fields: impl Iterator<Item = &'static UnnamedField>) -> Result<Vec<Form>, String> {
        fields.map(|field| self.inside(&format!(".{}", field.index()), field.type_info())).collect()
    }

    fn inside(self, step: &str, info: Option<&'static TypeInfo>) -> Result<Form, String> {
        let inner = Place { path: &format!("{}{step}", self.path), depth: self.depth + 1, ..self };
        inner.form(info.ok_or_else(|| inner.refusal("has no fixed type"))?)
    }

    fn refusal(self, why: &str) -> String {
        format!(
            "`{}` {why}, which packs and saves cannot hold\n\
            help: put `#[reflect(ignore)]` on that field; for a file, keep a `PackPath` in place of its `Handle`",
            self.path
        )
    }
}
