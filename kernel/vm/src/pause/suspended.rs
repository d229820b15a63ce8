//! A test's or a hook's calls while it waits.

use crate::machine::{Machine, Reopened};
use crate::{Environment, Outcome, Value};

/// A call into an extension's script that has paused, and can go on.
pub struct Suspended {
    calls: Vec<Reopened>,
    /// For each call: the registers below the arguments of the one that it waits for.
    windows: Vec<Vec<Value>>,
}

impl Suspended {
    /// The calls from the frame `floor` up, of which the innermost is calling the native function `what`.
    pub fn take(environment: &dyn Environment, floor: usize, what: &str) -> Outcome<Self> {
        environment.meter().open_calls(floor, what, |open| {
            let (mut calls, mut windows) = (Vec::new(), Vec::new());
            for call in open {
                let (file, closure) = (call.file.clone(), call.closure.cloned());
                calls.push(Reopened { file, function: call.function, pc: call.pc, closure });
                let mut window = call.window.to_vec();
                if let Some((register, receiver)) = window.last_mut().zip(call.receiver) {
                    register.set(receiver.clone());
                }
                windows.push(window);
            }
            Ok(Self { calls, windows })
        })
    }

    /// Goes on as if that function had returned `()`.
    pub fn resume(mut self, environment: &dyn Environment) -> Outcome {
        let fill = |call: usize, window: &mut [Value]| {
            let saved = &mut self.windows[call];
            window[..saved.len()].swap_with_slice(saved);
        };
        Machine::new(environment).resume(&self.calls, fill, Value::Unit)
    }
}
