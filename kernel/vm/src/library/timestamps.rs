//! `timestamp()`, and the arithmetic on what it gives.

use rhai::{EvalAltResult, Position};

use super::Cost::Constant;
use super::{Native, NativeCall, reads};
use crate::Type::{Float, Int};
use crate::op::{Operator, Test};
use crate::{Fault, Outcome, Type, Value};

const NANOS_A_SECOND: f64 = 1e9;

/// Nanoseconds on the platform's clock.
#[derive(Clone, Copy)]
pub struct Timestamp(i128);

pub fn all() -> Vec<Native> {
    let it = Type::of::<Timestamp>();
    let mut all = vec![
        reads("timestamp", &[], Constant, |call| call.new_foreign(Timestamp(now(call)))),
        reads("elapsed", &[it], Constant, elapsed),
        reads("get$elapsed", &[it], Constant, elapsed),
        reads("-", &[it, it], Constant, |call| Ok(seconds(between(call)))),
        reads("to_string", &[it], Constant, |_| Ok("<timestamp>".into())),
        reads("to_debug", &[it], Constant, |_| Ok("<timestamp>".into())),
    ];
    for number in [Int, Float] {
        all.push(reads("+", &[it, number], Constant, |call| moved(call, call.number(1))));
        all.push(reads("-", &[it, number], Constant, |call| moved(call, -call.number(1))));
    }
    for test in Operator::ALL.iter().filter_map(|(operator, _)| Test::new(*operator, true)) {
        let compare = move |call: &mut NativeCall| Ok(test.passes(between(call).cmp(&0)).into());
        all.push(reads(test.operator.name(), &[it, it], Constant, compare));
    }
    all
}

fn now(call: &NativeCall) -> i128 {
    (call.machine.engine.platform.now)().as_nanos() as i128
}

fn nanos(call: &NativeCall, index: usize) -> i128 {
    call.get(index).as_foreign().map_or(0, |Timestamp(nanos)| nanos)
}

fn between(call: &NativeCall) -> i128 {
    call.machine.meter.interval(nanos(call, 0) - nanos(call, 1))
}

fn seconds(nanos: i128) -> Value {
    (nanos as f64 / NANOS_A_SECOND).into()
}

fn refusal(message: String) -> Fault {
    EvalAltResult::ErrorArithmetic(message, Position::NONE).into()
}

fn elapsed(call: &mut NativeCall) -> Outcome {
    match call.machine.meter.interval(now(call) - nanos(call, 0)) {
        ..0 => Err(refusal("Time-stamp is later than now".into())),
        nanos => Ok(seconds(nanos)),
    }
}

fn moved(call: &NativeCall, seconds: f64) -> Outcome {
    /// As many seconds as an int can count. The difference of any two then fits.
    const FURTHEST: u128 = i64::MAX as u128 * NANOS_A_SECOND as u128;
    let moved = nanos(call, 0).saturating_add((seconds * NANOS_A_SECOND).round() as i128);
    if seconds.is_nan() || moved.unsigned_abs() > FURTHEST {
        return Err(refusal(format!("Timestamp overflow when adding {seconds} second(s)")));
    }
    call.new_foreign(Timestamp(moved))
}
