//! Events and timers.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Cost, Map, Outcome, Value, handle};

use super::define::{admit_declaration, qualify};
use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::content::{Mentions, Payload};
use crate::event::{self, Handle, Handler, Registration, Subscription, Timer, duration};
use crate::reload::Mention;
use crate::runtime::Runtime;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "on(event: string, handler: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| on(call, 0, 1),
    },
    KernelFunction {
        signature: "on(event: string, options: map, handler: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| on(call, priority(&call.map(1))?, 2),
    },
    KernelFunction {
        signature: "event(name: string)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Walks,
        run: declare,
    },
    KernelFunction {
        signature: "event(name: string, declaration: map)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Walks,
        run: declare,
    },
    KernelFunction {
        signature: "adjust(event: string, payload: map)",
        returns: "map",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: adjust,
    },
    KernelFunction {
        signature: "ask_first(event: string)",
        returns: "?",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: ask_first,
    },
    KernelFunction {
        signature: "ask_first(event: string, payload: ?)",
        returns: "?",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: ask_first,
    },
    KernelFunction {
        signature: "emit(event: string)",
        returns: "()",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: emit,
    },
    KernelFunction {
        signature: "emit(event: string, payload: ?)",
        returns: "()",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: emit,
    },
    KernelFunction {
        signature: "ask(event: string)",
        returns: "array",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: ask,
    },
    KernelFunction {
        signature: "ask(event: string, payload: ?)",
        returns: "array",
        effect: Effect::Acts,
        cost: Cost::Reads,
        run: ask,
    },
    KernelFunction {
        signature: "every(seconds: ?, run: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| timer(call, true),
    },
    KernelFunction {
        signature: "after(seconds: ?, run: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| timer(call, false),
    },
    KernelFunction {
        signature: "cancel(handle: Handle)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Constant,
        run: cancel,
    },
];

fn cancel(call: &ApiCall) -> Outcome {
    let handle: Handle = call.value(0).as_foreign().ok_or("`cancel` takes a handle")?;
    match call.phase {
        Phase::Loading(load) => load.cancel(&handle)?,
        Phase::Running(runtime) => runtime.state.borrow_mut().cancel(&handle),
    }
    Ok(Value::Unit)
}

fn priority(options: &Map) -> Result<i64, String> {
    if let Some(key) = options.names().find(|key| *key != "priority") {
        return Err(unknown("option", key, ["priority"]));
    }
    let wrong = |value: &Value| format!("`priority` must be an int (a whole number), not {}", value.render(40));
    options.get("priority").map_or(Ok(0), |value| value.as_int().ok_or_else(|| wrong(value)))
}

fn declare(call: &ApiCall) -> Outcome {
    let (load, declaration) = (call.phase.loading(call.name)?, call.map(1));
    let (namespace, declaration) = admit_declaration(call, &declaration)?;
    let name = qualify("an event's name", call.text(0), &namespace)?;
    let (by, mut mentions) = (format!("event `{name}`"), Mentions::default());
    let payload = Payload::declare(&declaration, &mut mentions).map_err(|why| format!("{by}: {why}"))?;
    let mut draft = load.draft(call.name)?;
    if draft.content.events.insert(name, Arc::new(payload)).is_some() {
        return Err(format!("the {by} is declared twice").into());
    }
    draft.mentions.push(Mention { by, trail: call.trail(), kinds: mentions.kinds, references: mentions.references });
    Ok(Value::Unit)
}

/// `handler_at` is the handler's place among the arguments.
fn on(call: &ApiCall, priority: i64, handler_at: usize) -> Outcome {
    let name = call.text(0);
    call.phase.declared().check_event(name)?;
    let callback = call.callback(handler_at, 1)?;
    let owner = call.phase.owner(&callback.owner);
    let switch = call.phase.new_handle(&owner);
    let subscription =
        Subscription { event: name.into(), priority, handler: Handler::new(callback), owner, handle: switch.clone() };
    call.phase.register(call.name, Registration::Subscription(Arc::new(subscription)))?;
    Ok(handle(switch).into())
}

/// Whole or decimal seconds, as a script gives them.
///
/// # Errors
/// It is no number, or negative, or absurdly large.
pub fn seconds(value: &rhai::Dynamic) -> Result<Duration, String> {
    duration(&value.clone().into())
}

fn timer(call: &ApiCall, repeats: bool) -> Outcome {
    let delay = duration(call.value(0))?;
    if repeats && delay.is_zero() {
        return Err(with_help("`every` needs more than 0 seconds", "for each tick, use `on(\"tick\", || …)`").into());
    }
    let callback = call.callback(1, 0)?;
    let owner = call.phase.owner(&callback.owner);
    let switch = call.phase.new_handle(&owner);
    let timer = Timer { delay, repeats, handler: Handler::new(callback), owner, handle: switch.clone() };
    call.phase.register(call.name, Registration::Timer(Arc::new(timer)))?;
    Ok(handle(switch).into())
}

/// The running game and the payload as it should be, if the running file may raise this event with it.
pub(super) fn permit<'a>(call: &ApiCall<'a>, event: &str, payload: Value) -> Outcome<(&'a Runtime, Value)> {
    let declared = call.phase.declared();
    if call.file.is_script() {
        declared.check_event(event)?;
    } else if !event::is_pack_event(event) {
        let help = match declared.check_event(event) {
            Ok(()) => "only the host raises that one".to_owned(),
            Err(_) => format!("a pack's events are named like \"{}:harvested\"", call.file.pack),
        };
        return Err(with_help(format!("a pack cannot {} `{event}`", call.name), help).into());
    }
    call.phase.meter().check_size(&payload)?;
    let runtime = call.runtime()?;
    Ok((runtime, runtime.fit_payload(event, payload)?))
}

fn emit(call: &ApiCall) -> Outcome {
    let event = call.text(0);
    let (runtime, payload) = permit(call, event, call.payload(1))?;
    runtime.enqueue(event.into(), payload).map(Value::from)
}

fn ask(call: &ApiCall) -> Outcome {
    let (event, mut answers) = (call.text(0), Vec::new());
    let mut take = |answer| {
        answers.push(answer);
        Ok(())
    };
    let (runtime, payload) = permit(call, event, call.payload(1))?;
    runtime.ask(event, &payload, &mut take);
    call.phase.meter().check().map(|()| answers.into())
}

fn ask_first(call: &ApiCall) -> Outcome {
    let event = call.text(0);
    let (runtime, payload) = permit(call, event, call.payload(1))?;
    let answer = runtime.ask_first(event, &payload, Ok).map(|(answer, _)| answer);
    call.phase.meter().check().map(|()| answer.unwrap_or_default())
}

fn adjust(call: &ApiCall) -> Outcome {
    let event = call.text(0);
    let (runtime, payload) = permit(call, event, call.payload(1))?;
    let fields = payload.as_map().cloned().unwrap_or_default();
    let (payload, _) = runtime.adjust(event, fields, |changed| runtime.fit_payload(event, changed));
    call.phase.meter().check().map(|()| payload)
}
