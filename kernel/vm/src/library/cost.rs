//! What a native function costs. It is stated where the function is registered, and paid before that runs.
//!
//! So a call that the budget cannot cover never begins, and none has to be interrupted halfway.

use crate::meter::ITEM_BYTES;
use crate::value::Keys;
use crate::{Meter, Outcome, Value};

/// How the work of a native function grows with its arguments. A function may pay more as it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// It does not. A write to a shared value still pays for its copy.
    Constant,
    /// It compares, hashes or shifts the bytes of its strings and blobs.
    Scans,
    /// It searches or copies them.
    Reads,
    /// It copies all but the first into the first.
    Adds,
    /// It works on each letter, and may make three bytes of one.
    Converts,
    /// It goes through every part of its arguments, also through those that they share.
    Walks,
    /// Only the function can tell. It pays for each piece of work before it does it.
    AsItGoes,
}

const BYTES_READ_A_STEP: usize = 64;
const ASCII_BYTES_CONVERTED_A_STEP: usize = 16;
const OTHER_BYTES_CONVERTED_A_STEP: usize = 2;
/// An item counts as 16 bytes.
const BYTES_WALKED_A_STEP: usize = 8;
/// Measuring so few parts takes no time worth counting.
const FEW_PARTS: usize = 32;

/// What `look` makes of a string's or a blob's bytes. Any other value has none.
fn with_bytes<T>(value: &Value, look: impl FnOnce(&[u8]) -> T) -> T {
    match value {
        Value::Text(text) => look(text.as_bytes()),
        Value::Foreign(foreign) if let Ok(bytes) = foreign.get().as_blob_ref() => look(&bytes),
        Value::Foreign(foreign) if let Ok(tagged) = foreign.get().as_immutable_string_ref() => look(tagged.as_bytes()),
        _ => look(&[]),
    }
}

fn bytes_in(values: &[Value]) -> usize {
    values.iter().map(|value| with_bytes(value, <[u8]>::len)).fold(0, usize::saturating_add)
}

impl Meter {
    /// Pays for a call with these arguments, or stops the script if it cannot.
    #[inline(always)]
    pub fn pay(&self, cost: Cost, arguments: &[Value]) -> Outcome<()> {
        match cost {
            Cost::Constant | Cost::AsItGoes => Ok(()),
            _ if arguments.iter().all(Value::is_plain) => Ok(()),
            _ => self.pay_by_size(cost, arguments),
        }
    }

    fn pay_by_size(&self, cost: Cost, arguments: &[Value]) -> Outcome<()> {
        let bytes = bytes_in(arguments);
        match cost {
            Cost::Constant | Cost::AsItGoes => Ok(()),
            Cost::Scans => {
                self.scan(bytes);
                self.work(0)
            }
            Cost::Reads => self.read(bytes),
            Cost::Adds => self.afford(0, bytes).and_then(|()| self.read(bytes_in(&arguments[1..]))),
            Cost::Converts => {
                self.work(bytes / ASCII_BYTES_CONVERTED_A_STEP)?;
                match arguments.iter().all(|argument| with_bytes(argument, <[u8]>::is_ascii)) {
                    true => self.afford(0, bytes),
                    false => self.convert(bytes),
                }
            }
            Cost::Walks => {
                for collection in arguments.iter().filter(|argument| argument.depth() > 0) {
                    self.check_size(collection)?;
                    self.work(collection.size_as_dynamic() / BYTES_WALKED_A_STEP)?;
                }
                self.read(bytes)
            }
        }
    }

    /// Pays for a search through so many bytes, or for a copy of them.
    #[inline]
    pub fn read(&self, bytes: usize) -> Outcome<()> {
        self.work(bytes / BYTES_READ_A_STEP)
    }

    /// Pays for work on each of so many bytes, which may make three of one.
    pub fn convert(&self, bytes: usize) -> Outcome<()> {
        self.afford(0, bytes.saturating_mul(3))?;
        self.work(bytes / OTHER_BYTES_CONVERTED_A_STEP)
    }

    /// Pays for work that is only needed if nothing has left its result behind. That depends on what values
    /// share, so it counts as a copy of so many bytes would.
    pub fn work_as_for_a_copy(&self, bytes: usize) -> Outcome<()> {
        self.spend_on_a_copy(bytes);
        self.work(0)
    }

    /// Has a value know its size and its depth, and pays for the parts that this takes a look at.
    #[inline]
    pub fn measure(&self, value: &Value) -> Outcome<()> {
        match value {
            Value::Map(map) if map.len() <= FEW_PARTS && value.depth() == 1 => Ok(()),
            Value::Array(items) if items.len() <= FEW_PARTS && value.depth() == 1 => Ok(()),
            Value::Array(_) | Value::Map(_) => match value.measure_what_has_changed() {
                ..=FEW_PARTS => Ok(()),
                parts => self.work_as_for_a_copy(parts.saturating_mul(ITEM_BYTES)),
            },
            _ => Ok(()),
        }
    }

    /// Comes before a walk over a map in the order of its names, which a new key makes it forget.
    #[inline]
    pub(crate) fn sort(&self, keys: &Keys) -> Outcome<()> {
        if keys.knows_its_order() {
            return Ok(());
        }
        let count = keys.in_order_of_arrival().len();
        let each_round = count * ITEM_BYTES + keys.text_bytes() / 16;
        self.work_as_for_a_copy(each_round.saturating_mul(count.max(1).ilog2() as usize))
    }
}
