//! Reading and writing along any path, with all the copying, calling and failing that that may take.
//!
//! To change a part of a variable, the machine *lends* it: the part is moved out, worked on, and moved
//! back. So it has a single holder meanwhile, and is not copied. A captured variable is marked for
//! that time, and a closure that uses it gets an error in place of a value with a hole.

use std::sync::Arc;

use rhai::{EvalAltResult, Position};

use super::operators::SHORT_TEXT;
use super::{Frame, Here, Machine, NONE};
use crate::library::{insert, unshare};
use crate::op::Operator;
use crate::program::{Path, Root, Step, StepKey};
use crate::value::{Array, Cell, Key};
use crate::{Fault, FaultKind, Meter, Outcome, Value};

/// Where the variable at the root of a path is.
pub(super) struct Location {
    pub storage: Storage,
    pub is_constant: bool,
}

pub(super) enum Storage {
    Stack(usize),
    Cell(Arc<Cell>),
    /// A copy of a constant or an export.
    Copy(Value),
}

pub(super) struct Found {
    pub value: Value,
    /// It is really inside the variable, and was not made up by a getter or for a missing key.
    pub can_be_lent: bool,
    /// It is a copy of a part of an entity, so a method's changes to it have to be written back.
    pub is_in_an_entity: bool,
}

impl Location {
    pub fn cell(&self) -> Option<&Arc<Cell>> {
        if let Storage::Cell(cell) = &self.storage { Some(cell) } else { None }
    }
}

fn data_race() -> Fault {
    EvalAltResult::ErrorDataRace(String::new(), Position::NONE).into()
}

/// Where a step leads in an array or a map, if there is something there.
#[inline]
pub(super) fn position(within: &Value, key: &StepKey, registers: &[Value]) -> Option<usize> {
    match (key, within) {
        (StepKey::Field(field) | StepKey::Quoted(field), _) => field.find_in(within.as_map()?.keys()),
        (StepKey::Index(index), Value::Array(items)) => {
            Array::position(items.len(), registers[usize::from(*index)].as_int()?)
        }
        (StepKey::Index(index), _) => {
            within.as_map()?.keys().find_text(registers[usize::from(*index)].as_text()?, SHORT_TEXT)?
        }
    }
}

/// How many of the steps lead through arrays and maps to something that is there, and that thing.
#[inline]
fn reach<'v>(mut value: &'v Value, steps: &[Step], registers: &[Value]) -> (usize, &'v Value) {
    for (taken, step) in steps.iter().enumerate() {
        value = match (position(value, &step.key, registers), value) {
            (Some(position), Value::Array(items)) => &items[position],
            (Some(position), Value::Map(map)) => &map.values()[position],
            _ => return (taken, value),
        };
    }
    (steps.len(), value)
}

/// Takes steps that [`reach`] has taken, and makes what is on the way this variable's own.
#[inline]
fn descend<'v>(
    meter: &Meter,
    mut value: &'v mut Value,
    steps: &[Step],
    registers: &[Value],
    depth: usize,
) -> Option<&'v mut Value> {
    for (taken, step) in steps.iter().enumerate() {
        let (position, depth) = (position(value, &step.key, registers)?, depth + steps.len() - taken - 1);
        unshare(meter, value);
        value = match value {
            Value::Array(items) => items.item_mut(position, depth),
            Value::Map(map) => map.value_mut(position, depth),
            _ => return None,
        };
    }
    Some(value)
}

impl Machine<'_> {
    pub(super) fn captured(&self, frame: &Frame, index: u16) -> &Arc<Cell> {
        match self.at(frame.closure as usize) {
            Value::Closure(closure) => &closure.cells[usize::from(index)],
            _ => unreachable!("a closure stays in its register for as long as it runs"),
        }
    }

    #[inline]
    pub(super) fn locate(&self, here: &Here, path: &Path) -> Outcome<Location> {
        let (frame, mut is_constant) = (&here.frame, path.is_constant);
        let storage = match path.root {
            Root::Register(register) | Root::Temporary(register) => Storage::Stack(here.slot(register)),
            Root::Shareable(register) => self.variable_at(here.slot(register)),
            Root::Capture(index) => Storage::Cell(self.captured(frame, index).clone()),
            Root::This if frame.this == NONE => return Err(EvalAltResult::ErrorUnboundThis(path.at).into()),
            Root::This => {
                is_constant = frame.this_is_constant();
                Storage::Stack(frame.this as usize)
            }
            Root::Constant(slot) => Storage::Copy(here.file.constant(slot).map_err(|it| it.at(path.at))?.clone()),
            Root::Export(route) => {
                let route = &here.file.program.code.routes[route as usize];
                let exported = here.file.follow(route).and_then(|file| {
                    if let Some(value) = file.exported(&route.name, self.is_loading()) {
                        return Ok(value);
                    }
                    let code = file.program.public_function(&route.name)?.ok_or_else(|| {
                        self.meter.burn(file.program.steps_to_suggest());
                        file.no_export(&route.name)
                    })?;
                    Ok(Some(Value::Closure(self.pointer(file, code).into())))
                });
                Storage::Copy(exported.map_err(|fault| fault.at(path.at))?.ok_or_else(data_race)?)
            }
            Root::Unknown => return self.locate_unknown(here, path),
        };
        Ok(Location { storage, is_constant })
    }

    fn variable_at(&self, slot: usize) -> Storage {
        if let Value::Shared(cell) = self.at(slot) { Storage::Cell(cell.clone()) } else { Storage::Stack(slot) }
    }

    #[cold]
    fn locate_unknown(&self, here: &Here, path: &Path) -> Outcome<Location> {
        let name = path.name.as_deref().map_or("", |name| name);
        let callers = &self.stack.frames[..self.stack.frames.len() - 1];
        if let Some(location) = here.frame.sees_caller.then(|| self.find_by_name(here.file, callers, name)).flatten() {
            return Ok(location);
        }
        let module = name.rsplit_once("::").map(|(module, _)| module);
        Err(match module.filter(|module| *module != "global" && !self.engine.library.has_module(module)) {
            Some(module) => EvalAltResult::ErrorModuleNotFound(module.into(), path.at).into(),
            None => EvalAltResult::ErrorVariableNotFound(name.into(), path.at).into(),
        })
    }

    /// The variable of this name in the last of `frames`, or in those that have lent it their scope.
    fn find_by_name(&self, file: &crate::File, frames: &[Frame], name: &str) -> Option<Location> {
        let (frame, callers) = frames.split_last()?;
        let function = file.program.function(frame.function);
        self.meter.burn(1 + (function.variables.len() + function.captures.len()) / 2);
        let in_scope =
            function.variables.iter().filter(|it| it.name == name && it.scope.contains(&frame.instruction(function)));
        if let Some(variable) = in_scope.max_by_key(|variable| variable.register) {
            let storage = self.variable_at(frame.base as usize + usize::from(variable.register));
            return Some(Location { storage, is_constant: variable.is_constant });
        }
        match function.captures.iter().position(|capture| capture.name == name) {
            Some(index) => {
                let cell = self.captured(frame, index as u16);
                Some(Location { is_constant: cell.is_constant, storage: Storage::Cell(cell.clone()) })
            }
            None => frame.sees_caller.then(|| self.find_by_name(file, callers, name))?,
        }
    }

    /// Whether the running function, which is `file`'s, has a variable of this name in scope.
    pub fn has_variable(&self, file: &crate::File, name: &str) -> bool {
        self.find_by_name(file, &self.stack.frames, name).is_some()
    }

    #[inline]
    pub(super) fn look<T>(
        &self,
        here: &Here,
        location: &Location,
        steps: &[Step],
        look: impl FnOnce(usize, &Value) -> T,
    ) -> Outcome<T> {
        let look = |root: &Value| {
            let (taken, value) = reach(root, steps, &self.stack.registers[here.slot(0)..]);
            look(taken, value)
        };
        Ok(match &location.storage {
            Storage::Stack(slot) => look(self.at(*slot)),
            Storage::Copy(value) => look(value),
            Storage::Cell(cell) => match cell.number() {
                Some(number) => look(&number),
                None => look(&*cell.lock().ok_or_else(data_race)?),
            },
        })
    }

    /// `None` if a `?.` has met `()`.
    #[inline]
    pub(super) fn read(&mut self, here: &Here, location: &Location, steps: &[Step]) -> Outcome<Option<Found>> {
        let (taken, mut value) = self.look(here, location, steps, |taken, value| (taken, value.clone()))?;
        let (mut rest, mut has_met_an_entity) = (&steps[taken..], false);
        while let Some(step) = rest.first() {
            if step.is_optional && value.is_unit() {
                return Ok(None);
            }
            let entity = value.as_entity();
            let (count, part) = match entity {
                Some(entity) => self.read_component(here, entity, rest),
                None => self.get_step(here, &value, step).map(|part| (1, part)),
            }
            .map_err(|fault| fault.at(step.at))?;
            (value, rest, has_met_an_entity) = (part, &rest[count..], has_met_an_entity || entity.is_some());
        }
        let is_in_an_entity = has_met_an_entity && value.as_entity().is_none();
        Ok(Some(Found { value, can_be_lent: taken == steps.len(), is_in_an_entity }))
    }

    /// Moves out what the steps lead to, which [`read`](Self::read) has found to be there.
    #[inline]
    pub(super) fn lend(&mut self, here: &Here, location: &Location, steps: &[Step]) -> Outcome {
        let (meter, base) = (self.meter, here.slot(0));
        let take = |root: &mut Value, registers: &[Value]| descend(meter, root, steps, registers, 0).map(Value::take);
        let part = match &location.storage {
            Storage::Stack(slot) => {
                let mut root = self.at_mut(*slot).take();
                let part = take(&mut root, &self.stack.registers[base..]);
                self.at_mut(*slot).set(root);
                part
            }
            Storage::Cell(cell) => {
                meter.writes.prepare(cell);
                take(&mut *cell.lend().ok_or_else(data_race)?, &self.stack.registers[base..])
            }
            Storage::Copy(_) => None,
        };
        Ok(part.unwrap_or_default())
    }

    /// Ends a loan. A part that a method has made too deep for its place is dropped.
    #[inline]
    pub(super) fn give_back(&mut self, here: &Here, location: &Location, steps: &[Step], part: Value) -> Outcome<()> {
        let (meter, base) = (self.meter, here.slot(0));
        let fits = meter.check_depth(&part, steps.len());
        let part = if fits.is_ok() { part } else { Value::Unit };
        let put = |root: &mut Value, registers: &[Value], part: Value| {
            if let Some(place) = descend(meter, root, steps, registers, part.depth()) {
                place.set(part);
            }
        };
        match &location.storage {
            Storage::Stack(slot) => {
                let mut root = self.at_mut(*slot).take();
                put(&mut root, &self.stack.registers[base..], part);
                self.at_mut(*slot).set(root);
            }
            Storage::Cell(cell) if steps.is_empty() => cell.set(part),
            Storage::Cell(cell) => put(&mut cell.give_back(), &self.stack.registers[base..], part),
            Storage::Copy(_) => {}
        }
        fits
    }

    /// `path = value`, or `path operator= value`.
    pub(super) fn assign(&mut self, here: &Here, path: &Path, operator: Option<Operator>, value: Value) -> Outcome<()> {
        let location = self.locate(here, path)?;
        if location.is_constant {
            if self.read(here, &location, &path.steps)?.is_none() {
                return Ok(());
            }
            let name = path.name.as_deref().map(ToString::to_string).unwrap_or_default();
            return Err(EvalAltResult::ErrorAssignmentToConstant(name, path.at).into());
        }
        let taken = self.look(here, &location, &path.steps, |taken, _| taken)?;
        let (within, beyond) = path.steps.split_at(taken);
        let mut part = self.lend(here, &location, within)?;
        let assigned = self.assign_within(here, &mut part, beyond, (operator, value), taken);
        let assigned = self.give_back(here, &location, within, part).and(assigned);
        assigned.map_err(|fault| self.explain_path(here, path, &location, fault))
    }

    /// `target` is this many `levels` inside its variable.
    pub(super) fn assign_within(
        &mut self,
        here: &Here,
        target: &mut Value,
        steps: &[Step],
        (operator, value): (Option<Operator>, Value),
        levels: usize,
    ) -> Outcome<()> {
        let Some((step, rest)) = steps.split_first() else {
            return match operator {
                Some(operator) => self.apply_assignment(here.file, operator, target, value, levels),
                None => self.meter.check_depth(&value, levels).map(|()| *target = value),
            };
        };
        if step.is_optional && target.is_unit() {
            return Ok(());
        } else if let Some(entity) = target.as_entity() {
            return self.assign_component(here, entity, steps, (operator, value)).map_err(|fault| fault.at(step.at));
        }
        let is_replaced = rest.is_empty() && operator.is_none();
        let mut child =
            if is_replaced { Value::Unit } else { self.get_step(here, target, step).map_err(|it| it.at(step.at))? };
        let assigned = self.assign_within(here, &mut child, rest, (operator, value), levels + 1);
        // As in Rhai, `map.missing += 1` leaves the key behind, and `map.missing?.x = 1` does not.
        let is_map = matches!(target, Value::Map(_));
        if if is_map { !rest.is_empty() && child.is_unit() } else { assigned.is_err() } {
            return assigned;
        }
        match self.set_step(here, target, step, child) {
            // A property without a setter may have a part written to, which then changes nothing.
            Err(fault) if rest.is_empty() || fault.kind() == FaultKind::Stopped => Err(fault.at(step.at)),
            _ => assigned,
        }
    }

    /// The index of a step. A field of a map is the same as its quoted name.
    pub(super) fn index(&self, here: &Here, step: &Step) -> Value {
        match &step.key {
            StepKey::Field(field) | StepKey::Quoted(field) => field.key.text().clone().into(),
            StepKey::Index(register) => {
                let index = self.at(here.slot(*register));
                self.meter.scan(index.as_text().map_or(0, |text| text.len()));
                index.untagged().unwrap_or_else(|| index.clone())
            }
        }
    }

    fn array_position(&self, length: usize, index: &Value) -> Outcome<usize> {
        let index = index.as_int().ok_or_else(|| self.mismatch("i64", index))?;
        Array::position(length, index)
            .ok_or_else(|| EvalAltResult::ErrorArrayBounds(length, index, Position::NONE).into())
    }

    fn get_step(&mut self, here: &Here, within: &Value, step: &Step) -> Outcome {
        if let (StepKey::Field(field), None) = (&step.key, within.as_map()) {
            return self.get_property(here.file, field.key.text(), within);
        }
        let index = self.index(here, step);
        match (within, &index) {
            (Value::Map(map), Value::Text(name)) => Ok(map.get(name).cloned().unwrap_or_default()),
            (Value::Map(_), _) => Err(self.mismatch("string", &index)),
            (Value::Array(items), _) => Ok(items[self.array_position(items.len(), &index)?].clone()),
            (Value::Text(text), Value::Int(index)) if let Some(letter) = self.meter.letter_at(text, *index) => {
                Ok(letter.into())
            }
            (Value::Foreign(foreign), _) if let Ok(bytes) = foreign.get().as_blob_ref() => {
                Ok(Value::Int(bytes[self.array_position(bytes.len(), &index)?].into()))
            }
            (Value::Foreign(_), _)
                if let Some(part) = self.try_with(here.file, "index$get$", &mut [within.clone(), index.clone()]) =>
            {
                part
            }
            _ => self.part(within, &index),
        }
    }

    fn set_step(&mut self, here: &Here, within: &mut Value, step: &Step, value: Value) -> Outcome<()> {
        if let (StepKey::Field(field), None) = (&step.key, within.as_map()) {
            return self.set_property(here.file, field.key.text(), within, value);
        }
        let index = self.index(here, step);
        match (&mut *within, &index, &step.key) {
            (Value::Map(map), _, StepKey::Field(field) | StepKey::Quoted(field)) => {
                insert(self.meter, map, &field.key, value);
                Ok(())
            }
            (Value::Map(map), Value::Text(name), _) => {
                insert(self.meter, map, &Key::new(name.clone()), value);
                Ok(())
            }
            (Value::Map(_), ..) => Err(self.mismatch("string", &index)),
            (Value::Array(items), ..) => {
                let position = self.array_position(items.len(), &index)?;
                unshare(self.meter, within);
                if let Value::Array(items) = within {
                    let depth = value.depth();
                    *items.item_mut(position, depth) = value;
                }
                Ok(())
            }
            (Value::Foreign(foreign), ..) if foreign.get().is_variant() => {
                let mut operands = [within.take(), index, value];
                let result = self.try_with(here.file, "index$set$", &mut operands);
                let [changed, index, value] = operands;
                *within = changed;
                result.map_or_else(|| self.set_part(within, &index, value), |result| result.map(drop))
            }
            (Value::Foreign(foreign), ..) if foreign.get().is_blob() => {
                let position = self.array_position(foreign.get().as_blob_ref().map_or(0, |it| it.len()), &index)?;
                let byte =
                    value.untagged().as_ref().unwrap_or(&value).as_int().ok_or_else(|| self.mismatch("INT", &value))?;
                unshare(self.meter, within);
                if let Value::Foreign(foreign) = within
                    && let Ok(mut bytes) = foreign.get_mut().as_blob_mut()
                {
                    bytes[position] = byte as u8;
                }
                Ok(())
            }
            _ => self.set_part(within, &index, value),
        }
    }
}
