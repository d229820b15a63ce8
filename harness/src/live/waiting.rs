//! The console's lists of what waits in a world: tasks, and scheduled events.

use std::time::Duration;

use rekindle::Error;
use rekindle::extension::{Backstage, ScheduledInfo, TaskInfo, count, render};

use super::tables::headed;

const MOST_ROWS: usize = 200;
const LONGEST_VALUE: usize = 200;

pub(super) fn tasks(stage: Backstage) -> Result<String, Error> {
    stage.world().ok_or(Error::NoWorld)?;
    let row = |task: &TaskInfo| {
        let awaited = Vec::from_iter(task.events.clone().into_iter().chain(task.time_left.map(seconds))).join(", or ");
        let awaited = if task.place.is_some() { awaited } else { "a pack that is absent".into() };
        let calls = Vec::from_iter(task.calls.iter().map(|(function, place)| format!("{function} at {place}")));
        let variables = render(&task.variables.clone().into(), LONGEST_VALUE);
        vec![
            format!("{}:{}", task.pack, task.key),
            format!("waits for {awaited}"),
            format!("in {}", calls.join(", from ")),
            variables,
        ]
    };
    Ok(list("task", &stage.tasks(), row))
}

pub(super) fn scheduled(stage: Backstage) -> Result<String, Error> {
    stage.world().ok_or(Error::NoWorld)?;
    let row = |it: &ScheduledInfo| {
        let key = it.key.as_ref().map(|key| format!(", as {key:?}")).unwrap_or_default();
        let payload = render(&it.payload, LONGEST_VALUE);
        vec![format!("in {}", seconds(it.time_left)), it.event.clone(), format!("by {}{key}", it.pack), payload]
    };
    Ok(list("scheduled event", &stage.scheduled(), row))
}

fn seconds(time: Duration) -> String {
    format!("{:.2} s", time.as_secs_f64())
}

fn list<T>(noun: &str, all: &[T], row: impl Fn(&T) -> Vec<String>) -> String {
    let cut = if all.len() > MOST_ROWS { format!("; these are the first {MOST_ROWS}") } else { String::new() };
    headed(format!("{}{cut}", count(all.len(), noun)), &Vec::from_iter(all.iter().take(MOST_ROWS).map(row)))
}
