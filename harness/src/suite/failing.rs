//! The tests that failed when they last ran. A run may cover only some suites, and only some of their tests.

use std::collections::BTreeMap;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;

use super::{Report, TestReport, Verdict, discover};

/// By the file of their suite, each with its name.
#[derive(Default)]
pub(crate) struct FailingTests(BTreeMap<String, Vec<(String, Diagnostic)>>);

impl FailingTests {
    pub fn update(&mut self, report: &Report) {
        for suite in &report.suites {
            let failing = self.0.entry(suite.file.clone()).or_default();
            // A skip has not shown that a test is mended.
            let skipped = Vec::from_iter(suite.tests.iter().filter(|it| matches!(it.verdict, Verdict::Skipped { .. })));
            failing.retain(|(name, _)| suite.not_run.contains(name) || skipped.iter().any(|test| test.name == *name));
            for (name, problem) in suite.tests.iter().filter_map(|test| Some((test.name.clone(), problem_of(test)?))) {
                // Of two tests with one name, one may have been skipped.
                failing.retain(|(_, known)| *known != problem);
                failing.push((name, problem));
            }
        }
        self.0.retain(|_, failing| !failing.is_empty());
    }

    /// The files of their suites.
    pub fn files(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Without those of suites that have been deleted since.
    pub fn problems(&self, stage: Backstage) -> Vec<Diagnostic> {
        if self.0.is_empty() {
            return Vec::new();
        }
        discover(stage)
            .iter()
            .filter_map(|suite| self.0.get(suite.file.path()))
            .flatten()
            .map(|(_, problem)| problem.clone())
            .collect()
    }
}

fn problem_of(test: &TestReport) -> Option<Diagnostic> {
    let failure = test.failure()?;
    let problem = Diagnostic::error(format!("test {}: {}: {}", test.suite, test.name, failure.message));
    Some(problem.with_place(failure.place.clone().map(Box::new)))
}
