//! The one model of a run's results. Lines, JSON, JUnit and LCOV are views of it.

use std::collections::BTreeMap;

use rekindle::{Diagnostic, Place};
use serde::Serialize;

use crate::Provenance;

/// What a run found. `Display` gives all of its lines, and serde its JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What it ran on.
    pub provenance: Provenance,
    /// Nothing failed, and it ran on the code that the files hold. Every test may have been skipped.
    pub ok: bool,
    /// What the run as a whole has shown.
    pub outcome: Outcome,
    /// Each test counts once, and a suite that did not load counts as one that failed.
    pub totals: Totals,
    /// The skipped tests, by direction.
    pub skips: Vec<SkipGroup>,
    /// In the order in which they ran.
    pub suites: Vec<SuiteReport>,
    /// Failures that belong to no test: a pack that did not load, or failed as a world opened.
    pub problems: Vec<Diagnostic>,
    /// By pack, file and line: how often the line ran. Empty unless it was asked for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub coverage: BTreeMap<String, BTreeMap<String, BTreeMap<usize, u64>>>,
    /// Of the whole run, if it was asked for.
    #[serde(skip)]
    pub profile: Option<std::sync::Arc<rekindle::extension::Profile>>,
}

/// What a run of tests or hooks has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing failed, and there was no problem beside the tests.
    Passed,
    /// Something did.
    Failed,
    /// Nothing failed, but that is no evidence: every test was skipped, say, or it ran on older code than
    /// the files hold.
    NotMeasured,
}

/// How many tests ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// They asserted something, and nothing went wrong.
    pub passed: usize,
    /// Something went wrong, or nothing was asserted.
    pub failed: usize,
    /// They said why they could not run.
    pub skipped: usize,
    /// All of them.
    pub total: usize,
}

/// The tests that were skipped in one direction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SkipGroup {
    /// Why.
    pub direction: Direction,
    /// How many.
    pub count: usize,
    /// What would run them.
    pub remedy: String,
}

/// The results of one suite.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SuiteReport {
    /// Such as `item` or `farm/crops`.
    pub name: String,
    /// From the project's root.
    pub file: String,
    /// In the order in which they are declared.
    pub tests: Vec<TestReport>,
    /// The names of those that a live run has filtered out.
    #[serde(skip)]
    pub(super) not_run: Vec<String>,
}

/// The result of one test.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// Its suite's name.
    pub suite: String,
    /// Its own.
    pub name: String,
    /// How it ended.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The assertions that it made, without those of `before_each` and `after_each`.
    pub assertions: usize,
    /// Wall time.
    pub seconds: f64,
    /// What it and the packs logged while it ran headless.
    pub output: Vec<String>,
    /// What the packs announced in it.
    pub announced: Vec<String>,
    /// The conditions that it asked for, met or not.
    #[serde(skip)]
    pub(super) wants: Vec<Direction>,
    /// It would be judged otherwise in a world.
    #[serde(skip)]
    pub(super) needs_a_world: bool,
    /// It has to start over, on packs that have loaded with this.
    #[serde(skip)]
    pub(super) setting_to_load: Option<super::settings::SettingToLoad>,
}

/// How a test ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It asserted something, and nothing went wrong.
    Passed,
    /// The first thing that went wrong.
    Failed(Failure),
    /// It said why it could not run.
    #[non_exhaustive]
    Skipped {
        /// What stood in its way.
        direction: Direction,
        /// In its own words.
        reason: String,
        /// What would run it.
        remedy: String,
    },
}

/// Why a test failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// In one sentence.
    pub message: String,
    /// Where.
    pub place: Option<Place>,
    /// A diff, help, a backtrace, and any further failures.
    pub details: Vec<String>,
}

/// What a skipped test was missing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Direction {
    /// This condition.
    Needs(String),
    /// The absence of this condition.
    NeedsNot(String),
    /// The hook with this id measures it instead.
    Hook(String),
    /// The pack with this id, which is disabled. The whole suite counts as one test.
    Pack(String),
    /// Someone's consent.
    OptIn,
    /// Something that has to be set up first.
    SetUp,
    /// No run can answer it.
    Unanswerable,
    /// It did not say.
    Unstated,
}

impl Report {
    pub(crate) fn of(provenance: Provenance, suites: Vec<SuiteReport>, problems: Vec<Diagnostic>) -> Self {
        let (mut totals, mut groups) = (Totals::default(), BTreeMap::new());
        for test in suites.iter().flat_map(|suite| &suite.tests) {
            totals.total += 1;
            match &test.verdict {
                Verdict::Passed => totals.passed += 1,
                Verdict::Failed(_) => totals.failed += 1,
                Verdict::Skipped { direction, remedy, .. } => {
                    totals.skipped += 1;
                    let group = || SkipGroup { direction: direction.clone(), count: 0, remedy: remedy.clone() };
                    groups.entry(direction.clone()).or_insert_with(group).count += 1;
                }
            }
        }
        let has_failed = totals.failed > 0 || !problems.is_empty();
        let ok = !has_failed && !provenance.is_stale();
        let outcome = if has_failed {
            Outcome::Failed
        } else if provenance.is_stale() || totals.passed == 0 {
            Outcome::NotMeasured
        } else {
            Outcome::Passed
        };
        let skips = groups.into_values().collect();
        Self { provenance, ok, outcome, totals, skips, suites, problems, coverage: BTreeMap::new(), profile: None }
    }

    /// Every test of every suite.
    pub fn tests(&self) -> impl Iterator<Item = &TestReport> {
        self.suites.iter().flat_map(|suite| &suite.tests)
    }
}

impl SuiteReport {
    pub(super) fn new(suite: &super::Suite, tests: Vec<TestReport>) -> Self {
        Self { name: suite.name.clone(), file: suite.file.path().to_owned(), tests, not_run: Vec::new() }
    }
}

impl TestReport {
    pub(super) fn new(suite: &str, name: &str, verdict: Verdict) -> Self {
        let (suite, name) = (suite.to_owned(), name.to_owned());
        Self {
            suite,
            name,
            verdict,
            assertions: 0,
            seconds: 0.0,
            output: Vec::new(),
            announced: Vec::new(),
            wants: Vec::new(),
            needs_a_world: false,
            setting_to_load: None,
        }
    }

    pub(super) fn unloaded(suite: &super::Suite, problem: &Diagnostic) -> Self {
        let mut failure = Failure::from(problem);
        failure.place.get_or_insert_with(|| suite.file.place(1, 1));
        Self::new(&suite.name, "the suite did not load", Verdict::Failed(failure))
    }

    /// It stands for all the tests of a disabled pack's suite.
    pub(super) fn disabled(suite: &super::Suite) -> Self {
        let pack = suite.pack.clone().unwrap_or_default();
        let (reason, remedy) = (format!("`{pack}` is disabled"), format!("enable `{pack}`"));
        Self::new(&suite.name, "the whole suite", Verdict::Skipped { direction: Direction::Pack(pack), reason, remedy })
    }

    /// Why it failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        if let Verdict::Failed(failure) = &self.verdict { Some(failure) } else { None }
    }
}

impl Failure {
    pub(super) fn new(message: impl Into<String>, place: Option<Place>) -> Self {
        Self { place, ..Self::from(&Diagnostic::error(message)) }
    }
}

impl From<&Diagnostic> for Failure {
    fn from(problem: &Diagnostic) -> Self {
        let helps = problem.help.iter().flat_map(|help| help.lines());
        let mut details = Vec::from_iter(helps.map(|help| format!("help: {help}")));
        if problem.backtrace.len() > 1 {
            details.extend(problem.backtrace.iter().map(|frame| format!("in {} at {}", frame.function, frame.place)));
        }
        Self { message: problem.message.clone(), place: problem.place.as_deref().cloned(), details }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_a_help_is_a_detail_of_its_own() {
        let failure = Failure::from(&Diagnostic::error("it differs\nhelp: one\ntwo"));
        assert_eq!(failure.details, ["help: one", "help: two"]);
    }
}
