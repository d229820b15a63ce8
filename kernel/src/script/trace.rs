//! Turns Rhai's nested errors into a diagnostic with a backtrace.

use std::sync::Arc;

use rhai::{EvalAltResult, Position};

use super::{Engine, File, Thrown, closure};
use crate::diagnostic::{Diagnostic, Frame, Place, nearest, with_help};
use crate::source::SourceFile;

/// A backtrace keeps this many calls from each of its ends.
const FRAMES_AT_EACH_END: usize = 8;
const LONGEST_MESSAGE: usize = 4_000;

pub(super) fn throw(message: String, at: Position) -> Thrown {
    EvalAltResult::ErrorRuntime(message.into(), at).into()
}

/// Gives an error a position, unless it has one.
pub(crate) fn placed(mut error: Thrown, at: Position) -> Thrown {
    if error.position().is_none() {
        error.set_position(at);
    }
    error
}

pub(super) fn place(source: &SourceFile, at: Position) -> Place {
    source.place(at.line().unwrap_or(1), at.position().unwrap_or(1))
}

/// Each layer of a Rhai error names the function that was entered, with its file, and the
/// position in the *previous* layer's file at which that happened.
pub(super) fn diagnose(engine: &Engine, mut error: &EvalAltResult, files: &[Arc<File>]) -> Diagnostic {
    let (mut calls, mut inside) = (Vec::new(), None::<(&str, &Arc<File>)>);
    loop {
        calls.extend(inside.zip(Some(error.position()).filter(|at| !at.is_none())));
        let EvalAltResult::ErrorInFunctionCall(function, path, inner, _) = error else { break };
        if let Some(file) = files.iter().rfind(|file| file.path() == path) {
            inside = Some((function, file));
        }
        error = inner;
    }
    let mut diagnostic = Diagnostic::error(explain(engine, error, inside.map(|(_, file)| &**file)));
    diagnostic.pack = inside.map(|(_, file)| file.pack.to_string()).filter(|pack| !pack.is_empty());
    if calls.len() > 2 * FRAMES_AT_EACH_END {
        calls.drain(FRAMES_AT_EACH_END..calls.len() - FRAMES_AT_EACH_END);
    }
    for ((function, file), at) in calls.into_iter().rev() {
        diagnostic.backtrace.push(Frame { function: function.to_owned(), place: place(&file.program.source, at) });
    }
    let innermost = diagnostic.backtrace.first().map(|frame| frame.place.clone());
    let top_level =
        || inside.filter(|(function, _)| *function == "top level").map(|(_, file)| file.program.source.place(1, 1));
    diagnostic.place = innermost.or_else(top_level).map(Box::new);
    diagnostic
}

/// What went wrong, without where.
pub fn message_of(error: &EvalAltResult) -> String {
    match error.unwrap_inner() {
        EvalAltResult::ErrorRuntime(value, _) => match value.as_immutable_string_ref() {
            Ok(text) if text.len() <= LONGEST_MESSAGE => text.to_string(),
            _ => format!("the script threw {}", super::render(value, LONGEST_MESSAGE)),
        },
        EvalAltResult::ErrorFunctionNotFound(signature, _) => match closure::unmask(signature) {
            Ok(signature) => format!("function not found: {}", in_script_terms(signature)),
            Err(message) => message,
        },
        EvalAltResult::ErrorDataRace(..) => with_help(
            "a variable is used while one of its own methods is still running",
            "call the method on a copy (`let copy = list;`); to add a closure that captures the list, write `list += [f]`",
        ),
        EvalAltResult::ErrorIndexNotFound(index, _) => format!("no such index: {}", super::render(index, 200)),
        other => {
            let text = other.to_string();
            let text = text.rsplit_once(" (line ").map_or(&*text, |(text, _)| text);
            lower_first(&text[..text.floor_char_boundary(LONGEST_MESSAGE)])
        }
    }
}

pub(super) fn lower_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_lowercase().chain(letters).collect()).unwrap_or_default()
}

/// `give (&str | ImmutableString | String, f64)` as `give(string, float)`.
fn in_script_terms(signature: &str) -> String {
    let Some((name, types)) = signature.split_once(" (") else { return signature.to_owned() };
    let types = types.trim_end_matches(')').split(", ").map(|name| match name {
        "&str | ImmutableString | String" => "string",
        "i64" => "int",
        "f64" => "float",
        "Fn" => "closure",
        "(" => "()",
        path => path.rsplit("::").next().unwrap_or(path),
    });
    format!("{name}({})", types.collect::<Vec<_>>().join(", "))
}

fn explain(engine: &Engine, error: &EvalAltResult, file: Option<&File>) -> String {
    let message = message_of(error);
    let help = match error {
        EvalAltResult::ErrorFunctionNotFound(signature, _) => closure::unmask(signature).ok().and_then(|signature| {
            let name = signature.split(" (").next().unwrap_or(signature);
            engine.advise(name, file.map(|file| &*file.program), &[])
        }),
        EvalAltResult::ErrorVariableNotFound(name, _) => {
            let constants = file.iter().flat_map(|file| &file.program.constants).map(|name| name.as_str());
            Some(match nearest(name, constants) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "a `fn` sees its parameters and the file's constants; a closure also sees the `let`s above it"
                    .into(),
            })
        }
        EvalAltResult::ErrorModuleNotFound(name, _) => {
            Some(format!("is `import \"…\" as {name};` missing from this file?"))
        }
        _ => None,
    };
    help.map_or_else(|| message.clone(), |help| with_help(&message, help))
}
