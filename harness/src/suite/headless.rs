//! Runs suites on a twin of the kernel: fresh pack variables for each suite, and a fresh host,
//! world and store for each test.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::Receiver;
use rekindle::extension::{Backstage, Blueprint, Twin};
use rekindle::{Diagnostic, Notice, SavedWorld};

use super::case::Case;
use super::load::{Loaded, load};
use super::misplaced::misplaced_suites;
use super::{
    Report, Selection, Suite, SuiteReport, TestReport, discover_with_disabled, lines, problems_of_packs, replays,
};
use crate::pauses::Want;
use crate::setup::{Setup, run_tools};
use crate::{Error, Provenance};

const OUTPUT_KEPT: usize = 200;

/// A project's suites, ready to be run headless. [`Harness::tests`](crate::Harness::tests) makes one.
#[derive(Clone)]
pub struct Tests {
    setup: Setup,
    blueprint: Blueprint,
    provenance: Provenance,
    pub(super) suites: Vec<Suite>,
    /// Why packs did not load.
    pub(super) problems: Vec<Diagnostic>,
    /// One for each suite that lies where it is not run.
    pub(super) misplaced: Vec<Diagnostic>,
    pub(super) cancelled: Arc<AtomicBool>,
}

/// What a run tells as it goes.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The line that opens the run, and how many tests it has.
    Began(&'a str, usize),
    /// A script has logged something, or a pack has failed outside any test.
    Said(&'a Notice),
    /// A test has its verdict.
    Judged(&'a TestReport),
}

/// The tests that a run would make. `Display` gives a line for each.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// Each suite's name, and the names of its tests. One that does not load has none.
    pub suites: Vec<(String, Vec<String>)>,
    /// Why packs or suites do not load.
    pub problems: Vec<Diagnostic>,
}

pub(super) struct Run<'a> {
    tests: &'a Tests,
    pub selection: &'a Selection,
    blueprint: Blueprint,
    pub twin: Twin,
    notices: Receiver<Notice>,
    problems: Vec<Diagnostic>,
    progress: &'a mut dyn FnMut(Progress),
}

/// A suite with the names of its tests, or why it does not load.
type Listed = (Suite, Result<Vec<String>, Box<Diagnostic>>);

impl Tests {
    pub(crate) fn of(stage: Backstage, setup: Setup) -> Self {
        let (provenance, suites) = (setup.provenance(stage), discover_with_disabled(stage));
        let (problems, misplaced) = (problems_of_packs(stage), misplaced_suites(stage, &suites));
        Self { setup, blueprint: stage.blueprint(), provenance, suites, problems, misplaced, cancelled: Arc::default() }
    }

    /// Adds what else went wrong while the project was loaded.
    pub(crate) fn with_problems(mut self, problems: &[Diagnostic]) -> Self {
        for problem in problems {
            if !self.problems.contains(problem) {
                self.problems.push(problem.clone());
            }
        }
        self
    }

    fn all_problems(&self) -> Vec<Diagnostic> {
        [&self.problems[..], &self.misplaced].concat()
    }

    /// Why packs did not load. Any such problem fails every run.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.problems
    }

    /// The selected tests, without running any.
    ///
    /// # Errors
    /// A suite is unknown, or nothing matches.
    pub fn list(&self, selection: &Selection) -> Result<Listing, Error> {
        let mut listing = Listing { suites: Vec::new(), problems: self.all_problems() };
        for (suite, tests) in self.survey(selection)?.into_iter().filter(|(suite, _)| !suite.is_disabled) {
            listing
                .suites
                .push((suite.name, tests.map_err(|problem| listing.problems.push(*problem)).unwrap_or_default()));
        }
        Ok(listing)
    }

    /// Runs the selected tests without a world and then, those that need one, with one.
    ///
    /// # Errors
    /// A suite is unknown, or nothing matches.
    pub fn run(&self, selection: &Selection, mut progress: impl FnMut(Progress)) -> Result<Report, Error> {
        let listed = self.survey(selection)?;
        let total = listed.iter().map(|(_, tests)| tests.as_ref().map_or(1, Vec::len)).sum();
        let opening = lines::opening("run", &self.provenance, listed.iter().map(|(suite, _)| suite.name.as_str()));
        progress(Progress::Began(&opening, total));
        for problem in &self.misplaced {
            progress(Progress::Said(&Notice::Problem(problem.clone())));
        }

        let (sender, notices) = crossbeam_channel::unbounded();
        let blueprint =
            if selection.coverage { self.blueprint.clone().with_coverage() } else { self.blueprint.clone() };
        let (twin, problems) = (blueprint.clone().start(move |notice| drop(sender.send(notice))), self.all_problems());
        if let Some(debugger) = &self.setup.launched_by {
            twin.enter(&mut (), |stage| debugger.watch(stage));
        }
        if selection.profile {
            twin.enter(&mut (), |stage| stage.start_profile());
        }
        let mut run = Run { tests: self, selection, blueprint, twin, notices, problems, progress: &mut progress };
        let suites = listed.iter().map(|(suite, _)| SuiteReport::new(suite, run.suite(suite))).collect();
        let profile = run.twin.enter(&mut (), |stage| stage.finish_profile()).map(Arc::new);
        Ok(Report {
            coverage: coverage(&run.twin),
            profile,
            ..Report::of(self.provenance.clone(), suites, run.problems)
        })
    }

    fn survey(&self, selection: &Selection) -> Result<Vec<Listed>, Error> {
        let suites = selection.pick(&self.suites)?;
        let twin = self.blueprint.clone().start(drop);
        let names = |stage: Backstage, suite: &Suite| {
            if suite.is_disabled {
                return Ok(vec![TestReport::disabled(suite).name]);
            } else if !suite.recordings.is_empty() {
                return Ok(suite.recordings.iter().map(|it| replays::name_of(it).to_owned()).collect());
            }
            let loaded = load(stage, suite)?;
            let names: Vec<String> = loaded.names().map(str::to_owned).collect();
            loaded.release(stage);
            Ok(names)
        };
        let list = |stage: Backstage| suites.iter().map(|suite| (suite.clone(), names(stage, suite))).collect();
        let mut listed: Vec<Listed> = twin.enter(&mut *(self.setup.fresh)(), list);
        let nothing = selection.matches_nothing(listed.iter().flat_map(|it| it.1.iter().flatten()).map(String::as_str));
        listed
            .iter_mut()
            .filter(|it| !it.0.is_disabled)
            .flat_map(|it| &mut it.1)
            .for_each(|names| names.retain(|name| selection.takes(name)));
        listed.retain(|(_, names)| !names.as_ref().is_ok_and(Vec::is_empty));
        if listed.is_empty() && self.all_problems().is_empty() {
            return Err(nothing);
        }
        match selection.shard {
            Some((part, parts)) if (1..=parts).contains(&part) => {
                Ok(listed.into_iter().skip(part - 1).step_by(parts).collect())
            }
            Some((part, parts)) => Err(Error::Request(format!("there is no shard {part}/{parts}: they count from 1"))),
            None => Ok(listed),
        }
    }
}

impl Run<'_> {
    fn suite(&mut self, suite: &Suite) -> Vec<TestReport> {
        if suite.is_disabled {
            let report = TestReport::disabled(suite);
            (self.progress)(Progress::Judged(&report));
            return vec![report];
        } else if !suite.recordings.is_empty() {
            return self.replays(suite);
        }
        let (mut judged, mut wanted) = (Vec::new(), None::<Vec<usize>>);
        let mut for_other_settings = Vec::new();
        'passes: while wanted.as_ref().is_none_or(|wanted| !wanted.is_empty()) && !self.tests.cancelled.load(Relaxed) {
            self.twin.reset();
            let Some(mut loaded) = self.load_or_report(suite, None, &mut judged) else { break };
            let (with_world, mut again) = (wanted.is_some(), Vec::new());
            let names = Vec::from_iter(loaded.names().map(str::to_owned));
            for (index, name) in names.iter().enumerate() {
                let is_wanted = wanted.as_ref().is_none_or(|wanted| wanted.binary_search(&index).is_ok());
                if !is_wanted || !self.selection.takes(name) || self.tests.cancelled.load(Relaxed) {
                    continue;
                }
                match self.test(&loaded, index, with_world) {
                    report if report.setting_to_load.is_some() => for_other_settings.push((index, report)),
                    report if report.needs_a_world && !with_world && !self.selection.no_world => again.push(index),
                    report => {
                        (self.progress)(Progress::Judged(&report));
                        judged.push((index, report));
                    }
                }
                if self.twin.has_other_choices() {
                    self.twin.enter(&mut (), |stage| loaded.release(stage));
                    self.twin.load_afresh();
                    let Some(afresh) = self.load_or_report(suite, Some(&names), &mut judged) else { break 'passes };
                    loaded = afresh;
                }
            }
            self.twin.enter(&mut (), |stage| loaded.release(stage));
            wanted = Some(again);
        }
        for (index, first_try) in for_other_settings {
            let report = self.test_with_settings(suite, index, first_try);
            (self.progress)(Progress::Judged(&report));
            judged.push((index, report));
        }
        judged.sort_by_key(|(index, _)| *index);
        judged.into_iter().map(|(_, report)| report).collect()
    }

    /// If it has been loaded before, it has to declare the same `names`.
    fn load_or_report(
        &mut self,
        suite: &Suite,
        names: Option<&[String]>,
        judged: &mut Vec<(usize, TestReport)>,
    ) -> Option<Loaded> {
        let loaded = self.load(suite);
        self.hear(&mut Vec::new());
        let problem = match loaded {
            Ok(loaded) if names.is_none_or(|names| loaded.names().eq(names)) => return Some(loaded),
            Ok(_) => Diagnostic::error("loaded again, the suite declares other tests"),
            Err(problem) => *problem,
        };
        let report = TestReport::unloaded(suite, &problem);
        (self.progress)(Progress::Judged(&report));
        judged.push((usize::MAX, report));
        None
    }

    fn replays(&mut self, suite: &Suite) -> Vec<TestReport> {
        let (tests, recordings) = (self.tests, self.selection.recordings_of(suite).into_iter());
        let judge = |recording| replays::judge(&tests.setup, &self.blueprint, suite, recording);
        let judged = recordings.take_while(|_| !tests.cancelled.load(Relaxed)).map(judge);
        judged.inspect(|report| (self.progress)(Progress::Judged(report))).collect()
    }

    /// With the tools, whose actions its tests may perform.
    pub fn load(&self, suite: &Suite) -> Result<Loaded, Box<Diagnostic>> {
        self.twin.enter(&mut *self.fresh_host(), |stage| {
            let tools = Vec::from_iter(run_tools(stage).into_iter().flatten());
            // A cheat that runs by itself would have the tests judge a game that no player gets.
            tools.iter().for_each(|tool| stage.keep_only_actions(tool));
            // What they say, or why they do not load, was told when the project loaded.
            self.notices.try_iter().for_each(drop);
            load(stage, suite).map(|loaded| loaded.with_tools(tools))
        })
    }

    pub fn fresh_host(&self) -> Box<dyn Any> {
        (self.tests.setup.fresh)()
    }

    pub fn test(&mut self, suite: &Loaded, index: usize, mut with_world: bool) -> TestReport {
        let (mut host, mut output) = ((self.tests.setup.fresh)(), Vec::new());
        self.twin.rewind();
        self.twin.enter(&mut (), |stage| stage.keep_announcements());
        if with_world {
            let opened = self.twin.enter(&mut *host, |stage| stage.open_world(None));
            let failures = self.hear(&mut output);
            for problem in failures.into_iter().chain(opened.err().map(|error| Diagnostic::error(error.to_string()))) {
                if !self.problems.contains(&problem) {
                    (self.progress)(Progress::Said(&Notice::Problem(problem.clone())));
                    self.problems.push(problem);
                }
            }
        }
        let (root, mut tools) = (self.tests.setup.root.clone(), Vec::new());
        let mut case = self.twin.enter(&mut *host, |stage| Case::begin(stage, suite, index, root, false));
        loop {
            // Packs that tick without a world are only waiting for one.
            let mut failures = self.hear(&mut output);
            failures.retain(|problem| with_world || !problem.is_for_want_of_a_world());
            case.charge(failures);
            if !case.is_waiting() {
                break;
            } else if case.is_abandoned() || self.tests.cancelled.load(Relaxed) {
                case.cancel("the test was still waiting at its wall-clock deadline");
            } else if let Some(Want::Restart(saved)) = case.want() {
                with_world = true;
                if let Err(error) = self.restart(&mut host, saved.clone()) {
                    case.cancel(&format!("the world did not open again: {error}"));
                }
                case.charge(self.hear(&mut output));
                self.twin.enter(&mut *host, |stage| {
                    case.charge_losses(stage.take_unhandled_losses());
                    case.go_on(stage);
                });
            } else if let Some(Want::Replay(recording)) = case.want() {
                let (recording, setup) = (recording.clone(), &self.tests.setup);
                (with_world, host) = (true, self.fresh_host());
                case.release_the_code();
                self.twin.play(&mut *host, &recording, |stage| tools.extend(crate::replay::equip(stage, setup)));
                case.charge(self.hear(&mut output));
                self.twin.enter(&mut *host, |stage| case.go_on(stage));
            } else {
                self.twin.enter(&mut *host, |stage| {
                    let tick = stage.tick_length();
                    let dt = if let Some(Want::Time(left)) = case.want() { tick.min(*left) } else { tick };
                    stage.advance(dt);
                    case.tick(stage, dt);
                });
            }
        }
        let mut report = self.twin.enter(&mut *host, |stage| case.finish(stage, suite));
        self.hear(&mut output);
        report.output = output;
        report
    }

    /// Quits, and starts a fresh host and fresh packs on `other`, or else on the world as it was left.
    fn restart(&self, host: &mut Box<dyn Any>, other: Option<SavedWorld>) -> Result<(), rekindle::Error> {
        let saved = self.twin.enter(&mut **host, |stage| match other {
            Some(other) => stage.close_world().map(|()| other),
            None => stage.close_and_export_world(),
        })?;
        self.twin.reset();
        *host = self.fresh_host();
        self.twin.enter(&mut **host, |stage| stage.restore_world(saved))
    }

    /// Passes on what the twin has logged, and returns the failures that it has reported.
    fn hear(&mut self, output: &mut Vec<String>) -> Vec<Diagnostic> {
        let mut failures = Vec::new();
        for notice in self.notices.try_iter() {
            match notice {
                Notice::Problem(problem) if problem.is_error() => failures.push(problem),
                notice => {
                    output.extend((output.len() < OUTPUT_KEPT).then(|| notice.to_string()));
                    (self.progress)(Progress::Said(&notice));
                }
            }
        }
        failures
    }
}

impl std::fmt::Debug for Tests {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.suites.iter().map(|suite| &suite.name)).finish()
    }
}

/// In std's maps, since hosts read the report.
fn coverage(twin: &Twin) -> BTreeMap<String, BTreeMap<String, BTreeMap<usize, u64>>> {
    let of_file = |(file, lines)| (file, BTreeMap::from_iter(lines));
    twin.coverage().into_iter().map(|(pack, files)| (pack, files.into_iter().map(of_file).collect())).collect()
}
