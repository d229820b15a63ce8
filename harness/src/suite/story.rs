//! The methods of `t` that move the game on: `advance`, `perform`, `restart` and `open_save`.

use std::path::Path;
use std::time::Duration;

use rekindle::extension::Backstage;
use rekindle::rhai::{Dynamic, FuncRegistration, Module, NativeCallContext as Call};
use rekindle::{Place, SavedWorld};

use super::assertions::{Outcome, Test, need};
use crate::pauses::{length_of_wait, perform};

/// What a test has paused for, and where.
pub(super) struct Request {
    pub want: Want,
    pub place: Option<Place>,
}

pub(super) enum Want {
    /// What is left of it.
    Time(Duration),
    /// A fresh host and fresh packs, with this world or else the present one.
    Restart(Option<SavedWorld>),
}

pub(super) fn install(module: &mut Module) {
    let named = FuncRegistration::new;
    named("advance").set_into_module(module, |call: Call, t: Test, length: Dynamic| {
        let length = length_of_wait(&length).or_else(|why| t.misuse(&call, why))?;
        if length.is_zero() { Ok(()) } else { pause(&call, &t, "advance", Want::Time(length)) }
    });
    named("perform").set_into_module(module, |call: Call, t: Test, line: &str| {
        t.place(&call)?;
        perform(line)
    });
    named("restart").set_into_module(module, |call: Call, t: Test| {
        need(&call, &t, "live", false, &Dynamic::UNIT)?;
        need(&call, &t, "world", true, &Dynamic::UNIT)?;
        pause(&call, &t, "restart", Want::Restart(None))
    });
    named("open_save").set_into_module(module, open_save);
}

fn open_save(call: Call, t: Test, folder: &str) -> Outcome {
    need(&call, &t, "live", false, &Dynamic::UNIT)?;
    let file = t.place(&call)?.map(|place| place.file).unwrap_or_default();
    let root = t.0.lock().root.clone().unwrap_or_default();
    let path = root.join(Path::new(&file).parent().unwrap_or("".as_ref())).join(folder);
    let saved = Backstage::current(|stage| Ok(stage.read_world(&path)))?;
    let saved = saved.or_else(|error| t.misuse(&call, format!("cannot open the save {folder:?}: {error}")))?;
    pause(&call, &t, "open_save", Want::Restart(Some(saved)))
}

fn pause(call: &Call, t: &Test, name: &str, want: Want) -> Outcome {
    let place = t.place(call)?;
    let leave = Backstage::current(|stage| Ok(stage.pause(name)))?.or_else(|_| {
        let help = "write it in the test itself, in `before_each`, or in a function that they call";
        t.misuse(call, format!("`t.{name}` pauses the test, which it cannot do from here\nhelp: {help}"))
    })?;
    t.0.lock().request = Some(Request { want, place });
    Err(leave)
}
