//! Tasks as a pack's file and the journal have them. `docs/tasks.md` describes the fields.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rekindle_vm::{Outline, Paused, SavedCall};
use serde::{Deserialize, Serialize};

use super::Value;
use super::format::{Seconds, is_default};
use super::tasks::{Task, Tasks, Wait};

/// Far more waits than any world will see, so that counting on from a save cannot overflow.
const LAST_TURN: u64 = 1 << 62;

/// By key.
pub(super) type TaskEntries = BTreeMap<String, TaskEntry>;
/// The outlines that tasks wait in, by their hash.
pub(super) type TaskCode = BTreeMap<String, Vec<String>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TaskEntry {
    function: String,
    turn: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    until: Option<Seconds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    event: Option<String>,
    calls: Vec<CallEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CallEntry {
    file: String,
    function: String,
    line: usize,
    code: String,
    statement: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    call: usize,
    variables: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    not_saved: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pending: Vec<(String, Value)>,
}

pub(super) fn write<'a>(tasks: impl Iterator<Item = &'a Task>) -> (TaskEntries, TaskCode) {
    let (mut entries, mut code) = (TaskEntries::new(), TaskCode::new());
    for task in tasks {
        let calls = task.paused.iter().flat_map(|paused| paused.to_saved());
        let entry = TaskEntry {
            function: task.function.to_string(),
            turn: task.turn,
            until: task.wait.until.map(Seconds),
            event: task.wait.event.as_ref().map(ToString::to_string),
            calls: calls.map(|call| CallEntry::of(call, &mut code)).collect(),
        };
        entries.insert(task.key.to_string(), entry);
    }
    (entries, code)
}

/// Adds the tasks to `tasks`, of whose waits there have been `turns`. An error comes with the task's key.
pub(super) fn read(
    entries: TaskEntries,
    code: TaskCode,
    turns: u64,
    tasks: &mut Tasks,
) -> Result<(), (String, String)> {
    let outlines = code.into_iter().map(|(hash, lines)| (hash, Arc::new(Outline::new(lines)))).collect();
    let mut turns_seen = BTreeSet::new();
    tasks.turns = turns.min(LAST_TURN);
    for (key, TaskEntry { function, turn, until, event, calls }) in entries {
        let refuse = |why: &str| (format!("the task {key:?} cannot be read: {why}"), key.clone());
        if !(1..=LAST_TURN).contains(&turn) || !turns_seen.insert(turn) {
            return Err(refuse("each task needs a `turn` of its own, from 1 on"));
        }
        let calls = calls.into_iter().map(|call| call.into_saved(&outlines)).collect::<Result<_, _>>();
        let paused = calls.and_then(Paused::from_saved).map_err(|why| refuse(&why))?;
        let wait = Wait { until: until.map(|until| until.0), event: event.map(Into::into) };
        tasks.insert(Task::new(key.into(), function.into(), turn, wait, paused));
    }
    Ok(())
}

impl CallEntry {
    fn of(saved: SavedCall, code: &mut TaskCode) -> Self {
        let SavedCall { file, function, line, outline, statement, call, variables: all, pending } = saved;
        let hash = format!("{:016x}", outline.hash);
        code.entry(hash.clone()).or_insert_with(|| outline.lines.clone());
        let (mut variables, mut not_saved) = (BTreeMap::new(), Vec::new());
        for (name, value) in all {
            match value {
                Some(value) => drop(variables.insert(name, Value::kept(value))),
                None => not_saved.push(name),
            }
        }
        let pending = pending.into_iter().map(|(name, value)| (name, Value::kept(value))).collect();
        Self { file, function, line, code: hash, statement, call, variables, not_saved, pending }
    }

    fn into_saved(self, outlines: &BTreeMap<String, Arc<Outline>>) -> Result<SavedCall, String> {
        let Self { file, function, line, code, statement, call, variables, not_saved, pending } = self;
        let outline = outlines.get(&code).ok_or_else(|| format!("`task_code` has no {code:?}"))?.clone();
        let variables = variables.into_iter().map(|(name, value)| (name, Some(value.to_script())));
        let variables = variables.chain(not_saved.into_iter().map(|name| (name, None))).collect();
        let pending = pending.into_iter().map(|(name, value)| (name, value.to_script())).collect();
        Ok(SavedCall { file, function, line, outline, statement, call, variables, pending })
    }
}
