//! A file in which every name is known. The resolver makes it, and the compiler reads it.

use rhai::{ImmutableString, Position};

use crate::op::{Operator, Register, Unary};
use crate::program::{Capture, Route, Style, ThisUse};
use crate::value::{Key, Keys, Value};

/// An index into a function's `variables`.
pub type VariableId = usize;

pub struct Function {
    pub name: ImmutableString,
    pub position: Position,
    pub is_public: bool,
    pub this_type: Option<ImmutableString>,
    pub this_use: ThisUse,
    /// The first so many of its variables.
    pub params: usize,
    pub variables: Vec<Variable>,
    pub captures: Vec<Capture>,
    pub body: Vec<Expr>,
}

pub struct Variable {
    pub name: ImmutableString,
    pub register: Register,
    pub is_constant: bool,
    /// Some closure captures it.
    pub is_captured: bool,
}

/// In Rhai a statement has a value too, so there is one type for both.
pub struct Expr {
    pub kind: Kind,
    pub at: Position,
}

pub enum Kind {
    Literal(Value),
    /// An interpolated string.
    Text(Vec<Expr>),
    Array(Vec<Expr>),
    Map(triomphe::Arc<Keys>, Vec<Expr>),
    /// A closure, or a function by its bare name.
    Closure(u32),
    Variable(Name),
    /// A variable's value as it is now, since it may change before the value is used.
    Snapshot(VariableId),
    /// A variable's value, moved out, since the variable is about to be given another.
    LastUse(VariableId),
    IsShared(Name),
    Unary(Unary, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Coalesce(Vec<Expr>),
    Call(Box<Call>),
    Chain(Box<Chain>),

    Block(Vec<Expr>),
    Let(VariableId, Box<Expr>),
    /// A top-level `const`, by slot.
    Const(u32, Box<Expr>),
    Assign(Box<Assign>),
    /// The condition and both branches.
    If(Box<[Expr; 3]>),
    Switch(Box<Switch>),
    Loop(Box<Loop>),
    Try(Box<Try>),
    Break(Box<Expr>),
    Continue,
    Return(Box<Expr>),
    Throw(Box<Expr>),
    Import(u32, Box<Expr>),
    Export(u32, Name),
    Count(u32),
    Settle,
}

/// What a variable's name means.
#[derive(Clone)]
pub enum Name {
    Local(VariableId),
    Capture(u16),
    This,
    Constant(u32, ImmutableString),
    Export(Box<Route>),
    Unknown(ImmutableString),
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Expr>,
    /// It is written `f!(…)`.
    pub lends_scope: bool,
}

pub enum Callee {
    Function(u32),
    Imported(Route),
    Native(ImmutableString),
    /// `call(f, …)` or `curry(f, …)`: the method of that name, on the first argument's value.
    Pointer(Key),
}

pub struct Chain {
    pub root: Expr,
    pub links: Vec<Link>,
}

pub struct Link {
    pub kind: LinkKind,
    pub is_optional: bool,
    pub at: Position,
}

pub enum LinkKind {
    Field(Key),
    Index(Expr),
    Method { name: Key, arguments: Vec<Expr>, style: Style },
}

pub struct Assign {
    /// Its root is a variable, and it calls no method.
    pub target: Chain,
    pub operator: Option<Operator>,
    pub value: Expr,
}

pub struct Switch {
    pub value: Expr,
    pub arms: Vec<Arm>,
    /// Each value with the arms to try for it, in order.
    pub cases: Vec<(Value, Vec<usize>)>,
    /// Each range with its arm. They are tried after the cases.
    pub ranges: Vec<(Value, usize)>,
    pub default: Option<usize>,
}

pub struct Arm {
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub struct Loop {
    pub head: LoopHead,
    pub body: Expr,
}

pub enum LoopHead {
    Forever,
    While(Expr),
    /// Goes on while the condition is this.
    DoWhile(Expr, bool),
    For {
        over: Expr,
        item: VariableId,
        counter: Option<VariableId>,
    },
}

pub struct Try {
    pub body: Expr,
    pub variable: Option<VariableId>,
    pub handler: Expr,
}

impl Expr {
    pub fn unit(at: Position) -> Self {
        Self { kind: Kind::Literal(Value::Unit), at }
    }

    pub fn literal(&self) -> Option<&Value> {
        if let Kind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    pub fn local(&self) -> Option<VariableId> {
        if let Kind::Variable(Name::Local(variable)) = self.kind { Some(variable) } else { None }
    }
}
