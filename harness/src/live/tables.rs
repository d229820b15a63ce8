//! What the console's listing actions print.

use rekindle::Origin;
use rekindle::extension::{Backstage, History, KeyUse, count, render, size};
use rekindle::rhai::Map;
use rekindle::{Error, Notice, Status};
use serde_json::Value;

use crate::Provenance;
use crate::text::{LONGEST, one_line, table};

pub(super) fn headed(heading: String, rows: &[Vec<String>]) -> String {
    if rows.is_empty() { heading } else { format!("{heading}\n{}", table(rows)) }
}

pub(super) fn world(stage: Backstage) -> String {
    match stage.world() {
        None => "none is open".into(),
        Some(None) => "a throwaway one is open".into(),
        Some(Some(name)) => format!("{name} is open"),
    }
}

fn milliseconds(time: std::time::Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

pub(super) fn status(stage: Backstage, provenance: &Provenance) -> String {
    let status = stage.status();
    let paused = if stage.is_paused() { ", and paused" } else { "" };
    let mut parts = vec![format!("status: {provenance}"), format!("world: {}{paused}", world(stage))];
    let pack = |pack: &rekindle::PackStatus| {
        let state = match pack.behind {
            _ if pack.sitting_out => "sits out in this world".into(),
            0 => String::new(),
            events => format!("{} behind", count(events, "event")),
        };
        vec![
            pack.id.clone(),
            pack.version.clone(),
            count(pack.definitions, "definition"),
            format!("{} in all", milliseconds(pack.busy)),
            format!("{:.2} ms a frame ({:.1}%)", pack.frame_time.as_secs_f64() * 1e3, pack.frame_share * 100.0),
            format!("{} of memory", size(pack.memory)),
            format!("{} stored", size(pack.stored)),
            state,
        ]
    };
    let totals =
        [count(status.packs.len(), "pack"), count(status.subscriptions, "subscription"), count(status.timers, "timer")];
    parts.push(headed(totals.join(", "), &Vec::from_iter(status.packs.iter().map(pack))));
    parts.extend((!status.left_out.is_empty()).then(|| format!("left out: {}", status.left_out.join(", "))));
    let last = status.last_reload.iter();
    parts.extend(last.map(|reload| format!("last reload: {}, {}", reload.packs.join(", "), milliseconds(reload.took))));
    let handler = |it: &rekindle::HandlerStatus| {
        let place = it.place.as_ref().map(ToString::to_string).unwrap_or_default();
        let off = if it.off { "switched off" } else { "" };
        vec![
            milliseconds(it.busy),
            count(it.calls as usize, "call"),
            it.pack.clone(),
            it.duty.clone(),
            place,
            off.into(),
        ]
    };
    let busiest = Vec::from_iter(status.busiest.iter().map(handler));
    parts.extend((!busiest.is_empty()).then(|| headed("busiest handlers:".into(), &busiest)));
    parts.push(observers(&status));
    parts.extend(status.problems.into_iter().map(|problem| Notice::Problem(problem).to_string()));
    parts.join("\n")
}

pub(super) fn observers(status: &Status) -> String {
    let rows = Vec::from_iter(status.observers.iter().map(|observer| vec![observer.to_string()]));
    headed(format!("{} alive", count(rows.len(), "observer")), &rows)
}

/// `name` is a kind or an id.
pub(super) fn catalog(stage: Backstage, name: Option<&str>) -> Result<String, Error> {
    let (all, histories) = match (stage.catalog(name), name.map(|id| stage.history(id))) {
        (Ok(all), histories) => (Some(all), histories.and_then(Result::ok).unwrap_or_default()),
        (Err(_), Some(histories)) => (None, histories?),
        (Err(error), None) => return Err(error),
    };
    let lines = all.into_iter().flat_map(definitions).chain(histories.iter().flat_map(history));
    Ok(Vec::from_iter(lines.map(|line| one_line(&line))).join("\n"))
}

fn history(History { origin, removed_by, fields, .. }: &History) -> Vec<String> {
    let mut lines = vec![format!("{} {}, defined by {} at {}", origin.kind, origin.id, origin.pack, origin.place)];
    lines.extend(removed_by.iter().map(|(pack, place)| format!("    removed by {pack} at {place}")));
    for (name, changes) in fields {
        lines.push(format!("    {name}"));
        lines.extend(changes.iter().map(|change| match change.is_fallback {
            true => format!("        {}, the fallback", change.value),
            false => format!("        {}, by {} at {}", change.value, change.pack, change.place),
        }));
    }
    lines
}

fn definitions(all: Vec<(Origin, Map)>) -> Vec<String> {
    let mut lines = vec![format!("catalog: {}", count(all.len(), "definition"))];
    for (origin, mut fields) in all {
        fields.remove("id");
        lines.push(format!("{} {}, defined by {} at {}", origin.kind, origin.id, origin.pack, origin.place));
        lines.push(format!("    {}", render(&fields.into(), LONGEST)));
        lines.extend(
            origin
                .patches
                .iter()
                .map(|it| format!("    patched by {} at {}: {}", it.pack, it.place, it.fields.join(", "))),
        );
    }
    lines
}

pub(super) fn keys(stage: Backstage, names: &[String]) -> Result<String, Error> {
    let row = |(key, used): (String, KeyUse)| {
        let used = match used {
            KeyUse::Free => "free".into(),
            KeyUse::Host(what) => format!("the host's: {what}"),
            KeyUse::Bound { line, by } => format!("ours: {line} (bound by {})", by.as_deref().unwrap_or("the harness")),
            KeyUse::Refused => "refused: it can never be bound".into(),
            _ => "unknown: the host has not said which keys it uses".into(),
        };
        vec![key, used]
    };
    Ok(headed("keys:".into(), &Vec::from_iter(stage.keys(names)?.into_iter().map(row))))
}

pub(super) fn values(values: &[Value]) -> String {
    let row = |it: &Value| {
        let word = |key: &str| it[key].as_str().unwrap_or_default().to_owned();
        let shown: String = it["value"].to_string().chars().take(200).collect();
        let access = if it["writable"] == true { "writable" } else { "read-only" };
        match it.get("error") {
            Some(_) => vec![word("name"), word("error")],
            None => vec![word("name"), word("type"), access.into(), shown],
        }
    };
    headed(count(values.len(), "value"), &Vec::from_iter(values.iter().map(row)))
}
