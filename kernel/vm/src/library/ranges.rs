//! What `range` with a step and `chars` give. Rhai keeps its own such types private, so no loop but its
//! own could walk them.

use std::ops::Range;

use rhai::{EvalAltResult, ImmutableString, Position};

use super::builtin::{Builtin, RANGE, reads};
use crate::Type::{Float, Int, Text};
use crate::{Outcome, Value};

pub const ALL: &[Builtin] = &[
    reads("range", &[Int, Int, Int], |call| IntSteps::by(call.int(0)..call.int(1), call.int(2))),
    reads("range", &[RANGE, Int], |call| IntSteps::by(call.get(0).as_foreign().unwrap_or_default(), call.int(1))),
    reads("range", &[Float, Float, Float], |call| FloatSteps::by(call.number(0), call.number(1), call.number(2))),
    reads("chars", &[Text], |call| Ok(Value::foreign(Letters(call.text(0).clone())))),
    reads("get$chars", &[Text], |call| Ok(Value::foreign(Letters(call.text(0).clone())))),
];

/// `from`, `from + step`, and so on, until that is exactly `end`. The sums wrap.
#[derive(Clone, Copy)]
pub struct IntSteps {
    pub from: i64,
    pub end: i64,
    pub step: i64,
}

#[derive(Clone, Copy)]
pub struct FloatSteps {
    pub next: f64,
    pub end: f64,
    pub step: f64,
}

#[derive(Clone)]
pub struct Letters(pub ImmutableString);

pub fn name_types(engine: &mut rhai::Engine) {
    engine.register_type_with_name::<IntSteps>("range");
    engine.register_type_with_name::<FloatSteps>("range");
    engine.register_type_with_name::<Letters>("range");
}

fn no_step() -> Outcome {
    let cause = EvalAltResult::ErrorArithmetic("step value cannot be zero".into(), Position::NONE);
    Err(EvalAltResult::ErrorInFunctionCall("range".into(), String::new(), cause.into(), Position::NONE).into())
}

impl IntSteps {
    #[inline]
    pub fn over(from: i64, to: i64, inclusive: bool) -> Self {
        let end = match inclusive && to >= from {
            // Every int there is would end where it starts. No call lasts long enough to miss the last.
            true if to.wrapping_add(1) != from => to.wrapping_add(1),
            _ => to.max(from),
        };
        Self { from, end, step: 1 }
    }

    /// As in Rhai, a number is left out if the one after it would overflow.
    fn by(Range { start: from, end: to }: Range<i64>, step: i64) -> Outcome {
        if step == 0 {
            return no_step();
        }
        let (span, stride) = ((i128::from(to) - i128::from(from)) * i128::from(step.signum()), i128::from(step).abs());
        let end = i128::from(from) + (span.max(0) + stride - 1) / stride * i128::from(step);
        let end = i64::try_from(end).unwrap_or((end - i128::from(step)) as i64);
        Ok(Value::foreign(Self { from, end, step }))
    }
}

impl FloatSteps {
    fn by(from: f64, end: f64, step: f64) -> Outcome {
        if from + step == from { no_step() } else { Ok(Value::foreign(Self { next: from, end, step })) }
    }
}

impl Iterator for FloatSteps {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        let (number, Self { end, step, .. }) = (self.next, *self);
        self.next += step;
        (step > 0.0 && number < end || step < 0.0 && number > end).then_some(number)
    }
}
