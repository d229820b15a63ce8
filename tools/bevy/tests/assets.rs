//! Packs' files through Bevy's `AssetServer`.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::io::Reader;
use bevy_asset::{Asset, AssetApp, AssetLoader, AssetPlugin, AssetServer, Assets, Handle, LoadContext};
use bevy_reflect::TypePath;
use rekindle::Kernel;
use rekindle_bevy::{PackAssetsPlugin, PackPath, Rekindle, RekindlePlugin};

#[derive(Asset, TypePath)]
struct Bytes(Vec<u8>);

#[derive(TypePath)]
struct Loader;

impl AssetLoader for Loader {
    type Asset = Bytes;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), _: &mut LoadContext<'_>) -> std::io::Result<Bytes> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await.map(|_| Bytes(bytes))
    }
}

fn install(packs: &Path, art: &str) {
    let manifest = |id| format!(r#"(id: "{id}", version: "1.0.0")"#);
    std::fs::create_dir_all(packs.join("a/art")).unwrap();
    std::fs::write(packs.join("a/pack.ron"), manifest("a")).unwrap();
    std::fs::write(packs.join("a/art/x.txt"), art).unwrap();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(packs.join("b.zip")).unwrap());
    for (path, text) in [("pack.ron", &*manifest("b")), ("art/x.txt", art)] {
        zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
}

#[track_caller]
fn until(app: &mut App, holds: impl Fn(&App) -> bool) {
    let began = Instant::now();
    while !holds(app) {
        assert!(began.elapsed() < Duration::from_secs(30), "it never happened");
        app.update();
    }
}

#[test]
fn files_of_folders_and_zips_load_and_load_again_and_no_others_do() {
    let root = tempfile::tempdir().unwrap();
    install(&root.path().join("packs"), "old");
    std::fs::write(root.path().join("private.txt"), "private").unwrap();
    let mut app = App::new();
    app.add_plugins((PackAssetsPlugin, TaskPoolPlugin::default(), AssetPlugin::default()))
        .add_plugins(RekindlePlugin::new(Kernel::builder(root.path())))
        .init_asset::<Bytes>()
        .register_asset_loader(Loader);
    let server = app.world().resource::<AssetServer>().clone();
    let both: [Handle<Bytes>; 2] = [server.load("packs://a/art/x.txt"), server.load(&PackPath::new("b:art/x.txt"))];
    let both_hold = |app: &App, text: &str| {
        let assets = app.world().resource::<Assets<Bytes>>();
        both.iter().all(|handle| assets.get(handle).is_some_and(|it| it.0 == text.as_bytes()))
    };
    until(&mut app, |app| both_hold(app, "old"));

    install(&root.path().join("packs"), "painted over");
    Rekindle::scope(app.world_mut(), |kernel, world| {
        kernel.reload();
        kernel.finish_reload(world);
    });
    until(&mut app, |app| both_hold(app, "painted over"));

    let outside: Handle<Bytes> = server.load("packs://a/../../private.txt");
    until(&mut app, |_| outside == Handle::default() || server.load_state(&outside).is_failed());
}
