//! What a watched machine tells its environment, and what the environment can then read of the stack.

use std::sync::Arc;

use rekindle_sorted::Order;

use super::{Machine, NONE};
use crate::watch::{Sight, WatchedCall, WatchedVariable};
use crate::{File, Meter, Value};

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn tell(&mut self, sight: Sight) {
        let environment = self.environment;
        // Whether the call has been stopped is asked again by whatever comes next.
        let _ = self.parked(|| {
            environment.watch(sight);
            Ok(())
        });
    }
}

impl Meter {
    /// The file and the function of the frame with this index.
    pub(crate) fn function_at(&self, index: usize) -> (Arc<File>, u32) {
        let files = self.running_files();
        let file = &files[files.partition_point(|it| it.first_frame <= index) - 1].file;
        (file.clone(), self.parked.borrow().frames[index].function)
    }

    /// Whether a `try` would catch a fault that arose now. One does not reach past a handler, or a task.
    pub fn would_catch(&self) -> bool {
        let floor = self.call_floor();
        let catches = |index: usize| {
            let (file, function) = self.function_at(index);
            let (function, frame) = (file.program.function(function), self.parked.borrow().frames[index]);
            function.catches.iter().any(|catch| catch.covers.contains(&frame.instruction(function)))
        };
        (floor..self.frame_count()).any(catches)
    }

    /// The call with this index, where 0 is the outermost.
    pub fn watched_call(&self, index: usize) -> WatchedCall {
        let ((file, function), stack) = (self.function_at(index), self.parked.borrow());
        let (frame, written) = (stack.frames[index], file.program.function(function));
        let (pc, mut variables) = (frame.instruction(written), Vec::new());
        let mut add = |name: &rhai::ImmutableString, value: &Value, slot: Option<usize>| {
            variables.retain(|hidden: &WatchedVariable| hidden.name != *name);
            variables.push(WatchedVariable { name: name.clone(), value: value.clone(), slot });
        };
        if frame.this != NONE {
            add(&"this".into(), &stack.registers[frame.this as usize], None);
        }
        if let Some(Value::Closure(closure)) = stack.registers.get(frame.closure as usize) {
            for (capture, cell) in written.captures.iter().zip(&closure.cells) {
                let value = if cell.is_constant { cell.get().unwrap_or_default() } else { Value::Shared(cell.clone()) };
                add(&capture.name, &value, None);
            }
        }
        let mut own =
            Vec::from_iter(written.variables.iter().filter(|it| it.scope.contains(&pc) && !it.name.is_empty()));
        own.order_by_key(|variable| variable.register);
        for variable in own {
            let slot = frame.base as usize + usize::from(variable.register);
            let is_writable = !variable.is_constant && !matches!(stack.registers[slot], Value::Shared(_));
            add(&variable.name, &stack.registers[slot], is_writable.then_some(slot));
        }
        WatchedCall { file: file.clone(), function, pc, variables }
    }

    /// Gives a variable of a call that stands still another value, if it can take one.
    pub fn assign(&self, variable: &WatchedVariable, value: Value) {
        if let Some(slot) = variable.slot {
            self.parked.borrow_mut().registers[slot].set(crate::Inspected::of(&value).0);
        }
    }
}
