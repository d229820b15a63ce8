//! What a pack does to the content of others: it patches, removes and extends it. Also `content::rename`.

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Cost, Frozen, Map, Outcome, Value};

use super::content::{explain, fields_for_caller, need_kind};
use super::define::{
    Subject, admit, admit_declaration, charge_fallbacks, is_repeated, keep, qualify, refuse, refuse_fields,
};
use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::Notice;
use crate::content::{self, Definition, Kind, LatePatch, Mentions, Name, Patch, Rename, Source, Standing};
use crate::reload::{Load, Mention, skipped_patch};

/// Every definition of the kind gets them, whoever has made it.
const MOST_ADDED_FIELDS: usize = 100;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "patch(kind: string, id: string, fields: map)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Walks,
        run: |call| {
            patch(call, |kind, _| Ok((kind.with_todays_names(&call.phase.plan(), call.map(2), None), Source::Values)))
        },
    },
    KernelFunction {
        signature: "patch(kind: string, id: string, change: Fn)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Walks,
        run: |call| patch(call, |kind, old| changes_to(call, kind, old)),
    },
    KernelFunction {
        signature: "patch_all(kind: string, change: Fn)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Reads,
        run: patch_all,
    },
    KernelFunction {
        signature: "extend(kind: string, fields: map)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Walks,
        run: extend,
    },
    KernelFunction {
        signature: "content::remove(kind: string, id: string)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Reads,
        run: remove,
    },
    KernelFunction {
        signature: "content::rename(kind: string, old: string, new: string)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Reads,
        run: rename,
    },
];

/// What the closure of a patch makes of a definition.
fn changes_to(call: &ApiCall, kind: &Kind, old: &Definition) -> Outcome<(Map, Source)> {
    let change = call.callback(2, 1)?;
    let source = match call.phase {
        Phase::Loading(load) => {
            let variables = Arc::new(Frozen::captured_by(&change, &load.owner));
            Source::Closure { change: change.clone(), variables, seen: old.patches.len() }
        }
        Phase::Running(_) => Source::Values,
    };
    let result = change.call(call.phase.environment(), &fields_for_caller(call, old).into())?;
    Ok((kind.changes_in(&call.phase.plan(), old, result)?, source))
}

/// The definition that the first two arguments name, or its removal.
fn target(call: &ApiCall) -> Result<(Arc<Kind>, Standing), String> {
    let (phase, id) = (call.phase, call.text(1));
    let kind = need_kind(phase, call.text(0))?;
    let standing = match (phase, phase.catalog().removal(&kind.name, id)) {
        (Phase::Loading(_), Some(removal)) => Standing::Removed(removal),
        _ => Standing::Present(phase.catalog().need(&kind.name, id).map_err(|why| explain(phase, id, why))?),
    };
    Ok((kind, standing))
}

/// Counts up with each declaration of a loading pack.
fn turn(call: &ApiCall) -> Outcome<usize> {
    match call.phase {
        Phase::Loading(load) => Ok(load.draft(call.name)?.declarations),
        Phase::Running(_) => Ok(0),
    }
}

fn patch(call: &ApiCall, changes: impl FnOnce(&Kind, &Definition) -> Outcome<(Map, Source)>) -> Outcome {
    if is_repeated(call) {
        return Ok(Value::Unit);
    }
    let (id, trail) = (call.text(1), call.trail());
    let (kind, old) = match (target(call), call.phase) {
        (Ok((kind, Standing::Present(old))), _) => (kind, old),
        (Ok((_, Standing::Removed(removal))), phase) => {
            let (load, place) = (phase.loading(call.name)?, trail.site()?.place());
            let pack = admit(call, &Map::new())?;
            warn(load, skipped_patch(id, &removal).in_pack(&pack).at(place));
            return Ok(Value::Unit);
        }
        (Err(problem), _) => return refuse(call, &trail, vec![format!("cannot patch an {problem}").into()]),
    };
    let (fields, source) = changes(&kind, &old)?;
    let (pack, turn) = (admit(call, &fields)?, turn(call)?);
    // The closure may have patched it too.
    let old = call.phase.catalog().get(&old.kind, &old.id).unwrap_or(old);
    let locate = |path: &str| call.locate_asset(path);
    let subject = Subject { name: format!("patch of `{id}`"), ..Subject::of(call, &fields) };
    let given = Value::from(fields.clone()).size();
    let made =
        kind.patch(&old, fields, (pack, subject.site()?, source), &locate).and_then(|(mut patch, references)| {
            patch.turn = turn;
            let patch = Arc::new(patch);
            let patched = kind.apply(&old, &patch).map_err(|problem| vec![problem])?;
            Ok((patch, patched, references))
        });
    let (patch, patched, references) = match made {
        Ok(made) => made,
        Err(problems) => return refuse_fields(call, &subject, problems),
    };
    charge_fallbacks(call, given, &patch.fields)?;
    let address = (old.kind.clone(), old.id.clone());
    if let Phase::Loading(load) = call.phase {
        load.seen.standings.borrow_mut().insert(address.clone(), Standing::Present(Arc::new(patched)));
    }
    keep(call, subject, references, |content| content.patches.entry(address).or_default().push(patch))
}

fn warn(load: &Load, warning: crate::Diagnostic) {
    let said = &mut load.said.borrow_mut();
    if said.len() < load.context.declared.budgets.log_lines {
        said.push(Notice::Problem(warning));
    }
}

fn remove(call: &ApiCall) -> Outcome {
    let (load, trail) = (call.phase.loading(call.name)?, call.trail());
    let (pack, turn) = (admit(call, &Map::new())?, turn(call)?);
    let old = match target(call) {
        Ok((_, Standing::Present(old))) => old,
        Ok((_, Standing::Removed(_))) => return Ok(Value::Unit),
        Err(problem) => return refuse(call, &trail, vec![format!("cannot remove an {problem}").into()]),
    };
    let (address, removal) = ((old.kind.clone(), old.id.clone()), Arc::new(Patch::removal(pack, trail.site()?, turn)));
    load.seen.standings.borrow_mut().insert(address.clone(), Standing::Removed(removal.clone()));
    let mut draft = load.draft(call.name)?;
    draft.lists.clear();
    draft.content.patches.entry(address).or_default().push(removal);
    Ok(Value::Unit)
}

fn patch_all(call: &ApiCall) -> Outcome {
    let (load, kind) = (call.phase.loading(call.name)?, need_kind(call.phase, call.text(0))?);
    admit(call, &Map::new())?;
    let late = LatePatch { change: call.callback(1, 1)?, site: call.trail().site()? };
    load.draft(call.name)?.content.late_patches.entry(kind.name.clone()).or_default().push(late);
    Ok(Value::Unit)
}

fn extend(call: &ApiCall) -> Outcome {
    if is_repeated(call) {
        return Ok(Value::Unit);
    }
    let (load, kind, declared) = (call.phase.loading(call.name)?, need_kind(call.phase, call.text(0))?, call.map(1));
    let locate = |written: &str| call.locate_asset(written);
    let (by, mut mentions) = (format!("extension of `{}`", kind.name), Mentions::with_assets(&locate));
    let (pack, declared) = admit_declaration(call, &declared)?;
    let added = load.draft(call.name)?.content.extensions.get(&kind.name).map_or(0, Vec::len);
    if added + declared.len() > MOST_ADDED_FIELDS {
        return Err(format!("{by}: a pack may add {MOST_ADDED_FIELDS} fields to one kind").into());
    }
    let fields = content::extension(&pack, &declared, &mut mentions);
    let fields = fields.map_err(|why| format!("{by}: {why}"))?;
    let mut taken = Vec::from_iter(kind.shape.fields().iter().chain(&kind.extensions).map(|field| &field.name));
    for field in &fields {
        if taken.contains(&&field.name) || kind.handlers.contains(&field.name) {
            return Err(format!("{by}: it has a field `{}` already", field.name).into());
        }
        taken.push(&field.name);
    }
    load.seen.kinds.borrow_mut().remove(&kind.name);
    let mut draft = load.draft(call.name)?;
    draft.lists.clear();
    draft.mentions.push(Mention { by, trail: call.trail(), kinds: mentions.kinds, references: mentions.references });
    draft.content.extensions.entry(kind.name.clone()).or_default().extend(fields);
    Ok(Value::Unit)
}

fn rename(call: &ApiCall) -> Outcome {
    let (load, kind) = (call.phase.loading(call.name)?, need_kind(call.phase, call.text(0))?);
    let (pack, old, new) = (admit(call, &Map::new())?, call.text(1), call.text(2));
    let namespace = old.split_once(':').map_or(&*pack, |(namespace, _)| namespace);
    if *namespace != *pack && !load.manifest.replaces.iter().any(|earlier| **earlier == *namespace) {
        let help = "a pack renames only its own ids, and those of the packs under its `replaces`";
        return Err(with_help(format!("`{pack}` cannot rename `{old}`"), help).into());
    }
    let old = qualify("an id", old, namespace)?;
    let new: Name = if new.contains(':') { new.into() } else { qualify("an id", new, &pack)? };
    let rename = Rename { new, site: call.trail().site()? };
    match load.draft(call.name)?.content.renames.entry(kind.name.clone()).or_default().insert(old.clone(), rename) {
        Some(first) => Err(format!("the {} `{old}` is already renamed, at {}", kind.name, first.site.place()).into()),
        None => Ok(Value::Unit),
    }
}
