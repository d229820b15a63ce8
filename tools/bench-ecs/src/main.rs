//! `ecs_query`: a script moves 10,000 entities by their velocities, in Rekindle and in bevy_mod_scripting with Lua.
//!
//! Both apps have the same components, and both have to end with the entities in the same places.

use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin, Update};
use bevy_asset::{AssetPlugin, Assets};
use bevy_ecs::prelude::*;
use bevy_mod_scripting::prelude::*;
use bevy_reflect::Reflect;
use rekindle::{Kernel, SavedWorld};
use rekindle_bevy::{Access, GameEntity, Rekindle, RekindlePlugin};

const ENTITIES: usize = 10_000;
const ROUNDS: usize = 31;

const RHAI: &str = r#"
    on("a:move", || for e in entity::query(["Position", "Velocity"]) {
        e.Position.x += e.Velocity.x * 0.25;
        e.Position.y += e.Velocity.y * 0.25;
    });
"#;
const LUA: &str = r#"
    local Position, Velocity = world.get_type_by_name("Position"), world.get_type_by_name("Velocity")
    function on_move()
        for _, found in ipairs(world.query():component(Position):component(Velocity):build()) do
            local both = found:components()
            local position, velocity = both[1], both[2]
            position.x = position.x + velocity.x * 0.25
            position.y = position.y + velocity.y * 0.25
        end
    end
"#;

#[derive(Component, Reflect, Default)]
#[reflect(Component)]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Velocity {
    x: f32,
    y: f32,
}

callback_labels!(OnMove => "on_move");

fn movers() -> impl Iterator<Item = (Position, Velocity)> {
    (0..ENTITIES).map(|number| (Position::default(), Velocity { x: (number % 7) as f32, y: 1.0 }))
}

fn ours() -> App {
    let pack = [("pack.ron", r#"(id: "a", version: "1.0.0")"#), ("main.rhai", RHAI)];
    let plugin = RekindlePlugin::new(Kernel::in_memory().pack("a", pack));
    let mut app = App::new();
    app.add_plugins(plugin.component::<Position>(Access::Write).component::<Velocity>(Access::Read));
    Rekindle::scope(app.world_mut(), |kernel, world| kernel.restore_world(world, SavedWorld::default()).unwrap());
    app.world_mut().spawn_batch(movers().map(|mover| (mover, GameEntity::default())));
    app
}

fn theirs() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), AssetPlugin::default(), BMSPlugin))
        .register_type::<Position>()
        .register_type::<Velocity>()
        .add_systems(Update, event_handler::<OnMove, LuaScriptingPlugin>);
    app.finish();
    app.cleanup();
    let script = ScriptAsset::new(LUA).with_language(Language::Lua);
    let script = app.world_mut().resource_mut::<Assets<ScriptAsset>>().add(script);
    app.world_mut().spawn(ScriptComponent::new([script]));
    app.world_mut().spawn_batch(movers());
    // It loads a script over several frames.
    (0..20).for_each(|_| app.update());
    app
}

fn timed(run: impl FnOnce()) -> Duration {
    let began = Instant::now();
    run();
    began.elapsed()
}

fn distance(app: &mut App) -> f64 {
    let world = app.world_mut();
    world.query::<&Position>().iter(world).map(|it| f64::from(it.x + it.y)).sum()
}

fn main() {
    let (mut ours, mut theirs) = (ours(), theirs());
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        times[0].push(timed(|| {
            Rekindle::scope(ours.world_mut(), |kernel, world| kernel.packs().emit_named(world, "a:move", ()).unwrap());
            ours.update();
        }));
        times[1].push(timed(|| {
            theirs.world_mut().write_message(ScriptCallbackMessage::new_for_all_scripts(OnMove, Vec::new()));
            theirs.update();
        }));
    }
    let expected: f64 = movers().map(|(_, it)| f64::from(it.x + it.y) * 0.25 * ROUNDS as f64).sum();
    assert_eq!([distance(&mut ours), distance(&mut theirs)], [expected; 2]);

    let [ours, theirs] = times.map(|mut times| {
        times.sort();
        times[ROUNDS / 2]
    });
    let ratio = ours.div_duration_f64(theirs);
    println!("ecs_query {ratio:.3}  <= 0.5  a frame: ours {ours:.2?} / bevy_mod_scripting with Lua 5.4 {theirs:.2?}");
}
