//! A frame of a game: the host calls a definition's handler for each of its entities.

use mlua::{Function, Table};
use rekindle::{HandlerRef, Kernel};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::host::{files, stop_on_trouble};
use crate::peers::{LUA, against_lua};
use crate::sampling::{medians, nanoseconds_each, ratio, timed};
use crate::{Figure, Target};

const ENTITIES: usize = 2_000;
const ROUNDS: usize = 101;
/// Each has a definition, whose pace is its position here plus one.
const SPECIES: [&str; 4] = ["p0:snail", "p0:sheep", "p0:wolf", "p0:hawk"];

#[derive(Deserialize, JsonSchema)]
struct Creature {}

#[derive(Serialize)]
struct Update {
    entity: i64,
    health: i64,
    dt: f64,
}

/// The host's state: how far along its way each entity is.
struct Positions(Vec<f64>);

fn update(entity: usize) -> Update {
    Update { entity: entity as i64, health: entity as i64 % 100, dt: 0.016 }
}

/// The entities of the species at this position.
fn herd(species: usize) -> impl Iterator<Item = usize> {
    (species..ENTITIES).step_by(SPECIES.len())
}

fn script(species: &str, pace: usize) -> String {
    format!(
        r#"define("creature", #{{ id: "{species}", on_update: |ev| {{
            let speed = if ev.health < 30 {{ 0.5 }} else {{ {pace}.0 }};
            move_to(ev.entity, position(ev.entity) + speed * ev.dt);
        }} }});"#
    )
}

fn lua_script(pace: usize) -> String {
    format!(
        "return {{ on_update = function(entity, health, dt)
            local speed = health < 30 and 0.5 or {pace}.0
            move_to(entity, position(entity) + speed * dt)
        end }}"
    )
}

fn kernel() -> Kernel<Positions> {
    let main = SPECIES.iter().zip(1..).map(|(species, pace)| script(species, pace)).collect();
    Kernel::in_memory()
        .kind::<Creature>("creature", &["on_update"])
        .function("position", |all: &mut Positions, entity: i64| all.0[entity as usize])
        .function("move_to", |all: &mut Positions, entity: i64, to: f64| all.0[entity as usize] = to)
        .on_notice(stop_on_trouble)
        .pack("p0", files(0, main))
        .build()
        .unwrap()
}

/// The same host around Lua, by mlua's fastest way: it keeps each function, and passes no table.
struct LuaHost {
    lua: mlua::Lua,
    handlers: Vec<Function>,
}

impl LuaHost {
    fn new() -> Self {
        let lua = mlua::Lua::new();
        lua.set_app_data(Positions(vec![0.0; ENTITIES]));
        let position = |lua: &mlua::Lua, entity: usize| Ok(lua.app_data_ref::<Positions>().unwrap().0[entity]);
        let move_to = |lua: &mlua::Lua, (entity, to): (usize, f64)| {
            lua.app_data_mut::<Positions>().unwrap().0[entity] = to;
            Ok(())
        };
        lua.globals().set("position", lua.create_function(position).unwrap()).unwrap();
        lua.globals().set("move_to", lua.create_function(move_to).unwrap()).unwrap();
        let handler = |pace| lua.load(lua_script(pace)).eval::<Table>().unwrap().get("on_update").unwrap();
        Self { handlers: (1..=SPECIES.len()).map(handler).collect(), lua }
    }

    fn frame(&self) {
        for (species, on_update) in self.handlers.iter().enumerate() {
            for Update { entity, health, dt } in herd(species).map(update) {
                on_update.call::<()>((entity, health, dt)).unwrap();
            }
        }
    }
}

pub fn measure() -> Vec<Figure> {
    let (kernel, host) = (kernel(), LuaHost::new());
    let handlers = SPECIES.map(|species| HandlerRef::<Creature>::new(species, "on_update"));
    let [mut positions, mut moved_by_id] = [(); 2].map(|()| Positions(vec![0.0; ENTITIES]));
    let mut frame = || {
        for (species, on_update) in handlers.iter().enumerate() {
            let on_update = on_update.get(kernel.packs()).unwrap().unwrap();
            let results = on_update.call_each::<_, _, ()>(&mut positions, herd(species), |_, entity| update(entity));
            assert!(results.iter().all(Result::is_ok));
        }
    };
    let mut frame_by_id = || {
        for (entity, species) in (0..ENTITIES).zip(SPECIES.into_iter().cycle()) {
            kernel.call::<Creature, ()>(&mut moved_by_id, species, "on_update", update(entity)).unwrap();
        }
    };
    let [ours, by_id, of_lua] =
        medians(ROUNDS, [&mut || timed(&mut frame), &mut || timed(&mut frame_by_id), &mut || timed(|| host.frame())]);
    assert!(positions.0.iter().all(|position| *position > 0.0), "every entity has moved");
    let in_lua = host.lua.app_data_ref::<Positions>().unwrap();
    assert!(positions.0 == in_lua.0 && moved_by_id.0 == in_lua.0, "all sides moved them alike");
    vec![
        ratio("entities", against_lua(Target::AtMost(1.0)), ("2,000 entities: ours", ours), (LUA, of_lua)),
        nanoseconds_each(
            "entity_each_ns",
            "one call of `call_each`, with a payload and two host calls",
            ours,
            ENTITIES,
        ),
        nanoseconds_each("entity_call_ns", "the same, with `Kernel::call` by id", by_id, ENTITIES),
    ]
}
