//! Live values by name.

use rekindle::extension::{Backstage, type_name};
use serde_json::{Map, Value, json};

use crate::Error;

pub(super) const MOST_NAMES: usize = 1_000;

/// One that cannot be read has an `error` in place of its type and value.
pub(super) fn read(stage: Backstage, name: &str) -> Value {
    match stage.is_writable(name).and_then(|writable| Ok((writable, stage.value(name)?))) {
        Ok((writable, value)) => {
            json!({ "name": name, "writable": writable, "type": type_name(&value), "value": crate::json::from_script(&value) })
        }
        Err(error) => json!({ "name": name, "error": error.to_string().lines().next() }),
    }
}

pub(super) fn list(stage: Backstage, names: Option<Vec<String>>) -> Result<Vec<Value>, Error> {
    if names.as_ref().is_some_and(|names| names.len() > MOST_NAMES) {
        return Err(Error::Request(format!("ask for at most {MOST_NAMES} values at once")));
    }
    let names = names.unwrap_or_else(|| stage.values().into_iter().map(|value| value.name).collect());
    Ok(names.iter().map(|name| read(stage, name)).collect())
}

pub(super) fn set(stage: Backstage, name: &str, value: &Value) -> Result<Value, Error> {
    stage.set_value(name, crate::json::to_script(value))?;
    Ok(read(stage, name))
}

/// `value` as `name` would take it.
pub(super) fn fit(stage: Backstage, name: &str, value: &Value) -> Result<Value, Error> {
    Ok(crate::json::from_script(&stage.fit_value(name, crate::json::to_script(value))?))
}

/// Sets all of them, or none.
pub(super) fn set_all(stage: Backstage, values: &Map<String, Value>) -> Result<Vec<Value>, Error> {
    if values.len() > MOST_NAMES {
        return Err(Error::Request(format!("set at most {MOST_NAMES} values at once")));
    }
    let misfits = values.iter().filter_map(|(name, value)| fit(stage, name, value).err());
    let misfits = Vec::from_iter(misfits.map(|error| error.to_string()));
    if !misfits.is_empty() {
        return Err(Error::Request(format!("nothing was set: {}", misfits.join("; "))));
    }
    // A pack's setter can refuse a value that fits, and then those before it are put back. A store's
    // new key cannot be taken back that way, so the stores come last.
    let mut in_order = Vec::from_iter(values);
    in_order.sort_by_key(|(name, _)| name.starts_with("store/"));
    let mut replaced = Vec::new();
    for (name, value) in in_order {
        let old = stage.value(name);
        if let Err(error) = stage.set_value(name, crate::json::to_script(value)) {
            let mut stuck = Vec::new();
            for (name, old) in replaced.into_iter().rev() {
                if Result::and_then(old, |old| stage.set_value(name, old)).is_err() {
                    stuck.push(name);
                }
            }
            let state =
                if stuck.is_empty() { "nothing was set".into() } else { format!("only {} was set", stuck.join(", ")) };
            return Err(Error::Request(format!("{state}: `{name}` refused {value}: {error}")));
        }
        replaced.push((name.as_str(), old));
    }
    Ok(values.keys().map(|name| read(stage, name)).collect())
}
