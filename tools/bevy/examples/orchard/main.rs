//! A headless app in which a pack plants trees, and a system ripens them.
//!
//! Run `cargo run -p rekindle-bevy --example orchard`, and edit `packs/orchard/main.rhai` beside
//! this file while it runs. A number after `--` ends it after so many seconds.

use std::time::Duration;

use bevy_app::{App, AppExit, ScheduleRunnerPlugin, Startup, Update};
use bevy_ecs::prelude::*;
use bevy_time::{Time, TimePlugin, Timer, TimerMode};
use rekindle::{Kernel, Opaque, SavedWorld};
use rekindle_bevy::harness::Harness;
use rekindle_bevy::{Rekindle, RekindlePlugin};

#[derive(Component)]
struct Tree(Timer);

/// A tree has borne fruit.
#[derive(Message, Clone, serde::Serialize, schemars::JsonSchema)]
struct Ripened {
    tree: Opaque<Entity>,
}

#[derive(Message, serde::Deserialize)]
struct Sold {
    coins: i64,
}

fn main() -> AppExit {
    env_logger::init_from_env(env_logger::Env::default().default_filter_or("info"));
    let builder = Kernel::<World>::builder(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/orchard"))
        .opaque::<Entity>()
        .function("plant", |world: &mut World, seconds: u16| {
            Opaque(world.spawn(Tree(Timer::new(Duration::from_secs(seconds.into()), TimerMode::Repeating))).id())
        })
        .function("trees", |world: &mut World| world.query::<&Tree>().iter(world).count());
    let plugin = RekindlePlugin::new(builder).to_packs::<Ripened>("tree.ripened").to_systems::<Sold>("orchard:sold");

    let limit = std::env::args().nth(1).and_then(|seconds| seconds.parse().ok()).unwrap_or(f32::INFINITY);
    let end = move |time: Res<Time>, mut exit: MessageWriter<AppExit>| {
        if time.elapsed_secs() > limit {
            exit.write(AppExit::Success);
        }
    };
    App::new()
        .add_plugins((TimePlugin, ScheduleRunnerPlugin::run_loop(Duration::from_millis(16))))
        .add_plugins(plugin.with_harness(Harness::new(World::new).dev()))
        .add_systems(Startup, open_a_world)
        .add_systems(Update, (ripen, count_coins, end))
        .run()
}

fn open_a_world(world: &mut World) -> Result {
    Rekindle::scope(world, |kernel, world| kernel.restore_world(world, SavedWorld::default())).transpose()?;
    Ok(())
}

fn ripen(time: Res<Time>, mut trees: Query<(Entity, &mut Tree)>, mut ripened: MessageWriter<Ripened>) {
    for (entity, mut tree) in &mut trees {
        if tree.0.tick(time.delta()).just_finished() {
            ripened.write(Ripened { tree: Opaque(entity) });
        }
    }
}

fn count_coins(mut sales: MessageReader<Sold>, mut coins: Local<i64>) {
    for sale in sales.read() {
        *coins += sale.coins;
        log::info!("{} coins", *coins);
    }
}
