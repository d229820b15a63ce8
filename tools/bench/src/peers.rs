//! What Rekindle is measured against: Rhai and Lua, embedded by hand.

use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rekindle::rhai::{AST, Caches, Dynamic, Engine, EvalContext, FnPtr, GlobalRuntimeState, Map, Module, Scope};

use crate::Target;
use crate::host::Hit;

/// The Lua in this build.
pub const LUA: &str = if cfg!(feature = "luau") { "Luau" } else { "Lua 5.4" };

/// The targets are set against Lua 5.4. Luau's figures are only shown.
pub fn against_lua(target: Target) -> Target {
    if cfg!(feature = "luau") { Target::None } else { target }
}

/// The usual embedding: a default engine that compiles and runs every file again on one thread.
/// It checks nothing, and has no budgets.
pub struct PlainRhai {
    engine: Engine,
    declared: Arc<Mutex<(Vec<Map>, Vec<FnPtr>)>>,
    files: Vec<(AST, Vec<FnPtr>)>,
    pub definitions: Vec<Map>,
    sum: Arc<AtomicI64>,
}

/// The state that Rhai needs for one file, kept between calls.
pub struct Kept(GlobalRuntimeState, Caches, Scope<'static>);

/// The corpus imports its files only to have them run, which the loop over all files does here.
struct AlreadyRun(Arc<Module>);

impl rekindle::rhai::ModuleResolver for AlreadyRun {
    fn resolve(
        &self,
        _: &Engine,
        _: Option<&str>,
        _: &str,
        _: rekindle::rhai::Position,
    ) -> Result<Arc<Module>, Box<rekindle::rhai::EvalAltResult>> {
        Ok(self.0.clone())
    }
}

impl PlainRhai {
    pub fn new() -> Self {
        let (mut engine, declared, sum) =
            (Engine::new(), Arc::<Mutex<(Vec<_>, Vec<_>)>>::default(), Arc::<AtomicI64>::default());
        let (definitions, handlers, recorded) = (declared.clone(), declared.clone(), sum.clone());
        engine
            .set_module_resolver(AlreadyRun(Arc::default()))
            .register_fn("define", move |_: &str, fields: Map| definitions.lock().unwrap().0.push(fields))
            .register_fn("on", move |_: &str, handler: FnPtr| handlers.lock().unwrap().1.push(handler))
            .register_fn("record", move |amount: i64| recorded.store(recorded.load(Relaxed) + amount, Relaxed))
            .register_fn("scale", |level: i64| level * 3)
            .register_fn("resist", |armor: i64| armor / 2);
        Self { engine, declared, files: Vec::new(), definitions: Vec::new(), sum }
    }

    pub fn reload(&mut self, scripts: &[PathBuf]) {
        self.load(scripts.iter().map(|path| std::fs::read_to_string(path).unwrap()));
    }

    pub fn load(&mut self, texts: impl IntoIterator<Item = String>) {
        let run = |text: String| {
            let ast = self.engine.compile(text).unwrap();
            self.engine.run_ast(&ast).unwrap();
            (ast, std::mem::take(&mut self.declared.lock().unwrap().1))
        };
        self.files = texts.into_iter().map(run).collect();
        self.definitions = std::mem::take(&mut self.declared.lock().unwrap().0);
    }

    /// The syntax trees alone.
    pub fn compile(&self, scripts: &[PathBuf]) -> Vec<AST> {
        scripts.iter().map(|path| self.engine.compile(std::fs::read_to_string(path).unwrap()).unwrap()).collect()
    }

    pub fn take_sum(&self) -> i64 {
        self.sum.swap(0, Relaxed)
    }

    pub fn emit(&self, hit: &Hit) {
        let payload = rekindle::rhai::serde::to_dynamic(hit).unwrap();
        for (ast, handlers) in &self.files {
            handlers
                .iter()
                .for_each(|handler| drop(handler.call::<Dynamic>(&self.engine, ast, (payload.clone(),)).unwrap()));
        }
    }

    pub fn keep(&self) -> Vec<Kept> {
        let keep = |(ast, _): &(AST, _)| {
            let mut global = self.engine.new_global_runtime_state();
            global.lib.push(ast.shared_lib().clone());
            Kept(global, Caches::new(), Scope::new())
        };
        self.files.iter().map(keep).collect()
    }

    /// The fastest call that Rhai offers. A call consumes its argument, so each gets a copy.
    pub fn emit_kept(&self, kept: &mut [Kept], hit: &Hit) {
        let payload = rekindle::rhai::serde::to_dynamic(hit).unwrap();
        for ((_, handlers), Kept(global, caches, scope)) in self.files.iter().zip(kept) {
            for handler in handlers {
                let mut context = EvalContext::new(&self.engine, global, caches, scope, None);
                drop(context.call_fn_raw(handler.fn_name(), false, false, &mut [&mut payload.clone()]).unwrap());
            }
        }
    }
}

pub struct Lua {
    _lua: mlua::Lua,
    handlers: Vec<mlua::Function>,
    /// One table serves every event.
    payload: mlua::Table,
    sum: Arc<AtomicI64>,
}

impl Lua {
    pub fn new(handlers: impl IntoIterator<Item = String>) -> Self {
        let (lua, sum) = (mlua::Lua::new(), Arc::<AtomicI64>::default());
        let recorded = sum.clone();
        let record = move |_: &_, amount: i64| {
            recorded.store(recorded.load(Relaxed) + amount, Relaxed);
            Ok(())
        };
        lua.globals().set("record", lua.create_function(record).unwrap()).unwrap();
        lua.globals().set("scale", lua.create_function(|_, level: i64| Ok(level * 3)).unwrap()).unwrap();
        lua.globals().set("resist", lua.create_function(|_, armor: i64| Ok(armor / 2)).unwrap()).unwrap();
        let handlers = handlers.into_iter().map(|text| lua.load(text).eval().unwrap()).collect();
        Self { handlers, payload: lua.create_table().unwrap(), sum, _lua: lua }
    }

    pub fn take_sum(&self) -> i64 {
        self.sum.swap(0, Relaxed)
    }

    pub fn emit(&self, hit: &Hit) {
        for (key, value) in [("amount", hit.amount), ("armor", hit.armor), ("level", hit.level), ("bonus", hit.bonus)] {
            self.payload.raw_set(key, value).unwrap();
        }
        self.payload.raw_set("critical", hit.critical).unwrap();
        self.handlers.iter().for_each(|handler| handler.call::<()>(&self.payload).unwrap());
    }
}
