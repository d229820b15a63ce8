//! The harness as it sits in a kernel: it hears what happens there, and moves on whatever waits.
//!
//! Each thing that can be under way is a part with private fields, and [`Live`] holds them all. The
//! files depend one way: this one passes news to the parts, `requests` serves a `Control`, `console`
//! performs typed lines, and `parts` is what those three share. No part knows of `Live`.

mod actions;
mod autorun;
mod console;
mod hooks;
mod insight;
mod journal;
mod mishaps;
mod parts;
mod play;
mod plots;
mod profile;
mod reloads;
mod requests;
mod review;
mod rewinds;
mod runs;
mod scripts;
mod standing;
mod tables;
mod testing;
mod timeline;
mod values;
mod waiting;

use std::time::Duration;

use rekindle::Notice;
use rekindle::extension::{Backstage, Extension, Happening, count};

pub use actions::completions;
pub(crate) use insight::start_trace;
pub(crate) use parts::Live;

use crate::hook::Sort;
use crate::setup::Role;
use crate::suite::{Tests, discover};
use crate::text::say;
use crate::{Error, MARK};

impl Live {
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
        match self.setup.role {
            Role::Headless => {}
            Role::Watch => self.reruns.want(stage, |_| true),
            Role::Live => {
                stage.keep_the_play();
                crate::replay::take_hooks_as_inputs(stage, &self.setup);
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
                        self.rewinds.plot_watched_values(stage);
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
                    self.rewinds.plot_watched_values(stage);
                }
                Happening::WorldClosed => {
                    self.autorun.clear();
                    self.rewinds.world_closed();
                    self.runs.world_closed(stage);
                }
                _ => {}
            }
        }
        if tools_are_stale {
            self.scripts.load_tools(stage);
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
        let actions = actions::ACTIONS.iter().filter(|_| self.setup.switches.dev);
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
            self.profiling.finish_if_due(stage);
            self.review.advance(stage);
            if let Some(report) = self.reruns.advance(stage, &self.setup, &self.shared.failing_tests) {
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
