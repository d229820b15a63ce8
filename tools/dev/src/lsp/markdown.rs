//! The pieces of a hover. What an author has written stays text, and becomes no link, image or HTML.

use lsp_types::{Documentation, MarkupContent, MarkupKind};
use rekindle_analysis::Member;

pub(super) fn content(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub(super) fn documentation(about: &str) -> Option<Documentation> {
    (!about.is_empty()).then(|| Documentation::MarkupContent(content(prose(about))))
}

/// Its fence is longer than any run of backticks in it.
pub(super) fn code(code: &str) -> String {
    let longest = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}rhai\n{code}\n{fence}")
}

/// Names in single backticks are kept as code, since documentation is full of them.
pub(super) fn prose(text: &str) -> String {
    let line = |line: &str| {
        let has_plain_code = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
        let (mut written, mut in_code) = (String::new(), false);
        for letter in line.chars() {
            if letter == '`' && has_plain_code {
                in_code = !in_code;
            } else if !in_code && r"\`<[*#~".contains(letter) {
                written.push('\\');
            }
            written.push(letter);
        }
        written
    };
    Vec::from_iter(text.lines().map(line)).join("\n")
}

pub(super) fn field(field: &Member) -> String {
    let fallback = field.fallback.as_ref().map(|it| format!(", by default `{it}`")).unwrap_or_default();
    prose(format!("`{}`: {}{fallback}. {}", field.name, field.takes, field.about.replace('\n', " ")).trim_end())
}

pub(super) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_author_s_text_makes_no_markup() {
        assert_eq!(prose("`a[0]` ![x](y) <b>\n` [z]"), "`a[0]` !\\[x](y) \\<b>\n\\` \\[z]");
        assert_eq!(code("a ``` b"), "````rhai\na ``` b\n````");
    }
}
