//! An extension's scripts, which run beside the packs and may import from them.

use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{Callback, File, Flavour, Outcome, Owner, Value};
use rhai::{Dynamic, Module};

use crate::platform;
use crate::reload::{Importer, Target};
use crate::runtime::Runtime;
use crate::source::SourceFile;

const DECLARING: [&str; 15] = [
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

impl Drop for Script {
    fn drop(&mut self) {
        self.owner.retire();
    }
}

impl Runtime {
    /// Runs a file under the name `owner`, as part of `pack` if that is not empty.
    pub fn run_script(
        &self,
        owner: &str,
        source: &Arc<SourceFile>,
        pack: &str,
        functions: &Arc<Module>,
    ) -> Result<Script, Box<Diagnostic>> {
        let mut script = Script { owner: Owner::new(owner.into()), _files: Vec::new(), value: Dynamic::UNIT };
        let importer = Arc::<Importer>::default();
        let outer = self.tools().importer.replace(Some(importer.clone()));
        let run = || {
            let (_, value) = self.run_file(source, pack, &script.owner, Some(functions.clone()))?;
            self.meter.check_size(&value).map(|()| value.into_dynamic())
        };
        let (ran, _) = self.run_metered(&mut platform::now(), self.budgets().load_time, run);
        self.tools().importer.replace(outer);
        script.value = ran.map_err(|failed| importer.take_unreadable().unwrap_or(failed.problem))?;
        script._files = importer.take_files().into_values().collect();
        Ok(script)
    }

    /// Calls a closure of such a script, under the budget for a load.
    pub fn call_script(&self, callback: &Callback, argument: Dynamic) -> Result<Dynamic, Box<Diagnostic>> {
        let call = || callback.call(self, &argument.into());
        let (result, _) = self.run_metered(&mut platform::now(), self.budgets().load_time, call);
        result.map(Value::into_dynamic).map_err(|failed| failed.problem)
    }

    fn run_file(
        &self,
        source: &Arc<SourceFile>,
        pack: &str,
        owner: &Arc<Owner>,
        functions: Option<Arc<Module>>,
    ) -> Outcome<(Arc<File>, Value)> {
        let compiler = &self.context.compiler;
        let flavour = if functions.is_some() { Flavour::Script } else { compiler.flavour };
        let make = || Ok(File::new(compiler.compile(source, flavour)?, pack.into(), owner.clone(), functions));
        let importer = self.tools().importer.borrow().clone().ok_or("nothing is being imported")?;
        importer.run(self, source.path(), make)
    }

    /// A pack's file is the very one that the pack runs, if it runs it.
    pub(super) fn import_into_script(&self, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        let (target, generation) = (Target::parse(path)?, self.generation());
        let home = generation.packs.get(&from.pack);
        let helper = |path: String| {
            let source = self.tools().files.borrow().get(&path).cloned();
            source.map(|source| {
                Ok(Some(self.run_file(&source, &from.pack, &from.owner, from.extension_functions().cloned())?.0))
            })
        };
        let id = match (home, target.pack) {
            (None, Some(pack)) => pack,
            (None, None) => {
                let folder = from.path().split_once('/').map_or("harness", |(folder, _)| folder);
                let help = format!("a pack's file is imported as \"pack:{}\"", target.name);
                let path = format!("{folder}/{}.rhai", target.name);
                return helper(path.clone())
                    .unwrap_or_else(|| Err(with_help(format!("there is no file {path}"), help).into()));
            }
            (Some(home), _) => {
                let is_test = from.is_script() && target.pack.is_none();
                if let Some(found) =
                    is_test.then(|| helper(format!("{}/{}.rhai", home.source.folder, target.name))).flatten()
                {
                    return found;
                }
                target.pack_from(&home.manifest)?
            }
        };
        let Some(pack) = generation.packs.get(id) else {
            return if home.is_some() { Ok(None) } else { Err(generation.no_pack(id).into()) };
        };
        let source = target.find_in(&pack.source)?;
        let mut runners = [pack].into_iter().chain(home.into_iter().flat_map(|home| home.visible.iter().chain([home])));
        match runners.find_map(|runner| runner.files.get(source.path())) {
            Some(file) => Ok(Some(file.clone())),
            None => match self.idle_declaration(id, target.name, source) {
                // Running it here would show the script a pack that no player ever gets.
                Some(problem) => Err(with_help(problem.message, problem.help.unwrap_or_default()).into()),
                None => Ok(Some(self.run_file(source, id, &from.owner, None)?.0)),
            },
        }
    }

    /// A warning, if this file of a running pack declares something, and no pack imports it.
    pub fn idle_declaration(&self, pack: &str, name: &str, source: &Arc<SourceFile>) -> Option<Diagnostic> {
        let (generation, path) = (self.generation(), source.path());
        let mut runners = [generation.packs.get(pack)?].into_iter().chain(generation.in_order());
        if runners.any(|runner| runner.files.contains_key(path)) {
            return None;
        }
        let place = self.context.compiler.engine.first_call(source, &DECLARING)?;
        let message = format!("no pack imports {path}, so what it declares does not exist in the game");
        let help = format!("add `import \"{name}\";` to the pack's main.rhai");
        Some(Diagnostic::warning(with_help(message, help)).in_pack(pack).at(place))
    }
}
