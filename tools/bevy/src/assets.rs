//! The running packs' files as an asset source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bevy_app::{App, Plugin};
use bevy_asset::io::{AssetReader, AssetReaderError, AssetSourceBuilder, PathStream, Reader, VecReader};
use bevy_asset::{AssetApp, AssetPath, AssetServer};
use bevy_ecs::prelude::*;
use bevy_tasks::futures_lite::stream;
use parking_lot::RwLock;
use rekindle::{Asset, PackFile, Packs};

use crate::{PackPath, Rekindle};

const SOURCE: &str = "packs";

/// Lets the `AssetServer` load the running packs' files, zipped or not, as `packs://base/art/grub.png`.
/// It loads them again when they change.
///
/// Bevy takes no source once its `AssetPlugin` is there, so add this before `DefaultPlugins`.
#[derive(Debug)]
pub struct PackAssetsPlugin;

/// By the pack's id and the path inside it. Nothing else can be read, whatever a path says.
#[derive(Resource, Clone, Default)]
struct Files(Arc<RwLock<HashMap<PathBuf, PackFile>>>);

impl Plugin for PackAssetsPlugin {
    fn build(&self, app: &mut App) {
        assert!(!app.world().contains_resource::<AssetServer>(), "add `PackAssetsPlugin` before `DefaultPlugins`");
        let files = Files::default();
        app.insert_resource(files.clone());
        app.register_asset_source(SOURCE, AssetSourceBuilder::new(move || Box::new(files.clone())));
        Rekindle::scope(app.world_mut(), |kernel, world| follow(world, kernel.packs()));
    }
}

fn path_of(asset: &Asset) -> PathBuf {
    format!("{}/{}", asset.pack(), asset.path()).into()
}

impl From<&PackPath> for AssetPath<'static> {
    fn from(path: &PackPath) -> Self {
        Self::from_path_buf(path_of(&path.to_asset())).with_source(SOURCE)
    }
}

/// Takes the files that the packs have now, and has those loaded again that are new or changed.
pub(crate) fn follow(world: &World, packs: Packs<World>) {
    let Some(Files(files)) = world.get_resource() else { return };
    let now = HashMap::from_iter(packs.files().into_iter().map(|(asset, file)| (path_of(&asset), file)));
    let before = std::mem::replace(&mut *files.write(), now.clone());
    let Some(server) = world.get_resource::<AssetServer>() else { return };
    for (path, _) in now.into_iter().filter(|(path, file)| before.get(path) != Some(file)) {
        let asset = if path.extension().is_some_and(|it| it == "meta") { path.with_extension("") } else { path };
        server.reload(AssetPath::from_path_buf(asset).with_source(SOURCE));
    }
}

impl Files {
    fn open(&self, path: &Path) -> Result<VecReader, AssetReaderError> {
        let file = self.0.read().get(path).cloned().ok_or_else(|| AssetReaderError::NotFound(path.into()))?;
        Ok(VecReader::new(file.read().map_err(|error| std::io::Error::other(error.to_string()))?))
    }

    /// The files and the folders that are directly in `folder`.
    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        let entry = |path: &PathBuf| Some(folder.join(path.strip_prefix(folder).ok()?.components().next()?));
        let mut entries = Vec::from_iter(self.0.read().keys().filter_map(entry));
        entries.retain(|path| path.extension().is_none_or(|it| it != "meta"));
        entries.sort();
        entries.dedup();
        entries
    }
}

impl AssetReader for Files {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
        self.open(path)
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
        self.open(&path.with_added_extension("meta"))
    }

    async fn read_directory<'a>(&'a self, path: &'a Path) -> Result<Box<PathStream>, AssetReaderError> {
        let entries = self.entries(path);
        if entries.is_empty() {
            Err(AssetReaderError::NotFound(path.into()))
        } else {
            Ok(Box::new(stream::iter(entries)))
        }
    }

    async fn is_directory<'a>(&'a self, path: &'a Path) -> Result<bool, AssetReaderError> {
        Ok(!self.entries(path).is_empty())
    }
}
