//! Method calls. What `value.name(…)` means depends on the value, and is the first of these that fits:
//! `call` and `curry`, a closure that a map holds under that name, a function of the file, a native one.

use std::sync::Arc;

use super::place::{Location, Storage};
use super::{Entry, Here, Machine, NONE, Receiver, This};
use crate::library::{Access, Native};
use crate::op::{Register, Shortcut};
use crate::program::{Method, Root, Style, ThisUse};
use crate::value::Code;
use crate::{FaultKind, File, Outcome, Value};

#[derive(Clone, Copy)]
enum Callee<'e> {
    Function(u32),
    /// The closure is in this slot.
    Closure {
        slot: usize,
        binds_this: bool,
    },
    Native(&'e Native),
}

/// A call whose callee has been chosen.
struct Chosen<'e> {
    callee: Callee<'e>,
    /// The slot of the first argument, and their number.
    arguments: (usize, usize),
    is_constant: bool,
}

impl<'e> Machine<'e> {
    pub(super) fn method(&mut self, here: &Here, index: u32, shortcut: Shortcut, to: Register) -> Outcome<()> {
        let method = &here.file.program.code.methods[index as usize];
        let (path, first) = (&method.receiver, here.slot(method.first));
        let (start, copy, end) = (first - 2, first - 1, first + usize::from(method.count));
        let location = self.locate(here, path)?;

        // A whole variable in a register is used where it is. Anything else is copied next to the arguments.
        let (mut receiver, mut can_be_lent, mut is_inside, mut is_absent) = (copy, false, false, false);
        match (&location.storage, path.root) {
            (Storage::Stack(slot), Root::Temporary(_)) if path.steps.is_empty() => {
                self.stack.registers.swap(*slot, copy)
            }
            (Storage::Stack(slot), _) if path.steps.is_empty() => receiver = *slot,
            _ => match self
                .read(here, &location, &path.steps)
                .map_err(|it| self.explain_path(here, path, &location, it))?
            {
                Some(found) => {
                    self.at_mut(copy).set(found.value);
                    (can_be_lent, is_inside) = (found.can_be_lent, found.can_be_lent || found.is_in_an_entity);
                }
                None => is_absent = true,
            },
        }
        let is_temporary = matches!(path.root, Root::Temporary(_));
        if let Root::Temporary(root) = path.root {
            self.put(here, root, Value::Unit);
        }
        if is_absent || method.is_optional && self.at(receiver).is_unit() {
            self.clear(start, end);
            let (to, after) = method.chain_end.unwrap_or((to, here.frame.pc));
            self.put(here, to, Value::Unit);
            self.jump(after);
            return Ok(());
        }
        if shortcut == Shortcut::Curry {
            let curried = self.curry(here.file, receiver, (first, end - first))?;
            self.clear(start, end);
            self.put(here, to, curried);
            return Ok(());
        }

        let (callee, arguments) = self.choose(here, method, shortcut, receiver)?;
        // In `push(list, 1)`, Rhai hands over a copy of a constant or of a captured variable.
        let is_on_copy = method.style != Style::Method && (location.is_constant || location.cell().is_some());
        let chosen = Chosen { callee, arguments, is_constant: location.is_constant && !is_on_copy };
        let access = match is_temporary || is_on_copy || location.is_constant {
            true => Access::Reads,
            false => self.access(here.file, &chosen, receiver),
        };

        let (is_in_place, is_lent) = (receiver != copy, receiver == copy && access == Access::Changes && can_be_lent);
        if is_lent {
            self.at_mut(copy).let_go();
        }
        // A script's own method comes here itself, if it writes.
        if is_lent || is_in_place && access == Access::Changes && matches!(callee, Callee::Native(_)) {
            self.prepare_to_change(here, &location, &path.steps);
        }
        if let Some(entry) = self.entry_in_file(here, method, &chosen, receiver)
            && (is_in_place || is_lent || access == Access::Reads)
        {
            self.push_frame(&here.file.program, entry, here.result_slot(to))?;
            return self.bind_receiver(here, &location, is_lent.then_some(index), method);
        }
        let result = if is_in_place || access == Access::Reads {
            self.invoke_on_variable(here, method, &chosen, receiver, access)
        } else if is_lent {
            self.invoke_on_loan(here, method, &chosen, &location)
        } else {
            self.invoke_and_assign(here, method, &chosen, is_inside)
        };
        self.clear(start, end);
        self.put(here, to, result?);
        Ok(())
    }

    /// Finishes the frame that has just been pushed for `method`. With `loan`, which is that one's index,
    /// it gets the receiver itself in place of a copy.
    fn bind_receiver(&mut self, here: &Here, location: &Location, loan: Option<u32>, method: &Method) -> Outcome<()> {
        if loan.is_some() {
            let copy = here.slot(method.first) - 1;
            self.at_mut(copy).set(Value::Unit);
            let part = self.lend(here, location, &method.receiver.steps)?;
            self.at_mut(copy).set(part);
        }
        let frame = self.stack.frames.last_mut().expect("a frame has been pushed");
        frame.loan = loan.unwrap_or(NONE);
        frame.this_dies_with_a_fault = here.frame.loses_with_a_fault(method);
        Ok(())
    }

    #[inline]
    fn choose<'f>(
        &mut self,
        here: &Here<'f>,
        method: &'f Method,
        shortcut: Shortcut,
        receiver: usize,
    ) -> Outcome<(Callee<'f>, (usize, usize))>
    where
        'e: 'f,
    {
        let (first, count) = (here.slot(method.first), usize::from(method.count));
        if shortcut == Shortcut::Call {
            return match (self.at(receiver), self.values(first, count)) {
                (Value::Closure(_), _) => Ok((Callee::Closure { slot: receiver, binds_this: false }, (first, count))),
                (_, [Value::Closure(_), ..]) if method.style == Style::Method => {
                    Ok((Callee::Closure { slot: first, binds_this: true }, (first + 1, count - 1)))
                }
                (_, [other, ..]) if method.style == Style::Method => {
                    Err(self.mismatch("Fn", other).at(method.argument_at))
                }
                (other, _) => Err(self.mismatch("Fn", other)),
            };
        }
        if let (Value::Map(map), Style::Method) = (self.at(receiver), method.style)
            && let Some(closure @ Value::Closure(_)) = map.field(&method.field)
        {
            let closure = closure.clone();
            self.at_mut(first - 2).set(closure);
            return Ok((Callee::Closure { slot: first - 2, binds_this: true }, (first, count)));
        }
        for &function in &method.functions {
            let is_untyped = here.file.program.function(function).this_type.is_none();
            if is_untyped || self.is_method_of(here.file, function, self.at(receiver)) {
                return Ok((Callee::Function(function), (first, count)));
            }
        }
        // A native function wants the receiver in line with the arguments. It is only there for the look-up.
        self.stack.registers.swap(receiver, first - 1);
        let all = self.values(first - 1, count + 1);
        let native =
            self.find_native(here.file, &method.native, all).ok_or_else(|| self.not_found(&method.native.name, all));
        self.stack.registers.swap(receiver, first - 1);
        match native {
            Ok(native) => Ok((Callee::Native(native), (first, count))),
            Err(fault) if self.at(receiver).is_unit() => Err(self.explain_method(here, method, fault)),
            Err(fault) => Err(fault),
        }
    }

    #[inline]
    fn access(&self, file: &Arc<File>, chosen: &Chosen, receiver: usize) -> Access {
        let writes = match chosen.callee {
            Callee::Function(function) => file.program.function(function).this_use == ThisUse::MayWrite,
            Callee::Closure { slot, binds_this } => binds_this && self.may_write_this(file, slot),
            Callee::Native(native) if native.access == Access::CallsBack => {
                return if self.may_write_this(file, chosen.arguments.0) { Access::CallsBack } else { Access::Reads };
            }
            Callee::Native(native) => native.may_change(self.at(receiver)),
        };
        if writes { Access::Changes } else { Access::Reads }
    }

    /// Whether the closure in `slot`, or the function that a string there names, may write to `this`.
    #[inline]
    pub fn may_write_this(&self, file: &Arc<File>, slot: usize) -> bool {
        let Value::Closure(closure) = self.at(slot) else { return true };
        let Code::Function(index) = closure.code else { return true };
        let writes = |file: &File| file.program.function(index).this_use == ThisUse::MayWrite;
        if std::ptr::eq(closure.file.as_ptr(), Arc::as_ptr(file)) {
            writes(file)
        } else {
            closure.file.upgrade().is_some_and(|file| writes(&file))
        }
    }

    /// The frame for a callee that the main loop can go straight on with.
    #[inline]
    fn entry_in_file(&self, here: &Here, method: &Method, chosen: &Chosen, receiver: usize) -> Option<Entry> {
        let ((first, count), this) = (chosen.arguments, This { slot: receiver, is_constant: chosen.is_constant });
        let (function, closure, this) = match chosen.callee {
            Callee::Function(function) => (function, None, Some(this)),
            Callee::Closure { slot, binds_this } => {
                (self.direct_function(here.file, slot, count)?, Some(slot), binds_this.then_some(this))
            }
            Callee::Native(_) => return None,
        };
        let (start, sees_caller) = (here.slot(method.first) - 2, method.style == Style::FunctionInScope);
        Some(Entry { function, base: first, start, closure, this, sees_caller })
    }

    /// The receiver is a whole variable, or is in line with the arguments already.
    #[inline]
    fn invoke_on_variable(
        &mut self,
        here: &Here,
        method: &Method,
        chosen: &Chosen,
        receiver: usize,
        access: Access,
    ) -> Outcome {
        let copy = here.slot(method.first) - 1;
        if receiver == copy || !matches!(chosen.callee, Callee::Native(_)) {
            return self.invoke(here, method, chosen, receiver);
        }
        if access == Access::Reads {
            let value = self.at(receiver).clone();
            self.at_mut(copy).set(value);
            return self.invoke(here, method, chosen, copy);
        }
        self.stack.registers.swap(receiver, copy);
        let result = self.invoke(here, method, chosen, copy);
        self.stack.registers.swap(receiver, copy);
        result
    }

    fn invoke_on_loan(&mut self, here: &Here, method: &Method, chosen: &Chosen, location: &Location) -> Outcome {
        let (copy, steps) = (here.slot(method.first) - 1, &method.receiver.steps);
        self.at_mut(copy).set(Value::Unit);
        let part = self.lend(here, location, steps)?;
        self.at_mut(copy).set(part);
        let result = self.invoke(here, method, chosen, copy);
        let part = self.at_mut(copy).take();
        self.give_back(here, location, steps, part).and(result)
    }

    /// Works on the copy, and writes it back. So a callback can still read the variable, as in
    /// `list.map(|| { this += list.len() })`, and a method can change a string's letter.
    fn invoke_and_assign(&mut self, here: &Here, method: &Method, chosen: &Chosen, is_inside: bool) -> Outcome {
        let copy = here.slot(method.first) - 1;
        let was_unit = self.at(copy).is_unit();
        let result = self.invoke(here, method, chosen, copy);
        if is_inside || !was_unit && matches!(chosen.callee, Callee::Native(_)) && result.is_ok() {
            let changed = self.at_mut(copy).take();
            match self.assign(here, &method.receiver, None, changed) {
                // What a getter has made up may have no setter.
                Err(fault) if is_inside || fault.kind() == FaultKind::Stopped => return Err(fault),
                _ => {}
            }
        }
        result
    }

    #[inline]
    fn invoke(&mut self, here: &Here, method: &Method, chosen: &Chosen, receiver: usize) -> Outcome {
        let (file, (first, count)) = (here.file, chosen.arguments);
        let this = This { slot: receiver, is_constant: chosen.is_constant };
        match chosen.callee {
            Callee::Function(function) => {
                self.call(Some(file), file, Entry { this: Some(this), ..Entry::plain(function, first) })
            }
            Callee::Closure { slot, binds_this } => {
                let result = self.try_closure(file, slot, binds_this.then_some(this), (first, count))?;
                result.ok_or_else(|| self.misfit(slot, binds_this.then_some(this), (first, count)))
            }
            Callee::Native(native) => {
                let receiver = Receiver { is_constant: chosen.is_constant, levels: method.receiver.steps.len() };
                self.call_native(file, native, first - 1, receiver)
            }
        }
    }

    /// Curried arguments are kept in cells too, so that they are measured and freed as captured variables are.
    fn curry(&mut self, file: &File, receiver: usize, (first, count): (usize, usize)) -> Outcome {
        let Value::Closure(closure) = self.at(receiver) else { return Err(self.mismatch("Fn", self.at(receiver))) };
        let mut closure = crate::value::Closure::clone(closure);
        self.meter.spend(closure.bytes());
        self.meter.burn(closure.cells.len() / 2);
        for argument in self.values(first, count) {
            closure.cells.push(self.new_cell(file, argument.clone(), true)?);
            closure.curried += 1;
        }
        Ok(Value::Closure(Arc::new(closure)))
    }
}
