//! Functions that wait, and are saved with the world meanwhile.

use rekindle_vm::diagnostic::count;
use rekindle_vm::{Cost, Outcome, Value};

use super::{ApiCall, Effect, KernelFunction};
use crate::event::duration;
use crate::store::Awaited;

/// Of one `task::wait_for_any`.
const MOST_EVENTS: usize = 100;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "task::start(key: string, function: Fn)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Reads,
        run: start,
    },
    KernelFunction {
        signature: "task::start(key: string, function: Fn, arguments: array)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Reads,
        run: start,
    },
    KernelFunction {
        signature: "task::wait(seconds: ?)",
        returns: "()",
        effect: Effect::Acts,
        cost: Cost::Constant,
        run: |call| Err(call.runtime()?.wait(call.name, Some(duration(call.value(0))?), Awaited::Nothing)),
    },
    KernelFunction {
        signature: "task::wait_for(event: string)",
        returns: "?",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: |call| wait_for(call, None),
    },
    KernelFunction {
        signature: "task::wait_for(event: string, seconds: ?)",
        returns: "?",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: |call| wait_for(call, Some(duration(call.value(1))?)),
    },
    KernelFunction {
        signature: "task::wait_for_any(events: array)",
        returns: "map",
        effect: Effect::Acts,
        cost: Cost::Walks,
        run: |call| wait_for_any(call, None),
    },
    KernelFunction {
        signature: "task::wait_for_any(events: array, seconds: ?)",
        returns: "?",
        effect: Effect::Acts,
        cost: Cost::Walks,
        run: |call| wait_for_any(call, Some(duration(call.value(1))?)),
    },
    KernelFunction {
        signature: "task::cancel(key: string)",
        returns: "bool",
        effect: Effect::ChangesSave,
        cost: Cost::Scans,
        run: |call| {
            let (runtime, key) = (call.runtime()?, call.text(0));
            let was_there = runtime.with_tasks(call.file, call.name, |mut store| store.cancel_task(key))?;
            if was_there {
                runtime.trace(|| crate::runtime::Traced::TaskCancelled(&call.file.pack, key));
            }
            Ok(was_there.into())
        },
    },
    KernelFunction {
        signature: "task::running(key: string)",
        returns: "bool",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| {
            call.runtime()?.with_tasks(call.file, call.name, |store| store.tasks().get(call.text(0)).is_some().into())
        },
    },
    KernelFunction {
        signature: "task::keys()",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: keys,
    },
    KernelFunction {
        signature: "task::keys(prefix: string)",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: keys,
    },
];

fn start(call: &ApiCall) -> Outcome {
    let arguments: &[Value] = call.value(2).as_array().map_or(&[], |arguments| arguments);
    let function = call.callback(1, arguments.len())?;
    if let Some(name) = function.name().filter(|_| function.takes() != arguments.len()) {
        let takes = count(function.takes(), "argument");
        return Err(format!("`{name}` takes {takes}, but `task::start` is given {}", arguments.len()).into());
    }
    call.runtime()?.start_task(call.file, call.text(0), &function, arguments).map(Value::from)
}

fn wait_for(call: &ApiCall, seconds: Option<std::time::Duration>) -> Outcome {
    call.phase.declared().check_event(call.text(0))?;
    Err(call.runtime()?.wait(call.name, seconds, Awaited::One(call.value(0).as_text().cloned().unwrap_or_default())))
}

fn wait_for_any(call: &ApiCall, seconds: Option<std::time::Duration>) -> Outcome {
    let events: &[Value] = call.value(0).as_array().map_or(&[], |events| events);
    if events.len() > MOST_EVENTS || events.is_empty() {
        return Err(format!("`{}` takes 1 to {MOST_EVENTS} events, not {}", call.name, events.len()).into());
    }
    let name = |event: &Value| {
        let name = event.as_text().ok_or_else(|| format!("an event's name is a string, not {}", event.render(40)))?;
        call.phase.declared().check_event(name).map(|()| name.clone())
    };
    let awaited = Awaited::Any(events.iter().map(name).collect::<Result<_, String>>()?);
    Err(call.runtime()?.wait(call.name, seconds, awaited))
}

fn keys(call: &ApiCall) -> Outcome {
    call.runtime()?
        .with_tasks(call.file, call.name, |store| call.list(store.tasks().keys(call.text(0)).map(|key| &**key)))?
}
