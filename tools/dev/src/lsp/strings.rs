//! Completion inside a string: imports, events, kinds, ids, handlers, components, and a field's choices.

use rekindle::extension::ShapeInfo;
use rekindle_analysis::Symbol;

use super::completion::{documented, item};
use super::cursor::{Cursor, Sort};
use super::protocol::{CompletionItem, CompletionKind as Kind};
use super::text::last_name;
use super::workspace::{Spot, Workspace};
use super::{callable, natives};

/// `typed` is the string so far.
pub(super) fn complete(workspace: &Workspace, spot: Spot, cursor: &Cursor, typed: &str) -> Vec<CompletionItem> {
    if last_name(cursor.code()) == "import" {
        return workspace.analyser.imports(spot.path).iter().map(|it| item(it, Kind::MODULE, "", "")).collect();
    }
    let is_in_a_query = cursor.is_in(Sort::Square) && cursor.call().is_some_and(|call| call.name == "entity::query");
    let expected = if is_in_a_query || indexes_an_entity(workspace, spot, cursor) {
        Some(shapes(&workspace.loaded.reference.components))
    } else if cursor.is_in(Sort::Round) {
        as_argument(workspace, spot, cursor)
    } else {
        as_field(workspace, spot, cursor)
    };
    // Anywhere else, as in `ev.item == "farm:`, a pack's namespace asks for its ids.
    let has_namespace = || {
        let namespace = typed.split_once(':').map(|(namespace, _)| namespace);
        workspace.loaded.paths.packs.iter().any(|(id, _)| Some(id.as_str()) == namespace)
    };
    expected.or_else(|| has_namespace().then(|| ids(workspace, None))).unwrap_or_default()
}

/// A parameter's name says what it takes, in the host's functions and in scripts' as in the kernel's.
fn as_argument(workspace: &Workspace, spot: Spot, cursor: &Cursor) -> Option<Vec<CompletionItem>> {
    let call = cursor.call()?;
    let functions = callable::called(workspace, spot, workspace.analysis_around(spot).as_ref(), &call);
    functions.iter().find_map(|function| {
        let given_kind = call.arguments.iter().enumerate().find(|(index, _)| function.param(*index) == Some("kind"));
        let given_kind = given_kind.and_then(|(_, text)| text.strip_prefix('"')?.strip_suffix('"'));
        let kind = given_kind.map(|name| full_kind(workspace, spot, name));
        Some(match function.param(call.arguments.len() - 1)? {
            "event" => events(workspace),
            "kind" => kinds(workspace),
            "component" if call.name.starts_with("entity::") => shapes(&workspace.loaded.reference.components),
            "resource" if call.name.starts_with("resource::") => shapes(&workspace.loaded.reference.resources),
            "id" if call.name == "has_pack" => {
                workspace.loaded.paths.packs.iter().map(|(id, _)| item(id, Kind::MODULE, "pack", "")).collect()
            }
            "id" => ids(workspace, kind.as_deref()),
            "handler" => workspace.kind(&kind?)?.handlers.iter().map(|it| item(it, Kind::METHOD, "", "")).collect(),
            name => ids(workspace, Some(&workspace.kind(name)?.name)),
        })
    })
}

/// As in `e["`.
fn indexes_an_entity(workspace: &Workspace, spot: Spot, cursor: &Cursor) -> bool {
    let bracket =
        cursor.open.last().filter(|it| it.sort == Sort::Square && !workspace.loaded.reference.components.is_empty());
    let owner = bracket.and_then(|bracket| workspace.analysis_around(spot)?.type_at(bracket.at.checked_sub(1)?));
    owner.is_some_and(|owner| owner.name == "an entity")
}

fn shapes(all: &[ShapeInfo]) -> Vec<CompletionItem> {
    all.iter().map(|it| item(&it.name, Kind::STRUCT, "", &it.about)).collect()
}

/// The value of a field, or an item in it.
fn as_field(workspace: &Workspace, spot: Spot, cursor: &Cursor) -> Option<Vec<CompletionItem>> {
    let map = cursor.open.iter().rfind(|bracket| bracket.sort != Sort::Square).filter(|it| it.sort == Sort::Map)?;
    let (key, _) = spot.text.as_str()[*map.parts.last()?..spot.offset].split_once(':')?;
    let key = last_name(key.trim_end().trim_end_matches('"'));
    let expected = workspace.analysis_around(spot)?.type_at(map.at)?;
    let takes = &expected.fields.iter().find(|field| field.name == key)?.takes;
    match takes.split_once("the id of some `") {
        Some((_, kind)) => Some(ids(workspace, kind.split('`').next())),
        None => {
            let choices = takes.split_once("one of ")?.1.split('"').skip(1).step_by(2);
            Some(choices.map(|choice| item(choice, Kind::ENUM_MEMBER, "", "")).collect())
        }
    }
}

/// A pack may leave its own namespace out of a kind's name.
fn full_kind(workspace: &Workspace, spot: Spot, name: &str) -> String {
    match workspace.loaded.paths.pack_of(spot.path) {
        Some(pack) if !name.contains(':') && workspace.kind(name).is_none() => format!("{pack}:{name}"),
        _ => name.into(),
    }
}

fn events(workspace: &Workspace) -> Vec<CompletionItem> {
    let event = |name: &str| match workspace.event(name) {
        Some(event) => item(name, Kind::EVENT, "", &event.about),
        None => documented(name, Kind::EVENT, "", natives::kernel_event(workspace, name)),
    };
    workspace.analyser.events().iter().map(|name| event(name)).collect()
}

fn kinds(workspace: &Workspace) -> Vec<CompletionItem> {
    let loaded = workspace.loaded.reference.kinds.iter().map(|kind| item(&kind.name, Kind::CLASS, "", &kind.about));
    let written = not_loaded_yet(workspace).into_iter().filter_map(|symbol| match symbol {
        Symbol::Kind(name) => Some(item(&name, Kind::CLASS, "", "")),
        _ => None,
    });
    loaded.chain(written).collect()
}

/// Of one kind, or of all.
fn ids(workspace: &Workspace, wanted: Option<&str>) -> Vec<CompletionItem> {
    let written = not_loaded_yet(workspace);
    let written = written.iter().filter_map(|symbol| match symbol {
        Symbol::Content { kind, id } => Some((kind, id)),
        _ => None,
    });
    let all = workspace.loaded.definitions.iter().map(|(origin, _)| (&origin.kind, &origin.id)).chain(written);
    let fitting = all.filter(|(kind, _)| wanted.is_none_or(|wanted| wanted == *kind));
    fitting.map(|(kind, id)| item(id, Kind::VALUE, kind, "")).collect()
}

/// What is defined in the open files, and in packs that do not load.
fn not_loaded_yet(workspace: &Workspace) -> Vec<Symbol> {
    let paths = workspace.analyser.paths().into_iter().filter(|path| workspace.may_differ_from_loaded(path));
    let mentions = paths.filter_map(|path| workspace.analysis(&path)).flat_map(|analysis| analysis.mentions);
    mentions.filter(|mention| mention.is_definition).map(|mention| mention.symbol).collect()
}
