//! Gives each entity with a `Look` its sprite, from the packs' files. A game with a window does the same with images.

use bevy_app::{App, Update};
use bevy_asset::io::Reader;
use bevy_asset::{Asset, AssetApp, AssetLoader, AssetServer, Handle, LoadContext};
use bevy_ecs::prelude::*;
use bevy_reflect::TypePath;
use rekindle_siege::Look;

#[derive(Asset, TypePath)]
pub struct Letter(pub Option<char>);

/// It is not listed, and so not saved. An entity that is loaded, or that a rewind brings back, gets it anew.
#[derive(Component)]
pub struct Sprite(pub Handle<Letter>);

#[derive(TypePath)]
struct LetterLoader;

pub fn plugin(app: &mut App) {
    app.init_asset::<Letter>().register_asset_loader(LetterLoader).add_systems(Update, dress);
}

fn dress(looks: Query<(Entity, &Look), Changed<Look>>, assets: Res<AssetServer>, mut commands: Commands) {
    for (entity, look) in &looks {
        commands.entity(entity).insert(Sprite(assets.load(&look.0)));
    }
}

impl AssetLoader for LetterLoader {
    type Asset = Letter;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), _: &mut LoadContext<'_>) -> std::io::Result<Letter> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(Letter(String::from_utf8_lossy(&bytes).chars().next()))
    }
}
