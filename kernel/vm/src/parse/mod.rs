//! Has Rhai parse a file within an allowance, and makes up for the faults of its parser.
//!
//! That parser takes quadratic time over a file's functions and constants. So a long file is parsed in parts, each of
//! which has to end cleanly.

mod long_maps;
mod watcher;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub(crate) use long_maps::entries_of;
use rhai::{AST, Engine, OptimizationLevel, ParseError, ParseErrorType, Stmt};
use spin::Yield;
use spin::mutex::SpinMutex;
pub(crate) use watcher::{BYTES_A_TOKEN, STEPS_A_TOKEN};
use watcher::{Stop, Watcher};

use super::fault::lower_first;
use crate::Allowance;
use crate::diagnostic::{Diagnostic, shortened, with_help};
use crate::source::SourceFile;

/// Brackets, operators and calls inside one another. Rhai's defaults differ between profiles.
const DEEPEST_EXPRESSION: usize = 256;
/// In bytes. Hashing or comparing a name then takes no time worth counting.
pub(crate) const LONGEST_NAME: usize = 1_000;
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

struct Parser<'a> {
    engine: Engine,
    watcher: Arc<SpinMutex<Watcher, Yield>>,
    allowance: &'a mut Allowance,
}

/// Why a text has not been parsed.
struct Failure {
    /// `None` if the allowance is used up.
    mistake: Option<Box<ParseErrorType>>,
    line: usize,
    column: usize,
}

pub(crate) fn parse(source: &SourceFile, allowance: &mut Allowance) -> Result<Vec<Part>, Box<Diagnostic>> {
    let text = source.text()?;
    match catch_unwind(AssertUnwindSafe(|| Parser::new(allowance).in_parts(text))) {
        Ok(Ok(parts)) => Ok(parts),
        Ok(Err(Failure { mistake: Some(mistake), line, column })) => {
            // The mistake is worth more than the news that looking for its cause has taken too long.
            let comment = unclosed_comment(source, allowance).filter(|_| !allowance.is_used_up());
            Err(comment.unwrap_or_else(|| source.syntax_error(describe(&mistake), line, column)))
        }
        Ok(Err(Failure { line, column, .. })) => {
            Err(Diagnostic::error(allowance.refusal()).at(source.place(line, column)).into())
        }
        Err(_) => Err(Diagnostic::error("Rhai cannot parse this file").at(source.place(1, 1)).into()),
    }
}

impl<'a> Parser<'a> {
    fn new(allowance: &'a mut Allowance) -> Self {
        let (mut engine, watcher) = (Engine::new_raw(), Arc::new(SpinMutex::new(Watcher::new(*allowance, None))));
        let shared = Arc::clone(&watcher);
        #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
        engine
            .on_parse_token(move |token, at, _| SpinMutex::<Watcher, Yield>::lock(&shared).pass(token, at))
            .disable_symbol("eval")
            // An optimised tree would hide calls from `check`, and lines from coverage.
            .set_optimization_level(OptimizationLevel::None)
            .set_max_expr_depths(DEEPEST_EXPRESSION, DEEPEST_EXPRESSION);
        Self { engine, watcher, allowance }
    }

    /// For each name that it meets, Rhai's parser searches all the functions and variables so far, so
    /// its time grows with the square of a file's length. It need not know them: the resolver does.
    fn in_parts(&mut self, text: &str) -> Result<Vec<Part>, Failure> {
        let is_long = text.bytes().filter(|byte| *byte == b'\n').count() > 2 * LINES_IN_A_PART;
        let (mut parts, mut start, mut lines_before) = (Vec::new(), 0, 0);
        let (mut end, mut wanted) = (0, LINES_IN_A_PART);
        let mut indent = usize::MAX;
        for (number, line) in text.split_inclusive('\n').enumerate().take_while(|_| is_long) {
            let code = line.trim_start();
            if code.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
                // Top-level statements are the least indented ones.
                indent = indent.min(line.len() - code.len());
                if number - lines_before >= wanted && line.len() - code.len() == indent && !code.starts_with("else") {
                    let bytes = self.allowance.bytes();
                    match self.part(&format!("{}let {END_MARK};", &text[start..end]), lines_before) {
                        Ok(part) if ends_with_mark(&part.ast) => {
                            parts.push(Part { has_end_mark: true, ..part });
                            (start, lines_before, wanted) = (end, number, LINES_IN_A_PART);
                        }
                        Err(failure) if failure.mistake.is_none() => return Err(failure),
                        // This line is in the middle of something. Doubling keeps the wasted tries cheap.
                        _ => {
                            wanted = 2 * (number - lines_before);
                            self.allowance.free_down_to(bytes);
                        }
                    }
                }
            }
            end += line.len();
        }
        parts.push(self.part(&text[start..], lines_before)?);
        Ok(parts)
    }

    fn part(&mut self, text: &str, lines_before: usize) -> Result<Part, Failure> {
        let (bytes, mut long_maps) = (self.allowance.bytes(), None);
        let (mistake, at) = loop {
            // For its strings and comments.
            self.allowance.spend(text.len() / 2, text.len());
            *self.watcher.lock() = Watcher::new(*self.allowance, long_maps.take());
            let (parsed, mut watcher) = (self.engine.compile(text), self.watcher.lock());
            *self.allowance = watcher.allowance;
            match (watcher.stop.take(), parsed) {
                (Some(Stop::AtALongMap), _) => {
                    self.allowance.free_down_to(bytes);
                    long_maps = Some(long_maps::find(text));
                }
                (Some(Stop::UsedUp(at)), _) => break (None, at),
                (Some(Stop::Mistake(ParseError(mistake, at))), _) => break (Some(mistake), at),
                (None, Err(mut error)) => {
                    if watcher.is_in_a_long_map() {
                        long_maps::reword(&mut error);
                    }
                    break (Some(error.0), error.1);
                }
                (None, Ok(ast)) => return Ok(Part { ast, has_end_mark: false, lines_before }),
            }
        };
        Err(Failure { mistake, line: lines_before + at.line().unwrap_or(1), column: at.position().unwrap_or(1) })
    }
}

fn ends_with_mark(ast: &AST) -> bool {
    matches!(ast.statements().last(), Some(Stmt::Var(variable, flags, _)) if variable.0.name == END_MARK && flags.is_empty())
}

fn describe(mistake: &ParseErrorType) -> String {
    match mistake {
        ParseErrorType::ExprTooDeep => with_help(
            format!("this expression nests more than {DEEPEST_EXPRESSION} deep"),
            "split it up with `let`; a bracket counts for up to three",
        ),
        ParseErrorType::Reserved(word) if word == "default" => with_help(
            "`default` is a reserved word in Rhai",
            "a setting or a field calls it `fallback`; elsewhere choose another name or, as a map's key, quote it: \"default\"",
        ),
        ParseErrorType::Reserved(word) if word.starts_with(char::is_alphabetic) => with_help(
            format!("`{word}` is a reserved word in Rhai"),
            format!("choose another name or, as a map's key, quote it: \"{word}\""),
        ),
        other => lower_first(&shortened(&other.to_string(), 2 * LONGEST_NAME)),
    }
}

/// Rhai lets a comment run to the end of the file without a word, and comments nest.
///
/// A `/*` without its `*/` may also be in a string or after `//`. To find out, each is turned into
/// something that cannot be parsed, and Rhai says which of them it stumbles over.
pub(crate) fn unclosed_comment(source: &SourceFile, allowance: &mut Allowance) -> Option<Box<Diagnostic>> {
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
    let bytes = allowance.bytes();
    let parsed = catch_unwind(AssertUnwindSafe(|| Parser::new(allowance).in_parts(&spoilt).err()));
    allowance.free_down_to(bytes);
    let Failure { mistake, line, column } = parsed.ok()??;
    if mistake.is_none() {
        return Some(Diagnostic::error(allowance.refusal()).at(source.place(line, column)).into());
    }
    let letters: Vec<char> = spoilt.lines().nth(line - 1)?.chars().take(column + 1).collect();
    // It may object to the slash, or to what follows it.
    let star = (column - 1..=column).find(|index| letters.get(*index) == Some(&'\u{1}') && *index > 0)?;
    let help = "close it with `*/`; comments nest, so a `/*` inside one, as in `crops/*.rhai`, needs its own";
    let message = with_help("this comment never closes", help);
    Some(Diagnostic::error(message).at(source.place(line, star)).into())
}
