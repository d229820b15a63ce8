//! Spares a write the copy of a large value, if the other holders of that will never read it.
//!
//! ```rhai
//! let unit = units[i];
//! if unit.is_hungry { units[i].log.push("ate"); }   // `unit` lets go of the log first
//! ```

use std::fmt::Write;

use super::place::{Location, position};
use super::{Frame, Here, Machine, NONE, numbers};
use crate::flow::Index;
use crate::op::{NOWHERE, Operator, Register};
use crate::program::{Path, Root, Step, StepKey};
use crate::{File, Value};

/// Copying fewer parts than this is as quick as looking for other holders.
const MANY_PARTS: usize = 48;
/// A string's copy takes as long for this many bytes as an array's does for one part.
const BYTES_A_PART: usize = 64;
/// So many of the innermost calls are looked at.
const MOST_CALLS: usize = 3;

fn parts_in(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len(),
        Value::Map(map) => map.len(),
        Value::Text(text) => text.len() / BYTES_A_PART,
        _ => 0,
    }
}

/// How many parts a write to what the steps lead to would copy.
fn parts_to_copy(mut value: &Value, steps: &[Step], registers: &[Value]) -> usize {
    let (mut parts, mut is_shared, mut steps) = (0, false, steps.iter());
    loop {
        // A copy shares all of its parts with its original.
        is_shared |= value.is_shared();
        parts += if is_shared { parts_in(value) } else { 0 };
        value = match (steps.next().and_then(|step| position(value, &step.key, registers)), value) {
            (Some(position), Value::Array(items)) => &items[position],
            (Some(position), Value::Map(map)) => &map.values()[position],
            _ => return parts,
        };
    }
}

impl Machine<'_> {
    /// Comes before the running instruction changes what the steps lead to.
    #[inline]
    pub(super) fn prepare_to_change(&mut self, here: &Here, location: &Location, steps: &[Step]) {
        let count = |_, root: &Value| parts_to_copy(root, steps, &self.stack.registers[here.slot(0)..]);
        if let Ok(parts @ MANY_PARTS..) = self.look(here, location, &[], count)
            && self.may_move
        {
            self.let_go_of_the_unneeded(here.file, parts);
        }
    }

    /// Comes before `path = …` or, if it `reads_the_old_value`, before `path += …`.
    pub(super) fn prepare_to_assign(&mut self, here: &Here, path: &Path, reads_the_old_value: bool) {
        let changed = if reads_the_old_value { Some(&*path.steps) } else { path.steps.split_last().map(|it| it.1) };
        if let (Some(steps), Ok(location)) = (changed, self.locate(here, path)) {
            self.prepare_to_change(here, &location, steps);
        }
    }

    #[inline(never)]
    fn let_go_of_the_unneeded(&mut self, file: &File, parts: usize) {
        let (count, running) = (self.stack.frames.len(), self.meter.running_files());
        let first_of_the_file = running.last().filter(|it| std::ptr::eq(&*it.file, file)).map(|it| it.first_frame);
        // Callers come first, since one may share the `this` that its callee has a place in.
        for index in first_of_the_file.unwrap_or(count).max(count.saturating_sub(MOST_CALLS))..count {
            let frame = self.stack.frames[index];
            let unneeded = file.program.unneeded_at(self.engine, self.meter, frame.function, frame.pc - 1);
            let slot = |register: &Register| frame.base as usize + usize::from(*register);
            // A caller's temporaries hold what its callee is working on.
            let is_its_own = |register: &&Register| index + 1 == count || **register < frame.first_temporary;
            for slot in unneeded.registers.iter().filter(is_its_own).map(slot) {
                if matches!(self.at(slot), Value::Array(_) | Value::Map(_) | Value::Text(_)) {
                    self.at_mut(slot).let_go();
                }
            }
            unneeded.loops.iter().for_each(|state| self.let_go_of_the_last_item(slot(state), parts));
            for (path, indexes) in &unneeded.places {
                self.let_go_of_place(file, &frame, &file.program.code.paths[*path as usize], indexes);
            }
        }
    }

    /// If the loop shares its array, it copies the items to come, unless those are more than `parts`.
    fn let_go_of_the_last_item(&mut self, state: usize, parts: usize) {
        let [Value::Array(items), Value::Int(next)] = self.values_mut(state, 2) else { return };
        let (given, to_come) = items.split_at(*next as usize);
        if given.last().is_none_or(Value::is_plain) {
            return;
        }
        if !items.is_shared() {
            items.item_mut(*next as usize - 1, 0).let_go();
        } else if to_come.len() <= parts {
            let bytes = size_of_val(to_come);
            (*items, *next) = (to_come.to_vec().into(), 0);
            self.meter.spend_on_a_copy(bytes);
        }
    }

    fn let_go_of_place(&mut self, file: &File, frame: &Frame, path: &Path, indexes: &[Index]) -> Option<()> {
        let root = match path.root {
            Root::Register(register) if !path.is_constant => frame.base + u32::from(register),
            Root::This if frame.this_dies_with_a_fault && frame.writable_this != NONE => frame.this,
            _ => return None,
        };
        let indexes: smallvec::SmallVec<[Value; 2]> =
            indexes.iter().map(|it| self.work_out(file, frame, it)).collect::<Option<_>>()?;
        let (mut value, mut indexes) = (self.at_mut(root as usize), indexes.iter());
        for step in &path.steps {
            value = match (&step.key, value) {
                (StepKey::Index(_), Value::Array(items)) => items.item_in_place(indexes.next()?.as_int()?, 0)?,
                // Its `len()` may be a closure, which reads all of it.
                (key, Value::Map(map)) if !map.contains("len") => {
                    let name = key.field().map_or_else(|| indexes.next()?.as_text(), |field| Some(field.key.text()))?;
                    map.value_in_place(map.keys().find_text(name, usize::MAX)??, 0)?
                }
                _ => return None,
            };
        }
        value.let_go();
        Some(())
    }

    /// `None` for anything but ints and strings.
    fn work_out(&self, file: &File, frame: &Frame, index: &Index) -> Option<Value> {
        let inside = |root: Register, field: Option<&rhai::ImmutableString>| {
            let slot = if root == NOWHERE { frame.this } else { frame.base + u32::from(root) };
            let variable = self.stack.registers.get(slot as usize)?;
            field.map_or(Some(variable), |field| variable.as_map()?.get(field))
        };
        let value = match index {
            Index::Int(number) => Value::Int((*number).into()),
            Index::Text(text) => text.clone().into(),
            Index::Constant(slot) => file.constants[*slot as usize].get()?.clone(),
            Index::Variable(root, field) => inside(*root, field.as_ref())?.clone(),
            Index::Length(root, field) => inside(*root, field.as_ref())?.as_array()?.len().into(),
            Index::Operation(operator, operands) => {
                let (left, right) =
                    (self.work_out(file, frame, &operands[0])?, self.work_out(file, frame, &operands[1])?);
                match (operator, &left) {
                    (Operator::Add, Value::Text(_)) => joined([Some(left), Some(right)])?,
                    _ => numbers::apply(*operator, &left, &right)?,
                }
            }
            Index::Joined(parts) => joined(parts.iter().map(|part| self.work_out(file, frame, part)))?,
        };
        Some(value).filter(|value| matches!(value, Value::Int(_)) || parts_in(value) == 0 && value.as_text().is_some())
    }
}

fn joined(parts: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
    let mut text = rhai::Identifier::default();
    for part in parts {
        match part? {
            Value::Text(part) => text.push_str(&part),
            number => write!(text, "{}", number.as_int()?).ok()?,
        }
    }
    Some(Value::Text(text.into()))
}
