//! What tests and hooks share in order to read like a story: letting time pass, and performing actions.

use std::time::Duration;

use rekindle::extension::{Backstage, seconds};
use rekindle::rhai::{Dynamic, EvalAltResult};

/// The step by which a clock is moved on when no host does it.
pub(crate) const TICK: Duration = Duration::from_millis(50);
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

pub(crate) fn length_of_wait(given: &Dynamic) -> Result<Duration, String> {
    Some(seconds(given)?).filter(|length| *length <= LONGEST_WAIT).ok_or_else(|| "a wait may last a day at most".into())
}

/// Performs an action of the host's or of a pack's. Its failure is thrown in the script that asked.
pub(crate) fn perform(line: &str) -> Result<(), Box<EvalAltResult>> {
    Backstage::current(|stage| match stage.perform(line) {
        Ok(None) => Ok(()),
        Ok(Some((action, _))) => {
            Err(stage.stop(format!("`{action}` is the harness's own action, which only people perform")))
        }
        // No test may expect a misspelt name.
        Err(error @ rekindle::Error::Unknown(_)) => Err(stage.stop(error.to_string())),
        Err(rekindle::Error::Script(failure)) => {
            stage.pass_on(&failure);
            Err(failure.message.into())
        }
        Err(error) => Err(error.to_string().into()),
    })
}
