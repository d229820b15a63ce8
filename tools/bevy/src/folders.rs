//! Where a Bevy game keeps its packs and its saves.

use std::env;
use std::path::{Path, PathBuf};

use bevy_ecs::prelude::World;
use rekindle::{Builder, Kernel};

/// A builder for the packs in `assets/packs`, where `assets` is found as Bevy finds its own: in
/// `BEVY_ASSET_ROOT`, else in the crate that `cargo run` was given, else beside the program.
///
/// Worlds are kept in `saves`, beside `assets`, so that they are not shipped with it. If there
/// already is an `assets/saves`, that stays in use.
pub fn builder(assets: impl AsRef<Path>) -> Builder<World> {
    let named = env::var_os("BEVY_ASSET_ROOT").or_else(|| env::var_os("CARGO_MANIFEST_DIR")).map(PathBuf::from);
    let beside_program = || Some(env::current_exe().ok()?.parent()?.to_owned());
    let base = named.or_else(beside_program).unwrap_or_default();
    let root = base.join(assets);
    let root = std::path::absolute(&root).unwrap_or(root);
    if root.join("saves").is_dir() {
        return Kernel::builder(root);
    }
    let saves = root.with_file_name("saves");
    Kernel::builder(root).saves_folder(saves)
}
