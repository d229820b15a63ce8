//! The scenario format, as one table from which both the validation and the schema are made.

use std::time::Duration;

use rekindle::SavedWorld;
use rekindle::extension::{Backstage, split_line, unknown};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::compare::{COMPARISONS, Comparison};
use crate::Error;

pub(super) const MOST_STEPS: usize = 1_000;
pub(super) const MOST_SECONDS: f64 = 86_400.0;
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const KEYS: [&str; 6] = ["$schema", "name", "about", "mode", "timeout", "steps"];

/// What of the host takes part in play.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
#[non_exhaustive]
pub enum Mode {
    /// The simulation and the host's UI.
    #[default]
    Play,
    /// The simulation alone.
    Run,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Set,
    Action,
    Emit,
    Wait,
    Expect,
    WaitForUi,
    SnapshotUi,
    Click,
}

pub(super) struct Form {
    pub verb: Verb,
    pub name: &'static str,
    pub about: &'static str,
    pub dimension: &'static str,
    pub required: &'static [&'static str],
    pub allowed: &'static [&'static str],
}

#[rustfmt::skip]
pub(super) const FORMS: [Form; 8] = [
    Form { verb: Verb::Set, name: "set", dimension: "simulation", required: &["target", "value"], allowed: &[],
        about: "Sets a live value" },
    Form { verb: Verb::Action, name: "action", dimension: "simulation", required: &["target"], allowed: &["value"],
        about: "Performs an action; its arguments follow its name, or are in `value`" },
    Form { verb: Verb::Emit, name: "emit", dimension: "simulation", required: &["target"], allowed: &["value"],
        about: "Raises an event, with `value` as its payload" },
    Form { verb: Verb::Wait, name: "wait", dimension: "simulation", required: &["seconds"], allowed: &[],
        about: "Lets time pass on the host's clock" },
    Form { verb: Verb::Expect, name: "expect", dimension: "simulation", required: &["target"], allowed: &["timeout", "tolerance"],
        about: "Checks a live value, now or on each tick until `timeout`" },
    Form { verb: Verb::WaitForUi, name: "wait_for_ui", dimension: "ui", required: &["target"], allowed: &["timeout"],
        about: "Checks that an element is visible, or becomes so" },
    Form { verb: Verb::SnapshotUi, name: "snapshot_ui", dimension: "ui", required: &[], allowed: &["target"],
        about: "Records an element with all below it, or the whole UI" },
    Form { verb: Verb::Click, name: "click", dimension: "interaction", required: &["target"], allowed: &["timeout"],
        about: "Clicks the middle of an element, and checks that it was activated" },
];

pub(crate) struct Scenario {
    pub name: String,
    pub mode: Mode,
    pub(super) timeout: Duration,
    pub(super) steps: Vec<Step>,
    /// As it was given.
    pub(super) source: Value,
}

pub(super) struct Step {
    pub form: &'static Form,
    pub target: String,
    pub value: Option<Value>,
    /// How long it waits, or may.
    pub time: Option<Duration>,
    pub comparisons: Vec<Comparison>,
    pub optional: bool,
}

/// What a run's context holds beside its scenario.
#[derive(Default, Deserialize)]
pub(crate) struct Replay {
    pub seed: Option<u64>,
    pub world_state: Option<SavedWorld>,
}

/// Checks all about a scenario that can be checked without a host.
///
/// # Errors
/// With the number of the first step that is wrong, and a suggestion.
pub fn check_scenario(scenario: &Value) -> Result<(), Error> {
    Scenario::read(scenario.get("scenario").unwrap_or(scenario).clone()).map(drop).map_err(Error::Request)
}

impl Form {
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        let comparisons = COMPARISONS.iter().map(|(name, _)| *name).filter(|_| self.verb == Verb::Expect);
        ["do", "optional", "about"].iter().chain(self.required).chain(self.allowed).copied().chain(comparisons)
    }
}

fn only(object: &Map<String, Value>, keys: &[&str]) -> Result<(), String> {
    object
        .keys()
        .find(|key| !keys.contains(&key.as_str()))
        .map_or(Ok(()), |key| Err(unknown("key", key, keys.iter().copied())))
}

fn field<'a, T>(
    object: &'a Map<String, Value>,
    key: &str,
    wanted: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let read =
        |value| read(value).ok_or_else(|| format!("`{key}` must be {wanted}, not {}", super::compare::brief(value)));
    object.get(key).map(read).transpose()
}

fn time(object: &Map<String, Value>, key: &str) -> Result<Option<Duration>, String> {
    let read = |value: &Value| value.as_f64().filter(|it| (0.0..=MOST_SECONDS).contains(it));
    Ok(field(object, key, &format!("seconds from 0 to {MOST_SECONDS}"), read)?
        .map(|it| Duration::from_secs_f64(it.abs())))
}

impl Scenario {
    /// Reads a scenario, or the context of an earlier run.
    pub fn parse(mut source: Value) -> Result<(Self, Replay), Error> {
        let Some(inner) = source.get_mut("scenario").map(Value::take) else {
            return Ok((Self::read(source).map_err(Error::Request)?, Replay::default()));
        };
        let replay =
            serde_json::from_value(source).map_err(|error| Error::Request(format!("not a run's context: {error}")));
        Ok((Self::read(inner).map_err(Error::Request)?, replay?))
    }

    fn read(source: Value) -> Result<Self, String> {
        let object = source.as_object().ok_or("a scenario is an object with `name` and `steps`")?;
        only(object, &KEYS)?;
        field(object, "about", "a string", Value::as_str)?;
        let name = field(object, "name", "a string", Value::as_str)?.ok_or("the scenario has no `name`")?.to_owned();
        let mode = match field(object, "mode", "a string", Value::as_str)? {
            None | Some("play") => Mode::Play,
            Some("run") => Mode::Run,
            Some(other) => return Err(unknown("mode", other, ["play", "run"])),
        };
        let steps = field(object, "steps", "an array", Value::as_array)?.ok_or("the scenario has no `steps`")?;
        if steps.len() > MOST_STEPS {
            return Err(format!("a scenario may have {MOST_STEPS} steps, and this one has {}", steps.len()));
        }
        let read = |(index, step)| Step::read(step).map_err(|why| format!("step {}: {why}", index + 1));
        let steps = steps.iter().enumerate().map(read).collect::<Result<_, _>>()?;
        Ok(Self { name, mode, timeout: time(object, "timeout")?.unwrap_or(DEFAULT_TIMEOUT), steps, source })
    }

    /// Refuses required steps that name an action or event which this host lacks, or misspell a value.
    pub(super) fn check_names(&self, stage: Backstage) -> Result<(), Error> {
        let actions = stage.actions();
        let check = |step: &Step| match step.form.verb {
            Verb::Emit => stage.check_event(&step.target).err().map(|error| error.to_string()),
            Verb::Action => {
                let name = step.target.split_whitespace().next().unwrap_or_default();
                let is_it = |it: &rekindle::extension::ActionInfo| {
                    it.name == name || format!("{}:{}", it.owner, it.name) == name
                };
                (!actions.iter().any(is_it)).then(|| unknown("action", name, actions.iter().map(|it| it.name.as_str())))
            }
            // Any other value may yet be exposed, or be one that this host cannot observe.
            Verb::Set | Verb::Expect => stage
                .is_writable(&step.target)
                .err()
                .map(|error| error.to_string())
                .filter(|it| it.contains("did you mean")),
            _ => None,
        };
        let mut required = self.steps.iter().zip(1..).filter(|(step, _)| !step.optional);
        let problem = required.find_map(|(step, number)| Some(format!("step {number}: {}", check(step)?)));
        problem.map_or(Ok(()), |problem| Err(Error::Request(problem)))
    }
}

const NO_CODE: &str =
    "a scenario is data, so `eval` is refused\nhelp: declare an action in harness/tools/, and name that";

impl Step {
    fn read(step: &Value) -> Result<Self, String> {
        let object = step.as_object().ok_or("a step is an object, such as {\"do\": \"wait\", \"seconds\": 1}")?;
        let names = || FORMS.iter().map(|form| form.name);
        let missing = || format!("`do` is missing\nhelp: it is one of {}", Vec::from_iter(names()).join(", "));
        let name = field(object, "do", "a string", Value::as_str)?.ok_or_else(missing)?;
        let wrong = || if name == "eval" { NO_CODE.to_owned() } else { unknown("step", name, names()) };
        let form = FORMS.iter().find(|form| form.name == name).ok_or_else(wrong)?;
        only(object, &Vec::from_iter(form.keys()))?;
        if let Some(key) = form.required.iter().find(|key| !object.contains_key(**key)) {
            return Err(format!("`{name}` needs `{key}`"));
        }
        field(object, "about", "a string", Value::as_str)?;
        let step = Self {
            form,
            target: field(object, "target", "a string", Value::as_str)?.unwrap_or_default().to_owned(),
            value: object.get("value").cloned(),
            time: time(object, "seconds")?.or(time(object, "timeout")?),
            comparisons: if form.verb == Verb::Expect { Comparison::all_in(object)? } else { Vec::new() },
            optional: field(object, "optional", "true or false", Value::as_bool)?.unwrap_or(false),
        };
        if form.verb == Verb::Action && split_line(&step.line())?.first().is_some_and(|name| name == "eval") {
            return Err(NO_CODE.into());
        }
        Ok(step)
    }

    /// An action's command line. Each argument in `value` stays one word.
    pub fn line(&self) -> String {
        let word = |value: &Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            format!(" \"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
        };
        let words =
            self.value.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        format!("{}{}", self.target, words.map(word).collect::<String>())
    }
}
