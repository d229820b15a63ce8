//! Resolves code that is typed among other code, whose names it sees.

use rhai::{ASTFlags, ImmutableString, Position, Stmt};

use super::Resolver;
use super::tree::Callee;
use crate::parse::Part;
use crate::program::Route;

/// The names that exist before a guest's first line.
#[derive(Default)]
pub struct Surroundings {
    /// They are its top level's parameters.
    pub variables: Vec<ImmutableString>,
    /// The aliases of its first slots.
    pub imports: Vec<ImmutableString>,
    /// Each with its number of parameters, and the slot of its file.
    pub functions: Vec<(ImmutableString, usize, u32)>,
}

impl Resolver<'_> {
    /// Comes before the guest's own declarations.
    pub(super) fn declare_surroundings(&mut self, surroundings: &Surroundings) {
        surroundings.imports.iter().for_each(|alias| self.program.add_import(alias.clone(), "".into()));
        self.imports_met = surroundings.imports.len();
        self.surrounding_functions.clone_from(&surroundings.functions);
    }

    /// Comes before its first statement. All of its variables are exported, so that they can be kept.
    pub(super) fn bind_surroundings(&mut self, surroundings: &Surroundings, parts: &[Part]) {
        self.scope().params = surroundings.variables.len();
        for name in &surroundings.variables {
            let variable = self.reserve(name, false, Position::START);
            // It may arrive in a cell.
            self.scope().variables[variable].is_captured = true;
            self.bind_variable(variable);
            self.declare_export(name, name);
        }
        for statement in parts.iter().flat_map(Part::statements) {
            if let Stmt::Var(variable, flags, _) = statement
                && !flags.contains(ASTFlags::CONSTANT)
            {
                self.declare_export(&variable.0.name, &variable.0.name);
            }
        }
    }

    pub(super) fn surrounding_function(&self, name: &ImmutableString, arguments: usize) -> Option<Callee> {
        let (.., slot) = self.surrounding_functions.iter().rfind(|it| it.0 == *name && it.1 == arguments)?;
        Some(Callee::Imported(Route { slot: *slot, through: Vec::new(), name: name.clone() }))
    }
}
