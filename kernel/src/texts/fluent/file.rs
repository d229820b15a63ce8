//! One `.ftl` file.

use std::sync::Arc;

use fluent_syntax::ast::Entry;
use fluent_syntax::parser::{ErrorKind, ParserError};
use rekindle_sorted::SortedSet;
use rekindle_vm::diagnostic::{Diagnostic, Place};

use super::entries::{self, MOST_MARKS, STACK, entries, has_too_many_marks};
use super::pattern::{Pattern, key, pattern};
use crate::pack::PackId;
use crate::source::SourceFile;

const LONGEST_NAME: usize = 250;
const MOST_PROBLEMS: usize = 20;

pub(super) struct Ftl {
    pub source: Arc<SourceFile>,
    /// The pack that has the file.
    pub author: PackId,
    /// `None` if the file is not read.
    pub language: Option<String>,
    /// Those that are well-formed.
    pub texts: Vec<Arc<Text>>,
    /// As warnings.
    pub problems: Vec<Diagnostic>,
    /// What it counts as against the limit for translations.
    pub size: usize,
}

/// A message, a term, or an attribute of either.
pub(super) struct Text {
    pub key: String,
    /// Of its name in the file.
    pub offset: usize,
    pub pattern: Pattern,
}

impl Ftl {
    /// One that is not read, with the reason.
    pub fn refused(path: &str, author: &PackId, why: &str) -> Self {
        let problem =
            Diagnostic::warning(format!("{path} is not read: {why}")).in_pack(author).at(Place::start_of(path));
        let source = Arc::new(SourceFile::new(path, ""));
        Self { source, author: author.clone(), language: None, texts: Vec::new(), problems: vec![problem], size: 0 }
    }

    pub fn parse(source: Arc<SourceFile>, author: &PackId, language: String) -> Self {
        let (author, language) = (author.clone(), Some(language));
        let mut file = Self { source, author, language, texts: Vec::new(), problems: Vec::new(), size: 0 };
        stacker::maybe_grow(STACK, STACK, || file.read());
        file.problems.truncate(MOST_PROBLEMS);
        for problem in &mut file.problems {
            (problem.severity, problem.pack) = (crate::Severity::Warning, Some(file.author.to_string()));
        }
        file
    }

    fn read(&mut self) {
        let source = self.source.clone();
        let text = match source.text() {
            Ok(text) => text,
            Err(problem) => return self.problems.push(*problem),
        };
        let (text, mut seen) = (&*indented_with_spaces(text), SortedSet::new());
        for (offset, entry) in entries(text) {
            let room = MOST_PROBLEMS.saturating_sub(self.problems.len());
            if has_too_many_marks(entry) {
                let message =
                    format!("this text is left out: it has more than the limit of {MOST_MARKS} brackets and colons");
                self.problems.extend((room > 0).then(|| Diagnostic::error(message).at(source.place_at(offset))));
                continue;
            }
            let (parsed, errors) = entries::parse(entry);
            let problems = Vec::from_iter(errors.iter().take(room).map(|error| self.explain(offset, entry, error)));
            self.problems.extend(problems);
            self.take_texts(&parsed, text, &mut seen);
        }
    }

    fn take_texts<'a>(&mut self, parsed: &[Entry<&'a str>], whole: &str, seen: &mut SortedSet<(&str, &'a str)>) {
        let offset_of = |name: &str| name.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
        for entry in parsed {
            let (prefix, id, value, attributes) = match entry {
                Entry::Message(message) => ("", &message.id, message.value.as_ref(), &message.attributes),
                Entry::Term(term) => ("-", &term.id, Some(&term.value), &term.attributes),
                _ => continue,
            };
            // Each attribute's key repeats it.
            if id.name.len() > LONGEST_NAME {
                let message =
                    format!("this text is left out: its name is longer than the limit of {LONGEST_NAME} letters");
                let problem = || Diagnostic::error(message).at(self.source.place_at(offset_of(id.name)));
                self.problems.extend((self.problems.len() < MOST_PROBLEMS).then(problem));
                continue;
            }
            if !seen.insert((prefix, id.name)) && self.problems.len() < MOST_PROBLEMS {
                let twice = format!("`{prefix}{}` is given twice, and the later one counts", id.name);
                self.problems.push(Diagnostic::error(twice).at(self.source.place_at(offset_of(id.name))));
            }
            let attributes = attributes.iter().map(|attribute| (Some(&attribute.id), &attribute.value));
            for (attribute, value) in value.map(|value| (None, value)).into_iter().chain(attributes) {
                let offset = offset_of(attribute.unwrap_or(id).name);
                self.texts.push(Arc::new(Text { key: key(prefix, id, attribute), offset, pattern: pattern(value) }));
            }
        }
    }

    fn explain(&self, offset: usize, text: &str, error: &ParserError) -> Diagnostic {
        // The parser may have gone on into the next entry before it gave up on this one.
        let entry = error.slice.clone().unwrap_or(error.pos.clone());
        let end = text.get(..entry.end).map_or(text.len(), |through| through.trim_end().len());
        let place = self.source.place_at(offset + error.pos.start.min(end).max(entry.start));
        let message = match &error.kind {
            ErrorKind::ExpectedToken(token) => format!("expected `{token}`"),
            ErrorKind::ExpectedCharRange { range } if range == "a-zA-Z" => "expected a name".to_owned(),
            other => other.to_string(),
        };
        let mut problem =
            *self.source.syntax_error(format!("this text is left out: {message}"), place.line, place.column);
        let help = "write `name = text`, with a-z, 0-9, _ and - in the name; indent a text's further lines";
        problem.help.get_or_insert_with(|| help.into());
        problem
    }
}

/// Fluent takes no tab for indentation, and many editors insert one. Every place in the text stays where it is.
fn indented_with_spaces(text: &str) -> String {
    let line = |line: &str| {
        let rest = line.trim_start_matches([' ', '\t']);
        " ".repeat(line.len() - rest.len()) + rest
    };
    text.split_inclusive('\n').map(line).collect()
}
