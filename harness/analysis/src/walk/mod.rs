//! Goes through one file's tree once, follows types, and notes mistakes and what each name means.
//!
//! Each expression gives its type, and is told its [`Role`]. A variable has one type for its whole
//! life: that of its first value, less whatever `usage` has seen some line do to it. So no branch or
//! loop has to be gone through twice.

mod calls;
mod closures;
mod content;
mod entities;
mod events;
mod fields;
mod kernel_calls;
mod names;
mod notes;
mod operators;
mod permissions;
mod statements;
mod usage;
mod variables;
mod waits;

use rekindle_vm::syntax::{Expr, Kind, LinkKind, Name, Tree};

use closures::{Callback, Pending};
use notes::Notes;
use variables::Variables;

use crate::project::Project;
use crate::tokens::Tokens;
use crate::types::{Member, Ty};
use crate::waiting::Waiters;
use crate::{Analysis, Finding, Span};

struct Walk<'a> {
    project: &'a Project<'a>,
    tree: &'a Tree,
    tokens: &'a Tokens<'a>,
    /// By slot: the file that each import leads to, if that is known.
    imports: Vec<Option<String>>,
    variables: Variables,
    pending: Pending,
    waiters: Waiters,
    context: Context,
    notes: Notes,
}

/// What is known of the code around an expression.
#[derive(Clone, Default)]
struct Context {
    /// Its index in the tree.
    function: u32,
    /// It only ever runs in the game, and never while its pack loads.
    is_in_handler: bool,
    /// It runs inside `atomically`, and so cannot wait.
    is_atomic: bool,
    /// The event whose asker takes the function's result.
    answers: Option<String>,
    /// The record whose fields the function's result changes.
    changes: Ty,
    /// A `break` or a `return` follows.
    is_last_turn: bool,
    /// It is ready for a value of another type: inside a `try`, before a `??`, or behind a look at `type_of`.
    is_guarded: bool,
    /// It is given to a test's `errors`, and so is wrong on purpose.
    is_meant_to_fail: bool,
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Dropped,
    /// The function gives it, since nothing follows.
    Last,
    /// It follows `return`.
    Returned,
    Used,
    /// It is used by code that is ready for `()`.
    Tested,
    /// It is put somewhere for later.
    Kept,
}

/// What is given to a function or an operator.
#[derive(Clone)]
struct Argument<'a> {
    expression: &'a Expr,
    ty: Ty,
}

pub(crate) fn walk(project: &Project, tree: &Tree, tokens: &Tokens) -> Analysis {
    let mut walk = Walk {
        project,
        tree,
        tokens,
        imports: tree.imports().iter().map(|(_, path)| project.import(project.path, path).ok().flatten()).collect(),
        variables: Variables::new(usage::Usages::of(project, tree)),
        pending: Pending::new(tree.named_functions()),
        waiters: Waiters::default(),
        context: Context::default(),
        notes: Notes::default(),
    };
    walk.statements(&tree.functions[0].body, Role::Dropped);
    walk.variables.leave_all();
    while let Some((function, given)) = walk.pending.next() {
        walk.named_function(function, &given);
    }
    let components = project.model.ecs.as_ref().map(|ecs| Ty::Record(ecs.components.clone()));
    Analysis { components: components.unwrap_or_default(), ..walk.notes.into_analysis() }
}

impl<'a> Walk<'a> {
    fn expression(&mut self, expression: &'a Expr, role: Role) -> Ty {
        let part_role = if role == Role::Kept { Role::Kept } else { Role::Used };
        let ty = match &expression.kind {
            Kind::Literal(value) => {
                self.check_quotes(expression);
                Ty::of_value(value)
            }
            Kind::Text(pieces) => {
                for piece in pieces.iter().filter(|piece| piece.literal().is_none()) {
                    self.expression(piece, Role::Used);
                }
                Ty::TEXT
            }
            Kind::Array(items) => {
                let items = Vec::from_iter(items.iter().map(|item| self.expression(item, part_role)));
                Ty::array(Ty::join_all(items).unless_unit())
            }
            Kind::Map(..) if matches!(role, Role::Last | Role::Returned) && self.context.changes != Ty::Unknown => {
                return self.changes(expression, &self.context.changes.clone());
            }
            Kind::Map(keys, values) => {
                let entries = keys.in_order_of_arrival().iter().zip(values);
                let member = |(key, value): (&rekindle_vm::Key, _)| {
                    Member::new(key.text().clone(), self.expression(value, part_role).unless_unit())
                };
                Ty::literal_map(entries.map(member).collect())
            }
            Kind::Closure(function) => {
                let callback = Callback { is_kept: role == Role::Kept, ..Callback::default() };
                return self.closure(expression, *function, &callback);
            }
            Kind::Variable(name) => return self.name(expression, name),
            Kind::Snapshot(id) | Kind::LastUse(id) => return self.name(expression, &Name::Local(*id)),
            Kind::IsShared(_) => return Ty::Bool,
            Kind::Unary(operator, operand) => return self.unary(*operator, operand),
            Kind::Binary(operator, sides) => return self.binary(expression, *operator, sides),
            Kind::And(operands) | Kind::Or(operands) => {
                operands.iter().for_each(|operand| self.condition(operand));
                return Ty::Bool;
            }
            Kind::Coalesce(operands) => {
                let types = Vec::from_iter(operands.iter().map(|operand| {
                    let ends_in_a_field = matches!(&operand.kind, Kind::Chain(chain)
                        if chain.links.last().is_some_and(|link| matches!(link.kind, LinkKind::Field(_))));
                    self.guarded_if(ends_in_a_field, |walk| walk.expression(operand, Role::Tested))
                }));
                return Ty::join_all(types);
            }
            Kind::Call(call) => return self.call(expression, call, role),
            Kind::Chain(chain) => return self.chain(chain, role),
            _ => return self.statement(expression, role),
        };
        if ty != Ty::Unit {
            let token = self.tokens.at(expression.at);
            self.notes.ty(self.tokens.span(self.tokens.partner(token).unwrap_or(token)), &ty);
        }
        ty
    }

    fn guarded_if<T>(&mut self, is_guarded: bool, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.is_guarded;
        self.context.is_guarded |= is_guarded;
        let result = walk(self);
        self.context.is_guarded = outer;
        result
    }

    fn argument(&mut self, expression: &'a Expr, role: Role) -> Argument<'a> {
        Argument { expression, ty: self.expression(expression, role) }
    }

    /// The one token that stands for an expression: its name, its operator, or its last field.
    fn span(&self, expression: &Expr) -> Span {
        let at = match &expression.kind {
            Kind::Chain(chain) => {
                let named = chain.links.iter().rfind(|link| !matches!(link.kind, LinkKind::Index(_)));
                named.map_or(chain.root.at, |link| link.at)
            }
            _ => expression.at,
        };
        self.tokens.span(self.tokens.at(at))
    }

    /// The text of a string literal, and its place without the quotes.
    fn literal(&self, expression: &'a Expr) -> Option<(&'a str, Span)> {
        Some((expression.text()?, self.tokens.inner_span(self.tokens.at(expression.at))))
    }

    fn report(&mut self, finding: Finding) {
        // A name that means nothing is no failure that code would be ready for.
        if ["unknown-function", "unknown-variable", "argument-count"].contains(&finding.code) {
            self.notes.finding(finding);
        } else if !self.context.is_meant_to_fail {
            self.notes.finding(Finding { is_certain: finding.is_certain && !self.context.is_guarded, ..finding });
        }
    }
}
