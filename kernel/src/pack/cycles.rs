//! Packs that wait for each other. An optional dependency gives way; a cycle of required ones is refused.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::reach;
use super::{PackId, Plan};

impl Plan {
    pub(super) fn break_cycles_and_sort(&mut self) {
        loop {
            let stuck = self.sort();
            if stuck.is_empty() {
                return;
            }
            self.break_one_cycle(&stuck);
        }
    }

    fn break_one_cycle(&mut self, stuck: &BTreeSet<PackId>) {
        // For each pack in a cycle, a required dependency that leads back to it.
        let mut required: BTreeMap<PackId, PackId> = BTreeMap::new();
        let mut stuck = Vec::from_iter(stuck);
        stuck.sort_by_key(|id| self.wish_for(id));
        for id in stuck {
            let Ok(manifest) = &self.packs[id].manifest else { continue };
            let mut circular = self.awaited(id);
            circular.retain(|other| reach([other.clone()], |pack| self.awaited(pack)).contains(id));
            match circular.iter().find(|other| !manifest.dependencies[*other].optional) {
                Some(other) => drop(required.insert(id.clone(), other.clone())),
                None if circular.is_empty() => {}
                None => return self.load_before(id, circular),
            }
        }
        // Each of them needs another of them, so following them must come round.
        let mut trail = Vec::from_iter(required.keys().next().cloned());
        while let Some(next) = trail.last().map(|last| &required[last]) {
            if let Some(start) = trail.iter().position(|id| id == next) {
                return self.refuse_cycle(&trail[start..]);
            }
            trail.push(next.clone());
        }
    }

    fn load_before(&mut self, id: &PackId, others: Vec<PackId>) {
        for other in &others {
            self.named_by.entry(other.clone()).or_default().retain(|dependant| dependant != id);
        }
        if let Some(pack) = self.packs.get_mut(id) {
            pack.loads_before.extend(others);
        }
    }

    fn refuse_cycle(&mut self, cycle: &[PackId]) {
        let message = format!("dependency cycle: {} -> {}", cycle.join(" -> "), cycle[0]);
        for (id, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            if let Some(pack) = self.packs.get_mut(id)
                && let Ok(manifest) = &pack.manifest
            {
                pack.manifest = Err(vec![manifest.error_at(next, message.clone())]);
            }
        }
    }
}
