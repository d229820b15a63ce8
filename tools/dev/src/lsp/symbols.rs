//! The outline of a file, and the search for a name in the whole project.

use rekindle_analysis::{Analysis, ItemSort, Symbol};

use super::cursor::Cursor;
use super::protocol::{InFile, Search, SymbolInformation, SymbolKind};
use super::workspace::{Script, Workspace};

/// The editor asks again with each letter, so a search that finds more need not finish.
const MOST_FOUND: usize = 500;

pub(super) fn of_file(workspace: &Workspace, params: InFile) -> Option<Vec<SymbolInformation>> {
    let (script, analysis) = workspace.script(&workspace.path_of(&params.text_document.uri)?)?;
    Some(symbols(&script, &analysis))
}

pub(super) fn of_project(workspace: &Workspace, params: Search) -> Option<Vec<SymbolInformation>> {
    let query = params.query.to_lowercase();
    // A definition is written without its namespace.
    let ending = query.rsplit(':').next().unwrap_or_default();
    let is_in_a_namespace = workspace.loaded.paths.packs.iter().any(|(id, _)| id.to_lowercase().contains(&query));
    let scripts = workspace.scripts_where(|text| is_in_a_namespace || text.to_lowercase().contains(ending));
    let all = scripts.flat_map(|(script, analysis)| symbols(&script, &analysis));
    Some(all.filter(|it| it.name.to_lowercase().contains(&query)).take(MOST_FOUND).collect())
}

/// Its functions and constants, what it defines and declares, and the events that it handles.
fn symbols(script: &Script, analysis: &Analysis) -> Vec<SymbolInformation> {
    let items = analysis.items.iter().map(|item| {
        let kind = match item.sort {
            ItemSort::Function => SymbolKind::FUNCTION,
            ItemSort::Constant => SymbolKind::CONSTANT,
            ItemSort::Variable => SymbolKind::VARIABLE,
        };
        (item.name.clone(), kind, None, &item.span)
    });
    let declared = analysis.mentions.iter().filter_map(|mention| {
        let (name, kind, group) = match (&mention.symbol, mention.is_definition) {
            (Symbol::Content { kind, id }, true) => (id.clone(), SymbolKind::OBJECT, kind.as_str()),
            (Symbol::Kind(name), true) => (name.clone(), SymbolKind::CLASS, "kind"),
            (Symbol::Action(name), true) => (name.clone(), SymbolKind::METHOD, "action"),
            (Symbol::Event(name), true) => (name.clone(), SymbolKind::EVENT, "event"),
            (Symbol::Event(name), false) if is_handled(&analysis.text, mention.span.start) => {
                (format!("on {name}"), SymbolKind::EVENT, "handler")
            }
            _ => return None,
        };
        Some((name, kind, Some(group.to_owned()), &mention.span))
    });
    let mut all = Vec::from_iter(items.chain(declared).filter(|(name, ..)| !name.trim().is_empty()));
    all.sort_by_key(|(.., span)| span.start);
    let information = |(name, kind, container_name, span)| SymbolInformation {
        name,
        kind,
        location: script.location(span),
        container_name,
    };
    all.into_iter().map(information).collect()
}

/// Whether the name of an event at `offset` is given to `on`.
fn is_handled(text: &str, offset: usize) -> bool {
    text.get(..offset).and_then(|before| Cursor::at_end_of(before).call()).is_some_and(|call| call.name == "on")
}
