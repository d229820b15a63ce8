//! One run of a file: its imports, its constants, and the state that its calls reuse.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rhai::{Caches, Dynamic, EvalAltResult, EvalContext, GlobalRuntimeState, ImmutableString, Module, Position, Scope};

use super::program::{Function, Program};
use super::{Outcome, Owner, Scene};
use crate::diagnostic::{Diagnostic, Place, unknown};
use crate::pack::PackId;
use crate::source::SourceFile;

pub(crate) struct File {
    pub program: Arc<Program>,
    /// The pack in whose folder it is written. Empty for a script that belongs to none.
    pub pack: PackId,
    /// The load that ran it, which is a dependant's if its own pack never imports it.
    pub owner: Arc<Owner>,
    /// Functions that only this file sees. Having them marks it as an extension's script.
    pub extras: Option<Arc<Module>>,
    pub(super) imports: Box<[OnceLock<Option<Arc<File>>>]>,
    pub(super) constants: Box<[OnceLock<Dynamic>]>,
    exports: OnceLock<Vec<Export>>,
    #[allow(clippy::vec_box, reason = "an activation is kilobytes, and moves on every call")]
    idle: Mutex<Vec<Box<Activation>>>,
}

struct Export {
    name: ImmutableString,
    /// As the top level left it. Loads read this, so that they never depend on what has happened since.
    loaded: Dynamic,
    /// The variable itself, if a closure can still change it.
    live: Option<Dynamic>,
}

/// What Rhai needs to run code of one file. Caches are never shared between files, since they
/// would hand out one file's function for another's of the same name.
pub(super) struct Activation {
    global: GlobalRuntimeState,
    caches: Caches,
    pub scope: Scope<'static>,
}

/// A position in a file, kept cheaply until a [`Place`] is needed.
#[derive(Clone)]
pub(crate) struct Site(pub Arc<SourceFile>, pub Position);

impl Site {
    pub fn place(&self) -> Place {
        super::trace::place(&self.0, self.1)
    }

    /// One place for each site. Finding a line takes a while, so it is done once for those that repeat.
    pub fn places(sites: &mut [Self]) -> Vec<Place> {
        sites.sort_by(|one, other| (one.0.path(), one.1).cmp(&(other.0.path(), other.1)));
        let alike = sites.chunk_by(|one, other| one.1 == other.1 && Arc::ptr_eq(&one.0, &other.0));
        alike.flat_map(|alike| std::iter::repeat_n(alike[0].place(), alike.len())).collect()
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place())
    }
}

impl File {
    pub fn new(program: Arc<Program>, pack: PackId, owner: Arc<Owner>, extras: Option<Arc<Module>>) -> Arc<Self> {
        let imports = program.imports.iter().map(|_| OnceLock::new()).collect();
        let constants = program.constants.iter().map(|_| OnceLock::new()).collect();
        Arc::new(Self {
            program,
            pack,
            owner,
            extras,
            imports,
            constants,
            exports: OnceLock::new(),
            idle: Mutex::default(),
        })
    }

    pub fn path(&self) -> &str {
        self.program.source.path()
    }

    /// Runs the top level, and returns its value.
    pub fn run(self: &Arc<Self>, scene: &dyn Scene) -> Outcome {
        let mut activation = self.activate(scene);
        let result = self.evaluate(scene, &mut activation, &self.program.top, None, Position::NONE)?;
        let export = |(name, variable): &(ImmutableString, ImmutableString)| {
            let value = activation.scope.get(variable)?;
            let live = (value.is_shared() && !value.is_read_only()).then(|| value.clone());
            Some(Export { name: name.clone(), loaded: value.flatten_clone(), live })
        };
        self.exports.get_or_init(|| self.program.exports.iter().filter_map(export).collect());
        Ok(result)
    }

    /// The latest top-level constant of this name.
    pub(super) fn constant(&self, name: &str) -> Option<&Dynamic> {
        let slots = self.program.constants.iter().zip(&self.constants).rev();
        slots.filter(|(known, _)| *known == name).find_map(|(_, value)| value.get())
    }

    pub(super) fn exported(&self, name: &str, loading: bool) -> Result<&Dynamic, String> {
        let exports = self.exports.get().map(Vec::as_slice).unwrap_or_default();
        match exports.iter().rfind(|export| export.name == name) {
            Some(Export { live: Some(live), .. }) if !loading => Ok(live),
            Some(export) => Ok(&export.loaded),
            None if self.constant(name).is_some() => {
                Err(format!("`{name}` is not exported\nhelp: write `export const {name}` in {}", self.path()))
            }
            None => Err(unknown("export", name, exports.iter().map(|export| export.name.as_str()))),
        }
    }

    /// Calls one of this file's functions, from anywhere.
    pub(super) fn enter(
        self: &Arc<Self>,
        scene: &dyn Scene,
        function: &Function,
        this: Option<&mut Dynamic>,
        arguments: impl IntoIterator<Item = Dynamic>,
        called_at: Position,
    ) -> Outcome {
        let mut activation = self.activate(scene);
        for (name, value) in function.params.iter().zip(arguments) {
            activation.scope.push_dynamic(name.as_str(), value);
        }
        let result = self.evaluate(scene, &mut activation, function, this, called_at);
        self.rest(activation);
        result
    }

    /// Calls whatever `name` means in this file, by Rhai's own lookup.
    pub(super) fn call_by_name(
        self: &Arc<Self>,
        scene: &dyn Scene,
        name: &str,
        is_method: bool,
        arguments: &mut [&mut Dynamic],
    ) -> Outcome {
        let mut activation = self.activate(scene);
        let Activation { global, caches, scope } = &mut *activation;
        let result = scene.meter().within(self, Position::NONE, || {
            EvalContext::new(&scene.engine().rhai, global, caches, scope, None)
                .call_fn_raw(name, is_method, is_method, arguments)
        });
        self.rest(activation);
        result
    }

    pub(super) fn evaluate(
        self: &Arc<Self>,
        scene: &dyn Scene,
        activation: &mut Activation,
        function: &Function,
        this: Option<&mut Dynamic>,
        called_at: Position,
    ) -> Outcome {
        let Activation { global, caches, scope } = activation;
        let mut context = EvalContext::new(&scene.engine().rhai, global, caches, scope, this);
        let meter = scene.meter();
        meter.within(self, called_at, || meter.frame(&mut context, function)).map_err(|error| {
            let (name, path) = (function.name.to_string(), self.path().to_owned());
            EvalAltResult::ErrorInFunctionCall(name, path, error, called_at).into()
        })
    }

    pub(super) fn activate(&self, scene: &dyn Scene) -> Box<Activation> {
        let idle = self.idle.lock().pop();
        idle.unwrap_or_else(|| {
            let mut global = scene.engine().rhai.new_global_runtime_state();
            global.source = Some(self.path().into());
            // At level 0 Rhai would keep a second copy of every constant.
            global.scope_level = 1;
            // Later libraries are searched first, so the file's own functions win.
            global.lib.extend(self.extras.clone());
            global.lib.push(self.program.library.clone());
            Box::new(Activation { global, caches: Caches::new(), scope: Scope::new() })
        })
    }

    pub(super) fn rest(&self, mut activation: Box<Activation>) {
        /// Deep recursion through closures needs one for each level, but only for a moment.
        const KEPT: usize = 4;
        activation.scope.clear();
        let mut idle = self.idle.lock();
        if idle.len() < KEPT {
            idle.push(activation);
        }
    }
}
