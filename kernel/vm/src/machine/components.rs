//! Paths that go through an entity. The environment is given all the names that follow it at once, so
//! that `e.Transform.translation` neither builds nor writes the rest of the component.

use super::{Here, Machine};
use crate::op::Operator;
use crate::program::{Step, StepKey};
use crate::{Entity, Outcome, Value};

/// The machine follows any further ones itself.
const MOST_NAMES: usize = 4;

/// Calls `run` with the names that `steps` start with. `first` is the first one's index, if that is computed.
#[inline(always)]
fn with_names<T>(first: Option<&Value>, steps: &[Step], run: impl FnOnce(&[&str]) -> T) -> T {
    let (mut names, mut count) = ([""; MOST_NAMES], 0);
    for step in steps.iter().take(MOST_NAMES) {
        names[count] = match (&step.key, first.and_then(Value::as_text)) {
            (StepKey::Field(field) | StepKey::Quoted(field), _) => field.key.text(),
            (StepKey::Index(_), Some(name)) if count == 0 => name,
            (StepKey::Index(_), _) => break,
        };
        count += 1;
    }
    run(&names[..count])
}

impl Machine<'_> {
    #[inline(always)]
    fn computed_name(&self, here: &Here, step: &Step) -> Outcome<Option<Value>> {
        let StepKey::Index(_) = step.key else { return Ok(None) };
        match self.index(here, step) {
            name @ Value::Text(_) => Ok(Some(name)),
            other => Err(self.mismatch("string", &other)),
        }
    }

    /// Takes one or more of the `steps`, and says how many.
    pub(super) fn read_component(&mut self, here: &Here, entity: Entity, steps: &[Step]) -> Outcome<(usize, Value)> {
        let first = self.computed_name(here, &steps[0])?;
        let (taken, part) = with_names(first.as_ref(), steps, |names| self.environment.read_component(entity, names))?;
        self.meter.receive(&part).map(|()| (taken, part))
    }

    /// As [`assign_within`](Self::assign_within), with at least one step.
    pub(super) fn assign_component(
        &mut self,
        here: &Here,
        entity: Entity,
        steps: &[Step],
        (operator, mut value): (Option<Operator>, Value),
    ) -> Outcome<()> {
        let (environment, first) = (self.environment, self.computed_name(here, &steps[0])?);
        let mut change = |taken: usize, old: Outcome| {
            if taken == steps.len() && operator.is_none() {
                return Ok(value.take());
            }
            let mut part = old?;
            self.assign_within(here, &mut part, &steps[taken..], (operator, value.take()), taken).map(|()| part)
        };
        with_names(first.as_ref(), steps, |names| environment.change_component(here.file, entity, names, &mut change))
    }
}
