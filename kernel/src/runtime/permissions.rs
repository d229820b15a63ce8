//! Who is calling the host, and whether they may call what acts outside the game.

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{File, Outcome, Value};

use super::{Atomic, Runtime, Silence};
use crate::pack::PackId;

impl Runtime {
    /// See [`Packs::caller`](crate::Packs::caller).
    pub fn caller(&self) -> Option<PackId> {
        let pack = match &*self.calls.sender.borrow() {
            Some((sender, depth)) if *depth == self.meter.depth() => sender.clone(),
            _ => self.meter.running().map(|file| file.pack.clone()),
        };
        pack.filter(|pack| !pack.is_empty())
    }

    /// Runs a subscriber of the host's, for an event that `sender` has set off.
    pub(super) fn on_behalf_of<T>(&self, sender: Option<&PackId>, run: impl FnOnce() -> T) -> T {
        let outer = self.calls.sender.replace(Some((sender.cloned(), self.meter.depth())));
        let result = run();
        self.calls.sender.replace(outer);
        result
    }

    /// Calls the host's function `name`, which needs a permission, for a call that is written in `file`.
    /// An old input gets the result of its own time instead, or else `in_a_replay` if that can stand in for any.
    pub fn call_outside(
        &self,
        (name, permission): (&str, &str),
        file: &File,
        in_a_replay: Option<Value>,
        call: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let refusal = self.generation().refusal_of_permission(self.declared(), file, permission);
        if let Some(help) = refusal {
            let message = format!("`{name}` needs the permission `{permission}`, which `{}` does not have", file.pack);
            return Err(with_help(message, help).into());
        } else if self.calls.atomic.borrow().contains(&Atomic::Call) {
            let message = format!("`{name}` cannot be used inside `atomically`: it acts outside the game, for good");
            return Err(with_help(message, "call it once that has returned").into());
        }
        let result = if self.inputs.is_replaying.get() || self.inputs.silence.get() != Silence::None {
            let unrecorded = || format!("`{name}` acts outside the game, and has no recorded result for this call");
            match self.inputs.take_given_result(name) {
                Some(recorded) => recorded.and_then(|text| self.read_value(&text)).map_err(Into::into),
                None => in_a_replay.ok_or_else(|| unrecorded().into()),
            }
        } else {
            call()
        };
        if self.inputs.is_under_way() {
            let unsaved = || format!("`{name}` gave a value that a recording cannot hold");
            let written = result.as_ref().map_err(|fault| fault.message());
            self.inputs.note_result(name, written.and_then(|value| self.write_value(value).ok_or_else(unsaved)));
        }
        result
    }
}
