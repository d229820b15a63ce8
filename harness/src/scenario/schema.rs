//! The scenario format as a JSON Schema, for editors and other tools.

use serde_json::{Map, Value, json};

use super::compare::COMPARISONS;
use super::format::{DEFAULT_TIMEOUT, FORMS, Form, MOST_SECONDS, MOST_STEPS, Verb};

/// The JSON Schema of a scenario file.
pub fn scenario_schema() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A Rekindle scenario",
        "type": "object",
        "required": ["name", "steps"],
        "additionalProperties": false,
        "properties": {
            "$schema": { "type": "string" },
            "name": { "type": "string" },
            "about": { "type": "string" },
            "mode": { "enum": ["play", "run"], "default": "play" },
            "timeout": { "$ref": "#/$defs/seconds", "default": DEFAULT_TIMEOUT.as_secs() },
            "steps": { "type": "array", "maxItems": MOST_STEPS, "items": { "oneOf": Vec::from_iter(FORMS.iter().map(step)) } },
        },
        "$defs": { "seconds": { "type": "number", "minimum": 0, "maximum": MOST_SECONDS } },
    })
}

fn step(form: &Form) -> Value {
    let property = |key: &str| match (key, COMPARISONS.iter().find_map(|(name, takes)| takes.filter(|_| *name == key)))
    {
        ("do", _) => json!({ "const": form.name }),
        ("target" | "about", _) => json!({ "type": "string" }),
        ("optional", _) => json!({ "type": "boolean" }),
        ("seconds" | "timeout", _) => json!({ "$ref": "#/$defs/seconds" }),
        ("tolerance", _) => json!({ "type": "number", "minimum": 0 }),
        (_, Some("range")) => json!({ "type": "array", "items": { "type": "number" }, "minItems": 2, "maxItems": 2 }),
        (_, Some(kind)) => json!({ "type": kind }),
        (_, None) => json!({}),
    };
    let mut schema = json!({
        "description": form.about,
        "type": "object",
        "required": Vec::from_iter(["do"].iter().chain(form.required)),
        "additionalProperties": false,
        "properties": Map::from_iter(form.keys().map(|key| (key.to_owned(), property(key)))),
    });
    if form.verb == Verb::Expect {
        schema["anyOf"] = COMPARISONS.iter().map(|(name, _)| json!({ "required": [name] })).collect();
    }
    schema
}
