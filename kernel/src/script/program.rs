//! A parsed and linked file.

use std::collections::BTreeSet;
use std::sync::Arc;

use rhai::{Expr, ImmutableString, Module, Position};

use crate::source::SourceFile;

/// What a file is linked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flavour {
    Pack,
    /// A pack's file that counts how often each line runs.
    #[cfg(feature = "extension")]
    Counted,
    /// An extension's script, in which events are delivered between statements.
    Script,
    /// Never run: linked to learn what it calls.
    Lint,
}

pub(crate) struct Program {
    pub source: Arc<SourceFile>,
    pub(super) top: Arc<Function>,
    /// The named functions, as Rhai looks them up for calls within the file.
    pub(super) library: Arc<Module>,
    pub(super) functions: Vec<Arc<Function>>,
    /// By slot: each import's alias and path, which is empty unless written as a plain string.
    pub(super) imports: Vec<(ImmutableString, ImmutableString)>,
    /// By slot: the name of each top-level constant.
    pub(super) constants: Vec<ImmutableString>,
    /// The name that importers use, and the variable's own.
    pub(super) exports: Vec<(ImmutableString, ImmutableString)>,
    pub(super) survey: Option<Box<Survey>>,
    /// For each statement: its line, and how often it ran.
    #[cfg(feature = "extension")]
    pub lines: Vec<(usize, Arc<std::sync::atomic::AtomicU64>)>,
}

/// A named function, a closure or a file's top level.
pub(super) struct Function {
    pub name: ImmutableString,
    /// A closure's captured variables come first.
    pub params: Vec<ImmutableString>,
    pub body: Expr,
    pub position: Position,
    pub public: bool,
    /// Whether it is declared for one type of `this`, so that only Rhai's own lookup finds it.
    pub typed: bool,
    /// Whether it only ever reads properties of its last parameter.
    pub reads_last_param: bool,
}

/// All that a file calls, and the names that it could be calling as methods of a map.
#[derive(Default)]
pub(super) struct Survey {
    pub calls: Vec<Call>,
    pub keys: BTreeSet<ImmutableString>,
}

pub(super) struct Call {
    pub path: Vec<ImmutableString>,
    pub name: ImmutableString,
    pub arguments: usize,
    pub is_method: bool,
    pub is_top_level: bool,
    pub position: Position,
}

impl Program {
    pub(super) fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Arc<Function>> {
        self.functions.iter().filter(move |function| function.name == name)
    }

    pub(super) fn import_slot(&self, alias: &str) -> Option<usize> {
        self.imports.iter().rposition(|(name, _)| name == alias)
    }

    /// Why `name` cannot be called from another file with this many arguments, if it cannot.
    pub(super) fn find_public(&self, name: &str, arguments: usize) -> Result<&Arc<Function>, String> {
        let path = self.source.path();
        let mut fitting = self.functions.iter().filter(|f| f.name == name && f.params.len() == arguments && !f.typed);
        match (fitting.next(), self.named(name).next()) {
            (Some(function), _) if function.public => Ok(function),
            (Some(_), _) => Err(format!("`{name}` is private to {path}")),
            (None, Some(other)) => {
                let takes = crate::diagnostic::count(other.params.len(), "argument");
                Err(format!("`{name}` in {path} takes {takes}, not {arguments}"))
            }
            (None, None) => {
                let public = self.functions.iter().filter(|function| function.public);
                Err(crate::diagnostic::unknown("function", name, public.map(|function| function.name.as_str())))
            }
        }
    }
}
