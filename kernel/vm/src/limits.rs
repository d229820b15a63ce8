//! The limits that the machine itself enforces.

use std::time::Duration;

/// What the scripts of one owner may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Time for all of its calls in one [round](crate::Meter::begin_round), and so for each of them.
    pub call_time: Duration,
    /// Time for compiling a file, unless that is given another [`Allowance`](crate::Allowance).
    pub load_time: Duration,
    /// Bytes that its variables may hold, with those of its running call.
    pub memory: usize,
    /// Bytes that all owners may hold together.
    pub total_memory: usize,
    /// Script calls inside one another.
    pub call_depth: usize,
    /// Arrays and maps inside one another in a variable.
    pub value_depth: usize,
    /// Variables that its closures may hold at once.
    pub captures: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            call_time: Duration::from_secs(1),
            load_time: Duration::from_secs(3),
            memory: 256 << 20,
            total_memory: 1 << 30,
            call_depth: 1_000,
            value_depth: 200,
            captures: 1_000_000,
        }
    }
}

/// A size as people read it.
pub fn size(bytes: usize) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    }
}
