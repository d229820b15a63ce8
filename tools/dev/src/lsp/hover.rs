//! What a name is, with the documentation that the host or its pack has given it.

use rekindle::extension::ShapeInfo;
use rekindle_analysis::{Analysis, ItemSort, Member, Mention, Symbol, Ty};

use super::callable::{self, Callable};
use super::cursor::{Cursor, Sort, dot_at_end};
use super::markdown::{self, code};
use super::natives;
use super::protocol::{AtPosition, Hover, Markdown};
use super::workspace::{Spot, Workspace};
use crate::reference::markdown::{paragraphs, prose};

const LONGEST_VALUE: usize = 100;

pub(super) fn hover(workspace: &Workspace, params: AtPosition) -> Option<Hover> {
    let spot = workspace.spot(&params)?;
    let (mention, analysis) = workspace.mention_at(spot)?;
    let text = describe(workspace, spot, &analysis, &mention).filter(|text| !text.is_empty())?;
    Some(Hover { contents: Markdown { value: text }, range: spot.text.range(&mention.span) })
}

fn describe(workspace: &Workspace, spot: Spot, analysis: &Analysis, mention: &Mention) -> Option<String> {
    let cursor = Cursor::at_end_of(analysis.text.get(..mention.span.start)?);
    let dot = dot_at_end(cursor.code());
    Some(match &mention.symbol {
        Symbol::Variable { .. } => {
            let (name, of) = (analysis.text.get(mention.span.clone())?, analysis.type_at(mention.span.start));
            match of.filter(|of| of.name != "?") {
                Some(of) => paragraphs([prose(&format!("`{name}`: {}", of.name)), list(&of.fields)]),
                None => code(&format!("let {name}")),
            }
        }
        Symbol::Constant { file, name } => {
            let home = workspace.analysis(file)?;
            let item = home.items.iter().find(|item| item.name == *name && item.sort != ItemSort::Function)?;
            paragraphs([code(&shortened(home.text.get(item.whole.clone())?)), prose(&item.about)])
        }
        Symbol::Function { file, name, params } => {
            let items = workspace.analysis(file)?.items;
            let named = || items.iter().filter(|item| item.name == *name && item.sort == ItemSort::Function);
            let item = named().find(|item| item.params.len() == *params).or_else(|| named().next())?;
            paragraphs([code(&format!("fn {}", Callable::from(item).label())), prose(&item.about)])
        }
        Symbol::Native(name) => {
            let mut functions = match dot {
                Some(dot) => callable::methods(workspace, spot, Some(analysis), dot),
                None => natives::functions(workspace, spot.path),
            };
            functions.retain(|function| function.name == *name);
            if functions.is_empty() {
                functions = natives::in_the_library(workspace, name);
            }
            overloads(&functions)
        }
        Symbol::File(path) => {
            let items = workspace.analysis(path)?.items;
            let offered = items.iter().filter(|item| item.is_public).map(|item| match item.sort {
                ItemSort::Function => format!("fn {}", Callable::from(item).label()),
                _ => item.name.clone(),
            });
            code(&Vec::from_iter([format!("// {path}")].into_iter().chain(offered)).join("\n"))
        }
        Symbol::Content { kind, id } => definition(workspace, kind, id)?,
        Symbol::Kind(name) => shape("kind", workspace.kind(name)?),
        Symbol::Event(name) => match workspace.event(name) {
            Some(event) => shape("event", event),
            None => paragraphs([prose(&format!("event `{name}`")), natives::kernel_event(workspace, name).into()]),
        },
        Symbol::Action(name) => {
            let (_, about) = workspace.loaded.actions.iter().find(|(known, _)| known == name)?;
            paragraphs([prose(&format!("action `{name}`")), prose(about)])
        }
        Symbol::Field { owner, name } if owner == "an entity" => {
            shape("component", workspace.loaded.reference.components.iter().find(|it| it.name == *name)?)
        }
        Symbol::Field { owner, name } if owner == "the world" => {
            shape("resource", workspace.loaded.reference.resources.iter().find(|it| it.name == *name)?)
        }
        Symbol::Field { name, .. } => {
            let owner = match dot {
                Some(dot) => callable::type_before(spot, analysis, dot)?,
                None => analysis.type_at(cursor.open.last().filter(|bracket| bracket.sort == Sort::Map)?.at)?,
            };
            let field = owner.fields.iter().find(|field| field.name == *name)?;
            paragraphs([markdown::field(field), prose(&format!("A field of {}.", owner.name))])
        }
        _ => return None,
    })
}

/// Those that share a text stand together above it.
fn overloads(functions: &[Callable]) -> String {
    paragraphs(
        functions.chunk_by(|one, next| one.text == next.text).flat_map(|alike| {
            [code(&Vec::from_iter(alike.iter().map(Callable::label)).join("\n")), alike[0].text.clone()]
        }),
    )
}

fn shape(what: &str, shape: &ShapeInfo) -> String {
    let fields = shape.fields.iter().cloned().map(|field| Member {
        takes: field.takes,
        fallback: field.fallback,
        about: field.about,
        ..Member::new(field.name, Ty::Unknown)
    });
    let handlers = Vec::from_iter(shape.handlers.iter().map(|name| format!("`{name}`"))).join(", ");
    let handlers = if handlers.is_empty() { handlers } else { prose(&format!("Handlers: {handlers}")) };
    paragraphs([
        prose(&format!("{what} `{}`", shape.name)),
        prose(&shape.about),
        list(&Vec::from_iter(fields)),
        handlers,
    ])
}

fn list(fields: &[Member]) -> String {
    Vec::from_iter(fields.iter().map(|field| format!("- {}", markdown::field(field)))).join("\n")
}

/// With its fields as they are after every patch.
fn definition(workspace: &Workspace, kind: &str, id: &str) -> Option<String> {
    let (origin, fields) = workspace.definition(kind, id)?;
    let fields =
        fields.iter().map(|(name, value)| format!("{name}: {}", rekindle::extension::render(value, LONGEST_VALUE)));
    let mut story = format!("Defined by `{}`", origin.pack);
    for (index, patch) in origin.patches.iter().enumerate() {
        story += &format!("{} `{}`", if index == 0 { ", and patched by" } else { "," }, patch.pack);
    }
    Some(paragraphs([
        prose(&format!("{kind} `{id}`")),
        code(&Vec::from_iter(fields).join("\n")),
        prose(&(story + ".")),
    ]))
}

fn shortened(text: &str) -> String {
    let end = text.floor_char_boundary(4 * LONGEST_VALUE);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
