//! Opening and leaving calls to the functions of the running file.
//!
//! A function here that gives a frame has paid for the call, and has put its closure and its receiver in their
//! registers. One that gives `None` has changed nothing.

use std::mem::ManuallyDrop;

use super::paths::{Indexes, walk, walk_mut};
use super::{Context, Surroundings, THIS, WINDOW, Window};
use crate::Value;
use crate::machine::{Frame, NONE};
use crate::op::{NOWHERE, Register, Shortcut};
use crate::program::{Function, Method, Root, ThisUse};

/// So many registers are asked at once whether any holds something.
const AT_ONCE: usize = 8;

/// A call that there is room and fuel for.
#[derive(Clone, Copy)]
struct Callee<'a> {
    index: u32,
    function: &'a Function,
    base: u32,
    result: u32,
}

/// A call's `to`, `first` and `count`.
type Site = (Register, Register, u16);

/// The indexes of a method's function and of the method, and its `to`.
type MethodSite = (u32, u32, Register);

/// What a call needs to know of the stack.
#[derive(Clone, Copy)]
pub struct Room {
    pub frames: usize,
    pub registers: usize,
}

impl Callee<'_> {
    #[inline(always)]
    fn open(self, context: &Context) -> Frame {
        context.meter.burn(self.function.steps.into());
        Frame { result: self.result, ..Frame::new(self.index, self.function, self.base) }
    }

    /// With a copy of the receiver in the register before the arguments.
    #[inline(always)]
    fn open_on_copy(self, context: &Context) -> Frame {
        Frame { start: self.base - 1, this: self.base - 1, ..self.open(context) }
    }
}

/// Whether a function of the file is what `method` means on this receiver.
#[inline(always)]
fn takes_functions(receiver: &Value, method: &Method) -> bool {
    match receiver {
        Value::Map(map) => !map.keys().may_hold(&method.field.key) || map.field(&method.field).is_none(),
        other => !other.is_unit(),
    }
}

impl Window<'_, '_> {
    /// The function has to fit a window.
    #[inline(always)]
    fn callee<'c>(
        &self,
        context: &Context<'c>,
        room: Room,
        index: u32,
        to: Register,
        first: Register,
    ) -> Option<Callee<'c>> {
        let (function, own) = (context.functions.get(index as usize)?, self.around.below.len() as u32);
        let base = own + u32::from(first);
        let has_room = room.frames < context.most_frames && base as usize + WINDOW <= room.registers;
        // `NOWHERE` is far above `base`, and so stands for no result.
        let callee = Callee { index, function, base, result: own + u32::from(to) };
        (has_room && context.meter.has_fuel_for(function.steps.into())).then_some(callee)
    }

    #[inline(always)]
    pub fn call(&self, context: &Context, room: Room, function: u32, to: Register, first: Register) -> Option<Frame> {
        Some(self.callee(context, room, function, to, first)?.open(context))
    }

    #[inline(always)]
    fn on_variable(&self, frame: Frame, root: Register, method: &Method) -> Frame {
        let own = self.around.frame;
        let (this, writable_this) = match root {
            THIS => (own.this, own.writable_this),
            _ => (own.base + u32::from(root), own.base + u32::from(root)),
        };
        Frame { this, writable_this, this_dies_with_a_fault: self.around.frame.loses_with_a_fault(method), ..frame }
    }

    #[inline(always)]
    pub fn call_on_variable(
        &self,
        context: &Context,
        room: Room,
        root: Register,
        (function, index, to): MethodSite,
    ) -> Option<Frame> {
        let method = &context.code.methods[index as usize];
        let callee = self.callee(context, room, function, to, method.first)?;
        takes_functions(self.root(root)?, method).then_some(())?;
        Some(self.on_variable(callee.open(context), root, method))
    }

    #[inline(always)]
    pub fn call_on_copy(
        &mut self,
        context: &Context,
        room: Room,
        root: Register,
        (function, index, to): MethodSite,
    ) -> Option<Frame> {
        let method = &context.code.methods[index as usize];
        let callee = self.callee(context, room, function, to, method.first)?;
        let receiver = walk(self.root(root)?, &method.receiver.steps, self.registers)?;
        takes_functions(receiver, method).then_some(())?;
        self.put(method.first - 1, receiver.copy());
        Some(callee.open_on_copy(context))
    }

    #[inline(always)]
    pub fn call_on_loan(
        &mut self,
        context: &Context,
        room: Room,
        root: Register,
        (function, index, to): MethodSite,
    ) -> Option<Frame> {
        let method = &context.code.methods[index as usize];
        let callee = self.callee(context, room, function, to, method.first)?;
        let part = self.lent().target(root, &method.receiver.steps, 0)?;
        takes_functions(part, method).then_some(())?;
        let part = part.pass_on();
        self.put(method.first - 1, part);
        let (frame, this_dies_with_a_fault) =
            (callee.open_on_copy(context), self.around.frame.loses_with_a_fault(method));
        Some(Frame { writable_this: frame.this, loan: index, this_dies_with_a_fault, ..frame })
    }

    /// `closure.call(…)`, where the closure is in a register.
    #[inline(always)]
    pub fn call_variable(
        &self,
        context: &Context,
        room: Room,
        closure: Register,
        (to, first, count): Site,
    ) -> Option<Frame> {
        let callee = self.callee(context, room, direct_function(context, self.at(closure), count)?, to, first)?;
        Some(Frame { closure: self.around.frame.base + u32::from(closure), ..callee.open(context) })
    }

    #[inline(always)]
    pub fn call_capture(
        &mut self,
        context: &Context,
        room: Room,
        capture: u16,
        (to, first, count): Site,
    ) -> Option<Frame> {
        let held = self.capture(capture)?.lock()?;
        let callee = self.callee(context, room, direct_function(context, &held, count)?, to, first)?;
        let Value::Closure(closure) = &*held else { return None };
        let closure = (!closure.cells.is_empty()).then(|| closure.clone());
        drop(held);
        let Some(closure) = closure else { return Some(callee.open(context)) };
        self.put(first - 1, Value::Closure(closure));
        Some(Frame { start: callee.base - 1, closure: callee.base - 1, ..callee.open(context) })
    }

    /// `path.call(…)`
    #[inline(always)]
    fn call_closure(&mut self, context: &Context, room: Room, method: &Method, to: Register) -> Option<Frame> {
        let path = &method.receiver;
        let called = self.read(
            context,
            (path.root, &path.steps),
            #[inline(always)]
            |receiver| {
                let Value::Closure(closure) = receiver else { return Some(None) };
                let callee =
                    self.callee(context, room, direct_function(context, receiver, method.count)?, to, method.first)?;
                // A running closure is only looked at for its variables.
                Some(Some((callee, (!closure.cells.is_empty()).then(|| closure.clone()))))
            },
        )?;
        if let Some((callee, closure)) = called {
            closure.into_iter().for_each(|closure| self.put(method.first - 1, Value::Closure(closure)));
            return Some(Frame { start: callee.base - 1, closure: callee.base - 1, ..callee.open(context) });
        }
        // In `value.call(closure, …)`, the value is `this`.
        let root = whole_variable(method).filter(|root| self.root(*root).is_some_and(|it| !it.is_unit()))?;
        let function = direct_function(context, self.at(method.first), method.count.checked_sub(1)?)?;
        let frame = self.callee(context, room, function, to, method.first + 1)?.open(context);
        Some(self.on_variable(Frame { start: frame.base - 1, closure: frame.base - 1, ..frame }, root, method))
    }

    /// A closure in a map, or a function of the file on a variable that closures share.
    #[inline(always)]
    fn call_any_method(&mut self, context: &Context, room: Room, index: u32, to: Register) -> Option<Frame> {
        let method = &context.code.methods[index as usize];
        let (path, whole) = (&method.receiver, whole_variable(method));
        let is_temporary = matches!(path.root, Root::Temporary(_));
        let (callee, closure, copy) = self.read(
            context,
            (path.root, &path.steps),
            #[inline(always)]
            |receiver| {
                let (function, closure) = match receiver.as_map().and_then(|map| map.field(&method.field)) {
                    Some(held @ Value::Closure(closure)) => {
                        (direct_function(context, held, method.count)?, Some(closure))
                    }
                    _ => (*method.functions.first()?, None),
                };
                let callee = self.callee(context, room, function, to, method.first)?;
                let Function { this_type, this_use, registers, .. } = callee.function;
                if this_type.is_some() || receiver.is_unit() || usize::from(*registers) > WINDOW {
                    return None;
                }
                let copy = (whole.is_none() && (is_temporary || *this_use != ThisUse::MayWrite))
                    .then(|| ManuallyDrop::new(receiver.copy()));
                Some((callee, closure.filter(|it| !it.cells.is_empty()).cloned(), copy))
            },
        )?;
        let frame = match (whole, copy) {
            (Some(root), _) => self.on_variable(callee.open(context), root, method),
            (_, Some(copy)) => {
                self.put(method.first - 1, ManuallyDrop::into_inner(copy));
                let frame = callee.open_on_copy(context);
                // Nobody else has a result, so the method may do as it likes with that.
                if is_temporary {
                    Frame { writable_this: frame.this, this_dies_with_a_fault: true, ..frame }
                } else {
                    frame
                }
            }
            (None, None) => {
                let part = self.write(context.meter, (path, &path.steps), 0, |part| Some(part.take()))?;
                self.put(method.first - 1, part);
                self.cell(path.root).into_iter().for_each(|cell| cell.mark_as_lent());
                Frame { writable_this: callee.base - 1, loan: index, ..callee.open_on_copy(context) }
            }
        };
        let Some(closure) = closure else { return Some(frame) };
        self.put(method.first - 2, Value::Closure(closure));
        Some(Frame { start: callee.base - 2, closure: callee.base - 2, ..frame })
    }

    /// Puts the receiver of a method that is returning back where it came from.
    #[inline(always)]
    fn give_back(&mut self, context: &Context, method: &Method) -> Option<()> {
        let (path, part) = (&method.receiver, (method.first - 1, true));
        match path.root {
            Root::Register(root) => self.set(context, root, &path.steps, part),
            Root::This => self.set(context, THIS, &path.steps, part),
            _ => self.store(context, part, path.steps.len(), |window, part, depth| {
                let cell = window.cell(path.root)?;
                if path.steps.is_empty() {
                    cell.set(part.take());
                } else {
                    let indexes = Indexes::in_all(window.registers);
                    walk_mut(&mut cell.give_back(), &path.steps, indexes, depth)?.set(part.take());
                }
                Some(())
            }),
        }
    }

    /// Ends a call from Rust, and leaves the value of the register `from` in its first.
    #[inline(always)]
    pub fn leave_to_rust(&mut self, from: Register) {
        let result = if from == NOWHERE { ManuallyDrop::new(Value::Unit) } else { self.operand(from, true) };
        self.let_go();
        self.put(0, ManuallyDrop::into_inner(result));
    }

    /// Hands the register `from` to the caller, and lets go of all that the call holds.
    #[inline(always)]
    pub fn leave(&mut self, from: Register) {
        let frame = self.around.frame;
        if let Some(register) = self.around.below.get_mut(frame.result as usize) {
            match &mut self.registers[super::window::slot(from)] {
                _ if from == NOWHERE => register.set(Value::Unit),
                Value::Int(number) => register.set(Value::Int(*number)),
                result => register.set(result.pass_on()),
            }
        }
        self.let_go();
    }

    #[inline(always)]
    fn let_go(&mut self) {
        let frame = self.around.frame;
        if frame.start != frame.base {
            self.around.below[frame.start as usize..].iter_mut().for_each(Value::let_go);
        }
        let (first, rest) = self.registers.split_first_chunk_mut::<AT_ONCE>().expect("a window is larger");
        if first.iter().fold(false, |so_far, register| so_far | !register.is_plain()) {
            first.iter_mut().for_each(Value::let_go);
        }
        if let more @ 1.. = ((frame.end - frame.base) as usize).saturating_sub(AT_ONCE) {
            let_go_of(&mut rest[..more]);
        }
    }
}

#[inline(never)]
fn let_go_of(registers: &mut [Value]) {
    registers.iter_mut().for_each(Value::let_go);
}

/// A load has to check a closure's variables first.
#[inline(always)]
fn direct_function(context: &Context, closure: &Value, count: u16) -> Option<u32> {
    let (Value::Closure(closure), false) = (closure, context.is_loading) else { return None };
    let index = closure.direct_function(context.file, count.into())?;
    (usize::from(context.functions.get(index as usize)?.registers) <= WINDOW).then_some(index)
}

/// The root, if the receiver is all of a variable that a method can work on where it is.
#[inline(always)]
fn whole_variable(method: &Method) -> Option<Register> {
    match method.receiver.root {
        _ if !method.receiver.steps.is_empty() || method.receiver.is_constant => None,
        Root::Register(register) => Some(register),
        Root::This => Some(THIS),
        _ => None,
    }
}

/// Opens the call of a method that has no form of its own.
#[inline(never)]
pub fn call_any(
    context: &Context,
    stack: &mut [Value],
    frames: &mut Vec<Frame>,
    (method, shortcut): (u32, Shortcut),
    to: Register,
) -> Option<()> {
    let (room, frame) = (Room { frames: frames.len(), registers: stack.len() }, frames.last()?);
    let (mut around, registers) = Surroundings::of(stack, frame, frame.base);
    let (mut window, written) = (Window { registers, around: &mut around }, &context.code.methods[method as usize]);
    let callee = match shortcut {
        Shortcut::Call => window.call_closure(context, room, written, to)?,
        _ => window.call_any_method(context, room, method, to)?,
    };
    if let Root::Temporary(root) = written.receiver.root {
        window.at_mut(root).let_go();
    }
    frames.push(callee);
    Some(())
}

/// Gives the topmost call's receiver back to its caller's variable.
#[inline(never)]
pub fn end_loan(context: &Context, stack: &mut [Value], frames: &mut [Frame]) -> Option<()> {
    let [.., caller, frame] = frames else { return None };
    let (mut around, registers) = Surroundings::of(stack, caller, caller.base);
    Window { registers, around: &mut around }.give_back(context, &context.code.methods[frame.loan as usize])?;
    // Nothing is left before its arguments, unless that is a closure.
    (frame.loan, frame.start) = (NONE, if frame.closure == NONE { frame.base } else { frame.start });
    Some(())
}
