//! `#[serde(alias)]`, which no schema tells of. Serde gives it away when a field is there twice.

use rekindle_vm::{Key, Map, Value};

use super::check::Stray;

/// `fields` with the first stray key that is an alias under its real name, if there is one.
/// `complaint` gives what serde has against some fields.
pub(super) fn with_one_resolved(
    fields: &Map,
    strays: &[Stray],
    complaint: impl Fn(&Map) -> Option<String>,
) -> Option<Map> {
    for Stray { map, key, absent } in strays {
        for name in absent {
            let mut real = Key::new(name);
            real.written_at = key.written_at;
            let with_real_name = |keeps_alias: bool| {
                let edit = |map: &mut Map| {
                    let value = if keeps_alias { map.get(key.text()).cloned() } else { map.remove(key.text()) };
                    map.insert(&real, value.unwrap_or_default());
                };
                edited(&fields.clone().into(), *map, &edit).and_then(|value| value.as_map().cloned())
            };
            let twice = format!("duplicate field `{name}`");
            if complaint(&with_real_name(true)?).is_some_and(|why| why.contains(&twice)) {
                return with_real_name(false);
            }
        }
    }
    None
}

/// `value` with an edit to the map at `address`. `None` if that is not in it.
fn edited(value: &Value, address: usize, edit: &dyn Fn(&mut Map)) -> Option<Value> {
    let first_in =
        |parts: &[Value]| parts.iter().enumerate().find_map(|(at, part)| Some((at, edited(part, address, edit)?)));
    match value {
        Value::Map(map) => {
            let mut copy = map.clone();
            if map.address() == address {
                edit(&mut copy);
            } else {
                let (at, part) = first_in(map.values())?;
                let depth = part.depth();
                copy.edit(depth)[at] = part;
            }
            Some(copy.into())
        }
        Value::Array(items) => {
            let (at, part) = first_in(items)?;
            let (mut copy, depth) = (items.clone(), part.depth());
            copy.edit(depth)[at] = part;
            Some(Value::Array(copy))
        }
        _ => None,
    }
}
