//! What can be written at the cursor. The editor narrows that down by the letters so far.

use std::collections::BTreeSet;

use rekindle_analysis::{Analysis, Item, ItemSort, Member};

use super::callable::{self, Callable};
use super::cursor::{Cursor, Sort, Within, dot_at_end};
use super::protocol::{AtPosition, Completion, CompletionItem, CompletionKind as Kind, TextEdit};
use super::text::{is_of_a_name, last_name};
use super::workspace::{Spot, Workspace};
use super::{markdown, natives, strings};
use crate::reference::KEYWORDS;
use crate::reference::markdown::prose;

pub(super) fn complete(workspace: &Workspace, params: AtPosition) -> Option<Vec<Completion>> {
    let spot = workspace.spot(&params)?;
    let before = &spot.text.as_str()[..spot.offset];
    let cursor = Cursor::at_end_of(before);
    let (start, mut items) = match cursor.within {
        Within::String(start) => (start, strings::complete(workspace, spot, &cursor, &before[start..])),
        Within::Code => {
            let start = spot.offset - last_name(before).len();
            // The colon of a field and a closing quote are triggers too, but start no name.
            let is_triggered = params.context.is_some_and(|context| context.trigger_character.is_some());
            if is_triggered && dot_at_end(before).is_none() && !before.ends_with("::") {
                return None;
            }
            (start, in_code(workspace, spot, start))
        }
        Within::Comment | Within::OtherText => return None,
    };
    let mut labels = BTreeSet::new();
    items.retain(|item| labels.insert(item.label.clone()));
    // Editors differ in what they take for a word, so each item says what it replaces.
    let range = spot.text.range(&(start..spot.offset));
    let place = |(rank, item): (usize, CompletionItem)| Completion {
        sort_text: format!("{rank:05}"),
        text_edit: TextEdit { range, new_text: item.label.clone() },
        item,
    };
    Some(items.into_iter().enumerate().map(place).collect())
}

/// For the name that begins at `start`. What is nearest to the author comes first.
fn in_code(workspace: &Workspace, spot: Spot, start: usize) -> Vec<CompletionItem> {
    let cursor = Cursor::at_end_of(&spot.text.as_str()[..start]);
    let code = cursor.code();
    let is_a_new_name = ["let", "const", "fn", "for", "as"].contains(&last_name(code)) || cursor.is_in_parameters();
    if is_a_new_name || spot.text.as_str()[start..spot.offset].starts_with(|letter: char| letter.is_ascii_digit()) {
        return Vec::new();
    }
    let analysis = workspace.analysis_around(spot);
    if let Some(dot) = dot_at_end(code) {
        after_dot(workspace, spot, analysis.as_ref(), dot)
    } else if let Some(module) = code.strip_suffix("::") {
        in_module(workspace, spot, analysis.as_ref(), last_name(module))
    } else if cursor.is_in(Sort::Map) && code.ends_with(['{', ',']) {
        analysis.and_then(|analysis| keys(spot, &analysis, &cursor)).unwrap_or_default()
    } else {
        names(workspace, spot, analysis.as_ref(), start)
    }
}

fn after_dot(workspace: &Workspace, spot: Spot, analysis: Option<&Analysis>, dot: usize) -> Vec<CompletionItem> {
    // The dot of `1.5` is part of a number.
    if last_name(&spot.text.as_str()[..dot]).starts_with(|letter: char| letter.is_ascii_digit()) {
        return Vec::new();
    }
    let fields = analysis.and_then(|analysis| callable::type_before(spot, analysis, dot)).map(|it| it.fields);
    let methods = callable::methods(workspace, spot, analysis, dot);
    let properties =
        methods.iter().filter_map(|it| Some(documented(it.name.strip_prefix("get$")?, Kind::PROPERTY, "", &it.text)));
    // A name with a pack in front has to be quoted.
    let fields = fields.iter().flatten().filter(|field| !field.name.contains(':'));
    fields.map(field).chain(properties).chain(methods.iter().filter_map(function)).collect()
}

fn in_module(workspace: &Workspace, spot: Spot, analysis: Option<&Analysis>, module: &str) -> Vec<CompletionItem> {
    let items = match analysis {
        Some(analysis) if module == "global" => {
            Vec::from_iter(analysis.items.iter().filter(|it| it.sort == ItemSort::Constant).cloned())
        }
        Some(analysis) => callable::items_of_module(workspace, analysis, module),
        None => Vec::new(),
    };
    let natives = natives::functions(workspace, spot.path).into_iter().filter_map(|mut native| {
        native.name = native.name.strip_prefix(module)?.strip_prefix("::")?.to_owned();
        function(&native)
    });
    items.iter().filter_map(of_item).chain(natives).collect()
}

/// The fields that a map is expected to have, and does not have yet.
fn keys(spot: Spot, analysis: &Analysis, cursor: &Cursor) -> Option<Vec<CompletionItem>> {
    let map = cursor.open.last()?;
    let earlier =
        map.parts[..map.parts.len() - 1].iter().filter_map(|start| spot.text.as_str()[*start..].split(':').next());
    let given = Vec::from_iter(earlier.map(|key| last_name(key.trim_end().trim_end_matches('"'))));
    Some(analysis.type_at(map.at)?.fields.iter().filter(|it| !given.contains(&it.name.as_str())).map(field).collect())
}

fn names(workspace: &Workspace, spot: Spot, analysis: Option<&Analysis>, start: usize) -> Vec<CompletionItem> {
    let variables = analysis.map(|analysis| analysis.variables_at(start)).unwrap_or_default();
    let mut items = Vec::from_iter(variables.iter().map(|it| item(&it.name, Kind::VARIABLE, &it.ty.name, "")));
    // The repair may have dropped the end of the file, with its functions.
    for analysis in analysis.into_iter().chain(&workspace.analysis(spot.path)) {
        items.extend(analysis.items.iter().filter(|item| item.sort == ItemSort::Function).filter_map(of_item));
        items.extend(analysis.imports.iter().map(|(alias, path)| item(alias, Kind::MODULE, path, "")));
    }
    for native in natives::functions(workspace, spot.path) {
        items.extend(match native.name.split_once("::") {
            Some((module, _)) => Some(item(module, Kind::MODULE, "", "")),
            None => function(&native),
        });
    }
    items.extend(KEYWORDS.split_whitespace().map(|word| item(word, Kind::KEYWORD, "", "")));
    items
}

pub(super) fn item(label: &str, kind: Kind, detail: &str, about: &str) -> CompletionItem {
    documented(label, kind, detail, &prose(about))
}

/// `text` is Markdown.
pub(super) fn documented(label: &str, kind: Kind, detail: &str, text: &str) -> CompletionItem {
    CompletionItem {
        label: label.into(),
        kind,
        detail: (!matches!(detail, "" | "?")).then(|| detail.into()),
        documentation: markdown::documentation(text),
    }
}

fn field(field: &Member) -> CompletionItem {
    item(&field.name, Kind::FIELD, &field.takes, &field.about)
}

/// `None` for an operator, a getter or a setter.
fn function(function: &Callable) -> Option<CompletionItem> {
    let is_a_name = function.name.chars().all(is_of_a_name);
    is_a_name.then(|| documented(&function.name, Kind::FUNCTION, &function.label(), &function.text))
}

fn of_item(it: &Item) -> Option<CompletionItem> {
    if it.sort == ItemSort::Function {
        function(&it.into())
    } else {
        Some(item(&it.name, Kind::CONSTANT, "", &it.about))
    }
}
