//! Blocks, branches, loops and assignments.

use rekindle_vm::syntax::{Callee, Expr, Kind, LinkKind, Loop, LoopHead, Switch, Try};

use super::variables::Sort;
use super::{Argument, Role, Walk};
use crate::Finding;
use crate::types::Ty;

impl<'a> Walk<'a> {
    /// `role` is that of the last one.
    pub(super) fn statements(&mut self, statements: &'a [Expr], role: Role) -> Ty {
        let Some((last, others)) = statements.split_last() else { return Ty::Unit };
        let was_last_turn = self.context.is_last_turn;
        self.context.is_last_turn |= matches!(last.kind, Kind::Break(_) | Kind::Return(_));
        for statement in others {
            self.expression(statement, Role::Dropped);
        }
        let ty = self.expression(last, role);
        self.context.is_last_turn = was_last_turn;
        ty
    }

    pub(super) fn statement(&mut self, statement: &'a Expr, role: Role) -> Ty {
        let outside = self.variables.in_scope().len();
        match &statement.kind {
            Kind::Block(statements) => {
                let ty = self.statements(statements, role);
                self.variables.leave(outside);
                return ty;
            }
            Kind::If(parts) => {
                return self.guarded_if(asks_for_a_type(&parts[0]), |walk| {
                    walk.condition(&parts[0]);
                    walk.expression(&parts[1], role).join(&walk.expression(&parts[2], role))
                });
            }
            Kind::Switch(switch) => self.guarded_if(asks_for_a_type(&switch.value), |walk| walk.switch(switch, role)),
            Kind::Let(id, value) => self.declare_let(statement, *id, value),
            Kind::Const(slot, value) => self.declare_constant(statement, *slot, value),
            Kind::Import(slot, path) => self.import(*slot, path),
            Kind::Assign(assign) if let Some(component) = self.project.component_in(&assign.target) => {
                self.assign_to_component(assign, component);
            }
            Kind::Assign(assign) => {
                // What is put into a map or an array outlives the statement. A variable may not.
                self.expression(&assign.value, if assign.target.links.is_empty() { Role::Used } else { Role::Kept });
                self.chain(&assign.target, Role::Used);
            }
            Kind::Loop(repeated) => {
                self.repeat(statement, repeated);
                self.variables.leave(outside);
            }
            Kind::Try(attempt) => {
                self.attempt(attempt);
                self.variables.leave(outside);
            }
            Kind::Return(value) => drop(self.expression(value, Role::Returned)),
            Kind::Break(value) | Kind::Throw(value) => drop(self.expression(value, Role::Used)),
            _ => {}
        }
        Ty::Unknown
    }

    fn switch(&mut self, switch: &'a Switch, role: Role) {
        let value = self.argument(&switch.value, Role::Tested);
        self.cases(&value, switch);
        for arm in &switch.arms {
            arm.guard.iter().for_each(|guard| self.condition(guard));
            self.expression(&arm.body, role);
        }
    }

    /// The tree has no places for the cases, so they are looked for among the tokens.
    fn cases(&mut self, value: &Argument<'a>, switch: &'a Switch) {
        let tokens = self.tokens;
        let open = tokens.next_of(tokens.at(value.expression.at), &["{"]);
        for case in switch.cases.iter().filter_map(|(case, _)| case.as_text()) {
            let token = tokens.next_of(open + 1, &[&format!("\"{case}\"")]);
            if tokens.text_of(token).starts_with('"') {
                self.compare_text(&value.ty, case, tokens.inner_span(token));
            }
        }
    }

    fn repeat(&mut self, statement: &Expr, repeated: &'a Loop) {
        match &repeated.head {
            LoopHead::Forever => {}
            LoopHead::While(condition) | LoopHead::DoWhile(condition, _) => self.condition(condition),
            LoopHead::For { over, item, counter } => {
                let (ty, start) = (self.item_of(over), self.tokens.at(statement.at));
                let scope = self.tokens.span_of_brackets(self.tokens.at(repeated.body.at));
                let token = self.declare(*item, start, ty, Sort::Loop, scope.clone());
                if let Some(counter) = counter {
                    self.declare(*counter, token + 1, Ty::Int, Sort::Loop, scope);
                }
            }
        }
        let was_last_turn = std::mem::take(&mut self.context.is_last_turn);
        self.expression(&repeated.body, Role::Dropped);
        self.context.is_last_turn = was_last_turn;
    }

    /// What a `for` gets out of `over`.
    fn item_of(&mut self, over: &'a Expr) -> Ty {
        let ty = self.expression(over, Role::Used);
        let help = match &ty {
            Ty::Array(item) => return Ty::clone(item),
            Ty::Text(_) => return Ty::Char,
            _ if ty.is_range() => return Ty::Int,
            Ty::Map(_) | Ty::Record(_) => "loop over its `keys()` or its `values()`",
            Ty::Int | Ty::Float => "to count, write `for i in 0..n`",
            _ => return Ty::Unknown,
        };
        let message = format!("`for` cannot go through {}", ty.described());
        self.report(Finding::certain("wrong-type", self.span(over), message).help(help));
        Ty::Unknown
    }

    fn attempt(&mut self, attempt: &'a Try) {
        self.guarded_if(true, |walk| walk.expression(&attempt.body, Role::Dropped));
        if let Some(id) = attempt.variable {
            // It stands as in `catch (name) {`.
            let open = self.tokens.at(attempt.handler.at);
            self.declare(id, open.saturating_sub(2), Ty::Unknown, Sort::Let, self.tokens.span_of_brackets(open));
        }
        self.expression(&attempt.handler, Role::Dropped);
    }
}

fn asks_for_a_type(condition: &Expr) -> bool {
    condition.with_all_parts().iter().any(|part| match &part.kind {
        Kind::Call(call) => matches!(&call.callee, Callee::Native(name) if name == "type_of"),
        Kind::Chain(chain) => chain
            .links
            .iter()
            .any(|link| matches!(&link.kind, LinkKind::Method { name, .. } if name.text() == "type_of")),
        _ => false,
    })
}
