//! Leaves out the packs that have said that they cannot run beside another.

use rekindle_vm::diagnostic::{Diagnostic, with_help};

use super::plan::MOST_PROBLEMS;
use super::{Manifest, Plan};

impl Plan {
    /// All are judged before any is refused, so two packs that conflict with each other are both left out.
    pub(super) fn refuse_conflicts(&mut self) {
        let manifests = self.packs.values().filter_map(|pack| pack.manifest.as_ref().ok());
        let judged = manifests.map(|manifest| (manifest.id.clone(), self.conflicts_of(manifest)));
        for (id, problems) in Vec::from_iter(judged.filter(|(_, problems)| !problems.is_empty())) {
            if let Some(pack) = self.packs.get_mut(&id) {
                pack.manifest = Err(problems);
            }
        }
    }

    fn conflicts_of(&self, manifest: &Manifest) -> Vec<Diagnostic> {
        let (id, mut problems) = (&manifest.id, Vec::new());
        // A pack whose own manifest keeps it out is in nobody's way.
        let version_of = |other: &str| Some(&self.packs.get(other)?.manifest.as_ref().ok()?.version);
        for (other, range) in &manifest.conflicts {
            let Some(version) = version_of(other).filter(|version| range.admits(version)) else { continue };
            let message = match other == id {
                true => format!("`{id}` lists itself under `conflicts`"),
                false => with_help(
                    format!("`{id}` is left out, because it conflicts with `{other}` {version}"),
                    "remove or disable one of the two",
                ),
            };
            problems.push(manifest.error_at(other, message));
            if problems.len() == MOST_PROBLEMS {
                break;
            }
        }
        for earlier in manifest.replaces.iter().filter(|earlier| version_of(earlier).is_some()) {
            let message = match earlier == id {
                true => format!("`{id}` lists itself under `replaces`"),
                false => with_help(
                    format!("`{id}` is left out, because it replaces `{earlier}`, which is still installed"),
                    format!("remove or disable `{earlier}`; `{id}` then takes over its saved state"),
                ),
            };
            problems.push(manifest.error_at(earlier, message));
        }
        problems
    }
}
