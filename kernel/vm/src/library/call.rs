//! One call to a native function: its arguments, and what it can do with them.

use std::sync::Arc;

use rhai::ImmutableString;
use smallvec::SmallVec;

use crate::machine::{Machine, Receiver, SHORT_TEXT};
use crate::meter::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES};
use crate::value::{Array, Map};
use crate::{Environment, File, Meter, Outcome, Value};

/// The arguments of one call, in their registers. They have the types of the function's `params`.
pub struct NativeCall<'a, 'environment> {
    pub(crate) machine: &'a mut Machine<'environment>,
    /// The file in which the call is written.
    pub file: &'a Arc<File>,
    pub(crate) first: usize,
    pub(crate) count: usize,
    pub(crate) receiver: Receiver,
}

/// Makes an array, a map or a foreign value this holder's own, and pays for the copy if that takes one.
#[inline]
pub fn unshare(meter: &Meter, value: &mut Value) {
    match value {
        Value::Array(items) => unshare_array(meter, items),
        Value::Map(map) => unshare_map(meter, map),
        Value::Foreign(foreign) if foreign.is_shared() => {
            foreign.get_mut();
            meter.spend_on_a_copy(HEADER_BYTES + value.size());
        }
        Value::Closure(closure) if Arc::strong_count(closure) > 1 => meter.spend_on_a_copy(closure.bytes()),
        _ => {}
    }
}

#[inline]
pub fn unshare_array(meter: &Meter, items: &mut Array) {
    if items.is_shared() {
        meter.spend_on_a_copy(HEADER_BYTES + items.make_own() * ITEM_BYTES);
    }
}

#[inline]
pub fn unshare_map(meter: &Meter, map: &mut Map) {
    if map.is_shared() {
        // The keys are copied too, if one is added or removed.
        meter.spend_on_a_copy(2 * HEADER_BYTES + map.make_own() * (ITEM_BYTES + KEY_BYTES));
    }
}

impl<'environment> NativeCall<'_, 'environment> {
    #[inline(always)]
    pub fn environment(&self) -> &'environment dyn Environment {
        self.machine.environment
    }

    /// Runs Rust code that starts no script and asks nothing about the calls that are open, and pays for its result.
    #[inline(always)]
    pub fn in_place(&mut self, run: impl FnOnce(&mut [Value]) -> Outcome) -> Outcome {
        let result = run(self.machine.values_mut(self.first, self.count))?;
        self.meter().receive(&result).map(|()| result)
    }

    /// As [`in_place`](Self::in_place), for code that may do both. The machine hands its stack over
    /// meanwhile, so the arguments have to leave it. A large one leaves a copy behind, for a measurement to find.
    #[inline]
    pub fn reentrant(&mut self, run: impl FnOnce(&mut [Value]) -> Outcome) -> Outcome {
        let mut arguments = SmallVec::<[Value; 4]>::new();
        for argument in self.machine.values_mut(self.first, self.count) {
            let may_be_large = match argument {
                Value::Array(_) | Value::Map(_) => true,
                Value::Text(text) => text.len() > SHORT_TEXT,
                Value::Foreign(foreign) => !foreign.get().is_variant(),
                _ => false,
            };
            arguments.push(if may_be_large { argument.copy() } else { argument.take() });
        }
        let result = self.machine.parked(|| run(&mut arguments));
        if let Some(changed) = arguments.first_mut() {
            self.get_mut(0).set(changed.take());
        }
        result.and_then(|result| self.meter().receive(&result).map(|()| result))
    }

    #[inline(always)]
    pub fn meter(&self) -> &'environment Meter {
        self.machine.meter
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &Value {
        self.machine.at(self.first + index)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> &mut Value {
        self.machine.at_mut(self.first + index)
    }

    pub fn take(&mut self, index: usize) -> Value {
        self.get_mut(index).take()
    }

    /// An argument that is to go into the receiver, unless that would then be too deep.
    pub fn take_part(&mut self, index: usize) -> Outcome {
        self.meter().check_depth(self.get(index), self.receiver.levels + 1)?;
        Ok(self.take(index))
    }

    /// `otherwise` if the call has no such argument.
    pub fn int_or(&self, index: usize, otherwise: i64) -> i64 {
        if index < self.count { self.int(index) } else { otherwise }
    }

    pub fn int(&self, index: usize) -> i64 {
        self.get(index).as_int().expect("the parameter is an int")
    }

    pub fn number(&self, index: usize) -> f64 {
        self.get(index).as_number().expect("the parameter is a number")
    }

    pub fn text(&self, index: usize) -> &ImmutableString {
        self.get(index).as_text().expect("the parameter is a string")
    }

    pub fn with_blob<T>(&self, index: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        let Value::Foreign(blob) = self.get(index) else { unreachable!("the parameter is a blob") };
        read(&blob.get().as_blob_ref().expect("the parameter is a blob"))
    }

    pub fn array(&self, index: usize) -> &Array {
        self.get(index).as_array().expect("the parameter is an array")
    }

    pub fn map(&self, index: usize) -> &Map {
        self.get(index).as_map().expect("the parameter is a map")
    }

    /// The receiver, for a write.
    pub fn array_mut(&mut self) -> &mut Array {
        let meter = self.meter();
        let Value::Array(items) = self.get_mut(0) else { unreachable!("the receiver is an array") };
        unshare_array(meter, items);
        items
    }

    pub fn map_mut(&mut self) -> &mut Map {
        let meter = self.meter();
        let Value::Map(map) = self.get_mut(0) else { unreachable!("the receiver is a map") };
        unshare_map(meter, map);
        map
    }

    /// A new array, of items that have only been moved or are few.
    pub fn new_array(&self, items: Vec<Value>) -> Outcome {
        self.meter().spend(HEADER_BYTES + items.len() * ITEM_BYTES);
        Ok(items.into())
    }

    /// A new array, which is paid for before it is made.
    pub fn array_of(&self, items: impl ExactSizeIterator<Item = Value>) -> Outcome {
        self.meter().afford(HEADER_BYTES + items.len() * ITEM_BYTES, 0)?;
        Ok(Vec::from_iter(items).into())
    }

    /// A range, a timestamp or the like.
    pub fn new_foreign<T: Clone + Send + Sync + 'static>(&self, value: T) -> Outcome {
        self.meter().spend(HEADER_BYTES);
        Ok(Value::foreign(value))
    }
}
