//! Replacements for the array functions that compare items. Rhai's own drop a comparer's errors and
//! float results without a word, and panic if it contradicts itself or an item is NaN.

use std::cmp::Ordering;

use rhai::{Array, Dynamic, Engine, FnPtr, FuncRegistration, ImmutableString, NativeCallContext as Call};

use super::{Outcome, type_name};

pub(super) fn install(engine: &mut Engine) {
    let changing = |name: &str| FuncRegistration::new(name).with_purity(false);
    for (in_place, copying) in [("sort", "order"), ("sort_by", "order_by")] {
        changing(in_place).register_into_engine(engine, |call: Call, items: &mut Array, comparer: FnPtr| {
            sorted(&call, items, &comparer).map(|sorted| *items = sorted)
        });
        engine.register_fn(copying, |call: Call, items: &mut Array, comparer: FnPtr| sorted(&call, items, &comparer));
    }
    for (in_place, copying, descending) in [("sort", "order", false), ("sort_desc", "order_desc", true)] {
        changing(in_place).register_into_engine(engine, move |items: &mut Array| {
            by_value(items, descending).map(|sorted| *items = sorted)
        });
        engine.register_fn(copying, move |items: &mut Array| by_value(items, descending));
    }
    changing("dedup").register_into_engine(engine, |call: Call, items: &mut Array, alike: FnPtr| -> Outcome<()> {
        let mut kept = Array::new();
        for item in &*items {
            let repeats = kept.last().map(|last| alike.call_raw(&call, None, [last.clone(), item.clone()]));
            let repeats = repeats.transpose()?.map_or(Ok(false), |it| it.as_bool().map_err(|_| misfit("a bool", &it)));
            kept.extend((!repeats?).then(|| item.clone()));
        }
        *items = kept;
        Ok(())
    });
}

fn misfit(wanted: &str, result: &Dynamic) -> String {
    format!("the comparer has to return {wanted}, not {}", type_name(result))
}

/// A stable merge sort, since the standard library's cannot be given a comparer that may fail.
fn sorted(call: &Call, items: &[Dynamic], comparer: &FnPtr) -> Outcome<Array> {
    if items.len() < 2 {
        return Ok(items.to_vec());
    }
    let (front, back) = items.split_at(items.len() / 2);
    let half = |items| sorted(call, items, comparer).map(|items| items.into_iter().peekable());
    let (mut front, mut back, mut merged) = (half(front)?, half(back)?, Array::with_capacity(items.len()));
    while let (Some(earlier), Some(later)) = (front.peek(), back.peek()) {
        let result = comparer.call_raw(call, None, [later.clone(), earlier.clone()])?;
        let overtakes = result.as_int().map(|it| it < 0).or(result.as_float().map(|it| it < 0.0)).or(result.as_bool());
        let overtakes = overtakes.map_err(|_| misfit("a number or a bool", &result))?;
        merged.extend(if overtakes { back.next() } else { front.next() });
    }
    merged.extend(front.chain(back));
    Ok(merged)
}

/// What an item that needs no comparer is sorted by.
#[derive(PartialEq, PartialOrd)]
enum Key {
    Whole(i64),
    Float(f64),
    Text(ImmutableString),
}

fn key(item: &Dynamic) -> Outcome<Key> {
    match item.as_float() {
        Ok(float) if float.is_nan() => Err("NaN cannot be sorted".into()),
        Ok(float) => Ok(Key::Float(float)),
        Err(_) => (item.as_int().or(item.as_char().map(|it| it as i64)).or(item.as_bool().map(i64::from)))
            .or(item.as_unit().map(|()| 0))
            .map(Key::Whole)
            .or_else(|_| item.as_immutable_string_ref().map(|it| Key::Text(it.clone())))
            .map_err(|_| format!("sorting {} items needs a comparer, as in `sort(|a, b| …)`", type_name(item)).into()),
    }
}

fn by_value(items: &[Dynamic], descending: bool) -> Outcome<Array> {
    let [first, _, ..] = items else { return Ok(items.to_vec()) };
    if let Some(other) = items.iter().find(|it| it.type_id() != first.type_id()) {
        let (first, other) = (type_name(first), type_name(other));
        return Err(format!("sorting a mix of {first} and {other} needs a comparer, as in `sort(|a, b| …)`").into());
    }
    let mut keyed = items.iter().map(|item| Ok((key(item)?, item))).collect::<Outcome<Vec<_>>>()?;
    keyed.sort_by(|(a, _), (b, _)| {
        if descending { b.partial_cmp(a) } else { a.partial_cmp(b) }.unwrap_or(Ordering::Equal)
    });
    Ok(keyed.into_iter().map(|(_, item)| item.clone()).collect())
}
