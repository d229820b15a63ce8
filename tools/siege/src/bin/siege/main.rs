//! Siege as a player gets it: a Bevy app, with the terminal for its window.

mod sprites;
mod terminal;

use std::time::Duration;

use bevy_app::{App, AppExit, ScheduleRunnerPlugin, Startup, TaskPoolPlugin};
use bevy_asset::AssetPlugin;
use bevy_ecs::prelude::*;
use bevy_input::InputPlugin;
use bevy_time::TimePlugin;
use rekindle::Kernel;
use rekindle_bevy::{PackAssetsPlugin, Rekindle, game_folder};

const FRAME: Duration = Duration::from_millis(25);

fn main() -> AppExit {
    let (notices, log) = std::sync::mpsc::channel();
    let builder = Kernel::builder(game_folder()).fresh_seeds().record("saves/last.play").watch();
    let builder = builder.on_notice(move |notice| drop(notices.send(notice)));
    App::new()
        .add_plugins(PackAssetsPlugin)
        .add_plugins((TaskPoolPlugin::default(), TimePlugin, InputPlugin, AssetPlugin::default()))
        .add_plugins((ScheduleRunnerPlugin::run_loop(FRAME), rekindle_siege::plugin(builder)))
        .add_plugins((sprites::plugin, terminal::plugin))
        .insert_non_send(log)
        .add_systems(Startup, open_the_world)
        .run()
}

fn open_the_world(world: &mut World) -> Result {
    let name = std::env::args().nth(1).unwrap_or("slot1".into());
    Rekindle::scope(world, |kernel, world| kernel.open_world(world, &name)).transpose()?;
    Ok(())
}
