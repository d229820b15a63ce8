//! The comments that silence findings: `// allow(code)` for a line, and `// allow-file(code)`.

use std::collections::BTreeSet;

use crate::Finding;
use crate::tokens::Tokens;

/// The codes in the brackets after `word`.
fn codes<'a>(comment: &'a str, word: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let listed = comment.split_once(word).and_then(|(_, rest)| rest.split_once(')'));
    listed.into_iter().flat_map(|(codes, _)| codes.split(',').map(str::trim))
}

pub(crate) fn remove_silenced(findings: &mut Vec<Finding>, tokens: &Tokens) {
    if findings.is_empty() {
        return;
    }
    // Without a line, it holds for the file.
    let mut allowed = BTreeSet::new();
    for span in &tokens.comments {
        let comment = &tokens.text[span.clone()];
        let stands_alone = tokens.lines.before(span.start).trim().is_empty();
        let about = if stands_alone { tokens.span(tokens.at_offset(span.end)).start } else { span.start };
        allowed.extend(codes(comment, "allow(").map(|code| (code, Some(tokens.lines.line(about)))));
        allowed.extend(codes(comment, "allow-file(").map(|code| (code, None)));
    }
    findings.retain(|it| {
        !allowed.contains(&(it.code, None)) && !allowed.contains(&(it.code, Some(tokens.lines.line(it.span.start))))
    });
}
