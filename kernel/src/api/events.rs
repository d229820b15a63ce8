//! Events and timers.

use std::sync::Arc;
use std::time::Duration;

use super::{Call, Effect, KernelFunction, Stage};
use crate::diagnostic::with_help;
use crate::event::{self, Handle, Handler, Registration, Subscription, Timer};
use crate::runtime::Runtime;
use crate::script::{Outcome, Value, handle};

/// About three centuries, which still adds to any clock without overflow.
const LONGEST_WAIT: f64 = 1e10;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "on(event: string, handler: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        about: "Subscribes to an event.",
        run: on,
    },
    KernelFunction {
        signature: "emit(event: string)",
        returns: "()",
        effect: Effect::Acts,
        about: "Queues a pack event, named `pack:name`.",
        run: emit,
    },
    KernelFunction {
        signature: "emit(event: string, payload: ?)",
        returns: "()",
        effect: Effect::Acts,
        about: "Queues a pack event with a payload.",
        run: emit,
    },
    KernelFunction {
        signature: "ask(event: string)",
        returns: "array",
        effect: Effect::Acts,
        about: "Delivers an event at once, and returns the results other than `()`.",
        run: ask,
    },
    KernelFunction {
        signature: "ask(event: string, payload: ?)",
        returns: "array",
        effect: Effect::Acts,
        about: "As above, with a payload.",
        run: ask,
    },
    KernelFunction {
        signature: "every(seconds: ?, run: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        about: "A repeating timer on the host's clock.",
        run: |call| timer(call, true),
    },
    KernelFunction {
        signature: "after(seconds: ?, run: Fn)",
        returns: "Handle",
        effect: Effect::Anywhere,
        about: "A timer that fires once.",
        run: |call| timer(call, false),
    },
    KernelFunction {
        signature: "cancel(handle: Handle)",
        returns: "()",
        effect: Effect::Anywhere,
        about: "Ends a subscription or a timer.",
        run: cancel,
    },
];

fn cancel(call: &Call) -> Outcome {
    let handle: Handle = call.value(0).as_foreign().ok_or("`cancel` takes a handle")?;
    match call.stage {
        Stage::Loading(load) => load.cancel(&handle)?,
        Stage::Running(_) => handle.cancel(),
    }
    Ok(Value::Unit)
}

fn on(call: &Call) -> Outcome {
    let name = call.text(0);
    call.stage.declared().check_event(name)?;
    let callback = call.callback(1, 1)?;
    let owner = call.stage.owner(&callback.owner);
    let switch = Handle::new(&owner);
    let subscription =
        Subscription { event: name.into(), handler: Handler::new(callback), owner, handle: switch.clone() };
    call.stage.register(call.name, Registration::Subscription(Arc::new(subscription)))?;
    Ok(handle(switch).into())
}

/// Whole or decimal seconds, as a script gives them.
///
/// # Errors
/// It is no number, or negative, or absurdly large.
#[cfg(feature = "extension")]
pub fn seconds(value: &rhai::Dynamic) -> Result<Duration, String> {
    duration(&value.clone().into())
}

pub(super) fn duration(seconds: &Value) -> Result<Duration, String> {
    let number = seconds.as_number().filter(|number| (0.0..=LONGEST_WAIT).contains(number));
    let time = number.map(|number| Duration::from_secs_f64(number.abs()));
    time.ok_or_else(|| format!("seconds must be a number from 0 to {LONGEST_WAIT:e}, not {}", seconds.render(40)))
}

fn timer(call: &Call, repeats: bool) -> Outcome {
    let delay = duration(call.value(0))?;
    if repeats && delay.is_zero() {
        return Err(with_help("`every` needs more than 0 seconds", "for each tick, use `on(\"tick\", || …)`").into());
    }
    let callback = call.callback(1, 0)?;
    let owner = call.stage.owner(&callback.owner);
    let switch = Handle::new(&owner);
    let timer = Timer { delay, repeats, handler: Handler::new(callback), owner, handle: switch.clone() };
    call.stage.register(call.name, Registration::Timer(Arc::new(timer)))?;
    Ok(handle(switch).into())
}

/// The running game, if the running file may raise this event with this payload.
pub(super) fn permit<'a>(call: &Call<'a>, event: &str, payload: &Value) -> Outcome<&'a Runtime> {
    let declared = call.stage.declared();
    if call.file.is_script() {
        declared.check_event(event)?;
    } else if !event::is_pack_event(event) {
        let help = match declared.check_event(event) {
            Ok(()) => "only the host raises that one".to_owned(),
            Err(_) => format!("a pack's events are named like \"{}:harvested\"", call.file.pack),
        };
        return Err(with_help(format!("a pack cannot {} `{event}`", call.name), help).into());
    }
    call.stage.meter().check_size(payload)?;
    call.runtime()
}

fn emit(call: &Call) -> Outcome {
    let (event, payload) = (call.text(0), call.payload(1));
    permit(call, event, &payload)?.enqueue(event.into(), payload).map(Value::from)
}

fn ask(call: &Call) -> Outcome {
    let (event, payload, mut answers) = (call.text(0), call.payload(1), Vec::new());
    let mut take = |answer| {
        answers.push(answer);
        Ok(())
    };
    permit(call, event, &payload)?.deliver(event, &payload, Some(&mut take));
    call.stage.meter().check().map(|()| answers.into())
}
