//! The functions that an extension gives to its scripts in a Rhai module, and their way back into the machine.

use std::sync::Arc;

use foldhash::HashMap;
use rekindle_sorted::Order;
use rhai::{Dynamic, Identifier, Module, NativeCallContext};

use super::from_rhai::{RhaiResult, signatures_of, with_dynamics};
use super::{Access, Library, Native, NativeCall};
use crate::machine::Machine;
use crate::value::Closure;
use crate::{Environment, Outcome, Platform, Value};

/// What Rhai calls in order to call one of our closures, which is the first argument.
pub(crate) const CALL_CLOSURE: &str = "call$closure";

/// The innermost scope of native functions, which only an extension's script sees.
pub(crate) struct ExtensionFunctions {
    pub module: Arc<Module>,
    pub by_name: HashMap<Identifier, Vec<Native>>,
}

impl ExtensionFunctions {
    pub fn new(module: Arc<Module>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (name, params) in signatures_of(&module) {
            let (own_name, module) = (name.clone(), module.clone());
            let native = Native::new(&name, &params, move |call| run(call, &module, &own_name));
            by_name.entry(name).or_default().push(native.of_the_library(Access::Unknown));
        }
        by_name.values_mut().for_each(|overloads| overloads.order_by_key(Native::rank));
        Self { module, by_name }
    }
}

fn run(call: &mut NativeCall, module: &Arc<Module>, name: &str) -> Outcome {
    let (meter, engine, is_constant) = (call.meter(), call.machine.engine, call.receiver.is_constant);
    let rhai = engine.library.for_extensions.get_or_init(|| engine_for_extensions(&engine.library, engine.platform));
    let mut global = rhai.new_global_runtime_state();
    global.source = Some(call.file.path().into());
    global.lib.push(module.clone());
    let context =
        NativeCallContext::new_with_all_fields(rhai, name, None, &global, call.machine.position_in(call.file));
    call.reentrant(|arguments| {
        with_dynamics(meter, arguments, |arguments| {
            if let (true, Some(first)) = (is_constant, arguments.first_mut()) {
                **first = first.take().into_read_only();
            }
            context.call_native_fn_raw(name, true, arguments)
        })
    })
}

/// What an extension's function calls through its context is looked up as a script's call would be.
fn engine_for_extensions(library: &Library, platform: Platform) -> rhai::Engine {
    let mut engine = rhai::Engine::new_raw();
    engine.register_global_module(library.rhai.functions.clone());
    for native in library.natives().filter(|native| !native.name.contains("::")) {
        let types = Vec::from_iter(native.params.iter().map(|param| param.id()));
        engine.register_raw_fn(&*native.name, types, move |context, arguments| {
            reenter(platform, arguments, |environment, arguments| {
                let file = environment.meter().running().ok_or("no script is running")?;
                Machine::new(environment).call_with(&file, context.fn_name(), arguments)
            })
        });
    }
    let types = [std::any::TypeId::of::<Arc<Closure>>(), crate::Type::Array.id()];
    engine.register_raw_fn(CALL_CLOSURE, types, move |_, arguments| {
        reenter(platform, arguments, |environment, arguments| match arguments {
            [closure, Value::Array(arguments)] if let Some(closure) = closure.as_foreign() => {
                crate::callback::call_closure(environment, &closure, arguments)
            }
            _ => Err("this is no script's closure".into()),
        })
    });
    engine
}

fn reenter(
    platform: Platform,
    arguments: &mut [&mut Dynamic],
    call: impl Fn(&dyn Environment, &mut [Value]) -> Outcome,
) -> RhaiResult {
    let mut values = Vec::from_iter(arguments.iter().map(|argument| Value::from((**argument).clone())));
    let mut result = Err("no script is running".into());
    (platform.with_environment)(&mut |environment| {
        let meter = environment.meter();
        result = meter.hand_to_rhai(meter.check().and_then(|()| call(environment, &mut values)));
        if let Some((first, changed)) = arguments.first_mut().zip(values.first_mut())
            && meter.check_size(changed).is_ok()
        {
            **first = changed.take().into_dynamic();
        }
    });
    result
}
