//! Which of several folders with one id loads.

use std::collections::BTreeMap;

use super::Candidate;
use crate::source::Folder;

/// Leaves the newest of `claimants`, and notes why each other one does not load.
///
/// Of equal versions, a plain folder goes before one that lies deeper, and that before a zip. Two
/// plain folders both stay, to be refused: one is probably a copy that has yet to get its own id.
pub(super) fn keep_newest(claimants: &mut Vec<&Candidate>, outdated: &mut BTreeMap<Folder, String>) {
    let readable = claimants.iter().filter_map(|it| Some((*it, &it.manifest.as_ref().ok()?.version)));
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
