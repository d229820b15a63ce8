//! The functions through which a script asks about its values, its functions and its variables.

use std::sync::Arc;

use rekindle_sorted::Order;
use rhai::{EvalAltResult, FnPtr, ImmutableString, Position};

use super::Cost::{AsItGoes, Constant, Scans};
use super::{Native, NativeCall, changes, reads};
use crate::Type::{Any, Closure, Float, Int, Text};
use crate::diagnostic::{shortened, with_help};
use crate::parse::LONGEST_NAME;
use crate::program::{Function, TOP_LEVEL};
use crate::value::{self, Code, Key};
use crate::{Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        reads("type_of", &[Any], Constant, |call| {
            let name = Value::from(call.machine.engine.type_of(call.get(0)));
            call.meter().receive(&name).map(|()| name)
        }),
        changes("take", &[Any], Constant, |call| Ok(call.take(0))),
        reads("is_shared", &[Any], Constant, |_| Ok(Value::False)),
        reads("Fn", &[Any], Constant, |call| match call.get(0) {
            Value::Text(name) => point_at(call, name.clone()),
            other => Err(call.machine.mismatch("string", other)),
        }),
        reads("name", &[Closure], Constant, |call| Ok(name(call).into())),
        reads("get$name", &[Closure], Constant, |call| Ok(name(call).into())),
        reads("is_anonymous", &[Closure], Constant, |call| Ok((name(call) == "closure").into())),
        reads("get$is_anonymous", &[Closure], Constant, |call| Ok((name(call) == "closure").into())),
        reads("is_def_var", &[Text], AsItGoes, |call| {
            let (file, name) = (call.file, call.text(0));
            call.meter().work(file.constants.len() / 2)?;
            Ok((call.machine.has_variable(file, name) || file.has_constant(name)).into())
        }),
        reads("is_def_fn", &[Text, Int], Scans, |call| is_defined(call, None)),
        reads("is_def_fn", &[Text, Text, Int], Scans, |call| is_defined(call, Some(call.text(0)))),
        reads("get_fn_metadata_list", &[], AsItGoes, describe_functions),
        reads("get_fn_metadata_list", &[Text], AsItGoes, describe_functions),
        reads("get_fn_metadata_list", &[Text, Int], AsItGoes, describe_functions),
        reads("tag", &[Any], Constant, |call| Ok(Value::Int(call.get(0).tag().into()))),
        reads("get$tag", &[Any], Constant, |call| Ok(Value::Int(call.get(0).tag().into()))),
        changes("set_tag", &[Any, Int], Constant, set_tag),
        changes("set$tag", &[Any, Int], Constant, set_tag),
        reads("exit", &[], Constant, exit),
        reads("exit", &[Any], Constant, exit),
        reads("sleep", &[Int], Constant, sleep),
        reads("sleep", &[Float], Constant, sleep),
    ]
}

/// A pointer to what `name` means in the running file.
pub fn point_at(call: &NativeCall, name: ImmutableString) -> Outcome {
    if name.len() > LONGEST_NAME {
        return Err(EvalAltResult::ErrorFunctionNotFound(shortened(&name, 60).into(), Position::NONE).into());
    }
    let code = match call.file.program.named(&name) {
        [only] if call.file.program.function(*only).this_type.is_none() => Code::Function(*only),
        _ => FnPtr::new(name.clone()).map(|_| Code::Named(name))?,
    };
    Ok(Value::Closure(Arc::new(call.machine.pointer(call.file, code))))
}

fn name(call: &NativeCall) -> ImmutableString {
    let Value::Closure(closure) = call.get(0) else { unreachable!("the receiver is a closure") };
    closure.name()
}

fn is_defined(call: &NativeCall, this_type: Option<&ImmutableString>) -> Outcome {
    let (program, name, params) = (&call.file.program, call.text(call.count - 2), call.int(call.count - 1));
    let mut overloads = program.named(name).iter().map(|index| program.function(*index));
    Ok(overloads.any(|it| i64::from(it.params) == params && it.this_type.as_ref() == this_type).into())
}

fn describe_functions(call: &mut NativeCall) -> Outcome {
    let is_wanted = |function: &&Function| {
        let params = i64::from(function.params);
        function.name != "closure"
            && (call.count == 0 || function.name == *call.text(0))
            && call.int_or(1, params) == params
    };
    let describe = |function: &Function| {
        let mut params = Vec::from_iter(function.variables.iter().filter(|it| it.register < function.params));
        params.order_by_key(|param| param.register);
        let mut map = value::Map::from([
            ("name", function.name.clone().into()),
            ("access", if function.is_public { "public" } else { "private" }.into()),
            ("is_anonymous", Value::False),
            ("params", Vec::from_iter(params.iter().map(|param| Value::from(param.name.clone()))).into()),
        ]);
        if let Some(this_type) = &function.this_type {
            map.insert(&Key::new("this_type"), this_type.clone().into());
        }
        Value::from(map)
    };
    let functions = call.file.program.functions[TOP_LEVEL as usize + 1..].iter();
    let steps = |function| if is_wanted(&function) { 50 + function.variables.len() } else { 1 };
    call.meter().work(functions.clone().map(steps).sum())?;
    let all = Value::from(Vec::from_iter(functions.filter(is_wanted).map(describe)));
    call.meter().receive(&all).map(|()| all)
}

fn exit(call: &mut NativeCall) -> Outcome {
    Err(call.meter().stop(with_help("`exit` is not available", "use `return` to leave a function")))
}

fn sleep(_: &mut NativeCall) -> Outcome {
    Err(with_help("`sleep` would freeze the host", "use `after(seconds, || …)`").into())
}

fn set_tag(call: &mut NativeCall) -> Outcome {
    let (meter, wanted) = (call.meter(), call.int(1));
    let too_large = |_| EvalAltResult::ErrorArithmetic(format!("{wanted} does not fit into a tag"), Position::NONE);
    let tag = i32::try_from(wanted).map_err(too_large)?;
    super::unshare(meter, call.get_mut(0));
    meter.spend(crate::meter::HEADER_BYTES);
    *call.get_mut(0) = call.take(0).with_tag(tag);
    Ok(Value::Unit)
}
