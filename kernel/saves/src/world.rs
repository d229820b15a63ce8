//! An open world: it turns what has changed into commits, and keeps that while the storage refuses.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::SortedMap;

use crate::archive::Archive;
use crate::problem::with_help;
use crate::{Change, Folder, HostState, HostText, PackSave, Problem, Record, Value, WORLD, format};

/// While [`World::has_work_left`], it should be called this often, even with nothing new.
pub const RETRY_AFTER: Duration = Duration::from_secs(2);

/// A world at one moment, as far as it has changed since the commit before.
pub struct Commit<V> {
    /// Its `host` and its `entities` are ignored.
    pub record: Record,
    /// Without one, the last one stays.
    pub host: Option<HostState>,
    /// Likewise.
    pub entities: Option<HostState>,
    /// By pack.
    pub changes: SortedMap<Arc<str>, Change<V>>,
    /// By file name, the states that migrations have replaced.
    pub earlier: SortedMap<String, Earlier<V>>,
}

/// What a migration has replaced. It is kept in a file of its own, before the commit that replaces it.
pub enum Earlier<V> {
    /// A pack's.
    Pack(PackSave<V>),
    /// The host's.
    Record(Record),
}

/// How far a caller needs a commit to get.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// Into the journal.
    Commit,
    /// Also a checkpoint, so that the folder is only RON files.
    Checkpoint,
}

/// What came of a commit.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Why it cannot be saved, now or later.
    pub refusal: Option<String>,
    /// Why the storage has not taken what it was given. That is tried again.
    pub failure: Option<String>,
}

/// Why a world did not open.
#[derive(Debug)]
pub enum NotOpened {
    /// Another process has it open.
    InUse,
    /// Its own file or its journal cannot be used.
    Unreadable(Problem),
}

/// A world in its folder, which it holds until it is dropped.
pub struct World<V> {
    archive: Archive<V>,
    /// The latest state of the host's that was accepted.
    host: Option<HostText>,
    /// Likewise.
    entities: Option<HostText>,
    /// Its host's state was refused. Its stores alone would be a mixture, so they wait for a sound one.
    refused: Option<Commit<V>>,
    /// It is sound, and the storage has not taken it yet.
    unwritten: Option<Commit<V>>,
    /// Whatever the journal's length.
    wants_checkpoint: bool,
    /// Why and when the last one failed.
    checkpoint_failure: Option<(String, Duration)>,
    /// The trouble that the caller last heard of.
    told: Option<String>,
}

impl<V> Commit<V> {
    /// Makes it stand for an earlier one too, which was never written.
    fn after(mut self, before: Option<Self>) -> Self {
        let Some(mut before) = before else { return self };
        for (pack, change) in self.changes {
            match before.changes.get_mut(&pack) {
                Some(known) => known.extend(change),
                None => drop(before.changes.insert(pack, change)),
            }
        }
        before.earlier.append(&mut self.earlier);
        Self {
            record: self.record,
            host: self.host.or(before.host),
            entities: self.entities.or(before.entities),
            ..before
        }
    }
}

/// Reading.
impl<V: Value> World<V> {
    /// Recovers the last commit. What is worth telling goes into `notes`.
    ///
    /// # Errors
    /// See [`NotOpened`].
    pub fn open(folder: Folder, notes: &mut Vec<Problem>) -> Result<Self, NotOpened> {
        // Any other failure is reported by a commit, which gets over it if the storage recovers.
        if !folder.read_only && folder.storage.claim().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return Err(NotOpened::InUse);
        }
        let mut archive = Archive::recover(folder, notes).map_err(NotOpened::Unreadable)?;
        if !archive.folder.read_only {
            // If this fails, the journal is carried on, and the next checkpoint reports the cause.
            let _ = archive.checkpoint();
        }
        Ok(Self {
            host: archive.record.host.clone(),
            entities: archive.record.entities.clone(),
            archive,
            refused: None,
            unwritten: None,
            wants_checkpoint: false,
            checkpoint_failure: None,
            told: None,
        })
    }

    /// Its files.
    pub fn folder(&self) -> &Folder {
        &self.archive.folder
    }

    /// As of the last commit that was accepted, written or not.
    pub fn record(&self) -> Record {
        self.unwritten.as_ref().map_or(&self.archive.record, |commit| &commit.record).clone()
    }

    /// Whether nothing of it has been saved.
    pub fn is_new(&self) -> bool {
        self.record() == Record::default() && self.archive.packs.is_empty() && self.folder().names().is_empty()
    }

    /// A pack's save, as of [`record`](Self::record). It has to be loaded before a commit changes it.
    ///
    /// # Errors
    /// Its file cannot be used, and has to be left alone.
    pub fn load(&mut self, pack: &Arc<str>, notes: &mut Vec<Problem>) -> Result<Option<PackSave<V>>, Problem> {
        let mut save = self.archive.load(pack, notes)?.cloned();
        let change = self.unwritten.as_ref().and_then(|commit| commit.changes.get(pack));
        if let Some(change) = change.filter(|change| change.needs_file || save.is_some()) {
            save.get_or_insert_default().apply(change.clone());
        }
        Ok(save)
    }

    /// The text of each pack's file that is `wanted`, by its id.
    ///
    /// # Errors
    /// One is not text.
    pub fn texts(&mut self, wanted: impl Fn(&str) -> bool) -> Result<SortedMap<String, String>, Problem> {
        let mut texts = SortedMap::new();
        let unwritten = self.unwritten.iter().flat_map(|commit| commit.changes.keys());
        for pack in Vec::from_iter(self.archive.packs.keys().chain(unwritten).filter(|it| wanted(it)).cloned()) {
            if let Some(save) = self.load(&pack, &mut Vec::new())? {
                texts.insert(pack.to_string(), format::write_pack(&save).map_err(Problem::error)?);
            }
        }
        for name in self.folder().names().into_iter().filter(|name| name != WORLD && wanted(name)) {
            if !texts.contains_key(&name)
                && let Some(file) = self.folder().text(&format!("{name}.ron"))?
            {
                texts.insert(name, file.get()?.to_owned());
            }
        }
        Ok(texts)
    }
}

/// Writing.
impl<V: Value> World<V> {
    /// Whether something is waiting for the storage to recover.
    pub fn has_work_left(&self) -> bool {
        self.unwritten.is_some() || self.wants_checkpoint
    }

    /// Writes `commits`, oldest first, as one, with all that is left from earlier ones. With a
    /// `goal`, somebody is waiting, and `answer` is called as soon as it has been tried. `now` is on any steady clock.
    ///
    /// Returns news that nobody was waiting for: a failure, or a recovery from one.
    pub fn commit(
        &mut self,
        commits: impl IntoIterator<Item = Commit<V>>,
        goal: Option<Goal>,
        now: Duration,
        answer: impl FnOnce(Outcome),
    ) -> Option<Problem> {
        let commit = commits.into_iter().fold(None, |before, commit| Some(commit.after(before)));
        let has_commit = commit.is_some();
        let refusal = commit.and_then(|commit| self.accept(commit).err()).map(|why| {
            with_help(why, "none of the world is saved until the host's state is sound again; the last save stays")
        });
        let mut failure = self.write().err();
        if goal == Some(Goal::Checkpoint) {
            self.wants_checkpoint = true;
            failure = failure.or_else(|| self.checkpoint(now).err());
        }
        let retried = |why| with_help(why, "the state is kept in memory, and writing is tried again every few seconds");
        let outcome = Outcome { refusal, failure: failure.map(retried) };
        answer(outcome.clone());

        // Nobody waits for this checkpoint, since its commit is already safe.
        let has_just_failed = self.checkpoint_failure.as_ref().is_some_and(|(_, when)| now < *when + RETRY_AFTER);
        let is_wanted = self.wants_checkpoint || self.archive.is_checkpoint_due();
        if is_wanted && outcome.failure.is_none() && !has_just_failed {
            let _ = self.checkpoint(now);
        }
        self.archive.compact_if_overgrown();

        if let Some(trouble) = outcome.refusal.or(outcome.failure) {
            self.tell(trouble).filter(|_| goal.is_none())
        } else if let Some((why, _)) = &self.checkpoint_failure {
            self.tell(with_help(why, "the save is safe in the journal, and the file is tried again"))
        } else if (has_commit || self.refused.is_none()) && self.told.take().is_some() {
            Some(Problem::warning(format!("{} could be written again", self.folder().shown)))
        } else {
            None
        }
    }

    /// `None` if it has been told before.
    fn tell(&mut self, trouble: String) -> Option<Problem> {
        // A refusal quotes the state, which differs each time.
        let gist = |trouble: &str| trouble.split('`').next().unwrap_or_default().to_owned();
        let is_news = self.told.as_deref().map(gist) != Some(gist(&trouble));
        self.told = Some(trouble.clone());
        is_news.then(|| Problem::error(trouble))
    }

    fn accept(&mut self, commit: Commit<V>) -> Result<(), String> {
        let mut commit = commit.after(self.refused.take());
        let text_of = |state: Option<HostState>, known: &Option<HostText>| {
            state.map_or(Ok(known.clone()), |state| state.into_text(known.as_ref()).map(Some))
        };
        match (text_of(commit.host.take(), &self.host), text_of(commit.entities.take(), &self.entities)) {
            (Ok(host), Ok(entities)) => (self.host, self.entities) = (host, entities),
            (Err(why), _) | (_, Err(why)) => {
                self.refused = Some(commit);
                return Err(why);
            }
        }
        (commit.record.host, commit.record.entities) = (self.host.clone(), self.entities.clone());
        self.unwritten = Some(commit.after(self.unwritten.take()));
        Ok(())
    }

    fn write(&mut self) -> Result<(), String> {
        let Some(commit) = &mut self.unwritten else { return Ok(()) };
        let folder = &self.archive.folder;
        if !commit.earlier.is_empty() {
            folder.claim()?;
            for (file, earlier) in &commit.earlier {
                let text = match earlier {
                    Earlier::Pack(save) => format::write_pack(save)?,
                    Earlier::Record(record) => format::write_record(record)?,
                };
                folder.replace(file, text.as_bytes())?;
            }
            folder.sync_names()?;
            commit.earlier.clear();
        }
        self.archive.commit(&commit.record, &mut commit.changes)?;
        self.unwritten = None;
        Ok(())
    }

    fn checkpoint(&mut self, now: Duration) -> Result<(), String> {
        let result = self.archive.checkpoint();
        self.wants_checkpoint = result.is_err();
        self.checkpoint_failure = result.clone().err().map(|why| (why, now));
        result
    }
}
