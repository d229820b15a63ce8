//! The list of tools: what each takes, and what it may change.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::scenarios::Scenarios;
use super::{Job, answers};
use crate::operations::{self, Lookup, Operation};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tool {
    pub name: String,
    description: String,
    input_schema: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Map<String, Value>>,
    annotations: Value,
}

pub(super) fn all(with_jobs: bool) -> Vec<Tool> {
    let hosts = Operation {
        name: "hosts".into(),
        about: "Lists the hosts that serve in this project, by id and name.".into(),
        schema: Map::from_iter([("type".into(), "object".into())]),
    };
    let mut all = if with_jobs { operations::of::<Job>() } else { Vec::new() };
    all.extend(operations::of::<Scenarios>());
    all.push(hosts);
    // MCP has its own way to cancel.
    all.extend(operations::all().into_iter().filter(|operation| operation.name != "cancel"));
    all.into_iter().map(tool).collect()
}

fn tool(Operation { name, about, mut schema }: Operation) -> Tool {
    let properties = schema.entry("properties").or_insert(json!({}));
    // Formats such as `uint64` are Rust's own, and some clients refuse a schema that has one.
    for property in properties.as_object_mut().into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        property.remove("format");
    }
    if Lookup::NAMES.contains(&name.as_str()) {
        properties["host"] =
            json!({ "type": "string", "description": "Not needed: saved runs are read without a host." });
    } else if !Job::NAMES.contains(&name.as_str()) && !matches!(name.as_str(), "hosts" | "scenarios" | "scenario_wait")
    {
        properties["host"] = json!({ "type": "string", "description": "The host's id or name, if several serve." });
    }
    if name == "scenario_start" {
        describe_scenarios(&mut schema);
    }
    Tool {
        description: about.replace('\n', " "),
        input_schema: schema,
        output_schema: answers::schema(&name),
        annotations: annotations(&name),
        name,
    }
}

/// The argument `scenario` is a scenario, or the context of a run, which holds one.
fn describe_scenarios(schema: &mut Map<String, Value>) {
    let Value::Object(mut format) = rekindle_harness::scenario_schema() else { return };
    format.remove("$schema");
    let mut shared = format.remove("$defs").unwrap_or_default();
    shared["scenario"] = format.into();
    schema.insert("$defs".into(), shared);
    let scenario = json!({ "$ref": "#/$defs/scenario" });
    let replay = json!({
        "description": "A run's test-context.json, to replay it.",
        "type": "object",
        "required": ["scenario"],
        "properties": { "scenario": scenario },
    });
    schema["properties"]["scenario"] = json!({ "type": "object", "anyOf": [scenario, replay] });
}

/// A tool that is not named here counts as one that may destroy something.
fn annotations(tool: &str) -> Value {
    let changes = |destroys: bool, is_idempotent: bool| {
        json!({
            "openWorldHint": false,
            "readOnlyHint": false,
            "destructiveHint": destroys,
            "idempotentHint": is_idempotent,
        })
    };
    match tool {
        "api" | "check" | "test_headless" | "actions" | "scenarios" | "scenario_wait" | "hosts" | "status"
        | "scenario_status" | "hooks" | "values" | "profile" | "logs" | "timeline" | "results" | "result"
        | "artifact" => json!({ "openWorldHint": false, "readOnlyHint": true }),
        "play_start" | "play_pause" | "play_resume" => changes(false, true),
        "play_stop" | "scenario_stop" | "set_value" | "set_values" | "save_profile" | "edit_profile"
        | "apply_profile" => changes(true, true),
        _ => changes(true, false),
    }
}
