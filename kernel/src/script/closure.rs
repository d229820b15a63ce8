//! Closures and function pointers that remember their file.
//!
//! To Rhai, each is a pointer to a global stand-in, curried with a [`Binding`] and the captured
//! variables. There is one stand-in for each number of parameters, so `map`, `reduce` and the
//! rest find out what a callback takes, and pass `this`, exactly as they do for a plain closure.

use std::sync::{Arc, Weak};

use rhai::{Dynamic, EvalAltResult, EvalContext, Expression, FnPtr, ImmutableString, Module, Position, ScriptFuncDef};

use super::file::{File, Site};
use super::ops::{self, Stubs};
use super::program::Function;
use super::{Outcome, Owner, Scene};
use crate::diagnostic::{count, with_help};

/// Parameters and captured variables of one closure, together.
pub(super) const MOST_PARAMS: usize = 60;
/// Marks a value that closures copy instead of sharing, since sharing locks it during its methods.
pub(crate) const HANDLE_TAG: i32 = 0x72_6b_68;
/// Names pointers to overloaded and native functions. Nothing is defined under it, so Rhai ends
/// up asking [`call_by_name`], which can say "not with these arguments" as a stand-in cannot.
const BY_NAME: &str = "anon$name";

#[derive(Clone)]
pub(super) enum Capture {
    Variable(ImmutableString, Position),
    /// A function of the file, which the node's next input yields.
    Input,
}

#[derive(Clone)]
struct Binding {
    file: Weak<File>,
    target: Target,
    /// The load during which it was made.
    born: Weak<Owner>,
}

#[derive(Clone)]
enum Target {
    /// Weak like the file, so that a stray closure keeps no syntax tree alive.
    Function(Weak<Function>),
    Name(ImmutableString),
}

/// Pointers to the stand-ins, by the number of parameters after the binding.
pub(super) struct StandIns {
    by_count: Vec<FnPtr>,
    by_name: FnPtr,
    params: Vec<ImmutableString>,
}

/// A script's function or closure, held from Rust. It does not keep its code loaded.
#[derive(Clone)]
pub struct Callback {
    pub(crate) owner: Arc<Owner>,
    file: Weak<File>,
    function: Arc<Function>,
    born: Weak<Owner>,
    captured: Box<[Dynamic]>,
}

impl StandIns {
    pub fn install(engine: &mut rhai::Engine, stubs: &Stubs) -> Self {
        let params: Vec<ImmutableString> = (0..=MOST_PARAMS).map(|index| index.to_string().into()).collect();
        let (mut module, mut by_count) = (Module::new(), Vec::new());
        for count in 0..=MOST_PARAMS {
            let mut definition = stubs.trampoline(count);
            definition.name = format!("anon${count}").into();
            definition.params = params[..=count].iter().cloned().collect();
            let definition = Arc::new(definition);
            module.set_script_fn(definition.clone());
            by_count.push(FnPtr::from(definition));
        }
        engine.register_global_module(module.into());
        let by_name = FnPtr::from(ScriptFuncDef { name: BY_NAME.into(), ..stubs.trampoline(0) });
        Self { by_count, by_name, params }
    }
}

fn bind(scene: &dyn Scene, file: &Arc<File>, mut pointer: FnPtr, target: Target) -> FnPtr {
    let born = scene.loading().map(Arc::downgrade).unwrap_or_default();
    pointer.add_curry(Dynamic::from(Binding { file: Arc::downgrade(file), target, born }));
    pointer
}

fn bind_function(scene: &dyn Scene, file: &Arc<File>, function: &Arc<Function>) -> FnPtr {
    let stand_in = scene.engine().stand_ins.by_count[function.params.len()].clone();
    bind(scene, file, stand_in, Target::Function(Arc::downgrade(function)))
}

pub(super) fn make(
    scene: &dyn Scene,
    context: &mut EvalContext,
    function: &Arc<Function>,
    captures: &[Capture],
    inputs: &[Expression],
) -> Outcome {
    let file = scene.meter().file();
    let mut pointer = bind_function(scene, &file, function);
    let (mut inputs, limit) = (inputs.iter(), scene.meter().budgets.captures);
    for capture in captures {
        let value = match capture {
            Capture::Input => inputs.next().map_or(Ok(Dynamic::UNIT), |input| ops::value(context, input))?,
            Capture::Variable(name, at) => {
                if let Some(variable) = context.scope_mut().get_mut(name)
                    && !variable.is_shared()
                    && variable.tag() != HANDLE_TAG
                    && !scene.loading().unwrap_or(&file.owner).share(variable, limit)
                {
                    return Err(scene.meter().stop(format!("closures hold more than {limit} variables"), *at));
                }
                let missing = || EvalAltResult::ErrorVariableNotFound(name.to_string(), *at);
                context.scope().get(name).ok_or_else(missing)?.clone()
            }
        };
        pointer.add_curry(value);
    }
    Ok(pointer.into())
}

/// A pointer to what `name` means in the running file.
pub(super) fn point_at(scene: &dyn Scene, name: ImmutableString) -> Outcome {
    let file = scene.meter().file();
    let defined: Vec<_> = file.program.named(&name).collect();
    if let [only] = defined[..]
        && !only.typed
        && only.params.len() <= MOST_PARAMS
    {
        return Ok(bind_function(scene, &file, only).into());
    }
    FnPtr::new(name.clone())?;
    Ok(bind(scene, &file, scene.engine().stand_ins.by_name.clone(), Target::Name(name.clone())).into())
}

fn stale() -> super::Thrown {
    let help = "a closure ends when its pack reloads; hand over a new one in `world.ready`";
    with_help("this closure's pack has been reloaded or removed", help).into()
}

fn live(file: &Weak<File>) -> Outcome<Arc<File>> {
    file.upgrade().filter(|file| !file.owner.is_retired()).ok_or_else(stale)
}

/// A load may not touch the variables of code that is already running, or a failed reload would
/// leave a trace. Captured constants are swapped for copies, so that no lock is shared either.
fn keep_load_apart(
    scene: &dyn Scene,
    born: &Weak<Owner>,
    file: &File,
    function: &Function,
    values: &mut [Dynamic],
) -> Outcome<()> {
    if scene.loading().is_none_or(|load| std::ptr::eq(born.as_ptr(), Arc::as_ptr(load))) {
        return Ok(());
    }
    for (name, value) in function.params.iter().zip(values).filter(|(_, value)| value.is_shared()) {
        if !value.is_read_only() {
            let message =
                format!("this closure captures `let {name}` in {}, so it cannot be called while loading", file.path());
            let help = "call it from a handler, or have that pack collect things by declaring a `kind`";
            return Err(with_help(message, help).into());
        }
        *value = value.flatten_clone();
    }
    Ok(())
}

/// Carries a call from a stand-in into the closure's own file.
pub(super) fn bounce(scene: &dyn Scene, context: &mut EvalContext, params: usize) -> Outcome {
    let scope = context.scope_mut();
    let mut take = |name: &ImmutableString| match scope.get_mut(name) {
        Some(value) => value.take(),
        None => scope.get(name).cloned().unwrap_or_default(),
    };
    let names = &scene.engine().stand_ins.params;
    let Some(Binding { file, target: Target::Function(function), born }) = take(&names[0]).try_cast() else {
        return Err("this function pointer was called with too few arguments".into());
    };
    let mut values: Vec<Dynamic> = names[1..=params].iter().map(take).collect();
    let (file, function) = (live(&file)?, function.upgrade().ok_or_else(stale)?);
    keep_load_apart(scene, &born, &file, &function, &mut values)?;
    file.enter(scene, &function, context.this_ptr_mut(), values, Position::NONE)
}

/// Answers for pointers that are bound by name, when Rhai finds no function for a call.
pub(super) fn call_by_name(name: &str, arguments: &mut [&mut Dynamic], is_method: bool) -> Outcome<Option<Dynamic>> {
    let at = usize::from(is_method);
    let binding = arguments.get(at).filter(|_| name == BY_NAME).and_then(|binding| binding.read_lock::<Binding>());
    let Some(Binding { file, target: Target::Name(name), .. }) = binding.map(|binding| binding.clone()) else {
        return Ok(None);
    };
    let others = arguments.iter_mut().enumerate().filter(|(index, _)| *index != at);
    let mut arguments: Vec<&mut Dynamic> = others.map(|(_, argument)| &mut **argument).collect();
    match super::SCENE.with(|scene| live(&file)?.call_by_name(scene, &name, is_method, &mut arguments)) {
        // Rhai tries other arguments only if the error starts with the pointer's name.
        Err(error) => Err(match *error {
            EvalAltResult::ErrorFunctionNotFound(wanted, at) => {
                EvalAltResult::ErrorFunctionNotFound(format!("{BY_NAME}{wanted}"), at).into()
            }
            _ => error,
        }),
        Ok(value) => Ok(Some(value)),
    }
}

/// Rhai's signature for a call that found no function, in the script's own terms.
pub(super) fn unmask(signature: &str) -> Result<&str, String> {
    match signature.strip_prefix(BY_NAME) {
        Some(named) => Ok(named),
        None if signature.starts_with("anon$") => Err("a closure was called with the wrong number of arguments".into()),
        None => Ok(signature),
    }
}

/// The name that a script knows a pointer by.
pub(super) fn name_of(pointer: &FnPtr) -> ImmutableString {
    match pointer.curry().first().and_then(Dynamic::read_lock::<Binding>).as_deref() {
        Some(Binding { target: Target::Name(name), .. }) => name.clone(),
        Some(Binding { target: Target::Function(function), .. }) => {
            function.upgrade().map_or_else(|| "closure".into(), |function| function.name.clone())
        }
        None => pointer.fn_name().into(),
    }
}

impl Callback {
    /// Takes `pointer` as a function that will be offered up to `offered` arguments.
    ///
    /// # Errors
    /// It needs more, or points to no script function.
    pub fn new(pointer: &FnPtr, offered: usize) -> Result<Self, String> {
        let not_script =
            || format!("`{}` is not a function of this script\nhelp: pass a closure: `|| …`", name_of(pointer));
        let (binding, captured) = pointer.curry().split_first().ok_or_else(not_script)?;
        let binding = binding.read_lock::<Binding>().ok_or_else(not_script)?;
        let file = live(&binding.file).map_err(|error| super::trace::message_of(&error))?;
        let function = match &binding.target {
            Target::Function(function) => function.upgrade(),
            Target::Name(name) => {
                let fitting = file.program.named(name).filter(|it| it.params.len() <= captured.len() + offered);
                fitting.max_by_key(|function| function.params.len()).cloned()
            }
        };
        let function = function.ok_or_else(not_script)?;
        let takes = function.params.len().checked_sub(captured.len()).ok_or("too many arguments are curried")?;
        if takes > offered {
            return Err(format!("this function takes {}, but will be given {offered}", count(takes, "parameter")));
        }
        let (owner, born) = (file.owner.clone(), binding.born.clone());
        Ok(Self { owner, file: binding.file.clone(), function, born, captured: captured.into() })
    }

    /// Where it is written, while its code is loaded.
    pub(crate) fn site(&self) -> Option<Site> {
        Some(Site(self.file.upgrade()?.program.source.clone(), self.function.position))
    }

    /// Where it is written, while its code is loaded.
    pub fn place(&self) -> Option<crate::Place> {
        self.site().map(|site| site.place())
    }

    /// Whether both come from one place in one file.
    pub(crate) fn is_same_code(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function)
    }

    /// Calls it, with `argument` if it takes one. It cannot change what the caller sees there.
    pub(crate) fn call(&self, scene: &dyn Scene, argument: &mut Dynamic) -> Outcome {
        let (file, function) = (live(&self.file)?, &*self.function);
        // Inside another call, one of the variables may be in use; Rhai would panic on writing it.
        if scene.meter().is_nested() && self.captured.iter().any(|value| value.is_shared() && value.is_locked()) {
            return Err(EvalAltResult::ErrorDataRace(String::new(), Position::NONE).into());
        }
        if scene.loading().is_some() {
            let mut values = self.captured.to_vec();
            keep_load_apart(scene, &self.born, &file, function, &mut values)?;
            return file.enter(scene, function, None, values.into_iter().chain([argument.clone()]), Position::NONE);
        }
        let lent = function.params.get(self.captured.len()).filter(|_| function.reads_last_param);
        let Some(name) = lent else {
            let values = self.captured.iter().cloned().chain(std::iter::once_with(|| argument.clone()));
            return file.enter(scene, function, None, values, Position::NONE);
        };
        // A function that only reads its argument borrows it, which spares a copy for each handler.
        let mut activation = file.activate(scene);
        for (name, value) in function.params.iter().zip(&self.captured) {
            activation.scope.push_dynamic(name.as_str(), value.clone());
        }
        activation.scope.push_dynamic(name.as_str(), argument.take());
        let result = file.evaluate(scene, &mut activation, function, None, Position::NONE);
        *argument = activation.scope.get_mut(name).map(Dynamic::take).unwrap_or_default();
        file.rest(activation);
        result
    }
}

impl std::fmt::Debug for Callback {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Callback({} of {})", self.function.name, self.owner.name)
    }
}
