//! The variables and constants that a walk has met, and which of them are in scope.

use foldhash::HashMap;

use super::usage::{Usages, Variable};
use crate::Symbol;
use crate::types::Ty;

pub(super) struct Variables {
    usages: Usages,
    declared: HashMap<Variable, Declared>,
    /// Outermost first.
    in_scope: Vec<Variable>,
    /// By slot.
    constants: HashMap<u32, Ty>,
}

pub(super) struct Declared {
    pub ty: Ty,
    pub symbol: Symbol,
    pub sort: Sort,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Let,
    Parameter,
    /// The item or the counter of a `for`.
    Loop,
}

impl Variables {
    pub fn new(usages: Usages) -> Self {
        Self { usages, declared: HashMap::default(), in_scope: Vec::new(), constants: HashMap::default() }
    }

    pub fn usages(&self) -> &Usages {
        &self.usages
    }

    pub fn declare(&mut self, variable: Variable, declared: Declared) {
        self.declared.insert(variable, declared);
        self.in_scope.push(variable);
    }

    pub fn get(&self, variable: Variable) -> Option<&Declared> {
        self.declared.get(&variable)
    }

    pub fn in_scope(&self) -> &[Variable] {
        &self.in_scope
    }

    /// Ends the scope of all but the first so many.
    pub fn leave(&mut self, kept: usize) {
        self.in_scope.truncate(kept);
    }

    pub fn leave_all(&mut self) {
        self.leave(0);
    }

    pub fn declare_constant(&mut self, slot: u32, ty: Ty) {
        self.constants.insert(slot, ty);
    }

    /// Nothing is known of one that is declared further down.
    pub fn constant(&self, slot: u32) -> Ty {
        self.constants.get(&slot).cloned().unwrap_or_default()
    }
}
