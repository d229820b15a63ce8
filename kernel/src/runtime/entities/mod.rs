//! The host's entities, as scripts reach them. `parts` reads and writes their components, and `scenes` has them
//! copied and saved. Each call into the host's ECS is paid for by the script that has caused it.

mod parts;
mod scenes;

use std::any::Any;
use std::sync::Arc;

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Fault, Key, Map, Outcome, Value};

use super::{Runtime, borrow_host, with_host};
use crate::content::{Catalog, Definition, Payload, Shape};
use crate::convert::EntityId;
use crate::ecs::{Access, Adapter, Listed, Notes, Slot};
use crate::pack::{Name, PackId};

/// For making or ending an entity, or changing which components it has. The host's own code may run then.
const STEPS_A_CHANGE: usize = 100;
/// For each entity that a query looks at.
const STEPS_AN_ENTITY: usize = 4;
/// All packs together may make as many entities as so many of them. As with memory, a small one can go on beyond that.
const PACKS_AT_THE_LIMIT: usize = 3;

/// The ECS of a running game. The host's state has to be lent.
pub(crate) struct Entities<'a> {
    runtime: &'a Runtime,
    adapter: &'a Adapter,
}

impl Runtime {
    #[inline]
    pub fn entities(&self) -> Outcome<Entities<'_>> {
        let adapter = self.declared().ecs.as_ref().ok_or("this host has no entities")?;
        Ok(Entities { runtime: self, adapter })
    }
}

/// A component that packs know of, or a resource.
enum Component<'a> {
    Listed(usize, &'a Listed),
    OfAPack(Name, Arc<Payload>),
}

impl Component<'_> {
    #[inline]
    fn name(&self) -> &str {
        match self {
            Self::Listed(_, listed) => listed.name,
            Self::OfAPack(name, _) => name,
        }
    }

    #[inline]
    fn shape(&self) -> &Shape {
        match self {
            Self::Listed(_, listed) => &listed.shape,
            Self::OfAPack(_, declared) => &declared.shape,
        }
    }

    #[inline]
    fn permit_write(&self) -> Outcome<()> {
        match self {
            Self::Listed(_, listed) if listed.access != Access::Write => {
                Err(format!("the host lets packs read `{}`, but not change it", listed.name).into())
            }
            _ => Ok(()),
        }
    }
}

#[cold]
fn dead(id: EntityId) -> Fault {
    let message = match id {
        EntityId::NOBODY => "this entity no longer exists, or is not one that packs can see".into(),
        id => format!("{id:?} no longer exists"),
    };
    with_help(message, "ask `entity::exists` first").into()
}

/// Runs what may set off the host's own hooks.
fn change_host<T>(change: impl FnOnce(&mut dyn Any) -> Result<T, String>) -> Outcome<T> {
    Ok(with_host(change).map_err(|panic| format!("the host {panic}"))??)
}

impl Entities<'_> {
    #[inline]
    fn component(&self, name: &str) -> Outcome<Component<'_>> {
        let adapter = self.adapter;
        match adapter.find(name, false) {
            Some(position) => Ok(Component::Listed(position, &adapter.listed[position])),
            None => self.component_of_a_pack(name),
        }
    }

    fn component_of_a_pack(&self, name: &str) -> Outcome<Component<'_>> {
        let (adapter, generation) = (self.adapter, self.runtime.generation.borrow());
        if let Some((name, declared)) = generation.component(name) {
            return Ok(Component::OfAPack(name.clone(), declared.clone()));
        }
        // The search for a similar name may go through many.
        self.runtime.meter.expect_delay();
        let of_packs = generation.in_order().flat_map(|pack| pack.content.components.keys()).map(|name| &**name);
        Err(unknown("component", name, adapter.with_access(Access::Read, false).map(|(_, it)| it.name).chain(of_packs))
            .into())
    }

    pub fn exists(&self, id: EntityId) -> bool {
        borrow_host(|host| self.adapter.ecs.roster(host).is_some_and(|roster| roster.row(id).is_some()))
    }

    /// Oldest first.
    pub fn query(&self, with: &[Value], without: &[Value]) -> Outcome {
        let (adapter, names) = (self.adapter, with.len() + without.len());
        self.runtime.meter.work(STEPS_A_CHANGE + names * STEPS_AN_ENTITY)?;
        let sort = |names: &[Value]| {
            let (mut listed, mut of_packs) = (Vec::new(), Vec::new());
            for name in names {
                let not_a_name = || format!("a component's name is a string, and not {}", name.type_name());
                match self.component(name.as_text().ok_or_else(not_a_name)?)? {
                    Component::Listed(position, _) => listed.push(position),
                    Component::OfAPack(name, _) => of_packs.push(name),
                }
            }
            listed.sort_unstable();
            listed.dedup();
            Outcome::Ok((listed, of_packs))
        };
        let ((with, with_of_packs), (without, without_of_packs)) = (sort(with)?, sort(without)?);
        borrow_host(|host| {
            let (roster, handles) = (adapter.ecs.roster(host), adapter.ecs.select(host, &with, &without));
            let steps = STEPS_AN_ENTITY * (1 + with_of_packs.len() + without_of_packs.len());
            self.runtime.meter.work(handles.len().saturating_mul(steps))?;
            let mut ids = Vec::from_iter(handles.into_iter().filter_map(|handle| roster?.id_of(handle)));
            ids.sort();
            let rows = ids.into_iter().filter_map(|id| roster?.row(id)).filter(|row| {
                let has = |name: &Name| row.notes.components.contains_key(name);
                with_of_packs.iter().all(has) && !without_of_packs.iter().any(has)
            });
            Ok(Value::Array(rows.map(|row| row.value.clone()).collect()))
        })
    }

    /// Makes an entity with the components of a definition, and `more` beside or in place of those. Without a
    /// `maker`, the host makes it.
    pub fn create(&self, maker: Option<&PackId>, from: Option<&Definition>, more: &Map) -> Outcome<EntityId> {
        let (adapter, mut components) = (self.adapter, Vec::new());
        let is_a_component = |name: &str| {
            adapter.find(name, false).is_some() || self.runtime.generation.borrow().component(name).is_some()
        };
        let defined = from.iter().flat_map(|it| it.fields.iter()).filter(|(key, _)| is_a_component(key.text()));
        let defined = defined.filter(|(key, _)| !more.contains(key.text()));
        let mut size = 0_usize;
        // `()` leaves out a component of the definition's, as it does in a patch.
        for (key, value) in defined.chain(more.iter().filter(|(_, value)| from.is_none() || !value.is_unit())) {
            let component = self.component(key.text())?;
            component.permit_write()?;
            self.check_room(size.saturating_add(value.size()), false)?;
            let value = self.admit(maker.map_or("", |pack| pack), (component.name(), component.shape()), value)?;
            size += value.size();
            components.push((component, value));
        }
        if let Some(maker) = maker {
            self.check_room(size, false)?;
            self.runtime.meter.work(STEPS_A_CHANGE * (1 + components.len()))?;
            self.check_count(maker)?;
        }
        let definition = from.map(|it| (it.kind.clone(), it.id.clone()));
        let (mut notes, mut listed) = (Notes { maker: maker.cloned(), definition, ..Notes::default() }, Vec::new());
        for (component, value) in components {
            match component {
                Component::Listed(position, _) => listed.push((position, value)),
                Component::OfAPack(name, _) => drop(notes.components.insert(name, value)),
            }
        }
        listed.sort_by_key(|(position, _)| *position);
        change_host(|host| {
            let id = adapter.ecs.roster_mut(host).next_id();
            let Some(handle) = adapter.spawn(host, id, notes) else { return Ok(id) };
            for (listed, value) in listed {
                let set = adapter.ecs.set(host, Slot { listed, handle: Some(handle) }, &[], &value);
                set.inspect_err(|_| adapter.ecs.despawn(host, handle))?;
            }
            Ok(id)
        })
    }

    fn check_count(&self, maker: &PackId) -> Outcome<()> {
        let (own, of_all) = borrow_host(|host| self.adapter.ecs.roster_mut(host).made_by(maker));
        let most = self.runtime.budgets().entities;
        let most_of_all = most.saturating_mul(PACKS_AT_THE_LIMIT);
        let message = if own >= most {
            format!("a pack may have made {most} entities at once")
        } else if of_all >= most_of_all && own >= most_of_all / 256 {
            format!("all packs together may have made {most_of_all} entities at once")
        } else {
            return Ok(());
        };
        let help = "look for entities that are made again and again, and never destroyed";
        Err(self.runtime.meter.stop(with_help(message, help)))
    }

    /// The definition that an entity is made from.
    pub fn template(&self, kind: &str, id: &str) -> Result<Arc<Definition>, String> {
        if !self.runtime.need_kind(kind)?.holds_components {
            let help = "in the host, declare it with `entity_kind`";
            return Err(with_help(format!("the kind `{kind}` holds no components, so it makes no entities"), help));
        }
        self.runtime.need(kind, id)
    }

    pub fn destroy(&self, id: EntityId) -> Outcome<()> {
        let adapter = self.adapter;
        self.runtime.meter.work(STEPS_A_CHANGE)?;
        let handle = borrow_host(|host| {
            let row = adapter.ecs.roster(host).and_then(|roster| roster.row(id)).ok_or_else(|| dead(id))?;
            let has = |listed| adapter.ecs.get(host, Slot { listed, handle: Some(row.handle) }, &[]).is_some();
            let mut guarded = adapter.with_access(Access::Read, false).filter(|(_, it)| it.access == Access::Read);
            match guarded.find(|(listed, _)| row.notes.maker.is_none() && has(*listed)) {
                Some((_, Listed { name, .. })) => {
                    Err(format!("{id:?} is the host's to destroy, since packs may only read its `{name}`").into())
                }
                None => Outcome::Ok(row.handle),
            }
        })?;
        change_host(|host| {
            adapter.ecs.despawn(host, handle);
            Ok(())
        })
    }

    /// Today's id of the definition that it was made from, or `()`.
    pub fn definition_of(&self, id: EntityId) -> Outcome {
        let adapter = self.adapter;
        let of = |host: &mut dyn Any| Some(adapter.ecs.roster(host)?.row(id)?.notes.definition.clone());
        let Some((kind, id)) = borrow_host(of).ok_or_else(|| dead(id))? else { return Ok(Value::Unit) };
        Ok((*self.runtime.renamed(&kind, &id).unwrap_or(id)).into())
    }

    /// All that packs can read of it.
    pub fn components_of(&self, id: EntityId) -> Outcome {
        let adapter = self.adapter;
        let of = |host: &mut dyn Any| {
            Some(Vec::from_iter(adapter.ecs.roster(host)?.row(id)?.notes.components.keys().cloned()))
        };
        let of_packs = borrow_host(of).ok_or_else(|| dead(id))?;
        let of_packs =
            of_packs.iter().map(|name| &**name).filter(|it| self.runtime.generation.borrow().component(it).is_some());
        let mut all = Map::new();
        for name in adapter.with_access(Access::Read, false).map(|(_, it)| it.name).chain(of_packs) {
            if let value @ Some(_) = self.find_component(id, name)? {
                all.insert(&Key::new(name), self.as_declared(Some(id), (&self.component(name)?, None), value)?);
            }
        }
        Ok(all.into())
    }

    pub fn find_component(&self, id: EntityId, name: &str) -> Outcome<Option<Value>> {
        Ok(self.read_part(Some(id), &self.component(name)?, &[])?.1)
    }

    /// Says whether it had one.
    pub fn remove_component(&self, id: EntityId, name: &str) -> Outcome<bool> {
        let (adapter, component) = (self.adapter, self.component(name)?);
        component.permit_write()?;
        self.runtime.meter.work(STEPS_A_CHANGE)?;
        let (handle, old) = self.read_part(Some(id), &component, &[])?;
        change_host(|host| {
            match &component {
                _ if old.is_none() => {}
                Component::Listed(listed, _) => adapter.ecs.clear(host, Slot { listed: *listed, handle }),
                Component::OfAPack(name, _) => {
                    drop(adapter.ecs.roster_mut(host).components_mut(id).map(|it| it.remove(name)))
                }
            }
            Ok(old.is_some())
        })
    }
}
