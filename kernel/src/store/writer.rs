//! What commits one open world, in the background.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use rekindle_saves::{Commit, Earlier, Goal, HostState, Outcome, Problem, RETRY_AFTER, Record};
use rekindle_sorted::SortedMap;

use super::{Changes, Value};
use crate::pack::PackId;
use crate::platform::{self, Background, Worker};

pub(super) type Files = Arc<Mutex<rekindle_saves::World<Value>>>;

/// What the host has at one moment, as far as it saves each.
#[derive(Default)]
pub(crate) struct HostParts {
    pub state: Option<HostState>,
    pub entities: Option<HostState>,
}

/// A commit as the host's thread leaves it.
pub(super) struct Unsaved {
    pub record: Record,
    pub host: HostParts,
    pub changes: Vec<(PackId, Changes)>,
    pub earlier: SortedMap<String, Earlier<Value>>,
}

struct Job {
    unsaved: Option<Unsaved>,
    caller: Option<(Goal, Sender<Outcome>)>,
}

pub(super) struct Writer {
    background: Background<Committer>,
    notes: Receiver<Problem>,
}

struct Committer {
    files: Files,
    outbox: Sender<Problem>,
    retry_at: Option<Duration>,
}

impl Writer {
    pub fn start(files: Files) -> std::io::Result<Self> {
        let (outbox, notes) = crossbeam_channel::unbounded();
        let committer = Committer { files, outbox, retry_at: None };
        Ok(Self { background: Background::start("rekindle save", committer, crossbeam_channel::unbounded())?, notes })
    }

    pub fn queue(&self, unsaved: Unsaved) {
        self.background.order(Job { unsaved: Some(unsaved), caller: None });
        self.background.catch_up();
    }

    /// Returns once the writer has tried to reach `goal` with this and all before it. `None` if its thread has ended.
    pub fn wait(&self, unsaved: Option<Unsaved>, goal: Goal) -> Option<Outcome> {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.background.order(Job { unsaved, caller: Some((goal, answer)) });
        self.background.catch_up();
        answered.recv().ok()
    }

    /// Failures that nobody was waiting for, and recoveries from them.
    pub fn take_notes(&self) -> impl Iterator<Item = Problem> {
        self.background.catch_up();
        self.notes.try_iter()
    }
}

impl Worker for Committer {
    type Order = Job;

    fn due(&self) -> Option<Duration> {
        self.retry_at
    }

    fn work(&mut self, jobs: Vec<Job>) -> bool {
        let (mut commits, mut callers) = (Vec::new(), Vec::new());
        for job in jobs {
            if let Some(Unsaved { record, host, changes, earlier }) = job.unsaved {
                let changes = changes.into_iter().map(|(pack, changes)| (pack, changes.into_saved())).collect();
                commits.push(Commit { record, host: host.state, entities: host.entities, changes, earlier });
            }
            callers.extend(job.caller);
        }
        let goal = callers.iter().map(|(goal, _)| *goal).max();
        let answer = |outcome: Outcome| callers.iter().for_each(|(_, answer)| _ = answer.send(outcome.clone()));
        let mut files = self.files.lock();
        if let Some(news) = files.commit(commits, goal, platform::now(), answer) {
            let _ = self.outbox.send(news);
        }
        self.retry_at = files.has_work_left().then(|| platform::now() + RETRY_AFTER);
        true
    }
}
