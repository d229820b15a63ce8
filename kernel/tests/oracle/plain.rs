//! The reference: a program in a bare Rhai engine, with no optimiser.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rekindle::rhai::{Dynamic, Engine, EvalAltResult, OptimizationLevel};

use crate::generate::ONLY_IN_PLAIN_RHAI;
use crate::outcome::{Event, Failure, Outcome, without_places};

/// The program's last statement subscribes to an event, which here is raised at once.
const ON: &str = "fn on(event, handler) { handler.call() }";

const MOST_OPERATIONS: u64 = 50_000;
/// How the messages of the engine's limits, set below, can be told.
const LIMITS: [&str; 2] = ["Stack overflow", "too large"];

pub struct Plain {
    engine: Engine,
    seen: Arc<Mutex<Outcome>>,
    /// A script can catch running out of operations inside a library's callback, and need not tell.
    has_run_out: Arc<AtomicBool>,
}

/// Why plain Rhai cannot say what a program should do.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Clone)]
pub enum NoVerdict {
    Syntax(String),
    /// Shrinking has dropped a constant that is still used.
    Undeclared,
    ShowsAClosure,
    TooBig,
    DataRace,
    Panic,
}

impl Plain {
    pub fn new() -> Self {
        let seen = Arc::<Mutex<Outcome>>::default();
        let (notes, catches, hidden, prints) = (seen.clone(), seen.clone(), seen.clone(), seen.clone());
        let has_run_out = Arc::<AtomicBool>::default();
        let running_out = has_run_out.clone();
        let mut engine = Engine::new();
        engine
            .set_optimization_level(OptimizationLevel::None)
            // So that shrinking cannot drop a declaration that is still used.
            .set_strict_variables(true)
            .set_max_strings_interned(0)
            .set_max_expr_depths(200, 200)
            .set_max_call_levels(48)
            .on_progress(move |operations| {
                running_out.fetch_or(operations > MOST_OPERATIONS, Relaxed).then_some(Dynamic::UNIT)
            })
            .set_max_string_size(3_000)
            .set_max_array_size(1_000)
            .on_print(move |text| prints.lock().printed.push(text.to_owned()))
            .register_fn("note", move |value: Dynamic| notes.lock().events.push(Event::noted(&value)))
            .register_fn("caught", move |error: Dynamic| catches.lock().events.push(Event::caught(&error)))
            .register_fn("caught_unseen", move |error: Dynamic| {
                let event = Event::caught(&error);
                if spoils(&event).is_some() {
                    hidden.lock().events.push(event);
                }
            });
        crate::differences::teach(&mut engine);
        Self { engine, seen, has_run_out }
    }

    pub fn run(&self, program: &str) -> Result<Outcome, NoVerdict> {
        let text = program
            .replace(ONLY_IN_PLAIN_RHAI, "")
            // A limit that is reached inside a library's callback can be caught, and must not go unnoticed.
            .replace("} catch {", "} catch (unseen) { caught_unseen(unseen);");
        let ast =
            self.engine.compile(format!("{text}\n{ON}")).map_err(|error| NoVerdict::Syntax(error.0.to_string()))?;
        let result = catch_unwind(AssertUnwindSafe(|| self.engine.run_ast(&ast)));
        let mut outcome = std::mem::take(&mut *self.seen.lock());
        let is_a_square = |rest: &str| [" 2)", " 2.0)", "= 2;"].iter().any(|square| rest.starts_with(square));
        outcome.has_a_power = !program.split("**").skip(1).all(is_a_square);
        if self.has_run_out.swap(false, Relaxed) {
            return Err(NoVerdict::TooBig);
        }
        if let Err(error) = result.map_err(|_| NoVerdict::Panic)? {
            outcome.events.push(Event::Failed(as_a_diagnostic(&error)));
        }
        if let Some(reason) = outcome.events.iter().find_map(spoils) {
            return Err(reason);
        }
        for event in &mut outcome.events {
            if let Event::Caught(failure) | Event::Failed(failure) = event {
                keep_what_is_comparable(failure);
            }
        }
        Ok(outcome)
    }
}

fn spoils(event: &Event) -> Option<NoVerdict> {
    let failure = match event {
        Event::Noted(value) => {
            return (value.contains("Fn*(") || value.contains("Fn(")).then_some(NoVerdict::ShowsAClosure);
        }
        Event::Caught(failure) | Event::Failed(failure) => failure,
    };
    let message = failure.message.as_ref()?.to_lowercase();
    if LIMITS.iter().any(|limit| message.contains(&limit.to_lowercase())) {
        Some(NoVerdict::TooBig)
    } else if message.contains("data race") {
        Some(NoVerdict::DataRace)
    } else if message.contains("variable not found") {
        Some(NoVerdict::Undeclared)
    } else {
        None
    }
}

fn keep_what_is_comparable(failure: &mut Failure) {
    // This wrapper has the line of the outermost call. Only its message tells what went wrong.
    if failure.kind.as_deref() == Some("ErrorInFunctionCall") {
        failure.kind = None;
        failure.line = None;
    }
    // For the type of a captured variable, Rhai may name the lock around it.
    failure.message.take_if(|message| misses_a_pointer(message) || message.contains("RwLock<"));
}

/// Whether the message says that a closure or a function pointer does not take these arguments. It
/// then has a hash for a name, or the arguments of the last of several attempts by the library.
fn misses_a_pointer(message: &str) -> bool {
    let Some((_, signature)) = message.split_once("unction not found: ") else { return false };
    let name = signature.split(['(', ' ']).next().unwrap_or(signature);
    let is_generated = name.strip_prefix('f').is_some_and(|number| number.parse::<usize>().is_ok());
    is_generated || name.starts_with("anon$") || ["abs", "max"].contains(&name)
}

/// The line and the words that the kernel reports an uncaught error with.
fn as_a_diagnostic(mut error: &EvalAltResult) -> Failure {
    let mut line = error.position().line();
    while let EvalAltResult::ErrorInFunctionCall(_, _, inner, _) = error {
        error = inner;
        line = error.position().line().or(line);
    }
    let message = match error {
        EvalAltResult::ErrorRuntime(value, _) if value.is_string() => Some(value.to_string()),
        EvalAltResult::ErrorRuntime(value, _) if value.is_int() => Some(format!("the script threw {value}")),
        EvalAltResult::ErrorRuntime(..) | EvalAltResult::ErrorIndexNotFound(..) => None,
        EvalAltResult::ErrorFunctionNotFound(signature, _) => {
            Some(format!("function not found: {}", in_script_terms(signature)))
        }
        other => {
            let text = other.to_string();
            let (first, rest) = without_places(&text).split_at(1);
            Some(first.to_lowercase() + rest)
        }
    };
    Failure { kind: None, line, message }
}

/// `give (&str | ImmutableString | String, f64)` as `give(string, float)`.
fn in_script_terms(signature: &str) -> String {
    let Some((name, types)) = signature.strip_suffix(')').and_then(|it| it.split_once(" (")) else {
        return signature.to_owned();
    };
    let types = types.split(", ").map(|name| match name {
        "&str | ImmutableString | String" => "string",
        "i64" => "int",
        "f64" => "float",
        "Fn" => "closure",
        other => other,
    });
    format!("{name}({})", types.collect::<Vec<_>>().join(", "))
}
