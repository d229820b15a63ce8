//! Calls to a script's functions and closures.

use std::sync::Arc;

use super::quick::WINDOW;
use super::{Frame, Machine, NONE, Receiver};
use crate::diagnostic::with_help;
use crate::meter::MOST_RUNS;
use crate::program::Program;
use crate::value::{Closure, Code};
use crate::{Fault, File, Outcome, Value};

/// Rust's stack that may be needed between two nested calls: by the host's functions, and to walk a deep value.
pub(crate) const RED_ZONE: usize = if cfg!(debug_assertions) { 1 << 20 } else { 512 << 10 };
pub(super) const STACK_SEGMENT: usize = 8 << 20;

/// A call that is about to start. Its arguments are in the registers from `base` on.
#[derive(Clone, Copy)]
pub struct Entry {
    pub function: u32,
    pub base: usize,
    /// The first of the registers that are the call's to clear.
    pub start: usize,
    pub closure: Option<usize>,
    pub this: Option<This>,
    pub sees_caller: bool,
}

#[derive(Clone, Copy)]
pub struct This {
    pub slot: usize,
    pub is_constant: bool,
}

impl Entry {
    #[inline(always)]
    pub fn plain(function: u32, base: usize) -> Self {
        Self { function, base, start: base, closure: None, this: None, sees_caller: false }
    }
}

pub fn stale() -> Fault {
    let help = "a closure ends when its pack reloads; hand over a new one in `world.ready`";
    with_help("this closure's pack has been reloaded or removed", help).into()
}

impl Closure {
    /// Its file, while that is loaded.
    #[inline(always)]
    pub(crate) fn live_file(&self) -> Outcome<Arc<File>> {
        self.file.upgrade().filter(|file| !file.owner.is_retired()).ok_or_else(stale)
    }

    /// The function to run, if it is `file`'s own and takes this many arguments as they are.
    #[inline(always)]
    pub(super) fn direct_function(&self, file: &Arc<File>, count: usize) -> Option<u32> {
        let Code::Function(index) = self.code else { return None };
        let is_direct = std::ptr::eq(self.file.as_ptr(), Arc::as_ptr(file)) && self.curried == 0;
        (is_direct && usize::from(file.program.function(index).params) == count).then_some(index)
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn push_frame(&mut self, program: &Program, entry: Entry, result: u32) -> Outcome<()> {
        let function = program.function(entry.function);
        if self.stack.frames.len() >= self.meter.limits.call_depth {
            return Err(self.meter.too_many_calls());
        } else if MOST_RUNS.is_some_and(|most| self.meter.runs.get() >= most) {
            return Err(self.meter.too_many_runs());
        }
        self.meter.work(function.steps.into())?;
        self.grow_to(entry.base + usize::from(function.registers).max(WINDOW))?;
        self.stack.frames.push(Frame {
            start: entry.start as u32,
            result,
            closure: entry.closure.map_or(NONE, |slot| slot as u32),
            this: entry.this.map_or(NONE, |this| this.slot as u32),
            writable_this: entry.this.filter(|this| !this.is_constant).map_or(NONE, |this| this.slot as u32),
            sees_caller: entry.sees_caller,
            ..Frame::new(entry.function, function, entry.base as u32)
        });
        Ok(())
    }

    /// Runs a function of `file` to its end, for Rust code that is at work for `caller`.
    #[inline]
    pub fn call(&mut self, caller: Option<&Arc<File>>, file: &Arc<File>, entry: Entry) -> Outcome {
        let index = self.stack.frames.len();
        let mut is_followed = false;
        if let Some(caller) = caller.filter(|caller| !Arc::ptr_eq(&caller.pack, &file.pack)) {
            is_followed = self.environment.admit_call_across(caller, file, entry.function)?;
        }
        self.push_frame(&file.program, entry, NONE)?;
        let result = self.engine.platform.with_stack(RED_ZONE, STACK_SEGMENT, || match caller {
            Some(caller) if Arc::ptr_eq(caller, file) => self.run(file),
            _ => self.meter.within(file, index, self.is_loading(), || self.run(file)),
        });
        if let Some(caller) = caller.filter(|_| is_followed && result.is_ok()) {
            self.environment.note_success_across(caller, file, entry.function);
        }
        result
    }

    /// Runs Rust code with enough of Rust's stack for it to [call a function](Self::call_again).
    pub fn with_stack_for_calls<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.engine.platform.with_stack(RED_ZONE, STACK_SEGMENT, || run(self))
    }

    /// The usual case of a call from the running game: the function is known and takes its argument as it
    /// is, and the caller has seen to Rust's stack.
    #[inline(always)]
    pub fn call_from_rust(
        &mut self,
        closure: &Arc<Closure>,
        function: u32,
        argument: Option<&Value>,
        result: &mut Value,
    ) -> Outcome<()> {
        let (file, slot, index) = (closure.live_file()?, self.stack.first_free(), self.stack.frames.len());
        argument.map_or(Ok(()), |argument| self.meter.receive(argument))?;
        let entry = Entry { start: slot, closure: Some(slot), ..Entry::plain(function, slot + 1) };
        self.push_frame(&file.program, entry, NONE)?;
        if !closure.cells.is_empty() {
            self.at_mut(slot).set(Value::Closure(closure.clone()));
        }
        match argument {
            Some(Value::Map(payload)) => self.at_mut(slot + 1).set(Value::Map(payload.clone())),
            Some(other) => self.at_mut(slot + 1).set(other.clone()),
            None => {}
        }
        self.meter.within(&file, index, false, || self.run_into(&file, result))
    }

    /// A load has to check a closure's variables first.
    #[inline(always)]
    pub fn direct_function(&self, file: &Arc<File>, slot: usize, count: usize) -> Option<u32> {
        let Value::Closure(closure) = self.at(slot) else { return None };
        closure.direct_function(file, count).filter(|_| closure.cells.is_empty() || !self.is_loading())
    }

    /// Calls the closure in `slot` with `count` arguments from `first`, which have nothing in use above them.
    /// `None` if it does not take those. They are then as they were.
    #[inline]
    pub fn try_closure(
        &mut self,
        caller: &Arc<File>,
        slot: usize,
        this: Option<This>,
        (first, count): (usize, usize),
    ) -> Outcome<Option<Value>> {
        match self.direct_function(caller, slot, count) {
            Some(function) => {
                let entry = Entry { closure: Some(slot), this, ..Entry::plain(function, first) };
                self.call(Some(caller), caller, entry).map(Some)
            }
            None => self.try_any_closure(Some(caller), slot, this, (first, count)),
        }
    }

    pub fn try_any_closure(
        &mut self,
        caller: Option<&Arc<File>>,
        slot: usize,
        this: Option<This>,
        (first, count): (usize, usize),
    ) -> Outcome<Option<Value>> {
        if self.is_loading() {
            self.switch_to_copies(slot);
        }
        if count == 1 && matches!(self.at(slot), Value::Closure(closure) if closure.ignores_spare_argument) {
            self.at_mut(first).set(Value::Unit);
            return self.try_any_closure(caller, slot, this, (first, 0));
        }
        let Value::Closure(closure) = self.at(slot) else { return Ok(None) };
        let (file, code) = (closure.live_file()?, closure.code.clone());
        self.keep_load_apart(closure, &file)?;
        let call = |machine: &mut Self, first: usize, count: usize| {
            let name = match &code {
                Code::Function(index) if usize::from(file.program.function(*index).params) == count => {
                    let entry = Entry { closure: Some(slot), this, ..Entry::plain(*index, first) };
                    return machine.call(caller, &file, entry).map(Some);
                }
                Code::Function(index) => &file.program.function(*index).name,
                Code::Named(name) => name,
            };
            machine
                .engine
                .platform
                .with_stack(RED_ZONE, STACK_SEGMENT, || machine.try_named(caller, &file, name, this, (first, count)))
        };
        if closure.curried == 0 {
            return call(self, first, count);
        }
        self.meter.work(closure.curried)?;
        let curried = closure.curried().iter().map(|cell| cell.get().unwrap_or_default());
        let all = Vec::from_iter(curried.chain(self.values(first, count).iter().cloned()));
        let count = all.len();
        self.with_registers(count, |machine, first| {
            all.into_iter().zip(first..).for_each(|(value, slot)| machine.at_mut(slot).set(value));
            call(machine, first, count)
        })
    }

    #[cold]
    fn switch_to_copies(&mut self, slot: usize) {
        if let (Some(replay), Value::Closure(closure)) = (self.environment.replay(), self.at(slot))
            && let Some(copy) = replay.on_copies(closure)
        {
            self.at_mut(slot).set(Value::Closure(copy));
        }
    }

    /// A load may not touch the variables of code that is already running, or a failed reload would leave a trace.
    fn keep_load_apart(&self, closure: &Closure, file: &File) -> Outcome<()> {
        let (Some(load), Code::Function(index)) = (self.loading, &closure.code) else { return Ok(()) };
        if std::ptr::eq(closure.born.as_ptr(), Arc::as_ptr(load)) {
            return Ok(());
        }
        let mut captures = file.program.function(*index).captures.iter().zip(&closure.cells);
        let Some((variable, _)) = captures.find(|(_, cell)| !cell.is_constant && !cell.contents().is_handle()) else {
            return Ok(());
        };
        let (name, path) = (&variable.name, file.path());
        let message = format!("this closure captures `let {name}` in {path}, so it cannot be called while loading");
        Err(with_help(message, "call it from a handler, or have that pack collect things by declaring a `kind`").into())
    }

    /// Calls whatever `name` means in `file`: with `this`, as a method.
    fn try_named(
        &mut self,
        caller: Option<&Arc<File>>,
        file: &Arc<File>,
        name: &rhai::ImmutableString,
        this: Option<This>,
        (first, count): (usize, usize),
    ) -> Outcome<Option<Value>> {
        let fitting = file.program.named(name).iter().copied();
        let fitting = fitting.filter(|index| usize::from(file.program.function(*index).params) == count);
        let typed =
            this.and_then(|this| fitting.clone().find(|index| self.is_method_of(file, *index, self.at(this.slot))));
        if let Some(function) = typed.or_else(|| file.program.find(name, count)) {
            return self.call(caller, file, Entry { this, ..Entry::plain(function, first) }).map(Some);
        }
        let all = count + usize::from(this.is_some());
        self.with_registers(all, |machine, copies| {
            for (from, to) in this.map(|this| this.slot).into_iter().chain(first..first + count).zip(copies..) {
                let value = machine.at(from).clone();
                machine.at_mut(to).set(value);
            }
            let Some(native) = machine.find_named(file, name, machine.values(copies, all)) else { return Ok(None) };
            let changes = this.filter(|_| native.may_change(machine.at(copies)));
            let receiver = Receiver { is_constant: this.is_some_and(|this| this.is_constant), levels: 0 };
            let (meter, index, is_load) = (machine.meter, machine.stack.frames.len(), machine.is_loading());
            let result = meter.within(file, index, is_load, || machine.call_native(file, native, copies, receiver));
            // It has no frame, which would show whose it is.
            let is_anothers = caller.is_some_and(|caller| caller.pack != file.pack);
            let result = result.map_err(|fault| if is_anothers { fault.passed_on() } else { fault })?;
            if let Some(this) = changes.filter(|this| !this.is_constant) {
                let changed = machine.at_mut(copies).take();
                machine.at_mut(this.slot).set(changed);
            }
            Ok(Some(result))
        })
    }

    /// Whether a function is declared for the type of this receiver, as in `fn int.double()`.
    pub(super) fn is_method_of(&self, file: &File, function: u32, receiver: &Value) -> bool {
        file.program.function(function).this_type.as_ref().is_some_and(|name| name == self.engine.type_of(receiver))
    }

    /// The error for a closure that does not take these arguments.
    pub fn misfit(&self, slot: usize, this: Option<This>, (first, count): (usize, usize)) -> Fault {
        let Value::Closure(closure) = self.at(slot) else { return self.mismatch("Fn", self.at(slot)) };
        let curried = closure.curried().iter().filter_map(|cell| cell.get());
        // A native function would have got the receiver as its first argument.
        let receiver = this.filter(|_| matches!(closure.code, Code::Named(_))).map(|this| self.at(this.slot).clone());
        let arguments = receiver.into_iter().chain(curried).chain(self.values(first, count).iter().cloned());
        self.not_found(&closure.name(), &Vec::from_iter(arguments))
    }
}
