//! Scripts of an extension's that pause, and go on when it says so.

use std::any::Any;

use rekindle_vm::{Environment, Fault, Outcome};
use rhai::{Dynamic, EvalAltResult};

use super::tools::SCRIPT;
use super::{Backstage, Callback, Moment, Suspended};
use crate::Diagnostic;

/// How far a call that may pause has got.
#[non_exhaustive]
pub enum Progress {
    /// It has returned this.
    Done(Dynamic),
    /// A native function has had it [pause](Backstage::pause), for this reason.
    Paused(Suspended, Box<dyn Any + Send>),
}

impl Backstage<'_> {
    /// As [`call`](Self::call), for a closure that may [pause](Self::pause).
    ///
    /// # Errors
    /// It failed, or was stopped.
    pub fn begin(self, callback: &Callback, argument: Dynamic) -> Result<Progress, Box<Diagnostic>> {
        self.run_pausable(|| callback.call(self.0, &argument.into()))
    }

    /// Lets a paused call go on, with a fresh budget.
    ///
    /// # Errors
    /// It failed, or was stopped.
    pub fn resume(self, paused: Suspended) -> Result<Progress, Box<Diagnostic>> {
        self.run_pausable(|| paused.resume(self.0))
    }

    /// For the native function `name`: pauses the call that was [begun](Self::begin). The function
    /// has to return the error that this gives, which no script can catch.
    ///
    /// # Errors
    /// The call cannot pause here, as in a handler, or in a closure that a library function calls back.
    pub fn pause(self, name: &str, reason: impl Any + Send) -> Result<Box<EvalAltResult>, String> {
        self.tools().pausing.pause(self.0, name, Box::new(reason)).map_err(|fault| fault.message())?;
        self.0.meter().hand_to_rhai(Err(Fault::pause())).err().ok_or_else(String::new)
    }

    /// Also returns the last comparisons that an extension's scripts have made in `run`, such as `2 == 3`.
    pub fn with_comparisons<T>(self, run: impl FnOnce() -> T) -> (T, Vec<String>) {
        self.tools().pausing.with_comparisons(run)
    }

    fn run_pausable(self, run: impl FnOnce() -> Outcome) -> Result<Progress, Box<Diagnostic>> {
        self.serve(|| {
            let progress = self.tools().pausing.run(self.0, run);
            if !matches!(progress, Ok(Progress::Paused(..))) {
                self.tools().watching.tell_debugger(self.0, || Moment::End(SCRIPT));
            }
            progress
        })
    }
}
