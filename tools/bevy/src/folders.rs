//! Where a Bevy game keeps its packs and its saves.

use std::env;
use std::path::{Path, PathBuf};

use bevy_ecs::prelude::World;
use rekindle::{Builder, Kernel};

/// A builder for the packs in `assets/packs`, where `assets` is found as Bevy finds its own: in
/// `BEVY_ASSET_ROOT`, else in the crate that `cargo run` was given, else beside the program.
///
/// Worlds are kept in `saves`, beside `assets`, so that they are not shipped with it. This call
/// moves any worlds that are in `assets/saves` there.
pub fn builder(assets: impl AsRef<Path>) -> Builder<World> {
    let named = env::var_os("BEVY_ASSET_ROOT").or_else(|| env::var_os("CARGO_MANIFEST_DIR")).map(PathBuf::from);
    let beside_program = || Some(env::current_exe().ok()?.parent()?.to_owned());
    let base = named.or_else(beside_program).unwrap_or_default();
    let root = base.join(assets);
    let root = std::path::absolute(&root).unwrap_or(root);
    let (inside, mut saves) = (root.join("saves"), root.with_file_name("saves"));
    if let Err(error) = crate::moving::move_worlds(&inside, &saves) {
        log::error!("the worlds in {} stay there until they can be moved: {error}", inside.display());
        saves = inside;
    }
    Kernel::builder(root).saves_folder(saves)
}
