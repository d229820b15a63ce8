//! Running an extension's scripts, following what they bring about, and putting the game back.

use std::sync::Arc;

use rekindle_sorted::Order;
use rekindle_vm::{Environment, Value};
use rhai::{Dynamic, EvalAltResult, Module, NativeCallContext};

use super::tools::under_load_budget;
use super::{Backstage, Callback, Cause, FaultMark, Script, SourceFile};
use crate::api::Phase;
use crate::event::Registration;
use crate::platform::ENVIRONMENT;
use crate::runtime::Announced;
use crate::state::{Entry, Living};
use crate::{Diagnostic, Error, Place};

/// Wraps a value whose clones all stand for one thing. Its methods do not borrow the variable that
/// holds it, so it can be used inside a closure that one of them is running.
pub fn handle(value: impl Clone + Send + Sync + 'static) -> Dynamic {
    rekindle_vm::handle(value)
}

impl Backstage<'_> {
    /// For a native function of an extension's: calls `run` with the kernel whose script called it.
    ///
    /// # Errors
    /// What `run` returns, or that the script has been stopped.
    pub fn current<T>(run: impl FnOnce(Backstage) -> Result<T, Box<EvalAltResult>>) -> Result<T, Box<EvalAltResult>> {
        ENVIRONMENT.with(|environment| {
            let runtime = Phase::of(environment).and_then(|phase| phase.running("this function"));
            run(Backstage(runtime.map_err(|fault| fault.to_rhai())?))
        })
    }

    /// Where the running script has called a native function.
    pub fn place_of(self, _call: &NativeCallContext) -> Option<Place> {
        let meter = self.0.meter();
        Some(meter.trail(&meter.running()?.pack).site().ok()?.place())
    }

    /// An error that ends the running call, and that no script can catch.
    pub fn stop(self, message: impl Into<String>) -> Box<EvalAltResult> {
        self.0.meter().stop(message.into()).to_rhai()
    }

    /// The [id](FaultMark::id) of the fault that has stopped the running call, if one has.
    pub fn stopped_by(self) -> Option<u64> {
        self.0.meter().check().err().map(|fault| fault.id())
    }

    /// Says that the running test has expected `fault`. If a host function made it by passing on a
    /// handler's failure, that failure is no longer held against it. No other is, whatever its text.
    pub fn excuse(self, fault: FaultMark) {
        if let Some(test) = self.0.calls.cause() {
            test.failures().excuse(fault.id);
        }
    }

    /// Says that a handler's `failure` is being thrown in the running test, which can then expect it.
    /// It is no longer held against it, unless it is of a kind that no test may expect.
    pub fn pass_on(self, failure: &Diagnostic) {
        if let Some((cause, fault)) = self.0.calls.cause().zip(failure.fault()) {
            cause.failures().withdraw(fault.id);
        }
    }

    /// The closures of the timers, and of the subscriptions, that were made because of `cause` and have yet to run.
    pub fn never_run(self, cause: &Cause) -> (Vec<Callback>, Vec<Callback>) {
        let (state, mut timers, mut subscriptions) = (self.0.state.borrow(), Vec::new(), Vec::new());
        let mut caused = Vec::from_iter(state.registrations().filter(|it| it.cause.as_ref() == Some(cause)));
        caused.order_by_key(|living| living.turn);
        for Living { registration, .. } in caused {
            let pending = registration.handler().filter(|it| it.calls() == 0).map(|it| it.callback.clone());
            match registration {
                Registration::Timer(_) => timers.extend(pending),
                Registration::Subscription(_) => subscriptions.extend(pending),
                _ => {}
            }
        }
        (timers, subscriptions)
    }

    /// Runs a file that also sees `functions`. With a `pack`, it imports as that pack does, and
    /// has its store. Its lines in the log, and what it registers, go under `name`.
    ///
    /// # Errors
    /// It does not compile, or its top level fails.
    pub fn run(
        self,
        name: &str,
        file: &Arc<SourceFile>,
        pack: Option<&str>,
        functions: &Arc<Module>,
    ) -> Result<Script, Box<Diagnostic>> {
        if let Some(pack) = pack.filter(|pack| !self.0.generation().packs.contains_key(*pack)) {
            return Err(Diagnostic::error(format!("its pack `{pack}` did not load")).at(file.place(1, 1)).into());
        }
        self.serve(|| self.tools().scripts.run(self.0, name, file, pack.unwrap_or_default(), functions))
    }

    /// Ends all that a script has registered, except its actions.
    pub fn keep_only_actions(self, script: &Script) {
        let mut state = self.0.state.borrow_mut();
        let is_other = |it: &&Living| script.owns(it.owner()) && !matches!(it.registration, Registration::Action(_));
        for handle in Vec::from_iter(state.registrations().filter(is_other).map(|it| it.handle().clone())) {
            state.cancel(&handle);
        }
    }

    /// Calls a script's closure, with `argument` if it takes one, under the budget for a load.
    ///
    /// # Errors
    /// It failed, or was stopped.
    pub fn call(self, callback: &Callback, argument: Dynamic) -> Result<Dynamic, Box<Diagnostic>> {
        self.serve(|| under_load_budget(self.0, || callback.call(self.0, &argument.into()))).map(Value::into_dynamic)
    }

    /// That of a test, which may `define` and `patch` until it is released. With a `refusal`, it may
    /// not change the save, and is told that.
    pub fn test_cause(self, refusal: Option<String>) -> Cause {
        Cause::new(true, refusal)
    }

    /// Gives a setting another value for the running test. Without a pack, `name` is the running script's.
    ///
    /// If a pack has loaded, or the world has opened, with another value, nothing changes. The setting's
    /// full name and the value are returned, for [`Twin::load_with_settings`](super::Twin::load_with_settings).
    ///
    /// # Errors
    /// No test is running, there is no such setting, or the value does not fit it.
    pub fn override_setting(self, name: &str, value: Dynamic) -> Result<Option<(String, String)>, Error> {
        let pack =
            self.0.meter().running().map(|file| file.pack.clone()).filter(|it| !it.is_empty() && !name.contains(':'));
        let name = pack.map_or_else(|| name.to_owned(), |pack| format!("{pack}:{name}"));
        self.tools().settings.override_setting(self.0, &name, &value.into())
    }

    /// As [`override_setting`](Self::override_setting), for the language.
    ///
    /// # Errors
    /// No test is running, or the tag names no language.
    pub fn override_language(self, tag: &str) -> Result<Option<(String, String)>, Error> {
        self.tools().settings.override_language(self.0, tag)
    }

    /// From now on, what packs announce in a test's game is kept from the host.
    pub fn keep_announcements(self) {
        self.0.attached.announced.replace(Some(Announced::default()));
    }

    /// Those that have been kept. `None` if there were too many.
    pub fn kept_announcements(self) -> Option<Vec<String>> {
        self.0.attached.announced.borrow().as_ref().filter(|it| !it.has_overflowed).map(|it| it.texts.clone())
    }

    /// Lets them through again, and returns those that there was room for.
    pub fn stop_keeping_announcements(self) -> Vec<String> {
        self.0.attached.announced.take().unwrap_or_default().texts
    }

    /// That of anything else. With a `refusal`, nothing may change the save because of it, not even a
    /// timer that fires after it has been released.
    pub fn cause(self, refusal: Option<String>) -> Cause {
        Cause::new(false, refusal)
    }

    /// Puts all that `run` brings about down to `cause`.
    pub fn because_of<T>(self, cause: &Cause, run: impl FnOnce() -> T) -> T {
        self.0.calls.with_cause(Some(cause.clone()), run)
    }

    /// Ends what a test or a read-only hook has made for itself. Later failures go to the host.
    pub fn release(self, cause: &Cause) {
        self.0.close_cause(cause);
    }
}

/// A *rehearsal* is play that will be put back, with the host's state if the host has declared one.
/// Nothing of it is saved. The kernel ends it before a world opens or closes, and before a reload.
impl Backstage<'_> {
    /// Begins one, or else puts the game back to where the one that is under way began.
    ///
    /// # Errors
    /// The host panicked while its state was copied.
    pub fn rehearse(self) -> Result<(), Error> {
        if self.0.is_rehearsing() {
            self.0.restart_rehearsal();
            return Ok(());
        }
        self.0.begin_rehearsal()
    }

    /// Whether one is under way.
    pub fn is_rehearsing(self) -> bool {
        self.0.is_rehearsing()
    }

    /// Puts the game back as it stood.
    pub fn end_rehearsal(self) {
        self.0.end_rehearsal();
    }

    /// Whether the host has declared a state, so that what its functions do can be put back too.
    pub fn can_put_host_back(self) -> bool {
        self.0.host_has_state()
    }

    /// Puts back all that `run` does to the packs. It is for what may not write, so the host is left alone.
    pub fn without_a_trace<T>(self, run: impl FnOnce() -> T) -> T {
        let (before, result) = (self.0.checkpoint(None), run());
        self.0.go_back(&before, Entry::is_of_a_script);
        result
    }
}
