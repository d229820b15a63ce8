//! The parts of a string and of an int that an index means: letters, slices and bits.

use std::ops::{Range, RangeInclusive};

use rhai::{EvalAltResult, ImmutableString, Position};

use crate::machine::Machine;
use crate::meter::HEADER_BYTES;
use crate::value::Array;
use crate::{Fault, Outcome, Value};

const BITS: usize = i64::BITS as usize;

/// A range's start, its end, and whether it includes that.
fn bounds(index: &Value) -> Option<(i64, i64, bool)> {
    let exclusive = index.as_foreign::<Range<i64>>().map(|range| (range.start, range.end, false));
    exclusive.or_else(|| index.as_foreign::<RangeInclusive<i64>>().map(|range| (*range.start(), *range.end(), true)))
}

pub fn no_such_bit(index: i64) -> Fault {
    EvalAltResult::ErrorBitFieldBounds(BITS, index, Position::NONE).into()
}

impl Machine<'_> {
    /// `within[index]`, of anything but an array, a map, a blob or a host's value.
    pub(crate) fn part(&self, within: &Value, index: &Value) -> Outcome {
        match within {
            Value::Text(text) => {
                let part = &text[self.letters(text, index)?];
                match (index, part.chars().next()) {
                    (Value::Int(_), Some(letter)) => Ok(letter.into()),
                    _ => self.meter.afford(HEADER_BYTES + part.len(), 0).map(|()| part.into()),
                }
            }
            Value::Int(number) => {
                let (shift, mask) = self.bits(index)?;
                Ok(if index.as_int().is_some() {
                    (number & mask != 0).into()
                } else {
                    ((number & mask) >> shift).into()
                })
            }
            _ => match within.untagged() {
                Some(plain) => self.part(&plain, index),
                None => Err(self.no_indexer(within, index)),
            },
        }
    }

    /// `within[index] = value`, of the same.
    pub(crate) fn set_part(&self, within: &mut Value, index: &Value, value: Value) -> Outcome<()> {
        let (value, is_one) = (value.untagged().unwrap_or(value), index.as_int().is_some());
        *within = match &mut *within {
            Value::Text(text) => {
                let old = self.letters(text, index)?;
                if is_one && !matches!(value, Value::Char(_)) {
                    return Err(self.mismatch("char", &value));
                }
                if let Value::Text(new) = &value {
                    return self.meter.splice_text(text, old, new);
                } else if !value.is_plain() {
                    self.meter.check_size(&value)?;
                    self.meter.convert(value.size_as_dynamic())?;
                }
                return self.meter.splice_text(text, old, &value.into_dynamic().to_string());
            }
            Value::Int(number) => {
                let (shift, mask) = self.bits(index)?;
                let new = match is_one {
                    true => value.as_bool().ok_or_else(|| self.mismatch("bool", &value))?.into(),
                    false => value.as_int().ok_or_else(|| self.mismatch("integer", &value))?,
                };
                (*number & !mask | new << shift & mask).into()
            }
            tagged => {
                let mut plain = tagged.untagged().ok_or_else(|| self.no_indexer(tagged, index))?;
                self.set_part(&mut plain, index, value)?;
                plain.with_tag(tagged.tag())
            }
        };
        Ok(())
    }

    /// The bytes of `text` that an int or a range means. A range may reach past the end.
    fn letters(&self, text: &ImmutableString, index: &Value) -> Outcome<Range<usize>> {
        let count = self.meter.count_letters(text);
        let position = |index| {
            Array::position(count, index).ok_or_else(|| EvalAltResult::ErrorStringBounds(count, index, Position::NONE))
        };
        let in_range = |index: i64| match index {
            ..0 => position(index),
            _ => Ok(usize::try_from(index).unwrap_or(usize::MAX)),
        };
        let letters = match (index, bounds(index)) {
            (Value::Int(index), _) => position(*index).map(|at| at..at + 1)?,
            (_, Some(_)) if count == 0 => 0..0,
            (_, Some((start, end, inclusive))) => {
                in_range(start)?..in_range(end).map_or(0, |end| end.saturating_add(inclusive.into()))
            }
            _ => return Err(self.mismatch("i64", index)),
        };
        Ok(self.meter.bytes_of(text, letters))
    }

    /// The lowest of the bits that an int or a range means, and a mask of them all.
    fn bits(&self, index: &Value) -> Outcome<(usize, i64)> {
        let up_to = |most: usize, index: i64| {
            usize::try_from(index).ok().filter(|index| *index <= most).ok_or_else(|| no_such_bit(index))
        };
        let bits = match (index, bounds(index)) {
            (Value::Int(index), _) => {
                Array::position(BITS, *index).map(|at| at..at + 1).ok_or_else(|| no_such_bit(*index))?
            }
            (_, Some((start, i64::MAX, _))) => up_to(BITS - 1, start)?..BITS,
            (_, Some((start, end, false))) => up_to(BITS - 1, start)?..up_to(BITS, end)?,
            (_, Some((start, end, true))) => up_to(BITS - 1, start)?..up_to(BITS - 1, end)? + 1,
            _ => return Err(self.mismatch("i64", index)),
        };
        let ones = u64::MAX.checked_shr((BITS - bits.len()) as u32).unwrap_or(0);
        Ok((bits.start, (ones << bits.start) as i64))
    }

    fn no_indexer(&self, within: &Value, index: &Value) -> Fault {
        let [within, index] = [within, index].map(|value| self.engine.type_of(value));
        EvalAltResult::ErrorIndexingType(format!("{within} [{index}]"), Position::NONE).into()
    }
}
