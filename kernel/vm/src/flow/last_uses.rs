//! Finds the reads after which nothing can see the value again, so that they may move it and not copy it.
//!
//! That leaves the value with a single holder, whose writes then copy nothing. In
//! `let bag = bags[i]; bag.push(x); bags[i] = bag;` both reads are of this kind.
//!
//! From each read the search follows every way on, also into `catch` blocks, until the place is overwritten or its
//! variable ends. Nobody may see the `()` that a move leaves, so nothing is moved out of:
//!
//! - a variable that closures share, since it outlives a fault;
//! - `this`, unless a fault would end the variable that it is in;
//! - any variable of a task, whose saves and failures show them all, or under a debugger.

use std::ops::Range;

use rhai::ImmutableString;

use super::index::Index;
use crate::flow::{self, go_on, reads};
use crate::op::{NOWHERE, Op, Register, Shortcut};
use crate::program::{Function, Path, Piece, Program, Root, Step, StepKey, TOP_LEVEL};
use crate::{Allowance, Engine};

/// A search gives up after this many instructions, and the read then copies.
const LONGEST_SEARCH: usize = 1_000;
/// All searches in a function together look at no more than this many for each of its instructions.
const SEARCHED_FOR_EACH: usize = 100;
/// How far from its use an index may be worked out, and where a temporary's reader is looked for.
pub const NEARBY: u32 = 32;

/// A variable in a register of its own, or `this`, and the steps that lead into it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// `NOWHERE` is `this`.
    pub root: Register,
    pub steps: &'a [Step],
}

/// Follows the ways through one function.
pub struct Search<'a> {
    pub engine: &'a Engine,
    pub program: &'a Program,
    pub function: &'a Function,
    /// By instruction, from the function's first: a jump may land there.
    targets: Vec<bool>,
    /// Likewise: the number of the last search that has come by.
    seen_by: Vec<u32>,
    searches: u32,
    open: Vec<u32>,
    patience: usize,
}

/// By instruction: whether the one variable or path that it can move from is not read again.
pub fn find_last_uses(engine: &Engine, program: &Program, allowance: &mut Allowance) -> Vec<bool> {
    let mut found = vec![false; program.code.ops.len()];
    for function in 0..program.functions.len() as u32 {
        let is_a_turn = |pc: u32| matches!(program.code.ops[pc as usize], Op::Loop { .. } | Op::Next { .. });
        // What runs only once is not worth it.
        if !allowance.is_used_up() && (function != TOP_LEVEL || program.ops_of(function).any(is_a_turn)) {
            let mut search = Search::new(engine, program, function);
            let patience = search.patience;
            for pc in program.ops_of(function) {
                found[pc as usize] = search.movable(pc).is_some_and(|place| search.is_never_read(pc, place));
            }
            allowance.spend(2 * (patience - search.patience), 0);
        }
    }
    found
}

impl<'a> Place<'a> {
    pub fn of(path: &'a Path) -> Option<Self> {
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

pub fn name(step: &Step) -> Option<&ImmutableString> {
    step.key.field().map(|field| field.key.text())
}

impl<'a> Search<'a> {
    pub fn new(engine: &'a Engine, program: &'a Program, function: u32) -> Self {
        let (all, function, mut open) = (program.ops_of(function), program.function(function), Vec::new());
        let (mut targets, seen_by) = (vec![false; all.len() + 1], vec![0; all.len()]);
        all.clone().for_each(|pc| flow::add_jumps(program, pc, &mut open));
        open.drain(..).for_each(|target| targets[(target - all.start) as usize] = true);
        let patience = LONGEST_SEARCH + SEARCHED_FOR_EACH * all.len();
        Self { engine, program, function, targets, seen_by, searches: 0, open, patience }
    }

    pub fn is_target(&self, pc: u32) -> bool {
        self.targets[(pc - self.function.entry) as usize]
    }

    /// Counts a look at so many instructions, and says whether there is patience left.
    pub fn spend(&mut self, effort: usize) -> bool {
        self.patience = self.patience.saturating_sub(effort);
        self.patience > 0
    }

    pub fn op(&self, pc: u32) -> Op {
        self.program.code.ops[pc as usize]
    }

    pub fn path(&self, pc: u32) -> Option<&'a Path> {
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

    /// Whether the place that the instruction at `start` has read is overwritten before it is read again.
    pub fn is_never_read(&mut self, start: u32, place: Place) -> bool {
        let Some((writes, span)) = self.follow(start, place, None) else { return false };
        writes.into_iter().all(|write| self.indexes_agree([start, write], span.clone()))
    }

    /// Follows every way on from `start`, until the place may be overwritten or its variable ends. Gives the
    /// assignments at which it has stopped, and a span around all it has come by. `None` if the place may be read.
    ///
    /// With `known`, the place is what that assignment overwrites, and others may well overwrite something else.
    pub fn follow(&mut self, start: u32, place: Place, known: Option<u32>) -> Option<(Vec<u32>, Range<u32>)> {
        let (mut writes, mut span, least_patience) =
            (Vec::new(), start..start, self.patience.saturating_sub(LONGEST_SEARCH));
        self.searches += 1;
        self.open.clear();
        go_on(self.program, self.function, start, place.root, &mut self.open);
        while let Some(pc) = self.open.pop() {
            if !self.spend(flow::effort_at(self.program, self.function, pc)) || self.patience < least_patience {
                return None;
            }
            if std::mem::replace(&mut self.seen_by[(pc - self.function.entry) as usize], self.searches) == self.searches
            {
                continue;
            }
            span = span.start.min(pc)..span.end.max(pc);
            if self.may_replace(pc, place) && known.is_none_or(|known| known == pc) {
                writes.push(pc);
                self.open.extend(flow::catch_for(self.function, pc).map(|catch| catch.target));
            } else if self.may_read(pc, place, known) {
                return None;
            } else {
                go_on(self.program, self.function, pc, place.root, &mut self.open);
            }
        }
        (span.len() < LONGEST_SEARCH).then_some((writes, span))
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

    pub fn may_read(&self, pc: u32, place: Place, known: Option<u32>) -> bool {
        match (self.path(pc).and_then(Place::of).filter(|it| it.root == place.root), self.op(pc)) {
            _ if self.may_replace(pc, place) => false,
            // The machine makes sure that this is not a closure's name, before it lets go of such a place.
            (Some(other), Op::Method { shortcut: Shortcut::Len, .. })
                if known.is_some() && other.steps.len() < place.steps.len() =>
            {
                false
            }
            (Some(other), _) if other.overlaps(place) => true,
            (Some(_), Op::Set { value, .. } | Op::Update { value, .. }) => value == place.root,
            (Some(_), _) => false,
            // The caller has `this` afterwards.
            (None, op) if place.root == NOWHERE => matches!(op, Op::Return { .. }),
            (None, _) => reads(self.program, self.function, pc, place.root),
        }
    }

    /// Whether the paths of both instructions have the same indexes, with only those in `span` running in between.
    fn indexes_agree(&mut self, ends: [u32; 2], mut span: Range<u32>) -> bool {
        let (Some(read), Some(written)) = (self.path(ends[0]), self.path(ends[1])) else { return true };
        if !self.spend(read.steps.len()) {
            return false;
        }
        let mut indexes = Vec::<Index>::new();
        for steps in read.steps.iter().zip(&written.steps) {
            let (StepKey::Index(one), StepKey::Index(other)) = (&steps.0.key, &steps.1.key) else { continue };
            match (self.index(ends[0], *one, &mut span.start), self.index(ends[1], *other, &mut span.start)) {
                (Some(one), Some(other)) if one == other => indexes.push(one),
                _ => return false,
            }
        }
        self.stay_the_same(&indexes, span)
    }
}
