//! Whether the host is playing: it is while a world is open.

use rekindle::SavedWorld;
use rekindle::extension::Backstage;
use serde_json::{Value, json};

use super::profile::Defaults;
use crate::{Error, Mode};

#[derive(Default)]
pub(super) struct Play {
    mode: Mode,
    /// The world that is opening is a scenario's, which sets its own values.
    is_for_a_run: bool,
}

fn state(stage: Backstage) -> (&'static str, &'static [&'static str]) {
    match (stage.world(), stage.is_paused()) {
        (None, _) => ("stopped", &["play_start"]),
        (Some(_), false) => ("playing", &["play_pause", "play_stop"]),
        (Some(_), true) => ("paused", &["play_resume", "play_stop"]),
    }
}

fn permit(stage: Backstage, request: &str) -> Result<(), Error> {
    let (state, possible) = state(stage);
    let refusal =
        || Error::Conflict(format!("`{request}` is not possible while {state}; these are: {}", possible.join(", ")));
    possible.contains(&request).then_some(()).ok_or_else(refusal)
}

impl Play {
    pub fn start(&mut self, stage: Backstage, mode: Mode, world: Option<&str>) -> Result<(), Error> {
        permit(stage, "play_start")?;
        Defaults::apply_before_world(stage);
        stage.open_world(world)?;
        stage.set_paused(false);
        self.mode = mode;
        Ok(())
    }

    pub fn start_for_a_run(&mut self, stage: Backstage, mode: Mode, world: SavedWorld) -> Result<(), Error> {
        stage.restore_world(world)?;
        stage.set_paused(false);
        self.mode = mode;
        self.is_for_a_run = true;
        Ok(())
    }

    /// Says, once, whether the world that has just opened is a scenario's.
    pub fn take_is_for_a_run(&mut self) -> bool {
        std::mem::take(&mut self.is_for_a_run)
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn stop(&mut self, stage: Backstage) -> Result<(), Error> {
        permit(stage, "play_stop")?;
        self.mode = Mode::Play;
        stage.set_paused(false);
        Ok(stage.close_world()?)
    }

    pub fn set_paused(&self, stage: Backstage, paused: bool) -> Result<(), Error> {
        permit(stage, if paused { "play_pause" } else { "play_resume" }).map(|()| stage.set_paused(paused))
    }

    /// `run` is the scenario that is running, if one is.
    pub fn status(&self, stage: Backstage, run: Option<&str>) -> Value {
        let (state, possible) = state(stage);
        let with_a_run = if run.is_some() { "scenario_stop" } else { "scenario_start" };
        json!({
            "state": state,
            "mode": stage.world().map(|_| self.mode),
            "world": stage.world().flatten(),
            "run": run,
            "possible": Vec::from_iter(possible.iter().chain([&with_a_run])),
        })
    }
}
