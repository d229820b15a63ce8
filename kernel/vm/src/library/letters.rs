//! The functions on strings that loops call most, often for one letter after another. They do what Rhai's do,
//! but read only the part that they are asked about.

use super::Cost::AsItGoes;
use super::arrays::{clamped, span_of};
use super::strings::length;
use super::{Native, NativeCall, RANGE, RANGE_INCLUSIVE, changes, reads};
use crate::Type::{Char, Int, Text};
use crate::meter::HEADER_BYTES;
use crate::value::Array;
use crate::{Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        reads("len", &[Text], AsItGoes, |call| Ok(call.meter().count_letters(call.text(0)).into())),
        reads("get$len", &[Text], AsItGoes, |call| Ok(call.meter().count_letters(call.text(0)).into())),
        reads("get", &[Text, Int], AsItGoes, |call| {
            Ok(call.meter().letter_at(call.text(0), call.int(1)).map_or(Value::Unit, Value::from))
        }),
        reads("sub_string", &[Text, Int], AsItGoes, sub_string),
        reads("sub_string", &[Text, Int, Int], AsItGoes, sub_string),
        reads("sub_string", &[Text, RANGE], AsItGoes, sub_string),
        reads("sub_string", &[Text, RANGE_INCLUSIVE], AsItGoes, sub_string),
        reads("starts_with", &[Text, Text], AsItGoes, |call| Ok(call.text(0).starts_with(wanted(call)).into())),
        reads("ends_with", &[Text, Text], AsItGoes, |call| Ok(call.text(0).ends_with(wanted(call)).into())),
        reads("contains", &[Text, Char], AsItGoes, |call| Ok(find(call, 0)?.is_some().into())),
        reads("contains", &[Text, Text], AsItGoes, |call| Ok(find(call, 0)?.is_some().into())),
        reads("index_of", &[Text, Char], AsItGoes, index_of),
        reads("index_of", &[Text, Text], AsItGoes, index_of),
        reads("index_of", &[Text, Char, Int], AsItGoes, index_of),
        reads("index_of", &[Text, Text, Int], AsItGoes, index_of),
        changes("set", &[Text, Int, Char], AsItGoes, |call| {
            let Value::Char(letter) = *call.get(2) else { unreachable!("the parameter is a character") };
            replace_letter(call, call.int(1), letter.get().encode_utf8(&mut [0; 4])).map(|_| Value::Unit)
        }),
        changes("truncate", &[Text, Int], AsItGoes, |call| {
            let (meter, wanted) = (call.meter(), length(call.int(1)));
            let Value::Text(text) = call.get_mut(0) else { unreachable!("the receiver is a string") };
            let rest = meter.offset_of_letter(text, wanted)..text.len();
            if rest.is_empty() { Ok(Value::Unit) } else { meter.splice_text(text, rest, "").map(Value::from) }
        }),
        changes("pop", &[Text], AsItGoes, |call| replace_letter(call, -1, "")),
        changes("pop", &[Text, Int], AsItGoes, pop_letters),
        changes("crop", &[Text, Int], AsItGoes, crop),
        changes("crop", &[Text, Int, Int], AsItGoes, crop),
        changes("crop", &[Text, RANGE], AsItGoes, crop),
        changes("crop", &[Text, RANGE_INCLUSIVE], AsItGoes, crop),
        reads("split", &[Text, Int], AsItGoes, split_in_two),
    ]
}

fn sub_string(call: &mut NativeCall) -> Outcome {
    let (meter, text) = (call.meter(), call.text(0));
    let part = &text[meter.bytes_of(text, span_of(call, meter.count_letters(text)))];
    meter.afford(HEADER_BYTES + part.len(), 0).map(|()| part.into())
}

fn crop(call: &mut NativeCall) -> Outcome {
    let part = sub_string(call)?;
    call.get_mut(0).set(part);
    Ok(Value::Unit)
}

fn pop_letters(call: &mut NativeCall) -> Outcome {
    let (meter, wanted) = (call.meter(), length(call.int(1)));
    let Value::Text(text) = call.get_mut(0) else { unreachable!("the receiver is a string") };
    let end = meter.offset_of_letter(text, meter.count_letters(text).saturating_sub(wanted))..text.len();
    meter.afford(HEADER_BYTES + end.len(), 0)?;
    let popped = Value::from(&text[end.clone()]);
    if end.is_empty() { Ok(popped) } else { meter.splice_text(text, end, "").map(|()| popped) }
}

fn split_in_two(call: &mut NativeCall) -> Outcome {
    let (meter, text) = (call.meter(), call.text(0));
    let count = meter.count_letters(text);
    // As in Rhai, 0 counts from the end.
    let position = if call.int(1) == 0 { count } else { clamped(count, call.int(1)) };
    let (front, back) = text.split_at(meter.offset_of_letter(text, position));
    meter.afford(2 * HEADER_BYTES + text.len(), 0)?;
    call.new_array(vec![front.into(), back.into()])
}

/// The second argument, which is about to be read.
fn wanted<'a>(call: &'a NativeCall) -> &'a str {
    let wanted = call.text(1).as_str();
    call.meter().scan(wanted.len());
    wanted
}

/// The offset of the second argument in the first, from this one on.
fn find(call: &NativeCall, start: usize) -> Outcome<Option<usize>> {
    let (meter, rest) = (call.meter(), &call.text(0)[start..]);
    let found = match call.get(1) {
        Value::Char(letter) => rest.find(letter.get()),
        _ => meter.read(call.text(1).len()).map(|()| rest.find(call.text(1).as_str()))?,
    };
    // How far it has to look is only known now.
    meter.read(found.unwrap_or(rest.len()))?;
    Ok(found.map(|found| start + found))
}

fn index_of(call: &mut NativeCall) -> Outcome {
    let (meter, text) = (call.meter(), call.text(0));
    let start = meter.offset_of_letter(text, clamped(meter.count_letters(text), call.int_or(2, 0)));
    // As in Rhai, not even the empty string is found at the end.
    let found = find(call, start)?.filter(|_| start < text.len());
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
