//! Builds the generation that follows from accepting some changed folders.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rekindle_sorted::{Order, SortedMap, SortedSet};
use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::size;

use super::load::Loaded;
use super::settle::{Spoiled, settle};
use super::{BuildContext, Generation, Load, Pack};
use crate::content::Address;
use crate::declared::Declared;
use crate::pack::{Candidate, Manifest, PackId, Plan, with_those_that_need};
use crate::platform::{cores, side_by_side};
use crate::source::{Choice, Folder, PackSource, Snapshot};
use crate::{Asset, DefinitionId, Notice, Reload};

/// A generation that has not gone live.
pub(crate) struct Built {
    pub generation: Generation,
    /// Every pack that was run again, was left out, or is gone.
    pub affected: SortedSet<PackId>,
    /// What each load printed, and the warnings, in load order.
    pub said: Vec<(PackId, Notice)>,
    /// A manifest has changed.
    pub replanned: bool,
    /// The definitions of other packs that may have changed too.
    touched: SortedSet<Address>,
    /// For each pack that has spoiled content, the packs whose changes may have brought that about.
    pub(super) involved: SortedMap<PackId, SortedSet<PackId>>,
}

/// Loads everything, on all cores.
pub(crate) fn cold(context: &Arc<BuildContext>, snapshot: &Snapshot) -> Built {
    let folders = snapshot.packs.keys().cloned().chain(Choice::ALL.map(Choice::folder)).collect();
    build(context, &Generation::default(), snapshot, &folders, cores())
}

pub(super) fn build(
    context: &Arc<BuildContext>,
    old: &Generation,
    disk: &Snapshot,
    folders: &SortedSet<Folder>,
    threads: usize,
) -> Built {
    let mut new = old.clone();
    new.number += 1;
    new.rebuilds = disk.rebuilds;
    new.preferences = old.preferences.adopting(disk, folders);
    new.plan = plan(context, old, disk, folders);
    for folder in folders {
        match disk.packs.get(folder) {
            Some(source) => new.sources.insert_mut(folder.clone(), source.clone()),
            None => drop(new.sources.remove_mut(folder)),
        }
    }
    let mut changed = ids(folders.iter().filter(|it| !new.has_only_new_assets(old, it)), &[&old.plan, &new.plan]);
    changed.extend(new.follow_choices(old, folders, &context.declared.budgets));
    if !Arc::ptr_eq(&old.plan, &new.plan) {
        changed.extend(new.follow_trust(&context.declared, old));
        changed.extend(new.plan.changed_since(&old.plan));
    }
    let mut affected = new.plan.with_dependants(changed.iter().cloned());
    affected.extend(old.plan.with_dependants(changed));

    let mut built = rebuild_and_retry_spoilers(context, old, new, affected, threads);
    built.advise(old, folders);
    built
}

fn rebuild_and_retry_spoilers(
    context: &Arc<BuildContext>,
    old: &Generation,
    new: Generation,
    affected: SortedSet<PackId>,
    threads: usize,
) -> Built {
    let waiting = Vec::from_iter(old.spoilers.iter().filter(|id| !affected.contains(*id)).cloned());
    if waiting.is_empty() {
        return rebuild(context, old, new, affected, threads);
    }
    // Any change may mend what a pack was left out for. If this one does not, the packs that are
    // running without it are left alone.
    let mut with_spoilers = new.plan.with_dependants(waiting.iter().cloned());
    with_spoilers.extend(affected.iter().cloned());
    let retried = rebuild(context, old, new.clone(), with_spoilers, threads);
    if retried.generation.spoilers != old.spoilers {
        return retried;
    }
    let mut built = rebuild(context, old, new, affected, threads);
    if built.generation.spoilers != old.spoilers {
        return retried;
    }
    for id in waiting {
        built.generation.left_out.insert_mut(id.clone(), retried.generation.left_out[&id].clone());
    }
    built
}

/// Loads the `affected` packs into `new`, and leaves out those that spoil content until the rest fit together.
fn rebuild(
    context: &Arc<BuildContext>,
    old: &Generation,
    mut new: Generation,
    mut affected: SortedSet<PackId>,
    threads: usize,
) -> Built {
    let (mut said, mut involved) = (load_all(context, &mut new, &affected, threads), SortedMap::new());
    loop {
        match settle(context, old, &new, &affected) {
            Ok(mut settlement) => {
                said.order_by_key(|(id, _)| new.plan.rank(id));
                said.append(&mut settlement.said);
                let (replanned, touched) = (!Arc::ptr_eq(&old.plan, &new.plan), settlement.touched);
                return Built { generation: settlement.generation, affected, said, replanned, touched, involved };
            }
            Err(Spoiled { by, involved: others }) => {
                new.remove(&by.pack);
                new.left_out.insert_mut(by.pack.clone(), vec![*by.problem]);
                new.spoilers.insert_mut(by.pack.clone());
                let mut dependants = new.plan.with_dependants([by.pack.clone()]);
                affected.extend(dependants.iter().cloned());
                dependants.retain(|id| !new.spoilers.contains(id));
                said.retain(|(id, _)| !dependants.contains(id));
                said.append(&mut load_all(context, &mut new, &dependants, threads));
                involved.insert(by.pack, others);
            }
        }
    }
}

/// Returns what the packs have said.
fn load_all(
    context: &Arc<BuildContext>,
    new: &mut Generation,
    ids: &SortedSet<PackId>,
    threads: usize,
) -> Vec<(PackId, Notice)> {
    let mut waves: SortedMap<usize, Vec<&PackId>> = SortedMap::new();
    for id in ids {
        new.remove(id);
        if let Some(planned) = new.plan.packs.get(id) {
            waves.entry(planned.depth).or_default().push(id);
        }
    }
    let mut said = Vec::new();
    let mut take = |new: &mut Generation, id: &PackId, (result, notices): Loaded| {
        said.extend(notices.into_iter().map(|notice| (id.clone(), notice)));
        match result {
            Ok(pack) => new.add(pack),
            Err(problems) => new.left_out.insert_mut(id.clone(), problems),
        }
    };
    for mut wave in waves.into_values() {
        if let Some(loaded) = load_side_by_side(context, new, &wave, threads) {
            loaded.into_iter().for_each(|(id, loaded)| take(new, id, loaded));
            continue;
        }
        // Which of them still fit must not depend on which thread was quicker.
        wave.order_by_key(|id| new.plan.rank(id));
        for id in wave {
            let (result, notices) = load(context, new, id);
            take(new, id, (result.and_then(|pack| within_the_total(context, new, pack)), notices));
        }
    }
    said
}

/// `None` as soon as they would take more memory than all packs may.
fn load_side_by_side<'a>(
    context: &Arc<BuildContext>,
    generation: &Generation,
    wave: &[&'a PackId],
    threads: usize,
) -> Option<Vec<(&'a PackId, Loaded)>> {
    let (budgets, bytes) = (&context.declared.budgets, AtomicUsize::new(generation.bytes));
    let fits = || bytes.load(Relaxed) <= budgets.total_memory;
    // Each load that is under way may hold as much as a pack.
    let threads = threads.min((budgets.total_memory / budgets.memory.max(1)).max(2));
    let loaded = side_by_side(wave, threads, |id| {
        let loaded = fits().then(|| load(context, generation, id))?;
        bytes.fetch_add(loaded.0.as_ref().map_or(0, |pack| pack.bytes.sum()), Relaxed);
        fits().then_some(loaded)
    });
    loaded.into_iter().map(|(id, loaded)| Some((*id, loaded?))).collect()
}

/// A small pack always fits, so that strangers cannot crowd it out.
fn within_the_total(
    context: &BuildContext,
    others: &Generation,
    pack: Arc<Pack>,
) -> Result<Arc<Pack>, Vec<Diagnostic>> {
    let (limits, bytes) = (context.declared.budgets.limits(), pack.bytes.sum());
    if others.bytes + bytes <= limits.total_memory || bytes <= limits.memory_for_anyone() {
        return Ok(pack);
    }
    let (id, left) = (pack.id(), limits.total_memory.saturating_sub(others.bytes));
    let message = format!(
        "`{id}` is left out: it holds {}, and {} is left of the memory budget of {} for all packs",
        size(bytes),
        size(left),
        size(limits.total_memory)
    );
    Err(vec![
        pack.manifest
            .error_at(id, with_help(message, "switch off a large pack, and reload; `status` shows their sizes")),
    ])
}

/// The ids that any of `plans` gives to `folders`.
pub(super) fn ids<'a>(folders: impl IntoIterator<Item = &'a Folder>, plans: &[&Plan]) -> SortedSet<PackId> {
    let of = |folder| plans.iter().filter_map(move |plan| Some(plan.folders.get::<Folder>(folder)?.id.clone()));
    folders.into_iter().flat_map(of).collect()
}

/// The old plan itself unless a manifest or the player's list differs, so that its cost is paid only then.
pub(super) fn plan(
    context: &BuildContext,
    old: &Generation,
    disk: &Snapshot,
    folders: &SortedSet<Folder>,
) -> Arc<Plan> {
    let is_a_pack = |source: &&Arc<PackSource>| source.advice.is_none();
    let heading =
        |source: Option<&Arc<PackSource>>| source.filter(is_a_pack).map(|it| (it.manifest.clone(), it.flaw.clone()));
    let list = &old.preferences.adopting(disk, folders).list;
    let mut differing =
        folders.iter().filter(|it| heading(old.sources.get(*it)) != heading(disk.packs.get(*it))).peekable();
    if differing.peek().is_none() && *list == old.preferences.list {
        return old.plan.clone();
    }
    let mut candidates = old.plan.folders.clone();
    for folder in differing {
        let before = candidates.remove(folder);
        let Some(source) = disk.packs.get(folder).filter(is_a_pack) else { continue };
        let manifest = Manifest::of(source).map(Arc::new);
        let guess = || before.map_or_else(|| source.name().into(), |before| before.id);
        let id = manifest.as_ref().map_or_else(|_| guess(), |manifest| manifest.id.clone());
        candidates
            .insert(folder.clone(), Candidate { folder: folder.clone(), id, manifest, remoteness: source.remoteness });
    }
    let declared = &context.declared;
    let mut disabled = with_those_that_need(&declared.without, &candidates);
    disabled.extend(declared.disabled.iter().cloned());
    disabled.extend(list.disabled.iter().cloned());
    Arc::new(Plan::new(candidates, &disabled, &list.order, (&declared.name, &declared.version)))
}

fn load(context: &Arc<BuildContext>, generation: &Generation, id: &PackId) -> Loaded {
    let planned = &generation.plan.packs[id];
    let manifest = match &planned.manifest {
        Ok(manifest) => manifest,
        Err(problems) => return (Err(problems.clone()), Vec::new()),
    };
    let mut direct = Vec::new();
    for (needed, dependency) in manifest.dependencies.iter().filter(|(id, _)| !planned.loads_before.contains(*id)) {
        match generation.packs.get(needed) {
            Some(pack) => direct.push((generation.plan.rank(needed), pack)),
            None if dependency.optional => {}
            None => {
                let message = format!("`{id}` is left out, because it depends on `{needed}`, which did not load");
                return (Err(vec![manifest.error_at(&dependency.written, message)]), Vec::new());
            }
        }
    }
    // The later ones go first, since they often bring the earlier ones along.
    direct.order_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    let mut visible: SortedMap<usize, &Arc<Pack>> = SortedMap::new();
    for (rank, pack) in direct {
        if visible.insert(rank, pack).is_none() {
            visible.extend(pack.visible.iter().map(|it| (generation.plan.rank(it.id()), it)));
        }
    }
    let source = generation.sources[&planned.folder].clone();
    Load::new(context, generation, manifest.clone(), source, visible.into_values().cloned().collect()).run()
}

impl Built {
    /// The packs that were run again and loaded, in load order.
    pub fn rebuilt(&self) -> Vec<Arc<Pack>> {
        let mut packs: Vec<_> = self.affected.iter().filter_map(|id| self.generation.packs.get(id)).cloned().collect();
        packs.order_by_key(|pack| self.generation.plan.rank(pack.id()));
        packs
    }

    /// The affected packs that did not load, in load order.
    pub fn failed(&self) -> Vec<(PackId, Vec<Diagnostic>)> {
        let problems = |id: &PackId| Some((id.clone(), self.generation.left_out.get(id)?.clone()));
        let mut failed: Vec<_> = self.affected.iter().filter_map(problems).collect();
        failed.order_by_key(|(id, _)| self.generation.plan.rank(id));
        failed
    }

    /// What changes if this replaces `old`, from which it differs in `folders`.
    pub(super) fn report(&self, declared: &Declared, old: &Generation, folders: &SortedSet<Folder>) -> Reload {
        let (new, affected) = (&self.generation, &self.affected);
        let mut ids: Vec<&PackId> =
            affected.iter().filter(|id| old.packs.contains_key(*id) || new.packs.contains_key(*id)).collect();
        ids.order_by_key(
            |id| if new.packs.contains_key(*id) { (new.plan.rank(id), 1) } else { (old.plan.rank(id), 0) },
        );
        let mut report = Reload { generation: new.number, ..Reload::default() };
        let mut touched = SortedSet::from_iter(self.touched.iter().map(|(kind, id)| (kind, id)));
        for id in ids {
            report.packs.push(id.to_string());
            report.removed_packs.extend((!new.packs.contains_key(id)).then(|| id.to_string()));
            for pack in old.packs.get(id).into_iter().chain(new.packs.get(id)) {
                touched.extend(pack.content.definitions().map(|it| (&it.kind, &it.id)));
            }
        }
        for (kind, id) in touched {
            let [before, after] = [old, new].map(|it| it.plain(kind, id).and_then(|plain| it.with_patches(plain)));
            let list = match (before, after) {
                (None, Some(_)) => Some(&mut report.added),
                (Some(_), None) => Some(&mut report.removed),
                (Some(before), Some(after)) if !before.has_same_data(after) => Some(&mut report.changed),
                (Some(before), Some(after)) if !before.has_same_code(after) => None,
                _ => continue,
            };
            if let Some(list) = list {
                list.push(DefinitionId { kind: kind.to_string(), id: id.to_string() });
            }
            if report.kinds.last().is_none_or(|last| **last != **kind) {
                report.kinds.push(kind.to_string());
            }
        }
        self.report_choices_and_assets(old, folders, &mut report);
        report.permissions = new.with_other_permissions(declared, old).iter().map(ToString::to_string).collect();
        report
    }

    fn report_choices_and_assets(&self, old: &Generation, folders: &SortedSet<Folder>, report: &mut Reload) {
        let (new, now, before) = (&self.generation, &self.generation.preferences, &old.preferences);
        if now.given.differs(&before.given, Choice::Settings) {
            let names = new.in_order().flat_map(|pack| pack.settings.keys());
            report.settings =
                names.filter(|it| now.settings.differs(&before.settings, it)).map(ToString::to_string).collect();
        }
        report.language = (now.language() != before.language()).then(|| now.language().to_owned());
        for id in ids(folders, &[&old.plan, &new.plan]) {
            if let (Some(before), Some(now)) = (old.source_of(&id), new.source_of(&id))
                && old.packs.contains_key(&id)
                && new.packs.contains_key(&id)
            {
                report.assets.extend(before.changed_files(now).map(|path| Asset::new(&*id, path)));
            }
        }
    }
}
