//! A function that waits, as its pack's store holds it.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use rekindle_saves::{Code, TaskCall};
use rekindle_vm::{Outline, Paused, SavedCall};
use rhai::ImmutableString;

use super::Value;
use crate::event::Cause;
use crate::pack::PackId;

/// What a task counts as against a store's limit, besides its key and its values.
const TASK_BYTES: usize = 200;

pub(super) type SavedTask = rekindle_saves::Task<Value>;
/// So that tasks which wait in one function share its outline, by that outline's name in the save.
pub(super) type Outlines = HashMap<String, Arc<Outline>>;
/// Likewise, by its hash.
pub(super) type SavedOutlines = HashMap<u64, Arc<Code>>;

#[derive(Clone)]
pub(crate) struct Task {
    /// The function that it was started with.
    pub function: ImmutableString,
    /// Counts the pack's waits. Of tasks that wake together, the one that has waited longest is first.
    pub turn: u64,
    pub wait: Wait,
    /// `None` while it runs. A save that has it so was made in the middle of the task.
    pub paused: Option<Arc<Paused>>,
    /// It can be woken. One from a save cannot, until its place has been found in the loaded code.
    pub is_ready: bool,
    /// The test or hook that it ends with, if it belongs to no pack.
    pub cause: Option<Cause>,
}

/// Whichever comes first wakes the task.
#[derive(Clone, Default)]
pub(crate) struct Wait {
    /// On the world's clock.
    pub until: Option<Duration>,
    pub event: Option<ImmutableString>,
}

/// Stands for a task until it waits again, ends or is replaced. Tasks that wake together do so in this order.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub pack: PackId,
    pub turn: u64,
    pub key: Arc<str>,
}

impl Ord for Ticket {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        // Most tickets that meet are of one pack, whose id is then one allocation.
        let by_pack = if Arc::ptr_eq(&self.pack, &other.pack) { Ordering::Equal } else { self.pack.cmp(&other.pack) };
        by_pack.then(self.turn.cmp(&other.turn)).then_with(|| self.key.cmp(&other.key))
    }
}

impl PartialOrd for Ticket {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Task {
    pub(super) fn size(&self) -> usize {
        TASK_BYTES.saturating_add(self.paused.as_deref().map_or(0, Paused::size))
    }

    pub(super) fn from_saved(saved: &SavedTask, outlines: &mut Outlines) -> Result<Self, String> {
        let call = |call: &TaskCall<Value>| {
            let TaskCall { file, function, line, code, statement, call, variables, pending } = call.clone();
            let outline = outlines.entry(code.name.clone()).or_insert_with(|| Outline::new(code.lines.clone()).into());
            let variables = variables.into_iter().map(|(name, it)| (name, it.map(Value::into_script))).collect();
            let pending = pending.into_iter().map(|(name, value)| (name, value.into_script())).collect();
            SavedCall { file, function, line, outline: outline.clone(), statement, call, variables, pending }
        };
        Ok(Self {
            function: saved.function.as_str().into(),
            turn: saved.turn,
            wait: Wait { until: saved.until, event: saved.event.as_deref().map(Into::into) },
            paused: Paused::from_saved(saved.calls.iter().map(call).collect())?.map(Arc::new),
            is_ready: false,
            cause: None,
        })
    }

    pub(super) fn to_saved(&self, outlines: &mut SavedOutlines) -> SavedTask {
        let call = |SavedCall { file, function, line, outline, statement, call, variables, pending }| {
            let code = || Arc::new(Code { name: format!("{:016x}", outline.hash), lines: outline.lines.clone() });
            let code = outlines.entry(outline.hash).or_insert_with(code).clone();
            let variables = variables.into_iter().map(|(name, value)| (name, value.map(Value::kept))).collect();
            let pending = pending.into_iter().map(|(name, value)| (name, Value::kept(value))).collect();
            TaskCall { file, function, line, code, statement, call, variables, pending }
        };
        SavedTask {
            function: self.function.to_string(),
            turn: self.turn,
            until: self.wait.until,
            event: self.wait.event.as_ref().map(ToString::to_string),
            calls: self.paused.iter().flat_map(|paused| paused.to_saved()).map(call).collect(),
        }
    }
}

impl rekindle_saves::Value for Value {
    fn check_tasks(tasks: &std::collections::BTreeMap<Arc<str>, SavedTask>) -> Result<(), (Arc<str>, String)> {
        let mut outlines = Outlines::default();
        for (key, task) in tasks {
            Task::from_saved(task, &mut outlines).map_err(|why| (key.clone(), why))?;
        }
        Ok(())
    }
}
