//! How the index in a path is worked out, so that two paths can be told to lead to the same place.

use std::ops::Range;

use rhai::ImmutableString;

use super::last_uses::{NEARBY, Place, Search, name};
use super::{lends_scope, overwrites};
use crate::Value;
use crate::op::{NOWHERE, Op, Operator, Register, Shortcut};
use crate::program::Piece;

/// Two that are equal have one value, as long as their variables keep theirs.
#[derive(PartialEq)]
pub enum Index {
    Int(i32),
    Text(ImmutableString),
    Constant(u32),
    /// A variable, or one of its fields. `NOWHERE` is `this`.
    Variable(Register, Option<ImmutableString>),
    /// Of the same, provided that it is an array.
    Length(Register, Option<ImmutableString>),
    Operation(Operator, Box<[Index; 2]>),
    Joined(Vec<Index>),
}

impl Search<'_> {
    /// What is in a register at `pc`. Lowers `earliest` to the first instruction that has a part in that.
    pub(super) fn index(&self, pc: u32, register: Register, earliest: &mut u32) -> Option<Index> {
        if register < self.function.first_temporary {
            return Some(Index::Variable(register, None));
        }
        let before = (pc.saturating_sub(NEARBY).max(self.function.entry)..pc).rev();
        let pc = before.take_while(|pc| !self.is_target(pc + 1)).find(|pc| overwrites(self.op(*pc), register))?;
        *earliest = pc.min(*earliest);
        let (code, mut operand) = (&self.program.code, |register| self.index(pc, register, earliest));
        let operation = |operator, left, right| Some(Index::Operation(operator, Box::new([left, right])));
        match self.op(pc) {
            Op::Int { value, .. } => Some(Index::Int(value)),
            Op::Literal { literal, .. } if let Value::Text(text) = &code.literals[literal as usize] => {
                Some(Index::Text(text.clone()))
            }
            Op::Constant { slot, .. } => Some(Index::Constant(slot)),
            Op::Copy { from, .. } => operand(from),
            Op::Get { .. } => self.variable_at(pc).map(|(root, field)| Index::Variable(root, field)),
            Op::Method { shortcut: Shortcut::Len, .. } => {
                self.variable_at(pc).map(|(root, field)| Index::Length(root, field))
            }
            Op::Text { template, .. } if code.templates[template as usize].len() <= NEARBY as usize => {
                let part = |piece: &Piece| match piece {
                    Piece::Text(text) => Some(Index::Text(text.clone())),
                    Piece::Value(register) => operand(*register),
                };
                code.templates[template as usize].iter().map(part).collect::<Option<_>>().map(Index::Joined)
            }
            op if let Some((operator, [_, left], right)) = op.operation_with_int() => {
                operation(operator, operand(left)?, Index::Int(right))
            }
            op => {
                let (operator, [_, left, right]) = op.operation()?;
                operation(operator, operand(left)?, operand(right)?)
            }
        }
    }

    /// The variable at the root of the instruction's path, and the one field after it, if there is one.
    fn variable_at(&self, pc: u32) -> Option<(Register, Option<ImmutableString>)> {
        match Place::of(self.path(pc)?)? {
            Place { root, steps: [] } => Some((root, None)),
            // A host's getter may give something else each time.
            Place { root, steps: [step] } => {
                let name = name(step).filter(|name| !self.engine.library.is_hidden(&format!("get${name}")))?;
                Some((root, Some(name.clone())))
            }
            _ => None,
        }
    }

    /// Whether no instruction in `span` can change one of these.
    pub(super) fn stay_the_same(&mut self, indexes: &[Index], span: Range<u32>) -> bool {
        self.spend(span.len() * indexes.len())
            && indexes.iter().all(|index| !span.clone().any(|pc| self.may_change(pc, index)))
    }

    fn may_change(&self, pc: u32, index: &Index) -> bool {
        let (root, field) = match index {
            Index::Int(_) | Index::Text(_) | Index::Constant(_) => return false,
            Index::Operation(_, operands) => return operands.iter().any(|it| self.may_change(pc, it)),
            Index::Joined(parts) => return parts.iter().any(|it| self.may_change(pc, it)),
            Index::Variable(root, field) | Index::Length(root, field) => (*root, field.as_ref()),
        };
        let is_a_length = matches!(index, Index::Length(..));
        let changes_it = |target: Place| {
            target.root == root
                && target.steps.first().and_then(name).zip(field).is_none_or(|(one, other)| one == other)
                && !(is_a_length && target.steps.len() > usize::from(field.is_some()))
        };
        match self.op(pc) {
            op if root != NOWHERE && overwrites(op, root) => true,
            _ if lends_scope(self.program, pc) => true,
            Op::Next { item: register, .. } | Op::Move { from: register, .. } => register == root,
            Op::Method { shortcut: Shortcut::Len, .. } if is_a_length => false,
            Op::Set { .. } | Op::Update { .. } | Op::Method { .. } => {
                self.path(pc).and_then(Place::of).is_some_and(changes_it)
            }
            _ => false,
        }
    }
}
