//! The functions that no script defines. The analysis says which of them a file can call, and the
//! reference says what they do.

use rekindle_analysis::{Signature, TypeInfo};

use super::callable::Callable;
use super::workspace::Workspace;
use crate::reference::written::KERNEL_EVENTS;
use crate::reference::{Chapter, Entry, Form, Part};

pub(super) fn functions(workspace: &Workspace, path: &str) -> Vec<Callable> {
    explained(workspace, path, &workspace.analyser.functions(path))
}

/// Those that take such a value first.
pub(super) fn methods(workspace: &Workspace, path: &str, receiver: &TypeInfo) -> Vec<Callable> {
    explained(workspace, path, &workspace.analyser.methods(path, receiver))
}

/// For a name that the analysis has no signature for, as it has none for blobs.
pub(super) fn in_the_library(workspace: &Workspace, name: &str) -> Vec<Callable> {
    let named =
        forms(workspace).filter(|(chapter, _, form)| chapter.part == Part::Library && form.signature.name == name);
    named.map(|(_, entry, form)| Callable::new(form.signature.clone(), &entry.text)).collect()
}

/// Its Markdown, which is empty if the kernel has no such event.
pub(super) fn kernel_event<'a>(workspace: &'a Workspace, name: &str) -> &'a str {
    let chapter = workspace.loaded.chapters.iter().find(|chapter| chapter.word == KERNEL_EVENTS);
    chapter.and_then(|it| it.entries.iter().find(|entry| entry.name == name)).map_or("", |entry| &entry.text)
}

fn forms(workspace: &Workspace) -> impl Iterator<Item = (&Chapter, &Entry, &Form)> {
    let entries = workspace.loaded.chapters.iter().flat_map(|it| it.entries.iter().map(move |entry| (it, entry)));
    entries.flat_map(|(chapter, entry)| entry.forms.iter().map(move |form| (chapter, entry, form)))
}

/// The forms of the reference that stand for these signatures, of which those with one name are together.
fn explained(workspace: &Workspace, path: &str, signatures: &[Signature]) -> Vec<Callable> {
    // Tests and hooks have methods of the same names. A helper in `harness/` may serve either.
    let is_a_hook = path.starts_with("hooks/") || path.starts_with("harness/probes/");
    let is_a_suite = ["packs/", "harness/cases/", "harness/units/"].iter().any(|folder| path.starts_with(folder));
    let is_for_this_file = |chapter: &Chapter| match chapter.word {
        "tests" => !is_a_hook,
        "hooks" => !is_a_suite,
        _ => true,
    };
    let forms = Vec::from_iter(forms(workspace).filter(|(chapter, ..)| is_for_this_file(chapter)));
    let mut all = Vec::new();
    for overloads in signatures.chunk_by(|one, next| one.name == next.name) {
        let (name, found_before) = (&overloads[0].name, all.len());
        // Most getters of the library's are told of with the function of their name.
        let function = name.strip_prefix("get$").unwrap_or(name);
        for (_, entry, form) in
            forms.iter().filter(|(.., it)| it.signature.name == *name || it.signature.name == function)
        {
            if overloads.iter().any(|signature| stands_for(form, signature)) {
                let mut callable = Callable::new(form.signature.clone(), &entry.text);
                callable.name.clone_from(name);
                all.push(callable);
            }
        }
        if all.len() == found_before {
            all.extend(overloads.iter().map(|signature| Callable::new(signature.clone(), "")));
        }
    }
    all
}

/// The kernel's and the host's signatures are the same in both. Of the others, the analysis knows only the types.
fn stands_for(form: &Form, signature: &Signature) -> bool {
    let fits = |written: &str, known: &str| match written {
        _ if known == "?" => true,
        "number" => known == "int" || known == "float",
        "vector" => known == "vec2" || known == "vec3",
        "t" | "h" | "o" => known == "object",
        _ => written == known,
    };
    let takes = |((_, choice), known): ((&str, &str), &String)| choice.split(" | ").any(|it| fits(it, known));
    form.signature.params == signature.params
        || form.signature.params.len() == signature.params.len() && form.params().zip(&signature.params).all(takes)
}
