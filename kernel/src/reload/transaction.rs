//! Decides which changes go live together, and which a running pack holds back.
//!
//! A running pack that would fail holds back its own change, the changes to what it depends on,
//! and the changes that depend on those. Everything else is built again without them.

use std::sync::Arc;

use rekindle_sorted::SortedSet;
use rekindle_vm::diagnostic::Diagnostic;

use super::build::{build, ids, plan};
use super::{BuildContext, Built, Generation};
use crate::pack::PackId;
use crate::source::{Choice, Folder, Snapshot};
use crate::{Notice, Reload};

/// A generation that only waits for the swap.
pub(crate) struct Staged {
    pub built: Built,
    pub report: Reload,
    /// The host's thread fills this in, since only the stores as they are at the swap can tell.
    pub failed_migrations: Vec<(PackId, Diagnostic)>,
    pub folders: SortedSet<Folder>,
}

/// Changes that are on disk and cannot go live.
#[derive(Clone)]
pub(crate) struct Held {
    pub folders: SortedSet<Folder>,
    pub problems: Vec<Diagnostic>,
    /// They make a running pack spoil content, which a change to any pack may mend.
    pub spoil_content: bool,
}

/// One attempt to get from the running generation to what is on the disk.
pub(super) struct Transaction<'a> {
    pub context: &'a Arc<BuildContext>,
    pub old: &'a Generation,
    pub disk: &'a Snapshot,
    /// Of an earlier build of the same changes.
    pub failed_migrations: &'a [(PackId, Diagnostic)],
    pub threads: usize,
}

/// What came of a transaction.
#[derive(Default)]
pub(super) struct Staging {
    pub staged: Option<Staged>,
    pub held: Vec<Held>,
    pub notices: Vec<Notice>,
}

impl Transaction<'_> {
    /// Moves into `folders` each held change that the new ones might mend, or rely on.
    pub fn reconsider(&self, held: &mut Vec<Held>, folders: &mut SortedSet<Folder>) {
        if held.is_empty() {
            return;
        }
        let all = held.iter().flat_map(|held| &held.folders).chain(&*folders).cloned().collect();
        let plans = [&*self.old.plan, &*plan(self.context, self.old, self.disk, &all)];
        let changed = ids(&*folders, &plans);
        let related: SortedSet<PackId> = plans
            .iter()
            .flat_map(|plan| plan.with_dependencies(plan.with_dependants(changed.iter().cloned())))
            .collect();
        let is_related = |held: &mut Held| {
            // A choice belongs to no pack, so it waits for those that it has broken.
            let is_a_choice = held.folders.iter().any(|folder| Choice::of_folder(folder).is_some());
            let mut broken = held.problems.iter().filter_map(|problem| problem.pack.as_deref());
            held.spoil_content || !held.folders.is_disjoint(folders)
                || !ids(&held.folders, &plans).is_disjoint(&related)
                || is_a_choice && broken.any(|id| related.contains(id))
                // Any choice may mend a pack, or switch it off.
                || !is_a_choice && folders.iter().any(|folder| Choice::of_folder(folder).is_some())
        };
        let again: Vec<Held> = held.extract_if(.., is_related).collect();
        folders.extend(again.into_iter().flat_map(|held| held.folders));
    }

    /// Builds the changes to `folders`, and again without those that are held back, until the rest loads.
    pub fn stage_changes(&self, mut folders: SortedSet<Folder>) -> Staging {
        let mut staging = Staging::default();
        self.hold_unreadable_choices(&mut folders, &mut staging);
        while !folders.is_empty() {
            let built = build(self.context, self.old, self.disk, &folders, self.threads);
            let mut failed = built.failed();
            let unmigrated =
                self.failed_migrations.iter().filter(|(id, _)| built.rebuilt().iter().any(|it| it.id() == id));
            failed.extend(unmigrated.map(|(id, problem)| (id.clone(), vec![problem.clone()])));
            let vetoes: Vec<PackId> =
                failed.iter().map(|(id, _)| id).filter(|id| self.old.packs.contains_key(*id)).cloned().collect();
            if vetoes.is_empty() {
                // A pack that was already out, and is out for the same reason, is no news.
                let saved = ids(&folders, &[&built.generation.plan]);
                failed.retain(|(id, problems)| saved.contains(id) || self.old.left_out.get(id) != Some(problems));
                let mut built = built;
                let is_out = |id: &PackId| built.generation.left_out.contains_key(id);
                let said_in_vain: Vec<_> = built.said.extract_if(.., |(id, _)| is_out(id)).collect();
                staging.report(failed, said_in_vain);
                let report = built.report(&self.context.declared, self.old, &folders);
                if !report.is_news() {
                    // Only packs that stay left out have changed, which is no new generation to the host.
                    built.generation.number = self.old.number;
                }
                staging.staged = Some(Staged { built, report, failed_migrations: Vec::new(), folders });
                break;
            }
            let mut back = self.held_back_by(&vetoes, &built, &folders);
            let spoil_content = vetoes.iter().any(|id| built.involved.contains_key(id));
            folders.retain(|folder| !back.contains(folder));
            // Packs that only failed for want of another that failed are not to blame.
            let plan = &built.generation.plan;
            let (involved, is_out) =
                (plan.with_dependencies(vetoes), |id: &PackId| built.generation.left_out.contains_key(id));
            failed.retain(|(id, _)| {
                let needs = plan.packs[id].manifest.iter().flat_map(|manifest| &manifest.dependencies);
                involved.contains(id) && !needs.into_iter().any(|(id, needed)| !needed.optional && is_out(id))
            });
            let problems = staging.report(failed, built.said);
            back.retain(|folder| self.differs(folder));
            if !back.is_empty() {
                staging.held.push(Held { folders: back, problems, spoil_content });
            }
        }
        staging
    }

    fn hold_unreadable_choices(&self, folders: &mut SortedSet<Folder>, staging: &mut Staging) {
        for choice in Choice::FILES {
            if folders.contains(choice.name())
                && let Some(problem) = self.old.refusal_of(choice, self.disk)
            {
                folders.remove(choice.name());
                let problems = staging.report(vec![(choice.folder(), vec![*problem])], Vec::new());
                staging.held.push(Held { folders: [choice.folder()].into(), problems, spoil_content: false });
            }
        }
    }

    fn differs(&self, folder: &Folder) -> bool {
        match Choice::of_folder(folder) {
            Some(choice) => self.old.preferences.given.differs(&self.disk.choices, choice),
            None => self.old.sources.get(folder) != self.disk.packs.get(folder),
        }
    }

    fn held_back_by(&self, vetoes: &[PackId], built: &Built, folders: &SortedSet<Folder>) -> SortedSet<Folder> {
        let plans = [&*self.old.plan, &*built.generation.plan];
        let among = |packs: &SortedSet<PackId>| -> SortedSet<Folder> {
            folders.iter().filter(|folder| !ids([*folder], &plans).is_disjoint(packs)).cloned().collect()
        };
        let concerned =
            || vetoes.iter().chain(vetoes.iter().filter_map(|id| built.involved.get(id)).flatten()).cloned();
        let mut back = among(&plans.iter().flat_map(|plan| plan.with_dependencies(concerned())).collect());
        let changed = ids(back.iter().filter(|folder| self.differs(folder)), &plans);
        back.extend(among(&plans.iter().flat_map(|plan| plan.with_dependants(changed.iter().cloned())).collect()));
        if back.is_empty() {
            back.extend(folders.iter().filter(|folder| Choice::of_folder(folder).is_some()).cloned());
        }
        if back.is_empty() { folders.clone() } else { back }
    }
}

impl Staging {
    /// Tells of the packs that failed, after what they printed.
    fn report(&mut self, failed: Vec<(PackId, Vec<Diagnostic>)>, said: Vec<(PackId, Notice)>) -> Vec<Diagnostic> {
        let packs: Vec<String> = failed.iter().map(|(id, _)| id.to_string()).collect();
        let problems: Vec<Diagnostic> = failed.into_iter().flat_map(|(_, problems)| problems).collect();
        if !packs.is_empty() {
            let by_failed = said.into_iter().filter(|(id, _)| packs.iter().any(|pack| *pack == **id));
            self.notices.extend(by_failed.map(|(_, notice)| notice));
            self.notices.push(Notice::ReloadFailed { packs, problems: problems.clone() });
        }
        problems
    }
}
