//! Resolves expressions: names, calls, chains and closures.

use rhai::{ASTFlags, Expr as Node, FnCallExpr, FnPtr, ImmutableString, Namespace, Position, Stmt};

use super::Resolver;
use super::scope::{Scope, Sort};
use super::tree::{Call, Callee, Chain, Expr, Kind, Link, LinkKind, Name};
use crate::diagnostic::shortened;
use crate::op::{Operator, Unary};
use crate::parse::entries_of;
use crate::program::{Route, Style, ThisUse};
use crate::value::{Keys, Map, Value};

/// Rhai decides these before it looks for a function of the script's.
const KEYWORDS: [&str; 7] = ["Fn", "call", "curry", "type_of", "is_shared", "is_def_var", "is_def_fn"];
const LONGEST_ROUTE: usize = 16;

impl Resolver<'_> {
    pub(super) fn expression(&mut self, node: &Node) -> Expr {
        let at = self.at(node.position());
        let kind = match node {
            Node::Unit(_) => Kind::Literal(Value::Unit),
            Node::BoolConstant(truth, _) => Kind::Literal((*truth).into()),
            Node::IntegerConstant(number, _) => Kind::Literal((*number).into()),
            Node::FloatConstant(number, _) => Kind::Literal((**number).into()),
            Node::CharConstant(letter, _) => Kind::Literal((*letter).into()),
            Node::StringConstant(text, _) => Kind::Literal(self.literal(text.clone().into())),
            Node::DynamicConstant(value, _) if value.is_fnptr() => self.closure(node, 0),
            Node::DynamicConstant(value, _) => Kind::Literal((**value).clone().into()),
            Node::InterpolatedString(pieces, _) => Kind::Text(self.operands(pieces)),
            Node::Array(items, _) if let Some(entries) = entries_of(items) => self.map(entries),
            Node::Array(items, _) => {
                let items = self.all(items.iter());
                self.literals(&items).map_or(Kind::Array(items), |values| Kind::Literal(values.into()))
            }
            Node::Map(map, _) => self.map(map.0.iter().map(|(key, value)| (key.name.clone(), key.pos, value))),
            Node::Variable(named, ..) => {
                let at = self.at(node.start_position());
                return Expr { kind: self.variable(&named.2, &named.1, at), at };
            }
            Node::ThisPtr(_) => {
                let scope = self.scope();
                scope.this_use = scope.this_use.max(ThisUse::Reads);
                Kind::Variable(Name::This)
            }
            Node::FnCall(call, _) => return self.call(call, at),
            Node::Dot(..) | Node::Index(..) => Kind::Chain(self.chain(node).into()),
            Node::And(operands, _) => Kind::And(self.all(operands.iter())),
            Node::Or(operands, _) => Kind::Or(self.all(operands.iter())),
            Node::Coalesce(operands, _) => Kind::Coalesce(self.all(operands.iter())),
            Node::Stmt(block) => match block.statements() {
                // How Rhai parses a closure that captures: share the variables, then curry them.
                [Stmt::Share(shared), Stmt::Expr(curried)] => match &**curried {
                    Node::FnCall(curry, _) => self.closure(&curry.args[0], shared.len()),
                    _ => self.refuse_unknown(at),
                },
                _ => return self.block(block),
            },
            _ => self.refuse_unknown(at),
        };
        Expr { kind, at }
    }

    /// The analysis wants each part of a literal with its place, and nothing that is not in the text.
    fn keeps_what_is_written(&self) -> bool {
        if self.flavour == crate::Flavour::Lint {
            return true;
        }
        false
    }

    fn all<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>) -> Vec<Expr> {
        nodes.map(|node| self.expression(node)).collect()
    }

    /// Values that one instruction reads from wherever they are.
    fn operands(&mut self, nodes: &[Node]) -> Vec<Expr> {
        let mut operands = Vec::from_iter(nodes.iter().map(|node| (self.expression(node), self.moment())));
        operands.iter_mut().for_each(|(operand, since)| self.protect(operand, *since));
        operands.into_iter().map(|(operand, _)| operand).collect()
    }

    /// The contents of an array or a map that can be made once, here, and shared by each use.
    fn literals(&self, parts: &[Expr]) -> Option<Vec<Value>> {
        let fits = |part: &Expr| part.literal().is_some_and(|it| it.depth() < self.engine.limits.value_depth);
        let is_fixed = !parts.is_empty() && !self.keeps_what_is_written() && parts.iter().all(fits);
        is_fixed.then(|| parts.iter().filter_map(Expr::literal).cloned().collect())
    }

    fn map<'n>(&mut self, entries: impl Iterator<Item = (ImmutableString, Position, &'n Node)> + Clone) -> Kind {
        let mut keys = Keys::with_capacity(entries.size_hint().0);
        for (name, at, _) in entries.clone() {
            let key = self.key(&name, self.at(at));
            // The parser has not looked, if the map is long.
            if keys.may_hold(&key) && keys.find_key(&key).is_some() {
                self.refuse(
                    format!("duplicated property for object map literal: {}", shortened(&name, 200)),
                    key.written_at,
                );
                return Kind::Literal(Value::Unit);
            }
            keys.push(key);
        }
        let (keys, values) = (triomphe::Arc::new(keys), self.all(entries.map(|(.., value)| value)));
        match self.literals(&values) {
            Some(values) => Kind::Literal(Map::with_keys(keys, values).into()),
            None => Kind::Map(keys, values),
        }
    }

    fn variable(&mut self, namespace: &Namespace, name: &ImmutableString, at: Position) -> Kind {
        let constant = self.constants.get(name).map(|slot| Name::Constant(*slot, name.clone()));
        if !namespace.is_empty() {
            let export = self.route(namespace, name).map(|route| Name::Export(route.into()));
            let known = export.or(constant.filter(|_| namespace.root() == "global"));
            return Kind::Variable(known.unwrap_or_else(|| Name::Unknown(format!("{namespace}::{name}").into())));
        }
        if let Some(known) = self.look_up(name).or(constant) {
            return Kind::Variable(known);
        }
        match Vec::from_iter(self.overloads(name))[..] {
            [] => {
                if self.scope().sort == Sort::Closure {
                    self.scope().unknown.get_or_insert((name.clone(), at));
                }
                Kind::Variable(Name::Unknown(name.clone()))
            }
            [(index, only)] if only.this_type.is_none() => Kind::Closure(index),
            _ => {
                let arguments = vec![Expr { kind: Kind::Literal(name.clone().into()), at }];
                Kind::Call(Call { callee: Callee::Native("Fn".into()), arguments, lends_scope: false }.into())
            }
        }
    }

    fn route(&mut self, namespace: &Namespace, name: &ImmutableString) -> Option<Route> {
        let is_top_level = self.scope().sort == Sort::TopLevel;
        let slots = self.program.import_slots.get(namespace.root())?;
        let visible = slots.partition_point(|slot| !is_top_level || (*slot as usize) < self.imports_met);
        let slot = *slots[..visible].last()?;
        if namespace.path.len() > LONGEST_ROUTE {
            let at = self.at(namespace.position());
            self.refuse(format!("a name may lead through {LONGEST_ROUTE} imports"), at);
        }
        let through = namespace.path.iter().skip(1).map(|part| part.name.clone()).collect();
        Some(Route { slot, through, name: name.clone() })
    }

    /// Rhai has put what it thinks the closure captures before the parameters.
    fn closure(&mut self, pointer: &Node, captured_by_rhai: usize) -> Kind {
        let at = self.at(pointer.position());
        let Node::DynamicConstant(pointer, _) = pointer else { return self.refuse_unknown(at) };
        let definition = pointer.read_lock::<FnPtr>().and_then(|it| self.closures.get(it.fn_name()).copied());
        let Some(definition) = definition else { return self.refuse_unknown(at) };
        let function = self.function(definition, &definition.params[captured_by_rhai..], Scope::closure(), at);
        self.functions.push(Some(function));
        let closure = Kind::Closure(self.functions.len() as u32 - 1);
        if self.scope().sort == Sort::Closure || self.keeps_what_is_written() {
            return closure;
        }
        // As in Rhai, a misspelt variable fails when the closure is made: mostly that is on save.
        match self.scope().unknown.take() {
            Some((name, used_at)) => {
                let misspelt = Expr { kind: Kind::Variable(Name::Unknown(name)), at: used_at };
                Kind::Block(vec![misspelt, Expr { kind: closure, at }])
            }
            None => closure,
        }
    }

    pub(super) fn call(&mut self, call: &FnCallExpr, at: Position) -> Expr {
        // The parser makes a call to `contains` of `in` and `!in`, and marks only the second as an operator.
        if call.op_token.is_some() && call.name != "contains" {
            return Expr { kind: self.operation(call, at), at };
        }
        let at = if call.namespace.is_empty() { at } else { self.at(call.namespace.position()) };
        let (name, lends_scope) = (&call.name, call.capture_parent_scope);
        let mut arguments = self.all(call.args.iter());
        if lends_scope {
            self.note_lent_scope();
        }
        let own = self.overloads(name).find(|(_, it)| it.params.len() == arguments.len() && it.this_type.is_none());
        let callee = match (name.as_str(), &arguments[..], own) {
            _ if !call.namespace.is_empty() => match self.route(&call.namespace, name) {
                Some(route) => Callee::Imported(route),
                None => Callee::Native(format!("{}::{name}", call.namespace).into()),
            },
            ("call", [_, ..], _) | ("curry", [_, _, ..], _) => Callee::Pointer(self.key(name, at)),
            ("is_shared", [Expr { kind: Kind::Variable(variable), .. }], _) => {
                return Expr { kind: Kind::IsShared(variable.clone()), at };
            }
            (keyword, ..) if KEYWORDS.contains(&keyword) => Callee::Native(name.clone()),
            (.., Some((index, _))) => Callee::Function(index),
            _ if let Some(callee) = self.surrounding_function(name, arguments.len()) => callee,
            (_, [Expr { kind: Kind::Variable(_), .. }, ..], _) if self.may_change_first(name, arguments.len()) => {
                let root = arguments.remove(0);
                self.note_write(&root);
                let method = LinkKind::Method { name: self.key(name, at), arguments, style: Style::Function };
                let links = vec![Link { kind: method, is_optional: false, at }];
                return Expr { kind: Kind::Chain(Chain { root, links }.into()), at };
            }
            _ => Callee::Native(name.clone()),
        };
        Expr { kind: Kind::Call(Call { callee, arguments, lends_scope }.into()), at }
    }

    /// Whether a native function of this name may write to its first argument.
    fn may_change_first(&self, name: &str, arguments: usize) -> bool {
        if self.flavour == crate::Flavour::Script {
            return true;
        }
        self.engine.library.may_change_first(name, arguments)
    }

    fn operation(&mut self, call: &FnCallExpr, at: Position) -> Kind {
        match (&call.args[..], call.name.as_str()) {
            ([operand], "-") => Kind::Unary(Unary::Minus, self.expression(operand).into()),
            ([operand], "+") => Kind::Unary(Unary::Plus, self.expression(operand).into()),
            ([operand], "!") => Kind::Unary(Unary::Not, self.expression(operand).into()),
            ([left, right], name) => {
                let Some(operator) = Operator::named(name) else { return self.refuse_unknown(at) };
                let (mut left, since) = (self.expression(left), self.moment());
                let right = self.expression(right);
                self.protect(&mut left, since);
                Kind::Binary(operator, [left, right].into())
            }
            _ => self.refuse_unknown(at),
        }
    }

    /// Rhai nests `a.b[i].c()` to the right. Each node says how to take the next step, whose key is
    /// the left side of the node below. After a node with the flag `BREAK` comes its index, whole.
    pub(super) fn chain(&mut self, whole: &Node) -> Chain {
        let (mut links, mut moments, mut root) = (Vec::new(), Vec::new(), whole);
        let mut next = Some(whole);
        while let Some(node @ (Node::Dot(sides, flags, _) | Node::Index(sides, flags, _))) = next.take() {
            let is_index = matches!(node, Node::Index(..));
            if links.is_empty() {
                root = &sides.lhs;
            }
            let step = match &sides.rhs {
                Node::Dot(below, ..) | Node::Index(below, ..) if !is_index || !flags.contains(ASTFlags::BREAK) => {
                    next = Some(&sides.rhs);
                    &below.lhs
                }
                last => last,
            };
            let at = self.at(step.start_position());
            let kind = match step {
                index if is_index => LinkKind::Index(self.expression(index)),
                Node::Property(property, _) => LinkKind::Field(self.key(&property.2, at)),
                Node::MethodCall(call, _) => {
                    let arguments = self.all(call.args.iter());
                    LinkKind::Method { name: self.key(&call.name, at), arguments, style: Style::Method }
                }
                _ => LinkKind::Index(Expr { kind: self.refuse_unknown(at), at }),
            };
            links.push(Link { kind, is_optional: flags.contains(ASTFlags::NEGATED), at });
            moments.push(self.moment());
        }
        let mut root = self.expression(root);
        // This one method asks about the variable, and not about its value.
        if let (Kind::Variable(variable), Some(Link { kind: LinkKind::Method { name, arguments, .. }, .. })) =
            (&root.kind, links.first())
            && name.text() == "is_shared"
            && arguments.is_empty()
        {
            root.kind = Kind::IsShared(variable.clone());
            links.remove(0);
            moments.remove(0);
        }
        if links.iter().any(|link| matches!(link.kind, LinkKind::Method { .. })) {
            self.note_write(&root);
        }
        for (link, since) in links.iter_mut().zip(moments) {
            if let LinkKind::Index(index) = &mut link.kind {
                self.protect(index, since);
                // While a variable is written to, its register is empty.
                if let Some(variable) = index.local().filter(|variable| root.local() == Some(*variable)) {
                    index.kind = Kind::Snapshot(variable);
                }
            }
        }
        Chain { root, links }
    }
}
