//! The tests that failed when they last ran. A rerun after a save covers only some suites.

use std::collections::BTreeMap;

use rekindle::extension::Backstage;

use crate::Report;
use crate::suite::discover;

/// How many, by the file of their suite.
#[derive(Default)]
pub(super) struct FailingTests(BTreeMap<String, usize>);

impl FailingTests {
    pub fn update(&mut self, report: &Report) {
        for suite in &report.suites {
            let failed = suite.tests.iter().filter(|test| test.failure().is_some());
            self.0.insert(suite.file.clone(), failed.count());
        }
    }

    /// Without those of suites that have been deleted since.
    pub fn count(&self, stage: Backstage) -> usize {
        if self.0.values().all(|failed| *failed == 0) {
            return 0;
        }
        discover(stage).iter().filter_map(|suite| self.0.get(suite.file.path())).sum()
    }
}
