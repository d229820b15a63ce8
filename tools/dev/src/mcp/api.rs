//! The tool `api`: the reference that `defs` writes, or the part of it that an agent asks for.

use std::path::Path;

use rekindle::SettingInfo;
use rekindle::extension::{Reference, ShapeInfo, unknown};
use serde_json::{Value, json};

use crate::Tool;
use crate::defs::chapters;
use crate::exit::{Exit, Outcome};

/// In bytes.
const LONGEST: usize = 40_000;

pub(super) fn api<H: 'static>(
    tool: &Tool<H>,
    root: &Path,
    section: Option<&str>,
    search: Option<&str>,
) -> Outcome<Value> {
    let kernel = tool.builder(root).on_notice(drop).build()?;
    let (host, mut reference) =
        kernel.backstage(&mut (tool.fresh)(), |stage| (stage.host().0.to_owned(), stage.reference()));
    let mut settings = kernel.settings();
    // What a chapter looks like when it has no entries.
    let mut nothing = reference.clone();
    keep(&mut nothing, &mut Vec::new(), |_| false);
    let empty = chapters(&nothing, &[]);

    let names = Vec::from_iter(chapters(&reference, &[]).into_iter().map(|(name, _)| name));
    if let Some(section) = section.filter(|section| !names.contains(section)) {
        return Err(Exit::WrongRequest.because(unknown("section", section, names)));
    }
    if let Some(search) = search.map(str::to_lowercase) {
        keep(&mut reference, &mut settings, |text| text.to_lowercase().contains(&search));
    }
    let is_wanted = |name: &str| section.map_or(name != "kernel" || search.is_some(), |section| section == name);
    let found = chapters(&reference, &settings).into_iter().filter(|it| is_wanted(it.0) && !empty.contains(it));
    let mut text = Vec::from_iter(found.map(|(_, text)| text)).join("\n");
    if text.is_empty() {
        text = "Nothing fits.\n".into();
    } else if text.len() > LONGEST {
        text.truncate(text[..text.floor_char_boundary(LONGEST)].rfind('\n').unwrap_or_default());
        text += "\n\nThere is more: ask for a `section`, or `search`.\n";
    } else if !is_wanted("kernel") && section.is_none() {
        text += "\nThe section `kernel` has the functions of every host, such as `define`, `on` and `store::get`.\n";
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

/// Keeps the entries whose name or description `fits`.
fn keep(reference: &mut Reference, settings: &mut Vec<SettingInfo>, fits: impl Fn(&str) -> bool) {
    let pair = |(name, about): &(String, String)| fits(name) || fits(about);
    let shape = |it: &ShapeInfo| {
        fits(&it.name)
            || fits(&it.about)
            || it.fields.iter().map(|field| &field.name).chain(&it.handlers).any(|name| fits(name))
    };
    reference.functions.retain(|function| fits(&function.signature) || fits(&function.about));
    reference.kinds.retain(shape);
    reference.components.retain(shape);
    reference.resources.retain(shape);
    reference.events.retain(shape);
    reference.types.retain(shape);
    reference.actions.retain(pair);
    reference.conditions.retain(pair);
    for library in reference.libraries.iter_mut().filter(|library| !fits(&library.import)) {
        library.functions.retain(pair);
    }
    reference.libraries.retain(|library| !library.functions.is_empty());
    settings.retain(|setting| fits(&setting.name) || fits(&setting.about));
}
