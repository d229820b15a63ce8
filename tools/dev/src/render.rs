//! Notices as text, with diagnostics drawn as rustc draws its own.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use rekindle::{Diagnostic, Notice};

/// Text that cannot move a terminal's cursor, or change its state.
fn inert(text: &str) -> String {
    Notice::line(log::Level::Info, text).to_string()
}

pub(crate) fn notice(notice: &Notice, colour: bool) -> String {
    match notice {
        Notice::Problem(problem) => diagnostic(problem, colour),
        Notice::ReloadFailed { packs, problems, .. } => {
            let problems: String =
                problems.iter().map(|problem| format!("\n{}", diagnostic(problem, colour))).collect();
            format!("{}{problems}", inert(&format!("reload FAILED: {}", packs.join(", "))))
        }
        other => other.to_string(),
    }
}

pub(crate) fn diagnostic(problem: &Diagnostic, colour: bool) -> String {
    let level = if problem.is_error() { Level::ERROR } else { Level::WARNING };
    let pack = problem.pack.as_ref().map(|pack| format!("[{pack}] ")).unwrap_or_default();
    let mut group = Group::with_title(level.primary_title(inert(&format!("{pack}{}", problem.message))));
    if let Some(place) = &problem.place {
        let (text, file) = (place.text.as_str(), inert(&place.file));
        let start = text.char_indices().nth(place.column.saturating_sub(1)).map_or(text.len(), |(at, _)| at);
        let word =
            text[start..].find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len() - start);
        let caret = AnnotationKind::Primary.span(start..start + word);
        group = match text.is_empty() {
            true => group.element(Origin::path(file).line(place.line).char_column(place.column)),
            false => group.element(Snippet::source(text).line_start(place.line).path(file).annotation(caret)),
        };
    }
    group = group.elements(problem.help.iter().map(|help| Level::HELP.message(inert(help))));
    if problem.backtrace.len() > 1 {
        let calls = Vec::from_iter(problem.backtrace.iter().map(|it| format!("in {} at {}", it.function, it.place)));
        group = group.element(Level::NOTE.message(inert(&calls.join("\n"))));
    }
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
