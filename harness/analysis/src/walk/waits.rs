//! Waits where nothing can wait, and what a function does wrong around its own.

use rekindle_vm::syntax::{Callee, Chain, Expr, Kind, LinkKind, LoopHead, Name, VariableId};

use super::Walk;
use super::usage::Variable;
use crate::types::Ty;
use crate::waiting::{Chance, Target};
use crate::{Finding, Span};

pub(super) const WAIT_OUTSIDE: &str = "it has to finish at once, so wait before or after it";

/// What holds at one point of a function.
#[derive(Clone, Default)]
struct Flow {
    /// The variables in scope that hold definitions, each with whether a wait may have come since.
    definitions: Vec<(VariableId, bool)>,
    /// Those that hold the result of a wait whose time may have run out, and have not been looked at.
    replies: Vec<VariableId>,
    /// A `return` or the like has come first.
    has_left: bool,
}

impl Flow {
    fn wait(&mut self) {
        self.definitions.iter_mut().for_each(|(_, has_waited)| *has_waited = true);
    }

    /// `other` is another way to the same point.
    fn join(&mut self, other: Self) {
        if self.has_left {
            *self = other;
        } else if !other.has_left {
            for (id, has_waited) in &mut self.definitions {
                *has_waited |= other.definitions.contains(&(*id, true));
            }
            self.replies.retain(|id| other.replies.contains(id));
        }
    }
}

fn local(expression: &Expr) -> Option<VariableId> {
    match expression.kind {
        Kind::Variable(Name::Local(id)) | Kind::Snapshot(id) | Kind::LastUse(id) => Some(id),
        _ => None,
    }
}

/// Whether it is a wait for an event that gives `()` once its time has run out.
fn may_time_out(expression: &Expr) -> bool {
    matches!(&expression.kind, Kind::Call(call) if call.arguments.len() == 2
        && matches!(&call.callee, Callee::Native(name) if name == "task::wait_for" || name == "task::wait_for_any"))
}

/// Calls that are made where nothing can wait.
impl Walk<'_> {
    /// For a call of a script's function, which is written as `name`.
    pub(super) fn check_call_may_wait(&mut self, target: &Target, name: &str, span: Span) {
        if self.context.is_atomic {
            self.check_never_waits_atomically(target, name, span);
        } else if self.context.function == 0 {
            self.check_never_waits(target, name, span, "at a file's top level");
        } else if self.context.function >= self.tree.named_functions().end {
            self.check_never_waits(target, name, span, "inside a handler or another closure");
        }
    }

    pub(super) fn check_never_waits_atomically(&mut self, target: &Target, name: &str, span: Span) {
        if self.waiters.chance_of_a_wait(self.project, target).is_some() {
            let message = format!("`{name}` may wait, which it cannot do inside `atomically`");
            self.report(Finding::probable("wrong-place", span, message).help(WAIT_OUTSIDE));
        }
    }

    pub(super) fn check_never_waits(&mut self, target: &Target, name: &str, span: Span, place: &str) {
        let Some(chance) = self.waiters.chance_of_a_wait(self.project, target) else { return };
        let is_certain = chance == Chance::Always;
        let message = format!("`{name}` {}, which it cannot do {place}", if is_certain { "waits" } else { "may wait" });
        let help = format!("have a handler start it as a task: `task::start(key, {name}, arguments)`");
        self.report(Finding { is_certain, ..Finding::probable("wrong-place", span, message).help(help) });
    }
}

/// A named function that waits, once its variables' types are known.
impl<'a> Walk<'a> {
    pub(super) fn check_around_waits(&mut self, function: u32) {
        if self.may_wait(&Target::Own(function)) {
            let (body, mut flow) = (&self.tree.functions[function as usize], Flow::default());
            (0..body.params).for_each(|id| self.note_variable(function, id, &mut flow));
            body.body.iter().for_each(|statement| self.follow_flow(function, statement, &mut flow));
        }
    }

    fn may_wait(&self, target: &Target) -> bool {
        self.waiters.chance_of_a_wait(self.project, target).is_some()
    }

    fn is_a_waiting_call(&self, expression: &Expr) -> bool {
        Target::all_of(self.tree, expression).iter().any(|target| self.may_wait(target))
    }

    /// Whether it is a definition that may hold closures, or a list of them.
    fn has_handlers(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Array(item) => self.has_handlers(item),
            Ty::Record(record) => {
                record.kind.as_ref().and_then(|kind| self.project.kind(kind)).is_some_and(|it| !it.handlers.is_empty())
            }
            _ => false,
        }
    }

    fn holds_definitions(&self, function: u32, id: VariableId) -> bool {
        self.variables.get(Variable { function, id }).is_some_and(|declared| self.has_handlers(&declared.ty))
    }

    fn note_variable(&self, function: u32, id: VariableId, flow: &mut Flow) {
        flow.definitions.extend(self.holds_definitions(function, id).then_some((id, false)));
    }

    fn follow_flow(&mut self, function: u32, expression: &'a Expr, flow: &mut Flow) {
        match &expression.kind {
            _ if let Some(id) = local(expression) => {
                flow.replies.retain(|reply| *reply != id);
                if flow.definitions.extract_if(.., |it| *it == (id, true)).count() > 0 {
                    let name = self.name_of(Variable { function, id });
                    self.report_held(self.span(expression), format!("`{name}` is still needed after a wait"));
                }
            }
            Kind::Let(id, value) => {
                self.follow_flow(function, value, flow);
                self.note_variable(function, *id, flow);
                flow.replies.extend(may_time_out(value).then_some(*id));
            }
            Kind::Assign(assign) if assign.target.links.is_empty() && may_time_out(&assign.value) => {
                self.follow_flow(function, &assign.value, flow);
                flow.replies.extend(local(&assign.target.root));
            }
            Kind::If(parts) => self.follow_branches(function, &parts[0], parts[1..].iter(), flow),
            Kind::Switch(switch) => {
                let before = flow.clone();
                self.follow_branches(function, &switch.value, switch.arms.iter().map(|arm| &arm.body), flow);
                flow.join(Flow { has_left: switch.default.is_some(), replies: Vec::new(), ..before });
            }
            Kind::Loop(repeated) => {
                if let LoopHead::For { over, .. } = &repeated.head {
                    self.follow_flow(function, over, flow);
                }
                let waits = repeated.body.with_all_parts().into_iter().any(|part| self.is_a_waiting_call(part));
                // Each later turn comes after the waits of the first.
                if waits {
                    flow.wait();
                }
                match &repeated.head {
                    LoopHead::For { over, item, .. } if waits && self.holds_definitions(function, *item) => {
                        self.report_held(self.span(over), "the rest of this list is kept while the loop waits".into());
                    }
                    LoopHead::While(condition) => self.follow_flow(function, condition, flow),
                    _ => {}
                }
                let mut inside = flow.clone();
                self.follow_flow(function, &repeated.body, &mut inside);
                flow.replies.retain(|id| inside.replies.contains(id));
                flow.definitions.retain(|(id, _)| inside.definitions.iter().any(|(kept, _)| kept == id));
            }
            Kind::Try(attempt) => {
                let outer = std::mem::replace(&mut self.context.is_guarded, true);
                self.follow_flow(function, &attempt.body, flow);
                (self.context.is_guarded, flow.has_left) = (outer, false);
                let mut caught = flow.clone();
                self.follow_flow(function, &attempt.handler, &mut caught);
                flow.join(caught);
            }
            kind => {
                if let Kind::Chain(chain) = kind {
                    self.check_reply(chain, flow);
                }
                expression.for_each_part(&mut |part| self.follow_flow(function, part, flow));
                if self.is_a_waiting_call(expression) {
                    flow.wait();
                }
                flow.has_left |= matches!(kind, Kind::Return(_) | Kind::Throw(_) | Kind::Break(_) | Kind::Continue);
            }
        }
    }

    fn follow_branches(
        &mut self,
        function: u32,
        condition: &'a Expr,
        branches: impl Iterator<Item = &'a Expr>,
        flow: &mut Flow,
    ) {
        self.follow_flow(function, condition, flow);
        let before = flow.clone();
        flow.has_left = true;
        for branch in branches {
            let mut inside = before.clone();
            self.follow_flow(function, branch, &mut inside);
            flow.join(inside);
        }
    }

    fn report_held(&mut self, span: Span, what: String) {
        let message = format!("{what}, but a definition can hold closures, which cannot be saved");
        let help = "keep the id over the wait, and look it up afterwards with `content::get`";
        self.report(Finding::probable("held-definition", span, message).help(help));
    }

    fn check_reply(&mut self, chain: &Chain, flow: &Flow) {
        let is_a_reply = may_time_out(&chain.root) || local(&chain.root).is_some_and(|id| flow.replies.contains(&id));
        let first = chain.links.first().filter(|it| !it.is_optional && !matches!(it.kind, LinkKind::Method { .. }));
        if let Some(link) = first.filter(|_| is_a_reply && !self.context.is_guarded) {
            let span = self.tokens.span(self.tokens.at(link.at));
            let message = "if its time runs out, the wait gives `()`, which has no fields";
            let help = "test for that first, as in `if reply == () { return; }`, or write `?.`";
            self.report(Finding::probable("unchecked-timeout", span, message).help(help));
        }
    }
}
