//! Pauses an extension's script, and listens to what it compares.

use std::any::Any;
use std::cell::RefCell;

use rekindle_vm::{Outcome, Suspended, Value};

use super::under_load_budget;
use crate::Diagnostic;
use crate::extension::Progress;
use crate::runtime::Runtime;

const COMPARISONS_KEPT: usize = 5;

/// Two operands, and the operator between them.
type Comparison = (Value, &'static str, Value);

#[derive(Default)]
pub(crate) struct Pausing {
    call: RefCell<Option<Pausable>>,
    /// The last ones, while they are wanted.
    comparisons: RefCell<Option<Vec<Comparison>>>,
}

/// The call that may pause.
struct Pausable {
    /// The index of its first frame in the machine.
    floor: usize,
    paused: Option<Progress>,
}

impl Pausing {
    pub fn run(&self, runtime: &Runtime, run: impl FnOnce() -> Outcome) -> Result<Progress, Box<Diagnostic>> {
        let outer = self.call.replace(Some(Pausable { floor: runtime.meter.frame_count(), paused: None }));
        let result = under_load_budget(runtime, || match run() {
            Err(fault) if fault.is_pause() => Ok(Value::Unit),
            other => other.and_then(|value| runtime.meter.check_size(&value).map(|()| value)),
        });
        let paused = self.call.replace(outer).and_then(|call| call.paused);
        result.map(|value| paused.unwrap_or_else(|| Progress::Done(value.into_dynamic())))
    }

    pub fn pause(&self, runtime: &Runtime, name: &str, reason: Box<dyn Any + Send>) -> Outcome<()> {
        let mut call = self.call.borrow_mut();
        let call = call.as_mut().ok_or_else(|| format!("`{name}` cannot be used here"))?;
        call.paused = Some(Progress::Paused(Suspended::take(runtime, call.floor, name)?, reason));
        Ok(())
    }

    /// The index of the first frame of the call that may pause, if one is running.
    pub fn floor(&self) -> Option<usize> {
        self.call.borrow().as_ref().map(|call| call.floor)
    }

    pub fn with_comparisons<T>(&self, run: impl FnOnce() -> T) -> (T, Vec<String>) {
        let outer = self.comparisons.replace(Some(Vec::new()));
        let result = run();
        let compared = self.comparisons.replace(outer).unwrap_or_default();
        let shown =
            |(left, operator, right): Comparison| format!("{} {operator} {}", left.render(200), right.render(200));
        (result, compared.into_iter().map(shown).collect())
    }

    pub fn note_comparison(&self, left: &Value, operator: &'static str, right: &Value) {
        if let Some(compared) = &mut *self.comparisons.borrow_mut() {
            if compared.len() == COMPARISONS_KEPT {
                compared.remove(0);
            }
            compared.push((left.clone(), operator, right.clone()));
        }
    }
}
