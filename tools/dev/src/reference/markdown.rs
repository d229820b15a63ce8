//! Pieces of Markdown. What an author has written stays text, and becomes no link, image or HTML.

/// Code within a line.
pub(crate) fn span(code: &str) -> String {
    let (quote, code) = ("`".repeat(most_backticks(code) + 1), code.replace(['\r', '\n'], " "));
    let space = if quote.len() > 1 || code.is_empty() { " " } else { "" };
    format!("{quote}{space}{code}{space}{quote}")
}

pub(crate) fn most_backticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

/// Names in single backticks are kept as code, since documentation is full of them.
pub(crate) fn prose(text: &str) -> String {
    let line = |line: &str| {
        let has_plain_code = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
        let (mut written, mut in_code) = (String::new(), false);
        for letter in line.chars() {
            if letter == '`' && has_plain_code {
                in_code = !in_code;
            } else if !in_code && r"\`<[*#~_&".contains(letter) {
                written.push('\\');
            }
            written.push(letter);
        }
        written
    };
    Vec::from_iter(text.lines().map(line)).join("\n")
}

/// [`prose`] in one line, which begins no list, quotation or rule.
pub(crate) fn line(text: &str) -> String {
    let line = prose(&Vec::from_iter(text.split_whitespace()).join(" "));
    let (number, rest) = line.split_at(line.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(0));
    let is_a_marker = if number.is_empty() { rest.starts_with(['>', '-', '+']) } else { rest.starts_with(['.', ')']) };
    if is_a_marker { format!("{number}\\{rest}") } else { line }
}

/// Each cell is one line of Markdown.
pub(crate) fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let row = |cells: [String; N]| format!("\n| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let rows = String::from_iter(rows.into_iter().map(row));
    if rows.is_empty() { rows } else { format!("| {} |\n{}|{rows}", heads.join(" | "), "| --- ".repeat(N)) }
}

pub(crate) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_author_s_text_makes_no_markup() {
        assert_eq!(prose("`a[0]` ![x](y) <b>\n` [z]"), "`a[0]` !\\[x](y) \\<b>\n\\` \\[z]");
        assert_eq!([line("1. a\n b"), span("`a")], ["1\\. a b", "`` `a ``"]);
    }
}
