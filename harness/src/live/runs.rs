//! The scenario that is running in this host, and those that have.

use std::collections::{HashMap, VecDeque};

use rekindle::extension::Backstage;
use rekindle::{Diagnostic, Notice};
use serde_json::Value;

use super::play::Play;
use crate::scenario::{Record, Replay, Run, Scenario, Status};
use crate::setup::{Role, Setup};
use crate::suite::WORLD_CLOSED;
use crate::{Error, Mode, Results};

const PAGE: usize = 20;
const LARGEST_PAGE: usize = 50;
const LONGEST_KEY: usize = 200;
/// The records of earlier runs are read back from their folders.
const RECORDS_KEPT: usize = 16;

#[derive(Default)]
pub(super) struct Runs {
    current: Option<Run>,
    /// The running one has been taken out, and is performing an action.
    is_acting: bool,
    /// It started play, and stops it when it ends.
    owns_play: bool,
    /// As of its last steps, so that a world which it has closed itself does not cancel it.
    worlds_closed: u64,
    ids: Vec<String>,
    ended: VecDeque<Record>,
    by_key: HashMap<String, String>,
}

pub(super) enum Wanted {
    Scenario(Value),
    Raw(String),
}

impl Runs {
    pub fn running(&self) -> Option<&str> {
        self.current.as_ref().map(|run| run.record.id.as_str())
    }

    pub fn hear(&mut self, notice: &Notice) {
        if let Some(run) = &mut self.current {
            run.hear(notice);
        }
    }

    pub fn world_closed(&mut self, stage: Backstage) {
        if stage.worlds_closed() != self.worlds_closed {
            self.owns_play = false;
            if let Some(run) = &mut self.current {
                run.cancel(WORLD_CLOSED);
            }
        }
    }

    /// A run's record, with one page of its steps.
    pub fn status(
        &self,
        stage: Backstage,
        id: &str,
        cursor: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Value, Error> {
        let number = self.ids.iter().position(|known| known == id);
        let number = number.ok_or_else(|| Error::NotFound(format!("this host has started no run `{id}`")))?;
        let mut known = self.current.iter().map(|run| &run.record).chain(&self.ended);
        let mut record = match known.find(|record| record.id == id) {
            // Its verdict is given only once it has been saved.
            Some(record) if self.running() == Some(id) => {
                crate::json::of(&Record::clone(record).with_status(Status::Running))
            }
            Some(record) => crate::json::of(record),
            None => Results::of(stage.root().unwrap_or(".".as_ref())).record(id)?,
        };
        let limit = limit.unwrap_or(PAGE);
        if limit == 0 {
            return Err(Error::Request(format!("a page has from 1 to {LARGEST_PAGE} steps")));
        }
        // A cursor names its run, so that one from another is refused.
        let read = |cursor: &str| usize::from_str_radix(cursor.strip_prefix(&format!("c{number:x}z"))?, 16).ok();
        let steps = if let Value::Array(steps) = record["steps"].take() { steps } else { Vec::new() };
        let first = cursor.map_or(Some(0), read).filter(|first| *first <= steps.len());
        let first = first.ok_or_else(|| Error::Request("that is not a cursor of this run".into()))?;
        let end = steps.len().min(first + limit.min(LARGEST_PAGE));
        record["steps"] = steps[first..end].into();
        record["total_steps"] = steps.len().into();
        record["next_cursor"] = (end < steps.len()).then(|| format!("c{number:x}z{end:x}")).into();
        Ok(record)
    }
}

/// Starting and ending.
impl Runs {
    /// Returns the run's id.
    pub fn start(
        &mut self,
        stage: Backstage,
        setup: &Setup,
        play: &mut Play,
        wanted: Wanted,
        key: Option<String>,
    ) -> Result<String, Error> {
        if key.as_ref().is_some_and(|key| key.len() > LONGEST_KEY) {
            return Err(Error::Request(format!("an idempotency key may have {LONGEST_KEY} bytes")));
        } else if let Some(id) = key.as_ref().and_then(|key| self.by_key.get(key)) {
            return Ok(id.clone());
        } else if self.current.is_some() || self.is_acting {
            let id = self.running().unwrap_or("a scenario");
            return Err(Error::Conflict(format!("{id} is still running, and a host plays one at a time")));
        }
        let run = match wanted {
            Wanted::Scenario(source) => {
                let (scenario, replay) = Scenario::parse(source)?;
                self.prepare(stage, setup, play, scenario.mode, replay)?;
                Run::structured(stage, setup, scenario, play.mode())
            }
            Wanted::Raw(code) => {
                self.prepare(stage, setup, play, Mode::Play, Replay::default())?;
                Run::raw(stage, setup, &code, play.mode())
            }
        };
        let run = run.inspect_err(|_| self.tear_down(stage, play))?;
        let id = run.record.id.clone();
        self.by_key.extend(key.map(|key| (key, id.clone())));
        self.ids.push(id.clone());
        self.current = Some(run);
        Ok(id)
    }

    /// Starts play, if a live host is stopped, or puts a replay's world in place.
    fn prepare(
        &mut self,
        stage: Backstage,
        setup: &Setup,
        play: &mut Play,
        mode: Mode,
        replay: Replay,
    ) -> Result<(), Error> {
        let is_live = matches!(setup.role, Role::Live);
        if replay.world_state.is_some() && is_live && stage.world().is_some() {
            return Err(Error::Conflict("a replay brings its own world: stop play first".into()));
        }
        if let Some(seed) = replay.seed.filter(|seed| *seed != stage.seed()) {
            stage.reseed(seed);
        }
        let starts_play = is_live && stage.world().is_none();
        if replay.world_state.is_some() || starts_play {
            play.start_for_a_run(stage, mode, replay.world_state.unwrap_or_default())?;
        }
        self.owns_play = starts_play || setup.is_for_one_scenario;
        self.worlds_closed = stage.worlds_closed();
        Ok(())
    }

    fn tear_down(&mut self, stage: Backstage, play: &mut Play) {
        if std::mem::take(&mut self.owns_play)
            && stage.world().is_some()
            && let Err(error) = play.stop(stage)
        {
            stage.notify(Notice::Problem(Diagnostic::error(error.to_string())));
        }
    }

    /// Lends out the run that has steps left. Those may perform any action, so the caller takes them.
    pub fn take_unfinished(&mut self) -> Option<Run> {
        let run = self.current.take_if(|run| run.record.status == Status::Running)?;
        self.is_acting = true;
        Some(run)
    }

    pub fn put_back(&mut self, stage: Backstage, play: &mut Play, run: Run) {
        if run.record.status != Status::Running {
            self.tear_down(stage, play);
        }
        self.is_acting = false;
        self.worlds_closed = stage.worlds_closed();
        self.current = Some(run);
    }

    /// Saves the run, if its steps are over. It fails for any of `mishaps`.
    pub fn finish(&mut self, stage: Backstage, mishaps: &[Diagnostic]) {
        let Some(mut run) = self.current.take_if(|run| run.record.status != Status::Running) else { return };
        if let Some(problem) = mishaps.first() {
            run.spoil(problem);
        }
        self.ended.push_front(run.finish(stage));
        self.ended.truncate(RECORDS_KEPT);
    }
}
