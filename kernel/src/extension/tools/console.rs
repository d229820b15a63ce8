//! Runs typed code: at a console, which keeps its variables, and in a call that stands still.

use std::collections::VecDeque;
use std::sync::Arc;

use rekindle_vm::diagnostic::unknown;
use rekindle_vm::{File, Guest, Inspected, Kept, Owner, WatchedCall};
use rhai::Module;

use super::scripts::Scripts;
use crate::Diagnostic;
use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::source::SourceFile;

/// The timers and subscriptions of earlier lines than these end.
const LINES_KEPT: usize = 256;

/// What has been typed so far: its variables, functions and imports, and what it has registered.
#[derive(Clone)]
pub(crate) struct Console {
    pub owner: Arc<Owner>,
    variables: Kept,
    /// The lines that have declared something, oldest first.
    declaring: Vec<Arc<File>>,
    /// Closures do not keep their own code alive.
    recent: Arc<VecDeque<Vec<Arc<File>>>>,
}

impl Default for Console {
    fn default() -> Self {
        Self {
            owner: Owner::new("console".into()),
            variables: Kept::new(),
            declaring: Vec::new(),
            recent: Arc::default(),
        }
    }
}

impl Console {
    /// `within` is `pack` or `pack:file`.
    pub fn evaluate(
        &mut self,
        runtime: &Runtime,
        scripts: &Scripts,
        code: &str,
        within: Option<&str>,
    ) -> Result<Inspected, Box<Diagnostic>> {
        let entered = within.map(|name| running_file(runtime, name)).transpose().map_err(Diagnostic::error)?;
        let (pack, entered) = entered.unwrap_or_default();
        let files = Vec::from_iter(entered.into_iter().chain(self.declaring.iter().cloned()));
        let source = Arc::new(SourceFile::new("console", code));
        let rights = (pack, self.owner.clone(), Some(Arc::new(Module::new())));
        let guest = Guest::compile(runtime, &source, (&self.variables, &files), rights)?;
        let (result, mut imported) = scripts.load(runtime, || guest.run(runtime));
        if result.is_ok() {
            self.variables.extend(guest.variables());
            self.declaring.extend(guest.declares_something().then(|| guest.file.clone()));
        }
        imported.push(guest.file);
        let recent = Arc::make_mut(&mut self.recent);
        recent.push_front(imported);
        recent.truncate(LINES_KEPT);
        result.map(|value| Inspected::of(&value))
    }

    /// Ends what it has registered, and lets go of all code, as a reload demands. Its variables stay.
    pub fn forget_code(&mut self) {
        let variables = self.variables.iter().map(|(name, value)| (name.clone(), Inspected::of(value).0)).collect();
        self.owner.retire();
        *self = Self { variables, ..Self::default() };
    }
}

/// A pack, and one of its files. A pack without scripts has no `main`.
fn running_file(runtime: &Runtime, name: &str) -> Result<(PackId, Option<Arc<File>>), String> {
    let generation = runtime.generation();
    let (id, file) = name.split_once(':').map_or((name, None), |(id, file)| (id, Some(file)));
    let pack = generation.packs.get(id).ok_or_else(|| generation.no_pack(id))?;
    let run = |name: &str| pack.files.get(pack.source.scripts.get(name)?.path()).cloned();
    match (run(file.unwrap_or("main")), file) {
        (None, Some(file)) => {
            let known = pack.source.scripts.keys().map(String::as_str).filter(|name| run(name).is_some());
            Err(unknown("file", file, known))
        }
        (found, _) => Ok((pack.id().clone(), found)),
    }
}

/// Runs `code` as if it stood in `call`, whose variables it may change. It has budgets of its own.
pub(crate) fn evaluate_in(
    runtime: &Runtime,
    scripts: &Scripts,
    call: &WatchedCall,
    code: &str,
) -> Result<Inspected, Box<Diagnostic>> {
    let variables = call.variables.iter().map(|it| (it.name.clone(), it.value.clone())).collect();
    let (file, source) = (&call.file, Arc::new(SourceFile::new("debugger", code)));
    let rights = (file.pack.clone(), file.owner.clone(), file.extension_functions().cloned());
    let guest = Guest::compile(runtime, &source, (&variables, std::slice::from_ref(file)), rights)?;
    let (result, _) = runtime.meter.apart(|| scripts.load(runtime, || guest.run(runtime)));
    for (name, value) in guest.variables() {
        if let Some(variable) = call.variables.iter().find(|variable| variable.name == name) {
            runtime.meter.assign(variable, value);
        }
    }
    result.map(|value| Inspected::of(&value))
}
