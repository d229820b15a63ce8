//! A file's mistakes, and their quick fixes.

use std::collections::HashMap;

use rekindle_analysis::Finding;

use super::cursor::{Cursor, Within};
use super::protocol::{CodeAction, Diagnostic, InRange, QUICK_FIX, Range, Severity, TextEdit, WorkspaceEdit};
use super::text::Text;
use super::workspace::Workspace;

/// What the analysis finds in an open file, and what else has come up while the saved file was loaded.
pub(super) fn of(workspace: &Workspace, path: &str) -> Vec<Diagnostic> {
    let text = workspace.text(path);
    let analysis = workspace.documents.get(path).and_then(|_| workspace.analyser.analyse(path));
    let findings = analysis.as_ref().map_or(&[][..], |analysis| &analysis.findings);
    let mut shown = Vec::from_iter(text.iter().flat_map(|text| findings.iter().map(|it| of_finding(text, it))));
    let found = shown.len();

    for problem in &workspace.loaded.problems {
        let Some(place) = problem.place.as_ref().filter(|place| place.file == path) else { continue };
        if analysis.is_some() && analysis_knows_better(workspace, path, place) {
            continue;
        }
        let range = match &text {
            Some(text) => text.find(place).map(|span| text.range(&span)),
            // It is no text, which is what the problem says.
            None => workspace.uri_of(path).map(|_| Range::default()),
        };
        let Some(range) = range else { continue };
        let is_told = |it: &Diagnostic| {
            it.range.start.line == range.start.line && (!problem.is_error() || it.severity == Severity::ERROR)
        };
        if !shown[..found].iter().any(is_told) {
            shown.push(diagnostic(range, problem.is_error(), &problem.message, problem.help.as_deref()));
        }
    }
    shown
}

/// Whether the analysis finds a mistake on that line of the saved text too. If so, only it can tell
/// whether an unsaved edit has mended that, perhaps on another line.
fn analysis_knows_better(workspace: &Workspace, path: &str, place: &rekindle::Place) -> bool {
    workspace.saved_text(path).is_some_and(|saved| {
        let analysis = workspace.analyser.try_text(path, saved.as_str());
        let is_there = |it: &Finding| it.is_certain && saved.position(it.span.start).line as usize + 1 == place.line;
        !analysis.parsed || analysis.findings.iter().any(is_there)
    })
}

fn of_finding(text: &Text, finding: &Finding) -> Diagnostic {
    let plain = diagnostic(text.range(&finding.span), finding.is_certain, &finding.message, finding.help.as_deref());
    Diagnostic { code: Some(finding.code), ..plain }
}

fn diagnostic(range: Range, is_error: bool, message: &str, help: Option<&str>) -> Diagnostic {
    Diagnostic {
        range,
        severity: if is_error { Severity::ERROR } else { Severity::WARNING },
        code: None,
        source: "rekindle",
        message: help.map_or_else(|| message.to_owned(), |help| format!("{message}\nhelp: {help}")),
    }
}

/// For each finding in the range: its suggestion, and then the comment that silences it.
pub(super) fn quick_fixes(workspace: &Workspace, params: InRange) -> Option<Vec<CodeAction>> {
    let uri = params.text_document.uri;
    let path = workspace.path_of(&uri)?;
    let (text, analysis) = (&workspace.documents.get(&path)?.text, workspace.analyser.analyse(&path)?);
    let asked = text.span(params.range);
    let action = |finding: &Finding, title: String, edit: TextEdit, is_preferred: bool| CodeAction {
        title,
        kind: QUICK_FIX,
        diagnostics: vec![of_finding(text, finding)],
        edit: WorkspaceEdit { changes: HashMap::from([(uri.clone(), vec![edit])]) },
        is_preferred,
    };
    let (mut fixes, mut silencers) = (Vec::new(), Vec::new());
    for finding in analysis.findings.iter().filter(|it| it.span.start <= asked.end && asked.start <= it.span.end) {
        if let Some(fix) = &finding.fix {
            let title = if fix.text.is_empty() { "Remove it".into() } else { format!("Change to `{}`", fix.text) };
            fixes.push(action(
                finding,
                title,
                TextEdit { range: text.range(&fix.span), new_text: fix.text.clone() },
                true,
            ));
        }
        if let Some(edit) = silence(text, finding).filter(|_| analysis.parsed) {
            silencers.push(action(finding, format!("Silence with `{}`", finding.silencer()), edit, false));
        }
    }
    Some(fixes.into_iter().chain(silencers).collect())
}

/// A line above the finding's, unless that would be inside a string.
fn silence(text: &Text, finding: &Finding) -> Option<TextEdit> {
    let line = text.line(text.position(finding.span.start).line as usize);
    let letters = &text.as_str()[line.clone()];
    let indent = &letters[..letters.len() - letters.trim_start().len()];
    let comment = format!("{indent}{}{}", finding.silencer(), text.line_end());
    let is_in_code = Cursor::at_end_of(&text.as_str()[..line.start]).within == Within::Code;
    is_in_code.then(|| TextEdit { range: text.range(&(line.start..line.start)), new_text: comment })
}
