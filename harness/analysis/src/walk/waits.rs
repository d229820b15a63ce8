//! The waits that `atomically` would reach through the file's own functions.

use std::collections::BTreeSet;

use rekindle_vm::syntax::{Callee, Expr, Kind, Tree};

use super::Walk;
use crate::{Finding, Span};

pub(super) const WAIT_OUTSIDE: &str = "it has to finish at once, so wait before or after it";

pub(super) fn is_a_wait(name: &str) -> bool {
    matches!(name, "task::wait" | "task::wait_for" | "task::wait_for_any")
}

impl Walk<'_> {
    /// The wait may be in a branch that this call never takes, so the finding is not certain.
    pub(super) fn check_never_waits(&mut self, function: u32, span: Span) {
        if may_wait(self.tree, function) {
            let name = &self.tree.functions[function as usize].name;
            let message = format!("`{name}` may wait, which it cannot do inside `atomically`");
            self.report(Finding::probable("wrong-place", span, message).help(WAIT_OUTSIDE));
        }
    }
}

fn may_wait(tree: &Tree, function: u32) -> bool {
    let (mut seen, mut left) = (BTreeSet::from([function]), vec![function]);
    while let Some(function) = left.pop() {
        for part in tree.functions[function as usize].body.iter().flat_map(Expr::with_all_parts) {
            let Kind::Call(call) = &part.kind else { continue };
            match &call.callee {
                Callee::Native(name) if is_a_wait(name) => return true,
                Callee::Function(called) if seen.insert(*called) => left.push(*called),
                _ => {}
            }
        }
    }
    false
}
