//! The plugin in a real, headless app, with real files.

use std::path::Path;
use std::time::{Duration, Instant};

use bevy_app::{App, AppExit, Last, OnAppExitSystems, Update};
use bevy_ecs::prelude::*;
use bevy_input::keyboard::{Key, KeyCode, KeyboardInput};
use bevy_input::{ButtonState, InputPlugin};
use bevy_time::{Time, TimePlugin, TimeUpdateStrategy, Virtual};
use rekindle::{Kernel, Opaque};
use rekindle_bevy::harness::Harness;
use rekindle_bevy::{Announcement, Rekindle, RekindlePlugin, Reloaded};

#[derive(Resource, Default)]
struct Heard(Vec<String>);

#[derive(Component)]
struct Health(i64);

#[derive(Message, Clone, serde::Serialize, schemars::JsonSchema)]
struct Hit {
    target: Opaque<Entity>,
}

#[derive(Message, serde::Deserialize)]
struct Shout {
    text: String,
}

fn save(root: &Path, path: &str, text: &str) {
    let path = root.join("packs/a").join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// The folder comes first, so that it is dropped last: under Wine, deleting one that is watched never ends.
fn start(main: &str) -> (tempfile::TempDir, App) {
    let root = tempfile::tempdir().unwrap();
    save(root.path(), "pack.ron", r#"(id: "a", version: "1.0.0")"#);
    save(root.path(), "main.rhai", main);
    save(root.path(), "tests/sums.rhai", r#"test("live", |t| { t.need("live"); t.eq(1 + 1, 2); });"#);
    let builder = Kernel::<World>::builder(root.path()).opaque::<Entity>().function(
        "hurt",
        |world: &mut World, target: Opaque<Entity>, amount: i64| {
            world.get_mut::<Health>(target.0).map(|mut health| health.0 -= amount).ok_or("it has no health")
        },
    );
    let plugin = RekindlePlugin::new(builder).to_packs::<Hit>("hit").to_systems::<Shout>("a:shout");
    let listen = |mut shouts: MessageReader<Shout>, mut news: MessageReader<Announcement>, mut heard: ResMut<Heard>| {
        heard.0.extend(shouts.read().map(|it| it.text.clone()).chain(news.read().map(|it| it.0.clone())));
    };
    let mut app = App::new();
    app.add_plugins((TimePlugin, InputPlugin, plugin.with_harness(Harness::new(World::new).dev())))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(100)))
        .init_resource::<Heard>()
        .add_systems(Update, listen);
    app.update();
    (root, app)
}

fn heard(app: &App) -> &[String] {
    &app.world().resource::<Heard>().0
}

fn run_until_heard(app: &mut App, text: &str) {
    let began = Instant::now();
    while !heard(app).iter().any(|it| it == text) {
        assert!(began.elapsed() < Duration::from_secs(30), "never heard {text:?}, only {:?}", heard(app));
        app.update();
    }
}

fn press(app: &mut App, key_code: KeyCode) {
    send(app, key_code, Key::Dead(None), ButtonState::Pressed);
}

fn send(app: &mut App, key_code: KeyCode, logical_key: Key, state: ButtonState) {
    let window = Entity::PLACEHOLDER;
    app.world_mut().write_message(KeyboardInput { key_code, logical_key, state, text: None, repeat: false, window });
}

#[test]
fn a_message_reaches_a_pack_once_and_a_save_changes_what_it_does() {
    let (root, mut app) = start(r#"on("hit", |ev| hurt(ev.target, 1));"#);
    let target = app.world_mut().spawn(Health(100)).id();
    let hit = |app: &mut App| {
        app.world_mut().write_message(Hit { target: Opaque(target) });
        (0..3).for_each(|_| app.update());
        app.world().get::<Health>(target).unwrap().0
    };
    assert_eq!(hit(&mut app), 99);
    let harder = r#"on("hit", |ev| hurt(ev.target, 10)); on("pack.reloaded", || emit("a:shout", #{ text: "new" }));"#;
    save(root.path(), "main.rhai", harder);
    run_until_heard(&mut app, "new");
    assert_eq!(hit(&mut app), 89);
}

#[test]
fn timers_go_by_time_and_stand_still_while_it_is_paused() {
    let (_root, mut app) = start(r#"every(1, || announce("second"));"#);
    (0..25).for_each(|_| app.update());
    assert_eq!(heard(&app), ["second"; 2]);
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    (0..25).for_each(|_| app.update());
    assert_eq!(heard(&app), ["second"; 2]);
}

#[test]
fn f1_tests_f9_reloads_and_a_packs_key_performs_its_action() {
    let main =
        r#"on("pack.reloaded", || announce("again")); action("hi", "", || announce("hi")); bind("Ctrl+K", "hi");"#;
    let (_root, mut app) = start(main);
    press(&mut app, KeyCode::F1);
    run_until_heard(&mut app, "tests: 1 passed, 0 failed, 0 skipped (1 total)");
    press(&mut app, KeyCode::F9);
    run_until_heard(&mut app, "again");
    press(&mut app, KeyCode::ControlLeft);
    press(&mut app, KeyCode::KeyK);
    run_until_heard(&mut app, "hi");
}

#[test]
fn the_world_is_saved_when_the_app_exits() {
    let (root, mut app) = start(r#"on("world.left", || store::set("word", "farewell"));"#);
    Rekindle::scope(app.world_mut(), |kernel, world| kernel.open_world(world, "slot")).unwrap().unwrap();
    app.world_mut().write_message(AppExit::Success);
    app.update();
    assert!(std::fs::read_to_string(root.path().join("saves/slot/a.ron")).unwrap().contains("farewell"));
}

#[test]
fn systems_hear_of_a_new_sprite_and_of_a_changed_setting() {
    let (root, mut app) = start(r#"setting("hard", #{ type: "bool", fallback: false });"#);
    app.add_systems(Update, |mut reloads: MessageReader<Reloaded>, mut heard: ResMut<Heard>| {
        for Reloaded(reload) in reloads.read() {
            heard.0.extend(reload.assets.iter().map(ToString::to_string).chain(reload.settings.clone()));
        }
    });
    save(root.path(), "tree.png", "a picture");
    run_until_heard(&mut app, "a:tree.png");
    Rekindle::scope(app.world_mut(), |kernel, world| kernel.set_setting(world, "a:hard", true)).unwrap().unwrap();
    run_until_heard(&mut app, "a:hard");
}

#[test]
fn the_world_is_saved_when_the_last_window_closes() {
    let (root, mut app) = start(r#"on("world.left", || store::set("word", "farewell"));"#);
    Rekindle::scope(app.world_mut(), |kernel, world| kernel.open_world(world, "slot")).unwrap().unwrap();
    // As `bevy_window` does it.
    let exit = |mut exits: MessageWriter<AppExit>| _ = exits.write(AppExit::Success);
    app.add_systems(Last, exit.before(OnAppExitSystems));
    app.update();
    assert!(std::fs::read_to_string(root.path().join("saves/slot/a.ron")).unwrap().contains("farewell"));
}

#[test]
fn keys_go_by_what_they_type() {
    let (_root, mut app) = start(
        r#"action("say", "", |words| announce(words[0]));
           for key in ["A", "Q", "/", "?", "5", "Enter", "W", "Shift+1"] { bind(key, `say ${key}`); }"#,
    );
    let character = |text: &str| Key::Character(text.into());
    let cases = [
        (false, KeyCode::KeyQ, character("a"), "A"),
        (false, KeyCode::Slash, character("/"), "/"),
        (true, KeyCode::Slash, character("?"), "?"),
        (true, KeyCode::Digit1, character("!"), "Shift+1"),
        (false, KeyCode::Numpad5, character("5"), "5"),
        (false, KeyCode::NumpadEnter, Key::Enter, "Enter"),
        (false, KeyCode::KeyW, character("ц"), "W"),
    ];
    for (with_shift, code, meaning, expected) in cases {
        for state in [ButtonState::Pressed, ButtonState::Released] {
            if with_shift {
                send(&mut app, KeyCode::ShiftLeft, Key::Shift, state);
            }
            send(&mut app, code, meaning.clone(), state);
            app.update();
        }
        assert_eq!(std::mem::take(&mut app.world_mut().resource_mut::<Heard>().0), [expected]);
    }
}

#[test]
fn alt_gr_types_a_sign_and_super_keeps_a_key_from_the_packs() {
    let (_root, mut app) = start(
        r#"action("say", "", |words| announce(words[0]));
           for key in ["Q", "E", "@", "Alt+Q", "Alt+E", "Alt+@", "Ctrl+Q"] { bind(key, `say ${key}`); }"#,
    );
    let cases = [
        (KeyCode::AltRight, Key::AltGraph, KeyCode::KeyQ, "@", "@"),
        (KeyCode::AltRight, Key::AltGraph, KeyCode::KeyE, "€", ""),
        (KeyCode::AltRight, Key::Alt, KeyCode::KeyQ, "q", "Alt+Q"),
        (KeyCode::SuperLeft, Key::Super, KeyCode::KeyQ, "q", ""),
        (KeyCode::CapsLock, Key::Control, KeyCode::KeyQ, "q", "Ctrl+Q"),
    ];
    for ((held, meaning, code, typed, expected), is_slow) in cases.iter().flat_map(|it| [(it, true), (it, false)]) {
        let (modifier, key) = ((*held, meaning.clone()), (*code, Key::Character((*typed).into())));
        let (down, up) = (ButtonState::Pressed, ButtonState::Released);
        for ((code, meaning), state) in [(&modifier, down), (&key, down), (&key, up), (&modifier, up)] {
            send(&mut app, *code, meaning.clone(), state);
            if is_slow {
                app.update();
            }
        }
        (0..2).for_each(|_| app.update());
        let said = std::mem::take(&mut app.world_mut().resource_mut::<Heard>().0);
        assert_eq!(said.concat(), *expected, "{meaning:?} and {typed}, slowly: {is_slow}");
    }
}

#[test]
fn cmd_q_saves_the_packs_and_the_host_together() {
    let root = tempfile::tempdir().unwrap();
    save(root.path(), "pack.ron", r#"(id: "a", version: "1.0.0")"#);
    save(root.path(), "main.rhai", r#"action("buy", "", || { pay("paid"); store::set("word", "bought"); });"#);
    let builder = || {
        let take = |world: &World| world.resource::<Heard>().0.clone();
        Kernel::<World>::builder(root.path())
            .autosave(Some(Duration::from_secs(3_600)))
            .function("pay", |world: &mut World, word: String| world.resource_mut::<Heard>().0.push(word))
            .saved_state(take, |world, words| world.insert_resource(Heard(words.unwrap_or_default())))
    };
    let mut app = App::new();
    app.add_plugins((TimePlugin, InputPlugin, RekindlePlugin::new(builder())));
    Rekindle::scope(app.world_mut(), |kernel, world| {
        kernel.open_world(world, "slot").unwrap();
        kernel.perform(world, "buy").unwrap();
    });
    // All that `bevy_winit` does for it.
    send(&mut app, KeyCode::SuperLeft, Key::Super, ButtonState::Pressed);
    app.update();
    app.world_mut().clear_all();

    let (mut kernel, mut world) = (builder().build().unwrap(), World::new());
    kernel.open_world(&mut world, "slot").unwrap();
    assert_eq!(world.resource::<Heard>().0, ["paid"]);
    kernel.close_world(&mut world).unwrap();
    assert!(std::fs::read_to_string(root.path().join("saves/slot/a.ron")).unwrap().contains("bought"));
}

#[test]
fn quit_from_the_menu_saves_the_packs() {
    let (root, mut app) = start(r#"action("note", "", || store::set("word", "farewell"));"#);
    Rekindle::scope(app.world_mut(), |kernel, world| {
        kernel.open_world(world, "slot").unwrap();
        kernel.perform(world, "note").unwrap();
    });
    app.world_mut().clear_all();
    assert!(std::fs::read_to_string(root.path().join("saves/slot/a.ron")).unwrap().contains("farewell"));
}

#[derive(Message, Clone, serde::Serialize, serde::Deserialize)]
struct Walk(i64);

#[derive(Resource, Clone, Default)]
struct Position(i64);

#[test]
fn a_message_that_is_an_input_is_rewound_and_replayed() {
    let builder = Kernel::<World>::in_memory().snapshot_state(
        |world| world.resource::<Position>().clone(),
        |world, then| world.insert_resource(then.clone()),
    );
    let walk = |world: &mut World, _: rekindle::Packs<World>, Walk(by)| world.resource_mut::<Position>().0 += by;
    let mut app = App::new();
    app.add_plugins((
        TimePlugin,
        RekindlePlugin::new(builder).input("walk", walk).with_harness(Harness::new(World::new).dev()),
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(100)))
    .init_resource::<Position>();
    let after = |app: &mut App, line: &str| {
        Rekindle::scope(app.world_mut(), |kernel, world| kernel.perform(world, line)).unwrap().unwrap();
        app.world().resource::<Position>().0
    };
    after(&mut app, "world open");
    for by in [1, 10, 100] {
        app.world_mut().write_message(Walk(by));
        app.update();
    }
    assert_eq!((after(&mut app, "replay 5"), after(&mut app, "rewind 0.1")), (111, 11));
}
