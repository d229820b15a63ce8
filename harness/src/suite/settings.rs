//! `t.set_setting`, and `t.set_language`, which treats the language as a setting.
//!
//! A setting that handlers read is simply overridden for the test. One that a pack has read while
//! it loaded, or while the world opened, has had its effect already. The test then ends, and the
//! headless runner starts it over on packs that have loaded with the setting.

use rekindle::Place;
use rekindle::extension::{Backstage, SortedMap};
use rekindle::rhai::{Dynamic, FuncRegistration, Module, NativeCallContext as Call};

use super::assertions::{Outcome, Test};
use super::headless::Run;
use super::{Direction, Failure, Suite, TestReport, Verdict};

/// A setting for which a test has to start over.
#[derive(Clone, Debug)]
pub(super) struct SettingToLoad {
    /// With its pack.
    name: String,
    /// In RON.
    value: String,
    place: Option<Place>,
}

pub(super) fn install(module: &mut Module) {
    FuncRegistration::new("set_setting").set_into_module(module, |call: Call, t: Test, name: &str, value: Dynamic| {
        start_over_if_needed(&call, &t, Backstage::current(|stage| Ok(stage.override_setting(name, value)))?)
    });
    FuncRegistration::new("set_language").set_into_module(module, |call: Call, t: Test, tag: &str| {
        start_over_if_needed(&call, &t, Backstage::current(|stage| Ok(stage.override_language(tag)))?)
    });
}

fn start_over_if_needed(call: &Call, t: &Test, needed: Result<Option<(String, String)>, rekindle::Error>) -> Outcome {
    let Some((name, value)) = needed.or_else(|error| t.misuse(call, error.to_string()))? else { return Ok(()) };
    let reason = format!("packs read `{name}` before a test begins");
    let place = t.place(call)?;
    t.0.lock().setting_to_load.get_or_insert(SettingToLoad { name, value, place });
    t.skip(call, Direction::NeedsNot("live".into()), reason, "run them headless")
}

impl Run<'_> {
    /// Judges the test at `index`, whose first try ended in `report` for want of other settings.
    pub(super) fn test_with_settings(&mut self, suite: &Suite, index: usize, mut report: TestReport) -> TestReport {
        let (mut settings, mut with_world) = (SortedMap::new(), false);
        let failed = |report: TestReport, failure| TestReport { verdict: Verdict::Failed(failure), ..report };
        loop {
            if let Some(SettingToLoad { name, value, place }) = report.setting_to_load.take() {
                if settings.contains_key(&name) {
                    let message =
                        format!("packs read `{name}` while they load, so one test can give it only one value");
                    report = failed(report, Failure::new(message, place));
                    break;
                }
                settings.insert(name, value);
            } else if report.needs_a_world && !with_world && !self.selection.no_world {
                with_world = true;
            } else {
                break;
            }
            let broken = self.twin.load_with_settings(&settings).into_iter().next().map(Box::new);
            let loaded = broken.map_or_else(|| self.load(suite), Err);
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
        self.twin.load_with_settings(&SortedMap::new());
        report
    }
}
