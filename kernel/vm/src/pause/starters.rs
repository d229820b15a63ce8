//! What the handlers and functions do that start a task, which is behind the task as its callers' statements are.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashMap;
use rekindle_sorted::Order;
use rhai::ImmutableString;

use super::outline::{calls_in, split_outside};
use super::print::Printer;
use crate::resolve::tree::Function;

/// Of all that start one function.
const MOST_LINES: usize = 200;
/// Their name among the [called](super::called) functions. No script's function can have it.
pub const STARTERS: &str = "task::start";

/// By the name of the function that they start: the other statements of those in the same file.
pub fn starters(
    imports: &[(ImmutableString, ImmutableString)],
    functions: &[Function],
    text_left: &Cell<usize>,
) -> HashMap<String, Arc<[String]>> {
    let mut starters = HashMap::<String, Vec<String>>::default();
    for function in functions {
        let lines = Printer::print(imports, functions, function).lines;
        let others = Vec::from_iter(lines[1..].iter().filter(|line| started_in(line).is_none()));
        let mut names = Vec::from_iter(lines.iter().filter_map(|line| started_in(line)));
        names.order();
        names.dedup();
        let bytes = others.iter().map(|line| line.len()).sum();
        for name in names.into_iter().filter(|name| function.name != *name) {
            let known = starters.entry(name.into()).or_default();
            if known.len() + others.len() <= MOST_LINES && text_left.get() >= bytes {
                text_left.update(|left| left - bytes);
                // Without their indentation, since one that opens a block may be missing.
                known.extend(others.iter().map(|line| line.trim_start().to_owned()));
            }
        }
    }
    starters.into_iter().map(|(name, lines)| (name, lines.into())).collect()
}

fn started_in(statement: &str) -> Option<&str> {
    let call = calls_in(statement).into_iter().find(|call| call.callee == STARTERS)?;
    let function = split_outside(&statement[call.arguments], ',').get(1)?.trim();
    Some(function.strip_prefix("Fn(\"").and_then(|name| name.strip_suffix("\")")).unwrap_or(function))
}
