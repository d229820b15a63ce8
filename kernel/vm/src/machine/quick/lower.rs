//! Picks each instruction's quick form.

use std::ops::{Range, RangeInclusive};

use super::{Quick, THIS, WINDOW};
use crate::Value;
use crate::op::{NOWHERE, Op, Operator, Register, Shortcut, Test};
use crate::program::{Function, Method, Path, Program, Root, Step, StepKey, Style, ThisUse};

pub fn lower(program: &Program) -> Vec<Quick> {
    let mut all = Vec::with_capacity(program.code.ops.len());
    for (function, index) in program.functions.iter().zip(0..) {
        let form = |pc: u32| if fits(function) { quick_form(program, function, pc as usize) } else { Quick::General };
        all.extend(program.ops_of(index).map(form));
    }
    all
}

fn fits(function: &Function) -> bool {
    usize::from(function.registers) <= WINDOW
}

fn quick_form(program: &Program, function: &Function, pc: usize) -> Quick {
    let (code, is_last) = (&program.code, program.code.last_uses[pc]);
    let mut op = code.ops[pc];
    if let Some(target) = op.target_mut()
        && let Some(Op::Jump { target: onward }) = code.ops.get(*target as usize)
    {
        *target = *onward;
    }
    match op {
        Op::Unit { to } => Quick::Unit { to },
        Op::Bool { to, value } => Quick::Bool { to, value },
        Op::Int { to, value } => Quick::Int { to, value: value.into() },
        Op::Float { to, bits } => float(function, to, Op::float(bits), code.ops[pc + 1]),
        Op::Literal { to, literal } => Quick::Literal { to, literal },
        Op::Constant { to, slot } => Quick::Constant { to, slot },
        Op::Copy { to, from } if is_last => Quick::LastCopy { to, from },
        Op::Copy { to, from } => Quick::Copy { to, from },
        Op::Move { to, from } => Quick::Move { to, from },
        Op::Clear { first, count } => Quick::Clear { first, count },
        Op::Array { to, first, count } => Quick::Array { to, first, count },
        Op::Map { to, first, keys } => Quick::Map { to, first, keys },
        Op::Text { to, template } => Quick::Text { to, template },

        Op::Add { to, left, right, .. } => Quick::Add { to, left, right },
        Op::Subtract { to, left, right, .. } => Quick::Subtract { to, left, right },
        Op::Multiply { to, left, right, .. } => Quick::Multiply { to, left, right },
        Op::Divide { to, left, right, .. } => Quick::Divide { to, left, right },
        Op::Remainder { to, left, right, .. } => Quick::Remainder { to, left, right },
        Op::Binary { operator, to, left, right, .. } => Quick::Binary { operator, to, left, right },
        Op::AddInt { to, left, right, .. } => Quick::AddInt { to, left, right: right.into() },
        Op::SubtractInt { to, left, right, .. } => Quick::SubtractInt { to, left, right: right.into() },
        Op::MultiplyInt { to, left, right, .. } => Quick::MultiplyInt { to, left, right: right.into() },
        Op::DivideInt { to, left, right, .. } => Quick::DivideInt { to, left, right: right.into() },
        Op::RemainderInt { to, left, right, .. } => Quick::RemainderInt { to, left, right: right.into() },
        Op::Unary { operator, to, from } => Quick::Unary { operator, to, from },

        Op::Jump { target } => match code.ops.get(target as usize) {
            Some(&Op::Loop { target, steps }) => Quick::Loop { target, steps },
            _ => Quick::Jump { target },
        },
        Op::Loop { target, steps } => Quick::Loop { target, steps },
        Op::JumpIf { condition, when, target, .. } => Quick::JumpIf { condition, when, target },
        Op::JumpUnlessUnit { value, target } => Quick::JumpUnlessUnit { value, target },
        Op::Compare { test, left, right, target } => match for_ints(test) {
            (Operator::Less, when) => Quick::Less { when, test, left, right, target },
            (Operator::Greater, when) => Quick::Greater { when, test, left, right, target },
            (_, when) => Quick::Equal { when, test, left, right, target },
        },
        Op::CompareInt { test, left, right, target } => match for_ints(test) {
            (Operator::Less, when) => Quick::LessInt { when, test, left, right, target },
            (Operator::Greater, when) => Quick::GreaterInt { when, test, left, right, target },
            (_, when) => Quick::EqualInt { when, test, left, right, target },
        },
        Op::CompareLiteral { test, left, literal, target } => match for_ints(test) {
            (Operator::Equal, when) if code.literals[usize::from(literal)].is_unit() => {
                Quick::EqualUnit { when, left, is_temporary: left >= function.first_temporary, target }
            }
            _ => Quick::CompareLiteral { test, left, literal, target },
        },
        Op::Switch { value, cases } => Quick::Switch { value, cases },
        Op::JumpUnlessWithin { value, literal, target } => ends_of(&code.literals[literal as usize])
            .map_or(Quick::General, |(least, most)| Quick::JumpUnlessWithin { value, least, most, target }),
        Op::Iterate { state } => Quick::Iterate { state },
        Op::IterateRange { state, inclusive } => Quick::IterateRange { state, inclusive },
        Op::Next { state, item, steps, target } => Quick::Next { state, item, steps, target },

        Op::Get { to, path } => get(&code.paths[path as usize], path, to, is_last),
        Op::Set { path, value } => set(&code.paths[path as usize], path, value, is_last),
        Op::Update { operator, path, value } => update(&code.paths[path as usize], path, value, operator),

        Op::Call { to, first, function, lends_scope: false } if fits(program.function(function)) => {
            Quick::Call { to, first, function }
        }
        Op::Method { to, method, shortcut } => call(program, method, to, shortcut),
        Op::CallNative { to, first, count, native } => match &code.natives[native as usize] {
            name if name.leaf.is_some() => Quick::Leaf { to, first, count, native },
            _ if to == NOWHERE => Quick::General,
            native if let Some(math) = native.math => Quick::Math { to, first, math },
            native if native.is_contains => Quick::Contains { to, first },
            _ => Quick::General,
        },
        Op::Return { from } => Quick::Return { from },
        _ => Quick::General,
    }
}

/// Between ints, each comparison is `<`, `>` or `==`, or the opposite of one.
fn for_ints(test: Test) -> (Operator, bool) {
    match test.operator {
        Operator::GreaterOrEqual => (Operator::Less, !test.when),
        Operator::LessOrEqual => (Operator::Greater, !test.when),
        Operator::NotEqual => (Operator::Equal, !test.when),
        operator => (operator, test.when),
    }
}

/// The first and the last int of a range, if they are small.
fn ends_of(range: &Value) -> Option<(i32, i32)> {
    let exclusive = range.as_foreign::<Range<i64>>().map(|range| (range.start, range.end.saturating_sub(1)));
    let (least, most) =
        exclusive.or_else(|| range.as_foreign::<RangeInclusive<i64>>().map(RangeInclusive::into_inner))?;
    least.try_into().ok().zip(most.try_into().ok())
}

fn float(function: &Function, register: Register, right: f64, next: Op) -> Quick {
    match next.operation().filter(|(_, [.., operand])| *operand == register && register >= function.first_temporary) {
        Some((Operator::Add, [to, left, _])) => Quick::AddFloat { to, left, right },
        Some((Operator::Subtract, [to, left, _])) => Quick::SubtractFloat { to, left, right },
        Some((Operator::Multiply, [to, left, _])) => Quick::MultiplyFloat { to, left, right },
        _ => Quick::Float { to: register, value: right },
    }
}

fn root_of(path: &Path) -> Option<Register> {
    match path.root {
        Root::Register(register) => Some(register),
        Root::This => Some(THIS),
        _ => None,
    }
}

fn get(whole: &Path, path: u32, to: Register, is_last: bool) -> Quick {
    match (root_of(whole), &*whole.steps, whole.root) {
        (Some(root), [Step { key: StepKey::Index(index), .. }], _) => {
            Quick::GetItem { is_last, to, root, index: *index }
        }
        (Some(root), [_], _) => Quick::GetField { is_last, to, root, position: 0.into(), address: 0.into() },
        (Some(root), ..) => Quick::Get { is_last, to, root, path },
        (None, [], Root::Capture(capture)) => Quick::GetCapture { to, capture },
        (None, ..) => Quick::GetAny { to, path },
    }
}

fn set(whole: &Path, path: u32, value: Register, is_last: bool) -> Quick {
    match (root_of(whole), &*whole.steps, whole.root) {
        _ if whole.is_constant => Quick::General,
        (Some(root), [Step { key: StepKey::Index(index), .. }], _) => Quick::SetItem { root, index: *index, value },
        (Some(root), [_], _) => Quick::SetField { is_last, root, value, position: 0.into(), address: 0.into() },
        (Some(root), ..) => Quick::Set { is_last, root, value, path },
        (None, [], Root::Capture(capture)) => Quick::SetCapture { capture, value },
        (None, ..) => Quick::SetAny,
    }
}

fn update(whole: &Path, path: u32, value: Register, operator: Operator) -> Quick {
    match (root_of(whole), &*whole.steps, whole.root) {
        _ if whole.is_constant => Quick::General,
        (Some(root), [step], _) if step.key.field().is_some() => {
            Quick::UpdateField { operator, root, value, position: 0.into(), address: 0.into() }
        }
        (Some(root), ..) => Quick::Update { operator, root, value, path },
        (None, [], Root::Capture(capture)) => Quick::UpdateCapture { operator, capture, value },
        (None, ..) => Quick::SetAny,
    }
}

fn call(program: &Program, method: u32, to: Register, shortcut: Shortcut) -> Quick {
    let Method { receiver, functions, style, first, count, .. } = &program.code.methods[method as usize];
    let (root, is_whole) = (root_of(receiver), receiver.steps.is_empty());
    let function = functions.first().copied().filter(|index| {
        let function = program.function(*index);
        function.this_type.is_none() && fits(function)
    });
    match (shortcut, root, function) {
        (Shortcut::None | Shortcut::Curry, ..) => Quick::General,
        (Shortcut::Call | Shortcut::Script, ..) if *style != Style::Method => Quick::General,
        (Shortcut::Script, Some(root), Some(function)) if !receiver.is_constant => {
            match (is_whole, program.function(function).this_use) {
                (true, _) => Quick::CallOnVariable { to, root, function, method },
                (false, ThisUse::MayWrite) => Quick::CallOnLoan { to, root, function, method },
                (false, _) => Quick::CallOnCopy { to, root, function, method },
            }
        }
        (Shortcut::Call, Some(closure), _) if is_whole && closure != THIS => {
            Quick::CallVariable { to, closure, first: *first, count: *count }
        }
        (Shortcut::Call, ..) if let (Root::Capture(capture), true) = (receiver.root, is_whole) => {
            Quick::CallCapture { to, capture, first: *first, count: *count }
        }
        (Shortcut::Call | Shortcut::Script, ..) => Quick::CallAny { to, method, shortcut },
        (Shortcut::Len, Some(root), _) if is_whole && to != NOWHERE => Quick::Length { to, root, method },
        (Shortcut::Push, Some(root), _) if to == NOWHERE && !receiver.is_constant => Quick::Push { root, method },
        _ => Quick::Method { to, method, shortcut },
    }
}
