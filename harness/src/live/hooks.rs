//! The hooks and probes that have been asked for, until their observers end.

use std::time::Duration;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;

use crate::Error;
use crate::control::Reply;
use crate::hook::{Batch, Listing, NOT_READ, Sort};
use crate::setup::Setup;

const MOST_BATCHES: usize = 100;

#[derive(Default)]
pub(super) struct Hooks {
    batches: Vec<Batch>,
}

/// Which hooks or probes to run: those with these `ids`, or `all`.
pub(super) struct HookRequest {
    pub sort: Sort,
    pub ids: Vec<String>,
    pub all: bool,
    pub as_json: bool,
    /// What it can be cancelled by.
    pub ticket: Option<String>,
}

fn pass_first_gate(setup: &Setup, sort: Sort) -> Result<(), Error> {
    if sort == Sort::Hook && !setup.switches.debug {
        return Err(Error::Conflict(NOT_READ.into()));
    }
    Ok(())
}

pub(super) fn listings(stage: Backstage, setup: &Setup, sort: Sort) -> Result<Vec<Listing>, Error> {
    pass_first_gate(setup, sort)?;
    let switches = setup.switches_now();
    Ok(sort.discover(stage).iter().map(|hook| hook.listing(stage, &switches)).collect())
}

impl Hooks {
    /// `mishaps` are failures beside the hooks, which fail the outcome too.
    pub fn start(
        &mut self,
        stage: Backstage,
        setup: &Setup,
        request: HookRequest,
        mishaps: &[Diagnostic],
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        let HookRequest { sort, ids, all, as_json, ticket } = request;
        pass_first_gate(setup, sort)?;
        if ids.is_empty() != all {
            let sort = sort.name();
            return Err(Error::Request(format!("name the {sort}s to run, or ask for all; `{sort}s` lists them")));
        }
        if self.batches.len() >= MOST_BATCHES {
            return Err(Error::Conflict(format!("{MOST_BATCHES} runs of hooks are still watching")));
        }
        let hooks = ids.iter().map(|id| sort.find(stage, id)).collect::<Result<Vec<_>, _>>()?;
        let mut batch = Batch::new(reply.take(), as_json, ticket);
        for hook in &hooks {
            batch.start(stage, setup, hook);
        }
        if all {
            batch.start_all(stage, setup);
        }
        if batch.advance(stage, setup, None, None) {
            self.batches.push(batch);
        } else {
            batch.conclude(stage, mishaps);
        }
        Ok(())
    }

    pub fn advance(
        &mut self,
        stage: Backstage,
        setup: &Setup,
        tick: Option<Duration>,
        cancellation: Option<&str>,
        mishaps: &[Diagnostic],
    ) {
        for batch in self.batches.extract_if(.., |batch| !batch.advance(stage, setup, tick, cancellation)) {
            batch.conclude(stage, mishaps);
        }
    }

    /// Ends the runs that have this ticket, and says whether there were any.
    pub fn cancel(&mut self, stage: Backstage, setup: &Setup, ticket: &str, why: &str, mishaps: &[Diagnostic]) -> bool {
        let before = self.batches.len();
        for mut batch in self.batches.extract_if(.., |batch| batch.has_ticket(ticket)) {
            batch.advance(stage, setup, None, Some(why));
            batch.conclude(stage, mishaps);
        }
        self.batches.len() < before
    }

    pub fn take_replies(&mut self) -> Vec<Reply> {
        self.batches.iter_mut().filter_map(Batch::take_reply).collect()
    }
}
