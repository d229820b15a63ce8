//! Runs suites inside the running host, one test after the other, waiting on its ticks.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;

use super::case::{Case, WORLD_CLOSED};
use super::load::{Loaded, load};
use super::{Direction, Report, Selection, Suite, SuiteReport, TestReport, Verdict, lines};
use crate::harness::Setup;
use crate::{Error, Provenance};

pub(crate) struct LiveRun {
    provenance: Provenance,
    root: Option<PathBuf>,
    selection: Selection,
    problems: Vec<Diagnostic>,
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
        let (mut ahead, mut names) = (VecDeque::new(), Vec::new());
        for suite in selection.pick(all)? {
            let loaded = load(stage, &suite);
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
        crate::text::say(stage, lines::opening("run", &provenance, ahead.iter().map(|suite| suite.name.as_str())));
        let (root, worlds_closed) = (setup.root.clone(), stage.worlds_closed());
        Ok(Self {
            provenance,
            root,
            selection,
            problems,
            ahead,
            current: None,
            waiting: None,
            done: Vec::new(),
            cancelled: false,
            worlds_closed,
        })
    }

    /// Fails the test that is waiting. Those after it are skipped.
    pub fn cancel(&mut self, why: &str) {
        self.cancelled = true;
        self.waiting.iter().for_each(|case| case.cancel(why));
    }

    pub fn was_cancelled(&self) -> bool {
        self.cancelled
    }

    /// Goes on until a test has to wait, or the run is over.
    pub fn advance(&mut self, stage: Backstage, mut tick: Option<Duration>) -> Option<Report> {
        if self.waiting.as_ref().is_some_and(Case::is_abandoned) {
            self.cancel("cancelled while waiting, by a forced reload or at its wall-clock deadline");
        } else if self.waiting.is_some() && stage.worlds_closed() != self.worlds_closed {
            self.cancel(&format!("cancelled while waiting: {WORLD_CLOSED}"));
        }
        loop {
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
                TestReport::new(&suite.name, &suite.declared.tests[index].0, verdict)
            } else {
                self.current.take().into_iter().for_each(|(suite, _)| _ = suite.release(stage));
                continue;
            };
            self.record(stage, report);
        }
        let report =
            Report::new(self.provenance.clone(), std::mem::take(&mut self.done), std::mem::take(&mut self.problems));
        report.conclude(stage);
        Some(report)
    }

    fn enter(&mut self, stage: Backstage, suite: &Suite) {
        self.done.push(SuiteReport::new(suite, Vec::new()));
        match load(stage, suite) {
            Ok(loaded) => {
                let taken = loaded.names().enumerate().filter(|(_, name)| self.selection.takes(name));
                let taken = taken.map(|(index, _)| index).collect();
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
