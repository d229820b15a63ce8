//! The tests that failed when they last ran. A rerun after a save covers only some suites.

use std::collections::BTreeMap;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;

use crate::suite::discover;
use crate::{Report, TestReport};

/// By the file of their suite.
#[derive(Default)]
pub(super) struct FailingTests(BTreeMap<String, Vec<Diagnostic>>);

impl FailingTests {
    pub fn update(&mut self, report: &Report) {
        for suite in &report.suites {
            self.0.insert(suite.file.clone(), suite.tests.iter().filter_map(problem_of).collect());
        }
    }

    /// Without those of suites that have been deleted since.
    pub fn problems(&self, stage: Backstage) -> Vec<Diagnostic> {
        if self.0.values().all(Vec::is_empty) {
            return Vec::new();
        }
        discover(stage).iter().filter_map(|suite| self.0.get(suite.file.path())).flatten().cloned().collect()
    }
}

fn problem_of(test: &TestReport) -> Option<Diagnostic> {
    let failure = test.failure()?;
    let problem = Diagnostic::error(format!("test {}: {}: {}", test.suite, test.name, failure.message));
    Some(problem.with_place(failure.place.clone().map(Box::new)))
}
