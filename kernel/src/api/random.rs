//! `random::`.

use fastrand::Rng;
use rhai::Array;

use super::{Stage, module};
use crate::script::Outcome;

pub(super) fn install(engine: &mut rhai::Engine) {
    module!(engine, "random" {
        int(low: i64, high: i64) => match low <= high {
            true => roll(|dice| dice.i64(low..=high)),
            false => Err(format!("random::int: {low} is above {high}").into()),
        },
        float() => roll(Rng::f64),
        pick(items: Array) => match items.len() as u64 {
            0 => Err("random::pick: the array is empty".into()),
            length => roll(|dice| items[dice.u64(..length) as usize].clone()),
        },
    });
}

fn roll<T>(roll: impl FnOnce(&mut Rng) -> T) -> Outcome<T> {
    Stage::with(|stage| match stage {
        Stage::Loading(load) => Ok(roll(&mut load.dice.borrow_mut())),
        Stage::Running(runtime) => Ok(runtime.roll(&stage.file()?.pack, roll)),
    })
}
