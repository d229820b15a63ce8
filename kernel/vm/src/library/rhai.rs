//! Calls into Rhai: its library, an extension's functions, and the rare ways to index and to loop.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use rhai::packages::{Package, StandardPackage};
use rhai::{
    AST, Caches, CallFnOptions, Dynamic, Engine, EvalAltResult, EvalContext, GlobalRuntimeState, Identifier,
    ImmutableString, NativeCallContext, OptimizationLevel, Position, RhaiFunc, Scope,
};
use smallvec::SmallVec;

use super::{Call, Native, guards, ranges};
use crate::diagnostic::panic_text;
use crate::limits::Limits;
use crate::parse::DEEPEST_EXPRESSION;
use crate::{ENVIRONMENT, Environment, Fault, File, Outcome, Type, Value};

/// Rhai has no function for these, only its evaluator.
const HELPERS: &str = "
    fn read(index) { this[index] }
    fn write(index, value) { this[index] = value; }
    fn collect(most) { let all = []; for item in this { if all.len() > most { break; } all.push(item); } all }
";

type RhaiResult = Result<Dynamic, Box<EvalAltResult>>;

pub struct Rhai {
    pub engine: Engine,
    /// Native functions want one, but none of them changes it.
    global: GlobalRuntimeState,
    helpers: OnceLock<AST>,
}

pub struct RhaiCall<'a> {
    pub name: &'a str,
    /// Where the function is remembered. Without, it is looked up each time.
    pub known: Option<&'a OnceLock<RhaiFunc>>,
    pub file: &'a File,
    pub at: Position,
    /// The first argument is a constant.
    pub is_constant: bool,
}

/// The name and the parameters of each of an engine's functions.
pub fn signatures_of(engine: &Engine) -> Vec<(Identifier, Box<[Type]>)> {
    let describe = |function: rhai::FuncInfo| {
        Some((
            function.metadata.name.clone(),
            function.metadata.param_types.iter().copied().map(Type::from_id).collect(),
        ))
    };
    engine.collect_fn_metadata(None, describe, true)
}

impl Rhai {
    pub fn new(limits: Limits, prepare: impl FnOnce(&mut Engine)) -> Self {
        let mut engine = Engine::new_raw();
        engine
            .register_global_module(StandardPackage::new().as_shared_module())
            // An optimised tree would hide calls from `check`, and lines from coverage.
            .set_optimization_level(OptimizationLevel::None)
            .set_max_expr_depths(DEEPEST_EXPRESSION, DEEPEST_EXPRESSION)
            // The interner is one lock, which would stop threads from parsing side by side.
            .set_max_strings_interned(0);
        guards::install(&mut engine, limits);
        ranges::name_types(&mut engine);
        prepare(&mut engine);
        Self { global: engine.new_global_runtime_state(), engine, helpers: OnceLock::new() }
    }

    /// Lets Rhai's own code call one of ours: an extension's function may, and so does `"text" + entity`.
    pub fn expose(&mut self, native: Arc<Native>) {
        let (name, types) = (native.name.clone(), Vec::from_iter(native.params.iter().map(|param| param.id())));
        self.engine.register_raw_fn(name, types, move |_, arguments| {
            let arguments = &mut Vec::from_iter(arguments.iter().map(|argument| Value::from((**argument).clone())));
            ENVIRONMENT.with(|environment| {
                let file = &environment.meter().running().ok_or("no script is running")?;
                let result =
                    environment.meter().check().and_then(|()| native.run(Call { environment, file, arguments }));
                environment.meter().hand_to_rhai(result)
            })
        });
    }

    /// Afterwards the first argument is as the function has left it, and the others are used up.
    pub fn call(&self, environment: &dyn Environment, call: RhaiCall, arguments: &mut [Value]) -> Outcome {
        let meter = environment.meter();
        let (mut values, mut size_before) = (SmallVec::<[Dynamic; 3]>::new(), 0);
        for (index, argument) in arguments.iter_mut().enumerate() {
            if !argument.is_plain() {
                meter.check_size(argument)?;
                meter.scan(argument.size());
                size_before = if index == 0 { held_alone(argument) } else { size_before };
            }
        }
        values.extend(arguments.iter_mut().map(|argument| argument.take().into_dynamic()));
        let function = call.known.and_then(OnceLock::get);
        if let (true, None, Some(first)) = (call.is_constant, function, values.first_mut()) {
            *first = first.take().into_read_only();
        }
        let result = self.guarded(environment, || {
            let mut arguments: SmallVec<[&mut Dynamic; 3]> = values.iter_mut().collect();
            match (function, call.known) {
                (Some(function), _) => self.call_directly(function, call.name, &mut arguments),
                (None, Some(known)) => self.call_and_remember(known, call.name, &mut arguments),
                (None, None) => self.call_by_name(&call, &mut arguments),
            }
        });
        if let (Some(first), Some(changed)) = (arguments.first_mut(), values.into_iter().next()) {
            *first = changed.into();
            if !first.is_plain() {
                meter.spend(held_alone(first).saturating_sub(size_before));
                meter.check_depth(first, 0)?;
            }
        }
        result
    }

    fn guarded(&self, environment: &dyn Environment, call: impl FnOnce() -> RhaiResult) -> Outcome {
        match catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(result)) => Ok(result.into()),
            Ok(Err(error)) => Err(environment.meter().take_back_from_rhai(error)),
            Err(panic) => Err(environment.meter().stop(format!("the script made Rhai panic: {}", panic_text(&*panic)))),
        }
    }

    fn call_directly(&self, function: &RhaiFunc, name: &str, arguments: &mut [&mut Dynamic]) -> RhaiResult {
        let context = NativeCallContext::new_with_all_fields(&self.engine, name, None, &self.global, Position::NONE);
        let context = function.has_context().then_some(context);
        match (function.get_plugin_fn(), function.get_native_fn()) {
            (Some(plugin), _) => plugin.call(context, arguments),
            (_, Some(native)) => native(context, arguments),
            _ => Err(format!("`{name}` is no native function").into()),
        }
    }

    /// Rhai does not export its look-up. But it caches what it has found, unless a filter says that
    /// this is the first time. So the filter is filled beforehand, and the cache is read afterwards.
    #[cold]
    fn call_and_remember(&self, known: &OnceLock<RhaiFunc>, name: &str, arguments: &mut [&mut Dynamic]) -> RhaiResult {
        const FILTER_BITS: u64 = 64 * 64;
        let (mut global, mut caches, mut scope) = (self.global.clone(), Caches::new(), Scope::new());
        for bit in 0..FILTER_BITS {
            caches.fn_resolution_cache_mut().bloom_filter.mark(bit);
        }
        let mut context = EvalContext::new(&self.engine, &mut global, &mut caches, &mut scope, None);
        let result = context.call_native_fn_raw(name, true, arguments);
        if let Some(found) = caches.fn_resolution_cache_mut().dict.values().flatten().next() {
            known.get_or_init(|| found.func.clone());
        }
        result
    }

    fn call_by_name(&self, call: &RhaiCall, arguments: &mut [&mut Dynamic]) -> RhaiResult {
        let with_extension = call.file.extension_functions().map(|functions| {
            let mut global = self.global.clone();
            global.source = Some(call.file.path().into());
            global.lib.push(functions.clone());
            global
        });
        let global = with_extension.as_ref().unwrap_or(&self.global);
        let context = NativeCallContext::new_with_all_fields(&self.engine, call.name, None, global, call.at);
        context.call_native_fn_raw(call.name, true, arguments)
    }

    /// What `to_string` or `to_debug` makes of a foreign value.
    pub fn text_of(&self, environment: &dyn Environment, name: &str, value: &Dynamic) -> Outcome<ImmutableString> {
        let file = &environment.meter().running().ok_or("no script is running")?;
        let call = RhaiCall { name, known: None, file, at: Position::NONE, is_constant: false };
        let text = self.guarded(environment, || self.call_by_name(&call, &mut [&mut value.clone()]));
        environment.meter().check()?;
        // As in Rhai, a value is shown somehow even if its function fails.
        Ok(text.ok().and_then(|text| text.as_text().cloned()).unwrap_or_else(|| value.to_string().into()))
    }

    /// `within[index]` or, given a value, `within[index] = value`: a string's slice, an int's bits.
    pub fn index(
        &self,
        environment: &dyn Environment,
        within: &mut Value,
        index: Value,
        value: Option<Value>,
    ) -> Outcome {
        let meter = environment.meter();
        let name = if value.is_some() { "write" } else { "read" };
        let mut arguments = Vec::new();
        for argument in [index].into_iter().chain(value) {
            meter.check_size(&argument)?;
            meter.afford(0, within.size().saturating_add(argument.size()))?;
            arguments.push(argument.into_dynamic());
        }
        let mut this = within.take().into_dynamic();
        let result = self.run_helper(environment, name, &mut this, arguments);
        *within = this.into();
        meter.scan(within.size());
        meter.receive(within)?;
        result.and_then(|part| meter.receive(&part).map(|()| part))
    }

    /// The items of something that only Rhai can loop over, as an array.
    pub fn collect(&self, environment: &dyn Environment, mut iterable: Dynamic) -> Outcome {
        let most = environment.meter().limits.memory / size_of::<Value>();
        let items = self.run_helper(environment, "collect", &mut iterable, vec![Dynamic::from_int(most as i64)])?;
        environment.meter().afford(items.size(), items.size())?;
        Ok(items)
    }

    fn run_helper(
        &self,
        environment: &dyn Environment,
        name: &str,
        this: &mut Dynamic,
        arguments: Vec<Dynamic>,
    ) -> Outcome {
        let helpers = self.helpers.get_or_init(|| self.engine.compile(HELPERS).expect("the helpers parse"));
        environment.meter().burn(32);
        self.guarded(environment, || {
            let options = CallFnOptions::new().eval_ast(false).bind_this_ptr(this);
            self.engine.call_fn_with_options(options, &mut Scope::new(), helpers, name, arguments).map_err(|error| {
                match *error {
                    EvalAltResult::ErrorInFunctionCall(.., inner, _) => inner,
                    _ => error,
                }
            })
        })
    }
}

/// The bytes that are this holder's alone. A function that writes to what another holds too has to copy that.
fn held_alone(value: &Value) -> usize {
    match value {
        Value::Text(text) if text.strong_count() > 1 => 0,
        Value::Foreign(foreign) if foreign.is_shared() => 0,
        other => other.size(),
    }
}

/// A fault passes through Rhai's native functions as one of Rhai's errors, which has no room for its backtrace.
impl crate::Meter {
    pub fn hand_to_rhai(&self, result: Outcome) -> RhaiResult {
        match result.and_then(|value| self.check_size(&value).map(|()| value)) {
            Ok(value) => Ok(value.into_dynamic()),
            Err(fault) => Err(self.handed_to_rhai.borrow_mut().insert(fault).to_rhai()),
        }
    }

    fn take_back_from_rhai(&self, error: Box<EvalAltResult>) -> Fault {
        // Any position in it is not in the running file.
        let fault = Fault::from(error).again();
        self.handed_to_rhai.take().filter(|handed| handed.message() == fault.message()).unwrap_or(fault)
    }
}
