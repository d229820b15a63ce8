//! An embedded scripting kernel: Rhai content packs that reload on save as one transaction.
//!
//! A host declares its kinds, events and functions on a [`Builder`], and then lends its state to
//! the [`Kernel`] for the length of each call.
//!
//! ```
//! use std::time::Duration;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Item {
//!     name: String,
//! }
//!
//! #[derive(Default)]
//! struct Game {
//!     gold: i64,
//! }
//!
//! let script = r#"
//!     define("item", #{ id: "coin", name: "Coin", on_use: |ev| pay(ev.times) });
//!     every(1, || pay(10));
//! "#;
//! let mut kernel = rekindle::Kernel::<Game>::in_memory()
//!     .kind::<Item>("item", &["on_use"])
//!     .function("pay", |game: &mut Game, amount: i64| game.gold += amount)
//!     .pack("base", [("pack.ron", r#"(id: "base", version: "1.0.0")"#), ("main.rhai", script)])
//!     .build()?;
//!
//! let mut game = Game::default();
//! kernel.update(&mut game, Duration::from_secs(1));
//! kernel.call::<Item, ()>(&mut game, "base:coin", "on_use", serde_json::json!({ "times": 2 }))?;
//! assert_eq!((game.gold, kernel.get::<Item>("base:coin")?.name.as_str()), (12, "Coin"));
//! # Ok::<(), rekindle::Error>(())
//! ```
//!
//! The kernel never prints, and keeps no process-wide state. It has no tests, hooks or console:
//! those are in `rekindle-harness`, which a release build leaves out.
//!
//! # Features
//! - `archives`: a zip in `packs/` loads as a folder does.
//! - `translations`: packs' `.ftl` files are read, for `tr`.
//! - `watch`: `Builder::watch` reloads when a file is saved.
//! - `recording`: `Builder::record` writes the play to a file, which can be replayed.
//! - `extension`: the `extension` module, through which the harness plugs in.

#![cfg_attr(
    not(feature = "extension"),
    allow(dead_code, unused_imports, reason = "the linker drops what only `extension` calls")
)]

mod api;
mod asset;
mod budgets;
mod choices;
mod content;
mod convert;
mod data;
mod declared;
pub mod ecs;
mod error;
mod event;
#[cfg(feature = "extension")]
pub mod extension;
mod host;
mod input;
mod kernel;
mod notice;
mod pack;
mod platform;
#[cfg(feature = "recording")]
mod recording;
mod reload;
mod report;
mod runtime;
mod source;
mod state;
mod store;
mod texts;

/// What a host implements to keep worlds elsewhere than in a folder. See [`Builder::saves_storage`].
pub mod storage {
    pub use rekindle_saves::{OpenFile, SavesStorage, Storage};
}

pub use asset::Asset;
pub use budgets::Budgets;
pub use choices::PackList;
pub use content::{Origin, PatchOrigin, Ref, SettingInfo, SettingType};
pub use convert::{Data, EntityId, Opaque};
pub use error::Error;
pub use host::{
    Adjusted, Answer, Closure, Event, Function, Handler, HandlerRef, HostFunction, Packs, Param, Property,
    PureFunction, Return,
};
pub use kernel::{Builder, Kernel, Restore, Versions};
pub use notice::Notice;
pub use rekindle_vm::diagnostic::{Diagnostic, Frame, Place, Severity};
pub use reload::Observer;
pub use report::{DefinitionId, ObserverStatus, Reload};
pub use rhai;
pub use runtime::{
    HandlerStatus, InstalledPack, MissingPack, PackDependency, PackPermission, PackState, PackStatus, Snapshot, Status,
};
pub use source::PackFile;
pub use store::{SavedWorld, WorldInfo};
