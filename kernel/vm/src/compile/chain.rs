//! Compiles chains such as `all[i].bag.push(item)`, and assignments.
//!
//! As in Rhai, every index and argument of a chain is evaluated before its first step is taken. The
//! steps up to a method, or to the end, become one [`Path`], which one instruction walks in place.

use std::sync::OnceLock;

use rekindle_sorted::Order;
use rhai::{ImmutableString, Position};

use super::{Compiler, Destination, add, may_be_collection};
use crate::library::Math;
use crate::op::{Op, Register, Shortcut};
use crate::program::{Method, NativeName, Path, Root, Step, StepKey, Style};
use crate::resolve::tree::{Assign, Call, Chain, Expr, Kind, Link, LinkKind, Name};
use crate::value::{Field, Key, Value};

/// The registers before a method's arguments: one for a closure, and one for the receiver.
const BEFORE_ARGUMENTS: usize = 2;

pub(super) fn ends_with_method(chain: &Chain) -> bool {
    matches!(chain.links.last(), Some(Link { kind: LinkKind::Method { .. }, .. }))
}

impl Compiler<'_> {
    pub(super) fn chain(&mut self, chain: &Chain, to: Register) {
        let has_method = chain.links.iter().any(|link| matches!(link.kind, LinkKind::Method { .. }));
        let is_variable = matches!(chain.root.kind, Kind::Variable(_));
        if !has_method {
            let steps = self.steps(&chain.links);
            let path = self.path(&chain.root, steps);
            return self.get(path, to);
        }
        // What a method has returned, or what stands at the chain's start if that is no variable.
        let is_single = chain.links.iter().position(|link| matches!(link.kind, LinkKind::Method { .. }))
            == Some(chain.links.len() - 1);
        let so_far = if is_variable && is_single { to } else { self.temporary() };
        let registers = self.place_operands(&chain.links);
        for (link, register) in chain.links.iter().zip(&registers) {
            match &link.kind {
                LinkKind::Index(index) if self.needs_temporary(index) => {
                    self.expression(index, Destination::Register(*register));
                }
                LinkKind::Method { arguments, .. } => self.in_sequence(arguments, *register),
                _ => {}
            }
        }
        let mut path = match &chain.root.kind {
            Kind::Variable(name) => self.root(name, chain.root.at),
            _ => {
                self.expression(&chain.root, Destination::Register(so_far));
                temporary_root(so_far, chain.root.at)
            }
        };

        let (end, mut steps) = (self.label(), Vec::new());
        for (index, (link, register)) in chain.links.iter().zip(registers).enumerate() {
            let LinkKind::Method { name, arguments, style } = &link.kind else {
                steps.extend(step(link, register));
                continue;
            };
            path.steps = std::mem::take(&mut steps).into();
            let receiver = std::mem::replace(&mut path, temporary_root(so_far, link.at));
            let mut method = self.method(receiver, name, *style, register, arguments.len());
            method.is_optional = link.is_optional;
            method.argument_at = arguments.first().map_or(Position::NONE, |argument| argument.at);
            let is_last = index + 1 == chain.links.len();
            method.chain_end = (!is_last).then_some((to, end.0));
            self.chart_call(link);
            self.emit_method(method, if is_last { to } else { so_far }, link.at);
        }
        if !steps.is_empty() {
            self.get(Path { steps: steps.into(), ..path }, to);
        }
        self.land(end);
    }

    /// For each link: the register of its index, or of its first argument. A callee's window starts at
    /// its arguments and covers all above, so the methods that are called later get the lower registers.
    fn place_operands(&mut self, links: &[Link]) -> Vec<Register> {
        let mut registers = vec![0; links.len()];
        for (link, register) in links.iter().zip(&mut registers) {
            if let LinkKind::Index(index) = &link.kind {
                *register = self.plain_variable(index).unwrap_or_else(|| self.temporary());
            }
        }
        for (link, register) in links.iter().zip(&mut registers).rev() {
            if let LinkKind::Method { arguments, .. } = &link.kind {
                self.temporaries(BEFORE_ARGUMENTS);
                *register = self.temporaries(arguments.len());
            }
        }
        registers
    }

    fn needs_temporary(&self, index: &Expr) -> bool {
        self.plain_variable(index).is_none() && !matches!(index.literal(), Some(Value::Text(_)))
    }

    /// Evaluates the indexes of a chain that calls no method.
    fn steps(&mut self, links: &[Link]) -> Box<[Step]> {
        let each = |link: &Link| match &link.kind {
            LinkKind::Index(index) if !matches!(index.literal(), Some(Value::Text(_))) => {
                step(link, self.operand(index))
            }
            _ => step(link, 0),
        };
        links.iter().filter_map(each).collect()
    }

    fn path(&mut self, root: &Expr, steps: Box<[Step]>) -> Path {
        match &root.kind {
            Kind::Variable(name) => Path { steps, ..self.root(name, root.at) },
            _ => Path { steps, ..temporary_root(self.operand(root), root.at) },
        }
    }

    fn root(&mut self, name: &Name, at: Position) -> Path {
        let (root, name, is_constant) = match name {
            Name::Local(variable) => {
                let variable = &self.function.variables[*variable];
                let root = if variable.is_captured { Root::Shareable } else { Root::Register };
                (root(variable.register), Some(variable.name.clone()), variable.is_constant)
            }
            Name::Capture(index) => {
                let capture = &self.function.captures[usize::from(*index)];
                (Root::Capture(*index), Some(capture.name.clone()), capture.is_constant)
            }
            Name::This => (Root::This, None, false),
            Name::Constant(slot, name) => (Root::Constant(*slot), Some(name.clone()), true),
            Name::Export(route) => {
                let index = add(&mut self.program.code.routes, (**route).clone());
                (Root::Export(index), Some(route.name.clone()), true)
            }
            Name::Unknown(name) => (Root::Unknown, Some(name.clone()), false),
        };
        Path { root, name, is_constant, at, steps: Box::default() }
    }

    pub(super) fn variable_path(&mut self, name: &Name, at: Position) -> u32 {
        let path = self.root(name, at);
        add(&mut self.program.code.paths, path)
    }

    fn get(&mut self, whole: Path, to: Register) {
        let at = whole.steps.last().map_or(whole.at, |step| step.at);
        let path = add(&mut self.program.code.paths, whole);
        self.emit(Op::Get { to, path }, at);
    }

    /// `call(f, …)` and `curry(f, …)`, in which `f` is evaluated first.
    pub(super) fn call_pointer(&mut self, name: &Key, call: &Call, to: Register, at: Position) {
        let pointer = self.temporary();
        self.expression(&call.arguments[0], Destination::Register(pointer));
        let arguments = &call.arguments[1..];
        self.temporaries(BEFORE_ARGUMENTS);
        let first = self.temporaries(arguments.len());
        self.in_sequence(arguments, first);
        let style = if call.lends_scope { Style::FunctionInScope } else { Style::Function };
        let method = self.method(temporary_root(pointer, call.arguments[0].at), name, style, first, arguments.len());
        self.chart_call(call);
        self.emit_method(method, to, at);
    }

    fn method(&self, receiver: Path, key: &Key, style: Style, first: Register, count: usize) -> Method {
        let name = key.text();
        let fits = |index: &u32| style == Style::Method && self.functions[*index as usize].params == count;
        let mut functions: smallvec::SmallVec<_> = self.program.named(name).iter().copied().filter(fits).collect();
        functions.order_by_key(|index: &u32| self.functions[*index as usize].this_type.is_none());
        Method {
            receiver,
            field: Field::new(key.clone()),
            native: self.native_name(name, count + 1),
            style,
            is_optional: false,
            is_in_a_try: self.tries > 0,
            functions,
            first,
            count: count as u16,
            argument_at: Position::NONE,
            chain_end: None,
        }
    }

    pub(super) fn native_name(&self, name: &ImmutableString, arguments: usize) -> NativeName {
        let library = &self.engine.library;
        let is_the_librarys = self.flavour.is_pack() && !library.is_hidden(name);
        let math = Math::named(name, arguments).filter(|_| is_the_librarys);
        let is_contains = is_the_librarys && name == "contains" && arguments == 2;
        let family = library.family(name);
        let settled = family.filter(|_| self.flavour.is_pack());
        let first_choice = settled.and_then(|family| library.first_choice(family, arguments));
        let leaf = settled.and_then(|family| library.leaf(family, arguments));
        NativeName { name: name.clone(), family, math, is_contains, first_choice, remembered: OnceLock::new(), leaf }
    }

    fn emit_method(&mut self, method: Method, to: Register, at: Position) {
        let name = method.native.name.as_str();
        let shortcut = match (name, method.count) {
            ("call", _) => Shortcut::Call,
            ("curry", _) => Shortcut::Curry,
            _ if !method.functions.is_empty() || method.native.family.is_none() => Shortcut::Script,
            _ if self.engine.library.is_hidden(name) => Shortcut::None,
            _ if method.native.math.is_some() => Shortcut::Math,
            ("len", 0) => Shortcut::Len,
            ("is_empty", 0) => Shortcut::IsEmpty,
            ("pop", 0) if method.style == Style::Method => Shortcut::Pop,
            ("shift", 0) if method.style == Style::Method => Shortcut::Shift,
            ("get", 1) => Shortcut::Get,
            ("contains", 1) => Shortcut::Contains,
            ("push", 1) if method.style == Style::Method => Shortcut::Push,
            _ => Shortcut::None,
        };
        let method = add(&mut self.program.code.methods, method);
        self.emit(Op::Method { to, method, shortcut }, at);
    }

    pub(super) fn assign(&mut self, Assign { target, operator, value }: &Assign, at: Position) {
        let variable = target.root.local().filter(|_| target.links.is_empty());
        if let Some(variable) = variable {
            self.may_hold_collection[variable] |= operator.is_none() && may_be_collection(value);
        }
        let is_writable = |variable: &usize| !self.function.variables[*variable].is_constant;
        if let Some(to) = variable.filter(is_writable).and_then(|variable| self.plain_register(variable)) {
            match operator {
                None => self.expression(value, Destination::Register(to)),
                Some(operator) => {
                    let op = self.operation(*operator, to, to, value, true);
                    self.emit(op, at);
                }
            }
            return;
        }
        let value = self.operand(value);
        let steps = self.steps(&target.links);
        let whole = self.path(&target.root, steps);
        let path = add(&mut self.program.code.paths, whole);
        self.emit(operator.map_or(Op::Set { path, value }, |operator| Op::Update { operator, path, value }), at);
    }
}

fn temporary_root(register: Register, at: Position) -> Path {
    Path { root: Root::Temporary(register), name: None, is_constant: false, at, steps: Box::default() }
}

/// `None` for a method. An index that is no literal string is in `register`.
fn step(link: &Link, register: Register) -> Option<Step> {
    let key = match &link.kind {
        LinkKind::Field(key) => StepKey::Field(Field::new(key.clone())),
        LinkKind::Index(Expr { kind: Kind::Literal(Value::Text(name)), .. }) => {
            StepKey::Quoted(Field::new(Key::new(name.clone())))
        }
        LinkKind::Index(_) => StepKey::Index(register),
        LinkKind::Method { .. } => return None,
    };
    Some(Step { key, is_optional: link.is_optional, at: link.at })
}
