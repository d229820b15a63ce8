//! The harness as it sits in a kernel: it hears what happens there, and moves on whatever waits.
//!
//! Each thing that can be under way is a part with private fields. [`Live`] only passes requests and
//! news to them: `console` is its front for typed lines, and `requests` for a `Control`.

mod autorun;
mod console;
mod failing;
mod hooks;
mod insight;
mod journal;
mod mishaps;
mod play;
mod profile;
mod reloads;
mod requests;
mod review;
mod runs;
mod scripts;
mod standing;
mod tables;
mod testing;
mod values;
mod waiting;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rekindle::extension::{Backstage, Extension, Happening, count};
use rekindle::{Diagnostic, Notice};

pub use console::completions;
pub(crate) use scripts::TOOLS;

use crate::control::{Reply, Shared};
use crate::harness::{Role, Setup};
use crate::hook::Sort;
use crate::suite::{Reruns, Tests, discover};
use crate::text::say;
use crate::{Control, Debugger, Error, MARK, Report, Selection};

pub(crate) struct Live {
    setup: Setup,
    shared: Arc<Shared>,
    /// What is wrong with `dev.ron`, until that has been said.
    flaw: Option<Diagnostic>,
    started: bool,
    tests: testing::LiveTests,
    reruns: Reruns,
    failing_tests: failing::FailingTests,
    review: review::Review,
    hooks: hooks::Hooks,
    autorun: autorun::Autorun,
    scripts: scripts::Scripts,
    play: play::Play,
    runs: runs::Runs,
    journal: journal::Journal,
    reloads: reloads::Reloads,
    mishaps: mishaps::Mishaps,
    standing: standing::Standing,
    defaults: profile::Defaults,
    profiling: insight::Profiling,
    debugger: Debugger,
}

impl Live {
    pub fn new(setup: Setup, control: &Control, flaw: Option<Diagnostic>) -> Self {
        Self {
            setup,
            shared: control.0.clone(),
            flaw,
            started: false,
            tests: Default::default(),
            reruns: Default::default(),
            failing_tests: Default::default(),
            review: Default::default(),
            hooks: Default::default(),
            autorun: Default::default(),
            scripts: Default::default(),
            play: Default::default(),
            runs: Default::default(),
            journal: Default::default(),
            reloads: Default::default(),
            mishaps: Default::default(),
            standing: Default::default(),
            defaults: Default::default(),
            profiling: Default::default(),
            debugger: control.debugger(),
        }
    }

    /// The failures so far that keep a measurement in this host from passing.
    pub fn mishaps(&self) -> &[Diagnostic] {
        match self.setup.role {
            Role::Headless => self.mishaps.since_start(),
            _ => self.mishaps.on_entry(),
        }
    }

    fn start(&mut self, stage: Backstage) {
        if let Some(flaw) = self.flaw.take() {
            stage.notify(Notice::Problem(flaw));
        }
        if !self.setup.switches.dev {
            return say(stage, format!("{MARK}, and is off: put `(dev: true)` in dev.ron to load it"));
        }
        self.scripts.load_tools(stage);
        if !matches!(self.setup.role, Role::Headless) {
            self.review.begin(stage);
        }
        match &self.setup.role {
            Role::Headless => {}
            Role::Watch(_) => self.reruns.want(stage, |_| true),
            Role::Live => {
                self.introduce(stage);
                if let Some(report) = Tests::of(stage, self.setup.clone()).run_units() {
                    report.tell(stage, "units");
                    self.remember(report);
                }
            }
        }
    }

    /// Says what was loaded and what was not, and which suites will not run as they are.
    fn introduce(&self, stage: Backstage) {
        let mut suites = 0;
        for suite in discover(stage) {
            match stage.without_a_trace(|| crate::suite::load(stage, &suite)) {
                Ok(loaded) => {
                    suites += usize::from(loaded.names().next().is_some());
                    loaded.release(stage);
                }
                Err(mut problem) => {
                    problem.message.insert_str(0, &format!("the suite `{}` does not load: ", suite.name));
                    problem.severity = rekindle::Severity::Warning;
                    stage.notify(Notice::Problem(*problem));
                }
            }
        }
        let found = |sort: Sort| count(sort.discover(stage).len(), sort.name());
        let (suites, probes, tools) = (count(suites, "suite"), found(Sort::Probe), count(self.scripts.tools(), "tool"));
        let hooks =
            if self.setup.switches.debug { found(Sort::Hook) } else { format!("no hooks ({})", crate::hook::NOT_READ) };
        say(stage, format!("{MARK}, and is on: it has loaded {suites}, {probes}, {tools} and {hooks}"));
    }

    fn remember(&mut self, report: Report) {
        self.failing_tests.update(&report);
        report.suites.iter().for_each(|suite| self.standing.forget_those_in(&suite.file));
        *self.shared.last_tests.lock() = Some(report.into());
    }

    fn hear(&mut self, stage: Backstage, happenings: Vec<Happening>) {
        let (reruns, mut tools_are_stale) = (!matches!(self.setup.role, Role::Headless), false);
        self.reloads.hear(&happenings);
        self.mishaps.hear(&happenings);
        self.standing.hear(stage, &happenings, self.review.findings());
        for happening in happenings {
            match happening {
                Happening::Notice(notice) => {
                    self.journal.add(&notice);
                    self.runs.hear(&notice);
                    self.tests.hear(stage, &notice);
                    if let Notice::Reloaded(reload) = notice {
                        tools_are_stale = true;
                        self.scripts.forget_evals();
                        if reruns {
                            self.reruns.after_reload(stage, &reload.packs);
                            self.review.want(reload.packs);
                        }
                    }
                }
                Happening::FilesChanged(paths) => {
                    tools_are_stale |= paths.iter().any(|path| scripts::may_concern_tools(path));
                    if reruns {
                        self.reruns.after_edit(stage, &paths);
                    }
                }
                Happening::WorldIsWanted if matches!(self.setup.role, Role::Live) => {
                    profile::Defaults::apply_before_world(stage);
                }
                Happening::WorldOpened if matches!(self.setup.role, Role::Live) => {
                    self.autorun.read(stage);
                    if !self.play.take_is_for_a_run() {
                        self.defaults.apply_on_start(stage);
                    }
                }
                Happening::WorldClosed => {
                    self.autorun.clear();
                    self.runs.world_closed(stage);
                }
                _ => {}
            }
        }
        if tools_are_stale {
            self.scripts.load_tools(stage);
        }
    }

    /// Moves on all that waits. With a `cancellation`, it all ends.
    fn advance(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) {
        if let Some(report) = self.tests.advance(stage, tick, cancellation) {
            self.remember(report);
        }
        if let Some(dt) = tick {
            self.profiling.pass_time(stage, dt);
        }
        let mishaps = self.mishaps_for_hooks();
        self.hooks.advance(stage, &self.setup, tick, cancellation, &mishaps);
        self.advance_run(stage, tick, cancellation);
    }

    /// In a live host, a hook is the very tool for looking into a pack that has failed.
    fn mishaps_for_hooks(&self) -> Vec<Diagnostic> {
        if self.is_live() { Vec::new() } else { self.mishaps().to_vec() }
    }

    fn start_hooks(
        &mut self,
        stage: Backstage,
        request: hooks::HookRequest,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        let mishaps = self.mishaps_for_hooks();
        self.hooks.start(stage, &self.setup, request, &mishaps, reply)
    }

    fn advance_run(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) {
        if let Some(mut run) = self.runs.take_unfinished() {
            if let Some(why) = cancellation {
                run.cancel(why);
            }
            run.advance(stage, tick, &mut |line, reply| {
                self.perform_named(stage, line, reply).map_err(|error| error.to_string())
            });
            self.runs.put_back(stage, &mut self.play, run);
            // A run ends one turn after its last step, when it has heard all that came of that.
            if cancellation.is_none() {
                return;
            }
        }
        if self.runs.running().is_some() {
            // A handler that is switched off would fail during the run, if it still ran.
            let mishaps = [self.mishaps(), &stage.status().switched_off].concat();
            self.runs.finish(stage, &mishaps);
        }
    }

    fn run_autorun(&mut self, stage: Backstage, dt: Duration) {
        self.autorun.pass_time(dt);
        while let Some((line, place)) = self.autorun.take_due() {
            let result = self.perform_named(stage, &line, &mut None);
            self.autorun.note_result(stage, &line, place, result);
        }
    }
}

impl Extension for Live {
    fn folders(&self) -> Vec<String> {
        let switches = &self.setup.switches;
        [("harness", switches.dev), ("hooks", switches.dev && switches.debug)]
            .into_iter()
            .filter(|&(_, is_on)| is_on)
            .map(|(folder, _)| folder.to_owned())
            .collect()
    }

    fn is_live(&self) -> bool {
        matches!(self.setup.role, Role::Live)
    }

    fn actions(&self) -> Vec<(String, String)> {
        let actions = console::ACTIONS.iter().filter(|_| self.setup.switches.dev);
        actions.map(|(name, _, about)| (name.to_string(), about.to_string())).collect()
    }

    fn keys(&self) -> Vec<(String, String)> {
        let keys = [("F1", "test"), ("F9", "reload")].into_iter().filter(|_| self.setup.switches.dev);
        keys.map(|(key, line)| (key.to_owned(), line.to_owned())).collect()
    }

    fn attend(&mut self, stage: Backstage, happenings: Vec<Happening>, tick: Option<Duration>) {
        if self.setup.switches.dev {
            self.debugger.attend(stage);
        }
        if !std::mem::replace(&mut self.started, true) {
            self.start(stage);
        }
        if self.setup.switches.dev {
            self.hear(stage, happenings);
            self.advance(stage, tick, None);
            if let Some(dt) = tick {
                self.run_autorun(stage, dt);
            }
            self.review.advance(stage);
            let selection =
                if let Role::Watch(selection) = &self.setup.role { selection } else { &Selection::default() };
            if let Some(report) = self.reruns.advance(stage, &self.setup, selection) {
                self.remember(report);
            }
        }
        // One at a time, so that each finds the harness told of what the one before it did.
        let next = self.shared.inbox.lock().pop_front();
        if let Some((request, reply)) = next {
            self.serve(stage, request, reply);
        }
    }

    fn perform(&mut self, stage: Backstage, action: &str, rest: &str) -> Result<(), rekindle::Error> {
        self.command(stage, action, rest, &mut None).map_err(|error| match error {
            Error::Kernel(error) => error,
            other => rekindle::Error::Action(other.to_string()),
        })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.shared.gone.store(true, Relaxed);
        if self.setup.launched_by.is_none() {
            self.debugger.disconnect();
        }
        let waiting = std::mem::take(&mut *self.shared.inbox.lock()).into_iter().map(|(_, reply)| reply);
        for reply in
            waiting.chain(self.reloads.take_replies()).chain(self.hooks.take_replies()).chain(self.tests.take_reply())
        {
            reply(Err(Error::Conflict("the host has ended".into())));
        }
    }
}
