//! What the tools answer: each one's JSON Schema, and an answer as text.

use serde_json::{Map, Value, json};

/// These keys come first in an answer's text, in this order.
const VERDICT: [&str; 6] = ["outcome", "status", "ok", "reason", "summary", "totals"];

/// The answer's JSON, with the verdict first. That of `api` is its Markdown.
pub(super) fn text(tool: &str, answer: &Value) -> String {
    match answer {
        _ if tool == "api" => answer["text"].as_str().unwrap_or_default().to_owned(),
        Value::Object(fields) => {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by_key(|(key, _)| VERDICT.iter().position(|first| first == key).unwrap_or(VERDICT.len()));
            let fields = Vec::from_iter(fields.iter().map(|(key, value)| format!("{}:{value}", json!(key))));
            format!("{{{}}}", fields.join(","))
        }
        other => other.to_string(),
    }
}

/// An object that has the `required` fields and may have others, so that a host can add some.
fn object(required: &[&str], fields: Value) -> Value {
    json!({ "type": "object", "required": required, "properties": fields })
}

fn list(item: Value) -> Value {
    json!({ "type": "array", "items": item })
}

fn a(kind: &str) -> Value {
    json!({ "type": kind })
}

fn maybe(kind: &str) -> Value {
    json!({ "type": [kind, "null"] })
}

fn outcome() -> Value {
    json!({ "enum": ["passed", "failed", "not_measured"] })
}

fn totals() -> Value {
    object(
        &["passed", "failed", "skipped"],
        json!({ "passed": a("integer"), "failed": a("integer"), "skipped": a("integer") }),
    )
}

fn problems() -> Value {
    let fields =
        json!({ "severity": a("string"), "message": a("string"), "help": maybe("string"), "place": maybe("object") });
    list(object(&["severity", "message"], fields))
}

fn play() -> Value {
    let state = json!({ "enum": ["stopped", "playing", "paused"] });
    object(&["state", "possible"], json!({ "state": state, "run": maybe("string"), "possible": list(a("string")) }))
}

/// With these further fields.
fn run(mut fields: Value) -> Value {
    let verdicts = "passed, failed, timed_out, insufficient_evidence, cancelled, running or damaged";
    fields["status"] = json!({ "type": "string", "description": verdicts });
    fields["id"] = a("string");
    fields["reason"] = maybe("string");
    object(&["status", "id"], fields)
}

fn live_value() -> Value {
    let fields = json!({ "name": a("string"), "type": a("string"), "value": {}, "writable": a("boolean"), "error": a("string") });
    object(&["name"], fields)
}

fn rewound() -> Value {
    object(
        &["tick", "seconds"],
        json!({ "tick": a("integer"), "seconds": a("number"), "is_at_the_start": a("boolean") }),
    )
}

fn replayed() -> Value {
    let difference = json!({ "name": a("string"), "was": maybe("string"), "is": a("string") });
    let fields = json!({
        "from": rewound(), "tick": a("integer"), "inputs": a("integer"), "errors": list(a("integer")),
        "differences": list(object(&["name", "is"], difference)), "outside": maybe("object"), "stale": list(a("string")),
    });
    object(&["from", "tick", "differences"], fields)
}

fn timeline() -> Value {
    let kinds = json!({ "enum": ["input", "error", "reload", "outside"] });
    let milestone = json!({ "tick": a("integer"), "seconds": a("number"), "kind": kinds, "text": a("string") });
    let plot =
        json!({ "name": a("string"), "points": list(list(maybe("number"))), "before": list(list(maybe("number"))) });
    let fields = json!({
        "play": maybe("object"),
        "milestones": list(object(&["tick", "kind", "text"], milestone)),
        "plots": list(object(&["name", "points"], plot)),
        "last_replay": { "anyOf": [replayed(), a("null")] },
    });
    object(&["play", "milestones", "plots", "last_replay"], fields)
}

pub(super) fn schema(tool: &str) -> Option<Map<String, Value>> {
    let only = |key: &str, holds: Value| object(&[key], json!({ key: holds }));
    let (texts, objects) = (list(a("string")), list(a("object")));
    let schema = match tool {
        "api" | "artifact" => only("text", a("string")),
        "check" => object(
            &["outcome", "summary", "problems"],
            json!({ "outcome": outcome(), "summary": a("string"), "problems": texts, "left_out": a("integer") }),
        ),
        "test_headless" => object(
            &["outcome", "totals", "failures"],
            json!({
                "outcome": outcome(), "totals": totals(), "failures": texts, "left_out": a("integer"), "skips": objects,
            }),
        ),
        "actions" => object(&["actions", "values"], json!({ "actions": a("object"), "values": a("object") })),
        "scenarios" => {
            let fields =
                json!({ "name": a("string"), "about": a("string"), "steps": a("integer"), "problem": a("string") });
            only("scenarios", list(object(&["name"], fields)))
        }
        "scenario_run" | "scenario_wait" => run(json!({ "summary": a("string"), "steps_not_passed": objects })),
        "scenario_start" | "raw_test" | "scenario_status" | "scenario_stop" => {
            run(json!({ "steps": objects, "total_steps": a("integer"), "next_cursor": maybe("string") }))
        }
        "result" => run(json!({ "steps": objects, "artifacts": objects })),
        "results" => object(&["runs", "more"], json!({ "runs": list(run(json!({}))), "more": a("boolean") })),
        "hosts" => only("hosts", list(object(&["id", "name"], json!({ "id": a("string"), "name": a("string") })))),
        "status" => object(
            &["play", "packs", "problems"],
            json!({
                "play": play(), "packs": objects, "problems": problems(), "failures": problems(), "stale": texts,
                "failed_tests": problems(), "observers": objects, "last_reload": maybe("object"),
            }),
        ),
        "play_start" | "play_stop" | "play_pause" | "play_resume" => play(),
        "reload" => {
            let outcome = json!({ "enum": ["reloaded", "failed", "refused"] });
            object(&["outcome"], json!({ "outcome": outcome, "problems": problems(), "observers": objects }))
        }
        "test" => object(
            &["outcome", "ok", "totals"],
            json!({ "outcome": outcome(), "ok": a("boolean"), "totals": totals(), "suites": objects }),
        ),
        "hooks" => only("hooks", objects),
        "hook_run" => {
            object(&["outcome", "blocks"], json!({ "outcome": outcome(), "blocks": objects, "closed": objects }))
        }
        "values" | "set_values" => only("values", list(live_value())),
        "set_value" => live_value(),
        "profile" | "save_profile" | "edit_profile" => {
            let watched = object(&["name"], json!({ "name": a("string"), "default": {} }));
            object(&["values", "apply_on_start"], json!({ "values": list(watched), "apply_on_start": a("boolean") }))
        }
        "apply_profile" => only("refused", texts),
        "timeline" => timeline(),
        "rewind" => rewound(),
        "replay" => replayed(),
        "record" => object(&["file", "ticks"], json!({ "file": a("string"), "ticks": a("integer") })),
        "logs" => {
            let line = object(&["text"], json!({ "number": a("integer"), "level": a("string"), "text": a("string") }));
            object(&["lines", "last"], json!({ "lines": list(line), "last": a("integer") }))
        }
        _ => return None,
    };
    serde_json::from_value(schema).ok()
}
