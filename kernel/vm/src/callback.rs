//! A script's closure, held and called from Rust.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use rhai::Dynamic;

use super::captures::{callable_from, uses_of_roots};
use super::machine::{Machine, RED_ZONE};
use super::program::Root;
use super::value::{Cell, Closure, Code};
use super::{Environment, File, Outcome, Owner, Site, Value, Variable};
use crate::diagnostic::count;

/// A script's function or closure, held from Rust. It does not keep its code loaded.
#[derive(Clone)]
pub struct Callback {
    pub owner: Arc<Owner>,
    closure: Arc<Closure>,
    function: u32,
    /// How many arguments it has still to be given.
    takes: usize,
    /// Has a large closure count as its owner's memory, although no variable may hold it.
    _counted: Option<Arc<Value>>,
}

/// A closure with more variables is large.
const FEW_VARIABLES: usize = 16;

impl Callback {
    /// Takes `pointer` as a function that will be offered up to `offered` arguments.
    ///
    /// # Errors
    /// It needs more, or points to no script function.
    pub fn new(pointer: &rhai::FnPtr, offered: usize) -> Result<Self, String> {
        Self::of(&Closure::of(pointer).ok_or_else(|| not_a_script_function(pointer.fn_name()))?, offered)
    }

    /// As [`new`](Self::new), for any value.
    pub fn from_value(value: &Value, offered: usize) -> Result<Self, String> {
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
        let counted = (closure.cells.len() > FEW_VARIABLES).then(|| file.owner.count(Value::Closure(closure.clone())));
        Ok(Self { owner: file.owner.clone(), closure, function, takes, _counted: counted })
    }

    /// Stands for a function that is not called through it.
    pub fn of_function(file: &Arc<File>, function: u32) -> Self {
        let (code, born) = (Code::Function(function), Weak::new());
        let closure = Closure {
            file: Arc::downgrade(file),
            code,
            cells: Default::default(),
            curried: 0,
            ignores_spare_argument: false,
            tag: 0,
            born,
        };
        Self { owner: file.owner.clone(), closure: Arc::new(closure), function, takes: 0, _counted: None }
    }

    /// The function with this index in `file`, if there is one.
    pub fn find(file: &Arc<File>, function: u32) -> Option<Self> {
        ((function as usize) < file.program.functions.len()).then(|| Self::of_function(file, function))
    }

    /// The file in which it is written, while that is loaded.
    pub fn file(&self) -> Option<Arc<File>> {
        self.closure.file.upgrade()
    }

    /// How many arguments it has still to be given.
    pub fn takes(&self) -> usize {
        self.takes
    }

    /// How many variables it has captured or curried.
    pub fn variables(&self) -> usize {
        self.closure.cells.len()
    }

    /// `None` for a closure, which has none.
    pub fn name(&self) -> Option<rhai::ImmutableString> {
        Some(self.closure.name()).filter(|name| name != "closure")
    }

    /// Tells its function from every other that is loaded, as [`Paused::function_id`](super::Paused::function_id) does.
    pub fn function_id(&self) -> (usize, u32) {
        (self.closure.file.as_ptr().addr(), self.function)
    }

    pub fn downgrade(&self) -> WeakCallback {
        let Self { closure, function, takes, .. } = self.clone();
        WeakCallback { owner: Arc::downgrade(&self.owner), closure, function, takes }
    }

    /// The names of the methods that it calls on the captured or curried values which `is_wanted` picks, itself or
    /// through the closures that it may call. Any other use of a captured one gives an empty name.
    pub fn uses_of(&self, is_wanted: impl Fn(&Dynamic) -> bool) -> Vec<String> {
        let is_it = |cell: &Arc<Cell>| matches!(cell.get(), Some(Value::Foreign(foreign)) if is_wanted(foreign.get()));
        let (mut uses, mut open) = (Vec::new(), vec![self.closure.clone()]);
        // A closure may hold itself.
        let mut seen = HashSet::from_iter([Arc::as_ptr(&self.closure)]);
        while let Some(closure) = open.pop() {
            let mut methods = Vec::new();
            if let (Some(file), Code::Function(function)) = (closure.file.upgrade(), &closure.code) {
                methods = uses_of_roots(&file.program, *function, |_| true);
                let is_wanted_root = |root: &Root| match *root {
                    Root::Capture(index) => is_it(&closure.cells[usize::from(index)]),
                    // The parameters have the first registers.
                    Root::Register(at) | Root::Shareable(at) => {
                        closure.curried().get(usize::from(at)).is_some_and(is_it)
                    }
                    _ => false,
                };
                uses.extend(uses_of_roots(&file.program, *function, is_wanted_root));
            }
            open.extend(callable_from(&closure, &methods).into_iter().filter(|inner| seen.insert(Arc::as_ptr(inner))));
        }
        uses
    }

    /// The variables that these lead to, each with its name and the place of a closure that has captured it.
    pub fn captured_by<'a>(all: impl Iterator<Item = &'a Self>) -> HashMap<Variable, (String, Option<crate::Place>)> {
        let mut open = Vec::from_iter(all.map(|callback| Value::Closure(callback.closure.clone())));
        open.reverse();
        let (mut found, mut seen) = (HashMap::default(), HashMap::default());
        while let Some(value) = open.pop() {
            match &value {
                _ if value.is_data() => {}
                // A value may hold one part very many times.
                Value::Array(items) if seen.insert(items.address(), value.clone()).is_some() => {}
                Value::Map(map) if seen.insert(map.address(), value.clone()).is_some() => {}
                Value::Array(items) => open.extend(items.iter().cloned()),
                Value::Map(map) => open.extend(map.values().iter().cloned()),
                Value::Closure(closure)
                    if let (Some(file), Code::Function(index)) = (closure.file.upgrade(), &closure.code) =>
                {
                    let function = file.program.function(*index);
                    for (capture, cell) in function.captures.iter().zip(&closure.cells) {
                        found.entry(Variable::of(cell)).or_insert_with(|| {
                            open.extend(cell.get());
                            (
                                capture.name.to_string(),
                                Some(Site(file.program.source.clone(), function.position).place()),
                            )
                        });
                    }
                }
                _ => {}
            }
        }
        found
    }

    /// Where it is written, while its code is loaded.
    pub fn site(&self) -> Option<Site> {
        let program = &self.closure.file.upgrade()?.program;
        Some(Site(program.source.clone(), program.function(self.function).position))
    }

    /// Where it is written, while its code is loaded.
    pub fn place(&self) -> Option<crate::Place> {
        self.site().map(|site| site.place())
    }

    pub(crate) fn closure(&self) -> &Closure {
        &self.closure
    }

    /// If it takes no argument: a closure that a script can call with one all the same, as the kernel does.
    pub fn ignoring_an_argument(&self) -> Option<Value> {
        let lenient = || Closure { ignores_spare_argument: true, ..Closure::clone(&self.closure) };
        (self.takes == 0 && !self.closure.ignores_spare_argument).then(|| Value::Closure(Arc::new(lenient())))
    }

    /// Whether both come from one place in one file.
    pub fn is_same_code(&self, other: &Self) -> bool {
        self.closure.is_same_code(&other.closure)
    }

    /// Calls it, with a copy of `argument` if it takes one.
    pub fn call(&self, environment: &dyn Environment, argument: &Value) -> Outcome {
        let result = self.call_unmeasured(environment, argument)?;
        environment.meter().check_size(&result).map(|()| result)
    }

    /// As [`call`](Self::call), for a caller that holds the result to a size itself, and can do so more cheaply.
    pub fn call_unmeasured(&self, environment: &dyn Environment, argument: &Value) -> Outcome {
        let mut result = Value::Unit;
        Caller::new(environment).call_unmeasured(self, argument, &mut result).map(|()| result)
    }

    /// Calls it with as many arguments as it [takes](Self::takes).
    pub fn call_with(&self, environment: &dyn Environment, arguments: &[Value]) -> Outcome {
        call_closure(environment, &self.closure, arguments)
    }
}

/// Makes one call after another, and enters the machine only once for all of them.
pub struct Caller<'a> {
    environment: &'a dyn Environment,
    /// Kept between calls, unless a script is waiting for this caller: then its frames have to be with the meter.
    machine: Option<Machine<'a>>,
}

/// Leaves the machine, also in a panic, so that the meter finds the stack.
struct Leave<'m, 'a>(&'m mut Option<Machine<'a>>);

impl Drop for Leave<'_, '_> {
    fn drop(&mut self) {
        *self.0 = None;
    }
}

impl<'a> Caller<'a> {
    #[inline]
    pub fn new(environment: &'a dyn Environment) -> Self {
        Self { environment, machine: None }
    }

    /// As [`Callback::call`].
    #[inline]
    pub fn call(&mut self, callback: &Callback, argument: &Value, result: &mut Value) -> Outcome<()> {
        self.call_unmeasured(callback, argument, result)?;
        if result.is_plain() { Ok(()) } else { self.environment.meter().check_size(result) }
    }

    fn call_unmeasured(&mut self, callback: &Callback, argument: &Value, result: &mut Value) -> Outcome<()> {
        let Callback { closure, function, takes, .. } = callback;
        if self.machine.is_none() || closure.curried > 0 {
            self.machine = None;
            let is_usual = closure.curried == 0 && self.environment.loading().is_none();
            if !is_usual || !self.environment.engine().platform.has_stack(RED_ZONE + (64 << 10)) {
                let arguments = &std::slice::from_ref(argument)[..(*takes).min(1)];
                return call_closure(self.environment, closure, arguments).map(|value| result.set(value));
            }
        }
        let leave = Leave(&mut self.machine);
        let machine = leave.0.get_or_insert_with(|| Machine::new(self.environment));
        machine.call_from_rust(closure, *function, (*takes > 0).then_some(argument), result)?;
        if !machine.meter.is_nested() {
            std::mem::forget(leave);
        }
        Ok(())
    }
}

/// A [`Callback`] that does not even keep its pack's constants.
#[derive(Clone)]
pub struct WeakCallback {
    owner: Weak<Owner>,
    closure: Arc<Closure>,
    function: u32,
    takes: usize,
}

impl WeakCallback {
    /// `None` once its pack has been reloaded or removed.
    pub fn upgrade(&self) -> Option<Callback> {
        let owner = self.owner.upgrade().filter(|owner| !owner.is_retired())?;
        Some(Callback {
            owner,
            closure: self.closure.clone(),
            function: self.function,
            takes: self.takes,
            _counted: None,
        })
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

pub(crate) fn call_closure(environment: &dyn Environment, closure: &Arc<Closure>, arguments: &[Value]) -> Outcome {
    let (mut machine, count) = (Machine::new(environment), arguments.len());
    let result = machine.with_registers(1 + count, |machine, slot| {
        for (argument, slot) in arguments.iter().zip(slot + 1..) {
            machine.meter.receive(argument)?;
            machine.at_mut(slot).set(argument.copy());
        }
        machine.at_mut(slot).set(Value::Closure(closure.clone()));
        let result = machine.try_any_closure(None, slot, None, (slot + 1, count))?;
        result.ok_or_else(|| machine.misfit(slot, None, (slot + 1, count)))
    })?;
    machine.meter.check_size(&result).map(|()| result)
}
