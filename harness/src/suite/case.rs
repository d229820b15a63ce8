//! One test from its start to its verdict, whether it runs live or headless.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use rekindle::extension::{Backstage, Callback, Cause, Progress, handle};
use rekindle::rhai::Dynamic;
use rekindle::{Diagnostic, Observer, Place};
use web_time::Instant;

use super::assertions::{State, Test};
use super::compare::show;
use super::load::Loaded;
use super::{Direction, Failure, TestReport, Verdict};
use crate::pauses::{Pause, Want};

/// Why a measurement ends that began in a world which is no longer the open one.
pub(crate) const WORLD_CLOSED: &str = "the world was closed";

pub(super) struct Case {
    index: usize,
    /// The holder and the name of its observer.
    names: (String, String),
    is_live: bool,
    t: Test,
    cause: Cause,
    began: Instant,
    /// The `before_each`s that have yet to start, and last the test's body.
    ahead: VecDeque<Callback>,
    paused: Option<Pause>,
    /// `None` until the body starts.
    set_up: Option<SetUp>,
    observer: Option<Observer>,
}

/// What `before_each` has done, which is not the test's own.
#[derive(Default)]
struct SetUp {
    assertions: usize,
    /// It failed for want of a world, before the test could ask for one.
    lacked_a_world: bool,
    /// Where its subscriptions are written.
    subscriptions: Vec<Option<Place>>,
}

/// The wall time that a wait of this length on the host's clock may take.
pub(crate) fn deadline_for(wait: Duration) -> Duration {
    Observer::DEADLINE.max(wait + Duration::from_secs(30))
}

impl Case {
    /// Runs `before_each` and the test's body, until one pauses.
    pub fn begin(stage: Backstage, suite: &Loaded, index: usize, root: Option<PathBuf>, is_live: bool) -> Self {
        let (name, body) = &suite.declared.tests[index];
        let mut case = Self {
            index,
            names: (format!("test [{}]", suite.name), name.clone()),
            is_live,
            t: Test::default(),
            cause: stage.test_cause(None),
            began: Instant::now(),
            ahead: suite.declared.before.iter().chain([body]).cloned().collect(),
            paused: None,
            set_up: None,
            observer: None,
        };
        case.t.0.lock().root = root;
        // Headless, they have been kept since before the world opened.
        if is_live {
            stage.keep_announcements();
        }
        case.go_on(stage);
        case
    }

    /// Resumes what has paused, and then starts what is ahead, until something pauses again.
    pub fn go_on(&mut self, stage: Backstage) {
        if let Some(paused) = self.paused.take().filter(|_| !self.is_decided()) {
            self.run(stage, || paused.resume(stage));
        }
        while self.paused.is_none()
            && let Some(next) = self.ahead.pop_front()
        {
            if self.ahead.is_empty() {
                let subscriptions = stage.never_run(&self.cause).1.iter().map(Callback::place).collect();
                let state = self.t.0.lock();
                self.set_up =
                    Some(SetUp { assertions: state.assertions, lacked_a_world: state.lacked_a_world, subscriptions });
            }
            if !self.is_decided() {
                let t = handle(self.t.clone());
                self.run(stage, || stage.begin(&next, t));
            }
        }
        // Headless, the deadline is for the whole test. Live, each wait takes as long as it says.
        if self.is_waiting() && (self.is_live || self.observer.is_none()) {
            let deadline = if self.is_live { deadline_for(self.longest_wait()) } else { Observer::DEADLINE };
            self.observer = Some(stage.observe(&self.names.0, &self.names.1, deadline));
        }
        self.expect_end();
    }

    fn run(&mut self, stage: Backstage, run: impl FnOnce() -> Result<Progress, Box<Diagnostic>>) {
        self.paused = self.note_result(stage.because_of(&self.cause, run)).and_then(Pause::after);
    }

    /// Calls a closure that cannot pause.
    fn call(&self, stage: Backstage, callback: &Callback) -> Option<Dynamic> {
        self.note_result(stage.because_of(&self.cause, || stage.call(callback, handle(self.t.clone()))))
    }

    fn note_result<T>(&self, result: Result<T, Box<Diagnostic>>) -> Option<T> {
        self.charge(self.cause.take_failures());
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

    /// Fails the test at the place where it has paused, for what opening a world has done to its tasks.
    pub fn charge_losses(&self, losses: Vec<Diagnostic>) {
        let place = self.paused.as_ref().and_then(|pause| pause.place.clone());
        for loss in losses {
            let message = format!("in `{}`, {}", loss.pack.as_deref().unwrap_or_default(), loss.message);
            let mut failure = Failure { message, place: place.clone(), ..Failure::from(&loss) };
            failure.details.extend(loss.place.map(|place| format!("see {place}")));
            self.t.0.lock().fail(failure);
        }
    }

    fn is_decided(&self) -> bool {
        let state = self.t.0.lock();
        state.skip.is_some() || !state.failures.is_empty()
    }

    pub fn is_waiting(&self) -> bool {
        !self.is_decided() && (self.paused.is_some() || !self.t.0.lock().waits.is_empty())
    }

    /// Lets packs be rebuilt, until it [goes on](Self::go_on).
    pub fn release_the_code(&mut self) {
        self.observer = None;
    }

    /// What its script has paused for.
    pub fn want(&self) -> Option<&Want> {
        self.paused.as_ref().map(|pause| &pause.want)
    }

    fn longest_wait(&self) -> Duration {
        let pause = self.paused.as_ref().map_or(Duration::ZERO, Pause::time_left);
        self.t.0.lock().waits.iter().map(|wait| wait.left).fold(pause, Duration::max)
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
        let of_the_pause = self.paused.as_ref().and_then(|pause| pause.place.clone());
        let place = of_the_pause.or_else(|| state.waits.first()?.failure.place.clone());
        state.fail(Failure::new(why, place));
    }

    /// Looks at what it is waiting for, after `dt` has passed.
    pub fn tick(&mut self, stage: Backstage, dt: Duration) {
        self.charge(self.cause.take_failures());
        let waits = std::mem::take(&mut self.t.0.lock().waits);
        for mut wait in waits {
            wait.left = wait.left.saturating_sub(dt);
            let look = || (!self.is_decided()).then(|| self.call(stage, &wait.condition)).flatten();
            let (value, compared) =
                if wait.left.is_zero() { stage.with_comparisons(look) } else { (look(), Vec::new()) };
            let Some(value) = value else { continue };
            let mut state = self.t.0.lock();
            match value.as_bool() {
                Ok(true) => {}
                // A count of 0 would otherwise hold at once.
                Err(_) if !value.is_unit() => {
                    let message = format!("the condition has to be true or false, not {}", show(&value));
                    state.fail(Failure::new(message, wait.failure.place));
                }
                _ if wait.left.is_zero() => {
                    wait.failure
                        .details
                        .extend(compared.iter().map(|values| format!("at the end it compared: {values}")));
                    state.fail(wait.failure);
                }
                _ => state.waits.push(wait),
            }
        }
        if self.paused.as_mut().is_some_and(|pause| pause.pass_time(dt)) {
            self.go_on(stage);
        }
        self.expect_end();
    }

    /// Fails the test for each closure of its own that would assert something, and has never run.
    fn miss_pending_assertions(&self, stage: Backstage, set_up: &SetUp) {
        let (timers, mut subscriptions) = stage.never_run(&self.cause);
        let uses_t = |closure: &Callback, harmless: &[&str]| {
            closure.uses_of(|value| value.is::<Test>()).iter().any(|method| !harmless.contains(&method.as_str()))
        };
        // `on("x", || t.fail())` says that there will be no `x`, and `before_each` watches over all tests alike.
        subscriptions
            .retain(|it| uses_t(it, &["id", "perform", "fail"]) && !set_up.subscriptions.contains(&it.place()));
        for closure in timers.iter().filter(|timer| uses_t(timer, &["id", "perform"])).chain(&subscriptions) {
            let help = "let the time pass with `t.advance(seconds)`, or bring about what it waits for";
            let message =
                format!("the test ended with an assertion still pending: this closure never ran\nhelp: {help}");
            self.t.0.lock().fail(Failure::new(message, closure.place()));
        }
    }

    /// Closes the test's own world as a player who quits would, while its definitions are still there.
    fn leave_world(&self, stage: Backstage) {
        let closed = stage.because_of(&self.cause, || stage.close_world());
        let mut problems = self.cause.take_failures();
        problems.iter_mut().for_each(|problem| problem.message += ", as the world closed after the test");
        self.charge(problems);
        if let Err(error) = closed {
            let message = format!("the world did not close after the test: {error}");
            self.t.0.lock().fail(Failure::new(message, None));
        }
    }

    /// Runs `after_each`, and judges.
    pub fn finish(mut self, stage: Backstage, suite: &Loaded) -> TestReport {
        self.charge(suite.cause.take_failures());
        let so_far = |state: &State| SetUp {
            assertions: state.assertions,
            lacked_a_world: state.lacked_a_world,
            ..SetUp::default()
        };
        let set_up = self.set_up.take().unwrap_or_else(|| so_far(&self.t.0.lock()));
        if !self.is_decided() {
            self.miss_pending_assertions(stage, &set_up);
        }
        let (name, body) = &suite.declared.tests[self.index];
        let (assertions, failed, skip) = {
            let state = &mut *self.t.0.lock();
            state.waits.clear();
            (state.assertions - set_up.assertions, !state.failures.is_empty(), state.skip.clone())
        };
        self.t.0.lock().lacked_a_world = false;
        for after in &suite.declared.after {
            self.call(stage, after);
        }
        if !self.is_live && !self.is_decided() {
            self.leave_world(stage);
        }
        stage.release(&self.cause);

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
            _ => set_up.lacked_a_world || state.lacked_a_world && !failed,
        };
        let (seconds, wants) = (self.began.elapsed().as_secs_f64(), std::mem::take(&mut state.wants));
        let setting_to_load = state.setting_to_load.take().filter(|_| !failed);
        let report = TestReport::new(&suite.name, name, verdict);
        let announced = stage.stop_keeping_announcements();
        TestReport { assertions, seconds, announced, wants, needs_a_world, setting_to_load, ..report }
    }
}
