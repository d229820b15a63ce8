//! `t.set_setting`.
//!
//! A setting that handlers read is simply overridden for the test. One that a pack has read while
//! it loaded needs that pack to load again. The test then ends, and the headless runner starts it
//! over on packs that have loaded with the setting.

use std::collections::BTreeMap;

use rekindle::extension::Backstage;
use rekindle::rhai::{Dynamic, FuncRegistration, Module, NativeCallContext as Call};

use super::assertions::Test;
use super::headless::Run;
use super::load::load;
use super::{Direction, Failure, Suite, TestReport, Verdict};

/// Values in RON, by the setting's full name.
pub(super) type Settings = BTreeMap<String, String>;

pub(super) fn install(module: &mut Module) {
    FuncRegistration::new("set_setting").set_into_module(module, |call: Call, t: Test, name: &str, value: Dynamic| {
        let needed = Backstage::current(|stage| Ok(stage.override_setting(name, value)))?;
        let Some((name, value)) = needed.or_else(|error| t.misuse(&call, error.to_string()))? else { return Ok(()) };
        let reason = format!("packs read `{name}` while they load");
        t.0.lock().settings_to_load.insert(name, value);
        t.skip(&call, Direction::NeedsNot("live".into()), reason, "run them headless")
    });
}

impl Run<'_> {
    /// Judges the test at `index`, whose first try ended in `report` for want of other settings.
    pub(super) fn test_with_settings(&mut self, suite: &Suite, index: usize, mut report: TestReport) -> TestReport {
        let (mut settings, mut with_world) = (Settings::new(), false);
        let failed = |report: TestReport, failure| TestReport { verdict: Verdict::Failed(failure), ..report };
        loop {
            if let Some(name) = report.settings_to_load.keys().find(|name| settings.contains_key(*name)) {
                let message = format!("packs read `{name}` while they load, so one test can give it only one value");
                report = failed(report, Failure::new(message, Some(suite.file.place(1, 1))));
                break;
            } else if !report.settings_to_load.is_empty() {
                settings.append(&mut report.settings_to_load);
            } else if report.needs_a_world && !with_world && !self.selection.no_world {
                with_world = true;
            } else {
                break;
            }
            let broken = self.twin.load_with_settings(&settings).into_iter().next().map(Box::new);
            let loaded = broken.map_or_else(|| self.twin.enter(&mut *self.fresh_host(), |it| load(it, suite)), Err);
            match loaded {
                Ok(loaded) if loaded.names().nth(index) == Some(&report.name) => {
                    report = self.test(&loaded, index, with_world);
                    self.twin.enter(&mut (), |stage| loaded.release(stage));
                }
                Ok(loaded) => {
                    self.twin.enter(&mut (), |stage| loaded.release(stage));
                    let message = "with these settings, the suite declares other tests";
                    report = failed(report, Failure::new(message, Some(suite.file.place(1, 1))));
                    break;
                }
                Err(problem) => {
                    report = failed(report, Failure::from(&*problem));
                    break;
                }
            }
        }
        self.twin.load_with_settings(&Settings::new());
        report
    }
}
