//! The saved profile: the live values that are watched, with their defaults.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use rekindle::extension::Backstage;
use rekindle::{Diagnostic, Notice, Place, Severity};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::values::{self, MOST_NAMES};
use crate::Error;

pub(super) const FILE: &str = ".rekindle/profile.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Profile {
    apply_on_start: bool,
    values: Vec<Watched>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Watched {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
    /// The default as it was typed while the value had no type, for if that turns out to be string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    typed: Option<String>,
}

/// Applies the profile's defaults, and remembers those that were refused.
#[derive(Default)]
pub(super) struct Defaults {
    refused: Vec<(Watched, Diagnostic)>,
}

/// See `Request::EditProfile`.
pub(super) struct Edit {
    pub watch: Vec<String>,
    pub remove: Vec<String>,
    pub defaults: Map<String, Value>,
    pub typed: BTreeMap<String, String>,
    pub apply_on_start: Option<bool>,
}

impl Defaults {
    /// Settings need no world, and `pack.init` may read them. Any refusal is told once the world is open.
    pub fn apply_before_world(stage: Backstage) {
        let profile = Profile::read(stage).ok().filter(|profile| profile.apply_on_start).unwrap_or_default();
        for setting in profile.values.iter().filter(|watched| watched.name.starts_with("settings/")) {
            let _ = setting.apply(stage);
        }
    }

    pub fn apply_on_start(&mut self, stage: Backstage) {
        self.refused.clear();
        if Profile::read(stage).is_ok_and(|profile| profile.apply_on_start) {
            let _ = self.apply(stage);
        }
        self.problems(stage).into_iter().for_each(|problem| stage.notify(Notice::Problem(problem)));
    }

    /// Sets every default that it can, and returns why it could not set the others.
    pub fn apply(&mut self, stage: Backstage) -> Result<Vec<String>, Error> {
        let (mut reasons, profile) = (Vec::new(), Profile::read(stage)?);
        let file = crate::json::read_text(&path(stage)?, FILE)?;
        self.refused.clear();
        for watched in profile.values {
            let Err(error) = watched.apply(stage) else { continue };
            let why = match error {
                Error::Kernel(rekindle::Error::Script(problem)) => problem.message,
                other => other.to_string(),
            };
            let place = file.as_ref().map_or_else(|| Place::start_of(FILE), |it| it.place_of_quoted(&watched.name));
            let warning = Diagnostic::warning(format!("the default of `{}` was not set: {why}", watched.name));
            reasons.push(format!("`{}`: {why}", watched.name));
            self.refused.push((watched, warning.at(place)));
        }
        Ok(reasons)
    }

    /// Why the profile cannot be read, or the refusals of the defaults that it still has.
    pub fn problems(&self, stage: Backstage) -> Vec<Diagnostic> {
        let mut problem = match Profile::read(stage) {
            Ok(profile) => {
                let standing = self.refused.iter().filter(|(watched, _)| profile.values.contains(watched));
                return standing.map(|(_, problem)| problem.clone()).collect();
            }
            Err(Error::File(problem)) => *problem,
            Err(other) => Diagnostic::warning(other.to_string()),
        };
        problem.message.insert_str(0, "the profile cannot be read: ");
        problem.place.get_or_insert_with(|| Place::start_of(FILE).into());
        vec![problem.with_severity(Severity::Warning)]
    }
}

impl Watched {
    fn apply(&self, stage: Backstage) -> Result<(), Error> {
        let Some(default) = self.default.clone() else { return Ok(()) };
        let default = as_typed(stage, &self.name, default, self.typed.as_ref());
        // To set a setting loads packs again, even if it stays the same.
        if self.name.starts_with("settings/") && values::read(stage, &self.name)["value"] == default {
            return Ok(());
        }
        values::set(stage, &self.name, &default).map(drop)
    }
}

/// The text that `default` was read from, if the value is a string.
fn as_typed(stage: Backstage, name: &str, default: Value, typed: Option<&String>) -> Value {
    match typed {
        Some(text) if !default.is_string() && stage.value(name).is_ok_and(|it| it.is_string()) => text.as_str().into(),
        _ => default,
    }
}

impl Profile {
    pub fn read(stage: Backstage) -> Result<Self, Error> {
        let Some(root) = stage.root() else { return Ok(Self::default()) };
        Ok(crate::json::read(&root.join(FILE), FILE)?.unwrap_or_default())
    }

    pub fn names(self) -> Vec<String> {
        self.values.into_iter().map(|watched| watched.name).collect()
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
            let default = as_typed(stage, &name, default, edit.typed.get(&name));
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
            let typed = edit.typed.get(&name).filter(|_| default.as_ref().is_some_and(|it| !it.is_string()));
            // A file that was written by hand may have the name twice.
            for watched in profile.values.iter_mut().filter(|watched| watched.name == name) {
                (watched.default, watched.typed) = (default.clone(), typed.cloned());
            }
        }
        profile.apply_on_start = edit.apply_on_start.unwrap_or(profile.apply_on_start);
        check_size(profile.values.len())?;
        profile.write(stage)
    }

    fn watch(&mut self, name: &str) {
        if !self.values.iter().any(|watched| watched.name == name) {
            self.values.push(Watched { name: name.to_owned(), default: None, typed: None });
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
