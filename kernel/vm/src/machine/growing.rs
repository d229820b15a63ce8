//! Has `log = log + line` grow the variable in place, as `log += line` would, even if closures share it.

use super::operators::SHORT_TEXT;
use super::{Frame, Here, Machine};
use crate::op::{Op, Operator, Register};
use crate::program::{Path, StepKey};
use crate::{Outcome, Value};

/// So many instructions may stand between the first addition and the assignment.
const LONGEST_SUM: usize = 32;

/// `path = sum`
struct Assignment<'f> {
    pc: u32,
    path: &'f Path,
    sum: Register,
}

/// Where the sum that the running instruction starts in `sum` goes, if no script can run before that.
fn assignment_of<'f>(here: &Here<'f>, mut sum: Register) -> Option<Assignment<'f>> {
    let code = &here.file.program.code;
    for (op, pc) in code.ops[here.frame.pc as usize..].iter().zip(here.frame.pc..).take(LONGEST_SUM) {
        match *op {
            _ if sum < here.frame.first_temporary => return None,
            Op::Set { path, value } => {
                let path = &code.paths[path as usize];
                let is_ready = |key: &StepKey| !matches!(key, StepKey::Index(it) if *it >= here.frame.first_temporary);
                let is_it = value == sum && path.steps.iter().all(|step| is_ready(&step.key));
                return is_it.then_some(Assignment { pc, path, sum });
            }
            Op::Add { to, left, .. } | Op::AddInt { to, left, .. } if left == sum => sum = to,
            _ if crate::flow::reads(&here.file.program, here.function(), pc, sum) => return None,
            Op::Int { .. } | Op::Float { .. } | Op::Literal { .. } | Op::Constant { .. } => {}
            Op::Copy { .. } | Op::Get { .. } | Op::Text { .. } => {}
            _ if op.operation().is_some() || op.operation_with_int().is_some() => {}
            _ => return None,
        }
    }
    None
}

impl Machine<'_> {
    /// Carries out the whole statement, if the running instruction starts a sum in `sum` whose `first`
    /// operand is a copy of what the sum is assigned to. That is not touched before the last step.
    pub(super) fn grow_in_place(&mut self, here: &Here, first: Register, sum: Register) -> Outcome<bool> {
        let Some(Assignment { pc: end, path, sum }) = self.assignment_to_the_original(here, first, sum) else {
            return Ok(false);
        };
        let (ops, start) = (&here.file.program.code.ops, here.frame.pc - 1);
        let more = match (self.at(here.slot(first)), ops[start as usize]) {
            (Value::Text(_), _) => {
                // The instructions then add up only the rest.
                self.put(here, first, "".into());
                for pc in start..end {
                    self.jump(pc + 1);
                    self.general(&Here { frame: Frame { pc: pc + 1, ..here.frame }, ..*here }, &ops[pc as usize])?;
                }
                self.consume(here, sum)
            }
            (collection, Op::Add { right, .. })
                if end == start + 1 && collection.type_name() == self.at(here.slot(right)).type_name() =>
            {
                self.put(here, first, Value::Unit);
                self.consume(here, right)
            }
            _ => return Ok(false),
        };
        self.jump(end + 1);
        self.assign(here, path, Some(Operator::Add), more).map(|()| true)
    }

    #[inline]
    fn assignment_to_the_original<'f>(
        &self,
        here: &Here<'f>,
        first: Register,
        sum: Register,
    ) -> Option<Assignment<'f>> {
        let copy = self.at(here.slot(first));
        let is_worth_it = copy.is_shared() && copy.as_text().is_none_or(|text| text.len() > SHORT_TEXT);
        if !is_worth_it || first < here.frame.first_temporary || here.file.program.code.adds_in_its_own_way {
            return None;
        }
        let assignment = assignment_of(here, sum)?;
        let location = self.locate(here, assignment.path).ok().filter(|location| !location.is_constant)?;
        let is_the_original = |taken: usize, there: &Value| match (there, copy) {
            _ if taken < assignment.path.steps.len() => false,
            (Value::Text(there), Value::Text(copy)) => there.ptr_eq(copy),
            (Value::Array(there), Value::Array(copy)) => there.address() == copy.address(),
            (Value::Map(there), Value::Map(copy)) => there.address() == copy.address(),
            _ => false,
        };
        self.look(here, &location, &assignment.path.steps, is_the_original).ok()?.then_some(assignment)
    }
}
