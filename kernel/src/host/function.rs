//! A host's function as scripts see it: its description, and the gates in front of it.

use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rhai::Dynamic;

use super::Packs;
use super::signature::sealed::{Callable, Context};
use crate::api::Stage;
use crate::declared::FunctionEntry;
use crate::diagnostic::panic_text;
use crate::runtime::with_host;
use crate::script::{self, Call, Outcome, Type, Value};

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
}

pub(crate) struct Native {
    pub described: Function,
    /// It may be called while packs load.
    pub pure: bool,
    pub types: Vec<(TypeId, &'static str)>,
    pub returns: &'static str,
    body: Box<Body>,
}

type Body = dyn Fn(Context, &[Value]) -> Result<Value, String> + Send + Sync;

impl Function {
    /// A function that needs nothing and changes no save.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), about: String::new(), params: Vec::new(), needs: Vec::new(), writes: false }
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
        let (types, returns) = F::signature();
        let body = Box::new(move |context: Context, arguments: &[Value]| function.invoke(context, arguments));
        Arc::new(Self { described, pure, types, returns, body })
    }

    /// Such as `give(id: string, n: int)`.
    pub fn signature(&self) -> String {
        let param = |(index, (_, script_type)): (usize, &(TypeId, &str))| match self.described.params.get(index) {
            Some(name) => format!("{name}: {script_type}"),
            None => format!("{}: {script_type}", char::from(b'a' + index as u8)),
        };
        let params: Vec<String> = self.types.iter().enumerate().map(param).collect();
        format!("{}({})", self.described.name, params.join(", "))
    }

    pub fn entry(&self) -> FunctionEntry {
        let Function { about, needs, writes, .. } = self.described.clone();
        FunctionEntry { signature: self.signature(), returns: self.returns, about, needs, writes }
    }

    /// The signature of a kernel's function whose calls could end up here.
    pub fn hides(&self) -> Option<&'static str> {
        let overlap = |(theirs, mine): (&str, &(TypeId, &str))| {
            theirs == "?" || theirs == mine.1 || mine.0 == TypeId::of::<Dynamic>()
        };
        let hidden = crate::api::functions().find(|function| {
            function.is_listed()
                && function.name() == self.described.name
                && function.param_types().count() == self.types.len()
                && function.param_types().zip(&self.types).all(overlap)
        });
        hidden.map(|function| function.signature)
    }

    pub fn for_scripts(self: Arc<Self>) -> script::Native {
        let params = self.types.iter().map(|(id, _)| Type::from_id(*id)).collect();
        script::Native::new(self.described.name.clone(), params, move |call: Call| {
            let (stage, name) = (Stage::of(call.scene)?, &self.described.name);
            match self.call(stage, call.arguments)? {
                Ok(result) => {
                    let result: Outcome = result.map_err(|why| format!("{name}: {why}").into());
                    #[cfg(feature = "extension")]
                    if let Stage::Running(runtime) = stage {
                        runtime.note_host_returned(result.as_ref().err());
                    }
                    result
                }
                Err(panic) => Err(stage.meter().stop(format!("the host's function `{name}` {panic}"))),
            }
        })
    }

    /// The layers are, from the outside: a closed gate, a panic, and the function's own error.
    #[inline]
    fn call(&self, stage: Stage, arguments: &[Value]) -> Outcome<Result<Result<Value, String>, String>> {
        let meter = stage.meter();
        arguments.iter().try_for_each(|argument| meter.check_size(argument))?;
        if self.pure {
            let result = meter.without_timing(|| catch_unwind(AssertUnwindSafe(|| (self.body)(None, arguments))));
            return Ok(result.map_err(|panic| format!("panicked: {}", panic_text(&*panic))));
        }
        let name = &self.described.name;
        let runtime = stage.running(name)?;
        self.described.needs.iter().try_for_each(|condition| runtime.require(name, condition))?;
        if self.described.writes {
            runtime.permit_write(name)?;
        }
        Ok(meter.without_timing(|| with_host(|host| (self.body)(Some((host, Packs::new(runtime))), arguments))))
    }
}
