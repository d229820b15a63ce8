//! Rewrites Rhai's syntax tree of one file into a [`Program`].
//!
//! Rhai addresses variables by their distance from the top of the scope, so no node that is put
//! in here may declare one. Trees are not optimised: that would fold closures into constants,
//! and hide calls from `check` and lines from coverage.

use std::collections::{HashMap, HashSet};
use std::mem::{replace, take};
use std::sync::Arc;

use rhai::{
    AST, ASTFlags, ASTNode, BinaryExpr, Dynamic, Expr, FlowControl, FnCallExpr, FnPtr, ImmutableString, Module,
    Position, ScriptFuncDef, Stmt, StmtBlock,
};

use super::chain::{calls_a_method, calls_back_into, methods};
use super::closure::{Capture, MOST_PARAMS};
use super::formula::{is_arithmetic, is_field};
use super::lookup;
use super::ops::{self, Op, Stubs};
use super::program::{Call, Flavour, Function, Program, Survey};
use crate::diagnostic::{Diagnostic, with_help};
use crate::source::SourceFile;

struct Linker {
    flavour: Flavour,
    /// The file's closures, by Rhai's name for them.
    closures: HashMap<ImmutableString, Arc<ScriptFuncDef>>,
    /// The names of their parameters and captured variables.
    in_closures: HashSet<ImmutableString>,
    function_names: HashSet<ImmutableString>,
    imports: Vec<(ImmutableString, ImmutableString)>,
    imports_met: usize,
    constants: Vec<ImmutableString>,
    /// Every name that is declared `const`, at any depth.
    any_constants: HashSet<ImmutableString>,
    within: Within,
    survey: Option<Box<Survey>>,
    #[cfg(feature = "extension")]
    lines: Vec<(usize, Arc<std::sync::atomic::AtomicU64>)>,
    refusal: Option<(String, Position)>,
}

/// The function that is being linked.
#[derive(Default)]
struct Within {
    params: Vec<ImmutableString>,
    is_top_level: bool,
    /// Its last parameter is used for more than reading a property.
    last_param_escapes: bool,
}

pub(super) fn link(
    source: Arc<SourceFile>,
    ast: &AST,
    flavour: Flavour,
    stubs: &Stubs,
) -> Result<Program, Box<Diagnostic>> {
    let mut top = ast.statements().to_vec();
    let (closures, mut named): (Vec<_>, Vec<_>) =
        ast.iter_fn_def().cloned().partition(|it| it.name.starts_with("anon$"));
    named.sort_by_key(|definition| definition.body.start_position());

    let (mut imports, mut constants, mut exports) = (Vec::new(), Vec::new(), Vec::new());
    for statement in &top {
        match statement {
            Stmt::Import(import, _) => {
                let path = if let Expr::StringConstant(path, _) = &import.0 { path.clone() } else { "".into() };
                imports.push((import.1.name.clone(), path));
            }
            Stmt::Var(variable, flags, _) => {
                let name = &variable.0.name;
                constants.extend(flags.contains(ASTFlags::CONSTANT).then(|| name.clone()));
                exports.extend(flags.contains(ASTFlags::EXPORTED).then(|| (name.clone(), name.clone())));
            }
            Stmt::Export(export, _) => {
                let (name, alias) = (&export.0.name, &export.1.name);
                exports.push((if alias.is_empty() { name } else { alias }.clone(), name.clone()));
            }
            _ => {}
        }
    }
    let mut linker = Linker {
        flavour,
        in_closures: closures.iter().flat_map(|closure| &closure.params).cloned().collect(),
        closures: closures.into_iter().map(|closure| (closure.name.clone(), closure)).collect(),
        function_names: named.iter().map(|definition| definition.name.clone()).collect(),
        imports,
        imports_met: 0,
        any_constants: constants.iter().cloned().collect(),
        constants,
        within: Within { is_top_level: true, ..Within::default() },
        survey: (flavour == Flavour::Lint).then(Box::default),
        #[cfg(feature = "extension")]
        lines: Vec::new(),
        refusal: None,
    };

    linker.top_level(&mut top);
    let mut top = StmtBlock::new(top, Position::START, Position::NONE);
    linker.instrument(&mut top);

    let (mut library, mut functions) = (Module::new(), Vec::new());
    library.set_id(source.path());
    for definition in named {
        let (name, params) = (definition.name.clone(), definition.params.clone());
        let (access, this_type) = (definition.access, definition.this_type.clone());
        library.set_script_fn(ScriptFuncDef { name, params, access, this_type, ..stubs.frame(functions.len()) });
        functions.push(linker.function(&definition, definition.params.to_vec(), definition.body.start_position()));
    }

    if let Some((message, at)) = linker.refusal {
        return Err(Diagnostic::error(message).at(super::trace::place(&source, at)).into());
    }
    let top = Function {
        name: "top level".into(),
        params: Vec::new(),
        body: Expr::Stmt(top.into()),
        position: Position::START,
        public: false,
        typed: false,
        reads_last_param: false,
    };
    Ok(Program {
        source,
        top: Arc::new(top),
        library: Arc::new(library),
        functions,
        imports: linker.imports,
        constants: linker.constants,
        exports,
        survey: linker.survey,
        #[cfg(feature = "extension")]
        lines: linker.lines,
    })
}

/// A copy of a function's statements. Rhai does not export the type that holds them.
fn body_of(definition: &Arc<ScriptFuncDef>) -> StmtBlock {
    let (mut alone, mut statements) = (Module::new(), Vec::new());
    alone.set_script_fn(definition.clone());
    AST::new_from_module(alone).walk(&mut |path: &[ASTNode]| {
        if let [ASTNode::Stmt(statement)] = path {
            statements.push((*statement).clone());
        }
        true
    });
    StmtBlock::new(statements, definition.body.start_position(), definition.body.end_position())
}

impl Linker {
    fn refuse(&mut self, message: String, at: Position) {
        self.refusal.get_or_insert((message, at));
    }

    fn top_level(&mut self, statements: &mut [Stmt]) {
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

    fn function(
        &mut self,
        definition: &Arc<ScriptFuncDef>,
        params: Vec<ImmutableString>,
        position: Position,
    ) -> Arc<Function> {
        let outer = replace(&mut self.within, Within { params, ..Within::default() });
        let mut body = body_of(definition);
        self.block(&mut body);
        let within = replace(&mut self.within, outer);
        // A lone expression needs no block around it.
        let body = match &mut body.statements_mut()[..] {
            [Stmt::Expr(only)] => take(&mut **only),
            _ => Expr::Stmt(body.into()),
        };
        Arc::new(Function {
            name: if definition.name.starts_with("anon$") { "closure".into() } else { definition.name.clone() },
            params: within.params,
            body,
            position,
            public: definition.access.is_public(),
            typed: definition.this_type.is_some(),
            reads_last_param: !within.last_param_escapes,
        })
    }

    fn block(&mut self, block: &mut StmtBlock) {
        block.statements_mut().iter_mut().for_each(|statement| self.statement(statement));
        self.instrument(block);
    }

    /// Puts the flavour's own node, if it has one, before each statement.
    #[cfg(feature = "extension")]
    fn instrument(&mut self, block: &mut StmtBlock) {
        if !matches!(self.flavour, Flavour::Counted | Flavour::Script) {
            return;
        }
        for statement in take(block.statements_mut()) {
            let at = statement.position();
            let op = match (self.flavour, at.line()) {
                _ if matches!(statement, Stmt::Noop(_)) => None,
                (Flavour::Counted, Some(line)) => {
                    self.lines.push((line, Arc::default()));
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
    fn instrument(&mut self, _: &mut StmtBlock) {}

    /// Links a block that can be entered over and over, and has it consult the meter first.
    fn metered(&mut self, block: &mut StmtBlock, at: Position) {
        self.block(block);
        block.statements_mut().insert(0, Stmt::Expr(Op::Checkpoint(at).node([], at).into()));
    }

    fn repeat(&mut self, flow: &mut FlowControl, at: Position) {
        self.expression(&mut flow.expr);
        self.metered(&mut flow.body, at);
    }

    fn statement(&mut self, statement: &mut Stmt) {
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
            Stmt::While(flow, at) | Stmt::Do(flow, _, at) => self.repeat(flow, *at),
            Stmt::For(each, at) => self.repeat(&mut each.2, *at),
            // The checkpoint throws again whatever the meter has latched, so `catch` cannot hold it.
            Stmt::TryCatch(flow, at) => {
                self.block(&mut flow.body);
                self.metered(&mut flow.branch, *at);
            }
            Stmt::Var(variable, flags, _) => {
                self.mention(&variable.0.name);
                if flags.contains(ASTFlags::CONSTANT) {
                    self.any_constants.insert(variable.0.name.clone());
                }
                self.expression(&mut variable.1);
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

    /// Links the left side of an assignment, whose root has to stay a variable.
    fn target(&mut self, target: &mut Expr) {
        match target {
            Expr::Dot(chain, flags, _) | Expr::Index(chain, flags, _) => {
                self.target(&mut chain.lhs);
                self.rest_of_chain(&mut chain.rhs, *flags);
                self.note_keys(&chain.rhs);
            }
            Expr::Variable(variable, _, at) => {
                let (index, name, namespace, _) = &**variable;
                self.mention(name);
                if !namespace.is_empty() {
                    self.refuse(format!("`{namespace}::{name}` cannot be changed from here"), *at);
                } else if self.is_free(index.is_some(), name) && self.constants.contains(name) {
                    self.refuse(format!("`{name}` is a constant, and cannot be changed"), *at);
                }
            }
            _ => {}
        }
    }

    fn expression(&mut self, expression: &mut Expr) {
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

    /// Whether a name is neither a local variable nor one that the enclosing closure captured.
    fn is_free(&self, indexed: bool, name: &ImmutableString) -> bool {
        !indexed && !self.within.params.contains(name)
    }

    fn mention(&mut self, name: &ImmutableString) {
        self.within.last_param_escapes |= self.within.params.last() == Some(name);
    }

    fn import_slot(&self, alias: &str) -> Option<usize> {
        let visible = if self.within.is_top_level { &self.imports[..self.imports_met] } else { &self.imports };
        visible.iter().rposition(|(name, _)| name == alias)
    }

    fn variable(&mut self, expression: &Expr) -> Option<Expr> {
        let Expr::Variable(variable, _, at) = expression else { return None };
        let (index, name, namespace, _) = &**variable;
        let is_constant = self.constants.contains(name);
        let op = if namespace.is_empty() {
            self.mention(name);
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
        if definition.params.len() > MOST_PARAMS {
            let message = format!("a closure may have at most {MOST_PARAMS} parameters and captured variables");
            self.refuse(with_help(message, "keep related variables in one map"), *at);
            return None;
        }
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
        Some(Op::Closure(self.function(&definition, params, *at), captures.into()).node(inputs, *at))
    }

    fn note_call(&mut self, call: &FnCallExpr, is_method: bool, position: Position) {
        if let Some(survey) = self.survey.as_mut().filter(|_| call.op_token.is_none()) {
            let path = call.namespace.path.iter().map(|part| part.name.clone()).collect();
            let position = if call.namespace.is_empty() { position } else { call.namespace.position() };
            survey.calls.push(Call { path, name: call.name.clone(), arguments: call.args.len(), is_method, position });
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
