//! A paused task as a script sees it, and as a migration may change it.

use std::sync::Arc;

use foldhash::HashSet;

use super::outline::{is_in_a_name, replace_words};
use super::stop::{Holding, Sort};
use super::{Outline, Paused};
use crate::Value;
use crate::value::{Key, Map};

/// All of a task's calls that a migration can change.
#[derive(Default)]
pub struct Revision {
    /// That of the outermost function, as `pack:file`.
    pub file: String,
    /// Outermost first.
    pub functions: Vec<String>,
    /// As [`Paused::variables`].
    pub variables: Map,
    /// Where each `for` has got to, and the parts of statements that have been worked out.
    pub pending: Vec<Value>,
}

/// Adds a variable of an open call to those of its callers, and returns the name that it has there. If a
/// caller has another of that name, this one is `function.name`. One that was only handed down stays one.
pub(crate) fn add_variable(all: &mut Map, function: &str, name: &str, value: &Value, is_handed_down: bool) -> String {
    let mut key = name.to_owned();
    while let Some(known) = all.get(&key) {
        if is_handed_down && known.is_same_data(value) {
            return key;
        }
        key = if key == name { format!("{function}.{name}") } else { key + "'" };
    }
    all.insert(&Key::new(key.as_str()), value.clone());
    key
}

impl Paused {
    /// Those of all its calls, by name.
    pub fn variables(&self) -> Map {
        self.named_variables().0
    }

    /// Also returns, for each call, the name of each variable that has a value.
    fn named_variables(&self) -> (Map, Vec<Vec<String>>) {
        let (mut all, mut names, mut values, mut caller) = (Map::new(), Vec::new(), self.values.iter(), "");
        for stop in &self.stops {
            let variables = stop.holdings.iter().zip(&mut values).filter(|(it, _)| it.sort == Sort::Variable);
            names.push(Vec::from_iter(variables.filter_map(|(holding, value)| {
                let is_handed_down =
                    holding.is_offered || caller.split(|it| !is_in_a_name(it)).any(|word| word == holding.name);
                Some(add_variable(&mut all, &stop.function, &holding.name, value.as_ref()?, is_handed_down))
            })));
            caller = stop.outline.statement(stop.statement);
        }
        (all, names)
    }

    pub fn to_revision(&self) -> Revision {
        let calls = self.to_saved();
        Revision {
            file: calls[0].file.clone(),
            functions: calls.iter().map(|call| call.function.clone()).collect(),
            variables: self.variables(),
            pending: calls.into_iter().flat_map(|call| call.pending).map(|(_, value)| value).collect(),
        }
    }

    /// It has to be [relocated](super::Relocator) before it can go on.
    pub fn revised(&self, new: Revision) -> Result<Self, String> {
        let (mut calls, (known, names)) = (self.to_saved(), self.named_variables());
        if new.functions.len() != calls.len() {
            return Err("`calls` must have as many functions as before".into());
        }
        if new.pending.len() != calls.iter().map(|call| call.pending.len()).sum::<usize>() {
            return Err("`pending` must have as many values as before".into());
        }
        let renamed = calls.iter().zip(&new.functions).map(|(call, new)| (call.function.clone(), new.clone()));
        let renamed = Vec::from_iter(renamed.filter(|(old, new)| old != new));
        let (mut pending, old_file) = (new.pending.into_iter(), calls[0].file.clone());
        for ((call, names), function) in calls.iter_mut().zip(names).zip(new.functions) {
            let mut names = names.into_iter();
            for value in call.variables.iter_mut().map(|(_, value)| value).filter(|value| value.is_some()) {
                *value = names.next().and_then(|name| new.variables.get(&name).cloned());
            }
            // Only the new code knows which call needs a new variable. The others drop it.
            for (key, value) in new.variables.iter().filter(|(key, _)| !known.contains(key.text())) {
                let name = match key.text().split_once('.') {
                    Some((owner, name)) if owner == function => name,
                    Some(_) => continue,
                    None if new.variables.contains(&format!("{function}.{}", key.text())) => continue,
                    None => key.text(),
                };
                call.variables.retain(|(known, _)| known != name);
                call.variables.push((name.into(), Some(value.clone())));
            }
            call.pending.iter_mut().zip(&mut pending).for_each(|((_, old), new)| *old = new);
            if call.file == old_file {
                call.file.clone_from(&new.file);
            }
            call.function = function;
            if !renamed.is_empty() {
                (call.outline, call.called) = (rename(&call.outline, &renamed), rename(&call.called, &renamed));
            }
        }
        let mut revised = Self::from_saved(calls)?.ok_or("it has no calls")?;
        let is_changed = |key: &str, value: &Value| !known.get(key).is_some_and(|old| old.is_same_data(value));
        let changed = new.variables.iter().filter(|(key, value)| is_changed(key.text(), value));
        let changed = Vec::from_iter(changed.filter_map(|(key, _)| key.text().rsplit('.').next()));
        // A world that has skipped a release gets its steps one after another, so what an earlier one did still holds.
        let earlier = |is_marked: fn(&Holding) -> bool| {
            let holdings = self.stops.iter().flat_map(|stop| &stop.holdings);
            HashSet::from_iter(holdings.filter(|it| is_marked(it)).map(|it| it.name.as_str()))
        };
        let (was_migrated, was_offered) = (earlier(|it| it.is_migrated), earlier(|it| it.is_offered));
        for holding in revised.stops.iter_mut().filter_map(Arc::get_mut).flat_map(|stop| &mut stop.holdings) {
            let name = holding.name.as_str();
            holding.is_migrated = changed.contains(&name) || was_migrated.contains(name);
            holding.is_offered = new.variables.contains(name) && !known.contains(name) || was_offered.contains(name);
        }
        Ok(revised)
    }
}

/// With the new names of functions in its heads and calls.
fn rename(outline: &Outline, renamed: &[(String, String)]) -> Arc<Outline> {
    let line = |line: &String| {
        replace_words(line, |before, word, after| {
            let (_, new) = renamed.iter().find(|(old, _)| old == word)?;
            (after.starts_with('(') || before.starts_with("fn ") && after.starts_with(" (")).then_some(new.as_str())
        })
    };
    Outline::new(outline.lines.iter().map(line).collect()).into()
}
