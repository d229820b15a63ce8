//! The console's `rewind`, `replay` and `record`.

use std::path::Path;
use std::time::Duration;

use rekindle::extension::{Back, Backstage, Difference, MilestoneKind, Replayed, Rewound, count};
use rekindle::{Diagnostic, Notice};
use serde_json::{Value, json};

use crate::Error;
use crate::setup::Setup;
use crate::text::say;

#[derive(Default)]
pub(super) struct Rewinds {
    last_replay: Option<Replayed>,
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
        self.last_replay = None;
        say(stage, format!("rewound {} to {}", seconds(rewound.seconds), start_of(&rewound)));
        Ok(rewound)
    }

    /// `each_tick` is called after each tick that is played again.
    pub fn replay(
        &mut self,
        stage: Backstage,
        back: Back,
        each_tick: impl FnMut(Duration),
    ) -> Result<&Replayed, Error> {
        let replayed = self.last_replay.insert(stage.replay(back, each_tick)?);
        let Replayed { from, inputs, errors, outside, differences, .. } = &*replayed;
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
        Ok(replayed)
    }

    pub fn world_closed(&mut self) {
        self.last_replay = None;
    }

    /// The play's span, its milestones and the last replay. `null` while no play is kept.
    pub fn timeline(&self, stage: Backstage) -> Value {
        let Some(play) = stage.play_so_far() else { return Value::Null };
        let mut timeline = crate::json::of(&play);
        (timeline["milestones"], timeline["last_replay"]) = (json!(stage.milestones()), json!(self.last_replay));
        timeline
    }
}

fn warn_of_a_change(stage: Backstage, what: String) {
    let help = "no pack is at fault; a host has to pass such a change through `Kernel::input`, or make it in `on_tick`";
    stage.notify(Notice::Problem(Diagnostic::warning(format!("{what}\nhelp: {help}"))));
}

/// Writes the play since the world opened. `file` starts at the project's root. Returns the number of ticks.
pub(super) fn record(stage: Backstage, setup: &Setup, file: &str) -> Result<usize, Error> {
    let (recording, path) = (stage.inputs_so_far(file)?, stage.root().unwrap_or(Path::new("")).join(file));
    let ticks = crate::replay::with_playback(&recording, stage.blueprint(), setup, |playback| {
        playback.rewrite(playback.start(drop), &path)
    })?;
    say(stage, format!("recorded {} in {file}", count(ticks, "tick")));
    if let Some(outside) = stage.milestones().iter().find(|it| it.kind == MilestoneKind::Outside) {
        warn_of_a_change(stage, format!("at tick {} {}, which {file} does not hold", outside.tick, outside.text));
    }
    Ok(ticks)
}
