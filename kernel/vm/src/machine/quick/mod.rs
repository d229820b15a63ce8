//! The quick loop: the usual case of each instruction, such as two ints, or a field that is there.
//!
//! Each instruction has a [`Quick`] form at the same index. One that meets anything else changes nothing,
//! and the instruction is then carried out in full. So no form here decides what a script means.
//!
//! The loop sees a call's registers as an array of 256, which a byte indexes with no check. A function that needs more
//! has no quick forms. Under a debugger none is run.

mod calls;
mod compare;
mod lower;
mod making;
mod methods;
mod paths;
mod run;
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicUsize};

pub(crate) use lower::lower;
pub(super) use run::run;
pub(super) use window::WINDOW;
use window::{Surroundings, Window};

use crate::op::{NOWHERE, Operator, Register, Shortcut, Test, Unary};
use crate::program::{Code, Function};
use crate::{Environment, File, Meter};

/// In place of the register at a path's root.
const THIS: Register = NOWHERE;

/// What stays the same while one file's code runs.
pub(super) struct Context<'a> {
    pub environment: &'a dyn Environment,
    pub meter: &'a Meter,
    pub file: &'a Arc<File>,
    pub code: &'a Code,
    pub functions: &'a [Function],
    pub is_loading: bool,
    /// Whether a last use may move its value.
    pub may_move: bool,
    /// The loop opens and leaves calls only while the number of frames stays within these.
    pub fewest_frames: usize,
    pub most_frames: usize,
}

impl Context<'_> {
    /// The index of one of the file's instructions.
    #[inline(always)]
    fn pc_of(&self, form: &Quick) -> usize {
        (std::ptr::from_ref(form).addr() - self.code.quick.as_ptr().addr()) / size_of::<Quick>()
    }
}

/// Operands mean what they do in [`Op`](crate::op::Op). A `root` is a variable's register, or [`THIS`].
#[rustfmt::skip]
pub(crate) enum Quick {
    /// It has no quick form.
    General,
    Unit { to: Register },
    Bool { to: Register, value: bool },
    Int { to: Register, value: i64 },
    Float { to: Register, value: f64 },
    Literal { to: Register, literal: u32 },
    Constant { to: Register, slot: u32 },
    Copy { to: Register, from: Register },
    /// A `Copy` that is a last use.
    LastCopy { to: Register, from: Register },
    Move { to: Register, from: Register },
    Clear { first: Register, count: u16 },
    Array { to: Register, first: Register, count: u16 },
    Map { to: Register, first: Register, keys: u32 },
    Text { to: Register, template: u32 },

    Add { to: Register, left: Register, right: Register },
    Subtract { to: Register, left: Register, right: Register },
    Multiply { to: Register, left: Register, right: Register },
    Divide { to: Register, left: Register, right: Register },
    Remainder { to: Register, left: Register, right: Register },
    Binary { operator: Operator, to: Register, left: Register, right: Register },
    AddInt { to: Register, left: Register, right: i64 },
    SubtractInt { to: Register, left: Register, right: i64 },
    MultiplyInt { to: Register, left: Register, right: i64 },
    DivideInt { to: Register, left: Register, right: i64 },
    RemainderInt { to: Register, left: Register, right: i64 },
    /// These three stand for a `Float` and the operation after it, which they skip.
    AddFloat { to: Register, left: Register, right: f64 },
    SubtractFloat { to: Register, left: Register, right: f64 },
    MultiplyFloat { to: Register, left: Register, right: f64 },
    Unary { operator: Unary, to: Register, from: Register },

    Jump { target: u32 },
    Loop { target: u32, steps: u16 },
    JumpIf { condition: Register, when: bool, target: u32 },
    JumpUnlessUnit { value: Register, target: u32 },
    /// For two ints, these six jump if the comparison in their name is `when`. Anything else takes the `test`.
    Less { when: bool, test: Test, left: Register, right: Register, target: u32 },
    Greater { when: bool, test: Test, left: Register, right: Register, target: u32 },
    Equal { when: bool, test: Test, left: Register, right: Register, target: u32 },
    LessInt { when: bool, test: Test, left: Register, right: i16, target: u32 },
    GreaterInt { when: bool, test: Test, left: Register, right: i16, target: u32 },
    EqualInt { when: bool, test: Test, left: Register, right: i16, target: u32 },
    EqualUnit { when: bool, left: Register, is_temporary: bool, target: u32 },
    CompareLiteral { test: Test, left: Register, literal: u16, target: u32 },
    Switch { value: Register, cases: u32 },
    JumpUnlessWithin { value: Register, least: i32, most: i32, target: u32 },
    Iterate { state: Register },
    IterateRange { state: Register, inclusive: bool },
    Next { state: Register, item: Register, steps: u16, target: u32 },

    /// The field was last at `position`, and the text of its key was at `address`.
    GetField { is_last: bool, to: Register, root: Register, position: AtomicU16, address: AtomicUsize },
    GetItem { is_last: bool, to: Register, root: Register, index: Register },
    Get { is_last: bool, to: Register, root: Register, path: u32 },
    GetCapture { to: Register, capture: u16 },
    /// From any root.
    GetAny { to: Register, path: u32 },
    SetField { is_last: bool, root: Register, value: Register, position: AtomicU16, address: AtomicUsize },
    SetItem { root: Register, index: Register, value: Register },
    Set { is_last: bool, root: Register, value: Register, path: u32 },
    SetCapture { capture: u16, value: Register },
    UpdateField { operator: Operator, root: Register, value: Register, position: AtomicU16, address: AtomicUsize },
    Update { operator: Operator, root: Register, value: Register, path: u32 },
    UpdateCapture { operator: Operator, capture: u16, value: Register },
    /// A `Set` or an `Update`, at any root.
    SetAny,

    Call { to: Register, first: Register, function: u32 },
    /// These three call a function of the file: on a whole variable, on a copy of a part, and on a part that is lent.
    CallOnVariable { to: Register, root: Register, function: u32, method: u32 },
    CallOnCopy { to: Register, root: Register, function: u32, method: u32 },
    CallOnLoan { to: Register, root: Register, function: u32, method: u32 },
    /// `closure.call(…)`
    CallVariable { to: Register, closure: Register, first: Register, count: u16 },
    /// The same, of a closure that has been captured.
    CallCapture { to: Register, capture: u16, first: Register, count: u16 },
    /// Any other method that may be a script's.
    CallAny { to: Register, method: u32, shortcut: Shortcut },
    Return { from: Register },

    /// `root.len()`
    Length { to: Register, root: Register, method: u32 },
    Push { root: Register, method: u32 },
    /// Any other of the library's methods that has a shortcut.
    Method { to: Register, method: u32, shortcut: Shortcut },
    Math { to: Register, first: Register, math: crate::library::Math },
    /// A native function that has a [leaf](crate::Native::with_leaf).
    Leaf { to: Register, first: Register, count: u16, native: u32 },
    /// `contains(first, …)`, which is what the parser makes of `in`.
    Contains { to: Register, first: Register },
}
