//! The chapters on what the host and its packs have declared.

use rekindle::SettingInfo;
use rekindle::extension::{FieldInfo, FunctionInfo, LibraryInfo, Reference, ShapeInfo};

use super::markdown::{line, paragraphs, span, table};
use super::{Chapter, Entry, Form, Part};

pub(super) fn chapters(reference: &Reference, settings: &[SettingInfo]) -> Vec<Chapter> {
    let functions = reference.functions.iter().filter(|it| it.of_the_host).map(function).collect();
    // Only a pack's events are raised by packs, who need to know what they can leave out.
    let events = reference.events.iter().map(|event| shape(event, event.name.contains(':'))).collect();
    let shapes = |all: &[ShapeInfo]| all.iter().map(|it| shape(it, true)).collect();
    let notes = |all: &[(String, String)], lead: &str| {
        all.iter().map(|(name, about)| entry(name, [line(&format!("{lead}{about}"))])).collect()
    };
    let host = |word, title, introduction: &str, entries| Chapter {
        part: Part::Host,
        word,
        title,
        introduction: introduction.into(),
        entries,
    };
    let packs =
        |word, title, introduction, entries| Chapter { part: Part::Packs, ..host(word, title, introduction, entries) };
    vec![
        host("functions", "Functions", "What this game lets scripts do.", functions),
        host("kinds", "Kinds", "What packs can `define` and `patch`.", shapes(&reference.kinds)),
        host("components", "Components", "What an entity can have.", shapes(&reference.components)),
        host("resources", "Resources", "What a world has one of.", shapes(&reference.resources)),
        host("events", "Events", "What the game and its packs raise, each with the fields of its payload.", events),
        host("types", "Types", "What the game's functions take and give.", shapes(&reference.types)),
        host("actions", "Actions", "The game's commands, which a key can be bound to.", notes(&reference.actions, "")),
        host(
            "conditions",
            "Conditions",
            "What a function, a test or a hook can need. `world` and `live` always exist.",
            notes(&reference.conditions, "To make it hold: "),
        ),
        host(
            "permissions",
            "Permissions",
            "What a pack can ask for in its `pack.ron`, and a player can grant.",
            notes(&reference.permissions, "It lets a pack "),
        ),
        packs(
            "packs",
            "Functions of packs",
            "A pack can import the files of the packs that it depends on.",
            reference.libraries.iter().map(library).collect(),
        ),
        packs("settings", "Settings of packs", "What players can choose.", settings_by_pack(settings)),
    ]
}

fn entry(name: &str, parts: impl IntoIterator<Item = String>) -> Entry {
    Entry { name: name.into(), forms: Vec::new(), text: paragraphs(parts) }
}

fn function(function: &FunctionInfo) -> Entry {
    let mut text = function.about.clone();
    if !function.needs.is_empty() {
        text += &format!(" Needs: {}.", function.needs.join(", "));
    }
    if let Some(permission) = &function.permission {
        text += &format!(" Needs the permission `{permission}`.");
    }
    if function.writes {
        text += " Changes the save.";
    }
    let form = Form::of(function);
    let name = form.signature.name.replace('$', " ");
    Entry { forms: vec![form], ..entry(&name, [about(&text)]) }
}

/// It keeps its paragraphs.
fn about(text: &str) -> String {
    paragraphs(text.split("\n\n").map(line))
}

fn fields(shape: &ShapeInfo, with_fallbacks: bool) -> String {
    let field = |it: &FieldInfo| {
        let takes = match &it.fallback {
            _ if !with_fallbacks || it.required => line(&it.takes),
            Some(fallback) => format!("{}; default {}", line(&it.takes), span(fallback)),
            None => format!("{}; optional", line(&it.takes)),
        };
        [span(&it.name), takes, line(&it.about)]
    };
    table(["Field", "Holds", "About"], shape.fields.iter().map(field))
}

fn shape(shape: &ShapeInfo, with_fallbacks: bool) -> Entry {
    let mut parts = vec![about(&shape.about), fields(shape, with_fallbacks)];
    if !shape.handlers.is_empty() {
        parts.push(format!("Handlers: {}", Vec::from_iter(shape.handlers.iter().map(|name| span(name))).join(", ")));
    }
    for payload in &shape.payloads {
        parts.push(format!("#### The payload of {}", span(&payload.name)));
        parts.extend([about(&payload.about), fields(payload, false)]);
    }
    entry(&shape.name, parts)
}

fn library(library: &LibraryInfo) -> Entry {
    let rows = library.functions.iter().map(|(signature, about)| [span(signature), line(about)]);
    entry(&format!("import \"{}\"", library.import), [table(["Function", "About"], rows)])
}

fn settings_by_pack(settings: &[SettingInfo]) -> Vec<Entry> {
    fn pack(setting: &SettingInfo) -> &str {
        setting.name.split(':').next().unwrap_or_default()
    }
    let row = |it: &SettingInfo| {
        [span(&it.name), line(&it.takes.to_string()), span(&it.fallback.to_string()), line(&it.about)]
    };
    let of_a_pack = |all: &[SettingInfo]| {
        entry(pack(&all[0]), [table(["Setting", "Holds", "Fallback", "About"], all.iter().map(row))])
    };
    settings.chunk_by(|one, next| pack(one) == pack(next)).map(of_a_pack).collect()
}
