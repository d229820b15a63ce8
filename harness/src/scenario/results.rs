//! The folders in which runs are saved.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::record::{FORMAT, Record};
use crate::Error;

const RESULT: &str = "test-result.json";
const REPORT: &str = "test-report.md";
const LOG: &str = "test-log.txt";
const CONTEXT: &str = "test-context.json";
/// Holds the run's name, and is locked for as long as the run lasts.
const RUNNING: &str = ".running";
const ARTIFACTS: [&str; 4] = [RESULT, REPORT, LOG, CONTEXT];

/// A project's saved runs, in `.rekindle/results/`. Reading them never reruns or rejudges one.
#[derive(Clone, Debug)]
pub struct Results(PathBuf);

/// Tells every process that a run is under way, until it is dropped.
pub(crate) struct UnderWay {
    path: PathBuf,
    _lock: File,
}

impl UnderWay {
    /// The lock is a shared one, since Windows lets nobody else read a file that has any other.
    fn mark(folder: &Path, name: &str) -> std::io::Result<Self> {
        let path = folder.join(RUNNING);
        std::fs::write(&path, name)?;
        let _lock = File::open(&path)?;
        _lock.lock_shared()?;
        Ok(Self { path, _lock })
    }

    /// The name of the run in `folder`, if it is under way.
    fn name(folder: &Path) -> Option<String> {
        let file = File::open(folder.join(RUNNING)).ok()?;
        matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            .then(|| std::io::read_to_string(file).unwrap_or_default())
    }
}

impl Drop for UnderWay {
    /// A file that stays behind has no lock, and so means nothing.
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Results {
    /// Those of the project in the folder `root`.
    pub fn of(root: &Path) -> Self {
        Self(root.join(".rekindle/results"))
    }

    /// The runs' ids, newest first.
    pub fn ids(&self) -> Vec<String> {
        let folders = self.0.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        let mut ids: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.sort_by(|one, other| other.cmp(one));
        ids
    }

    /// A run's record, with its `artifacts` added. One that cannot be read has the status
    /// `damaged`, and a `reason`. One that is under way, in any process, has only its `name` and the
    /// status `running`.
    ///
    /// # Errors
    /// There is no such run.
    pub fn record(&self, id: &str) -> Result<Value, Error> {
        let folder = self.folder(id)?;
        let damaged = |reason: String| json!({ "status": "damaged", "reason": reason });
        let is_whole = |it: &Value| {
            ["name", "kind", "mode", "status"].iter().all(|key| it[key].is_string())
                && ["evidence", "dimensions", "capabilities"].iter().all(|key| it[key].is_object())
                && it["steps"].as_array().is_some_and(|steps| steps.iter().all(Value::is_object))
        };
        // Asked first, since a run that ends in between has its record by then.
        let under_way = UnderWay::name(&folder);
        let mut record = match crate::json::read::<Value>(&folder.join(RESULT), RESULT) {
            Ok(Some(record)) if record["format"].as_u64() > Some(FORMAT) => damaged("a newer Rekindle wrote it".into()),
            Ok(Some(record)) if is_whole(&record) => record,
            Ok(Some(_)) => damaged(format!("{RESULT} is not the record of a run")),
            Ok(None) if under_way.is_some() => json!({ "status": "running", "name": under_way, "reason": null }),
            Ok(None) => damaged(format!("{RESULT} is missing: the run was interrupted")),
            Err(error) => damaged(error.to_string()),
        };
        let artifact =
            |name: &str| json!({ "name": name, "bytes": folder.join(name).metadata().ok().map(|it| it.len()) });
        record["artifacts"] = ARTIFACTS.map(artifact).into_iter().collect();
        record["id"] = id.into();
        Ok(record)
    }

    /// The text of one of a run's four files.
    ///
    /// # Errors
    /// There is no such run or file, or it is not text.
    pub fn artifact(&self, id: &str, name: &str) -> Result<String, Error> {
        let missing = || Error::NotFound(format!("the run `{id}` has no file `{name}`"));
        let name = ARTIFACTS.into_iter().find(|known| *known == name).ok_or_else(missing)?;
        Ok(crate::json::read_text(&self.folder(id)?.join(name), name)?.ok_or_else(missing)?.text()?.to_owned())
    }

    fn folder(&self, id: &str) -> Result<PathBuf, Error> {
        let folder = Some(self.0.join(id)).filter(|it| Path::new(id).file_name() == Some(id.as_ref()) && it.is_dir());
        folder.ok_or_else(|| Error::NotFound(format!("there is no saved run `{id}`")))
    }

    /// Makes a new run's folder, and returns its id and its mark. Making a folder is what claims its name.
    pub(crate) fn begin(&self, name: &str, context: &Value) -> Result<(String, Option<UnderWay>), Error> {
        std::fs::create_dir_all(&self.0).map_err(|error| Error::io("make", &self.0, error))?;
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let slug: String =
            words.flat_map(|word| ["-", word]).collect::<String>().to_lowercase().chars().take(40).collect();
        let stem = format!("{}{slug}", chrono::Utc::now().format("%Y%m%dT%H%M%S.%3fZ"));
        let mut id = stem.clone();
        for attempt in 2.. {
            match std::fs::create_dir(self.0.join(&id)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => id = format!("{stem}-{attempt}"),
                Err(error) => return Err(Error::io("make", &self.0.join(id), error)),
                Ok(()) => break,
            }
        }
        // On a drive that has no locks, the run only looks interrupted until it ends.
        let under_way = UnderWay::mark(&self.0.join(&id), name).ok();
        crate::json::write(&self.0.join(&id).join(CONTEXT), context).map(|()| (id, under_way))
    }

    /// The record is written last, so a folder that has one is whole.
    pub(crate) fn finish(&self, record: &Record, log: &[String]) -> Result<(), Error> {
        let folder = self.0.join(&record.id);
        for (name, text) in [(LOG, log.join("\n") + "\n"), (REPORT, super::markdown::report(record))] {
            std::fs::write(folder.join(name), text).map_err(|error| Error::io("write", &folder.join(name), error))?;
        }
        crate::json::write(&folder.join(RESULT), record)
    }
}
