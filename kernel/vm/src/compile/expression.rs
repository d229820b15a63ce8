//! Compiles values, operators, calls and conditions.

use rhai::Position;

use super::{Compiler, Destination, Label, add, may_be_collection};
use crate::op::{NOWHERE, Op, Operator, Register, Test, Unary};
use crate::program::Piece;
use crate::resolve::tree::{Call, Callee, Expr, Kind, Name};
use crate::value::Value;

/// A longer array literal is made in several goes, so that it needs no register for each item.
const ITEMS_AT_ONCE: usize = 64;

impl Compiler<'_> {
    pub(super) fn expression(&mut self, expression: &Expr, destination: Destination) {
        if !self.may_go_on() {
            return;
        }
        let (at, temporaries) = (expression.at, self.next_temporary);
        match (&expression.kind, destination) {
            (Kind::Block(statements), _) => self.block(statements, destination, at),
            (Kind::If(parts), _) => self.if_else(parts, destination, at),
            (Kind::Switch(switch), _) => self.switch(switch, destination, at),
            (Kind::Loop(whole), _) => self.any_loop(whole, destination, at),
            (Kind::Try(whole), _) => self.try_catch(whole, destination, at),
            (Kind::Break(value), _) => self.break_loop(value, at),
            (Kind::Continue, _) => self.continue_loop(at),
            (Kind::Return(value), _) => self.expression(value, Destination::Return),
            (Kind::Throw(value), _) => {
                let value = self.operand(value);
                self.emit(Op::Throw { value, caught: self.caught }, at);
            }
            (Kind::Literal(Value::Unit), _) | (Kind::Literal(_), Destination::Nowhere) => self.unit(destination, at),
            _ if self.effect(expression) => self.unit(destination, at),
            (_, Destination::Register(to)) => self.value(expression, to),
            (_, Destination::Return) => {
                let from = self.plain_variable(expression).unwrap_or_else(|| {
                    let to = self.temporary();
                    self.value(expression, to);
                    to
                });
                self.emit(Op::Return { from }, at);
            }
            (Kind::Call(call), Destination::Nowhere) => self.call(call, NOWHERE, at),
            (Kind::Chain(chain), Destination::Nowhere) if super::chain::ends_with_method(chain) => {
                self.chain(chain, NOWHERE);
            }
            (_, Destination::Nowhere) => {
                let to = self.temporary();
                self.value(expression, to);
                self.emit(Op::Clear { first: to, count: 1 }, at);
            }
        }
        self.next_temporary = temporaries;
        if let (Some(charting), Destination::Register(to)) = (&mut self.charting, destination) {
            charting.note_result(self.program.code.ops.len() as u32, to, expression);
        }
    }

    /// Compiles a statement whose value is always `()`, and says whether it was one.
    fn effect(&mut self, statement: &Expr) -> bool {
        match &statement.kind {
            Kind::Let(variable, value) => {
                self.expression(value, Destination::Register(self.function.variables[*variable].register));
                self.open_variable(*variable, may_be_collection(value));
            }
            Kind::Const(slot, value) => {
                let from = self.operand(value);
                self.emit(Op::SetConstant { slot: *slot, from }, statement.at);
            }
            Kind::Assign(assignment) => self.assign(assignment, statement.at),
            Kind::Import(slot, path) => {
                let name = self.operand(path);
                self.emit(Op::Import { slot: *slot, name }, path.at);
            }
            Kind::Export(slot, variable) => {
                let path = self.variable_path(variable, statement.at);
                self.emit(Op::Export { slot: *slot, path }, statement.at);
            }
            Kind::Count(line) => self.emit(Op::Count { line: *line }, statement.at),
            Kind::Settle => self.emit(Op::Settle, statement.at),
            _ => return false,
        }
        true
    }

    pub(super) fn plain_variable(&self, expression: &Expr) -> Option<Register> {
        self.plain_register(expression.local()?)
    }

    /// A register that holds the value: a variable's own, or else a new temporary.
    pub(super) fn operand(&mut self, expression: &Expr) -> Register {
        self.plain_variable(expression).unwrap_or_else(|| {
            let to = self.temporary();
            self.expression(expression, Destination::Register(to));
            to
        })
    }

    /// Puts values into the registers from `first` on.
    pub(super) fn in_sequence(&mut self, values: &[Expr], first: Register) {
        for (value, to) in values.iter().zip(first..=Register::MAX) {
            self.expression(value, Destination::Register(to));
        }
    }

    fn value(&mut self, expression: &Expr, to: Register) {
        let at = expression.at;
        let op = match &expression.kind {
            Kind::Literal(value) => self.literal(value, to),
            Kind::Text(pieces) => {
                let piece = |piece: &Expr| match piece.literal() {
                    Some(Value::Text(text)) if text.is_empty() => None,
                    Some(Value::Text(text)) => Some(Piece::Text(text.clone())),
                    _ => Some(Piece::Value(self.operand(piece))),
                };
                let pieces = pieces.iter().filter_map(piece).collect();
                Op::Text { to, template: add(&mut self.program.code.templates, pieces) }
            }
            Kind::Array(items) => self.array(items, to, at),
            Kind::Map(keys, values) => {
                let first = self.temporaries(values.len());
                self.in_sequence(values, first);
                Op::Map { to, first, keys: add(&mut self.program.code.keys, keys.clone()) }
            }
            Kind::Closure(function) => Op::Closure { to, function: *function },
            Kind::Variable(name) => self.variable(name, to, at),
            Kind::Snapshot(variable) => self.variable(&Name::Local(*variable), to, at),
            Kind::LastUse(variable) => match self.plain_register(*variable) {
                Some(from) => Op::Move { to, from },
                None => self.variable(&Name::Local(*variable), to, at),
            },
            Kind::IsShared(variable) => Op::IsShared { to, path: self.variable_path(variable, at) },
            Kind::Unary(operator, operand) => Op::Unary { operator: *operator, to, from: self.operand(operand) },
            Kind::Binary(operator, operands) if self.is_witnessed(*operator) => {
                let (operator, left, right) = (*operator, self.operand(&operands[0]), self.operand(&operands[1]));
                self.emit(Op::Witness { operator, left, right }, at);
                Op::Binary { operator, to, left, right, assigns: false }
            }
            Kind::Binary(operator, operands) => {
                let left = self.operand(&operands[0]);
                self.operation(*operator, to, left, &operands[1], false)
            }
            Kind::And(_) | Kind::Or(_) => {
                let (otherwise, end) = (self.label(), self.label());
                self.condition(expression, false, otherwise);
                self.emit(Op::Bool { to, value: true }, at);
                self.jump(end, at);
                self.land(otherwise);
                self.emit(Op::Bool { to, value: false }, at);
                return self.land(end);
            }
            Kind::Coalesce(operands) => {
                let (value, end) = (self.temporary(), self.label());
                for (index, operand) in operands.iter().enumerate() {
                    if index > 0 {
                        self.emit(Op::JumpUnlessUnit { value, target: end.0 }, at);
                    }
                    self.expression(operand, Destination::Register(value));
                }
                self.land(end);
                Op::Move { to, from: value }
            }
            Kind::Call(call) => return self.call(call, to, at),
            Kind::Chain(chain) => return self.chain(chain, to),
            _ => return self.expression(expression, Destination::Register(to)),
        };
        self.emit(op, at);
    }

    /// A test that has waited in vain shows what it has compared.
    fn is_witnessed(&self, operator: Operator) -> bool {
        !self.flavour.is_pack() && operator.orderings().is_some()
    }

    fn literal(&mut self, value: &Value, to: Register) -> Op {
        match (value, value.as_int().and_then(|number| i32::try_from(number).ok())) {
            (_, Some(value)) => Op::Int { to, value },
            (Value::True | Value::False, _) => Op::Bool { to, value: matches!(value, Value::True) },
            (Value::Float(number), _) => {
                let bits = number.get().to_bits();
                Op::Float { to, bits: [bits as u32, (bits >> 32) as u32] }
            }
            _ => Op::Literal { to, literal: add(&mut self.program.code.literals, value.clone()) },
        }
    }

    fn array(&mut self, items: &[Expr], to: Register, at: Position) -> Op {
        if items.len() <= ITEMS_AT_ONCE {
            let first = self.temporaries(items.len());
            self.in_sequence(items, first);
            return Op::Array { to, first, count: items.len() as u16 };
        }
        let (array, first) = (self.temporary(), self.temporaries(ITEMS_AT_ONCE));
        self.emit(Op::Array { to: array, first, count: 0 }, at);
        for some in items.chunks(ITEMS_AT_ONCE) {
            self.in_sequence(some, first);
            self.emit(Op::Extend { array, first, count: some.len() as u16 }, at);
        }
        Op::Move { to, from: array }
    }

    fn variable(&mut self, name: &Name, to: Register, at: Position) -> Op {
        match name {
            Name::Local(variable) if let Some(from) = self.plain_register(*variable) => Op::Copy { to, from },
            Name::Constant(slot, _) if let Some(Some(value)) = self.constants.get(*slot as usize) => {
                self.literal(value, to)
            }
            Name::Constant(slot, _) => Op::Constant { to, slot: *slot },
            _ => Op::Get { to, path: self.variable_path(name, at) },
        }
    }

    pub(super) fn operation(
        &mut self,
        operator: Operator,
        to: Register,
        left: Register,
        right: &Expr,
        assigns: bool,
    ) -> Op {
        let small_int = self.known(right).and_then(Value::as_int).and_then(|number| i32::try_from(number).ok());
        match (operator, small_int) {
            (Operator::Add, Some(right)) => return Op::AddInt { to, left, right, assigns },
            (Operator::Subtract, Some(right)) => return Op::SubtractInt { to, left, right, assigns },
            (Operator::Multiply, Some(right)) => return Op::MultiplyInt { to, left, right, assigns },
            (Operator::Divide, Some(right)) => return Op::DivideInt { to, left, right, assigns },
            (Operator::Remainder, Some(right)) => return Op::RemainderInt { to, left, right, assigns },
            _ => {}
        }
        let right = self.operand(right);
        match operator {
            Operator::Add => Op::Add { to, left, right, assigns },
            Operator::Subtract => Op::Subtract { to, left, right, assigns },
            Operator::Multiply => Op::Multiply { to, left, right, assigns },
            Operator::Divide => Op::Divide { to, left, right, assigns },
            Operator::Remainder => Op::Remainder { to, left, right, assigns },
            _ => Op::Binary { operator, to, left, right, assigns },
        }
    }

    fn call(&mut self, call: &Call, to: Register, at: Position) {
        let (arguments, count) = (&call.arguments, call.arguments.len() as u16);
        if let Callee::Pointer(name) = &call.callee {
            return self.call_pointer(name, call, to, at);
        }
        // Rhai reads a variable in first place after the other arguments. A move has to wait for them too.
        let waits = |index: usize, argument: &Expr| match argument.kind {
            Kind::Variable(_) => index == 0 && !call.lends_scope,
            Kind::LastUse(variable) => index == 0 || self.plain_register(variable).is_some(),
            _ => false,
        };
        let order: Vec<bool> = arguments.iter().enumerate().map(|(index, argument)| waits(index, argument)).collect();
        let first = self.temporaries(arguments.len());
        for late in [false, true] {
            for ((argument, to), waits) in arguments.iter().zip(first..=Register::MAX).zip(&order) {
                if *waits == late {
                    self.expression(argument, Destination::Register(to));
                }
            }
        }
        let op = match &call.callee {
            Callee::Function(function) => Op::Call { to, first, function: *function, lends_scope: call.lends_scope },
            Callee::Imported(route) => {
                Op::CallImported { to, first, count, route: add(&mut self.program.code.routes, route.clone()) }
            }
            Callee::Native(name) => {
                let native = self.native_name(name, count.into());
                Op::CallNative { to, first, count, native: add(&mut self.program.code.natives, native) }
            }
            Callee::Pointer(_) => return,
        };
        self.chart_call(call);
        self.emit(op, at);
    }

    /// Jumps to `target` if the condition is `when`, and otherwise goes on.
    pub(super) fn condition(&mut self, condition: &Expr, when: bool, target: Label) {
        if !self.may_go_on() {
            return;
        }
        let (at, temporaries) = (condition.at, self.next_temporary);
        match &condition.kind {
            Kind::And(operands) | Kind::Or(operands) => {
                // The outcome that settles the whole as soon as one operand has it.
                let settles = matches!(condition.kind, Kind::Or(_));
                let settled = if settles == when { target } else { self.label() };
                let (last, before) = operands.split_last().expect("`&&` and `||` have operands");
                before.iter().for_each(|operand| self.condition(operand, settles, settled));
                self.condition(last, when, target);
                if settles != when {
                    self.land(settled);
                }
            }
            Kind::Binary(operator, operands)
                if let Some(test) = Test::new(*operator, when).filter(|_| self.flavour.is_pack()) =>
            {
                let op = self.comparison(test, &operands[0], &operands[1], target);
                self.emit(op, at);
            }
            Kind::Unary(Unary::Not, operand) if is_always_bool(operand) => self.condition(operand, !when, target),
            Kind::Unary(Unary::Not, operand) => {
                let condition = self.operand(operand);
                self.emit(Op::JumpIf { condition, when: !when, negated: true, target: target.0 }, at);
            }
            _ => {
                let condition = self.operand(condition);
                self.emit(Op::JumpIf { condition, when, negated: false, target: target.0 }, at);
            }
        }
        self.next_temporary = temporaries;
    }

    fn comparison(&mut self, test: Test, left: &Expr, right: &Expr, Label(target): Label) -> Op {
        let left = self.operand(left);
        if let Some(value) = self.known(right).cloned() {
            if let Some(right) = value.as_int().and_then(|number| i16::try_from(number).ok()) {
                return Op::CompareInt { test, left, right, target };
            }
            if let Ok(literal) = u16::try_from(self.program.code.literals.len()) {
                self.program.code.literals.push(value);
                return Op::CompareLiteral { test, left, literal, target };
            }
        }
        Op::Compare { test, left, right: self.operand(right), target }
    }
}

fn is_always_bool(expression: &Expr) -> bool {
    match &expression.kind {
        Kind::And(_) | Kind::Or(_) => true,
        Kind::Binary(operator, _) => operator.orderings().is_some(),
        _ => false,
    }
}
