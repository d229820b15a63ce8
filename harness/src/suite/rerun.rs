//! Reruns the suites that a save affects, on a twin and a thread of their own.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::{Receiver, TryRecvError};
use parking_lot::Mutex;
use rekindle::extension::{Backstage, start_job};
use rekindle::{Diagnostic, Notice};

use super::{CASES, FailingTests, Report, Selection, Suite, Tests, discover};
use crate::Error;
use crate::setup::{Setup, TOOLS};

#[derive(Default)]
pub(crate) struct Reruns {
    selection: Selection,
    /// The files of the suites that are due. They stay until a run of them has ended.
    due: BTreeSet<String>,
    is_outdated: bool,
    running: Option<Running>,
}

struct Running {
    cancelled: Arc<AtomicBool>,
    result: Receiver<Result<Report, Error>>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.cancelled.store(true, Relaxed);
    }
}

impl Reruns {
    pub fn of(selection: Selection) -> Self {
        Self { selection, ..Self::default() }
    }

    pub fn want(&mut self, stage: Backstage, wanted: impl Fn(&Suite) -> bool) {
        for suite in discover(stage).into_iter().filter(wanted) {
            self.due.insert(suite.file.path().to_owned());
            self.is_outdated = true;
        }
    }

    pub fn after_reload(&mut self, stage: Backstage, packs: &[String]) {
        self.is_outdated |= self.running.is_some();
        self.want(stage, |suite| {
            suite
                .pack
                .as_ref()
                .map_or(suite.file.path().starts_with(CASES) || !suite.recordings.is_empty(), |it| packs.contains(it))
        });
    }

    /// Wants the changed suites, and those that import a changed file, directly or not.
    pub fn after_edit(&mut self, stage: Backstage, paths: &[String]) {
        // Any test may perform a tool's actions.
        if paths.iter().any(|path| path.starts_with(TOOLS)) {
            self.want(stage, |suite| suite.file.text().is_ok_and(|text| text.contains("perform")));
        }
        let helpers = stage.files("harness/");
        let files: Vec<_> = discover(stage).into_iter().map(|suite| suite.file).chain(helpers).collect();
        let (mut changed, mut open) = (BTreeSet::from_iter(paths.iter().cloned()), paths.to_vec());
        while let Some(path) = open.pop() {
            let (top, name) = match path.strip_prefix("harness/") {
                Some(name) => ("harness/", name),
                None => path.split_at(path.find("/tests/").map_or(0, |at| at + 1)),
            };
            let import = format!("\"{}", name.trim_end_matches(".rhai"));
            for file in files.iter().filter(|file| file.path().starts_with(top)) {
                let imports =
                    |text: &str| text.contains(&format!("{import}\"")) || text.contains(&format!("{import}.rhai\""));
                if file.text().is_ok_and(imports) && changed.insert(file.path().to_owned()) {
                    open.push(file.path().to_owned());
                }
            }
        }
        self.want(stage, |suite| changed.contains(suite.file.path()));
    }

    /// Starts what is due, in place of an older run, and returns the report of one that has ended.
    pub fn advance(&mut self, stage: Backstage, setup: &Setup, failing: &Mutex<FailingTests>) -> Option<Report> {
        if std::mem::take(&mut self.is_outdated) {
            let failing = failing.lock().files();
            self.running = self.start(stage, setup, &failing);
        }
        let result = match self.running.as_ref()?.result.try_recv() {
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => {
                stage.notify(Notice::Problem(Diagnostic::error("the tests' rerun ended in a panic")));
                None
            }
            // Helpers alone, or a filter, can leave nothing to run.
            Ok(result) => result.ok(),
        };
        self.running = None;
        self.due.clear();
        let report = result.filter(|report| report.totals.total > 0)?;
        report.tell(stage, "rerun");
        Some(report)
    }

    /// The suites in the files `first` run first.
    fn start(&self, stage: Backstage, setup: &Setup, first: &[String]) -> Option<Running> {
        let mut tests = Tests::of(stage, setup.clone());
        tests.suites = self.selection.pick(&tests.suites).ok()?;
        tests.suites.retain(|suite| self.due.contains(suite.file.path()));
        tests.suites.sort_by_key(|suite| !first.iter().any(|file| file == suite.file.path()));
        let selection = Selection { suites: Vec::new(), ..self.selection.clone() };
        let (cancelled, (sender, result)) = (tests.cancelled.clone(), crossbeam_channel::bounded(1));
        let started = start_job("rekindle tests", move || drop(sender.send(tests.run(&selection, |_| {}))));
        let refused =
            |error| stage.notify(Notice::Problem(Diagnostic::error(format!("cannot rerun the tests: {error}"))));
        started.map_err(refused).ok().map(|()| Running { cancelled, result })
    }
}

impl Tests {
    /// Runs `harness/units/` alone, without a world.
    pub(crate) fn run_units(mut self) -> Option<Report> {
        self.suites.retain(Suite::is_unit);
        self.problems.clear();
        self.misplaced.clear();
        let selection = Selection { no_world: true, ..Selection::default() };
        (!self.suites.is_empty()).then(|| self.run(&selection, |_| {}).ok())?
    }
}
