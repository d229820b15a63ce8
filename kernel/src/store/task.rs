//! A function that waits, as its pack's store holds it.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use rekindle_saves::{Code, TaskCall};
use rekindle_sorted::SortedMap;
use rekindle_vm::{Outline, Paused, SavedCall};
use rhai::ImmutableString;

use super::Value;
use crate::event::Cause;
use crate::pack::PackId;

/// What a task counts as against a store's limit, besides its key and its values.
const TASK_BYTES: usize = 200;
/// And each event that it waits for, besides its name.
const EVENT_BYTES: usize = 16;

pub(super) type SavedTask = rekindle_saves::Task<Value>;
/// So that tasks which wait in one function share its outline and that of the functions it calls, by their name in the save.
pub(super) type Outlines = HashMap<String, [Arc<Outline>; 2]>;
/// Likewise, by their hashes.
pub(super) type SavedOutlines = HashMap<[u64; 2], Arc<Code>>;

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
    pub awaited: Awaited,
}

/// The events that a task waits for.
#[derive(Clone, Default)]
pub(crate) enum Awaited {
    #[default]
    Nothing,
    /// It gets the payload.
    One(ImmutableString),
    /// It gets the name too.
    Any(Arc<[ImmutableString]>),
}

impl Wait {
    /// `()` if it has no time.
    pub fn seconds_left(&self, now: Duration) -> rekindle_vm::Value {
        self.until.map(|until| until.saturating_sub(now).as_secs_f64().into()).unwrap_or_default()
    }
}

impl Awaited {
    #[inline]
    pub fn events(&self) -> &[ImmutableString] {
        match self {
            Self::Nothing => &[],
            Self::One(event) => std::slice::from_ref(event),
            Self::Any(events) => events,
        }
    }

    /// What it counts as against a store's limit.
    #[inline]
    pub fn size(&self) -> usize {
        self.events().iter().map(|event| EVENT_BYTES + event.len()).sum()
    }

    /// As the script has given it.
    pub fn to_script(&self) -> rekindle_vm::Value {
        match self {
            Self::Nothing => rekindle_vm::Value::Unit,
            Self::One(event) => event.clone().into(),
            Self::Any(events) => rekindle_vm::Value::Array(events.iter().cloned().map(Into::into).collect()),
        }
    }

    pub(super) fn renamed(&self, new_name: impl Fn(&str) -> Option<String>) -> Self {
        let rename = |event: &ImmutableString| new_name(event).map_or_else(|| event.clone(), Into::into);
        match self {
            Self::Nothing => Self::Nothing,
            Self::One(event) => Self::One(rename(event)),
            Self::Any(events) => Self::Any(events.iter().map(rename).collect()),
        }
    }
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
        (TASK_BYTES + self.function.len() + self.wait.awaited.size())
            .saturating_add(self.paused.as_deref().map_or(0, Paused::size))
    }

    pub(super) fn from_saved(saved: &SavedTask, outlines: &mut Outlines) -> Result<Self, String> {
        let call = |call: &TaskCall<Value>| {
            let TaskCall { file, function, line, code, statement, call, variables, pending } = call.clone();
            let read = || [&code.lines, &code.called].map(|lines| Outline::new(lines.clone()).into());
            let [outline, called] = outlines.entry(code.name.clone()).or_insert_with(read).clone();
            let variables = variables.into_iter().map(|(name, it)| (name, it.map(Value::into_script))).collect();
            let pending = pending.into_iter().map(|(name, value)| (name, value.into_script())).collect();
            SavedCall { file, function, line, outline, called, statement, call, variables, pending }
        };
        let awaited = match (&saved.event, &saved.any_of[..]) {
            (None, []) => Awaited::Nothing,
            (Some(event), []) => Awaited::One(event.into()),
            (None, events) => Awaited::Any(events.iter().map(Into::into).collect()),
            (Some(_), _) => return Err("it has both an `event` and `any_of`".into()),
        };
        Ok(Self {
            function: saved.function.as_str().into(),
            turn: saved.turn,
            wait: Wait { until: saved.until, awaited },
            paused: Paused::from_saved(saved.calls.iter().map(call).collect())?.map(Arc::new),
            is_ready: false,
            cause: None,
        })
    }

    pub(super) fn to_saved(&self, outlines: &mut SavedOutlines) -> SavedTask {
        let call = |SavedCall { file, function, line, outline, called, statement, call, variables, pending }| {
            let code = outlines.entry([outline.hash, called.hash]).or_insert_with(|| {
                let hash =
                    if called.lines.is_empty() { outline.hash } else { outline.hash ^ called.hash.rotate_left(1) };
                Code { name: format!("{hash:016x}"), lines: outline.lines.clone(), called: called.lines.clone() }.into()
            });
            let code = code.clone();
            let variables = variables.into_iter().map(|(name, value)| (name, value.map(Value::kept))).collect();
            let pending = pending.into_iter().map(|(name, value)| (name, Value::kept(value))).collect();
            TaskCall { file, function, line, code, statement, call, variables, pending }
        };
        let mut events = Vec::from_iter(self.wait.awaited.events().iter().map(ToString::to_string));
        SavedTask {
            function: self.function.to_string(),
            turn: self.turn,
            until: self.wait.until,
            event: events.pop_if(|_| matches!(self.wait.awaited, Awaited::One(_))),
            any_of: events,
            calls: self.paused.iter().flat_map(|paused| paused.to_saved()).map(call).collect(),
        }
    }
}

impl rekindle_saves::Value for Value {
    fn needs_format_3(&self) -> bool {
        super::value::has_a_vector(self.as_script())
    }

    fn check_tasks(tasks: &SortedMap<Arc<str>, SavedTask>) -> Result<(), (Arc<str>, String)> {
        let mut outlines = Outlines::default();
        for (key, task) in tasks {
            Task::from_saved(task, &mut outlines).map_err(|why| (key.clone(), why))?;
        }
        Ok(())
    }
}
