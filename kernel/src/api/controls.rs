//! `action`, `bind`, `claim` and `expose`: the ways in for people and tools.

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Callback, Cost, Outcome, Value};

use super::{ApiCall, Effect, KernelFunction};
use crate::event::{Action, ESCAPE, Exposed, Handler, KeyBinding, Registration, key_name, split_line};
use crate::pack::is_name;

/// In bytes: of an action's description, and of the line that a key is bound to.
const LONGEST_TEXT: usize = 1_000;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "action(name: string, about: string, run: Fn)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: action,
    },
    KernelFunction {
        signature: "bind(key: string, line: string)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| bind(call, false),
    },
    KernelFunction {
        signature: "claim(key: string, line: string)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| bind(call, true),
    },
    KernelFunction {
        signature: "expose(name: string, get: Fn)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| expose(call, None),
    },
    KernelFunction {
        signature: "expose(name: string, get: Fn, set: Fn)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| expose(call, Some(call.callback(2, 1)?)),
    },
];

fn checked(name: &str) -> Outcome<&str> {
    let message = || with_help(format!("\"{name}\" cannot be a name"), "use up to 200 letters, digits and _ - . /");
    if is_name(name) { Ok(name) } else { Err(message().into()) }
}

fn action(call: &ApiCall) -> Outcome {
    let (name, about, callback) = (checked(call.text(0))?, call.text(1), call.callback(2, 1)?);
    let owner = call.phase.owner(&callback.owner);
    let action = Action {
        name: name.to_owned(),
        about: about[..about.floor_char_boundary(LONGEST_TEXT)].to_owned(),
        handler: Handler::new(callback),
        handle: call.phase.new_handle(&owner),
        owner,
    };
    call.phase.register(call.name, Registration::Action(Arc::new(action))).map(Value::from)
}

fn bind(call: &ApiCall, yields: bool) -> Outcome {
    let (key, line) = (key_name(call.text(0))?, call.text(1));
    if key.ends_with(ESCAPE) {
        return Err(with_help("Escape cannot be bound", "it always belongs to the host, as the way out").into());
    }
    if line.len() > LONGEST_TEXT {
        return Err(format!("the line that a key is bound to may have {LONGEST_TEXT} bytes").into());
    } else if split_line(line)?.is_empty() {
        return Err(format!("`{}` needs the name of an action", call.name).into());
    }
    let (owner, site) = (call.phase.owner(&call.file.owner), call.trail().site()?);
    let binding =
        KeyBinding { key, line: line.trim().to_owned(), yields, handle: call.phase.new_handle(&owner), owner, site };
    call.phase.register(call.name, Registration::KeyBinding(Arc::new(binding))).map(Value::from)
}

fn expose(call: &ApiCall, setter: Option<Callback>) -> Outcome {
    let (name, getter) = (checked(call.text(0))?, call.callback(1, 0)?);
    let owner = call.phase.owner(&getter.owner);
    let exposed = Exposed {
        name: format!("{}.{name}", owner.name),
        getter: Handler::new(getter),
        setter,
        handle: call.phase.new_handle(&owner),
        owner,
    };
    call.phase.register(call.name, Registration::Exposed(Arc::new(exposed))).map(Value::from)
}
