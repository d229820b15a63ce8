//! What packs can define, and what they can hear. The doc comments end up in `rekindle defs`.

use rekindle::{Asset, Ref};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that the player can carry. `on_use` runs when one is used up.
#[derive(Deserialize, JsonSchema)]
pub struct Item {
    /// What the player sees.
    pub name: String,
    /// In gold. The shop sells whatever has a price.
    #[serde(default)]
    pub price: u32,
    /// Which shelf it is on.
    #[serde(default)]
    pub category: Category,
    /// The item that the action `craft` turns into this one.
    pub crafted_from: Option<Ref<Item>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    #[default]
    Material,
    Food,
    Tool,
}

/// An animal or a visitor. `on_arrive` runs two seconds after it is summoned.
#[derive(Deserialize, JsonSchema)]
pub struct Creature {
    /// What the player sees.
    pub name: String,
    /// A text file with up to six characters, which stand for it on the field.
    pub sprite: Option<Asset>,
}

/// Something that stands on the farm. `on_tick` runs for each one, with its `ev.instance`.
#[derive(Deserialize, JsonSchema)]
pub struct Building {
    /// What the player sees.
    pub name: String,
    /// In gold.
    #[serde(default)]
    pub cost: u32,
    /// The seconds between its ticks.
    pub period: f64,
}

/// A state that the player is in for a while, from `on_start` to `on_end`.
#[derive(Deserialize, JsonSchema)]
pub struct Effect {
    /// What the player sees.
    pub name: String,
    /// How long it lasts.
    pub seconds: f64,
}

/// The player has been given items.
#[derive(Serialize, JsonSchema)]
pub struct Gained {
    /// The item's id.
    pub item: String,
    /// How many.
    pub count: u32,
}

/// A creature has reached the farm.
#[derive(Serialize, JsonSchema)]
pub struct Arrived {
    /// Its id.
    pub creature: String,
}

/// The shop asks for discounts. Each handler may return an amount of gold to take off.
#[derive(Serialize, JsonSchema)]
pub struct Discount {
    /// The item's id.
    pub item: String,
    /// Its list price.
    pub price: u32,
}

/// A building is about to go up. A handler may return a reason to forbid that.
#[derive(Serialize, JsonSchema)]
pub struct Planned {
    /// Its id.
    pub building: String,
}

/// The player has bought an item.
#[derive(Serialize, JsonSchema)]
pub struct Bought {
    /// The item's id.
    pub item: String,
    /// What was paid.
    pub price: u32,
}

/// What a building's `on_tick` is given.
#[derive(Serialize, JsonSchema)]
pub struct Instance {
    /// Which of the farm's buildings it is, as `build` has returned it.
    pub instance: usize,
}
