//! Carries out what a [`Control`](crate::Control) has been asked, under the console's own gates.

use rekindle::extension::Backstage;
use serde_json::{Value, json};

use super::hooks::{HookRequest, listings};
use super::parts::Live;
use super::profile::{Edit, Profile};
use super::runs::Wanted;
use super::timeline::{as_a_conflict, back};
use super::values;
use crate::control::Reply;
use crate::hook::Sort;
use crate::{Error, Request, Selection};

impl Live {
    pub(super) fn serve(&mut self, stage: Backstage, request: Request, reply: Reply) {
        // Whatever answers later takes the reply with it.
        let mut reply = Some(reply);
        let answer = self.answer(stage, request, &mut reply);
        if let Some(reply) = reply {
            reply(answer);
        }
    }

    fn answer(&mut self, stage: Backstage, request: Request, reply: &mut Option<Reply>) -> Result<Value, Error> {
        if !self.setup.switches.dev {
            return Err(Error::Conflict("the harness is off: put `(dev: true)` in dev.ron, and start again".into()));
        }
        let play = |live: &Self| live.play.status(stage, live.runs.running());
        let later = |()| Value::Null;
        match request {
            Request::Status {} => Ok(self.status(stage)),
            Request::PlayStart { mode, world } => self.play.start(stage, mode, world.as_deref()).map(|()| play(self)),
            Request::PlayStop {} => self.play.stop(stage).map(|()| play(self)),
            Request::PlayPause {} => self.play.set_paused(stage, true).map(|()| play(self)),
            Request::PlayResume {} => self.play.set_paused(stage, false).map(|()| play(self)),
            Request::ScenarioStart { scenario, idempotency_key } => {
                let id =
                    self.runs.start(stage, &self.setup, &mut self.play, Wanted::Scenario(scenario), idempotency_key)?;
                self.runs.status(stage, &id, None, None)
            }
            Request::RawTest { code, idempotency_key } => {
                let id = self.runs.start(stage, &self.setup, &mut self.play, Wanted::Raw(code), idempotency_key)?;
                self.runs.status(stage, &id, None, None)
            }
            Request::ScenarioStatus { run, cursor, limit } => self.runs.status(stage, &run, cursor.as_deref(), limit),
            Request::ScenarioStop { run } => {
                if self.runs.running() == Some(&run) {
                    self.advance_run(stage, None, Some("it was asked to stop"));
                }
                self.runs.status(stage, &run, None, None)
            }
            Request::Reload { force } => self.reloads.start(stage, force, reply).map(later),
            Request::Test { suites, filter, ticket } => {
                let selection = Selection { suites, filter, ..Selection::default() };
                self.tests.start(stage, &self.setup, selection, ticket, reply).map(later)
            }
            Request::Hooks {} => {
                let hooks = listings(stage, &self.setup, Sort::Hook)?;
                Ok(json!({ "hooks": hooks, "text": crate::hook::table(Sort::Hook, &hooks) }))
            }
            Request::HookRun { ids, all, ticket } => self
                .start_hooks(stage, HookRequest { sort: Sort::Hook, ids, all, as_json: false, ticket }, reply)
                .map(later),
            Request::Cancel { ticket } => Ok(json!({ "cancelled": self.cancel(stage, &ticket) })),
            Request::Values { names } => Ok(json!({ "values": values::list(stage, names)? })),
            Request::SetValue { name, value } => values::set(stage, &name, &value),
            Request::SetValues { values } => Ok(json!({ "values": values::set_all(stage, &values)? })),
            Request::Profile {} => Ok(crate::json::of(&Profile::read(stage)?)),
            Request::SaveProfile { values, apply_on_start } => {
                Ok(self.follow(stage, &Profile::replace(stage, values, apply_on_start)?))
            }
            Request::EditProfile { watch, remove, defaults, typed, apply_on_start } => {
                Ok(self.follow(stage, &Profile::edit(stage, Edit { watch, remove, defaults, typed, apply_on_start })?))
            }
            Request::ApplyProfile {} => Ok(json!({ "refused": self.defaults.apply(stage)? })),
            Request::Logs { after, limit } => Ok(self.journal.read(after, limit)),
            Request::Timeline { seconds, points, limit } => self.timeline(stage, seconds, points, limit),
            Request::Rewind { seconds, tick, clock } => {
                let rewound = self.rewinds.rewind(stage, back(stage, seconds, tick, clock)?).map_err(as_a_conflict)?;
                Ok(crate::json::of(&rewound))
            }
            Request::Replay { seconds, tick, clock } => {
                self.replay(stage, back(stage, seconds, tick, clock)?).map_err(as_a_conflict)?;
                Ok(self.rewinds.last_replay().clone())
            }
            Request::Record { file } => self.record(stage, &file),
        }
    }

    /// Answers with a profile that has just been changed.
    fn follow(&mut self, stage: Backstage, profile: &Profile) -> Value {
        self.rewinds.plot_watched_values(stage);
        crate::json::of(profile)
    }

    /// Says whether anything had that ticket. Its observers have ended by the time that this returns.
    fn cancel(&mut self, stage: Backstage, ticket: &str) -> bool {
        const WHY: &str = "whoever asked for it has cancelled it";
        let of_tests = self.tests.has_ticket(ticket);
        if of_tests && let Some(report) = self.tests.advance(stage, None, Some(WHY)) {
            self.remember(report);
        }
        let mishaps = self.mishaps_for_hooks();
        let of_hooks = self.hooks.cancel(stage, &self.setup, ticket, WHY, &mishaps);
        of_tests || of_hooks
    }

    fn status(&self, stage: Backstage) -> Value {
        let of_the_kernel = stage.status();
        let mut status = crate::json::of(&of_the_kernel);
        let mut problems = self.standing.problems(stage, &of_the_kernel);
        problems.extend(self.review.findings().iter().cloned().chain(self.defaults.problems(stage)));
        status["problems"] = crate::json::of(&problems);
        status["failures"] = crate::json::of(&self.standing.failures(&of_the_kernel));
        status["provenance"] = crate::json::of(&self.setup.provenance(stage));
        status["play"] = self.play.status(stage, self.runs.running());
        status["installed"] = crate::json::of(&stage.installed_packs());
        status["has_ui"] = self.setup.screen.is_some().into();
        let failed_tests = self.shared.failing_tests.lock().problems(stage);
        status["failing_tests"] = failed_tests.len().into();
        status["failed_tests"] = crate::json::of(&failed_tests);
        status["last_tests"] = crate::json::of(&self.shared.last_tests.lock().as_ref().map(|report| report.totals));
        status
    }
}
