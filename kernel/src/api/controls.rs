//! `action`, `bind`, `claim` and `expose`: the ways in for people and tools.

use std::sync::Arc;

use rhai::{FnPtr, NativeCallContext as Call};

use super::Stage;
use crate::diagnostic::with_help;
use crate::event::{Action, ESCAPE, Exposed, Handler, KeyBinding, Registration, key_name, split_line};
use crate::pack::is_name;
use crate::script::{Callback, Outcome};

pub(super) fn install(engine: &mut rhai::Engine) {
    engine.register_fn("action", action);
    engine.register_fn("bind", |call: Call, key: &str, line: &str| bind(&call, "bind", key, line));
    engine.register_fn("claim", |call: Call, key: &str, line: &str| bind(&call, "claim", key, line));
    engine.register_fn("expose", |call: Call, name: &str, get: FnPtr| expose(&call, name, &get, None));
    engine
        .register_fn("expose", |call: Call, name: &str, get: FnPtr, set: FnPtr| expose(&call, name, &get, Some(&set)));
}

fn check_name(name: &str) -> Outcome<()> {
    let message = || with_help(format!("\"{name}\" cannot be a name"), "use up to 200 letters, digits and _ - . /");
    if is_name(name) { Ok(()) } else { Err(message().into()) }
}

fn action(call: Call, name: &str, about: &str, run: FnPtr) -> Outcome<()> {
    Stage::with(|stage| {
        check_name(name)?;
        let callback = Callback::new(&run, 1)?;
        let owner = stage.owner(&callback.owner);
        let action = Action { name: name.to_owned(), about: about.to_owned(), handler: Handler::new(callback), owner };
        stage.register("action", Registration::Action(Arc::new(action)), &call)
    })
}

fn bind(call: &Call, what: &str, key: &str, line: &str) -> Outcome<()> {
    Stage::with(|stage| {
        let key = key_name(key)?;
        if key.ends_with(ESCAPE) {
            return Err(with_help("Escape cannot be bound", "it always belongs to the host, as the way out").into());
        }
        if split_line(line)?.is_empty() {
            return Err(format!("`{what}` needs the name of an action").into());
        }
        let (owner, site) = (stage.owner(&stage.file()?.owner), stage.site(call)?);
        let binding = KeyBinding { key, line: line.trim().to_owned(), yields: what == "claim", owner, site };
        stage.register(what, Registration::KeyBinding(Arc::new(binding)), call)
    })
}

fn expose(call: &Call, name: &str, getter: &FnPtr, setter: Option<&FnPtr>) -> Outcome<()> {
    Stage::with(|stage| {
        check_name(name)?;
        let (getter, setter) = (Callback::new(getter, 0)?, setter.map(|setter| Callback::new(setter, 1)).transpose()?);
        let owner = stage.owner(&getter.owner);
        let exposed = Exposed { name: format!("{}.{name}", owner.name), getter: Handler::new(getter), setter, owner };
        stage.register("expose", Registration::Exposed(Arc::new(exposed)), call)
    })
}
