//! The world's time, and the events that are saved with it.

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Cost, Native, Outcome, Value};

use super::events::permit;
use super::{ApiCall, Effect, KernelFunction};
use crate::event::duration;
use crate::store::{self, Booking};

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "schedule(seconds: ?, event: string)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: schedule,
    },
    KernelFunction {
        signature: "schedule(seconds: ?, event: string, payload: ?)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: schedule,
    },
    KernelFunction {
        signature: "schedule(seconds: ?, event: string, payload: ?, key: string)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: schedule,
    },
    KernelFunction {
        signature: "unschedule(key: string)",
        returns: "bool",
        effect: Effect::ChangesSave,
        cost: Cost::Scans,
        run: |call| call.runtime()?.unschedule(call.file, call.text(0)).map(Value::from),
    },
    KernelFunction {
        signature: "time_left(key: string)",
        returns: "?",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: time_left,
    },
    KernelFunction {
        signature: "time::now()",
        returns: "float",
        effect: Effect::ReadsWorld,
        cost: Cost::Constant,
        run: |call| Ok(call.runtime()?.need_world(call.name)?.world_now.as_secs_f64().into()),
    },
    KernelFunction {
        signature: "time::ticks()",
        returns: "int",
        effect: Effect::ReadsWorld,
        cost: Cost::Constant,
        run: |call| Ok(i64::try_from(call.runtime()?.need_world(call.name)?.world_ticks).unwrap_or(i64::MAX).into()),
    },
];

/// What a deterministic kernel has in place of Rhai's `timestamp()`.
pub(crate) fn refused_timestamp() -> Native {
    Native::new("timestamp", &[], |_| {
        let message = "`timestamp` is refused, since this host has to run alike on every machine";
        Err(with_help(message, "use `time::now()` or `time::ticks()`").into())
    })
}

fn schedule(call: &ApiCall) -> Outcome {
    let event = call.text(1);
    let (runtime, payload) = permit(call, event, call.payload(2))?;
    let payload = store::Value::of(&payload, &runtime.declared().host_types)
        .map_err(|flaw| format!("cannot schedule `{event}`: `payload{}` {}", flaw.path, flaw.why))?;
    let key = call.value(3).as_text().map(ToString::to_string);
    let booking = Booking { key, event: event.to_owned(), payload };
    runtime.schedule(call.file, duration(call.value(0))?, booking).map(Value::from)
}

fn time_left(call: &ApiCall) -> Outcome {
    let left = call.runtime()?.time_left(call.file, call.text(0))?;
    Ok(left.map_or(Value::Unit, |left| left.as_secs_f64().into()))
}
