//! A copy of the entities and the resources, and the way back to one.

use std::any::Any;

use rekindle_sorted::SortedMap;
use rekindle_vm::Digest;
use smallvec::SmallVec;

use super::{Adapter, Notes, Shape, Slot, Value};
use crate::convert::EntityId;
use crate::pack::Name;
use crate::store::{FieldVisitor, HostTypes};

/// Of one value, where a replay shows a difference.
const LONGEST_TEXT: usize = 1_000;

/// The values of one listed type, oldest entity first. A resource is [`EntityId::NOBODY`]'s.
pub(super) type Column = Vec<(EntityId, Value)>;

pub(crate) struct Scene {
    pub(super) last: u64,
    /// Oldest first.
    pub(super) entities: Vec<(EntityId, Notes)>,
    /// One for each listed type. `None` if the scene says nothing of that type.
    pub(super) columns: Vec<Option<Column>>,
    /// See [`Roster::unlisted`](super::Roster::unlisted).
    pub(super) unlisted: SortedMap<Name, Value>,
}

/// Whether writing one over the other would change nothing.
pub(crate) fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Int(one), Value::Int(other)) => one == other,
        (Value::Float(one), Value::Float(other)) => one.get().to_bits() == other.get().to_bits(),
        (Value::Vec2(one), Value::Vec2(other)) => one.map(f32::to_bits) == other.map(f32::to_bits),
        (Value::Vec3(one), Value::Vec3(other)) => one.map(f32::to_bits) == other.map(f32::to_bits),
        (Value::True, Value::True) | (Value::False, Value::False) | (Value::Unit, Value::Unit) => true,
        (Value::Char(one), Value::Char(other)) => one.get() == other.get(),
        (Value::Text(one), Value::Text(other)) => one == other,
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other.iter()).all(|(one, other)| is_same(one, other))
        }
        (Value::Map(one), Value::Map(other)) => {
            let mut entries = one.keys().in_order_of_arrival().iter().zip(one.values());
            one.len() == other.len()
                && entries.all(|(key, it)| other.get(key.text()).is_some_and(|new| is_same(it, new)))
        }
        _ => one.as_entity().is_some_and(|one| other.as_entity() == Some(one)),
    }
}

impl Adapter {
    /// Makes an entity with this id, and gives its handle.
    pub fn spawn(&self, host: &mut dyn Any, id: EntityId, notes: Notes) -> Option<u64> {
        self.ecs.roster_mut(host).expect(Some((id, notes)));
        self.ecs.spawn(host);
        let roster = self.ecs.roster_mut(host);
        roster.expect(None);
        roster.handle_of(id)
    }

    /// Writes only the fields that differ. So nothing counts as changed that has not, and a field that
    /// scripts do not see whole, as one with an entity outside the roster, is left alone.
    pub fn replace(
        &self,
        host: &mut dyn Any,
        (slot, path, shape): (Slot, &[usize], &Shape),
        old: Option<&Value>,
        new: &Value,
    ) -> Result<(), String> {
        match (shape, old, new) {
            (Shape::Record(fields), Some(Value::Map(old)), Value::Map(new)) => {
                fields.iter().enumerate().try_for_each(|(position, field)| {
                    let path = SmallVec::<[usize; 8]>::from_iter(path.iter().copied().chain([position]));
                    let new = new.get(&field.name).unwrap_or(&Value::Unit);
                    self.replace(host, (slot, &path, &field.shape), old.get(&field.name), new)
                })
            }
            (_, Some(old), _) if is_same(old, new) => Ok(()),
            _ => self.ecs.set(host, slot, path, new),
        }
    }

    /// Leaves no entity, and each resource as a new world has it.
    pub fn empty(&self, host: &mut dyn Any) {
        self.despawn_unless(host, |_, _| false);
        for (listed, _) in self.with_access(super::Access::Hidden, true) {
            self.ecs.clear(host, Slot { listed, handle: None });
        }
        // The host may have answered a despawn with a new entity.
        self.despawn_unless(host, |_, _| false);
        self.wind_back(host, 0);
        self.ecs.roster_mut(host).unlisted.clear();
    }

    fn despawn_unless(&self, host: &mut dyn Any, stays: impl Fn(EntityId, &Notes) -> bool) {
        let rows = self.ecs.roster_mut(host).rows().into_iter();
        for handle in Vec::from_iter(rows.filter(|(id, row)| !stays(*id, &row.notes)).map(|(_, row)| row.handle)) {
            self.ecs.despawn(host, handle);
        }
    }

    /// No number is given out again while an entity has it.
    fn wind_back(&self, host: &mut dyn Any, last: u64) {
        let roster = self.ecs.roster_mut(host);
        roster.last = roster.rows().last().map_or(last, |(id, _)| id.0.max(last));
    }

    /// Each entity that has a component, with its handle, oldest first. For a resource, the world.
    fn holders(&self, host: &dyn Any, listed: usize) -> Vec<(EntityId, Option<u64>)> {
        if self.listed[listed].is_resource {
            return vec![(EntityId::NOBODY, None)];
        }
        let (roster, handles) = (self.ecs.roster(host), self.ecs.select(host, &[listed], &[]));
        let mut all = Vec::from_iter(handles.into_iter().filter_map(|it| Some((roster?.id_of(it)?, Some(it)))));
        all.sort_unstable();
        all
    }
}

impl Scene {
    pub fn of(adapter: &Adapter, host: &dyn Any) -> Self {
        let column = |listed: usize| {
            let value = |(id, handle)| Some((id, adapter.ecs.get(host, Slot { listed, handle }, &[])?));
            adapter.holders(host, listed).into_iter().filter_map(value).collect()
        };
        let roster = adapter.ecs.roster(host);
        let rows = roster.map(super::Roster::rows).unwrap_or_default();
        Self {
            last: roster.map_or(0, |roster| roster.last),
            entities: rows.into_iter().map(|(id, row)| (id, row.notes.clone())).collect(),
            columns: adapter.listed.iter().enumerate().map(|(at, it)| (!it.is_former).then(|| column(at))).collect(),
            unlisted: roster.map(|roster| roster.unlisted.clone()).unwrap_or_default(),
        }
    }

    /// About what it takes in memory, in bytes.
    pub fn size(&self) -> usize {
        let values = self.columns.iter().flatten().flatten().map(|(_, value)| value.size());
        let of_packs = self.entities.iter().map(|(_, notes)| size_of::<Notes>() * (1 + notes.components.len()));
        values.chain(of_packs).sum()
    }

    pub fn components_of_packs(&self) -> impl Iterator<Item = (EntityId, &str, &Value)> {
        self.entities.iter().flat_map(|(id, notes)| notes.components.iter().map(|(name, value)| (*id, &**name, value)))
    }

    fn notes(&self, id: EntityId) -> Option<&Notes> {
        self.entities.binary_search_by_key(&id, |(id, _)| *id).ok().map(|position| &self.entities[position].1)
    }

    /// Makes the ECS what it was. An entity that has lived on stays the same one, with all that is not listed.
    pub fn put_back(&self, adapter: &Adapter, host: &mut dyn Any) -> Result<(), String> {
        adapter.despawn_unless(host, |id, now| self.notes(id).is_none_or(|then| then.birth == now.birth));
        // Whatever the host spawns meanwhile must not take a number that is wanted.
        let roster = adapter.ecs.roster_mut(host);
        roster.last = roster.last.max(self.last);
        roster.unlisted.clone_from(&self.unlisted);
        for (id, notes) in &self.entities {
            match adapter.ecs.roster_mut(host).components_mut(*id) {
                Some(components) => components.clone_from(&notes.components),
                None => drop(adapter.spawn(host, *id, notes.clone())),
            }
        }
        let columns = |is_former| {
            let all = self.columns.iter().enumerate().filter_map(|(listed, column)| Some((listed, column.as_ref()?)));
            all.filter(move |(listed, _)| adapter.listed[*listed].is_former == is_former)
        };
        let mut problems = Vec::from_iter(columns(false).filter_map(|column| fill(adapter, host, column).err()));
        // Only now, since inserting one component may bring others along.
        for (listed, column) in columns(false).filter(|(listed, _)| !adapter.listed[*listed].is_resource) {
            for (id, handle) in adapter.holders(host, listed) {
                if column.binary_search_by_key(&id, |(id, _)| *id).is_err() {
                    adapter.ecs.clear(host, Slot { listed, handle });
                }
            }
        }
        problems.extend(columns(true).filter_map(|column| fill(adapter, host, column).err()));
        // Last, since an entity may take others with it that are still its children.
        adapter.despawn_unless(host, |id, _| self.notes(id).is_some());
        adapter.wind_back(host, self.last);
        problems.into_iter().next().map_or(Ok(()), Err)
    }

    /// Shows the entities, each listed type, and the packs' components as fields of the host's state.
    pub fn visit_fields(&self, adapter: &Adapter, types: &HostTypes, visit: FieldVisitor) {
        let mut field = |name: &'static str, values: &[(EntityId, Value)]| {
            let text_of = |value: &rhai::Dynamic| types.text_of(value);
            let mut digest = Digest::of_data(&text_of);
            values.iter().for_each(|(id, value)| _ = digest.number(id.0).value(value));
            let show = |(id, value): &(EntityId, Value)| match *id {
                EntityId::NOBODY => value.render(LONGEST_TEXT),
                id => format!("{id:?}: {}", value.render(LONGEST_TEXT)),
            };
            let text = || Some(Vec::from_iter(values.iter().map(show)).join(", ")).filter(|text| !text.is_empty());
            visit(name, digest.finish(), &|| text().unwrap_or_else(|| "none".into()));
        };
        let origin = |notes: &Notes| notes.definition.as_ref().map_or(Value::Unit, |(_, id)| (&**id).into());
        field("entities", &Vec::from_iter(self.entities.iter().map(|(id, notes)| (*id, origin(notes)))));
        field("last entity", &[(EntityId::NOBODY, Value::Int(self.last as i64))]);
        for (listed, column) in adapter.listed.iter().zip(&self.columns) {
            column.iter().for_each(|column| field(listed.name, column));
        }
        let of_packs =
            self.components_of_packs().map(|(id, name, value)| (id, super::Map::from([(name, value.clone())]).into()));
        field("components of packs", &Vec::from_iter(of_packs));
    }
}

fn fill(adapter: &Adapter, host: &mut dyn Any, (listed, column): (usize, &Column)) -> Result<(), String> {
    let (of_the_type, mut result) = (&adapter.listed[listed], Ok(()));
    for (id, value) in column {
        let slot = Slot { listed, handle: adapter.ecs.roster_mut(host).handle_of(*id) };
        if of_the_type.is_resource || slot.handle.is_some() {
            let old = adapter.ecs.get(host, slot, &[]);
            result = result.and(adapter.replace(host, (slot, &[], &of_the_type.shape), old.as_ref(), value));
        }
    }
    result.map_err(|why| format!("`{}` {why}", of_the_type.name))
}
