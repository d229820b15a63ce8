//! Where a Bevy game keeps its packs and its saves.

use std::env;
use std::path::{Path, PathBuf};

use bevy_ecs::prelude::World;
use rekindle::{Builder, Kernel};

/// The folder in which Bevy looks for `assets`, whichever one the game is started from: `BEVY_ASSET_ROOT`,
/// else the crate that `cargo run` was given, else that of the program. Give it to `Kernel::builder`.
pub fn game_folder() -> PathBuf {
    let named = env::var_os("BEVY_ASSET_ROOT").or_else(|| env::var_os("CARGO_MANIFEST_DIR")).map(PathBuf::from);
    let beside_program = || Some(env::current_exe().ok()?.parent()?.to_owned());
    named.or_else(beside_program).unwrap_or_default()
}

/// A builder for a game that keeps its packs in `assets/packs`, in the [`game_folder`].
///
/// Worlds are kept in `saves`, beside `assets`, so that they are not shipped with it. This call
/// moves any worlds that are in `assets/saves` there. Of two called `slot1`, the older becomes `slot1 (2)`.
pub fn builder(assets: impl AsRef<Path>) -> Builder<World> {
    let root = game_folder().join(assets);
    let root = std::path::absolute(&root).unwrap_or(root);
    let (inside, mut saves) = (root.join("saves"), root.with_file_name("saves"));
    if let Err(error) = crate::moving::move_worlds(&inside, &saves) {
        log::error!("the worlds in {} stay there until they can be moved: {error}", inside.display());
        saves = inside;
    }
    Kernel::builder(root).saves_folder(saves)
}
