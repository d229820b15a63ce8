//! The library's commonest functions, without a look-up or a call.

use std::mem::ManuallyDrop;

use super::paths::{as_array_mut, length};
use super::window::slot;
use super::{Context, Window};
use crate::library::{Leaf, Math};
use crate::machine::operators::SHORT_TEXT;
use crate::meter::ITEM_BYTES;
use crate::op::{Register, Shortcut};
use crate::program::{Method, Root};
use crate::{Array, Meter, Outcome, Value};

/// Searching a longer array takes long enough to be counted.
const FEW_ITEMS: usize = 16;

/// `key in within`
#[inline(always)]
fn contains(within: &Value, key: &Value) -> Option<bool> {
    match (within, key) {
        (Value::Map(map), Value::Text(name)) => Some(map.keys().find_text(name, SHORT_TEXT)?.is_some()),
        (Value::Array(items), _) if items.len() <= FEW_ITEMS => {
            for item in items.iter() {
                let is_it = match (item, key) {
                    (Value::Int(item), Value::Int(key)) => item == key,
                    (Value::Text(item), Value::Text(key)) => {
                        item.ptr_eq(key) || (key.len() <= SHORT_TEXT).then(|| item == key)?
                    }
                    _ => return None,
                };
                if is_it {
                    return Some(true);
                }
            }
            Some(false)
        }
        _ => None,
    }
}

/// `within.get(key)`
#[inline(always)]
fn get(within: &Value, key: &Value) -> Option<Value> {
    let part = match (within, key) {
        (Value::Array(items), Value::Int(index @ 0..)) => items.item(*index),
        (Value::Map(map), Value::Text(name)) => map.keys().find_text(name, SHORT_TEXT)?.map(|at| &map.values()[at]),
        _ => return None,
    };
    Some(part.map_or(Value::Unit, Value::copy))
}

#[inline(always)]
fn push_onto(context: &Context, target: &mut Value, value: &mut Value, depth: usize) -> Option<()> {
    let array = as_array_mut(target)?;
    match array.end_in_place(depth) {
        Some(items) => context.meter.try_spend(ITEM_BYTES).then(|| items.push(value.pass_on())),
        None => push_onto_a_draft(context.meter, array, value),
    }
}

/// For an array from a store, unless that takes a copy.
#[inline(never)]
fn push_onto_a_draft(meter: &Meter, array: &mut Array, value: &mut Value) -> Option<()> {
    let takes_a_copy = array.is_shared() && !array.has_a_spare();
    (!takes_a_copy && meter.try_spend(ITEM_BYTES)).then(|| array.push(value.pass_on()))
}

#[inline(never)]
fn receive_from_a_leaf(meter: &Meter, outcome: Outcome<()>, result: &mut Value) -> Option<()> {
    let Err(fault) = outcome.and_then(|()| meter.receive(result)) else { return Some(()) };
    result.let_go();
    meter.left_by_a_leaf.set(Some(fault));
    None
}

impl Window<'_, '_> {
    #[inline(always)]
    pub fn length(&mut self, to: Register, root: Register) -> Option<()> {
        let length = self.root(root)?.as_array()?.len();
        self.put(to, length.into());
        Some(())
    }

    #[inline(never)]
    pub fn push(mut self, context: &Context, root: Register, method: &Method) -> Option<()> {
        let steps = &*method.receiver.steps;
        self.store(
            context,
            (method.first, true),
            steps.len() + 1,
            #[inline(always)]
            |window, value, depth| {
                // An array that is there is one level deep already.
                let target = window.lent().target(root, steps, if depth == 0 { 0 } else { depth + 1 })?;
                push_onto(context, target, value, depth)
            },
        )
    }

    #[inline(never)]
    pub fn math(mut self, math: Math, to: Register, first: Register) -> Option<()> {
        let (first, rest) = self.registers[slot(first)..].split_first()?;
        let result = math.apply(first, rest)?;
        self.put(to, result);
        Some(())
    }

    /// `to = leaf(first, …)`. It also gives up if that fails, and then leaves the fault with the meter.
    #[inline(never)]
    pub fn call_leaf(
        mut self,
        context: &Context,
        leaf: &Leaf,
        (to, first, count): (Register, Register, u16),
    ) -> Option<()> {
        // A profiler is told of the host's functions.
        if context.meter.is_anything_due() || context.meter.is_watched() {
            return None;
        }
        let arguments = self.registers[slot(first)..].get_mut(..count.into())?;
        let mut result = ManuallyDrop::new(Value::Unit);
        match leaf(context.environment, context.file, arguments, &mut result)? {
            Ok(()) if result.is_plain() => {}
            outcome => receive_from_a_leaf(context.meter, outcome, &mut result)?,
        }
        arguments.iter_mut().for_each(Value::let_go);
        self.put_result(to, result.pass_on());
        Some(())
    }

    #[inline(never)]
    pub fn contains(mut self, to: Register, first: Register) -> Option<()> {
        let is_there = contains(self.at(first), self.at(first + 1))?;
        self.at_mut(first).let_go();
        self.at_mut(first + 1).let_go();
        self.put(to, is_there.into());
        Some(())
    }

    #[inline(never)]
    pub fn method(mut self, context: &Context, shortcut: Shortcut, method: &Method, to: Register) -> Option<()> {
        let (meter, path) = (context.meter, &method.receiver);
        let whole = (path, &*path.steps);
        let result = match shortcut {
            Shortcut::Push => {
                let push = |window: &mut Self, value: &mut Value, depth: usize| {
                    window.write(meter, whole, depth + 1, |target| push_onto(context, target, value, depth))
                };
                self.store(context, (method.first, true), path.steps.len() + 1, push).map(Value::from)?
            }
            Shortcut::Pop => self.write(meter, whole, 0, |it| as_array_mut(it)?.pop_in_place())?,
            Shortcut::Shift => self.write(meter, whole, 0, |it| as_array_mut(it)?.shift_in_place())?,
            _ => self.read(
                context,
                (path.root, &path.steps),
                #[inline(always)]
                |receiver| self.ask(context, shortcut, method, receiver),
            )?,
        };
        let result = ManuallyDrop::new(result);
        if matches!(shortcut, Shortcut::Contains | Shortcut::Get) {
            self.at_mut(method.first).let_go();
        }
        if let Root::Temporary(root) = path.root {
            self.at_mut(root).let_go();
        }
        self.put_result(to, ManuallyDrop::into_inner(result));
        Some(())
    }

    /// The methods that only read.
    #[inline(always)]
    fn ask(&self, context: &Context, shortcut: Shortcut, method: &Method, receiver: &Value) -> Option<Value> {
        match (shortcut, receiver) {
            // A map may hold a closure under any method's name.
            (_, Value::Map(map)) if map.keys().may_hold(&method.field.key) && map.field(&method.field).is_some() => {
                None
            }
            (Shortcut::Len, Value::Map(map)) => Some(map.len().into()),
            (Shortcut::Len, _) => length(context.meter, receiver).map(Value::from),
            (Shortcut::IsEmpty, Value::Map(map)) => Some(map.is_empty().into()),
            (Shortcut::IsEmpty, Value::Array(items)) => Some(items.is_empty().into()),
            (Shortcut::IsEmpty, Value::Text(text)) => Some(text.is_empty().into()),
            (Shortcut::Contains, _) => contains(receiver, self.at(method.first)).map(Value::from),
            (Shortcut::Get, _) => get(receiver, self.at(method.first)),
            (Shortcut::Math, _) => method.native.math?.apply(receiver, &self.registers[slot(method.first)..]),
            _ => None,
        }
    }
}
