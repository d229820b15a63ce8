//! The thread that turns snapshots of a world into commits, and keeps trying while the disk refuses.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use rekindle_vm::diagnostic::{Diagnostic, with_help};

use super::Store;
use super::archive::Archive;
use super::folder::Folder;
use super::format;
use super::host::{HostSnapshot, HostText};
use super::record::Record;
use crate::pack::PackId;

const RETRY_AFTER: Duration = Duration::from_secs(2);

/// A world at one moment, as far as it has changed since the snapshot before.
pub(super) struct Snapshot {
    /// Without the host's state.
    pub record: Record,
    pub host: Option<HostSnapshot>,
    pub stores: BTreeMap<PackId, Store>,
    /// By file name, the states that migrations have replaced.
    pub earlier: BTreeMap<String, Earlier>,
}

pub(super) enum Earlier {
    Store(Store),
    World(Record),
}

/// How far a caller needs the writer to get.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    Commit,
    /// Also a checkpoint, so that the folder is only RON files.
    Checkpoint,
}

#[derive(Clone)]
pub(super) struct Outcome {
    /// Why the snapshot cannot be saved, now or later.
    pub refusal: Option<String>,
    /// Why the disk has not taken what it was given. That is tried again.
    pub failure: Option<String>,
    /// The latest state of the host's that was accepted.
    pub host: Option<HostText>,
}

struct Job {
    snapshot: Option<Snapshot>,
    caller: Option<(Goal, Sender<Outcome>)>,
}

pub(super) struct Writer {
    jobs: Option<Sender<Job>>,
    /// Failures that nobody was waiting for, and recoveries from them.
    pub notes: Receiver<Diagnostic>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(folder: Arc<Folder>, archive: Archive) -> std::io::Result<Self> {
        let (jobs, inbox) = crossbeam_channel::unbounded();
        let (outbox, notes) = crossbeam_channel::unbounded();
        let mut worker = Worker {
            host: archive.record.host.clone(),
            folder,
            archive,
            outbox,
            refused: None,
            unwritten: None,
            wants_checkpoint: false,
            checkpoint_failure: None,
            told: None,
        };
        let thread = crate::threads::thread("rekindle save").spawn(move || worker.run(&inbox))?;
        Ok(Self { jobs: Some(jobs), notes, thread: Some(thread) })
    }

    pub fn queue(&self, snapshot: Snapshot) {
        self.send(Job { snapshot: Some(snapshot), caller: None });
    }

    /// Returns once the writer has tried to reach `goal` with this snapshot and all before it.
    /// `None` if its thread has ended.
    pub fn wait(&self, snapshot: Option<Snapshot>, goal: Goal) -> Option<Outcome> {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.send(Job { snapshot, caller: Some((goal, answer)) });
        answered.recv().ok()
    }

    fn send(&self, job: Job) {
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send(job);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Snapshot {
    /// Makes it stand for an earlier one too, which never reached the disk.
    fn absorb(&mut self, earlier: Option<Self>) {
        let Some(earlier) = earlier else { return };
        for (pack, before) in earlier.stores {
            self.stores.entry(pack).and_modify(|store| store.add_changes_of(&before)).or_insert(before);
        }
        self.earlier.extend(earlier.earlier);
    }
}

struct Worker {
    folder: Arc<Folder>,
    archive: Archive,
    outbox: Sender<Diagnostic>,
    /// The latest state of the host's that was accepted.
    host: Option<HostText>,
    /// Its host's state was refused. Its stores alone would be a mixture, so they wait for a sound one.
    refused: Option<Snapshot>,
    /// It is sound, and the disk has not taken it yet.
    unwritten: Option<Snapshot>,
    /// Whatever the journal's length.
    wants_checkpoint: bool,
    /// Why and when the last one failed.
    checkpoint_failure: Option<(String, Instant)>,
    /// The trouble that the host last heard of.
    told: Option<String>,
}

impl Worker {
    fn run(&mut self, inbox: &Receiver<Job>) {
        loop {
            let has_work_left = self.unwritten.is_some() || self.wants_checkpoint;
            let first = if has_work_left { inbox.recv_timeout(RETRY_AFTER) } else { inbox.recv().map_err(Into::into) };
            if matches!(first, Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            let mut latest: Option<Snapshot> = None;
            let mut callers = Vec::new();
            for job in first.into_iter().chain(inbox.try_iter()) {
                if let Some(mut snapshot) = job.snapshot {
                    snapshot.absorb(latest.take());
                    latest = Some(snapshot);
                }
                callers.extend(job.caller);
            }
            self.work(latest, callers);
        }
    }

    fn work(&mut self, snapshot: Option<Snapshot>, callers: Vec<(Goal, Sender<Outcome>)>) {
        let has_snapshot = snapshot.is_some();
        let refusal = snapshot.and_then(|snapshot| self.accept(snapshot).err()).map(|why| {
            with_help(why, "none of the world is saved until the host's state is sound again; the last save stays")
        });
        let mut failure = self.commit().err();
        if callers.iter().any(|(goal, _)| *goal == Goal::Checkpoint) {
            self.wants_checkpoint = true;
            failure = failure.or_else(|| self.checkpoint().err());
        }
        let retried = |why| with_help(why, "the state is kept in memory, and writing is tried again every few seconds");
        let outcome = Outcome { refusal, failure: failure.map(retried), host: self.host.clone() };
        for (_, answer) in &callers {
            let _ = answer.send(outcome.clone());
        }

        // No caller waits for this checkpoint, since its commit is already safe.
        let has_just_failed = self.checkpoint_failure.as_ref().is_some_and(|(_, when)| when.elapsed() < RETRY_AFTER);
        let is_wanted = self.wants_checkpoint || self.archive.is_checkpoint_due();
        if is_wanted && outcome.failure.is_none() && !has_just_failed {
            let _ = self.checkpoint();
        }
        self.archive.compact_if_overgrown();

        if let Some(trouble) = outcome.refusal.or(outcome.failure) {
            if callers.is_empty() {
                self.tell(trouble);
            } else {
                self.told = Some(trouble);
            }
        } else if let Some((why, _)) = &self.checkpoint_failure {
            self.tell(with_help(why.clone(), "the save is safe in the journal, and the file is tried again"));
        } else if (has_snapshot || self.refused.is_none()) && self.told.take().is_some() {
            let _ = self.outbox.send(Diagnostic::warning(format!("{} could be written again", self.folder.shown)));
        }
    }

    fn tell(&mut self, trouble: String) {
        // A refusal quotes the state, which differs each time.
        let gist = |trouble: &str| trouble.split('`').next().unwrap_or_default().to_owned();
        if self.told.as_deref().map(gist) != Some(gist(&trouble)) {
            let _ = self.outbox.send(Diagnostic::error(&trouble));
        }
        self.told = Some(trouble);
    }

    fn accept(&mut self, mut snapshot: Snapshot) -> Result<(), String> {
        snapshot.absorb(self.refused.take());
        if let Some(host) = snapshot.host.take() {
            match host.into_text(self.host.as_ref()) {
                Ok(text) => self.host = Some(text),
                Err(why) => {
                    self.refused = Some(snapshot);
                    return Err(why);
                }
            }
        }
        snapshot.record.host = self.host.clone();
        snapshot.absorb(self.unwritten.take());
        self.unwritten = Some(snapshot);
        Ok(())
    }

    fn commit(&mut self) -> Result<(), String> {
        let Some(snapshot) = &mut self.unwritten else { return Ok(()) };
        // What a migration replaces has to be safe before the commit that replaces it.
        if !snapshot.earlier.is_empty() {
            self.folder.claim()?;
            for (file, earlier) in &snapshot.earlier {
                let text = match earlier {
                    Earlier::Store(store) => format::write_store(store)?,
                    Earlier::World(record) => format::write_world(record)?,
                };
                self.folder.replace(file, text.as_bytes())?;
            }
            self.folder.sync_names()?;
            snapshot.earlier.clear();
        }
        self.archive.commit(&snapshot.record, &snapshot.stores)?;
        self.unwritten = None;
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<(), String> {
        let result = self.archive.checkpoint();
        self.wants_checkpoint = result.is_err();
        self.checkpoint_failure = result.clone().err().map(|why| (why, Instant::now()));
        result
    }
}
