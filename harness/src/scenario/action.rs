//! The step `action`, which takes on the verdict of the hooks, tests or reload that it starts.

use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::step::{Means, Miss};
use crate::Error;
use crate::control::Reply;

/// Performs a line. An action that comes to a verdict takes the reply.
pub(crate) type Perform<'a> = &'a mut dyn FnMut(&str, &mut Option<Reply>) -> Result<(), String>;

pub(super) type Pending = Receiver<Result<Value, Error>>;

pub(super) fn attempt(line: &str, means: &mut Means, observed: &mut Value) -> Result<(), Miss> {
    if observed.is_null() {
        let (sender, answers) = channel();
        let mut reply: Option<Reply> = Some(Box::new(move |answer| drop(sender.send(answer))));
        (means.perform)(line, &mut reply).map_err(Miss::Failed)?;
        (*observed, *means.pending) = (json!({ "performed": true }), reply.is_none().then_some(answers));
    }
    let Some(answers) = means.pending else { return Ok(()) };
    let answer = answers.try_recv().map_err(|_| Miss::NotYet("it has no verdict yet".into()))?;
    let answer = answer.map_err(|error| Miss::Failed(error.to_string()))?;
    let outcome = answer["outcome"].as_str().unwrap_or("failed");
    observed["outcome"] = outcome.into();
    let why = format!("its outcome is `{outcome}`; the log says why");
    match outcome {
        "passed" | "reloaded" => Ok(()),
        "failed" => Err(Miss::Failed(why)),
        _ => Err(Miss::Unobservable(why)),
    }
}
