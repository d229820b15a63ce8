//! Rekindle content packs in a Bevy app.
//!
//! The host's state is Bevy's [`World`], so host functions get that. The clock is `Time`.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::prelude::*;
//! use rekindle::Kernel;
//! use rekindle_bevy::RekindlePlugin;
//!
//! #[derive(Resource)]
//! struct Score(i64);
//!
//! #[derive(Message, Clone, serde::Serialize, schemars::JsonSchema)]
//! struct Hit {
//!     points: i64,
//! }
//!
//! let files = [("pack.ron", r#"(id: "base", version: "1.0.0")"#), ("main.rhai", r#"on("hit", |ev| score(ev.points));"#)];
//! let builder = Kernel::<World>::in_memory()
//!     .pack("base", files)
//!     .function("score", |world: &mut World, points: i64| world.resource_mut::<Score>().0 += points);
//!
//! let mut app = App::new();
//! app.insert_resource(Score(0)).add_plugins(RekindlePlugin::new(builder).to_packs::<Hit>("hit"));
//! app.world_mut().write_message(Hit { points: 3 });
//! app.update();
//! assert_eq!(app.world().resource::<Score>().0, 3);
//! ```
//!
//! # Features
//! - `dev`: `RekindlePlugin::with_harness`, with which saves and F9 reload, and F1 runs the tests.
//! - `archives`, `recording`, `translations`: the kernel's, for zipped packs, for `Builder::record` and for `tr`.

mod folders;
mod keys;
mod moving;
mod plugin;

use bevy_ecs::prelude::{Message, Resource, SystemSet, World};
pub use folders::builder;
use parking_lot::Mutex;
pub use plugin::RekindlePlugin;
use rekindle::Kernel;
#[cfg(feature = "dev")]
pub use rekindle_harness as harness;

/// The set, in `PostUpdate`, in which keys and messages reach the packs and their clock moves on.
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
