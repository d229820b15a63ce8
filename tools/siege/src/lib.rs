//! Siege: a small tower defence. Its rules are Bevy systems. Its enemies, towers and waves are in packs,
//! which reach those through components, and call no function of the host's.

mod picture;
mod rules;

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_math::Vec2;
use bevy_reflect::Reflect;
use bevy_reflect::std_traits::ReflectDefault;
use rekindle::{Builder, EntityId};
use rekindle_bevy::{Access, PackPath, RekindlePlugin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use picture::{Ink, picture};

/// All that the game declares, for the player's program and for the tool alike.
pub fn plugin(builder: Builder<World>) -> RekindlePlugin {
    let builder = builder.host("siege", "0.1.0").entity_kind::<Enemy>("enemy", &[]).entity_kind::<Tower>("tower", &[]);
    RekindlePlugin::new(builder)
        .component::<Position>(Access::Write)
        .component::<Look>(Access::Write)
        .component::<Health>(Access::Write)
        .component::<Walker>(Access::Write)
        .component::<Weapon>(Access::Write)
        .component::<Cooldown>(Access::Hidden)
        .component::<Gone>(Access::Hidden)
        .resource::<Castle>(Access::Write)
        .resource::<Cursor>(Access::Write)
        .to_packs::<Shot>("tower.shot")
        .to_packs::<Killed>("enemy.killed")
        .to_packs::<Arrived>("enemy.arrived")
        .fixed(Duration::from_millis(50))
        .rules(rules::add)
}

/// Something that comes down the road.
#[derive(Deserialize, JsonSchema)]
pub struct Enemy {
    /// The gold for killing one.
    pub bounty: u32,
    /// The first wave that it can be in.
    pub from_wave: u32,
}

/// Something that a player builds beside the road.
#[derive(Deserialize, JsonSchema)]
pub struct Tower {
    /// In gold.
    pub cost: u32,
}

/// In cells. The road is where `y` is 0, from `x` 0 to the gate at 48.
#[derive(Component, Reflect, Default)]
pub struct Position(pub Vec2);

/// A text file whose first letter is drawn.
#[derive(Component, Reflect)]
pub struct Look(pub PackPath);

/// Towers shoot at whatever has it.
#[derive(Component, Reflect)]
pub struct Health {
    /// At 0, the entity is killed.
    pub now: f32,
    /// What it has when it is unhurt.
    pub full: f32,
}

/// It walks to the gate.
#[derive(Component, Reflect)]
#[reflect(Default)]
#[require(Position)]
pub struct Walker {
    /// In cells a second.
    pub speed: f32,
    /// The share of that speed which it keeps up now.
    pub pace: f32,
}

/// It shoots at the enemy in range that is nearest the gate.
#[derive(Component, Reflect)]
#[require(Position, Cooldown)]
pub struct Weapon {
    /// In cells.
    pub range: f32,
    /// For each shot.
    pub damage: f32,
    /// The seconds between two shots.
    pub reload: f32,
}

/// The seconds until a weapon can shoot.
#[derive(Component, Reflect, Default)]
struct Cooldown(f32);

/// Packs have been told of its end, and it goes with the next tick.
#[derive(Component, Reflect)]
struct Gone;

/// What the player has.
#[derive(Resource, Reflect)]
pub struct Castle {
    /// For towers.
    pub gold: u32,
    /// How many more enemies may get through the gate.
    pub lives: u32,
}

/// Where the next tower goes.
#[derive(Resource, Reflect)]
pub struct Cursor(pub Vec2);

/// A tower has hit an enemy.
#[derive(Message, Clone, Serialize, JsonSchema)]
struct Shot {
    tower: EntityId,
    target: EntityId,
}

/// An enemy has no health left. It is there until the next tick.
#[derive(Message, Clone, Serialize, JsonSchema)]
struct Killed {
    entity: EntityId,
}

/// An enemy has got to the gate. It is there until the next tick.
#[derive(Message, Clone, Serialize, JsonSchema)]
struct Arrived {
    entity: EntityId,
}

impl Default for Walker {
    fn default() -> Self {
        Self { speed: 2.0, pace: 1.0 }
    }
}

impl Default for Castle {
    fn default() -> Self {
        Self { gold: 25, lives: 10 }
    }
}

impl Default for Cursor {
    fn default() -> Self {
        Self(Vec2::new(12.0, 1.0))
    }
}
