//! The console's `rewind`, `replay` and `record`.

use std::path::Path;
use std::time::Duration;

use rekindle::extension::{Back, Backstage, Difference, MilestoneKind, Replayed, Rewound, count};
use rekindle::{Diagnostic, Notice};
use serde_json::{Value, json};

use super::plots::Plots;
use super::profile::Profile;
use crate::Error;
use crate::setup::Setup;
use crate::text::say;

#[derive(Default)]
pub(super) struct Rewinds {
    /// As the control API gives it.
    last_replay: Value,
    plots: Plots,
}

fn start_of(rewound: &Rewound) -> String {
    let start = if rewound.is_at_the_start { ", where the play begins" } else { "" };
    format!("tick {}{start}", rewound.tick)
}

fn seconds(seconds: f64) -> String {
    format!("{} s", (seconds * 1e3).round() / 1e3)
}

impl Rewinds {
    pub fn rewind(&mut self, stage: Backstage, back: Back) -> Result<Rewound, Error> {
        let rewound = stage.rewind(back)?;
        self.last_replay = Value::Null;
        self.plots.note_rewind(stage);
        say(stage, format!("rewound {} to {}", seconds(rewound.seconds), start_of(&rewound)));
        Ok(rewound)
    }

    /// `each_tick` is called after each tick that is played again.
    pub fn replay(&mut self, stage: Backstage, back: Back, mut each_tick: impl FnMut(Duration)) -> Result<(), Error> {
        let (before, end) = (self.plots.curves(stage), stage.play_so_far().map_or(0.0, |play| play.seconds));
        let replayed = stage.replay(back, |dt| {
            self.plots.sample(stage);
            each_tick(dt);
        })?;
        let start = end - replayed.from.seconds;
        self.plots.note_replay(before, start);
        self.last_replay = crate::json::of(&replayed);
        (self.last_replay["span"], self.last_replay["stale"]) = (json!([start, end]), json!(stage.status().stale));

        let Replayed { from, inputs, errors, outside, differences, .. } = &replayed;
        let ending = match differences.len() {
            0 => "nothing ended differently".to_owned(),
            some => format!("{} ended differently", count(some, "value")),
        };
        let errors = match *errors {
            (0, 0) => String::new(),
            (before, now) => format!("; {} before, and {now} now", count(before, "error")),
        };
        let (length, inputs, listed) = (seconds(from.seconds), count(*inputs, "input"), Difference::list(differences));
        say(stage, format!("replayed {length} and {inputs} from {}: {ending}{errors}{listed}", start_of(from)));
        if let Some(outside) = outside {
            warn_of_a_change(
                stage,
                format!("at tick {} {}, which could not be played again", outside.tick, outside.text),
            );
        }
        Ok(())
    }

    pub fn world_closed(&mut self) {
        *self = Self::default();
    }

    /// `null` if the game has been rewound since, or there was none.
    pub fn last_replay(&self) -> &Value {
        &self.last_replay
    }

    pub fn plots(&mut self) -> &mut Plots {
        &mut self.plots
    }

    /// While the profile cannot be read, those that were watched go on.
    pub fn plot_watched_values(&mut self, stage: Backstage) {
        if stage.play_so_far().is_some()
            && let Ok(profile) = Profile::read(stage)
        {
            self.plots.follow(stage, profile.names());
        }
    }
}

fn warn_of_a_change(stage: Backstage, what: String) {
    let help = "no pack is at fault; a host has to pass such a change through `Kernel::input`, or make it in `on_tick`";
    stage.notify(Notice::Problem(Diagnostic::warning(format!("{what}\nhelp: {help}"))));
}

/// Writes the play since the world opened. `file` starts at the project's root. Returns the number of ticks.
pub(super) fn record(stage: Backstage, setup: &Setup, file: &str) -> Result<usize, Error> {
    let (recording, path) = (stage.inputs_so_far(file)?, stage.root().unwrap_or(Path::new("")).join(file));
    let (ticks, differences) = crate::replay::with_playback(&recording, stage.blueprint(), setup, |playback| {
        let mut player = playback.start(drop);
        playback.rewrite(&mut player, &path).map(|ticks| (ticks, player.differences_from(stage)))
    })?;
    say(stage, format!("recorded {} in {file}", count(ticks, "tick")));
    if !differences.is_empty() {
        let help = "it holds what today's code makes of your inputs in a fresh game, so read this before you keep it";
        let message = format!("{file} does not end as the running game does:{}", Difference::list(&differences));
        stage.notify(Notice::Problem(Diagnostic::warning(format!("{message}\nhelp: {help}"))));
    }
    if let Some(outside) = stage.milestones().iter().find(|it| it.kind == MilestoneKind::Outside) {
        warn_of_a_change(stage, format!("at tick {} {}, which {file} does not hold", outside.tick, outside.text));
    }
    Ok(ticks)
}
