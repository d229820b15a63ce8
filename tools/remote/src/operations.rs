//! The operations that need no host's thread, and the list of all of them.

use rekindle_harness::{Error, Request, Results};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const HISTORY_PAGE: usize = 100;

/// Questions about the saved runs.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Lookup {
    /// The saved runs, newest first, without their steps.
    Results {
        /// Only runs older than the one with this id.
        before: Option<String>,
        /// At most this many: 100 unless given, and never more.
        limit: Option<usize>,
    },
    /// A saved run's whole record.
    Result {
        /// The run's id.
        run: String,
    },
    /// The text of one of a saved run's files.
    Artifact {
        /// The run's id.
        run: String,
        /// Such as `test-report.md`.
        name: String,
    },
}

#[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "only MCP describes operations"))]
pub(crate) struct Operation {
    pub name: String,
    pub about: String,
    /// The JSON Schema of its arguments.
    pub schema: Map<String, Value>,
}

impl Lookup {
    pub const NAMES: [&str; 3] = ["results", "result", "artifact"];

    pub fn answer(self, results: &Results) -> Result<Value, Error> {
        match self {
            Self::Results { before, limit } => {
                let limit = limit.unwrap_or(HISTORY_PAGE).min(HISTORY_PAGE);
                let mut ids = results.ids();
                ids.retain(|id| before.as_ref().is_none_or(|before| id < before));
                let mut runs = Vec::from_iter(ids.iter().take(limit).filter_map(|id| results.record(id).ok()));
                runs.iter_mut().filter_map(Value::as_object_mut).for_each(|run| drop(run.remove("steps")));
                Ok(json!({ "runs": runs, "more": ids.len() > limit }))
            }
            Self::Result { run } => results.record(&run),
            Self::Artifact { run, name } => Ok(json!({ "text": results.artifact(&run, &name)? })),
        }
    }
}

/// Taken from the types that read the requests, so that it cannot go out of date.
pub(crate) fn all() -> Vec<Operation> {
    of::<Request>().into_iter().chain(of::<Lookup>()).collect()
}

/// One for each variant of an enum whose tag is `op`.
pub(crate) fn of<T: JsonSchema>() -> Vec<Operation> {
    let schema = schemars::schema_for!(T).to_value();
    let operation = |variant: &Value| {
        let mut schema = variant.as_object()?.clone();
        let name = schema.get_mut("properties")?.as_object_mut()?.remove("op")?["const"].as_str()?.to_owned();
        schema.get_mut("required")?.as_array_mut()?.retain(|key| key != "op");
        Some(Operation { name, about: schema.remove("description")?.as_str()?.to_owned(), schema })
    };
    schema["oneOf"].as_array().into_iter().flatten().filter_map(operation).collect()
}
