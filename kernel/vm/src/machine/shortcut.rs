//! The usual cases of a method call, which need none of [`method`](super::Machine::method)'s choosing.
//! Each function gives up, having changed nothing, if it meets anything else.

use std::sync::Arc;

use super::place::{Location, Storage};
use super::window::{self, Window};
use super::{Entry, Here, Machine, NONE, This};
use crate::op::{NOWHERE, Register, Shortcut};
use crate::program::{Method, Path, Root, Style, ThisUse};
use crate::{File, Meter, Outcome, Value};

/// Carries out one of the library's methods.
#[inline(never)]
pub fn apply(
    mut window: Window,
    file: &File,
    meter: &Meter,
    shortcut: Shortcut,
    method: &Method,
    to: Register,
) -> Option<()> {
    let path = &method.receiver;
    let result = match shortcut {
        Shortcut::Push => window.push(meter, path, method.first).map(Value::from)?,
        Shortcut::Len => window.read(file, path, window::length)?.into(),
        Shortcut::Contains => {
            // A map may hold a closure under any method's name.
            let has_method = |within: &Value| within.as_map().is_some_and(|map| map.field(&method.field).is_some());
            let look =
                |within: &Value| window::contains(within, window.at(method.first)).filter(|_| !has_method(within));
            window.read(file, path, look)?.into()
        }
        Shortcut::Math => {
            let (math, second) = (method.native.math?, window.registers.get(usize::from(method.first)));
            window.read(file, path, |first| math.apply(first, second))?
        }
        Shortcut::None | Shortcut::Call | Shortcut::Script | Shortcut::Curry => return None,
    };
    if let Root::Temporary(root) = path.root {
        window.put(root, Value::Unit);
    }
    if to != NOWHERE {
        window.put(to, result);
    }
    Some(())
}

impl Machine<'_> {
    /// Calls a closure or a method of this file, or has the main loop go on with it. `false` if it gives up.
    #[inline(never)]
    pub(super) fn call_quickly(
        &mut self,
        file: &Arc<File>,
        method: &Method,
        shortcut: Shortcut,
        to: Register,
    ) -> Outcome<bool> {
        if method.style != Style::Method || self.is_loading() {
            return Ok(false);
        }
        let frame = self.stack.frames.last().expect("a frame is running");
        let result = if to == NOWHERE { NONE } else { frame.base + u32::from(to) };
        let (below, registers) = self.stack.registers.split_at_mut(frame.base as usize);
        let window = Window { below, registers, frame };
        let prepared = match shortcut {
            Shortcut::Call => prepare_closure(window, file, method),
            _ => prepare_method(window, self.meter, file, method),
        };
        match prepared {
            None => return Ok(false),
            Some(Prepared { entry, lender: None }) => self.push_frame(&file.program, entry, result)?,
            Some(Prepared { entry, lender: Some(slot) }) => {
                let here = Here { file, frame: *frame };
                let result = self.call(Some(file), file, Entry { start: entry.base, ..entry });
                let part = self.at_mut(entry.base - 1).take();
                self.at_mut(entry.start).set(Value::Unit);
                let location = Location { storage: Storage::Stack(slot), is_constant: false };
                let result = self.give_back(&here, &location, &method.receiver.steps, part).and(result)?;
                self.put(&here, to, result);
            }
        }
        Ok(true)
    }
}

/// A call whose closure and receiver are in their registers.
struct Prepared {
    entry: Entry,
    /// The slot of the variable that has lent a part of itself as the receiver.
    lender: Option<usize>,
}

#[inline(always)]
fn prepare_closure(mut window: Window, file: &Arc<File>, method: &Method) -> Option<Prepared> {
    let in_place = slot_of_root(&window, &method.receiver)?.filter(|_| method.receiver.steps.is_empty());
    let (function, copy) = window.read(file, &method.receiver, |receiver| {
        let Value::Closure(closure) = receiver else { return None };
        let function = closure.direct_function(file, method.count.into())?;
        // A running closure is only looked at for its variables.
        Some((function, (in_place.is_none() && !closure.cells.is_empty()).then(|| closure.clone())))
    })?;
    if let Some(closure) = copy {
        window.put(method.first - 1, Value::Closure(closure));
    }
    let first = window.below.len() + usize::from(method.first);
    let entry =
        Entry { start: first - 2, closure: Some(in_place.unwrap_or(first - 1)), ..Entry::plain(function, first) };
    Some(Prepared { entry, lender: None })
}

#[inline(always)]
fn prepare_method(mut window: Window, meter: &Meter, file: &Arc<File>, method: &Method) -> Option<Prepared> {
    let (path, root) = (&method.receiver, slot_of_root(&window, &method.receiver)?);
    let in_place = root.filter(|_| path.steps.is_empty());
    let (index, held, mut receiver) = window.read(file, path, |receiver| {
        let (index, held) = match receiver.as_map().and_then(|map| map.field(&method.field)) {
            Some(Value::Closure(closure)) => (closure.direct_function(file, method.count.into())?, Some(closure)),
            _ => (*method.functions.first()?, None),
        };
        let function = file.program.function(index);
        if function.this_type.is_some() || receiver.is_unit() {
            return None;
        }
        let takes_a_copy = in_place.is_none() && function.this_use != ThisUse::MayWrite;
        Some((index, held.filter(|it| !it.cells.is_empty()).cloned(), takes_a_copy.then(|| receiver.copy())))
    })?;
    let mut lender = None;
    if in_place.is_none() && receiver.is_none() {
        lender = Some(root?);
        receiver = Some(window.take_part(meter, path)?);
    }
    if let Some(closure) = held {
        window.put(method.first - 2, Value::Closure(closure));
    }
    if let Some(receiver) = receiver {
        window.put(method.first - 1, receiver);
    }
    let first = window.below.len() + usize::from(method.first);
    let is_constant = if matches!(path.root, Root::This) { window.frame.this_is_constant } else { path.is_constant };
    let this = Some(This { slot: in_place.unwrap_or(first - 1), is_constant });
    let entry = Entry { start: first - 2, closure: Some(first - 2), this, ..Entry::plain(index, first) };
    Some(Prepared { entry, lender })
}

/// `Some(None)` for a variable that is not in a register of its own.
#[inline(always)]
fn slot_of_root(window: &Window, path: &Path) -> Option<Option<usize>> {
    Some(match path.root {
        Root::Temporary(_) => return None,
        Root::Register(register) => Some(window.below.len() + usize::from(register)),
        Root::This if window.frame.this != NONE => Some(window.frame.this as usize),
        _ => None,
    })
}
