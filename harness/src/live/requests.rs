//! Carries out what a [`Control`](crate::Control) has been asked, under the console's own gates.

use rekindle::Notice;
use rekindle::extension::{Backstage, Happening};
use serde_json::{Value, json};

use super::runs::Wanted;
use super::values::Profile;
use super::{Live, values};
use crate::control::Reply;
use crate::hook::{Batch, Listing, NOT_READ, Sort};
use crate::suite::{LiveRun, discover};
use crate::{Error, Request, Selection};

const MOST_BATCHES: usize = 100;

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
                let id = self.start_run(stage, Wanted::Scenario(scenario), idempotency_key)?;
                self.runs.status(stage, &id, None, None)
            }
            Request::RawTest { code, idempotency_key } => {
                let id = self.start_run(stage, Wanted::Raw(code), idempotency_key)?;
                self.runs.status(stage, &id, None, None)
            }
            Request::ScenarioStatus { run, cursor, limit } => self.runs.status(stage, &run, cursor.as_deref(), limit),
            Request::ScenarioStop { run } => {
                if self.runs.running() == Some(&run) {
                    self.advance_run(stage, None, Some("it was asked to stop"));
                }
                self.runs.status(stage, &run, None, None)
            }
            Request::Reload { force } => self.reload(stage, force, reply).map(later),
            Request::Test { suites, filter } => {
                self.start_tests(stage, Selection { suites, filter, ..Selection::default() }, reply).map(later)
            }
            Request::Hooks {} => {
                let hooks = self.listings(stage, Sort::Hook)?;
                Ok(json!({ "hooks": hooks, "text": crate::hook::table(Sort::Hook, &hooks) }))
            }
            Request::HookRun { ids, all } => self.start_hooks(stage, Sort::Hook, &ids, all, false, reply).map(later),
            Request::Values { names } => Ok(json!({ "values": values::list(stage, names)? })),
            Request::SetValue { name, value } => values::set(stage, &name, &value),
            Request::Profile {} => Ok(crate::json::of(&Profile::read(stage)?)),
            Request::SaveProfile { values, apply_on_start } => {
                Ok(crate::json::of(&Profile::save(stage, values, apply_on_start)?))
            }
            Request::ApplyProfile {} => Ok(json!({ "refused": Profile::read(stage)?.apply(stage) })),
            Request::Logs { after, limit } => Ok(self.journal.read(after, limit)),
        }
    }

    fn status(&self, stage: Backstage) -> Value {
        let mut status = crate::json::of(&stage.status());
        status["provenance"] = crate::json::of(&self.setup.provenance(stage));
        status["play"] = self.play.status(stage, self.runs.running());
        status["has_ui"] = self.setup.screen.is_some().into();
        status["last_tests"] = crate::json::of(&self.shared.last_tests.lock().as_ref().map(|report| report.totals));
        status
    }

    pub(super) fn reload(&mut self, stage: Backstage, force: bool, reply: &mut Option<Reply>) -> Result<(), Error> {
        stage.reload(force);
        if stage.pack_folders().is_empty() {
            return Err(Error::Conflict("there are no packs to reload; any new ones are being looked for".into()));
        }
        self.reloads.extend(reply.take());
        Ok(())
    }

    pub(super) fn answer_reloads(&mut self, happenings: &[Happening]) {
        let mut answer = json!({});
        for happening in happenings.iter().filter(|_| !self.reloads.is_empty()) {
            let (outcome, key, value) = match happening {
                Happening::Notice(Notice::Reloaded(reload)) => ("reloaded", "reload", crate::json::of(reload)),
                Happening::Notice(Notice::ReloadFailed { problems, .. }) => {
                    ("failed", "problems", crate::json::of(problems))
                }
                Happening::Notice(Notice::ReloadRefused(observers)) => {
                    ("refused", "observers", crate::json::of(observers))
                }
                _ => continue,
            };
            answer[key] = value;
            if answer["outcome"] != "failed" {
                answer["outcome"] = outcome.into();
            }
        }
        if answer.get("outcome").is_some() {
            self.reloads.drain(..).for_each(|reply| reply(Ok(answer.clone())));
        }
    }

    pub(super) fn start_tests(
        &mut self,
        stage: Backstage,
        selection: Selection,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        if self.tests.is_some() {
            return Err(Error::Conflict("a test of the last run is still waiting; `observers` shows it".into()));
        }
        self.tests = Some((LiveRun::start(stage, &self.setup, &discover(stage), selection)?, reply.take()));
        Ok(())
    }

    fn pass_first_gate(&self, sort: Sort) -> Result<(), Error> {
        (sort == Sort::Probe || self.setup.switches.debug).then_some(()).ok_or_else(|| Error::Conflict(NOT_READ.into()))
    }

    pub(super) fn listings(&self, stage: Backstage, sort: Sort) -> Result<Vec<Listing>, Error> {
        self.pass_first_gate(sort)?;
        let switches = self.setup.switches_now();
        Ok(sort.discover(stage).iter().map(|hook| hook.listing(stage, &switches)).collect())
    }

    pub(super) fn start_hooks(
        &mut self,
        stage: Backstage,
        sort: Sort,
        ids: &[String],
        all: bool,
        as_json: bool,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        self.pass_first_gate(sort)?;
        if ids.is_empty() != all {
            return Err(Error::Request(format!(
                "name the {0}s to run, or ask for all; `{0}s` lists them",
                sort.name()
            )));
        } else if self.batches.len() >= MOST_BATCHES {
            return Err(Error::Conflict(format!("{MOST_BATCHES} runs of hooks are still watching")));
        }
        let hooks = ids.iter().map(|id| sort.find(stage, id)).collect::<Result<Vec<_>, _>>()?;
        let mut batch = Batch::default();
        (batch.reply, batch.as_json) = (reply.take(), as_json);
        hooks.iter().for_each(|hook| batch.start(stage, &self.setup, hook));
        if all {
            batch.start_all(stage, &self.setup);
        }
        if batch.advance(stage, &self.setup, None, None) {
            self.batches.push(batch);
        }
        Ok(())
    }
}
