//! Rekindle content packs in a Bevy app.
//!
//! The host's state is Bevy's [`World`]. A game lists the components and resources that packs may reach, and
//! those are then saved, wound back and checked too. The manual's page on Bevy is the tour.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::prelude::*;
//! use bevy_reflect::Reflect;
//! use rekindle::{Kernel, SavedWorld};
//! use rekindle_bevy::{Access, GameEntity, Rekindle, RekindlePlugin};
//!
//! #[derive(Component, Reflect)]
//! #[require(GameEntity)]
//! struct Health {
//!     points: i32,
//! }
//!
//! #[derive(Message, Clone, serde::Serialize, schemars::JsonSchema)]
//! struct Quake {
//!     force: i32,
//! }
//!
//! let script = r#"on("quake", |ev| for e in entity::query(["Health"]) { e.Health.points -= ev.force; });"#;
//! let builder = Kernel::in_memory().pack("base", [("pack.ron", r#"(id: "base", version: "1.0.0")"#), ("main.rhai", script)]);
//! let mut app = App::new();
//! app.add_plugins(RekindlePlugin::new(builder).component::<Health>(Access::Write).to_packs::<Quake>("quake"));
//! Rekindle::scope(app.world_mut(), |kernel, world| kernel.restore_world(world, SavedWorld::default())).transpose()?;
//!
//! let wall = app.world_mut().spawn(Health { points: 10 }).id();
//! app.world_mut().write_message(Quake { force: 3 });
//! app.update();
//! assert_eq!(app.world().get::<Health>(wall).map(|health| health.points), Some(7));
//! # Ok::<(), rekindle::Error>(())
//! ```
//!
//! # Features
//! - `assets`: `PackAssetsPlugin`, with which the `AssetServer` loads packs' files.
//! - `dev`: `RekindlePlugin::with_harness`, with which saves and F9 reload, and F1 runs the tests.
//! - `tool`: `dev`, and `tool`, which is the whole command line around a game.
//! - `archives`, `recording`, `translations`: the kernel's, for zipped packs, for `Builder::record` and for `tr`.

mod adapter;
#[cfg(feature = "assets")]
mod assets;
mod entities;
mod folders;
mod frame;
mod keys;
mod listing;
mod moving;
mod pack_path;
mod plugin;
mod reflect;
mod relays;
mod schedules;

#[cfg(feature = "assets")]
pub use assets::PackAssetsPlugin;
use bevy_ecs::prelude::{Message, Resource, SystemSet, World};
pub use entities::{GameEntities, GameEntity, NewWorld};
pub use folders::{builder, game_folder};
pub use listing::Reflected;
pub use pack_path::PackPath;
use parking_lot::Mutex;
pub use plugin::RekindlePlugin;
use rekindle::Kernel;
pub use rekindle::ecs::Access;
#[cfg(feature = "dev")]
pub use rekindle_harness as harness;
pub use relays::with_packs;

/// Every command of `rekindle` for a game, which runs [headless](RekindlePlugin::headless) there. `declare` is the
/// function that makes the game's plugin.
///
/// ```no_run
/// # use rekindle_bevy::RekindlePlugin;
/// fn main() -> std::process::ExitCode {
///     rekindle_bevy::tool(RekindlePlugin::new).main("my-game")
/// }
/// ```
#[cfg(feature = "tool")]
pub fn tool(declare: impl Fn(rekindle::Builder<World>) -> RekindlePlugin + 'static) -> rekindle_dev::Tool<World> {
    let fresh = declare(Kernel::in_memory()).headless();
    let declare = move |builder: rekindle::Builder<World>| {
        // As `builder` has it.
        let is_in_assets = builder.root().is_some_and(|root| root.ends_with("assets"));
        declare(if is_in_assets { builder.saves_folder("../saves") } else { builder }).into_builder()
    };
    rekindle_dev::Tool::new(declare, fresh)
}

/// The set, in `PostUpdate`, in which keys and messages reach the packs. Their clock moves on there too,
/// unless that is [fixed](RekindlePlugin::fixed).
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RekindleSystems;

/// Text for the screen, from a pack's `announce` or from the harness.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
pub struct Announcement(pub String);

/// A reload has gone live: packs, their files, a setting or the language have changed.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
pub struct Reloaded(pub rekindle::Reload);

/// The resource that holds the kernel.
#[derive(Resource)]
pub struct Rekindle(Mutex<Kernel<World>>);

impl Rekindle {
    /// Calls `run` with the kernel and the world, from an exclusive system or a command: to open a
    /// world, ask an event, or call a definition's handler.
    ///
    /// `None` if the plugin has not been added, or a script is in the middle of a call. Host
    /// functions take `Packs` instead.
    pub fn scope<T>(world: &mut World, run: impl FnOnce(&mut Kernel<World>, &mut World) -> T) -> Option<T> {
        world.try_resource_scope::<Self, T>(|world, mut rekindle| run(rekindle.0.get_mut(), world))
    }

    /// Calls `run` with the kernel, from any system: to read definitions, or take an observer.
    pub fn read<T>(&self, run: impl FnOnce(&Kernel<World>) -> T) -> T {
        run(&self.0.lock())
    }
}

impl std::fmt::Debug for Rekindle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rekindle").finish_non_exhaustive()
    }
}
