//! Looking into running scripts: a debugger's halts, a profile, a trace, and a console's code.

use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::Order;
use rekindle_vm::{Environment, WatchedCall, stop_line};

use super::tools::{SCRIPT, Tools, evaluate_in};
use super::{Backstage, Blueprint, Inspected, Moment, Profile, SourceFile};
use crate::input::Input;
use crate::runtime::{Runtime, full_key};
use crate::{Diagnostic, Observer, Place};

/// A kernel whose scripts stand still while a debugger is told of something.
#[derive(Clone, Copy)]
pub struct Halt<'a>(&'a Runtime);

/// One of the calls that are open in a [`Halt`].
pub struct OpenCall<'a> {
    runtime: &'a Runtime,
    call: WatchedCall,
}

impl Backstage<'_> {
    /// Has `debugger` told of each line and each error, in place of any earlier one. Meanwhile scripts
    /// run several times slower, and so their budgets count only steps.
    pub fn attach_debugger(self, debugger: impl Fn(Halt, Moment) + Send + Sync + 'static) {
        self.tools()
            .watching
            .set_debugger(self.0, Some(Arc::new(move |runtime, moment| debugger(Halt(runtime), moment))));
    }

    /// Undoes [`attach_debugger`](Self::attach_debugger).
    pub fn detach_debugger(self) {
        self.tools().watching.set_debugger(self.0, None);
    }

    /// How long scripts have [stood still](Halt::stand_still) so far, for whatever has a deadline in wall time.
    pub fn time_stood_still(self) -> Duration {
        self.tools().watching.time_stood_still()
    }

    /// Starts timing every call of a script's function. Meanwhile budgets count only steps.
    pub fn start_profile(self) {
        self.tools().watching.set_profiling(self.0, true);
    }

    /// `None` if none was started.
    pub fn finish_profile(self) -> Option<Profile> {
        self.tools().watching.set_profiling(self.0, false)
    }

    /// Logs each event whose name is `wanted` and each task whose `task/<pack>/<key>` or `<pack>:<key>` is,
    /// with all that they bring about, and each write whose `store/<pack>/<key>` is.
    pub fn start_trace(self, wanted: impl Fn(&str) -> bool + Send + 'static) {
        self.tools().tracing.set(self.0, Some(Box::new(wanted)));
    }

    /// Undoes [`start_trace`](Self::start_trace).
    pub fn stop_trace(self) {
        self.tools().tracing.set(self.0, None);
    }

    /// Runs code that sees what was run in this way before. `within` a `pack` or a `pack:file`, it
    /// also has that pack's store, and that file's functions, constants and imports.
    ///
    /// # Errors
    /// There is no such pack or file, or the code does not compile, or fails.
    pub fn evaluate(self, code: &str, within: Option<&str>) -> Result<Inspected, Box<Diagnostic>> {
        let input = || (!code.is_empty()).then(|| Input::Eval { code: code.into(), within: within.map(Into::into) });
        let evaluate = || {
            let mut console = self.tools().console.borrow().clone();
            let result = console.evaluate(self.0, &self.tools().scripts, code, within);
            self.tools().console.replace(console);
            result
        };
        self.serve(|| self.0.as_input(input, evaluate))
    }
}

impl Blueprint {
    /// The packs' scripts, and the extension's.
    pub fn scripts(&self) -> Vec<Arc<SourceFile>> {
        let of_packs = self.snapshot().packs.values().flat_map(|pack| pack.scripts.values());
        let others = self.snapshot().extension_files.values().filter(|file| file.path().ends_with(".rhai"));
        of_packs.chain(others).cloned().collect()
    }

    /// The line at which a breakpoint on `line` would stop.
    ///
    /// # Errors
    /// Why it never would.
    pub fn stop_line(&self, file: &Arc<SourceFile>, line: usize) -> Result<usize, String> {
        stop_line(self.engine(), file, line)
    }
}

impl<'a> Halt<'a> {
    /// How many calls are open, with those of the handlers around the innermost.
    pub fn depth(self) -> usize {
        self.0.meter().frame_count()
    }

    /// What can wait and is running now, outermost first: tasks, and a test or a hook. Each has a
    /// name that stays the same across its waits, and the number of calls that are outside it.
    pub fn strands(self) -> Vec<(String, usize)> {
        let mut strands = Vec::from_iter(Tools::of(self.0).pausing.floor().map(|floor| (SCRIPT.to_owned(), floor)));
        strands.extend(self.0.tasks.borrow().stack.iter().map(|task| (full_key(&task.ticket), task.floor)));
        strands.order_by_key(|(_, floor)| *floor);
        strands
    }

    /// The call that has so many others inside it.
    pub fn call(self, inside: usize) -> Option<OpenCall<'a>> {
        let index = self.depth().checked_sub(inside.checked_add(1)?)?;
        Some(OpenCall { runtime: self.0, call: self.0.meter().watched_call(index) })
    }

    /// As [`Backstage::detach_debugger`], in the middle of a script.
    pub fn detach_debugger(self) {
        Backstage(self.0).detach_debugger();
    }

    /// Runs `wait`, whose time counts against no observer's deadline.
    pub fn stand_still<T>(self, wait: impl FnOnce() -> T) -> T {
        Tools::of(self.0).watching.stand_still(self.0, wait)
    }

    /// See [`Backstage::observe`].
    pub fn observe(self, holder: &str, name: &str, deadline: Duration) -> Observer {
        Backstage(self.0).observe(holder, name, deadline)
    }
}

impl OpenCall<'_> {
    /// `closure` for one that has none.
    pub fn function(&self) -> &str {
        self.call.name()
    }

    /// How far it has got.
    pub fn place(&self) -> Place {
        self.call.place()
    }

    /// The text that is running, which the disk may no longer hold.
    pub fn source(&self) -> Arc<SourceFile> {
        self.call.file.program.source.clone()
    }

    /// Those that are in sight, with `this` and what a closure has captured.
    pub fn variables(&self) -> Vec<(String, Inspected)> {
        self.call.variables.iter().map(|it| (it.name.to_string(), Inspected::of(&it.value))).collect()
    }

    /// The top-level constants of its file.
    pub fn constants(&self) -> Vec<(String, Inspected)> {
        self.call.constants()
    }

    /// Its pack's store as a map. `None` without a pack or a world.
    pub fn store(&self) -> Option<Inspected> {
        let pack = Some(&self.call.file.pack).filter(|pack| !pack.is_empty())?;
        let map = self.runtime.with_store(pack, "store", |store| store.to_map()).ok()?;
        Some(Inspected(self.runtime.declared().host_types.revive_what_fits(map.into())))
    }

    /// Runs `code` as if it stood there. It may change the call's variables.
    ///
    /// # Errors
    /// It does not compile, or fails.
    pub fn evaluate(&self, code: &str) -> Result<Inspected, Box<Diagnostic>> {
        evaluate_in(self.runtime, &Tools::of(self.runtime).scripts, &self.call, code)
    }
}
