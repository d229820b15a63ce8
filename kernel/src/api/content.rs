//! `define`, `patch`, `kind`, `has_pack` and `content::`.

use std::sync::Arc;

use rhai::{Array, Dynamic, FnPtr, Map, NativeCallContext as Call};

use super::{Stage, module};
use crate::content::{Catalog, Content, Definition, Kind, Name, Reference};
use crate::diagnostic::with_help;
use crate::pack::is_name;
use crate::script::{Outcome, Site, type_name, weigh};
use crate::{Diagnostic, Notice};

/// Where a test's throwaway definitions go.
const TEST_NAMESPACE: &str = "test";

pub(super) fn install(engine: &mut rhai::Engine) {
    engine.register_fn("define", |call: Call, kind: &str, fields: Map| {
        Stage::with(|stage| define(stage, &call, kind, fields))
    });
    engine.register_fn("patch", |call: Call, kind: &str, id: &str, fields: Map| {
        Stage::with(|stage| patch(stage, &call, kind, id, |_| Ok(fields)))
    });
    engine.register_fn("patch", |call: Call, kind: &str, id: &str, change: FnPtr| {
        Stage::with(|stage| {
            patch(stage, &call, kind, id, |old| {
                let fields = stage.call(&change, old.fields.clone().into())?;
                let wrong = |found: Dynamic| {
                    format!("a patch's closure must return a map of fields, not {}", type_name(&found))
                };
                let mut fields: Map = fields.try_cast_result().map_err(wrong)?;
                // A closure that edits `old` and returns it has changed only what differs.
                if fields.get("id").is_some_and(|same| same.as_immutable_string_ref().is_ok_and(|same| *same == id)) {
                    fields
                        .retain(|name, new| old.fields.get(name).is_none_or(|old| !crate::script::identical(old, new)));
                }
                Ok(fields)
            })
        })
    });
    engine.register_fn("kind", |call: Call, name: &str, fields: Map| {
        Stage::with(|stage| kind(stage, &call, name, fields))
    });
    engine.register_fn("has_pack", |call: Call, id: &str| Stage::with(|stage| has_pack(stage, &call, id)));
    module!(engine, "content" {
        get(kind: &str, id: &str) => read(kind, |all| all.get(kind, id).map_or(Dynamic::UNIT, |it| it.fields.clone().into())),
        has(kind: &str, id: &str) => read(kind, |all| all.get(kind, id).is_some()),
        all(kind: &str) => read(kind, |all| all.all(kind).iter().map(|it| it.fields.clone().into()).collect::<Array>()),
        invoke(kind: &str, id: &str, handler: &str) => invoke(kind, id, handler, Map::new().into()),
        invoke(kind: &str, id: &str, handler: &str, payload: Dynamic) => invoke(kind, id, handler, payload),
    });
}

fn read<T>(kind: &str, read: impl FnOnce(&dyn Catalog) -> T) -> Outcome<T> {
    Stage::with(|stage| {
        need_kind(stage, kind)?;
        Ok(read(stage.catalog()))
    })
}

fn need_kind(stage: Stage, name: &str) -> Result<Arc<Kind>, String> {
    stage.catalog().need_kind(name).map_err(|unknown| explain(stage, name, unknown))
}

fn explain(stage: Stage, name: &str, unknown: String) -> String {
    if let Stage::Loading(load) = stage { load.explain_absence(name, unknown) } else { unknown }
}

fn invoke(kind: &str, id: &str, handler: &str, mut payload: Dynamic) -> Outcome {
    Stage::with(|stage| {
        let Some(handler) = stage.catalog().handler(kind, id, handler)? else { return Ok(Dynamic::UNIT) };
        match stage {
            // A definition's failure is its own pack's, and must not count against the library that calls it.
            Stage::Running(runtime) if stage.file()?.extras.is_none() => {
                let result = runtime.invoke(&handler, &mut payload, Ok).unwrap_or_default();
                stage.meter().check().map(|()| result)
            }
            _ => handler.callback.call(stage.scene(), &mut payload),
        }
    })
}

fn has_pack(stage: Stage, call: &Call, id: &str) -> Outcome<bool> {
    let load = match stage {
        Stage::Running(runtime) => return Ok(runtime.generation().packs.contains_key(id)),
        Stage::Loading(load) => load,
    };
    let (manifest, loaded) = (&load.manifest, *load.manifest.id == *id || load.sees(id).is_some());
    if !loaded && !manifest.dependencies.contains_key(id) && stage.file()?.pack == manifest.id {
        let message = format!("`has_pack(\"{id}\")` is always false while loading, since `{id}` is not declared");
        let warning = Diagnostic::warning(with_help(message, "list it under `optional` in pack.ron"));
        let said = &mut load.said.borrow_mut();
        if said.len() < stage.meter().budgets.log_lines {
            said.push(Notice::Problem(warning.in_pack(&manifest.id).at(stage.site(call)?.place())));
        }
    }
    Ok(loaded)
}

/// The full name for one that is written with or without its own namespace.
fn qualify(what: &str, written: &str, namespace: &str) -> Result<Name, String> {
    let (pack, name) = written.split_once(':').unwrap_or((namespace, written));
    if pack != namespace {
        let help = match namespace {
            TEST_NAMESPACE => "take a fresh id from `t.id(kind)`".to_owned(),
            _ => format!("write \"{name}\" for one of this pack's own, or `patch` the other"),
        };
        return Err(with_help(format!("`{written}` is in the namespace of `{pack}`, not of `{namespace}`"), help));
    }
    if !is_name(name) {
        return Err(with_help(format!("\"{name}\" cannot be {what}"), "use up to 200 letters, digits and _ - . /"));
    }
    Ok(format!("{namespace}:{name}").into())
}

/// Counts a declaration against the budgets, and returns the namespace that it is made in.
fn admit(stage: Stage, call: &Call, what: &str, fields: &Map) -> Outcome<Name> {
    let budgets = &stage.meter().budgets;
    let bytes = fields.values().try_fold(0, |sum, value| weigh(value, budgets).map(|bytes| sum + bytes))?;
    let (namespace, count, bytes) = match stage {
        Stage::Loading(load) => {
            let (mut draft, mut spent) = (load.draft(what)?, load.spent.borrow_mut());
            (draft.declarations, spent.bytes) = (draft.declarations + 1, spent.bytes + bytes);
            (load.manifest.id.clone(), draft.declarations, spent.bytes)
        }
        Stage::Running(runtime) => match runtime.test().filter(|_| what != "kind") {
            #[cfg(feature = "extension")]
            Some(test) => {
                let (count, bytes) = test.count_declaration(bytes);
                (TEST_NAMESPACE.into(), count, bytes)
            }
            _ => return stage.loading(what).map(|load| load.manifest.id.clone()),
        },
    };
    if count > budgets.definitions || bytes > budgets.memory {
        let (most, memory) = (budgets.definitions, crate::budgets::size(budgets.memory));
        let message = format!("a pack may have {most} definitions and patches, of {memory} in all");
        return Err(stage.meter().stop(message, call.call_position()));
    }
    Ok(namespace)
}

/// Keeps what was declared. A pack's references are checked at the end of its load, a test's at once.
fn keep(stage: Stage, site: Site, references: Vec<Reference>, add: impl FnOnce(&mut Content)) -> Outcome<()> {
    match stage {
        Stage::Loading(load) => {
            let mut draft = load.draft("define")?;
            draft.references.extend(references.into_iter().map(|reference| (site.clone(), reference)));
            add(&mut draft.content);
        }
        Stage::Running(runtime) => {
            for Reference { kind, id, field } in references {
                runtime.need(&kind, &id).map_err(|why| format!("field `{field}` refers to an {why}"))?;
            }
            #[cfg(feature = "extension")]
            if let Some(test) = runtime.test() {
                add(&mut test.content());
            }
        }
    }
    Ok(())
}

/// A load notes the problems and goes on. A test gets them thrown, so that it can expect them.
fn refuse(stage: Stage, site: &Site, problems: Vec<String>) -> Outcome<()> {
    match stage {
        Stage::Loading(load) => load.note_errors(site, problems),
        Stage::Running(_) => Err(problems.join("\n").into()),
    }
}

fn define(stage: Stage, call: &Call, kind: &str, mut fields: Map) -> Outcome<()> {
    let (namespace, site) = (admit(stage, call, "define", &fields)?, stage.site(call)?);
    let named = need_kind(stage, kind).and_then(|kind| {
        let id = fields
            .remove("id")
            .ok_or_else(|| with_help("missing field `id`", "it takes a name, such as \"carrot\""))?;
        let id =
            id.as_immutable_string_ref().map_err(|_| format!("field `id` must be a string, not {}", type_name(&id)))?;
        Ok((qualify("an id", &id, &namespace)?, kind))
    });
    let (id, kind) = match named {
        Ok(named) => named,
        Err(problem) => return refuse(stage, &site, vec![problem]),
    };
    if let Some(first) = stage.catalog().get(&kind.name, &id) {
        let message = format!("duplicate id: the {} `{id}` is already defined at {}", kind.name, first.site.place());
        return refuse(stage, &site, vec![message]);
    }
    match kind.define(id.clone(), fields, site.clone()) {
        Ok((definition, references)) => keep(stage, site, references, |content| content.add(Arc::new(definition))),
        Err(problems) => {
            if let Stage::Loading(load) = stage {
                load.draft("define")?.refused.push((kind.name.clone(), id.clone()));
            }
            refuse(
                stage,
                &site,
                problems.into_iter().map(|problem| format!("{} `{id}`: {problem}", kind.name)).collect(),
            )
        }
    }
}

fn patch(
    stage: Stage,
    call: &Call,
    kind: &str,
    id: &str,
    fields: impl FnOnce(&Definition) -> Outcome<Map>,
) -> Outcome<()> {
    let site = stage.site(call)?;
    let found = need_kind(stage, kind).and_then(|kind| {
        let old = stage.catalog().need(&kind.name, id).map_err(|why| explain(stage, id, why))?;
        Ok((kind, old))
    });
    let (kind, old) = match found {
        Ok(found) => found,
        Err(problem) => return refuse(stage, &site, vec![format!("cannot patch an {problem}")]),
    };
    let fields = fields(&old)?;
    let pack = admit(stage, call, "patch", &fields)?;
    if fields.contains_key("id") {
        return refuse(stage, &site, vec![format!("a patch cannot change the id of `{id}`")]);
    }
    let patch = kind.patch(pack, fields, site.clone()).and_then(|(patch, references)| {
        let patch = Arc::new(patch);
        kind.apply(&old, [&patch].into_iter()).map_err(|problem| vec![problem])?;
        Ok((patch, references))
    });
    match patch {
        Ok((patch, references)) => keep(stage, site, references, |content| {
            content.patches.entry((old.kind.clone(), old.id.clone())).or_default().push(patch);
        }),
        Err(problems) => {
            refuse(stage, &site, problems.into_iter().map(|problem| format!("patch of `{id}`: {problem}")).collect())
        }
    }
}

fn kind(stage: Stage, call: &Call, name: &str, declaration: Map) -> Outcome<()> {
    let load = stage.loading("kind")?;
    let name = qualify("a kind's name", name, &admit(stage, call, "kind", &declaration)?)?;
    if load.kind(&name).is_some() {
        return Err(format!("the kind `{name}` is declared twice").into());
    }
    let (kind, mentions) = Kind::declare(name.clone(), &declaration).map_err(|why| format!("kind `{name}`: {why}"))?;
    let (site, mut draft) = (stage.site(call)?, load.draft("kind")?);
    draft.kinds_mentioned.extend(mentions.kinds.into_iter().map(|kind| (site.clone(), kind)));
    draft.references.extend(mentions.references.into_iter().map(|reference| (site.clone(), reference)));
    draft.content.kinds.insert(name, Arc::new(kind));
    Ok(())
}
