//! The functions on strings whose result can be far larger than their arguments. Each pays first.

use rhai::ImmutableString;

use super::Cost::{AsItGoes, Reads};
use super::{Native, NativeCall, changes, reads};
use crate::Type::{Char, Int, Text};
use crate::meter::{HEADER_BYTES, ITEM_BYTES};
use crate::{Outcome, Value};

/// Of finding a part of a string, and making a string of it.
const STEPS_A_PART: usize = 4;
/// Of finding a match, which happens twice.
const STEPS_A_MATCH: usize = 2;

pub fn all() -> Vec<Native> {
    let mut all = vec![
        reads("to_chars", &[Text], Reads, |call| gather(call, call.text(0).chars(), 0)),
        reads("split", &[Text], AsItGoes, |call| {
            // It asks about each letter, and twice.
            call.meter().work(call.text(0).len() / 4)?;
            parts(call, call.text(0).split_whitespace())
        }),
        reads("parse_json", &[Text], Reads, |call| crate::data::parse_json(call.meter(), call.text(0))),
    ];
    for piece in [Text, Char] {
        all.push(changes("pad", &[Text, Int, piece], AsItGoes, pad));
        all.push(changes("remove", &[Text, piece], Reads, |call| replace(call, "")));
        for new in [Text, Char] {
            all.push(changes("replace", &[Text, piece, new], Reads, |call| replace(call, &text(call, 2))));
        }
        for params in [&[Text, piece][..], &[Text, piece, Int]] {
            let split = |call: &mut NativeCall| parts(call, call.text(0).splitn(most(call), &*text(call, 1)));
            let split_rev = |call: &mut NativeCall| parts(call, call.text(0).rsplitn(most(call), &*text(call, 1)));
            all.extend([reads("split", params, Reads, split), reads("split_rev", params, Reads, split_rev)]);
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

pub fn length(wanted: i64) -> usize {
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
pub fn gather(call: &NativeCall, items: impl Iterator<Item: Into<Value>> + Clone, more: usize) -> Outcome {
    let (meter, each, mut count) = (call.meter(), ITEM_BYTES + more, 0);
    for _ in items.clone().take(meter.limits.memory / each + 1) {
        meter.work(if more == 0 { 0 } else { STEPS_A_PART })?;
        count += 1;
    }
    meter.afford(HEADER_BYTES + each * count, HEADER_BYTES + each * count)?;
    let mut gathered = Vec::with_capacity(count);
    gathered.extend(items.map(Into::into));
    Ok(gathered.into())
}

fn pad(call: &mut NativeCall) -> Outcome {
    let (meter, padding) = (call.meter(), text(call, 2));
    let missing = length(call.int(1)).saturating_sub(meter.count_letters(call.text(0)));
    if missing == 0 {
        return Ok(Value::Unit);
    } else if padding.is_empty() {
        return Err("cannot pad with an empty string".into());
    }
    let (old, letters) = (call.text(0), meter.count_letters(&padding));
    let (times, rest) = (missing / letters, &padding[..meter.offset_of_letter(&padding, missing % letters)]);
    let bytes = times.saturating_mul(padding.len()).saturating_add(old.len() + rest.len());
    meter.afford(bytes, bytes)?;
    let mut padded = String::with_capacity(bytes);
    padded.extend([old.as_str(), &padding.repeat(times), rest]);
    *call.get_mut(0) = padded.into();
    Ok(Value::Unit)
}

fn replace(call: &mut NativeCall, new: &str) -> Outcome {
    let (meter, whole, old, mut found) = (call.meter(), call.text(0), text(call, 1), 0_usize);
    for _ in whole.matches(&*old) {
        meter.work(STEPS_A_MATCH)?;
        found += 1;
    }
    if found == 0 || whole.is_empty() {
        return Ok(Value::Unit);
    }
    let bytes = found.saturating_mul(new.len()).saturating_add(whole.len() - found * old.len());
    meter.afford(bytes, bytes)?;
    let mut replaced = String::with_capacity(bytes);
    for (index, part) in whole.split(&*old).enumerate() {
        replaced.extend([if index == 0 { "" } else { new }, part]);
    }
    *call.get_mut(0) = replaced.into();
    Ok(Value::Unit)
}
