//! The machine's instructions. `docs/contributing/evaluator.md` follows a script from its text to these.
//!
//! Each call has a window of registers: first its parameters and variables, then temporaries. An
//! instruction that reads a temporary uses it up, so that no stale copy makes a later write copy an array.

use std::cmp::Ordering;

/// A position in the running call's window.
pub(crate) type Register = u16;

/// In place of a register: the result of a call is not wanted, or there is no value.
pub(crate) const NOWHERE: Register = Register::MAX;

/// A `u32` that is no `target` is an index into one of the [`Program`](super::Program)'s tables.
/// `assigns` marks `left op= right`, which for arrays is not the same as `left = left op right`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    /// `to = ()`
    Unit { to: Register },
    /// `to = value`
    Bool { to: Register, value: bool },
    /// `to = value`
    Int { to: Register, value: i32 },
    /// `to =` the float with these bits, low half first
    Float { to: Register, bits: [u32; 2] },
    /// `to =` a string, a large int, or an array or map that is all literals
    Literal { to: Register, literal: u32 },
    /// `to = from`
    Copy { to: Register, from: Register },
    /// `to = from`, which is left as `()`
    Move { to: Register, from: Register },
    /// Lets go of variables whose block has ended.
    Clear { first: Register, count: u16 },

    /// `to = [first, …]`
    Array { to: Register, first: Register, count: u16 },
    /// Appends `first, …` to a long array literal in the making.
    Extend { array: Register, first: Register, count: u16 },
    /// `to = #{ keys[0]: first, … }`
    Map { to: Register, first: Register, keys: u32 },
    /// `` to = `text ${register} text` ``
    Text { to: Register, template: u32 },
    /// `to = || …`, which from now on shares the variables that it captures
    Closure { to: Register, function: u32 },

    /// `to = left + right`
    Add { to: Register, left: Register, right: Register, assigns: bool },
    /// `to = left - right`
    Subtract { to: Register, left: Register, right: Register, assigns: bool },
    /// `to = left * right`
    Multiply { to: Register, left: Register, right: Register, assigns: bool },
    /// `to = left / right`
    Divide { to: Register, left: Register, right: Register, assigns: bool },
    /// `to = left % right`
    Remainder { to: Register, left: Register, right: Register, assigns: bool },
    /// `to = left + 1`, or any other small int
    AddInt { to: Register, left: Register, right: i32, assigns: bool },
    /// `to = left - 1`
    SubtractInt { to: Register, left: Register, right: i32, assigns: bool },
    /// `to = left * 2`
    MultiplyInt { to: Register, left: Register, right: i32, assigns: bool },
    /// `to = left / 2`
    DivideInt { to: Register, left: Register, right: i32, assigns: bool },
    /// `to = left % 2`
    RemainderInt { to: Register, left: Register, right: i32, assigns: bool },
    /// `to = left operator right`, for all other operators
    Binary { operator: Operator, to: Register, left: Register, right: Register, assigns: bool },
    /// `to = -from`, `+from` or `!from`
    Unary { operator: Unary, to: Register, from: Register },

    /// Goes on at `target`.
    Jump { target: u32 },
    /// Goes back to `target`, and counts the turn as this many steps.
    Loop { target: u32, steps: u16 },
    /// Jumps if `condition`, which has to be a bool, is `when`. `negated` only changes the error.
    JumpIf { condition: Register, when: bool, negated: bool, target: u32 },
    /// Jumps unless `value` is `()`. This is `??`.
    JumpUnlessUnit { value: Register, target: u32 },
    /// Jumps if `left` and `right` pass the test.
    Compare { test: Test, left: Register, right: Register, target: u32 },
    /// Jumps if `left` and a small int pass the test.
    CompareInt { test: Test, left: Register, right: i16, target: u32 },
    /// Jumps if `left` and a literal pass the test.
    CompareLiteral { test: Test, left: Register, literal: u16, target: u32 },
    /// Jumps to the case that equals `value`, if there is one.
    Switch { value: Register, cases: u32 },
    /// Jumps unless `value` is a number within a literal range.
    JumpUnlessWithin { value: Register, literal: u32, target: u32 },
    /// Starts a `for` over the value in `state`. The loop keeps its place there and in the next two registers.
    Iterate { state: Register },
    /// Starts a `for` over the range from `state` to the next register.
    IterateRange { state: Register, inclusive: bool },
    /// If the loop has another item, puts it in `item`, counts the steps and jumps.
    Next { state: Register, item: Register, steps: u16, target: u32 },

    /// `to =` a top-level constant
    Constant { to: Register, slot: u32 },
    /// Gives a top-level constant its value.
    SetConstant { slot: u32, from: Register },
    /// `to =` what a path such as `all[i].x` leads to, or a captured variable
    Get { to: Register, path: u32 },
    /// `path = value`
    Set { path: u32, value: Register },
    /// `path operator= value`
    Update { operator: Operator, path: u32, value: Register },
    /// `to = is_shared(variable)`
    IsShared { to: Register, path: u32 },

    /// Calls a function of this file. Its window starts at `first`, where the arguments are. `f!()` lends the scope.
    Call { to: Register, first: Register, function: u32, lends_scope: bool },
    /// Calls `alias::name(first, …)` in an imported file.
    CallImported { to: Register, first: Register, count: u16, route: u32 },
    /// Calls a function of the kernel's, the host's or the library's.
    CallNative { to: Register, first: Register, count: u16, native: u32 },
    /// Calls a method on what a path leads to. Which one depends on the value that is there.
    Method { to: Register, method: u32, shortcut: Shortcut },
    /// Ends the call with `from`, and clears its window.
    Return { from: Register },
    /// Throws `value`. Inside a `catch`, `()` throws the fault in `caught` again.
    Throw { value: Register, caught: Register },

    /// Runs the file that the string in `name` means, and keeps it in an import's slot.
    Import { slot: u32, name: Register },
    /// Shows a variable to importers.
    Export { slot: u32, path: u32 },
    /// Counts a statement, for line coverage.
    Count { line: u32 },
    /// Delivers the events that an extension's script has queued so far.
    Settle,
    /// Shows an extension what its script is about to compare.
    Witness { operator: Operator, left: Register, right: Register },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Range,
    RangeInclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Minus,
    Plus,
    Not,
}

/// The commonest methods, which need no look-up if neither the file nor the host has one of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
    None,
    Len,
    IsEmpty,
    Push,
    Pop,
    Shift,
    Contains,
    Get,
    Math,
    Call,
    Curry,
    /// Most likely a function of the file, or a closure in a map.
    Script,
}

/// A comparison, and the outcome on which to jump.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub operator: Operator,
    pub when: bool,
    /// A bit each for less, equal and greater: whether two numbers in that order mean a jump.
    jumps_on: u8,
}

impl Operator {
    pub const ALL: [(Self, &'static str); 19] = [
        (Self::Add, "+"),
        (Self::Subtract, "-"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::Remainder, "%"),
        (Self::Power, "**"),
        (Self::ShiftLeft, "<<"),
        (Self::ShiftRight, ">>"),
        (Self::And, "&"),
        (Self::Or, "|"),
        (Self::Xor, "^"),
        (Self::Equal, "=="),
        (Self::NotEqual, "!="),
        (Self::Less, "<"),
        (Self::LessOrEqual, "<="),
        (Self::Greater, ">"),
        (Self::GreaterOrEqual, ">="),
        (Self::Range, ".."),
        (Self::RangeInclusive, "..="),
    ];

    /// By the name of the function that Rhai's parser makes of it.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|(operator, _)| *operator)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// For a comparison: a bit each for whether it holds on less, equal and greater.
    #[inline(always)]
    pub fn orderings(self) -> Option<u8> {
        match self {
            Self::Less => Some(0b001),
            Self::Equal => Some(0b010),
            Self::LessOrEqual => Some(0b011),
            Self::Greater => Some(0b100),
            Self::NotEqual => Some(0b101),
            Self::GreaterOrEqual => Some(0b110),
            _ => None,
        }
    }
}

impl Unary {
    pub fn name(self) -> &'static str {
        match self {
            Self::Minus => "-",
            Self::Plus => "+",
            Self::Not => "!",
        }
    }
}

impl Test {
    /// `None` unless the operator compares.
    #[inline(always)]
    pub fn new(operator: Operator, when: bool) -> Option<Self> {
        let holds_on = operator.orderings()?;
        Some(Self { operator, when, jumps_on: if when { holds_on } else { !holds_on } })
    }

    #[inline(always)]
    pub fn passes(self, ordering: Ordering) -> bool {
        self.jumps_on >> (ordering as i8 + 1) & 1 != 0
    }
}

impl std::fmt::Debug for Test {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", if self.when { "if" } else { "unless" }, self.operator.name())
    }
}

impl Op {
    /// The number in a [`Float`](Self::Float).
    pub fn float([low, high]: [u32; 2]) -> f64 {
        f64::from_bits(u64::from(high) << 32 | u64::from(low))
    }

    /// The operator, and `to`, `left` and `right`, if it is one on two registers.
    #[inline]
    pub fn operation(self) -> Option<(Operator, [Register; 3])> {
        match self {
            Self::Add { to, left, right, .. } => Some((Operator::Add, [to, left, right])),
            Self::Subtract { to, left, right, .. } => Some((Operator::Subtract, [to, left, right])),
            Self::Multiply { to, left, right, .. } => Some((Operator::Multiply, [to, left, right])),
            Self::Divide { to, left, right, .. } => Some((Operator::Divide, [to, left, right])),
            Self::Remainder { to, left, right, .. } => Some((Operator::Remainder, [to, left, right])),
            Self::Binary { operator, to, left, right, .. } => Some((operator, [to, left, right])),
            _ => None,
        }
    }

    /// As [`operation`](Self::operation), if it is one on a register and a small int.
    #[inline]
    pub fn operation_with_int(self) -> Option<(Operator, [Register; 2], i32)> {
        match self {
            Self::AddInt { to, left, right, .. } => Some((Operator::Add, [to, left], right)),
            Self::SubtractInt { to, left, right, .. } => Some((Operator::Subtract, [to, left], right)),
            Self::MultiplyInt { to, left, right, .. } => Some((Operator::Multiply, [to, left], right)),
            Self::DivideInt { to, left, right, .. } => Some((Operator::Divide, [to, left], right)),
            Self::RemainderInt { to, left, right, .. } => Some((Operator::Remainder, [to, left], right)),
            _ => None,
        }
    }

    pub fn target_mut(&mut self) -> Option<&mut u32> {
        match self {
            Self::Jump { target }
            | Self::Loop { target, .. }
            | Self::JumpIf { target, .. }
            | Self::JumpUnlessUnit { target, .. }
            | Self::Compare { target, .. }
            | Self::CompareInt { target, .. }
            | Self::CompareLiteral { target, .. }
            | Self::JumpUnlessWithin { target, .. }
            | Self::Next { target, .. } => Some(target),
            _ => None,
        }
    }
}
