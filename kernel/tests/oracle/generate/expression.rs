//! Expressions of a wanted type, and the places that they read and write.

use super::Generator;
use crate::scope::{Access, CODE, STEPS, Type, Variable, holds};

impl Generator {
    pub(super) fn expression(&mut self, of_type: Type) -> String {
        if self.depth == 0 || self.fuel == 0 || self.chance(20) {
            return self.leaf(of_type);
        }
        self.depth -= 1;
        let is_generic = !CODE.contains(&of_type) && self.chance(25);
        let text = if is_generic { self.rule_for("generic", of_type) } else { self.rule(of_type) };
        self.depth += 1;
        text
    }

    pub(super) fn leaf(&mut self, of_type: Type) -> String {
        let place = if self.chance(70) { self.place('#', of_type) } else { None };
        place.unwrap_or_else(|| self.literal(of_type))
    }

    pub(super) fn literal(&mut self, of_type: Type) -> String {
        let outer_depth = self.depth;
        self.depth = outer_depth.saturating_sub(1);
        let text = self.rule(&format!("{of_type} literal"));
        self.depth = outer_depth;
        text
    }

    /// The variables from which a hole with this sigil can reach a value of the type.
    pub(super) fn roots(&self, sigil: char, of_type: Type) -> Vec<&Variable> {
        let fits = |variable: &&Variable| match sigil {
            '@' => variable.access == Access::Writable,
            '&' => matches!(variable.access, Access::Constant | Access::FileConstant),
            _ => true,
        };
        self.scope.variables.iter().filter(fits).filter(|variable| holds(variable.of_type, of_type)).collect()
    }

    /// A variable, and the steps from it to a part of the wanted type, as in `v1.rows[0].n`.
    pub(super) fn place(&mut self, sigil: char, of_type: Type) -> Option<String> {
        let count = self.roots(sigil, of_type).len();
        if count == 0 {
            return None;
        }
        // The later of two, so that parameters and loop variables are used often.
        let index = self.rng.usize(0..count).max(self.rng.usize(0..count));
        let root = self.roots(sigil, of_type)[index];
        let mut text = root.name.clone();
        let is_global = root.access == Access::FileConstant;
        let mut reached = root.of_type;
        while reached != of_type {
            let steps = STEPS.into_iter().filter(|&(from, _, to)| from == reached && holds(to, of_type));
            let (_, rule, to) = self.pick(&steps.collect::<Vec<_>>());
            text += &self.rule(rule);
            reached = to;
        }
        // A copy, because in plain Rhai even a loop's variable is read-only if it comes from `global::`.
        if is_global && sigil == '#' && self.chance(10) {
            text = format!("same(global::{text})");
        }
        Some(text)
    }
}
