//! The harness as it sits in a kernel: it hears what happens there, and moves on whatever waits.

mod autorun;
mod console;
mod journal;
mod play;
mod requests;
mod runs;
mod scripts;
mod tables;
mod values;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rekindle::extension::{Backstage, Extension, Happening, count};
use rekindle::{Diagnostic, Notice};

pub use console::completions;
pub(crate) use scripts::TOOLS;

use crate::control::{Reply, Shared};
use crate::harness::{Role, Setup};
use crate::hook::{Batch, Sort};
use crate::suite::{LiveRun, Reruns, Tests, discover};
use crate::text::say;
use crate::{Control, Error, MARK, Report, Selection};

pub(crate) struct Live {
    setup: Setup,
    shared: Arc<Shared>,
    /// What is wrong with `dev.ron`, until that has been said.
    flaw: Option<Diagnostic>,
    started: bool,
    tests: Option<(LiveRun, Option<Reply>)>,
    reruns: Reruns,
    batches: Vec<Batch>,
    autorun: autorun::Autorun,
    scripts: scripts::Scripts,
    play: play::Play,
    runs: runs::Runs,
    journal: journal::Journal,
    /// Those who wait to hear what comes of a reload.
    reloads: Vec<Reply>,
}

impl Live {
    pub fn new(setup: Setup, control: &Control, flaw: Option<Diagnostic>) -> Self {
        let (started, tests, reruns, batches, autorun, scripts, play, runs, journal, reloads) = Default::default();
        let shared = control.0.clone();
        Self { setup, shared, flaw, started, tests, reruns, batches, autorun, scripts, play, runs, journal, reloads }
    }

    fn start(&mut self, stage: Backstage) {
        self.flaw.take().into_iter().for_each(|flaw| stage.notify(Notice::Problem(flaw)));
        if !self.setup.switches.dev {
            return say(stage, format!("{MARK}, and is off: put `(dev: true)` in dev.ron to load it"));
        }
        self.scripts.load_tools(stage);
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
            match crate::suite::load(stage, &suite) {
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

    fn remember(&self, report: Report) {
        *self.shared.last_tests.lock() = Some(report.into());
    }

    fn hear(&mut self, stage: Backstage, happenings: Vec<Happening>) {
        let (reruns, mut tools_are_stale) = (!matches!(self.setup.role, Role::Headless), false);
        self.answer_reloads(&happenings);
        for happening in happenings {
            match happening {
                Happening::Notice(notice) => {
                    self.journal.add(&notice);
                    self.runs.hear(&notice);
                    if let Notice::Reloaded(reload) = notice {
                        tools_are_stale = true;
                        self.scripts.forget_evals();
                        if reruns {
                            self.reruns.after_reload(stage, &reload.packs);
                        }
                    }
                }
                Happening::FilesChanged(paths) => {
                    tools_are_stale |= paths.iter().any(|path| scripts::may_concern_tools(path));
                    if reruns {
                        self.reruns.after_edit(stage, &paths);
                    }
                }
                Happening::WorldOpened if matches!(self.setup.role, Role::Live) => {
                    self.autorun.read(stage);
                    if !std::mem::take(&mut self.play.is_for_a_run) {
                        values::apply_on_start(stage);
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
        if let Some((run, _)) = &mut self.tests {
            cancellation.into_iter().for_each(|why| run.cancel(why));
            if let Some(report) = run.advance(stage, tick) {
                self.tests
                    .take()
                    .and_then(|(_, reply)| reply)
                    .into_iter()
                    .for_each(|reply| reply(Ok(crate::json::of(&report))));
                self.remember(report);
            }
        }
        self.batches.retain_mut(|batch| batch.advance(stage, &self.setup, tick, cancellation));
        self.advance_run(stage, tick, cancellation);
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
        if !std::mem::replace(&mut self.started, true) {
            self.start(stage);
        }
        if self.setup.switches.dev {
            self.hear(stage, happenings);
            self.advance(stage, tick, None);
            if let Some(dt) = tick {
                self.run_autorun(stage, dt);
            }
            let selection =
                if let Role::Watch(selection) = &self.setup.role { selection } else { &Selection::default() };
            self.reruns.advance(stage, &self.setup, selection).into_iter().for_each(|report| self.remember(report));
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
        let waiting = std::mem::take(&mut *self.shared.inbox.lock()).into_iter().map(|(_, reply)| reply);
        let of_hooks = self.batches.iter_mut().filter_map(|batch| batch.reply.take());
        let of_tests = self.tests.take().and_then(|(_, reply)| reply);
        for reply in waiting.chain(self.reloads.drain(..)).chain(of_hooks).chain(of_tests) {
            reply(Err(Error::Conflict("the host has ended".into())));
        }
    }
}
