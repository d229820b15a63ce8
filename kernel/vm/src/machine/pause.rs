//! Lists the calls that are open at a wait, and later opens them again.
//!
//! Frames are on the heap, but a call into another file also has the machine's loop on Rust's stack.
//! So a wait leaves all of them, as a fault does, and going on builds both up again. That is only
//! possible if no Rust code between two frames has work left, which [`open_calls`](Meter::open_calls) checks.

use std::sync::Arc;

use smallvec::SmallVec;

use super::call::{RED_ZONE, STACK_SEGMENT};
use super::{Entry, Frame, Here, Machine, NONE, This};
use crate::diagnostic::with_help;
use crate::op::Op;
use crate::pause::{CallSite, ThisPlace};
use crate::program::{Root, ThisUse};
use crate::{Fault, File, Meter, Outcome, Value};

/// A function that is in the middle of a call.
pub struct OpenCall<'a> {
    pub file: &'a Arc<File>,
    pub function: u32,
    /// The instruction that calls.
    pub pc: u32,
    /// Its registers, up to that call's arguments.
    pub window: &'a [Value],
    /// The callee's `this`, unless that is simply a variable of this call's.
    pub receiver: Option<&'a Value>,
    /// The closure that it is, if that has variables.
    pub closure: Option<&'a Value>,
}

/// As [`OpenCall`], on the way back.
pub struct Reopened {
    pub file: Arc<File>,
    pub function: u32,
    pub pc: u32,
    pub closure: Option<Value>,
}

impl Meter {
    /// For a native function: how many frames there are. A call that it starts has the next.
    pub fn frame_count(&self) -> usize {
        self.parked.borrow().frames.len()
    }

    /// For the native function `what`: the calls from the frame `floor` up, if they can all be left.
    pub(crate) fn open_calls<T>(
        &self,
        floor: usize,
        what: &str,
        look: impl FnOnce(&[OpenCall]) -> Outcome<T>,
    ) -> Outcome<T> {
        let (stack, files) = (self.parked.borrow(), self.running_files());
        let file_of = |index: usize| &files[files.partition_point(|it| it.first_frame <= index) - 1].file;
        let mut calls = SmallVec::<[OpenCall; 4]>::new();
        for (index, frame) in stack.frames.iter().enumerate().skip(floor) {
            let (file, pc) = (file_of(index), frame.pc - 1);
            let site = CallSite::at(&file.program, pc).ok_or_else(|| inside_rust(what))?;
            let window = &stack.registers[frame.base as usize..][..usize::from(site.first)];
            let callee = stack.frames.get(index + 1);
            if !callee.map_or_else(|| native_name(file, pc) == Some(what), |it| is_direct(file, frame, &site, it)) {
                return Err(inside_rust(what));
            }
            let receiver =
                callee.filter(|_| site.holds_receiver()).and_then(|it| stack.registers.get(it.this as usize));
            let has_variables = !file.program.function(frame.function).captures.is_empty();
            let closure = stack.registers.get(frame.closure as usize).filter(|_| has_variables);
            calls.push(OpenCall { file, function: frame.function, pc, window, receiver, closure });
        }
        if calls.is_empty() { Err(inside_rust(what)) } else { look(&calls) }
    }
}

fn native_name(file: &File, pc: u32) -> Option<&str> {
    let code = &file.program.code;
    match code.ops[pc as usize] {
        Op::CallNative { native, .. } => Some(&code.natives[native as usize].name),
        Op::Method { method, .. } => Some(&code.methods[method as usize].native.name),
        _ => None,
    }
}

/// Whether no Rust code stands between two frames. Whatever Rust calls gets registers of its own, above the caller's.
fn is_direct(file: &File, caller: &Frame, site: &CallSite, callee: &Frame) -> bool {
    let is_native = matches!(file.program.code.ops[caller.pc as usize - 1], Op::CallNative { .. });
    !is_native && !callee.sees_caller && callee.base == caller.base + u32::from(site.first)
}

#[cold]
fn inside_rust(what: &str) -> Fault {
    let message = format!("`{what}` cannot be used inside a closure, a handler or a function that another calls back");
    with_help(message, "use a `for` loop in place of `map` or `for_each`, and call functions that wait by name").into()
}

impl Machine<'_> {
    /// Opens `calls` again, outermost first, and goes on as if the innermost had got `result`.
    /// `fill` is given each one's index and window.
    pub fn resume(&mut self, calls: &[Reopened], fill: impl FnMut(usize, &mut [Value]), result: Value) -> Outcome {
        let result = self.received(result)?;
        self.with_registers(1, |machine, slot| {
            let (height, floor) = (machine.stack.height(), machine.stack.frames.len());
            match machine.reopen(calls, slot + 1, fill) {
                Ok(()) => machine.finish(calls, floor, result),
                Err(fault) => {
                    machine.stack.cut_back(height);
                    Err(fault)
                }
            }
        })
    }

    fn reopen(&mut self, calls: &[Reopened], base: usize, mut fill: impl FnMut(usize, &mut [Value])) -> Outcome<()> {
        let (mut entry, mut result, mut closure_slot) = (Entry::plain(0, base), NONE, base - 1);
        for (index, call) in calls.iter().enumerate() {
            if let Some(closure) = &call.closure {
                self.at_mut(closure_slot).set(closure.clone());
                entry.closure = Some(closure_slot);
            }
            self.push_frame(&call.file.program, Entry { function: call.function, ..entry }, result)?;
            self.jump(call.pc + 1);
            let here = Here { file: &call.file, frame: self.stack.frames[self.stack.frames.len() - 1] };
            fill(index, &mut self.stack.registers[entry.base..here.frame.end as usize]);

            let site = CallSite::at(&call.file.program, call.pc).ok_or("a call can only go on after a call")?;
            (entry, result) = (Entry::plain(0, here.slot(site.first)), here.result_slot(site.to));
            if site.method.is_some() {
                closure_slot = entry.base - 2;
                entry.this = receiver(&here, &site);
                // A part is still wanted when the method has returned.
                entry.start = if is_on_a_part(call) { entry.base } else { closure_slot };
            }
        }
        Ok(())
    }

    /// Puts the receiver of a method that has ended back where it came from.
    fn write_back(&mut self, here: &Here, site: &CallSite, callee: &Reopened) -> Outcome<()> {
        let (Some(method), first) = (site.method, here.slot(site.first)) else { return Ok(()) };
        let changed = self.at_mut(first - 1).take();
        self.at_mut(first - 2).set(Value::Unit);
        let location = self.locate(here, &method.receiver)?;
        let was_lent = self.read(here, &location, &method.receiver.steps)?.is_some_and(|found| found.value.is_unit());
        let may_write = callee.file.program.function(callee.function).this_use == ThisUse::MayWrite;
        if location.is_constant || changed.is_unit() || !(was_lent || may_write) {
            return Ok(());
        }
        // What a getter has made up may have no setter.
        self.assign(here, &method.receiver, None, changed).or_else(|_| self.meter.check())
    }

    /// Runs the reopened frames from `floor` up to their ends, innermost first, each in its own file.
    fn finish(&mut self, calls: &[Reopened], floor: usize, result: Value) -> Outcome {
        let (file, meter) = (&calls[0].file, self.meter);
        let goes_straight_on = |pair: &&[Reopened]| Arc::ptr_eq(&pair[1].file, file) && !is_on_a_part(&pair[0]);
        let (own, inner) = calls.split_at(1 + calls.windows(2).take_while(goes_straight_on).count());
        let engine = self.engine;
        let run = || {
            let (last, mut result) = (&own[own.len() - 1], Ok(result));
            let here = Here { file, frame: self.stack.frames[floor + own.len() - 1] };
            let site = CallSite::at(&file.program, last.pc).expect("`reopen` has found it to be a call");
            if let Some(callee) = inner.first() {
                result = self.finish(inner, floor + own.len(), result?);
                if is_on_a_part(last) {
                    result = self.write_back(&here, &site, callee).and(result);
                }
            }
            match result {
                Ok(result) => self.put(&here, site.to, result),
                Err(fault) => self.unwind(file, floor, fault)?,
            }
            self.run_down_to(file, floor)
        };
        engine.platform.with_stack(RED_ZONE, STACK_SEGMENT, || meter.within(file, floor, false, run))
    }
}

fn is_on_a_part(call: &Reopened) -> bool {
    matches!(CallSite::at(&call.file.program, call.pc).and_then(|site| site.this_place()), Some(ThisPlace::Part))
}

fn receiver(here: &Here, site: &CallSite) -> Option<This> {
    let path = &site.method?.receiver;
    let slot = match site.this_place()? {
        ThisPlace::CallersThis if here.frame.this == NONE => return None,
        ThisPlace::CallersThis => here.frame.this as usize,
        ThisPlace::Variable(register) => here.slot(register),
        ThisPlace::Own | ThisPlace::Part => here.slot(site.first) - 1,
    };
    let is_constant = if matches!(path.root, Root::This) { here.frame.this_is_constant() } else { path.is_constant };
    Some(This { slot, is_constant })
}
