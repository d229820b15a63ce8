//! What each instruction reads and overwrites, and which can follow it. From that follows what is
//! never read again, which the machine lets go of early so that writes need no copy.

mod index;
mod last_uses;
mod unneeded;

pub use index::Index;
pub use last_uses::find_last_uses;
pub use unneeded::AllUnneeded;

use crate::op::{NOWHERE, Op, Register};
use crate::program::{CaptureSource, Catch, Code, Function, Path, Style};
use crate::{Program, Value};

/// Where a fault at this instruction is caught, if that is in its own function.
pub fn catch_for(function: &Function, pc: u32) -> Option<&Catch> {
    let catches = &function.catches;
    // Any `try` around the instruction is the first to end after it, or is around that one.
    let first = catches.get(catches.partition_point(|catch| catch.covers.end <= pc));
    std::iter::successors(first, |catch| catches.get(catch.outer? as usize)).find(|catch| catch.covers.start <= pc)
}

/// Adds the instructions that can follow the one at `pc` while the register keeps its value.
/// Nothing overwrites `NOWHERE`.
pub fn go_on(program: &Program, function: &Function, pc: u32, register: Register, open: &mut Vec<u32>) {
    let (op, is_real) = (program.code.ops[pc as usize], register != NOWHERE);
    let keeps_it = |catch: &&Catch| !is_real || register < catch.fault && register != catch.variable;
    open.extend(catch_for(function, pc).filter(keeps_it).map(|catch| catch.target));
    match op {
        Op::Return { .. } | Op::Throw { .. } => {}
        Op::Jump { target } | Op::Loop { target, .. } => open.push(target),
        Op::Next { item, .. } if item == register => open.push(pc + 1),
        Op::Method { to, method, .. } => {
            let end = program.code.methods[method as usize].chain_end;
            open.extend(end.filter(|(to, _)| !is_real || *to != register).map(|(_, end)| end));
            open.extend((!is_real || to != register).then_some(pc + 1));
        }
        _ if is_real && overwrites(op, register) => {}
        _ => {
            add_jumps(program, pc, open);
            open.push(pc + 1);
        }
    }
}

/// Adds the instructions that the one at `pc` can jump to.
pub fn add_jumps(program: &Program, pc: u32, open: &mut Vec<u32>) {
    match program.code.ops[pc as usize] {
        Op::Switch { cases, .. } => {
            let cases = &program.code.cases[cases as usize];
            open.extend(cases.ints.iter().map(|(_, target)| *target));
            open.extend(cases.others.iter().map(|(_, target)| *target));
            open.extend(cases.texts.values().iter().filter_map(Value::as_int).map(|target| target as u32));
        }
        Op::Method { method, .. } => open.extend(program.code.methods[method as usize].chain_end.map(|(_, end)| end)),
        mut op => open.extend(op.target_mut().copied()),
    }
}

/// The path that the instruction reads, writes, or calls a method on.
#[inline]
pub fn path(code: &Code, pc: usize) -> Option<&Path> {
    match code.ops[pc] {
        Op::Get { path, .. }
        | Op::Set { path, .. }
        | Op::Update { path, .. }
        | Op::IsShared { path, .. }
        | Op::Export { path, .. } => code.paths.get(path as usize),
        Op::Method { method, .. } => code.methods.get(method as usize).map(|method| &method.receiver),
        _ => None,
    }
}

/// Whether it is a call such as `f!()`, which can read and write the caller's variables.
pub fn lends_scope(program: &Program, pc: u32) -> bool {
    match program.code.ops[pc as usize] {
        Op::Call { lends_scope, .. } => lends_scope,
        Op::Method { method, .. } => program.code.methods[method as usize].style == Style::FunctionInScope,
        _ => false,
    }
}

/// What it takes to find out what the instruction [reads], and where it [goes on](go_on), where a plain one takes 1.
pub fn effort_at(program: &Program, function: &Function, pc: u32) -> usize {
    let op = program.code.ops[pc as usize];
    let more = match op {
        Op::Closure { function, .. } => program.function(function).captures.len() / 4,
        Op::Switch { cases, .. } => {
            let cases = &program.code.cases[cases as usize];
            cases.ints.len() + cases.texts.len()
        }
        _ if lends_scope(program, pc) => function.variables.len() / 4,
        _ => 0,
    };
    1 + program.code.length_of(op) + more
}

pub fn overwrites(op: Op, register: Register) -> bool {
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

pub fn reads(program: &Program, function: &Function, pc: u32, register: Register) -> bool {
    let code = &program.code;
    let is_in_scope = || function.variables.iter().any(|it| it.register == register && it.scope.contains(&pc));
    if register < function.first_temporary && lends_scope(program, pc) && is_in_scope() {
        return true;
    }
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
            code.templates[template as usize].iter().any(|piece| piece.register() == Some(register))
        }
        Op::Closure { function, .. } => {
            let mut captures = program.function(function).captures.iter();
            captures.any(|capture| matches!(capture.source, CaptureSource::Register(it) if it == register))
        }

        Op::Get { path, .. } | Op::IsShared { path, .. } | Op::Export { path, .. } => {
            code.paths[path as usize].reads(register)
        }
        Op::Set { path, value } | Op::Update { path, value, .. } => {
            value == register || code.paths[path as usize].reads(register)
        }
        Op::Call { first, function: callee, .. } => is_among(register, first, program.function(callee).params.into()),
        Op::Method { method, .. } => {
            let method = &code.methods[method as usize];
            method.receiver.reads(register) || is_among(register, method.first, method.count.into())
        }
    }
}
