//! Rewrites Rhai's syntax tree of one file into a [`Program`].
//!
//! Rhai addresses variables by their distance from the top of the scope, so no node that is put
//! in here may declare one. Trees are not optimised: that would fold closures into constants,
//! and hide calls from `check` and lines from coverage.

mod expression;
mod statement;

use std::collections::{HashMap, HashSet};
use std::mem::{replace, take};
use std::sync::Arc;

use rhai::{AST, ASTFlags, ASTNode, Expr, ImmutableString, Module, Position, ScriptFuncDef, Stmt, StmtBlock};

use super::ops::Stubs;
use super::program::{Flavour, Function, Program, Survey};
use crate::diagnostic::Diagnostic;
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
    /// The variables in scope that have the name of a function, outermost first. Rhai's parser
    /// takes them for the function, and leaves them out of what a closure captures.
    namesakes: Vec<ImmutableString>,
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
    /// How many namesakes are declared outside it.
    outer_namesakes: usize,
    /// Those of them that it uses, and so has to capture.
    missed: Vec<(ImmutableString, Position)>,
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
        namesakes: Vec::new(),
        within: Within { is_top_level: true, ..Within::default() },
        survey: (flavour == Flavour::Lint).then(Box::default),
        #[cfg(feature = "extension")]
        lines: Vec::new(),
        refusal: None,
    };

    linker.top_level(&mut top);
    linker.namesakes.clear();
    let mut top = StmtBlock::new(top, Position::START, Position::NONE);
    linker.instrument(&mut top);

    let (mut library, mut functions) = (Module::new(), Vec::new());
    library.set_id(source.path());
    for definition in named {
        let (name, params) = (definition.name.clone(), definition.params.clone());
        let (access, this_type) = (definition.access, definition.this_type.clone());
        library.set_script_fn(ScriptFuncDef { name, params, access, this_type, ..stubs.frame(functions.len()) });
        let (function, _) = linker.function(&definition, definition.params.to_vec(), definition.body.start_position());
        functions.push(Arc::new(function));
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

    /// Also returns the variables that it has to capture, beyond those among `params`.
    fn function(
        &mut self,
        definition: &Arc<ScriptFuncDef>,
        params: Vec<ImmutableString>,
        position: Position,
    ) -> (Function, Vec<(ImmutableString, Position)>) {
        let outer_namesakes = self.namesakes.len();
        params.iter().for_each(|name| self.declare(name));
        let outer = replace(&mut self.within, Within { params, outer_namesakes, ..Within::default() });
        let mut body = body_of(definition);
        self.block(&mut body);
        self.namesakes.truncate(outer_namesakes);
        let within = replace(&mut self.within, outer);
        // A lone expression needs no block around it.
        let body = match &mut body.statements_mut()[..] {
            [Stmt::Expr(only)] => take(&mut **only),
            _ => Expr::Stmt(body.into()),
        };
        let function = Function {
            name: if definition.name.starts_with("anon$") { "closure".into() } else { definition.name.clone() },
            params: within.params,
            body,
            position,
            public: definition.access.is_public(),
            typed: definition.this_type.is_some(),
            reads_last_param: !within.last_param_escapes,
        };
        (function, within.missed)
    }

    fn declare(&mut self, variable: &ImmutableString) {
        if self.function_names.contains(variable) {
            self.namesakes.push(variable.clone());
        }
    }

    /// Whether a name is neither a local variable nor one that the enclosing closure captured.
    fn is_free(&self, indexed: bool, name: &ImmutableString) -> bool {
        !indexed && !self.within.params.contains(name) && !self.namesakes.contains(name)
    }

    fn mention(&mut self, name: &ImmutableString, at: Position) {
        let within = &mut self.within;
        within.last_param_escapes |= within.params.last() == Some(name);
        let is_outer = self.namesakes.iter().rposition(|it| it == name).is_some_and(|it| it < within.outer_namesakes);
        if is_outer && !within.missed.iter().any(|(known, _)| known == name) {
            within.missed.push((name.clone(), at));
        }
    }

    fn import_slot(&self, alias: &str) -> Option<usize> {
        let visible = if self.within.is_top_level { &self.imports[..self.imports_met] } else { &self.imports };
        visible.iter().rposition(|(name, _)| name == alias)
    }
}
