//! The methods of `t` that move the game on: `advance`, `perform`, `restart`, `open_save` and `replay`. Also `announced`.

use std::path::{Path, PathBuf};

use rekindle::extension::{Backstage, Recording, read_world};
use rekindle::rhai::{Array, Dynamic, FuncRegistration, Module, NativeCallContext as Call};

use super::assertions::{Outcome, Test, need};
use crate::pauses::{Pause, Want, length_of_wait, perform};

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
    named("announced").set_into_module(module, |call: Call, t: Test| -> Outcome<Array> {
        t.place(&call)?;
        match Backstage::current(|stage| Ok(stage.kept_announcements()))? {
            Some(texts) => Ok(texts.into_iter().map(Dynamic::from).collect()),
            None => t.misuse(&call, "more has been announced in this test than can be kept".into()),
        }
    });
    named("restart").set_into_module(module, |call: Call, t: Test| {
        need(&call, &t, "live", false, &Dynamic::UNIT)?;
        need(&call, &t, "world", true, &Dynamic::UNIT)?;
        pause(&call, &t, "restart", Want::Restart(None))
    });
    named("open_save").set_into_module(module, open_save);
    named("replay").set_into_module(module, replay);
}

/// Where `name` is, beside the test's own file.
fn beside(call: &Call, t: &Test, name: &str) -> Outcome<PathBuf> {
    let file = t.place(call)?.map(|place| place.file).unwrap_or_default();
    let root = t.0.lock().root.clone().unwrap_or_default();
    Ok(root.join(Path::new(&file).parent().unwrap_or("".as_ref())).join(name))
}

fn replay(call: Call, t: Test, file: &str) -> Outcome {
    need(&call, &t, "live", false, &Dynamic::UNIT)?;
    let recording =
        Recording::read(&beside(&call, &t, file)?, file).or_else(|error| t.misuse(&call, error.to_string()))?;
    pause(&call, &t, "replay", Want::Replay(recording.into()))
}

fn open_save(call: Call, t: Test, folder: &str) -> Outcome {
    need(&call, &t, "live", false, &Dynamic::UNIT)?;
    let path = beside(&call, &t, folder)?;
    let saved =
        read_world(&path).or_else(|error| t.misuse(&call, format!("cannot open the save {folder:?}: {error}")))?;
    pause(&call, &t, "open_save", Want::Restart(Some(saved)))
}

fn pause(call: &Call, t: &Test, name: &str, want: Want) -> Outcome {
    Pause::ask(name, want, t.place(call)?, || {
        let help = "write it in the test itself, in `before_each`, or in a function that they call";
        t.misuse(call, format!("`t.{name}` pauses the test, which it cannot do from here\nhelp: {help}"))
    })
}
