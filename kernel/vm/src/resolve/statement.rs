//! Resolves statements.

use rhai::{ASTFlags, BinaryExpr, FlowControl, OpAssignment, RangeCase, Stmt, StmtBlock, SwitchCasesCollection};

use super::Resolver;
use super::scope::Sort;
use super::tree::{Arm, Assign, Callee, Chain, Expr, Kind, Loop, LoopHead, Name, Switch, Try, VariableId};
use crate::diagnostic::with_help;
use crate::op::Operator;
use crate::parse::{BYTES_A_TOKEN, STEPS_A_TOKEN};
use crate::value::Value;

impl Resolver<'_> {
    /// Imports, constants and exports have slots in the file, and may stand nowhere else.
    pub(super) fn top_level_statement(&mut self, statement: &Stmt, body: &mut Vec<Expr>) {
        let at = self.at(statement.position());
        let kind = match statement {
            Stmt::Import(import, _) => {
                let path = self.expression(&import.0);
                self.imports_met += 1;
                Kind::Import(self.imports_met as u32 - 1, path.into())
            }
            Stmt::Var(variable, flags, _) if flags.contains(ASTFlags::CONSTANT) => {
                let (value, slot) = (self.expression(&variable.1), self.constants_met);
                self.constants_met += 1;
                self.bind_constant(&variable.0.name, slot);
                Kind::Const(slot, value.into())
            }
            // Exporting happens when the top level ends. Here the variable only has to exist.
            Stmt::Export(export, _) => match self.look_up(&export.0.name) {
                Some(_) => Kind::Literal(Value::Unit),
                None => Kind::Variable(Name::Unknown(export.0.name.clone())),
            },
            _ => return self.push_statement(statement, body),
        };
        self.instrument(at, body);
        body.push(Expr { kind, at });
    }

    /// Adds the exports to the end of the top level, whose last statement still gives its value.
    pub(super) fn export_before_result(&mut self, body: &mut Vec<Expr>) {
        if self.exported.is_empty() {
            return;
        }
        let last = match body.pop() {
            Some(last) if !matches!(last.kind, Kind::Let(..)) => last,
            other => {
                body.extend(other);
                Expr::unit(rhai::Position::START)
            }
        };
        let at = last.at;
        body.push(Expr { kind: self.then_export(last), at });
    }

    /// `{ let result = value; export …; result }`
    fn then_export(&mut self, value: Expr) -> Kind {
        // Each `return` of the top level repeats them all.
        self.allowance.spend(self.exported.len() * STEPS_A_TOKEN, self.exported.len() * BYTES_A_TOKEN);
        if self.allowance.is_used_up() {
            self.refuse(self.allowance.refusal(), value.at);
            return value.kind;
        }
        let (at, start) = (value.at, self.enter_block());
        let result = self.reserve(&"".into(), false, at);
        let mut block = vec![Expr { kind: Kind::Let(result, value.into()), at }];
        for slot in 0..self.exported.len() {
            let variable = self.look_up(&self.exported[slot].clone());
            block.extend(variable.map(|variable| Expr { kind: Kind::Export(slot as u32, variable), at }));
        }
        block.push(Expr { kind: Kind::Variable(Name::Local(result)), at });
        self.leave_block(start);
        Kind::Block(block)
    }

    pub(super) fn block(&mut self, block: &StmtBlock) -> Expr {
        let (start, mut statements) = (self.enter_block(), Vec::with_capacity(block.len()));
        block.iter().for_each(|statement| self.push_statement(statement, &mut statements));
        self.leave_block(start);
        Expr { kind: Kind::Block(statements), at: self.at(block.position()) }
    }

    pub(super) fn push_statement(&mut self, statement: &Stmt, block: &mut Vec<Expr>) {
        if !statement.is_noop() {
            self.instrument(self.at(statement.position()), block);
        }
        block.push(self.statement(statement));
    }

    /// Puts the flavour's own node, if it has one, before a statement.
    fn instrument(&mut self, at: rhai::Position, block: &mut Vec<Expr>) {
        use crate::Flavour;

        match (self.flavour, at.line()) {
            (Flavour::Counted, Some(line)) => {
                block.push(Expr { kind: Kind::Count(self.program.lines.len() as u32), at });
                self.program.lines.push((line, 0.into()));
            }
            (Flavour::Script, _) => block.push(Expr { kind: Kind::Settle, at }),
            _ => {}
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Expr {
        let at = self.at(statement.position());
        let kind = match statement {
            Stmt::Noop(_) => Kind::Literal(Value::Unit),
            Stmt::Expr(expression) => return self.expression(expression),
            Stmt::FnCall(call, _) => return self.call(call, at),
            Stmt::Block(block) => return self.block(block),
            Stmt::Var(declaration, flags, _) => {
                let variable = self.reserve(&declaration.0.name, flags.contains(ASTFlags::CONSTANT), at);
                let value = self.expression(&declaration.1);
                self.bind_variable(variable);
                Kind::Let(variable, value.into())
            }
            Stmt::Assignment(assignment) => self.assignment(&assignment.0, &assignment.1),
            Stmt::If(flow, _) => {
                Kind::If([self.expression(&flow.expr), self.block(&flow.body), self.block(&flow.branch)].into())
            }
            Stmt::Switch(switch, _) => self.switch(&switch.0, &switch.1),
            Stmt::While(flow, _) => {
                let is_endless = matches!(flow.expr, rhai::Expr::Unit(_) | rhai::Expr::BoolConstant(true, _));
                let head = if is_endless { LoopHead::Forever } else { LoopHead::While(self.expression(&flow.expr)) };
                Kind::Loop(Loop { head, body: self.loop_body(&flow.body) }.into())
            }
            Stmt::Do(flow, flags, _) => {
                let body = self.loop_body(&flow.body);
                let head = LoopHead::DoWhile(self.expression(&flow.expr), !flags.contains(ASTFlags::NEGATED));
                Kind::Loop(Loop { head, body }.into())
            }
            Stmt::For(each, _) => {
                let (item, counter, flow) = &**each;
                let (over, start) = (self.expression(&flow.expr), self.enter_block());
                let counter = counter.as_ref().map(|counter| self.declare(&counter.name, at));
                let head = LoopHead::For { over, item: self.declare(&item.name, at), counter };
                let body = self.loop_body(&flow.body);
                self.leave_block(start);
                Kind::Loop(Loop { head, body }.into())
            }
            Stmt::TryCatch(flow, _) => self.try_catch(flow, at),
            Stmt::BreakLoop(value, flags, _) => {
                if self.scope().loops == 0 {
                    self.refuse("`break` and `continue` are only allowed in the body of a loop".into(), at);
                }
                match flags.contains(ASTFlags::BREAK) {
                    true => Kind::Break(self.optional(value.as_deref(), at).into()),
                    false => Kind::Continue,
                }
            }
            Stmt::Return(value, flags, _) => {
                let value = self.optional(value.as_deref(), at);
                if flags.contains(ASTFlags::BREAK) {
                    Kind::Throw(value.into())
                } else if self.scope().sort == Sort::TopLevel && !self.exported.is_empty() {
                    Kind::Return(Expr { kind: self.then_export(value), at }.into())
                } else {
                    Kind::Return(value.into())
                }
            }
            Stmt::Import(..) => {
                let help = "move it to the top of the file; an absent optional dependency may be imported there too";
                self.refuse(with_help("`import` is only allowed at the top level of a file", help), at);
                Kind::Literal(Value::Unit)
            }
            _ => self.refuse_unknown(at),
        };
        Expr { kind, at }
    }

    fn optional(&mut self, value: Option<&rhai::Expr>, at: rhai::Position) -> Expr {
        value.map_or_else(|| Expr::unit(at), |value| self.expression(value))
    }

    fn declare(&mut self, name: &rhai::ImmutableString, at: rhai::Position) -> VariableId {
        let variable = self.reserve(name, false, at);
        self.bind_variable(variable);
        variable
    }

    fn loop_body(&mut self, body: &StmtBlock) -> Expr {
        self.scope().loops += 1;
        let body = self.block(body);
        self.scope().loops -= 1;
        body
    }

    fn try_catch(&mut self, flow: &FlowControl, at: rhai::Position) -> Kind {
        self.scope().tries += 1;
        let body = self.block(&flow.body);
        self.scope().tries -= 1;
        let start = self.enter_block();
        let variable =
            if let rhai::Expr::Variable(named, ..) = &flow.expr { Some(self.declare(&named.1, at)) } else { None };
        let handler = self.block(&flow.branch);
        self.leave_block(start);
        Kind::Try(Try { body, variable, handler }.into())
    }

    fn switch(&mut self, value: &rhai::Expr, switch: &SwitchCasesCollection) -> Kind {
        let (mut value, mut arms) = (self.expression(value), Vec::new());
        for BinaryExpr { lhs: guard, rhs: body } in &switch.expressions {
            let since = self.moment();
            let guard = (!matches!(guard, rhai::Expr::BoolConstant(true, _))).then(|| self.expression(guard));
            self.protect(&mut value, since);
            arms.push(Arm { guard, body: self.expression(body) });
        }
        let cases =
            switch.cases.values().map(|case| (self.literal(case.value.clone().into()), case.blocks.to_vec())).collect();
        let range = |case: &RangeCase| match case {
            RangeCase::ExclusiveInt(range, arm) => (Value::foreign(range.clone()), *arm),
            RangeCase::InclusiveInt(range, arm) => (Value::foreign(range.clone()), *arm),
        };
        let ranges = switch.ranges.iter().map(range).collect();
        Kind::Switch(Switch { value, arms, cases, ranges, default: switch.def_case }.into())
    }

    /// As in Rhai, the value comes first, then the indexes, and then the variable is looked at.
    fn assignment(&mut self, how: &OpAssignment, sides: &BinaryExpr) -> Kind {
        let operator = how.get_op_assignment_info().and_then(|(.., name)| Operator::named(name));
        let start = self.moment();
        let mut value = self.expression(&sides.rhs);
        let root = match &sides.lhs {
            rhai::Expr::Dot(chain, ..) | rhai::Expr::Index(chain, ..) => &chain.lhs,
            variable => variable,
        };
        let is_whole = std::ptr::eq(root, &sides.lhs);
        if is_whole && operator.is_none() {
            self.move_into_call(root, &mut value, start);
        }
        let since = self.moment();
        let target = match is_whole {
            true => Chain { root: self.expression(root), links: Vec::new() },
            false => self.chain(&sides.lhs),
        };
        self.note_write(&target.root);
        self.protect(&mut value, since);

        let at = target.root.at;
        match (&target.root.kind, root) {
            (
                Kind::Variable(Name::Export(_) | Name::Unknown(_) | Name::Constant(..)),
                rhai::Expr::Variable(named, ..),
            ) if !named.2.is_empty() => {
                self.refuse(format!("`{}::{}` cannot be changed from here", named.2, named.1), at);
            }
            (Kind::Variable(Name::Constant(_, name)), _)
                if self.look_up(name).is_none() || is_whole && self.scope().sort == Sort::TopLevel =>
            {
                self.refuse(format!("`{name}` is a constant, and cannot be changed"), at);
            }
            (Kind::Variable(_), _) => {}
            _ => self.refuse("a function cannot be assigned to".into(), at),
        }
        Kind::Assign(Assign { target, operator, value }.into())
    }

    /// In `list = grown(list, item)`, the function gets the only copy of the list, and so can write to
    /// it in place. Not inside `try`: there the old value is still wanted if the function throws.
    fn move_into_call(&mut self, target: &rhai::Expr, value: &mut Expr, since: usize) {
        let (rhai::Expr::Variable(named, ..), Kind::Call(call)) = (target, &mut value.kind) else { return };
        if self.scope().tries > 0 || !named.2.is_empty() || matches!(call.callee, Callee::Pointer(_)) {
            return;
        }
        for argument in &mut call.arguments {
            if let Some(variable) = argument.local()
                && self.scope().variables[variable].name == named.1
                && self.is_used_once(variable, since)
            {
                argument.kind = Kind::LastUse(variable);
            }
        }
    }
}
