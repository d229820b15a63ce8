//! The configured Rhai engine, and the cache of files that it has compiled.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, Weak};

use dashmap::DashMap;
use rhai::{Dynamic, NativeCallContext, OptimizationLevel, ParseErrorType};

use super::closure::{self, StandIns};
use super::program::{Flavour, Program};
use super::{Outcome, guards, link, ops, sorting, trace};
use crate::budgets::Budgets;
use crate::diagnostic::{Diagnostic, nearest, with_help};
use crate::source::SourceFile;

/// Brackets, operators and calls inside one another. Rhai's defaults differ between profiles.
const DEEPEST_EXPRESSION: usize = 256;
/// Parsing and linking recurse once for each level of an expression.
const COMPILER_STACK: usize = 8 << 20;

pub(crate) struct Engine {
    pub(super) rhai: rhai::Engine,
    pub(super) stand_ins: StandIns,
    stubs: ops::Stubs,
    /// How the kernel's and the host's functions are called, by name, for error messages.
    usage: BTreeMap<String, Vec<String>>,
    natives: OnceLock<Natives>,
}

/// The numbers of parameters that each native function has, by its name with any `module::`.
pub(super) type Natives = BTreeMap<String, BTreeSet<usize>>;

/// Compiles each text once, for as long as something runs it.
pub(crate) struct Compiler {
    pub engine: Arc<Engine>,
    /// What packs' files are linked as.
    pub flavour: Flavour,
    programs: DashMap<(String, Flavour), Weak<Program>>,
}

impl Engine {
    /// `extend` adds native functions, and returns their signatures, such as `give(id: string)`.
    pub fn new(budgets: Budgets, extend: impl FnOnce(&mut rhai::Engine) -> Vec<String>) -> Self {
        let mut rhai = rhai::Engine::new();
        rhai.set_optimization_level(OptimizationLevel::None)
            .set_max_expr_depths(DEEPEST_EXPRESSION, DEEPEST_EXPRESSION)
            // The meter counts calls, also across files.
            .set_max_call_levels(usize::MAX)
            // The interner is one lock, which would stop threads from compiling side by side.
            .set_max_strings_interned(0)
            .set_module_resolver(rhai::module_resolvers::DummyModuleResolver);
        let reserved = || rhai::ParseError(ParseErrorType::Reserved(ops::KEY.into()).into(), rhai::Position::NONE);
        rhai.register_custom_syntax_with_state_raw(ops::KEY, move |_, _, _| Err(reserved()), false, ops::run);
        #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
        rhai.on_missing_function(|name, arguments, is_method, _| closure::call_by_name(name, arguments, is_method));
        let stubs = ops::Stubs::new();
        let stand_ins = StandIns::install(&mut rhai, &stubs);
        guards::install(&mut rhai, budgets);
        sorting::install(&mut rhai);

        let mut usage: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for signature in extend(&mut rhai) {
            usage.entry(signature.split('(').next().unwrap_or_default().to_owned()).or_default().push(signature);
        }
        Self { rhai, stand_ins, stubs, usage, natives: OnceLock::new() }
    }

    pub(super) fn natives(&self) -> &Natives {
        self.natives.get_or_init(|| {
            let describe = |function: rhai::FuncInfo| {
                let (module, name) = (&function.namespace, &function.metadata.name);
                let name = if module.is_empty() { name.to_string() } else { format!("{module}::{name}") };
                Some((name, function.metadata.num_params))
            };
            let mut natives = Natives::new();
            for (name, params) in self.rhai.collect_fn_metadata(None, describe, true) {
                if !name.contains('$') {
                    natives.entry(name).or_default().insert(params);
                }
            }
            natives
        })
    }

    /// Help for a call to `name` in `program` that found no function. It also sees `extras`.
    pub(super) fn advise(&self, name: &str, program: Option<&Program>, extras: &[&str]) -> Option<String> {
        let defined = program.iter().flat_map(|program| &program.functions).map(|function| function.name.as_str());
        let own = defined.chain(extras.iter().copied());
        if let Some(usage) = self.usage.get(name) {
            return Some(format!("it is called as `{}`", usage.join("` or `")));
        }
        if self.natives().contains_key(name) || own.clone().any(|known| known == name) {
            return Some(format!("`{name}` exists, but not for these arguments"));
        }
        if program.is_some_and(|it| it.source.text().is_ok_and(|text| text.contains(&format!("let {name} =")))) {
            return Some(format!("a closure in a variable is called as `{name}.call(…)`"));
        }
        let is_word = |name: &&str| name.starts_with(char::is_alphabetic);
        // What the author or the host wrote is a likelier aim than Rhai's hundreds of functions.
        let meant = nearest(name, own.chain(self.usage.keys().map(String::as_str)));
        let meant = meant.or_else(|| nearest(name, self.natives().keys().map(String::as_str).filter(is_word)));
        meant.filter(|_| is_word(&name)).map(|meant| format!("did you mean `{meant}`?"))
    }

    pub(super) fn compile(&self, source: &Arc<SourceFile>, flavour: Flavour) -> Result<Program, Box<Diagnostic>> {
        let text = source.text()?;
        stacker::maybe_grow(COMPILER_STACK, COMPILER_STACK + (1 << 20), || {
            let parsed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.rhai.compile(text)));
            let parsed = parsed.map_err(|_| Diagnostic::error("Rhai cannot parse this file").at(source.place(1, 1)))?;
            let ast = parsed.map_err(|error| {
                let message = match &*error.0 {
                    ParseErrorType::ExprTooDeep => with_help(
                        format!("this expression nests more than {DEEPEST_EXPRESSION} deep"),
                        "split it up with `let`",
                    ),
                    ParseErrorType::Reserved(word) if word.starts_with(char::is_alphabetic) => with_help(
                        format!("`{word}` is a reserved word in Rhai"),
                        format!("choose another name or, as a map's key, quote it: \"{word}\""),
                    ),
                    other => trace::lower_first(&other.to_string()),
                };
                source.syntax_error(message, error.1.line().unwrap_or(1), error.1.position().unwrap_or(1))
            })?;
            link::link(source.clone(), &ast, flavour, &self.stubs)
        })
    }
}

impl Compiler {
    pub fn new(engine: Arc<Engine>, flavour: Flavour) -> Self {
        Self { engine, flavour, programs: DashMap::new() }
    }

    pub fn compile(&self, source: &Arc<SourceFile>, flavour: Flavour) -> Result<Arc<Program>, Box<Diagnostic>> {
        let key = (source.path().to_owned(), flavour);
        let cached = self.programs.get(&key).and_then(|program| program.upgrade());
        if let Some(program) = cached.filter(|program| program.source == *source) {
            return Ok(program);
        }
        let program = Arc::new(self.engine.compile(source, flavour)?);
        self.programs.insert(key, Arc::downgrade(&program));
        Ok(program)
    }

    pub fn forget(&self) {
        self.programs.clear();
    }
}

/// Registers a function whose parameter types are only known at run time.
pub(crate) fn register_raw(
    engine: &mut rhai::Engine,
    name: &str,
    types: &[TypeId],
    function: impl Fn(&NativeCallContext, &mut [&mut Dynamic]) -> Outcome + Send + Sync + 'static,
) {
    engine.register_raw_fn(name, types, move |call, arguments| function(&call, arguments));
}
