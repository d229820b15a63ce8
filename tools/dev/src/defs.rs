//! The command `defs`: what the host and its packs offer, for editors and for people.

use std::collections::BTreeMap;
use std::path::Path;

use rekindle::SettingInfo;
use rekindle::extension::{FieldInfo, FunctionInfo, LibraryInfo, Reference, ShapeInfo};

use crate::Tool;
use crate::exit::{Exit, Outcome, write};

pub(crate) fn defs<H: 'static>(tool: &Tool<H>, root: &Path, folder: &Path) -> Outcome {
    let kernel = tool.builder(root).on_notice(drop).build()?;
    let (host, reference) =
        kernel.backstage(&mut (tool.fresh)(), |stage| (stage.host().0.to_owned(), stage.reference()));
    let mut files = definitions(&reference.functions);
    files.insert("reference.md".into(), markdown(&host, &reference, &kernel.settings()));
    for (name, text) in files {
        write(&root.join(folder).join(&name), &text)?;
        tool.printer.line(format!("wrote {}", folder.join(name).display()));
    }
    Ok(Exit::AllWell)
}

/// As Rhai's own definition files spell it.
fn rhai_type(name: &str) -> &str {
    match name {
        "string" => "String",
        "array" => "Array",
        "map" => "Map",
        "Fn" => "FnPtr",
        optional if optional.ends_with('?') => "?",
        other => other,
    }
}

/// A file for each module, by its name.
fn definitions(functions: &[FunctionInfo]) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for function in functions {
        let (path, params) = function.signature.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or_default();
        let (module, name) = path.split_once("::").unwrap_or(("static", path));
        let params = params.split(", ").filter_map(|param| param.split_once(": "));
        let (names, types): (Vec<&str>, Vec<&str>) = params.map(|(name, kind)| (name, rhai_type(kind))).unzip();
        let params = Vec::from_iter(names.iter().zip(&types).map(|(name, kind)| format!("{name}: {kind}"))).join(", ");
        let head = match name.split_once('$') {
            Some((access, property)) => format!("fn {access} {property}({params})"),
            None if name.contains(char::is_alphanumeric) => format!("fn {name}({params})"),
            None => format!("op {name}({})", types.join(", ")),
        };
        let returns =
            if function.returns == "()" { String::new() } else { format!(" -> {}", rhai_type(&function.returns)) };
        let docs: String = about(function).lines().map(|line| format!("/// {line}\n")).collect();
        let file = files.entry(format!("{module}.d.rhai")).or_insert_with(|| format!("module {module};\n"));
        file.push_str(&format!("\n{docs}{head}{returns};\n"));
    }
    files
}

fn about(function: &FunctionInfo) -> String {
    let needs = (!function.needs.is_empty()).then(|| format!("Needs: {}.", function.needs.join(", ")));
    let writes = function.writes.then(|| "Changes the save.".to_owned());
    let permission = function.permission.as_ref().map(|name| format!("Needs the permission `{name}`."));
    Vec::from_iter([function.about.clone()].into_iter().chain(needs).chain(permission).chain(writes))
        .join(" ")
        .trim()
        .to_owned()
}

/// Text that stays in its cell, and is no HTML.
fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|").replace('<', "&lt;")
}

fn code(text: &str) -> String {
    format!("`{}`", text.replace(['`', '\n'], " ").replace('|', "\\|"))
}

fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    if rows.is_empty() {
        "None.\n".into()
    } else {
        format!("| {} |\n{}|\n{rows}", heads.join(" | "), "| --- ".repeat(N))
    }
}

fn fields(shape: &ShapeInfo, with_defaults: bool) -> String {
    let field = |it: &FieldInfo| {
        let takes = match &it.fallback {
            _ if !with_defaults || it.required => cell(&it.takes),
            Some(fallback) => format!("{}; default {}", cell(&it.takes), code(fallback)),
            None => format!("{}; optional", cell(&it.takes)),
        };
        [code(&it.name), takes, cell(&it.about)]
    };
    table(["Field", "Holds", "About"], shape.fields.iter().map(field))
}

fn sections(sections: impl IntoIterator<Item = String>) -> String {
    let sections = Vec::from_iter(sections);
    if sections.is_empty() { "None.\n".into() } else { sections.join("\n") }
}

fn shape(shape: &ShapeInfo, with_defaults: bool) -> String {
    let mut text = format!("### {}\n\n{}\n\n{}", code(&shape.name), cell(&shape.about), fields(shape, with_defaults));
    if !shape.handlers.is_empty() {
        text += &format!("\nHandlers: {}\n", Vec::from_iter(shape.handlers.iter().map(|name| code(name))).join(", "));
    }
    for payload in &shape.payloads {
        let (name, about) = (code(&payload.name), cell(&payload.about));
        text += &format!("\n#### The payload of {name}\n\n{about}\n\n{}", fields(payload, false));
    }
    text
}

fn component(component: &ShapeInfo) -> String {
    match component.fields.is_empty() {
        true => format!("### {}\n\n{}\n", code(&component.name), cell(&component.about)),
        false => shape(component, true),
    }
}

fn library(library: &LibraryInfo) -> String {
    let rows = library.functions.iter().map(|(signature, about)| [code(signature), cell(about)]);
    format!("### {}\n\n{}", code(&format!("import \"{}\"", library.import)), table(["Function", "About"], rows))
}

fn markdown(host: &str, reference: &Reference, settings: &[SettingInfo]) -> String {
    let chapters = Vec::from_iter(chapters(reference, settings).into_iter().map(|(_, text)| text)).join("\n");
    format!("# What packs can use in {}\n\nWritten by the command `defs`.\n\n{chapters}", cell(host))
}

/// The Markdown of each, with one word for it.
pub(crate) fn chapters(reference: &Reference, settings: &[SettingInfo]) -> Vec<(&'static str, String)> {
    let functions = |of_the_host: bool| {
        let listed = reference.functions.iter().filter(|function| function.of_the_host == of_the_host);
        let row = |it: &FunctionInfo| [code(&it.signature.replace('$', " ")), code(&it.returns), cell(&about(it))];
        table(["Function", "Returns", "About"], listed.map(row))
    };
    let conditions = reference.conditions.iter().map(|(name, remedy)| [code(name), cell(remedy)]);
    let setting = |it: &SettingInfo| {
        [code(&it.name), cell(&it.takes.to_string()), code(&it.fallback.to_string()), cell(&it.about)]
    };
    let actions = reference.actions.iter().map(|(name, about)| [code(name), cell(about)]);
    // Only a pack's events are raised by packs, who need to know what they can leave out.
    let events = reference.events.iter().map(|event| shape(event, event.name.contains(':')));
    let conditions = table(["Condition", "To make it hold"], conditions);
    let permissions = reference.permissions.iter().map(|(name, about)| [code(name), cell(about)]);
    let settings = table(["Setting", "Holds", "Fallback", "About"], settings.iter().map(setting));
    let mut chapters = vec![
        ("functions", format!("## Functions\n\n{}", functions(true))),
        ("kinds", format!("## Kinds\n\n{}", sections(reference.kinds.iter().map(|kind| shape(kind, true))))),
        ("events", format!("## Events\n\n{}", sections(events))),
        ("types", format!("## Types\n\n{}", sections(reference.types.iter().map(|it| shape(it, true))))),
        ("actions", format!("## Actions\n\n{}", table(["Action", "Does"], actions))),
        ("conditions", format!("## Conditions\n\n`world` and `live` always exist. The host's own:\n\n{conditions}")),
        ("permissions", format!("## Permissions\n\n{}", table(["Permission", "Lets a pack"], permissions))),
        ("packs", format!("## The packs' functions\n\n{}", sections(reference.libraries.iter().map(library)))),
        ("settings", format!("## The packs' settings\n\n{settings}")),
        ("kernel", format!("## The kernel's functions\n\n{}", functions(false))),
    ];
    // Only a host with an ECS has these.
    for (word, title, all) in
        [("resources", "Resources", &reference.resources), ("components", "Components", &reference.components)]
    {
        if !all.is_empty() {
            chapters.insert(2, (word, format!("## {title}\n\n{}", sections(all.iter().map(component)))));
        }
    }
    chapters
}
