//! The running game's settings, and changes to a player's choices.

use std::sync::Arc;

use rekindle_vm::diagnostic::unknown;
use rekindle_vm::{Map, Value};

use super::Runtime;
use crate::choices::to_ron;
use crate::content::{Catalog, Setting};
use crate::input::{Choice, Input};
use crate::reload::{Order, Trial};
use crate::source::{Chosen, Hint};
use crate::texts::{MOST_FLAWS_TOLD, shortened};
use crate::{Diagnostic, Error, SettingInfo};

/// Stands for the language where a test treats it as a setting. No setting has a name without a pack.
pub(crate) const LANGUAGE: &str = "language";

impl Runtime {
    pub fn need_setting(&self, name: &str) -> Result<Arc<Setting>, String> {
        let generation = self.generation.borrow();
        let known = || generation.in_order().flat_map(|pack| pack.settings.keys()).map(|name| &**name);
        let found = generation.setting(name).or_else(|| generation.setting(&generation.plan.todays_name(name)?));
        found.cloned().ok_or_else(|| unknown("setting", name, known()))
    }

    /// As the player has chosen it, whatever a test says.
    fn chosen_value(&self, setting: &Setting) -> Value {
        let generation = self.generation.borrow();
        setting.value(&generation.preferences.settings.values, &|kind, id| generation.get(kind, id).is_some())
    }

    pub fn setting(&self, name: &str) -> Result<Value, String> {
        let setting = self.need_setting(name)?;
        Ok(self.setting_of_a_test(&setting.name).unwrap_or_else(|| self.chosen_value(&setting)))
    }

    /// For a text that is being translated.
    pub fn language_of_a_test(&self) -> Option<String> {
        Some(self.setting_of_a_test(LANGUAGE)?.as_text()?.to_string())
    }

    fn setting_of_a_test(&self, name: &str) -> Option<Value> {
        self.tell(super::Sign::SettingRead(name));
        self.overlays.borrow().iter().rev().find_map(|(_, test)| test.settings.get(name)).cloned()
    }

    pub fn settings(&self) -> Vec<SettingInfo> {
        let generation = self.generation();
        let all = generation.in_order().flat_map(|pack| pack.settings.values());
        all.map(|setting| setting.info(&self.chosen_value(setting))).collect()
    }

    /// `value` as the setting `name` would hold it, and the same in RON.
    pub fn fit_setting(&self, name: &str, value: &Value) -> Result<(Value, String), Error> {
        let setting = self.need_setting(name).map_err(Error::Unknown)?;
        let value = setting.fit(value, &|kind, id| self.get(kind, id).is_some()).map_err(Error::Value)?;
        let text = to_ron(&value).map_err(|why| Error::Value(format!("the setting `{name}`: {why}")))?;
        Ok((value, text))
    }

    /// Builds what would follow from a choice, throws that away, and tells of it.
    pub fn try_choice(&self, chosen: Chosen) -> Trial {
        let impossible =
            || Trial { problems: vec![Diagnostic::error("packs cannot be reloaded here")], replaces_code: false };
        self.reloads.reloader.as_ref().and_then(|reloader| reloader.try_choice(chosen)).unwrap_or_else(impossible)
    }

    /// Makes a choice, unless it would break a pack, would have to wait for an observer, or `keep` fails
    /// to keep it for the next start. `choice` is the same as an input.
    pub fn choose(
        &self,
        chosen: Chosen,
        choice: Choice,
        keep: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.finish_reload();
        let Trial { problems, replaces_code } = self.try_choice(chosen.clone());
        if !problems.is_empty() {
            return Err(Error::WouldBreak(problems));
        }
        // It would go live together with a reload that is already waiting.
        let has_to_queue =
            self.reloads.reloader.as_ref().is_some_and(|it| it.handover().pending().candidate().is_some());
        let observers = self.reloads.observers.alive();
        if (replaces_code || has_to_queue) && !observers.is_empty() {
            return Err(Error::Observed(observers));
        }
        keep()?;
        self.as_input(|| Some(Input::Choose(choice)), || self.adopt_choice(chosen));
        Ok(())
    }

    /// Whatever it breaks holds it back, as it would a saved file.
    pub fn adopt_choice(&self, chosen: Chosen) {
        self.order(Order::Look(Hint::Chosen(chosen)));
        self.finish_reload();
    }

    /// In RON: what `setting` is while these values are `chosen`.
    pub fn text_of_setting(&self, setting: &Setting, chosen: &Map) -> String {
        to_ron(&setting.value(chosen, &|kind, id| self.get(kind, id).is_some())).unwrap_or_default()
    }

    /// A hash of the running packs' files, order, settings and permissions, and of the budgets that they run under.
    pub fn fingerprint(&self) -> String {
        let generation = self.generation();
        let mut hasher = generation.hash_of_files();
        for setting in generation.in_order().flat_map(|pack| pack.settings.values()) {
            hasher.update(to_ron(&self.chosen_value(setting)).unwrap_or_default().as_bytes());
            hasher.update(&[0]);
        }
        hasher.update(format!("{:?}", self.budgets()).as_bytes());
        for pack in generation.in_order() {
            let own = self.declared().pack_budgets.contains_key(&**pack.id()).then(|| self.budgets_of(pack.id()));
            hasher.update(format!("{own:?}{:?}", generation.permissions_of(self.declared(), pack.id())).as_bytes());
        }
        format!("{:032x}", hasher.digest128())
    }

    /// Whether a text has gone wrong for the first time since the last reload, and is among the first of its pack to do so.
    pub fn is_first_miss_of(&self, pack: &str, key: &str) -> bool {
        let mut outbox = self.outbox.borrow_mut();
        // Any name can be given for a pack, so those that are none share one count.
        let pack = if self.generation.borrow().packs.contains_key(pack) { pack } else { "" };
        let told = outbox.flawed_texts.entry(pack.to_owned()).or_default();
        told.len() < MOST_FLAWS_TOLD && told.insert(shortened(key).to_owned())
    }
}
