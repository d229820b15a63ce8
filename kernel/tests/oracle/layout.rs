//! The shape of a program's text. A statement has a line of its own. A block opens at the end of a
//! line and closes at the start of one, so its extent is known without parsing.

/// By how much `line` changes the number of open blocks.
pub fn opened_by(line: &str) -> isize {
    isize::from(line.ends_with('{')) - isize::from(closes(line))
}

pub fn closes(line: &str) -> bool {
    line.trim_start().starts_with('}')
}

/// How many lines the statement that starts `lines` takes up, with its blocks.
pub fn statement_length(lines: &[&str]) -> usize {
    let mut open = 0;
    for (index, line) in lines.iter().enumerate() {
        open += opened_by(line);
        if open <= 0 {
            return index + 1;
        }
    }
    lines.len()
}

/// The name in a line such as `fn int.double() {`.
pub fn function_defined_by(line: &str) -> Option<&str> {
    let (head, _) = line.strip_prefix("fn ")?.split_once('(')?;
    head.rsplit('.').next()
}

/// The program as a person wants to read it: indented, and with line numbers.
pub fn numbered(program: &str) -> String {
    let mut text = String::new();
    let mut open = 0;
    for (index, line) in program.lines().enumerate() {
        let indent = "    ".repeat((open - isize::from(closes(line))).max(0) as usize);
        text += &format!("{:4} | {indent}{line}\n", index + 1);
        open += opened_by(line);
    }
    text
}
