//! Builds the generation that follows from accepting some changed folders.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::load::Loaded;
use super::{Generation, Kit, Load, Pack, Reload};
use crate::Notice;
use crate::diagnostic::Diagnostic;
use crate::pack::{Candidate, Manifest, PackId, Plan};
use crate::source::{Folder, PackSource, Snapshot};
use crate::threads::{cores, side_by_side};

/// A generation that has not gone live.
pub(crate) struct Built {
    pub generation: Generation,
    /// Every pack that was run again, was left out, or is gone.
    pub affected: BTreeSet<PackId>,
    /// What each load printed, and the warnings, in load order.
    pub said: Vec<(PackId, Notice)>,
    /// A manifest has changed.
    pub replanned: bool,
}

/// Loads everything, on all cores.
pub(crate) fn cold(kit: &Arc<Kit>, snapshot: &Snapshot) -> Built {
    build(kit, &Generation::default(), snapshot, &snapshot.packs.keys().cloned().collect(), cores())
}

pub(super) fn build(
    kit: &Arc<Kit>,
    old: &Generation,
    disk: &Snapshot,
    folders: &BTreeSet<Folder>,
    threads: usize,
) -> Built {
    let mut new = old.clone();
    new.number += 1;
    new.plan = plan(kit, old, disk, folders);
    for folder in folders {
        match disk.packs.get(folder) {
            Some(source) => new.sources.insert_mut(folder.clone(), source.clone()),
            None => drop(new.sources.remove_mut(folder)),
        }
    }
    let changed = ids(folders, &[&old.plan, &new.plan]);
    let mut affected = new.plan.with_dependants(changed.iter().cloned());
    affected.extend(old.plan.with_dependants(changed));

    let mut waves: BTreeMap<usize, Vec<&PackId>> = BTreeMap::new();
    for id in &affected {
        new.remove(id);
        new.plan.packs.get(id).into_iter().for_each(|planned| waves.entry(planned.depth).or_default().push(id));
    }
    let mut said = Vec::new();
    for wave in waves.into_values() {
        for (&id, (result, notices)) in side_by_side(&wave, threads, |id| load(kit, &new, id)) {
            said.extend(notices.into_iter().map(|notice| (id.clone(), notice)));
            match result {
                Ok(pack) => new.add(pack),
                Err(problems) => new.left_out.insert_mut(id.clone(), problems),
            }
        }
    }
    said.sort_by_key(|(id, _)| new.plan.rank(id));
    for warning in new.repatch(kit, old, &affected) {
        said.push((warning.pack.as_deref().unwrap_or_default().into(), Notice::Problem(warning)));
    }
    Built { replanned: !Arc::ptr_eq(&old.plan, &new.plan), generation: new, affected, said }
}

/// The ids that any of `plans` gives to `folders`.
pub(super) fn ids<'a>(folders: impl IntoIterator<Item = &'a Folder>, plans: &[&Plan]) -> BTreeSet<PackId> {
    let of = |folder| plans.iter().filter_map(move |plan| Some(plan.folders.get::<Folder>(folder)?.id.clone()));
    folders.into_iter().flat_map(of).collect()
}

/// The old plan itself unless a manifest differs, so that its cost is paid only then.
pub(super) fn plan(kit: &Kit, old: &Generation, disk: &Snapshot, folders: &BTreeSet<Folder>) -> Arc<Plan> {
    let heading = |source: Option<&Arc<PackSource>>| source.map(|it| (it.manifest.clone(), it.flaw.clone()));
    let mut differing =
        folders.iter().filter(|it| heading(old.sources.get(*it)) != heading(disk.packs.get(*it))).peekable();
    if differing.peek().is_none() {
        return old.plan.clone();
    }
    let mut candidates = old.plan.folders.clone();
    for folder in differing {
        let before = candidates.remove(folder);
        let Some(source) = disk.packs.get(folder) else { continue };
        let manifest = Manifest::of(source).map(Arc::new);
        let guess = || before.map_or_else(|| source.name().into(), |before| before.id);
        let id = manifest.as_ref().map_or_else(|_| guess(), |manifest| manifest.id.clone());
        candidates.insert(folder.clone(), Candidate { folder: folder.clone(), id, manifest });
    }
    let declared = &kit.declared;
    Arc::new(Plan::new(candidates, &declared.disabled, (&declared.name, &declared.version)))
}

fn load(kit: &Arc<Kit>, generation: &Generation, id: &PackId) -> Loaded {
    let planned = &generation.plan.packs[id];
    let manifest = match &planned.manifest {
        Ok(manifest) => manifest,
        Err(problems) => return (Err(problems.clone()), Vec::new()),
    };
    let mut visible: BTreeMap<usize, &Arc<Pack>> = BTreeMap::new();
    for (needed, dependency) in &manifest.dependencies {
        match generation.packs.get(needed) {
            Some(pack) => {
                visible.extend(pack.visible.iter().chain([pack]).map(|it| (generation.plan.rank(it.id()), it)))
            }
            None if dependency.optional => {}
            None => {
                let message = format!("`{id}` is left out, because it depends on `{needed}`, which did not load");
                return (Err(vec![manifest.error_at(needed, message)]), Vec::new());
            }
        }
    }
    let source = generation.sources[&planned.folder].clone();
    Load::new(kit, manifest.clone(), source, visible.into_values().cloned().collect()).run()
}

impl Built {
    /// The packs that were run again and loaded, in load order.
    pub fn rebuilt(&self) -> Vec<Arc<Pack>> {
        let mut packs: Vec<_> = self.affected.iter().filter_map(|id| self.generation.packs.get(id)).cloned().collect();
        packs.sort_by_key(|pack| self.generation.plan.rank(pack.id()));
        packs
    }

    /// The affected packs that did not load, in load order.
    pub fn failed(&self) -> Vec<(PackId, Vec<Diagnostic>)> {
        let problems = |id: &PackId| Some((id.clone(), self.generation.left_out.get(id)?.clone()));
        let mut failed: Vec<_> = self.affected.iter().filter_map(problems).collect();
        failed.sort_by_key(|(id, _)| self.generation.plan.rank(id));
        failed
    }

    pub(super) fn report(&self, old: &Generation) -> Reload {
        Reload::between(old, &self.generation, &self.affected)
    }
}
