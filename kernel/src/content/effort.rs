//! What it costs to check a value. A script pays for that as for its own work, since it chooses the value, and often the shape.

use rekindle_vm::{Meter, size};

use crate::platform::ENVIRONMENT;

/// Finding the meter takes longer than a step, so they are paid for in lots.
const LOT: usize = 256;

/// What one check has done so far.
#[derive(Clone, Default)]
pub(super) struct Effort {
    unpaid: usize,
    /// Of the references and the filled-in values that it has made.
    bytes: usize,
    /// Why the script has been stopped.
    pub stop: Option<String>,
}

impl Effort {
    /// Says whether the check may go on.
    #[inline]
    pub fn add(&mut self, steps: usize, bytes: usize) -> bool {
        (self.unpaid, self.bytes) = (self.unpaid.saturating_add(steps + bytes / 64), self.bytes.saturating_add(bytes));
        if self.unpaid >= LOT && self.stop.is_none() {
            self.pay();
        }
        self.stop.is_none()
    }

    #[cold]
    fn pay(&mut self) {
        let (steps, bytes) = (std::mem::take(&mut self.unpaid), self.bytes);
        let pay = |meter: &Meter| {
            if !meter.is_in_a_call() {
                return None;
            } else if bytes > meter.limits.memory {
                let limit = size(meter.limits.memory);
                meter.stop(format!("stopped, since checking this value takes more than its memory budget of {limit}"));
            }
            meter.check().and_then(|()| meter.work(steps)).err().map(|fault| fault.message())
        };
        self.stop = ENVIRONMENT.is_set().then(|| ENVIRONMENT.with(|environment| pay(environment.meter()))).flatten();
    }
}
