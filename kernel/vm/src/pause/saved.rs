//! A paused call in the terms of a save: names and values, and nothing of the machine's.

use std::sync::Arc;

use super::outline::calls_in;
use super::paused::loop_from_value;
use super::stop::{Holding, LOOP, Sort};
use super::{Outline, Paused, Stop};
use crate::Value;

pub struct SavedCall {
    /// As `pack:file`.
    pub file: String,
    pub function: String,
    pub line: usize,
    pub outline: Arc<Outline>,
    /// What the functions do that it calls. An earlier release has saved none of that.
    pub called: Arc<Outline>,
    pub statement: usize,
    pub call: usize,
    /// `None` for one that was not needed, and could not be saved.
    pub variables: Vec<(String, Option<Value>)>,
    /// Loops, and the parts of a statement that have been worked out, outermost first.
    pub pending: Vec<(String, Value)>,
}

impl Paused {
    /// Outermost first.
    pub fn to_saved(&self) -> Vec<SavedCall> {
        let mut values = self.values.iter().cloned();
        let save = |stop: &Arc<Stop>| {
            let (mut variables, mut pending) = (Vec::new(), Vec::new());
            for (holding, value) in stop.holdings.iter().zip(&mut values) {
                match holding.sort {
                    Sort::Variable => variables.push((holding.name.clone(), value)),
                    Sort::Pending | Sort::Loop => pending.push((holding.name.clone(), value.unwrap_or_default())),
                }
            }
            let Stop { statement, call, line, .. } = **stop;
            let (file, function, outline) = (stop.file.clone(), stop.function.to_string(), stop.outline.clone());
            SavedCall {
                file,
                function,
                line,
                outline,
                called: stop.called.clone(),
                statement,
                call,
                variables,
                pending,
            }
        };
        self.stops.iter().map(save).collect()
    }

    /// It has to be [relocated](super::Relocator) before it can go on. `None` without any call.
    pub fn from_saved(calls: Vec<SavedCall>) -> Result<Option<Self>, String> {
        let mut paused = Self { stops: Default::default(), values: Default::default(), shared: Vec::new() };
        for SavedCall { file, function, line, outline, called, statement, call, variables, pending } in calls {
            if !(1..outline.lines.len()).contains(&statement) || call >= calls_in(outline.statement(statement)).len() {
                return Err(format!("the code of `{function}` has no call {call} in its statement {statement}"));
            }
            let mut holdings = Vec::new();
            for (name, value) in variables {
                holdings.push(Holding::saved(name, Sort::Variable));
                paused.values.push(value);
            }
            for (name, value) in pending {
                let sort = if name == LOOP { Sort::Loop } else { Sort::Pending };
                if sort == Sort::Loop && loop_from_value(&value).is_none() {
                    return Err(format!("no `for` in `{function}` can be at {}", value.render(200)));
                }
                holdings.push(Holding::saved(name, sort));
                paused.values.push(Some(value));
            }
            let function = function.into();
            paused.stops.push(Arc::new(Stop {
                file,
                function,
                outline,
                called,
                statement,
                call,
                line,
                holdings,
                code: None,
            }));
        }
        Ok((!paused.stops.is_empty()).then_some(paused))
    }
}
