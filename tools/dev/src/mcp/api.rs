//! The tool `api`: the reference that `defs` writes, or the part of it that an agent asks for.

use std::collections::BTreeSet;
use std::path::Path;

use rekindle::extension::unknown;
use serde_json::{Value, json};

use crate::Tool;
use crate::exit::{Exit, Outcome};
use crate::reference::{self, Chapter, Part};

/// In bytes.
const LONGEST: usize = 40_000;

pub(super) fn api<H: 'static>(
    tool: &Tool<H>,
    root: &Path,
    section: Option<&str>,
    search: Option<&str>,
) -> Outcome<Value> {
    let kernel = tool.builder(root).on_notice(drop).build()?;
    let (host, declared) =
        kernel.backstage(&mut (tool.fresh)(), |stage| (stage.host().0.to_owned(), stage.reference()));
    let mut chapters = reference::chapters(&declared, &kernel.settings());
    if let Some(section) = section {
        let names = BTreeSet::from_iter(chapters.iter().flat_map(sections_of));
        if !names.contains(section) {
            return Err(Exit::WrongRequest.because(unknown("section", section, names)));
        }
        chapters.retain(|chapter| sections_of(chapter).any(|name| name == section));
    } else if search.is_none() {
        chapters.retain(|chapter| matches!(chapter.part, Part::Host | Part::Packs));
    }
    if let Some(search) = search.map(str::to_lowercase) {
        for chapter in &mut chapters {
            chapter.introduction.clear();
            // Markdown's escapes are no part of the text.
            chapter.entries.retain(|entry| entry.to_markdown().replace('\\', "").to_lowercase().contains(&search));
        }
    }
    chapters.retain(|chapter| !chapter.entries.is_empty());

    let mut text = Vec::from_iter(chapters.iter().map(Chapter::to_markdown)).join("\n");
    if text.is_empty() {
        text = "Nothing fits.\n".into();
    } else if text.len() > LONGEST {
        text.truncate(text[..text.floor_char_boundary(LONGEST)].rfind("\n##").unwrap_or_default());
        let words = Vec::from_iter(chapters.iter().map(|chapter| chapter.word)).join(", ");
        text += &format!("\nThere is more: `search`, or ask for a `section`: {words}.\n");
    }
    if section.is_none() && search.is_none() {
        text += "\nThe section `kernel` has the functions of every host, such as `define`, `on` and `store::get`. \
                 `library` has those of the language, and `harness` those of tests and hooks.\n";
    }
    let left_out = kernel.status().left_out;
    if !left_out.is_empty() {
        text += &format!(
            "\nThese packs did not load, so their part is missing; `check` says why: {}\n",
            left_out.join(", ")
        );
    }
    Ok(json!({ "text": format!("# What packs can use in {host}\n\n{text}") }))
}

/// The sections that a chapter is in.
fn sections_of(chapter: &Chapter) -> impl Iterator<Item = &'static str> + use<> {
    let part = match chapter.part {
        Part::Host | Part::Packs => None,
        Part::Kernel => Some("kernel"),
        Part::Library => Some("library"),
        Part::Harness => Some("harness"),
    };
    part.into_iter().chain([chapter.word])
}
