//! Which of several folders with one id loads.

use rekindle_sorted::{Order, SortedMap, SortedSet};
use semver::Version;

use super::{Candidate, PackId, Plan};
use crate::source::Folder;

/// The plan in which each version that cannot load here has given way to the next older one.
/// If none of a pack's can, the newest stays, and is refused.
pub(super) fn with_versions_that_load(all: &[&Candidate], plan_of: impl Fn(&[&Candidate]) -> Plan) -> Plan {
    let (mut passed_over, mut hopeless) = (SortedMap::<Folder, (&Candidate, String)>::new(), SortedSet::new());
    let ids_by_folder = SortedMap::from_iter(all.iter().map(|it| (&it.folder, &it.id)));
    loop {
        let left = Vec::from_iter(all.iter().copied().filter(|it| !passed_over.contains_key(&it.folder)));
        let mut plan = plan_of(&left);
        let with_rivals = plan.outdated.keys().chain(passed_over.keys());
        let ids = SortedSet::from_iter(with_rivals.map(|folder| ids_by_folder[folder]));
        let refusals = plan.refusals();
        let stuck_ids =
            SortedSet::from_iter(ids.into_iter().filter(|id| refusals.contains_key(*id) && !hopeless.contains(*id)));
        let chosen = |it: &&Candidate| stuck_ids.contains(&it.id) && it.folder == plan.packs[&it.id].folder;
        let mut stuck = Vec::from_iter(left.iter().copied().filter(chosen));
        stuck.order_by_key(|it| &it.id);
        // A dependency goes first, since its older version may be all that a dependant lacks.
        let waits = |one: &&&Candidate| {
            one.manifest.as_ref().is_ok_and(|it| it.dependencies.keys().any(|id| stuck_ids.contains(id)))
        };
        let Some(&next) = stuck.iter().find(|it| !waits(it)).or(stuck.first()) else {
            plan.outdated.extend(passed_over.into_iter().map(|(folder, (_, why))| (folder, why)));
            return plan;
        };
        let rivals = || left.iter().copied().filter(|other| other.id == next.id);
        let is_older =
            |other: &Candidate| version(other).zip(version(next)).is_some_and(|(a, b)| a.cmp_precedence(b).is_lt());
        // Two folders that both claim to be the newest are the author's mistake, which must not be hidden.
        let is_alone = rivals().all(|other| other.folder == next.folder || plan.outdated.contains_key(&other.folder));
        match version(next).filter(|_| is_alone && rivals().any(is_older)) {
            Some(newest) => {
                let why = format!("it has `{}` {newest}, which cannot load here: {}", next.id, refusals[&next.id]);
                let as_new = rivals().filter(|other| version(other).is_some() && !is_older(other));
                passed_over.extend(as_new.map(|it| (it.folder.clone(), (it, why.clone()))));
            }
            None => {
                passed_over.retain(|_, (other, _)| other.id != next.id);
                hopeless.insert(next.id.clone());
            }
        }
    }
}

fn version(candidate: &Candidate) -> Option<&Version> {
    candidate.manifest.as_ref().ok().map(|manifest| &manifest.version)
}

impl Plan {
    /// Why each pack cannot load, as far as the manifests tell.
    fn refusals(&self) -> SortedMap<PackId, String> {
        let mut refusals = SortedMap::new();
        for id in &self.order {
            let why = match &self.packs[id].manifest {
                Err(problems) => problems.first().map(|problem| problem.message.clone()),
                Ok(manifest) => (manifest.dependencies.iter())
                    .find(|(needed, dependency)| !dependency.optional && refusals.contains_key(*needed))
                    .map(|(needed, _)| format!("`{id}` depends on `{needed}`, which cannot load")),
            };
            refusals.extend(why.map(|why| (id.clone(), why)));
        }
        refusals
    }
}

/// Leaves the newest of `claimants`, and notes why each other one does not load.
///
/// Of equal versions, a plain folder goes before one that lies deeper, and that before a zip. Two
/// plain folders both stay, to be refused: one is probably a copy that has yet to get its own id.
pub(super) fn keep_newest(claimants: &mut Vec<&Candidate>, outdated: &mut SortedMap<Folder, String>) {
    let readable = claimants.iter().filter_map(|it| Some((*it, version(it)?)));
    let best =
        readable.min_by(|one, other| other.1.cmp_precedence(one.1).then(one.0.remoteness.cmp(&other.0.remoteness)));
    let Some((best, newest)) = best else { return };
    claimants.retain(|other| {
        let (id, winner) = (&other.id, &best.folder);
        let why = match other.manifest.as_ref().map(|manifest| &manifest.version) {
            _ if other.folder == best.folder => return true,
            Ok(version) if version.cmp_precedence(newest).is_lt() => {
                format!("it has `{id}` {version}, and {winner} has the newer {newest}")
            }
            Ok(_) if other.remoteness > 0 => format!("{winner} has `{id}` {newest} too"),
            // Its id is only a guess from its name, which must not cost another pack its load.
            Err(problem) if other.remoteness > 0 && other.folder.ends_with(&**id) => {
                format!("{}; {winner} has `{id}` {newest}", problem.message)
            }
            _ => return true,
        };
        outdated.insert(other.folder.clone(), why);
        false
    });
}
