//! The functions on strings and blobs whose result can be far larger than their arguments. Each pays first.

use rhai::{Blob, Dynamic, ImmutableString};

use super::{BLOB, Native, NativeCall, changes, reads};
use crate::Type::{Char, Int, Text};
use crate::meter::{HEADER_BYTES, ITEM_BYTES};
use crate::{Outcome, Value};

pub fn all() -> Vec<Native> {
    let mut all = vec![
        reads("to_chars", &[Text], |call| gather(call, call.text(0).chars(), 0)),
        reads("split", &[Text], |call| parts(call, call.text(0).split_whitespace())),
        reads("parse_json", &[Text], |call| crate::data::parse_json(call.meter(), call.text(0))),
        reads("blob", &[], blob),
        reads("blob", &[Int], blob),
        reads("blob", &[Int, Int], blob),
        // Rhai's own would be handed a copy of the blob.
        reads("len", &[BLOB], |call| Ok(call.with_blob(0, <[u8]>::len).into())),
        reads("get$len", &[BLOB], |call| Ok(call.with_blob(0, <[u8]>::len).into())),
        changes("pad", &[BLOB, Int, Int], pad_blob),
        reads("to_array", &[BLOB], |call| {
            call.with_blob(0, |bytes| gather(call, bytes.iter().map(|it| i64::from(*it)), 0))
        }),
    ];
    for piece in [Text, Char] {
        all.push(changes("pad", &[Text, Int, piece], pad));
        all.extend([Text, Char].map(|new| changes("replace", &[Text, piece, new], replace)));
        for params in [&[Text, piece][..], &[Text, piece, Int]] {
            all.push(reads("split", params, |call| parts(call, call.text(0).splitn(most(call), &*text(call, 1)))));
            all.push(reads("split_rev", params, |call| parts(call, call.text(0).rsplitn(most(call), &*text(call, 1)))));
        }
    }
    all
}

/// An argument that is a string or a character.
fn text(call: &NativeCall, index: usize) -> ImmutableString {
    match call.get(index) {
        Value::Char(letter) => letter.get().to_string().into(),
        _ => call.text(index).clone(),
    }
}

fn length(wanted: i64) -> usize {
    usize::try_from(wanted.max(0)).unwrap_or(usize::MAX)
}

/// Into how many parts a string may be split.
fn most(call: &NativeCall) -> usize {
    length(call.int_or(2, i64::MAX)).max(1)
}

fn parts<'a>(call: &NativeCall, parts: impl Iterator<Item = &'a str> + Clone) -> Outcome {
    match call.text(0).len() {
        // As in Rhai, the empty string is always one part.
        0 => call.new_array(vec![call.get(0).clone()]),
        bytes => call.meter().afford(bytes, bytes).and_then(|()| gather(call, parts, HEADER_BYTES / 2)),
    }
}

/// An array of `items`, each of which takes `more` bytes besides its place.
fn gather(call: &NativeCall, items: impl Iterator<Item: Into<Value>> + Clone, more: usize) -> Outcome {
    let (meter, each) = (call.meter(), ITEM_BYTES + more);
    let bytes = HEADER_BYTES + each * items.clone().take(meter.limits.memory / each + 1).count();
    meter.afford(bytes, bytes)?;
    Ok(Vec::from_iter(items.map(Into::into)).into())
}

fn pad(call: &mut NativeCall) -> Outcome {
    let (meter, padding, old) = (call.meter(), text(call, 2), call.text(0));
    meter.scan(old.len() + padding.len());
    let missing = length(call.int(1)).saturating_sub(old.chars().count());
    if missing == 0 {
        return Ok(Value::Unit);
    }
    let widest = padding.chars().map(char::len_utf8).max().ok_or("cannot pad with an empty string")?;
    let bytes = missing.saturating_mul(widest).saturating_add(old.len());
    meter.afford(bytes, bytes)?;
    *call.get_mut(0) = String::from_iter(old.chars().chain(padding.chars().cycle().take(missing))).into();
    Ok(Value::Unit)
}

fn replace(call: &mut NativeCall) -> Outcome {
    let (meter, whole, old, new) = (call.meter(), call.text(0), text(call, 1), text(call, 2));
    meter.scan(whole.len() + old.len());
    let found = if whole.is_empty() { 0 } else { whole.matches(&*old).count() };
    if found > 0 {
        let bytes = found.saturating_mul(new.len()).saturating_add(whole.len() - found * old.len());
        meter.afford(bytes, bytes)?;
        meter.burn(found);
        *call.get_mut(0) = whole.replace(&*old, &new).into();
    }
    Ok(Value::Unit)
}

fn blob(call: &mut NativeCall) -> Outcome {
    let bytes = length(call.int_or(0, 0));
    call.meter().afford(bytes.saturating_add(HEADER_BYTES), bytes)?;
    Ok(Dynamic::from_blob(vec![call.int_or(1, 0) as u8; bytes]).into())
}

fn pad_blob(call: &mut NativeCall) -> Outcome {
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
