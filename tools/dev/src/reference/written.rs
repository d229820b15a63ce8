//! The chapters that are the same for every host, from the Markdown files beside this one.
//!
//! A file has its title, an introduction, and a `##` heading for each entry. The signatures of a function of
//! the library's or the harness's stand below that, indented. Parameters in `[…]` may be left out. Those of
//! a kernel function come from the kernel, and so does when it may be called, unless its text says that.
//!
//! Examples come last. `tools/cli/tests/cli/examples.rs` runs them, and says how they are written.

use rekindle::extension::FunctionInfo;
use rekindle_analysis::Signature;

use super::markdown::paragraphs;
use super::{Chapter, Entry, Form, Part};

/// The kernel's chapter whose entries are no functions.
pub(crate) const KERNEL_EVENTS: &str = "kernel-events";

const FILES: &[(Part, &str, &str)] = &[
    (Part::Kernel, "content", include_str!("kernel/content.md")),
    (Part::Kernel, "handlers", include_str!("kernel/handlers.md")),
    (Part::Kernel, KERNEL_EVENTS, include_str!("kernel/events.md")),
    (Part::Kernel, "saves", include_str!("kernel/saves.md")),
    (Part::Kernel, "time", include_str!("kernel/time.md")),
    (Part::Kernel, "tasks", include_str!("kernel/tasks.md")),
    (Part::Kernel, "entities", include_str!("kernel/entities.md")),
    (Part::Kernel, "choices", include_str!("kernel/choices.md")),
    (Part::Kernel, "controls", include_str!("kernel/controls.md")),
    (Part::Library, "numbers", include_str!("library/numbers.md")),
    (Part::Library, "strings", include_str!("library/strings.md")),
    (Part::Library, "arrays", include_str!("library/arrays.md")),
    (Part::Library, "maps", include_str!("library/maps.md")),
    (Part::Library, "vectors", include_str!("library/vectors.md")),
    (Part::Library, "ranges", include_str!("library/ranges.md")),
    (Part::Library, "blobs", include_str!("library/blobs.md")),
    (Part::Library, "values", include_str!("library/values.md")),
    (Part::Harness, "tests", include_str!("harness/tests.md")),
    (Part::Harness, "hooks", include_str!("harness/hooks.md")),
    (Part::Harness, "stores", include_str!("harness/stores.md")),
];

const INDENT: &str = "    ";
const WHEN: &str = "**When:**";

/// Of the kernel's functions, only those among `functions` get an entry.
pub(super) fn chapters(functions: &[FunctionInfo]) -> impl Iterator<Item = Chapter> {
    FILES.iter().map(|&(part, word, file)| {
        let mut sections =
            file.trim_start_matches("# ").split("\n## ").map(|it| it.split_once('\n').unwrap_or((it, "")));
        let (title, introduction) = sections.next().unwrap_or_default();
        let entries = sections.filter_map(|(name, body)| entry(part, word, name, body, functions)).collect();
        Chapter { part, word, title, introduction: introduction.trim().into(), entries }
    })
}

fn entry(part: Part, chapter: &str, name: &str, body: &str, functions: &[FunctionInfo]) -> Option<Entry> {
    let (mut forms, mut text) = (Vec::new(), body.trim_start_matches('\n'));
    while let Some((line, rest)) = text.strip_prefix(INDENT).and_then(|it| it.split_once('\n')) {
        forms.extend(forms_in(line));
        text = rest;
    }
    let (about, examples) = text.split_at(text.find("```").unwrap_or(text.len()));
    let mut when = match part {
        Part::Harness if chapter == "tests" => "in a test only.",
        Part::Harness if chapter == "hooks" => "in a hook or a probe only.",
        Part::Harness => "in a test, a hook, a probe or the console only, and never in a pack.",
        _ => "",
    };
    if forms.is_empty() && chapter != KERNEL_EVENTS {
        let start = format!("{}(", name.trim_start_matches("Store."));
        let overloads =
            Vec::from_iter(functions.iter().filter(|it| !it.of_the_host && it.signature.starts_with(&start)));
        let of_the_kernel = when_to_call(overloads.first()?);
        when = if part == Part::Kernel { of_the_kernel } else { when };
        forms.extend(overloads.into_iter().map(Form::of));
    }
    let when = if when.is_empty() || about.contains(WHEN) { String::new() } else { format!("{WHEN} {when}") };
    Some(Entry { name: name.into(), forms, text: paragraphs([about.trim().into(), when, examples.trim().into()]) })
}

fn when_to_call(function: &FunctionInfo) -> &'static str {
    if function.writes {
        "in a handler or a task, while a world is open. It changes the save, so a read-only hook cannot call it."
    } else if !function.needs.is_empty() {
        "in a handler or a task, while a world is open."
    } else if function.needs_the_game {
        "in a handler or a task, and not while the pack loads."
    } else if function.needs_a_load {
        "only while the pack loads, so at the top level of one of its files."
    } else {
        "at any time, also while the pack loads."
    }
}

/// Those that a line such as `array.extract(start: int[, count: int]) -> array` or `o.last -> bool` stands for.
fn forms_in(line: &str) -> Vec<Form> {
    let (call, returns) = line.split_once(" -> ").unwrap_or((line, "()"));
    let (path, params) = call.split_once('(').unwrap_or((call, ""));
    let (receiver, name) = path.split_once('.').unwrap_or(("", path));
    let getter = if call == path { "get$" } else { "" };
    let mut so_far = format!("{getter}{name}({receiver}, ");
    let form = |more: &str| {
        so_far += more.trim_end_matches([']', ')']);
        Form { signature: Signature::parse(&so_far, returns, ""), is_method: !receiver.is_empty() }
    };
    params.split('[').map(form).collect()
}
