//! The entities that belong to the game, and their ids.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::world::DeferredWorld;
use rekindle::EntityId;
use rekindle::ecs::Roster;

/// Marks an entity as a part of the game. Packs see only these entities, and their listed components are
/// saved and wound back. They end when their world closes.
///
/// Insert its default, or put `#[require(GameEntity)]` on a component of your own. What packs create has it.
/// A system whose result depends on the order of its query sorts by it: `query.iter().sort::<&GameEntity>()`.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[component(on_add = enrol, on_insert = enrol, on_remove = dismiss)]
pub struct GameEntity(EntityId);

/// Finds a [`GameEntity`] by the id that packs know it by.
#[derive(Resource, Debug, Default)]
pub struct GameEntities(pub(crate) Roster);

/// The schedule that runs when a new world opens, before any pack's `pack.init`. It is the place to spawn
/// the player and the level, which a saved world has already.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NewWorld;

impl GameEntity {
    /// What names it in a message to packs, an input, or a function's result.
    pub fn id(&self) -> EntityId {
        self.0
    }
}

impl GameEntities {
    /// `None` if it is dead.
    pub fn get(&self, id: EntityId) -> Option<Entity> {
        self.0.handle_of(id).map(Entity::from_bits)
    }

    /// The id of the definition that it was made from, such as `base:grub`.
    pub fn definition(&self, id: EntityId) -> Option<&str> {
        self.0.definition_of(id)
    }
}

/// It runs again on each insertion, so that neither a clone nor a second default takes an entity's id.
fn enrol(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(id) = world.get_resource_mut::<GameEntities>().map(|mut all| all.0.add(entity.to_bits())) else {
        return world.commands().queue(move |world: &mut World| {
            world.init_resource::<GameEntities>();
            world.get_entity_mut(entity).into_iter().for_each(|mut it| _ = it.insert(GameEntity::default()));
        });
    };
    if let Some(mut marker) = world.get_mut::<GameEntity>(entity) {
        marker.0 = id;
    }
}

fn dismiss(mut world: DeferredWorld, context: HookContext) {
    if let Some(mut all) = world.get_resource_mut::<GameEntities>() {
        all.0.remove(context.entity.to_bits());
    }
}
