//! Finds the reads after which nothing can see the value again, so that they may move it and not copy it.
//!
//! That leaves the value with a single holder, whose writes then copy nothing. In
//! `let bag = bags[i]; bag.push(x); bags[i] = bag;` both reads are of this kind.

use rhai::ImmutableString;

use crate::flow::{self, go_on, overwrites, reads};
use crate::op::{NOWHERE, Op, Operator, Register};
use crate::program::{Function, Path, Piece, Program, Root, Step, StepKey};
use crate::{Engine, Value};

/// A search gives up after this many instructions, and the read then copies.
const LONGEST_SEARCH: usize = 1_000;
/// All searches in a function together look at no more than this many for each of its instructions.
const SEARCHED_FOR_EACH: usize = 100;
/// How far from its use an index may be worked out, and where a temporary's reader is looked for.
const NEARBY: u32 = 32;

/// A variable in a register of its own, or `this`, and the steps that lead into it.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// `NOWHERE` is `this`.
    root: Register,
    steps: &'a [Step],
}

/// How an index is worked out. Two that are equal have one value, as long as their variables keep theirs.
#[derive(PartialEq)]
enum Index<'a> {
    Int(i32),
    Text(&'a ImmutableString),
    Constant(u32),
    Variable(Register),
    Field(Register, &'a ImmutableString),
    Operation(Operator, Box<[Index<'a>; 2]>),
    Joined(Vec<Index<'a>>),
}

struct Search<'a> {
    engine: &'a Engine,
    program: &'a Program,
    function: &'a Function,
    /// By instruction, from the function's first: a jump may land there.
    is_target: Vec<bool>,
    /// Likewise: one more than the last read whose search has come by.
    seen_by: Vec<u32>,
    open: Vec<u32>,
    patience: usize,
}

/// By instruction: whether the one variable or path that it can move from is not read again.
pub fn find(engine: &Engine, program: &Program) -> Vec<bool> {
    let (ops, mut found) = (&program.code.ops, Vec::with_capacity(program.code.ops.len()));
    for (index, function) in program.functions.iter().enumerate() {
        let all = function.entry..program.functions.get(index + 1).map_or(ops.len() as u32, |next| next.entry);
        let (is_target, seen_by) = (vec![false; all.len()], vec![0; all.len()]);
        let patience = LONGEST_SEARCH + SEARCHED_FOR_EACH * all.len();
        let mut search = Search { engine, program, function, is_target, seen_by, open: Vec::new(), patience };
        all.clone().for_each(|pc| flow::add_jumps(program, pc, &mut search.open));
        for target in search.open.drain(..) {
            search.is_target.get_mut((target - all.start) as usize).into_iter().for_each(|it| *it = true);
        }
        found.extend(all.map(|pc| search.movable(pc).is_some_and(|place| search.is_never_read(pc, place))));
    }
    found
}

impl<'a> Place<'a> {
    fn of(path: &'a Path) -> Option<Self> {
        match path.root {
            Root::Register(root) => Some(Self { root, steps: &path.steps }),
            Root::This => Some(Self { root: NOWHERE, steps: &path.steps }),
            _ => None,
        }
    }

    /// Whether one may be, or be inside, the other.
    fn overlaps(self, other: Self) -> bool {
        let differ = |(one, other): (&Step, &Step)| name(one).zip(name(other)).is_some_and(|(one, other)| one != other);
        self.root == other.root && !self.steps.iter().zip(other.steps).any(differ)
    }
}

fn name(step: &Step) -> Option<&ImmutableString> {
    step.key.field().map(|field| field.key.text())
}

impl<'a> Search<'a> {
    fn op(&self, pc: u32) -> Op {
        self.program.code.ops[pc as usize]
    }

    fn path(&self, pc: u32) -> Option<&'a Path> {
        flow::path(&self.program.code, pc as usize)
    }

    /// What the instruction would otherwise copy.
    fn movable(&self, pc: u32) -> Option<Place<'a>> {
        let root = match self.op(pc) {
            Op::Get { to, .. } => {
                return Place::of(self.path(pc)?).filter(|it| !it.steps.is_empty() && self.may_be_changed(pc, to));
            }
            Op::Copy { to, from } if to != from => from,
            Op::Set { value, .. } if !self.path(pc)?.reads(value) => value,
            Op::Add { to, left, right, .. } if left != to && left != right => left,
            Op::Text { template, .. } => match &*self.program.code.templates[template as usize] {
                [Piece::Value(first), rest @ ..] if !rest.iter().any(|it| it.register() == Some(*first)) => *first,
                _ => return None,
            },
            _ => return None,
        };
        (root < self.function.first_temporary).then_some(Place { root, steps: &[] })
    }

    /// `false` if what the instruction at `pc` puts in `to` is only looked at, which spares most searches.
    fn may_be_changed(&self, pc: u32, to: Register) -> bool {
        let after = pc + 1..(pc + NEARBY).min(self.function.entry + self.seen_by.len() as u32);
        let mut readers = after.filter(|pc| reads(self.program, self.function, *pc, to));
        to < self.function.first_temporary
            || readers.next().is_some_and(|reader| match self.op(reader) {
                Op::Add { left, .. } => left == to,
                Op::Set { value, .. } => value == to,
                Op::Call { .. } | Op::CallImported { .. } | Op::Method { .. } | Op::Return { .. } => true,
                Op::Array { .. } | Op::Map { .. } | Op::Text { .. } | Op::JumpUnlessUnit { .. } => true,
                _ => false,
            })
    }

    /// Follows every way on from `start`, until the place is overwritten or its variable ends.
    fn is_never_read(&mut self, start: u32, place: Place<'a>) -> bool {
        let (mut writes, mut span, mut left) = (Vec::new(), start..start, LONGEST_SEARCH);
        self.open.clear();
        go_on(self.program, self.function, start, place.root, &mut self.open);
        while let Some(pc) = self.open.pop() {
            let effort = 1 + self.function.catches.len();
            let (Some(for_this), Some(for_all)) = (left.checked_sub(effort), self.patience.checked_sub(effort)) else {
                return false;
            };
            (left, self.patience) = (for_this, for_all);
            if std::mem::replace(&mut self.seen_by[(pc - self.function.entry) as usize], start + 1) == start + 1 {
                continue;
            }
            span = span.start.min(pc)..span.end.max(pc);
            if self.may_replace(pc, place) {
                writes.push(pc);
                self.open.extend(flow::catch_for(self.function, pc).map(|catch| catch.target));
            } else if self.may_read(pc, place) {
                return false;
            } else {
                go_on(self.program, self.function, pc, place.root, &mut self.open);
            }
        }
        span.len() < LONGEST_SEARCH && writes.into_iter().all(|write| self.indexes_agree([start, write], span.clone()))
    }

    /// Whether the instruction assigns to the place or to something around it, provided that their indexes agree.
    fn may_replace(&self, pc: u32, place: Place) -> bool {
        let Op::Set { value, .. } = self.op(pc) else { return false };
        self.path(pc).and_then(Place::of).is_some_and(|target| {
            target.root == place.root
                && target.steps.len() <= place.steps.len()
                && target.steps.iter().zip(place.steps).all(|(one, other)| name(one) == name(other))
                && value != place.root
        })
    }

    fn may_read(&self, pc: u32, place: Place) -> bool {
        match (self.path(pc).and_then(Place::of).filter(|it| it.root == place.root), self.op(pc)) {
            (Some(other), _) if other.overlaps(place) => true,
            (Some(_), Op::Set { value, .. } | Op::Update { value, .. }) => value == place.root,
            (Some(_), _) => false,
            // The caller has `this` afterwards.
            (None, op) if place.root == NOWHERE => matches!(op, Op::Return { .. }),
            (None, _) => reads(self.program, self.function, pc, place.root),
        }
    }

    /// Whether the paths of both instructions have the same indexes, with only those in `span` running in between.
    fn indexes_agree(&mut self, ends: [u32; 2], mut span: std::ops::Range<u32>) -> bool {
        let (Some(read), Some(written)) = (self.path(ends[0]), self.path(ends[1])) else { return true };
        let mut indexes = Vec::new();
        for steps in read.steps.iter().zip(&written.steps) {
            let (StepKey::Index(one), StepKey::Index(other)) = (&steps.0.key, &steps.1.key) else { continue };
            match (self.index(ends[0], *one, &mut span.start), self.index(ends[1], *other, &mut span.start)) {
                (Some(one), Some(other)) if one == other => indexes.push(one),
                _ => return false,
            }
        }
        self.patience = self.patience.saturating_sub(span.len() * indexes.len());
        self.patience > 0 && indexes.iter().all(|index| !span.clone().any(|pc| self.may_change(pc, index)))
    }

    /// What is in a register at `pc`. Lowers `earliest` to the first instruction that has a part in that.
    fn index(&self, pc: u32, register: Register, earliest: &mut u32) -> Option<Index<'a>> {
        if register < self.function.first_temporary {
            return Some(Index::Variable(register));
        }
        let before = (pc.saturating_sub(NEARBY).max(self.function.entry)..pc).rev();
        let mut straight = before.take_while(|pc| !self.is_target[(pc + 1 - self.function.entry) as usize]);
        let pc = straight.find(|pc| overwrites(self.op(*pc), register))?;
        *earliest = pc.min(*earliest);
        let (code, mut operand) = (&self.program.code, |register| self.index(pc, register, earliest));
        let operation = |operator, left, right| Some(Index::Operation(operator, Box::new([left, right])));
        match self.op(pc) {
            Op::Int { value, .. } => Some(Index::Int(value)),
            Op::Literal { literal, .. } if let Value::Text(text) = &code.literals[literal as usize] => {
                Some(Index::Text(text))
            }
            Op::Constant { slot, .. } => Some(Index::Constant(slot)),
            Op::Copy { from, .. } => operand(from),
            Op::Get { .. } => {
                let Place { root, steps: [step] } = Place::of(self.path(pc)?)? else { return None };
                // A host's getter may give something else each time.
                let name = name(step).filter(|name| !self.engine.library.is_hidden(&format!("get${name}")))?;
                Some(Index::Field(root, name))
            }
            Op::Text { template, .. } => {
                let part = |piece: &'a Piece| match piece {
                    Piece::Text(text) => Some(Index::Text(text)),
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

    fn may_change(&self, pc: u32, index: &Index) -> bool {
        let (root, field) = match index {
            Index::Int(_) | Index::Text(_) | Index::Constant(_) => return false,
            Index::Operation(_, operands) => return operands.iter().any(|it| self.may_change(pc, it)),
            Index::Joined(parts) => return parts.iter().any(|it| self.may_change(pc, it)),
            Index::Variable(root) => (*root, None),
            Index::Field(root, field) => (*root, Some(*field)),
        };
        let is_in_it = |target: Place| {
            target.root == root
                && target.steps.first().and_then(name).zip(field).is_none_or(|(one, other)| one == other)
        };
        match self.op(pc) {
            op if root != NOWHERE && overwrites(op, root) => true,
            _ if flow::lends_scope(self.program, pc) => true,
            Op::Next { item: register, .. } | Op::Move { from: register, .. } => register == root,
            Op::Set { .. } | Op::Update { .. } | Op::Method { .. } => {
                self.path(pc).and_then(Place::of).is_some_and(is_in_it)
            }
            _ => false,
        }
    }
}
