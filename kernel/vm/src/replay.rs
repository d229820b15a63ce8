//! Runs a closure of a loaded pack again, on another thread, without touching that pack's variables.
//!
//! A patch's closure runs again whenever the patches before it change, and has to give what it would
//! in a cold load. So it gets copies of its variables, with the values that they had back then. The
//! closures in its result are handlers of the running game, and get the real variables back.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::value::{Cell, Closure};
use super::{Callback, Map, Owner, SavedVariables, Value};

/// The values that some variables had at one moment. Each variable is held, so that its address stays its own.
#[derive(Default)]
pub struct Frozen(HashMap<usize, (Arc<Cell>, Value)>);

/// One run of a closure, on copies.
pub struct Replay {
    /// The load that made the closure.
    real: Arc<Owner>,
    /// Has the variables that the run makes, until it has succeeded.
    pub stand_in: Arc<Owner>,
    /// A variable's value is that of the first of these which has it.
    values: [Arc<Frozen>; 2],
    /// By the address of the real variable.
    copies: RefCell<HashMap<usize, Copy>>,
}

struct Copy {
    real: Arc<Cell>,
    cell: Arc<Cell>,
}

fn address(cell: &Arc<Cell>) -> usize {
    Arc::as_ptr(cell).addr()
}

impl Frozen {
    /// All of an owner's variables.
    pub fn of(owner: &Owner) -> Self {
        Self(owner.save_variables().0.into_iter().map(|(cell, value)| (address(&cell), (cell, value))).collect())
    }

    /// Those that a closure has captured itself. Their values count towards `owner`'s memory.
    pub fn captured_by(callback: &Callback, owner: &Owner) -> Self {
        let variables = callback.closure().cells.iter().filter(|cell| !cell.is_constant);
        let frozen = variables.filter_map(|cell| Some((address(cell), (cell.clone(), cell.get()?))));
        Self(frozen.inspect(|(_, (_, value))| owner.keep(value)).collect())
    }
}

impl Replay {
    pub fn new(real: &Arc<Owner>, values: [Arc<Frozen>; 2]) -> Self {
        Self { real: real.clone(), stand_in: Owner::new(real.name.clone()), values, copies: RefCell::default() }
    }

    fn frozen_value(&self, cell: &Arc<Cell>) -> Value {
        let found = self.values.iter().find_map(|values| values.0.get(&address(cell)));
        found.map_or(Value::Unit, |(_, value)| value.clone())
    }

    /// What to call in place of `closure`, if that is one of the pack's own.
    pub(crate) fn on_copies(&self, closure: &Closure) -> Option<Arc<Closure>> {
        if closure.cells.is_empty() || !std::ptr::eq(closure.born.as_ptr(), Arc::as_ptr(&self.real)) {
            return None;
        }
        let mut closure = Closure { born: Arc::downgrade(&self.stand_in), ..closure.clone() };
        let mut copies = self.copies.borrow_mut();
        for cell in closure.cells.iter_mut().filter(|cell| !cell.is_constant) {
            let copy = || Copy { real: cell.clone(), cell: Arc::new(Cell::new(self.frozen_value(cell), false)) };
            *cell = copies.entry(address(cell)).or_insert_with(copy).cell.clone();
        }
        Some(Arc::new(closure))
    }

    /// Whether the run has written to a variable of the pack's, in vain.
    pub fn has_written(&self) -> bool {
        self.copies.borrow().values().any(|copy| match (copy.cell.get(), self.frozen_value(&copy.real)) {
            (Some(Value::Array(now)), Value::Array(then)) if now.address() == then.address() => false,
            (Some(Value::Map(now)), Value::Map(then)) if now.address() == then.address() => false,
            (now, then) => now.is_none_or(|now| !now.is_same_data(&then)),
        })
    }

    /// Makes the run's result the pack's own. Also returns the variables that the run has made.
    pub fn finish(&self, result: &Value) -> (Value, SavedVariables) {
        let real = self.copies.borrow().values().map(|copy| (address(&copy.cell), copy.real.clone())).collect();
        let mut restorer = Restorer { real, done: HashMap::new() };
        let made = self.stand_in.hand_over_to(&self.real);
        for cell in &made {
            if let Some(restored) = cell.get().and_then(|value| restorer.restore(&value)) {
                cell.set(restored);
            }
        }
        let variables = made.into_iter().filter(|cell| !cell.is_constant);
        let variables = variables.filter_map(|cell| Some((cell.clone(), cell.get()?))).collect();
        (restorer.restore(result).unwrap_or_else(|| result.clone()), SavedVariables(variables))
    }
}

/// A copy may hold a closure that has captured it.
impl Drop for Replay {
    fn drop(&mut self) {
        for copy in self.copies.get_mut().values() {
            copy.cell.set(Value::Unit);
        }
    }
}

/// Points closures that have captured a copy at the real variable.
struct Restorer {
    /// By the address of the copy.
    real: HashMap<usize, Arc<Cell>>,
    /// By address, since a value may hold one part very many times. Each is kept with what became of it.
    done: HashMap<usize, (Value, Option<Value>)>,
}

impl Restorer {
    /// `None` if it needs no change.
    fn restore(&mut self, value: &Value) -> Option<Value> {
        let place = match value {
            _ if self.real.is_empty() || value.is_data() => return None,
            Value::Closure(closure) => return self.restore_closure(closure),
            Value::Array(items) => items.address(),
            Value::Map(map) => map.address(),
            _ => return None,
        };
        if let Some((_, restored)) = self.done.get(&place) {
            return restored.clone();
        }
        let mut each = |parts: &[Value]| {
            Vec::from_iter(parts.iter().map(|part| self.restore(part).unwrap_or_else(|| part.clone())))
        };
        let restored = match value {
            Value::Array(items) => Some(each(items).into()),
            Value::Map(map) => Some(Map::with_keys(map.keys().clone(), each(map.values())).into()),
            _ => None,
        };
        self.done.insert(place, (value.clone(), restored.clone()));
        restored
    }

    fn restore_closure(&self, closure: &Closure) -> Option<Value> {
        if !closure.cells.iter().any(|cell| self.real.contains_key(&address(cell))) {
            return None;
        }
        let cells = closure.cells.iter().map(|cell| self.real.get(&address(cell)).unwrap_or(cell).clone()).collect();
        Some(Value::Closure(Arc::new(Closure { cells, ..closure.clone() })))
    }
}
