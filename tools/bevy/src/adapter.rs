//! Bevy's `World` as the kernel's ECS.

use bevy_ecs::prelude::*;
use rekindle::ecs::{Ecs, Roster, Slot, Value};

use crate::listing::Column;
use crate::reflect::Form;
use crate::{GameEntities, GameEntity, NewWorld};

/// In the order in which the types were listed.
pub(crate) struct Columns(pub Vec<Column>);

fn entity_of(slot: Slot) -> Entity {
    slot.handle.map_or(Entity::PLACEHOLDER, Entity::from_bits)
}

impl Ecs<World> for Columns {
    fn roster<'a>(&self, world: &'a World) -> Option<&'a Roster> {
        world.get_resource::<GameEntities>().map(|all| &all.0)
    }

    fn roster_mut<'a>(&self, world: &'a mut World) -> &'a mut Roster {
        &mut world.get_resource_or_init::<GameEntities>().into_inner().0
    }

    fn spawn(&self, world: &mut World) {
        world.spawn(GameEntity::default());
    }

    fn despawn(&self, world: &mut World, handle: u64) {
        // It may have gone with its parent.
        let _ = world.try_despawn(Entity::from_bits(handle));
    }

    fn select(&self, world: &World, with: &[usize], without: &[usize]) -> Vec<u64> {
        let id_of = |listed: &usize| (self.0[*listed].id)(world);
        let with = with.iter().map(id_of).chain([world.component_id::<GameEntity>()]).collect::<Option<Vec<_>>>();
        // No entity has a type that the world has yet to hear of.
        let (Some(with), without) = (with, Vec::from_iter(without.iter().filter_map(id_of))) else { return Vec::new() };
        let mut handles = Vec::new();
        for archetype in world.archetypes().iter() {
            if with.iter().all(|id| archetype.contains(*id)) && !without.iter().any(|id| archetype.contains(*id)) {
                handles.extend(archetype.entities().iter().map(|entity| entity.id().to_bits()));
            }
        }
        handles
    }

    fn get(&self, world: &World, slot: Slot, path: &[usize]) -> Option<Value> {
        let Column { form, get, .. } = &self.0[slot.listed];
        form.read_at(get(world, entity_of(slot))?, path, &|entity| self.roster(world)?.id_of(entity.to_bits()))
    }

    fn set(&self, world: &mut World, slot: Slot, path: &[usize], value: &Value) -> Result<(), String> {
        let (Column { form, get, change, insert, .. }, entity) = (&self.0[slot.listed], entity_of(slot));
        let build = |form: &Form, world: &World| form.build(value, &|id| world.get_resource::<GameEntities>()?.get(id));
        let written = match form.at(path) {
            Some(Form::Plain(leaf)) => {
                change(world, entity, &mut |whole| (leaf.write)(form.part_at(whole, path)?, value))
            }
            Some(inner) if get(world, entity).is_some() => build(inner, world).and_then(|built| {
                change(world, entity, &mut |whole| Form::overwrite(form.part_at(whole, path)?, &*built))
            }),
            _ => None,
        };
        let or_insert =
            || path.is_empty().then(|| build(form, world))?.and_then(|built| insert(world, entity, &*built));
        written
            .or_else(or_insert)
            .ok_or_else(|| "could not be written: its entity is gone, or its type has refused the value".into())
    }

    fn clear(&self, world: &mut World, slot: Slot) {
        (self.0[slot.listed].clear)(world, entity_of(slot));
    }

    fn begin_world(&self, world: &mut World) {
        crate::schedules::run(world, NewWorld);
    }
}
