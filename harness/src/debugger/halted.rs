//! The scripts' thread while it stands still: it shows its calls and values, until it is told to go on.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::MutexGuard;
use rekindle::extension::{Halt, Inspected, OpenCall};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::sources::Sources;
use super::step::{Direction, Step};
use super::{Client, Job, LEASE, Shared, THREAD};
use crate::Error;
use crate::text::LONGEST;

const LONGEST_VALUE: usize = 200;
/// Of a value whose client asks for all of its parts at once.
const MOST_PARTS: usize = 1_000;
/// A step that never ends must not hold reloads back for good. The halt itself adds to this.
const LONGEST_STEP: Duration = Duration::from_secs(180);

/// What the client can ask about by number. The numbers last until the scripts go on.
struct Halted<'a> {
    halt: Halt<'a>,
    error: Option<String>,
    containers: Vec<Container>,
}

enum Container {
    /// Of the call that has so many inside it.
    Variables(usize),
    Constants(usize),
    Store(usize),
    Value(Inspected),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arguments {
    frame_id: usize,
    start_frame: usize,
    levels: usize,
    variables_reference: usize,
    start: usize,
    count: usize,
    filter: String,
    expression: String,
}

pub(super) fn read<T: DeserializeOwned>(arguments: Value) -> Result<T, Error> {
    let arguments = if arguments.is_null() { json!({}) } else { arguments };
    serde_json::from_value(arguments).map_err(|error| Error::Request(format!("the arguments are wrong: {error}")))
}

/// Tells the client of the halt, and returns when it says to go on, or has gone.
pub(super) fn serve(
    shared: &Shared,
    mut slot: MutexGuard<Option<Client>>,
    halt: Halt,
    reason: &str,
    error: Option<String>,
) {
    let Some(client) = &mut *slot else { return };
    let id = client.id;
    (client.step, client.jobs) = (None, Some(VecDeque::new()));
    client.claim = Some(halt.observe("debugger", "a halt, or a step from one", LONGEST_STEP));
    client.tell("stopped", json!({ "reason": reason, "text": error, "threadId": THREAD, "allThreadsStopped": true }));
    shared.changed.notify_all();

    let mut halted = Halted { halt, error, containers: Vec::new() };
    loop {
        slot.take_if(|client| client.last_heard.elapsed() > LEASE);
        let Some(client) = slot.as_mut().filter(|client| client.id == id) else { return };
        let Some(Job { command, arguments, answer }) = client.jobs.as_mut().and_then(VecDeque::pop_front) else {
            shared.changed.wait_for(&mut slot, LEASE);
            continue;
        };
        client.step = match command.as_str() {
            "continue" => None,
            "stepIn" => Some(Step::from(halt, Direction::In)),
            "next" => Some(Step::from(halt, Direction::Over)),
            "stepOut" => Some(Step::from(halt, Direction::Out)),
            "stackTrace" => {
                let sources = client.sources.as_mut().expect("scripts halt only for a client that has been noticed");
                let _ = answer.send(read(arguments).and_then(|arguments| halted.stack(&arguments, sources)));
                continue;
            }
            _ => {
                let _ = answer.send(MutexGuard::unlocked(&mut slot, || halted.answer(&command, read(arguments)?)));
                continue;
            }
        };
        client.jobs = None;
        client.claim.take_if(|_| !client.step.as_ref().is_some_and(Step::may_span_updates));
        let _ = answer.send(Ok(json!({ "allThreadsContinued": true })));
        return;
    }
}

impl<'a> Halted<'a> {
    fn answer(&mut self, command: &str, arguments: Arguments) -> Result<Value, Error> {
        // The protocol's ids start at 1.
        let inside = arguments.frame_id.saturating_sub(1);
        match command {
            "scopes" => {
                self.call(inside)?;
                let scopes = [
                    ("Variables", Container::Variables(inside)),
                    ("Constants", Container::Constants(inside)),
                    ("Store", Container::Store(inside)),
                ];
                let scope = |(name, container)| json!({ "name": name, "variablesReference": self.number(container), "expensive": name == "Store" });
                Ok(json!({ "scopes": scopes.map(scope) }))
            }
            "variables" => {
                let mut parts = self.parts(&arguments)?;
                let is_cut = arguments.count == 0 && parts.len() > MOST_PARTS;
                if is_cut {
                    parts.truncate(MOST_PARTS);
                }
                let mut rows = Vec::from_iter(parts.into_iter().map(|(name, value)| self.describe(&name, value)));
                if is_cut {
                    let note = format!("only the first {MOST_PARTS} are shown");
                    rows.push(json!({ "name": "…", "value": note, "variablesReference": 0 }));
                }
                Ok(json!({ "variables": rows }))
            }
            "evaluate" => {
                let value = self.call(inside)?.evaluate(&arguments.expression);
                let value = value.map_err(|problem| Error::Request(problem.message))?;
                let (text, mut body) = (value.render(LONGEST), self.describe("", value));
                body["result"] = text.into();
                Ok(body)
            }
            "exceptionInfo" => Ok(json!({ "exceptionId": "error", "description": self.error, "breakMode": "always" })),
            _ => Err(Error::Request(format!("this debugger has no `{command}`"))),
        }
    }

    fn call(&self, inside: usize) -> Result<OpenCall<'a>, Error> {
        self.halt.call(inside).ok_or_else(|| Error::Request("there is no such frame".into()))
    }

    fn stack(&self, arguments: &Arguments, sources: &mut Sources) -> Result<Value, Error> {
        let levels = if arguments.levels == 0 { usize::MAX } else { arguments.levels };
        let mut frames = Vec::new();
        for inside in (arguments.start_frame..self.halt.depth()).take(levels) {
            let call = self.call(inside)?;
            let (place, source) = (call.place(), sources.describe(&call.source()));
            // The protocol counts columns in UTF-16.
            let before = place.text.chars().take(place.column.saturating_sub(1));
            let column = place.column + before.filter(|letter| letter.len_utf16() > 1).count();
            let (id, name) = (inside + 1, call.function());
            frames.push(json!({ "id": id, "name": name, "source": source, "line": place.line, "column": column }));
        }
        Ok(json!({ "stackFrames": frames, "totalFrames": self.halt.depth() }))
    }

    fn parts(&self, arguments: &Arguments) -> Result<Vec<(String, Inspected)>, Error> {
        // One more than is shown, to tell whether there are more.
        let count = if arguments.count == 0 { MOST_PARTS + 1 } else { arguments.count };
        let parts = match self.containers.get(arguments.variables_reference.wrapping_sub(1)) {
            Some(Container::Variables(inside)) => return Ok(self.call(*inside)?.variables()),
            Some(Container::Constants(inside)) => return Ok(self.call(*inside)?.constants()),
            Some(Container::Store(inside)) => self.call(*inside)?.store().map(|it| it.parts(arguments.start, count)),
            // An editor asks for an array's items by their indexes, and for its named parts besides.
            Some(Container::Value(value)) if arguments.filter == "named" && value.type_name() == "array" => None,
            Some(Container::Value(value)) => Some(value.parts(arguments.start, count)),
            None => return Err(Error::Request("there are no such variables".into())),
        };
        Ok(parts.unwrap_or_default())
    }

    fn describe(&mut self, name: &str, value: Inspected) -> Value {
        let (parts, kind) = (value.count_parts(), value.type_name());
        let mut variable = json!({ "name": name, "value": value.render(LONGEST_VALUE), "type": kind });
        if kind == "array" {
            variable["indexedVariables"] = parts.into();
        }
        variable["variablesReference"] = if parts == 0 { 0 } else { self.number(Container::Value(value)) }.into();
        variable
    }

    fn number(&mut self, container: Container) -> usize {
        self.containers.push(container);
        self.containers.len()
    }
}
