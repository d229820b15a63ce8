//! What `check` finds in packs' texts, and in the calls that ask for them.

use std::collections::{BTreeMap, BTreeSet};

use fluent_syntax::ast::{CallArguments, Expression, InlineExpression, Pattern, PatternElement};
use rekindle_vm::diagnostic::{Diagnostic, Place, nearest, with_help};

use super::Texts;
use super::catalog::{Bundle, PackTexts, broader, lacks_variable, pattern};
use super::file::Ftl;
use crate::Severity;

const MISSING_LISTED: usize = 5;

/// What one text uses, with the texts that it refers to.
#[derive(Default)]
struct Needs {
    variables: BTreeSet<String>,
    keys: BTreeSet<String>,
    /// Texts and functions that it names, and that do not exist.
    unknown: Vec<String>,
}

impl Needs {
    fn of(bundle: &Bundle, text: &Pattern<&str>) -> Self {
        let (mut needs, mut followed) = (Self::default(), BTreeSet::new());
        needs.pattern(text);
        while let Some(key) = needs.keys.pop_first() {
            match pattern(bundle, &key) {
                _ if !followed.insert(key.clone()) => {}
                Some(text) => needs.pattern(text),
                None => needs.unknown.push(key),
            }
        }
        needs
    }

    fn pattern(&mut self, pattern: &Pattern<&str>) {
        for element in &pattern.elements {
            if let PatternElement::Placeable { expression } = element {
                self.expression(expression);
            }
        }
    }

    fn expression(&mut self, expression: &Expression<&str>) {
        match expression {
            Expression::Inline(inline) => self.inline(inline),
            Expression::Select { selector, variants } => {
                self.inline(selector);
                variants.iter().for_each(|variant| self.pattern(&variant.value));
            }
        }
    }

    fn inline(&mut self, inline: &InlineExpression<&str>) {
        match inline {
            InlineExpression::VariableReference { id } => drop(self.variables.insert(id.name.to_owned())),
            InlineExpression::MessageReference { id, attribute } => {
                let attribute = attribute.as_ref().map(|it| format!(".{}", it.name)).unwrap_or_default();
                self.keys.insert(format!("{}{attribute}", id.name));
            }
            InlineExpression::FunctionReference { id, arguments: CallArguments { positional, .. } } => {
                self.unknown.extend((id.name != "NUMBER").then(|| format!("{}()", id.name)));
                positional.iter().for_each(|argument| self.inline(argument));
            }
            InlineExpression::Placeable { expression } => self.expression(expression),
            // A term sees none of the caller's variables.
            _ => {}
        }
    }
}

impl PackTexts {
    /// The language that translations are held against, and what the text needs there.
    fn original<'a>(&'a self, key: &'a str) -> Option<(&'a str, Needs)> {
        let (language, bundle) = self.bundles_with(super::ENGLISH, key).next()?;
        Some((language, Needs::of(bundle, pattern(bundle, key)?)))
    }

    fn original_keys(&self) -> BTreeSet<&str> {
        let original = self.last_resorts.iter().find_map(|tag| self.languages.get(tag));
        original.iter().flat_map(|language| &language.keys).map(String::as_str).collect()
    }

    /// What is doubtful about the text `key` of `file`. Scripts are known to pass the variables `passed`.
    fn doubt(&self, file: &Ftl, key: &str, text: &Pattern<&str>, passed: Option<&BTreeSet<String>>) -> Option<String> {
        let (pack, language) = file.subject.as_ref()?;
        let needs = Needs::of(self.bundles_with(language, key).next()?.1, text);
        if let Some(name) = needs.unknown.first() {
            return Some(format!("`{key}` refers to `{name}`, which does not exist"));
        }
        let is_original = self.last_resorts.iter().find(|tag| self.languages.contains_key(*tag)) == Some(language);
        let Some((first, original)) = self.original(key).filter(|(first, _)| is_original || first != language) else {
            let meant = nearest(key, self.original_keys()).map(|meant| format!("; did you mean `{meant}`?"));
            return Some(format!("`{key}` translates a text that `{pack}` does not have{}", meant.unwrap_or_default()));
        };
        let is_given =
            |name: &&String| original.variables.contains(*name) || passed.is_some_and(|it| it.contains(*name));
        if let Some(name) = needs.variables.iter().find(|name| !is_given(name)) {
            return Some(format!(
                "`{key}` in {language} uses the variable `{name}`, which it does not have in {first}"
            ));
        }
        let name = original.variables.difference(&needs.variables).next()?;
        Some(format!("`{key}` in {language} leaves out the variable `{name}`, which it has in {first}"))
    }
}

impl Texts {
    /// Why `tr` would not give the text. `variables` are those that it is given, if that is known.
    pub fn check_call(&self, pack: &str, key: &str, variables: Option<&[String]>) -> Result<(), String> {
        let original = self.packs.get(pack).and_then(|texts| texts.original(key));
        let (language, needs) = original.ok_or_else(|| self.no_text(pack, key))?;
        match needs.variables.iter().find(|name| variables.is_some_and(|given| !given.contains(name))) {
            Some(name) => Err(lacks_variable(&format!("{pack}:{key}"), language, name)),
            None => Ok(()),
        }
    }

    /// `passed` has the variables that scripts pass, by `pack:key`.
    pub fn check_files(
        &self,
        is_installed: impl Fn(&str) -> bool,
        passed: &BTreeMap<String, BTreeSet<String>>,
    ) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        for file in self.files.values() {
            let as_error = |problem: &Diagnostic| problem.clone().with_severity(Severity::Error);
            problems.extend(file.problems.iter().map(as_error));
            let (Some((pack, _)), Some(resource)) = (&file.subject, &file.resource) else { continue };
            let warning = |message: String, place: Place| Diagnostic::warning(message).in_pack(&file.author).at(place);
            if !is_installed(pack) {
                let message = format!("{} translates the pack `{pack}`, which is not here", file.source.path());
                let help = "a pack's own texts go into one file for each language, such as locale/en.ftl";
                problems.push(warning(with_help(message, help), Place::start_of(file.source.path())));
                continue;
            }
            for (key, name, text) in file.texts() {
                let doubt = self.packs[pack].doubt(file, &key, text, passed.get(&format!("{pack}:{key}")));
                problems.extend(doubt.map(|doubt| warning(doubt, file.place_in(resource, name))));
            }
        }
        problems
    }

    /// A line for each language of each pack, which says how much of it there is.
    pub fn completeness(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (pack, texts) in &*self.packs {
            let all = texts.original_keys();
            for language in texts.languages.keys().filter(|_| !all.is_empty()) {
                let has = |key: &str| {
                    broader(language).filter_map(|tag| texts.languages.get(tag)).any(|it| it.keys.contains(key))
                };
                let missing = Vec::from_iter(all.iter().copied().filter(|key| !has(key)));
                let (done, total) = (all.len() - missing.len(), all.len());
                let mut line = format!("texts: {pack} in {language}: {done} of {total} ({}%)", done * 100 / total);
                if !missing.is_empty() {
                    line += &format!("; missing: {}", missing[..missing.len().min(MISSING_LISTED)].join(", "));
                }
                if missing.len() > MISSING_LISTED {
                    line += &format!(" and {} more", missing.len() - MISSING_LISTED);
                }
                lines.push(line);
            }
        }
        lines
    }
}
