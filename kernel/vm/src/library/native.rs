//! A function that is written in Rust. The library's, the embedder's and an extension's are all of this one type.

use std::sync::Arc;

use rhai::Identifier;

use super::{Cost, NativeCall};
use crate::{Environment, File, Outcome, Type, Value};

pub struct Native {
    /// With any `module::`. A getter's starts with `get$`.
    pub(crate) name: Identifier,
    pub(crate) params: Box<[Type]>,
    pub(crate) access: Access,
    pub(crate) cost: Cost,
    /// It sees the tags of the numbers and strings that it takes as "any".
    pub(crate) sees_tags: bool,
    pub(crate) takes: Option<Box<Takes>>,
    pub(crate) body: Box<Body>,
    pub(crate) leaf: Option<Arc<Leaf>>,
}

type Body = dyn Fn(&mut NativeCall) -> Outcome + Send + Sync;
pub(crate) type Leaf = dyn Fn(&dyn Environment, &File, &mut [Value], &mut Value) -> Option<Outcome<()>> + Send + Sync;
type Takes = dyn Fn(&[Value]) -> bool + Send + Sync;

/// What a function does to its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Reads,
    /// It refuses a constant.
    Changes,
    /// It only reads, but its callback may write to the items through `this`.
    CallsBack,
    /// An extension's function does not say. It refuses a constant itself, if it has to.
    Unknown,
}

impl Native {
    /// `body` is only called with arguments of the types in `params`.
    pub fn new(name: &str, params: &[Type], body: impl Fn(&mut NativeCall) -> Outcome + Send + Sync + 'static) -> Self {
        Self::with_body(name, params, Box::new(body))
    }

    fn with_body(name: &str, params: &[Type], body: Box<Body>) -> Self {
        Self {
            name: name.into(),
            params: params.into(),
            access: Access::Reads,
            cost: Cost::Walks,
            sees_tags: false,
            takes: None,
            body,
            leaf: None,
        }
    }

    /// Without this, it is taken to [walk](Cost::Walks) its arguments, as their conversion for Rust does.
    #[must_use]
    pub fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    /// For a function that needs more of its arguments than their types say. It then hides no
    /// other function from arguments that it would only refuse.
    #[must_use]
    pub fn only_taking(self, takes: impl Fn(&[Value]) -> bool + Send + Sync + 'static) -> Self {
        Self { takes: Some(Box::new(takes)), ..self }
    }

    /// Gives it a quicker form, which the machine calls without leaving its loop. That may start no script,
    /// and ask nothing about the calls that are open. It gets the right number of arguments, but of any type,
    /// and the place for its result. It has to [pay](crate::Meter::pay) by itself.
    /// With `None` it leaves the call to the usual look-up, having done nothing.
    #[must_use]
    pub fn with_leaf(
        self,
        leaf: impl Fn(&dyn Environment, &File, &mut [Value], &mut Value) -> Option<Outcome<()>> + Send + Sync + 'static,
    ) -> Self {
        Self { leaf: Some(Arc::new(leaf)), ..self }
    }

    pub(crate) fn of_the_library(self, access: Access) -> Self {
        Self { access, sees_tags: true, ..self }
    }

    #[inline(always)]
    pub(crate) fn accepts(&self, arguments: &[Value]) -> bool {
        self.params.len() == arguments.len() && self.params.iter().zip(arguments).all(|(param, it)| param.accepts(it))
    }

    /// Whether it may write to this first argument.
    #[inline]
    pub(crate) fn may_change(&self, receiver: &Value) -> bool {
        match self.access {
            Access::Reads => false,
            Access::Changes | Access::CallsBack => true,
            Access::Unknown => !receiver.is_handle(),
        }
    }

    /// As in Rhai, an exact type beats "any", and does so the more the further left it stands.
    /// Rhai's many functions on `u8`, `f32` and the like are tried last.
    pub(crate) fn rank(&self) -> (u64, bool) {
        let wildcards = self.params.iter().fold(0, |bits, param| bits << 1 | u64::from(*param == Type::Any));
        (wildcards, self.params.iter().any(|param| matches!(param, Type::Foreign(_))))
    }
}

/// A type that scripts hold, and cannot look into.
pub struct ForeignType {
    pub(super) rust_name: &'static str,
    pub(super) name: &'static str,
    /// They count as the library's, so that a host's own hide them.
    pub(super) functions: Vec<Native>,
}

impl ForeignType {
    /// Scripts know it by `name`.
    pub fn named<T>(name: &'static str) -> Self {
        Self { rust_name: std::any::type_name::<T>(), name, functions: Vec::new() }
    }

    /// The name that scripts know it by, if `bare` is the one that it has in Rust.
    pub fn name_in_place_of(&self, bare: &str) -> Option<&'static str> {
        (crate::bare_name(self.rust_name) == bare).then_some(self.name)
    }

    /// They can also compare and print its values.
    pub fn comparable<T: Clone + std::fmt::Debug + PartialEq + 'static>(name: &'static str) -> Self {
        // It may be a type that scripts have too.
        let get =
            |call: &NativeCall, at| call.get(at).as_foreign().or_else(|| call.get(at).to_dynamic().try_cast::<T>());
        let show = move |call: &mut NativeCall| {
            let text = Value::from(get(call, 0).map(|value| format!("{value:?}")).unwrap_or_default());
            call.meter().receive(&text).map(|()| text)
        };
        let it = Type::of::<T>();
        let functions = vec![
            Native::new("==", &[it, it], move |call| Ok((get(call, 0) == get(call, 1)).into())),
            Native::new("!=", &[it, it], move |call| Ok((get(call, 0) != get(call, 1)).into())),
            Native::new("to_string", &[it], show),
            Native::new("to_debug", &[it], show),
        ];
        Self { functions, ..Self::named::<T>(name) }
    }
}
