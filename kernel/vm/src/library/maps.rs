//! The functions on maps that call no closure. They do what Rhai's do.

use super::Cost::{AsItGoes, Constant, Scans, Walks};
use super::call::unshare_map;
use super::json::to_json;
use super::{Native, NativeCall, changes, reads};
use crate::Type::{Any, Map as Table, Text};
use crate::machine::Machine;
use crate::meter::{HEADER_BYTES, ITEM_BYTES, KEY_BYTES};
use crate::value::{Key, Map};
use crate::{Meter, Outcome, Value};

pub fn all() -> Vec<Native> {
    vec![
        reads("len", &[Table], Constant, |call| Ok(call.map(0).len().into())),
        reads("is_empty", &[Table], Constant, |call| Ok(call.map(0).is_empty().into())),
        reads("contains", &[Table, Text], Scans, |call| Ok(call.map(0).contains(call.text(1)).into())),
        reads("get", &[Table, Text], Scans, |call| Ok(call.map(0).get(call.text(1)).cloned().unwrap_or_default())),
        reads("keys", &[Table], AsItGoes, |call| {
            call.meter().sort(call.map(0).keys())?;
            call.array_of(call.map(0).iter().map(|(key, _)| key.text().clone().into()))
        }),
        reads("values", &[Table], AsItGoes, |call| {
            call.meter().sort(call.map(0).keys())?;
            call.array_of(call.map(0).iter().map(|(_, value)| value.clone()))
        }),
        reads("to_map", &[Table], Constant, |call| Ok(call.get(0).clone())),
        reads("to_json", &[Table], Walks, to_json),
        changes("set", &[Table, Text, Any], AsItGoes, |call| {
            call.meter().scan(call.text(1).len());
            let (meter, key, value) = (call.meter(), Key::new(call.text(1).clone()), call.take_part(2)?);
            insert(meter, call.map_mut(), &key, value);
            Ok(Value::Unit)
        }),
        changes("remove", &[Table, Text], Scans, |call| {
            let name = call.text(1).clone();
            if !call.map(0).contains(&name) {
                return Ok(Value::Unit);
            }
            let (meter, map) = (call.meter(), call.map_mut());
            meter.spend_on_a_copy(if map.keys().is_unique() { 0 } else { map.len() * KEY_BYTES });
            Ok(map.remove(&name).unwrap_or_default())
        }),
        changes("clear", &[Table], Constant, |call| {
            call.get_mut(0).set(Map::new().into());
            Ok(Value::Unit)
        }),
        changes("mixin", &[Table, Table], AsItGoes, |call| {
            let (more, mut map) = (call.map(1).clone(), call.take(0));
            let merged = if let Value::Map(map) = &mut map {
                merge(call.machine, map, &more, call.receiver.levels)
            } else {
                Ok(())
            };
            call.get_mut(0).set(map);
            merged.map(Value::from)
        }),
        changes("fill_with", &[Table, Table], AsItGoes, fill_with),
    ]
}

/// Pays for looking up each of these keys in another map.
fn look_up_all(meter: &Meter, map: &Map) -> Outcome<()> {
    meter.scan(map.keys().text_bytes());
    meter.work(2 * map.len())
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
    look_up_all(meter, more)?;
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
    look_up_all(meter, &more)?;
    for (key, value) in more.keys().in_order_of_arrival().iter().zip(more.values()) {
        if call.map(0).keys().find_key(key).is_none() {
            insert(meter, call.map_mut(), key, value.clone());
        }
    }
    Ok(Value::Unit)
}
