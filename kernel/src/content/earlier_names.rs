//! The fields that a renamed pack adds with `extend`, under the names that they had before.

use rekindle_vm::{Key, Map, Value};

use super::{Definition, Kind};
use crate::pack::{Manifest, Plan};

impl Kind {
    /// A definition's `fields` as `reader` gets them. If it depends on `inn`, which is now `hotel`, it
    /// finds `hotel:weight` as `inn:weight` too.
    pub fn fields_for(&self, reader: &Manifest, plan: &Plan, mut fields: Map) -> Map {
        for earlier in &reader.renamed_dependencies {
            for (pack, short) in self.extensions.iter().filter_map(|field| field.name.split_once(':')) {
                if pack == plan.todays_id(earlier)
                    && let Some(value) = fields.get(&format!("{pack}:{short}")).cloned()
                {
                    fields.insert(&Key::new(format!("{earlier}:{short}")), value);
                }
            }
        }
        fields
    }

    /// The fields of `old` that a patch's closure changes, given its result.
    pub fn changes_in(&self, plan: &Plan, old: &Definition, result: Value) -> Result<Map, String> {
        old.changes_in(match result {
            Value::Map(fields) => self.with_todays_names(plan, fields, Some(&old.fields)).into(),
            other => other,
        })
    }

    /// What a script has written, with today's names. If that is an edited copy of `original`, an
    /// earlier name counts only where its value has changed.
    pub fn with_todays_names(&self, plan: &Plan, mut fields: Map, original: Option<&Map>) -> Map {
        if self.extensions.is_empty() {
            return fields;
        }
        let is_an_extension = |name: &String| self.extensions.iter().any(|field| field.name == *name);
        let todays = |key: &Key| Some((key.clone(), plan.todays_name(key.text()).filter(is_an_extension)?));
        for (earlier, name) in Vec::from_iter(fields.keys().in_order_of_arrival().iter().filter_map(todays)) {
            let value = fields.remove(earlier.text()).unwrap_or_default();
            let is_unchanged = original.and_then(|it| it.get(&name)).is_some_and(|old| old.is_identical(&value));
            if !(is_unchanged && fields.contains(&name)) {
                fields.insert(&Key::new(name), value);
            }
        }
        fields
    }
}
