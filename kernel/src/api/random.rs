//! `random::`.

use fastrand::Rng;
use rekindle_vm::{Cost, Outcome};

use super::{ApiCall, Effect, KernelFunction, Phase};

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "random::int(low: int, high: int)",
        returns: "int",
        effect: Effect::Anywhere,
        cost: Cost::Constant,
        run: int,
    },
    KernelFunction {
        signature: "random::float()",
        returns: "float",
        effect: Effect::Anywhere,
        cost: Cost::Constant,
        run: |call| Ok(roll(call, Rng::f64).into()),
    },
    KernelFunction {
        signature: "random::pick(items: array)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Constant,
        run: pick,
    },
];

fn int(call: &ApiCall) -> Outcome {
    let (low, high) = (call.int(0), call.int(1));
    if low > high {
        return Err(format!("random::int: {low} is above {high}").into());
    }
    Ok(roll(call, |dice| dice.i64(low..=high)).into())
}

fn pick(call: &ApiCall) -> Outcome {
    let items = call.value(0).as_array().filter(|items| !items.is_empty()).ok_or("random::pick: the array is empty")?;
    Ok(items[roll(call, |dice| dice.u64(..items.len() as u64)) as usize].clone())
}

fn roll<T>(call: &ApiCall, roll: impl FnOnce(&mut Rng) -> T) -> T {
    match call.phase {
        Phase::Loading(load) => roll(&mut load.dice.borrow_mut()),
        Phase::Running(runtime) => runtime.state.borrow_mut().roll(&call.file.pack, roll),
    }
}
