//! What tasks cost: while they wait, and to wake.

use std::time::Duration;

use rekindle::{Kernel, SavedWorld};

use crate::host::with_packs;
use crate::peers::{LUA, against_lua};
use crate::sampling::{medians, nanoseconds_each, ratio, timed};
use crate::{Figure, Target, heap};

const TASKS: usize = 10_000;
const ROUNDS: usize = 51;
const TICK: Duration = Duration::from_millis(16);

/// Lua has no clock, so its side only resumes each coroutine in turn. It also keeps nothing for a save.
const COROUTINES: &str = "local function patrol(post, pause)
        local laps = 0
        while true do coroutine.yield(pause); laps = laps + 1; record(laps + post) end
    end
    local all = {}
    for post = 0, ... - 1 do all[post + 1] = coroutine.create(patrol); coroutine.resume(all[post + 1], post, 0) end
    return function() for index = 1, #all do coroutine.resume(all[index]) end end";

/// Each of the guards waits so many seconds between two laps.
fn guards(count: usize, pause: u32) -> Kernel<i64> {
    let main = format!(
        r#"fn patrol(post, pause) {{
            let laps = 0;
            loop {{ task::wait(pause); laps += 1; record(laps + post); }}
        }}
        on("pack.init", || for post in 0..{count} {{ task::start(`guard/${{post}}`, patrol, [post, {pause}]); }});"#
    );
    let mut kernel = with_packs([main]).build().unwrap();
    kernel.restore_world(&mut 0, SavedWorld::default()).unwrap();
    kernel
}

pub fn measure() -> Vec<Figure> {
    let idle = |kernel: &mut Kernel<i64>| timed(|| (0..1_000).for_each(|_| kernel.update(&mut 0, TICK)));
    let (mut many, mut few) = (guards(TASKS, 100_000), guards(10, 100_000));
    let [with_many, with_few] = medians(ROUNDS, [&mut || idle(&mut many), &mut || idle(&mut few)]);

    let (mut kernel, mut sum, lua) = (guards(TASKS, 0), 0, mlua::Lua::new());
    lua.set_app_data(0_i64);
    let record = |lua: &mlua::Lua, amount: i64| {
        *lua.app_data_mut::<i64>().unwrap() += amount;
        Ok(())
    };
    lua.globals().set("record", lua.create_function(record).unwrap()).unwrap();
    let resume_all: mlua::Function = lua.load(COROUTINES).call(TASKS).unwrap();
    let mut in_lua = || timed(|| resume_all.call::<()>(()).unwrap());
    let [ours, of_lua] = medians(ROUNDS, [&mut || timed(|| kernel.update(&mut sum, TICK)), &mut in_lua]);
    assert!(sum > 0 && sum == *lua.app_data_ref::<i64>().unwrap(), "both sides walked the same laps");
    vec![
        ratio("idle_tasks", Target::AtMost(1.5), ("1,000 updates, 10,000 tasks", with_many), ("10 tasks", with_few)),
        ratio("task_wake", against_lua(Target::AtMost(2.0)), ("10,000 tasks: ours", ours), (LUA, of_lua)),
        nanoseconds_each("task_wake_ns", "waking a task that calls the host once, and its next wait", ours, TASKS),
    ]
}

/// The heap has to be counted already.
pub fn measure_memory() -> Figure {
    let heap_of = |count| {
        let before = heap::live();
        let _kernel = guards(count, 100_000);
        heap::live().wrapping_sub(before) as f64
    };
    let value = (heap_of(TASKS + 10) - heap_of(10)) / TASKS as f64;
    Figure { key: "task_bytes", value, target: Target::AtMost(1_000.0), basis: "heap, for each waiting task".into() }
}
