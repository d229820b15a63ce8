//! What the analysis reads: a file's resolved tree, and the functions that the library has.

use std::sync::Arc;

use rhai::{ImmutableString, Module};

use super::library::signatures_of;
pub use super::op::{Operator, Unary};
pub use super::program::{CaptureSource, Route, Style, ThisUse};
use super::program::{Flavour, Program};
pub use super::resolve::tree::*;
use super::{Engine, Site, Type, parse};
use crate::diagnostic::{Diagnostic, Place};
use crate::source::SourceFile;

/// A file that has been resolved, and not compiled.
pub struct Tree {
    /// The top level, then the named functions, then the closures.
    pub functions: Vec<Function>,
    program: Program,
}

impl Tree {
    /// The indexes of the functions with this name.
    pub fn named(&self, name: &str) -> &[u32] {
        self.program.named(name)
    }

    /// The indexes of all functions that have a name.
    pub fn named_functions(&self) -> std::ops::Range<u32> {
        1..1 + self.program.by_name.values().map(|indexes| indexes.len() as u32).sum::<u32>()
    }

    /// By slot: each import's alias and path, which is empty unless written as a plain string.
    pub fn imports(&self) -> &[(ImmutableString, ImmutableString)] {
        &self.program.imports
    }

    /// The names of the top-level constants, by slot.
    pub fn constants(&self) -> impl ExactSizeIterator<Item = &ImmutableString> {
        self.program.constants.iter().map(|constant| &constant.name)
    }

    pub fn constant(&self, slot: u32) -> &ImmutableString {
        &self.program.constants[slot as usize].name
    }

    /// Whether an earlier constant has the name of the one in this slot. Functions may see either.
    pub fn hides_a_constant(&self, slot: u32) -> bool {
        self.program.constants[slot as usize].earlier.is_some()
    }

    pub fn exports(&self) -> &[ImmutableString] {
        &self.program.exports
    }
}

impl Expr {
    /// Calls `visit` with each expression directly inside this one. A closure's body is not inside it.
    pub fn for_each_part<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        match &self.kind {
            Kind::Text(parts)
            | Kind::Array(parts)
            | Kind::Map(_, parts)
            | Kind::And(parts)
            | Kind::Or(parts)
            | Kind::Coalesce(parts)
            | Kind::Block(parts) => parts.iter().for_each(visit),
            Kind::Unary(_, part)
            | Kind::Let(_, part)
            | Kind::Const(_, part)
            | Kind::Break(part)
            | Kind::Return(part)
            | Kind::Throw(part)
            | Kind::Import(_, part) => visit(part),
            Kind::Binary(_, parts) => parts.iter().for_each(visit),
            Kind::If(parts) => parts.iter().for_each(visit),
            Kind::Call(call) => call.arguments.iter().for_each(visit),
            Kind::Chain(chain) => chain.for_each_part(visit),
            Kind::Assign(assign) => {
                assign.target.for_each_part(visit);
                visit(&assign.value);
            }
            Kind::Switch(switch) => {
                visit(&switch.value);
                switch.arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])).for_each(visit);
            }
            Kind::Loop(repeated) => {
                match &repeated.head {
                    LoopHead::Forever => {}
                    LoopHead::While(head) | LoopHead::DoWhile(head, _) | LoopHead::For { over: head, .. } => {
                        visit(head)
                    }
                }
                visit(&repeated.body);
            }
            Kind::Try(attempt) => {
                visit(&attempt.body);
                visit(&attempt.handler);
            }
            Kind::Literal(_)
            | Kind::Closure(_)
            | Kind::Variable(_)
            | Kind::Snapshot(_)
            | Kind::LastUse(_)
            | Kind::IsShared(_)
            | Kind::Continue
            | Kind::Export(..)
            | Kind::Count(_)
            | Kind::Settle => {}
        }
    }

    /// This expression and all inside it, outer ones first.
    pub fn with_all_parts(&self) -> Vec<&Self> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(&expression) = all.get(next) {
            expression.for_each_part(&mut |part| all.push(part));
            next += 1;
        }
        all
    }

    /// Its text, if it is a string literal.
    pub fn text(&self) -> Option<&ImmutableString> {
        self.literal()?.as_text()
    }
}

impl Chain {
    fn for_each_part<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(&self.root);
        self.links.iter().for_each(|link| link.for_each_part(visit));
    }
}

impl Link {
    /// Calls `visit` with its index or its arguments.
    pub fn for_each_part<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            LinkKind::Field(_) => {}
            LinkKind::Index(index) => visit(index),
            LinkKind::Method { arguments, .. } => arguments.iter().for_each(visit),
        }
    }
}

impl Engine {
    /// Gives `read` the file's tree, on a stack that is deep enough to walk it.
    pub fn with_tree<T>(&self, source: &Arc<SourceFile>, read: impl FnOnce(&Tree) -> T) -> Result<T, Box<Diagnostic>> {
        self.with_compiler_stack(|| {
            let allowance = &mut self.allowance();
            let (program, functions) = self.resolve(source, Flavour::Lint, None, allowance)?;
            match parse::unclosed_comment(source, allowance) {
                Some(problem) => Err(problem),
                None => Ok(read(&Tree { functions, program })),
            }
        })
    }

    /// Where the file's top level first calls one of `natives`.
    pub fn first_call(&self, source: &Arc<SourceFile>, natives: &[&str]) -> Option<Place> {
        let is_wanted = |expression: &&Expr| match &expression.kind {
            Kind::Call(call) => matches!(&call.callee, Callee::Native(name) if natives.contains(&name.as_str())),
            _ => false,
        };
        let first = self.with_tree(source, |tree| {
            tree.functions[0].body.iter().flat_map(Expr::with_all_parts).filter(is_wanted).map(|call| call.at).min()
        });
        Some(Site(source.clone(), first.ok()??).place())
    }

    /// The parameters of each native function of this name, and whether it is the kernel's or the host's.
    pub fn overloads(&self, name: &str) -> impl Iterator<Item = (&[Type], bool)> {
        self.library.candidates(name)
    }

    /// Of all native functions. A getter's starts with `get$`.
    pub fn native_names(&self) -> impl Iterator<Item = &str> {
        self.library.names()
    }
}

/// The name and the parameters of each function that an extension gives to its scripts.
pub fn functions_of(module: &Arc<Module>) -> Vec<(String, Box<[Type]>)> {
    signatures_of(module).into_iter().map(|(name, params)| (name.to_string(), params)).collect()
}
