//! A variable that closures share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use spin::Yield;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::Value;

/// The value is an int or a float, and is in `bits`.
const INT: u8 = 0;
const FLOAT: u8 = 1;
/// It is behind the lock.
const LOCKED_AWAY: u8 = 2;
/// A method is working on it, or on a part of it. Until that returns, nothing else may.
const LENT: u8 = 3;

/// Only one thread at a time runs the code that can write to a cell: a load may not call a closure
/// that has captured a running pack's `let`. So the lock is next to never contended, and numbers do
/// without it. No script runs while it is held.
pub struct Cell {
    state: AtomicU8,
    bits: AtomicU64,
    value: SpinMutex<Value, Yield>,
    /// See [`Writes`](crate::Writes).
    round: AtomicU64,
    pub is_constant: bool,
    /// An extension's script has made it.
    pub is_of_a_script: bool,
}

pub type Guard<'a> = SpinMutexGuard<'a, Value, Yield>;

impl Cell {
    pub fn new(value: Value, is_constant: bool) -> Self {
        let (state, bits, value) = match value {
            Value::Int(number) => (INT, number as u64, Value::Unit),
            Value::Float(number) => (FLOAT, number.get().to_bits(), Value::Unit),
            other => (LOCKED_AWAY, 0, other),
        };
        let (state, bits, value) = (state.into(), bits.into(), SpinMutex::new(value));
        Self { state, bits, value, round: 0.into(), is_constant, is_of_a_script: false }
    }

    #[inline(always)]
    pub fn round(&self) -> u64 {
        self.round.load(Relaxed)
    }

    pub fn set_round(&self, round: u64) {
        self.round.store(round, Relaxed);
    }

    /// Its value, if that is a number.
    #[inline(always)]
    pub fn number(&self) -> Option<Value> {
        match self.state.load(Relaxed) {
            INT => Some(Value::Int(self.bits.load(Relaxed) as i64)),
            FLOAT => Some(f64::from_bits(self.bits.load(Relaxed)).into()),
            _ => None,
        }
    }

    /// Its value, unless that is a number or is lent.
    #[inline(always)]
    pub fn lock(&self) -> Option<Guard<'_>> {
        (self.state.load(Relaxed) == LOCKED_AWAY).then(|| self.value.lock())
    }

    /// `None` while it is lent.
    #[inline(always)]
    pub fn get(&self) -> Option<Value> {
        self.number().or_else(|| self.lock().map(|value| value.clone()))
    }

    #[inline(always)]
    pub fn is_lent(&self) -> bool {
        self.state.load(Relaxed) == LENT
    }

    /// Replaces the value, and ends any loan.
    #[inline(always)]
    pub fn set(&self, value: Value) {
        let was_number = self.state.load(Relaxed) <= FLOAT;
        let (state, bits, locked_away) = match value {
            Value::Int(number) => (INT, number as u64, Value::Unit),
            Value::Float(number) => (FLOAT, number.get().to_bits(), Value::Unit),
            other => (LOCKED_AWAY, 0, other),
        };
        self.bits.store(bits, Relaxed);
        self.state.store(state, Relaxed);
        if was_number && state != LOCKED_AWAY {
            std::mem::forget(locked_away);
        } else {
            self.put_away(locked_away);
        }
    }

    /// As [`set`](Self::set), if both the old value and the new are numbers.
    #[inline(always)]
    pub fn replace_number(&self, value: &Value) -> Option<()> {
        let (state, bits) = match value {
            _ if self.state.load(Relaxed) > FLOAT => return None,
            Value::Int(number) => (INT, *number as u64),
            Value::Float(number) => (FLOAT, number.get().to_bits()),
            _ => return None,
        };
        self.bits.store(bits, Relaxed);
        self.state.store(state, Relaxed);
        Some(())
    }

    #[inline(never)]
    fn put_away(&self, value: Value) {
        let old = std::mem::replace(&mut *self.value.lock(), value);
        drop(old);
    }

    /// Starts a loan, and gives the value for the borrower to take a part from. `None` during another.
    pub fn lend(&self) -> Option<Guard<'_>> {
        if self.is_lent() {
            return None;
        }
        let mut value = self.value.lock();
        if let Some(number) = self.number() {
            *value = number;
        }
        self.state.store(LENT, Relaxed);
        Some(value)
    }

    /// Starts a loan of a part that has been taken out already.
    pub fn mark_as_lent(&self) {
        self.state.store(LENT, Relaxed);
    }

    /// Ends a loan, and gives the value for the borrower to put its part back.
    pub fn give_back(&self) -> Guard<'_> {
        self.state.store(LOCKED_AWAY, Relaxed);
        self.value.lock()
    }

    /// What takes up memory in it, lent or not.
    pub fn contents(&self) -> Guard<'_> {
        self.value.lock()
    }
}

/// A closure can hold a cell that holds a closure, a million times over. Such a chain is freed
/// one link at a time, since recursion would overflow the stack.
impl Drop for Cell {
    fn drop(&mut self) {
        let mut open = Vec::new();
        let mut next = Some(self.value.get_mut().take());
        while let Some(mut value) = next {
            let leads_on = |part: &&mut Value| matches!(part, Value::Array(_) | Value::Map(_) | Value::Closure(_));
            match &mut value {
                Value::Array(items) if !items.is_shared() => {
                    open.extend(items.edit(0).iter_mut().filter(leads_on).map(Value::take));
                }
                Value::Map(map) if !map.is_shared() => {
                    open.extend(map.edit(0).iter_mut().filter(leads_on).map(Value::take));
                }
                Value::Closure(closure) => {
                    let cells = Arc::get_mut(closure).map(|closure| std::mem::take(&mut closure.cells));
                    let last_held = cells.into_iter().flatten().filter_map(Arc::into_inner);
                    open.extend(last_held.map(|mut cell| cell.value.get_mut().take()));
                }
                _ => {}
            }
            next = open.pop();
        }
    }
}
