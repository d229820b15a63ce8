//! The functions on maps that call no closure. They do what Rhai's do.

use super::call::unshare_map;
use super::{Native, NativeCall, changes, reads};
use crate::Type::{Any, Map as Table, Text};
use crate::machine::Machine;
use crate::meter::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES};
use crate::value::{Key, Map};
use crate::{Meter, Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        reads("len", &[Table], |call| Ok(call.map(0).len().into())),
        reads("is_empty", &[Table], |call| Ok(call.map(0).is_empty().into())),
        reads("contains", &[Table, Text], |call| Ok(call.map(0).contains(name(call)).into())),
        reads("get", &[Table, Text], |call| Ok(call.map(0).get(name(call)).cloned().unwrap_or_default())),
        reads("keys", &[Table], |call| {
            call.new_array(call.map(0).iter().map(|(key, _)| key.text().clone().into()).collect())
        }),
        reads("values", &[Table], |call| call.new_array(call.map(0).iter().map(|(_, value)| value.clone()).collect())),
        reads("to_map", &[Table], |call| Ok(call.get(0).clone())),
        reads("to_json", &[Table], to_json),
        changes("set", &[Table, Text, Any], |call| {
            let (meter, key, value) = (call.meter(), Key::new(name(call).clone()), call.take_part(2)?);
            insert(meter, call.map_mut(), &key, value);
            Ok(Value::Unit)
        }),
        changes("remove", &[Table, Text], |call| {
            let name = name(call).clone();
            Ok(call.map(0).contains(&name).then(|| call.map_mut().remove(&name)).flatten().unwrap_or_default())
        }),
        changes("clear", &[Table], |call| {
            call.get_mut(0).set(Map::new().into());
            Ok(Value::Unit)
        }),
        changes("mixin", &[Table, Table], |call| {
            let (more, mut map) = (call.map(1).clone(), call.take(0));
            let merged = if let Value::Map(map) = &mut map {
                merge(call.machine, map, &more, call.receiver.levels)
            } else {
                Ok(())
            };
            call.get_mut(0).set(map);
            merged.map(Value::from)
        }),
        changes("fill_with", &[Table, Table], fill_with),
    ]
}

/// The second argument, which is about to be hashed.
fn name<'a>(call: &'a NativeCall) -> &'a rhai::ImmutableString {
    call.meter().scan(call.text(1).len());
    call.text(1)
}

/// `map[key] = value`, whose depth has been checked.
pub fn insert(meter: &Meter, map: &mut Map, key: &Key, value: Value) {
    unshare_map(meter, map);
    let (length, has_own_keys) = (map.len(), map.keys().is_unique());
    map.insert(key, value);
    if map.len() > length {
        meter.spend(ITEM_BYTES + KEY_BYTES);
        meter.spend_on_a_copy(if has_own_keys { 0 } else { HEADER_BYTES + length * KEY_BYTES });
    }
}

/// `map += more`, where `map` is this many levels inside a variable.
pub fn merge(machine: &Machine, map: &mut Map, more: &Map, levels: usize) -> Outcome<()> {
    let meter = machine.meter;
    meter.check_depth(&more.clone().into(), levels)?;
    meter.afford(more.len() * (ITEM_BYTES + KEY_BYTES), (map.len() + more.len()) * ITEM_BYTES)?;
    for (key, value) in more.keys().in_order_of_arrival().iter().zip(more.values()) {
        insert(meter, map, key, value.clone());
        // In `defaults + #{ price: "x" }`, the mistake is to be shown on the right.
        if machine.is_loading() {
            map.note_written_at(key);
        }
    }
    Ok(())
}

fn fill_with(call: &mut NativeCall) -> Outcome {
    let (meter, more) = (call.meter(), call.map(1).clone());
    meter.check_depth(call.get(1), call.receiver.levels)?;
    meter.burn(more.len());
    for (key, value) in more.keys().in_order_of_arrival().iter().zip(more.values()) {
        if call.map(0).keys().find_key(key).is_none() {
            insert(meter, call.map_mut(), key, value.clone());
        }
    }
    Ok(Value::Unit)
}

fn to_json(call: &mut NativeCall) -> Outcome {
    /// A closure has no JSON, so its name stands for it.
    fn without_code(value: &Value) -> rhai::Dynamic {
        match value {
            Value::Closure(closure) => closure.name().into(),
            Value::Array(items) => rhai::Dynamic::from_array(items.iter().map(without_code).collect()),
            Value::Map(map) => {
                rhai::Dynamic::from_map(map.iter().map(|(key, it)| (key.text().into(), without_code(it))).collect())
            }
            other => other.without_vectors().to_dynamic(),
        }
    }
    call.meter().check_size(call.get(0))?;
    let json = serde_json::to_string(&without_code(call.get(0))).map_err(|error| error.to_string())?;
    call.meter().afford(HEADER_BYTES + json.len(), json.len())?;
    Ok(json.into())
}
