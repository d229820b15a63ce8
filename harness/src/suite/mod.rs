//! Rhai test suites: finding them, running them live or headless, and the one model of results.
//!
//! A verdict is kept in Rust, beside the script, so nothing that a script catches can change it.

mod assertions;
mod case;
mod compare;
mod failing;
mod headless;
mod lines;
mod live;
mod load;
mod misplaced;
mod replays;
mod report;
mod rerun;
mod settings;
mod story;
mod trials;
mod views;

use std::sync::Arc;

use rekindle::extension::{Backstage, SourceFile, unknown};
use rekindle::{Diagnostic, Status};

pub(crate) use case::{WORLD_CLOSED, deadline_for};
pub(crate) use failing::FailingTests;
pub use headless::{Listing, Progress, Tests};
pub(crate) use live::LiveRun;
pub(crate) use load::{functions, load};
pub use report::{Direction, Failure, Outcome, Report, SkipGroup, SuiteReport, TestReport, Totals, Verdict};
pub(crate) use rerun::Reruns;
pub(crate) use trials::cargo_test;

use crate::Error;

const UNITS: &str = "harness/units/";
const CASES: &str = "harness/cases/";

/// Which tests to run, and how. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Suites, or packs for all of theirs. None means all.
    pub suites: Vec<String>,
    /// Only tests whose name holds this text.
    pub filter: Option<String>,
    /// Leaves out the second pass, so that tests which need a world are skipped.
    pub no_world: bool,
    /// The part to run, counted from 1, and the number of parts. A suite is never split.
    pub shard: Option<(usize, usize)>,
    /// Counts how often each line of the packs runs.
    pub coverage: bool,
    /// Times each function of the scripts.
    pub profile: bool,
}

/// A file in one of the test folders. One that declares no test is a helper for the others.
#[derive(Clone)]
pub(crate) struct Suite {
    pub name: String,
    pub file: Arc<SourceFile>,
    pub pack: Option<String>,
    /// Its pack is, so it cannot be loaded, and is skipped whole.
    pub is_disabled: bool,
    /// If it has any, they are its tests, and it has no script. They are files in `harness/replays/`.
    pub recordings: Vec<String>,
}

impl Suite {
    pub fn is_unit(&self) -> bool {
        self.file.path().starts_with(UNITS)
    }
}

/// A script's path without its `.rhai`, however that is capitalised.
fn stem(path: &str) -> Option<&str> {
    path.rsplit_once('.').filter(|(_, extension)| extension.eq_ignore_ascii_case("rhai")).map(|(stem, _)| stem)
}

/// Whether a file is in one of the folders for suites, the project's or a pack's.
pub(crate) fn may_be_a_suite(path: &str) -> bool {
    let is_a_packs = path.contains("/tests/") && !path.starts_with("harness/") && !path.starts_with("hooks/");
    stem(path).is_some() && (path.starts_with(CASES) || path.starts_with(UNITS) || is_a_packs)
}

/// Why packs did not load. The problems of changes that are held back are not the running code's.
fn problems_of_packs(stage: Backstage) -> Vec<Diagnostic> {
    let status = stage.status();
    errors_of(&status, |pack| status.left_out.contains(pack))
}

/// What fails any live run, whatever its tests do. A pack that sits out runs no handler, so its tests could not fail.
pub(crate) fn problems_of_the_running_game(stage: Backstage) -> Vec<Diagnostic> {
    let status = stage.status();
    let sits_out = |id: &String| status.packs.iter().any(|pack| pack.id == *id && pack.sitting_out);
    let of_packs = errors_of(&status, |pack| status.left_out.contains(pack) || sits_out(pack));
    [of_packs, misplaced::misplaced_suites(stage, &discover(stage))].concat()
}

/// Those of the packs that are out, and those of no pack.
fn errors_of(status: &Status, is_out: impl Fn(&String) -> bool) -> Vec<Diagnostic> {
    let counts = |problem: &&Diagnostic| problem.is_error() && problem.pack.as_ref().is_none_or(&is_out);
    status.problems.iter().filter(counts).cloned().collect()
}

/// By name.
fn suites_in(stage: Backstage, folder: &str, pack: Option<&str>) -> Vec<Suite> {
    let suite = |file: Arc<SourceFile>| {
        let stem = stem(&file.path()[folder.len()..])?;
        let name = pack.map_or_else(|| stem.to_owned(), |pack| format!("{pack}/{stem}"));
        Some(Suite { name, file, pack: pack.map(str::to_owned), is_disabled: false, recordings: Vec::new() })
    };
    let mut suites: Vec<Suite> = stage.files(folder).into_iter().filter_map(suite).collect();
    suites.sort_by(|one, other| one.name.cmp(&other.name));
    suites
}

/// What a run has to account for: all that [`discover`] finds, and then the suites of disabled packs.
pub(crate) fn discover_with_disabled(stage: Backstage) -> Vec<Suite> {
    let (mut suites, enabled) = (discover(stage), stage.pack_folders());
    for (folder, id) in stage.loaded().folders().filter(|(_, id)| !enabled.iter().any(|(it, _)| **it == **id)) {
        for suite in suites_in(stage, &format!("{folder}/tests/"), Some(&id)) {
            // A pack may be installed in several versions.
            if misplaced::line_of_first_test(&suite.file).is_some() && !suites.iter().any(|it| it.name == suite.name) {
                suites.push(Suite { is_disabled: true, ..suite });
            }
        }
    }
    suites
}

/// The project's suites by name, and then the enabled packs' in load order.
pub(crate) fn discover(stage: Backstage) -> Vec<Suite> {
    let within = |folder: &str, pack: Option<&str>| suites_in(stage, folder, pack);
    let mut suites = within(CASES, None);
    for mut unit in within(UNITS, None) {
        if suites.iter().any(|case| case.name == unit.name) {
            unit.name.insert_str(0, "units/");
        }
        suites.push(unit);
    }
    suites.extend(replays::discover(stage, &suites));
    suites.sort_by(|one, other| one.name.cmp(&other.name));
    suites.extend(stage.pack_folders().iter().flat_map(|(id, folder)| within(&format!("{folder}/tests/"), Some(id))));
    suites
}

impl Selection {
    pub(crate) fn pick(&self, all: &[Suite]) -> Result<Vec<Suite>, Error> {
        let is_suite = |name: &str| all.iter().any(|suite| suite.name == name);
        let means = |name: &str, suite: &Suite| {
            suite.name == name || suite.file.path() == name || !is_suite(name) && suite.pack.as_deref() == Some(name)
        };
        if let Some(name) = self.suites.iter().find(|name| !all.iter().any(|suite| means(name, suite))) {
            return Err(Error::Request(unknown("suite", name, all.iter().map(|suite| suite.name.as_str()))));
        }
        let wanted = |suite: &&Suite| self.suites.is_empty() || self.suites.iter().any(|name| means(name, suite));
        // The names of its tests are not known without loading it.
        let may_match = |suite: &&Suite| !suite.is_disabled || self.takes(suite.file.text().unwrap_or_default());
        Ok(all.iter().filter(wanted).filter(may_match).cloned().collect())
    }

    /// Those of a suite's recordings that it takes.
    fn recordings_of<'a>(&self, suite: &'a Suite) -> Vec<&'a str> {
        suite.recordings.iter().map(String::as_str).filter(|it| self.takes(replays::name_of(it))).collect()
    }

    fn takes(&self, test: &str) -> bool {
        self.filter.as_ref().is_none_or(|text| test.contains(text))
    }

    fn matches_nothing<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Error {
        Error::Request(match &self.filter {
            Some(text) => format!("no test matches: {}", unknown("test", text, names)),
            None if self.suites.is_empty() => {
                "there are no tests\nhelp: write one in packs/<pack>/tests/ or harness/cases/".into()
            }
            None => format!("no test matches: {} declares none", self.suites.join(", ")),
        })
    }
}
