//! What each pack may do: what it asks for, as far as the player or the host has granted it.

use rekindle_sorted::Order;
use rekindle_vm::File;
use rekindle_vm::diagnostic::{Diagnostic, nearest, with_help};

use super::Generation;
use crate::declared::Declared;
use crate::pack::{Manifest, PackId};

impl Generation {
    pub(super) fn asked_by(&self, pack: &str) -> &[String] {
        self.plan.packs.get(pack).and_then(|it| it.manifest.as_ref().ok()).map_or(&[], |manifest| &manifest.permissions)
    }

    pub fn permissions_of(&self, declared: &Declared, pack: &str) -> Vec<&str> {
        let is_granted =
            |name: &&str| declared.allows(pack, name, &self.plan) || self.preferences.list.allows(pack, name);
        let asked = self.asked_by(pack).iter().map(String::as_str);
        asked.filter(|name| declared.permissions.contains_key(*name)).filter(is_granted).collect()
    }

    /// How the pack of `file` could get a permission, unless it has it. The project's own scripts, and its console, have all.
    pub fn refusal_of_permission(&self, declared: &Declared, file: &File, permission: &str) -> Option<String> {
        let pack = &file.pack;
        if pack.is_empty() && declared.permissions.contains_key(permission)
            || self.permissions_of(declared, pack).contains(&permission)
        {
            return None;
        }
        let grant = format!(
            "grant it in the game's list of packs, with `packs allow {pack} {permission}`, or with \
             `allowed: {{ \"{pack}\": [\"{permission}\"] }}` in packs.ron"
        );
        Some(match self.asked_by(pack).iter().any(|asked| asked == permission) {
            true => format!("the player can {grant}"),
            false => {
                format!("ask for it with `permissions: [\"{permission}\"]` in pack.ron; the player can then {grant}")
            }
        })
    }

    /// The packs that have gained or lost a permission since `old`, by id.
    pub(super) fn with_other_permissions(&self, declared: &Declared, old: &Self) -> Vec<PackId> {
        if std::sync::Arc::ptr_eq(&self.plan, &old.plan) {
            return Vec::new();
        }
        let differs = |id: &&PackId| self.permissions_of(declared, id) != old.permissions_of(declared, id);
        let mut packs = Vec::from_iter(
            self.plan.order.iter().filter(|id| old.plan.packs.contains_key(*id)).filter(differs).cloned(),
        );
        packs.order();
        packs
    }

    /// The packs that have to load again, since they have asked about a permission that has changed, or have other budgets.
    pub(super) fn follow_trust(&self, declared: &Declared, old: &Self) -> Vec<PackId> {
        let (changed, mut reached) = (self.with_other_permissions(declared, old), Vec::new());
        if !changed.is_empty() {
            let has_asked = |id: &&PackId| changed.iter().any(|it| old.packs[*id].uses.lock().permissions.contains(it));
            reached.extend(old.packs.keys().filter(has_asked).chain(old.left_out.keys()).cloned());
        }
        let has_other_budgets = |id: &&String| self.plan.is_contested(id) != old.plan.is_contested(id);
        reached.extend(declared.pack_budgets.keys().filter(has_other_budgets).map(|id| id.as_str().into()));
        reached
    }
}

/// The pack may be written for a later release of the host too, so it still loads.
pub(super) fn warning_of_unknown_permission(declared: &Declared, manifest: &Manifest) -> Option<Diagnostic> {
    let name = manifest.permissions.iter().find(|name| !declared.permissions.contains_key(*name))?;
    let help = match nearest(name, declared.permissions.keys().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`defs` lists those that it has".to_owned(),
    };
    let warning = Diagnostic::warning(with_help(format!("{} has no permission `{name}`", declared.name), help));
    Some(warning.in_pack(&manifest.id).at(manifest.file.place_of_quoted(name)))
}
