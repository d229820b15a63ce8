//! Operators on anything but two numbers. Strings, arrays and maps are done here, so that they grow in
//! place and are paid for. The host's overloads go to the host, and what is rare goes to Rhai.

use std::sync::Arc;

use super::{Machine, numbers};
use crate::library::{append_items, merge, unshare};
use crate::meter::ITEM_BYTES;
use crate::op::{Operator, Test};
use crate::{FaultKind, File, Outcome, Value};

/// Hashing or comparing a longer string takes long enough to be counted.
pub const SHORT_TEXT: usize = 256;

/// A test of two values that are not both numbers, if it takes no time.
#[inline]
pub fn others_pass(test: Test, left: &Value, right: &Value) -> Option<bool> {
    let is_equality = matches!(test.operator, Operator::Equal | Operator::NotEqual);
    let are_equal = match (left, right) {
        (Value::Char(left), Value::Char(right)) => return Some(test.passes(left.get().cmp(&right.get()))),
        (Value::Text(left), Value::Text(right)) if !is_equality => {
            return (left.len() <= SHORT_TEXT).then(|| test.passes(left.cmp(right)));
        }
        _ if !is_equality => return None,
        (Value::Text(left), Value::Text(right)) if left.ptr_eq(right) => true,
        (Value::Text(left), Value::Text(right)) => {
            Some(left.as_str()).filter(|left| left.len() <= SHORT_TEXT)? == right.as_str()
        }
        (Value::Char(letter), Value::Text(text)) | (Value::Text(text), Value::Char(letter)) => {
            text.chars().eq([letter.get()])
        }
        (Value::Foreign(_), _) | (_, Value::Foreign(_)) => return None,
        (Value::Unit, other) | (other, Value::Unit) => other.is_unit(),
        _ => left.as_bool()? == right.as_bool()?,
    };
    Some((are_equal == (test.operator == Operator::Equal)) == test.when)
}

impl Machine<'_> {
    /// `left = left operator right`. If it fails, `left` is as it was.
    pub fn apply(&mut self, file: &Arc<File>, operator: Operator, left: &mut Value, right: Value) -> Outcome<()> {
        if let Some(result) =
            numbers::apply(operator, left, &right).or_else(|| numbers::on_vectors(operator, left, &right))
        {
            *left = result;
            return Ok(());
        }
        let is_built_in = left.is_plain() && right.is_plain() || left.as_text().and(right.as_text()).is_some();
        if !is_built_in && let Some(overload) = self.engine.library.overload(operator, left, &right) {
            *left = self.call_on(file, overload, &mut [left.clone(), right])?;
            return Ok(());
        }
        if matches!(left, Value::Foreign(_)) || matches!(right, Value::Foreign(_)) {
            if left.untagged().or_else(|| right.untagged()).is_some() {
                let mut plain = left.untagged().unwrap_or_else(|| left.clone());
                return self
                    .apply(file, operator, &mut plain, right.untagged().unwrap_or(right))
                    .map(|()| *left = plain);
            }
            // A blob is joined to a string as the text that it holds, and anything else as it is shown.
            let is_blob = |value: &Value| matches!(value, Value::Foreign(foreign) if foreign.get().is_blob());
            if operator != Operator::Add
                || left.as_text().or(right.as_text()).is_none()
                || is_blob(left)
                || is_blob(&right)
            {
                *left = self.by_name(file, operator.name(), &mut [left.clone(), right])?;
                return Ok(());
            }
        }
        *left = match (operator, &mut *left, &right) {
            (Operator::Add, Value::Text(text), _) => return self.append_text(file, text, &right),
            (Operator::Add, Value::Array(items), Value::Array(more)) => {
                return append_items(self.meter, items, more, 0);
            }
            (Operator::Add, Value::Map(map), Value::Map(more)) => return merge(self, map, more, 0),
            (Operator::Add, _, Value::Text(_)) => {
                let mut start = rhai::Identifier::default();
                self.show(file, left, &mut start)?;
                let mut text = start.into();
                self.append_text(file, &mut text, &right)?;
                text.into()
            }
            (Operator::Range, Value::Int(from), Value::Int(to)) => self.received(Value::foreign(*from..*to))?,
            (Operator::RangeInclusive, Value::Int(from), Value::Int(to)) => {
                self.received(Value::foreign(*from..=*to))?
            }
            _ => {
                match Test::new(operator, true).map(|test| self.passes(file, test, left, &right)).transpose()?.flatten()
                {
                    Some(holds) => holds.into(),
                    None => self.by_name(file, operator.name(), &mut [left.clone(), right])?,
                }
            }
        };
        Ok(())
    }

    /// `target operator= right`, where `target` is this many levels inside a variable.
    pub(super) fn apply_assignment(
        &mut self,
        file: &Arc<File>,
        operator: Operator,
        target: &mut Value,
        right: Value,
        levels: usize,
    ) -> Outcome<()> {
        let is_overloaded = self.engine.library.overload(operator, target, &right).is_some();
        match (operator, &mut *target, &right) {
            (Operator::Add, Value::Array(items), Value::Array(more)) => append_items(self.meter, items, more, levels),
            (Operator::Add, Value::Array(_), _) => {
                self.meter.check_depth(&right, levels + 1)?;
                self.meter.afford(ITEM_BYTES, 0)?;
                unshare(self.meter, target);
                if let Value::Array(items) = target {
                    items.push(right);
                }
                Ok(())
            }
            (Operator::Add, Value::Map(map), Value::Map(more)) => merge(self, map, more, levels),
            (_, tagged @ Value::Foreign(_), _) if let Some(mut plain) = tagged.untagged() => {
                self.apply_assignment(file, operator, &mut plain, right, levels)?;
                *target = plain.with_tag(target.tag());
                Ok(())
            }
            (_, Value::Foreign(_) | Value::Char(_), _) if !is_overloaded => {
                let mut operands = [target.take(), right.clone()];
                let name = format!("{}=", operator.name());
                let result = self.by_name(file, &name, &mut operands);
                *target = operands[0].take();
                match result {
                    Err(fault) if fault.kind() == FaultKind::NotFound => self.apply(file, operator, target, right),
                    other => other.map(drop),
                }
            }
            _ => self.apply(file, operator, target, right),
        }
    }

    /// An operator that the machine has no case for: a native function of that name, or else Rhai's.
    fn by_name(&mut self, file: &Arc<File>, name: &str, operands: &mut [Value; 2]) -> Outcome {
        let is_ours = |value: &Value| {
            matches!(value, Value::Array(_) | Value::Map(_) | Value::Closure(_) | Value::Vec2(_) | Value::Vec3(_))
        };
        if !operands.iter().any(|operand| matches!(operand, Value::Foreign(_))) {
            if operands.iter().any(is_ours) {
                return Err(self.not_found(name, operands));
            }
        } else if let Some(result) = self.try_with(file, name, operands) {
            return result;
        }
        self.engine.library.rhai.operate(self.meter, name, operands)
    }

    /// A comparison of two values that are not foreign. `None` leaves it to Rhai.
    fn passes(&mut self, file: &Arc<File>, test: Test, left: &Value, right: &Value) -> Outcome<Option<bool>> {
        let is_equality = matches!(test.operator, Operator::Equal | Operator::NotEqual);
        let by_equality = |are_equal: bool| Some(are_equal == (test.operator == Operator::Equal));
        Ok(match (left, right) {
            (Value::Text(left), Value::Text(right)) => {
                self.meter.scan(left.len().min(right.len()));
                Some(test.passes(left.cmp(right)))
            }
            (Value::Array(_), Value::Array(_)) | (Value::Map(_), Value::Map(_)) if is_equality => {
                by_equality(self.are_equal(file, left, right)?)
            }
            (Value::Char(_), Value::Text(_)) | (Value::Text(_), Value::Char(_)) => None,
            _ if left.type_name() != right.type_name() => Some(test.operator == Operator::NotEqual),
            _ => others_pass(test, left, right),
        })
    }

    /// `==`, except that values of two types which have none between them are unequal.
    pub fn are_equal(&mut self, file: &Arc<File>, left: &Value, right: &Value) -> Outcome<bool> {
        self.meter.work(1)?;
        match (left, right) {
            (Value::Int(left), Value::Int(right)) => Ok(left == right),
            (Value::Text(left), Value::Text(right)) => {
                self.meter.scan(left.len().min(right.len()));
                Ok(left == right)
            }
            (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
                for (left, right) in left.iter().zip(right.iter()) {
                    if !self.are_equal(file, left, right)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Value::Map(left), Value::Map(right)) if left.len() == right.len() => {
                self.meter.sort(left.keys())?;
                self.meter.scan(left.keys().text_bytes());
                for (key, left) in left.iter() {
                    let Some(position) = right.keys().find_key(key) else { return Ok(false) };
                    if !self.are_equal(file, left, &right.values()[position])? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Value::Array(_) | Value::Map(_), _) | (_, Value::Array(_) | Value::Map(_)) => Ok(false),
            _ => {
                let mut result = left.clone();
                match self.apply(file, Operator::Equal, &mut result, right.clone()) {
                    Err(fault) if fault.kind() == FaultKind::NotFound && left.type_name() != right.type_name() => {
                        Ok(false)
                    }
                    applied => applied.map(|()| matches!(result, Value::True)),
                }
            }
        }
    }
}
