//! An extension's scripts, which run beside the packs and may import from them.

use std::cell::{Ref, RefCell};
use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{File, Flavour, Outcome, Owner, Value};
use rhai::{Dynamic, Module};

use crate::reload::{Importer, Target};
use crate::runtime::Runtime;
use crate::source::{ExtensionFiles, SourceFile};

const DECLARING: [&str; 17] = [
    "define",
    "setting",
    "patch",
    "patch_all",
    "extend",
    "kind",
    "event",
    "on",
    "every",
    "after",
    "migrate",
    "migrate_events",
    "migrate_tasks",
    "action",
    "bind",
    "claim",
    "expose",
];

/// A script of an extension's that has been run. Its closures can be called, and what it has
/// registered stays, until it is dropped.
pub struct Script {
    owner: Arc<Owner>,
    _files: Vec<Arc<File>>,
    /// What its last statement yielded.
    pub value: Dynamic,
}

impl Script {
    pub(crate) fn owns(&self, owner: &Arc<Owner>) -> bool {
        Arc::ptr_eq(&self.owner, owner)
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.owner.retire();
    }
}

#[derive(Default)]
pub(crate) struct Scripts {
    files: RefCell<ExtensionFiles>,
    /// Of the script whose top level is running.
    importer: RefCell<Option<Arc<Importer>>>,
}

pub(crate) fn under_load_budget<T>(runtime: &Runtime, run: impl FnOnce() -> Outcome<T>) -> Result<T, Box<Diagnostic>> {
    runtime.run_unowned(runtime.budgets().load_time, run).map_err(|failed| failed.problem)
}

impl Scripts {
    pub fn files(&self) -> Ref<'_, ExtensionFiles> {
        self.files.borrow()
    }

    pub fn replace_files(&self, new: ExtensionFiles) -> ExtensionFiles {
        self.files.replace(new)
    }

    pub fn is_loading(&self) -> bool {
        self.importer.borrow().is_some()
    }

    /// Runs a top level. Also returns the files that it has imported and run.
    pub fn load<T>(
        &self,
        runtime: &Runtime,
        run: impl FnOnce() -> Outcome<T>,
    ) -> (Result<T, Box<Diagnostic>>, Vec<Arc<File>>) {
        let importer = Arc::<Importer>::default();
        let outer = self.importer.replace(Some(importer.clone()));
        let result = under_load_budget(runtime, run);
        self.importer.replace(outer);
        let result = result.map_err(|problem| importer.take_unreadable().unwrap_or(problem));
        (result, importer.take_files().into_values().collect())
    }

    /// Runs a file under the name `owner`, as part of `pack` if that is not empty.
    pub fn run(
        &self,
        runtime: &Runtime,
        owner: &str,
        source: &Arc<SourceFile>,
        pack: &str,
        functions: &Arc<Module>,
    ) -> Result<Script, Box<Diagnostic>> {
        let mut script = Script { owner: Owner::new(owner.into()), _files: Vec::new(), value: Dynamic::UNIT };
        let (result, files) = self.load(runtime, || {
            let (_, value) = self.run_file(runtime, source, pack, &script.owner, Some(functions.clone()))?;
            runtime.meter.check_size(&value).map(|()| value.into_dynamic())
        });
        (script.value, script._files) = (result?, files);
        Ok(script)
    }

    fn run_file(
        &self,
        runtime: &Runtime,
        source: &Arc<SourceFile>,
        pack: &str,
        owner: &Arc<Owner>,
        functions: Option<Arc<Module>>,
    ) -> Outcome<(Arc<File>, Value)> {
        let compiler = &runtime.context.compiler;
        let flavour = if functions.is_some() { Flavour::Script } else { compiler.flavour };
        let make = || Ok(File::new(compiler.compile(source, flavour)?, pack.into(), owner.clone(), functions));
        let importer = self.importer.borrow().clone().ok_or("nothing is being imported")?;
        importer.run(runtime, source.path(), make)
    }

    /// A pack's file is the very one that the pack runs, if it runs it.
    pub fn import(&self, runtime: &Runtime, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        let (target, generation) = (Target::parse(path)?, runtime.generation());
        let own_pack = generation.packs.get(&from.pack);
        let helper = |path: String| {
            let source = self.files.borrow().get(&path).cloned();
            source.map(|source| {
                Ok(Some(
                    self.run_file(runtime, &source, &from.pack, &from.owner, from.extension_functions().cloned())?.0,
                ))
            })
        };
        let id = match (own_pack, target.pack) {
            (None, Some(pack)) => pack,
            (None, None) => {
                let folder = from.path().split_once('/').map_or("harness", |(folder, _)| folder);
                let help = format!("a pack's file is imported as \"pack:{}\"", target.name);
                let path = format!("{folder}/{}.rhai", target.name);
                return helper(path.clone())
                    .unwrap_or_else(|| Err(with_help(format!("there is no file {path}"), help).into()));
            }
            (Some(own_pack), _) => {
                let is_test = from.is_script() && target.pack.is_none();
                if let Some(found) =
                    is_test.then(|| helper(format!("{}/{}.rhai", own_pack.source.folder, target.name))).flatten()
                {
                    return found;
                }
                target.pack_from(&own_pack.manifest)?
            }
        };
        let Some(pack) = generation.packs.get(id) else {
            return if own_pack.is_some() { Ok(None) } else { Err(generation.no_pack(id).into()) };
        };
        let source = target.find_in(&pack.source)?;
        let mut runners = [pack]
            .into_iter()
            .chain(own_pack.into_iter().flat_map(|own_pack| own_pack.visible.iter().chain([own_pack])));
        match runners.find_map(|runner| runner.files.get(source.path())) {
            Some(file) => Ok(Some(file.clone())),
            None => match idle_declaration(runtime, id, target.name, source) {
                // Running it here would show the script a pack that no player ever gets.
                Some(problem) => Err(with_help(problem.message, problem.help.unwrap_or_default()).into()),
                None => Ok(Some(self.run_file(runtime, source, id, &from.owner, None)?.0)),
            },
        }
    }
}

/// A warning, if this file of a running pack declares something, and no pack imports it.
pub(crate) fn idle_declaration(
    runtime: &Runtime,
    pack: &str,
    name: &str,
    source: &Arc<SourceFile>,
) -> Option<Diagnostic> {
    let (generation, path) = (runtime.generation(), source.path());
    let mut runners = [generation.packs.get(pack)?].into_iter().chain(generation.in_order());
    if runners.any(|runner| runner.files.contains_key(path)) {
        return None;
    }
    let place = runtime.context.compiler.engine.first_call(source, &DECLARING)?;
    let message = format!("no pack imports {path}, so what it declares does not exist in the game");
    let help = format!("add `import \"{name}\";` to the pack's main.rhai");
    Some(Diagnostic::warning(with_help(message, help)).in_pack(pack).at(place))
}
