//! A host's function as scripts see it: its description, and the gates in front of it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::panic_text;
use rekindle_vm::{self as vm, Environment, Fault, File, Meter, Outcome, Type, Value};

use super::signature::sealed::{Callable, Context, Owned, Parameter};
use super::{Packs, Property, Return};
use crate::Opaque;
use crate::api::Phase;
use crate::declared::FunctionEntry;
use crate::runtime::{Runtime, Traced, borrow_host};

/// A function's name, with what pack authors and the kernel should know about it. A plain name
/// will do wherever one of these is taken.
///
/// ```
/// # use rekindle::{Function, Kernel};
/// let pay = Function::new("pay").about("Adds gold.").params(["amount"]).needs("world").writes();
/// Kernel::<i64>::in_memory().function(pay, |gold: &mut i64, amount: i64| *gold += amount);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Function {
    pub(crate) name: String,
    pub(crate) about: String,
    pub(crate) params: Vec<String>,
    pub(crate) needs: Vec<String>,
    pub(crate) writes: bool,
    pub(crate) permission: Option<String>,
    cost: Duration,
}

pub(crate) struct Native {
    pub described: Function,
    /// It may be called while packs load.
    pub pure: bool,
    /// Only then can it run scripts.
    takes_packs: bool,
    changes_host: bool,
    pub params: Vec<Parameter>,
    pub returns: String,
    body: Box<Body>,
}

type Body = dyn Fn(&mut Context) -> Outcome<()> + Send + Sync;

impl Function {
    /// A function that needs nothing and changes no save. A name such as `enemy::damage` puts it
    /// into a namespace.
    pub fn new(name: impl Into<String>) -> Self {
        let (about, params, needs, writes, permission, cost) = Default::default();
        Self { name: name.into(), about, params, needs, writes, permission, cost }
    }

    /// What `value.name` calls, with the value. Unlike a [`Builder::getter`](crate::Builder::getter),
    /// it can look into the host's state.
    pub fn getter(name: &str) -> Self {
        Self::new(format!("get${name}"))
    }

    /// What `value.name = new` calls, with both. It is for a value such as an entity, which stays
    /// the same while the host's state changes.
    pub fn setter(name: &str) -> Self {
        Self::new(format!("set${name}"))
    }

    /// Whether a script could spell a call to it.
    pub(crate) fn can_be_called(&self) -> bool {
        let name = &self.name;
        match name.split_once("::") {
            Some((module, name)) => {
                module != "global" && rhai::is_valid_function_name(module) && rhai::is_valid_function_name(name)
            }
            None if name.starts_with("get$") || name.starts_with("set$") => true,
            None => !name.contains(char::is_alphanumeric) || rhai::is_valid_function_name(name),
        }
    }

    /// What it does, for editors and the reference.
    pub fn about(mut self, about: impl Into<String>) -> Self {
        self.about = about.into();
        self
    }

    /// The names of the parameters that scripts pass.
    pub fn params(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.params = names.into_iter().map(Into::into).collect();
        self
    }

    /// Refuses calls unless a condition holds: `world`, or one that the host declares.
    pub fn needs(mut self, condition: impl Into<String>) -> Self {
        self.needs.push(condition.into());
        self
    }

    /// Marks it as changing the save, so that a hook which claims only to read cannot call it.
    pub fn writes(mut self) -> Self {
        self.writes = true;
        self
    }

    /// Lets only those packs call it that have asked for a [permission](crate::Builder::permission), and been granted it.
    ///
    /// Such a function acts outside the game, and must not change the game itself: a replay does not call
    /// it again, but uses the result that it gave.
    pub fn permission(mut self, name: impl Into<String>) -> Self {
        self.permission = Some(name.into());
        self
    }

    /// Counts each call as this much of its pack's time, whatever the clock says. In a
    /// [deterministic](crate::Builder::deterministic) kernel, give it to each function that takes more than
    /// 10 µs, so that a loop around it is stopped at the same turn for all players.
    pub fn costs(mut self, time: Duration) -> Self {
        self.cost = time;
        self
    }
}

impl From<&str> for Function {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Function {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl Native {
    pub fn new<Marker, F: Callable<Marker>>(described: Function, pure: bool, function: F) -> Arc<Self> {
        let (params, returns) = F::signature();
        let name = described.name.clone();
        let body = Box::new(move |context: &mut Context| {
            function.invoke(context).map(|result| context.result.set(result)).map_err(|why| refusal(&name, why))
        });
        Arc::new(Self {
            described,
            pure,
            takes_packs: F::TAKES_PACKS,
            changes_host: F::CHANGES_HOST,
            params,
            returns,
            body,
        })
    }

    /// What `value.name = new` calls. The machine takes the changed value back from the first argument.
    pub fn setter<T: Clone + Send + Sync + 'static, V: Property, R: Return>(
        name: &str,
        set: impl Fn(&mut T, V) -> R + Send + Sync + 'static,
    ) -> Arc<Self> {
        let assign = move |Context { arguments, has_begun, .. }: &mut Context| {
            *has_begun = true;
            let Opaque(mut target) = Opaque::<T>::read(&arguments[0])?;
            set(&mut target, V::read(&arguments[1]).map_err(|why| format!("the value {why}"))?).give()?;
            arguments[0] = Value::foreign(target);
            Ok(())
        };
        let described = Function::setter(name);
        let name = described.name.clone();
        let body = Box::new(move |context: &mut Context| assign(context).map_err(|why| refusal(&name, why)));
        let params = vec![Parameter::of::<Opaque<T>>(), Parameter::of::<V>()];
        Arc::new(Self {
            described,
            pure: true,
            takes_packs: false,
            changes_host: false,
            params,
            returns: "()".into(),
            body,
        })
    }

    /// Such as `give(id: string, n: int)`.
    pub fn signature(&self) -> String {
        let param = |(index, param): (usize, &Parameter)| match self.described.params.get(index) {
            Some(name) => format!("{name}: {}", param.shown),
            None => format!("{}: {}", char::from(b'a' + index as u8), param.shown),
        };
        let params: Vec<String> = self.params.iter().enumerate().map(param).collect();
        format!("{}({})", self.described.name, params.join(", "))
    }

    pub fn entry(&self) -> FunctionEntry {
        let Function { about, needs, writes, permission, .. } = self.described.clone();
        FunctionEntry { signature: self.signature(), returns: self.returns.clone(), about, needs, writes, permission }
    }

    /// What it means for a waiting task if a call to it moves across the wait.
    pub fn effect_on_the_game(&self) -> vm::Effect {
        match self.described.writes {
            true => vm::Effect::Changes,
            false if self.described.permission.is_some() => vm::Effect::Acts,
            false if self.changes_host || self.returns == "()" => vm::Effect::Acts,
            false => vm::Effect::Reads,
        }
    }

    /// Whether no call could tell the two apart.
    pub fn repeats(&self, other: &Self) -> bool {
        let types = |native: &Self| Vec::from_iter(native.params.iter().map(|param| (param.id, param.name)));
        self.described.name == other.described.name && types(self) == types(other)
    }

    pub fn for_scripts(self: Arc<Self>) -> vm::Native {
        let params = Vec::from_iter(self.params.iter().map(|param| Type::from_id(param.id)));
        let function = self.clone();
        let mut native = vm::Native::new(&self.described.name, &params, move |call| {
            let (environment, file) = (call.environment(), call.file);
            let run = |arguments: &mut [Value]| function.call(environment, file, arguments);
            // A trace asks where the script stands.
            let is_traced =
                || (environment as &dyn Any).downcast_ref().is_some_and(|it: &Runtime| it.attached.is_tracing.get());
            if function.takes_packs || is_traced() { call.reentrant(run) } else { call.in_place(run) }
        });
        if !self.takes_packs && self.described.permission.is_none() && self.described.cost.is_zero() {
            let function = self.clone();
            native = native.with_leaf(move |environment, _, arguments, result| {
                function.call_as_leaf(environment, arguments, result)
            });
        }
        if !params.contains(&Type::Any) {
            return native;
        }
        native.only_taking(move |arguments| {
            self.params.iter().zip(arguments).all(|(param, it)| !param.takes_any() || (param.takes)(it))
        })
    }

    fn call(&self, environment: &dyn Environment, file: &File, arguments: &mut [Value]) -> Outcome {
        let (phase, Function { name, permission, cost, .. }) = (Phase::of(environment)?, &self.described);
        let meter = phase.meter();
        arguments.iter().try_for_each(|argument| meter.check_size(argument))?;
        if !cost.is_zero() {
            meter.spend_time(*cost)?;
        }
        if self.pure {
            let mut value = Value::Unit;
            return self.run(meter, (&mut (), None), arguments, &mut value).0.map(|()| value);
        }
        let runtime = phase.running(name)?;
        self.pass_gates(runtime)?;
        let Some(permission) = permission else { return self.call_in_the_game(runtime, arguments) };
        let in_a_replay = (self.returns == "()").then_some(Value::Unit);
        runtime.call_outside((name, permission), file, in_a_replay, || self.call_in_the_game(runtime, arguments))
    }

    #[inline]
    fn call_in_the_game(&self, runtime: &Runtime, arguments: &mut [Value]) -> Outcome {
        let (mut value, knows_of_a_failure) = (Value::Unit, &runtime.calls.host_knows_of_a_failure);
        let outer = knows_of_a_failure.replace(false);
        let (mut result, _) =
            borrow_host(|host| self.run(&runtime.meter, (host, Some(runtime)), arguments, &mut value));
        if knows_of_a_failure.replace(outer) {
            result = result.map_err(Fault::passed_on);
        }
        runtime.trace(|| Traced::HostReturned);
        if let Some(cause) = runtime.calls.cause().filter(|_| self.takes_packs) {
            cause.failures().host_returned(result.as_ref().err().map(|fault| (fault.id(), fault.message())));
        }
        result.map(|()| value)
    }

    /// The usual case of [`call`](Self::call). `None` if anything refuses it before the host's own code begins.
    #[inline(always)]
    fn call_as_leaf(
        &self,
        environment: &dyn Environment,
        arguments: &mut [Value],
        value: &mut Value,
    ) -> Option<Outcome<()>> {
        let runtime: &Runtime = (environment as &dyn Any).downcast_ref()?;
        if self.changes_host && runtime.attached.is_tracing.get() {
            return None;
        }
        let meter = &runtime.meter;
        for argument in arguments.iter().filter(|argument| !argument.is_plain()) {
            is_ordinary(meter, argument).then_some(())?;
        }
        if !self.pure && (self.described.writes || !self.described.needs.is_empty()) {
            self.pass_gates(runtime).ok()?;
        }
        let (result, has_begun) = match self.pure {
            true => self.run(meter, (&mut (), None), arguments, value),
            false => borrow_host(|host| self.run(meter, (host, Some(runtime)), arguments, value)),
        };
        has_begun.then_some(result)
    }

    /// Also says whether the arguments were taken.
    #[inline(always)]
    fn run(
        &self,
        meter: &Meter,
        (host, runtime): (&mut dyn Any, Option<&Runtime>),
        arguments: &mut [Value],
        result: &mut Value,
    ) -> (Outcome<()>, bool) {
        let mut context = Context { host, packs: runtime.map(Packs::new), arguments, result, has_begun: false };
        match meter.without_timing(|| catch_unwind(AssertUnwindSafe(|| (self.body)(&mut context)))) {
            Ok(result) => (result, context.has_begun),
            Err(panic) => (Err(self.stop_for_panic(meter, &*panic)), true),
        }
    }

    #[inline(never)]
    fn pass_gates(&self, runtime: &Runtime) -> Outcome<()> {
        let Function { name, needs, writes, .. } = &self.described;
        needs.iter().try_for_each(|condition| runtime.require(name, condition))?;
        if *writes { runtime.permit_host_write(name) } else { Ok(()) }
    }

    #[cold]
    fn stop_for_panic(&self, meter: &Meter, panic: &(dyn Any + Send)) -> Fault {
        meter.stop(format!("the host's function `{}` panicked: {}", self.described.name, panic_text(panic)))
    }
}

/// It has no tag to be taken off, and is not too large for Rust to copy.
#[inline(never)]
fn is_ordinary(meter: &Meter, argument: &Value) -> bool {
    !matches!(argument, Value::Foreign(foreign) if foreign.get().tag() != 0) && meter.check_size(argument).is_ok()
}

#[cold]
fn refusal(function: &str, why: String) -> Fault {
    format!("{function}: {why}").into()
}
