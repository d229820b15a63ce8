//! Tasks as a pack's file and the journal have them.

use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use serde::{Deserialize, Serialize};

use crate::format::{Seconds, is_default};
use crate::{Code, Task, TaskCall, Value};

/// Far more waits than any world will see, so that counting on from a save cannot overflow.
pub(crate) const LAST_TURN: u64 = 1 << 62;

/// By key.
pub(crate) type TaskEntries<V> = SortedMap<Arc<str>, TaskEntry<V>>;
/// The outlines that tasks wait in, by their name. Those of the functions that they call are entries of
/// their own, which a release that does not know them passes over.
pub(crate) type TaskCode = SortedMap<String, Vec<String>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "V: Value")]
pub(crate) struct TaskEntry<V> {
    function: String,
    turn: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    until: Option<Seconds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    event: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    any_of: Vec<String>,
    calls: Vec<CallEntry<V>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "V: Value")]
struct CallEntry<V> {
    file: String,
    function: String,
    line: usize,
    code: String,
    statement: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    call: usize,
    variables: SortedMap<String, V>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    not_saved: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pending: Vec<(String, V)>,
}

pub(crate) fn write<'a, V: Value>(
    tasks: impl Iterator<Item = (&'a Arc<str>, &'a Task<V>)>,
) -> (TaskEntries<V>, TaskCode) {
    let (mut entries, mut code) = (TaskEntries::new(), TaskCode::new());
    for (key, task) in tasks {
        let Task { function, turn, until, event, any_of, calls } = task.clone();
        let calls = calls.into_iter().map(|call| CallEntry::of(call, &mut code)).collect();
        entries.insert(key.clone(), TaskEntry { function, turn, until: until.map(Seconds), event, any_of, calls });
    }
    (entries, code)
}

fn name_of_called(code: &str) -> String {
    format!("{code} calls")
}

impl<V: Value> TaskEntry<V> {
    pub fn needs_format_3(&self) -> bool {
        let holds_one = |call: &CallEntry<V>| {
            call.variables.values().chain(call.pending.iter().map(|(_, value)| value)).any(V::needs_format_3)
        };
        !self.any_of.is_empty() || self.calls.iter().any(holds_one)
    }
}

/// A task's key, and why it cannot be read.
type Refusal = (Arc<str>, String);

pub(crate) fn read<V: Value>(entries: TaskEntries<V>, code: TaskCode) -> Result<SortedMap<Arc<str>, Task<V>>, Refusal> {
    let refuse = |(key, why): Refusal| (key.clone(), format!("the task {key:?} cannot be read: {why}"));
    let with_called = |(name, lines): (&String, &Vec<String>)| {
        let called = code.get(&name_of_called(name)).cloned().unwrap_or_default();
        (name.clone(), Arc::new(Code { name: name.clone(), lines: lines.clone(), called }))
    };
    let code = code.iter().map(with_called).collect();
    let (mut tasks, mut turns_seen) = (SortedMap::new(), SortedSet::new());
    for (key, TaskEntry { function, turn, until, event, any_of, calls }) in entries {
        if !(1..=LAST_TURN).contains(&turn) || !turns_seen.insert(turn) {
            return Err(refuse((key, "each task needs a `turn` of its own, from 1 on".into())));
        }
        let calls = calls.into_iter().map(|call| call.into_call(&code)).collect::<Result<_, _>>();
        let calls = calls.map_err(|why| refuse((key.clone(), why)))?;
        tasks.insert(key, Task { function, turn, until: until.map(|until| until.0), event, any_of, calls });
    }
    V::check_tasks(&tasks).map_err(refuse)?;
    Ok(tasks)
}

impl<V> CallEntry<V> {
    fn of(open: TaskCall<V>, all_code: &mut TaskCode) -> Self {
        let TaskCall { file, function, line, code, statement, call, variables: all, pending } = open;
        all_code.entry(code.name.clone()).or_insert_with(|| code.lines.clone());
        if !code.called.is_empty() {
            all_code.entry(name_of_called(&code.name)).or_insert_with(|| code.called.clone());
        }
        let (mut variables, mut not_saved) = (SortedMap::new(), Vec::new());
        for (name, value) in all {
            match value {
                Some(value) => drop(variables.insert(name, value)),
                None => not_saved.push(name),
            }
        }
        Self { file, function, line, code: code.name.clone(), statement, call, variables, not_saved, pending }
    }

    fn into_call(self, all_code: &SortedMap<String, Arc<Code>>) -> Result<TaskCall<V>, String> {
        let Self { file, function, line, code, statement, call, variables, not_saved, pending } = self;
        let code = all_code.get(&code).ok_or_else(|| format!("`task_code` has no {code:?}"))?.clone();
        let variables = variables.into_iter().map(|(name, value)| (name, Some(value)));
        let variables = variables.chain(not_saved.into_iter().map(|name| (name, None))).collect();
        Ok(TaskCall { file, function, line, code, statement, call, variables, pending })
    }
}
