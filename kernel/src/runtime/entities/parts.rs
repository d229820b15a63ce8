//! Reading and writing a component or a resource, or one field of it.

use std::any::Any;

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{ComponentChange, Fault, Key, Map, Outcome, Value};
use smallvec::SmallVec;

use super::{Component, Entities, STEPS_A_CHANGE, change_host, dead};
use crate::content::{Field, Shape};
use crate::convert::EntityId;
use crate::ecs::{Access, Slot, is_same};
use crate::runtime::borrow_host;
use crate::store;

const STEPS_AN_ACCESS: usize = 8;
/// Converting or checking this many bytes of a value counts as a step.
const BYTES_A_STEP: usize = 4;
/// A resource may be as large as this many entities.
const ENTITIES_A_RESOURCE: usize = 64;

/// By the positions of fields.
type Path = SmallVec<[usize; 4]>;

/// Takes as many of `names` as lead through records. Also gives the last field that it has come to.
#[inline]
fn follow<'a>(component: &'a Component, names: &[&str]) -> Outcome<(Path, Option<&'a Field>)> {
    let (mut path, mut last) = (Path::new(), None::<&Field>);
    for name in names {
        let Shape::Record(fields) = last.map_or(component.shape(), |field| &field.shape) else { break };
        let Some(position) = fields.iter().position(|field| field.name == *name) else {
            let known = fields.iter().map(|field| &*field.name);
            return Err(
                format!("in `{}`: {}", spelt(component, &names[..path.len()]), unknown("field", name, known)).into()
            );
        };
        path.push(position);
        last = Some(&fields[position]);
    }
    Ok((path, last))
}

fn spelt(component: &Component, names: &[&str]) -> String {
    names.iter().fold(component.name().to_owned(), |path, name| format!("{path}.{name}"))
}

#[cold]
fn absent(id: Option<EntityId>, component: &Component) -> Fault {
    let name = component.name();
    match id {
        Some(id) => {
            with_help(format!("{id:?} has no `{name}`"), format!("ask `entity::has(e, \"{name}\")` first")).into()
        }
        None => format!("the host has taken the resource `{name}` away").into(),
    }
}

pub(super) fn misfit(id: EntityId, why: &str) -> String {
    let help = "give a new field a `fallback`, keep an old one as `optional`, and convert in `world.ready`";
    with_help(format!("{id:?} has a component from an earlier declaration: {why}"), help)
}

/// The usual writes, which need no further look.
#[inline]
fn plainly_fits(shape: &Shape, value: &Value) -> bool {
    match (shape, value) {
        (Shape::Vector(2), Value::Vec2(parts)) => parts.iter().all(|part| part.is_finite()),
        (Shape::Vector(3), Value::Vec3(parts)) => parts.iter().all(|part| part.is_finite()),
        (Shape::Float(low, high), Value::Float(number)) => (*low..=*high).contains(&number.get()),
        (Shape::Int(low, high), Value::Int(number)) => (low..=high).contains(&number),
        (Shape::Bool, Value::True | Value::False) => true,
        _ => false,
    }
}

/// A position that is no number would spread through the host's own arithmetic.
fn has_an_unsound_vector(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_an_unsound_vector),
        Value::Map(map) => map.values().iter().any(has_an_unsound_vector),
        other => other.as_vector().is_some_and(|vector| !vector.parts().iter().all(|part| part.is_finite())),
    }
}

/// A part of a pack's component, with the fields that are declared today. Any others stay in the save.
fn part_of(whole: &Value, shape: &Shape, path: &[usize]) -> Value {
    let (Shape::Record(fields), Value::Map(map)) = (shape, whole) else { return whole.clone() };
    let part = |Field { name, shape, fallback, .. }: &Field, rest| {
        map.get(name).or(fallback.as_ref()).map(|part| part_of(part, shape, rest))
    };
    match path.split_first() {
        Some((first, rest)) => part(&fields[*first], rest).unwrap_or_default(),
        None => {
            Map::from_iter(fields.iter().filter_map(|field| Some((Key::new(&field.name), part(field, &[])?)))).into()
        }
    }
}

fn with_part(whole: Value, shape: &Shape, path: &[usize], part: Value) -> Value {
    let Some((first, rest)) = path.split_first() else { return part };
    let (Field { name, shape, fallback, .. }, mut map) =
        (&shape.fields()[*first], whole.as_map().cloned().unwrap_or_default());
    let old = map.get(name).or(fallback.as_ref()).cloned().unwrap_or_default();
    match with_part(old, shape, rest, part) {
        Value::Unit => drop(map.remove(name)),
        new => map.insert(&map.key(name).cloned().unwrap_or_else(|| Key::new(name)), new),
    }
    map.into()
}

impl Entities<'_> {
    fn resource(&self, name: &str) -> Outcome<Component<'_>> {
        let adapter = self.adapter;
        let known = || adapter.with_access(Access::Read, true).map(|(_, it)| it.name);
        let position = adapter.find(name, true).ok_or_else(|| unknown("resource", name, known()))?;
        Ok(Component::Listed(position, &adapter.listed[position]))
    }

    pub fn read_resource(&self, name: &str) -> Outcome {
        let resource = self.resource(name)?;
        self.read_part(None, &resource, &[])?.1.ok_or_else(|| absent(None, &resource))
    }

    /// `pack` is the one whose code asks.
    pub fn change_resource(&self, pack: &str, name: &str, change: ComponentChange) -> Outcome<()> {
        self.change_part(pack, None, &self.resource(name)?, &[], change)
    }

    /// See [`Environment::read_component`](rekindle_vm::Environment::read_component).
    pub fn read_entity(&self, id: EntityId, names: &[&str]) -> Outcome<(usize, Value)> {
        let component = self.component(names[0])?;
        let (path, field) = follow(&component, &names[1..])?;
        let part = self.read_part(Some(id), &component, &path)?.1;
        Ok((1 + path.len(), self.as_declared(Some(id), (&component, field), part)?))
    }

    /// What has been read, as a script is to get it. A pack's component may have been written under an earlier declaration.
    #[inline]
    pub(super) fn as_declared(
        &self,
        id: Option<EntityId>,
        (component, field): (&Component, Option<&Field>),
        part: Option<Value>,
    ) -> Outcome {
        let (part, shape) =
            (part.ok_or_else(|| absent(id, component))?, field.map_or(component.shape(), |it| &it.shape));
        let is_left_out = part.is_unit() && field.is_some_and(|field| !field.required);
        if matches!(component, Component::Listed(..)) || plainly_fits(shape, &part) || is_left_out {
            return Ok(part);
        }
        let name = spelt(component, field.map(|field| &*field.name).as_slice());
        shape.fit((&name, &part), self.runtime, None).map_err(|why| misfit(id.unwrap_or_default(), &why).into())
    }

    /// See [`Environment::change_component`](rekindle_vm::Environment::change_component).
    pub fn change_entity(&self, pack: &str, id: EntityId, names: &[&str], change: ComponentChange) -> Outcome<()> {
        self.change_part(pack, Some(id), &self.component(names[0])?, &names[1..], change)
    }

    /// Also gives the entity's handle. Without an entity, `component` is a resource.
    #[inline]
    pub(super) fn read_part(
        &self,
        id: Option<EntityId>,
        component: &Component,
        path: &[usize],
    ) -> Outcome<(Option<u64>, Option<Value>)> {
        let adapter = self.adapter;
        let (handle, part) = borrow_host(|host| {
            let row =
                id.map(|id| adapter.ecs.roster(host).and_then(|it| it.row(id)).ok_or_else(|| dead(id))).transpose()?;
            let handle = row.map(|row| row.handle);
            Outcome::Ok(match component {
                Component::Listed(listed, _) => (handle, adapter.ecs.get(host, Slot { listed: *listed, handle }, path)),
                Component::OfAPack(name, declared) => (
                    handle,
                    row.and_then(|row| row.notes.components.get(name)).map(|it| part_of(it, &declared.shape, path)),
                ),
            })
        })?;
        self.runtime.meter.work(STEPS_AN_ACCESS + part.as_ref().map_or(0, Value::size) / BYTES_A_STEP)?;
        Ok((handle, part))
    }

    #[inline]
    fn change_part(
        &self,
        pack: &str,
        id: Option<EntityId>,
        component: &Component,
        names: &[&str],
        change: ComponentChange,
    ) -> Outcome<()> {
        let (path, field) = follow(component, names)?;
        let (handle, old) = self.read_part(id, component, &path)?;
        if old.is_none() && !path.is_empty() {
            return Err(absent(id, component));
        }
        let mut new = change(1 + path.len(), self.as_declared(id, (component, field), old.clone()))?;
        // What has changed is another entity, to which this part only leads.
        if old.as_ref().is_some_and(|old| !old.is_data() && is_same(old, &new)) {
            return Ok(());
        }
        self.runtime.meter.check()?;
        self.runtime.need_world(component.name())?;
        self.runtime.permit_write(component.name())?;
        component.permit_write()?;

        let shape = field.map_or(component.shape(), |field| &field.shape);
        let is_left_out = new.is_unit() && field.is_some_and(|field| !field.required && field.fallback.is_none());
        if !plainly_fits(shape, &new) && !is_left_out {
            let growth = |new: &Value| new.size().saturating_sub(old.as_ref().map_or(0, Value::size));
            // First, since a value that repeats its parts may be too large to look through.
            self.check_room(growth(&new), id.is_none())?;
            new = self.admit(pack, (&spelt(component, &names[..path.len()]), shape), &new)?;
            self.check_growth(id, component, growth(&new))?;
        } else if old.is_none() {
            self.check_growth(id, component, new.size())?;
        }
        let adapter = self.adapter;
        change_host(|host| match component {
            Component::Listed(listed, _) => {
                let replaced =
                    adapter.replace(host, (Slot { listed: *listed, handle }, &path, shape), old.as_ref(), &new);
                replaced.map_err(|why| format!("`{}` {why}", spelt(component, &names[..path.len()])))
            }
            Component::OfAPack(name, declared) => {
                if let Some(components) = id.and_then(|id| adapter.ecs.roster_mut(host).components_mut(id)) {
                    let whole = components.entry(name.clone()).or_default();
                    *whole = with_part(whole.take(), &declared.shape, &path, new);
                }
                Ok(())
            }
        })
    }

    /// A value that `pack` wants to put where messages say `name`, as it should be there.
    pub(super) fn admit(&self, pack: &str, (name, shape): (&str, &Shape), value: &Value) -> Outcome {
        if self.runtime.meter.is_nested() {
            self.runtime.meter.work(value.size() / BYTES_A_STEP)?;
        }
        let locate = |written: &str| self.runtime.generation().locate_asset(pack, written);
        let value = shape.fit((name, value), self.runtime, Some(&locate))?;
        if has_an_unsound_vector(&value) {
            return Err(format!("`{name}` cannot hold a vector with a part that is infinite or NaN").into());
        }
        // Inside a few more levels, it still has to fit into a save.
        let held = Value::from(vec![Value::from(vec![Value::from(vec![value.clone()])])]);
        match store::Value::of(&held, &self.runtime.declared().host_types) {
            Ok(_) => Ok(value),
            Err(unsavable) => {
                Err(format!("`{name}{}` {}", unsavable.path.replacen("[0]", "", 3), unsavable.why).into())
            }
        }
    }

    /// Refuses to let what packs can write of an entity, or a resource, grow beyond its budget.
    fn check_growth(&self, id: Option<EntityId>, component: &Component, growth: usize) -> Outcome<()> {
        if growth == 0 {
            return Ok(());
        }
        let adapter = self.adapter;
        let of_the_entity = |host: &mut dyn Any| {
            let row = adapter.ecs.roster(host)?.row(id?)?;
            let get = |(listed, _)| adapter.ecs.get(host, Slot { listed, handle: Some(row.handle) }, &[]);
            let listed = adapter.with_access(Access::Write, false).filter_map(get).map(|value| value.size());
            Some(listed.chain(row.notes.components.values().map(Value::size)).sum())
        };
        let size = match id {
            Some(_) => borrow_host(of_the_entity),
            None => self.read_part(None, component, &[])?.1.map(|value| value.size()),
        };
        self.runtime.meter.work(STEPS_A_CHANGE + size.unwrap_or_default() / BYTES_A_STEP)?;
        self.check_room(growth.saturating_add(size.unwrap_or_default()), id.is_none())
    }

    pub(super) fn check_room(&self, size: usize, is_resource: bool) -> Outcome<()> {
        let (what, most) = match is_resource {
            true => ("a resource", self.runtime.budgets().entity_size.saturating_mul(ENTITIES_A_RESOURCE)),
            false => ("the components of an entity", self.runtime.budgets().entity_size),
        };
        let too_large =
            || with_help(format!("{what} may hold {}", rekindle_vm::size(most)), "keep the rest in the store");
        if size <= most { Ok(()) } else { Err(too_large().into()) }
    }
}
