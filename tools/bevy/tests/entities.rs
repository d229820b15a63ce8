//! Packs read and write listed components, which are saved and wound back.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use bevy_app::{App, FixedUpdate};
use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec3};
use bevy_reflect::Reflect;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_time::{Time, TimePlugin, TimeUpdateStrategy};
use rekindle::{Builder, Kernel, SavedWorld};
use rekindle_bevy::{Access, GameEntity, NewWorld, Rekindle, RekindlePlugin};

#[derive(Component, Reflect, Default, Debug, PartialEq)]
#[reflect(Default)]
#[require(GameEntity)]
struct Body {
    at: Vec3,
    health: u8,
    mood: Mood,
    bag: Vec<String>,
    foe: Option<Entity>,
}

#[derive(Reflect, Default, Debug, PartialEq)]
enum Mood {
    #[default]
    Calm,
    Burning {
        heat: f32,
    },
}

#[derive(Component, Reflect)]
struct Speed(Vec2);

#[derive(Component, Reflect)]
struct Badge(u32);

#[derive(Component, Reflect)]
struct Secret(u32);

#[derive(Resource, Reflect, Default)]
struct Score(u32);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Enemy {}

fn usual(builder: Builder<World>) -> RekindlePlugin {
    RekindlePlugin::new(builder.entity_kind::<Enemy>("enemy", &[]))
        .component::<Body>(Access::Write)
        .component::<Speed>(Access::Write)
        .component::<Badge>(Access::Read)
        .component::<Secret>(Access::Hidden)
        .resource::<Score>(Access::Write)
}

struct Game {
    app: App,
    notices: Receiver<String>,
}

impl Game {
    /// It has no world yet. Each of `steps` is the handler of the event `a:` and its position.
    fn with(top: &str, steps: &[&str], declare: impl FnOnce(Builder<World>) -> RekindlePlugin) -> Self {
        let handlers = steps.iter().enumerate().map(|(at, step)| format!("on(\"a:{at}\", || {{ {step} }});\n"));
        let main = String::from_iter([format!("{top}\n")].into_iter().chain(handlers));
        let (sender, notices) = channel();
        let builder = Kernel::in_memory()
            .pack("a", [("pack.ron", r#"(id: "a", version: "1.0.0")"#), ("main.rhai", &*main)])
            .on_notice(move |notice| drop(sender.send(notice.to_string())));
        let mut app = App::new();
        app.add_plugins((TimePlugin, declare(builder)))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(100)));
        app.update();
        Self { app, notices }
    }

    fn new(top: &str, steps: &[&str]) -> Self {
        let mut game = Self::with(top, steps, usual);
        game.open(SavedWorld::default()).unwrap();
        game
    }

    fn kernel<T>(&mut self, run: impl FnOnce(&mut Kernel<World>, &mut World) -> T) -> T {
        Rekindle::scope(self.app.world_mut(), run).unwrap()
    }

    fn open(&mut self, saved: SavedWorld) -> Result<(), rekindle::Error> {
        self.kernel(|kernel, world| kernel.restore_world(world, saved))
    }

    fn export(&mut self) -> SavedWorld {
        self.kernel(|kernel, world| kernel.export_world(world)).unwrap()
    }

    /// All that has been printed or reported since the last time.
    fn log(&self) -> String {
        // On a busy machine, any call may be slow.
        Vec::from_iter(self.notices.try_iter().filter(|it| !it.contains("a slow call"))).join("\n").replace("[a] ", "")
    }

    fn step(&mut self, number: usize) -> String {
        self.kernel(|kernel, world| kernel.packs().emit_named(world, &format!("a:{number}"), ())).unwrap();
        self.log()
    }

    fn bodies(&mut self) -> Vec<(Entity, &Body)> {
        let world = self.app.world_mut();
        let mut query = world.query::<(Entity, &GameEntity, &Body)>();
        let mut all = Vec::from_iter(query.iter(world));
        all.sort_by_key(|(_, marker, _)| marker.id());
        all.into_iter().map(|(entity, _, body)| (entity, body)).collect()
    }
}

#[test]
fn packs_make_query_change_and_destroy_entities() {
    let mut game = Game::new(
        r#"component("shield", #{ fields: #{ left: "int" } });
        define("enemy", #{ id: "imp", Body: #{ health: 9 }, Speed: vec2(1, 2), "a:shield": #{ left: 3 } });
        patch("enemy", "a:imp", #{ Speed: vec2(3, 4) });"#,
        &[
            r#"let imp = entity::create("enemy", "a:imp");
            let rock = entity::create(#{ Body: #{ foe: imp } });
            imp.Body.at.y += imp.Speed.length();
            imp.Body.bag.push("gem");
            imp.Body.mood = #{ Burning: #{ heat: 2 } };
            rock.Body.foe.Body.health -= imp["a:shield"].left;
            resource::update("Score", |score| score + 5);
            print([entity::query(["Body"]) == [imp, rock], entity::query(["Body"], ["a:shield"]) == [rock]]);"#,
            r#"let all = entity::query(["Body"]);
            all[1].Speed = vec2(0, 0);
            entity::remove(all[0], "Speed");
            print(entity::query(["Speed"]) == [all[1]]);
            entity::destroy(all[0]);"#,
        ],
    );
    assert_eq!(game.step(0), "[true, true]");
    let bodies = game.bodies();
    let imp =
        Body { at: Vec3::Y * 5.0, health: 6, mood: Mood::Burning { heat: 2.0 }, bag: vec!["gem".into()], foe: None };
    assert_eq!((bodies[0].1, bodies[1].1.foe), (&imp, Some(bodies[0].0)));
    assert_eq!(game.app.world().resource::<Score>().0, 5);
    assert_eq!((game.step(1), game.bodies().len()), ("true".into(), 1));
}

#[test]
fn what_is_not_allowed_is_a_clear_error_and_changes_nothing() {
    for (step, why) in [
        ("e.Badge = 2", "read `Badge`, but not change it"),
        (r#"entity::remove(e, "Badge")"#, "read `Badge`, but not change it"),
        ("entity::destroy(e)", "the host's to destroy"),
        ("e.Secret", "unknown component `Secret`"),
        (r#"entity::query(["GameEntity"])"#, "unknown component `GameEntity`"),
        (r#"resource::get("Time")"#, "unknown resource `Time`"),
        ("e.Body.helth = 1", "did you mean `health`?"),
        ("e.Body.health = 256", "255"),
        ("e.Body.at = vec3(1, 1, 1) / 0.0", "infinite or NaN"),
        (r#"resource::update("Score", |score| {})"#, "returned nothing"),
        ("e.Speed.x = 1", "has no `Speed`"),
        (r#"e.Body.bag.pad(100000, "x")"#, "may hold 16 KiB"),
        ("let it = entity::create(#{}); entity::destroy(it); it.Body", "no longer exists"),
        (r#"atomically(|| { e.Body.health = 1; entity::create(#{ Body: #{} }); throw "undone" })"#, "undone"),
    ] {
        let mut game = Game::new("", &[&format!(r#"let e = entity::query(["Body"])[0]; {step};"#)]);
        game.app.world_mut().spawn((Body::default(), Badge(1), Secret(1)));
        let log = game.step(0);
        assert!(log.contains("error") && log.contains(why) && log.contains("main.rhai:2"), "{step}: {log}");
        assert_eq!(Vec::from_iter(game.bodies().iter().map(|(_, body)| *body)), [&Body::default()], "{step}");
    }
}

#[test]
fn change_detection_fires_only_for_real_writes() {
    let steps = [
        "e.Body.at.x + e.Body.bag.len()",
        "e.Body.health += 0; e.Body.at = e.Body.at; e.Body = e.Body; e.Body.bag.clear()",
        "try { atomically(|| throw 1) } catch {}",
        "e.Body.health += 1",
    ];
    let steps = steps.map(|step| format!(r#"let e = entity::query(["Body"])[0]; {step};"#));
    let mut game = Game::new("", &steps.each_ref().map(String::as_str));
    let entity = game.app.world_mut().spawn(Body::default()).id();
    let changed = [0, 1, 2, 3].map(|number| {
        game.app.world_mut().clear_trackers();
        assert_eq!(game.step(number), "");
        game.app.world().entity(entity).get_ref::<Body>().unwrap().is_changed()
    });
    assert_eq!(changed, [false, false, false, true]);
}

const FEUD: &str = r#"
    component("friend", #{ fields: #{ of: "entity" } });
    fn grudge(foe) { task::wait_for("a:1"); print(`task ${foe.Body.health}`); }"#;
const FEUD_STEPS: [&str; 3] = [
    r#"let gone = entity::create(#{ Body: #{ health: 1 } });
    let foe = entity::create(#{ Body: #{ health: 2 } });
    store::set("hero", entity::create(#{ Body: #{ health: 3, foe: foe }, "a:friend": #{ of: foe } }));
    store::set("gone", gone);
    entity::destroy(gone);
    task::start("grudge", grudge, [foe]);
    resource::set("Score", 7);"#,
    r#"let hero = store::get("hero");
    print([hero.Body.foe.Body.health, hero["a:friend"].of.Body.health, entity::exists(store::get("gone")), resource::get("Score")]);"#,
    r#"for e in entity::query(["Body"]) { entity::destroy(e); } entity::create(#{ Body: #{} }); resource::set("Score", 0);"#,
];
const FEUD_HOLDS: &str = "[2, 2, false, 7]\ntask 2";

#[test]
fn entities_in_stores_tasks_and_components_are_the_same_after_a_load() {
    let mut first = Game::new(FEUD, &FEUD_STEPS);
    assert_eq!(first.step(0), "");
    let hero = first.bodies()[1].0;
    first.app.world_mut().entity_mut(hero).insert(Secret(42));

    let mut second = Game::with(FEUD, &FEUD_STEPS, usual);
    second.app.world_mut().spawn_batch((0..50).map(Badge));
    second.open(first.export()).unwrap();
    assert_eq!(second.step(1), FEUD_HOLDS);
    let hero = second.bodies()[1].0;
    assert_eq!(second.app.world().get::<Secret>(hero).unwrap().0, 42);
}

#[test]
fn a_restore_brings_destroyed_entities_back_as_the_same_ones() {
    let mut game = Game::new(FEUD, &FEUD_STEPS);
    game.step(0);
    let snapshot = game.kernel(|kernel, world| kernel.snapshot(world));
    game.step(2);
    assert_ne!(game.kernel(|kernel, world| kernel.snapshot(world)).checksum(), snapshot.checksum());
    game.kernel(|kernel, world| kernel.restore(world, &snapshot)).unwrap();
    assert_eq!(game.kernel(|kernel, world| kernel.snapshot(world)).checksum(), snapshot.checksum());
    assert_eq!((game.step(1), game.bodies().len()), (FEUD_HOLDS.into(), 2));
}

#[test]
fn a_save_outlasts_a_change_to_the_hosts_components() {
    #[derive(Component, Reflect)]
    #[type_path = "later"]
    #[type_name = "Speed"]
    struct Pace(f32);

    let steps = ["entity::create(#{ Speed: vec2(3, 4) });", r#"print(entity::query(["Speed"])[0].Speed);"#];
    let mut first = Game::new("", &steps);
    first.step(0);
    let saved = first.export();

    let changed = |builder| RekindlePlugin::new(builder).component::<Pace>(Access::Write);
    let refusal = Game::with("", &steps, changed).open(saved.clone()).unwrap_err().to_string();
    assert!(refusal.contains("do not fit the host") && refusal.contains("Speed"), "{refusal}");

    let convert = |old: Speed| Pace(old.0.length());
    let mut later = Game::with("", &steps, |builder| changed(builder).former_component("Speed", convert));
    later.open(saved.clone()).unwrap();
    assert_eq!(later.step(1), "5.0");

    // A host that does not list it hands it on as it is.
    let mut without = Game::with("", &steps, |builder| RekindlePlugin::new(builder).component::<Body>(Access::Write));
    without.open(saved).unwrap();
    first.open(without.export()).unwrap();
    assert_eq!(first.step(1), "vec2(3.0, 4.0)");
}

#[test]
fn a_new_world_gets_its_entities_once_and_packs_tick_with_the_fixed_schedules() {
    let walk =
        |time: Res<Time>, mut all: Query<&mut Body>| all.iter_mut().for_each(|mut it| it.at.x += time.delta_secs());
    let declare = |builder| {
        usual(builder).fixed(Duration::from_millis(25)).rules(move |app| {
            app.add_systems(NewWorld, |mut commands: Commands| _ = commands.spawn(Body::default()));
            app.add_systems(FixedUpdate, walk);
        })
    };
    let main = r#"on("tick", |ev| for e in entity::query(["Body"]) { e.Body.health += 1; e.Body.at.y += ev.dt; });"#;
    let mut game = Game::with(main, &[], declare);
    game.open(SavedWorld::default()).unwrap();
    game.app.update();
    let saved = game.export();
    game.open(saved).unwrap();
    game.app.update();
    let [(_, body)] = game.bodies()[..] else { panic!("there has to be one") };
    assert!(body.health == 8 && body.at.abs_diff_eq(Vec3::new(0.2, 0.2, 0.0), 1e-6), "{body:?}");
}

#[test]
fn a_pack_can_make_only_so_many_entities() {
    let mut budgets = rekindle::Budgets::default();
    budgets.entities = 50;
    let mut game = Game::with("", &["loop { entity::create(#{ Body: #{} }); }"], |it| usual(it.budgets(budgets)));
    game.open(SavedWorld::default()).unwrap();
    assert!(game.step(0).contains("may have made 50 entities"));
    assert_eq!(game.bodies().len(), 50);
}

#[test]
fn a_type_that_cannot_cross_is_refused_by_its_field() {
    #[derive(Component, Reflect)]
    struct Odd {
        wide: u128,
    }
    let plugin = RekindlePlugin::new(Kernel::in_memory()).component::<Odd>(Access::Read);
    let refusal = plugin.into_builder().build().map(drop).unwrap_err().to_string();
    assert!(refusal.contains("`Odd.wide` is a `u128`"), "{refusal}");
}

#[test]
fn a_packs_saved_component_is_held_to_its_edited_declaration() {
    let declare = |fields: &str| format!(r#"component("split", #{{ fields: #{{ {fields} }} }});"#);
    let mut first = Game::new(&declare(r#"left: "int""#), &[r#"entity::create(#{ "a:split": #{ left: 7 } });"#]);
    first.step(0);
    let saved = first.export();
    let with_fallback = r#"gens: #{ type: "int", fallback: 0 }"#;
    for (fields, step, is_warned_of, said) in [
        (r#"left: "float""#, "print(e[C].left / 2)", false, "3.5"),
        (r#"left: "string""#, "e[C].left", true, "from an earlier declaration"),
        (r#"gens: "int""#, "e[C].gens > 0", true, "from an earlier declaration"),
        (r#"gens: "int""#, "e[C] = #{ gens: 1 }; print(e[C].gens)", true, "1"),
        (with_fallback, "let copy = e[C]; copy.gens += 1; e[C] = copy; print(e[C])", true, r#"#{"gens": 1}"#),
        (
            &format!(r#"{with_fallback}, left: #{{ type: "int", optional: true }}"#),
            "e[C] = #{ gens: e[C].left }; print([e[C].gens, e[C].left])",
            false,
            "[7, ()]",
        ),
    ] {
        let step = format!(r#"const C = "a:split"; let e = entity::query([C])[0]; {step};"#);
        let mut game = Game::with(&declare(fields), &[&step], usual);
        game.open(saved.clone()).unwrap();
        assert_eq!(game.log().contains("from an earlier declaration"), is_warned_of, "{fields}");
        let log = game.step(0);
        assert!(log.contains(said) && log.contains("error") == said.contains("earlier"), "{step}: {log}");
    }
}
