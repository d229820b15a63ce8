//! The thread that turns copies of stores into files, and keeps trying while the disk refuses.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::Store;
use super::disk::Folder;
use super::format::{self, WorldState};
use crate::diagnostic::Diagnostic;

const RETRY_AFTER: Duration = Duration::from_secs(2);

pub(super) enum Contents {
    World(WorldState),
    Pack(Store),
    /// A store as it was before a migration.
    Earlier(Store),
}

struct Job {
    files: Vec<(String, Contents)>,
    done: Option<Sender<Result<(), String>>>,
}

pub(super) struct Writer {
    jobs: Option<Sender<Job>>,
    /// Failures that nobody was waiting for, and recoveries from them.
    pub notes: Receiver<Diagnostic>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(folder: Arc<Folder>) -> std::io::Result<Self> {
        let (jobs, inbox) = crossbeam_channel::unbounded();
        let (outbox, notes) = crossbeam_channel::unbounded();
        let thread = std::thread::Builder::new().name("rekindle save".into()).stack_size(8 << 20);
        let thread = thread.spawn(move || work(&folder, &inbox, &outbox))?;
        Ok(Self { jobs: Some(jobs), notes, thread: Some(thread) })
    }

    pub fn queue(&self, files: Vec<(String, Contents)>) {
        let _ = self.jobs.as_ref().map(|jobs| jobs.send(Job { files, done: None }));
    }

    /// Returns once these files, and all that were queued before, are on the disk.
    pub fn write(&self, files: Vec<(String, Contents)>) -> Result<(), String> {
        let (done, result) = crossbeam_channel::bounded(1);
        let _ = self.jobs.as_ref().map(|jobs| jobs.send(Job { files, done: Some(done) }));
        result.recv().unwrap_or_else(|_| Err("the thread that writes saves has ended".into()))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.jobs = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn work(folder: &Folder, inbox: &Receiver<Job>, outbox: &Sender<Diagnostic>) {
    // Earlier stores sort first, so that they are safe before they are replaced. Next is the
    // world's file, so that no saved event is due by a clock that was not saved.
    let mut pending: BTreeMap<(u32, String), Contents> = BTreeMap::new();
    let turn = |contents: &Contents| if let Contents::Earlier(it) = contents { it.state_version } else { u32::MAX };
    let mut failing = None;
    loop {
        let first = if pending.is_empty() { inbox.recv().map_err(Into::into) } else { inbox.recv_timeout(RETRY_AFTER) };
        let last_round = matches!(first, Err(RecvTimeoutError::Disconnected));
        let mut waiting = Vec::new();
        for job in first.into_iter().chain(inbox.try_iter()) {
            pending.extend(job.files.into_iter().map(|(name, contents)| ((turn(&contents), name), contents)));
            waiting.extend(job.done);
        }
        let mut failure = None;
        pending.retain(|(_, name), contents| {
            let text = match contents {
                Contents::World(state) => format::write_world(state),
                Contents::Pack(store) | Contents::Earlier(store) => format::write_store(store),
            };
            let written = text.map_err(std::io::Error::other).and_then(|text| match contents {
                Contents::Earlier(store) => folder.write_earlier(name, store.state_version, &text),
                _ => folder.write(name, &text),
            });
            let Err(error) = written else { return false };
            let help = "the state is kept in memory, and writing is tried again every few seconds";
            failure.get_or_insert(format!("cannot write {}/{name}.ron: {error}\nhelp: {help}", folder.shown));
            true
        });
        match (&failure, &failing) {
            (Some(now), before) if waiting.is_empty() && before.as_ref() != Some(now) => {
                drop(outbox.send(Diagnostic::error(now)))
            }
            (None, Some(_)) => {
                drop(outbox.send(Diagnostic::warning(format!("{} could be written again", folder.shown))))
            }
            _ => {}
        }
        failing = failure;
        for done in waiting {
            let _ = done.send(failing.clone().map_or(Ok(()), Err));
        }
        if last_round {
            return;
        }
    }
}
