//! One test from its start to its verdict, whether it runs live or headless.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rekindle::extension::{Backstage, Callback, Sandbox, handle};
use rekindle::rhai::Dynamic;
use rekindle::{Diagnostic, Observer};

use super::assertions::Test;
use super::compare::show;
use super::load::Loaded;
use super::{Direction, Failure, TestReport, Verdict};

/// Why a measurement ends that began in a world which is no longer the open one.
pub(crate) const WORLD_CLOSED: &str = "the world was closed";

pub(super) struct Case {
    index: usize,
    t: Test,
    sandbox: Sandbox,
    began: Instant,
    /// Those that `before_each` made.
    borrowed_assertions: usize,
    /// `before_each` failed for want of a world, before the test could ask for one.
    before_lacked_a_world: bool,
    observer: Option<Observer>,
}

/// The wall time that a wait of this length on the host's clock may take.
pub(crate) fn deadline_for(wait: Duration) -> Duration {
    Observer::DEADLINE.max(wait + Duration::from_secs(30))
}

impl Case {
    /// Runs `before_each` and the test's body. A live test gets copies of the stores.
    pub fn begin(stage: Backstage, suite: &Loaded, index: usize, root: Option<PathBuf>, live: bool) -> Self {
        let (t, sandbox, began) = (Test::default(), stage.test_sandbox(live, None), Instant::now());
        t.0.lock().root = root;
        let mut case =
            Self { index, t, sandbox, began, borrowed_assertions: 0, before_lacked_a_world: false, observer: None };
        for before in &suite.declared.before {
            if !case.is_decided() {
                case.call(stage, before);
            }
        }
        case.borrowed_assertions = case.t.0.lock().assertions;
        case.before_lacked_a_world = case.t.0.lock().lacked_a_world;
        let (name, body) = &suite.declared.tests[index];
        if !case.is_decided() {
            case.call(stage, body);
        }
        if case.is_waiting() {
            let deadline = if live { deadline_for(case.longest_wait()) } else { Observer::DEADLINE };
            case.observer = Some(stage.observe(&format!("test [{}]", suite.name), name, deadline));
            case.expect_end();
        }
        case
    }

    fn call(&self, stage: Backstage, callback: &Callback) -> Option<Dynamic> {
        let result = stage.inside(&self.sandbox, || stage.call(callback, handle(self.t.clone())));
        self.charge(self.sandbox.take_failures());
        let mut state = self.t.0.lock();
        if let Err(problem) = &result
            && !state.is_a_skip(problem)
        {
            state.lacked_a_world |= problem.is_for_want_of_a_world();
            state.fail(Failure::from(&**problem));
        }
        result.ok()
    }

    /// Fails the test for the handlers that failed because of it. Those that it expected are not among them.
    pub fn charge(&self, problems: Vec<Diagnostic>) {
        let mut state = self.t.0.lock();
        for problem in &problems {
            // An assertion that fails inside a test's own handler has been recorded already.
            let is_recorded = state.failures.iter().any(|known| known.message == problem.message);
            if !is_recorded && !state.is_a_skip(problem) {
                let whose = problem.pack.as_ref().map(|pack| format!(" of `{pack}`")).unwrap_or_default();
                let message = format!("a handler{whose} failed: {}", problem.message);
                state.lacked_a_world |= problem.is_for_want_of_a_world();
                state.fail(Failure { message, ..Failure::from(problem) });
            }
        }
    }

    fn is_decided(&self) -> bool {
        let state = self.t.0.lock();
        state.skip.is_some() || !state.failures.is_empty()
    }

    pub fn is_waiting(&self) -> bool {
        !self.is_decided() && !self.t.0.lock().waits.is_empty()
    }

    fn longest_wait(&self) -> Duration {
        self.t.0.lock().waits.iter().map(|wait| wait.left).max().unwrap_or_default()
    }

    fn expect_end(&self) {
        self.observer.iter().for_each(|observer| observer.expect_end_within(self.longest_wait()));
    }

    /// Whether its claim on the code has been cancelled, or has run out.
    pub fn is_abandoned(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| !observer.is_alive())
    }

    pub fn cancel(&self, why: &str) {
        let mut state = self.t.0.lock();
        let place = state.waits.first().and_then(|wait| wait.failure.place.clone());
        state.fail(Failure::new(why, place));
    }

    /// Looks at what it is waiting for, after `dt` has passed.
    pub fn tick(&self, stage: Backstage, dt: Duration) {
        self.charge(self.sandbox.take_failures());
        let waits = std::mem::take(&mut self.t.0.lock().waits);
        for mut wait in waits {
            let Some(value) = (!self.is_decided()).then(|| self.call(stage, &wait.condition)).flatten() else {
                continue;
            };
            wait.left = wait.left.saturating_sub(dt);
            let mut state = self.t.0.lock();
            match value.as_bool() {
                Ok(true) => {}
                // A count of 0 would otherwise hold at once.
                Err(_) if !value.is_unit() => {
                    let message = format!("the condition has to be true or false, not {}", show(&value));
                    state.fail(Failure::new(message, wait.failure.place));
                }
                _ if wait.left.is_zero() => state.fail(wait.failure),
                _ => state.waits.push(wait),
            }
        }
        self.expect_end();
    }

    /// Runs `after_each`, sweeps, and judges.
    pub fn finish(self, stage: Backstage, suite: &Loaded) -> TestReport {
        self.charge(suite.sandbox.take_failures());
        let (name, body) = &suite.declared.tests[self.index];
        let (assertions, failed, skip) = {
            let state = &mut *self.t.0.lock();
            state.waits.clear();
            (state.assertions - self.borrowed_assertions, !state.failures.is_empty(), state.skip.clone())
        };
        self.t.0.lock().lacked_a_world = false;
        for after in &suite.declared.after {
            self.call(stage, after);
        }
        let swept = stage.release(&self.sandbox);

        let mut state = self.t.0.lock();
        state.ended = true;
        if let Some(wait) = state.waits.pop() {
            state.fail(Failure::new("`t.eventually` cannot be used in `after_each`", wait.failure.place));
        }
        if skip.is_none() && state.failures.is_empty() && assertions == 0 {
            let message = "the test asserts nothing\nhelp: check something with `t`, or skip it and say why";
            state.fail(Failure::new(message, body.place()));
        }
        let mut failures = std::mem::take(&mut state.failures).into_iter();
        let verdict = match (failures.next(), skip) {
            // What a skipped test lacked may be missed by `after_each` too.
            (_, Some(skip)) if !failed => skip,
            (Some(mut first), _) => {
                let headline = |it: Failure| format!("also: {}", it.to_string().lines().next().unwrap_or_default());
                first.details.extend(failures.map(headline));
                Verdict::Failed(first)
            }
            // It is only half judged if `after_each` could not run.
            (None, _) => state.skip.take().unwrap_or(Verdict::Passed),
        };
        let needs_a_world = match &verdict {
            Verdict::Skipped { direction, .. } => *direction == Direction::Needs("world".into()),
            // Only a test's own body has to ask for one.
            _ => self.before_lacked_a_world || state.lacked_a_world && !failed,
        };
        let (seconds, wants) = (self.began.elapsed().as_secs_f64(), std::mem::take(&mut state.wants));
        let settings_to_load = if failed { Default::default() } else { std::mem::take(&mut state.settings_to_load) };
        let report = TestReport::new(&suite.name, name, verdict);
        TestReport { assertions, seconds, swept, wants, needs_a_world, settings_to_load, ..report }
    }
}
