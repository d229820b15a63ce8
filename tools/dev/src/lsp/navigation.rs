//! Where a name is defined, and where it is used, in every pack.

use rekindle_analysis::Symbol;

use super::protocol::{AtPosition, Location, Range};
use super::workspace::Workspace;

pub(super) fn definition(workspace: &Workspace, params: AtPosition) -> Option<Vec<Location>> {
    let spot = workspace.spot(&params)?;
    let symbol = workspace.mention_at(spot)?.0.symbol;
    if let Symbol::File(path) = &symbol {
        return Some(vec![Location { uri: workspace.uri_of(path)?, range: Range::default() }]);
    }
    let mentions = mentions(workspace, &symbol);
    let mut found =
        Vec::from_iter(mentions.iter().filter(|it| it.role == Role::Definition).map(|it| it.location.clone()));
    if found.is_empty() {
        match &symbol {
            // Its id is computed, so only the load knows which `define` made it.
            Symbol::Content { kind, id } => {
                found.extend(
                    workspace.definition(kind, id).and_then(|(origin, _)| workspace.location_of(&origin.place)),
                );
            }
            // An event need not be declared, and then those who raise it say what it is.
            Symbol::Event(_) => {
                found.extend(mentions.into_iter().filter(|it| it.role == Role::Raise).map(|it| it.location))
            }
            _ => {}
        }
    }
    Some(found)
}

pub(super) fn references(workspace: &Workspace, params: AtPosition) -> Option<Vec<Location>> {
    let symbol = workspace.mention_at(workspace.spot(&params)?)?.0.symbol;
    let with_definitions = params.context.is_some_and(|context| context.include_declaration);
    let wanted = |it: &Found| with_definitions || it.role != Role::Definition;
    Some(mentions(workspace, &symbol).into_iter().filter(wanted).map(|it| it.location).collect())
}

struct Found {
    location: Location,
    role: Role,
}

#[derive(PartialEq, Eq)]
enum Role {
    Definition,
    Raise,
    Other,
}

fn mentions(workspace: &Workspace, symbol: &Symbol) -> Vec<Found> {
    let name = match symbol {
        Symbol::File(path) => path.strip_suffix(".rhai").unwrap_or(path),
        Symbol::Constant { name, .. } | Symbol::Function { name, .. } | Symbol::Field { name, .. } => name,
        Symbol::Content { id, .. } => id,
        Symbol::Native(name) | Symbol::Kind(name) | Symbol::Event(name) | Symbol::Action(name) => name,
        _ => "",
    };
    // However a script spells the name, it has this much of it.
    let ending = name.rsplit([':', '/']).next().unwrap_or(name);
    let scripts = match symbol {
        Symbol::Variable { file, .. } => Vec::from_iter(workspace.script(file)),
        _ => workspace.scripts_where(|text| text.contains(ending)).collect(),
    };
    let mut found = Vec::new();
    for (script, analysis) in scripts {
        for mention in analysis.mentions.iter().filter(|mention| mention.symbol == *symbol) {
            let role = match mention.is_definition {
                true => Role::Definition,
                false if matches!(symbol, Symbol::Event(_)) && raises(&analysis.text, mention.span.start) => {
                    Role::Raise
                }
                false => Role::Other,
            };
            found.push(Found { location: script.location(&mention.span), role });
        }
    }
    found
}

/// Whether the name of an event at `offset` is given to a function that raises it.
fn raises(text: &str, offset: usize) -> bool {
    let call = text.get(..offset).and_then(|before| super::cursor::Cursor::at_end_of(before).call());
    call.is_some_and(|call| ["emit", "ask", "ask_first", "adjust", "schedule"].contains(&call.name))
}
