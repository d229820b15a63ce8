//! Compiles branches, loops and `try`.

use std::mem::replace;

use rekindle_sorted::Order;
use rhai::Position;

use super::{Compiler, Destination, Label, add};
use crate::op::{NOWHERE, Op, Operator};
use crate::pause::Held;
use crate::program::{Cases, Catch};
use crate::resolve::tree::{Expr, Kind, Loop, LoopHead, Name, Switch, Try, VariableId};
use crate::value::{Key, Value};

/// Where `break` and `continue` go.
#[derive(Clone, Copy)]
pub(super) struct OpenLoop {
    destination: Destination,
    next_turn: Label,
    end: Label,
}

impl Compiler<'_> {
    pub(super) fn if_else(&mut self, [condition, then, otherwise]: &[Expr; 3], destination: Destination, at: Position) {
        let (second_branch, end) = (self.label(), self.label());
        self.condition(condition, false, second_branch);
        self.expression(then, destination);
        let is_empty = matches!(&otherwise.kind, Kind::Block(statements) if statements.is_empty());
        if !(is_empty && destination == Destination::Nowhere) {
            self.leave_branch(destination, end, at);
        }
        self.land(second_branch);
        self.expression(otherwise, destination);
        self.land(end);
    }

    fn leave_branch(&mut self, destination: Destination, end: Label, at: Position) {
        if destination != Destination::Return {
            self.jump(end, at);
        }
    }

    /// A table picks the case. If its guards all fail, the ranges are tried, and then the default.
    pub(super) fn switch(&mut self, switch: &Switch, destination: Destination, at: Position) {
        let value = self.operand(&switch.value);
        let bodies: Vec<Label> = switch.arms.iter().map(|_| self.label()).collect();
        let (ranges, end) = (self.label(), self.label());

        let (mut table, mut guarded) = (Cases::default(), Vec::new());
        for (case, arms) in &switch.cases {
            let mut target = bodies[arms[0]];
            if switch.arms[arms[0]].guard.is_some() {
                target = self.label();
                guarded.push((target, arms));
            }
            match case {
                Value::Int(number) => table.ints.push((*number, target.0)),
                Value::Text(text) => table.texts.insert(&Key::new(text.clone()), Value::Int(target.0.into())),
                other => table.others.push((other.clone(), target.0)),
            }
        }
        table.ints.order();
        let cases = add(&mut self.program.code.cases, table);
        self.emit(Op::Switch { value, cases }, at);

        let try_arm = |compiler: &mut Self, arm: usize| match &switch.arms[arm].guard {
            Some(guard) => compiler.condition(guard, true, bodies[arm]),
            None => compiler.jump(bodies[arm], at),
        };
        self.land(ranges);
        for (range, arm) in &switch.ranges {
            let (next, literal) = (self.label(), add(&mut self.program.code.literals, range.clone()));
            self.emit(Op::JumpUnlessWithin { value, literal, target: next.0 }, at);
            try_arm(self, *arm);
            self.land(next);
        }
        match switch.default {
            Some(arm) => self.jump(bodies[arm], at),
            None => {
                self.unit(destination, at);
                self.leave_branch(destination, end, at);
            }
        }
        for (label, arms) in guarded {
            self.land(label);
            arms.iter().for_each(|arm| try_arm(self, *arm));
            self.jump(ranges, at);
        }
        for (arm, body) in switch.arms.iter().zip(&bodies) {
            self.land(*body);
            self.statement(&arm.body, destination);
            self.leave_branch(destination, end, at);
        }
        self.land(end);
    }

    pub(super) fn any_loop(&mut self, whole: &Loop, destination: Destination, at: Position) {
        let this = OpenLoop { destination, next_turn: self.label(), end: self.label() };
        if let LoopHead::For { over, item, counter } = &whole.head {
            return self.for_loop(this, over, (*item, *counter), &whole.body, at);
        }
        let (top, start, finished) = (self.label(), self.length, self.label());
        self.land(top);
        if let LoopHead::While(condition) = &whole.head {
            self.condition(condition, false, finished);
        }
        self.loop_body(this, &whole.body);
        // As in Rhai, `continue` in a `do` loop does not look at the condition.
        if let LoopHead::DoWhile(condition, goes_on) = &whole.head {
            self.condition(condition, !goes_on, finished);
        }
        self.land(this.next_turn);
        self.emit(Op::Loop { target: top.0, steps: self.steps_since(start) }, at);
        self.land(finished);
        self.unit(destination, at);
        self.land(this.end);
    }

    /// The test is at the bottom, so that a turn costs one instruction.
    fn for_loop(
        &mut self,
        this: OpenLoop,
        over: &Expr,
        (item, counter): (VariableId, Option<VariableId>),
        body: &Expr,
        at: Position,
    ) {
        let state = self.temporaries(3);
        let is_range = if let Kind::Binary(operator @ (Operator::Range | Operator::RangeInclusive), ends) = &over.kind {
            self.in_sequence(&**ends, state);
            self.emit(Op::IterateRange { state, inclusive: *operator == Operator::RangeInclusive }, over.at);
            true
        } else {
            self.expression(over, Destination::Register(state));
            self.emit(Op::Iterate { state }, start_of(over));
            false
        };
        self.chart_temporary(state, Held::Loop);
        let turns = counter.map(|_| self.temporary());
        if let Some(to) = turns {
            self.emit(Op::Int { to, value: -1 }, at);
            self.chart_temporary(to, Held::Turns);
        }
        // All turns have the same variables, so closures that are made in different turns share them.
        let outer = self.open.len();
        for variable in counter.into_iter().chain([item]) {
            if self.plain_register(variable).is_none() {
                self.emit(Op::Unit { to: self.function.variables[variable].register }, at);
            }
            self.open_variable(variable, variable == item && !is_range);
        }
        self.jump(this.next_turn, at);

        let (top, start) = (self.label(), self.length);
        self.land(top);
        let landing = self.plain_register(item).unwrap_or_else(|| {
            let value = self.temporary();
            let path = self.variable_path(&Name::Local(item), at);
            self.emit(Op::Set { path, value }, at);
            value
        });
        if let Some((counter, turns)) = counter.zip(turns) {
            self.emit(Op::AddInt { to: turns, left: turns, right: 1, assigns: false }, at);
            let to = self.plain_register(counter).unwrap_or_else(|| self.temporary());
            self.emit(Op::Copy { to, from: turns }, at);
            if self.plain_register(counter).is_none() {
                let path = self.variable_path(&Name::Local(counter), at);
                self.emit(Op::Set { path, value: to }, at);
            }
        }
        self.loop_body(this, body);
        self.land(this.next_turn);
        self.emit(Op::Next { state, item: landing, steps: self.steps_since(start), target: top.0 }, at);

        self.unit(this.destination, at);
        self.land(this.end);
        if !is_range && this.destination != Destination::Return {
            self.emit(Op::Clear { first: state, count: 1 }, at);
        }
        self.close_variables(outer, this.destination, at);
    }

    fn loop_body(&mut self, this: OpenLoop, body: &Expr) {
        self.loops.push(this);
        self.expression(body, Destination::Nowhere);
        self.loops.pop();
    }

    fn innermost_loop(&self) -> OpenLoop {
        *self.loops.last().expect("the resolver refuses `break` and `continue` outside a loop")
    }

    pub(super) fn break_loop(&mut self, value: &Expr, at: Position) {
        let OpenLoop { destination, end, .. } = self.innermost_loop();
        self.expression(value, destination);
        self.leave_branch(destination, end, at);
    }

    pub(super) fn continue_loop(&mut self, at: Position) {
        self.jump(self.innermost_loop().next_turn, at);
    }

    /// Entering `try` costs nothing: a fault looks its instruction up in the function's table.
    pub(super) fn try_catch(&mut self, whole: &Try, destination: Destination, at: Position) {
        let (start, end) = (self.here(), self.label());
        let outer_fault = replace(&mut self.caught, NOWHERE);
        self.tries += 1;
        self.expression(&whole.body, destination);
        self.tries -= 1;
        self.leave_branch(destination, end, at);

        let (target, fault, outer) = (self.here(), self.temporary(), self.open.len());
        let variable = whole.variable.map_or(NOWHERE, |variable| self.function.variables[variable].register);
        self.catches.push(Catch { covers: start..target, target, fault, variable, outer: None });
        whole.variable.into_iter().for_each(|variable| self.open_variable(variable, true));
        self.caught = fault;
        self.chart_temporary(fault, Held::Caught);
        self.expression(&whole.handler, Destination::Nowhere);
        self.caught = outer_fault;
        self.close_variables(outer, destination, at);
        self.unit(destination, at);
        self.land(end);
    }
}

/// Where Rhai takes an expression to start.
fn start_of(expression: &Expr) -> Position {
    match &expression.kind {
        Kind::Chain(chain) => start_of(&chain.root),
        Kind::And(parts) | Kind::Or(parts) | Kind::Coalesce(parts) => parts.first().map_or(expression.at, start_of),
        _ => expression.at,
    }
}
