//! What a [`Control`](crate::Control) asks of the play so far: to see it, to go back in it, and to record it.

use std::path::{Component, Path};
use std::time::Duration;

use rekindle::extension::{Back, Backstage};
use serde_json::{Value, json};

use super::parts::Live;
use super::rewinds;
use crate::Error;

const USUAL_WIDTH: usize = 20;
const WIDEST: usize = 4_000;
const USUAL_MILESTONES: usize = 100;
/// A moment that has been through a float must not end up just before its own tick.
const ROUNDING: Duration = Duration::from_micros(1);

fn duration(name: &str, seconds: f64) -> Result<Duration, Error> {
    Duration::try_from_secs_f64(seconds).map_err(|_| Error::Request(format!("`{name}` cannot be {seconds}")))
}

/// For the one of the three that is given.
pub(super) fn back(
    stage: Backstage,
    seconds: Option<f64>,
    tick: Option<u64>,
    clock: Option<f64>,
) -> Result<Back, Error> {
    match (seconds, tick, clock) {
        (Some(seconds), None, None) => duration("seconds", seconds).map(Back::By),
        (None, Some(tick), None) => Ok(Back::ToTick(tick)),
        (None, None, Some(clock)) => {
            let now = duration("clock", stage.play_so_far().map_or(clock, |play| play.seconds))? + ROUNDING;
            let ahead = || Error::Request(format!("the play has only come to {:.2} s", now.as_secs_f64()));
            let way = now.checked_sub(duration("clock", clock)?).ok_or_else(ahead)?;
            Ok(Back::By(way.saturating_sub(2 * ROUNDING)))
        }
        _ => Err(Error::Request("give one of `seconds`, `tick` and `clock`".into())),
    }
}

/// The kernel refuses what is not possible just now, as during a live test.
pub(super) fn as_a_conflict(error: Error) -> Error {
    match error {
        Error::Kernel(error @ (rekindle::Error::Action(_) | rekindle::Error::NoWorld)) => {
            Error::Conflict(error.to_string())
        }
        other => other,
    }
}

impl Live {
    /// See [`Request::Timeline`](crate::Request::Timeline).
    pub(super) fn timeline(
        &mut self,
        stage: Backstage,
        seconds: Option<f64>,
        points: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Value, Error> {
        let shown = seconds.map(|seconds| duration("seconds", seconds)).transpose()?.unwrap_or(Duration::MAX);
        let Some(play) = stage.play_so_far() else {
            return Ok(json!({ "play": null, "milestones": [], "plots": [], "last_replay": null }));
        };
        // The profile is a file, which anyone may have edited.
        self.rewinds.plot_watched_values(stage);
        let (from, mut milestones) = ((play.seconds - shown.as_secs_f64()).max(play.first_seconds), stage.milestones());
        milestones.retain(|milestone| milestone.seconds >= from);
        milestones.drain(..milestones.len().saturating_sub(limit.unwrap_or(USUAL_MILESTONES)));
        let plots = self.rewinds.plots().describe(stage, from, points.unwrap_or(USUAL_WIDTH).min(WIDEST));
        let mut play = crate::json::of(&play);
        play["is_paused"] = stage.is_paused().into();
        Ok(json!({ "play": play, "milestones": milestones, "plots": plots, "last_replay": self.rewinds.last_replay() }))
    }

    /// A request can only ever replace a recording, and only in the project.
    pub(super) fn record(&self, stage: Backstage, file: &str) -> Result<Value, Error> {
        let is_inside = Path::new(file).components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        if !is_inside || !file.ends_with(".play") {
            let help = "name a `.play` file from the project's root, such as harness/replays/bug.play";
            return Err(Error::Request(format!("{file:?} cannot be recorded to\nhelp: {help}")));
        }
        Ok(json!({ "file": file, "ticks": rewinds::record(stage, &self.setup, file).map_err(as_a_conflict)? }))
    }
}
