//! The pieces of a hover.

use rekindle_analysis::Member;

use super::protocol::Markdown;
use crate::reference::markdown::{most_backticks, prose};

pub(super) fn documentation(markdown: &str) -> Option<Markdown> {
    (!markdown.is_empty()).then(|| Markdown { value: markdown.into() })
}

/// A block of script. Its fence is longer than any run of backticks in it.
pub(super) fn code(code: &str) -> String {
    let fence = "`".repeat(most_backticks(code).max(2) + 1);
    format!("{fence}rhai\n{code}\n{fence}")
}

pub(super) fn field(field: &Member) -> String {
    let fallback = field.fallback.as_ref().map(|it| format!(", by default `{it}`")).unwrap_or_default();
    prose(format!("`{}`: {}{fallback}. {}", field.name, field.takes, field.about.replace('\n', " ")).trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_cannot_end_its_fence() {
        assert_eq!(code("a ``` b"), "````rhai\na ``` b\n````");
    }
}
