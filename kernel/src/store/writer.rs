//! The thread that commits one open world.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;
use rekindle_saves::{Commit, Earlier, Goal, HostState, Outcome, Problem, RETRY_AFTER, Record};

use super::{Changes, Value};
use crate::pack::PackId;
use crate::platform::{self, Thread};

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
    pub earlier: BTreeMap<String, Earlier<Value>>,
}

struct Job {
    unsaved: Option<Unsaved>,
    caller: Option<(Goal, Sender<Outcome>)>,
}

pub(super) struct Writer {
    /// It is dropped first, which ends the thread.
    jobs: Sender<Job>,
    /// Failures that nobody was waiting for, and recoveries from them.
    pub notes: Receiver<Problem>,
    _thread: Thread,
}

impl Writer {
    pub fn start(files: Files) -> std::io::Result<Self> {
        let ((jobs, inbox), (outbox, notes)) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
        Ok(Self { jobs, notes, _thread: platform::spawn("rekindle save", move || run(&files, &inbox, &outbox))? })
    }

    pub fn queue(&self, unsaved: Unsaved) {
        let _ = self.jobs.send(Job { unsaved: Some(unsaved), caller: None });
    }

    /// Returns once the writer has tried to reach `goal` with this and all before it. `None` if its thread has ended.
    pub fn wait(&self, unsaved: Option<Unsaved>, goal: Goal) -> Option<Outcome> {
        let (answer, answered) = crossbeam_channel::bounded(1);
        let _ = self.jobs.send(Job { unsaved, caller: Some((goal, answer)) });
        answered.recv().ok()
    }
}

fn run(files: &Files, inbox: &Receiver<Job>, outbox: &Sender<Problem>) {
    loop {
        let has_work_left = files.lock().has_work_left();
        let first = if has_work_left { inbox.recv_timeout(RETRY_AFTER) } else { inbox.recv().map_err(Into::into) };
        if matches!(first, Err(RecvTimeoutError::Disconnected)) {
            return;
        }
        let (mut commits, mut callers) = (Vec::new(), Vec::new());
        for job in first.into_iter().chain(inbox.try_iter()) {
            if let Some(Unsaved { record, host, changes, earlier }) = job.unsaved {
                let changes = changes.into_iter().map(|(pack, changes)| (pack, changes.into_saved())).collect();
                commits.push(Commit { record, host: host.state, entities: host.entities, changes, earlier });
            }
            callers.extend(job.caller);
        }
        let goal = callers.iter().map(|(goal, _)| *goal).max();
        let answer = |outcome: Outcome| callers.iter().for_each(|(_, answer)| _ = answer.send(outcome.clone()));
        if let Some(news) = files.lock().commit(commits, goal, platform::now(), answer) {
            let _ = outbox.send(news);
        }
    }
}
