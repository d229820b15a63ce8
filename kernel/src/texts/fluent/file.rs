//! One `.ftl` file.

use std::collections::BTreeSet;
use std::sync::Arc;

use fluent_syntax::ast::{Entry, Resource};
use fluent_syntax::parser::{ErrorKind, ParserError, parse};
use rekindle_vm::diagnostic::{Diagnostic, Place, with_help};

use super::pattern::{Pattern, key, pattern};
use crate::pack::PackId;
use crate::source::SourceFile;
use crate::texts::language_tag;

/// Fluent's parser recurses for each bracket.
const DEEPEST_BRACKET: usize = 100;
const MOST_PROBLEMS: usize = 20;

pub(super) struct Ftl {
    pub source: Arc<SourceFile>,
    /// The pack that has the file.
    pub author: PackId,
    /// `None` if the file's path names none.
    pub language: Option<String>,
    /// Those that are well-formed.
    pub texts: Vec<Arc<Text>>,
    /// As warnings.
    pub problems: Vec<Diagnostic>,
}

/// A message, a term, or an attribute of either.
pub(super) struct Text {
    pub key: String,
    /// Of its name in the file.
    pub offset: usize,
    pub pattern: Pattern,
}

impl Ftl {
    /// `name` is the path from `locale/`, without the ending.
    pub fn parse(source: Arc<SourceFile>, author: &PackId, name: &str) -> Self {
        let mut file = Self { source, author: author.clone(), language: None, texts: Vec::new(), problems: Vec::new() };
        match language_of(name) {
            Ok(language) => {
                file.language = Some(language);
                file.read();
            }
            Err(why) => {
                let help = "call it locale/de.ftl, or put it into a folder such as locale/de/";
                let message = with_help(format!("{} is not read: {why}", file.source.path()), help);
                file.problems.push(Diagnostic::error(message).at(Place::start_of(file.source.path())));
            }
        }
        file.problems.truncate(MOST_PROBLEMS);
        for problem in &mut file.problems {
            (problem.severity, problem.pack) = (crate::Severity::Warning, Some(author.to_string()));
        }
        file
    }

    fn read(&mut self) {
        let source = self.source.clone();
        let text = match source.text() {
            Ok(text) => text,
            Err(problem) => return self.problems.push(*problem),
        };
        if let Some(offset) = too_deep_at(text) {
            let message = format!("brackets nest more than {DEEPEST_BRACKET} deep");
            return self.problems.push(Diagnostic::error(message).at(self.source.place_at(offset)));
        }
        let text = &*indented_with_spaces(text);
        let (resource, errors) = parse(text).map_or_else(|it| it, |it| (it, Vec::new()));
        self.problems = errors.iter().take(MOST_PROBLEMS).map(|error| self.explain(text, error)).collect();
        self.take_texts(&resource, text);
    }

    fn take_texts(&mut self, resource: &Resource<&str>, whole: &str) {
        let offset_of = |name: &str| name.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
        let mut seen = BTreeSet::new();
        for entry in &resource.body {
            let (prefix, id, value, attributes) = match entry {
                Entry::Message(message) => ("", &message.id, message.value.as_ref(), &message.attributes),
                Entry::Term(term) => ("-", &term.id, Some(&term.value), &term.attributes),
                _ => continue,
            };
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

    fn explain(&self, text: &str, error: &ParserError) -> Diagnostic {
        // The parser may have gone on into the next entry before it gave up on this one.
        let entry = error.slice.clone().unwrap_or(error.pos.clone());
        let end = text.get(..entry.end).map_or(text.len(), |through| through.trim_end().len());
        let place = self.source.place_at(error.pos.start.min(end).max(entry.start));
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

fn language_of(name: &str) -> Result<String, String> {
    if name.ends_with(".ftl") {
        return Err("its name does not end in .ftl".into());
    }
    let language = name.split('/').next().unwrap_or(name);
    let tag = language_tag(language).ok().filter(|_| !language.contains('.'));
    tag.ok_or_else(|| format!("`{language}` names no language"))
}

/// Fluent takes no tab for indentation, and many editors insert one. Every place in the text stays where it is.
fn indented_with_spaces(text: &str) -> String {
    let line = |line: &str| {
        let rest = line.trim_start_matches([' ', '\t']);
        " ".repeat(line.len() - rest.len()) + rest
    };
    text.split_inclusive('\n').map(line).collect()
}

fn too_deep_at(text: &str) -> Option<usize> {
    let (mut curly, mut round) = (0_usize, 0_usize);
    text.bytes().position(|byte| {
        match byte {
            b'{' => curly += 1,
            b'}' => curly = curly.saturating_sub(1),
            b'(' => round += 1,
            b')' => round = round.saturating_sub(1),
            _ => {}
        }
        // Outside curly brackets, round ones are plain text.
        round = if curly == 0 { 0 } else { round };
        curly + round > DEEPEST_BRACKET
    })
}
