//! Links statements: imports and constants get their slots, and loops their checkpoints.

use std::mem::take;

use rhai::{ASTFlags, Expr, Position, Stmt, StmtBlock};

use super::Linker;
use crate::diagnostic::with_help;
use crate::script::ops::Op;

impl Linker {
    pub(super) fn top_level(&mut self, statements: &mut [Stmt]) {
        let mut constants_met = 0;
        for statement in statements {
            match statement {
                Stmt::Import(import, at) => {
                    self.expression(&mut import.0);
                    let node = Op::Import(self.imports_met).node([take(&mut import.0)], *at);
                    *statement = Stmt::Expr(node.into());
                    self.imports_met += 1;
                }
                Stmt::Var(variable, flags, at) if flags.contains(ASTFlags::CONSTANT) => {
                    self.expression(&mut variable.1);
                    variable.1 = Op::Keep(constants_met).node([take(&mut variable.1)], *at);
                    constants_met += 1;
                }
                _ => self.statement(statement),
            }
        }
    }

    pub(super) fn block(&mut self, block: &mut StmtBlock) {
        let outer = self.namesakes.len();
        block.statements_mut().iter_mut().for_each(|statement| self.statement(statement));
        self.namesakes.truncate(outer);
        self.instrument(block);
    }

    /// Puts the flavour's own node, if it has one, before each statement.
    #[cfg(feature = "extension")]
    pub(super) fn instrument(&mut self, block: &mut StmtBlock) {
        use crate::script::Flavour;

        if !matches!(self.flavour, Flavour::Counted | Flavour::Script) {
            return;
        }
        for statement in take(block.statements_mut()) {
            let at = statement.position();
            let op = match (self.flavour, at.line()) {
                _ if matches!(statement, Stmt::Noop(_)) => None,
                (Flavour::Counted, Some(line)) => {
                    self.lines.push((line, Default::default()));
                    self.lines.last().map(|(_, runs)| Op::Count(runs.clone()))
                }
                (Flavour::Script, _) => Some(Op::Settle),
                _ => None,
            };
            block.statements_mut().extend(op.map(|op| Stmt::Expr(op.node([], at).into())));
            block.statements_mut().push(statement);
        }
    }

    #[cfg(not(feature = "extension"))]
    pub(super) fn instrument(&mut self, _: &mut StmtBlock) {}

    /// Links a block that can be entered over and over, and has it consult the meter first.
    fn metered(&mut self, block: &mut StmtBlock, at: Position) {
        self.block(block);
        block.statements_mut().insert(0, Stmt::Expr(Op::Checkpoint(at).node([], at).into()));
    }

    fn statement(&mut self, statement: &mut Stmt) {
        let outer = self.namesakes.len();
        match statement {
            Stmt::If(flow, _) => {
                self.expression(&mut flow.expr);
                self.block(&mut flow.body);
                self.block(&mut flow.branch);
            }
            Stmt::Switch(switch, _) => {
                self.expression(&mut switch.0);
                for case in &mut switch.1.expressions {
                    self.expression(&mut case.lhs);
                    self.expression(&mut case.rhs);
                }
            }
            Stmt::While(flow, at) | Stmt::Do(flow, _, at) => {
                self.expression(&mut flow.expr);
                self.metered(&mut flow.body, *at);
            }
            Stmt::For(each, at) => {
                let (item, counter, flow) = &mut **each;
                self.expression(&mut flow.expr);
                counter.iter().chain([&*item]).for_each(|variable| self.declare(&variable.name));
                self.metered(&mut flow.body, *at);
                self.namesakes.truncate(outer);
            }
            // The checkpoint throws again whatever the meter has latched, so `catch` cannot hold it.
            Stmt::TryCatch(flow, at) => {
                self.block(&mut flow.body);
                if let Expr::Variable(caught, ..) = &flow.expr {
                    self.declare(&caught.1);
                }
                self.metered(&mut flow.branch, *at);
                self.namesakes.truncate(outer);
            }
            Stmt::Var(variable, flags, _) => {
                self.within.last_param_escapes |= self.within.params.last() == Some(&variable.0.name);
                if flags.contains(ASTFlags::CONSTANT) {
                    self.any_constants.insert(variable.0.name.clone());
                }
                self.expression(&mut variable.1);
                self.declare(&variable.0.name);
            }
            Stmt::Assignment(assignment) => {
                self.target(&mut assignment.1.lhs);
                self.expression(&mut assignment.1.rhs);
            }
            Stmt::FnCall(..) => {
                let Stmt::FnCall(call, at) = take(statement) else { return };
                let mut call = Expr::FnCall(call, at);
                self.expression(&mut call);
                *statement = Stmt::Expr(call.into());
            }
            Stmt::Block(block) => self.block(block),
            Stmt::Expr(expression) => self.expression(expression),
            Stmt::BreakLoop(value, ..) | Stmt::Return(value, ..) => {
                value.iter_mut().for_each(|value| self.expression(value));
            }
            Stmt::Import(_, at) => {
                let help = "move it to the top of the file; an absent optional dependency may be imported there too";
                self.refuse(with_help("`import` is only allowed at the top level of a file", help), *at);
            }
            _ => {}
        }
    }
}
