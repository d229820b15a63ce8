//! Reading and writing a value by its form. `None` means that the two do not fit, which the kernel has ruled out.

use bevy_ecs::entity::Entity;
use bevy_reflect::array::DynamicArray;
use bevy_reflect::enums::{DynamicEnum, DynamicVariant, Enum};
use bevy_reflect::list::DynamicList;
use bevy_reflect::map::DynamicMap;
use bevy_reflect::structs::DynamicStruct;
use bevy_reflect::tuple::DynamicTuple;
use bevy_reflect::tuple_struct::DynamicTupleStruct;
use bevy_reflect::{PartialReflect, ReflectMut, ReflectRef};
use rekindle::EntityId;
use rekindle::ecs::{Key, Map, Value};

use super::form::{Fields, Form, Variant};

type Reflected<'a> = &'a dyn PartialReflect;
type Built = Box<dyn PartialReflect>;
/// These are only asked if there is an entity in the value.
type IdOf<'a> = &'a dyn Fn(Entity) -> Option<EntityId>;
type EntityOf<'a> = &'a dyn Fn(EntityId) -> Option<Entity>;

/// Paths. Each of their steps is the position of a struct's field.
impl Form {
    /// The form of what a path leads to, without the newtypes around that.
    pub fn at(&self, path: &[usize]) -> Option<&Self> {
        match (self, path) {
            (Self::Newtype(inner), _) => inner.at(path),
            (Self::Struct(fields, _), [first, rest @ ..]) => fields.all.get(*first)?.1.at(rest),
            _ => path.is_empty().then_some(self),
        }
    }

    pub fn read_at(&self, value: Reflected, path: &[usize], id_of: IdOf) -> Option<Value> {
        match (self, path) {
            (Self::Newtype(inner), _) => {
                inner.read_at(value.reflect_ref().as_tuple_struct().ok()?.field(0)?, path, id_of)
            }
            (Self::Struct(fields, _), [first, rest @ ..]) => {
                fields.all.get(*first)?.1.read_at(value.reflect_ref().as_struct().ok()?.field_at(*first)?, rest, id_of)
            }
            (Self::Plain(leaf), _) => (leaf.read)(value),
            _ => self.read(value, id_of),
        }
    }

    /// What has the form that [`at`](Self::at) gives.
    pub fn part_at<'a>(&self, value: &'a mut dyn PartialReflect, path: &[usize]) -> Option<&'a mut dyn PartialReflect> {
        match (self, path) {
            (Self::Newtype(inner), _) => inner.part_at(value.reflect_mut().as_tuple_struct().ok()?.field_mut(0)?, path),
            (Self::Struct(fields, _), [first, rest @ ..]) => {
                fields.all.get(*first)?.1.part_at(value.reflect_mut().as_struct().ok()?.field_at_mut(*first)?, rest)
            }
            _ => Some(value),
        }
    }
}

/// Reading.
impl Form {
    fn read(&self, value: Reflected, id_of: IdOf) -> Option<Value> {
        match (self, value.reflect_ref()) {
            (Self::Plain(leaf), _) => (leaf.read)(value),
            (Self::Entity, _) => Some(id_of(*value.try_downcast_ref()?).unwrap_or(EntityId::NOBODY).to_script()),
            (Self::Newtype(inner), ReflectRef::TupleStruct(outer)) => inner.read(outer.field(0)?, id_of),
            (Self::Struct(fields, _), _) => fields.read_struct(value, id_of),
            (Self::TupleStruct(forms), ReflectRef::TupleStruct(it)) => {
                read_all(forms, it.iter_fields(), id_of).map(Value::from)
            }
            (Self::Tuple(forms), ReflectRef::Tuple(it)) => read_all(forms, it.iter_fields(), id_of).map(Value::from),
            (Self::Array(item, _), ReflectRef::Array(it)) => read_all(each(item), it.iter(), id_of).map(Value::from),
            (Self::List(item), ReflectRef::List(it)) => read_all(each(item), it.iter(), id_of).map(Value::from),
            (Self::Map(item), ReflectRef::Map(map)) => {
                let entry = |(key, value): (Reflected, _)| {
                    Some((Key::new(key.try_downcast_ref::<String>()?), item.read(value, id_of)?))
                };
                map.iter().map(entry).collect::<Option<Map>>().map(Value::from)
            }
            (Self::Option(inner), ReflectRef::Enum(it)) => {
                it.field_at(0).map_or(Some(Value::Unit), |it| inner.read(it, id_of))
            }
            (Self::Enum(variants), ReflectRef::Enum(it)) => read_variant(variants.get(it.variant_index())?, it, id_of),
            _ => None,
        }
    }
}

impl Fields {
    pub(super) fn read_struct(&self, value: Reflected, id_of: IdOf) -> Option<Value> {
        let fields = value.reflect_ref().as_struct().ok()?;
        self.read((0..self.all.len()).filter_map(|position| fields.field_at(position)), id_of)
    }

    fn read<'a>(&self, values: impl Iterator<Item = Reflected<'a>>, id_of: IdOf) -> Option<Value> {
        let values = read_all(self.all.iter().map(|(_, form)| form), values, id_of)?;
        (values.len() == self.all.len()).then(|| Map::with_keys(self.keys.keys().clone(), values).into())
    }

    fn build(&self, value: &Value, entity_of: EntityOf) -> Option<DynamicStruct> {
        let (map, mut built) = (value.as_map()?, DynamicStruct::default());
        for (field, form) in &self.all {
            built.insert_boxed(field.name(), form.build(map.get(field.name()).unwrap_or(&Value::Unit), entity_of)?);
        }
        Some(built)
    }
}

fn each(form: &Form) -> impl Iterator<Item = &Form> {
    std::iter::repeat(form)
}

fn read_all<'a, 'f>(
    forms: impl IntoIterator<Item = &'f Form>,
    values: impl Iterator<Item = Reflected<'a>>,
    id_of: IdOf,
) -> Option<Vec<Value>> {
    values.zip(forms).map(|(value, form)| form.read(value, id_of)).collect()
}

fn read_variant((name, variant): &(&str, Variant), value: &dyn Enum, id_of: IdOf) -> Option<Value> {
    let values = value.iter_fields().map(|field| field.value());
    let content = match variant {
        Variant::Unit => return Some((*name).into()),
        Variant::Tuple(forms) if let [only] = &forms[..] => only.read(value.field_at(0)?, id_of)?,
        Variant::Tuple(forms) => read_all(forms, values, id_of)?.into(),
        Variant::Struct(fields) => fields.read(values, id_of)?,
    };
    Some(Map::from([(*name, content)]).into())
}

/// Writing.
impl Form {
    /// A value from which `FromReflect` makes one of the type.
    pub fn build(&self, value: &Value, entity_of: EntityOf) -> Option<Built> {
        Some(match self {
            Self::Plain(leaf) => (leaf.build)(value)?,
            Self::Entity => Box::new(entity_of(EntityId::from_script(value)?).unwrap_or(Entity::PLACEHOLDER)),
            Self::Newtype(inner) => Box::new(DynamicTupleStruct::from_iter([inner.build(value, entity_of)?])),
            Self::Struct(fields, _) => Box::new(fields.build(value, entity_of)?),
            Self::TupleStruct(forms) => Box::new(DynamicTupleStruct::from_iter(build_all(forms, value, entity_of)?)),
            Self::Tuple(forms) => Box::new(DynamicTuple::from_iter(build_all(forms, value, entity_of)?)),
            Self::Array(item, _) => Box::new(DynamicArray::new(build_all(each(item), value, entity_of)?.into())),
            Self::List(item) => Box::new(DynamicList::from_iter(build_all(each(item), value, entity_of)?)),
            Self::Map(item) => {
                let entry = |(key, it): (&Key, _)| {
                    Some((Box::new(key.text().to_string()) as Built, item.build(it, entity_of)?))
                };
                Box::new(value.as_map()?.iter().map(entry).collect::<Option<DynamicMap>>()?)
            }
            Self::Option(_) if value.is_unit() => Box::new(DynamicEnum::new("None", ())),
            Self::Option(inner) => {
                Box::new(DynamicEnum::new("Some", DynamicTuple::from_iter([inner.build(value, entity_of)?])))
            }
            Self::Enum(variants) => Box::new(build_variant(variants, value, entity_of)?),
        })
    }

    /// Makes `target` equal to what [`build`](Self::build) has made.
    pub fn overwrite(target: &mut dyn PartialReflect, built: Reflected) -> Option<()> {
        empty_collections(target);
        target.try_apply(built).ok()
    }
}

fn build_all<'f>(forms: impl IntoIterator<Item = &'f Form>, values: &Value, entity_of: EntityOf) -> Option<Vec<Built>> {
    values.as_array()?.iter().zip(forms).map(|(value, form)| form.build(value, entity_of)).collect()
}

fn build_variant(variants: &[(&str, Variant)], value: &Value, entity_of: EntityOf) -> Option<DynamicEnum> {
    let (name, content) = match value {
        Value::Text(name) => (name, &Value::Unit),
        _ => value.as_map()?.iter().next().map(|(name, content)| (name.text(), content))?,
    };
    let position = variants.iter().position(|(known, _)| name == known)?;
    let variant: DynamicVariant = match &variants[position].1 {
        Variant::Unit => ().into(),
        Variant::Tuple(forms) if let [only] = &forms[..] => {
            DynamicTuple::from_iter([only.build(content, entity_of)?]).into()
        }
        Variant::Tuple(forms) => DynamicTuple::from_iter(build_all(forms, content, entity_of)?).into(),
        Variant::Struct(fields) => fields.build(content, entity_of)?.into(),
    };
    Some(DynamicEnum::new_with_index(position, name.as_str(), variant))
}

/// Bevy's `apply` adds to a list, and never shortens it.
fn empty_collections(value: &mut dyn PartialReflect) {
    macro_rules! each_part {
        ($whole:ident, $count:ident, $part:ident) => {
            (0..$whole.$count()).for_each(|position| $whole.$part(position).into_iter().for_each(empty_collections))
        };
    }
    match value.reflect_mut() {
        ReflectMut::List(list) => drop(list.drain()),
        ReflectMut::Map(map) => drop(map.drain()),
        ReflectMut::Struct(whole) => each_part!(whole, field_len, field_at_mut),
        ReflectMut::Enum(whole) => each_part!(whole, field_len, field_at_mut),
        ReflectMut::TupleStruct(whole) => each_part!(whole, field_len, field_mut),
        ReflectMut::Tuple(whole) => each_part!(whole, field_len, field_mut),
        ReflectMut::Array(whole) => each_part!(whole, len, get_mut),
        _ => {}
    }
}
