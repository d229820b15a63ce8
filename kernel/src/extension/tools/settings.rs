//! Settings as tests and live values change them: without a trace in the player's file.

use std::cell::{Cell, RefCell};

use rekindle_sorted::SortedSet;
use rekindle_vm::Value;

use crate::Error;
use crate::input::Choice;
use crate::runtime::{LANGUAGE, Runtime};
use crate::source::Chosen;

/// The full name and the value of a setting that the packs have to load with.
type ToLoad = Option<(String, String)>;

/// Knows which settings the handlers read while the open world opened.
#[derive(Default)]
pub(crate) struct Settings {
    is_opening: Cell<bool>,
    read_on_opening: RefCell<SortedSet<String>>,
}

impl Settings {
    pub fn begin_opening(&self) {
        self.is_opening.set(true);
        self.read_on_opening.borrow_mut().clear();
    }

    pub fn end_opening(&self) {
        self.is_opening.set(false);
    }

    pub fn note_read(&self, name: &str) {
        if self.is_opening.get() {
            self.read_on_opening.borrow_mut().insert(name.to_owned());
        }
    }

    /// As in `pack.init`, which has run by the time that a test begins.
    fn was_read_on_opening(&self, runtime: &Runtime, name: &str) -> bool {
        runtime.has_world() && self.read_on_opening.borrow().contains(name)
    }

    /// See [`Backstage::override_setting`](crate::extension::Backstage::override_setting).
    pub fn override_setting(&self, runtime: &Runtime, name: &str, value: &Value) -> Result<ToLoad, Error> {
        let name = runtime.need_setting(name).map_err(Error::Unknown)?.name.to_string();
        let (value, text) = runtime.fit_setting(&name, value)?;
        let is_in_use = runtime.setting(&name).is_ok_and(|now| now.is_identical(&value));
        self.lay_over(runtime, name, (value, text), is_in_use)
    }

    /// Likewise for the language.
    pub fn override_language(&self, runtime: &Runtime, tag: &str) -> Result<ToLoad, Error> {
        let tag = crate::texts::language_tag(tag).map_err(Error::Value)?;
        let now = runtime.language_of_a_test().unwrap_or_else(|| runtime.generation().preferences.language().into());
        self.lay_over(runtime, LANGUAGE.into(), (tag.as_str().into(), tag.clone()), now == tag)
    }

    fn lay_over(
        &self,
        runtime: &Runtime,
        name: String,
        (value, text): (Value, String),
        is_in_use: bool,
    ) -> Result<ToLoad, Error> {
        // A test's first value is the one that its world should have opened with. A later one is a change in play.
        let is_first = runtime.with_overlay(|test| !test.settings.contains_key(&name));
        let is_first = is_first.ok_or_else(|| Error::Value("only a running test can override a setting".into()))?;
        if !is_in_use && (is_read_while_loading(runtime, &name) || is_first && self.was_read_on_opening(runtime, &name))
        {
            return Ok(Some((name, text)));
        }
        runtime.with_overlay(|test| test.settings.insert(name, value));
        Ok(None)
    }
}

fn is_read_while_loading(runtime: &Runtime, name: &str) -> bool {
    runtime.generation().packs.values().any(|pack| {
        let uses = pack.uses.lock();
        if name == LANGUAGE { !uses.texts.is_empty() } else { uses.settings.contains(name) }
    })
}

/// It lasts until `settings.ron` changes.
pub(super) fn set_unsaved_setting(runtime: &Runtime, name: &str, value: &Value) -> Result<(), Error> {
    let name = &*runtime.need_setting(name).map_err(Error::Unknown)?.name;
    let (_, text) = runtime.fit_setting(name, value)?;
    if runtime.meter.is_nested() {
        return Err(Error::Value(format!("`{name}` cannot be set while a script is running")));
    }
    if is_read_while_loading(runtime, name) && !runtime.reloads.observers.alive().is_empty() {
        let why = "packs read it while they load, and a test, hook or scenario is holding reloads back";
        return Err(Error::Value(format!("`{name}` cannot be set now: {why}")));
    }
    let input = Choice::Setting { name: name.to_owned(), value: text.clone() };
    runtime.choose(Chosen::UnsavedSetting(name.to_owned(), text), input, || Ok(()))
}
