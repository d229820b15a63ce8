//! One `.ftl` file.

use std::collections::BTreeSet;
use std::sync::Arc;

use fluent_bundle::FluentResource;
use fluent_syntax::ast::{Entry, Pattern};
use fluent_syntax::parser::{ErrorKind, ParserError};
use rekindle_vm::diagnostic::{Diagnostic, Place, with_help};

use super::language_tag;
use crate::pack::{PackId, is_pack_id};
use crate::source::SourceFile;

/// Fluent's parser recurses for each bracket.
const DEEPEST_BRACKET: usize = 100;
const MOST_PROBLEMS: usize = 20;

pub(super) struct Ftl {
    pub source: Arc<SourceFile>,
    /// The pack that has the file.
    pub author: PackId,
    /// The pack whose texts these are, and their language. `None` if the file's path does not say.
    pub subject: Option<(PackId, String)>,
    /// All of it that is well-formed.
    pub resource: Option<Arc<FluentResource>>,
    /// As warnings.
    pub problems: Vec<Diagnostic>,
}

impl Ftl {
    /// `name` is the path from `locale/`, without the ending.
    pub fn parse(source: Arc<SourceFile>, author: &PackId, name: &str) -> Self {
        let mut file = Self { source, author: author.clone(), subject: None, resource: None, problems: Vec::new() };
        match subject(name, author) {
            Ok(subject) => {
                file.subject = Some(subject);
                file.read();
            }
            Err(why) => {
                let help = "call it locale/de.ftl or, if it translates the pack `base`, locale/de/base.ftl";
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
        let text = match self.source.text() {
            Ok(text) => text,
            Err(problem) => return self.problems.push(*problem),
        };
        if let Some(offset) = too_deep_at(text) {
            let message = format!("brackets nest more than {DEEPEST_BRACKET} deep");
            return self.problems.push(Diagnostic::error(message).at(self.source.place_at(offset)));
        }
        let (resource, errors) = FluentResource::try_new(text.to_owned()).map_or_else(|it| it, |it| (it, Vec::new()));
        let mut problems = Vec::from_iter(errors.iter().take(MOST_PROBLEMS).map(|error| self.explain(text, error)));
        let mut seen = BTreeSet::new();
        for entry in resource.entries() {
            let Entry::Message(message) = entry else { continue };
            if !seen.insert(message.id.name) && problems.len() < MOST_PROBLEMS {
                let twice = format!("`{}` is given twice, and the later one counts", message.id.name);
                problems.push(Diagnostic::error(twice).at(self.place_in(&resource, message.id.name)));
            }
        }
        self.problems = problems;
        self.resource = Some(Arc::new(resource));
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
        let help = "write `name = text`, with a-z, 0-9, _ and - in the name; indent a text's further lines with spaces";
        problem.help.get_or_insert_with(|| help.into());
        problem
    }

    /// Where `name` stands, which has to be a part of the resource's own text.
    pub fn place_in(&self, resource: &FluentResource, name: &str) -> Place {
        self.source.place_at(name.as_ptr().addr().saturating_sub(resource.source().as_ptr().addr()))
    }

    /// Each text with its key, which for an attribute is `name.attribute`, and with its name in the file.
    pub fn texts(&self) -> impl Iterator<Item = (String, &str, &Pattern<&str>)> {
        let entries = self.resource.iter().flat_map(|resource| resource.entries());
        let messages =
            entries.filter_map(|entry| if let Entry::Message(message) = entry { Some(message) } else { None });
        messages.flat_map(|message| {
            let name = message.id.name;
            let attributes = message.attributes.iter();
            let attributes = attributes.map(move |it| (format!("{name}.{}", it.id.name), it.id.name, &it.value));
            message.value.iter().map(move |value| (name.to_owned(), name, value)).chain(attributes)
        })
    }
}

fn subject(name: &str, author: &PackId) -> Result<(PackId, String), String> {
    let (language, pack) = name.split_once('/').unwrap_or((name, author));
    if !is_pack_id(pack) {
        return Err(format!("`{pack}` is no pack's id"));
    }
    let tag = language_tag(language).ok().filter(|_| !language.contains('.'));
    Ok((pack.into(), tag.ok_or_else(|| format!("`{language}` names no language"))?))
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
