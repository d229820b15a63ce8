//! The tools that list scenarios, play one to its end, and tell in a few lines how it went.

use std::path::Path;
use std::time::{Duration, Instant};

use rekindle_harness::{Results, check_scenario, read_scenario, scenario_names};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::calls::ToolCall;
use super::{Job, Project};
use crate::client::POLL;

/// Many clients give up on a call after a minute.
const USUAL_WAIT: Duration = Duration::from_secs(50);
const STEPS_TOLD: usize = 5;
const LONGEST_OBSERVED: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "op", deny_unknown_fields)]
pub(super) enum Scenarios {
    /// Lists the scenarios that are saved in `harness/scenarios/`.
    #[serde(rename = "scenarios")]
    List {},
    /// Plays a scenario, waits for it, and answers with its verdict and the steps that did not pass.
    /// Give one of `name`, `scenario` and `replay`. It plays in a new headless host, unless it is `live`.
    #[serde(rename = "scenario_run")]
    Run {
        /// As `scenarios` lists it, or a file's path from the project's folder.
        name: Option<String>,
        /// A scenario, as `scenario_start` takes it.
        scenario: Option<Map<String, Value>>,
        /// The id of a saved run, to play again with its seed and its world.
        replay: Option<String>,
        /// Plays in the running host, and changes its world. Naming a `host` does so too.
        #[serde(default)]
        live: bool,
        /// How long to wait for a live run: 50 unless given. After that, the status is `running`.
        seconds: Option<f64>,
    },
    /// Waits for a run to end, and answers as `scenario_run` does. A saved run is answered at once.
    #[serde(rename = "scenario_wait")]
    Wait {
        /// The run's id.
        run: String,
        /// How long to wait: 50 unless given. After that, the status is `running`.
        seconds: Option<f64>,
    },
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

impl Scenarios {
    pub const NAMES: [&str; 3] = ["scenarios", "scenario_run", "scenario_wait"];

    pub fn answer(self, project: &Project, call: &ToolCall, host: Option<&str>) -> Result<Value, String> {
        let (root, results) = (&project.root, Results::of(&project.root));
        match self {
            Self::List {} => {
                Ok(json!({ "scenarios": Vec::from_iter(scenario_names(root).iter().map(|name| listing(root, name))) }))
            }
            Self::Wait { run, seconds } => wait(&results, call, &run, patience(seconds)?),
            Self::Run { name, scenario, replay, live, seconds } => {
                let patience = patience(seconds)?;
                let scenario = match (name, scenario, replay) {
                    (Some(name), None, None) => read_scenario(root, name.as_ref()).map_err(text)?,
                    (None, Some(scenario), None) => scenario.into(),
                    (None, None, Some(run)) => {
                        let context = results.artifact(&run, "test-context.json").map_err(text)?;
                        serde_json::from_str(&context)
                            .map_err(|error| format!("the context of `{run}` is damaged: {error}"))?
                    }
                    _ => return Err("give one of `name`, `scenario` and `replay`".into()),
                };
                if live || host.is_some() {
                    return play_live(project, call, host, scenario, patience);
                }
                let worker = project.worker.as_ref().ok_or("this server has no headless host: set `live`")?;
                let run = worker.run(call, &Job::Scenario { scenario })?;
                wait(&results, call, run["id"].as_str().unwrap_or_default(), Duration::ZERO)
            }
        }
    }
}

fn patience(seconds: Option<f64>) -> Result<Duration, String> {
    seconds.map_or(Ok(USUAL_WAIT), Duration::try_from_secs_f64).map_err(|error| format!("`seconds`: {error}"))
}

fn listing(root: &Path, name: &str) -> Value {
    // With its folder, so that no other file of that name is taken for it.
    let read = read_scenario(root, format!("harness/scenarios/{name}.json").as_ref());
    match read.and_then(|scenario| check_scenario(&scenario).map(|()| scenario)) {
        Ok(file) => {
            let scenario = file.get("scenario").unwrap_or(&file);
            let steps = scenario["steps"].as_array().map(Vec::len);
            json!({ "name": name, "about": scenario.get("about").unwrap_or(&scenario["name"]), "steps": steps })
        }
        Err(error) => json!({ "name": name, "problem": error.to_string() }),
    }
}

fn play_live(
    project: &Project,
    call: &ToolCall,
    host: Option<&str>,
    scenario: Value,
    patience: Duration,
) -> Result<Value, String> {
    let run = project.client.call(host, "scenario_start", &json!({ "scenario": scenario })).map_err(text)?;
    let id = run["id"].as_str().unwrap_or_default();
    let answer = wait(&Results::of(&project.root), call, id, patience);
    if call.is_cancelled() {
        project.client.call(run["host"]["id"].as_str(), "scenario_stop", &json!({ "run": id })).map_err(text)?;
    }
    answer
}

/// The run's folder says whether it is under way, whichever process plays it.
fn wait(results: &Results, call: &ToolCall, run: &str, patience: Duration) -> Result<Value, String> {
    let began = Instant::now();
    loop {
        let record = results.record(run).map_err(text)?;
        if record["status"] != "running" || began.elapsed() >= patience || call.is_cancelled() {
            return Ok(in_brief(&record));
        }
        std::thread::sleep(POLL);
    }
}

fn in_brief(record: &Value) -> Value {
    let mut brief = json!({ "status": record["status"], "reason": record["reason"], "id": record["id"] });
    let Some(steps) = record["steps"].as_array() else { return brief };
    let count = |key: &str| &record["evidence"][key];
    let summary = format!(
        "{} of {} required steps passed; checks among them: {}",
        count("passed"),
        count("required"),
        count("checks_passed")
    );
    brief["summary"] = summary.into();

    let mut missed =
        Vec::from_iter(steps.iter().filter(|step| step["status"] != "passed" && step["status"] != "not_run"));
    missed.sort_by_key(|step| step["optional"] == true);
    brief["steps_not_passed"] = missed.into_iter().take(STEPS_TOLD).map(step_in_brief).collect();
    brief
}

fn step_in_brief(step: &Value) -> Value {
    let keys = ["number", "do", "target", "optional", "status", "expected", "observed", "error"];
    let mut brief = Value::from_iter(keys.map(|key| (key, step[key].clone())));
    let observed = step["observed"].to_string();
    if observed.len() > LONGEST_OBSERVED {
        let start = &observed[..observed.floor_char_boundary(LONGEST_OBSERVED)];
        brief["observed"] = format!("{start}… (`result` has the rest)").into();
    }
    brief
}
