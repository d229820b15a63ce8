//! A function of the kernel's or the host's, as the machine calls it.

use std::sync::Arc;

use crate::{Environment, File, Outcome, Type, Value};

pub struct Native {
    /// With any `module::`. A getter's starts with `get$`.
    pub name: String,
    pub params: Vec<Type>,
    /// It runs no script and asks nothing about the calls that are open. So the machine need not
    /// hand its stack over, and the arguments stay in their registers.
    pub is_leaf: bool,
    body: Box<dyn Fn(Call) -> Outcome + Send + Sync>,
}

/// One call from a script. The arguments have the types that the function has asked for.
pub struct Call<'a> {
    pub environment: &'a dyn Environment,
    /// The file in which the call is written.
    pub file: &'a Arc<File>,
    pub arguments: &'a mut [Value],
}

impl Native {
    pub fn new(
        name: impl Into<String>,
        params: Vec<Type>,
        body: impl Fn(Call) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), params, is_leaf: false, body: Box::new(body) }
    }

    #[inline]
    pub(crate) fn run(&self, call: Call) -> Outcome {
        for argument in call.arguments.iter_mut().filter(|argument| matches!(argument, Value::Foreign(_))) {
            if let Some(plain) = argument.untagged() {
                *argument = plain;
            }
        }
        (self.body)(call)
    }
}
