//! The run of tests that is under way in the live world. There is at most one.

use std::time::Duration;

use rekindle::Notice;
use rekindle::extension::Backstage;

use crate::control::Reply;
use crate::setup::Setup;
use crate::suite::{LiveRun, discover_with_disabled, problems_of_the_running_game};
use crate::text::say;
use crate::{Error, Report, Selection};

#[derive(Default)]
pub(super) struct LiveTests {
    run: Option<LiveRun>,
    reply: Option<Reply>,
    ticket: Option<String>,
    has_told_of_a_pause: bool,
}

impl LiveTests {
    pub fn start(
        &mut self,
        stage: Backstage,
        setup: &Setup,
        selection: Selection,
        ticket: Option<String>,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        if self.run.is_some() {
            return Err(Error::Conflict("a test of the last run is still waiting; `observers` shows it".into()));
        }
        self.run = Some(LiveRun::start(
            stage,
            setup,
            &discover_with_disabled(stage),
            selection,
            problems_of_the_running_game(stage),
        )?);
        self.reply = reply.take();
        self.ticket = ticket;
        self.has_told_of_a_pause = false;
        Ok(())
    }

    pub fn hear(&self, stage: Backstage, notice: &Notice) {
        if let (Some(run), Notice::Problem(problem)) = (&self.run, notice) {
            run.hear(stage, problem);
        }
    }

    pub fn has_ticket(&self, ticket: &str) -> bool {
        self.run.is_some() && self.ticket.as_deref() == Some(ticket)
    }

    /// Returns the report once the run is over.
    pub fn advance(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) -> Option<Report> {
        let run = self.run.as_mut()?;
        if let Some(why) = cancellation {
            run.cancel(why);
        }
        let Some(report) = run.advance(stage, tick) else {
            if stage.is_paused() && !std::mem::replace(&mut self.has_told_of_a_pause, true) {
                say(stage, "a test waits for time to pass, and the game is paused; type `resume`");
            }
            return None;
        };
        self.run = None;
        if let Some(reply) = self.reply.take() {
            reply(Ok(crate::json::of(&report)));
        }
        Some(report)
    }

    pub fn take_reply(&mut self) -> Option<Reply> {
        self.reply.take()
    }
}
