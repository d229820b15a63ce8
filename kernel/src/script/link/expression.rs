//! Links expressions: closures, and the names that mean something only in this file.

use std::mem::take;

use rhai::{ASTFlags, BinaryExpr, Dynamic, Expr, FnCallExpr, FnPtr, Position, Stmt, StmtBlock};

use super::Linker;
use crate::diagnostic::with_help;
use crate::script::chain::{calls_a_method, calls_back_into, methods};
use crate::script::closure::{Capture, MOST_PARAMS};
use crate::script::formula::{is_arithmetic, is_field};
use crate::script::lookup;
use crate::script::ops::{self, Op};
use crate::script::program::Call;

impl Linker {
    /// Links the left side of an assignment, whose root has to stay a variable.
    pub(super) fn target(&mut self, target: &mut Expr) {
        match target {
            Expr::Dot(chain, flags, _) | Expr::Index(chain, flags, _) => {
                self.target(&mut chain.lhs);
                self.rest_of_chain(&mut chain.rhs, *flags);
                self.note_keys(&chain.rhs);
            }
            Expr::Variable(variable, _, at) => {
                let (index, name, namespace, _) = &**variable;
                self.mention(name, *at);
                if !namespace.is_empty() {
                    self.refuse(format!("`{namespace}::{name}` cannot be changed from here"), *at);
                } else if self.is_free(index.is_some(), name) && self.constants.contains(name) {
                    self.refuse(format!("`{name}` is a constant, and cannot be changed"), *at);
                }
            }
            _ => {}
        }
    }

    pub(super) fn expression(&mut self, expression: &mut Expr) {
        self.operand(expression);
        let is_formula = is_field(expression) || matches!(expression, Expr::FnCall(call, _) if is_arithmetic(call));
        // A top level runs once, so it would only pay for the node.
        if is_formula && !self.within.is_top_level {
            *expression = ops::formula(take(expression));
        }
    }

    /// Links an expression that may be part of a formula.
    fn operand(&mut self, expression: &mut Expr) {
        let linked = match expression {
            Expr::DynamicConstant(..) => self.closure(expression, Vec::new()),
            Expr::Stmt(block) => match &mut block.statements_mut()[..] {
                // How Rhai parses a closure that captures: share the variables, then curry them.
                [Stmt::Share(shared), Stmt::Expr(curried)] => match &mut **curried {
                    Expr::FnCall(curry, _) => {
                        let mut shared = take(&mut **shared);
                        let captured = curry.args.drain(1..).collect();
                        let node = self.closure(&curry.args[0], captured);
                        // Only Rhai's own statement can share a constant, which spares a copy per call.
                        shared.retain(|(it, index)| index.is_some() && self.any_constants.contains(&it.name));
                        node.map(|node| match (shared.is_empty(), node.position()) {
                            (true, _) => node,
                            (false, at) => {
                                let statements = [Stmt::Share(shared.into()), Stmt::Expr(node.into())];
                                Expr::Stmt(StmtBlock::new(statements, at, at).into())
                            }
                        })
                    }
                    _ => None,
                },
                _ => return self.block(block),
            },
            Expr::Variable(..) => self.variable(expression),
            Expr::FnCall(call, at) => self.call(call, *at),
            Expr::MethodCall(call, at) => {
                self.note_call(call, true, *at);
                return call.args.iter_mut().for_each(|argument| self.expression(argument));
            }
            Expr::Dot(chain, flags, _) | Expr::Index(chain, flags, _) => {
                let (may_race, at) = (self.may_race(chain), chain.lhs.position());
                self.chain(chain, *flags);
                lookup::link_chain(expression, |name| !self.function_names.contains(name));
                may_race.then(|| Op::Placed(at).node([take(expression)], at))
            }
            Expr::InterpolatedString(items, _) | Expr::Array(items, _) => {
                return items.iter_mut().for_each(|item| self.expression(item));
            }
            Expr::And(items, _) | Expr::Or(items, _) | Expr::Coalesce(items, _) => {
                return items.iter_mut().for_each(|item| self.expression(item));
            }
            Expr::Map(map, _) => {
                for (key, value) in &mut map.0 {
                    if let Some(survey) = &mut self.survey {
                        survey.keys.insert(key.name.clone());
                    }
                    self.expression(value);
                }
                None
            }
            Expr::Custom(custom, _) => return custom.inputs.iter_mut().for_each(|input| self.expression(input)),
            _ => None,
        };
        if let Some(linked) = linked {
            *expression = linked;
        }
    }

    fn chain(&mut self, chain: &mut BinaryExpr, flags: ASTFlags) {
        let root = match &chain.lhs {
            Expr::Variable(variable, ..) if variable.2.is_empty() => Some(variable.1.clone()),
            _ => None,
        };
        let escaped = self.within.last_param_escapes;
        self.expression(&mut chain.lhs);
        if root.is_some() && !calls_a_method(&chain.rhs) {
            self.within.last_param_escapes = escaped;
        }
        // `ev.items.map(|item| item * ev.factor)` would lock `ev` against its own callback.
        if root.is_some_and(|root| calls_back_into(&chain.rhs, &root)) {
            let at = chain.lhs.position();
            chain.lhs = Expr::Stmt(StmtBlock::new([Stmt::Expr(take(&mut chain.lhs).into())], at, at).into());
        }
        self.rest_of_chain(&mut chain.rhs, flags);
    }

    /// After a step with the flag `BREAK` comes its index, even if that is a chain of its own.
    fn rest_of_chain(&mut self, rest: &mut Expr, step: ASTFlags) {
        match rest {
            Expr::Dot(chain, flags, _) | Expr::Index(chain, flags, _) if !step.contains(ASTFlags::BREAK) => {
                self.chain(chain, *flags)
            }
            last => self.expression(last),
        }
    }

    /// Whether a method of a variable that closures may share could call one that holds it. An event
    /// holds no such closure itself.
    fn may_race(&self, chain: &BinaryExpr) -> bool {
        let Expr::Variable(variable, ..) = &chain.lhs else { return false };
        let is_event = self.within.params.last() == Some(&variable.1);
        let may_call = |method: &&FnCallExpr| !is_event || method.args.iter().any(|it| !it.is_constant());
        self.in_closures.contains(&variable.1) && methods(&chain.rhs).iter().any(may_call)
    }

    fn variable(&mut self, expression: &Expr) -> Option<Expr> {
        let Expr::Variable(variable, _, at) = expression else { return None };
        let (index, name, namespace, _) = &**variable;
        let is_constant = self.constants.contains(name);
        let op = if namespace.is_empty() {
            self.mention(name, *at);
            match self.is_free(index.is_some(), name) {
                true if is_constant => Op::Constant(name.clone(), *at),
                true if self.function_names.contains(name) => {
                    return Some(Op::Pointer(*at).node([Expr::StringConstant(name.clone(), *at)], *at));
                }
                _ => return None,
            }
        } else if let Some(slot) = self.import_slot(namespace.root()) {
            Op::Exported(Box::new(ops::Route::new(slot, namespace, name, *at)))
        } else if namespace.root() == "global" && is_constant {
            Op::Constant(name.clone(), *at)
        } else {
            return None;
        };
        Some(op.node([], *at))
    }

    fn call(&mut self, call: &mut FnCallExpr, at: Position) -> Option<Expr> {
        self.note_call(call, false, at);
        // `f!()` hands the whole scope over.
        self.within.last_param_escapes |= call.capture_parent_scope;
        let link = if is_arithmetic(call) { Self::operand } else { Self::expression };
        call.args.iter_mut().for_each(|argument| link(self, argument));
        if call.namespace.is_empty() && call.name == "contains" && !self.function_names.contains("contains") {
            return lookup::link_contains(call, at);
        } else if call.namespace.is_empty() {
            return (call.name == "Fn" && call.args.len() == 1).then(|| Op::Pointer(at).node(take(&mut call.args), at));
        }
        let slot = self.import_slot(call.namespace.root())?;
        let at = call.namespace.position();
        let route = ops::Route::new(slot, &call.namespace, &call.name, at);
        Some(Op::Call(Box::new(route)).node(take(&mut call.args), at))
    }

    fn closure(&mut self, constant: &Expr, captured: Vec<Expr>) -> Option<Expr> {
        let Expr::DynamicConstant(value, at) = constant else { return None };
        let name = Dynamic::read_lock::<FnPtr>(value)?.fn_name().to_owned();
        let definition = self.closures.get(name.as_str())?.clone();
        let (mut captures, mut inputs, mut params) = (Vec::new(), Vec::new(), definition.params.to_vec());
        for variable in captured {
            let Expr::Variable(named, ..) = &variable else { return None };
            // The closure can read it from the file, as the function around it does.
            if self.is_free(named.0.is_some(), &named.1) && self.constants.contains(&named.1) {
                params.remove(captures.len());
                continue;
            }
            match self.variable(&variable) {
                Some(node) => {
                    captures.push(Capture::Input);
                    inputs.push(node);
                }
                None => captures.push(Capture::Variable(named.1.clone(), variable.position())),
            }
        }
        let (mut function, missed) = self.function(&definition, params, *at);
        for (name, at) in missed {
            self.mention(&name, at);
            self.in_closures.insert(name.clone());
            function.params.insert(0, name.clone());
            captures.insert(0, Capture::Variable(name, at));
        }
        if function.params.len() > MOST_PARAMS {
            let message = format!("a closure may have at most {MOST_PARAMS} parameters and captured variables");
            self.refuse(with_help(message, "keep related variables in one map"), *at);
        }
        Some(Op::Closure(function.into(), captures.into()).node(inputs, *at))
    }

    fn note_call(&mut self, call: &FnCallExpr, is_method: bool, position: Position) {
        if let Some(survey) = self.survey.as_mut().filter(|_| call.op_token.is_none()) {
            let path = call.namespace.path.iter().map(|part| part.name.clone()).collect();
            let position = if call.namespace.is_empty() { position } else { call.namespace.position() };
            let (name, arguments, is_top_level) = (call.name.clone(), call.args.len(), self.within.is_top_level);
            survey.calls.push(Call { path, name, arguments, is_method, is_top_level, position });
        }
    }

    /// Notes the properties that an assignment's chain sets.
    fn note_keys(&mut self, rest: &Expr) {
        match (rest, &mut self.survey) {
            (Expr::Property(property, _), Some(survey)) => drop(survey.keys.insert(property.2.clone())),
            (Expr::StringConstant(key, _), Some(survey)) => drop(survey.keys.insert(key.clone())),
            (Expr::Dot(chain, ..) | Expr::Index(chain, ..), Some(_)) => self.note_keys(&chain.rhs),
            _ => {}
        }
    }
}
