//! The functions that compare an array's items with one another. Unlike Rhai's, they are stable, take
//! a float from a comparer, report its errors, and cannot panic if it contradicts itself.

use std::cmp::Ordering;

use super::Cost::AsItGoes;
use super::callbacks::Visitor;
use super::{Native, NativeCall, changes, reads};
use crate::Type::{Array as List, Closure, Text};
use crate::fault::STEPS_A_FAULT;
use crate::value::Array;
use crate::{FaultKind, Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        changes("sort", &[List], AsItGoes, |call| in_place(call, |call| by_value(call, false))),
        changes("sort_desc", &[List], AsItGoes, |call| in_place(call, |call| by_value(call, true))),
        changes("sort", &[List, Closure], AsItGoes, |call| in_place(call, by_comparer)),
        changes("sort", &[List, Text], AsItGoes, |call| in_place(call, by_comparer)),
        changes("sort_by", &[List, Closure], AsItGoes, |call| in_place(call, by_comparer)),
        reads("order", &[List], AsItGoes, |call| by_value(call, false)),
        reads("order_desc", &[List], AsItGoes, |call| by_value(call, true)),
        reads("order", &[List, Closure], AsItGoes, by_comparer),
        reads("order_by", &[List, Closure], AsItGoes, by_comparer),
        changes("dedup", &[List], AsItGoes, |call| in_place(call, without_equal_neighbours)),
        changes("dedup", &[List, Closure], AsItGoes, |call| in_place(call, without_alike_neighbours)),
        changes("dedup", &[List, Text], AsItGoes, |call| in_place(call, without_alike_neighbours)),
    ]
}

/// If `make` fails, the array is as it was.
fn in_place(call: &mut NativeCall, make: fn(&mut NativeCall) -> Outcome) -> Outcome {
    let (tag, mut made) = (call.array(0).extent().tag, make(call)?);
    if let Value::Array(items) = &mut made {
        items.set_tag(tag);
    }
    call.get_mut(0).set(made);
    Ok(Value::Unit)
}

fn misfit(wanted: &str, result: &Value) -> String {
    format!("the comparer has to return {wanted}, not {}", result.type_name())
}

fn by_comparer(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        let items = call.array(0).clone();
        // A comparer may sort too. So the room for the result is taken first, where a measurement sees it.
        let room = call.array_of(std::iter::repeat_n(Value::Unit, items.len()))?;
        call.machine.at_mut(visitor.result).set(room);
        call.machine.mind_budgets()?;
        let mut order: Vec<usize> = (0..items.len()).collect();
        merge_sort(call, visitor, &items, &mut order, &mut Vec::new())?;
        let mut sorted = call.machine.at_mut(visitor.result).take();
        if let Value::Array(sorted) = &mut sorted {
            let places = sorted.edit(items.extent().depth().saturating_sub(1));
            places.iter_mut().zip(order).for_each(|(place, position)| place.set(items[position].copy()));
        }
        Ok(sorted)
    })
}

/// The standard library's sort cannot be given a comparer that may fail.
fn merge_sort(
    call: &mut NativeCall,
    visitor: &Visitor,
    items: &Array,
    order: &mut [usize],
    front: &mut Vec<usize>,
) -> Outcome<()> {
    if order.len() < 2 {
        return Ok(());
    }
    let middle = order.len() / 2;
    merge_sort(call, visitor, items, &mut order[..middle], front)?;
    merge_sort(call, visitor, items, &mut order[middle..], front)?;
    front.clear();
    front.extend_from_slice(&order[..middle]);
    let (mut earlier, mut later) = (0, middle);
    while earlier < middle && later < order.len() {
        let overtakes = match call.call_with_pair(visitor, &items[order[later]], &items[front[earlier]])? {
            Value::Int(number) => number < 0,
            Value::Float(number) => number.get() < 0.0,
            other => other.as_bool().ok_or_else(|| misfit("a number or a bool", &other))?,
        };
        order[earlier + later - middle] = if overtakes { order[later] } else { front[earlier] };
        later += usize::from(overtakes);
        earlier += usize::from(!overtakes);
    }
    order[earlier + later - middle..later].copy_from_slice(&front[earlier..]);
    Ok(())
}

fn by_value(call: &mut NativeCall, descending: bool) -> Outcome {
    let (meter, count) = (call.meter(), call.array(0).len());
    let rounds = count.max(1).ilog2() as usize;
    meter.work(count + count.saturating_mul(rounds) / 4)?;
    let mut items = Vec::from_iter(call.array(0).iter().map(|item| item.untagged().unwrap_or_else(|| item.copy())));
    if let [first, _, ..] = &items[..] {
        let needs_comparer = |what: &str| format!("sorting {what} needs a comparer, as in `sort(|a, b| …)`");
        if let Some(other) = items.iter().find(|item| item.type_name() != first.type_name()) {
            return Err(needs_comparer(&format!("a mix of {} and {}", first.type_name(), other.type_name())).into());
        } else if first.as_vector().is_some() || !first.is_plain() && first.as_text().is_none() {
            return Err(needs_comparer(&format!("{} items", first.type_name())).into());
        } else if items.iter().any(|item| item.as_number().is_some_and(f64::is_nan)) {
            return Err("NaN cannot be sorted".into());
        }
    }
    if items.first().is_some_and(|first| first.as_text().is_some()) {
        // A string takes longer to compare, and the more so the longer it is.
        let bytes = items.iter().filter_map(Value::as_text).map(|text| text.len()).fold(0, usize::saturating_add);
        meter.scan(bytes.saturating_mul(rounds));
        meter.work(count.saturating_mul(rounds))?;
    }
    items.sort_by(|one, other| if descending { natural_order(other, one) } else { natural_order(one, other) });
    call.new_array(items)
}

fn natural_order(one: &Value, other: &Value) -> Ordering {
    match (one, other) {
        (Value::Int(one), Value::Int(other)) => one.cmp(other),
        (Value::Float(one), Value::Float(other)) => one.get().partial_cmp(&other.get()).unwrap_or(Ordering::Equal),
        (Value::Text(one), Value::Text(other)) if !one.ptr_eq(other) => one.cmp(other),
        (Value::Char(one), Value::Char(other)) => one.get().cmp(&other.get()),
        _ => one.as_bool().cmp(&other.as_bool()),
    }
}

fn without_repeats(
    call: &mut NativeCall,
    mut repeats: impl FnMut(&mut NativeCall, &Value, &Value) -> Outcome<bool>,
) -> Outcome {
    // No measurement would see the kept items while a closure runs, so they are only marked until the end.
    let (items, mut marks, mut last) = (call.array(0).clone(), Vec::new(), None);
    for item in items.iter() {
        let is_kept = !last.map_or(Ok(false), |last| repeats(call, last, item))?;
        last = if is_kept { Some(item) } else { last };
        marks.push(is_kept);
    }
    call.new_array(items.iter().zip(marks).filter(|(_, is_kept)| *is_kept).map(|(item, _)| item.clone()).collect())
}

/// As in Rhai, two values that cannot be compared both stay.
fn without_equal_neighbours(call: &mut NativeCall) -> Outcome {
    without_repeats(call, |call, last, item| match call.machine.are_equal(call.file, last, item) {
        Err(fault) if fault.kind() != FaultKind::Stopped => call.meter().work(STEPS_A_FAULT).map(|()| false),
        compared => compared,
    })
}

fn without_alike_neighbours(call: &mut NativeCall) -> Outcome {
    call.with_visitor(1, |call, visitor| {
        without_repeats(call, |call, last, item| {
            let result = call.call_with_pair(visitor, last, item)?;
            Ok(result.as_bool().ok_or_else(|| misfit("a bool", &result))?)
        })
    })
}
