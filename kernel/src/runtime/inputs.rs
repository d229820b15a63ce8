//! Tells whoever follows the play of each [`Input`]. While nobody does, an input costs one look at a flag.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rekindle_vm::Value;

use super::{Runtime, Sign};
use crate::input::{Circumstances, Input, OutsideResult};
use crate::{Notice, store};

/// Writes the play down as it happens.
pub(crate) trait Recorder: Any + Send {
    fn begin(&mut self, runtime: &Runtime, input: &Input);
    fn end(&mut self, runtime: &Runtime, circumstances: &Circumstances, has_failed: bool);
    /// Hands what it holds to the system: at once, or else if it has held it for long.
    fn flush(&mut self, runtime: &Runtime, at_once: bool);
}

/// What is kept from the host while old inputs are played again. Nothing is saved meanwhile.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Silence {
    #[default]
    None,
    /// What packs print and announce.
    Packs,
    /// Errors too.
    All,
}

#[derive(Default)]
pub(crate) struct Inputs {
    pub is_followed: Cell<bool>,
    pub recorder: RefCell<Option<Box<dyn Recorder>>>,
    pub silence: Cell<Silence>,
    /// The next input is an old one, which had these circumstances.
    pub given: RefCell<Option<Circumstances>>,
    /// Of the old input that is under way, by the function's name.
    given_results: RefCell<HashMap<String, VecDeque<OutsideResult>>>,
    results: RefCell<Vec<(String, OutsideResult)>>,
    pub is_replaying: Cell<bool>,
    /// In the input that is under way, or else in the last one.
    pub has_failed: Cell<bool>,
    is_under_way: Cell<bool>,
    /// The host lends no state to `reseed`, so that is told with the next input.
    untold_seed: Cell<Option<u64>>,
}

impl Inputs {
    pub fn is_under_way(&self) -> bool {
        self.is_under_way.get()
    }

    pub(super) fn take_given_result(&self, function: &str) -> Option<OutsideResult> {
        self.given_results.borrow_mut().get_mut(function)?.pop_front()
    }

    pub(super) fn note_result(&self, function: &str, result: OutsideResult) {
        self.results.borrow_mut().push((function.to_owned(), result));
    }

    pub(super) fn withholds(&self, notice: &Notice) -> bool {
        match (self.silence.get(), notice) {
            (Silence::None, _) => false,
            (_, Notice::Announcement { .. } | Notice::Log { pack: Some(_), .. }) => true,
            (silence, notice) => silence == Silence::All && matches!(notice, Notice::Log { .. } | Notice::Problem(_)),
        }
    }
}

impl Runtime {
    /// Runs something that comes from outside the game, unless it is part of another input or of a script's
    /// call. `input` gives `None` if it cannot be written down.
    #[inline]
    pub fn as_input<T>(&self, input: impl FnOnce() -> Option<Input>, run: impl FnOnce() -> T) -> T {
        let under_way = if self.is_an_input() { input().map(|input| self.begin_input(input)) } else { None };
        let result = run();
        if let Some(under_way) = under_way {
            self.end_input(under_way);
        }
        result
    }

    /// Whether what the host does now would be told as an input.
    #[inline]
    pub fn is_an_input(&self) -> bool {
        self.inputs.is_followed.get() && !self.inputs.is_under_way() && !self.meter.is_nested() && !self.is_rehearsing()
    }

    fn begin_input(&self, input: Input) -> UnderWay<'_> {
        let given = self.inputs.given.take();
        if let Some(seed) = self.inputs.untold_seed.take() {
            self.as_input(|| Some(Input::Reseed(seed)), || ());
        }
        self.inputs.is_under_way.set(true);
        self.tell(Sign::InputBegins(&input));
        self.with_recorder(|recorder| recorder.begin(self, &input));
        self.inputs.has_failed.set(false);
        let (timing, results) = given.map(|given| (given.timing, given.results)).unzip();
        for (function, result) in results.into_iter().flatten() {
            self.inputs.given_results.borrow_mut().entry(function).or_default().push_back(result);
        }
        // It will be played again by itself.
        self.meter.begin_round();
        self.meter.begin_timing(timing);
        UnderWay(&self.inputs, input)
    }

    fn end_input(&self, under_way: UnderWay) {
        self.deliver_queued();
        let circumstances = Circumstances { timing: self.meter.end_timing(), results: self.inputs.results.take() };
        self.with_recorder(|recorder| recorder.end(self, &circumstances, self.inputs.has_failed.get()));
        self.tell(Sign::InputHasEnded(&under_way.1, circumstances));
    }

    #[inline]
    pub(super) fn with_recorder(&self, run: impl FnOnce(&mut dyn Recorder)) {
        if let Some(recorder) = &mut *self.inputs.recorder.borrow_mut() {
            run(&mut **recorder);
        }
    }

    /// One update of the host's, in which `dt` passes.
    #[inline]
    pub fn update(&self, dt: Option<Duration>) {
        let is_judging = || self.state.borrow().has_handlers_to_judge().then_some(Input::Idle);
        self.as_input(
            || dt.map(Input::Tick).or_else(is_judging),
            || {
                if let Some(dt) = dt {
                    self.advance(dt);
                }
                self.finish_update();
            },
        );
    }

    /// As [`reseed`](Self::reseed), for the host.
    pub fn reseed_as_input(&self, seed: u64) {
        let changes = self.state.borrow().changes;
        self.reseed(seed);
        if self.is_an_input() {
            self.state.borrow_mut().changes = changes;
            self.inputs.untold_seed.set(Some(seed));
        }
    }

    /// `value` as an input holds it. `None` if a store could not.
    pub fn write_value(&self, value: &Value) -> Option<String> {
        ron::to_string(&store::Value::of(value, &self.declared().host_types).ok()?).ok()
    }

    pub fn read_value(&self, text: &str) -> Result<Value, String> {
        let value: store::Value = ron::from_str(text).map_err(|error| error.to_string())?;
        self.declared().host_types.revive(value.into_script())
    }
}

/// Ends the input also if the host panics in it.
struct UnderWay<'a>(&'a Inputs, Input);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.is_under_way.set(false);
        self.0.results.borrow_mut().clear();
        self.0.given_results.borrow_mut().clear();
    }
}
