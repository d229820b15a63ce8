//! The folders in which runs are saved.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::record::{FORMAT, Record};
use crate::Error;

const RESULT: &str = "test-result.json";
const REPORT: &str = "test-report.md";
const LOG: &str = "test-log.txt";
const CONTEXT: &str = "test-context.json";
const ARTIFACTS: [&str; 4] = [RESULT, REPORT, LOG, CONTEXT];

/// A project's saved runs, in `.rekindle/results/`. Reading them never reruns or rejudges one.
#[derive(Clone, Debug)]
pub struct Results(PathBuf);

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
    /// `damaged`, and a `reason`.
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
        let mut record = match crate::json::read::<Value>(&folder.join(RESULT), RESULT) {
            Ok(Some(record)) if record["format"].as_u64() > Some(FORMAT) => damaged("a newer Rekindle wrote it".into()),
            Ok(Some(record)) if is_whole(&record) => record,
            Ok(Some(_)) => damaged(format!("{RESULT} is not the record of a run")),
            Ok(None) => damaged(format!("{RESULT} is missing: the run was interrupted, or has not ended")),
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

    /// Makes a new run's folder, and returns its id. Making a folder is what claims its name.
    pub(crate) fn begin(&self, name: &str, context: &Value) -> Result<String, Error> {
        std::fs::create_dir_all(&self.0).map_err(|error| Error::io("make", &self.0, error))?;
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let slug: String =
            words.flat_map(|word| ["-", word]).collect::<String>().to_lowercase().chars().take(40).collect();
        let stem = format!("{}{slug}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S.%3fZ"));
        let mut id = stem.clone();
        for attempt in 2.. {
            match std::fs::create_dir(self.0.join(&id)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => id = format!("{stem}-{attempt}"),
                Err(error) => return Err(Error::io("make", &self.0.join(id), error)),
                Ok(()) => break,
            }
        }
        crate::json::write(&self.0.join(&id).join(CONTEXT), context).map(|()| id)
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
