//! A script's closure, held and called from Rust.

use std::sync::Arc;

use rhai::{Dynamic, EvalAltResult, FnPtr};

use super::machine::{Entry, Machine};
use super::value::{Closure, Code};
use super::{Outcome, Owner, SCENE, Scene, Site, Value};
use crate::diagnostic::count;

/// A script's function or closure, held from Rust. It does not keep its code loaded.
#[derive(Clone)]
pub struct Callback {
    pub(crate) owner: Arc<Owner>,
    closure: Arc<Closure>,
    function: u32,
    /// How many arguments it has still to be given.
    takes: usize,
}

impl Callback {
    /// Takes `pointer` as a function that will be offered up to `offered` arguments.
    ///
    /// # Errors
    /// It needs more, or points to no script function.
    pub fn new(pointer: &FnPtr, offered: usize) -> Result<Self, String> {
        Self::of(&Closure::of(pointer).ok_or_else(|| not_a_script_function(pointer.fn_name()))?, offered)
    }

    /// As [`new`](Self::new), for any value.
    pub(crate) fn from_value(value: &Value, offered: usize) -> Result<Self, String> {
        match value {
            Value::Closure(closure) => Self::of(closure, offered),
            other => Err(format!("it must be a closure, not {}", other.type_name())),
        }
    }

    fn of(closure: &Arc<Closure>, offered: usize) -> Result<Self, String> {
        let file = closure.live_file().map_err(|fault| fault.message())?;
        let params = |index: &u32| usize::from(file.program.function(*index).params);
        let (closure, function) = match &closure.code {
            Code::Function(index) => (closure.clone(), *index),
            Code::Named(name) => {
                let fitting =
                    file.program.named(name).iter().filter(|index| params(index) <= closure.curried + offered);
                let index = *fitting.max_by_key(|index| params(index)).ok_or_else(|| not_a_script_function(name))?;
                (Arc::new(Closure { code: Code::Function(index), ..Closure::clone(closure) }), index)
            }
        };
        let takes = params(&function).checked_sub(closure.curried).ok_or("too many arguments are curried")?;
        if takes > offered {
            return Err(format!("this function takes {}, but will be given {offered}", count(takes, "parameter")));
        }
        Ok(Self { owner: file.owner.clone(), closure, function, takes })
    }

    /// Where it is written, while its code is loaded.
    pub(crate) fn site(&self) -> Option<Site> {
        let program = &self.closure.file.upgrade()?.program;
        Some(Site(program.source.clone(), program.function(self.function).position))
    }

    /// Where it is written, while its code is loaded.
    pub fn place(&self) -> Option<crate::Place> {
        self.site().map(|site| site.place())
    }

    /// Whether both come from one place in one file.
    pub(crate) fn is_same_code(&self, other: &Self) -> bool {
        self.closure.is_same_code(&other.closure)
    }

    /// Calls it, with a copy of `argument` if it takes one.
    #[inline]
    pub(crate) fn call(&self, scene: &dyn Scene, argument: &Value) -> Outcome {
        let arguments = if self.takes == 0 { &[] } else { std::slice::from_ref(argument) };
        call_closure(scene, &self.closure, arguments)
    }
}

/// The same code, with the same values in the variables that it has captured.
impl PartialEq for Callback {
    fn eq(&self, other: &Self) -> bool {
        let shown =
            |it: &Self| Vec::from_iter(it.closure.cells.iter().map(|cell| cell.get().map(|it| it.render(10_000))));
        self.is_same_code(other) && shown(self) == shown(other)
    }
}

impl std::fmt::Debug for Callback {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Callback({} of {})", self.closure.name(), self.owner.name)
    }
}

fn not_a_script_function(name: &str) -> String {
    format!("`{name}` is not a function of this script\nhelp: pass a closure: `|| …`")
}

#[inline]
fn call_closure(scene: &dyn Scene, closure: &Arc<Closure>, arguments: &[Value]) -> Outcome {
    let (mut machine, count) = (Machine::new(scene), arguments.len());
    let result = machine.with_registers(1 + count, |machine, slot| {
        for (argument, slot) in arguments.iter().zip(slot + 1..) {
            machine.meter.receive(argument)?;
            machine.at_mut(slot).set(argument.copy());
        }
        // The closure is only looked at for its variables, so one without any need not be in its register.
        if let (Code::Function(function), true) = (&closure.code, closure.cells.is_empty()) {
            let file = closure.live_file()?;
            if usize::from(file.program.function(*function).params) == count {
                return machine.call(None, &file, Entry::plain(*function, slot + 1));
            }
        }
        machine.at_mut(slot).set(Value::Closure(closure.clone()));
        let result = machine.try_any_closure(None, slot, None, (slot + 1, count))?;
        result.ok_or_else(|| machine.misfit(slot, (slot + 1, count)))
    })?;
    machine.meter.check_size(&result).map(|()| result)
}

/// What a closure does when one of Rhai's native functions calls it. The closure is the first argument.
pub(super) fn call_for_rhai(arguments: &mut [&mut Dynamic]) -> Result<Dynamic, Box<EvalAltResult>> {
    let closure = arguments.first().and_then(|first| first.read_lock::<Arc<Closure>>().map(|it| it.clone()));
    let closure = closure.filter(|_| SCENE.is_set()).ok_or("a script's closure can only be called by its kernel")?;
    let arguments = Vec::from_iter(arguments[1..].iter().map(|argument| Value::from((**argument).clone())));
    SCENE.with(|scene| scene.meter().hand_to_rhai(call_closure(scene, &closure, &arguments)))
}
