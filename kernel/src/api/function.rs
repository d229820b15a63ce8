//! One entry in the table of the kernel's functions, and the gate that each call to one passes.

use std::sync::Arc;

use rekindle_vm::{Callback, Cost, File, Map, Native, Outcome, Type, Value};

use super::Phase;
use crate::declared::FunctionEntry;
use crate::event::Handle;
use crate::runtime::Runtime;

/// A refusal may have searched all names for the one that was meant.
const STEPS_OF_A_REFUSAL: usize = 4_096;
const STEPS_OF_A_KEY: usize = 4;

/// All that the kernel knows of one of its functions. Dispatch, the gate, error messages, editors
/// and the reference all read this, so they cannot disagree. What it does is told in
/// `tools/dev/src/reference/kernel/`, which no player's build holds.
pub(crate) struct KernelFunction {
    /// Such as `store::get(key: string, fallback: ?)`.
    pub signature: &'static str,
    pub(super) returns: &'static str,
    pub(super) effect: Effect,
    /// What is paid for its arguments before it runs. It pays itself for whatever else it goes through.
    pub(super) cost: Cost,
    pub(super) run: fn(&ApiCall) -> Outcome,
}

/// What a function does, which decides when it may be called.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// It works while loading and in the running game, perhaps in different ways.
    Anywhere,
    /// It declares something, which only a load can.
    Declares,
    /// It needs the running game.
    Acts,
    ReadsWorld,
    ChangesSave,
}

/// A call that has passed the gate. Its arguments have the types that the signature gives.
pub(super) struct ApiCall<'a> {
    pub phase: Phase<'a>,
    /// The file in which it is written.
    pub file: &'a Arc<File>,
    /// The function's, with any `module::`.
    pub name: &'static str,
    arguments: &'a [Value],
}

impl KernelFunction {
    pub fn name(&self) -> &'static str {
        self.signature.split_once('(').map_or(self.signature, |(name, _)| name)
    }

    /// As the signature spells them.
    pub fn param_types(&self) -> impl Iterator<Item = &'static str> {
        self.signature.trim_end_matches(')').split(", ").filter_map(|param| Some(param.split_once(": ")?.1))
    }

    /// Whether the machine has to be told of it. That knows `print` and `debug`, and no pack can reach a `Store`.
    pub fn is_listed(&self) -> bool {
        !matches!(self.name(), "print" | "debug" | "store::of") && self.param_types().next() != Some("Store")
    }

    pub fn needs_a_load(&self) -> bool {
        self.effect == Effect::Declares
    }

    pub fn needs_the_game(&self) -> bool {
        !matches!(self.effect, Effect::Anywhere | Effect::Declares)
    }

    pub fn entry(&self) -> FunctionEntry {
        let needs_world = matches!(self.effect, Effect::ReadsWorld | Effect::ChangesSave);
        FunctionEntry {
            signature: self.signature.into(),
            returns: self.returns.into(),
            about: String::new(),
            needs: Vec::from_iter(needs_world.then(|| "world".into())),
            writes: self.effect == Effect::ChangesSave,
            permission: None,
        }
    }

    /// What it means for a waiting task if a call to it moves across the wait.
    pub fn effect_on_the_game(&self) -> rekindle_vm::Effect {
        use rekindle_vm::Effect::{Acts, Changes, Delegates, Reads, Tells};
        match self.name() {
            name if super::output::FUNCTIONS.iter().any(|it| it.name() == name) => Tells,
            "emit" | "ask" | "ask_first" | "adjust" | "content::invoke" | "schedule" | "task::start" => Delegates,
            "on" | "after" | "every" | "action" | "bind" | "claim" | "expose" | "cancel" | "atomically" => Acts,
            _ if self.effect == Effect::ChangesSave => Changes,
            _ => Reads,
        }
    }

    pub fn native(&'static self) -> Native {
        let name = self.name();
        let native = Native::new(name, &Vec::from_iter(self.param_types().map(type_named)), move |call| {
            let (environment, file) = (call.environment(), call.file);
            call.reentrant(|arguments| {
                let phase = Phase::of(environment)?;
                self.effect.admit(phase, name)?;
                let result = (self.run)(&ApiCall { phase, file, name, arguments });
                if result.as_ref().is_err_and(|fault| !fault.is_pause()) && phase.meter().check().is_ok() {
                    phase.meter().work(STEPS_OF_A_REFUSAL)?;
                }
                result
            })
        });
        let native = native.costing(self.cost);
        match name {
            "store::get" => native.with_leaf(super::store::get_quickly),
            "store::set" => native.with_leaf(super::store::set_quickly),
            _ => native,
        }
    }
}

fn type_named(name: &str) -> Type {
    match name {
        "?" => Type::Any,
        "int" => Type::Int,
        "string" => Type::Text,
        "array" => Type::Array,
        "map" => Type::Map,
        "Fn" => Type::Closure,
        "entity" => Type::of::<rekindle_vm::Entity>(),
        "Handle" => Type::of::<Handle>(),
        "Store" => Type::of::<super::store::StoreOf>(),
        other => unreachable!("no kernel function takes a `{other}`"),
    }
}

impl Effect {
    #[inline]
    fn admit(self, phase: Phase, name: &str) -> Outcome<()> {
        match self {
            Self::Anywhere => Ok(()),
            Self::Declares => phase.loading(name).map(drop),
            Self::Acts => phase.running(name).map(drop),
            Self::ReadsWorld => phase.running(name)?.need_world(name).map(drop),
            Self::ChangesSave => {
                let runtime = phase.running(name)?;
                runtime.need_world(name)?;
                runtime.permit_write(name)
            }
        }
    }
}

impl<'a> ApiCall<'a> {
    #[inline]
    pub fn runtime(&self) -> Outcome<&'a Runtime> {
        self.phase.running(self.name)
    }

    /// `()` if this overload has no such parameter.
    #[inline]
    pub fn value(&self, index: usize) -> &'a Value {
        const UNIT: &Value = &Value::Unit;
        self.arguments.get(index).unwrap_or(UNIT)
    }

    /// Empty if this overload has no such parameter.
    #[inline]
    pub fn text(&self, index: usize) -> &'a str {
        self.value(index).as_text().map_or("", |text| text.as_str())
    }

    pub fn int(&self, index: usize) -> i64 {
        self.value(index).as_int().unwrap_or_default()
    }

    pub fn map(&self, index: usize) -> Map {
        self.value(index).as_map().cloned().unwrap_or_default()
    }

    /// An empty map if this overload has no such parameter.
    pub fn payload(&self, index: usize) -> Value {
        self.arguments.get(index).cloned().unwrap_or_else(|| Map::new().into())
    }

    /// A closure that will be offered up to `offered` arguments.
    pub fn callback(&self, index: usize, offered: usize) -> Outcome<Callback> {
        Ok(Callback::from_value(self.value(index), offered)?)
    }

    /// An array of keys, each of which is paid for as it is made.
    pub fn list<'k>(&self, keys: impl Iterator<Item = &'k str>) -> Outcome {
        let meter = self.phase.meter();
        let one = |key: &str| meter.work(STEPS_OF_A_KEY).and_then(|()| meter.read(key.len())).map(|()| key.into());
        keys.map(one).collect::<Outcome<Vec<Value>>>().map(Value::from)
    }

    /// The same call without its first argument.
    pub fn rest(&self) -> Self {
        Self { arguments: self.arguments.get(1..).unwrap_or_default(), ..*self }
    }
}
