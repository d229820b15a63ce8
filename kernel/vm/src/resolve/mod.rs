//! Works out what each name in Rhai's syntax tree means, and which variables closures capture.
//!
//! Rhai's own answers are not used. They are offsets into a scope that we do not have, they miss a
//! variable that is named like a function, and they know nothing of a file's other parts.
//!
//! Where Rhai evaluates an operand before something that may change it, as in `x + { x = 2; x }`, the tree
//! asks for a copy.

mod expression;
mod guest;
mod scope;
mod statement;
pub(crate) mod tree;

use std::sync::Arc;

use foldhash::HashMap;
pub(crate) use guest::Surroundings;
use rekindle_sorted::Order;
use rhai::{AST, ASTFlags, ASTNode, ImmutableString, Module, Position, ScriptFuncDef, Stmt};
use scope::{Binding, Scope};
use smallvec::SmallVec;
use tree::{Expr, Function};

use super::parse::Part;
use super::program::{Code, Constant, Flavour, Program, TOP_LEVEL};
use super::value::{Key, Value};
use super::{Allowance, Engine};
use crate::diagnostic::{Diagnostic, count};
use crate::source::SourceFile;

/// Each call goes through those of its name.
const MOST_OVERLOADS: usize = 100;

struct Resolver<'a> {
    engine: &'a Engine,
    /// The parser has paid for all that takes linear time.
    allowance: &'a mut Allowance,
    flavour: Flavour,
    /// All of it but the functions and their code.
    program: Program,
    /// By index: each function, once it is resolved.
    functions: Vec<Option<Function>>,
    /// By index: how each named function is declared. The top level has no entry.
    named: Vec<(&'a Arc<ScriptFuncDef>, &'a Part)>,
    /// By Rhai's name for them: the closures of the part that is being resolved.
    closures: HashMap<&'a str, &'a Arc<ScriptFuncDef>>,
    lines_before: usize,
    /// The slot of the last top-level constant of each name.
    constants: HashMap<ImmutableString, u32>,
    constants_met: u32,
    imports_met: usize,
    /// By slot: the variable that each export shows.
    exported: Vec<ImmutableString>,
    /// The function that is being resolved, after those around it.
    scopes: Vec<Scope>,
    /// The variables in scope, outermost first, and the innermost of each name.
    bindings: Vec<Binding>,
    innermost: HashMap<ImmutableString, usize>,
    /// One key for each name, so that the machine can compare their addresses.
    keys: HashMap<ImmutableString, Key>,
    refusal: Option<(String, Position)>,
    /// As in [`Surroundings`].
    surrounding_functions: Vec<(ImmutableString, usize, u32)>,
}

/// Gives the program without its code, and the functions by index for the compiler to make that from.
/// With `surroundings`, it is typed code that sees those.
pub(crate) fn resolve(
    engine: &Engine,
    (source, parts): (&Arc<SourceFile>, &[Part]),
    flavour: Flavour,
    surroundings: Option<&Surroundings>,
    allowance: &mut Allowance,
) -> Result<(Program, Vec<Function>), Box<Diagnostic>> {
    let mut resolver = Resolver::new(engine, source, flavour, allowance);
    if let Some(surroundings) = surroundings {
        resolver.declare_surroundings(surroundings);
    }
    parts.iter().for_each(|part| resolver.declare_all(part));
    resolver.check(source)?;
    resolver.functions.resize_with(resolver.named.len() + 1, || None);

    resolver.scopes.push(Scope::top_level());
    if let Some(surroundings) = surroundings {
        resolver.bind_surroundings(surroundings, parts);
    }
    let mut body = Vec::new();
    for part in parts {
        resolver.turn_to(part);
        part.statements().iter().for_each(|statement| resolver.top_level_statement(statement, &mut body));
    }
    resolver.export_before_result(&mut body);
    resolver.functions[TOP_LEVEL as usize] = Some(resolver.finish("top level".into(), Position::START, body));

    for index in 0..resolver.named.len() {
        let (definition, part) = resolver.named[index];
        resolver.turn_to(part);
        let at = resolver.at(definition.body.start_position());
        let mut function = resolver.function(definition, &definition.params, Scope::function(), at);
        (function.is_public, function.this_type) = (definition.access.is_public(), definition.this_type.clone());
        resolver.functions[index + 1] = Some(function);
    }
    resolver.check(source)?;
    Ok((resolver.program, resolver.functions.into_iter().flatten().collect()))
}

fn is_closure(definition: &ScriptFuncDef) -> bool {
    definition.name.starts_with("anon$")
}

impl<'a> Resolver<'a> {
    fn new(engine: &'a Engine, source: &Arc<SourceFile>, flavour: Flavour, allowance: &'a mut Allowance) -> Self {
        let program = Program {
            source: source.clone(),
            functions: Vec::new(),
            by_name: HashMap::default(),
            imports: Vec::new(),
            import_slots: HashMap::default(),
            constants: Vec::new(),
            exports: Vec::new(),
            export_slots: HashMap::default(),
            code: Code::default(),
            flavour,
            effort: Default::default(),
            charts: Default::default(),
            lines: Vec::new(),
            statements: Vec::new(),
            stop_lines: Default::default(),
        };
        Self {
            engine,
            allowance,
            flavour,
            program,
            functions: Vec::new(),
            named: Vec::new(),
            closures: HashMap::default(),
            lines_before: usize::MAX,
            constants: HashMap::default(),
            constants_met: 0,
            imports_met: 0,
            exported: Vec::new(),
            scopes: Vec::new(),
            bindings: Vec::new(),
            innermost: HashMap::default(),
            keys: HashMap::default(),
            refusal: None,
            surrounding_functions: Vec::new(),
        }
    }

    fn turn_to(&mut self, part: &'a Part) {
        if std::mem::replace(&mut self.lines_before, part.lines_before) != part.lines_before {
            let closures = part.ast().iter_fn_def().filter(|definition| is_closure(definition));
            self.closures = closures.map(|definition| (definition.name.as_str(), definition)).collect();
        }
    }

    /// Notes the functions, constants, imports and exports, which functions see wherever they stand.
    fn declare_all(&mut self, part: &'a Part) {
        self.turn_to(part);
        let mut named = Vec::from_iter(part.ast().iter_fn_def().filter(|definition| !is_closure(definition)));
        named.order_by_key(|definition| definition.body.start_position());
        for definition in named {
            let (name, params) = (&definition.name, definition.params.len());
            let is_alike =
                |other: &ScriptFuncDef| other.params.len() == params && other.this_type == definition.this_type;
            if self.overloads(name).any(|(_, other)| is_alike(other)) {
                let message = format!("the function `{name}` with {} is defined twice", count(params, "parameter"));
                self.refuse(message, self.at(definition.body.start_position()));
            }
            if self.program.named(name).len() == MOST_OVERLOADS {
                let message = format!("more than {MOST_OVERLOADS} functions are called `{name}`");
                return self.refuse(message, self.at(definition.body.start_position()));
            }
            self.named.push((definition, part));
            self.program.by_name.entry(name.clone()).or_default().push(self.named.len() as u32);
        }
        for statement in part.statements() {
            match statement {
                Stmt::Import(import, _) => {
                    let path =
                        if let rhai::Expr::StringConstant(path, _) = &import.0 { path.clone() } else { "".into() };
                    self.program.add_import(import.1.name.clone(), path);
                }
                Stmt::Var(variable, flags, _) => {
                    let name = &variable.0.name;
                    if flags.contains(ASTFlags::CONSTANT) {
                        let earlier = self.constants.insert(name.clone(), self.program.constants.len() as u32);
                        self.program.constants.push(Constant { name: name.clone(), earlier });
                    }
                    if flags.contains(ASTFlags::EXPORTED) {
                        self.declare_export(name, name);
                    }
                }
                Stmt::Export(export, _) => {
                    let (name, alias) = (&export.0.name, &export.1.name);
                    self.declare_export(name, if alias.is_empty() { name } else { alias });
                }
                _ => {}
            }
        }
    }

    fn declare_export(&mut self, variable: &ImmutableString, name: &ImmutableString) {
        self.program.export_slots.insert(name.clone(), self.exported.len() as u32);
        self.exported.push(variable.clone());
        self.program.exports.push(name.clone());
    }

    /// The file's functions of this name, each with its index.
    fn overloads(&self, name: &str) -> impl Iterator<Item = (u32, &'a ScriptFuncDef)> {
        let indexes = self.program.by_name.get(name).map_or(&[][..], SmallVec::as_slice);
        indexes.iter().map(|index| (*index, &**self.named[*index as usize - 1].0))
    }

    fn function(
        &mut self,
        definition: &Arc<ScriptFuncDef>,
        params: &[ImmutableString],
        scope: Scope,
        at: Position,
    ) -> Function {
        self.scopes.push(scope.after(self.bindings.len(), params.len()));
        for name in params {
            let variable = self.reserve(name, false, at);
            self.bind_variable(variable);
        }
        // Rhai does not export the type of a function's body, so a walk is the only way to its statements.
        let (mut alone, mut body) = (Module::new(), Vec::new());
        alone.set_script_fn(definition.clone());
        AST::new_from_module(alone).walk(&mut |path: &[ASTNode]| {
            if let [ASTNode::Stmt(statement)] = path {
                self.push_statement(statement, &mut body);
            }
            true
        });
        let name = if is_closure(definition) { "closure".into() } else { definition.name.clone() };
        self.finish(name, at, body)
    }

    fn finish(&mut self, name: ImmutableString, position: Position, body: Vec<Expr>) -> Function {
        let Scope { params, variables, captures, this_use, .. } = self.leave_function();
        Function { name, position, is_public: false, this_type: None, this_use, params, variables, captures, body }
    }

    /// A position in the present part, as one in the file.
    fn at(&self, at: Position) -> Position {
        match at.line().filter(|_| self.lines_before > 0) {
            Some(line) => {
                let line = u16::try_from(line + self.lines_before).unwrap_or(u16::MAX);
                Position::new(line, at.position().unwrap_or(0) as u16)
            }
            None => at,
        }
    }

    fn key(&mut self, name: &ImmutableString, written_at: Position) -> Key {
        let mut key = match self.keys.get(name) {
            Some(key) => key.clone(),
            None => self.keys.entry(name.clone()).or_insert_with(|| Key::new(name.clone())).clone(),
        };
        key.written_at = written_at;
        key
    }

    /// A string of one word may well be used as a key, or be compared with another.
    fn literal(&mut self, value: Value) -> Value {
        match value {
            Value::Text(text) if !text.contains(' ') => self.key(&text, Position::NONE).text().clone().into(),
            other => other,
        }
    }

    fn refuse(&mut self, message: String, at: Position) {
        self.refusal.get_or_insert((message, at));
    }

    fn check(&mut self, source: &Arc<SourceFile>) -> Result<(), Box<Diagnostic>> {
        self.refusal.take().map_or(Ok(()), |(message, at)| Err(super::Site(source.clone(), at).error(message).into()))
    }

    /// For a node that a later Rhai may bring: better no pack than one that does something else.
    fn refuse_unknown(&mut self, at: Position) -> tree::Kind {
        self.refuse("this syntax is not supported".into(), at);
        Expr::unit(at).kind
    }
}
