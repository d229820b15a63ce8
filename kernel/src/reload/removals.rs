//! Finds the references that still lead to a removed definition, once every patch has applied.

use std::sync::Arc;

use rekindle_sorted::SortedSet;
use rekindle_vm::Site;
use rekindle_vm::diagnostic::with_help;

use super::combined::namespace;
use super::patching::Spoiler;
use super::{BuildContext, Generation};
use crate::content::{Address, Definition, Kind, Patch, Reference};
use crate::pack::PackId;

/// The first for each pack that is to blame, with the definition that holds it and the removed one.
pub(super) fn remaining_references(
    context: &BuildContext,
    old: &Generation,
    new: &Generation,
    touched: &SortedSet<Address>,
) -> Vec<(Spoiler, [Address; 2])> {
    let removed = &new.combined.removed;
    if removed.is_empty() {
        return Vec::new();
    }
    // What has not changed had no reference to anything that was removed before.
    let has_new_removal = touched.iter().any(|it| removed.contains(it) && !old.combined.removed.contains(it));
    let suspects: Vec<&Arc<Definition>> = match has_new_removal {
        true => new.in_order().flat_map(|pack| pack.content.definitions()).collect(),
        false => touched.iter().filter_map(|(kind, id)| new.plain(kind, id)).collect(),
    };
    let mut found: Vec<(Spoiler, [Address; 2])> = Vec::new();
    for plain in suspects {
        let (Some(kind), Some(definition)) = (new.kind(context, &plain.kind), new.with_patches(plain)) else {
            continue;
        };
        for reference in kind.references(&definition.fields) {
            let Some(target) = new.find_plain(&reference.kind, &reference.id) else { continue };
            let Some(removal) = new.settled(target).and_then(|settled| settled.last.removal()) else { continue };
            let (writer, site) = writer_of(kind, plain, definition, &reference);
            // A pack that depends on the remover could have known.
            let could_know = writer != removal.pack && new.packs[&writer].knows(&removal.pack);
            let pack = if could_know { writer } else { removal.pack.clone() };
            if found.iter().all(|(spoiler, _)| spoiler.pack != pack) {
                let problem = describe(definition, &reference, site.near(reference.key.as_ref()), removal, could_know);
                let addresses = [plain, target].map(|it| (it.kind.clone(), it.id.clone()));
                found.push((Spoiler { problem: problem.in_pack(&pack).into(), pack }, addresses));
            }
        }
    }
    found
}

/// Who brought the reference into the definition, and where. Later patches may only have passed it on.
fn writer_of<'a>(
    kind: &Kind,
    plain: &'a Definition,
    last: &'a Definition,
    reference: &Reference,
) -> (PackId, &'a Site) {
    let holds_it = |fields| kind.references(fields).iter().any(|it| it.kind == reference.kind && it.id == reference.id);
    let patch = last.patches_in_order().into_iter().find(|patch| !holds_it(&plain.fields) && holds_it(&patch.fields));
    match patch {
        Some(patch) => (patch.pack.clone(), &patch.site),
        None => (namespace(&plain.id).into(), &plain.site),
    }
}

fn describe(
    holder: &Definition,
    reference: &Reference,
    site: Site,
    removal: &Patch,
    could_know: bool,
) -> crate::Diagnostic {
    let Reference { kind, id, field, .. } = reference;
    let holder = format!("{} `{}`", holder.kind, holder.id);
    if could_know {
        let message =
            format!("{holder}: field `{field}` refers to the {kind} `{id}`, which {} has removed", removal.author());
        return site.error(with_help(message, "ask `content::has` first"));
    }
    let message = format!(
        "`{}` removes the {kind} `{id}`, but the field `{field}` of the {holder} still refers to it, at {}",
        removal.pack,
        site.place()
    );
    removal.site.error(with_help(message, "patch that field too, or clear all such fields with `patch_all`"))
}
