//! A frame of a game: the host calls a definition's handler for each of its entities.

use std::collections::HashMap;
use std::time::Duration;

use mlua::{Function, Table};
use rekindle::Kernel;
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

/// Each entity's species, and its payload.
fn entities() -> impl Iterator<Item = (&'static str, Update)> {
    let update = |entity: i64| Update { entity, health: entity % 100, dt: 0.016 };
    SPECIES.into_iter().cycle().zip((0..ENTITIES as i64).map(update))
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
        "return {{ on_update = function(ev)
            local speed = ev.health < 30 and 0.5 or {pace}.0
            move_to(ev.entity, position(ev.entity) + speed * ev.dt)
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

/// The same host around Lua. Like the kernel, it finds the handler by the definition's id on each call.
struct LuaHost {
    lua: mlua::Lua,
    handlers: HashMap<&'static str, Function>,
    /// One table serves every call.
    payload: Table,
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
        let handlers = SPECIES.into_iter().zip((1..).map(handler)).collect();
        Self { handlers, payload: lua.create_table().unwrap(), lua }
    }

    fn frame(&self) -> Duration {
        timed(|| {
            for (species, update) in entities() {
                self.payload.raw_set("entity", update.entity).unwrap();
                self.payload.raw_set("health", update.health).unwrap();
                self.payload.raw_set("dt", update.dt).unwrap();
                self.handlers[species].call::<()>(&self.payload).unwrap();
            }
        })
    }
}

pub fn measure() -> Vec<Figure> {
    let kernel = kernel();
    let mut positions = Positions(vec![0.0; ENTITIES]);
    let mut frame = || {
        timed(|| {
            for (species, update) in entities() {
                kernel.call::<Creature, ()>(&mut positions, species, "on_update", &update).unwrap();
            }
        })
    };
    let host = LuaHost::new();
    let [ours, of_lua] = medians(ROUNDS, [&mut frame, &mut || host.frame()]);
    assert!(positions.0.iter().all(|position| *position > 0.0), "every entity has moved");
    assert!(positions.0 == host.lua.app_data_ref::<Positions>().unwrap().0, "both sides moved them alike");
    vec![
        ratio("entities", against_lua(Target::AtMost(1.2)), ("2,000 entities: ours", ours), (LUA, of_lua)),
        nanoseconds_each("entity_call_ns", "one `Kernel::call` with a payload and two host calls", ours, ENTITIES),
    ]
}
