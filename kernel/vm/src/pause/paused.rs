//! A task's calls while it waits: taken from the machine as data, and given back to it.

use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::Stop;
use super::stop::{CAUGHT, Holding, RECEIVER, Sort};
use crate::diagnostic::with_help;
use crate::library::FloatSteps;
use crate::machine::{Machine, OpenCall, Reopened};
use crate::value::{Cell, Key, Keys, Map};
use crate::{Callback, Environment, Fault, Outcome, Value};

/// Stands in a variable that has no value. The code never reads it, and a later wait drops it again.
#[derive(Clone)]
struct Missing;

pub fn is_missing(value: &Value) -> bool {
    value.as_foreign::<Missing>().is_some()
}

#[derive(Clone)]
pub struct Paused {
    /// Outermost first.
    pub(crate) stops: SmallVec<[Arc<Stop>; 2]>,
    /// One for each holding of each stop. `None` for what was not needed and could not be saved.
    pub(crate) values: SmallVec<[Option<Value>; 4]>,
    /// Variables that a closure shares, by index into `values`. They stay shared until a restart or a reload.
    pub(crate) shared: Vec<(usize, Arc<Cell>)>,
}

/// Gives a value in the form in which it is saved. A number needs none. The error follows the name of what holds it.
pub type Keep<'a> = &'a dyn Fn(&Value) -> Result<Value, String>;

impl Paused {
    /// The calls from the frame `floor` up, of which the innermost is calling the native function `what`.
    pub fn take(environment: &dyn Environment, floor: usize, what: &str, keep: Keep) -> Outcome<Arc<Self>> {
        environment.meter().open_calls(floor, what, |calls| {
            let mut boxed = Arc::new(Self { stops: SmallVec::new(), values: SmallVec::new(), shared: Vec::new() });
            let paused = Arc::make_mut(&mut boxed);
            for call in calls {
                let stop =
                    Stop::at(environment, call.file, call.function, call.pc).ok_or_else(|| no_stop(call, what))?;
                paused.values.reserve_exact(stop.holdings.len());
                for holding in &stop.holdings {
                    let register = &call.window[usize::from(holding.register)];
                    if holding.sort == Sort::Variable && register.is_plain() {
                        paused.values.push(Some(register.copy()));
                        continue;
                    }
                    match keep(&paused.read(call, holding)) {
                        Ok(value) => paused.values.push(Some(value)),
                        Err(why) if stop.needs(holding) => return Err(unsavable(&stop, holding, &why)),
                        Err(_) => paused.values.push(None),
                    }
                }
                paused.stops.push(stop);
            }
            Ok(boxed)
        })
    }

    #[inline]
    fn read(&mut self, call: &OpenCall, holding: &Holding) -> Value {
        let registers = &call.window[usize::from(holding.register)..];
        match (&registers[0], holding.sort) {
            (_, Sort::Loop) => loop_as_value(registers),
            (_, Sort::Pending) if holding.name == RECEIVER => call.receiver.cloned().unwrap_or_default(),
            (Value::Shared(cell), _) => {
                if Arc::strong_count(cell) > 1 {
                    self.shared.push((self.values.len(), cell.clone()));
                }
                // A method that is waiting may have a part of it on loan.
                cell.get().unwrap_or_else(|| cell.contents().clone())
            }
            (other, Sort::Pending) if let Some(fault) = other.as_foreign::<Fault>() => fault.caught(call.file),
            (other, _) => other.copy(),
        }
    }

    /// Goes on as if the wait had returned `result`. `revive` undoes what was done to keep each value.
    /// It is of no use afterwards.
    pub fn resume(&mut self, environment: &dyn Environment, result: Value, revive: impl Fn(Value) -> Value) -> Outcome {
        let mut calls = SmallVec::<[Reopened; 2]>::new();
        for stop in &self.stops {
            let (file, code) = stop.live_file().ok_or("the code of this task is no longer loaded")?;
            calls.push(Reopened { file, function: code.function, pc: code.pc, closure: None });
        }
        let mut values = self.values.iter_mut().enumerate();
        let fill = |call: usize, window: &mut [Value]| {
            let stop = &self.stops[call];
            for (holding, (index, value)) in stop.holdings.iter().zip(&mut values) {
                let registers = &mut window[usize::from(holding.register)..];
                if let (Some(plain), Sort::Variable, []) = (&*value, holding.sort, &self.shared[..])
                    && plain.is_plain()
                {
                    registers[0].set(plain.copy());
                    continue;
                }
                let value = match self.shared.iter().find(|(shared, _)| *shared == index) {
                    Some((_, cell)) => Value::Shared(cell.clone()),
                    None => value.take().map_or_else(|| Value::foreign(Missing), &revive),
                };
                match holding.sort {
                    Sort::Loop => registers[..3].clone_from_slice(&loop_from_value(&value).unwrap_or_default()),
                    Sort::Pending if holding.name == CAUGHT => registers[0].set(Value::foreign(Fault::thrown(value))),
                    _ => registers[0].set(value),
                }
            }
            for (register, value) in stop.code.iter().flat_map(|code| &code.literals) {
                window[usize::from(*register)].set(value.copy());
            }
        };
        Machine::new(environment).resume(&calls, fill, result)
    }

    /// Whether all of its calls are in code that is loaded.
    pub fn is_current(&self) -> bool {
        self.stops.iter().all(|stop| stop.live_file().is_some())
    }

    /// What it counts as against a store's limit.
    pub fn size(&self) -> usize {
        let values = self.values.iter().flatten().map(Value::size);
        values.fold(self.stops.iter().map(|stop| stop.size()).sum(), usize::saturating_add)
    }

    /// The file and the index of the function that was started, while that is loaded.
    pub fn function_id(&self) -> Option<(usize, u32)> {
        let code = self.stops[0].code.as_ref()?;
        Some((code.file.as_ptr().addr(), code.function))
    }

    /// The function that was started, while that is loaded.
    pub fn callback(&self) -> Option<Callback> {
        let (file, code) = self.stops[0].live_file()?;
        Some(Callback::of_function(&file, code.function))
    }

    /// For each call, innermost first: its function, and `file:line`.
    pub fn backtrace(&self) -> Vec<(String, String)> {
        let file = |stop: &Stop| stop.live_file().map_or_else(|| stop.file.clone(), |(file, _)| file.path().into());
        self.stops
            .iter()
            .rev()
            .map(|stop| (stop.function.to_string(), format!("{}:{}", file(stop), stop.line)))
            .collect()
    }

    /// The line that the function which was started has got to, in the code in which it began to wait.
    pub fn line(&self) -> usize {
        self.stops[0].line
    }

    /// Of the wait, while its code is loaded.
    pub fn place(&self) -> Option<crate::Place> {
        let (file, code) = self.stops.last()?.live_file()?;
        let at = file.program.code.positions[code.pc as usize];
        Some(crate::Site(file.program.source.clone(), at).place())
    }
}

#[cold]
fn no_stop(call: &OpenCall, what: &str) -> Fault {
    let function = &call.file.program.function(call.function).name;
    if function == "closure" {
        let help = "a closure cannot be saved; move the wait into a named function";
        return with_help(format!("`{what}` cannot be used inside a closure"), help).into();
    }
    if call.file.program.charts.get().is_some_and(Vec::is_empty) {
        return with_help("a task cannot wait in typed code, which no save could hold", "put it into a pack").into();
    }
    let help = "give the call that waits a statement of its own: `let answer = …;`";
    with_help(format!("a task cannot wait in the middle of this expression in `{function}`"), help).into()
}

#[cold]
fn unsavable(stop: &Stop, holding: &Holding, why: &str) -> Fault {
    let what = match holding.sort {
        Sort::Loop => "what its `for` goes through".to_owned(),
        _ => format!("`{}`", holding.bare_name()),
    };
    let message = format!("the task cannot wait here: `{}` still needs {what}, and that{why}", stop.function);
    with_help(message, "a waiting task is saved, so it holds only what a store can; make this value after the wait")
        .into()
}

/// A loop's registers as `#{ next, end, step }` for numbers, or `#{ items, next }`.
fn loop_as_value(registers: &[Value]) -> Value {
    fn keys<const N: usize>(names: [&str; N]) -> triomphe::Arc<Keys> {
        triomphe::Arc::new(names.into_iter().map(Key::new).collect())
    }
    static OF_NUMBERS: LazyLock<triomphe::Arc<Keys>> = LazyLock::new(|| keys(["next", "end", "step"]));
    static OF_ITEMS: LazyLock<triomphe::Arc<Keys>> = LazyLock::new(|| keys(["items", "next"]));

    let (keys, values) = match (&registers[0], registers[0].as_foreign::<FloatSteps>()) {
        (Value::Int(_), _) => (&OF_NUMBERS, registers[..3].to_vec()),
        (_, Some(FloatSteps { next, end, step })) => (&OF_NUMBERS, vec![next.into(), end.into(), step.into()]),
        _ => (&OF_ITEMS, registers[..2].to_vec()),
    };
    Map::with_keys(triomphe::Arc::clone(keys), values).into()
}

/// `None` if no loop can be there, which takes a save that was edited by hand.
pub(super) fn loop_from_value(value: &Value) -> Option<[Value; 3]> {
    let map = value.as_map()?;
    let next = map.get("next")?;
    let Some(items) = map.get("items") else {
        return match (next, map.get("end")?, map.get("step")?) {
            (Value::Int(next), Value::Int(end), Value::Int(step)) => Some([*next, *end, *step].map(Value::Int)),
            (next, end, step) => {
                let steps = FloatSteps { next: next.as_number()?, end: end.as_number()?, step: step.as_number()? };
                Some([Value::foreign(steps), Value::Int(0), Value::Unit])
            }
        };
    };
    let index = u32::try_from(next.as_int()?).ok()?;
    let is_sound = match items {
        Value::Text(text) => text.is_char_boundary(index as usize),
        Value::Array(_) => true,
        Value::Foreign(foreign) => foreign.get().is_blob(),
        _ => false,
    };
    is_sound.then(|| [items.clone(), next.clone(), Value::Unit])
}
