//! What an `import` may name, and the running of each file once.

use std::sync::Arc;

use parking_lot::Mutex;
use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::{Diagnostic, unknown, with_help};
use rekindle_vm::{Environment, File, Outcome, Value};

use crate::pack::Manifest;
use crate::source::{PackSource, SourceFile};

const LONGEST_CHAIN: usize = 100;

/// An import's path, taken apart.
pub(crate) struct Target<'a> {
    pub pack: Option<&'a str>,
    pub name: &'a str,
}

/// The files that one load has run.
#[derive(Default)]
pub(crate) struct Importer {
    files: Mutex<SortedMap<String, Arc<File>>>,
    /// The files whose top levels are running, outermost first.
    trail: Mutex<Vec<String>>,
    /// Why an imported file did not compile, which has a better place than the `import`.
    unreadable: Mutex<Option<Box<Diagnostic>>>,
}

impl<'a> Target<'a> {
    pub fn parse(path: &'a str) -> Result<Self, String> {
        let (pack, name) = path.split_once(':').map_or((None, path), |(pack, name)| (Some(pack), name));
        if name.contains('\\') || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            let help = "write the path from the pack's root, as \"crops/seeds\", or \"pack:file\" for a dependency's";
            return Err(with_help(
                format!("cannot import \"{path}\": an import cannot leave its pack or use `.`, `..` or `\\`"),
                help,
            ));
        }
        Ok(Self { pack, name: name.strip_suffix(".rhai").unwrap_or(name) })
    }

    /// The pack that it names when written in a file of `from`, which has to have declared that.
    pub fn pack_from(&self, from: &'a Manifest) -> Result<&'a str, String> {
        match self.pack {
            Some(pack) if let Some(id) = from.id_of_dependency(pack) => Ok(id),
            Some(pack) if *pack != *from.id && !from.dependencies.contains_key(pack) => Err(with_help(
                format!("`{}` imports from `{pack}`, which it does not declare", from.id),
                format!("add `depends: {{ \"{pack}\": \"*\" }}` to {}", from.file.path()),
            )),
            pack => Ok(pack.unwrap_or(&from.id)),
        }
    }

    pub fn find_in<'s>(&self, source: &'s PackSource) -> Result<&'s Arc<SourceFile>, String> {
        source.check_way_to(self.name)?;
        let names = || source.scripts.keys().map(String::as_str);
        source.script(self.name).ok_or_else(|| format!("in {}: {}", source.folder, unknown("file", self.name, names())))
    }
}

impl Importer {
    pub fn take_files(&self) -> SortedMap<String, Arc<File>> {
        std::mem::take(&mut self.files.lock())
    }

    pub fn take_unreadable(&self) -> Option<Box<Diagnostic>> {
        self.unreadable.lock().take()
    }

    /// Runs the file at `path`, which `make` compiles, unless this load already has.
    pub fn run(
        &self,
        environment: &dyn Environment,
        path: &str,
        make: impl FnOnce() -> Result<Arc<File>, Box<Diagnostic>>,
    ) -> Outcome<(Arc<File>, Value)> {
        if let Some(file) = self.files.lock().get(path) {
            return Ok((file.clone(), Value::Unit));
        }
        self.check_trail(path)?;
        let file = make().map_err(|problem| {
            let message = format!("{path} does not compile");
            *self.unreadable.lock() = Some(problem);
            message
        })?;
        self.trail.lock().push(path.to_owned());
        let result = file.run(environment);
        self.trail.lock().pop();
        let value = result?;
        self.files.lock().insert(path.to_owned(), file.clone());
        Ok((file, value))
    }

    fn check_trail(&self, path: &str) -> Result<(), String> {
        let trail = self.trail.lock();
        if let Some(start) = trail.iter().position(|running| running == path) {
            let message = format!("import cycle: {} -> {path}", trail[start..].join(" -> "));
            return Err(with_help(message, "move what both need into a third file"));
        }
        if trail.len() >= LONGEST_CHAIN {
            return Err(format!("imports nest more than {LONGEST_CHAIN} deep"));
        }
        Ok(())
    }
}
