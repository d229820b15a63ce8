//! Settings as tests and live values change them: without a trace in the player's file.

use rekindle_vm::Value;

use crate::Error;
use crate::runtime::Runtime;
use crate::source::Chosen;

impl Runtime {
    /// Whether a running pack has read the setting while it loaded.
    fn is_read_while_loading(&self, name: &str) -> bool {
        self.generation().packs.values().any(|pack| pack.uses.lock().settings.contains(name))
    }

    /// As in `pack.init`, which has run by the time that a test begins.
    fn was_read_on_opening(&self, name: &str) -> bool {
        self.has_world() && self.tools().settings_read_on_opening.borrow().contains(name)
    }

    /// See [`Backstage::override_setting`](crate::extension::Backstage::override_setting).
    pub fn override_setting(&self, name: String, value: &Value) -> Result<Option<(String, String)>, Error> {
        // A test's first value is the one that its world should have opened with. A later one is a change in play.
        let is_first = self.with_overlay(|test| !test.settings.contains_key(&name));
        let is_first = is_first.ok_or_else(|| Error::Value("only a running test can override a setting".into()))?;
        let (value, text) = self.fit_setting(&name, value)?;
        let is_in_use = self.setting(&name).is_ok_and(|now| now.is_identical(&value));
        if !is_in_use && (self.is_read_while_loading(&name) || is_first && self.was_read_on_opening(&name)) {
            return Ok(Some((name, text)));
        }
        self.with_overlay(|test| test.settings.insert(name, value));
        Ok(None)
    }

    /// It lasts until `settings.ron` changes.
    pub(super) fn set_unsaved_setting(&self, name: &str, value: &Value) -> Result<(), Error> {
        let (_, text) = self.fit_setting(name, value)?;
        if self.meter.is_nested() {
            return Err(Error::Value(format!("`{name}` cannot be set while a script is running")));
        }
        if self.is_read_while_loading(name) && !self.reloads.observers.alive().is_empty() {
            let why = "packs read it while they load, and a test, hook or scenario is holding reloads back";
            return Err(Error::Value(format!("`{name}` cannot be set now: {why}")));
        }
        self.choose(Chosen::UnsavedSetting(name.to_owned(), text), || Ok(()))
    }
}
