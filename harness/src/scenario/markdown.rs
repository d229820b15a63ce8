//! A record as `test-report.md`.

use serde_json::Value;

use super::record::{Record, word};
use crate::text::one_line;

const LONGEST_CELL: usize = 300;

/// Text that no Markdown reader takes for markup, a link or the end of a cell.
fn text(raw: &str) -> String {
    let line = one_line(raw);
    let mut escaped = String::new();
    for letter in line.chars().take(LONGEST_CELL) {
        match letter {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '!' | '~' | '$' | ':' | '@' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped.extend((line.chars().count() > LONGEST_CELL).then_some('…'));
    escaped.replace("www.", "www\\.")
}

fn value(value: &Value, is_null_a_value: bool) -> String {
    if value.is_null() && !is_null_a_value { String::new() } else { text(&value.to_string()) }
}

pub(super) fn report(record: &Record) -> String {
    let mut lines = vec![format!("# {}", text(&record.name)), String::new()];
    lines.push(format!("- Status: **{}**", word(&record.status)));
    lines.extend(record.reason.iter().map(|reason| format!("- Reason: {}", text(reason))));
    lines.push(format!("- Kind: {}, in mode {}", record.kind, word(&record.mode)));
    lines.push(format!("- Started: {}", record.started));
    lines.push(format!(
        "- Took: {:.2} s on the host's clock, {:.2} s of wall time",
        record.seconds, record.wall_seconds
    ));
    lines.extend(record.provenance.to_string().lines().map(|line| format!("- {}", text(line))));

    lines.extend(["", "## Dimensions", ""].map(String::from));
    lines.push("| Dimension | Observable | Required | Passed | Failed | Unobservable |".into());
    lines.push(format!("{}|", "| --- ".repeat(6)));
    for (name, it) in &record.dimensions {
        let can = if record.capabilities.get(name) == Some(&true) { "yes" } else { "no" };
        lines.push(format!(
            "| {name} | {can} | {} | {} | {} | {} |",
            it.required, it.passed, it.failed, it.unobservable
        ));
    }

    lines.extend(["", "## Steps", ""].map(String::from));
    lines.push("| Step | Do | Target | Status | Expected | Observed | Seconds | Error |".into());
    lines.push(format!("{}|", "| --- ".repeat(8)));
    for step in &record.steps {
        let cells = [
            step.number.to_string(),
            step.verb.to_owned(),
            text(&step.target),
            format!("{}{}", word(&step.status), if step.optional { " (optional)" } else { "" }),
            value(&step.expected, step.verb == "set"),
            value(&step.observed, step.has_read_its_value()),
            format!("{:.2}", step.seconds),
            text(step.error.as_deref().unwrap_or_default()),
        ];
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    lines.join("\n") + "\n"
}
