//! The saved profile: the live values that are watched, with their defaults.

use std::fs::File;
use std::path::PathBuf;

use rekindle::extension::Backstage;
use rekindle::{Diagnostic, Notice};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::values::{self, MOST_NAMES};
use crate::Error;

const FILE: &str = ".rekindle/profile.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Profile {
    apply_on_start: bool,
    values: Vec<Watched>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Watched {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
}

/// See `Request::EditProfile`.
pub(super) struct Edit {
    pub watch: Vec<String>,
    pub remove: Vec<String>,
    pub defaults: Map<String, Value>,
    pub apply_on_start: Option<bool>,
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

impl Profile {
    pub fn read(stage: Backstage) -> Result<Self, Error> {
        let Some(root) = stage.root() else { return Ok(Self::default()) };
        Ok(crate::json::read(&root.join(FILE), FILE)?.unwrap_or_default())
    }

    pub fn replace(stage: Backstage, values: Value, apply_on_start: bool) -> Result<Self, Error> {
        let mut values: Vec<Watched> =
            serde_json::from_value(values).map_err(|error| Error::Request(format!("`values`: {error}")))?;
        check_size(values.len())?;
        for watched in &mut values {
            watched.default = fit_default(stage, &watched.name, watched.default.take())?;
        }
        let _lock = lock(stage)?;
        Self { apply_on_start, values }.write(stage)
    }

    /// Changes what the file holds now, which another client, host or person may have written.
    pub fn edit(stage: Backstage, edit: Edit) -> Result<Self, Error> {
        check_size(edit.watch.len().max(edit.remove.len()).max(edit.defaults.len()))?;
        let mut defaults = Vec::new();
        for (name, default) in edit.defaults {
            defaults.push((fit_default(stage, &name, Some(default))?, name));
        }
        let _lock = lock(stage)?;
        let mut profile = Self::read(stage)?;
        profile.values.retain(|watched| !edit.remove.contains(&watched.name));
        for name in edit.watch {
            profile.watch(&name);
        }
        for (default, name) in defaults {
            if default.is_some() {
                profile.watch(&name);
            }
            // A file that was written by hand may have the name twice.
            for watched in profile.values.iter_mut().filter(|watched| watched.name == name) {
                watched.default.clone_from(&default);
            }
        }
        profile.apply_on_start = edit.apply_on_start.unwrap_or(profile.apply_on_start);
        check_size(profile.values.len())?;
        profile.write(stage)
    }

    /// Sets every default that it can, and returns why it could not set the others.
    pub fn apply(&self, stage: Backstage) -> Vec<String> {
        let refusal =
            |it: &Watched| values::set(stage, &it.name, it.default.as_ref()?).err().map(|error| error.to_string());
        self.values.iter().filter_map(refusal).collect()
    }

    fn watch(&mut self, name: &str) {
        if !self.values.iter().any(|watched| watched.name == name) {
            self.values.push(Watched { name: name.to_owned(), default: None });
        }
    }

    fn write(self, stage: Backstage) -> Result<Self, Error> {
        crate::json::write(&path(stage)?, &self).map(|()| self)
    }
}

fn path(stage: Backstage) -> Result<PathBuf, Error> {
    let root = stage.root().ok_or_else(|| Error::Conflict("a kernel without a project has no profile".into()))?;
    Ok(root.join(FILE))
}

/// Keeps the project's other hosts from writing the profile, until it is dropped.
fn lock(stage: Backstage) -> Result<File, Error> {
    let path = path(stage)?.with_extension("lock");
    let open = || {
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        file.lock().map(|()| file)
    };
    open().map_err(|error| Error::io("lock", &path, error))
}

fn check_size(entries: usize) -> Result<(), Error> {
    if entries > MOST_NAMES {
        return Err(Error::Request(format!("a profile may have {MOST_NAMES} values")));
    }
    Ok(())
}

/// A value that cannot be read just now takes any default, since its pack or its world may come back.
fn fit_default(stage: Backstage, name: &str, default: Option<Value>) -> Result<Option<Value>, Error> {
    let Some(default) = default.filter(|default| !default.is_null()) else { return Ok(None) };
    if stage.is_writable(name).is_ok_and(|writable| !writable) {
        return Err(Error::Request(format!("`{name}` is read-only, so it cannot have a default")));
    }
    match values::fit(stage, name, &default) {
        // `2` for a float is kept as `2.0`, since in a new world the value may have no type yet.
        Ok(fitted) if fitted.is_number() => Ok(Some(fitted)),
        Err(error) if stage.value(name).is_ok() => {
            Err(Error::Request(format!("{default} cannot be the default of `{name}`: {error}")))
        }
        _ => Ok(Some(default)),
    }
}
