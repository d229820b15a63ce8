//! `for` loops. Each keeps its place in three registers:
//!
//! | Over | First | Second | Third |
//! | --- | --- | --- | --- |
//! | ints | the next one | the one after the last | the step |
//! | an array or a blob | that | the next index | |
//! | a string | that | the next byte's offset | |
//! | floats | a [`FloatSteps`], which knows its own place | | |

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rhai::{EvalAltResult, Position};

use super::Machine;
use crate::library::{FloatSteps, IntSteps, Items};
use crate::op::Operator;
use crate::{File, Outcome, Value};

/// Starts a loop over the range between the first two registers, if those are ints.
#[inline(always)]
pub fn start_counting(state: &mut [Value], inclusive: bool) -> Option<()> {
    let [Value::Int(from), Value::Int(end), third, ..] = state else { return None };
    let steps = IntSteps::over(*from, *end, inclusive);
    (*from, *end) = (steps.from, steps.end);
    third.set(Value::Int(steps.step));
    Some(())
}

/// Moves a loop over ints, an array or a string on. `Some(None)` if it has no other item.
#[inline(always)]
pub fn next_of(state: &mut [Value]) -> Option<Option<Value>> {
    match state {
        [Value::Int(next), Value::Int(end), Value::Int(step), ..] => Some((next != end).then(|| {
            let number = *next;
            *next = number.wrapping_add(*step);
            Value::Int(number)
        })),
        [Value::Array(items), Value::Int(index), ..] => Some(items.get(*index as usize).map(|value| {
            *index += 1;
            value.copy()
        })),
        [Value::Text(text), Value::Int(offset), ..] => Some(text[*offset as usize..].chars().next().map(|letter| {
            *offset += letter.len_utf8() as i64;
            letter.into()
        })),
        _ => None,
    }
}

impl Machine<'_> {
    pub(super) fn iterate(&mut self, state: usize) -> Outcome<()> {
        let over = self.at_mut(state).take();
        let over = over.untagged().unwrap_or(over);
        let ints = over.as_foreign::<IntSteps>();
        let ints = ints.or_else(|| over.as_foreign::<Range<i64>>().map(|it| IntSteps::over(it.start, it.end, false)));
        let ints = ints.or_else(|| {
            over.as_foreign::<RangeInclusive<i64>>().map(|it| IntSteps::over(*it.start(), *it.end(), true))
        });
        if let Some(IntSteps { from, end, step }) = ints {
            self.values_mut(state, 3).swap_with_slice(&mut [from, end, step].map(Value::Int));
            return Ok(());
        }
        let over = match &over {
            Value::Array(_) | Value::Text(_) => over,
            Value::Foreign(foreign) if foreign.get().is_blob() || foreign.get().is::<FloatSteps>() => over,
            Value::Foreign(_) if let Some(Items(items)) = over.as_foreign() => items,
            _ => return Err(EvalAltResult::ErrorFor(Position::NONE).into()),
        };
        self.at_mut(state).set(over);
        self.at_mut(state + 1).set(Value::Int(0));
        Ok(())
    }

    pub(super) fn iterate_range(&mut self, file: &Arc<File>, state: usize, inclusive: bool) -> Outcome<()> {
        if start_counting(&mut self.stack.registers[state..], inclusive).is_some() {
            return Ok(());
        }
        let (mut range, end) = (self.at_mut(state).take(), self.at_mut(state + 1).take());
        self.apply(file, if inclusive { Operator::RangeInclusive } else { Operator::Range }, &mut range, end)?;
        self.at_mut(state).set(range);
        self.iterate(state)
    }

    pub(super) fn next(&mut self, state: usize) -> Option<Value> {
        let state = &mut self.stack.registers[state..];
        next_of(state).unwrap_or_else(|| {
            let [Value::Foreign(over), Value::Int(index), ..] = state else { return None };
            if over.get().is_blob() {
                *index += 1;
                // As in Rhai, these are `u8`s, although indexing gives ints.
                return over.get().as_blob_ref().ok()?.get(*index as usize - 1).map(|byte| Value::foreign(*byte));
            }
            over.get_mut().write_lock::<FloatSteps>()?.next().map(Value::from)
        })
    }
}
