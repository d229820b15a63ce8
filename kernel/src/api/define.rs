//! `define`, `patch` and `kind`.

use std::sync::Arc;

use super::content::{explain, need_kind};
use super::{Call, Effect, KernelFunction, Stage};
use crate::content::{Content, Definition, Kind, Name, Problem, Reference};
use crate::diagnostic::with_help;
use crate::pack::is_name;
use crate::reload::Mention;
use crate::script::{Key, Map, Outcome, Trail, Value};

/// Where a test's throwaway definitions go.
const TEST_NAMESPACE: &str = "test";

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "define(kind: string, fields: map)",
        returns: "()",
        effect: Effect::Anywhere,
        about: "Defines content. `fields.id` gets this pack's namespace.",
        run: define,
    },
    KernelFunction {
        signature: "patch(kind: string, id: string, fields: map)",
        returns: "()",
        effect: Effect::Anywhere,
        about: "Changes fields of a dependency's definition.",
        run: |call| patch(call, |_| Ok(call.map(2))),
    },
    KernelFunction {
        signature: "patch(kind: string, id: string, change: Fn)",
        returns: "()",
        effect: Effect::Anywhere,
        about: "As above; the closure gets the old fields and returns changes.",
        run: |call| patch(call, |old| changes_to(call, old)),
    },
    KernelFunction {
        signature: "kind(name: string, declaration: map)",
        returns: "()",
        effect: Effect::Declares,
        about: "Declares a kind, with `fields` and `handlers`.",
        run: kind,
    },
];

/// The full name for one that is written with or without its own namespace.
pub(super) fn qualify(what: &str, written: &str, namespace: &str) -> Result<Name, String> {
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
pub(super) fn admit(call: &Call, fields: &Map) -> Outcome<Name> {
    let (stage, what) = (call.stage, call.name);
    let budgets = &stage.meter().budgets;
    let bytes = Value::from(fields.clone()).size();
    let (namespace, count, bytes) = match stage {
        Stage::Loading(load) => {
            let (mut draft, mut spent) = (load.draft(what)?, load.spent.borrow_mut());
            (draft.declarations, spent.bytes) = (draft.declarations + 1, spent.bytes.saturating_add(bytes));
            (load.manifest.id.clone(), draft.declarations, spent.bytes)
        }
        Stage::Running(runtime) => match runtime.test() {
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
        return Err(stage.meter().stop(message));
    }
    Ok(namespace)
}

/// A definition or a patch, as its problems speak of it.
struct Subject {
    /// Such as ``item `base:wood` ``.
    name: String,
    trail: Trail,
}

/// Keeps what was declared. A pack's references are checked at the end of its load, a test's at once.
fn keep(call: &Call, subject: Subject, references: Vec<Reference>, add: impl FnOnce(&mut Content)) -> Outcome {
    match call.stage {
        Stage::Loading(load) => {
            let mut draft = load.draft(call.name)?;
            if !references.is_empty() {
                draft.mentions.push(Mention { by: subject.name, trail: subject.trail, kinds: Vec::new(), references });
            }
            draft.lists.clear();
            add(&mut draft.content);
        }
        Stage::Running(runtime) => {
            for Reference { kind, id, field, .. } in references {
                let name = &subject.name;
                crate::content::Catalog::need(runtime, &kind, &id)
                    .map_err(|why| format!("{name}: field `{field}` refers to an {why}"))?;
            }
            #[cfg(feature = "extension")]
            if let Some(test) = runtime.test() {
                add(&mut test.content());
            }
        }
    }
    Ok(Value::Unit)
}

/// A load notes the problems and goes on. A test gets them thrown, so that it can expect them.
fn refuse(call: &Call, trail: &Trail, problems: Vec<Problem>) -> Outcome {
    match call.stage {
        Stage::Loading(load) => load.note_errors(trail, problems).map(Value::from),
        Stage::Running(_) => Err(Vec::from_iter(problems.into_iter().map(|it| it.message)).join("\n").into()),
    }
}

fn refuse_fields(call: &Call, subject: &Subject, mut problems: Vec<Problem>) -> Outcome {
    for problem in &mut problems {
        problem.message = format!("{}: {}", subject.name, problem.message);
    }
    refuse(call, &subject.trail, problems)
}

/// Takes the id out of a definition's fields, and gives it its namespace.
fn take_id(fields: &mut Map, namespace: &str) -> Result<(Key, Name), Problem> {
    let missing = || Problem::from(with_help("missing field `id`", "it takes a name, such as \"carrot\""));
    let key = fields.key("id").cloned().ok_or_else(missing)?;
    let id = match fields.remove("id").unwrap_or_default() {
        Value::Text(id) => qualify("an id", &id, namespace),
        other => Err(format!("field `id` must be a string, not {}", other.type_name())),
    };
    id.map(|id| (key.clone(), id)).map_err(|message| Problem { message, field: Some(key) })
}

fn define(call: &Call) -> Outcome {
    let (mut fields, trail) = (call.map(1), call.trail());
    let namespace = admit(call, &fields)?;
    let kind = need_kind(call.stage, call.text(0)).map_err(Problem::from);
    let (kind, (key, id)) = match kind.and_then(|kind| Ok((kind, take_id(&mut fields, &namespace)?))) {
        Ok(named) => named,
        Err(problem) => return refuse(call, &trail, vec![problem]),
    };
    if let Some(first) = call.stage.catalog().get(&kind.name, &id) {
        let message = format!("duplicate id: the {} `{id}` is already defined at {}", kind.name, first.site.place());
        return refuse(call, &trail, vec![Problem { message, field: Some(key) }]);
    }
    let defined = kind.define((&key, id.clone()), fields, trail.site()?);
    let subject = Subject { name: format!("{} `{id}`", kind.name), trail };
    match defined {
        Ok((definition, references)) => keep(call, subject, references, |content| content.add(Arc::new(definition))),
        Err(problems) => {
            if let Stage::Loading(load) = call.stage {
                load.draft(call.name)?.refused.push((kind.name.clone(), id));
            }
            refuse_fields(call, &subject, problems)
        }
    }
}

/// What the closure of a patch makes of a definition.
fn changes_to(call: &Call, old: &Definition) -> Outcome<Map> {
    let fields = match call.callback(2, 1)?.call(call.stage.scene(), &old.fields.clone().into())? {
        Value::Map(fields) => fields,
        other => return Err(format!("a patch's closure must return a map of fields, not {}", other.type_name()).into()),
    };
    if fields.get("id").and_then(Value::as_text).is_none_or(|id| **id != *old.id) {
        return Ok(fields);
    }
    // A closure that edits `old` and returns it has changed only what differs.
    let differs = |(key, new): &(&Key, &Value)| old.fields.get(key.text()).is_none_or(|old| !old.is_identical(new));
    Ok(fields.iter().filter(differs).map(|(key, new)| (key.clone(), new.clone())).collect())
}

fn patch(call: &Call, fields: impl FnOnce(&Definition) -> Outcome<Map>) -> Outcome {
    let (stage, id, trail) = (call.stage, call.text(1), call.trail());
    let found = need_kind(stage, call.text(0)).and_then(|kind| {
        let old = stage.catalog().need(&kind.name, id).map_err(|why| explain(stage, id, why))?;
        Ok((kind, old))
    });
    let (kind, old) = match found {
        Ok(found) => found,
        Err(problem) => return refuse(call, &trail, vec![format!("cannot patch an {problem}").into()]),
    };
    let fields = fields(&old)?;
    let pack = admit(call, &fields)?;
    if let Some(key) = fields.key("id") {
        let message = format!("a patch cannot change the id of `{id}`");
        return refuse(call, &trail, vec![Problem { message, field: Some(key.clone()) }]);
    }
    let patch = kind.patch(pack, fields, trail.site()?).and_then(|(patch, references)| {
        let patch = Arc::new(patch);
        kind.apply(&old, [&patch].into_iter()).map_err(|problem| vec![problem])?;
        Ok((patch, references))
    });
    let subject = Subject { name: format!("patch of `{id}`"), trail };
    match patch {
        Ok((patch, references)) => keep(call, subject, references, |content| {
            content.patches.entry((old.kind.clone(), old.id.clone())).or_default().push(patch);
        }),
        Err(problems) => refuse_fields(call, &subject, problems),
    }
}

fn kind(call: &Call) -> Outcome {
    let (load, declaration) = (call.stage.loading(call.name)?, call.map(1));
    let name = qualify("a kind's name", call.text(0), &admit(call, &declaration)?)?;
    if call.stage.catalog().kind(&name).is_some() {
        return Err(format!("the kind `{name}` is declared twice").into());
    }
    let by = format!("kind `{name}`");
    let (kind, mentions) =
        Kind::declare(name.clone(), &declaration.to_dynamic()).map_err(|why| format!("{by}: {why}"))?;
    let mut draft = load.draft(call.name)?;
    draft.mentions.push(Mention { by, trail: call.trail(), kinds: mentions.kinds, references: mentions.references });
    draft.content.kinds.insert(name, Arc::new(kind));
    Ok(Value::Unit)
}
