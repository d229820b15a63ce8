//! The game's state, and its rules.

use std::collections::BTreeMap;
use std::time::Duration;

use rekindle::rhai::Dynamic;
use serde::{Deserialize, Serialize};

use crate::kinds::{Arrived, Building, Creature, Effect, Gained, Instance, Item, Planned};
use crate::shop::Panels;
use crate::{Outcome, Packs};

const JOURNEY: Duration = Duration::from_secs(2);
/// Of creatures, and of buildings.
const ROOM: usize = 1_000;

/// Homestead's state. The default is a game that has just started.
#[derive(Clone, Default)]
pub struct Game {
    pub(crate) farm: Farm,
    pub(crate) panels: Panels,
    /// How far the player has walked from the farm's corner.
    pub(crate) player: (u16, u16),
}

/// The part that is saved with the world. It holds ids and never definitions, so it is untouched
/// by reloads, and keeps what belongs to a pack that is absent.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Farm {
    pub gold: u32,
    pub inventory: BTreeMap<String, u32>,
    pub creatures: Vec<String>,
    /// Each with the time until it arrives.
    pub travellers: Vec<(String, Duration)>,
    /// By instance, each with the time since its last tick.
    pub buildings: Vec<(String, Duration)>,
    /// Each with the time that it has left.
    pub effects: BTreeMap<String, Duration>,
}

/// Today's id for one that its pack may have renamed. That of an absent pack stays as it is.
pub(crate) fn today<K: 'static>(packs: Packs, id: &str) -> String {
    packs.resolve::<K>(id).map_or_else(|| id.to_owned(), |found| found.id().to_owned())
}

impl Farm {
    pub(crate) fn update_ids(&mut self, packs: Packs) {
        for (id, count) in std::mem::take(&mut self.inventory) {
            let total = self.inventory.entry(today::<Item>(packs, &id)).or_default();
            *total = total.saturating_add(count);
        }
        for id in self.creatures.iter_mut().chain(self.travellers.iter_mut().map(|(id, _)| id)) {
            *id = today::<Creature>(packs, id);
        }
        for (id, _) in &mut self.buildings {
            *id = today::<Building>(packs, id);
        }
        self.effects = self.effects.iter().map(|(id, left)| (today::<Effect>(packs, id), *left)).collect();
    }
}

impl Game {
    pub(crate) fn item_count(&self, id: &str) -> u32 {
        self.farm.inventory.get(id).copied().unwrap_or(0)
    }

    pub(crate) fn give(&mut self, packs: Packs, id: &str, count: u32) -> Outcome {
        let id = &today::<Item>(packs, id);
        packs.get::<Item>(id)?;
        if count > 0 {
            let total = self.item_count(id).checked_add(count).ok_or("the player cannot carry so many")?;
            self.farm.inventory.insert(id.to_owned(), total);
            packs.emit(self, &Gained { item: id.to_owned(), count })?;
        }
        Ok(())
    }

    /// Takes nothing unless there are enough.
    pub(crate) fn take(&mut self, id: &str, count: u32) -> bool {
        match self.item_count(id).checked_sub(count) {
            None => return false,
            Some(0) => self.farm.inventory.remove(id),
            Some(left) => self.farm.inventory.insert(id.to_owned(), left),
        };
        true
    }

    pub(crate) fn use_item(&mut self, packs: Packs, id: &str) -> Outcome<Option<Dynamic>> {
        let id = &today::<Item>(packs, id);
        let item = packs.get::<Item>(id)?;
        if !self.take(id, 1) {
            return Err(format!("the player has no {}", item.name).into());
        }
        let result = packs.call::<Item, Dynamic>(self, id, "on_use", BTreeMap::from([("item", id)]));
        // A pack's mistake must not cost the player the item.
        Ok(result.inspect_err(|_| *self.farm.inventory.entry(id.to_owned()).or_default() += 1)?)
    }

    pub(crate) fn craft(&mut self, packs: Packs, id: &str) -> Outcome {
        let item = packs.get::<Item>(id)?;
        let material = item.crafted_from.as_ref().ok_or_else(|| format!("{} cannot be crafted", item.name))?;
        if !self.take(material.id(), 1) {
            return Err(format!("that takes one {material}").into());
        }
        self.give(packs, id, 1)
    }

    pub(crate) fn add_gold(&mut self, amount: i64) -> Outcome {
        let gold = u32::try_from(amount.saturating_add(self.farm.gold.into()));
        self.farm.gold = gold.map_err(|_| format!("{amount} cannot be added to {} gold", self.farm.gold))?;
        Ok(())
    }

    pub(crate) fn summon(&mut self, packs: Packs, id: &str) -> Outcome {
        packs.get::<Creature>(id)?;
        if self.farm.creatures.len() + self.farm.travellers.len() >= ROOM {
            return Err("the farm has no room for another creature".into());
        }
        self.farm.travellers.push((today::<Creature>(packs, id), JOURNEY));
        Ok(())
    }

    pub(crate) fn build(&mut self, packs: Packs, id: &str) -> Outcome<usize> {
        if self.farm.buildings.len() >= ROOM {
            return Err("the farm has no room for another building".into());
        }
        let (cost, id) = (packs.get::<Building>(id)?.cost, today::<Building>(packs, id));
        if let Some(veto) = packs.ask_first::<_, String>(self, &Planned { building: id.clone() })? {
            return Err(format!("`{}` forbids it: {}", veto.pack, veto.value).into());
        }
        self.add_gold(-i64::from(cost))?;
        self.farm.buildings.push((id, Duration::ZERO));
        Ok(self.farm.buildings.len() - 1)
    }

    pub(crate) fn apply_effect(&mut self, packs: Packs, id: &str) -> Outcome {
        let length = Duration::try_from_secs_f64(packs.get::<Effect>(id)?.seconds)?;
        if self.farm.effects.insert(today::<Effect>(packs, id), length).is_none() {
            packs.call::<Effect, ()>(self, id, "on_start", ())?;
        }
        Ok(())
    }

    /// A handler that fails has been reported by the kernel, so the results are not looked at.
    pub(crate) fn tick(&mut self, packs: Packs, dt: Duration) {
        let has_run_out = |left: &mut Duration| {
            *left = left.saturating_sub(dt);
            left.is_zero()
        };
        for (id, _) in Vec::from_iter(self.farm.travellers.extract_if(.., |(_, left)| has_run_out(left))) {
            self.farm.creatures.push(id.clone());
            let _ = packs.call::<Creature, ()>(self, &id, "on_arrive", ());
            let _ = packs.emit(self, &Arrived { creature: id });
        }
        for (id, _) in Vec::from_iter(self.farm.effects.extract_if(.., |_, left| has_run_out(left))) {
            let _ = packs.call::<Effect, ()>(self, &id, "on_end", ());
        }
        for instance in 0..self.farm.buildings.len() {
            let (id, idle) = &mut self.farm.buildings[instance];
            *idle = idle.saturating_add(dt);
            if packs.find::<Building>(id).is_some_and(|building| idle.as_secs_f64() >= building.period) {
                *idle = Duration::ZERO;
                let id = id.clone();
                let _ = packs.call::<Building, ()>(self, &id, "on_tick", Instance { instance });
            }
        }
    }
}
