//! A hash of values and code that is the same on every system, and in every run.
//!
//! It depends on no address, and not on which parts of a value happen to be shared. An array or a
//! map that is all data remembers its hash until it is written to.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use rhai::Dynamic;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::value::{Cell, Closure, Code};
use crate::{Callback, Paused, Value, Variable};

type NameOf<'a> = &'a dyn Fn(&Variable) -> Option<u64>;
type TextOf<'a> = &'a dyn Fn(&Dynamic) -> Option<String>;

/// Takes in one thing after another. Their order counts.
pub struct Digest<'a> {
    hash: u64,
    name_of: NameOf<'a>,
    text_of: TextOf<'a>,
    /// The variables without a name that closures have led to, in the order in which they were met.
    reached: Vec<Arc<Cell>>,
    /// The hashes of those, and of the arrays and maps that are not all data, by address.
    known: HashMap<usize, u64>,
    /// The variables of waiting calls that closures share.
    read: Vec<Variable>,
}

#[inline]
fn mix(hash: u64, number: u64) -> u64 {
    xxh3_64_with_seed(&number.to_le_bytes(), hash)
}

/// Processors differ in the bits that they give a NaN.
fn bits_of(number: f64) -> u64 {
    if number.is_nan() { u64::MAX } else { number.to_bits() }
}

impl<'a> Digest<'a> {
    /// `text_of` gives what stands for a value of the host's. One without a text only counts as being there.
    pub fn of_data(text_of: TextOf<'a>) -> Self {
        Self::following_variables(&|_| None, text_of)
    }

    /// A captured variable counts as its name or, if it has none, as its value.
    pub fn following_variables(name_of: NameOf<'a>, text_of: TextOf<'a>) -> Self {
        Self { hash: 0, name_of, text_of, reached: Vec::new(), known: HashMap::default(), read: Vec::new() }
    }

    /// One hash of two, whose order counts.
    #[inline]
    pub fn mix(first: u64, second: u64) -> u64 {
        mix(first, second)
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.hash = mix(self.hash, number);
        self
    }

    pub fn time(&mut self, time: Duration) -> &mut Self {
        self.number(time.as_secs()).number(time.subsec_nanos().into())
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.number(xxh3_64(text.as_bytes()))
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        let hash = self.hash_of(value);
        self.number(hash)
    }

    /// With the variables that it has captured.
    pub fn callback(&mut self, callback: &Callback) -> &mut Self {
        let hash = self.hash_of_closure(callback.closure());
        self.number(hash)
    }

    /// Without them.
    pub fn code_of(&mut self, callback: &Callback) -> &mut Self {
        self.number(hash_of_code(callback.closure()))
    }

    pub fn paused(&mut self, paused: &Paused) -> &mut Self {
        for stop in &paused.stops {
            self.text(&stop.file).text(&stop.function).number(stop.statement as u64).number(stop.call as u64);
        }
        for (index, saved) in paused.values.iter().enumerate() {
            let shared = paused.shared.iter().find(|(at, _)| *at == index && saved.is_some()).map(|(_, cell)| cell);
            self.read.extend(shared.map(Variable::of));
            let value = shared.and_then(|cell| cell.get()).or_else(|| saved.clone());
            self.value(&value.unwrap_or_default());
        }
        self
    }

    pub fn finish(self) -> u64 {
        self.finish_with_variables().0
    }

    /// Also returns the variables whose values have gone into it.
    pub fn finish_with_variables(mut self) -> (u64, Vec<Variable>) {
        // One at a time, since a chain of closures can be far longer than the stack is deep.
        let mut next = 0;
        while let Some(cell) = self.reached.get(next).cloned() {
            self.value(&cell.get().unwrap_or_default());
            self.read.extend((!cell.is_constant).then(|| Variable::of(&cell)));
            next += 1;
        }
        (self.hash, self.read)
    }

    fn hash_of(&mut self, value: &Value) -> u64 {
        let (address, extent) = match value {
            Value::Array(items) => (items.address(), items.extent()),
            Value::Map(map) => (map.address(), map.extent()),
            other => return self.hash_of_leaf(other),
        };
        let is_data = value.is_data();
        if let Some(known) = if is_data { extent.digest() } else { self.known.get(&address).copied() } {
            return known;
        }
        let mut hash = mix(u64::from(value.as_map().is_some()), extent.tag as u64);
        if let Value::Map(map) = value {
            for (key, item) in map.iter() {
                hash = mix(xxh3_64_with_seed(key.text().as_bytes(), hash), self.hash_of(item));
            }
        } else if let Value::Array(items) = value {
            hash = items.iter().fold(hash, |hash, item| mix(hash, self.hash_of(item)));
        }
        if is_data {
            extent.remember_digest(hash);
        } else {
            self.known.insert(address, hash);
        }
        hash
    }

    fn hash_of_leaf(&mut self, value: &Value) -> u64 {
        match value {
            Value::False => mix(2, 0),
            Value::True => mix(2, 1),
            Value::Int(number) => mix(3, *number as u64),
            Value::Float(number) => mix(4, bits_of(number.get())),
            _ if let Some(vector) = value.as_vector() => {
                vector.parts().iter().fold(9, |hash, part| mix(hash, bits_of((*part).into())))
            }
            Value::Char(letter) => mix(5, letter.get().into()),
            Value::Text(text) => xxh3_64_with_seed(text.as_bytes(), 6),
            Value::Closure(closure) => self.hash_of_closure(closure),
            Value::Foreign(foreign) => {
                let foreign = foreign.get();
                let hash = if let Ok(bytes) = foreign.as_blob_ref() {
                    xxh3_64(&bytes)
                } else if let Some(plain) = value.untagged() {
                    self.hash_of(&plain)
                } else if foreign.is::<std::ops::Range<i64>>() || foreign.is::<std::ops::RangeInclusive<i64>>() {
                    xxh3_64(value.render(100).as_bytes())
                } else {
                    xxh3_64((self.text_of)(foreign).unwrap_or_default().as_bytes())
                };
                mix(mix(7, foreign.tag() as u64), hash)
            }
            _ => mix(8, 0),
        }
    }

    fn hash_of_closure(&mut self, closure: &Closure) -> u64 {
        let mut hash = hash_of_code(closure);
        for cell in &closure.cells {
            let number = || {
                self.reached.push(cell.clone());
                self.reached.len() as u64
            };
            let name = (self.name_of)(&Variable::of(cell));
            hash =
                mix(hash, name.unwrap_or_else(|| *self.known.entry(Arc::as_ptr(cell).addr()).or_insert_with(number)));
        }
        hash
    }
}

/// Of its pack, and of the place where it is written. A pack's folder may have any name.
fn hash_of_code(closure: &Closure) -> u64 {
    let Some(file) = closure.file.upgrade().filter(|file| !file.owner.is_retired()) else { return 0 };
    let hash = mix(xxh3_64(file.pack.as_bytes()), closure.tag as u64);
    match &closure.code {
        Code::Named(name) => xxh3_64_with_seed(name.as_bytes(), hash),
        Code::Function(index) => {
            let at = file.program.function(*index).position;
            [*index as usize, at.line().unwrap_or(0), at.position().unwrap_or(0)]
                .map(|it| it as u64)
                .into_iter()
                .fold(hash, mix)
        }
    }
}
