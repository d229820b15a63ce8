//! Pauses an extension's script, and listens to what it compares.

use rekindle_vm::{Outcome, Suspended, Value};
use rhai::Dynamic;

use super::watching::{Moment, SCRIPT};
use crate::Diagnostic;
use crate::platform;
use crate::runtime::Runtime;

const COMPARISONS_KEPT: usize = 5;

/// Two operands, and the operator between them.
pub(super) type Comparison = (Value, &'static str, Value);

/// The call that may pause.
pub(super) struct Pausable {
    /// The index of its first frame in the machine.
    pub floor: usize,
    suspended: Option<Suspended>,
}

impl Runtime {
    /// Runs under the budget for a load. The inner `Err` is the call, if it has paused.
    pub fn run_pausable(&self, run: impl FnOnce() -> Outcome) -> Result<Result<Dynamic, Suspended>, Box<Diagnostic>> {
        let outer = self.tools().pausable.replace(Some(Pausable { floor: self.meter.frame_count(), suspended: None }));
        let (result, _) = self.run_metered(&mut platform::now(), self.budgets().load_time, || match run() {
            Err(fault) if fault.is_pause() => Ok(Value::Unit),
            other => other.and_then(|value| self.meter.check_size(&value).map(|()| value)),
        });
        let suspended = self.tools().pausable.replace(outer).and_then(|pausable| pausable.suspended);
        if suspended.is_none() {
            self.tell_debugger(|| Moment::End(SCRIPT));
        }
        let value = result.map_err(|failed| failed.problem)?;
        Ok(suspended.map_or_else(|| Ok(value.into_dynamic()), Err))
    }

    pub fn suspend(&self, name: &str) -> Outcome<()> {
        let mut pausable = self.tools().pausable.borrow_mut();
        let pausable = pausable.as_mut().ok_or_else(|| format!("`{name}` cannot be used here"))?;
        pausable.suspended = Some(Suspended::take(self, pausable.floor, name)?);
        Ok(())
    }

    pub fn with_comparisons<T>(&self, run: impl FnOnce() -> T) -> (T, Vec<String>) {
        let outer = self.tools().comparisons.replace(Some(Vec::new()));
        let result = run();
        let compared = self.tools().comparisons.replace(outer).unwrap_or_default();
        let shown =
            |(left, operator, right): Comparison| format!("{} {operator} {}", left.render(200), right.render(200));
        (result, compared.into_iter().map(shown).collect())
    }

    pub(super) fn note_comparison(&self, left: &Value, operator: &'static str, right: &Value) {
        if let Some(compared) = &mut *self.tools().comparisons.borrow_mut() {
            if compared.len() == COMPARISONS_KEPT {
                compared.remove(0);
            }
            compared.push((left.clone(), operator, right.clone()));
        }
    }
}
