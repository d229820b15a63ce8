//! `define` and `kind`, and what all declarations of content have in common.

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Cost, Key, Map, Outcome, Site, Trail, Value};

use super::content::{explain, need_kind};
use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::content::{Content, Kind, Name, Problem, Reference};
use crate::pack::is_name;
use crate::reload::Mention;

/// Where a test's throwaway definitions go.
const TEST_NAMESPACE: &str = "test";
/// In bytes. It has room for some 4,000 fields.
const LARGEST_DECLARATION: usize = 2 << 20;
/// A shape takes so many times the bytes of its declaration.
const SHAPE_FOR_A_BYTE: usize = 8;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "define(kind: string, fields: map)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::Walks,
        run: define,
    },
    KernelFunction {
        signature: "kind(name: string, declaration: map)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Walks,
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
pub(super) fn admit(call: &ApiCall, fields: &Map) -> Outcome<Name> {
    charge(call, 1, Value::from(fields.clone()).size())
}

/// As [`admit`], for the map that declares a kind, an event, a setting or more fields. It is returned as Rhai's.
pub(super) fn admit_declaration(call: &ApiCall, declaration: &Map) -> Outcome<(Name, rhai::Map)> {
    let bytes = Value::from(declaration.clone()).size_as_dynamic();
    if bytes > LARGEST_DECLARATION {
        let limit = rekindle_vm::size(LARGEST_DECLARATION);
        return Err(format!("what `{}` is given here is larger than the limit of {limit}", call.name).into());
    }
    call.phase.meter().work(bytes / 4)?;
    Ok((charge(call, 1, SHAPE_FOR_A_BYTE * bytes)?, declaration.to_dynamic()))
}

fn charge(call: &ApiCall, declarations: usize, bytes: usize) -> Outcome<Name> {
    let (phase, what) = (call.phase, call.name);
    let budgets = phase.budgets_of(&call.file.pack);
    let (namespace, count, bytes) = match phase {
        Phase::Loading(load) => {
            let (mut draft, mut spent) = (load.draft(what)?, load.spent.borrow_mut());
            (draft.declarations, spent.bytes) = (draft.declarations + declarations, spent.bytes.saturating_add(bytes));
            (load.manifest.id.clone(), draft.declarations, spent.bytes)
        }
        Phase::Running(runtime) => {
            let counted = runtime.with_overlay(|test| {
                (test.declarations, test.bytes) = (test.declarations + declarations, test.bytes.saturating_add(bytes));
                (TEST_NAMESPACE.into(), test.declarations, test.bytes)
            });
            let Some(counted) = counted else { return phase.loading(what).map(|load| load.manifest.id.clone()) };
            counted
        }
    };
    if count > budgets.definitions || bytes > budgets.memory {
        let (most, memory) = (budgets.definitions, rekindle_vm::size(budgets.memory));
        let message = format!("a pack may have {most} definitions and patches, of {memory} in all");
        return Err(phase.meter().stop(message));
    }
    Ok(namespace)
}

/// Counts what has been filled in, which has made `fields` larger than the bytes that were `given`.
pub(super) fn charge_fallbacks(call: &ApiCall, given: usize, fields: &Map) -> Outcome<()> {
    charge(call, 0, Value::from(fields.clone()).size().saturating_sub(given)).map(drop)
}

/// A definition or a patch, as its problems speak of it.
pub(super) struct Subject {
    /// Such as ``item `base:wood` ``.
    pub name: String,
    pub trail: Trail,
    /// The key that stands for it in a data file, if it comes from one.
    pub origin: Option<(Key, Site)>,
}

impl Subject {
    /// It has yet to get its name.
    pub fn of(call: &ApiCall, fields: &Map) -> Self {
        let origin = || {
            let Phase::Loading(load) = call.phase else { return None };
            let files = load.data_files.borrow();
            files.origin_of(fields).and_then(|key| Some((key.clone(), files.site_of(&key)?)))
        };
        Self { name: String::new(), trail: call.trail(), origin: origin() }
    }

    pub fn site(&self) -> Outcome<Site> {
        self.origin.as_ref().map_or_else(|| self.trail.site(), |(_, site)| Ok(site.clone()))
    }

    /// Puts a problem that has no field at its place in the data file.
    fn locate(&self, problem: Problem) -> Problem {
        Problem { field: problem.field.or_else(|| Some(self.origin.clone()?.0)), ..problem }
    }
}

/// Keeps what was declared. A pack's references are checked at the end of its load, a test's at once.
pub(super) fn keep(
    call: &ApiCall,
    subject: Subject,
    references: Vec<Reference>,
    add: impl FnOnce(&mut Content),
) -> Outcome {
    match call.phase {
        Phase::Loading(load) => {
            charge(call, 0, references.iter().map(Reference::size).sum())?;
            let mut draft = load.draft(call.name)?;
            if !references.is_empty() {
                draft.mentions.push(Mention { by: subject.name, trail: subject.trail, kinds: Vec::new(), references });
            }
            draft.lists.clear();
            add(&mut draft.content);
        }
        Phase::Running(runtime) => {
            for Reference { kind, id, field, .. } in references {
                let name = &subject.name;
                crate::content::Catalog::need(runtime, &kind, &id)
                    .map_err(|why| format!("{name}: field `{field}` refers to an {why}"))?;
            }
            runtime.with_overlay(|test| add(&mut test.content));
        }
    }
    Ok(Value::Unit)
}

/// A load notes the problems and goes on. A test gets them thrown, so that it can expect them.
pub(super) fn refuse(call: &ApiCall, trail: &Trail, problems: Vec<Problem>) -> Outcome {
    match call.phase {
        Phase::Loading(load) => load.note_errors(trail, problems).map(Value::from),
        Phase::Running(_) => Err(Vec::from_iter(problems.into_iter().map(|it| it.message)).join("\n").into()),
    }
}

pub(super) fn refuse_fields(call: &ApiCall, subject: &Subject, mut problems: Vec<Problem>) -> Outcome {
    for problem in &mut problems {
        // A field that another pack has added is unknown to a pack that does not depend on that.
        if let Some(key) =
            problem.field.as_ref().filter(|key| problem.message.starts_with(&format!("unknown field `{}`", key.text())))
        {
            problem.message = explain(call.phase, key.text(), std::mem::take(&mut problem.message));
        }
        // A script may have copied the value into a map of its own.
        let from = subject
            .origin
            .as_ref()
            .filter(|(_, site)| problem.field.as_ref().is_some_and(|it| site.of_key(it).is_none()));
        let from = from.map(|(_, site)| format!(", from {}", site.place())).unwrap_or_default();
        problem.message = format!("{}{from}: {}", subject.name, problem.message);
    }
    refuse(call, &subject.trail, problems.into_iter().map(|problem| subject.locate(problem)).collect())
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

/// A patch's closure may declare something. When it runs again, that has been done.
pub(super) fn is_repeated(call: &ApiCall) -> bool {
    matches!(call.phase, Phase::Loading(load) if load.is_repeating())
}

fn define(call: &ApiCall) -> Outcome {
    if is_repeated(call) {
        return Ok(Value::Unit);
    }
    let (mut fields, mut subject) = (call.map(1), Subject::of(call, &call.map(1)));
    let namespace = admit(call, &fields)?;
    let kind = match need_kind(call.phase, call.text(0)) {
        Ok(kind) => kind,
        Err(unknown) => return refuse(call, &subject.trail, vec![unknown.into()]),
    };
    let (key, id) = match take_id(&mut fields, &namespace) {
        Ok(named) => named,
        Err(problem) => return refuse(call, &subject.trail, vec![subject.locate(problem)]),
    };
    let first = match call.phase {
        Phase::Loading(load) => load.plain(&kind.name, &id),
        Phase::Running(_) => call.phase.catalog().get(&kind.name, &id),
    };
    if let Some(first) = first {
        let message = format!("duplicate id: the {} `{id}` is already defined at {}", kind.name, first.site.place());
        let field = Some(subject.origin.map_or(key, |(origin, _)| origin));
        return refuse(call, &subject.trail, vec![Problem { message, field }]);
    }
    let fields = kind.with_todays_names(&call.phase.plan(), fields, None);
    let given = Value::from(fields.clone()).size();
    let defined = kind.define((&key, id.clone()), fields, subject.site()?, &|path| call.locate_asset(path));
    subject.name = format!("{} `{id}`", kind.name);
    match defined {
        Ok((definition, references)) => {
            charge_fallbacks(call, given, &definition.fields)?;
            keep(call, subject, references, |content| content.add(Arc::new(definition)))
        }
        Err(problems) => {
            if let Phase::Loading(load) = call.phase {
                load.draft(call.name)?.refused.push((kind.name.clone(), id));
            }
            refuse_fields(call, &subject, problems)
        }
    }
}

fn kind(call: &ApiCall) -> Outcome {
    if is_repeated(call) {
        return Ok(Value::Unit);
    }
    let (load, declaration) = (call.phase.loading(call.name)?, call.map(1));
    let (namespace, declaration) = admit_declaration(call, &declaration)?;
    let name = qualify("a kind's name", call.text(0), &namespace)?;
    if call.phase.catalog().kind(&name).is_some() {
        return Err(format!("the kind `{name}` is declared twice").into());
    }
    let by = format!("kind `{name}`");
    let locate = |written: &str| call.locate_asset(written);
    let (kind, mentions) = Kind::declare(name.clone(), &declaration, &locate).map_err(|why| format!("{by}: {why}"))?;
    let mut draft = load.draft(call.name)?;
    draft.mentions.push(Mention { by, trail: call.trail(), kinds: mentions.kinds, references: mentions.references });
    draft.content.kinds.insert(name, Arc::new(kind));
    Ok(Value::Unit)
}
