//! A pack stands in for the ids that it `replaces`, so that those who depend on them go on working.

use std::sync::Arc;

use rekindle_sorted::SortedMap;

use super::{Candidate, Manifest, PackId, Plan};

impl Plan {
    pub(super) fn note_heirs(&mut self, by_id: &SortedMap<&PackId, Vec<&Candidate>>) {
        for heir in by_id.values().filter_map(|claimants| claimants[0].manifest.as_ref().ok()) {
            for earlier in heir.replaces.iter().filter(|earlier| !by_id.contains_key(earlier)) {
                self.heirs.entry(earlier.clone()).or_insert_with(|| heir.id.clone());
            }
        }
    }

    /// `manifest`, with each dependency under the id that it has today.
    pub(super) fn with_heirs(&self, manifest: &Arc<Manifest>) -> Arc<Manifest> {
        let mut changed = manifest.clone();
        for (earlier, dependency) in &manifest.dependencies {
            if let Some(heir) = self.heirs.get(earlier).filter(|heir| **heir != manifest.id) {
                let Manifest { dependencies, renamed_dependencies, .. } = Arc::make_mut(&mut changed);
                renamed_dependencies.push(earlier.clone());
                dependencies.remove(earlier);
                dependencies.entry(heir.clone()).or_insert_with(|| dependency.clone()).optional &= dependency.optional;
            }
        }
        changed
    }

    pub fn has_heirs(&self) -> bool {
        !self.heirs.is_empty()
    }

    /// `id`, or that of the pack which stands in for it.
    pub fn todays_id<'a>(&'a self, id: &'a str) -> &'a str {
        self.heirs.get(id).map_or(id, |heir| heir)
    }

    /// The other names of an event: `hotel:bell` for `inn:bell`, and the other way round.
    #[inline]
    pub fn synonyms(&self, event: &str) -> Vec<String> {
        if self.heirs.is_empty() {
            return Vec::new();
        }
        let Some((pack, short)) = event.split_once(':') else { return Vec::new() };
        let today = self.todays_id(pack);
        let earlier = self.heirs.iter().filter(|(_, heir)| ***heir == *today).map(|(earlier, _)| &**earlier);
        earlier.chain([today]).filter(|id| *id != pack).map(|id| format!("{id}:{short}")).collect()
    }

    /// `hotel:bell` for `inn:bell`, if `hotel` stands in for `inn`.
    pub fn todays_name(&self, name: &str) -> Option<String> {
        let (pack, short) = name.split_once(':')?;
        Some(format!("{}:{short}", self.heirs.get(pack)?))
    }
}
