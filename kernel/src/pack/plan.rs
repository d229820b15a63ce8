//! Orders packs by their dependencies, and names those that can never load.

use std::collections::HashMap;
use std::sync::Arc;

use rekindle_sorted::{Order, SortedMap, SortedSet};
use rekindle_vm::diagnostic::{Diagnostic, nearest, with_help};
use semver::Version;

use super::manifest::Dependency;
use super::versions::{keep_newest, with_versions_that_load};
use super::{Manifest, PackId};
use crate::source::Folder;

/// Of one manifest's dependencies, and of its conflicts.
pub(super) const MOST_PROBLEMS: usize = 20;

/// A pack's folder, and what its manifest says.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub folder: Folder,
    /// The manifest's id or, while that is unreadable, the best guess.
    pub id: PackId,
    pub manifest: Result<Arc<Manifest>, Box<Diagnostic>>,
    /// As its source says.
    pub remoteness: u8,
}

/// What the manifests alone decide. It stands until one of them changes.
#[derive(Default)]
pub(crate) struct Plan {
    /// Every enabled pack in load order, then the refused ones.
    pub order: Vec<PackId>,
    pub packs: HashMap<PackId, Planned>,
    /// Every folder, disabled packs included.
    pub folders: SortedMap<Folder, Candidate>,
    /// The folders that give way to another with their id, each with the reason.
    pub outdated: SortedMap<Folder, String>,
    /// The ids that more than one folder has.
    contested: SortedSet<PackId>,
    /// For each id that no enabled pack has, the pack that `replaces` it.
    pub(super) heirs: SortedMap<PackId, PackId>,
    /// How early the player wants a pack, from 0: for the sake of a dependant, and then for its own.
    /// Those that are not here come last.
    wishes: HashMap<PackId, (usize, usize)>,
    /// Who names each id as a dependency, whether or not such a pack exists.
    pub(super) named_by: HashMap<PackId, Vec<PackId>>,
}

pub(crate) struct Planned {
    pub folder: Folder,
    pub rank: usize,
    /// The length of its longest chain of dependencies. Packs of one depth can load side by side.
    pub depth: usize,
    pub manifest: Result<Arc<Manifest>, Vec<Diagnostic>>,
    /// The optional dependencies that wait for this pack in turn, so that it loads without seeing them.
    pub loads_before: SortedSet<PackId>,
}

impl Plan {
    pub fn new(
        folders: SortedMap<Folder, Candidate>,
        disabled: &SortedSet<String>,
        order: &[String],
        host: (&str, &Version),
    ) -> Self {
        let enabled = Vec::from_iter(folders.values().filter(|candidate| !disabled.contains(&*candidate.id)));
        let plan = with_versions_that_load(&enabled, |candidates| Self::of(candidates, disabled, order, host));
        let mut seen = SortedSet::new();
        let contested = enabled.iter().filter(|it| !seen.insert(&it.id)).map(|it| it.id.clone()).collect();
        Self { folders, contested, ..plan }
    }

    /// Whether several installed packs have this id. Anyone can write it into a manifest, so what the
    /// host gives to its own pack of that id then goes to none of them.
    pub fn is_contested(&self, id: &str) -> bool {
        self.contested.contains(id)
    }

    /// With the newest version of each of `candidates`.
    fn of(candidates: &[&Candidate], disabled: &SortedSet<String>, order: &[String], host: (&str, &Version)) -> Self {
        let mut by_id: SortedMap<&PackId, Vec<&Candidate>> = SortedMap::new();
        for candidate in candidates {
            by_id.entry(&candidate.id).or_default().push(candidate);
        }
        let mut plan = Self::default();
        for claimants in by_id.values_mut().filter(|claimants| claimants.len() > 1) {
            keep_newest(claimants, &mut plan.outdated);
        }
        plan.note_heirs(&by_id);
        for (&id, claimants) in &by_id {
            let mut problems = own_problems(claimants, host);
            let readable = claimants.iter().filter_map(|claimant| claimant.manifest.as_ref().ok());
            let manifests = Vec::from_iter(readable.map(|manifest| plan.with_heirs(manifest)));
            for manifest in &manifests {
                problems.extend(dependency_problems(manifest, &by_id, disabled));
                for dependency in manifest.dependencies.keys() {
                    plan.named_by.entry(dependency.clone()).or_default().push(id.clone());
                }
            }
            let manifest = manifests.into_iter().next().filter(|_| problems.is_empty()).ok_or(problems);
            let (folder, loads_before) = (claimants[0].folder.clone(), SortedSet::new());
            plan.packs.insert(id.clone(), Planned { folder, rank: 0, depth: 0, manifest, loads_before });
        }
        plan.refuse_conflicts();
        plan.note_wishes(order);
        plan.break_cycles_and_sort();
        plan
    }

    /// `ids`, with every pack that depends on one of them, directly or not.
    pub fn with_dependants(&self, ids: impl IntoIterator<Item = PackId>) -> SortedSet<PackId> {
        reach(ids, |id| self.named_by.get(id).cloned().unwrap_or_default())
    }

    /// `ids`, with every pack that one of them names, directly or not. A conflict counts too.
    pub fn with_dependencies(&self, ids: impl IntoIterator<Item = PackId>) -> SortedSet<PackId> {
        reach(ids, |id| {
            let manifest = self.packs.get(id).and_then(|pack| self.folders[&pack.folder].manifest.as_ref().ok());
            let Some(Manifest { dependencies, conflicts, replaces, .. }) = manifest.map(Arc::as_ref) else {
                return Vec::new();
            };
            let heirs = dependencies.keys().filter_map(|id| self.heirs.get(id));
            dependencies.keys().chain(heirs).chain(conflicts.keys()).chain(replaces).cloned().collect()
        })
    }

    /// The packs that `old` had another verdict on, which may be for the sake of a pack that they do not depend on.
    pub fn changed_since(&self, old: &Self) -> SortedSet<PackId> {
        let differs = |id: &&PackId| match (self.packs.get(*id), old.packs.get(*id)) {
            (Some(new), Some(old)) => {
                new.folder != old.folder
                    || new.manifest.as_ref().err() != old.manifest.as_ref().err()
                    || new.loads_before != old.loads_before
            }
            _ => true,
        };
        self.packs.keys().chain(old.packs.keys()).filter(differs).cloned().collect()
    }

    /// The packs that have changed places with another since `old`.
    pub fn moved_since(&self, old: &Self) -> Vec<PackId> {
        let kept = Vec::from_iter(self.order.iter().filter(|id| old.packs.contains_key(*id)));
        let mut before = kept.clone();
        before.order_by_key(|id| old.rank(id));
        // One has stayed if it is at the same place, and all before it were before it.
        let (mut moved, mut latest) = (Vec::new(), 0);
        for (id, was_here) in kept.into_iter().zip(before) {
            latest = latest.max(old.rank(id));
            moved.extend((id != was_here || latest > old.rank(id)).then(|| id.clone()));
        }
        moved
    }

    pub(super) fn wish_for(&self, id: &str) -> (usize, usize) {
        self.wishes.get(id).copied().unwrap_or((usize::MAX, 0))
    }

    /// A pack can only be as early as its dependencies are, so they share in the wish for it.
    fn note_wishes(&mut self, order: &[String]) {
        let order = Vec::from_iter(order.iter().map(|id| self.todays_id(id).to_owned()));
        for (place, id) in order.iter().enumerate().filter(|(_, id)| self.packs.contains_key(id.as_str())) {
            let unwished = |id: &PackId| if self.wishes.contains_key(id) { Vec::new() } else { self.awaited(id) };
            for id in reach([id.as_str().into()], unwished) {
                let own_place = order.iter().position(|listed| **listed == *id).unwrap_or(usize::MAX);
                self.wishes.entry(id).or_insert((place, own_place));
            }
        }
    }

    /// The pack's place in the load order. What is not a pack comes after all of them.
    pub fn rank(&self, id: &str) -> usize {
        self.packs.get(id).map_or(usize::MAX, |pack| pack.rank)
    }

    /// The dependencies that `id` has to wait for.
    fn awaited(&self, id: &str) -> Vec<PackId> {
        let pack = &self.packs[id];
        let named = pack.manifest.iter().flat_map(|manifest| manifest.dependencies.keys());
        named.filter(|id| self.packs.contains_key(*id) && !pack.loads_before.contains(*id)).cloned().collect()
    }

    /// Of the packs that wait for nothing, takes the one that the player wants first, or the smallest id.
    /// Returns the packs that stay waiting.
    pub(super) fn sort(&mut self) -> SortedSet<PackId> {
        let mut waiting: HashMap<PackId, usize> =
            self.packs.keys().map(|id| (id.clone(), self.awaited(id).len())).collect();
        let mut ready =
            SortedSet::from_iter(waiting.extract_if(|_, count| *count == 0).map(|(id, _)| (self.wish_for(&id), id)));
        self.order.clear();
        while let Some((_, id)) = ready.pop_first() {
            let depth = self.awaited(&id).iter().map(|id| self.packs[id].depth + 1).max().unwrap_or(0);
            if let Some(pack) = self.packs.get_mut(&id) {
                (pack.rank, pack.depth) = (self.order.len(), depth);
            }
            for dependant in self.named_by.get(&id).into_iter().flatten() {
                if let Some(count) = waiting.get_mut(dependant) {
                    *count -= 1;
                    if *count == 0 {
                        waiting.remove(dependant);
                        ready.insert((self.wish_for(dependant), dependant.clone()));
                    }
                }
            }
            self.order.push(id);
        }
        waiting.into_keys().collect()
    }
}

/// `ids`, with every pack that cannot do without one of them, directly or not.
pub(crate) fn with_those_that_need(
    ids: &SortedSet<String>,
    folders: &SortedMap<Folder, Candidate>,
) -> SortedSet<String> {
    let needing = |id: &PackId| {
        let manifests = || folders.values().filter_map(|candidate| candidate.manifest.as_ref().ok());
        let earlier = manifests().filter(|manifest| manifest.id == *id).flat_map(|manifest| &manifest.replaces);
        let names = Vec::from_iter(earlier.filter(|it| manifests().all(|other| other.id != **it)).chain([id]));
        let needs = |manifest: &Manifest, id: &PackId| manifest.dependencies.get(id).is_some_and(|it| !it.optional);
        manifests().filter(|it| names.iter().any(|id| needs(it, id))).map(|manifest| manifest.id.clone()).collect()
    };
    reach(ids.iter().map(|id| id.as_str().into()), needing).iter().map(ToString::to_string).collect()
}

fn reach(ids: impl IntoIterator<Item = PackId>, next: impl Fn(&PackId) -> Vec<PackId>) -> SortedSet<PackId> {
    let (mut found, mut open) = (SortedSet::new(), Vec::from_iter(ids));
    while let Some(id) = open.pop() {
        if found.insert(id.clone()) {
            open.extend(next(&id));
        }
    }
    found
}

fn own_problems(claimants: &[&Candidate], (host, version): (&str, &Version)) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let readable: Vec<&str> =
        claimants.iter().filter(|claimant| claimant.manifest.is_ok()).map(|claimant| &*claimant.folder).collect();
    for claimant in claimants.iter().take(MOST_PROBLEMS) {
        match &claimant.manifest {
            Err(problem) => problems.push((**problem).clone().in_pack(&claimant.id)),
            Ok(manifest) if readable.len() > 1 => {
                let message = format!("duplicate pack id `{}`, in {}", manifest.id, readable.join(" and "));
                problems.push(manifest.error_at(&manifest.id, with_help(message, "remove one, or give it another id")));
            }
            Ok(manifest) => {
                if let Some(range) = manifest.host.as_ref().filter(|range| !range.admits(version)) {
                    let range = range.as_written();
                    let message = format!("`{}` needs host {range}, but this is {host} {version}", manifest.id);
                    problems.push(manifest.error_at(range, message));
                }
            }
        }
    }
    problems
}

fn dependency_problems(
    manifest: &Manifest,
    by_id: &SortedMap<&PackId, Vec<&Candidate>>,
    disabled: &SortedSet<String>,
) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for (id, dependency) in &manifest.dependencies {
        let Dependency { written, range, .. } = dependency;
        let wants = format!("`{}` depends on `{written}` {}", manifest.id, range.as_written());
        let message = match by_id.get(id).map(|claimants| &claimants[0].manifest) {
            Some(Ok(found)) if !range.admits(&found.version) && id != written => {
                format!("{wants}, but `{id}`, which replaces it, has version {}", found.version)
            }
            Some(Ok(found)) if !range.admits(&found.version) => {
                format!("{wants}, but version {} is installed", found.version)
            }
            Some(_) => continue,
            None if dependency.optional => continue,
            None if disabled.contains(&**id) => format!("{wants}, which is disabled"),
            None => match nearest(id, by_id.keys().map(|id| &***id).filter(|id| **id != *manifest.id)) {
                Some(meant) => format!("{wants}, which is missing; did you mean `{meant}`?"),
                None => format!("{wants}, which is missing"),
            },
        };
        problems.push(manifest.error_at(written, message));
        if problems.len() == MOST_PROBLEMS {
            break;
        }
    }
    problems
}
