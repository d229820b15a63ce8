//! What each key does. The table is worked out from the bindings that are alive, so a reload can
//! neither double nor lose one.

use std::sync::Arc;

use rekindle_sorted::SortedMap;
use serde::Serialize;

use super::Runtime;
use crate::event::ESCAPE;
use crate::event::{KeyBinding, Registration, key_name};
use crate::{Diagnostic, Notice};

/// What a key does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyUse {
    /// Neither the host nor any binding uses it.
    Free,
    /// The host uses it for this.
    Host(String),
    /// It performs a command line.
    Bound {
        /// The action and its arguments.
        line: String,
        /// The pack or script that bound it. `None` for the extension itself.
        by: Option<String>,
    },
    /// It can never be bound.
    Refused,
    /// Nothing is bound to it, and the host has not said which keys it uses.
    Unknown,
}

/// A binding that met a held key, and the binding, if it was one, that held it.
struct Clash {
    binding: Arc<KeyBinding>,
    held: KeyUse,
    holder: Option<Arc<KeyBinding>>,
}

impl Runtime {
    fn key_table(&self) -> (SortedMap<String, KeyUse>, Vec<Clash>) {
        let of_the_host =
            self.declared().keys.iter().flatten().map(|(key, what)| (key.clone(), KeyUse::Host(what.clone())));
        let of_the_extension = self
            .attached
            .role
            .keys
            .iter()
            .map(|(key, line)| (key.clone(), KeyUse::Bound { line: line.clone(), by: None }));
        let mut table: SortedMap<_, _> = of_the_host.chain(of_the_extension).collect();
        let (mut holders, mut clashes) = (SortedMap::new(), Vec::new());
        for control in self.controls() {
            let Registration::KeyBinding(binding) = control else { continue };
            let bound = KeyUse::Bound { line: binding.line.clone(), by: Some(binding.owner.name.to_string()) };
            let held = table.get(&binding.key).filter(|held| **held != bound).cloned();
            let holder = holders.get(&binding.key).cloned();
            if held.is_none() || !binding.yields {
                table.insert(binding.key.clone(), bound);
                holders.insert(binding.key.clone(), binding.clone());
            }
            clashes.extend(held.map(|held| Clash { binding, held, holder }));
        }
        (table, clashes)
    }

    /// The function keys, Escape, `others`, and every key that is in use.
    pub fn keys(&self, others: &[String]) -> Result<Vec<(String, KeyUse)>, String> {
        let mut table = self.key_table().0;
        let idle = if self.declared().keys.is_some() { KeyUse::Free } else { KeyUse::Unknown };
        let mut names = others.iter().map(|key| key_name(key)).collect::<Result<Vec<_>, _>>()?;
        if names.is_empty() {
            names.extend((1..=12).map(|number| format!("F{number}")).chain([ESCAPE.into()]));
            names.extend(Vec::from_iter(table.keys().filter(|key| !names.contains(key)).cloned()));
        }
        let with_use = |key: String| {
            let used = if key.ends_with(ESCAPE) { KeyUse::Refused } else { table.remove(&key).unwrap_or(idle.clone()) };
            (key, used)
        };
        Ok(names.into_iter().map(with_use).collect())
    }

    /// The command line that a key performs, and who bound it.
    pub fn bound_to(&self, key: &str) -> Option<(String, Option<String>)> {
        match self.key_table().0.remove(&key_name(key).ok()?)? {
            KeyUse::Bound { line, by } => Some((line, by)),
            _ => None,
        }
    }

    pub(super) fn warn_of_key_clashes(&self, is_new: impl Fn(&Arc<KeyBinding>) -> bool) {
        for Clash { binding, held, holder } in self.key_table().1 {
            if !is_new(&binding) && !holder.as_ref().is_some_and(&is_new) {
                continue;
            }
            let held = match held {
                KeyUse::Bound { line, by: Some(by) } => format!("`{line}` of `{by}`"),
                KeyUse::Bound { line, by: None } => format!("`{line}`"),
                KeyUse::Host(what) => format!("the host's \"{what}\""),
                _ => continue,
            };
            let (key, new) = (&binding.key, format!("`{}` of `{}`", binding.line, binding.owner.name));
            let message = match binding.yields {
                true => format!("the claim on {key} for {new} is refused: {held} holds it"),
                false => format!("{key} now performs {new}, which replaces {held}"),
            };
            self.notify(Notice::Problem(
                Diagnostic::warning(message).in_pack(&binding.owner.name).at(binding.site.place()),
            ));
        }
    }
}
