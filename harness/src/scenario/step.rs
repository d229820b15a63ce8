//! What each step does, and what it takes as evidence.

use std::time::Duration;

use rekindle::extension::{Backstage, unknown};
use serde_json::{Map, Value, json};

use super::action::{Pending, Perform};
use super::compare::brief;
use super::format::{Step, Verb};
use super::record::{StepRecord, StepStatus};
use crate::Element;
use crate::ui::Screen;

const UI_TIMEOUT: Duration = Duration::from_secs(5);
/// Many hosts see input only in their next frame.
const CLICK_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) enum Miss {
    Failed(String),
    /// It fails with this unless that changes before its time is up.
    NotYet(String),
    Unobservable(String),
}

/// What a step is carried out with.
pub(super) struct Means<'a, 'b> {
    pub stage: Backstage<'a>,
    /// The UI, or why there is none.
    pub screen: Result<Screen, &'static str>,
    pub perform: Perform<'b>,
    pub pending: &'b mut Option<Pending>,
}

impl From<rekindle::Error> for Miss {
    fn from(error: rekindle::Error) -> Self {
        match error {
            rekindle::Error::Unknown(_) | rekindle::Error::NoWorld => Self::Unobservable(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl Step {
    pub fn record(&self, number: usize) -> StepRecord {
        let verb = self.form.verb;
        let comparisons = self.comparisons.iter().flat_map(|it| {
            let tolerance = (it.name == "near").then(|| ("tolerance".to_owned(), it.tolerance.into()));
            [(it.name.to_owned(), it.operand.clone())].into_iter().chain(tolerance)
        });
        StepRecord {
            number,
            verb: self.form.name,
            target: self.target.clone(),
            dimension: self.form.dimension,
            optional: self.optional,
            is_check: matches!(verb, Verb::Expect | Verb::WaitForUi | Verb::Click),
            status: StepStatus::NotRun,
            expected: match verb {
                Verb::Set | Verb::Action | Verb::Emit | Verb::SnapshotUi => self.value.clone().unwrap_or_default(),
                Verb::Wait => json!({ "seconds": self.patience().as_secs_f64() }),
                Verb::Expect => Map::from_iter(comparisons).into(),
                Verb::WaitForUi => json!({ "visible": true }),
                Verb::Click => json!({ "input_sent": true, "activated": true }),
            },
            observed: Value::Null,
            seconds: 0.0,
            error: None,
        }
    }

    pub fn patience(&self) -> Duration {
        self.time.unwrap_or(match self.form.verb {
            Verb::WaitForUi => UI_TIMEOUT,
            Verb::Click => CLICK_TIMEOUT,
            _ => Duration::ZERO,
        })
    }

    /// Tries the step, `waited` after the first try, and notes what it sees in `observed`.
    pub fn attempt(&self, means: &mut Means, waited: Duration, observed: &mut Value) -> Result<(), Miss> {
        let (stage, target) = (means.stage, self.target.as_str());
        let value = || self.value.as_ref().map(crate::json::to_script).unwrap_or_default();
        let screen = || means.screen.map_err(|why| Miss::Unobservable(why.to_owned()));
        match self.form.verb {
            Verb::Set => {
                stage.set_value(target, value())?;
                *observed = crate::json::from_script(&stage.value(target)?);
            }
            Verb::Action => return super::action::attempt(&self.line(), means, observed),
            Verb::Emit => {
                // Packs' events are not declared, so a misspelt one shows only in this.
                let is_lost = target.contains(':') && !stage.is_heard(target);
                stage.emit(target, value()).map_err(|error| Miss::Failed(error.to_string()))?;
                *observed = json!({ "delivered": !is_lost });
                if is_lost {
                    return Err(Miss::Unobservable(format!("nothing handles `{target}`")));
                }
            }
            Verb::Wait => {
                *observed = json!({ "seconds": waited.as_secs_f64() });
                if waited < self.patience() {
                    return Err(Miss::NotYet("it was still waiting".into()));
                }
            }
            Verb::Expect => {
                *observed = crate::json::from_script(&stage.value(target)?);
                if let Some(missed) = self.comparisons.iter().find(|it| !it.holds(observed)) {
                    let (name, operand) = (missed.name, brief(&missed.operand));
                    return Err(Miss::NotYet(format!("expected {name} {operand}, observed {}", brief(observed))));
                }
            }
            Verb::WaitForUi => {
                let elements = (screen()?.elements)(stage)?;
                let element = find(&elements, target).map_err(Miss::NotYet)?;
                *observed = crate::json::of(element);
                if !element.visible {
                    return Err(Miss::NotYet("the element is hidden".into()));
                }
            }
            Verb::SnapshotUi => {
                let elements = (screen()?.elements)(stage)?;
                let is_below =
                    |name: &str| name.strip_prefix(target).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
                let part: Vec<&Element> =
                    elements.iter().filter(|it| target.is_empty() || is_below(&it.name)).collect();
                *observed = crate::json::of(&part);
                if part.is_empty() && !target.is_empty() {
                    find(&elements, target).map_err(Miss::Failed)?;
                }
            }
            Verb::Click => return click(stage, screen()?, target, observed),
        }
        Ok(())
    }
}

fn find<'a>(elements: &'a [Element], name: &str) -> Result<&'a Element, String> {
    let known = || unknown("element", name, elements.iter().map(|element| element.name.as_str()));
    elements.iter().find(|element| element.name == name).ok_or_else(known)
}

/// Only the host's word that the element was activated counts. What is known about the element
/// serves to explain a click that went astray.
fn click(stage: Backstage, screen: Screen, target: &str, observed: &mut Value) -> Result<(), Miss> {
    if observed.is_null() {
        *observed = json!({ "input_sent": false, "activated": false });
        let elements = (screen.elements)(stage)?;
        let element = find(&elements, target).map_err(Miss::Failed)?;
        let point = element.centre();
        let cover =
            elements.iter().filter(|it| it.visible && it.z > element.z && it.holds(point)).max_by_key(|it| it.z);
        (screen.take_activations)(stage)?;
        (screen.click)(stage, point)?;
        *observed = json!({
            "input_sent": true, "at": point, "activated": false,
            "visible": element.visible, "enabled": element.enabled, "covered_by": cover.map(|it| &it.name),
        });
    }
    let activated = (screen.take_activations)(stage)?;
    if activated.iter().any(|name| name == target) {
        observed["activated"] = true.into();
        return Ok(());
    }
    let why = match (&observed["covered_by"], activated.first()) {
        _ if observed["visible"] == false => ": it is hidden".to_owned(),
        (Value::String(cover), _) => format!(": it is covered by `{cover}`"),
        _ if observed["enabled"] == false => ": it is disabled".to_owned(),
        (_, Some(other)) => format!(": `{other}` was instead"),
        (_, None) => String::new(),
    };
    Err(Miss::NotYet(format!("the input was sent, but the element was not activated{why}")))
}
