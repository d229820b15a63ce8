//! What the player sees, for whatever draws it: the dev screen, or a web page.

use serde::Serialize;

use crate::kinds::{Building, Creature, Effect, Item};
use crate::shop::Widget;
use crate::{Game, Packs};

/// The game at one moment, with names in place of ids.
#[derive(Serialize)]
pub struct Picture {
    /// Where the player stands, on a field of 32 by 8 cells.
    pub player: (u16, u16),
    /// The player's.
    pub gold: u32,
    /// The names of the first eight.
    pub buildings: Vec<String>,
    /// The sprites, or else the names, of the first eight.
    pub creatures: Vec<String>,
    /// Each with its id, its name and how many there are.
    pub items: Vec<(String, String, u32)>,
    /// Each with its name, and the seconds that it has left.
    pub effects: Vec<(String, u64)>,
    /// Those that are visible, from the lowest to the highest.
    pub widgets: Vec<Widget>,
}

impl Game {
    /// What belongs to a pack that is absent is shown by its id, or as `?`.
    pub fn picture(&self, packs: Packs) -> Picture {
        let building = |(id, _): &(String, _)| packs.find::<Building>(id).map_or("?".into(), |it| it.name.clone());
        let creature = |id: &String| packs.find::<Creature>(id).map_or("?".into(), |it| sprite(packs, &it));
        let item = |id: &String| packs.find::<Item>(id).map_or(id.clone(), |it| it.name.clone());
        let effect = |id: &String| packs.find::<Effect>(id).map_or(id.clone(), |it| it.name.clone());
        Picture {
            player: self.player,
            gold: self.farm.gold,
            buildings: self.farm.buildings.iter().take(8).map(building).collect(),
            creatures: self.farm.creatures.iter().take(8).map(creature).collect(),
            items: self.farm.inventory.iter().map(|(id, count)| (id.clone(), item(id), *count)).collect(),
            effects: self.farm.effects.iter().map(|(id, left)| (effect(id), left.as_secs() + 1)).collect(),
            widgets: self.widgets(packs).into_iter().filter(|widget| widget.visible).collect(),
        }
    }
}

/// A game with real pictures would keep them, and read one again when `Builder::on_reload` names it.
fn sprite(packs: Packs, creature: &Creature) -> String {
    let file = creature.sprite.as_ref().and_then(|sprite| packs.file(sprite).ok()).filter(|file| file.size() < 100);
    let text = file.and_then(|file| String::from_utf8(file.read().ok()?).ok());
    text.map_or_else(|| creature.name.clone(), |text| text.trim().to_owned())
}
