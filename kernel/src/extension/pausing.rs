//! Scripts of an extension's that pause, and go on when it says so.

use rekindle_vm::{Environment, Fault};
use rhai::{Dynamic, EvalAltResult};

use super::{Backstage, Callback, Suspended};
use crate::Diagnostic;

/// How far a call that may pause has got.
#[non_exhaustive]
pub enum Progress {
    /// It has returned this.
    Done(Dynamic),
    /// A native function has had it [pause](Backstage::pause).
    Paused(Suspended),
}

#[doc(hidden)]
impl Backstage<'_> {
    /// As [`call`](Self::call), for a closure that may [pause](Self::pause).
    ///
    /// # Errors
    /// It failed, or was stopped.
    pub fn begin(self, callback: &Callback, argument: Dynamic) -> Result<Progress, Box<Diagnostic>> {
        self.0.serve(|| self.0.run_pausable(|| callback.call(self.0, &argument.into()))).map(progress)
    }

    /// Lets a paused call go on, with a fresh budget.
    ///
    /// # Errors
    /// It failed, or was stopped.
    pub fn resume(self, paused: Suspended) -> Result<Progress, Box<Diagnostic>> {
        self.0.serve(|| self.0.run_pausable(|| paused.resume(self.0))).map(progress)
    }

    /// For the native function `name`: pauses the call that was [begun](Self::begin). The function
    /// has to return the error that this gives, which no script can catch.
    ///
    /// # Errors
    /// The call cannot pause here, as in a handler, or in a closure that a library function calls back.
    pub fn pause(self, name: &str) -> Result<Box<EvalAltResult>, String> {
        self.0.suspend(name).map_err(|fault| fault.message())?;
        self.0.meter().hand_to_rhai(Err(Fault::pause())).err().ok_or_else(String::new)
    }

    /// Also returns the last comparisons that an extension's scripts have made in `run`, such as `2 == 3`.
    pub fn with_comparisons<T>(self, run: impl FnOnce() -> T) -> (T, Vec<String>) {
        self.0.with_comparisons(run)
    }
}

fn progress(reached: Result<Dynamic, Suspended>) -> Progress {
    reached.map_or_else(Progress::Paused, Progress::Done)
}
