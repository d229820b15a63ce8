//! Running an extension's scripts, and confining what they cause.

use std::sync::Arc;

use rekindle_vm::Environment;
use rhai::{Dynamic, EvalAltResult, Module, NativeCallContext};

use super::{Backstage, Callback, FaultMark, Script, SourceFile, Swept};
use crate::api::Stage;
use crate::platform::ENVIRONMENT;
use crate::{Diagnostic, Error, Place, state};

/// Rules that follow a call into the events, timers and subscriptions that it causes. Handlers
/// that fail under it are collected here, and that does not count against them.
#[derive(Clone)]
pub struct Sandbox(state::Sandbox);

impl Sandbox {
    /// The failures of handlers since this was last called.
    pub fn take_failures(&self) -> Vec<Diagnostic> {
        self.0.failures().take()
    }
}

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
            let runtime = Stage::of(environment).and_then(|stage| stage.running("this function"));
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
    #[doc(hidden)]
    pub fn stopped_by(self) -> Option<u64> {
        self.0.meter().check().err().map(|fault| fault.id())
    }

    /// Says that the running test has expected `fault`. If a host function made it by passing on a
    /// handler's failure, that failure is taken out of the sandbox. No other is, whatever its text.
    #[doc(hidden)]
    pub fn excuse(self, fault: FaultMark) {
        if let Some(test) = self.0.test() {
            test.failures().excuse(fault.id);
        }
    }

    /// Says that a handler's `failure` is being thrown in the running test, which can then expect it.
    /// It is taken out of the sandbox, unless it is of a kind that no test may expect.
    #[doc(hidden)]
    pub fn pass_on(self, failure: &Diagnostic) {
        if let Some((sandbox, fault)) = self.0.sandbox().zip(failure.fault()) {
            sandbox.failures().withdraw(fault.id);
        }
    }

    /// The closures of the timers, and of the subscriptions, that were made under `sandbox` and have yet to run.
    #[doc(hidden)]
    pub fn never_run(self, sandbox: &Sandbox) -> (Vec<Callback>, Vec<Callback>) {
        self.0.never_run(&sandbox.0)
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
        self.0.serve(|| self.0.run_script(name, file, pack.unwrap_or_default(), functions))
    }

    /// Calls a script's closure, with `argument` if it takes one, under the budget for a load.
    ///
    /// # Errors
    /// It failed, or was stopped.
    pub fn call(self, callback: &Callback, argument: Dynamic) -> Result<Dynamic, Box<Diagnostic>> {
        self.0.serve(|| self.0.call_script(callback, argument))
    }

    /// A sandbox for a test, which may `define` and `patch`, and whose leavings are swept when it
    /// is released. With `copy_stores`, it reads and writes copies of the stores as they are now.
    /// With a `refusal`, it may not change the save, and is told that.
    pub fn test_sandbox(self, copy_stores: bool, refusal: Option<String>) -> Sandbox {
        Sandbox(self.0.open_test(copy_stores, refusal))
    }

    /// Gives a setting another value for the running test. Without a pack, `name` is the running script's.
    ///
    /// If a pack has loaded, or the world has opened, with another value, nothing changes. The setting's
    /// full name and the value are returned, for [`Twin::load_with_settings`](super::Twin::load_with_settings).
    ///
    /// # Errors
    /// No test is running, there is no such setting, or the value does not fit it.
    #[doc(hidden)]
    pub fn override_setting(self, name: &str, value: Dynamic) -> Result<Option<(String, String)>, Error> {
        let pack =
            self.0.meter().running().map(|file| file.pack.clone()).filter(|it| !it.is_empty() && !name.contains(':'));
        self.0.override_setting(pack.map_or_else(|| name.to_owned(), |pack| format!("{pack}:{name}")), &value.into())
    }

    /// A sandbox in which everything is real. With a `refusal`, nothing may change the save, not
    /// even a timer that fires after the sandbox has been released.
    pub fn sandbox(self, refusal: Option<String>) -> Sandbox {
        Sandbox(state::Sandbox::for_hook(refusal))
    }

    /// Confines all that `run` causes.
    pub fn inside<T>(self, sandbox: &Sandbox, run: impl FnOnce() -> T) -> T {
        self.0.in_sandbox(Some(sandbox.0.clone()), run)
    }

    /// Ends a sandbox. Later failures under it go to the host.
    pub fn release(self, sandbox: &Sandbox) -> Swept {
        self.0.close_sandbox(&sandbox.0)
    }
}
