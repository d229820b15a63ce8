//! The functions on strings that loops call most, often for one letter after another. They do what Rhai's do,
//! but read only the part that they are asked about.

use super::arrays::clamped;
use super::ranges::start_and_length;
use super::{Native, NativeCall, RANGE, RANGE_INCLUSIVE, changes, reads};
use crate::Type::{Char, Int, Text};
use crate::meter::HEADER_BYTES;
use crate::value::Array;
use crate::{Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        reads("len", &[Text], |call| Ok(call.meter().count_letters(call.text(0)).into())),
        reads("get", &[Text, Int], |call| {
            Ok(call.meter().letter_at(call.text(0), call.int(1)).map_or(Value::Unit, Value::from))
        }),
        reads("sub_string", &[Text, Int], sub_string),
        reads("sub_string", &[Text, Int, Int], sub_string),
        reads("sub_string", &[Text, RANGE], sub_string),
        reads("sub_string", &[Text, RANGE_INCLUSIVE], sub_string),
        reads("starts_with", &[Text, Text], |call| Ok(call.text(0).starts_with(wanted(call)).into())),
        reads("ends_with", &[Text, Text], |call| Ok(call.text(0).ends_with(wanted(call)).into())),
        reads("contains", &[Text, Char], |call| Ok(find(call, 0).is_some().into())),
        reads("contains", &[Text, Text], |call| Ok(find(call, 0).is_some().into())),
        reads("index_of", &[Text, Char], index_of),
        reads("index_of", &[Text, Text], index_of),
        reads("index_of", &[Text, Char, Int], index_of),
        reads("index_of", &[Text, Text, Int], index_of),
        changes("set", &[Text, Int, Char], |call| {
            let Value::Char(letter) = *call.get(2) else { unreachable!("the parameter is a character") };
            replace_letter(call, call.int(1), letter.get().encode_utf8(&mut [0; 4])).map(|_| Value::Unit)
        }),
        changes("truncate", &[Text, Int], |call| {
            let (meter, wanted) = (call.meter(), usize::try_from(call.int(1).max(0)).unwrap_or(usize::MAX));
            let Value::Text(text) = call.get_mut(0) else { unreachable!("the receiver is a string") };
            let rest = meter.offset_of_letter(text, wanted)..text.len();
            if rest.is_empty() { Ok(Value::Unit) } else { meter.splice_text(text, rest, "").map(Value::from) }
        }),
        changes("pop", &[Text], |call| replace_letter(call, -1, "")),
    ]
}

fn sub_string(call: &mut NativeCall) -> Outcome {
    let (meter, text, (start, length)) = (call.meter(), call.text(0), start_and_length(call));
    // As in Rhai, a range that includes its end has at least one letter.
    let length = if RANGE_INCLUSIVE.accepts(call.get(1)) { length.max(1) } else { length };
    let count = meter.count_letters(text);
    let start = clamped(count, start);
    let part = &text[meter.bytes_of(text, start..start + clamped(count - start, length.max(0)))];
    meter.afford(HEADER_BYTES + part.len(), 0).map(|()| part.into())
}

/// The second argument, which is about to be read.
fn wanted<'a>(call: &'a NativeCall) -> &'a str {
    let wanted = call.text(1).as_str();
    call.meter().scan(wanted.len());
    wanted
}

/// The offset of the second argument in the first, from this one on.
fn find(call: &NativeCall, start: usize) -> Option<usize> {
    let rest = &call.text(0)[start..];
    let found = match call.get(1) {
        Value::Char(letter) => rest.find(letter.get()),
        _ => rest.find(wanted(call)),
    };
    call.meter().scan(found.unwrap_or(rest.len()));
    found.map(|found| start + found)
}

fn index_of(call: &mut NativeCall) -> Outcome {
    let (meter, text) = (call.meter(), call.text(0));
    let start = meter.offset_of_letter(text, clamped(meter.count_letters(text), call.int_or(2, 0)));
    // As in Rhai, not even the empty string is found at the end.
    let found = find(call, start).filter(|_| start < text.len());
    Ok(found.map_or(Value::Int(-1), |found| meter.position_of_offset(text, found).into()))
}

/// Gives the old letter, or `()` if there is none.
fn replace_letter(call: &mut NativeCall, index: i64, new: &str) -> Outcome {
    let meter = call.meter();
    let Value::Text(text) = call.get_mut(0) else { unreachable!("the receiver is a string") };
    let Some(position) = Array::position(meter.count_letters(text), index) else { return Ok(Value::Unit) };
    let bytes = meter.bytes_of(text, position..position + 1);
    let old = text[bytes.clone()].chars().next();
    meter.splice_text(text, bytes, new).map(|()| old.map_or(Value::Unit, Value::from))
}
