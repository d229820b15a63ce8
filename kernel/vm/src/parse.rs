//! Has Rhai parse a file, and makes up for two faults of its parser.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rhai::{AST, Engine, ParseError, ParseErrorType, Stmt};

use super::fault::lower_first;
use crate::diagnostic::{Diagnostic, with_help};
use crate::source::SourceFile;

/// Brackets, operators and calls inside one another. Rhai's defaults differ between profiles.
pub(crate) const DEEPEST_EXPRESSION: usize = 256;
/// A file with more than twice this many lines is parsed in parts of about this many.
const LINES_IN_A_PART: usize = 200;
/// Put after a part. If it comes out as a statement of its own, the part has ended cleanly.
const END_MARK: &str = "end_of_this_part";

/// Some of a file's top-level statements, and the functions among them.
pub(crate) struct Part {
    ast: AST,
    has_end_mark: bool,
    /// How many lines of the file come before it.
    pub lines_before: usize,
}

impl Part {
    pub fn statements(&self) -> &[Stmt] {
        let all = self.ast.statements();
        &all[..all.len() - usize::from(self.has_end_mark)]
    }

    pub fn ast(&self) -> &AST {
        &self.ast
    }
}

/// For each name that it meets, Rhai's parser searches all the functions and variables so far, so
/// its time grows with the square of a file's length. It need not know them: the resolver does.
pub(crate) fn parse(engine: &Engine, source: &SourceFile) -> Result<Vec<Part>, Box<Diagnostic>> {
    let text = source.text()?;
    let parsed = catch_unwind(AssertUnwindSafe(|| {
        let whole = || engine.compile(text).map(|ast| vec![Part { ast, has_end_mark: false, lines_before: 0 }]);
        in_parts(engine, text).map_or_else(whole, Ok)
    }));
    match parsed {
        Ok(Ok(parts)) => Ok(parts),
        Ok(Err(error)) => Err(unclosed_comment(engine, source).unwrap_or_else(|| syntax_error(source, &error))),
        Err(_) => Err(Diagnostic::error("Rhai cannot parse this file").at(source.place(1, 1)).into()),
    }
}

/// `None` for a short file, and for one with a mistake, which is best reported from the whole.
fn in_parts(engine: &Engine, text: &str) -> Option<Vec<Part>> {
    if text.bytes().filter(|byte| *byte == b'\n').count() <= 2 * LINES_IN_A_PART {
        return None;
    }
    let (mut parts, mut start, mut lines_before) = (Vec::new(), 0, 0);
    let (mut end, mut wanted) = (0, LINES_IN_A_PART);
    let mut indent = usize::MAX;
    for (number, line) in text.split_inclusive('\n').enumerate() {
        let code = line.trim_start();
        if code.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            // Top-level statements are the least indented ones.
            indent = indent.min(line.len() - code.len());
            if number - lines_before >= wanted && line.len() - code.len() == indent && !code.starts_with("else") {
                match engine.compile(format!("{}let {END_MARK};", &text[start..end])).ok().filter(ends_with_mark) {
                    Some(ast) => {
                        parts.push(Part { ast, has_end_mark: true, lines_before });
                        (start, lines_before, wanted) = (end, number, LINES_IN_A_PART);
                    }
                    // This line is in the middle of something. Doubling keeps the wasted tries cheap.
                    None => wanted = 2 * (number - lines_before),
                }
            }
        }
        end += line.len();
    }
    parts.push(Part { ast: engine.compile(&text[start..]).ok()?, has_end_mark: false, lines_before });
    Some(parts)
}

fn ends_with_mark(ast: &AST) -> bool {
    matches!(ast.statements().last(), Some(Stmt::Var(variable, flags, _)) if variable.0.name == END_MARK && flags.is_empty())
}

fn syntax_error(source: &SourceFile, error: &ParseError) -> Box<Diagnostic> {
    let message = match &*error.0 {
        ParseErrorType::ExprTooDeep => {
            with_help(format!("this expression nests more than {DEEPEST_EXPRESSION} deep"), "split it up with `let`")
        }
        ParseErrorType::Reserved(word) if word.starts_with(char::is_alphabetic) => with_help(
            format!("`{word}` is a reserved word in Rhai"),
            format!("choose another name or, as a map's key, quote it: \"{word}\""),
        ),
        other => lower_first(&other.to_string()),
    };
    source.syntax_error(message, error.1.line().unwrap_or(1), error.1.position().unwrap_or(1))
}

/// Rhai lets a comment run to the end of the file without a word, and comments nest.
///
/// A `/*` without its `*/` may also be in a string or after `//`. To find out, each is turned into
/// something that cannot be parsed, and Rhai says which of them it stumbles over.
pub(crate) fn unclosed_comment(engine: &Engine, source: &SourceFile) -> Option<Box<Diagnostic>> {
    let text = source.text().ok().filter(|text| text.contains("/*"))?;
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(pair) = text.as_bytes().get(at..at + 2) {
        at += match pair {
            b"/*" => {
                open.push(at);
                2
            }
            b"*/" if open.pop().is_some() => 2,
            _ => 1,
        };
    }
    open.first()?;
    let mut spoilt = text.to_owned();
    for at in &open {
        spoilt.replace_range(at + 1..at + 2, "\u{1}");
    }
    let stumbled = catch_unwind(AssertUnwindSafe(|| engine.compile(&spoilt))).ok()?.err()?.1;
    let (line, column) = (stumbled.line()?, stumbled.position()?);
    let letters: Vec<char> = spoilt.lines().nth(line - 1)?.chars().take(column + 1).collect();
    // It may object to the slash, or to what follows it.
    let star = (column - 1..=column).find(|index| letters.get(*index) == Some(&'\u{1}') && *index > 0)?;
    let help = "close it with `*/`; comments nest, so a `/*` inside one, as in `crops/*.rhai`, needs its own";
    let message = with_help("this comment never closes", help);
    Some(Diagnostic::error(message).at(source.place(line, star)).into())
}
