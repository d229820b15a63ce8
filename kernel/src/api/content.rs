//! `content::` and `has_pack`: what a script can learn of the packs around it.

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Caller, Cost, Map, Outcome, Value};

use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::content::{Definition, Kind};
use crate::pack::Manifest;
use crate::{Diagnostic, Notice};

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "has_pack(id: string)",
        returns: "bool",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: has_pack,
    },
    KernelFunction {
        signature: "content::get(kind: string, id: string)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| Ok(find(call)?.map_or(Value::Unit, |definition| fields_for_caller(call, &definition).into())),
    },
    KernelFunction {
        signature: "content::has(kind: string, id: string)",
        returns: "bool",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| Ok(find(call)?.is_some().into()),
    },
    KernelFunction {
        signature: "content::resolve(kind: string, id: string)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: |call| Ok(find(call)?.map_or(Value::Unit, |definition| (&*definition.id).into())),
    },
    KernelFunction {
        signature: "content::all(kind: string)",
        returns: "array",
        effect: Effect::Anywhere,
        cost: Cost::Scans,
        run: all,
    },
    KernelFunction {
        signature: "content::invoke(kind: string, id: string, handler: string)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: invoke,
    },
    KernelFunction {
        signature: "content::invoke(kind: string, id: string, handler: string, payload: ?)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: invoke,
    },
];

fn find(call: &ApiCall) -> Outcome<Option<Arc<Definition>>> {
    let found = call.phase.catalog().get(call.text(0), call.text(1));
    if found.is_none() {
        need_kind(call.phase, call.text(0))?;
    }
    Ok(found)
}

fn all(call: &ApiCall) -> Outcome {
    let (catalog, kind) = (call.phase.catalog(), need_kind(call.phase, call.text(0))?);
    let (all, steps_each) = match (caller_behind_a_rename(call), call.phase) {
        (Some(_), _) => (catalog.all(&kind.name).iter().map(|it| fields_for_caller(call, it).into()).collect(), 32),
        // Each declaration has the list made anew.
        (None, Phase::Loading(_)) => (catalog.list(&kind.name), 1),
        (None, Phase::Running(_)) => (catalog.list(&kind.name), 0),
    };
    call.phase.meter().work(steps_each * all.len()).map(|()| Value::Array(all))
}

/// The manifest of the calling pack, if that knows a dependency by an earlier id.
fn caller_behind_a_rename(call: &ApiCall) -> Option<Arc<Manifest>> {
    let plan = Some(call.phase.plan()).filter(|plan| plan.has_heirs())?;
    let manifest = plan.packs.get(&call.file.pack)?.manifest.as_ref().ok()?;
    (!manifest.renamed_dependencies.is_empty()).then(|| manifest.clone())
}

pub(super) fn fields_for_caller(call: &ApiCall, definition: &Definition) -> Map {
    let renamed = |caller: Arc<Manifest>| {
        let kind = call.phase.catalog().kind(&definition.kind)?;
        Some(kind.fields_for(&caller, &call.phase.plan(), definition.fields.clone()))
    };
    caller_behind_a_rename(call).and_then(renamed).unwrap_or_else(|| definition.fields.clone())
}

pub(super) fn need_kind(phase: Phase, name: &str) -> Result<Arc<Kind>, String> {
    phase.catalog().need_kind(name).map_err(|unknown| explain(phase, name, unknown))
}

pub(super) fn explain(phase: Phase, name: &str, unknown: String) -> String {
    if let Phase::Loading(load) = phase { load.explain_absence(name, unknown) } else { unknown }
}

fn invoke(call: &ApiCall) -> Outcome {
    let (catalog, name) = (call.phase.catalog(), call.text(2));
    let (kind, mut payload) = (catalog.need_kind(call.text(0))?, call.payload(3));
    let handler = catalog.handler(&kind, call.text(1), name)?;
    if let Some(declared) = kind.payloads.get(name) {
        call.phase.meter().check_size(&payload)?;
        payload = declared.fit(&payload, catalog).map_err(|why| format!("the payload of `{name}`: {why}"))?;
    }
    let Some(handler) = handler else { return Ok(Value::Unit) };
    match call.phase {
        // A definition's failure is its own pack's, and must not count against the library that calls it.
        Phase::Running(runtime) if !call.file.is_script() => {
            let result = runtime
                .invoke(&mut Caller::new(runtime), &handler, &payload, |result| Ok(result.clone()))
                .unwrap_or_default();
            call.phase.meter().check().map(|()| result)
        }
        phase => handler.callback.call(phase.environment(), &payload),
    }
}

fn has_pack(call: &ApiCall) -> Outcome {
    let (phase, id) = (call.phase, call.text(0));
    let load = match phase {
        Phase::Running(runtime) => {
            let generation = runtime.generation();
            return Ok(generation.packs.contains_key(generation.plan.todays_id(id)).into());
        }
        Phase::Loading(load) => load,
    };
    if let Some(is_running) = load.is_running(id) {
        return Ok(is_running.into());
    }
    let (manifest, loaded) = (&load.manifest, *load.manifest.id == *id || load.sees(id).is_some());
    if !loaded && !manifest.dependencies.contains_key(id) && call.file.pack == manifest.id && !load.is_repeating() {
        let message = format!("`has_pack(\"{id}\")` is always false while loading, since `{id}` is not declared");
        let warning = Diagnostic::warning(with_help(message, "list it under `optional` in pack.ron"));
        let said = &mut load.said.borrow_mut();
        if said.len() < phase.budgets().log_lines {
            said.push(Notice::Problem(warning.in_pack(&manifest.id).at(call.trail().site()?.place())));
        }
    }
    Ok(loaded.into())
}
