//! The functions on arrays that call no closure. They do what Rhai's do.

use std::ops::Range;

use super::Cost::{AsItGoes, Constant};
use super::call::unshare_array;
use super::ranges::start_and_length;
use super::{Native, NativeCall, RANGE, RANGE_INCLUSIVE, changes, reads};
use crate::Type::{Any, Array as List, Int};
use crate::meter::{HEADER_BYTES, ITEM_BYTES};
use crate::value::Array;
use crate::{Meter, Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        reads("len", &[List], Constant, |call| Ok(call.array(0).len().into())),
        reads("is_empty", &[List], Constant, |call| Ok(call.array(0).is_empty().into())),
        reads("get$is_empty", &[List], Constant, |call| Ok(call.array(0).is_empty().into())),
        reads("get", &[List, Int], Constant, |call| {
            let items = call.array(0);
            Ok(items.get(clamped(items.len(), call.int(1))).cloned().unwrap_or_default())
        }),
        reads("contains", &[List, Any], AsItGoes, |call| Ok(find_equal(call, 0)?.is_some().into())),
        reads("index_of", &[List, Any], AsItGoes, index_of_value),
        reads("index_of", &[List, Any, Int], AsItGoes, index_of_value),
        reads("extract", &[List, Int], AsItGoes, extract),
        reads("extract", &[List, Int, Int], AsItGoes, extract),
        reads("extract", &[List, RANGE], AsItGoes, extract),
        reads("extract", &[List, RANGE_INCLUSIVE], AsItGoes, extract),
        changes("set", &[List, Int, Any], Constant, set),
        changes("push", &[List, Any], Constant, |call| insert(call, usize::MAX, 1)),
        changes("insert", &[List, Int, Any], AsItGoes, |call| {
            insert(call, clamped(call.array(0).len(), call.int(1)), 2)
        }),
        changes("append", &[List, List], AsItGoes, append),
        changes("pad", &[List, Int, Any], AsItGoes, pad),
        changes("pop", &[List], Constant, |call| Ok(remove(call, -1))),
        changes("shift", &[List], Constant, |call| Ok(remove(call, 0))),
        changes("remove", &[List, Int], AsItGoes, |call| Ok(remove(call, call.int(1)))),
        changes("clear", &[List], AsItGoes, |call| keep(call, 0..0).map(|_| Value::Unit)),
        changes("truncate", &[List, Int], AsItGoes, |call| keep(call, 0..at_most(call, 1)).map(|_| Value::Unit)),
        changes("chop", &[List, Int], AsItGoes, |call| {
            let length = call.array(0).len();
            keep(call, length - at_most(call, 1)..length).map(|_| Value::Unit)
        }),
        changes("reverse", &[List], AsItGoes, |call| {
            call.meter().read(call.array(0).len() * ITEM_BYTES)?;
            call.array_mut().edit(0).reverse();
            Ok(Value::Unit)
        }),
        changes("split", &[List, Int], AsItGoes, |call| cut(call, span(call))),
        changes("drain", &[List, Int, Int], AsItGoes, |call| cut(call, span(call))),
        changes("drain", &[List, RANGE], AsItGoes, |call| cut(call, span(call))),
        changes("drain", &[List, RANGE_INCLUSIVE], AsItGoes, |call| cut(call, span(call))),
        changes("retain", &[List, Int, Int], AsItGoes, retain),
        changes("retain", &[List, RANGE], AsItGoes, retain),
        changes("retain", &[List, RANGE_INCLUSIVE], AsItGoes, retain),
        changes("splice", &[List, Int, Int, List], AsItGoes, splice),
        changes("splice", &[List, RANGE, List], AsItGoes, splice),
        changes("splice", &[List, RANGE_INCLUSIVE, List], AsItGoes, splice),
    ]
}

/// The position that an index means, where one that is out of bounds means the nearer end.
pub fn clamped(length: usize, index: i64) -> usize {
    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX).min(length);
    if index < 0 { length - distance } else { distance }
}

/// An argument as a number of the receiver's items.
fn at_most(call: &NativeCall, index: usize) -> usize {
    clamped(call.array(0).len(), call.int(index).max(0))
}

fn span(call: &NativeCall) -> Range<usize> {
    span_of(call, call.array(0).len())
}

/// Those of so many items that the arguments after the receiver mean: a start and perhaps a length, or a range.
pub fn span_of(call: &NativeCall, length: usize) -> Range<usize> {
    let (start, wanted) = start_and_length(call);
    // As in Rhai, a range that includes its end has at least one item.
    let wanted = if RANGE_INCLUSIVE.accepts(call.get(1)) { wanted.max(1) } else { wanted };
    let start = clamped(length, start);
    start..start + clamped(length - start, wanted.max(0))
}

/// Counts the moving of the items from this position on.
fn count_moves(call: &NativeCall, position: usize) {
    call.meter().scan(call.array(0).len().saturating_sub(position) * ITEM_BYTES);
}

/// The same for a change at this position, which moves nothing if that is the first.
fn count_moves_inside(call: &NativeCall, position: usize) {
    if position > 0 {
        count_moves(call, position);
    }
}

fn find_equal(call: &mut NativeCall, start: usize) -> Outcome<Option<usize>> {
    let (items, wanted) = (call.array(0).clone(), call.get(1).copy());
    for (position, item) in items.iter().enumerate().skip(start) {
        let is_it = match (item, &wanted) {
            (Value::Int(item), Value::Int(wanted)) => item == wanted,
            _ => call.machine.are_equal(call.file, item, &wanted)?,
        };
        if is_it {
            call.meter().burn(position / 8);
            return Ok(Some(position));
        }
    }
    call.meter().burn(items.len() / 8);
    Ok(None)
}

pub fn index_of_value(call: &mut NativeCall) -> Outcome {
    let start = clamped(call.array(0).len(), call.int_or(2, 0));
    Ok(find_equal(call, start)?.map_or(Value::Int(-1), Value::from))
}

fn extract(call: &mut NativeCall) -> Outcome {
    call.array_of(call.array(0)[span(call)].iter().cloned())
}

fn set(call: &mut NativeCall) -> Outcome {
    let (position, item) = (clamped(call.array(0).len(), call.int(1)), call.take_part(2)?);
    if position < call.array(0).len() {
        call.array_mut().item_mut(position, item.depth()).set(item);
    }
    Ok(Value::Unit)
}

fn insert(call: &mut NativeCall, position: usize, argument: usize) -> Outcome {
    let (position, item) = (position.min(call.array(0).len()), call.take_part(argument)?);
    count_moves_inside(call, position);
    call.meter().spend(ITEM_BYTES);
    call.array_mut().insert(position, item);
    Ok(Value::Unit)
}

fn append(call: &mut NativeCall) -> Outcome {
    let (meter, levels, more) = (call.meter(), call.receiver.levels, call.take(1));
    if let (Value::Array(items), Value::Array(more)) = (call.get_mut(0), &more) {
        append_items(meter, items, more, levels)?;
    }
    Ok(Value::Unit)
}

/// `items += more`, where `items` is this many levels inside a variable.
pub fn append_items(meter: &Meter, items: &mut Array, more: &Array, levels: usize) -> Outcome<()> {
    meter.check_depth(&Value::Array(more.clone()), levels)?;
    meter.afford(more.len() * ITEM_BYTES, (items.len() + more.len()) * ITEM_BYTES)?;
    unshare_array(meter, items);
    match &**more {
        [only] => items.push(only.copy()),
        _ => items.splice(items.len()..items.len(), more.iter().cloned(), more.extent().depth().saturating_sub(1)),
    }
    Ok(())
}

fn pad(call: &mut NativeCall) -> Outcome {
    let (length, wanted) = (call.array(0).len(), usize::try_from(call.int(1).max(0)).unwrap_or(usize::MAX));
    if wanted > length {
        call.meter().afford((wanted - length).saturating_mul(ITEM_BYTES), wanted.saturating_mul(ITEM_BYTES))?;
        let item = call.take_part(2)?;
        let depth = item.depth();
        call.array_mut().splice(length..length, std::iter::repeat_n(item, wanted - length), depth);
    }
    Ok(Value::Unit)
}

fn remove(call: &mut NativeCall, index: i64) -> Value {
    let Some(position) = Array::position(call.array(0).len(), index) else { return Value::Unit };
    count_moves_inside(call, position);
    call.array_mut().remove(position)
}

/// Takes these items out, and gives them as an array.
fn cut(call: &mut NativeCall, span: Range<usize>) -> Outcome {
    count_moves_inside(call, span.start);
    call.meter().afford(HEADER_BYTES + span.len() * ITEM_BYTES, 0)?;
    Ok(call.array_mut().cut(span).into())
}

/// Takes all other items out, and gives those.
fn keep(call: &mut NativeCall, span: Range<usize>) -> Outcome<Vec<Value>> {
    let length = call.array(0).len();
    call.meter().read((length - span.len()) * ITEM_BYTES)?;
    let items = call.array_mut();
    let (mut after, mut removed) = (items.cut(span.end..length), items.cut(0..span.start));
    removed.append(&mut after);
    Ok(removed)
}

fn retain(call: &mut NativeCall) -> Outcome {
    let span = span(call);
    // As in Rhai, to keep nothing keeps everything.
    let removed = if span.is_empty() { Vec::new() } else { keep(call, span)? };
    call.new_array(removed)
}

fn splice(call: &mut NativeCall) -> Outcome {
    let (span, last) = (span(call), call.count - 1);
    call.meter().check_depth(call.get(last), call.receiver.levels)?;
    let (more, length) = (call.array(last).clone(), call.array(0).len());
    call.meter().afford(more.len() * ITEM_BYTES, (length + more.len()) * ITEM_BYTES)?;
    count_moves(call, span.start);
    call.array_mut().splice(span, more.iter().cloned(), more.extent().depth().saturating_sub(1));
    Ok(Value::Unit)
}
