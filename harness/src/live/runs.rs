//! The scenario that is running in this host, and those that have.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rekindle::extension::Backstage;
use rekindle::{Diagnostic, Notice};
use serde_json::Value;

use super::Live;
use crate::harness::Role;
use crate::scenario::{Record, Replay, Run, Scenario, Status};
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
        self.current.iter_mut().for_each(|run| run.hear(notice));
    }

    pub fn world_closed(&mut self, stage: Backstage) {
        if stage.worlds_closed() != self.worlds_closed {
            self.owns_play = false;
            self.current.iter_mut().for_each(|run| run.cancel(WORLD_CLOSED));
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

impl Live {
    /// Returns the run's id.
    pub(super) fn start_run(&mut self, stage: Backstage, wanted: Wanted, key: Option<String>) -> Result<String, Error> {
        if key.as_ref().is_some_and(|key| key.len() > LONGEST_KEY) {
            return Err(Error::Request(format!("an idempotency key may have {LONGEST_KEY} bytes")));
        } else if let Some(id) = key.as_ref().and_then(|key| self.runs.by_key.get(key)) {
            return Ok(id.clone());
        } else if self.runs.current.is_some() || self.runs.is_acting {
            let id = self.runs.running().unwrap_or("a scenario");
            return Err(Error::Conflict(format!("{id} is still running, and a host plays one at a time")));
        }
        let run = match wanted {
            Wanted::Scenario(source) => {
                let (scenario, replay) = Scenario::parse(source)?;
                self.prepare(stage, scenario.mode, replay)?;
                Run::structured(stage, &self.setup, scenario, self.play.mode)
            }
            Wanted::Raw(code) => {
                self.prepare(stage, Mode::Play, Replay::default())?;
                Run::raw(stage, &self.setup, &code, self.play.mode)
            }
        };
        let run = run.inspect_err(|_| self.tear_down(stage))?;
        let id = run.record.id.clone();
        self.runs.by_key.extend(key.map(|key| (key, id.clone())));
        self.runs.ids.push(id.clone());
        self.runs.current = Some(run);
        Ok(id)
    }

    /// Starts play, if a live host is stopped, or puts a replay's world in place.
    fn prepare(&mut self, stage: Backstage, mode: Mode, replay: Replay) -> Result<(), Error> {
        let is_live = matches!(self.setup.role, Role::Live);
        if replay.world_state.is_some() && is_live && stage.world().is_some() {
            return Err(Error::Conflict("a replay brings its own world: stop play first".into()));
        }
        replay.seed.filter(|seed| *seed != stage.seed()).into_iter().for_each(|seed| stage.reseed(seed));
        let starts_play = is_live && stage.world().is_none();
        if replay.world_state.is_some() || starts_play {
            stage.restore_world(replay.world_state.unwrap_or_default())?;
            stage.set_paused(false);
            (self.play.mode, self.play.is_for_a_run) = (mode, true);
        }
        (self.runs.owns_play, self.runs.worlds_closed) = (starts_play, stage.worlds_closed());
        Ok(())
    }

    fn tear_down(&mut self, stage: Backstage) {
        if std::mem::take(&mut self.runs.owns_play) && stage.world().is_some() {
            self.play
                .stop(stage)
                .unwrap_or_else(|error| stage.notify(Notice::Problem(Diagnostic::error(error.to_string()))));
        }
    }

    pub(super) fn advance_run(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) {
        let Some(mut run) = self.runs.current.take() else { return };
        // A run ends one turn after its verdict, when its log has heard what its last steps said.
        if run.record.status == Status::Running {
            cancellation.into_iter().for_each(|why| run.cancel(why));
            self.runs.is_acting = true;
            run.advance(stage, tick, &mut |line, reply| {
                self.perform_named(stage, line, reply).map_err(|error| error.to_string())
            });
            (self.runs.is_acting, self.runs.worlds_closed) = (false, stage.worlds_closed());
            if cancellation.is_none() {
                self.runs.current = Some(run);
                return;
            }
        }
        self.runs.ended.push_front(run.finish(stage));
        self.runs.ended.truncate(RECORDS_KEPT);
        self.tear_down(stage);
    }
}
