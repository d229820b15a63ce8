//! What the four instructions that call have in common.

use crate::Program;
use crate::op::{Op, Register, Shortcut};
use crate::program::{Method, Root};

#[derive(Clone, Copy)]
pub struct CallSite<'a> {
    /// Gets the result.
    pub to: Register,
    /// Where the arguments start, and with them the callee's window.
    pub first: Register,
    pub method: Option<&'a Method>,
    /// The callee gets the receiver as `this`.
    pub binds_this: bool,
}

/// Where a method that is a script's function has its receiver.
#[derive(Clone, Copy)]
pub enum ThisPlace {
    /// It is this variable of the caller's.
    Variable(Register),
    CallersThis,
    /// In the register before the arguments, and nothing else has it.
    Own,
    /// There too, copied or borrowed from a part of something, or from a variable that closures share.
    /// It is written back when the method ends.
    Part,
}

impl<'a> CallSite<'a> {
    #[inline]
    pub fn at(program: &'a Program, pc: u32) -> Option<Self> {
        match program.code.ops[pc as usize] {
            Op::Call { to, first, lends_scope: false, .. }
            | Op::CallImported { to, first, .. }
            | Op::CallNative { to, first, .. } => Some(Self { to, first, method: None, binds_this: false }),
            Op::Method { to, method, shortcut } => {
                let method = &program.code.methods[method as usize];
                Some(Self { to, first: method.first, method: Some(method), binds_this: shortcut != Shortcut::Call })
            }
            _ => None,
        }
    }

    /// Whether the receiver is in the register before the arguments.
    pub fn holds_receiver(&self) -> bool {
        matches!(self.this_place(), Some(ThisPlace::Own | ThisPlace::Part))
    }

    /// Whether the way to the receiver goes through `register`, which the call then needs to its end.
    pub fn reaches_this_through(&self, register: Register) -> bool {
        let has_home = matches!(self.this_place(), Some(ThisPlace::Variable(_) | ThisPlace::Part));
        has_home && self.method.is_some_and(|method| method.receiver.reads(register))
    }

    pub fn this_place(&self) -> Option<ThisPlace> {
        let receiver = &self.method.filter(|_| self.binds_this)?.receiver;
        Some(match receiver.root {
            Root::Temporary(_) => ThisPlace::Own,
            _ if !receiver.steps.is_empty() => ThisPlace::Part,
            Root::Register(register) => ThisPlace::Variable(register),
            Root::This => ThisPlace::CallersThis,
            _ => ThisPlace::Part,
        })
    }
}
