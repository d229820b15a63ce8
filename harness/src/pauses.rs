//! What tests and hooks share in order to read like a story: letting time pass, and performing actions.

use std::sync::Arc;
use std::time::Duration;

use rekindle::extension::{Backstage, Progress, Recording, Suspended, seconds};
use rekindle::rhai::{Dynamic, EvalAltResult};
use rekindle::{Diagnostic, Place, SavedWorld};

pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

/// A test or a hook that stands still in the middle of its script.
pub(crate) struct Pause {
    call: Suspended,
    pub want: Want,
    pub place: Option<Place>,
}

/// What it has paused for.
pub(crate) enum Want {
    /// What is left of it.
    Time(Duration),
    /// A fresh host and fresh packs, with this world or else the present one.
    Restart(Option<SavedWorld>),
    /// The same, and then this play.
    Replay(Arc<Recording>),
}

impl Pause {
    /// For the native function `name`, which returns what this does. `refuse` answers where no script can pause.
    pub fn ask(
        name: &str,
        want: Want,
        place: Option<Place>,
        refuse: impl FnOnce() -> Result<(), Box<EvalAltResult>>,
    ) -> Result<(), Box<EvalAltResult>> {
        Backstage::current(|stage| Ok(stage.pause(name, (want, place))))?.map_or_else(|_| refuse(), Err)
    }

    /// `None` if the script has come to its end.
    pub fn after(progress: Progress) -> Option<Self> {
        let Progress::Paused(call, reason) = progress else { return None };
        let (want, place) = *reason.downcast::<(Want, Option<Place>)>().ok()?;
        Some(Self { call, want, place })
    }

    pub fn time_left(&self) -> Duration {
        if let Want::Time(left) = self.want { left } else { Duration::ZERO }
    }

    /// Says whether the time that it waits for has now passed.
    pub fn pass_time(&mut self, dt: Duration) -> bool {
        let Want::Time(left) = &mut self.want else { return false };
        *left = left.saturating_sub(dt);
        left.is_zero()
    }

    pub fn resume(self, stage: Backstage) -> Result<Progress, Box<Diagnostic>> {
        stage.resume(self.call)
    }
}

pub(crate) fn length_of_wait(given: &Dynamic) -> Result<Duration, String> {
    Some(seconds(given)?).filter(|length| *length <= LONGEST_WAIT).ok_or_else(|| "a wait may last a day at most".into())
}

/// Performs an action of the host's, a pack's or a tool's. Its failure is thrown in the script that asked.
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
