//! Uses of a permission that the pack's manifest does not ask for.

use rekindle_vm::syntax::Expr;

use super::Walk;
use crate::{Finding, Function, Span};

const CODE: &str = "permission";

fn how_to_ask(permission: &str) -> String {
    format!("add `permissions: [{permission:?}]` to pack.ron")
}

impl<'a> Walk<'a> {
    fn lacks_permission(&self, name: &str) -> bool {
        let asked = self.project.model.packs.get(self.project.pack).and_then(|pack| pack.permissions.as_ref());
        asked.is_some_and(|asked| !asked.iter().any(|it| it == name))
    }

    /// For a use that means one of `functions`.
    pub(super) fn check_permission(&mut self, functions: &[&Function], span: Span) {
        let lacking = |it: &&Function| it.permission.clone().filter(|name| self.lacks_permission(name));
        let lacking: Option<Vec<String>> = functions.iter().map(lacking).collect();
        if let Some((function, permission)) = functions.first().zip(lacking.as_ref().and_then(|all| all.first())) {
            let name = &function.signature.name;
            let message = format!("`{name}` needs the permission `{permission}`, which this pack does not ask for");
            self.report(Finding::certain(CODE, span, message).help(how_to_ask(permission)));
        }
    }

    /// For the argument of `Fn`.
    pub(super) fn check_permission_of_pointer(&mut self, name: &'a Expr) {
        let Some((name, span)) = self.literal(name).filter(|(name, _)| self.tree.named(name).is_empty()) else {
            return;
        };
        let functions = self.project.model.functions.iter().filter(|function| function.signature.name == name);
        self.check_permission(&Vec::from_iter(functions), span);
    }

    /// For the argument of `allowed`.
    pub(super) fn check_asked_permission(&mut self, name: &'a Expr) {
        if let Some((name, span)) = self.literal(name).filter(|(name, _)| self.lacks_permission(name)) {
            let message = format!("this is always false, since the pack does not ask for the permission {name:?}");
            self.report(Finding::certain(CODE, span, message).help(how_to_ask(name)));
        }
    }
}
