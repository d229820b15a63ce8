//! One request to run hooks, until the last of their observers has ended.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use log::Level;
use rekindle::extension::Backstage;
use rekindle::{Diagnostic, Notice};
use serde_json::json;

use super::block::Block;
use super::run::{Run, Started};
use super::{Hook, Sort};
use crate::Outcome;
use crate::control::Reply;
use crate::setup::Setup;
use crate::suite::WORLD_CLOSED;
use crate::text::{one_line, say};

#[derive(Default)]
pub(crate) struct Batch {
    /// Writing hooks, which wait for the observers of the others.
    waiting: VecDeque<Hook>,
    /// When those were asked for.
    worlds_closed: u64,
    running: Vec<Run>,
    blocks: Vec<Block>,
    closed: Vec<serde_json::Value>,
    reply: Option<Reply>,
    /// The log gets one line of JSON at the end, in place of the blocks.
    as_json: bool,
    ticket: Option<String>,
}

impl Batch {
    pub fn new(reply: Option<Reply>, as_json: bool, ticket: Option<String>) -> Self {
        Self { reply, as_json, ticket, ..Self::default() }
    }

    pub fn has_ticket(&self, ticket: &str) -> bool {
        self.ticket.as_deref() == Some(ticket)
    }

    pub fn take_reply(&mut self) -> Option<Reply> {
        self.reply.take()
    }

    pub fn start(&mut self, stage: Backstage, setup: &Setup, hook: &Hook) {
        match Run::start(stage, hook, setup.provenance(stage)) {
            Started::Closed(gates) => self.refuse(stage, &hook.id, &gates),
            Started::Ran(block, run) => {
                if let Some(block) = block {
                    self.record(stage, *block);
                }
                self.running.extend(run.map(|run| *run));
            }
        }
    }

    /// Starts every hook that only reads. Those that write follow, so as not to disturb them.
    pub fn start_all(&mut self, stage: Backstage, setup: &Setup) {
        let (hooks, switches) = (Sort::Hook.discover(stage), setup.switches_now());
        self.worlds_closed = stage.worlds_closed();
        if hooks.is_empty() {
            self.refuse(stage, "--all", &["there are no hooks: write one in hooks/".into()]);
        }
        for hook in hooks {
            match hook.listing(stage, &switches) {
                listing if !listing.writes => self.start(stage, setup, &hook),
                listing if !switches.writes.contains(&hook.id) => self.refuse(stage, &hook.id, &listing.closed),
                _ => self.waiting.push_back(hook),
            }
        }
        if !self.running.is_empty() && !self.waiting.is_empty() && !self.as_json {
            say(stage, "the hooks that write follow once these observers have ended");
        }
    }

    fn refuse(&mut self, stage: Backstage, id: &str, gates: &[String]) {
        for gate in gates.iter().filter(|_| !self.as_json) {
            stage.notify(Notice::line(Level::Warn, one_line(&format!("CLOSED {id}: {gate}"))));
        }
        self.closed.push(json!({ "id": id, "gates": gates }));
    }

    fn record(&mut self, stage: Backstage, block: Block) {
        if !self.as_json {
            let level = if block.sheet.failed > 0 { Level::Error } else { Level::Info };
            stage.notify(Notice::line(level, block.to_string()));
        }
        self.blocks.push(block);
    }

    /// Says whether it goes on.
    pub fn advance(
        &mut self,
        stage: Backstage,
        setup: &Setup,
        tick: Option<Duration>,
        cancellation: Option<&str>,
    ) -> bool {
        let blocks: Vec<Block> =
            self.running.iter_mut().flat_map(|run| run.advance(stage, tick, cancellation)).collect();
        blocks.into_iter().for_each(|block| self.record(stage, block));
        self.running.retain(|run| run.goes_on(stage));
        while let Some(hook) = self.running.is_empty().then(|| self.waiting.pop_front()).flatten() {
            match cancellation.or((stage.worlds_closed() != self.worlds_closed).then_some(WORLD_CLOSED)) {
                Some(why) => self.refuse(stage, &hook.id, &[why.to_owned()]),
                None => self.start(stage, setup, &hook),
            }
        }
        !self.running.is_empty()
    }

    /// Gives the answer. `mishaps` are failures beside the hooks.
    pub fn conclude(mut self, stage: Backstage, mishaps: &[Diagnostic]) {
        let unmeasured = self.unmeasured();
        let outcome = if !mishaps.is_empty() || self.blocks.iter().any(|block| block.sheet.failed > 0) {
            Outcome::Failed
        } else if !self.closed.is_empty()
            || !unmeasured.is_empty()
            || self.blocks.iter().any(|it| it.cut_short.is_some())
        {
            Outcome::NotMeasured
        } else {
            Outcome::Passed
        };
        let answer = json!({
            "outcome": outcome, "blocks": self.blocks, "closed": self.closed, "not_measured": unmeasured,
            "problems": mishaps,
        });
        if self.as_json {
            say(stage, answer.to_string());
        } else {
            for (id, why) in unmeasured {
                stage.notify(Notice::line(Level::Warn, one_line(&format!("NOT MEASURED {id}: {why}"))));
            }
        }
        if let Some(reply) = self.reply.take() {
            reply(Ok(answer));
        }
    }

    /// The hooks that ran to no purpose, each with the reason. One is judged with all of its observers.
    fn unmeasured(&self) -> BTreeMap<String, &'static str> {
        let mut unmeasured = BTreeMap::new();
        for block in self.blocks.iter().filter(|block| block.judges) {
            if block.provenance.is_stale() {
                unmeasured.insert(block.hook.clone(), "it ran on older code than the files hold");
            } else if !self.blocks.iter().any(|it| it.hook == block.hook && it.sheet.has_findings()) {
                unmeasured.insert(block.hook.clone(), "it checked nothing, and recorded no value");
            }
        }
        unmeasured
    }
}
