//! Events and timers.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Array, Dynamic, FnPtr, Map, NativeCallContext as Call};

use super::{Stage, module};
use crate::diagnostic::with_help;
use crate::event::{self, Handle, Handler, Registration, Subscription, Timer};
use crate::runtime::Runtime;
use crate::script::{Callback, HANDLE_TAG, Outcome, render, weigh};
use crate::store::{Scheduled, Value};

/// About three centuries, which still adds to any clock without overflow.
const LONGEST_WAIT: f64 = 1e10;

pub(super) fn install(engine: &mut rhai::Engine) {
    let empty = || Dynamic::from_map(Map::new());
    engine.register_type_with_name::<Handle>("Handle");
    engine.register_fn("cancel", cancel);
    engine.register_fn("to_map", |event: &mut Map| event.clone());
    engine.register_fn("on", on);
    engine.register_fn("every", |call: Call, wait: Dynamic, run: FnPtr| timer(&call, "every", &wait, &run));
    engine.register_fn("after", |call: Call, wait: Dynamic, run: FnPtr| timer(&call, "after", &wait, &run));
    engine.register_fn("emit", emit).register_fn("emit", move |call: Call, name: &str| emit(call, name, empty()));
    engine.register_fn("ask", ask).register_fn("ask", move |name: &str| ask(name, empty()));
    engine.register_fn("schedule", schedule);
    engine.register_fn("schedule", move |call: Call, wait: Dynamic, name: &str| schedule(call, wait, name, empty()));
    module!(engine, "time" {
        now() => Stage::with(|stage| Ok(stage.running("time::now")?.need_world("time::now")?.clock().as_secs_f64())),
    });
}

fn held(handle: Handle) -> Dynamic {
    let mut value = Dynamic::from(handle);
    value.set_tag(HANDLE_TAG);
    value
}

fn cancel(handle: Handle) -> Outcome<()> {
    Stage::with(|stage| match stage {
        Stage::Loading(load) => load.cancel(&handle),
        Stage::Running(_) => {
            handle.cancel();
            Ok(())
        }
    })
}

fn on(call: Call, name: &str, run: FnPtr) -> Outcome {
    Stage::with(|stage| {
        stage.declared().check_event(name)?;
        let callback = Callback::new(&run, 1)?;
        let owner = stage.owner(&callback.owner);
        let handle = Handle::new(&owner);
        let subscription =
            Subscription { event: name.into(), handler: Handler::new(callback), owner, handle: handle.clone() };
        stage.register("on", Registration::Subscription(Arc::new(subscription)), &call)?;
        Ok(held(handle))
    })
}

/// Whole or decimal seconds, as a script gives them.
///
/// # Errors
/// It is no number, or negative, or absurdly large.
pub fn seconds(value: &Dynamic) -> Result<Duration, String> {
    let number = value.as_float().or_else(|_| value.as_int().map(|whole| whole as f64)).ok();
    let time = number
        .filter(|number| (0.0..=LONGEST_WAIT).contains(number))
        .map(|number| Duration::from_secs_f64(number.abs()));
    time.ok_or_else(|| format!("seconds must be a number from 0 to {LONGEST_WAIT:e}, not {}", render(value, 40)))
}

fn timer(call: &Call, what: &str, wait: &Dynamic, run: &FnPtr) -> Outcome {
    Stage::with(|stage| {
        let (delay, repeats) = (seconds(wait)?, what == "every");
        if repeats && delay.is_zero() {
            return Err(
                with_help("`every` needs more than 0 seconds", "for each tick, use `on(\"tick\", || …)`").into()
            );
        }
        let callback = Callback::new(run, 0)?;
        let owner = stage.owner(&callback.owner);
        let handle = Handle::new(&owner);
        let timer = Timer { delay, repeats, handler: Handler::new(callback), owner, handle: handle.clone() };
        stage.register(what, Registration::Timer(Arc::new(timer)), call)?;
        Ok(held(handle))
    })
}

/// The running game, if the running file may raise this event.
fn permit<'a>(stage: Stage<'a>, what: &str, name: &str) -> Outcome<&'a Runtime> {
    let (runtime, file) = (stage.running(what)?, stage.file()?);
    if file.extras.is_some() {
        stage.declared().check_event(name)?;
    } else if !event::is_pack_event(name) {
        let help = match stage.declared().check_event(name) {
            Ok(()) => "only the host raises that one".to_owned(),
            Err(_) => format!("a pack's events are named like \"{}:harvested\"", file.pack),
        };
        return Err(with_help(format!("a pack cannot {what} `{name}`"), help).into());
    }
    Ok(runtime)
}

fn emit(call: Call, name: &str, payload: Dynamic) -> Outcome<()> {
    Stage::with(|stage| permit(stage, "emit", name)?.enqueue(name.into(), payload, call.call_position()))
}

fn ask(name: &str, mut payload: Dynamic) -> Outcome<Array> {
    Stage::with(|stage| {
        let (runtime, mut answers) = (permit(stage, "ask", name)?, Array::new());
        weigh(&payload, &stage.meter().budgets)?;
        let mut take = |answer| {
            answers.push(answer);
            Ok(())
        };
        runtime.deliver(name, &mut payload, Some(&mut take));
        stage.meter().check().map(|()| answers)
    })
}

fn schedule(call: Call, wait: Dynamic, name: &str, payload: Dynamic) -> Outcome<()> {
    Stage::with(|stage| {
        let runtime = permit(stage, "schedule", name)?;
        let payload = Value::of(&payload)
            .map_err(|flaw| format!("cannot schedule `{name}`: `payload{}` {}", flaw.path, flaw.why))?;
        runtime.schedule(
            &*stage.file()?,
            seconds(&wait)?,
            Scheduled { event: name.to_owned(), payload },
            call.call_position(),
        )
    })
}
