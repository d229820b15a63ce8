//! Runs suites inside the running host, one test after the other, waiting on its ticks.
//!
//! The run is one rehearsal, so each test starts from the game as it stood, and nothing of it is saved.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;

use super::case::{Case, WORLD_CLOSED};
use super::load::{Loaded, load};
use super::{Direction, Report, Selection, Suite, SuiteReport, TestReport, Verdict, lines};
use crate::setup::Setup;
use crate::{Error, Provenance};

pub(crate) struct LiveRun {
    provenance: Provenance,
    root: Option<PathBuf>,
    selection: Selection,
    problems: Vec<Diagnostic>,
    names: Vec<String>,
    ahead: VecDeque<Suite>,
    /// The running suite, and the tests that it has yet to start.
    current: Option<(Loaded, VecDeque<usize>)>,
    waiting: Option<Case>,
    done: Vec<SuiteReport>,
    cancelled: bool,
    worlds_closed: u64,
}

impl LiveRun {
    /// `problems` are those beside the tests, which fail the run.
    pub fn start(
        stage: Backstage,
        setup: &Setup,
        all: &[Suite],
        selection: Selection,
        problems: Vec<Diagnostic>,
    ) -> Result<Self, Error> {
        if stage.is_rehearsing() {
            return Err(Error::Conflict("a test of another run is still waiting; `observers` shows it".into()));
        }
        let (mut ahead, mut names) = (VecDeque::new(), Vec::new());
        for suite in selection.pick(all)? {
            if suite.is_disabled || !selection.recordings_of(&suite).is_empty() {
                ahead.push_back(suite);
                continue;
            }
            let loaded = stage.without_a_trace(|| load(stage, &suite));
            if loaded.as_ref().map_or(true, |loaded| loaded.names().any(|name| selection.takes(name))) {
                ahead.push_back(suite);
            }
            if let Ok(loaded) = loaded {
                names.extend(loaded.names().map(str::to_owned));
                loaded.release(stage);
            }
        }
        if ahead.is_empty() && problems.is_empty() {
            return Err(selection.matches_nothing(names.iter().map(String::as_str)));
        }
        let provenance = setup.provenance(stage);
        let mut opening = lines::opening("run", &provenance, ahead.iter().map(|suite| suite.name.as_str()));
        if !stage.can_put_host_back() {
            opening += "; the host has declared no state, so what its own functions change cannot be put back";
        }
        crate::text::say(stage, opening);
        let (root, worlds_closed) = (setup.root.clone(), stage.worlds_closed());
        Ok(Self {
            provenance,
            root,
            selection,
            problems,
            names,
            ahead,
            current: None,
            waiting: None,
            done: Vec::new(),
            cancelled: false,
            worlds_closed,
        })
    }

    /// Of the tests that its suites declare.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Fails the test that is waiting. Those after it are skipped.
    pub fn cancel(&mut self, why: &str) {
        self.cancelled = true;
        self.waiting.iter().for_each(|case| case.cancel(why));
    }

    /// While a test waits, the whole game is its own, as it is in a headless run. So a script that fails
    /// then fails the test, unless it is only waiting for a world.
    pub fn hear(&self, stage: Backstage, problem: &Diagnostic) {
        let is_a_packs = problem.is_error() && problem.fault().is_some() && problem.pack.is_some();
        if let Some(case) = self.waiting.as_ref().filter(|_| is_a_packs && stage.is_rehearsing())
            && !problem.is_for_want_of_a_world()
        {
            case.charge(vec![problem.clone()]);
        }
    }

    /// Puts the game back as it stood, for what comes next.
    fn start_afresh(&mut self, stage: Backstage) {
        if let Err(error) = stage.rehearse() {
            self.problems.push(Diagnostic::error(error.to_string()));
            self.cancelled = true;
        }
    }

    pub fn was_cancelled(&self) -> bool {
        self.cancelled
    }

    /// Goes on until a test has to wait, or the run is over.
    pub fn advance(&mut self, stage: Backstage, mut tick: Option<Duration>) -> Option<Report> {
        if self.waiting.as_ref().is_some_and(Case::is_abandoned) {
            self.cancel("cancelled while waiting, by a forced reload or at its wall-clock deadline");
        } else if self.waiting.is_some() && !stage.is_rehearsing() {
            let has_closed = stage.worlds_closed() != self.worlds_closed;
            self.cancel(&format!(
                "cancelled while waiting: {}",
                if has_closed { WORLD_CLOSED } else { "a world was opened" }
            ));
        }
        if !stage.is_rehearsing() {
            // If the kernel has cut the last one off, `after_each` has yet to run.
            self.start_afresh(stage);
        }
        loop {
            if self.waiting.is_none() && !self.cancelled {
                self.start_afresh(stage);
            }
            let Some((suite, remaining)) = &mut self.current else {
                let Some(next) = self.ahead.pop_front() else { break };
                self.enter(stage, &next);
                continue;
            };
            let report = if let Some(mut case) = self.waiting.take() {
                tick.take().into_iter().for_each(|dt| case.tick(stage, dt));
                if case.is_waiting() {
                    self.waiting = Some(case);
                    return None;
                }
                case.finish(stage, suite)
            } else if let Some(index) = remaining.pop_front() {
                if !self.cancelled {
                    (self.waiting, tick) = (Some(Case::begin(stage, suite, index, self.root.clone(), true)), None);
                    continue;
                }
                let (reason, remedy) = ("the run was cancelled".into(), "run them again".into());
                let verdict = Verdict::Skipped { direction: Direction::SetUp, reason, remedy };
                let name = &suite.declared.tests[index].0;
                TestReport::new(&suite.name, name, verdict)
            } else {
                self.current.take().into_iter().for_each(|(suite, _)| suite.release(stage));
                continue;
            };
            self.record(stage, report);
        }
        stage.end_rehearsal();
        let report =
            Report::of(self.provenance.clone(), std::mem::take(&mut self.done), std::mem::take(&mut self.problems));
        report.conclude(stage);
        Some(report)
    }

    fn enter(&mut self, stage: Backstage, suite: &Suite) {
        self.done.push(SuiteReport::new(suite, Vec::new()));
        if suite.is_disabled {
            return self.record(stage, TestReport::disabled(suite));
        }
        if !suite.recordings.is_empty() {
            let recordings = self.selection.recordings_of(suite).into_iter();
            return recordings.for_each(|it| self.record(stage, super::replays::skipped_live(suite, it)));
        }
        match load(stage, suite) {
            Ok(loaded) => {
                let taken = loaded.names().enumerate().filter(|(_, name)| self.selection.takes(name));
                let taken = taken.map(|(index, _)| index).collect();
                if let Some(done) = self.done.last_mut() {
                    done.not_run.extend(loaded.names().filter(|name| !self.selection.takes(name)).map(str::to_owned));
                }
                self.current = Some((loaded, taken));
            }
            Err(problem) => self.record(stage, TestReport::unloaded(suite, &problem)),
        }
    }

    fn record(&mut self, stage: Backstage, report: TestReport) {
        report.notice().into_iter().for_each(|notice| stage.notify(notice));
        self.done.last_mut().into_iter().for_each(|suite| suite.tests.push(report.clone()));
    }
}
