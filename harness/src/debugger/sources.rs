//! How scripts are named to the client. One in a zip or in memory is no file, and gets a number too.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rekindle::extension::{Blueprint, SourceFile};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Error;

/// What the client knows of the project. Numbers last for as long as it is connected.
pub(super) struct Sources {
    root: PathBuf,
    /// Of the code that is running.
    pub blueprint: Blueprint,
    /// The first has the number 1.
    numbered: Vec<Arc<SourceFile>>,
}

/// As the client names one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Source {
    pub path: Option<PathBuf>,
    source_reference: usize,
}

/// Also of a path that goes on inside a zip.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let real = |outer: &Path| {
        let inner = path.strip_prefix(outer).ok()?;
        Some(PathBuf::from_iter(dunce::canonicalize(outer).ok()?.components().chain(inner.components())))
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

impl Sources {
    pub fn new(root: PathBuf, blueprint: Blueprint) -> Self {
        Self { root, blueprint, numbered: Vec::new() }
    }

    /// Where the script with this path from the project's root is, or would be if it were a file.
    pub fn path_of(&self, script: &str) -> PathBuf {
        PathBuf::from_iter(self.root.join(script).components())
    }

    pub fn describe(&mut self, script: &Arc<SourceFile>) -> Value {
        let path = self.path_of(script.path());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut source = json!({ "name": name, "path": path.to_string_lossy() });
        if !path.is_file() {
            let index = self.numbered.iter().position(|known| known == script).unwrap_or_else(|| {
                self.numbered.push(script.clone());
                self.numbered.len() - 1
            });
            source["sourceReference"] = (index + 1).into();
        }
        source
    }

    /// The answer to `loadedSources`, by which a script in a zip can be opened before it has stopped.
    pub fn list(&mut self) -> Value {
        let scripts = self.blueprint.scripts();
        json!({ "sources": Vec::from_iter(scripts.iter().map(|script| self.describe(script))) })
    }

    /// The answer to `source`.
    pub fn content(&self, arguments: Value) -> Result<Value, Error> {
        let source: Source = super::halted::read(arguments.get("source").cloned().unwrap_or(arguments))?;
        let script = self.numbered(&source).cloned().map_or_else(|| self.find(&source), Ok).map_err(Error::Request)?;
        Ok(json!({ "content": script.text().map_err(|problem| Error::Request(problem.message))? }))
    }

    /// The path counts before the number, which an editor may have kept from an earlier session.
    pub fn locate(&self, source: &Source) -> Option<PathBuf> {
        let of_the_number = || self.numbered(source).map(|script| self.path_of(script.path()));
        source.path.clone().or_else(of_the_number).map(|path| real_path(&path))
    }

    /// The script as it is on the disk, or else as it was loaded.
    pub fn find(&self, source: &Source) -> Result<Arc<SourceFile>, String> {
        let path = self.locate(source).ok_or("there is no such source")?;
        std::fs::read(&path).map(|bytes| SourceFile::decode(path.display().to_string(), &bytes).into()).or_else(
            |error| {
                let mut loaded = self.blueprint.scripts().into_iter().chain(self.numbered.iter().rev().cloned());
                loaded.find(|script| real_path(&self.path_of(script.path())) == path).ok_or_else(|| error.to_string())
            },
        )
    }

    fn numbered(&self, source: &Source) -> Option<&Arc<SourceFile>> {
        let script = self.numbered.get(source.source_reference.checked_sub(1)?)?;
        source.path.as_ref().is_none_or(|path| *path == self.path_of(script.path())).then_some(script)
    }
}
