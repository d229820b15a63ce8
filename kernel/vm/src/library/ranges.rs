//! What `range` with a step, `chars` and `bits` give. Rhai keeps its own such types private, so no loop but
//! its own could walk them.

use std::ops::{Range, RangeInclusive};

use rhai::{EvalAltResult, Position};

use super::Cost::{AsItGoes, Constant};
use super::arrays::clamped;
use super::parts::no_such_bit;
use super::{ForeignType, Native, NativeCall, RANGE, RANGE_INCLUSIVE, reads};
use crate::Type::{Float, Int, Text};
use crate::meter::HEADER_BYTES;
use crate::value::Array;
use crate::{Outcome, Type, Value};

pub fn all() -> Vec<Native> {
    let byte = Type::of::<u8>();
    let mut all = vec![
        reads("range", &[Int, Int, Int], Constant, |call| {
            call.new_foreign(IntSteps::by(call.int(0)..call.int(1), call.int(2))?)
        }),
        reads("range", &[RANGE, Int], Constant, |call| {
            call.new_foreign(IntSteps::by(call.get(0).as_foreign().unwrap_or_default(), call.int(1))?)
        }),
        reads("range", &[Float, Float, Float], Constant, |call| {
            call.new_foreign(FloatSteps::by(call.number(0), call.number(1), call.number(2))?)
        }),
        reads("range", &[byte, byte], Constant, bytes),
        reads("range", &[byte, byte, byte], Constant, bytes),
        reads("get$chars", &[Text], Constant, letters),
        reads("get$bits", &[Int], Constant, bits),
    ];
    for part in [&[][..], &[Int], &[Int, Int], &[RANGE], &[RANGE_INCLUSIVE]] {
        all.push(reads("chars", &[&[Text], part].concat(), if part.is_empty() { Constant } else { AsItGoes }, letters));
        all.push(reads("bits", &[&[Int], part].concat(), Constant, bits));
    }
    all
}

pub fn types() -> [ForeignType; 3] {
    [ForeignType::named::<IntSteps>, ForeignType::named::<FloatSteps>, ForeignType::named::<Items>]
        .map(|it| it("range"))
}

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

/// A string or an array, which a loop walks and nothing else looks into.
#[derive(Clone)]
pub struct Items(pub Value);

/// The start and the length that the arguments after the first mean: those two, or a range.
pub fn start_and_length(call: &NativeCall) -> (i64, i64) {
    let second = if call.count > 1 { call.get(1) } else { &Value::Int(0) };
    match (second.as_foreign::<Range<i64>>(), second.as_foreign::<RangeInclusive<i64>>()) {
        (Some(range), _) => (range.start.max(0), range.end.saturating_sub(range.start.max(0))),
        (_, Some(range)) => {
            let start = (*range.start()).max(0);
            (start, range.end().saturating_sub(start).saturating_add(1))
        }
        _ => (call.int_or(1, 0), call.int_or(2, i64::MAX)),
    }
}

fn letters(call: &mut NativeCall) -> Outcome {
    if call.count == 1 {
        return call.new_foreign(Items(call.get(0).clone()));
    }
    let (text, (start, length)) = (call.text(0), start_and_length(call));
    let count = call.meter().count_letters(text);
    let start = clamped(count, start);
    let part = &text[call.meter().bytes_of(text, start..start + clamped(count - start, length.max(0)))];
    call.meter().afford(HEADER_BYTES + part.len(), 0)?;
    call.new_foreign(Items(part.into()))
}

fn bits(call: &mut NativeCall) -> Outcome {
    let (number, (start, length)) = (call.int(0), start_and_length(call));
    let start = Array::position(64, start).ok_or_else(|| no_such_bit(start))?;
    let bits = (start..64).take(clamped(64, length.max(0))).map(|bit| Value::from(number >> bit & 1 != 0));
    call.new_foreign(Items(call.array_of(bits)?))
}

/// A loop over a blob gives `u8`s.
fn bytes(call: &mut NativeCall) -> Outcome {
    let byte = |index| if index < call.count { call.get(index).as_foreign::<u8>().unwrap_or(0) } else { 1 };
    if byte(2) == 0 {
        return no_step();
    }
    let bytes = (byte(0)..byte(1)).step_by(byte(2).into()).map(Value::foreign);
    call.meter().spend(bytes.len() * HEADER_BYTES);
    call.new_foreign(Items(call.array_of(bytes)?))
}

fn no_step<T>() -> Outcome<T> {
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
    fn by(Range { start: from, end: to }: Range<i64>, step: i64) -> Outcome<Self> {
        if step == 0 {
            return no_step();
        }
        let (span, stride) = ((i128::from(to) - i128::from(from)) * i128::from(step.signum()), i128::from(step).abs());
        let end = i128::from(from) + (span.max(0) + stride - 1) / stride * i128::from(step);
        let end = i64::try_from(end).unwrap_or((end - i128::from(step)) as i64);
        Ok(Self { from, end, step })
    }
}

impl FloatSteps {
    fn by(from: f64, end: f64, step: f64) -> Outcome<Self> {
        if from + step == from { no_step() } else { Ok(Self { next: from, end, step }) }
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
