//! Finds the ids in a saved world whose definitions are gone or renamed.
//!
//! A save does not say which of its strings are ids, so whatever follows the id of a pack and a `:` is tried.

use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::Value;
use rekindle_vm::diagnostic::with_help;

use crate::Diagnostic;
use crate::content::{Catalog, Kind};
use crate::pack::{PackId, is_name};
use crate::runtime::{Runtime, shortened};
use crate::store::{Record, Store, World};
use crate::texts::{ENGLISH, Flaw};

const HOLDERS_NAMED: usize = 3;

pub(super) struct SavedIds<'a> {
    runtime: &'a Runtime,
    world: &'a World,
    kinds: Vec<Arc<Kind>>,
    /// Those that the world or the project has heard of. Packs also make keys such as `level:three`.
    packs: SortedSet<String>,
    /// They are named as ids are.
    events: &'a SortedSet<String>,
}

enum Fate {
    Renamed(String),
    /// With the reason.
    Gone(String),
}

/// By each text that may be an id, what holds it.
#[derive(Default)]
struct Holders(SortedMap<String, Vec<String>>);

/// `base:wood` of `base:wood` and of `seen/base:wood`, and `base:wood/count` of `seen/base:wood/count`.
fn candidates(text: &str) -> impl Iterator<Item = &str> {
    let is_of_a_name = |letter: char| letter.is_alphanumeric() || "_-./".contains(letter);
    let is_of_a_pack = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let text = if text.contains(char::is_whitespace) { "" } else { text };
    text.match_indices(':').filter_map(move |(colon, _)| {
        let start = text[..colon].trim_end_matches(is_of_a_pack).len();
        let name = text[colon + 1..].split(|letter| !is_of_a_name(letter)).next()?.trim_end_matches(['.', '/']);
        (start < colon && is_name(name) && !name.starts_with('/')).then(|| &text[start..colon + 1 + name.len()])
    })
}

impl Holders {
    fn text(&mut self, text: &str, holder: &dyn Fn() -> String) {
        for candidate in candidates(text) {
            let (holders, holder) = (self.0.entry(candidate.to_owned()).or_default(), holder());
            holders.extend((holders.last() != Some(&holder)).then_some(holder));
        }
    }

    fn value(&mut self, value: &Value, holder: &dyn Fn() -> String) {
        match value {
            Value::Text(text) => self.text(text, holder),
            Value::Array(items) => items.iter().for_each(|item| self.value(item, holder)),
            Value::Map(map) => {
                for (key, item) in map.iter() {
                    self.text(key.text(), holder);
                    self.value(item, holder);
                }
            }
            _ => {}
        }
    }

    fn of(store: &Store) -> Self {
        let mut holders = Self::default();
        for (key, value) in store.to_map().iter() {
            let holder = || format!("the store's key {:?}", shortened(key.text()));
            holders.text(key.text(), &holder);
            holders.value(value, &holder);
        }
        for booking in store.scheduled().values() {
            let holder = || format!("the scheduled event `{}`", booking.event);
            holders.text(booking.key.as_deref().unwrap_or_default(), &holder);
            holders.value(booking.payload.as_script(), &holder);
        }
        for (key, task) in store.tasks().iter() {
            let name = || format!("the task {:?}", shortened(key));
            holders.text(key, &name);
            for call in task.paused.iter().flat_map(|paused| paused.to_saved()) {
                for (variable, value) in &call.variables {
                    value.iter().for_each(|value| holders.value(value, &|| format!("`{variable}` of {}", name())));
                }
                call.pending.iter().for_each(|(_, value)| holders.value(value, &name));
            }
        }
        holders
    }
}

impl<'a> SavedIds<'a> {
    pub fn new(runtime: &'a Runtime, world: &'a World, events: &'a SortedSet<String>) -> Self {
        let (Record { packs, earlier_packs, .. }, plan) = (world.record(), runtime.generation().plan.clone());
        let mut packs = SortedSet::from_iter(packs.keys().chain(&*earlier_packs).cloned());
        for candidate in plan.folders.values() {
            let named = candidate.manifest.iter().flat_map(|it| it.dependencies.keys().chain(&it.replaces));
            packs.extend(named.chain([&candidate.id]).map(ToString::to_string));
        }
        Self { runtime, world, kinds: runtime.kinds(), packs, events }
    }

    /// A warning for each. The store has had its migrations.
    pub fn in_store(&self, pack: &PackId, store: &Store) -> Vec<Diagnostic> {
        let mut by_id = SortedMap::<String, (Fate, Vec<String>)>::new();
        for (candidate, holders) in Holders::of(store).0 {
            if let Some((id, fate)) = self.judge(&candidate) {
                by_id.entry(id).or_insert((fate, Vec::new())).1.extend(holders);
            }
        }
        let warning = |(id, (fate, holders)): (String, (Fate, Vec<String>))| {
            let mut named = holders[..holders.len().min(HOLDERS_NAMED)].join(", ");
            if holders.len() > HOLDERS_NAMED {
                named += &format!(" and {} more", holders.len() - HOLDERS_NAMED);
            }
            let help =
                format!("it is in {named}; bring that up to date with `migrate`, `migrate_tasks` or `migrate_events`");
            Diagnostic::warning(with_help(format!("the save of `{pack}` holds {}", fate.of(&id)), help)).in_pack(pack)
        };
        by_id.into_iter().map(warning).collect()
    }

    /// The host follows a rename by itself, in `on_content`.
    pub fn in_hosts_state(&self) -> Vec<Diagnostic> {
        let (record, mut gone) = (self.world.record(), SortedMap::new());
        let texts =
            record.host.iter().chain(&record.entities).flat_map(|host| host.text().split('"').skip(1).step_by(2));
        gone.extend(SortedSet::from_iter(texts.flat_map(candidates)).into_iter().filter_map(|it| self.judge(it)));
        gone.retain(|_, fate| matches!(fate, Fate::Gone(_)));
        gone.iter().map(|(id, fate)| Diagnostic::warning(format!("the host's state holds {}", fate.of(id)))).collect()
    }

    /// The id in a candidate, if something is wrong with it.
    fn judge(&self, candidate: &str) -> Option<(String, Fate)> {
        // `job_guild:rats`
        let colon = candidate.find(':')?;
        let mut starts = [0].into_iter().chain(candidate[..colon].match_indices('_').map(|(at, _)| at + 1));
        let start = starts.find(|start| self.is_a_pack(&candidate[*start..colon]))?;
        let (pack, whole) = (&candidate[start..colon], &candidate[start..]);
        // `guild:rats/deadline`
        for id in [whole].into_iter().chain(whole.rmatch_indices(['/', '.']).map(|(end, _)| &whole[..end])) {
            let is_todays = |kind: &Arc<Kind>| self.runtime.get(&kind.name, id).is_some_and(|it| *it.id == *id);
            if self.kinds.iter().any(is_todays) || self.is_something_else(id) {
                return None;
            } else if let Some(today) = self.kinds.iter().find_map(|kind| self.runtime.get(&kind.name, id)) {
                return Some((id.into(), Fate::Renamed(today.id.to_string())));
            } else if let Some(removal) = self.kinds.iter().find_map(|kind| self.runtime.removal(&kind.name, id)) {
                return Some((id.into(), Fate::Gone(format!("{} has removed it", removal.author()))));
            }
        }
        let generation = self.runtime.generation();
        let why = match generation.plan.todays_id(pack) {
            // A pack called `floor` may well count its floors.
            _ if whole[pack.len() + 1..].parse::<i64>().is_ok() => return None,
            pack if generation.packs.contains_key(pack) => format!("`{pack}` neither defines nor renames it"),
            pack => format!("`{pack}` is not running"),
        };
        Some((whole.into(), Fate::Gone(why)))
    }

    fn is_a_pack(&self, name: &str) -> bool {
        // A save of an earlier release has no `earlier_packs`, but may have the pack's file.
        let has_a_file = || self.world.load(&name.into()).is_ok_and(|store| store.needs_file());
        self.packs.contains(name) || crate::pack::is_pack_id(name) && has_a_file()
    }

    fn is_something_else(&self, name: &str) -> bool {
        let generation = self.runtime.generation();
        let today = generation.plan.todays_name(name).unwrap_or_else(|| name.to_owned());
        let Some((pack, short)) = today.split_once(':') else { return false };
        let text = generation.preferences.texts.translate(ENGLISH, pack, short, &Default::default());
        self.events.contains(name)
            || self.events.contains(&today)
            || self.runtime.kind(&today).is_some()
            || generation.setting(&today).is_some()
            || generation.locate_asset(pack, short).is_ok()
            || !matches!(text.flaw, Some(Flaw::UnknownKey))
            || self.kinds.iter().flat_map(|kind| &kind.extensions).any(|field| field.name == today)
    }
}

impl Fate {
    fn of(&self, id: &str) -> String {
        match self {
            Self::Renamed(today) => format!("`{id}`, which has been renamed to `{today}`"),
            Self::Gone(why) => format!("`{id}`, which no longer exists: {why}"),
        }
    }
}
