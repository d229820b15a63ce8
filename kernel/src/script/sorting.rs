//! Replacements for the array functions that take a comparer. Rhai's own drop its errors and its
//! float results without a word, and panic if it contradicts itself.

use rhai::{Array, Dynamic, Engine, FnPtr, FuncRegistration, NativeCallContext as Call};

use super::{Outcome, type_name};

pub(super) fn install(engine: &mut Engine) {
    let changing = |name: &str| FuncRegistration::new(name).with_purity(false);
    for (in_place, copying) in [("sort", "order"), ("sort_by", "order_by")] {
        changing(in_place).register_into_engine(engine, |call: Call, items: &mut Array, comparer: FnPtr| {
            sorted(&call, items, &comparer).map(|sorted| *items = sorted)
        });
        engine.register_fn(copying, |call: Call, items: &mut Array, comparer: FnPtr| sorted(&call, items, &comparer));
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
