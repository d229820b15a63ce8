//! Whether a register's value is still needed after a call.

use foldhash::HashSet;

use super::CallSite;
use crate::Program;
use crate::flow::{go_on, reads};
use crate::op::Register;
use crate::program::Function;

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
