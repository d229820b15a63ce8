//! The nodes that linking puts into a syntax tree, and what each does when Rhai reaches it.

use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{CustomExpr, Dynamic, EvalContext, Expr, Expression, ImmutableString, Namespace, Position, ScriptFuncDef};

use super::closure::{self, Capture};
use super::file::File;
use super::lookup::{self, Lookup};
use super::program::Function;
use super::trace::throw;
use super::{Outcome, SCENE, Scene};
use crate::diagnostic::with_help;

/// The custom syntax under which the nodes run. A script that spells it does not parse.
pub(super) const KEY: &str = "rekindle_linked";

thread_local!(static SHARED_KEY: ImmutableString = KEY.into());

#[derive(Clone)]
pub(super) enum Op {
    /// Consults the meter.
    Checkpoint(Position),
    /// The body of the file's named function with this index.
    Frame(usize),
    /// The body of the stand-in through which Rhai calls every closure with this many parameters.
    Trampoline(usize),
    Closure(Arc<Function>, Box<[Capture]>),
    /// `Fn(name)`, or a function's bare name.
    Pointer(Position),
    /// Gives a position to errors that Rhai leaves without one.
    Placed(Position),
    Import(usize),
    /// Remembers a top-level constant, in this slot, for functions to read.
    Keep(usize),
    Constant(ImmutableString, Position),
    Exported(Box<Route>),
    Lookup(Box<Lookup>),
    /// The key with this index, of the lookup around it.
    Key(usize),
    Call(Box<Route>),
    #[cfg(feature = "extension")]
    Settle,
    #[cfg(feature = "extension")]
    Count(Arc<std::sync::atomic::AtomicU64>),
}

/// `alias::name`, or `alias::inner::name` through the imports of an import.
#[derive(Clone)]
pub(super) struct Route {
    slot: usize,
    through: Vec<ImmutableString>,
    name: ImmutableString,
    at: Position,
}

/// Makes script functions whose whole body is one node, which only Rhai's parser is able to do.
pub(super) struct Stubs {
    parser: rhai::Engine,
    frames: Mutex<Vec<ScriptFuncDef>>,
}

impl Stubs {
    pub fn new() -> Self {
        let parse = |seen: &[ImmutableString], next: &str, state: &mut Dynamic| {
            let Some((word, number)) = next.split_once('_').filter(|_| seen.len() == 1) else { return Ok(None) };
            let number = number.parse().unwrap_or_default();
            *state = Dynamic::from(if word == "frame" { Op::Frame(number) } else { Op::Trampoline(number) });
            Ok(Some(next.into()))
        };
        let mut parser = rhai::Engine::new_raw();
        parser.set_optimization_level(rhai::OptimizationLevel::None);
        parser.register_custom_syntax_with_state_raw(KEY, parse, false, run);
        Self { parser, frames: Mutex::default() }
    }

    pub fn frame(&self, index: usize) -> ScriptFuncDef {
        let mut frames = self.frames.lock();
        for next in frames.len()..=index {
            frames.push(self.parse("frame", next));
        }
        frames[index].clone()
    }

    pub fn trampoline(&self, params: usize) -> ScriptFuncDef {
        self.parse("trampoline", params)
    }

    fn parse(&self, word: &str, number: usize) -> ScriptFuncDef {
        let parsed = self.parser.compile(format!("fn stub() {{ {KEY} {word}_{number} }}")).expect("a stub parses");
        ScriptFuncDef::clone(parsed.iter_fn_def().next().expect("a stub has its function"))
    }
}

impl Route {
    pub fn new(slot: usize, namespace: &Namespace, name: &ImmutableString, at: Position) -> Self {
        let through = namespace.path.iter().skip(1).map(|part| part.name.clone()).collect();
        Self { slot, through, name: name.clone(), at }
    }

    fn follow(&self, scene: &dyn Scene) -> Outcome<Arc<File>> {
        let mut file = self.step(&scene.meter().file(), self.slot)?;
        for alias in &self.through {
            let missing = || throw(format!("{} imports nothing as `{alias}`", file.path()), self.at);
            file = self.step(&file, file.program.import_slot(alias).ok_or_else(missing)?)?;
        }
        Ok(file)
    }

    fn step(&self, from: &File, slot: usize) -> Outcome<Arc<File>> {
        let (alias, path) = &from.program.imports[slot];
        match from.imports[slot].get() {
            Some(Some(file)) => Ok(file.clone()),
            Some(None) => {
                let pack = path.split(':').next().unwrap_or_default();
                let message = format!("`{alias}` comes from an optional dependency that is not loaded");
                Err(throw(with_help(message, format!("ask `has_pack(\"{pack}\")` first")), self.at))
            }
            None => Err(throw(format!("`{alias}` is used before its `import` has run"), self.at)),
        }
    }
}

impl Op {
    pub fn node(self, inputs: impl IntoIterator<Item = Expr>, at: Position) -> Expr {
        node(Dynamic::from(self), inputs, at)
    }

    /// Lends the constant or the export that it names.
    pub fn read<T>(&self, scene: &dyn Scene, read: impl FnOnce(&Dynamic) -> T) -> Outcome<T> {
        match self {
            Self::Constant(name, at) => {
                let constant = scene.meter().file().constant(name).map(read);
                constant.ok_or_else(|| throw(format!("`{name}` is used before its `const` has run"), *at))
            }
            Self::Exported(route) => {
                let exported = route.follow(scene)?.exported(&route.name, scene.loading().is_some()).map(read);
                exported.map_err(|message| throw(message, route.at))
            }
            _ => Err("this is no constant".into()),
        }
    }

    fn run(&self, scene: &dyn Scene, context: &mut EvalContext, inputs: &[Expression]) -> Outcome {
        let meter = scene.meter();
        match self {
            Self::Checkpoint(at) => meter.checkpoint(context, *at).map(|()| Dynamic::UNIT),
            Self::Frame(index) => meter.frame(context, &meter.file().program.functions[*index]),
            Self::Trampoline(params) => closure::bounce(scene, context, *params),
            Self::Closure(function, captures) => closure::make(scene, context, function, captures, inputs),
            Self::Pointer(at) => {
                let name = value(context, &inputs[0])?.into_immutable_string();
                let name = name.map_err(|found| throw(format!("`Fn` needs a string, not {found}"), *at))?;
                closure::point_at(scene, name).map_err(|error| super::trace::placed(error, *at))
            }
            Self::Placed(at) => value(context, &inputs[0]).map_err(|error| super::trace::placed(error, *at)),
            Self::Import(slot) => {
                let at = inputs[0].position();
                let path = value(context, &inputs[0])?.into_immutable_string();
                let path = path.map_err(|found| throw(format!("`import` needs a string, not {found}"), at))?;
                let file = meter.file();
                let imported = scene.import(&file, &path).map_err(|error| super::trace::placed(error, at))?;
                file.imports[*slot].get_or_init(|| imported);
                Ok(Dynamic::UNIT)
            }
            Self::Keep(slot) => {
                let constant = value(context, &inputs[0])?;
                meter.file().constants[*slot].get_or_init(|| constant.clone());
                Ok(constant)
            }
            Self::Constant(..) | Self::Exported(_) => self.read(scene, Dynamic::flatten_clone),
            Self::Lookup(lookup) => lookup.run(scene, context, inputs),
            Self::Key(index) => Ok(lookup::key(*index)),
            Self::Call(route) => {
                let arguments = inputs.iter().map(|input| value(context, input)).collect::<Outcome<Vec<_>>>()?;
                let file = route.follow(scene)?;
                let function = file.program.find_public(&route.name, inputs.len());
                let function = function.map_err(|message| throw(message, route.at))?;
                file.enter(scene, function, None, arguments, route.at)
            }
            #[cfg(feature = "extension")]
            Self::Settle => {
                scene.settle();
                Ok(Dynamic::UNIT)
            }
            #[cfg(feature = "extension")]
            Self::Count(runs) => {
                runs.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
                Ok(Dynamic::UNIT)
            }
        }
    }
}

fn node(state: Dynamic, inputs: impl IntoIterator<Item = Expr>, at: Position) -> Expr {
    let (inputs, tokens) = (inputs.into_iter().collect(), [SHARED_KEY.with(Clone::clone)].into_iter().collect());
    Expr::Custom(CustomExpr { inputs, tokens, state, scope_may_be_changed: false, self_terminated: true }.into(), at)
}

/// The commonest node has no [`Op`], and so is the cheapest to keep and to reach.
pub(super) fn formula(expression: Expr) -> Expr {
    let at = expression.start_position();
    node(Dynamic::UNIT, [expression], at)
}

pub(super) fn value(context: &mut EvalContext, input: &Expression) -> Outcome {
    context.eval_expression_tree(input).map(Dynamic::flatten)
}

pub(super) fn run(context: &mut EvalContext, inputs: &[Expression], state: &Dynamic) -> Outcome {
    if let (true, [formula]) = (state.is_unit(), inputs) {
        return super::formula::evaluate(context, formula);
    }
    match state.read_lock::<Op>() {
        Some(op) => SCENE.with(|scene| op.run(scene, context, inputs)),
        None => Err("only linked files can run".into()),
    }
}
