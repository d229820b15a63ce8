//! Reading and writing along a path, through arrays and maps that are there, with nothing to copy.
//!
//! The functions that are inlined take the commonest roots and steps. When one of those gives up,
//! [`get_any`](Window::get_any) or [`set_any`](Window::set_any) has a go.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicUsize, Ordering::Relaxed};

use super::window::slot;
use super::{Context, Quick, THIS, WINDOW, Window};
use crate::library::insert;
use crate::machine::numbers;
use crate::machine::operators::SHORT_TEXT;
use crate::meter::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES};
use crate::op::{Op, Operator, Register};
use crate::program::{Path, Root, Step, StepKey};
use crate::value::{Array, Cell, Key, Map, Value, Vector};
use crate::{Meter, flow};

static UNIT: Value = Value::Unit;

/// Where an instruction has last found its field, and the address of that key's text.
pub type Hint<'a> = (&'a AtomicU16, &'a AtomicUsize);

/// An instruction, and whether it is the last use of what it reads.
pub type Use<'a> = (&'a Context<'a>, &'a Quick, bool);

/// The registers that a path's indexes are in: those on either side of its root's own.
#[derive(Clone, Copy)]
pub struct Indexes<'a> {
    before: &'a [Value],
    after: &'a [Value],
}

impl<'a> Indexes<'a> {
    #[inline(always)]
    pub fn in_all(registers: &'a [Value; WINDOW]) -> Self {
        Self { before: registers, after: &[] }
    }

    #[inline(always)]
    fn get(self, register: Register) -> Option<&'a Value> {
        let index = slot(register);
        self.before.get(index).or_else(|| self.after.get(index.wrapping_sub(self.before.len() + 1)))
    }
}

#[inline(always)]
fn hinted(map: &Map, (position, address): Hint) -> Option<usize> {
    let position = usize::from(position.load(Relaxed));
    (map.keys().in_order_of_arrival().get(position)?.address() == address.load(Relaxed)).then_some(position)
}

/// Finds the field that is the one step of `path`, and has its instruction remember where.
#[inline(always)]
fn renew_hint(form: &Quick, path: &Path, map: &Map) -> Option<usize> {
    let field = path.steps.first()?.key.field()?;
    let found = field.find_in(map.keys())?;
    if let Quick::GetField { position, address, .. }
    | Quick::SetField { position, address, .. }
    | Quick::UpdateField { position, address, .. } = form
    {
        // A wrong position only fails the check of the address.
        position.store(found as u16, Relaxed);
        address.store(field.lasting_address(&map.keys().in_order_of_arrival()[found]), Relaxed);
    }
    Some(found)
}

/// `Some(None)` if the map has no such key.
#[inline(never)]
fn find_name(map: &Map, name: &Value) -> Option<Option<usize>> {
    map.keys().find_text(name.as_text()?, SHORT_TEXT)
}

/// `within[index]`
#[inline(always)]
fn item<'v>(within: &'v Value, index: &Value) -> Option<&'v Value> {
    match (within, index) {
        (Value::Array(items), Value::Int(index)) => items.item(*index),
        (Value::Map(map), _) => find_name(map, index)?.map_or(Some(&UNIT), |position| map.values().get(position)),
        _ => None,
    }
}

#[inline(always)]
fn item_mut<'v>(within: &'v mut Value, index: &Value, depth: usize) -> Option<&'v mut Value> {
    match (within, index) {
        (Value::Array(items), Value::Int(index)) => items.item_in_place(*index, depth),
        (Value::Map(map), _) => {
            let position = find_name(map, index)??;
            map.value_in_place(position, depth)
        }
        _ => None,
    }
}

#[inline(always)]
fn child<'v>(within: &'v Value, step: &Step, registers: &[Value; WINDOW]) -> Option<&'v Value> {
    match &step.key {
        StepKey::Index(index) => item(within, &registers[slot(*index)]),
        StepKey::Field(field) | StepKey::Quoted(field) => Some(within.as_map()?.field(field).unwrap_or(&UNIT)),
    }
}

/// It calls nothing as long as each step is an int or a field that is where it was, and so saves no registers.
#[inline(never)]
pub fn walk<'v>(mut value: &'v Value, mut steps: &[Step], registers: &[Value; WINDOW]) -> Option<&'v Value> {
    while let [step, rest @ ..] = steps {
        let part = match (&step.key, value) {
            (StepKey::Index(index), Value::Array(items)) => items.item(registers[slot(*index)].as_int()?),
            (StepKey::Field(field) | StepKey::Quoted(field), Value::Map(map)) => {
                field.where_it_was(map.keys()).and_then(|position| map.values().get(position))
            }
            _ => None,
        };
        let Some(part) = part else { return walk_and_search(value, steps, registers) };
        (value, steps) = (part, rest);
    }
    Some(value)
}

#[inline(never)]
fn walk_and_search<'v>(mut value: &'v Value, steps: &[Step], registers: &[Value; WINDOW]) -> Option<&'v Value> {
    for step in steps {
        value = child(value, step, registers)?;
    }
    Some(value)
}

/// For a write that leaves nothing deeper than `depth` at the end of the path.
#[inline(always)]
pub fn walk_mut<'v>(mut value: &'v mut Value, steps: &[Step], indexes: Indexes, depth: usize) -> Option<&'v mut Value> {
    // With a depth of 0 nothing gets deeper than it is, and saying so spares each step a look.
    let mut depth_inside = if depth == 0 { 0 } else { depth + steps.len() };
    for step in steps {
        depth_inside = depth_inside.saturating_sub(1);
        value = match &step.key {
            StepKey::Index(index) => item_mut(value, indexes.get(*index)?, depth_inside)?,
            StepKey::Field(field) | StepKey::Quoted(field) => {
                let Value::Map(map) = value else { return None };
                let position = field.find_in(map.keys())?;
                map.value_in_place(position, depth_inside)?
            }
        };
    }
    Some(value)
}

#[inline(always)]
pub fn length(meter: &Meter, of: &Value) -> Option<usize> {
    match of {
        Value::Array(items) => Some(items.len()),
        // It may take a pass over a long text, and no other quick form would notice that time is up.
        Value::Text(text) => meter.has_fuel_for(0).then(|| meter.count_letters(text)),
        _ => None,
    }
}

/// What a step gives that leads to no value of its own: a letter, a length, or a part of a vector.
#[inline(always)]
fn worked_out(meter: &Meter, within: &Value, step: &Step, registers: &[Value; WINDOW]) -> Option<Value> {
    match (&step.key, within) {
        (StepKey::Index(index), Value::Text(text)) if meter.has_fuel_for(0) => {
            meter.letter_at(text, registers[slot(*index)].as_int()?).map(Value::from)
        }
        (StepKey::Field(field), _) if let Some(vector) = within.as_vector() => {
            Some(f64::from(*vector.parts().get(Vector::axis(field.key.text())?)?).into())
        }
        (StepKey::Field(field), _) if field.key.text() == "len" => length(meter, within).map(Value::from),
        _ => None,
    }
}

/// `target operator= operand`, for numbers.
#[inline(always)]
fn update_number(target: &mut Value, operator: Operator, operand: &Value) -> Option<()> {
    match (&mut *target, operand, operator) {
        (Value::Int(number), Value::Int(more), Operator::Add) => *number = number.checked_add(*more)?,
        (Value::Int(number), Value::Int(less), Operator::Subtract) => *number = number.checked_sub(*less)?,
        (Value::Float(number), Value::Float(more), Operator::Add) => *number = (number.get() + more.get()).into(),
        _ => return update_slowly(target, operator, operand.copy()),
    }
    Some(())
}

/// For other operators, and for vectors.
#[inline(never)]
fn update_slowly(target: &mut Value, operator: Operator, operand: Value) -> Option<()> {
    let operand = ManuallyDrop::new(operand);
    target.set(numbers::apply(operator, target, &operand).or_else(|| numbers::on_vectors(operator, target, &operand))?);
    Some(())
}

/// Whether a move out of `root` would leave `part` with a single holder, as far as a glance tells.
#[inline(always)]
fn is_worth_moving(root: &Value, part: &Value) -> bool {
    // The meter may be a string's other holder, and lets go of it for a write.
    !part.is_plain() && !root.is_shared() && (!part.is_shared() || matches!(part, Value::Text(_)))
}

impl<'a> Window<'a, '_> {
    /// What the steps lead to, for a write of nothing deeper than `depth`.
    #[inline(never)]
    pub fn target(self, root: Register, steps: &[Step], depth: usize) -> Option<&'a mut Value> {
        if depth == 0 && root == THIS {
            let this = self.around.below.get_mut(self.around.frame.writable_this as usize)?;
            return walk_mut(this, steps, Indexes::in_all(self.registers), 0);
        }
        let (root, indexes) = self.root_and_indexes(root)?;
        if depth == 0 { walk_mut(root, steps, indexes, 0) } else { walk_mut(root, steps, indexes, depth) }
    }

    #[inline(always)]
    fn root_and_indexes(self, root: Register) -> Option<(&'a mut Value, Indexes<'a>)> {
        if root == THIS {
            return Some((
                self.around.below.get_mut(self.around.frame.writable_this as usize)?,
                Indexes::in_all(self.registers),
            ));
        }
        let (before, rest) = self.registers.split_at_mut(slot(root));
        rest.split_first_mut().map(|(root, after)| (root, Indexes { before, after }))
    }
}

impl Window<'_, '_> {
    /// `to = part`, where `part` is inside `root`. If `form` is its last use, it may be moved.
    #[inline(always)]
    fn fetch(
        &mut self,
        (context, form, is_last): Use,
        to: Register,
        root: Register,
        part: impl for<'v> FnOnce(&'v Value, &'v [Value; WINDOW]) -> Option<&'v Value>,
    ) -> Option<()> {
        let whole = self.root(root)?;
        match part(whole, self.registers)? {
            Value::Int(number) => self.put(to, Value::Int(*number)),
            part if is_last && is_worth_moving(whole, part) => return self.lent().move_out(context, form, to, root),
            Value::Map(map) => {
                let map = map.clone();
                match self.at_mut(to) {
                    // As in a walk along a chain of records.
                    Value::Map(old) => *old = map,
                    other => other.set(map.into()),
                }
            }
            part => self.put(to, part.copy()),
        }
        Some(())
    }

    #[inline(never)]
    fn move_out(mut self, context: &Context, form: &Quick, to: Register, root: Register) -> Option<()> {
        let steps = &flow::path(context.code, context.pc_of(form))?.steps;
        let may_move = context.may_move && (root != THIS || self.around.frame.this_dies_with_a_fault);
        let value = may_move.then(|| self.lent().target(root, steps, 0))??.pass_on();
        self.put(to, value);
        Some(())
    }

    #[inline(always)]
    pub fn get_field(&mut self, form: Use, to: Register, root: Register, hint: Hint) -> Option<()> {
        self.fetch(
            form,
            to,
            root,
            #[inline(always)]
            |root, _| root.as_map().and_then(|map| map.values().get(hinted(map, hint)?)),
        )
    }

    #[inline(always)]
    pub fn get_item(&mut self, form: Use, to: Register, root: Register, index: Register) -> Option<()> {
        self.fetch(
            form,
            to,
            root,
            #[inline(always)]
            |root, registers| item(root, &registers[slot(index)]),
        )
    }

    #[inline(always)]
    pub fn get(&mut self, form: Use, to: Register, root: Register, steps: &[Step]) -> Option<()> {
        self.fetch(
            form,
            to,
            root,
            #[inline(always)]
            |root, registers| walk(root, steps, registers),
        )
    }

    #[inline(always)]
    pub fn get_capture(&mut self, to: Register, capture: u16) -> Option<()> {
        let number = self.capture(capture)?.number()?;
        self.put(to, number);
        Some(())
    }

    /// The variable at a path's root, if closures share it.
    #[inline(always)]
    pub fn cell(&self, root: Root) -> Option<&Arc<Cell>> {
        match root {
            Root::Capture(index) => self.capture(index),
            Root::Shareable(register) if let Value::Shared(cell) = self.at(register) => Some(cell),
            _ => None,
        }
    }

    /// Looks at what the steps lead to. A temporary at the root is left as it is.
    #[inline(always)]
    pub fn read<T>(
        &self,
        context: &Context,
        (root, steps): (Root, &[Step]),
        look: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let (number, guard);
        let root = match root {
            Root::Register(register) | Root::Temporary(register) => self.at(register),
            Root::This => self.root(THIS)?,
            Root::Constant(slot) => context.file.constants[slot as usize].get()?,
            Root::Shareable(register) if !matches!(self.at(register), Value::Shared(_)) => self.at(register),
            shared => {
                let cell = self.cell(shared)?;
                if let Some(value) = cell.number() {
                    number = ManuallyDrop::new(value);
                    &*number
                } else {
                    guard = cell.lock()?;
                    &*guard
                }
            }
        };
        look(if steps.is_empty() { root } else { walk(root, steps, self.registers)? })
    }

    /// `to = path`, from any root.
    #[inline(never)]
    pub fn get_path(mut self, context: &Context, path: &Path, to: Register) -> Option<()> {
        let value = match path.steps.split_last() {
            None => self.read(context, (path.root, &[]), |value| Some(value.copy()))?,
            Some((last, before)) => self.read(context, (path.root, before), |within| {
                let part = child(within, last, self.registers).map(Value::copy);
                part.or_else(|| worked_out(context.meter, within, last, self.registers))
            })?,
        };
        let value = ManuallyDrop::new(value);
        if let Root::Temporary(root) = path.root {
            self.at_mut(root).let_go();
        }
        self.put(to, ManuallyDrop::into_inner(value));
        Some(())
    }

    /// An instruction that reads a path, when its own form has given up.
    #[inline(always)]
    pub fn get_any(self, context: &Context, form: &Quick, to: Register) -> Option<()> {
        self.get_path(context, flow::path(context.code, context.pc_of(form))?, to)
    }

    /// The same for a field that is not where it was.
    #[inline(never)]
    pub fn search_field(mut self, context: &Context, form: &Quick, to: Register, root: Register) -> Option<()> {
        let (path, whole) = (flow::path(context.code, context.pc_of(form))?, self.root(root)?);
        let Value::Map(map) = whole else { return self.get_path(context, path, to) };
        let part = renew_hint(form, path, map).map_or(&UNIT, |position| &map.values()[position]);
        let is_moved = matches!(form, Quick::GetField { is_last: true, .. }) && is_worth_moving(whole, part);
        if is_moved {
            return self.lent().move_out(context, form, to, root).or_else(|| self.get_path(context, path, to));
        }
        self.put(to, part.copy());
        Some(())
    }

    /// Changes what some of a path's steps lead to, into something that is no deeper than `depth`.
    #[inline(always)]
    pub fn write<T>(
        &mut self,
        meter: &Meter,
        (path, steps): (&Path, &[Step]),
        depth: usize,
        change: impl FnOnce(&mut Value) -> Option<T>,
    ) -> Option<T> {
        let mut guard;
        let (root, indexes) = match path.root {
            _ if path.is_constant => return None,
            Root::Register(register) | Root::Shareable(register) if !matches!(self.at(register), Value::Shared(_)) => {
                self.lent().root_and_indexes(register)?
            }
            Root::This => self.lent().root_and_indexes(THIS)?,
            shared => {
                let cell = self.cell(shared)?;
                meter.writes.prepare(cell);
                if let Some(mut number) = cell.number().filter(|_| steps.is_empty()) {
                    return change(&mut number).inspect(|_| cell.set(number));
                }
                guard = cell.lock()?;
                (&mut *guard, Indexes::in_all(self.registers))
            }
        };
        change(walk_mut(root, steps, indexes, depth)?)
    }

    /// Has `store` put an operand this many `levels` inside a variable, unless it would be too deep there.
    /// That gets the value and its depth, and moves the value out if it succeeds.
    #[inline(always)]
    pub fn store(
        &mut self,
        context: &Context,
        (operand, is_last): (Register, bool),
        levels: usize,
        store: impl FnOnce(&mut Self, &mut Value, usize) -> Option<()>,
    ) -> Option<()> {
        let depth = self.at(operand).depth();
        if depth > 0 && depth + levels > context.meter.limits.value_depth {
            return None;
        }
        let mut value = self.operand(operand, self.is_temporary(operand) || is_last && context.may_move);
        let stored = store(self, &mut value, depth);
        if stored.is_none() {
            self.put(operand, ManuallyDrop::into_inner(value));
        }
        stored
    }

    #[inline(always)]
    pub fn set_field(&mut self, context: &Context, root: Register, hint: Hint, value: (Register, bool)) -> Option<()> {
        self.store(
            context,
            value,
            1,
            #[inline(always)]
            |window, value, depth| window.hinted_field(root, hint, depth).map(|target| target.set(value.pass_on())),
        )
    }

    #[inline(always)]
    fn hinted_field(&mut self, root: Register, hint: Hint, depth: usize) -> Option<&mut Value> {
        let Value::Map(map) = self.root_mut(root)? else { return None };
        let position = hinted(map, hint)?;
        map.value_in_place(position, depth)
    }

    /// For a value that holds nothing, in an array.
    #[inline(always)]
    pub fn set_item(&mut self, root: Register, index: Register, operand: Register) -> Option<()> {
        let (index, true) = (self.at(index).as_int()?, self.at(operand).is_plain()) else { return None };
        let value = self.operand(operand, false);
        let Value::Array(items) = self.root_mut(root)? else { return None };
        items.item_in_place(index, 0).map(|target| target.set(ManuallyDrop::into_inner(value)))
    }

    #[inline(always)]
    pub fn set(&mut self, context: &Context, root: Register, steps: &[Step], value: (Register, bool)) -> Option<()> {
        self.store(
            context,
            value,
            steps.len(),
            #[inline(always)]
            |window, value, depth| window.lent().target(root, steps, depth).map(|target| target.set(value.pass_on())),
        )
    }

    /// For a number in place of a number.
    #[inline(always)]
    pub fn set_capture(&mut self, meter: &Meter, capture: u16, operand: Register) -> Option<()> {
        let cell = self.capture(capture)?;
        meter.writes.prepare(cell);
        cell.replace_number(self.at(operand))
    }

    /// An instruction that assigns to a path, when its own form has given up.
    #[inline(never)]
    pub fn set_any(mut self, context: &Context, form: &Quick) -> Option<()> {
        let pc = context.pc_of(form);
        let (meter, path) = (context.meter, flow::path(context.code, pc)?);
        if let Quick::SetField { root, .. } | Quick::UpdateField { root, .. } = *form
            && let Some(Value::Map(map)) = self.root(root)
        {
            renew_hint(form, path, map);
        }
        match context.code.ops[pc] {
            Op::Update { operator, value, .. } => {
                let operand = self.plain_operand(value)?;
                let update = |target: &mut Value| update_number(target, operator, &operand);
                self.write(meter, (path, &path.steps), 0, update)
                    .or_else(|| self.set_axis(meter, path, value, Some(operator)))
            }
            Op::Set { value, .. } => {
                let operand = (value, context.code.last_uses[pc]);
                let stored = self.store(context, operand, path.steps.len(), |window, value, depth| {
                    let set = |target: &mut Value| {
                        target.set(value.pass_on());
                        Some(())
                    };
                    window
                        .write(meter, (path, &path.steps), depth, set)
                        .or_else(|| window.add_entry(meter, path, value))
                });
                stored.or_else(|| self.set_axis(meter, path, value, None))
            }
            _ => None,
        }
    }

    /// `path = value`, where the last step is a key that its map does not have yet.
    #[inline(never)]
    fn add_entry(&mut self, meter: &Meter, path: &Path, value: &mut Value) -> Option<()> {
        let (last, before) = path.steps.split_last()?;
        let key = match &last.key {
            StepKey::Field(field) | StepKey::Quoted(field) => field.key.clone(),
            StepKey::Index(index) => Key::new(self.at(*index).as_text().filter(|it| it.len() <= SHORT_TEXT)?.clone()),
        };
        self.write(meter, (path, before), value.depth() + 1, |within| {
            let Value::Map(map) = within else { return None };
            // At worst it copies the map's keys.
            let has_room = meter.has_room_for(HEADER_BYTES + (map.len() + 1) * (ITEM_BYTES + KEY_BYTES));
            (has_room && meter.has_fuel_for(0) && !map.is_shared()).then(|| insert(meter, map, &key, value.take()))
        })
    }

    /// `path = operand` or `path operator= operand`, where the last step is a part of a vector.
    #[inline(never)]
    fn set_axis(&mut self, meter: &Meter, path: &Path, operand: Register, operator: Option<Operator>) -> Option<()> {
        let (Step { key: StepKey::Field(field), .. }, before) = path.steps.split_last()? else { return None };
        let (axis, number) = (Vector::axis(field.key.text())?, self.at(operand).as_number()?);
        self.write(meter, (path, before), 0, |target| {
            let vector = target.as_vector()?;
            let part = match operator {
                Some(operator) => {
                    numbers::on_floats(operator, (*vector.parts().get(axis)?).into(), number)?.as_number()?
                }
                None => number,
            };
            target.set(vector.with_part(axis, part)?.into());
            Some(())
        })
    }

    #[inline(always)]
    fn plain_operand(&mut self, operand: Register) -> Option<ManuallyDrop<Value>> {
        self.at(operand).is_plain().then(|| self.operand(operand, false))
    }

    #[inline(always)]
    pub fn update_field(&mut self, operator: Operator, root: Register, hint: Hint, operand: Register) -> Option<()> {
        let operand = self.plain_operand(operand)?;
        update_number(self.hinted_field(root, hint, 0)?, operator, &operand)
    }

    #[inline(always)]
    pub fn update(&mut self, operator: Operator, root: Register, steps: &[Step], operand: Register) -> Option<()> {
        let operand = self.plain_operand(operand)?;
        update_number(self.lent().target(root, steps, 0)?, operator, &operand)
    }

    #[inline(always)]
    pub fn update_capture(&mut self, meter: &Meter, operator: Operator, capture: u16, operand: Register) -> Option<()> {
        let cell = self.capture(capture)?;
        let number = ManuallyDrop::new(cell.number()?);
        let result = ManuallyDrop::new(match operator {
            Operator::Add => numbers::apply(Operator::Add, &number, self.at(operand))?,
            Operator::Subtract => numbers::apply(Operator::Subtract, &number, self.at(operand))?,
            _ => return None,
        });
        meter.writes.prepare(cell);
        cell.replace_number(&result)
    }
}

/// The array in `target`, which has to be one.
#[inline(always)]
pub fn as_array_mut(target: &mut Value) -> Option<&mut Array> {
    if let Value::Array(items) = target { Some(items) } else { None }
}
