//! The functions that are Rhai's own: only those on the list here, and its operators.
//!
//! Each is pure, calls nothing back, and needs time and memory in proportion to its arguments. One that
//! takes a string or a blob is only reachable if [`cost_of`] says what it costs. Rhai's evaluator is never run.

use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use rhai::packages::{self, Package};
use rhai::{
    Caches, Dynamic, Engine, EvalAltResult, EvalContext, GlobalRuntimeState, Identifier, Module, NativeCallContext,
    Position, RhaiFunc, Scope,
};
use smallvec::SmallVec;

use super::{Access, BLOB, Cost, Native, NativeCall};
use crate::diagnostic::panic_text;
use crate::{Fault, Meter, Outcome, Type, Value};

/// Each name stands for its getter too. An overload that the library has itself is left out.
const READING: &str = "
    + - ! abs sign is_zero is_odd is_even min max to_int to_float to_hex to_octal to_binary get_bit get_bits
    E PI sqrt floor ceiling round int fraction is_nan is_finite is_infinite to_radians to_degrees
    parse_int parse_float range start end is_inclusive is_exclusive
    bytes is_empty contains starts_with ends_with to_upper to_lower to_blob as_string";

/// These write to their first argument.
const CHANGING: &str = "
    set_bit set_bits set clear remove truncate trim pop make_upper make_lower
    push append insert shift chop reverse splice split drain retain write_le write_be write_utf8 write_ascii";

/// Of handing the arguments over, and taking the result back.
const STEPS_A_CALL: usize = 4;

pub(crate) type RhaiResult = Result<Dynamic, Box<EvalAltResult>>;

pub(crate) struct Rhai {
    /// It knows the names of types.
    pub engine: Engine,
    pub(super) functions: Arc<Module>,
    /// Native functions want one, but none of them changes it.
    global: GlobalRuntimeState,
    /// By name and operands' types. Rhai takes as long to find one as a script does for ten thousand additions.
    operators: DashMap<(Identifier, [TypeId; 2]), Arc<Found>, foldhash::fast::RandomState>,
}

/// What Rhai has for an operator on two types.
#[derive(Default)]
struct Found {
    function: OnceLock<RhaiFunc>,
    /// If it has none: the call, as its error names it.
    missing: OnceLock<String>,
}

/// The name and the parameters of each function in a module.
pub(crate) fn signatures_of(module: &Arc<Module>) -> Vec<(Identifier, Box<[Type]>)> {
    let describe = |function: rhai::FuncInfo| {
        let params = function.metadata.param_types.iter().copied().map(Type::from_id);
        Some((function.metadata.name.clone(), params.collect()))
    };
    Engine::new_raw().register_global_module(module.clone()).collect_fn_metadata(None, describe, true)
}

/// `None` for a function that is not on the list.
fn listed_access(name: &str, params: &[Type]) -> Option<Access> {
    let name = name.strip_prefix("get$").unwrap_or(name);
    let is_in = |list: &str| list.split_ascii_whitespace().any(|listed| listed == name);
    let is_binary_operator = params.len() == 2 && !name.starts_with(char::is_alphabetic);
    // With one of these, a function could call back, or take longer than its arguments are large.
    let is_ours = |param: &Type| matches!(param, Type::Any | Type::Array | Type::Map | Type::Closure);
    // The machine can loop over no other range of Rhai's.
    let is_other_range = name == "range" && params != [Type::Int, Type::Int];
    match () {
        () if is_binary_operator || is_other_range || params.iter().any(is_ours) => None,
        () if is_in(READING) => Some(Access::Reads),
        () => is_in(CHANGING).then_some(Access::Changes),
    }
}

/// `None` if that is not known.
fn cost_of(name: &str, params: &[Type]) -> Option<Cost> {
    use Type::{Char, Foreign, Int, Text};
    // After the first case, a foreign receiver is a blob.
    Some(match (name.strip_prefix("get$").unwrap_or(name), params) {
        _ if !params.contains(&Text) && !params.contains(&BLOB) => Cost::Constant,
        ("bytes" | "is_empty" | "clear", _) | ("starts_with" | "ends_with", [_, Char]) => Cost::Constant,
        ("set" | "push" | "pop" | "truncate" | "write_le" | "write_be", [Foreign(_), ..]) => Cost::Constant,
        ("append", [Foreign(_), Int | Char]) => Cost::Constant,
        ("min" | "max", _) | ("insert" | "remove" | "shift" | "chop", [Foreign(_), ..]) => Cost::Scans,
        ("to_blob", _) | ("reverse" | "splice" | "split" | "drain" | "retain", [Foreign(_), ..]) => Cost::Reads,
        ("append" | "write_utf8" | "write_ascii", [Foreign(_), ..]) => Cost::Adds,
        ("to_upper" | "to_lower" | "make_upper" | "make_lower" | "trim" | "as_string" | "append", _) => Cost::Converts,
        ("parse_int" | "parse_float", _) => Cost::Converts,
        _ => return None,
    })
}

/// Pays for one of Rhai's operators.
fn pay_for_operator(meter: &Meter, operator: &str, operands: &[Value; 2]) -> Outcome<()> {
    let cost = match (operator, operands) {
        _ if operands.iter().any(|operand| operand.depth() > 0) => Cost::Walks,
        // It may have to take out every letter.
        ("-" | "-=", [Value::Text(text), _]) => return meter.convert(text.len()),
        ("+=", _) => Cost::Adds,
        ("+", _) => Cost::Converts,
        _ => Cost::Scans,
    };
    meter.pay(cost, operands)
}

impl Rhai {
    pub fn new() -> Self {
        let mut functions = Module::new();
        packages::ArithmeticPackage::init(&mut functions);
        packages::LogicPackage::init(&mut functions);
        packages::BitFieldPackage::init(&mut functions);
        packages::BasicMathPackage::init(&mut functions);
        packages::BasicIteratorPackage::init(&mut functions);
        packages::BasicStringPackage::init(&mut functions);
        packages::MoreStringPackage::init(&mut functions);
        packages::BasicBlobPackage::init(&mut functions);
        functions.build_index();
        let (functions, mut engine) = (Arc::new(functions), Engine::new_raw());
        engine.register_global_module(functions.clone());
        Self { global: engine.new_global_runtime_state(), engine, functions, operators: DashMap::default() }
    }

    /// Those on the list, except where `is_replaced` says that the library has its own.
    pub fn listed(&self, is_replaced: impl Fn(&str, &[Type]) -> bool) -> Vec<Native> {
        let native = |(name, params): (Identifier, Box<[Type]>)| {
            let access = listed_access(&name, &params).filter(|_| !is_replaced(&name, &params))?;
            let (cost, known, own_name) = (cost_of(&name, &params)?, OnceLock::new(), name.clone());
            let body = move |call: &mut NativeCall| {
                let (meter, rhai) = (call.meter(), &call.machine.engine.library.rhai);
                call.in_place(|arguments| {
                    with_dynamics(meter, arguments, |arguments| match known.get() {
                        Some(function) => rhai.call_directly(function, &own_name, arguments),
                        None => rhai.call_and_remember(&known, &own_name, arguments),
                    })
                })
            };
            Some(Native::new(&name, &params, body).costing(cost).of_the_library(access))
        };
        signatures_of(&self.functions).into_iter().filter_map(native).collect()
    }

    /// For the operands that the machine has no case of its own for: blobs, ranges, `u8`s, and ints that overflow.
    /// An operator such as `+=` leaves its result in the first.
    pub fn operate(&self, meter: &Meter, operator: &str, operands: &mut [Value; 2]) -> Outcome {
        pay_for_operator(meter, operator, operands)?;
        let result = with_dynamics(meter, operands, |operands| {
            let types = [0, 1].map(|side| Dynamic::type_id(operands[side]));
            let known = self.operators.entry((operator.into(), types)).or_default().clone();
            match (known.function.get(), known.missing.get()) {
                (Some(function), _) => self.call_directly(function, operator, operands),
                (_, Some(call)) => Err(EvalAltResult::ErrorFunctionNotFound(call.clone(), Position::NONE).into()),
                _ => self.call_and_remember(&known.function, operator, operands).inspect_err(|error| {
                    if let EvalAltResult::ErrorFunctionNotFound(call, _) = &**error {
                        known.missing.get_or_init(|| call.clone());
                    }
                }),
            }
        })?;
        meter.receive(&result).map(|()| result)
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
}

/// Lends the arguments to Rhai, and pays for any copy that this takes. Afterwards the first is as `call` has left it, and the
/// others are used up.
pub(super) fn with_dynamics(
    meter: &Meter,
    arguments: &mut [Value],
    call: impl FnOnce(&mut [&mut Dynamic]) -> RhaiResult,
) -> Outcome {
    meter.burn(STEPS_A_CALL);
    let mut size_before = 0;
    for (index, argument) in arguments.iter_mut().enumerate() {
        match argument {
            // Processors differ in the bits of the NaNs that they make, and a blob would show them.
            Value::Float(number) if number.get().is_nan() => *argument = f64::from_bits(0x7ff8 << 48).into(),
            _ if argument.is_plain() => {}
            Value::Foreign(foreign) if foreign.is_shared() && foreign.get().is_blob() => {
                meter.work_as_for_a_copy(argument.size())?;
                size_before = if index == 0 { argument.size() } else { size_before };
            }
            _ => size_before = if index == 0 { held_alone(argument) } else { size_before },
        }
    }
    let mut values: SmallVec<[Dynamic; 3]> = arguments.iter_mut().map(|it| it.take().into_dynamic()).collect();
    let result = catch_unwind(AssertUnwindSafe(|| call(&mut SmallVec::<[_; 3]>::from_iter(&mut values))));
    if let (Some(first), Some(changed)) = (arguments.first_mut(), values.into_iter().next()) {
        *first = changed.into();
        if !first.is_plain() {
            first.give_up_room();
            meter.spend_on_a_copy(held_alone(first).saturating_sub(size_before));
            meter.check_depth(first, 0)?;
        }
    }
    match result {
        Ok(Ok(result)) => {
            let mut result = Value::from(result);
            result.give_up_room();
            Ok(result)
        }
        Ok(Err(error)) => Err(meter.take_back_from_rhai(error)),
        Err(panic) => Err(meter.stop(format!("the script made Rhai panic: {}", panic_text(&*panic)))),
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
impl Meter {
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

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::library::{Library, Timestamp};
    use crate::op::Operator;

    #[test]
    #[expect(clippy::disallowed_types, reason = "Rhai's timestamps are of this type")]
    fn every_function_of_rhai_is_on_the_list_or_ours_or_left_out_for_a_reason() {
        let library = Library::new(usize::MAX, Vec::new(), Vec::new());
        let ours = |it| if it == Type::of::<std::time::Instant>() { Type::of::<Timestamp>() } else { it };
        let all = signatures_of(&packages::StandardPackage::new().as_shared_module());
        assert!(all.len() > 500, "{}", all.len());
        let mut unknown = Vec::new();
        for (name, params) in all {
            let params = Vec::from_iter(params.into_iter().map(ours));
            let operator = Operator::named(&name).or_else(|| Operator::named(name.strip_suffix('=')?));
            let is_in_reach = [Type::Int, Type::Float, Type::of::<u8>(), Type::of::<Range<i64>>()];
            let is_left_out = match (name.as_str(), &params[..]) {
                // Output is the embedder's.
                ("print" | "debug", _) => true,
                // The machine's instructions.
                (_, [_, _]) if operator.is_some() => true,
                ("get$len", [Type::Array]) => true,
                // No script can make an `i16` or a `u128` to count with.
                ("range", [first, ..]) => !is_in_reach.contains(first),
                _ => false,
            };
            if !is_left_out && !library.covers(&name, &params) {
                unknown.push(format!("{name} {params:?}"));
            }
        }
        assert!(unknown.is_empty(), "neither ours, nor on the list with a cost:\n{}", unknown.join("\n"));
    }

    #[test]
    fn the_list_names_only_functions_that_are_used() {
        let library = Library::new(usize::MAX, Vec::new(), Vec::new());
        let offered = signatures_of(&library.rhai.functions);
        for listed in READING.split_whitespace().chain(CHANGING.split_whitespace()) {
            assert!(
                offered.iter().any(|(name, params)| name == listed && listed_access(name, params).is_some()),
                "{listed}"
            );
        }
    }

    /// One without a cost would silently be missing for scripts.
    #[test]
    fn each_listed_function_has_a_stated_cost() {
        let library = super::super::own_functions();
        let is_replaced =
            |name: &str, params: &[Type]| library.iter().any(|it| it.name == name && *it.params == *params);
        let mut without = signatures_of(&Rhai::new().functions);
        without.retain(|(name, params)| {
            listed_access(name, params).is_some() && !is_replaced(name, params) && cost_of(name, params).is_none()
        });
        assert_eq!(without, []);
    }
}
