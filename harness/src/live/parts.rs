//! The parts of the harness in a kernel, from their making to their end.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;

use super::{
    autorun, hooks, insight, journal, mishaps, play, profile, reloads, review, rewinds, runs, scripts, standing,
    testing,
};
use crate::control::{Reply, Shared};
use crate::setup::{Role, Setup};
use crate::suite::Reruns;
use crate::{Control, Debugger, Error, Report, Selection};

pub(crate) struct Live {
    pub(super) setup: Setup,
    pub(super) shared: Arc<Shared>,
    /// What is wrong with `dev.ron`, until that has been said.
    pub(super) flaw: Option<Diagnostic>,
    pub(super) started: bool,
    pub(super) tests: testing::LiveTests,
    pub(super) reruns: Reruns,
    pub(super) review: review::Review,
    pub(super) hooks: hooks::Hooks,
    pub(super) autorun: autorun::Autorun,
    pub(super) scripts: scripts::Scripts,
    pub(super) play: play::Play,
    pub(super) runs: runs::Runs,
    pub(super) rewinds: rewinds::Rewinds,
    pub(super) journal: journal::Journal,
    pub(super) reloads: reloads::Reloads,
    pub(super) mishaps: mishaps::Mishaps,
    pub(super) standing: standing::Standing,
    pub(super) defaults: profile::Defaults,
    pub(super) profiling: insight::Profiling,
    pub(super) debugger: Debugger,
}

impl Live {
    pub fn new(setup: Setup, watched: Selection, control: &Control, flaw: Option<Diagnostic>) -> Self {
        Self {
            setup,
            shared: control.0.clone(),
            flaw,
            started: false,
            tests: Default::default(),
            reruns: Reruns::of(watched),
            review: Default::default(),
            hooks: Default::default(),
            autorun: Default::default(),
            scripts: Default::default(),
            play: Default::default(),
            runs: Default::default(),
            rewinds: Default::default(),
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

    pub(super) fn remember(&mut self, report: Report) {
        self.shared.failing_tests.lock().update(&report);
        report.suites.iter().for_each(|suite| self.standing.forget_those_in(&suite.file));
        *self.shared.last_tests.lock() = Some(report.into());
    }

    /// In a live host, a hook is the very tool for looking into a pack that has failed.
    pub(super) fn mishaps_for_hooks(&self) -> Vec<Diagnostic> {
        if matches!(self.setup.role, Role::Live) { Vec::new() } else { self.mishaps().to_vec() }
    }

    pub(super) fn start_hooks(
        &mut self,
        stage: Backstage,
        request: hooks::HookRequest,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        let mishaps = self.mishaps_for_hooks();
        self.hooks.start(stage, &self.setup, request, &mishaps, reply)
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
