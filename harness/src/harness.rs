//! The builder that plugs the harness into a kernel.

use std::any::Any;
use std::marker::PhantomData;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use rekindle::{Builder, Diagnostic, Notice};

use crate::live::Live;
use crate::setup::{Role, Setup};
use crate::ui::Screen;
use crate::{Control, Debugger, Error, ReplayOptions, Selection, Switches, Tests, Ui};

/// The harness for a host whose state is an `H`.
///
/// ```no_run
/// # #[derive(Default)] struct Game;
/// let builder = rekindle::Kernel::<Game>::builder("my-project");
/// #[cfg(debug_assertions)]
/// let builder = rekindle_harness::Harness::new(Game::default).attach(builder);
/// let kernel = builder.build()?;
/// # Ok::<(), rekindle::Error>(())
/// ```
#[must_use]
pub struct Harness<H> {
    setup: Setup,
    /// The tests that are rerun after a save.
    watched: Selection,
    control: Control,
    host: PhantomData<fn() -> H>,
}

impl<H: 'static> Harness<H> {
    /// `fresh` makes the state of a host that has just started. Each headless test gets one, on
    /// whichever thread it runs.
    pub fn new(fresh: impl Fn() -> H + Send + Sync + 'static) -> Self {
        let fresh = Arc::new(move || Box::new(fresh()) as Box<dyn Any>);
        let setup = Setup {
            root: None,
            fresh,
            screen: None,
            role: Role::Live,
            is_for_one_scenario: false,
            launched_by: None,
            forced: Switches::default(),
            switches: Switches::default(),
        };
        Self { setup, watched: Selection::default(), control: Control::new(), host: PhantomData }
    }

    /// Lets scenarios see and click the host's interface.
    pub fn with_ui(mut self) -> Self
    where
        H: Ui,
    {
        self.setup.screen = Some(Screen::of::<H>());
        self
    }

    /// Turns `dev` on, whatever `dev.ron` says.
    pub fn dev(mut self) -> Self {
        self.setup.forced.dev = true;
        self
    }

    /// Turns `dev` and `debug` on, whatever `dev.ron` says.
    pub fn debug(mut self) -> Self {
        self.setup.forced.debug = true;
        self.dev()
    }

    /// Lets these hooks change the save, beside those that `dev.ron` lists.
    pub fn allow_writes(mut self, hooks: impl IntoIterator<Item: Into<String>>) -> Self {
        self.setup.forced.writes.extend(hooks.into_iter().map(Into::into));
        self
    }

    /// For a tool that drives the kernel without a player: turns `dev` on, watches nothing, runs
    /// neither units nor autorun, and the condition `live` does not hold.
    pub fn headless(mut self) -> Self {
        self.setup.role = Role::Headless;
        self.dev()
    }

    /// As [`headless`](Self::headless), for a tool that ends after one scenario. That closes the
    /// world before it gets its verdict, so that a failure to leave or to save it counts too.
    pub fn for_one_scenario(mut self) -> Self {
        self.setup.is_for_one_scenario = true;
        self.headless()
    }

    /// As [`headless`](Self::headless), but it runs `selection` in the background, and again what
    /// each save affects. The results arrive as notices, in the kernel's updates.
    pub fn watch_tests(mut self, selection: Selection) -> Self {
        (self.setup.role, self.watched) = (Role::Watch, selection);
        self.dev()
    }

    /// For a tool that launches a run in order to debug it: `debugger` follows that, and its headless tests too.
    pub fn launched_by(mut self, debugger: Debugger) -> Self {
        *self.control.0.debugger.lock() = debugger.clone();
        self.setup.launched_by = Some(debugger);
        self
    }

    /// A handle through which the host, or another thread, reaches the harness once it is attached.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Plugs the harness in. With `dev` on, saves are watched too. With it off, all that happens
    /// is one line in the log that says so.
    pub fn attach(mut self, builder: Builder<H>) -> Builder<H> {
        let flaw = self.read_switches(&builder);
        let watches = self.setup.switches.dev && !matches!(self.setup.role, Role::Headless);
        let builder = builder.extension(Live::new(self.setup, self.watched, &self.control, flaw));
        if watches { builder.watch() } else { builder }
    }

    /// Loads the project for headless test runs.
    ///
    /// # Errors
    /// The kernel cannot be built.
    pub fn tests(self, builder: Builder<H>) -> Result<Tests, Error> {
        // A recording may hold a hook, which has to be read for that.
        let has_recordings = builder.root().is_some_and(|root| root.join(crate::replay::REPLAYS).is_dir());
        let mut harness = if has_recordings { self.headless().debug() } else { self.headless() };
        harness.read_switches(&builder);
        let (setup, mut host) = (harness.setup.clone(), (harness.setup.fresh)());
        let mut kernel = harness.attach(builder).build()?;
        let host = host.downcast_mut().expect("`fresh` makes an H");
        // The harness starts in one call, and hears in the next what came of that.
        kernel.idle(host);
        let tests =
            kernel.with_extension(host, |live: &mut Live, stage| Tests::of(stage, setup).with_problems(live.mishaps()));
        Ok(tests.expect("it was just attached"))
    }

    /// Plays a recording headless on the project's packs, and says whether every tick is as recorded. A relative
    /// path starts at the project's root. `tell` gets what the packs print, and the explanation of any difference.
    ///
    /// # Errors
    /// The file is no sound recording, or runs code that it may not; or a file cannot be written.
    pub fn replay(
        self,
        builder: Builder<H>,
        file: &Path,
        options: &ReplayOptions,
        tell: impl Fn(Notice) + Clone + Send + 'static,
    ) -> Result<bool, Error> {
        let root = builder.root().unwrap_or("".as_ref()).to_owned();
        let recording = crate::replay::read(&root, file, options.allow_eval)?;
        let mut harness = if recording.other_code().is_empty() { self.headless() } else { self.headless().debug() };
        harness.read_switches(&builder);
        let (setup, mut host) = (harness.setup.clone(), (harness.setup.fresh)());
        let mut kernel = harness.attach(builder).build()?;
        let host = host.downcast_mut().expect("`fresh` makes an H");
        // Whatever is wrong with a tool is told as the harness starts.
        kernel.idle(host);
        kernel.backstage(host, |stage| {
            crate::replay::replay(stage, &setup, (&recording, &root.join(file)), options, tell)
        })
    }

    /// The `main` of a Cargo test with `harness = false`. Each suite is one test.
    ///
    /// ```no_run
    /// # #[derive(Default)] struct Game;
    /// fn main() -> std::process::ExitCode {
    ///     let builder = rekindle::Kernel::<Game>::builder(env!("CARGO_MANIFEST_DIR"));
    ///     rekindle_harness::Harness::new(Game::default).cargo_test(builder)
    /// }
    /// ```
    pub fn cargo_test(self, builder: Builder<H>) -> ExitCode {
        crate::suite::cargo_test(self.tests(builder))
    }

    fn read_switches(&mut self, builder: &Builder<H>) -> Option<Diagnostic> {
        self.setup.root = builder.root().map(|root| std::path::absolute(root).unwrap_or_else(|_| root.into()));
        let (on_disk, flaw) = match self.setup.root.as_deref().map(Switches::read).transpose() {
            Ok(switches) => (switches.unwrap_or_default(), None),
            Err(Error::File(problem)) => (Switches::default(), Some(*problem)),
            Err(other) => (Switches::default(), Some(Diagnostic::error(other.to_string()))),
        };
        self.setup.switches = on_disk.with(&self.setup.forced);
        flaw
    }
}

impl<H> std::fmt::Debug for Harness<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness").field("forced", &self.setup.forced).finish_non_exhaustive()
    }
}
