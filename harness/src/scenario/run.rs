//! One run, structured or raw, from the making of its folder to the writing of its record.

use std::sync::Arc;
use std::time::Duration;

use log::Level;
use rekindle::extension::{Backstage, Cause, SourceFile};
use rekindle::{Diagnostic, Notice, Observer};
use serde_json::{Value, json};
use web_time::Instant;

use super::action::{Pending, Perform};
use super::record::{Record, Status, StepStatus};
use super::results::UnderWay;
use super::step::{Means, Miss};
use super::{Mode, Results, Scenario};
use crate::setup::{Role, Setup};
use crate::suite::{LiveRun, Suite, deadline_for};
use crate::text::{one_line, say};
use crate::ui::Screen;
use crate::{Error, Selection};

const LOG_KEPT: usize = 20_000;

pub(crate) struct Run {
    pub record: Record,
    driver: Driver,
    results: Results,
    _under_way: Option<UnderWay>,
    log: Vec<String>,
    began: Instant,
    /// How long scripts had stood still for a debugger by then.
    stood_still_before: Duration,
    /// How it has been brought to an end from outside.
    ending: Option<(Status, String)>,
    /// The first failure of a pack that belongs to no step.
    stray_failure: Option<String>,
    absent_packs: Option<String>,
}

enum Driver {
    Steps(Box<Steps>),
    Raw(Box<LiveRun>),
}

struct Steps {
    scenario: Scenario,
    screen: Result<Screen, &'static str>,
    cause: Cause,
    claim: Observer,
    clock: Duration,
    next: usize,
    /// When the step that is waiting began.
    since: Option<Duration>,
    /// The verdict that the step is waiting for.
    pending: Option<Pending>,
    /// Nobody else can start the clock again.
    is_alone: bool,
}

impl Run {
    /// `play` is the mode that the host is in.
    pub fn structured(stage: Backstage, setup: &Setup, scenario: Scenario, play: Mode) -> Result<Self, Error> {
        scenario.check_names(stage)?;
        let screen = match (scenario.mode, play) {
            (Mode::Run, _) => Err("mode `run` has no UI"),
            (_, Mode::Run) => Err("the host is playing in mode `run`, which has no UI"),
            _ => setup.screen.ok_or("this host shows scenarios no UI"),
        };
        let mode = if play == Mode::Run { play } else { scenario.mode };
        let mut record = Record::new("structured", &scenario.name, mode, setup.provenance(stage), screen.is_ok());
        record.steps = scenario.steps.iter().zip(1..).map(|(step, number)| step.record(number)).collect();
        Self::begin(stage, setup, record, ("scenario", scenario.source.clone()), || {
            Driver::Steps(Box::new(Steps {
                claim: stage.observe("scenario", &scenario.name, deadline_for(scenario.timeout)),
                cause: stage.cause(None),
                scenario,
                screen,
                clock: Duration::ZERO,
                next: 0,
                since: None,
                pending: None,
                is_alone: !matches!(setup.role, Role::Live),
            }))
        })
    }

    pub fn raw(stage: Backstage, setup: &Setup, code: &str, play: Mode) -> Result<Self, Error> {
        let suite = Suite {
            name: "raw".into(),
            file: Arc::new(SourceFile::new("raw test", code)),
            pack: None,
            is_disabled: false,
            recordings: Vec::new(),
        };
        let nothing = |_| Error::Request("the code declares no test\nhelp: write `test(\"name\", |t| { … });`".into());
        let tests = LiveRun::start(stage, setup, &[suite], Selection::default(), Vec::new()).map_err(nothing)?;
        let name = match tests.names() {
            [] => "a suite that does not load".into(),
            [only] => only.clone(),
            [first, others @ ..] => format!("{first}, and {} more", others.len()),
        };
        let record = Record::new("raw", &name, play, setup.provenance(stage), false);
        Self::begin(stage, setup, record, ("code", code.into()), || Driver::Raw(tests.into()))
    }

    fn begin(
        stage: Backstage,
        setup: &Setup,
        mut record: Record,
        (key, source): (&str, Value),
        driver: impl FnOnce() -> Driver,
    ) -> Result<Self, Error> {
        let homeless = || Error::Conflict("a kernel without a project has nowhere to save a run".into());
        let results = Results::of(stage.root().ok_or_else(homeless)?);
        // A headless run in a new world is replayed exactly by starting anew.
        let is_new = !matches!(setup.role, Role::Live) && stage.world() == Some(None);
        let packs =
            Vec::from_iter(stage.status().packs.iter().map(|pack| json!({ "id": pack.id, "version": pack.version })));
        let context = json!({
            key: source,
            "provenance": record.provenance,
            "packs": packs,
            "seed": stage.seed(),
            "world": stage.world().flatten(),
            "world_state": (!is_new).then(|| stage.export_world().ok()),
        });
        let (id, _under_way) = results.begin(&record.name, &context)?;
        record.id = id;
        record.count();
        say(stage, format!("playing \"{}\": {}", one_line(&record.name), record.provenance));
        let (driver, began) = (driver(), Instant::now());
        Ok(Self {
            record,
            driver,
            results,
            _under_way,
            log: Vec::new(),
            began,
            stood_still_before: stage.time_stood_still(),
            ending: None,
            stray_failure: None,
            absent_packs: absent_packs(stage),
        })
    }

    /// Keeps the run from passing, because of a failure that belongs to none of its steps.
    pub fn spoil(&mut self, problem: &Diagnostic) {
        self.stray_failure.get_or_insert_with(|| handler_failed(problem));
    }

    pub fn hear(&mut self, notice: &Notice) {
        if let (Notice::Problem(problem), Driver::Steps(_)) = (notice, &self.driver)
            && problem.is_error()
            && problem.pack.is_some()
        {
            self.spoil(problem);
        }
        if self.log.len() < LOG_KEPT {
            self.log.push(format!("{:8.3} {notice}", self.began.elapsed().as_secs_f64()));
        }
    }

    pub fn cancel(&mut self, why: &str) {
        self.ending.get_or_insert((Status::Cancelled, why.to_owned()));
        if let Driver::Raw(tests) = &mut self.driver {
            tests.cancel(why);
        }
    }

    /// Goes on until a step has to wait. Once that is over, the record has its status.
    pub fn advance(&mut self, stage: Backstage, tick: Option<Duration>, perform: Perform) {
        self.record.wall_seconds = self.began.elapsed().as_secs_f64();
        let is_over = match &mut self.driver {
            Driver::Raw(tests) => {
                self.record.seconds += tick.unwrap_or_default().as_secs_f64();
                let report = tests.advance(stage, tick);
                if tests.was_cancelled() {
                    self.ending.get_or_insert((Status::Cancelled, "its observer was cancelled".into()));
                }
                report.inspect(|report| self.record.adopt(report)).is_some()
            }
            Driver::Steps(steps) => {
                self.ending = self
                    .ending
                    .take()
                    .or_else(|| steps.interruption(self.began + (stage.time_stood_still() - self.stood_still_before)));
                if steps.scenario.steps.get(steps.next).is_some_and(|step| step.optional) {
                    // What failed between its attempts is not the optional step's to excuse.
                    let failure = steps.cause.take_failures().first().map(handler_failed);
                    self.stray_failure = self.stray_failure.take().or(failure);
                }
                let waiting = steps.since.map(|_| steps.next);
                let is_done = self.ending.is_none() && steps.advance(stage, tick, perform, &mut self.record);
                if !is_done && steps.is_alone && stage.is_paused() && waiting == Some(steps.next) {
                    let why = format!("step {} waits for the clock, which is paused", steps.next + 1);
                    self.ending.get_or_insert((Status::TimedOut, why));
                }
                if !is_done && steps.clock >= steps.scenario.timeout {
                    let timeout = steps.scenario.timeout.as_secs_f64();
                    self.ending.get_or_insert((Status::TimedOut, format!("{timeout} s passed on the host's clock")));
                }
                if !is_done && self.ending.is_none() {
                    return self.record.count();
                }
                steps.since.iter().for_each(|_| self.record.steps[steps.next].status = StepStatus::Interrupted);
                stage.release(&steps.cause);
                true
            }
        };
        if is_over {
            self.record.count();
            (self.record.status, self.record.reason) =
                self.ending.take().map_or_else(|| self.record.judge(), |(status, why)| (status, Some(why)));
        }
    }

    /// Saves the run, and says how it ended.
    pub fn finish(mut self, stage: Backstage) -> Record {
        let flaws = Vec::from_iter(self.absent_packs.take().into_iter().chain(self.stray_failure.take()));
        if matches!(self.record.status, Status::Passed | Status::InsufficientEvidence) && !flaws.is_empty() {
            (self.record.status, self.record.reason) = (Status::Failed, Some(flaws.join("; ")));
        }
        let level = if self.record.status == Status::Passed { Level::Info } else { Level::Error };
        self.hear(&Notice::line(level, self.record.to_string()));
        let saved = self.results.finish(&self.record, &self.log);
        let place =
            saved.as_ref().map(|()| format!("\n  saved in .rekindle/results/{}", self.record.id)).unwrap_or_default();
        stage.notify(Notice::line(level, format!("{}{place}", self.record)));
        saved.unwrap_or_else(|error| stage.notify(Notice::Problem(Diagnostic::error(error.to_string()))));
        self.record
    }
}

/// What holds without one of the project's packs says little about the game that has them all.
fn absent_packs(stage: Backstage) -> Option<String> {
    let status = stage.status();
    let sitting_out = status.packs.into_iter().filter(|pack| pack.sitting_out).map(|pack| pack.id);
    let absent = Vec::from_iter(status.left_out.into_iter().chain(sitting_out));
    (!absent.is_empty()).then(|| format!("these packs did not load, or sit out in this world: {}", absent.join(", ")))
}

fn handler_failed(problem: &Diagnostic) -> String {
    let place = problem.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
    let what = if problem.pack.is_some() { "a handler" } else { "something" };
    format!("{what} failed: {}{place}", problem.message)
}

impl Steps {
    fn interruption(&self, began: Instant) -> Option<(Status, String)> {
        let deadline = deadline_for(self.scenario.timeout) - Duration::from_secs(1);
        if began.elapsed() >= deadline {
            Some((Status::TimedOut, format!("{} s of wall time passed", deadline.as_secs())))
        } else {
            (!self.claim.is_alive()).then(|| (Status::Cancelled, "a forced reload cancelled it".into()))
        }
    }

    /// Says whether the last step, or a required one that failed, is behind it.
    fn advance(&mut self, stage: Backstage, tick: Option<Duration>, perform: Perform, record: &mut Record) -> bool {
        if self.since.is_some() {
            let Some(dt) = tick.or(self.pending.as_ref().map(|_| Duration::ZERO)) else { return false };
            self.clock += dt;
            record.seconds = self.clock.as_secs_f64();
        }
        self.claim.expect_end_within(self.scenario.timeout.saturating_sub(self.clock));
        while let Some(step) = self.scenario.steps.get(self.next) {
            let entry = &mut record.steps[self.next];
            let means = &mut Means { stage, screen: self.screen, perform, pending: &mut self.pending };
            let waited = self.clock - *self.since.get_or_insert(self.clock);
            let mut result = stage.because_of(&self.cause, || step.attempt(means, waited, &mut entry.observed));
            if let Some(problem) = self.cause.take_failures().first() {
                result = Err(Miss::Failed(handler_failed(problem)));
            }
            entry.seconds = waited.as_secs_f64();
            (entry.status, entry.error) = match result {
                Ok(()) => (StepStatus::Passed, None),
                Err(Miss::NotYet(_)) if waited < step.patience() || self.pending.is_some() => return false,
                Err(Miss::NotYet(why) | Miss::Failed(why)) => (StepStatus::Failed, Some(why.replace("\nhelp: ", "; "))),
                Err(Miss::Unobservable(why)) => (StepStatus::Unobservable, Some(why.replace("\nhelp: ", "; "))),
            };
            say(stage, entry.to_string());
            (self.next, self.since, self.pending) = (self.next + 1, None, None);
            if entry.status == StepStatus::Failed && !step.optional {
                break;
            }
        }
        true
    }
}
