//! Whether a register's value is still needed after a call.

use foldhash::HashSet;

use super::CallSite;
use crate::op::{Op, Register};
use crate::program::{CaptureSource, Function, Piece};
use crate::{Program, Value};

/// Follows every way on from the call at `pc`, until the register is read or overwritten.
pub fn is_needed_after(program: &Program, function: &Function, pc: u32, register: Register) -> bool {
    if CallSite::at(program, pc).is_some_and(|site| site.reaches_this_through(register)) {
        return true;
    }
    let (mut open, mut seen) = (Vec::new(), HashSet::default());
    go_on(program, function, pc, register, &mut open);
    while let Some(pc) = open.pop() {
        if seen.insert(pc) {
            if reads(program, function, pc, register) {
                return true;
            }
            go_on(program, function, pc, register, &mut open);
        }
    }
    false
}

/// Adds the instructions that can follow the one at `pc` while the register keeps its value.
fn go_on(program: &Program, function: &Function, pc: u32, register: Register, open: &mut Vec<u32>) {
    let (code, mut op) = (&program.code, program.code.ops[pc as usize]);
    let catch = function.catches.iter().find(|catch| catch.covers.contains(&pc));
    open.extend(catch.filter(|catch| register < catch.fault && register != catch.variable).map(|catch| catch.target));
    match op {
        Op::Return { .. } | Op::Throw { .. } => {}
        Op::Jump { target } | Op::Loop { target, .. } => open.push(target),
        Op::Next { item, .. } if item == register => open.push(pc + 1),
        Op::Switch { cases, .. } => {
            let cases = &code.cases[cases as usize];
            open.extend(cases.ints.iter().map(|(_, target)| *target));
            open.extend(cases.others.iter().map(|(_, target)| *target));
            open.extend(cases.texts.values().iter().filter_map(Value::as_int).map(|target| target as u32));
            open.push(pc + 1);
        }
        _ if overwrites(op, register) => {}
        _ => {
            open.extend(op.target_mut().copied());
            open.push(pc + 1);
        }
    }
    if let Op::Method { method, .. } = op
        && let Some((to, end)) = code.methods[method as usize].chain_end
        && to != register
    {
        open.push(end);
    }
}

fn overwrites(op: Op, register: Register) -> bool {
    match op {
        Op::Unit { to }
        | Op::Bool { to, .. }
        | Op::Int { to, .. }
        | Op::Float { to, .. }
        | Op::Literal { to, .. }
        | Op::Copy { to, .. }
        | Op::Move { to, .. }
        | Op::Array { to, .. }
        | Op::Map { to, .. }
        | Op::Text { to, .. }
        | Op::Closure { to, .. }
        | Op::Add { to, .. }
        | Op::Subtract { to, .. }
        | Op::Multiply { to, .. }
        | Op::Divide { to, .. }
        | Op::Remainder { to, .. }
        | Op::AddInt { to, .. }
        | Op::SubtractInt { to, .. }
        | Op::MultiplyInt { to, .. }
        | Op::DivideInt { to, .. }
        | Op::RemainderInt { to, .. }
        | Op::Binary { to, .. }
        | Op::Unary { to, .. }
        | Op::Constant { to, .. }
        | Op::Get { to, .. }
        | Op::GetField { to, .. }
        | Op::GetIndex { to, .. }
        | Op::IsShared { to, .. }
        | Op::Call { to, .. }
        | Op::CallImported { to, .. }
        | Op::CallNative { to, .. }
        | Op::Method { to, .. } => to == register,
        Op::Clear { first, count } => is_among(register, first, count.into()),
        Op::Iterate { state } | Op::IterateRange { state, .. } => is_among(register, state, 3),
        _ => false,
    }
}

fn is_among(register: Register, first: Register, count: usize) -> bool {
    register >= first && usize::from(register - first) < count
}

fn reads(program: &Program, function: &Function, pc: u32, register: Register) -> bool {
    let code = &program.code;
    match code.ops[pc as usize] {
        Op::Unit { .. }
        | Op::Bool { .. }
        | Op::Int { .. }
        | Op::Float { .. }
        | Op::Literal { .. }
        | Op::Clear { .. }
        | Op::Jump { .. }
        | Op::Loop { .. }
        | Op::Constant { .. } => false,
        Op::Count { .. } | Op::Settle | Op::Witness { .. } => false,

        Op::Copy { from, .. }
        | Op::Move { from, .. }
        | Op::Unary { from, .. }
        | Op::SetConstant { from, .. }
        | Op::Return { from }
        | Op::AddInt { left: from, .. }
        | Op::SubtractInt { left: from, .. }
        | Op::MultiplyInt { left: from, .. }
        | Op::DivideInt { left: from, .. }
        | Op::RemainderInt { left: from, .. }
        | Op::CompareInt { left: from, .. }
        | Op::CompareLiteral { left: from, .. }
        | Op::JumpIf { condition: from, .. }
        | Op::JumpUnlessUnit { value: from, .. }
        | Op::JumpUnlessWithin { value: from, .. }
        | Op::Switch { value: from, .. }
        | Op::Iterate { state: from }
        | Op::Import { name: from, .. } => from == register,

        Op::Add { left, right, .. }
        | Op::Subtract { left, right, .. }
        | Op::Multiply { left, right, .. }
        | Op::Divide { left, right, .. }
        | Op::Remainder { left, right, .. }
        | Op::Binary { left, right, .. }
        | Op::Compare { left, right, .. }
        | Op::Throw { value: left, caught: right } => left == register || right == register,

        Op::Array { first, count, .. }
        | Op::CallImported { first, count, .. }
        | Op::CallNative { first, count, .. } => is_among(register, first, count.into()),
        Op::Extend { array, first, count } => array == register || is_among(register, first, count.into()),
        Op::Map { first, keys, .. } => is_among(register, first, code.keys[keys as usize].in_order_of_arrival().len()),
        Op::IterateRange { state, .. } => is_among(register, state, 2),
        Op::Next { state, .. } => is_among(register, state, 3),
        Op::Text { template, .. } => {
            code.templates[template as usize].iter().any(|piece| matches!(piece, Piece::Value(it) if *it == register))
        }
        Op::Closure { function, .. } => {
            let mut captures = program.function(function).captures.iter();
            captures.any(|capture| matches!(capture.source, CaptureSource::Register(it) if it == register))
        }

        Op::Get { path, .. }
        | Op::GetField { path, .. }
        | Op::GetIndex { path, .. }
        | Op::IsShared { path, .. }
        | Op::Export { path, .. } => code.paths[path as usize].reads(register),
        Op::Set { path, value } | Op::SetIndex { path, value, .. } | Op::Update { path, value, .. } => {
            value == register || code.paths[path as usize].reads(register)
        }
        Op::Call { first, function: callee, lends_scope, .. } => {
            is_among(register, first, program.function(callee).params.into())
                || lends_scope && function.variables.iter().any(|it| it.register == register && it.scope.contains(&pc))
        }
        Op::Method { method, .. } => {
            let method = &code.methods[method as usize];
            method.receiver.reads(register) || is_among(register, method.first, method.count.into())
        }
    }
}
