//! Breakpoints. They go by file and line, and so outlive a reload.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use rekindle::extension::{Halt, OpenCall};
use serde::Deserialize;
use serde_json::{Value, json};

use super::sources::{Source, Sources, real_path};
use crate::Error;
use crate::text::LONGEST;

#[derive(Default)]
pub(super) struct Breakpoints {
    /// By the file's real path.
    by_file: HashMap<PathBuf, Vec<Breakpoint>>,
    /// The real path of each file that has run, by its path from the project's root.
    real_paths: HashMap<String, PathBuf>,
    at_uncaught: bool,
    at_caught: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Breakpoint {
    line: usize,
    condition: Option<String>,
    /// With one, it logs and does not stop. Code stands in `{…}`.
    log_message: Option<String>,
}

#[derive(Deserialize)]
struct Arguments {
    source: Source,
    #[serde(default)]
    breakpoints: Vec<Breakpoint>,
}

pub(super) const UNNOTICED: &str = "the host is not updating, or its harness is off";

impl Breakpoints {
    /// Replaces those of one file, and says where each will stop.
    pub fn set(&mut self, sources: Option<&Sources>, arguments: Value) -> Result<Value, Error> {
        let Arguments { source, breakpoints } = super::halted::read(arguments)?;
        let found = sources.ok_or(UNNOTICED.to_owned()).and_then(|it| Ok((&it.blueprint, it.find(&source)?)));
        let answer = |breakpoint: &Breakpoint| {
            let (blueprint, file) = found.as_ref().map_err(String::clone)?;
            blueprint.stop_line(file, breakpoint.line)
        };
        let answers = Vec::from_iter(breakpoints.iter().map(|breakpoint| match answer(breakpoint) {
            Ok(line) => json!({ "verified": true, "line": line }),
            Err(why) => json!({ "verified": false, "line": breakpoint.line, "message": why }),
        }));
        // One that is not verified is kept, since the next save may give it a statement.
        let path = sources.map_or_else(|| source.path.as_deref().map(real_path), |it| it.locate(&source));
        self.by_file.extend(path.map(|path| (path, breakpoints)));
        Ok(json!({ "breakpoints": answers }))
    }

    pub fn set_for_errors(&mut self, arguments: &Value) -> Value {
        let has = |name: &str| arguments["filters"].as_array().is_some_and(|filters| filters.contains(&name.into()));
        (self.at_uncaught, self.at_caught) = (has("uncaught"), has("caught"));
        json!({})
    }

    pub fn stops_at_error(&self, is_caught: bool) -> bool {
        if is_caught { self.at_caught } else { self.at_uncaught }
    }

    pub fn on(&mut self, sources: &Sources, path: &str, lines: RangeInclusive<usize>) -> Vec<Breakpoint> {
        if !self.real_paths.contains_key(path) {
            self.real_paths.insert(path.to_owned(), real_path(&sources.path_of(path)));
        }
        let of_the_file = self.by_file.get(&self.real_paths[path]).into_iter().flatten();
        of_the_file.filter(|breakpoint| lines.contains(&breakpoint.line)).cloned().collect()
    }
}

/// Says whether any of them stops here, and gives what they log. A condition that fails stops, and says why.
pub(super) fn try_all(halt: Halt, breakpoints: &[Breakpoint]) -> (bool, Vec<String>) {
    let (mut stops, mut output) = (false, Vec::new());
    let Some(call) = halt.call(0) else { return (stops, output) };
    for Breakpoint { condition, log_message, .. } in breakpoints {
        let holds = condition.as_ref().filter(|code| !code.trim().is_empty()).map_or(Ok(true), |code| {
            let value = call.evaluate(code).map_err(|problem| problem.message)?;
            value.as_bool().ok_or_else(|| format!("it has to be true or false, not {}", value.render(80)))
        });
        match (holds, log_message.as_ref().filter(|message| !message.is_empty())) {
            (Ok(false), _) => {}
            (Ok(true), Some(message)) => output.push(fill_in(&call, message)),
            (Ok(true), None) => stops = true,
            (Err(why), _) => {
                output.push(format!("the condition of the breakpoint at {} failed: {why}", call.place()));
                stops = true;
            }
        }
    }
    (stops, output)
}

fn fill_in(call: &OpenCall, message: &str) -> String {
    let (mut text, mut code, mut depth) = (String::new(), String::new(), 0);
    for letter in message.chars() {
        match (letter, depth) {
            ('{', 0) => depth = 1,
            ('}', 1) => {
                let value = call.evaluate(&std::mem::take(&mut code));
                text += &value.map_or_else(|problem| format!("<{}>", problem.message), |value| value.text(LONGEST));
                depth = 0;
            }
            (_, 0) => text.push(letter),
            _ => {
                depth += i32::from(letter == '{') - i32::from(letter == '}');
                code.push(letter);
            }
        }
    }
    if depth == 0 { text } else { format!("{text}{{{code}") }
}
