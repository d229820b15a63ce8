//! All that Homestead offers to its packs.

use rekindle::{Builder, Function, Versions};

use crate::game::today;
use crate::kinds::{Arrived, Bought, Building, Creature, Discount, Effect, Gained, Instance, Item, Planned};
use crate::{Game, Outcome, Packs};

/// Declares Homestead's kinds, events, functions and controls.
pub fn declare(builder: Builder<Game>) -> Builder<Game> {
    let builder = builder
        .host("homestead", env!("CARGO_PKG_VERSION"))
        .kind::<Item>("item", &["on_use"])
        .kind::<Creature>("creature", &["on_arrive"])
        .kind::<Building>("building", &[])
        .handler::<Building, Instance>("on_tick")
        .kind::<Effect>("effect", &["on_start", "on_end"])
        .event::<Gained>("item.gained")
        .event::<Arrived>("creature.arrived")
        .event::<Planned>("building.planned")
        .event::<Discount>("shop.discount")
        .event::<Bought>("shop.bought")
        .condition("shop_open", "open the shop, with the action `shop`", |game| game.panels.shop)
        .on_tick(Game::tick)
        .on_content(|game, packs| game.farm.update_ids(packs))
        // More is put back than is saved: where the player stands, and which panels are open.
        .snapshot_state(Game::clone, Game::clone_from)
        .versioned_state(
            Versions::new(),
            |game| game.farm.clone(),
            |game, farm| *game = Game { farm: farm.unwrap_or_default(), ..Game::default() },
        );
    controls(crate::notes::declare(functions(builder)))
}

fn functions(builder: Builder<Game>) -> Builder<Game> {
    let reads = |name, params: &[&str], about| Function::new(name).params(params.to_vec()).about(about).needs("world");
    let writes = |name, params, about| reads(name, params, about).writes();
    builder
        .function(
            writes("give", &["id", "n"], "Puts items into the inventory."),
            |game: &mut Game, packs: Packs, id: &str, n: u32| game.give(packs, id, n),
        )
        .function(
            writes("take", &["id", "n"], "Takes items away if there are enough, and says whether there were."),
            |game: &mut Game, packs: Packs, id: &str, n: u32| game.take(&today::<Item>(packs, id), n),
        )
        .function(reads("item_count", &["id"], "How many the player has."), |game: &Game, packs: Packs, id: &str| {
            game.item_count(&today::<Item>(packs, id))
        })
        .function(
            writes("use_item", &["id"], "Uses one up, and returns what its `on_use` does."),
            |game: &mut Game, packs: Packs, id: &str| game.use_item(packs, id),
        )
        .function(reads("gold", &[], "The player's gold."), |game: &Game| game.farm.gold)
        .function(writes("add_gold", &["amount"], "Adds gold or, with a negative amount, spends it."), Game::add_gold)
        .function(
            writes("summon", &["id"], "Calls a creature, which arrives two seconds later."),
            |game: &mut Game, packs: Packs, id: &str| game.summon(packs, id),
        )
        .function(reads("creatures", &[], "The ids of the creatures that have arrived."), |game: &mut Game| {
            game.farm.creatures.clone()
        })
        .function(
            writes("build", &["id"], "Pays for a building and puts it up. Returns its instance."),
            |game: &mut Game, packs: Packs, id: &str| game.build(packs, id),
        )
        .function(reads("buildings", &[], "The ids of the buildings, by instance."), |game: &mut Game| {
            Vec::from_iter(game.farm.buildings.iter().map(|(id, _)| id.clone()))
        })
        .function(
            writes("apply_effect", &["id"], "Starts an effect, or renews it."),
            |game: &mut Game, packs: Packs, id: &str| game.apply_effect(packs, id),
        )
        .function(reads("has_effect", &["id"], "Whether an effect is on."), |game: &Game, packs: Packs, id: &str| {
            game.farm.effects.contains_key(&today::<Effect>(packs, id))
        })
}

fn controls(builder: Builder<Game>) -> Builder<Game> {
    builder
        .input("control", Game::control)
        .action("shop", "Opens the shop; `shop close` closes it", |game, packs, words| {
            game.panels.shop = opens(packs, words)?;
            Ok(())
        })
        .action("ledger", "Opens the ledger, over the shop; `ledger close` closes it", |game, packs, words| {
            game.panels.ledger = opens(packs, words)?;
            Ok(())
        })
        .action(
            "use",
            "Uses an item: `use base:bread`",
            with_an_id(|game, packs, id| game.use_item(packs, id).map(drop)),
        )
        .action("craft", "Makes an item from another: `craft base:plank`", with_an_id(Game::craft))
        .action(
            "build",
            "Puts up a building: `build farm:mill`",
            with_an_id(|game, packs, id| game.build(packs, id).map(drop)),
        )
        .keys(["Up", "Down", "Left", "Right"].map(|key| (key, "walk")))
        .keys(["1", "2", "3", "4", "5", "6", "7", "8", "9"].map(|key| (key, "buy in the shop")))
        .keys([("S", "open or close the shop"), ("L", "open or close the ledger")])
        .expose_mut("player.gold", |game| game.farm.gold, |game, gold| game.farm.gold = gold)
        .expose("player.inventory", |game| game.farm.inventory.clone())
        .expose("world.creatures", |game| game.farm.creatures.clone())
        .expose("shop.open", |game| game.panels.shop)
}

fn opens(packs: Packs, words: &[String]) -> Result<bool, String> {
    match words {
        _ if !packs.has_world() => Err("no world is open".into()),
        [] => Ok(true),
        [word] if word == "close" => Ok(false),
        _ => Err("it takes no word but `close`".into()),
    }
}

fn with_an_id(
    act: fn(&mut Game, Packs, &str) -> Outcome,
) -> impl Fn(&mut Game, Packs, &[String]) -> Result<(), String> {
    move |game, packs, words| match words {
        _ if !packs.has_world() => Err("no world is open".into()),
        [id] => act(game, packs, id).map_err(|error| error.to_string()),
        _ => Err("it takes one id".into()),
    }
}
