//! Live values by name, and the saved profile of chosen ones with their defaults.

use std::path::PathBuf;

use rekindle::extension::{Backstage, type_name};
use rekindle::{Diagnostic, Notice};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Error;

const FILE: &str = ".rekindle/profile.json";
const MOST_NAMES: usize = 1_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Profile {
    apply_on_start: bool,
    values: Vec<Chosen>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Chosen {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
}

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

pub(super) fn apply_on_start(stage: Backstage) {
    let problems = match Profile::read(stage) {
        Ok(profile) if profile.apply_on_start => profile.apply(stage),
        Ok(_) => Vec::new(),
        Err(error) => vec![error.to_string()],
    };
    for problem in problems {
        stage.notify(Notice::Problem(Diagnostic::warning(format!("a default of the profile was not set: {problem}"))));
    }
}

fn path(stage: Backstage) -> Option<PathBuf> {
    stage.root().map(|root| root.join(FILE))
}

impl Profile {
    pub fn read(stage: Backstage) -> Result<Self, Error> {
        Ok(path(stage).map(|path| crate::json::read(&path, FILE)).transpose()?.flatten().unwrap_or_default())
    }

    /// A value that does not exist just now is kept, since its pack or its world may come back.
    pub fn save(stage: Backstage, values: Value, apply_on_start: bool) -> Result<Self, Error> {
        let values: Vec<Chosen> =
            serde_json::from_value(values).map_err(|error| Error::Request(format!("`values`: {error}")))?;
        if values.len() > MOST_NAMES {
            return Err(Error::Request(format!("a profile may have {MOST_NAMES} values")));
        }
        for (name, default) in values.iter().filter_map(|it| Some((&it.name, it.default.as_ref()?))) {
            let (now, given) = (read(stage, name), type_name(&crate::json::to_script(default)));
            let wanted = now["type"].as_str().filter(|it| *it != "()").unwrap_or(given);
            if now["writable"] == false {
                return Err(Error::Request(format!("`{name}` is read-only, so it cannot have a default")));
            } else if wanted != given && (wanted, given) != ("float", "int") {
                return Err(Error::Request(format!(
                    "`{name}` has the type {wanted}, and {default} cannot be its default"
                )));
            }
        }
        let path = path(stage).ok_or_else(|| Error::Conflict("a kernel without a project has no profile".into()))?;
        let profile = Self { apply_on_start, values };
        crate::json::write(&path, &profile).map(|()| profile)
    }

    /// Sets every default that it can, and returns why it could not set the others.
    pub fn apply(&self, stage: Backstage) -> Vec<String> {
        let refusal = |it: &Chosen| set(stage, &it.name, it.default.as_ref()?).err().map(|error| error.to_string());
        self.values.iter().filter_map(refusal).collect()
    }
}
