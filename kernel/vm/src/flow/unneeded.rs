//! What a function still holds at one instruction, but will never read.
//!
//! It is only asked when a write is about to copy a large value, in case one of these is the other holder.

use std::sync::OnceLock;

use super::index::Index;
use super::last_uses::{Place, Search};
use super::{overwrites, reads};
use crate::op::{Op, Register};
use crate::program::{Function, StepKey};
use crate::{Engine, Meter, Program};

/// A longer function is not looked at.
const MOST_OPS: usize = 4_096;
const MOST_REGISTERS: Register = 64;
/// So many assignments after the instruction are looked at.
const MOST_PLACES: usize = 8;
/// Looking at an instruction takes as long as copying this many bytes.
const BYTES_AN_OP: usize = 256;

#[derive(Default)]
pub struct Unneeded {
    pub registers: Vec<Register>,
    /// The paths that are overwritten before they are read, each with its indexes.
    pub places: Vec<(u32, Vec<Index>)>,
    /// The `state` of each `for` around the instruction, which is done with the items that it has given out.
    pub loops: Vec<Register>,
}

/// By instruction.
pub type AllUnneeded = OnceLock<Box<[OnceLock<Box<Unneeded>>]>>;

impl Program {
    pub(crate) fn unneeded_at(&self, engine: &Engine, meter: &Meter, function: u32, pc: u32) -> &Unneeded {
        let all = self.code.unneeded.get_or_init(|| self.code.ops.iter().map(|_| OnceLock::new()).collect());
        all[pc as usize].get_or_init(|| {
            let ops = self.ops_of(function);
            if ops.len() > MOST_OPS {
                return Box::default();
            }
            meter.spend_on_a_copy(ops.len() * BYTES_AN_OP);
            find(Search::new(engine, self, function), self.function(function), pc, ops.end).into()
        })
    }
}

fn find(mut search: Search, function: &Function, pc: u32, end: u32) -> Unneeded {
    let (program, mut found) = (search.program, Unneeded::default());
    let later = (pc + 1..end).map(|later| (later, program.code.ops[later as usize]));
    for (_, op) in later.clone() {
        if let Op::Next { state, target, .. } = op
            && target <= pc
        {
            found.loops.push(state);
        }
    }
    let assignments = later.filter_map(|(at, op)| if let Op::Set { path, .. } = op { Some((at, path)) } else { None });
    for (at, path) in assignments.take(MOST_PLACES) {
        found.places.extend(indexes_of(&mut search, pc, at).map(|indexes| (path, indexes)));
    }
    for root in (0..function.registers.min(MOST_REGISTERS)).filter(|it| !reads(program, function, pc, *it)) {
        // What the instruction overwrites, it may have done already.
        if !overwrites(program.code.ops[pc as usize], root) && search.is_never_read(pc, Place { root, steps: &[] }) {
            found.registers.push(root);
        }
    }
    found
}

/// The indexes of the assignment at `write`, if from `pc` on they stay the same and nothing reads what it overwrites.
fn indexes_of(search: &mut Search, pc: u32, write: u32) -> Option<Vec<Index>> {
    let place = Place::of(search.path(write)?).filter(|place| !place.steps.is_empty())?;
    if search.may_read(pc, place, Some(write)) {
        return None;
    }
    let (_, span) = search.follow(pc, place, Some(write))?;
    let mut span = span.start..span.end.max(write);
    let registers =
        place.steps.iter().filter_map(|step| if let StepKey::Index(it) = step.key { Some(it) } else { None });
    let indexes: Vec<Index> = registers.map(|it| search.index(write, it, &mut span.start)).collect::<Option<_>>()?;
    search.stay_the_same(&indexes, span).then_some(indexes)
}
