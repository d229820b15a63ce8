//! Making blobs, and reading a part of one. They do what Rhai's do, which would be handed a copy of the whole.

use std::ops::Range;

use rhai::{Blob, Dynamic};

use super::Cost::{AsItGoes, Constant, Reads};
use super::arrays::{clamped, span_of};
use super::strings::{gather, length};
use super::{BLOB, Native, NativeCall, RANGE, RANGE_INCLUSIVE, changes, reads};
use crate::Type::Int;
use crate::meter::HEADER_BYTES;
use crate::{Outcome, Value};

type Parse = fn([u8; 8]) -> Value;

const PARSERS: [(&str, Parse); 4] = [
    ("parse_le_int", |bytes| i64::from_le_bytes(bytes).into()),
    ("parse_be_int", |bytes| i64::from_be_bytes(bytes).into()),
    ("parse_le_float", |bytes| f64::from_le_bytes(bytes).into()),
    ("parse_be_float", |bytes| f64::from_be_bytes(bytes).into()),
];

pub fn all() -> Vec<Native> {
    let mut all = vec![
        reads("blob", &[], Constant, blob),
        reads("blob", &[Int], AsItGoes, blob),
        reads("blob", &[Int, Int], AsItGoes, blob),
        changes("pad", &[BLOB, Int, Int], AsItGoes, pad),
        reads("to_array", &[BLOB], AsItGoes, |call| {
            call.with_blob(0, |bytes| gather(call, bytes.iter().map(|it| i64::from(*it)), 0))
        }),
        reads("get", &[BLOB, Int], Constant, |call| {
            let byte = call.with_blob(0, |bytes| bytes.get(clamped(bytes.len(), call.int(1))).copied());
            Ok(Value::Int(byte.unwrap_or(0).into()))
        }),
        reads("contains", &[BLOB, Int], Reads, |call| {
            Ok(call.with_blob(0, |bytes| bytes.contains(&(call.int(1) as u8))).into())
        }),
        reads("extract", &[BLOB, Int], AsItGoes, extract),
    ];
    for getter in ["", "get$"] {
        all.push(reads(&format!("{getter}len"), &[BLOB], Constant, |call| Ok(call.with_blob(0, <[u8]>::len).into())));
        let is_empty = |call: &mut NativeCall| Ok(call.with_blob(0, <[u8]>::is_empty).into());
        all.push(reads(&format!("{getter}is_empty"), &[BLOB], Constant, is_empty));
    }
    for params in [&[BLOB, Int, Int][..], &[BLOB, RANGE], &[BLOB, RANGE_INCLUSIVE]] {
        all.push(reads("extract", params, AsItGoes, extract));
        all.extend(PARSERS.map(|(name, parse)| reads(name, params, Constant, move |call| Ok(parse(word(call))))));
    }
    all
}

fn span(call: &NativeCall) -> Range<usize> {
    span_of(call, call.with_blob(0, <[u8]>::len))
}

/// The first eight of the bytes that the arguments mean, with zeros for those that are lacking.
fn word(call: &NativeCall) -> [u8; 8] {
    let span = span(call);
    call.with_blob(0, |bytes| std::array::from_fn(|index| bytes[span.clone()].get(index).copied().unwrap_or(0)))
}

fn extract(call: &mut NativeCall) -> Outcome {
    let span = span(call);
    call.meter().afford(HEADER_BYTES + span.len(), 0)?;
    Ok(Dynamic::from_blob(call.with_blob(0, |bytes| bytes[span].to_vec())).into())
}

fn blob(call: &mut NativeCall) -> Outcome {
    let bytes = length(call.int_or(0, 0));
    call.meter().afford(bytes.saturating_add(HEADER_BYTES), bytes)?;
    Ok(Dynamic::from_blob(vec![call.int_or(1, 0) as u8; bytes]).into())
}

fn pad(call: &mut NativeCall) -> Outcome {
    let (meter, wanted, byte) = (call.meter(), length(call.int(1)), call.int(2) as u8);
    let missing = wanted.saturating_sub(call.with_blob(0, <[u8]>::len));
    meter.afford(missing, wanted)?;
    super::unshare(meter, call.get_mut(0));
    if let Value::Foreign(foreign) = call.get_mut(0)
        && let Some(mut bytes) = foreign.get_mut().write_lock::<Blob>()
    {
        bytes.extend(std::iter::repeat_n(byte, missing));
    }
    Ok(Value::Unit)
}
